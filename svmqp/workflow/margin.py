"""The rows on the margin, and the multipliers that they can share among themselves."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.linalg import lapack, orth

from svmqp.core.arithmetic import UNIT, Rows, Vector, zeros_like
from svmqp.core.instance import Instance
from svmqp.core.kernel_space import pivoted_cholesky
from svmqp.core.matrix_space import COPY_ENTRIES, dense
from svmqp.core.memory import require_memory
from svmqp.core.space import Space
from svmqp.workflow.polytope import FloatPolytope, Point, Polytope, RationalPolytope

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
        if self.svm is None or (not self.exact and are_independent(self.svm.space)):
            return Point(self.start, self.group_caps)
        kind = RationalPolytope if self.exact else FloatPolytope
        return kind(_affine_rows(self.svm.space) * self.svm.y, self.start, self.group_caps)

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


def _anchored_gram(space: Space) -> tuple[Vector, float]:
    """Return the Gram matrix of the rows less the first, and the size of its rounding error."""
    remedy = "The set of optimal α is too large to search."
    require_memory(24 * space.n**2, f"The Gram matrix of {space.n:,} rows on the margin", remedy)
    K = space.gram(np.arange(space.n), np.arange(space.n))
    return K - K[0] - K[:, :1] + K[0, 0], 16 * space.n * UNIT * float(abs(K).max())


def are_independent(space: Space) -> bool:
    """Tell whether the rows are affinely independent beyond doubt."""
    if space.n > space.width + 1 or space.n == 1:
        return space.n == 1
    G, noise = _anchored_gram(space)
    floor = max(CLEARLY_INDEPENDENT * G.max(), noise)
    return bool(lapack.dpotrf(G[1:, 1:] - floor * np.eye(space.n - 1))[1] == 0)


def _affine_rows(space: Space) -> Vector:
    """Return a matrix whose null space is the t with Σtᵢxᵢ = 0 and Σtᵢ = 0."""
    if not space.rounding:
        everything = np.arange(space.n)
        K = space.gram(everything, everything)
        return np.vstack([K - K[0], zeros_like(K[0]) + 1])
    X = space.factor().features if space.linear else None
    if X is not None and sparse.issparse(X):
        X = X[:, np.unique(X.indices)]
    if X is None or X.shape[0] * X.shape[1] > 8 * COPY_ENTRIES:
        X = pivoted_cholesky(*_anchored_gram(space))[0]
    else:
        X = dense(X) - dense(X[:1])
    sizes = abs(X).max(axis=0, initial=0)
    X = X[:, sizes > 0] / sizes[sizes > 0]
    return np.asarray(orth(np.column_stack([X, np.ones(space.n)]), TIE).T)
