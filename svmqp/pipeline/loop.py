"""The one loop behind `solve`, `verify` and `compare_solvers`.

    for each plan of the policy:  screen → scale → solve → polish → certify and compare

Polish finds the optimum, the checker proves it, and the solver's own answer is then compared with
it. The polished answer is credited to the solver only if that comparison passes.
"""

import time
from dataclasses import replace
from itertools import islice

from svmqp.core import clock
from svmqp.core.instance import Answer, Instance
from svmqp.errors import SVMQPError, TooLargeError
from svmqp.pipeline import events, policy
from svmqp.pipeline.attempt import Attempt
from svmqp.pipeline.claims import Iterates, answer_of, settled
from svmqp.pipeline.conclusion import conclude
from svmqp.pipeline.job import Job, Task
from svmqp.pipeline.last_resort import last_resort
from svmqp.pipeline.policy import Plan, Units
from svmqp.pipeline.solution import Solution
from svmqp.solvers.protocol import Claim, Settings, Solver
from svmqp.transforms.polish import polish
from svmqp.transforms.reduction import Reduction
from svmqp.transforms.scaling import scale


def run(job: Job, task: Task) -> Solution:
    """Try what the policy proposes until it has nothing more, and report the best outcome."""
    with clock.until(task.deadline):
        tried = _try_all(job, task)
        if not any(each.ok for each in tried):
            job.separability_is_hidden()
            tried = _measured(job, task, tried)
        return conclude(job, task, tried)


def _try_all(job: Job, task: Task) -> list[Attempt]:
    tried: list[Attempt] = []
    for plan in policy.plans(job, task, tried):
        if tried and tried[-1].misplaced and job.svm.n >= policy.LEAN_ROWS:
            tried[-1] = replace(tried[-1], own=None, answer=None, misplaced=None)  # Superseded.
        if plan.solver is None:
            tried.append(last_resort(job, task, plan, tried))
        else:
            tried.append(_attempt(job, task, plan, plan.solver))
    return [each for each in tried if not each.plan.only_to_test_the_form]


def _attempt(job: Job, task: Task, plan: Plan, solver: Solver) -> Attempt:
    """Take one plan through every step. Each step adds to the attempt, or ends it."""
    small = job.given(plan)
    attempt = _solved(job, task, plan, solver, small)
    if attempt.own is None:
        return attempt
    if job.raw:
        own = attempt.own.seen_from(job.svm)
        return replace(attempt, own=own, certificate=job.prover(attempt.own))
    attempt = _polished(attempt, attempt.own, small)
    if plan.reduction is not None:
        attempt = _unscreened(attempt, plan.reduction)
    if attempt.goes_on or attempt.misplaced:
        return attempt
    return _certified(job, task, attempt)


def _solved(job: Job, task: Task, plan: Plan, solver: Solver, small: Instance) -> Attempt:
    """Scale, call the solver, and undo the scaling."""
    if clock.time_is_up():
        return Attempt(plan, job.svm, claim=Claim("no time was left to start"))
    start = plan.start if plan.units is Units.GIVEN else None
    start = plan.reduction.shrink(start) if plan.reduction and start else start
    asked = Settings(plan.tol, task.deadline, plan.options, job.raw, start, job.progress, job.tol)
    units, error, own, began = None, None, None, time.perf_counter()
    try:
        if plan.units is not Units.GIVEN:
            units = scale(small, moderate=plan.units is Units.MODERATE)
        given, began = units.svm if units else small, time.perf_counter()
        claim = solver.solve(given, plan.form, asked)
        seconds = time.perf_counter() - began
        if not isinstance(claim, Claim):
            raise TypeError(f"solve must return an svmqp.Claim, not {type(claim).__name__}")
        claim, own = settled(claim, seconds), answer_of(given, claim, plan.form)
    except Exception as raised:  # A plugged-in solver's failure is an outcome like any other.
        passed_over = isinstance(raised, TooLargeError) and task.solver is None
        if isinstance(raised, (SVMQPError, MemoryError)) and not passed_over:
            raise
        claim, error = Claim(f"error: {type(raised).__name__}: {raised}"), raised
        seconds = time.perf_counter() - began
    own = units.restore(own, plan.form) if units and own else own
    own = own if own and own.is_finite else None
    path = Iterates.of(claim, small, plan, units, None if job.raw else job.svm)
    spent = (seconds, seconds if claim.seconds is None else claim.seconds)
    ran = (claim.status, own is not None, claim.iterations, *spent, units is not None, path)
    steps = (
        *([events.Scaled(units.scale, bool(units.mean.any()))] if units else []),
        *([events.StartedWith(claim.method)] if claim.method else []),
        events.Ran(solver.name, plan.form, small.stated().n, plan.tol, *ran),
    )
    return Attempt(plan, job.svm, steps, claim, own, own, error=error)


def _polished(attempt: Attempt, own: Answer, small: Instance) -> Attempt:
    plan, claim = attempt.plan, attempt.claim
    if claim.stopped_short:
        return attempt
    if policy.going_on_pays(small, plan, claim, own):
        return replace(attempt, goes_on=True)
    if plan.in_place_of_polish and claim.status == "optimal":
        return attempt.after(events.WentOn(plan.name, plan.tol), polished=own)
    done = polish(small, own)
    step = events.Polished(done.corrections) if done.answer else events.NotPolished(done.failure)
    return attempt.after(step, polished=done.answer)


def _unscreened(attempt: Attempt, reduction: Reduction) -> Attempt:
    """Go back to all rows, and look for those that the screen put on the wrong side."""
    assert attempt.own is not None
    own, polished = reduction.expand(attempt.own), attempt.is_polished
    answer = reduction.expand(attempt.answer) if attempt.answer and polished else own
    attempt = replace(attempt, own=own, answer=answer)
    if attempt.goes_on or clock.time_is_up():
        return attempt
    again = policy.has_another_round(attempt.plan, polished=polished)
    if again and (misplaced := reduction.audit(answer)):
        return replace(attempt, misplaced=misplaced)
    if polished and reduction.has_stand_ins:
        # α = 2Cz magnifies the rounding in w, and one step on the real rows takes that out.
        return replace(attempt, answer=polish(reduction.whole, answer).answer or answer)
    return attempt


def _certified(job: Job, task: Task, attempt: Attempt) -> Attempt:
    assert attempt.answer is not None
    answer = attempt.answer.moved_back(job.svm)
    if not (attempt.is_polished or attempt.could_do_better):
        proof = job.prover.in_float64(answer)  # It was cut short, so more digits would not help.
        if not proof.ok:
            return replace(attempt, answer=answer, certificate=proof)
    finishing = job.prover.optima(answer, fresh=True) if job.exact else ()
    for refined in islice(finishing, 1):
        attempt, answer = attempt.after(events.Finished(refined.bits)), refined.answer
    return attempt.proved(job.prover, answer, compare=task.compare)


def _measured(job: Job, task: Task, tried: list[Attempt]) -> list[Attempt]:
    """If a named solver's answers were too poor to lead to the optimum, find it without them."""
    judged = [each for each in tried if each.certificate is not None and each.own is not None]
    known = any(each.certificate is not None and each.certificate.is_optimal for each in tried)
    if known or not judged or task.solver is None or job.raw or job.expired or job.hidden:
        return tried
    if job.optimum is None:
        found = _try_all(job, Task(None, None, task.deadline, compare=False))[-1]
        job.optimum = found.answer if found.ok else None
    best = min(reversed(judged), key=Attempt.rank)
    if job.optimum is None or best.own is None or best.certificate is None:
        return tried
    own = job.prover(job.optimum, best.own.moved_back(job.svm)).own
    proof = best.certificate.without_own().requiring(own)
    return [replace(each, certificate=proof) if each is best else each for each in tried]
