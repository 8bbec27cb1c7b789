"""The one interface behind which dense, sparse, kernel and rational storage hide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arithmetic import UNDERFLOW, UNIT, Matrix, Rows, Scalar, Vector, zeros_like


@dataclass(frozen=True)
class Factor:
    """Explicit features Φ, one row per data row, whose inner products are the space's.

    Under a kernel `pivots` are the rows on which Φ is triangular. If K is only convex on
    Σβ = 0, Φ is measured from row `anchor`.
    """

    features: Matrix
    pivots: Rows | None = None
    anchor: int | None = None


class Space(ABC):
    """Rows xᵢ with an inner product.

    A vector w of the space has `width` entries: its coordinates if the space is `linear`, and
    otherwise the coefficients β of w = Σ βᵢxᵢ. Methods named `bounded_*` also return a rigorous
    bound on their own rounding error.
    """

    n: int
    width: int
    linear: bool
    rounding: Scalar = UNIT
    origin: Vector | None = None

    @abstractmethod
    def bounded_scores(self, w: Vector) -> tuple[Vector, Any]:
        """Return w·xᵢ for every row, and its error, as one number or one per row."""

    @abstractmethod
    def gram(self, rows: Rows, columns: Rows) -> Vector:
        """Return the matrix of xᵢ·xⱼ."""

    @abstractmethod
    def take(self, rows: Rows) -> "Space":
        """Return the space of the given rows."""

    @property
    @abstractmethod
    def radius(self) -> Scalar:
        """A bound on every ‖xᵢ‖."""

    def scores(self, w: Vector) -> Vector:
        """Return w·xᵢ for every row."""
        return self.bounded_scores(w)[0]

    def combine(self, a: Vector) -> Vector:
        """Return Σ aᵢxᵢ."""
        return a

    def combine_error(self, a: Vector) -> Scalar:
        """Return a bound on the norm of the error of `combine(a)`."""
        return 0

    def combine_rows(self, rows: Rows, a: Vector) -> Vector:
        """Return Σ aₖx[rowsₖ]."""
        if self.linear:
            return self.take(rows).combine(a)
        w = zeros_like(a, self.n)
        w[rows] = a
        return w

    def inner(self, u: Vector, w: Vector) -> Scalar:
        """Return u·w."""
        return u @ (w if self.linear else self.scores(w))

    def bounded_norm_sq(
        self, w: Vector, known: tuple[Vector, Any] | None = None
    ) -> tuple[Scalar, Scalar]:
        """Return ‖w‖² and its error. `known` is `bounded_scores(w)`, if that is at hand."""
        if self.linear:
            value = w @ w
            return value, (self.width + 2) * self.rounding * value + self._underflow(w)
        if not w.any():
            return w[0], w[0]
        scores, error = known or self.bounded_scores(w)
        size = abs(w)
        spread = (size * error).sum() + (self.n + 2) * self.rounding * (size @ abs(scores))
        return w @ scores, spread + self._underflow(w)

    def _underflow(self, w: Vector) -> Scalar:
        return UNDERFLOW if self.rounding and w.any() else 0

    def centred(self) -> "Space":
        """Return the same rows seen from a nearby `origin`, if they lie far from zero."""
        return self

    def remembering(self) -> "Space":
        """Return the centred space, free to reuse its own earlier passes during one call."""
        return self.centred()

    def factor(self) -> Factor:
        """Return explicit features."""
        raise NotImplementedError

    def from_factor(self, u: Vector, b: float) -> tuple[Vector, float]:
        """Return the (w, b) whose scores are Φu + b."""
        return u, b

    def condense(self, rows: Rows, mixes: list[Vector]) -> "Space":
        """Return a small space: the given rows, then Σ aᵢxᵢ / Σ aᵢ for each a in `mixes`."""
        raise NotImplementedError

    def fingerprints(self) -> Vector | None:
        """Return a number per row that equal rows share, or None if that is not cheap."""
        return None

    def same_rows(self, first: Rows, second: Rows) -> Vector:
        """Tell, pair by pair, whether the rows are exactly equal."""
        return np.zeros(len(first), dtype=bool)

    def moments(self, weights: Vector) -> Vector:
        """Return Σ weightᵢ·(xᵢ, 1)(xᵢ, 1)ᵀ. Only a linear space has this."""
        raise NotImplementedError
