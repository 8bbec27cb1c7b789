"""One call of solve, verify or compare: its settings, and the work that its solvers share."""

import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import is_rational, rational
from svmqp.core.instance import Answer, Form
from svmqp.core.problem import SVMProblem
from svmqp.core.threads import single_blas_thread
from svmqp.errors import InputError
from svmqp.solvers.protocol import Settings, Solver
from svmqp.workflow import precision
from svmqp.workflow.attempt import Attempt, run_plain, run_polished
from svmqp.workflow.choice import prefers_one_thread, screening_pays
from svmqp.workflow.judge import Judge
from svmqp.workflow.progress import progress_bar
from svmqp.workflow.screening import Screen, make_screen, run_screened
from svmqp.workflow.separation import require_no_contradiction, require_separable
from svmqp.workflow.solution import OUT_OF_TIME, Solution

# An interval of b that is narrower than this, in units of scores, is rounding noise.
WIDE_INTERVAL = 1e-9


class Job:
    """Turns solvers into `Solution`s for one problem."""

    def __init__(
        self,
        problem: SVMProblem,
        *,
        tol: float | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        raw: bool = False,
        exact: bool = False,
        screening: bool | None = None,
    ) -> None:
        if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
            raise InputError(
                f"time_limit must be a positive number of seconds, not {time_limit!r}."
            )
        if raw and exact:
            raise InputError("raw leaves a solver's answer untouched, so it cannot also be exact.")
        deadline = None if time_limit is None else time.monotonic() + time_limit
        self.judge = Judge(problem, tol, exact=exact, deadline=deadline)
        problem.convexity.require()
        self.problem, self.svm = problem, self.judge.svm
        self.exact, self.screening = exact, screening
        self.settings = Settings(tol, deadline, options or {}, raw, needed=self.judge.tol)
        self.undecidable = False
        self._separability_known = problem.penalty != "hard"
        self._may_contradict = problem.penalty == "hard" and not self.judge.is_small

    @cached_property
    def screen(self) -> Screen:
        """The guess at the rows near the margin."""
        with np.errstate(all="ignore"):
            return make_screen(self.svm, self.settings)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Show progress, and keep BLAS from waking threads for work too small to share."""
        threads = single_blas_thread if prefers_one_thread(self.svm) else nullcontext()
        with threads, progress_bar(self.judge.tol) as progress:
            self.settings = replace(self.settings, progress=progress)
            yield

    def screens(self, *, native: bool) -> bool:
        """Tell whether to screen for a solver, which may be a native one that passes over rows."""
        if self.screening is None and not self.settings.raw:
            return screening_pays(self.svm, native=native)
        return bool(self.screening) and not self.settings.raw

    def solve(
        self, solver: Solver, form: Form, settings: Settings, *, screened: bool, warm: bool
    ) -> Solution:
        """Run one solver on one form. With `warm`, it may start from the screening's guess."""
        if settings.raw:
            return self.certified(run_plain(self.problem.instance, solver, form, settings))
        if screened:
            attempt = run_screened(self.screen, solver, form, settings, warm=warm)
        else:
            attempt = run_polished(self.svm, solver, form, settings)
        origin = self.svm.space.origin
        attempt = attempt.mapped(lambda answer: answer.moved_back(origin))
        solution = self.certified(self._made_exact(attempt) if self.exact else attempt)
        if not solution.ok and settings.expired:
            attempt = attempt.after(OUT_OF_TIME)
            solution = replace(solution, steps=(OUT_OF_TIME, *solution.steps))
        if screened and not solution.ok and settings.expired:
            guess = replace(attempt, polished=self.screen.guess.answer.moved_back(origin))
            step = "kept the screening's own estimate"
            return best_of([solution, self.certified(replace(guess, steps=(*guess.steps, step)))])
        return solution

    def _made_exact(self, attempt: Attempt) -> Attempt:
        refined = attempt.polished and precision.refine_whole(
            self.problem, attempt.polished, self.settings.deadline, exact=True
        )
        if not refined:
            return attempt
        step = f"finished to {refined.bits} bits" if refined.bits else "finished in rationals"
        return replace(attempt, polished=refined.answer, steps=(*attempt.steps, step))

    def certified(self, attempt: Attempt) -> Solution:
        """Judge an attempt. One without an answer is judged at zero, which still gives bounds."""
        answer = attempt.answer or Answer(np.zeros(self.svm.space.width), 0.0, np.zeros(self.svm.n))
        if self.exact and not is_rational(answer.w):
            certificate = self._inexact(answer)
            answer = answer.as_rationals()
        else:
            certificate = self.judge(answer)
        if certificate.ok and not self.settings.raw:
            answer, certificate = self._at_midpoint(answer, certificate)
        return Solution(
            self.problem,
            answer,
            certificate,
            attempt.solver,
            attempt.form,
            attempt.status,
            attempt.iterations,
            attempt.steps,
            self.exact,
            attempt.raw,
        )

    def _inexact(self, answer: Answer) -> Certificate:
        """In exact mode, an answer that could not be made exact does not pass."""
        certificate = self.judge.in_float64(answer)
        missing = replace(
            certificate.proofs[0],
            name="exactness",
            statement="finished in rationals",
            tolerance=0.0,
        )
        return replace(certificate, proofs=(*certificate.proofs, missing))

    def _at_midpoint(self, answer: Answer, certificate: Certificate) -> tuple[Answer, Certificate]:
        low, high = certificate.b_interval
        if high - low <= (0 if certificate.arithmetic == "exact" else WIDE_INTERVAL):
            return answer, certificate
        middle = (low + high) / 2
        moved = replace(answer, b=rational(middle) if is_rational(answer.w) else middle)
        proof = self.judge(moved)
        return (moved, proof) if proof.ok else (answer, certificate)

    def rule_out_contradiction(self) -> None:
        """Before a hard margin on many rows, look for what a solver would be slow to find."""
        if self._may_contradict:
            self._may_contradict = False
            require_no_contradiction(self.problem, exact=self.exact)

    def rule_out_inseparable(self) -> None:
        """After a failure, raise `NotSeparableError` if that is provably the cause."""
        if not self._separability_known and not self.settings.expired:
            deadline = self.settings.deadline
            self.undecidable = not require_separable(
                self.problem, exact=self.exact, deadline=deadline
            )
            self._separability_known = True


def best_of(solutions: list[Solution]) -> Solution:
    """Prefer a proof, then the smallest gap, then the latest."""
    return min(
        reversed(solutions),
        key=lambda each: (not each.ok, each.unpolished is None, each.certificate.relative_gap),
    )
