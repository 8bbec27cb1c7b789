"""The last resort of "auto": the optimum by svmqp's own means, when no solver's answer will do."""

from collections.abc import Iterator
from dataclasses import replace

from svmqp.core.arithmetic import is_rational
from svmqp.core.instance import Answer
from svmqp.pipeline import events
from svmqp.pipeline.attempt import Attempt
from svmqp.pipeline.job import Job, Task
from svmqp.pipeline.policy import Plan
from svmqp.pipeline.prover import is_sharp, is_sharp_optimum


def last_resort(job: Job, task: Task, plan: Plan, tried: list[Attempt]) -> Attempt:
    """Find the optimum in higher precision. A solver gets the credit only if its own is that."""
    result = Attempt(plan, job.svm, (events.NO_LAST_RESORT,))
    judged = [each for each in tried if each.certificate is not None]
    best = min(reversed(judged), key=Attempt.rank, default=result)
    if best.certificate is not None and not best.ok and is_sharp_optimum(best.certificate):
        proof = best.certificate.without_own()
        return replace(result, events=(events.KEPT_POLISH,), answer=best.answer, certificate=proof)
    compare = task.compare and best.plan.form == task.form and best.own is not None
    for answer, step in _finer_answers(job, best.answer):
        found, long = (
            best.after(step).proved(job.prover, answer, compare=compare),
            is_rational(answer.w),
        )
        assert found.certificate is not None
        if proof := found.certificate.without_own():
            result = replace(result, events=(step,), answer=found.answer, certificate=proof)
            # Float64 numbers are kept only if they are well within what is asked.
            if long or (is_sharp(proof) and proof.worst_residual <= job.tol / 100):
                return found if compare and found.ok and (job.exact or not long) else result
    return best if best.ok else result


def _finer_answers(job: Job, guess: Answer | None) -> Iterator[tuple[Answer, events.Event]]:
    """Yield each refined optimum: first rounded to float64, and then with all its digits."""
    for refined in job.prover.optima(guess):
        if not job.exact and (rounded := refined.rounded(job.svm)).is_finite:
            yield rounded, events.LastResort(refined.bits, long=False)
        if is_rational(refined.answer.w):
            yield refined.answer, events.LastResort(refined.bits, long=not job.exact)
