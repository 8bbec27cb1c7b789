"""Each point twice over, as a regression needs it, at the price of once."""

from typing import Any

import numpy as np

from svmqp.core.arithmetic import Rows, Scalar, Vector, by_pieces
from svmqp.core.space import Factor, Panel, Space, stacked


class DoubledSpace(Space):
    """Rows i and n + i are both point i of `base`. A vector w is one of `base`."""

    def __init__(self, base: Space) -> None:
        self._base, self.n, self.width = base, 2 * base.n, base.width
        self.linear, self.rounding, self.origin = base.linear, base.rounding, base.origin
        self.shift, self.entry_error, self.is_sparse = base.shift, base.entry_error, base.is_sparse

    @property
    def base(self) -> Space:
        return self._base

    def folded(self, a: Vector) -> Vector:
        return np.asarray(a[: self.base.n] + a[self.base.n :])

    @property
    def radius(self) -> Scalar:
        return self.base.radius

    @property
    def entries(self) -> int:
        return self.base.entries

    def scores(self, w: Vector) -> Vector:
        return np.concatenate([self.base.scores(w)] * 2)

    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        scores, error = self.base.bounded_scores(w)
        return np.concatenate([scores] * 2), np.tile(error, 2) if np.ndim(error) else error

    def inner(self, u: Vector, w: Vector, scores: Vector | None = None) -> Scalar:
        return self.base.inner(u, w, None if scores is None else scores[: self.base.n])

    def bounded_norm_sq(
        self, w: Vector, known: tuple[Vector, Any] | None = None
    ) -> tuple[Scalar, Scalar]:
        if known is None:
            return self.base.bounded_norm_sq(w)
        scores, error = (each[: self.base.n] if np.ndim(each) else each for each in known)
        return self.base.bounded_norm_sq(w, (scores, error))

    def combine(self, a: Vector) -> Vector:
        return self.base.combine(self.folded(a))

    def combine_error(self, a: Vector) -> Scalar:
        if not self.rounding:
            return 0
        # A point's two terms are added first, which rounds unless one of them is 0.
        first, second = a.reshape(2, -1)
        size = by_pieces(lambda p, q: abs(p) + abs(q), first, second)
        both = (first != 0) & (second != 0)
        return self.base.combine_error(size) + 2 * self.rounding * self.radius * size[both].sum()

    def combine_rows(self, rows: Rows, a: Vector) -> Vector:
        return self.base.combine_rows(rows % self.base.n, a)

    def gram(self, rows: Rows, columns: Rows) -> Vector:
        left = rows % self.base.n
        return self.base.gram(left, left if columns is rows else columns % self.base.n)

    def take(self, rows: Rows) -> Space:
        return self.base.take(rows % self.base.n)

    def moments(self, weights: Vector) -> Vector:
        return self.base.moments(self.folded(weights))

    def factor(self) -> Factor:
        own = self.base.factor()
        return Factor(stacked([own.features] * 2), own.pivots, own.anchor)

    def from_factor(self, u: Vector, near: Vector | None = None) -> tuple[Vector, float]:
        return self.base.from_factor(u, near)

    def panel(self, rows: Rows, *, rough: bool) -> Panel:
        points, places = np.unique(rows % self.base.n, return_inverse=True)
        return _DoubledPanel(self.base.panel(points, rough=rough), places)


class _DoubledPanel(Panel):
    """Works on the distinct points among its rows."""

    def __init__(self, points: Panel, places: Rows) -> None:
        self.points, self.places, self.is_stored = points, places, points.is_stored

    def matrix(self, places: Rows) -> Vector:
        return self.points.matrix(self.places[places])

    def product(self, places: Rows, a: Vector) -> Vector:
        return np.asarray(self.points.product(self.places[places], a)[self.places])

    def kept(self, places: Rows) -> Panel:
        points, theirs = np.unique(self.places[places], return_inverse=True)
        return _DoubledPanel(self.points.kept(points), theirs)
