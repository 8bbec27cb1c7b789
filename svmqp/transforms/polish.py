"""Find the optimum from the active set that a solver's answer shows."""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.clock import time_is_up
from svmqp.core.instance import Answer, Instance
from svmqp.pipeline import policy
from svmqp.solvers.active_set import finish
from svmqp.solvers.native import unit_at


@dataclass(frozen=True, eq=False)
class Polish:
    """The polished answer and the corrections that it took, or else the reason for `failure`."""

    answer: Answer | None
    corrections: int = 0
    failure: str = ""


def polish(svm: Instance, own: Answer) -> Polish:
    """Return the exact optimum of the face that `own` lies on, or of one close by."""
    alpha = snapped(svm, own, svm.shortfalls(own.w, own.offsets))
    free = int(np.count_nonzero(svm.is_free(alpha)))
    if min(free, svm.space.width) > policy.MOST_FREE_ROWS:
        return Polish(None, failure=f"{free:,} free rows are too many")
    limit = min(policy.BASE_CORRECTIONS + svm.n // 10, policy.MOST_CORRECTIONS)
    done = None if time_is_up() else finish(svm, alpha, corrections=limit)
    if done and done.status == "optimal" and done.answer.is_finite:
        return Polish(done.answer, done.corrections)
    failure = "no time was left" if time_is_up() else f"no optimum within {limit} corrections"
    return Polish(None, failure=failure)


def snapped(svm: Instance, answer: Answer, z: Vector) -> Vector:
    """Clip α to its box, and put on a bound what the answer shows to belong there."""
    alpha, unit = np.maximum(answer.alpha, 0.0), unit_at(svm, answer.w)
    if not alpha.any():
        return alpha
    # A screened problem has only rows near the margin, so z is measured against its typical size.
    typical = np.partition(abs(z), 3 * svm.stated().n // 4)[3 * svm.stated().n // 4]
    # If most rows lie on the margin, that size is only the solver's noise.
    z = z / (min(typical, unit) if 3 * typical > policy.ON_MARGIN * unit else unit)
    certain = policy.CERTAINLY_BOUND * (z <= 0 if svm.loss.ridged else 1)
    reach = np.minimum(np.maximum(-z, certain), policy.POSSIBLY_BOUND)
    alpha[alpha <= svm.alpha_scale(alpha, unit) * reach] = 0
    if svm.caps is None:
        return alpha
    reach = np.clip(z, policy.CERTAINLY_BOUND, policy.POSSIBLY_BOUND)
    return np.where(alpha >= svm.caps * (1 - reach), svm.caps, alpha)


def guess_alpha(svm: Instance, w: Vector, offsets: Vector) -> Vector:
    """Return multipliers that show the same active set as a plane does."""
    z, unit = svm.shortfalls(w, offsets), unit_at(svm, w)
    if svm.ridge is not None:
        return np.asarray(np.maximum(z, 0) / svm.ridge)
    touching, inside = z >= -policy.ON_MARGIN * unit, z > policy.ON_MARGIN * unit
    share = svm.space.inner(w, w) / unit / max(np.count_nonzero(touching), 1)
    if svm.caps is None:
        return np.asarray(share * touching)
    share = np.inf if inside.any() else share
    return np.where(inside, svm.caps, np.minimum(svm.caps / 2, share) * touching)
