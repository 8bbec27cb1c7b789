"""The one loop behind `solve`, `verify` and `compare_solvers`.

    for each plan of the policy:  screen → scale → solve → polish → certify and compare

Polish finds the optimum, the checker proves it, and the solver's own answer is then compared with
it. The polished answer is credited to the solver only if that comparison passes.
"""

import time
from collections.abc import Iterator
from dataclasses import replace

from svmqp.core import clock
from svmqp.core.arithmetic import is_rational
from svmqp.core.instance import Answer, Instance
from svmqp.errors import SVMQPError, TooLargeError
from svmqp.pipeline import events, policy
from svmqp.pipeline.attempt import Attempt
from svmqp.pipeline.claims import Iterates, answer_of, settled
from svmqp.pipeline.conclusion import conclude
from svmqp.pipeline.job import Job, Task
from svmqp.pipeline.policy import Plan, Units
from svmqp.pipeline.prover import is_sharp, is_sharp_optimum
from svmqp.pipeline.solution import Solution
from svmqp.solvers.protocol import Claim, Settings
from svmqp.transforms.polish import polish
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
        tried.append(
            _attempt(job, task, plan) if plan.solver else _last_resort(job, task, plan, tried)
        )
    return tried


def _attempt(job: Job, task: Task, plan: Plan) -> Attempt:
    small, reduction = job.given(plan), plan.reduction
    attempt = _solved(job, task, plan, small)
    if attempt.own is None:
        return attempt
    if job.raw:
        own = attempt.own.seen_from(job.svm)
        return replace(attempt, own=own, certificate=job.prover(attempt.own))
    attempt = _polished(attempt, small)
    if reduction is not None:
        attempt = _unscreened(attempt)
    if attempt.goes_on or attempt.misplaced:
        return attempt
    return _certified(job, task, attempt)


def _solved(job: Job, task: Task, plan: Plan, small: Instance) -> Attempt:
    """Scale, call the solver, and undo the scaling."""
    assert plan.solver is not None
    start = (
        plan.start if plan.reduction is None else plan.start and plan.reduction.shrink(plan.start)
    )
    settings = Settings(
        plan.tol, task.deadline, plan.options, job.raw, start, job.progress, job.tol
    )
    units, error, own, began = None, None, None, time.perf_counter()
    try:
        if plan.units is not Units.GIVEN:
            units = scale(small, moderate=plan.units is Units.MODERATE)
        given, began = units.svm if units else small, time.perf_counter()
        claim = plan.solver.solve(
            given, plan.form, replace(settings, start=None) if units else settings
        )
        seconds = time.perf_counter() - began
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
        events.Ran(plan.solver.name, plan.form, small.stated().n, plan.tol, *ran),
    )
    return Attempt(plan, job.svm, steps, claim, own, own, error=error)


def _polished(attempt: Attempt, small: Instance) -> Attempt:
    plan, claim, own = attempt.plan, attempt.claim, attempt.own
    assert plan.solver is not None and claim is not None and own is not None  # noqa: PT018
    if claim.stopped_short:
        return attempt
    if policy.going_on_pays(small, plan, claim, own):
        return replace(attempt, goes_on=True)
    if plan.in_place_of_polish and plan.tol and claim.status == "optimal":
        step: events.Event = events.WentOn(plan.solver.name, plan.tol)
        return replace(attempt, answer=replace(own), events=(*attempt.events, step))
    done = polish(small, own)
    step = events.Polished(done.corrections) if done.answer else events.NotPolished(done.failure)
    return replace(attempt, answer=done.answer or own, events=(*attempt.events, step))


def _unscreened(attempt: Attempt) -> Attempt:
    """Go back to all rows, and look for those that the screen put on the wrong side."""
    plan, reduction = attempt.plan, attempt.plan.reduction
    assert reduction is not None and attempt.own and attempt.answer  # noqa: PT018
    polished, own = attempt.answer is not attempt.own, reduction.expand(attempt.own)
    answer = reduction.expand(attempt.answer) if polished else own
    attempt = replace(attempt, own=own, answer=answer)
    if attempt.goes_on or clock.time_is_up():
        return attempt
    if policy.has_another_round(plan, polished=polished) and (found := reduction.audit(answer)):
        return replace(attempt, misplaced=found)
    if polished and reduction.has_stand_ins:
        # α = 2Cz magnifies the rounding in w, and one step on the real rows takes that out.
        return replace(attempt, answer=polish(reduction.whole, answer).answer or answer)
    return attempt


def _certified(job: Job, task: Task, attempt: Attempt) -> Attempt:
    assert attempt.answer is not None
    answer = attempt.answer.moved_back(job.svm)
    polished = attempt.answer is not attempt.own
    if not (polished or attempt.could_do_better):  # It was cut short, so digits are not its lack.
        proof = job.prover.in_float64(answer)
        if not proof.ok:
            return replace(attempt, answer=answer, certificate=proof)
    if job.exact and polished and (refined := next(job.prover.optima(answer, fresh=True), None)):
        answer = refined.answer
        attempt = replace(attempt, events=(*attempt.events, events.Finished(refined.bits)))
    return _proved(job, attempt, answer, attempt.own if task.compare else None)


def _proved(job: Job, attempt: Attempt, answer: Answer, own: Answer | None) -> Attempt:
    answer, certificate = job.prover.at_midpoint(answer, own and own.moved_back(job.svm))
    return replace(attempt, answer=answer, certificate=certificate)


def _last_resort(job: Job, task: Task, plan: Plan, tried: list[Attempt]) -> Attempt:
    """Find the optimum in higher precision. A solver gets the credit only if its own is that."""
    nothing = Attempt(plan, job.svm, (events.NO_LAST_RESORT,))
    best = min(
        reversed([each for each in tried if each.certificate is not None]),
        key=Attempt.rank,
        default=nothing,
    )
    if best.certificate is not None and is_sharp_optimum(best.certificate):
        proof = best.certificate.without_own()
        return replace(nothing, events=(events.KEPT_POLISH,), answer=best.answer, certificate=proof)
    own = best.own if task.compare and best.plan.form == task.form else None
    for answer, step in _finer_answers(job, best.answer):
        found = _proved(job, replace(best, events=(*best.events, step)), answer, own)
        assert found.certificate is not None
        proof = found.certificate.without_own()
        # Float64 numbers are kept if they are well within what is asked.
        ample = is_sharp(proof) and proof.worst_residual <= job.tol / 100
        if proof.ok and (ample or is_rational(answer.w)):
            alone = replace(nothing, events=(step,), answer=found.answer, certificate=proof)
            credited = own and found.ok and (job.exact or not is_rational(answer.w))
            return found if credited else alone
        if proof.ok:
            nothing = replace(nothing, events=(step,), answer=found.answer, certificate=proof)
    return nothing


def _finer_answers(job: Job, guess: Answer | None) -> Iterator[tuple[Answer, events.Event]]:
    """Yield each refined optimum: first rounded to float64, and then with all its digits."""
    for refined in job.prover.optima(guess):
        if not job.exact and (rounded := refined.rounded(job.svm)).is_finite:
            yield rounded, events.LastResort(refined.bits, long=False)
        if is_rational(refined.answer.w):
            yield refined.answer, events.LastResort(refined.bits, long=not job.exact)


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
