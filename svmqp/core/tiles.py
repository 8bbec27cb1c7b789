"""Kernel matrices times vectors, a tile at a time, on all cores, without storing the matrix."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import dense, inner_products, squared_norms
from svmqp.core.space import Panel
from svmqp.core.threads import in_parallel

# A float64 tile of this shape stays in a core's own cache, and its sums are short.
TILE_ROWS = 768
TILE_COLUMNS = 128
# Powers that underflow in float32 take many times as long, so a rough pass stops here.
LEAST_ROUGH_EXPONENT = -70


class Tiles:
    """Evaluates a kernel between blocks of rows.

    With an `origin`, an RBF exponent −γ‖x − z‖² is expanded about it into one matrix product,
    which is many times faster than taking differences.
    """

    def __init__(self, kernel: Kernel, origin: Vector | None, dtype: Any = np.float64) -> None:
        self.kernel, self.origin, self.dtype = kernel, origin, dtype
        self.clipped = False
        # Powers of 2 are the quickest to take in float64, and powers of e in float32.
        self._power: Any = np.exp if dtype is np.float32 else np.exp2
        self._base = 1.0 if dtype is np.float32 else math.log(2)

    def left(self, X: Matrix) -> Matrix:
        """Return rows in the form that `values` takes first."""
        if self.origin is None:
            return X
        gamma = float(self.kernel.gamma) / self._base
        X = dense(X) - self.origin if self.origin.ndim else sparse.csr_array(X)
        extra = np.column_stack([-gamma * squared_norms(X), np.ones(X.shape[0])])
        if sparse.issparse(X):
            return sparse.hstack([math.sqrt(2 * gamma) * X, extra], "csr", self.dtype)
        return np.concatenate([math.sqrt(2 * gamma) * X, extra], axis=1, dtype=self.dtype)

    def right(self, left: Matrix) -> Matrix:
        """Turn rows made by `left` into the form that `values` takes second."""
        if self.origin is None:
            return left
        width = left.shape[1]
        return left[:, np.append(np.arange(width - 2), (width - 1, width - 2))]

    def values(self, left: Matrix, right: Matrix, room: Vector | None = None) -> Vector:
        """Return the kernel between two prepared blocks, in the flat array `room` if it can."""
        if self.origin is None:
            return self.kernel.values(left, right)
        if room is None or sparse.issparse(left):
            exponent = inner_products(left, right)
        else:
            shape = len(left), len(right)
            exponent = np.matmul(left, right.T, out=room[: shape[0] * shape[1]].reshape(shape))
        if self.clipped:
            np.maximum(exponent, LEAST_ROUGH_EXPONENT, out=exponent)
        return np.asarray(self._power(exponent, out=exponent))

    def matrix(self, left: Matrix, right: Matrix) -> Vector:
        """Return the kernel between two prepared blocks, as float64, using all cores."""
        result = np.empty((left.shape[0], right.shape[0]))

        def fill(part: slice) -> None:
            for start in range(part.start, part.stop, TILE_COLUMNS):
                rows = slice(start, min(start + TILE_COLUMNS, part.stop))
                room = result[rows].reshape(-1) if left.dtype == result.dtype else None
                result[rows] = self.values(left[rows], right, room)  # No copy if it used the room.

        in_parallel(fill, *result.shape)
        return result

    def product(self, fetch: Callable[[slice], Matrix], n: int, right: Matrix, a: Vector) -> Vector:
        """Return K·a, for each row a of a matrix. `fetch` gives slices of the n left rows."""
        a = a.astype(self.dtype, copy=False)
        cuts = [slice(start, start + TILE_COLUMNS) for start in range(0, a.shape[1], TILE_COLUMNS)]
        columns = [(_column_major(right[cut]), list(a[:, cut])) for cut in cuts]
        result = np.zeros((len(a), n))
        height = TILE_ROWS * 8 // np.dtype(self.dtype).itemsize

        def fill(part: slice) -> None:
            room = np.empty(height * TILE_COLUMNS, self.dtype)
            for start in range(part.start, part.stop, height):
                rows = slice(start, min(start + height, part.stop))
                left, totals = fetch(rows), list(result[:, rows])
                for block, weights in columns:
                    values = self.values(left, block, room)
                    for total, each in zip(totals, weights, strict=True):
                        total += values @ each

        in_parallel(fill, n, a.shape[1])
        return result


class TilePanel(Panel):
    """Rows that have been put, once, into the form that the tiles take."""

    def __init__(self, tiles: Tiles, left: Matrix) -> None:
        self.tiles, self.left = tiles, left
        if tiles.dtype is np.float32:  # No exponent is under four times the least of one row's own.
            tiles.clipped = bool(4 * left[:, [-2]].min() < LEAST_ROUGH_EXPONENT)

    def matrix(self, places: Rows) -> Vector:
        return self.tiles.matrix(self.left[places], self.tiles.right(self.left[places]))

    def product(self, places: Rows, a: Vector) -> Vector:
        right = self.tiles.right(self.left[places])
        return self.tiles.product(self.left.__getitem__, self.left.shape[0], right, a[None]).ravel()

    def kept(self, places: Rows) -> Panel:
        return TilePanel(self.tiles, self.left[places])


def product_terms(count: int) -> int:
    """Return the length of the longest chain of additions in a product with `count` columns."""
    return min(count, TILE_COLUMNS) + count // TILE_COLUMNS + 1


def _column_major(block: Matrix) -> Matrix:
    return block if sparse.issparse(block) else np.asfortranarray(block)
