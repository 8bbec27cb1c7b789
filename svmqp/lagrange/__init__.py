"""Lagrangian duality for any convex problem: derive a dual, check a dual, check KKT.

Names load on first use, so importing this package imports neither cvxpy nor SymPy.
"""

from typing import TYPE_CHECKING

from svmqp.extras import lazily

if TYPE_CHECKING:
    from svmqp.lagrange.dual import Dualization as Dualization
    from svmqp.lagrange.dual import dualize as dualize
    from svmqp.lagrange.kkt import KKTReport as KKTReport
    from svmqp.lagrange.kkt import check_kkt as check_kkt
    from svmqp.lagrange.result import ModelVerification as ModelVerification
    from svmqp.lagrange.trial import check_dual as check_dual
    from svmqp.lagrange.verdict import DualCheck as DualCheck
    from svmqp.symbolic.program import Program as Program

_HOMES = {
    "Dualization": "lagrange.dual",
    "DualCheck": "lagrange.verdict",
    "KKTReport": "lagrange.kkt",
    "ModelVerification": "lagrange.result",
    "Program": "symbolic.program",
    "check_dual": "lagrange.trial",
    "check_kkt": "lagrange.kkt",
    "dualize": "lagrange.dual",
}

__getattr__, __dir__, __all__ = lazily(__name__, _HOMES)
