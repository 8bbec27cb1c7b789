"""`solve`: one certified answer."""

from collections.abc import Mapping
from typing import Any

from svmqp.core.problem import Problem
from svmqp.errors import NotCertifiedError
from svmqp.pipeline.events import OUT_OF_TIME, UNDECIDABLE
from svmqp.pipeline.job import Job, read_form
from svmqp.pipeline.loop import run
from svmqp.pipeline.solution import Solution
from svmqp.solvers.protocol import Solver


def solve(
    problem: Problem,
    form: str | None = None,
    solver: str | Solver = "auto",
    *,
    raw: bool = False,
    exact: bool = False,
    tol: float | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    screening: bool | None = None,
) -> Solution:
    """Solve one form, and prove the answer optimal.

    Parameters
    ----------
    form
        "primal" or "dual". By default a named solver gets the dual if it can solve it, and
        "auto" takes whichever is faster.
    solver
        A name from `available_solvers`, a solver of your own, or "auto". Only "auto" moves on to
        other solvers, and at last to higher precision. Any other's own answer must be within
        √tol of the optimum before it is polished.
    raw
        Return the solver's untouched answer to the plain problem, certified or not.
    exact
        Work in rationals, reading each float as the decimal that it prints as.
    tol
        The certificate's tolerance, 1e-6 by default. A named solver is asked for it too.
    time_limit
        In seconds. The error then carries the best bounds so far.
    options
        A named solver's own options.
    screening
        Force screening on or off. By default it is used when it pays.

    Raises
    ------
    NotCertifiedError
        If no answer could be proved. It carries the best attempt as `solution`.
    NotSeparableError
        If a hard margin does not exist. It carries a `witness`.
    NotConvexError
        If the kernel makes the problem non-convex.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> solution = solve(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), exact=True)
    >>> print(*solution.w, solution.b, solution.support)
    1/2 1/2 -2 [0 2]
    """
    job = Job(
        problem,
        tol=tol,
        time_limit=time_limit,
        options=options,
        raw=raw,
        exact=exact,
        screening=screening,
    )
    with job.working():
        solution = run(job, job.task(solver, read_form(form)))
    if solution.ok or (raw and solution.has_answer):
        return solution
    proof = solution.certificate
    late = "The time limit was reached. " if OUT_OF_TIME in solution.events else ""
    cause = f"svmqp {UNDECIDABLE}" if UNDECIDABLE in solution.events else solution.reason
    raise NotCertifiedError(
        f"{late}Not verified: {cause}. The optimum lies in "
        f"[{float(proof.lower):.9g}, {float(proof.upper):.9g}].",
        solution,
    ) from solution.error
