"""Exact products of a float64 matrix with rationals, at the speed of BLAS.

Both are cut into whole numbers so short that every product, and every sum of products, is exact in
float64. The pieces are then put together again as integers.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from flint import fmpq
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector, is_rational
from svmqp.core.doubles import two_sum

MATRIX_BITS = 26


@dataclass(frozen=True, eq=False)
class Limbs:
    """The vector Σₖ columns[:, k]·weights[k]·unit, whose columns and weights are whole numbers."""

    columns: Vector
    weights: Vector
    unit: fmpq

    @classmethod
    def of(cls, values: Vector) -> "Limbs":
        """Cut up floats or rationals, finely enough for a sum over all of them."""
        bits = 53 - MATRIX_BITS - len(values).bit_length()
        if not is_rational(values):
            columns, exponents = zip(*[*_digits(values, bits), (0 * values, 0)], strict=True)
            least = min(exponents)
            weights = np.array([1 << (each - least) for each in exponents], dtype=object)
            return cls(np.column_stack(columns), weights, fmpq(2) ** least)
        denominator = math.lcm(*{int(value.q) for value in values})
        whole = np.array([int((value * denominator).p) for value in values], dtype=object)
        sizes: Vector = abs(whole)
        signs = np.where(whole < 0, -1.0, 1.0)
        places = range(0, max(int(sizes.max()).bit_length(), 1), bits)
        pieces = [((sizes >> place) & ((1 << bits) - 1)).astype(float) * signs for place in places]
        weights = np.array([1 << place for place in places], dtype=object)
        return cls(np.column_stack(pieces), weights, fmpq(1, denominator))


@dataclass(frozen=True, eq=False)
class Digits:
    """The matrix Σₖ partₖ·2^exponentₖ, whose parts hold whole numbers."""

    parts: list[tuple[Matrix, int]]
    shape: tuple[int, int]

    @classmethod
    def of(cls, X: Matrix, low: Vector | None = None, smallest: float = 0.0) -> "Digits":
        """Cut up X + low, leaving out at most 2·`smallest` of any entry."""
        if not sparse.issparse(X):
            return cls(list(_digits(X, MATRIX_BITS, low, smallest)), X.shape)
        parts = _digits(X.data, MATRIX_BITS)
        return cls([(with_values(X, whole), exponent) for whole, exponent in parts], X.shape)

    @property
    def T(self) -> "Digits":
        """The transpose."""
        return Digits([(part.T, exponent) for part, exponent in self.parts], self.shape[::-1])

    def times(self, vector: Limbs) -> Vector:
        """Return the product in rationals."""
        total = np.zeros(self.shape[0], dtype=object)
        least = min((exponent for _, exponent in self.parts), default=0)
        for part, exponent in self.parts:
            whole = np.asarray(part @ vector.columns).astype(np.int64)
            used = np.flatnonzero(whole.any(axis=1))
            total[used] += (whole[used].astype(object) @ vector.weights) << (exponent - least)
        return np.asarray(total * (vector.unit * fmpq(2) ** least))


def with_values(block: Matrix, values: Vector) -> Matrix:
    """Return the sparse matrix with other values in the same places."""
    return sparse.csr_array((values, block.indices, block.indptr), shape=block.shape)


def _digits(
    values: Vector, bits: int, low: Vector | None = None, smallest: float = 0.0
) -> Iterator[tuple[Vector, int]]:
    while (top := float(max(values.max(initial=0), -values.min(initial=0)))) > smallest:
        exponent = math.frexp(top)[1] - bits
        whole = np.rint(np.ldexp(values, -exponent))
        yield whole, exponent
        values = values - np.ldexp(whole, exponent)
        if low is not None:
            values, low = two_sum(values, low)
