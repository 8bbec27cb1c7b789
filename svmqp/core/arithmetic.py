"""The two kinds of number that svmqp computes with: float64 and exact rationals.

A rational is a python-flint `fmpq`, and a rational vector is a NumPy array of them. Mixing one
with a float raises `TypeError`, so rounding cannot creep into an exact result unnoticed.
"""

import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np
from flint import fmpq, fmpq_mat, fmpz
from numpy.typing import NDArray

Vector: TypeAlias = NDArray[Any]
Rows: TypeAlias = NDArray[np.intp]
Matrix: TypeAlias = Any  # dense, sparse or Dask
Scalar: TypeAlias = Any  # float or fmpq

# The relative error of one float64 operation, with 1% to spare so that k·UNIT bounds k of them.
UNIT = 1.01 * 2.0**-53
# Added to each allowance: covers results that underflow, whose error is not relative.
UNDERFLOW = 1e-290
# A formula takes so many rows at a time, which keeps its temporaries small and in the cache.
PIECE_ROWS = 2**16


def is_rational(values: Any) -> bool:
    """Tell whether a number or an array holds rationals."""
    return isinstance(values, fmpq) or getattr(values, "dtype", None) == np.object_


def rational(value: Any, *, decimal: bool = False) -> Scalar:
    """Return `value` as a rational. With `decimal`, a float is the decimal that it prints as.

    >>> rational("1/3"), rational(0.1, decimal=True), rational(0.1) == rational("1/10")
    (1/3, 1/10, False)
    """
    if isinstance(value, fmpq):
        return value
    if type(value) is float and not decimal:
        return fmpq(*value.as_integer_ratio())
    if isinstance(value, (float, np.floating)) and decimal:
        value = Decimal(str(value))
    elif isinstance(value, str):
        value = Fraction(value)
    elif isinstance(value, (np.integer, np.bool_, fmpz)):
        value = int(value)
    elif hasattr(value, "is_Rational"):
        value = Fraction(str(value))
    return fmpq(*value.as_integer_ratio())


def rationals(values: Any, *, decimal: bool = False) -> Vector:
    """Return an array of rationals with the shape of `values`."""
    array = np.asarray(values)
    result = np.full(array.size, fmpq(0), dtype=object)
    # Sparse rows are mostly zeros, which need no converting.
    places = np.flatnonzero(array) if array.dtype.kind == "f" else slice(None)
    flat = array.ravel()[places]
    given = flat if array.dtype in (np.float32, np.float16) else flat.tolist()
    result[places] = [rational(value, decimal=decimal) for value in given]
    return result.reshape(array.shape)


def fraction(value: Any) -> Fraction:
    """Return `value` as the `Fraction` that users see."""
    exact = rational(value)
    return Fraction(int(exact.p), int(exact.q))


def fractions(values: Vector) -> Vector:
    """Return an array of `Fraction`s."""
    zero = Fraction(0)
    return np.array([zero if value == 0 else fraction(value) for value in values], dtype=object)


def to_float(value: Scalar) -> float:
    """Return the nearest float, which is infinite past the range of float64."""
    try:
        return float(value)
    except OverflowError:
        return math.inf if value > 0 else -math.inf


def floats(values: Vector) -> Vector:
    """Return the nearest float64 array."""
    if not is_rational(values):
        return np.asarray(values, dtype=float)
    return np.array([to_float(value) for value in values.flat]).reshape(values.shape)


def float_above(value: Scalar) -> float:
    """Return a float that is not below `value`."""
    nearest = to_float(value)
    below = is_rational(value) and math.isfinite(nearest) and rational(nearest) < value
    return math.nextafter(nearest, math.inf) if below else nearest


def root_above(square: Scalar) -> Scalar:
    """Return a number of the same kind that is not below √square, and barely above it."""
    if isinstance(square, float):
        return math.sqrt(max(square, 0.0)) * (1 + 2 * UNIT)
    if square <= 0:
        return fmpq(0)
    exact = fmpq(square)
    scale = fmpq(2) ** (80 - (exact.p.bit_length() - exact.q.bit_length()) // 2)
    return ((exact * scale**2).ceil().isqrt() + 1) / scale


def zeros_like(model: Vector, size: int | None = None) -> Vector:
    """Return zeros of the same kind as `model`."""
    size = len(model) if size is None else size
    return np.full(size, fmpq(0), dtype=object) if is_rational(model) else np.zeros(size)


def flint_matrix(array: Vector) -> Any:
    """Return a rational matrix, or a vector as a column, in FLINT's own storage."""
    return fmpq_mat(len(array), 1 if array.ndim == 1 else array.shape[1], array.ravel().tolist())


def flint_entries(matrix: Any) -> Vector:
    """Return a FLINT matrix as an array."""
    result = np.empty(matrix.nrows() * matrix.ncols(), dtype=object)
    result[:] = matrix.entries()
    return result.reshape(matrix.nrows(), matrix.ncols())


def rational_product(left: Vector, right: Vector) -> Vector:
    """Return left @ right for a rational matrix, by FLINT's fast multiplication."""
    product = flint_entries(flint_matrix(left) * flint_matrix(right))
    return product.ravel() if right.ndim == 1 else product


def pieces(first: Vector, *others: Any) -> Iterator[tuple[Any, ...]]:
    """Cut values of each row into pieces. One number for all rows, or None, goes with each."""
    if len(first) <= PIECE_ROWS:
        yield first, *others
        return
    for start in range(0, len(first), PIECE_ROWS):
        part = slice(start, start + PIECE_ROWS)
        yield first[part], *(each[part] if np.ndim(each) else each for each in others)


def by_pieces(formula: Callable[..., Any], first: Vector, *others: Any) -> Vector:
    """Return `formula(first, *others)`, which treats each row alone and is of the first's kind."""
    if len(first) <= PIECE_ROWS:
        return np.asarray(formula(first, *others))
    result = np.empty(len(first), first.dtype)
    for place, *values in pieces(result, first, *others):
        place[:] = formula(*values)
    return result


def leading_part(values: Vector, bits: int) -> Vector:
    """Round to a grid `bits` below the largest entry. `values` minus the result is exact."""
    exponent = math.frexp(float(np.abs(values).max()))[1]
    shift = math.ldexp(1.5, exponent + 52 - bits)
    return (values + shift) - shift


def partial_sums(values: Vector) -> list[float]:
    """Return a few floats whose exact sum is the exact sum of the finite `values`."""
    if len(values) > PIECE_ROWS:
        return [each for (piece,) in pieces(values) for each in partial_sums(piece)]
    sums = []
    while len(values) > 64:
        part = leading_part(values, 50 - len(values).bit_length())
        sums.append(float(part.sum()))
        values = values - part
        values = values[values != 0]
    return [*sums, *values.tolist()]


def accurate_sum(values: Vector) -> Scalar:
    """Return the sum: exact for rationals, correctly rounded for floats."""
    return values.sum() if is_rational(values) else math.fsum(partial_sums(values))


def exact_sum(values: Vector) -> Scalar:
    """Return the sum as a rational."""
    terms = values if is_rational(values) else map(rational, partial_sums(values))
    return sum(terms, fmpq(0))
