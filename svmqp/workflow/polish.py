"""Finish a solver's answer from the active set that it shows, without solving afresh."""

import time
from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.solvers.active_set import finish

# Polish may correct the side of this many rows, plus a tenth of the rows, up to the cap.
BASE_CORRECTIONS = 50
MOST_CORRECTIONS = 300
# It may change the solver's own unknowns by at most this share.
FURTHEST = 0.25
# Relative to its own scale, α is at a bound if within the first of these, or within the second
# when the row's score agrees.
CERTAINLY_BOUND = 1e-8
POSSIBLY_BOUND = 1e-2
# With no multipliers to go by, a row whose |z| is under this is taken to lie on the margin.
ON_MARGIN = 1e-4
# Where w = 0, a solver's scores are off by up to this share of what its α could give.
SCORE_NOISE = 5e-3
# More free rows than this are too many to factor.
MOST_FREE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Polish:
    """The polished answer, or None, and a sentence for the record."""

    answer: Answer | None
    step: str


def polish(svm: Instance, raw: Answer, form: Form, deadline: float | None) -> Polish:
    """Return the exact optimum of the face that `raw` lies on, or of one close by."""
    if deadline is not None and time.monotonic() > deadline:
        return Polish(None, "not polished: no time was left")
    scores = svm.space.scores(raw.w)
    alpha = snapped(svm, raw.alpha, 1 - svm.y * (scores + raw.b))
    if not (alpha[svm.y > 0].any() and alpha[svm.y < 0].any()):
        return Polish(None, "not polished: the answer shows no support vectors in one class")
    free = int(np.count_nonzero(svm.is_free(alpha)))
    if min(free, svm.space.width) > MOST_FREE_ROWS:
        return Polish(None, f"not polished: {free:,} free rows are too many")

    limit = min(BASE_CORRECTIONS + svm.n // 10, MOST_CORRECTIONS)
    done = finish(svm, alpha, corrections=limit, deadline=deadline)
    if done.status != "optimal" or not done.answer.is_finite:
        return Polish(None, f"not polished: no optimum within {limit} corrections")
    if form == "primal":
        after = svm.space.scores(done.answer.w)
        unit = min(1.0, done.answer.alpha.sum() * svm.space.radius**2)
        far = np.ptp(after - scores) > FURTHEST * np.ptp(after) + SCORE_NOISE * unit
    else:
        scale = _scale(svm, done.answer.alpha)
        before, after = raw.alpha / scale, done.answer.alpha / scale
        far = abs(after - before).sum() > FURTHEST * after.sum()
    if far:
        return Polish(None, "not polished: the answer is too far from the optimum")
    return Polish(done.answer, f"polished with {done.corrections} of at most {limit} corrections")


def snapped(svm: Instance, alpha: Vector, z: Vector) -> Vector:
    """Clip α to its box, and put on a bound what the answer shows to belong there."""
    alpha = np.maximum(alpha, 0.0)
    if not alpha.any():
        return alpha
    # A screened problem has only rows near the margin, so z is measured against its typical size.
    z = z / np.clip(np.partition(abs(z), 3 * svm.n // 4)[3 * svm.n // 4], ON_MARGIN, 1)
    certain = CERTAINLY_BOUND * (z <= 0 if svm.penalty == "squared_hinge" else 1)
    alpha[alpha <= _scale(svm, alpha) * np.minimum(np.maximum(-z, certain), POSSIBLY_BOUND)] = 0
    if svm.penalty == "hinge":
        reach = np.minimum(np.maximum(z, CERTAINLY_BOUND), POSSIBLY_BOUND)
        alpha = np.where(alpha >= svm.costs * (1 - reach), svm.costs, alpha)
    return alpha


def guess_alpha(svm: Instance, w: Vector, z: Vector) -> Vector:
    """Return multipliers that show the same active set as a plane does."""
    if svm.penalty == "squared_hinge":
        return np.asarray(2 * svm.costs * np.maximum(z, 0))
    touching = z >= -ON_MARGIN
    share = svm.space.inner(w, w) / max(np.count_nonzero(touching), 1)
    if svm.penalty == "hard":
        return np.asarray(share * touching)
    if (z > ON_MARGIN).any():
        share = np.inf
    return np.where(z > ON_MARGIN, svm.costs, np.minimum(svm.costs / 2, share) * touching)


def _scale(svm: Instance, alpha: Vector) -> Vector:
    largest = alpha.max()
    return np.asarray(np.minimum(svm.costs, largest) if svm.penalty == "hinge" else largest)
