"""Run the solver that was named, or let "auto" move on from one to the next."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.core.arithmetic import is_rational
from svmqp.core.instance import FORMS, Form
from svmqp.errors import InputError, TooLargeError
from svmqp.solvers import sweeps
from svmqp.solvers.protocol import Solver
from svmqp.solvers.registry import find_solver
from svmqp.workflow.attempt import Attempt
from svmqp.workflow.choice import auto_solvers, first_try_options, sweeps_pay
from svmqp.workflow.job import Job, best_of
from svmqp.workflow.judge import is_sharp
from svmqp.workflow.solution import HIGHER_PRECISION, Solution

# A solver, its form, its options, and whether it gets the screened problem.
Try = tuple[str, Form, dict[str, int], bool]

UNDECIDABLE = (
    "stopped, because the classes look inseparable, but the rounding in the kernel matrix leaves "
    "no proof of that. Pass C for a soft margin, or the points with a built-in kernel"
)


def is_auto(solver: str | Solver) -> bool:
    """Tell whether the choice of solver is left to svmqp."""
    return isinstance(solver, str) and solver.strip().lower() == "auto"


def read_form(form: str | None) -> Form | None:
    """Return the form of this name."""
    for known in FORMS:
        if str(form).lower() == known:
            return known
    if form is not None:
        raise InputError(f'form must be "primal" or "dual", not {form!r}.')
    return None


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


def run(job: Job, solver: str | Solver, form: Form | None, *, independent: bool) -> Solution:
    """Solve one form. If `independent`, the solver gets no starting point."""
    with np.errstate(all="ignore"):
        job.rule_out_contradiction()
        if is_auto(solver) and not job.settings.raw:
            return _automatically(job, form, independent)
        found, form = solver_for("clarabel" if is_auto(solver) else solver, form)
        by_passes = found.name == "newton" or sweeps.used_by(found.name, job.svm)
        screened = job.screens(native=by_passes)
        solution = job.solve(found, form, job.settings, screened=screened, warm=False)
        if not solution.ok:
            job.rule_out_inseparable()
        return solution


def _automatically(job: Job, form: Form | None, independent: bool) -> Solution:
    if job.settings.options:
        raise InputError('options belong to one solver, so name it in place of "auto".')
    tried, steps, refusals = list[Solution](), list[str](), list[TooLargeError]()
    for name, own_form, options, screened in _plan(job, form, independent):
        settings, warm = replace(job.settings, tol=None, options=options), not independent
        try:
            solution = job.solve(
                find_solver(name), own_form, settings, screened=screened, warm=warm
            )
        except TooLargeError as refusal:
            refusals.append(refusal)
            continue
        proof = solution.certificate
        if solution.ok and proof.arithmetic == "higher precision" and not is_sharp(proof):
            step = f"moved on, because {name}'s answer passed, but only narrowly"
            return last_resort(job, solution, [*steps, step])
        if solution.ok or job.settings.expired or not job.problem.convexity.tested:
            return best_of([*tried, replace(solution, steps=(*steps, *solution.steps))])
        if not sweeps.used_by(name, job.svm):  # Sweeps crawl on separable rows too.
            job.rule_out_inseparable()
        if job.undecidable:
            return replace(solution, steps=(*solution.steps, UNDECIDABLE))
        tried.append(solution)
        steps.append(f"moved on, because {solution.reason}")
        if proof.worst_residual <= job.judge.tol and not job.judge.is_small:
            break  # The solver has done its part, and another would meet the same rounding.
    if not tried:
        raise refusals[0]
    return last_resort(job, best_of(tried), steps)


def _plan(job: Job, form: Form | None, independent: bool) -> Iterator[Try]:
    """Yield what to try in turn. The screen is made only when its turn comes."""
    if form != "primal" and not job.screening and sweeps_pay(job.svm, textbook=independent):
        yield "smo", "dual", {"max_iter": sweeps.MOST_VISITS * job.svm.n}, False
    screened = job.screens(native=not independent and form != "dual")
    target = job.screen.reduction.small if screened else job.svm
    for name, own_form in auto_solvers(target, form, textbook=independent, screened=screened):
        yield name, own_form, first_try_options(name, target), screened


def last_resort(job: Job, best: Solution, steps: list[str]) -> Solution:
    """Solve in higher precision, and keep long numbers only if float64 ones will not do."""
    refined = job.judge.optimum(best.answer if best.unpolished else None)
    if refined is None:
        step = "higher precision did not reach an answer, or the problem is too large for it"
        return replace(best, steps=(*steps, step))
    precise = f"to {refined.bits} bits" if refined.bits else "in rationals"
    steps = [*steps, f"solved {precise}, as the last resort"]
    attempt = Attempt(HIGHER_PRECISION, best.form, "optimal", steps=tuple(steps))
    rounded = refined.answer.as_floats()
    if not job.exact and rounded.is_finite and is_rational(refined.answer.w):
        solution = job.certified(replace(attempt, polished=rounded))
        proof = solution.certificate
        if proof.ok and is_sharp(proof) and proof.worst_residual <= job.judge.tol / 100:
            return solution
        attempt = replace(attempt, steps=(*steps, "kept coefficients longer than float64"))
    solution = job.certified(replace(attempt, polished=refined.answer))
    return solution if solution.ok else best_of([best, solution])
