"""Restate a machine in units that solvers are comfortable with. The optimum does not change."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.matrix_space import MatrixSpace, squared_norms
from svmqp.core.statement import Statement
from svmqp.pipeline import policy


@dataclass(frozen=True, eq=False)
class Scaling:
    """The linear machine `svm`, and the way back to `original`.

    Its points are (Φ − mean)·basis / scale, and its scores are in a `unit` of their own.
    """

    original: Instance
    svm: Instance
    mean: Vector
    basis: Matrix
    scale: float
    unit: float

    def restore(self, answer: Answer, form: Form) -> Answer:
        """Undo the change."""
        space, alpha = self.original.space, answer.alpha * (self.unit / self.scale**2)
        u = (answer.w if self.basis is None else self.basis @ answer.w) * (self.unit / self.scale)
        built = None if space.linear else space.combine(alpha * self.original.y)
        w, moved = space.from_factor(u, built)
        w = built if form == "dual" and built is not None else w
        return Answer(w, answer.offsets * self.unit - self.mean @ u + moved, alpha)


def scale(svm: Instance, *, moderate: bool = False) -> Scaling:
    """Centre the points, drop directions that they do not use, and scale by powers of two.

    Rows become about 1 long, or with `moderate` whatever length makes C moderate.
    """
    stated = svm.stated()
    X, basis = stated.X, None
    mean = np.zeros(X.shape[1])
    if sparse.issparse(X):
        used = np.unique(X.indices)
        if 0 < len(used) < X.shape[1]:
            basis = sparse.csc_array(
                (np.ones(len(used)), used, np.arange(len(used) + 1)), (X.shape[1], len(used))
            )
            X = X[:, used]
    else:
        if stated.movable:  # Mostly empty columns are left alone, as solvers profit from zeros.
            mean = X.sum(axis=0) / stated.n * (2 * np.count_nonzero(X, axis=0) > stated.n)
            X = X - mean
        if X.shape[1] > 2 * stated.n:
            basis, triangle = np.linalg.qr(X.T)
            X = triangle.T
    spread_sq = float(squared_norms(X).sum()) / stated.n + (stated.give or 0)
    length, unit = _sizes(stated, svm.target_size, spread_sq or 1.0, moderate)
    price = 1 if stated.loss.hard else length**2 / (unit if stated.loss.capped else 1)
    scaled = replace(
        stated,
        points=MatrixSpace(X / length),
        y=stated.y / unit if stated.machine.tube else stated.y,
        costs=stated.costs * price,
        epsilon=stated.epsilon / unit,
        budget=stated.budget * price,
        give=stated.give and stated.give / length**2,
        level=0,
        unrounded=None,
    )
    return Scaling(svm, scaled.rows(), mean, basis, length, unit)


def _sizes(stated: Statement, target: float, square: float, moderate: bool) -> tuple[float, float]:
    """Return the units of a row and of a score. C must not be lost in absolute tolerances."""
    cost = float(np.partition(stated.costs, stated.n // 2)[stated.n // 2])
    if not target:  # Only the ratios of the costs matter, so they or their sum can be about 1.
        unit = square * (stated.budget or cost if moderate else cost)
        return _power_of_two(math.sqrt(square)), _power_of_two(unit)
    unit = _power_of_two(target)
    cost /= unit if stated.loss.capped else 1
    if stated.loss.hard:
        square /= 1e4 if moderate else 1
    else:
        square = policy.MODERATE_COST / cost if moderate else max(square, 1 / cost)
    return _power_of_two(math.sqrt(square)), unit


def _power_of_two(value: float) -> float:
    return math.ldexp(1.0, round(math.log2(value)))
