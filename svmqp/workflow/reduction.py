"""A small, ordinary SVM that has the same optimum as a large one, if a guess is right.

Rows near the margin are kept, and equal ones merged. Rows far outside it are dropped. Under the
hinge loss, each class's rows deep inside it become one row: their mean, with their total cost.
Under the squared hinge they are replaced by a few stand-ins.
"""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.core.matrix_space import MatrixSpace, dense
from svmqp.workflow.stand_ins import stand_ins

# Under a kernel, more rows than this near the margin are not given a stored Gram matrix (200 MB).
MOST_STORED_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Reduction:
    """The `small` SVM made from `whole`, and the way back.

    Row k of `near` is row `groups[k]` of the small SVM. The means come last, one for each of the
    `mixes`, which hold the signed costs of one class's deep rows and zeros elsewhere.
    """

    whole: Instance
    small: Instance
    near: Rows
    groups: Rows
    deep: Vector
    mixes: list[Vector]

    @property
    def has_stand_ins(self) -> bool:
        """Whether deep rows of the squared hinge were replaced."""
        return self.whole.penalty == "squared_hinge" and bool(self.deep.any())

    def expand(self, answer: Answer) -> Answer:
        """Share each small row's α among the rows that it stands for, by their costs."""
        alpha = self._share(answer.alpha)
        if self.has_stand_ins:
            z = self.whole.shortfalls(answer.w, answer.b)
            alpha += 2 * self.whole.costs * np.maximum(z, 0) * self.deep
        w = answer.w if self.whole.space.linear else self._share(answer.w)
        return Answer(w, answer.b, alpha)

    def _share(self, values: Vector) -> Vector:
        rate, result = values / self.small.costs, np.zeros(self.whole.n)
        for k, mix in enumerate(self.mixes, self.small.n - len(self.mixes)):
            result += rate[k] * self.small.y[k] * mix
        result[self.near] = rate[self.groups] * self.whole.costs[self.near]
        return result

    def shrink(self, answer: Answer) -> Answer:
        """Return the small SVM's counterpart of an answer to the whole."""
        alpha = np.bincount(self.groups, answer.alpha[self.near], self.small.n)
        means = slice(self.small.n - len(self.mixes), None)
        alpha[means] = self.small.costs[means]
        return Answer(
            answer.w if self.whole.space.linear else alpha * self.small.y, answer.b, alpha
        )

    def misplaced(self, z: Vector) -> Vector:
        """Tell which rows are not on the side of the margin that was guessed."""
        wrong = np.where(self.deep, z < 0, z > 0)
        wrong[self.near] = False
        return wrong


def reduce(
    svm: Instance, near: Vector, deep: Vector, *, guess: Answer | None = None, merge: bool = True
) -> Reduction:
    """Keep the rows where `near` is true, average those where `deep` is, and drop the rest.

    Deep rows of the squared hinge need a `guess` at the plane.
    """
    stored = svm.space.linear or np.count_nonzero(near) <= MOST_STORED_ROWS
    if not stored:
        near, deep = near | deep, np.zeros_like(deep)
    rows = np.flatnonzero(near)
    kept, groups = _distinct(svm, rows) if merge else (rows, np.arange(len(rows)))
    y, costs, mixes = svm.y[kept], np.bincount(groups, svm.costs[rows]), []
    if not stored:
        space = svm.space.take(kept)
    elif svm.penalty == "squared_hinge" and guess is not None and deep.any():
        points = [dense(svm.space.take(kept).factor().features)]
        for sign in np.unique(svm.y[deep]):
            more, their_costs = stand_ins(svm, np.flatnonzero(deep & (svm.y == sign)), guess)
            points.append(more)
            y, costs = np.append(y, np.full(len(more), sign)), np.append(costs, their_costs)
        space = MatrixSpace(np.concatenate(points))
    else:
        inside = svm.costs * deep
        positive = inside * (svm.y > 0)
        # Signed, so that under a kernel their sum is the deep rows' share of β.
        signed = [mix for mix in (positive, positive - inside) if mix.any()]
        totals = np.array([mix.sum() for mix in signed])
        space, mixes = svm.space.condense(kept, signed), signed
        y, costs = np.append(y, np.sign(totals)), np.append(costs, abs(totals))
    return Reduction(svm, Instance(space, y, costs, svm.penalty), rows, groups, deep, mixes)


def _distinct(svm: Instance, rows: Rows) -> tuple[Rows, Rows]:
    """Return one row for each distinct point and label, and each row's place among those."""
    marks = svm.space.take(rows).fingerprints()
    if marks is None:
        return rows, np.arange(len(rows))
    order = np.argsort(marks)
    order = order[np.argsort(svm.y[rows[order]].astype(np.int8), kind="stable")]
    marks, y = marks[order], svm.y[rows[order]]
    repeats = np.flatnonzero((marks[1:] == marks[:-1]) & (y[1:] == y[:-1])) + 1
    if not len(repeats):
        return rows, np.arange(len(rows))
    first = np.ones(len(rows), dtype=bool)
    first[repeats] = ~svm.space.same_rows(rows[order[repeats]], rows[order[repeats - 1]])
    groups = np.empty(len(rows), dtype=np.intp)
    groups[order] = np.cumsum(first) - 1
    return rows[order[first]], groups
