"""A problem made ready for many solvers. What they share is done first, and charged to none."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from svmqp.comparing.trial import Trial
from svmqp.core.instance import Form
from svmqp.core.problem import Problem
from svmqp.errors import InputError, TooLargeError
from svmqp.pipeline import policy
from svmqp.pipeline.job import Job
from svmqp.pipeline.loop import run
from svmqp.render import counted
from svmqp.solvers.protocol import Solver, traits_of


class MachineContest:
    """One of the five machines. Either every solver gets it screened, or none does."""

    def __init__(
        self, name: str, problem: Problem, solvers: Sequence[Solver], **settings: Any
    ) -> None:
        self.name, self.solvers, self.summary = name, solvers, problem.summary()
        self.time_limit, self.job = settings["time_limit"], Job(problem, **settings)
        job, native = self.job, all(traits_of(solver).native for solver in solvers)
        job.screening = not job.raw and job.screens(policy.screening_pays(job.svm, native=native))
        self.notes = []
        with job.working():
            if job.screening:
                start, kept = time.perf_counter(), job.screen.reduction.small.stated().n
                self.notes.append(
                    f"Screening cut {len(problem.rows):,} rows to {kept:,} for every solver, in "
                    f"{1000 * (time.perf_counter() - start):,.0f} ms that no row includes. To "
                    "time the whole problem, turn screening off."
                )

    def solve(self, solver: Solver, form: Form) -> Trial:
        """Take the whole way from the problem to a verdict."""
        job, limit, start = self.job, self.time_limit, time.perf_counter()
        trial = Trial(self.name, solver.name, form, "", rows=len(job.problem.rows))
        try:
            with job.working():
                task = job.task(solver, form, deadline=limit and time.monotonic() + limit)
                solution = run(job, task)
        except InputError as error:
            status = "too large" if isinstance(error, TooLargeError) else "refused"
            reason = f"{solver.name} was not run on the {form}: {error}".rstrip(".")
            return replace(trial, status=status, reason=reason)
        trial = replace(
            _spent(trial, solution.runs, time.perf_counter() - start),
            status=solution.status,
            ok=solution.ok,
            reason=solution.reason,
            rows_given=tuple(call.rows for call in solution.runs),
            scaled=any(call.scaled for call in solution.runs),
            solution=solution,
        )
        if (before := solution.before_polish) is None:
            return trial
        return replace(
            trial,
            gap_before=before.relative_gap,
            residual_before=before.worst_residual,
            gap=solution.certificate.relative_gap,
            residual=solution.certificate.worst_residual,
        )


class ModelContest:
    """A cvxpy problem. Its optimum is proved once, and each solver's answer is held to that."""

    def __init__(
        self,
        name: str,
        problem: Any,
        solvers: Sequence[Solver],
        *,
        tol: float | None,
        time_limit: float | None,
    ) -> None:
        from svmqp.check.verdict import DEFAULT_TOLERANCE
        from svmqp.lagrange.model import UserModel
        from svmqp.lagrange.running import Clock

        self.name, self.time_limit = name, time_limit
        self.model = UserModel(problem, tol or DEFAULT_TOLERANCE, Clock(time_limit))
        self.proof = self.model.conditions("the problem")
        self.solvers = [solver for solver in solvers if traits_of(solver).cvxpy]
        self.summary = (
            f"A cvxpy problem with {counted(len(self.model.form.q), 'unknown')} and "
            f"{counted(len(self.model.form.b), 'row')} in standard form"
        )
        others = ", ".join(solver.name for solver in solvers if not traits_of(solver).cvxpy)
        self.notes = [f"Left out, as only for support vector machines: {others}."] * bool(others)

    def solve(self, solver: Solver, form: Form) -> Trial:
        """Solve the standard form or its conic dual, again if need be, as `verify` does."""
        from svmqp.check.conic.verdict import ConicCertificate
        from svmqp.lagrange.running import Clock
        from svmqp.lagrange.standard import quietly
        from svmqp.lagrange.verification import Side

        start, clock, bounds = time.perf_counter(), Clock(self.time_limit), self.model.enclosure
        with quietly():
            side = Side(form, self.model, form == "dual", [solver.name], {}, clock)
            own = side.settle() if all(self.proof) else []
        stated, rows = bounds.stated, len(side.program.b)
        verdict = ConicCertificate(
            (*self.proof, *own), stated.lower, stated.upper, stated.gap, bounds.relative_gap
        )
        trial = Trial(self.name, solver.name, form, side.found.status, verdict.ok, verdict.reason)
        trial = replace(trial, rows=rows, rows_given=(rows,) * len(side.runs))
        trial = _spent(trial, side.runs, time.perf_counter() - start)
        if side.found.u is None or not own:
            return trial
        value, feasibility, *_ = residuals = [each.residual for each in own]
        return replace(trial, gap_before=max(value, feasibility), residual_before=max(residuals))


def _spent(trial: Trial, calls: Sequence[Any], seconds: float) -> Trial:
    """Add up the calls of a solve that took so many seconds."""
    counts = [call.iterations for call in calls if call.iterations is not None]
    inside, own = sum(call.seconds for call in calls), sum(call.own_seconds for call in calls)
    return replace(
        trial,
        iterations=sum(counts) if counts else None,
        solver_seconds=own,
        setup_seconds=inside - own,
        svmqp_seconds=seconds - inside,
    )
