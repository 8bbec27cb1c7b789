"""Choose the rows of a small problem, and add to them until its answer holds on every row."""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Instance
from svmqp.pipeline import policy
from svmqp.solvers.protocol import Settings
from svmqp.transforms.first_guess import Guess, first_guess
from svmqp.transforms.reduction import Reduction, reduce


@dataclass(frozen=True, eq=False)
class Screen:
    """A guess, and the first small problem made from it. Both forms may start from one screen."""

    guess: Guess
    reduction: Reduction

    def widened(self, last: Reduction | None, wrong: Vector, z: Vector) -> Reduction:
        """Add the `wrong` rows. If they are many, the plane ran off, so widen the band instead."""
        assert last is not None
        count, near = len(last.near) + policy.SPARE_ROWS // 2, np.zeros(len(z), dtype=bool)
        near[last.near] = True
        rows = np.flatnonzero(wrong)
        if len(rows) > count:
            near[_smallest(abs(self.guess.restored(last.whole).z), policy.WIDENING * count)] = True
            rows = rows[_smallest(-abs(z[rows]), count)]
        near[rows] = True
        return reduce(last.whole, near, last.deep, guess=self.guess.answer)


def make_screen(svm: Instance, settings: Settings) -> Screen:
    """Guess the rows near the margin."""
    guess = first_guess(svm, settings)
    distance = abs(guess.z) if svm.loss.capped else -guess.z
    near = distance <= guess.band
    if not svm.space.linear:
        alpha = guess.answer.alpha
        near |= svm.is_free(alpha) | ((alpha > 0) != (guess.z > 0))
    deep = (guess.z > guess.band) & (svm.loss.capped or _stand_ins_pay(svm, guess))
    near &= ~deep | svm.loss.capped
    for sign in (-1, 1):
        if np.count_nonzero(svm.y[near] == sign) < policy.FEWEST_ROWS:
            rows = np.flatnonzero(svm.y == sign)
            near[rows[_smallest(distance[rows], policy.FEWEST_ROWS)] if len(rows) else rows] = True
    for rows, total in zip(svm.groups, svm.totals, strict=True):
        # The rows that are kept must have room for their group's total, and some to spare.
        spare = ~(near | deep) & (svm.y * total > 0)
        lacking = abs(total) - (svm.costs * (near | deep))[rows].sum() if total else -1
        if lacking >= 0:
            order = np.flatnonzero(spare)[np.argsort(distance[spare])]
            near[
                order[: np.searchsorted(np.cumsum(svm.costs[order]), lacking) + policy.FEWEST_ROWS]
            ] = True
    return Screen(guess.lean(svm), reduce(svm, near, deep, guess=guess.answer))


def _stand_ins_pay(svm: Instance, guess: Guess) -> bool:
    narrow = svm.space.linear and svm.space.width <= policy.NARROW
    if not (svm.loss.ridged and narrow) or svm.stated().machine.tube:
        return False
    return (
        int(np.count_nonzero(guess.z > guess.band))
        > policy.STAND_IN_ROWS * svm.space.width + policy.SPARE_ROWS
    )


def _smallest(values: Vector, count: int) -> Vector:
    return np.argpartition(values, min(count, len(values) - 1))[: count + 1]
