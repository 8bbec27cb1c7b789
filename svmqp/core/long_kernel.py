"""Kernel values to about 30 digits, with a bound on their error, for a few million at a time."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core import doubles
from svmqp.core.arithmetic import UNIT, Matrix, Rows, Vector, floats, rational, rationals
from svmqp.core.clock import checkpoint
from svmqp.core.digits import Digits, Limbs, with_values
from svmqp.core.doubles import DOUBLE_UNIT, POWER_ERROR, Double, double, plus, times, two_sum
from svmqp.core.kernels import Kernel
from svmqp.core.matrix_space import dense, inner_products, squared_norms
from svmqp.core.threads import map_slices

# So many values are worked on at once, which keeps every intermediate array in a core's cache.
BLOCK_VALUES = 2**14
# A value here costs about as much as this many in float64.
COST = 100
# Digits are kept down to this share of the smallest value's bound, and of the largest's.
CUT_OFF = 2.0**-103
DEEPEST_CUT = 2.0**-207
# Added to every squared length, so that errors relative to it cover what underflows.
SHORTEST = 1e-120


@dataclass(frozen=True, eq=False)
class Columns:
    """Some columns of a kernel matrix, in blocks of rows.

    The error of entry (i, j) is at most (eᵢ + eⱼ)·rᵢ·rⱼ + `cut`, with (r, e) from `sizes`.
    """

    blocks: list[Digits]
    sizes: tuple[Vector, Vector, Vector, Vector]
    cut: float

    def times(self, beta: Vector) -> tuple[Vector, Vector]:
        """Return the product with rational coefficients, and a bound on its error."""
        limbs, size = Limbs.of(beta), abs(floats(beta))
        row_size, row_error, column_size, column_error = self.sizes
        mass = column_size * size
        error = row_size * (row_error * mass.sum() + column_error @ mass) + self.cut * size.sum()
        scores = np.concatenate([block.times(limbs) for block in self.blocks])
        return scores, rationals(1.01 * error)


def reaches(kernel: Kernel) -> bool:
    """Tell whether this kernel's values can be had here."""
    return kernel.name != "sigmoid"


def stored_columns(K: Vector, rows: Rows, columns: Rows) -> Columns:
    """Return part of (K + Kᵀ)/2."""
    halves = two_sum(K[np.ix_(rows, columns)] / 2, K[np.ix_(columns, rows)].T / 2)
    cut = max(CUT_OFF * float(abs(halves[0]).max()), SHORTEST)
    none = np.zeros(len(rows)), np.zeros(len(columns))
    return Columns([Digits.of(*halves, cut)], (none[0], none[0], none[1], none[1]), 2.01 * cut)


def kernel_columns(kernel: Kernel, A: Matrix, B: Matrix) -> Columns:
    """Return k(aᵢ, bⱼ) for two blocks of float64 rows."""
    A, B = _alike(A, B, kernel)
    terms = max(int(np.diff(X.indptr).max()) if sparse.issparse(X) else X.shape[1] for X in (A, B))
    bits = (53 - (3 * terms).bit_length()) // 2
    (a_size, a_error), (b_size, b_error) = (_sizes(kernel, X, terms, bits) for X in (A, B))
    cut = max(CUT_OFF * a_size.min() * b_size.min(), DEEPEST_CUT * a_size.max() * b_size.max())
    cut, values = max(cut, SHORTEST), _formula(kernel, A, B, bits)
    step = max(1, BLOCK_VALUES // B.shape[0])

    def blocks(part: slice) -> list[Digits]:
        made = []
        for start in range(part.start, part.stop, step):
            checkpoint()
            made.append(Digits.of(*values(slice(start, min(start + step, part.stop))), cut))
        return made

    found = [each for made in map_slices(blocks, A.shape[0], COST * B.shape[0]) for each in made]
    return Columns(found, (a_size, a_error, b_size, b_error), 2.01 * cut)


def _alike(A: Matrix, B: Matrix, kernel: Kernel) -> tuple[Matrix, Matrix]:
    """Store both alike. Distances are taken from B's first row, in columns where that is exact."""
    if sparse.issparse(A) and sparse.issparse(B):
        used = np.union1d(A.indices, B.indices)
        A, B = (X[:, used] if len(used) else X[:, :1] for X in (A, B))
        if kernel.name != "laplacian" and 20 * B.nnz < B.shape[0] * B.shape[1]:
            return A, B
    A, B = dense(A), dense(B)
    if not kernel.by_distance:
        return A, B
    origin = B[0] * ~(two_sum(A, -B[0])[1].any(axis=0) | two_sum(B, -B[0])[1].any(axis=0))
    return A - origin, B - origin


def _sizes(kernel: Kernel, X: Matrix, terms: int, bits: int) -> tuple[Vector, Vector]:
    """Return r and e for each row. `inner` is the error of aᵢ·bⱼ relative to ‖aᵢ‖‖bⱼ‖."""
    ones = np.ones(X.shape[0])
    lengths = 1.001 * float(kernel.gamma) * (squared_norms(X) + SHORTEST) + SHORTEST
    inner = 4 * DOUBLE_UNIT + 16 * (terms + 4) ** 2 * UNIT * 2.0 ** (-3 * bits)
    if kernel.name == "laplacian":
        return ones, ones * (2 * terms + POWER_ERROR) * DOUBLE_UNIT
    if kernel.name == "rbf":
        return ones, 2 * (inner + 4 * DOUBLE_UNIT) * lengths + POWER_ERROR * DOUBLE_UNIT
    size = (lengths + 1.001 * abs(float(kernel.coef0))) ** (kernel.degree / 2)
    return size, ones * kernel.degree * (inner + 4 * DOUBLE_UNIT)


def _formula(kernel: Kernel, A: Matrix, B: Matrix, bits: int) -> Callable[[slice], Double]:
    """Return a function from a slice of A's rows to their values with all of B's."""
    gamma, coef0 = (double(rational(each)) for each in (kernel.gamma, kernel.coef0))
    ln_2 = sum(map(Fraction, doubles.logarithm_of_two()))
    rate = double(-rational(kernel.gamma) / rational(ln_2))
    if kernel.name == "laplacian":
        return lambda rows: doubles.power_of_two(times(_city_blocks(A[rows], B), rate))
    left, right = _cut(A, bits), _cut(B, bits)
    a_lengths, b_lengths = (_products(each, each, _row_by_row) for each in (left, right))

    def values(rows: slice) -> Double:
        inner = _products([part[rows] for part in left], right, inner_products)
        if kernel.name == "rbf":
            lengths = plus((a_lengths[0][rows, None], a_lengths[1][rows, None]), b_lengths)
            return doubles.power_of_two(times(plus(lengths, (-2 * inner[0], -2 * inner[1])), rate))
        base, power = plus(times(inner, gamma), coef0), (np.ones_like(inner[0]), 0 * inner[0])
        for factor in range(kernel.degree):
            power = times(power, base) if factor else base
        return power

    return values


def _cut(X: Matrix, bits: int) -> list[Matrix]:
    """Return three slices of `bits` bits on each row's own grid, then X less 0 to 3 of them."""
    is_sparse = sparse.issparse(X)
    exponents = np.frexp(np.maximum(dense(abs(X).max(axis=1)).ravel(), math.sqrt(SHORTEST)))[1]
    exponents = np.repeat(exponents, np.diff(X.indptr)) if is_sparse else exponents[:, None]
    parts, rests = [], [X.data if is_sparse else X]
    for k in (1, 2, 3):
        shift = np.ldexp(1.5, exponents + 52 - k * bits)
        parts.append((rests[-1] + shift) - shift)
        rests.append(rests[-1] - parts[-1])
    return [with_values(X, each) if is_sparse else each for each in (*parts, *rests)]


def _products(a: list[Matrix], b: list[Matrix], product: Callable[..., Any]) -> Double:
    """The three leading orders are exact in float64, and only the far smaller rest is rounded."""

    def order(pairs: Iterator[tuple[int, int]]) -> Vector:
        return np.asarray(sum(product(a[i], b[j]) for i, j in pairs))

    first, second, third = (order((i, k - i) for i in range(k + 1)) for k in range(3))
    rest = order(iter([(0, 6), (1, 5), (2, 4), (6, 3)]))
    return plus(two_sum(first, second), two_sum(third, rest))


def _row_by_row(A: Matrix, B: Matrix) -> Vector:
    return np.asarray((A * B).sum(axis=1)).ravel()


def _city_blocks(A: Vector, B: Vector) -> Double:
    total: Double = (np.zeros((len(A), len(B))),) * 2
    for column in range(A.shape[1]):
        high, low = two_sum(A[:, column, None], -B[:, column])
        total = plus(total, (abs(high), np.sign(high) * low))
    return total
