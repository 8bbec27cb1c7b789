"""Turn whatever a solver or a user gives into a whole answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.intercept import best_offsets, middle_offsets
from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.problem import Problem
from svmqp.pipeline.policy import Plan
from svmqp.solvers.protocol import Claim
from svmqp.transforms.polish import guess_alpha
from svmqp.transforms.scaling import Scaling


def settled(claim: Claim, seconds: float) -> Claim:
    """Return a claim whose remarks are plain values, and whose time is within that of the call."""
    return replace(
        claim,
        status=str(claim.status),
        iterations=None if claim.iterations is None else int(claim.iterations),
        iterates=() if claim.iterates is None else tuple(claim.iterates),
        seconds=float(claim.seconds) if 0 <= (claim.seconds or -1) <= seconds else None,  # type: ignore[arg-type]
    )


def claim_of(iterate: Any) -> Claim:
    """Read an iterate: a `Claim`, a pair (w, b), or α, which may be the pair (α, α*)."""
    if isinstance(iterate, Claim):
        return iterate
    is_pair = isinstance(iterate, (tuple, list)) and len(iterate) == 2 and np.ndim(iterate[0]) > 0
    if is_pair and np.size(iterate[1]) <= 2:
        return Claim(w=iterate[0], b=iterate[1])
    return Claim(alpha=iterate)


def by_input_row(problem: Problem, values: Any) -> Vector:
    """Return α or β with zeros for the rows of no weight, if it leaves those out as a form does."""
    values, n = np.array(values, dtype=float), len(problem.rows)
    if problem.kind.tube and values.size == 2 * n:
        return problem.spread(values.reshape(2, n))
    return problem.spread(values.ravel()) if values.size == n else values


@dataclass(frozen=True, eq=False)
class Iterates:
    """The `points` of one call, as the solver gave them, and the way back to the user's problem.

    The solver got `small` in these `units`. It was measured from the middle of `centred`, if any.
    """

    points: tuple[Any, ...]
    small: Instance
    plan: Plan
    units: Scaling | None
    centred: Instance | None

    @classmethod
    def of(cls, claim: Claim, *way_back: Any) -> "Iterates | None":
        """Return the iterates that a settled claim carries, if it has any."""
        return cls(tuple(claim.iterates), *way_back) if claim.iterates else None

    def answer(self, point: Any) -> Answer | None:
        """Undo scaling and screening for one of the points. It is None if it is not finite."""
        units, form, reduction = self.units, self.plan.form, self.plan.reduction
        answer = answer_of(units.svm if units else self.small, claim_of(point), form)
        if answer is None:
            return None
        answer = units.restore(answer, form) if units else answer
        answer = reduction.expand(answer) if reduction else answer
        return answer.moved_back(self.centred) if self.centred else answer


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
