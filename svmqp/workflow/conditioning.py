"""Restate an SVM in units that solvers are comfortable with. The optimum does not change."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.core.matrix_space import MatrixSpace, squared_norms

# The second choice of scale brings a typical C down to this, and leaves the rest to the features.
MODERATE_COST = 10.0


@dataclass(frozen=True, eq=False)
class Conditioned:
    """The linear SVM `svm` on the rows (Φ − mean)·basis / scale, and the way back to `original`."""

    original: Instance
    svm: Instance
    mean: Vector
    basis: Matrix
    scale: float

    def restore(self, answer: Answer, *, from_alpha: bool) -> Answer:
        """Undo the change. `from_alpha` says that w is Σ αᵢyᵢxᵢ, and need not be converted."""
        space, alpha = self.original.space, answer.alpha / self.scale**2
        u = (answer.w if self.basis is None else self.basis @ answer.w) / self.scale
        w, b = space.from_factor(u, answer.b - self.mean @ u)
        if from_alpha and not space.linear:
            beta = alpha * self.original.y
            w, b = beta, b + float(np.mean(space.scores(w - beta)))
        return Answer(w, b, alpha)


def condition(svm: Instance, *, moderate_cost: bool = False) -> Conditioned:
    """Centre the rows, drop directions that they do not use, and scale by a power of two."""
    X, basis = svm.X, None
    if sparse.issparse(X):
        mean, used = np.zeros(X.shape[1]), np.unique(X.indices)
        if 0 < len(used) < X.shape[1]:
            basis = sparse.csc_array(
                (np.ones(len(used)), used, np.arange(len(used) + 1)), (X.shape[1], len(used))
            )
            X = X[:, used]
    else:
        # One-hot and other sparse columns are left alone, since solvers profit from their zeros.
        mean = X.sum(axis=0) / svm.n * (2 * np.count_nonzero(X, axis=0) > svm.n)
        X = X - mean
        if X.shape[1] > 2 * svm.n:
            basis, triangle = np.linalg.qr(X.T)
            X = triangle.T
    scale = _scale(svm, float(squared_norms(X).sum()) / svm.n, moderate_cost)
    costs = svm.costs if svm.penalty == "hard" else svm.costs * scale**2
    scaled = Instance(MatrixSpace(X / scale), svm.y, costs, svm.penalty)
    return Conditioned(svm, scaled, mean, basis, scale)


def _scale(svm: Instance, spread_sq: float, moderate_cost: bool) -> float:
    """Make rows about 1 long, unless C would then be lost in the solvers' absolute tolerances."""
    square = spread_sq or 1.0
    if svm.penalty == "hard":
        square /= 1e4 if moderate_cost else 1
    else:
        cost = float(np.partition(svm.costs, svm.n // 2)[svm.n // 2])
        square = MODERATE_COST / cost if moderate_cost else max(square, 1 / cost)
    return math.ldexp(1.0, round(math.log2(square) / 2))
