"""Products of float64 data with rational vectors, without rounding.

Sums are taken in integers over one denominator, since reducing each term would cost far more.
That stops paying where the entries have many unrelated denominators.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from flint import fmpq, fmpz

from svmqp.core.arithmetic import Rows, Scalar, Vector

MANTISSA_BITS = 53
# A common denominator may be twice as long as the longest one, and this many bits more.
SPARE_BITS = 4000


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
        numerators, denominator = summable(vector)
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


def dot(left: Vector, right: Vector) -> Scalar:
    """Return the inner product of two vectors of rationals or integers."""
    (first, below), (second, under) = summable(left), summable(right)
    terms = first * second
    while len(terms) > 2:  # In pairs, so that long numbers meet only at the end.
        terms = np.add.reduceat(terms, np.arange(0, len(terms), 2))
    return fmpq(1, below * under) * terms.sum()


def summable(vector: Vector) -> tuple[Vector, Any]:
    """Return numerators and their denominator. They stay fractions if it would be much longer."""
    denominators = [each.denominator for each in vector]
    common, most = fmpz(1), 2 * max(denominators, default=fmpz(1)).bit_length() + SPARE_BITS
    for each in denominators:
        common = common.lcm(each)
        if common.bit_length() > most:
            return vector, fmpz(1)
    whole = [each.numerator * (common // each.denominator) for each in vector]
    return np.array(whole, dtype=object), common
