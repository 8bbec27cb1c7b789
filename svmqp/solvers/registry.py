"""Solvers by name."""

from functools import cache
from importlib.util import find_spec

from svmqp.errors import InputError, require
from svmqp.solvers.protocol import Solver

NATIVE = ("newton", "smo")
# This is ECOS with branching, for integer programs.
INTEGER_ONLY = "ecos_bb"
# cvxpy installs these itself, so there is no need to search for them.
WITH_CVXPY = ("osqp", "clarabel", "scs", "highs")
EXTRAS = ("ecos", "piqp")

_registered: dict[str, Solver] = {}


def register_solver(solver: Solver) -> None:
    """Make a solver of your own available by name, and add it to `compare_solvers`.

    >>> from svmqp.solvers.protocol import Claim
    >>> class Zeros:
    ...     name, forms = "zeros", ("dual",)
    ...     def solve(self, svm, form, settings):
    ...         return Claim("optimal", alpha=0 * svm.y)
    >>> register_solver(Zeros())
    >>> "zeros" in available_solvers()
    True
    >>> unregister_solver("zeros")
    """
    name = _checked(solver).name.lower()
    if name == "auto" or name in NATIVE or name in _installed():
        raise InputError(f"The name {name!r} belongs to a built-in solver. Choose another.")
    _registered[name] = solver


def unregister_solver(name: str) -> None:
    """Undo `register_solver`."""
    _registered.pop(name.lower(), None)


def available_solvers() -> list[str]:
    """Return the names of the solvers that can be used here.

    >>> {"osqp", "clarabel", "smo"} <= set(available_solvers())
    True
    """
    return [*_installed(), *NATIVE, *_registered]


@cache
def is_installed(name: str) -> bool:
    """Tell whether cvxpy can use the solver of this lower-case name."""
    if name in EXTRAS:
        return find_spec(name) is not None
    return name in WITH_CVXPY or name in _installed()


def find_solver(solver: str | Solver) -> Solver:
    """Return the solver of this name, in any letter case, or the solver itself."""
    if not isinstance(solver, str):
        return _checked(solver)
    name = solver.strip().lower()
    if name in _registered:
        return _registered[name]
    if name == "newton":
        from svmqp.solvers.newton import NewtonSolver

        return NewtonSolver()
    if name == "smo":
        from svmqp.solvers.smo import SmoSolver

        return SmoSolver()
    if name in EXTRAS and not is_installed(name):
        require(name, extra=name, purpose=f"The solver {name}")
    if not is_installed(name):
        raise InputError(f"There is no solver {solver!r}. Use {', '.join(available_solvers())}.")
    from svmqp.solvers.cvxpy_solver import CvxpySolver

    return CvxpySolver(name)


def _checked(solver: object) -> Solver:
    if not isinstance(solver, Solver) or isinstance(solver, type):
        raise InputError(
            f"{solver!r} is not a solver. Give a name, or an object with `name`, `forms` and "
            "`solve(svm, form, settings)`."
        )
    return solver


@cache
def _installed() -> tuple[str, ...]:
    """Leave out the solvers of linear and of general nonlinear programs: they take no QP."""
    import cvxpy
    from cvxpy.reductions.solvers.defines import SOLVER_MAP_CONIC, SOLVER_MAP_QP

    conic = {name for name, s in SOLVER_MAP_CONIC.items() if cvxpy.SOC in s.SUPPORTED_CONSTRAINTS}
    names = set(cvxpy.installed_solvers()) & {*conic, *SOLVER_MAP_QP}
    return tuple(sorted({name.lower() for name in names} - {INTEGER_ONLY}))
