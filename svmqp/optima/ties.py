"""The rows on the margin, and the multipliers that they can share among themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.linalg import lapack, orth

from svmqp.core.arithmetic import UNIT, Rows, Vector, zeros_like
from svmqp.core.instance import Instance
from svmqp.core.kernel_space import pivoted_cholesky
from svmqp.core.matrix_space import COPY_ENTRIES, dense
from svmqp.optima.polytope import FloatPolytope, LonePoint, Polytope, RationalPolytope

# In float64, a score this close to ±1 is on the margin, and a row this close to the span of others,
# relative to the longest, is in it. Polish leaves errors some thousand times smaller.
TIE = 1e-9
# Rows are independent beyond doubt if their Gram matrix has no eigenvalue under this share of its
# largest entry.
CLEARLY_INDEPENDENT = 1e-9


@dataclass(frozen=True, eq=False)
class Margin:
    """The `rows` whose α may vary, with their `caps`. Equal rows share one of the `groups`.

    `start` is one optimal total of α for each group, and `support` tells for all rows whether that
    α is positive. `svm` has a row for each group, or is None if the totals cannot vary.
    """

    support: Vector
    rows: Rows
    groups: Rows
    caps: Vector | None
    start: Vector
    group_caps: Vector | None
    svm: Instance | None
    exact: bool

    @cached_property
    def has_free_repeats(self) -> bool:
        """Whether equal rows can pass α among themselves."""
        below = True if self.group_caps is None else self.start < self.group_caps
        return bool(((np.bincount(self.groups) > 1) & (self.start > 0) & below).any())

    @cached_property
    def polytope(self) -> Polytope:
        """The optimal totals."""
        if self.svm is None or (not self.exact and are_independent(self.svm)):
            return LonePoint(self.start, self.group_caps)
        kind = RationalPolytope if self.exact else FloatPolytope
        return kind(_equations(self.svm) * self.svm.y, self.start, self.group_caps)

    def roles(self) -> tuple[Vector, Vector]:
        """Tell for all rows whether α is positive in every optimum, and whether it is in any."""
        # A row must take some of its group's total once the group's other rows cannot hold it all.
        if self.caps is None or self.group_caps is None:
            others = zeros_like(self.start)[self.groups]
            others[np.bincount(self.groups)[self.groups] > 1] = np.inf
        else:
            others = self.group_caps[self.groups] - self.caps
            others = others if self.exact else others + TIE * np.minimum(others, self.caps)
        enough = self.start.copy()
        np.minimum.at(enough, self.groups, others)
        every, ever = self.support.copy(), self.support.copy()
        every[self.rows] = self.polytope.floors(enough)[self.groups] > others
        ever[self.rows] = self.polytope.sometimes_positive()[self.groups]
        return every, ever


def _sums(svm: Instance) -> Vector:
    """Return a row of ones and zeros for each sum of t that must stay as it is."""
    rows = np.array([zeros_like(svm.costs) for _ in svm.groups or [0] * bool(svm.give)])
    for row, members in zip(rows, svm.groups or [slice(None)], strict=False):
        row[members] += 1
    return rows.reshape(-1, svm.n)


def _gram(svm: Instance) -> tuple[Vector, float]:
    """Return the rows' Gram matrix, measured from the first if b is free, and its rounding."""
    K = svm.space.whole_gram()
    return K - K[0] - K[:, :1] + K[0, 0] if svm.groups else K, 16 * svm.n * UNIT * abs(K).max()


def are_independent(svm: Instance) -> bool:
    """Tell whether it is beyond doubt that no t but 0 leaves w and the sums as they are."""
    sums = _sums(svm)
    if svm.n > svm.space.width + len(sums):
        return False
    G, noise = _gram(svm)
    G = G + (G.max() or 1) * sums.T @ sums
    floor = max(CLEARLY_INDEPENDENT * G.max(), noise)
    return bool(lapack.dpotrf(G - floor * np.eye(svm.n))[1] == 0)


def _equations(svm: Instance) -> Vector:
    """Return a matrix whose null space is the t with Σtᵢxᵢ = 0 that keep the sums."""
    space = svm.space
    if not space.rounding:
        K = space.whole_gram()
        return np.vstack([K - K[0] if svm.groups else K, _sums(svm)])
    X = svm.X if space.linear else None
    if X is not None and space.is_sparse:
        X = X[:, np.unique(X.indices)]
    if X is None or X.shape[0] * X.shape[1] > 8 * COPY_ENTRIES:
        X = pivoted_cholesky(*_gram(svm))[0]
    else:
        X = dense(X) - dense(X[:1]) * bool(svm.groups)
    sizes = abs(X).max(axis=0, initial=0)
    X = np.column_stack([X[:, sizes > 0] / sizes[sizes > 0], _sums(svm).T])
    return np.asarray(orth(X, TIE).T) if X.size else np.zeros((1, svm.n))
