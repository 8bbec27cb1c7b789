"""Newton's matrix Σ weightᵢ·(xᵢ, 1)(xᵢ, 1)ᵀ, at the price of only the entries of sparse rows."""

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.space import Space
from svmqp.solvers.compiling import compiled, row_arrays

# Under this many products (a third of a millisecond), dense blocks are not worth loading Numba to
# avoid. They are also quicker once this share of the entries is not zero.
FEWEST_PRODUCTS = 10**7
FULLEST = 0.25


def is_by_entries(space: Space) -> bool:
    """Tell whether the matrix is formed entry by entry, so that a weight of 0 costs nothing."""
    points, size = space.base, space.base.n * space.width
    return (
        points.is_sparse
        and size * space.width >= FEWEST_PRODUCTS
        and points.entries <= FULLEST * size
    )


def moments(space: Space, weights: Vector) -> Vector:
    """Return `space.moments(weights)`, by whichever way is quicker."""
    if not is_by_entries(space):
        return space.moments(weights)
    H = np.zeros((space.width + 1, space.width + 1))
    compiled(add_halves)(*row_arrays(space.base.factor().features), space.folded(weights), H)
    return np.asarray(H + H.T)


def add_halves(starts: Rows, columns: Rows, values: Vector, weights: Vector, H: Vector) -> None:
    """Add each pair of a row's entries once, so that H + Hᵀ is the matrix."""
    last, one = len(H) - 1, np.uint64(1)
    for i in np.flatnonzero(weights):
        stop = np.uint64(starts[i + 1])
        for a in range(np.uint64(starts[i]), stop):
            row, value = H[columns[a]], weights[i] * values[a]
            row[columns[a]] += value * values[a] / 2
            for b in range(a + one, stop):
                row[columns[b]] += value * values[b]
            row[last] += value
        H[last, last] += weights[i] / 2
