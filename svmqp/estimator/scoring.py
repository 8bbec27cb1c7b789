"""Score rows against every pair's plane at once, with each kernel value computed once."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core import inputs
from svmqp.core.arithmetic import UNIT, Matrix, Rows, Vector, floats, to_float
from svmqp.core.hyperplane import SCORE_TOLERANCE, Hyperplane, require_finite
from svmqp.core.kernel_space import KernelSpace
from svmqp.core.matrix_space import MatrixSpace, dense
from svmqp.core.threads import in_parallel
from svmqp.core.tiles import TILE_COLUMNS, TILE_ROWS, product_terms
from svmqp.estimator.fits import Fit


class Planes:
    """Planes of one kernel that share their support vectors.

    Parameters
    ----------
    fits
        Each plane's `support` holds training rows, all of which are among `rows`.
    rows, vectors
        Training rows and their points. Under a precomputed kernel there are no points, and
        `scores` takes the kernel's values against those rows alone.
    """

    def __init__(self, fits: list[Fit], rows: Rows, vectors: Matrix) -> None:
        planes = [fit.plane for fit in fits]
        self.divisors = np.array([fit.divisor for fit in fits])
        self.kernel, self.vectors = planes[0].kernel, vectors
        self.width = len(rows) if self.kernel.name == "precomputed" else planes[0].d
        places = np.zeros(rows.max(initial=0) + 1, np.intp)
        places[rows] = np.arange(len(rows))
        self.planes = [
            each
            if each.support is None
            else replace(each, support=places[each.support], d=self.width)
            for each in planes
        ]

    def __getstate__(self) -> dict[str, Any]:
        """Leave what can be worked out again out of a pickle."""
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}

    def intercepts(self) -> Vector:
        """Return each plane's b."""
        return np.array([to_float(plane.b) + 0.0 for plane in self.planes])

    def coefficients(self) -> Matrix:
        """Return a row for each plane: its w, or its β as a sparse matrix."""
        values = [floats(plane.coefficients) for plane in self.planes]
        if self.kernel.name == "linear":
            return np.array(values)
        starts = np.cumsum([0, *map(len, values)])
        columns = np.concatenate([np.asarray(plane.support) for plane in self.planes])
        width = self.width if self.vectors is None else self.vectors.shape[0]
        return sparse.csr_array((np.concatenate(values), columns, starts), (len(values), width))

    def scores(self, X: Matrix) -> Vector:
        """Return a column of scores for each plane, over its divisor."""
        with np.errstate(all="ignore"):
            scores = self._together(X) if self.planes[1:] else self._alone(0).scores(X)[:, None]
            scores /= self.divisors
        require_finite(scores)
        return scores

    def _together(self, X: Matrix) -> Vector:
        """Where float64 may have lost a score, its plane works it out again by itself."""
        points = inputs.matrix_space(inputs.read_matrix(X), allow_tiny=True)
        by_matrix = self.kernel.name in ("linear", "precomputed")
        scores, sizes = self._by_matrix(points) if by_matrix else self._by_tiles(points)
        scores += self._intercepts[:, None]
        errors = sizes * self._masses + UNIT * abs(self._intercepts)
        for k in np.flatnonzero(errors > SCORE_TOLERANCE):
            rows = np.flatnonzero(errors[k] > SCORE_TOLERANCE * abs(scores[k]))
            if len(rows):
                scores[k, rows] = self._alone(int(k)).scores(X[rows])
        return scores.T

    def _alone(self, k: int) -> Hyperplane:
        plane = self.planes[k]
        if self.vectors is None or plane.support is None:
            return plane
        return replace(plane, support_vectors=self.vectors[plane.support])

    @cached_property
    def _intercepts(self) -> Vector:
        return self.intercepts()

    @cached_property
    def _coefficients(self) -> Matrix:
        return self.coefficients()

    @cached_property
    def _masses(self) -> Vector:
        return np.asarray(abs(self._coefficients).sum(axis=1))

    @cached_property
    def _space(self) -> KernelSpace:
        points = inputs.matrix_space(inputs.read_matrix(self.vectors), allow_tiny=True)
        return KernelSpace(self.kernel, points)

    @cached_property
    def _blocks(self) -> list[tuple[Matrix, Rows, Vector]]:
        """For each tile of support vectors: its points, the planes that use it, and their β."""
        space, columns, blocks = self._space, self._coefficients.tocsc(), []
        for start in range(0, space.n, TILE_COLUMNS):
            cut = slice(start, start + TILE_COLUMNS)
            beta = columns[:, cut]
            used = np.unique(beta.indices)
            right = space.tiles.right(space.tiles.left(space.points.fetch(cut)))
            blocks.append((right, used, beta.toarray()[used]))
        return blocks

    def _by_matrix(self, points: MatrixSpace) -> tuple[Vector, float]:
        """Return the scores without b, and their error for each unit of Σ|coefficients|."""
        scores = dense(self._coefficients @ points.fetch(slice(None)).T)
        return scores, (points.terms + 3) * UNIT * points.radius

    def _by_tiles(self, points: MatrixSpace) -> tuple[Vector, float]:
        """Do the same under a kernel that is computed."""
        space, blocks = self._space, self._blocks
        scores = np.zeros((len(self.planes), points.n))

        def fill(part: slice) -> None:
            for start in range(part.start, part.stop, TILE_ROWS):
                rows = slice(start, min(start + TILE_ROWS, part.stop))
                left = space.tiles.left(points.fetch(rows))
                for right, used, beta in blocks:
                    scores[used, rows] += beta @ space.tiles.values(left, right).T

        in_parallel(fill, points.n, space.n)
        # A kernel of distances is at most 1, however far away the new points are.
        other = space if self.kernel.by_distance else KernelSpace(self.kernel, points)
        relative = max(each.entry_error / (each.largest or 1) for each in (space, other))
        relative += (product_terms(space.n) + 2) * UNIT
        return scores, relative * math.sqrt(space.largest) * math.sqrt(other.largest)
