"""Numbers of about 106 bits, each the unrounded sum of two floats, an array at a time."""

from functools import cache
from typing import Any, TypeAlias

import numpy as np
from flint import arb, ctx, fmpq

from svmqp.core.arithmetic import Scalar, Vector, rational

Double: TypeAlias = tuple[Any, Any]

# Bounds the error of `times` relative to |xy|, and of `plus` relative to |x| + |y|. It is 16u².
DOUBLE_UNIT = 2.0**-102
# The error of `power_of_two`, in that unit: four tables, five products and the series.
POWER_ERROR = 8
TABLE_BITS = 12
TABLES = 3
# Below this exponent a power of two is taken at the exponent itself. It is then under 1e-120.
LEAST_EXPONENT = -400.0


def double(value: Scalar) -> Double:
    """Return the nearest such number to a rational."""
    high = float(value)
    return high, float(value - rational(high))


def two_sum(a: Any, b: Any) -> Double:
    """Return the rounded sum, and exactly what the rounding took from it."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def plus(x: Double, y: Double) -> Double:
    """Return x + y."""
    total, lost = two_sum(x[0], y[0])
    return two_sum(total, lost + (x[1] + y[1]))


def times(x: Double, y: Double) -> Double:
    """Return x·y. Halves of 26 bits multiply exactly, and so give what the product lost."""
    (a, small_a), (b, small_b), product = _halves(x[0]), _halves(y[0]), x[0] * y[0]
    lost = ((a * b - product) + a * small_b + small_a * b) + small_a * small_b
    lost += x[0] * y[1] + x[1] * y[0]
    total = product + lost
    return total, lost - (total - product)


def power_of_two(x: Double) -> Double:
    """Return 2^min(x, 0): from tables for the first 36 bits after the point, then by its series."""
    inside = (x[0] < 0) & (x[0] > LEAST_EXPONENT)
    high, grid = np.clip(x[0], LEAST_EXPONENT, 0), 2.0 ** (TABLES * TABLE_BITS)
    whole = np.rint(high * grid)
    rest = times(two_sum(high - whole / grid, x[1] * inside), logarithm_of_two())
    result = plus((1.0, 0.0), (rest[0], rest[1] + rest[0] * rest[0] / 2))
    places = whole.astype(np.int64)
    for table in _tables():
        entry = places & (2**TABLE_BITS - 1)
        result = times(result, (table[0][entry], table[1][entry]))
        places >>= TABLE_BITS
    scale = np.ldexp(1.0, places.astype(np.int32))
    return result[0] * scale, result[1] * scale


def _halves(a: Any) -> Double:
    spread = (2.0**27 + 1) * a
    high = spread - (spread - a)
    return high, a - high


@cache
def logarithm_of_two() -> Double:
    """Return ln 2."""
    with ctx.workprec(160):
        return double(arb.const_log2().mid().fmpq())


@cache
def _tables() -> list[Vector]:
    """Table k holds 2^(j/2^12k) for each j of 12 bits. The finest comes first."""

    def powers(bits: int) -> Vector:
        with ctx.workprec(160):
            values = [arb(2) ** arb(fmpq(j, 2**bits)) for j in range(2 ** (TABLE_BITS // 2))]
        return np.array([double(value.mid().fmpq()) for value in values]).T

    tables = []
    for bits in range(TABLES * TABLE_BITS, 0, -TABLE_BITS):
        coarse, fine = powers(bits - TABLE_BITS // 2)[:, :, None], powers(bits)
        tables.append(np.reshape(times((coarse[0], coarse[1]), (fine[0], fine[1])), (2, -1)))
    return tables
