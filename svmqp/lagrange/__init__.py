"""Lagrangian duality for any convex problem: derive a dual, check a dual, check KKT.

Names load on first use, so importing this package imports neither cvxpy nor SymPy.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from svmqp.extras import loadable

if TYPE_CHECKING:
    from svmqp.lagrange.dual import Dual as Dual
    from svmqp.lagrange.dual import dualize as dualize
    from svmqp.lagrange.kkt import KKTReport as KKTReport
    from svmqp.lagrange.kkt import check_kkt as check_kkt
    from svmqp.lagrange.trial import check_dual as check_dual
    from svmqp.lagrange.verdict import DualCheck as DualCheck
    from svmqp.symbolic.program import Program as Program

_HOMES = {
    "Dual": "svmqp.lagrange.dual",
    "DualCheck": "svmqp.lagrange.verdict",
    "KKTReport": "svmqp.lagrange.kkt",
    "Program": "svmqp.symbolic.program",
    "check_dual": "svmqp.lagrange.trial",
    "check_kkt": "svmqp.lagrange.kkt",
    "dualize": "svmqp.lagrange.dual",
}


__all__ = loadable(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return list(__all__)
