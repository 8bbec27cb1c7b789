"""Turn whatever a solver or a user gives into a whole answer."""

import numpy as np

from svmqp.check.intercept import best_offsets, middle_offsets
from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.solvers.protocol import Claim
from svmqp.transforms.polish import guess_alpha


def answer_of(svm: Instance, claim: Claim, form: Form) -> Answer | None:
    """Read a claim, and work out what it leaves unsaid. The dual's w is always built from its α."""
    space = svm.space
    alpha = None if claim.alpha is None else np.array(claim.alpha, dtype=float).reshape(svm.n)
    offsets = None if claim.b is None else np.array(claim.b, float).reshape(svm.no_offsets.shape)
    w = built = None if alpha is None else space.combine(alpha * svm.y)
    if claim.beta is not None:
        beta = np.array(claim.beta, dtype=float).ravel()
        w = space.combine(beta.reshape(svm.n)) if space.linear else beta.reshape(space.width)
    elif claim.w is not None:
        u = np.array(claim.w, dtype=float).reshape(space.width if space.linear else -1)
        if not np.isfinite(u).all():
            return None
        w, moved = space.from_factor(
            u, built if built is None or np.isfinite(built).all() else None
        )
        offsets = None if offsets is None else offsets + moved
    w = built if form == "dual" and built is not None else w
    if (
        w is None
        or not Answer(
            w, 0.0 if offsets is None else offsets, w if alpha is None else alpha
        ).is_finite
    ):
        return None
    offsets = offsets_for(svm, w, alpha) if offsets is None else offsets
    return Answer(w, offsets, guess_alpha(svm, w, offsets) if alpha is None else alpha)


def offsets_for(svm: Instance, w: Vector, alpha: Vector | None) -> Vector:
    """Return the offsets that are best for w, unless α fixes a penalised b."""
    if alpha is not None and not svm.groups:
        return np.asarray(svm.give * svm.sums(alpha * svm.y))
    return middle_offsets(best_offsets(svm, svm.space.scores(w)))
