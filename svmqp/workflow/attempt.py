"""One solver, on one form of one instance: condition, solve, read the claim, polish."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.intercept import best_intercepts
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.kernel_space import KernelSpace
from svmqp.errors import SVMQPError
from svmqp.solvers import sweeps
from svmqp.solvers.protocol import Claim, Settings, Solver
from svmqp.solvers.registry import NATIVE
from svmqp.workflow.conditioning import condition
from svmqp.workflow.polish import guess_alpha, polish

# A second run, after an answer that could not be polished, asks for this accuracy.
TIGHTER = 1e-11
# Up to this many rows, the Gram matrix is stored for the solver and polish (128 MB).
STORED_ROWS = 4000
# Polish costs the cube of the number of free rows. In that unit, this is a step of SMO.
STEP_COST = 5e5
# On wide sparse rows, more free rows than this take longer to factor than to iterate on.
FEWEST_DEAR_ROWS = 300
SWEPT = "started with sweeps of one multiplier at a time, leaving smo's pairs only what remained"


@dataclass(frozen=True, eq=False)
class Attempt:
    """What came of running a solver. `raw` is its own answer, and `polished` the finished one."""

    solver: str
    form: Form
    status: str
    iterations: int | None = None
    raw: Answer | None = None
    polished: Answer | None = None
    steps: tuple[str, ...] = ()

    @property
    def answer(self) -> Answer | None:
        """The better of the two answers."""
        return self.polished or self.raw

    def mapped(self, change: Callable[[Answer], Answer]) -> "Attempt":
        """Return the same attempt, with both answers changed."""
        raw, polished = (each and change(each) for each in (self.raw, self.polished))
        return replace(self, raw=raw, polished=polished)

    def after(self, *steps: str) -> "Attempt":
        """Return the same attempt, with earlier steps put first."""
        return replace(self, steps=(*steps, *self.steps))


def run_plain(svm: Instance, solver: Solver, form: Form, settings: Settings) -> Attempt:
    """Run the solver on `svm` as it stands."""
    try:
        claim = solver.solve(svm, form, settings)
        answer = _answer_of(svm, claim)
    except SVMQPError:
        raise
    except Exception as error:  # A plugged-in solver's failure is an outcome like any other.
        claim, answer = Claim(f"error: {type(error).__name__}: {error}"), None
    step = f"{solver.name} solved the {form} and said: {claim.status}"
    if answer is None:
        step = f"{solver.name} gave no answer to the {form} and said: {claim.status}"
    steps = (SWEPT, step) if sweeps.used_by(solver.name, svm) else (step,)
    return Attempt(solver.name, form, str(claim.status), claim.iterations, answer, None, steps)


def run_polished(svm: Instance, solver: Solver, form: Form, settings: Settings) -> Attempt:
    """Run and polish. If that fails, ask the same solver once more, in other units or tighter."""
    if isinstance(svm.space, KernelSpace) and svm.n <= STORED_ROWS:
        svm = svm.with_space(svm.space.condense(np.arange(svm.n), []))
    native = solver.name in NATIVE
    first = _run_once(svm, solver, form, settings if native else settings.halved(), again=False)
    if first.polished or settings.expired or (native and first.raw is None) or _crawled(svm, first):
        return first
    tighter = replace(settings, tol=TIGHTER, start=first.raw) if native else settings
    second = _run_once(svm, solver, form, tighter, again=True)
    return second.after(*first.steps) if second.polished or native or not first.raw else first


def _run_once(
    svm: Instance, solver: Solver, form: Form, settings: Settings, *, again: bool
) -> Attempt:
    if solver.name in NATIVE:
        attempt = run_plain(svm, solver, form, settings)
    else:
        units = condition(svm, moderate_cost=again)
        attempt = run_plain(units.svm, solver, form, replace(settings, start=None))
        raw = attempt.raw and units.restore(attempt.raw, from_alpha=form == "dual")
        attempt = replace(attempt, raw=raw if raw and raw.is_finite else None)
        attempt = attempt.after(f"centred the rows and divided them by {units.scale:g}")
    if attempt.raw is None or _crawled(svm, attempt):
        return attempt
    if not again and attempt.status == "optimal" and _going_on_pays(svm, attempt):
        tol = min(TIGHTER, settings.needed / 100)
        more = run_plain(svm, solver, form, replace(settings, tol=tol, start=attempt.raw))
        if more.status == "optimal":
            step = f"{solver.name} went on to a violation of {tol:.0e}, in place of polish"
            iterations = (attempt.iterations or 0) + (more.iterations or 0)
            steps = (*attempt.steps, step)
            return replace(attempt, iterations=iterations, polished=more.raw, steps=steps)
    result = polish(svm, attempt.raw, form, settings.deadline)
    return replace(attempt, polished=result.answer, steps=(*attempt.steps, result.step))


def _crawled(svm: Instance, attempt: Attempt) -> bool:
    """Sweeps that were cut short leave far too many rows for polish to correct."""
    stopped = attempt.status == "user_limit" and sweeps.used_by(attempt.solver, svm)
    return stopped and (attempt.iterations or 0) <= (sweeps.MOST_VISITS + 1) * svm.n


def _going_on_pays(svm: Instance, attempt: Attempt) -> bool:
    """Tell whether a native solver would finish sooner than polish could factor the free rows."""
    assert attempt.raw is not None
    alpha = attempt.raw.alpha
    interior = attempt.solver == "newton" and alpha.all()  # That method leaves no α at zero.
    if attempt.solver not in NATIVE or interior:
        return False
    size = min(int(np.count_nonzero(svm.is_free(alpha))), svm.space.width)
    if sweeps.suits(svm):
        return size > FEWEST_DEAR_ROWS
    return attempt.solver == "smo" and STEP_COST * (attempt.iterations or 0) < size**3


def _answer_of(svm: Instance, claim: Claim) -> Answer | None:
    """Read a claim, and work out what it leaves unsaid."""
    space = svm.space
    alpha = None if claim.alpha is None else np.array(claim.alpha, dtype=float).reshape(svm.n)
    b = None if claim.b is None else np.asarray(claim.b, dtype=float).item()
    if claim.beta is not None:
        w = space.combine(np.array(claim.beta, dtype=float).reshape(svm.n))
    elif claim.w is not None:
        u = np.array(claim.w, dtype=float).reshape(space.width if space.linear else -1)
        w, moved = space.from_factor(u, b or 0.0)
        b = None if b is None else moved
    elif alpha is not None:
        w = space.combine(alpha * svm.y)
    else:
        return None
    if not Answer(w, b or 0.0, w if alpha is None else alpha).is_finite:
        return None
    b = float(np.mean(best_intercepts(svm, space.scores(w)))) if b is None else b
    return Answer(w, b, guess_alpha(svm, w, svm.shortfalls(w, b)) if alpha is None else alpha)
