"""Products of float64 data with rational vectors, without rounding.

Sums are taken in integers over one denominator, since reducing each term would cost far more.
"""

from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpz

from svmqp.core.arithmetic import Rows, Scalar, Vector

MANTISSA_BITS = 53


class ExactMatrix:
    """A sparse float64 matrix, held as integers times the power of two `unit`.

    >>> ExactMatrix([[0.5, 3.0], [0, 0]]) @ np.array([fmpq(1, 3), fmpq(1)])
    array([19/6, 0], dtype=object)
    """

    def __init__(self, matrix: Any) -> None:
        self.floats = sp.csr_array(matrix, dtype=float)
        mantissas, exponents = np.frexp(self.floats.data)
        lowest = int(exponents.min(initial=1))
        whole = np.ldexp(mantissas, MANTISSA_BITS).astype(np.int64).astype(object)
        self.integers = np.frompyfunc(fmpz, 1, 1)(whole << (exponents - lowest).astype(object))
        self.unit = fmpq(2) ** (lowest - MANTISSA_BITS)

    def __matmul__(self, vector: Vector) -> Vector:
        numerators, denominator = over_one_denominator(vector)
        starts, columns = self.floats.indptr, self.floats.indices
        filled = np.flatnonzero(np.diff(starts))
        result = np.full(len(starts) - 1, fmpq(0), dtype=object)
        if filled.size:
            sums = np.add.reduceat(self.integers * numerators[columns], starts[filled])
            result[filled] = sums * (self.unit / denominator)
        return result

    def row(self, index: int) -> tuple[Rows, Vector]:
        """Return a row's columns and its entries there, in multiples of `unit`."""
        span = slice(*self.floats.indptr[index : index + 2])
        return self.floats.indices[span], self.integers[span]


def over_one_denominator(vector: Vector) -> tuple[Vector, Any]:
    """Return integers, and the denominator that makes `vector` of them."""
    denominators = [entry.denominator for entry in vector]
    common = reduce(fmpz.lcm, denominators, fmpz(1))
    pairs = zip(vector, denominators, strict=True)
    return np.array([each.numerator * (common // own) for each, own in pairs], dtype=object), common


def dot(left: Vector, right: Vector) -> Scalar:
    """Return the inner product of two vectors of rationals or integers."""
    (first, below), (second, under) = over_one_denominator(left), over_one_denominator(right)
    return fmpq(fmpz((first * second).sum()), below * under)
