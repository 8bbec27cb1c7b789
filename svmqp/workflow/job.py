"""One call of solve, verify or compare: its settings, and the work that its solvers share."""

import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import is_rational, rational
from svmqp.core.instance import FORMS, Answer, Form
from svmqp.core.problem import SVMProblem
from svmqp.errors import InputError, TooLargeError
from svmqp.solvers.protocol import Settings, Solver
from svmqp.solvers.registry import find_solver
from svmqp.workflow import precision
from svmqp.workflow.attempt import Attempt, run_plain, run_polished
from svmqp.workflow.choice import auto_solvers, screening_pays
from svmqp.workflow.judge import Judge, is_sharp
from svmqp.workflow.screening import Screen, make_screen, run_screened
from svmqp.workflow.separation import require_separable
from svmqp.workflow.solution import HIGHER_PRECISION, Solution

# An interval of b that is narrower than this, in units of scores, is rounding noise.
WIDE_INTERVAL = 1e-9


def is_auto(solver: str | Solver) -> bool:
    """Tell whether the choice of solver is left to svmqp."""
    return isinstance(solver, str) and solver.strip().lower() == "auto"


def solver_for(solver: str | Solver, form: Form | None) -> tuple[Solver, Form]:
    """Find a named solver and settle the form, refusing a pairing that cannot work."""
    found = find_solver(solver)
    form = form or found.forms[-1]
    if form not in found.forms:
        raise InputError(
            f"{found.name} solves only the {found.forms[0]}. To verify with it, name one solver "
            "for each form, as in newton,smo."
        )
    return found, form


def read_form(form: str | None) -> Form | None:
    """Return the form of this name."""
    for known in FORMS:
        if str(form).lower() == known:
            return known
    if form is not None:
        raise InputError(f'form must be "primal" or "dual", not {form!r}.')
    return None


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
        if time_limit is not None and not time_limit > 0:
            raise InputError(f"time_limit must be a positive number of seconds, not {time_limit}.")
        if raw and exact:
            raise InputError("raw leaves a solver's answer untouched, so it cannot also be exact.")
        deadline = None if time_limit is None else time.monotonic() + time_limit
        self.judge = Judge(problem, tol, exact=exact, deadline=deadline)
        problem.convexity.require()
        self.problem, self.svm, self.exact, self.screening = (
            problem,
            self.judge.svm,
            exact,
            screening,
        )
        self.settings = Settings(tol, deadline, options or {}, raw)
        self._separability_known = problem.penalty != "hard"

    @cached_property
    def screen(self) -> Screen:
        """The guess at the rows near the margin."""
        return make_screen(self.svm, self.settings)

    def prepare(self) -> None:
        """Screen now, if that will be needed, so that no one solver is charged for it."""
        if self._screens(native=False):
            with np.errstate(all="ignore"), suppress(TooLargeError):
                _ = self.screen

    def run(self, solver: str | Solver, form: Form | None, *, independent: bool) -> Solution:
        """Solve one form. If `independent`, the solver gets no starting point."""
        with np.errstate(all="ignore"):
            if is_auto(solver):
                return self._auto(form, independent)
            found, form = solver_for(solver, form)
            screened = self._screens(native=found.name == "newton")
            solution = self._solve(found, form, self.settings, screened, warm=False)
            if not solution.ok:
                self._rule_out_inseparable()
            return solution

    def _screens(self, *, native: bool) -> bool:
        if self.screening is None and not self.settings.raw:
            return screening_pays(self.svm, native=native)
        return bool(self.screening) and not self.settings.raw

    def _auto(self, form: Form | None, independent: bool) -> Solution:
        if self.settings.options:
            raise InputError('options belong to one solver, so name it in place of "auto".')
        screened = self._screens(native=not independent and form != "dual")
        try:
            target = self.screen.reduction.small if screened else self.svm
        except TooLargeError:
            screened, target = False, self.svm
        warm = screened and not independent
        choices = auto_solvers(target, form, textbook=independent or self.settings.raw, warm=warm)
        if self.settings.raw:
            return self.run(*(choices or [("clarabel", form)])[0], independent=True)
        settings, tried, steps = replace(self.settings, tol=None), [], list[str]()
        for name, own_form in choices or auto_solvers(target, None, textbook=False, warm=warm):
            try:
                solution = self._solve(find_solver(name), own_form, settings, screened, warm=warm)
            except TooLargeError:
                if (name, own_form) == choices[-1] and not tried:
                    raise
                continue
            proof = solution.certificate
            if solution.ok and proof.arithmetic == "higher precision" and not is_sharp(proof):
                step = f"moved on, because {name}'s w is {proof.w_error:.2g} from the optimum"
                return self.last_resort(solution, [*steps, step])
            if solution.ok or settings.expired or not self.problem.convexity.tested:
                return _best([*tried, replace(solution, steps=(*steps, *solution.steps))])
            self._rule_out_inseparable()
            tried.append(solution)
            steps.append(f"moved on, because {solution.reason}")
        return self.last_resort(_best(tried), steps)

    def _solve(
        self, solver: Solver, form: Form, settings: Settings, screened: bool, *, warm: bool
    ) -> Solution:
        if settings.raw:
            return self._solution(run_plain(self.problem.instance, solver, form, settings))
        if screened:
            attempt = run_screened(self.screen, solver, form, settings, warm=warm)
        else:
            attempt = run_polished(self.svm, solver, form, settings)
        origin = self.svm.space.origin
        raw, polished = (
            each and each.moved_back(origin) for each in (attempt.raw, attempt.polished)
        )
        attempt = replace(attempt, raw=raw, polished=polished)
        solution = self._solution(self._made_exact(attempt) if self.exact else attempt)
        if screened and not solution.ok and settings.expired:
            guess = replace(attempt, polished=self.screen.guess.answer.moved_back(origin))
            step = "ran out of time, and kept the screening's own estimate"
            return _best([solution, self._solution(replace(guess, steps=(*guess.steps, step)))])
        return solution

    def _made_exact(self, attempt: Attempt) -> Attempt:
        refined = attempt.polished and precision.refine_whole(
            self.problem, attempt.polished, self.settings.deadline, exact=True
        )
        if not refined:
            return attempt
        step = f"finished to {refined.bits} bits" if refined.bits else "finished in rationals"
        return replace(attempt, polished=refined.answer, steps=(*attempt.steps, step))

    def _solution(self, attempt: Attempt) -> Solution:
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
            certificate.proofs[0], name="exactness", statement="the gap is 0", tolerance=0.0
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

    def _rule_out_inseparable(self) -> None:
        if not self._separability_known and not self.settings.expired:
            require_separable(self.problem, exact=self.exact, deadline=self.settings.deadline)
            self._separability_known = True

    def last_resort(self, best: Solution, steps: list[str]) -> Solution:
        """Solve in higher precision, and keep long numbers only if float64 ones will not do."""
        refined = self.judge.optimum(best.answer if best.unpolished else None)
        if refined is None:
            step = "higher precision did not reach an answer, or the problem is too large for it"
            return replace(best, steps=(*steps, step))
        precise = f"to {refined.bits} bits" if refined.bits else "in rationals"
        steps.append(f"solved {precise}, as the last resort")
        attempt = Attempt(HIGHER_PRECISION, best.form, "optimal", steps=tuple(steps))
        rounded = refined.answer.as_floats()
        if not self.exact and rounded.is_finite and is_rational(refined.answer.w):
            solution = self._solution(replace(attempt, polished=rounded))
            proof = solution.certificate
            if proof.ok and is_sharp(proof) and proof.worst_residual <= self.judge.tol / 100:
                return solution
            attempt = replace(attempt, steps=(*steps, "kept coefficients longer than float64"))
        solution = self._solution(replace(attempt, polished=refined.answer))
        return solution if solution.ok else _best([best, solution])


def _best(solutions: list[Solution]) -> Solution:
    """Prefer a proof, then the smallest gap, then the latest."""
    return min(
        reversed(solutions),
        key=lambda each: (not each.ok, each.unpolished is None, each.certificate.relative_gap),
    )
