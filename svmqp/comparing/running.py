"""`compare_solvers`: what each solver was given and claims, beside what the data proves."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from numbers import Integral
from typing import Any

from svmqp.comparing.comparison import Comparison, Section
from svmqp.comparing.contests import MachineContest, ModelContest
from svmqp.comparing.trial import Trial, repeated
from svmqp.core.instance import FORMS, Form
from svmqp.core.machines import SVMProblem
from svmqp.core.problem import Problem
from svmqp.errors import (
    InputError,
    NotConvexError,
    NotSeparableError,
    TooLargeError,
)
from svmqp.pipeline.job import Job
from svmqp.pipeline.solving import solve
from svmqp.solvers.compiling import allowance
from svmqp.solvers.protocol import Solver, traits_of
from svmqp.solvers.registry import NATIVE, available_solvers, find_solver

# Among several problems, one that has no answer is a row of this status for each solver.
REFUSALS = {
    NotSeparableError: "not separable",
    NotConvexError: "not convex",
    TooLargeError: "too large",
    InputError: "refused",
}


def compare_solvers(
    problem: Any,
    solvers: Sequence[str | Solver] | str | Solver | None = None,
    *,
    raw: bool = False,
    tol: float | None = None,
    time_limit: float | None = None,
    screening: bool | None = None,
    repeats: int = 3,
) -> Comparison:
    """Run each solver on each form that it takes. One solver's failure is one row.

    Parameters
    ----------
    problem
        A machine or a `cvxpy.Problem`, or a list of them, or a dict of them by name such as
        `solver_suite()`. Only cvxpy's solvers get a cvxpy problem.
    solvers
        By default all that are available.
    raw, screening
        For a machine, as in `solve`. All solvers get the same screen, or none.
    tol, time_limit
        As in `solve`. The limit is for each solve.
    repeats
        The timed solves that follow one to warm up. With 0, that first one is timed.

    Examples
    --------
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> table = compare_solvers(problem, ["osqp", "newton"])
    >>> [(row.solver, row.form, row.rows_given, row.ok) for row in table][1:]
    [('osqp', 'dual', (3,), True), ('newton', 'primal', (3,), True)]
    """
    if not (isinstance(repeats, Integral) and repeats >= 0):
        raise InputError(f"repeats must be a whole number, 0 or more, not {repeats!r}.")
    pair = SVMProblem([[0], [1]], [-1, 1])
    Job(pair, tol=tol, time_limit=time_limit)  # Bad settings are no one problem's failure.
    found = _solvers(solvers)
    problems = _named(problem, found)
    if repeats:
        _load_compiled_code(found, pair)
    settings = {"tol": tol, "time_limit": time_limit}
    machine = partial(MachineContest, raw=raw, screening=screening)
    sections = []
    for name, each in problems.items():
        enter: Any = machine if isinstance(each, Problem) else ModelContest
        try:
            contest = enter(name, each, found, **settings)
            solves = (partial(contest.solve, *entry) for entry in _pairs(contest.solvers))
            rows = [repeated(once, int(repeats)) for once in solves]
            sections.append(Section(name, each, contest.summary, tuple(rows), contest.notes))
        except tuple(REFUSALS) as error:
            if each is problem:
                raise
            sections.append(_refused(name, each, found, error))
    return Comparison(tuple(sections), int(repeats))


def _solvers(given: Any) -> list[Solver]:
    names = given.split(",") if isinstance(given, str) else given or available_solvers()
    found = [find_solver(each) for each in (names if isinstance(names, Iterable) else [names])]
    taken = [solver.name for solver in found]
    for name in (name for name in taken if taken.count(name) > 1):
        raise InputError(f"Two of the solvers are called {name!r}. Give each a name of its own.")
    for solver in (solver for solver in found if not _pairs([solver])):
        raise InputError(f'The forms of {solver.name} must hold "primal", "dual" or both.')
    return found


def _named(given: Any, solvers: list[Solver]) -> dict[str, Any]:
    """Return the problems by name. A bad one is refused before any is solved."""
    if isinstance(given, Mapping):
        problems = {str(name): each for name, each in given.items()}
    else:
        several = isinstance(given, Iterable) and not isinstance(given, str)
        problems = {f"problem {k}": each for k, each in enumerate(given if several else [given], 1)}
    cvxpy = sys.modules.get("cvxpy")  # Whoever has a cvxpy problem has imported it.
    for name, each in problems.items():
        if not (isinstance(each, Problem) or (cvxpy and isinstance(each, cvxpy.Problem))):
            raise InputError(
                f"{name} is a {type(each).__name__}. Give an SVMProblem or another machine, or a "
                "cvxpy.Problem."
            )
    if not problems:
        raise InputError("There is no problem to compare the solvers on. Try solver_suite().")
    machines = any(isinstance(each, Problem) for each in problems.values())
    if not (machines or any(traits_of(solver).cvxpy for solver in solvers)):
        raise InputError("Only cvxpy's solvers take a cvxpy problem. Name one, such as clarabel.")
    return problems


def _pairs(solvers: Sequence[Solver]) -> list[tuple[Solver, Form]]:
    return [(solver, form) for solver in solvers for form in FORMS if form in solver.forms]


def _load_compiled_code(solvers: list[Solver], tiny: Problem) -> None:
    """Otherwise Numba would be loaded in the middle of some solve, whenever that came to pay."""
    for solver in solvers:
        if solver.name in NATIVE:
            allowance.waive()
            solve(tiny, solver=solver)


def _refused(name: str, problem: Any, solvers: list[Solver], error: Exception) -> Section:
    status = next(words for kind, words in REFUSALS.items() if isinstance(error, kind))
    able = [each for each in solvers if isinstance(problem, Problem) or traits_of(each).cvxpy]
    reason = str(error).rstrip(".")
    rows = (Trial(name, each.name, form, status, reason=reason) for each, form in _pairs(able))
    summary = problem.summary() if isinstance(problem, Problem) else "A cvxpy problem"
    return Section(name, problem, summary, tuple(rows), [])
