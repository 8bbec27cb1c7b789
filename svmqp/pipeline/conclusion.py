"""From all the attempts at one task to the `Solution` that is reported."""

from dataclasses import replace

import numpy as np

from svmqp.check.agreement import unfinished
from svmqp.core.arithmetic import is_rational
from svmqp.core.instance import Answer
from svmqp.pipeline import events
from svmqp.pipeline.attempt import Attempt
from svmqp.pipeline.events import Event
from svmqp.pipeline.job import Job, Task
from svmqp.pipeline.solution import Solution, failure_of
from svmqp.solvers.protocol import traits_of


def conclude(job: Job, task: Task, tried: list[Attempt]) -> Solution:
    """Report the last verified attempt, or else the one that came closest."""
    refused = all(each.is_refused or not each.plan.solver for each in tried)
    if refused and tried[0].error and not tried[-1].ok:
        raise tried[0].error
    best = min(reversed(tried), key=Attempt.rank)
    steps = _story(tried, best)
    if not best.ok:
        best = _as_it_was_given(job, best)
        steps += [events.UNDECIDABLE] * bool(job.hidden)
        if job.expired:
            best, steps = _beside_guess(job, best, [events.OUT_OF_TIME, *steps])
    answer, solver, claim = best.answer, best.plan.solver, best.claim
    assert answer is not None
    assert best.certificate is not None
    runs = [step for each in tried for step in each.events if isinstance(step, events.Ran)]
    return Solution(
        job.problem,
        answer.as_rationals() if job.exact and not is_rational(answer.w) else answer,
        best.certificate,
        best.plan.name,
        best.plan.form,
        claim.status,
        traits_of(solver) if solver else None,
        tuple(steps),
        tuple(dict.fromkeys(runs)),
        job.exact,
        answer if job.raw and best.own else best.own and best.own.moved_back(job.svm),
        claim,
        best.error,
        job.svm,
    )


def _as_it_was_given(job: Job, attempt: Attempt) -> Attempt:
    """Show a solver's own answer if that is what failed. With none, zero still gives bounds."""
    proof, own, svm = attempt.certificate, attempt.own, job.svm
    if proof is not None and (own is None or all(proof.own)):
        return attempt
    zero = Answer(np.zeros(svm.space.width), svm.no_offsets, np.zeros(svm.n))
    answer = (own or zero).moved_back(svm)
    failed = proof.own if proof is not None else unfinished(answered=own is not None)
    return replace(
        attempt, answer=answer, certificate=job.prover.in_float64(answer).requiring(failed)
    )


def _beside_guess(job: Job, best: Attempt, steps: list[Event]) -> tuple[Attempt, list[Event]]:
    """When time runs out, screening's own estimate may give the tighter bounds."""
    assert best.certificate is not None
    if best.plan.reduction is None:
        return best, steps
    guess = job.screen.guess.restored(job.svm).answer.moved_back(job.svm)
    proof = job.prover.in_float64(guess).requiring(unfinished(answered=False))
    if not proof.relative_gap < best.certificate.relative_gap:
        return best, steps
    return replace(best, answer=guess, certificate=proof), [*steps, events.KEPT_GUESS]


def _story(tried: list[Attempt], best: Attempt) -> list[Event]:
    """Say why each other solver was left, and then what this one did with its last screen."""
    steps: list[Event] = []
    solver, reduction = best.plan.solver, best.plan.reduction
    solvers = [each.plan.solver for each in tried if each.plan.solver not in (None, solver)]
    for other in {id(each): each for each in solvers}.values():
        own = [each for each in tried if each.plan.solver is other]
        steps.append(events.MovedOn(_reason(min(reversed(own), key=Attempt.rank))))
    if reduction is not None:
        rows, kept = (each.stated().n for each in (reduction.whole, reduction.small))
        steps.append(events.Screened(rows, kept, best.plan.round))
    own = [
        each for each in tried if each.plan.solver is solver and each.plan.reduction is reduction
    ]
    for before, each in zip([None, *own], own, strict=False):
        if before is not None and each.plan is before.plan:  # The last resort took it further.
            steps += each.events[len(before.events) :]
            continue
        if before is not None and solver and not before.goes_on:
            tighter = each.plan.tol if each.plan.units is before.plan.units else None
            steps.append(events.AskedAgain(solver.name, tighter, _reason(before, short=True)))
        steps += [step for step in each.events if each is best or not step.disclosed]
    if solver and not tried[-1].plan.solver and not best.ok:
        steps += tried[-1].events
    return steps


def _reason(attempt: Attempt, *, short: bool = False) -> str:
    name, proof = attempt.plan.name, attempt.certificate
    if attempt.ok:
        return f"{name}'s answer passed, but only narrowly"
    if short and attempt.own is not None and proof is not None:
        return proof.reason
    answered = attempt.own is not None
    return failure_of(name, attempt.plan.form, attempt.claim.status, proof if answered else None)
