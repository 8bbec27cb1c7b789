"""Newton's method on the primal's KKT conditions, kept inside the bounds (Mehrotra's steps).

With the surplus s = ξ − z, each product αᵢsᵢ and, under the hinge loss, (Cᵢ − αᵢ)ξᵢ is steered
to a common μ that falls to zero. It takes a few dozen steps however the data is scaled.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.native import opening_unit, unit_at
from svmqp.solvers.systems import System, factor_system, in_columns

# A step goes this share of the way to the nearest bound.
TO_BOUNDARY = 0.995


@dataclass(frozen=True, eq=False)
class Iterate:
    """An answer on the way, its shortfalls, and its KKT violation in units of scores."""

    answer: Answer
    z: Vector
    violation: float
    steps: int


def interior_iterates(svm: Instance, start: Answer | None) -> Iterator[Iterate]:
    """Yield after each step. It ends when rounding stops all progress."""
    space, y = svm.space, svm.y
    gram = None if in_columns(space) else space.whole_gram()
    w, c = (np.zeros(space.width), svm.no_offsets) if start is None else (start.w, start.offsets)
    z, first_unit = svm.shortfalls(w, c), opening_unit(svm, start)
    # `prices` is α and then C − α. `slacks` is s and then ξ. `sizes` weighs each product.
    prices, slacks, sizes = _central_point(svm, None if start is None else z, first_unit)
    ridge, total, left = 0.0 if svm.ridge is None else svm.ridge, sizes.sum(), first_unit
    for steps in range(1, 10**6):
        alpha = prices[0]
        D = 1 / ((slacks / prices).sum(axis=0) + ridge)
        system = factor_system(svm, D, gram=gram)
        xi = slacks[1] if svm.loss.capped else ridge * alpha
        mismatch = w - space.combine(alpha * y)
        state = prices, slacks, slacks[0] - xi + z, -svm.excess(alpha, c, np.add.reduce), mismatch

        products = prices * slacks
        dp, ds, _, _ = _direction(system, y, *state, -products)
        length = _room(prices, slacks, dp, ds)
        mu = products.sum() / total
        target = mu * (np.vdot(prices + length * dp, slacks + length * ds) / total / mu) ** 3
        dp, ds, dw, dc = _direction(system, y, *state, target * sizes - products - dp * ds)
        length = TO_BOUNDARY * _room(prices, slacks, dp, ds)
        if not length > 1e-9 or not np.isfinite(dc).all():
            return
        prices, slacks, left = prices + length * dp, slacks + length * ds, left * (1 - length)
        w, c = w + length * dw, c + length * dc
        z, unit = svm.shortfalls(w, c), unit_at(svm, w)
        apart = np.minimum(prices / svm.alpha_scale(prices[0], unit), slacks / unit)
        yield Iterate(Answer(w, c, prices[0]), z, max(left / unit, float(apart.max())), steps)


def _central_point(svm: Instance, z: Vector | None, unit: float) -> tuple[Vector, Vector, Vector]:
    """Return a point whose products are all equal, and which fits the shortfalls if given."""
    mu = unit / 2 if z is None else float(np.clip(abs(z).mean() / 4, 1e-4 * unit, unit / 2))
    z = np.zeros(svm.n) if z is None else z
    surplus = 2 * mu**2 / (np.hypot(z, 2 * mu) + abs(z)) + np.maximum(-z, 0)
    if svm.loss.capped:
        slacks = np.array([surplus + mu, surplus + mu + z])
        return mu * svm.costs / slacks, slacks, np.array([svm.costs, svm.costs])
    sizes = unit * svm.costs
    if svm.loss.hard:
        sizes = np.full(svm.n, 100 / (svm.space.radius**2 + svm.give or 1))
    return np.array([mu * sizes / surplus]), np.array([surplus]), np.array([sizes])


def _direction(
    system: System,
    y: Vector,
    prices: Vector,
    slacks: Vector,
    residual: Vector,
    lacking: Vector,
    mismatch: Vector,
    wanted: Vector,
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the step that changes each product by `wanted`, and clears the residuals."""
    signs = np.array([[1.0], [-1.0]])[: len(prices)]
    pull = wanted / prices
    t, dw, dc = system(y * (residual + signs[:, 0] @ pull), lacking, mismatch)
    dp = signs * (y * t)
    return dp, pull - slacks / prices * dp, dw, dc


def _room(prices: Vector, slacks: Vector, dp: Vector, ds: Vector) -> float:
    return float(1 / max(1.0, -(dp / prices).min(), -(ds / slacks).min()))
