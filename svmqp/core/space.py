"""The one interface behind which dense, sparse, kernel and rational storage hide."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import UNDERFLOW, UNIT, Matrix, Rows, Scalar, Vector, zeros_like
from svmqp.core.memory import require_memory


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
    bound on their own rounding error. `shift` has been added to the diagonal of a Gram matrix to
    make it convex, and `entry_error` bounds the error of any one of its entries.
    """

    n: int
    width: int
    linear: bool
    is_sparse = False
    rounding: Scalar = UNIT
    origin: Vector | None = None
    shift: Scalar = 0
    entry_error: Scalar = 0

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

    @property
    def entries(self) -> int:
        """About how many numbers the rows take when they are written out as a matrix."""
        return self.n * self.width

    @property
    def base(self) -> "Space":
        """The points behind the rows: row i is point i mod `base.n`."""
        return self

    def folded(self, a: Vector) -> Vector:
        """Add up a value of each row, point by point."""
        return a

    def whole_gram(self) -> Vector:
        """Return the matrix of xᵢ·xⱼ over all rows."""
        remedy = "Use solve or verify with screening on, which need no such matrix."
        require_memory(24 * self.n**2, f"The Gram matrix of {self.n:,} rows", remedy)
        everything = np.arange(self.n)
        return self.gram(everything, everything)

    def shared_gram(self) -> Vector:
        """Return `whole_gram` without copying one that is stored, so it must not be changed."""
        return self.whole_gram()

    def scores(self, w: Vector) -> Vector:
        """Return w·xᵢ for every row."""
        return self.bounded_scores(w)[0]

    def combine(self, a: Vector) -> Vector:
        """Return Σ aᵢxᵢ."""
        return a

    def combine_error(self, a: Vector) -> Scalar:
        """Return a bound on the norm of the error of `combine(a)`."""
        return 0

    def column_sizes(self, a: Vector) -> Any:
        """Return Σ aᵢ|xᵢ| for each column of a linear space that rounds, and otherwise 0."""
        return 0

    def combine_rows(self, rows: Rows, a: Vector) -> Vector:
        """Return Σ aₖx[rowsₖ]."""
        if self.linear:
            return self.take(rows).combine(a)
        w = zeros_like(a, self.n)
        np.add.at(w, rows, a)
        return w

    def inner(self, u: Vector, w: Vector, scores: Vector | None = None) -> Scalar:
        """Return u·w. `scores` are those of w, if they are at hand."""
        return u @ (w if self.linear else self.scores(w) if scores is None else scores)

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
        """Return the same space, free to reuse its own earlier passes during one call."""
        return self

    def stored(self) -> "Space":
        """Return the same space, with any kernel values worked out once and kept."""
        return self

    def panel(self, rows: Rows, *, rough: bool) -> "Panel":
        """Make some rows ready for many products among themselves. `rough` allows float32."""
        return RowPanel(self, rows)

    def factor(self) -> Factor:
        """Return explicit features."""
        raise NotImplementedError

    def from_factor(self, u: Vector, near: Vector | None = None) -> tuple[Vector, float]:
        """Return the (w, b) whose scores are Φu. If many w have them, it is one close to `near`."""
        return u, 0.0

    def condense(self, rows: Rows, mixes: list[Vector]) -> "Space":
        """Return a small space: the given rows, then Σ aᵢxᵢ / Σ aᵢ for each a in `mixes`."""
        raise NotImplementedError

    def fingerprints(self) -> Vector | None:
        """Return a number per row that equal rows share, or None if that is not cheap."""
        return None

    def keys(self) -> list[Any]:
        """Return a value for each row that exactly the equal rows share. Only rationals have it."""
        raise NotImplementedError

    def same_rows(self, first: Rows, second: Rows) -> Vector:
        """Tell, pair by pair, whether the rows are exactly equal."""
        return np.zeros(len(first), dtype=bool)

    def moments(self, weights: Vector) -> Vector:
        """Return Σ weightᵢ·(xᵢ, 1)(xᵢ, 1)ᵀ. Only a linear space has this."""
        raise NotImplementedError


class Panel(ABC):
    """Some rows of a space, which are named by their places in the panel."""

    is_stored = False

    @abstractmethod
    def matrix(self, places: Rows) -> Vector:
        """Return the Gram matrix of the rows at these places."""

    @abstractmethod
    def product(self, places: Rows, a: Vector) -> Vector:
        """Return the scores of Σ aₖx[placesₖ] on every row of the panel."""

    @abstractmethod
    def kept(self, places: Rows) -> "Panel":
        """Return the panel of the rows at these places."""


class RowPanel(Panel):
    """A panel that prepares nothing."""

    def __init__(self, space: Space, rows: Rows) -> None:
        self.space, self.rows = space, rows

    def matrix(self, places: Rows) -> Vector:
        rows = self.rows[places]
        return self.space.gram(rows, rows)

    def product(self, places: Rows, a: Vector) -> Vector:
        return self.space.scores(self.space.combine_rows(self.rows[places], a))[self.rows]

    def kept(self, places: Rows) -> Panel:
        return type(self)(self.space, self.rows[places])


def stacked(blocks: list[Matrix]) -> Matrix:
    """Return blocks of rows, all dense or all sparse, one under the other."""
    return sparse.vstack(blocks, "csr") if sparse.issparse(blocks[0]) else np.concatenate(blocks)
