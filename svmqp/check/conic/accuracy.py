"""The sizes that errors are held against, and how far a float answer is from what was proved.

Every size comes from the data or from the proof, never from the answer that is judged.
"""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.conic.cones import Batch, Kind
from svmqp.check.conic.exact import dot
from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import Bounds
from svmqp.core.arithmetic import UNIT, Vector, rationals, to_float

# An optimum this small, relative to the objective's unit, cannot be told from 0.
NOISE = 1e-10
# Nor can one this small relative to the constant r, which the other terms then cancel.
CANCELLED = 64 * UNIT
# A cone's breach is bracketed by these powers of 2, and found to within a factor of 2.
BREACH_EXPONENTS = (-60, 68)


@dataclass(frozen=True, eq=False)
class Estimate:
    """A solver's best `value` and `point`, where no proof could be had. It may be infinite."""

    value: float
    point: Vector


def objective_scale(program: ConicProgram, bounds: Bounds) -> float:
    """Return the least that |p*| can be, or the objective's unit if p* cannot be told from 0."""
    least, unit = max(bounds.lower, -bounds.upper, 0.0), objective_unit(program)
    is_zero = max(-bounds.lower, bounds.upper) <= max(NOISE * unit, CANCELLED * abs(program.r))
    return max(least, unit) if is_zero else least


def objective_unit(program: ConicProgram) -> float:
    """Return the size of the linear or the quadratic part, whichever is less, and at most 1."""
    parts = np.abs(program.q) @ program.units, program.P.diagonal() @ program.units**2 / 2
    return float(min([1.0, *(part for part in parts if part > 0)]))


def relative(error: float, scale: float) -> float:
    """Return error / scale, where no error is 0 and anything undefined is ∞."""
    if error <= 0:
        return 0.0
    return error / scale if error < math.inf and 0 < scale < math.inf else math.inf


def farthest(value: float, bounds: Bounds) -> float:
    """Return how far a value can be from the optimum."""
    return max(value - bounds.lower, bounds.upper - value) if math.isfinite(value) else math.inf


def breaches(
    program: ConicProgram, slack: Vector, optimum: Vector, rows: Vector | None = None
) -> Vector:
    """Return how far each cone's slack is outside it, on the cone's first row.

    It is measured by how far the unknowns would have to move, beyond the rounding of `optimum`.
    The unit is the optimum's largest entry but at most 1, so a shift of the origin hides nothing.
    With `rows`, only the cones whose rows are all marked count.
    """
    A, sizes = abs(program.A), np.abs(optimum)
    unit = min(1.0, max(sizes.max(initial=0), program.units.max(initial=0)))
    reach, rounding = unit * A.sum(axis=1), 2 * UNIT * (A @ sizes)
    result = np.zeros(len(slack))
    for whole in program.cones:
        batch = whole if rows is None else whole.within(rows)
        lines = slack[batch.rows]
        size, spare = reach[batch.rows].max(axis=1), rounding[batch.rows].sum(axis=1)
        finite = np.asarray(np.isfinite(lines).all(axis=1))
        found = _breach(batch, np.where(finite[:, None], lines, 0), size, spare)
        result[batch.rows[:, 0]] = np.where(finite, found, np.inf)
    return result


def _breach(batch: Batch, lines: Vector, size: Vector, spare: Vector) -> Vector:
    if batch.is_linear:
        excess = (np.abs(lines) if batch.kind is Kind.ORIGIN else -lines)[:, 0] - spare
        with np.errstate(all="ignore"):
            return np.where(excess > 0, excess / size, 0)
    result = np.zeros(len(lines))
    out = ~batch.members(rationals(lines + spare[:, None] * batch.inward))
    batch, (low, high) = replace(batch, alpha=batch.alpha[out]), BREACH_EXPONENTS
    exponents, step = np.full(out.sum(), high), high - low
    while (step := step // 2) and out.any():
        moves = spare[out] + size[out] * np.exp2(exponents - step)
        exponents -= step * batch.members(rationals(lines[out] + moves[:, None] * batch.inward))
    result[out] = np.exp2(exponents)
    return result


def rounding_effect(program: ConicProgram, u: Vector, z: Vector) -> float:
    """Return about the most that float64 can change the objective's value at u."""
    sizes = np.abs(u)
    terms = sizes @ (abs(program.P) @ sizes) + np.abs(program.q) @ sizes + abs(program.r)
    return float(8 * UNIT * (terms + np.abs(z) @ (abs(program.A) @ sizes)))


def rounding_behind(data: Vector, ray: Vector) -> float | None:
    """Return the change in each of `data` that defeats the ray, if it is as small as rounding."""
    change = to_float(-dot(rationals(data), ray) / abs(ray[data != 0]).sum())
    return change if change <= CANCELLED * np.abs(data).max() else None


def error_bound(picker: Any, mu: Vector, gap: float) -> float:
    """Bound ‖picker·(u − u*)‖ at a feasible u, from ½Σμⱼ(uⱼ − u*ⱼ)² ≤ f(u) − p* ≤ gap."""
    used = np.unique(picker.indices)
    if not (np.all(mu[used] > 0) and gap < math.inf):
        return math.inf
    weighted = abs(picker[:, used]) / np.sqrt(mu[used])
    norm_sq = weighted.sum(axis=0).max(initial=0) * weighted.sum(axis=1).max(initial=0)
    return math.sqrt(2 * gap) * math.sqrt(norm_sq) * (1 + 1e-9)
