"""`verify`, for an SVM or for any convex cvxpy problem."""

import sys
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from svmqp.errors import InputError

if TYPE_CHECKING:
    from svmqp.solvers.protocol import Solver


def verify(
    problem: Any,
    solver: "str | Solver | Sequence[str | Solver]" = "auto",
    *,
    dual: Any = None,
    raw: bool = False,
    exact: bool = False,
    tol: float | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    screening: bool | None = None,
) -> Any:
    """Solve the primal and the dual as two separate problems, and prove that they agree.

    A failure is a result whose `ok` is false, and whose `reason` says why.

    Parameters
    ----------
    problem
        An `SVMProblem`, or a continuous convex `cvxpy.Problem`, which is left unchanged.
    solver
        One solver for both forms, or a pair for the primal and the dual.
    dual
        For a cvxpy problem, the dual that you wrote. By default one is derived.
    tol, time_limit, options
        The relative accuracy to prove, seconds for the whole call, and a named solver's settings.
    raw, exact, screening
        For an SVM, as in `solve`.

    Returns
    -------
    Verification or ModelVerification
        Its `certificate` has `lower` and `upper`, between which the optimum lies.

    Raises
    ------
    NotSeparableError
        If an SVM's hard margin does not exist. It carries a `witness`.
    NotConvexError
        If the problem is not convex.
    TooLargeError
        If a cvxpy problem is past the limits for proofs.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from svmqp import SVMProblem
    >>> result = verify(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), ("clarabel", "osqp"))
    >>> result.ok, result.w.round(9), round(result.b, 9)
    (True, array([0.5, 0.5]), -2.0)
    >>> x = cp.Variable()
    >>> certificate = verify(cp.Problem(cp.Minimize(cp.exp(x) - x))).certificate
    >>> certificate.ok, certificate.lower <= 1 <= certificate.upper
    (True, True)
    """
    shared: dict[str, Any] = {"tol": tol, "time_limit": time_limit, "options": options}
    cvxpy = sys.modules.get("cvxpy")  # Whoever has a cvxpy problem has imported it.
    if cvxpy is not None and isinstance(problem, cvxpy.Problem):
        from svmqp.lagrange.verification import verify_model

        if raw or exact or screening is not None:
            raise InputError("raw, exact and screening are for an SVMProblem. Leave them out.")
        return verify_model(problem, solver, dual=dual, **shared)  # type: ignore[arg-type]
    if dual is not None:
        raise InputError(
            "dual= goes with a primal that is a cvxpy.Problem. For an SVMProblem, pass "
            "build_primal(problem).problem."
        )
    from svmqp.pipeline.verification import verify as verify_svm

    return verify_svm(problem, solver, raw=raw, exact=exact, screening=screening, **shared)
