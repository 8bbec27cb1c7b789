"""`compare_solvers`: what each solver claims, beside what the data proves."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from svmqp.check.condition import Judged
from svmqp.core.instance import FORMS, Form
from svmqp.core.problem import Problem
from svmqp.display import Block, Displayable, Table, number
from svmqp.errors import TooLargeError
from svmqp.pipeline import policy
from svmqp.pipeline.job import Job
from svmqp.pipeline.loop import run
from svmqp.pipeline.solution import Solution
from svmqp.solvers.protocol import Solver
from svmqp.solvers.registry import available_solvers, find_solver


@dataclass(frozen=True)
class Trial(Judged):
    """One solver on one form. Gaps are relative, and "before" means before polish."""

    solver: str
    form: Form
    status: str
    seconds: float
    ok: bool = False
    reason: str = ""
    iterations: int | None = None
    gap_before: float | None = None
    residual_before: float | None = None
    gap: float | None = None
    residual: float | None = None
    solution: Solution | None = field(default=None, repr=False)

    def record(self) -> dict[str, Any]:
        """Return the plain fields, as for JSON or a DataFrame."""
        return {name: value for name, value in vars(self).items() if name != "solution"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Judged, Displayable):
    """A table of `Trial`s, which can be iterated over."""

    problem: Problem
    rows: tuple[Trial, ...]

    def __iter__(self) -> Iterator[Trial]:
        return iter(self.rows)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def ok(self) -> bool:
        """Whether every row is verified."""
        return all(row.ok for row in self.rows)

    def blocks(self) -> list[Block]:
        header = "solver,form,claims,ms,iterations,gap,residual,polished gap,residual,verdict"
        lines = [
            (
                row.solver,
                row.form,
                row.status.partition(":")[0],
                f"{1000 * row.seconds:,.1f}",
                number(row.iterations, 9),
                *(
                    number(x, 2)
                    for x in (row.gap_before, row.residual_before, row.gap, row.residual)
                ),
                "verified" if row.ok else "NOT VERIFIED",
            )
            for row in self.rows
        ]
        reasons = [f"{row.reason}." for row in self.rows if not row.ok]
        return [self.problem.summary(), Table(header.split(","), lines), *reasons]


def compare_solvers(
    problem: Problem,
    solvers: Sequence[str | Solver] | None = None,
    *,
    raw: bool = False,
    tol: float | None = None,
    time_limit: float | None = None,
    screening: bool | None = None,
) -> Comparison:
    """Run each solver on each form that it takes. One solver's failure is one row.

    `solvers` defaults to all that are available, and `time_limit` is for each run. The times
    cover conditioning, polish and the certificate, and leave out screening, which is shared.

    >>> from svmqp import SVMProblem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> [(row.solver, row.form, row.ok) for row in compare_solvers(problem, ["osqp", "smo"])]
    [('osqp', 'primal', True), ('osqp', 'dual', True), ('smo', 'dual', True)]
    """
    names = solvers.split(",") if isinstance(solvers, str) else solvers or available_solvers()
    found = [find_solver(solver) for solver in names]
    job = Job(problem, tol=tol, time_limit=time_limit, raw=raw, screening=screening)
    pairs = [(solver, form) for solver in found for form in FORMS if form in solver.forms]
    with job.working():
        if not raw and job.screens(policy.screening_pays(job.svm, native=False)):
            _ = job.screen  # Made now, so that no one solver is charged for it.
        return Comparison(problem, tuple(_trial(job, *pair, time_limit) for pair in pairs))


def _trial(job: Job, solver: Solver, form: Form, time_limit: float | None) -> Trial:
    start = time.monotonic()
    try:
        solution = run(job, job.task(solver, form, deadline=time_limit and start + time_limit))
    except TooLargeError as error:
        reason = f"{solver.name} was not run on the {form}: {error}".rstrip(".")
        return Trial(solver.name, form, "too large", 0.0, reason=reason)
    seconds, before, after = time.monotonic() - start, solution.before_polish, solution.certificate
    trial = Trial(solver.name, form, solution.status, seconds, solution.ok, solution.reason)
    trial = replace(trial, iterations=solution.iterations, solution=solution)
    if before is None:
        return trial
    trial = replace(trial, gap_before=before.relative_gap, residual_before=before.worst_residual)
    return replace(trial, gap=after.relative_gap, residual=after.worst_residual)
