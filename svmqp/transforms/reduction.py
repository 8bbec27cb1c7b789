"""A small, ordinary machine that has the same optimum as a large one, if a guess is right.

Points near the margin are kept, and equal ones merged. Those far outside it are dropped. Under a
capped loss, the points deep inside it on each side become one: their mean, with their total cost.
Under the squared hinge they are replaced by a few stand-ins.
"""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.bounds import read
from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.core.matrix_space import MatrixSpace, dense
from svmqp.core.statement import Statement
from svmqp.pipeline import policy
from svmqp.solvers.active_set import VISIBLE
from svmqp.transforms.stand_ins import stand_ins


@dataclass(frozen=True, eq=False)
class Reduction:
    """The `small` machine made from `whole`, and the way back.

    Point k of `near` is point `groups[k]` of the small machine. The means come last, one for each
    of the `sides`, which are a sign and the points that are deep on it.
    `deep` is over the rows of `whole`.
    """

    whole: Instance
    small: Instance
    near: Rows
    groups: Rows
    deep: Vector
    sides: list[tuple[int, Vector]]

    @property
    def has_stand_ins(self) -> bool:
        """Whether deep rows of the squared hinge were replaced."""
        return self.whole.loss.ridged and bool(self.deep.any())

    def expand(self, answer: Answer) -> Answer:
        """Share each small row's α among the rows that it stands for, by their costs."""
        whole = self.whole
        copies = [self._share(each) for each in answer.alpha.reshape(whole.stated().copies, -1)]
        alpha = copies[0] if len(copies) == 1 else np.concatenate(copies)
        if self.has_stand_ins:
            z = whole.shortfalls(answer.w, answer.offsets)
            alpha += 2 * whole.costs * np.maximum(z, 0) * self.deep
        return Answer(
            answer.w if whole.space.linear else self._share(answer.w), answer.offsets, alpha
        )

    def _share(self, values: Vector) -> Vector:
        whole, small = self.whole.stated(), self.small.stated()
        rate, result = values / small.costs, np.zeros(whole.n)
        for k, (_, side) in enumerate(self.sides, small.n - len(self.sides)):
            result += rate[k] * side
        result *= whole.costs
        result[self.near] = rate[self.groups] * whole.costs[self.near]
        return result

    def shrink(self, answer: Answer) -> Answer:
        """Return the small machine's counterpart of an answer to the whole."""
        small = self.small.stated()
        by_point = answer.alpha.reshape(small.copies, -1)
        alpha = np.array([np.bincount(self.groups, each[self.near], small.n) for each in by_point])
        for k, (sign, _) in enumerate(self.sides, small.n - len(self.sides)):
            alpha[-1 if sign < 0 else 0, k] = small.costs[k]
        alpha, space = alpha.ravel(), self.small.space
        w = answer.w if space.linear else space.combine(alpha * self.small.y)
        return Answer(w, answer.offsets, alpha)

    def misplaced(self, z: Vector) -> Vector:
        """Tell which rows are not on the side of the margin that was guessed."""
        wrong = np.asarray((self.deep & (z < 0)) | (~self.deep & (z > 0)))
        wrong.reshape(self.whole.stated().copies, -1)[:, self.near] = False
        return wrong

    def audit(self, answer: Answer) -> tuple[Vector, Vector] | None:
        """Return the rows that an answer shows to be misplaced, with z, if there are any."""
        reading = read(self.whole, answer)
        wrong = self.misplaced(reading.z)
        wrong[wrong] = abs(reading.z[wrong]) > VISIBLE * reading.error[wrong]
        return (wrong, reading.z) if wrong.any() else None


def reduce(
    svm: Instance, near: Vector, deep: Vector, *, guess: Answer | None = None, merge: bool = True
) -> Reduction:
    """Keep the points that have a `near` row, average those with a `deep` one, and drop the rest.

    Deep rows of the squared hinge need a `guess` at the plane.
    """
    whole = svm.stated()
    near, deep = _by_point(whole, near), deep.reshape(whole.copies, -1)
    near |= deep[0] & deep[-1] & (whole.copies > 1)
    stored = svm.space.linear or np.count_nonzero(near) <= policy.MOST_STORED_ROWS
    near = near if stored else near | deep.any(axis=0)
    deep, points = (deep & ~near).ravel(), np.flatnonzero(near)
    kept, groups = equal_points(whole, points) if merge else (points, np.arange(len(points)))
    y, costs, sides = whole.y[kept], np.bincount(groups, whole.costs[points]), []
    if not stored:
        space = whole.points.take(kept)
    elif svm.loss.ridged and guess is not None and deep.any():
        X = [dense(whole.points.take(kept).factor().features)]
        for sign in np.unique(svm.y[deep]):
            more, their_costs = stand_ins(svm, np.flatnonzero(deep & (svm.y == sign)), guess)
            X.append(more)
            y, costs = np.append(y, np.full(len(more), sign)), np.append(costs, their_costs)
        space = MatrixSpace(np.concatenate(X))
    else:
        rows = {sign: deep & (svm.y == sign) for sign in (1, -1)}
        sides = [(sign, _by_point(whole, each)) for sign, each in rows.items() if each.any()]
        # Signed, so that under a kernel their sum is the deep rows' share of β.
        mixes = [whole.costs * (side * np.int8(sign)) for sign, side in sides]
        totals = np.array([mix.sum() for mix in mixes])
        means = [mix @ whole.y for mix in mixes] / totals if whole.machine.tube else np.sign(totals)
        space, y = whole.points.condense(kept, mixes), np.append(y, means)
        costs = np.append(costs, abs(totals))
    small = replace(whole, points=space, y=y, costs=costs, unrounded=None)
    return Reduction(svm, small.rows(), points, groups, deep, sides)


def _by_point(whole: Statement, rows: Vector) -> Vector:
    return np.asarray(rows.reshape(whole.copies, -1).any(axis=0))


def equal_points(stated: Statement, points: Rows) -> tuple[Rows, Rows]:
    """Return one of `points` for each distinct x and y, and each one's place among those."""
    marks = stated.points.take(points).fingerprints()
    if marks is None:
        return points, np.arange(len(points))
    order = np.lexsort((marks, stated.y[points]))
    marks, y = marks[order], stated.y[points[order]]
    repeats = np.flatnonzero((marks[1:] == marks[:-1]) & (y[1:] == y[:-1])) + 1
    if not len(repeats):
        return points, np.arange(len(points))
    first = np.ones(len(points), dtype=bool)
    first[repeats] = ~stated.points.same_rows(points[order[repeats]], points[order[repeats - 1]])
    groups = np.empty(len(points), dtype=np.intp)
    groups[order] = np.cumsum(first) - 1
    return points[order[first]], groups
