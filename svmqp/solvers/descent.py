"""Newton's method on the primal with its kink rounded off.

It minimises ½‖w‖² + Σ ψᵢ(zᵢ), where ψ′ᵢ(z) = clip(shiftᵢ + slopeᵢ·z, 0, capᵢ). That is piecewise
quadratic, so the method ends once it has found which rows lie on the sloping part.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator, cg

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.moments import is_by_entries
from svmqp.solvers.protocol import Settings
from svmqp.solvers.systems import factor_columns, factor_system, in_columns

# Systems are always factored up to the first size, or with so few columns, and never past the
# other sizes.
ALWAYS_DIRECT = 250
LARGEST_DIRECT_COLUMNS = 600
LARGEST_DIRECT = 3000
LARGEST_KERNEL_DIRECT = 8000
# Conjugate gradients stop at this relative residual.
CG_TOLERANCE = 1e-2
# The line search stops when the slope has fallen to this share of its first value.
FLAT_ENOUGH = 0.1


@dataclass(frozen=True, eq=False)
class Ramp:
    """The derivative ψ′ of the rounded loss. Its value at zᵢ is the estimate of αᵢ."""

    shift: Any
    slope: Vector
    cap: Vector | None

    def clip(self, values: Vector) -> Vector:
        """Clip to [0, cap]."""
        values = values.clip(0.0, np.inf)
        return values if self.cap is None else np.minimum(values, self.cap, out=values)

    def __call__(self, z: Vector) -> Vector:
        return self.clip(self.shift + self.slope * z)


@dataclass(frozen=True, eq=False)
class Point:
    """A plane with its shortfalls z, and the Newton steps spent on reaching it.

    The last step was `whole` if it solved Newton's equations exactly, and was not cut short.
    """

    w: Vector
    offsets: Vector
    z: Vector
    steps: int = 0
    whole: bool = False

    @classmethod
    def at(cls, svm: Instance, plane: "Answer | Point | None", steps: int = 0) -> "Point":
        """Return a plane, or else w = 0, with its shortfalls on `svm`."""
        if plane is None:
            return cls(np.zeros(svm.space.width), svm.no_offsets, svm.targets, steps)
        return cls(plane.w, plane.offsets, svm.shortfalls(plane.w, plane.offsets), steps)


def descend(
    svm: Instance,
    point: Point,
    ramp: Ramp,
    settings: Settings,
    *,
    tol: float,
    steps: int = 50,
    typical: bool = False,
) -> Point:
    """Take Newton steps until a full one moves no score by more than `tol`.

    With `typical`, that is asked only of the root mean square of the moves.
    """
    space, y, stiffness = svm.space, svm.y, 1 / svm.give if svm.give else 0.0
    w, c, z, taken = point.w, point.offsets, point.z, 0
    solved: Rows | None = None
    while taken < steps and not settings.expired:
        line = ramp.shift + ramp.slope * z
        alpha = ramp.clip(line)
        curved = np.flatnonzero(line == alpha)
        if solved is not None and np.array_equal(curved, solved):
            break
        gradient = w - space.combine(alpha * y), -svm.excess(alpha, c, np.add.reduce)
        rows = _with_every_group(svm, curved, line, alpha)
        dw, dc, exact = _direction(svm, rows, ramp.slope[rows], *gradient)
        dz = space.scores(dw)
        first = space.inner(w, dw, dz) + (svm.totals @ dc if svm.groups else stiffness * c @ dc)
        second = space.inner(dw, dw, dz) + stiffness * dc @ dc
        dz = -y * (dz + svm.spread(dc))
        length = _line_search(ramp, line, alpha, dz, float(first), float(second))
        w, c, z, taken = w + length * dw, c + length * dc, z + length * dz, taken + 1
        solved = curved if exact and length == 1 and rows is curved else None
        if length == 0 or _moved(dz, typical) <= tol:
            break
    return Point(w, c, z, point.steps + taken, solved is not None)


def _with_every_group(svm: Instance, curved: Rows, line: Vector, alpha: Vector) -> Rows:
    """An offset needs some curvature, which the group's row nearest the slope lends it."""
    if svm.group is None:
        return curved if len(curved) else np.array([abs(line - alpha).argmin()])
    for rows in svm.groups:
        if not rows[curved].any():
            nearest = np.where(rows, abs(line - alpha), np.inf).argmin()
            curved = np.sort(np.append(curved, nearest))
    return curved


def _moved(dz: Vector, typical: bool) -> float:
    return float(np.sqrt(dz @ dz / len(dz)) if typical else max(dz.max(), -dz.min()))


def _line_search(
    ramp: Ramp, line: Vector, alpha: Vector, dz: Vector, w_dw: float, dw_dw: float
) -> float:
    """Find where the slope, which rises and is piecewise linear, is nearly zero."""
    rate, first = ramp.slope * dz, w_dw + alpha @ dz
    if not first < 0:
        return 0.0
    low, low_slope, high, high_slope, length = 0.0, first, np.inf, 0.0, 1.0
    for trial in range(40):
        slope = w_dw + length * dw_dw + ramp.clip(line + length * rate) @ dz
        if abs(slope) <= FLAT_ENOUGH * -first:
            return length
        if slope < 0:
            low, low_slope, high_slope = length, slope, high_slope / 2
        else:
            high, high_slope, low_slope = length, slope, low_slope / (2 if trial else 1)
        share = low_slope / (low_slope - high_slope)
        length = 2 * length if high == np.inf else low + share * (high - low)
    return low


def _direction(
    svm: Instance, curved: Rows, D: Vector, gw: Vector, gc: Vector
) -> tuple[Vector, Vector, bool]:
    """Solve Newton's equations in whichever of rows and columns are fewer."""
    space, size = svm.space, min(len(curved), svm.space.width)
    wide = space.is_sparse and space.width > LARGEST_DIRECT_COLUMNS
    if space.linear and not wide and is_by_entries(space):  # The rows need not be copied.
        return *factor_columns(svm, np.bincount(curved, D, svm.n))(-gw, -gc), True
    own = svm if len(curved) == svm.n else svm.take(curved)
    if space.linear:
        if size > (ALWAYS_DIRECT if wide else LARGEST_DIRECT):
            dw, dc, converged = _by_conjugate_gradients(own, D, gw, gc, size)
            if converged or size > LARGEST_DIRECT:
                return dw, dc, False
        if in_columns(own.space):
            return *factor_columns(own, D)(-gw, -gc), True
        _, dw, dc = factor_system(own, D)(np.zeros(len(D)), gc, gw)
        return dw, dc, True
    pull = space.scores(gw)[curved]
    if size > LARGEST_KERNEL_DIRECT:
        t, dc = _by_kernel_products(own, D, pull, gc)
    else:
        t, _, dc = factor_system(own, D)(pull, gc, None)
    return space.combine_rows(curved, t) - gw, dc, size <= LARGEST_KERNEL_DIRECT


def _by_kernel_products(
    own: Instance, D: Vector, pull: Vector, gc: Vector
) -> tuple[Vector, Vector]:
    """Run conjugate gradients on the directions that keep each Σt, without storing K."""
    counts = own.sums(np.ones(own.n)) if own.groups else np.array([np.inf])

    def apply(t: Vector) -> Vector:
        return np.asarray(own.space.scores(t) + t / D + own.give * t.sum())

    def balanced(t: Vector) -> Vector:
        return np.asarray(t - own.spread(own.sums(t) / counts))

    even, pull = np.zeros(own.n) + own.spread(gc / counts), pull + own.give * gc[0]
    operator = LinearOperator((own.n, own.n), lambda t: balanced(apply(t)), dtype=float)
    t = even + cg(operator, balanced(pull - apply(even)), rtol=CG_TOLERANCE**2, maxiter=1000)[0]
    return t, own.sums(pull - apply(t)) / counts + own.give * (own.sums(t) - gc)


def _by_conjugate_gradients(
    own: Instance, D: Vector, gw: Vector, gc: Vector, size: int
) -> tuple[Vector, Vector, bool]:
    """Eliminate the offsets, and give up when factoring would have been cheaper."""
    step, used = -gw, np.arange(own.space.width)
    scores: Callable[[Vector], Vector] = own.space.scores
    combine: Callable[[Vector], Vector] = own.space.combine
    if own.space.is_sparse and own.X.nnz:  # In a column that these rows leave empty, dw = −gw.
        used = np.flatnonzero(np.bincount(own.X.indices))
        X = own.X[:, used]
        scores, combine = X.__matmul__, X.T.__matmul__
    total = own.sums(D) + (0 if own.groups else 1 / own.give if own.give else np.inf)

    def hessian(dw: Vector) -> Vector:
        change = D * scores(dw)
        return dw + combine(change - D * own.spread(own.sums(change) / total))

    operator = LinearOperator((len(used), len(used)), hessian, dtype=float)
    budget = int(np.clip(size**3 / (100 * (own.space.entries + 4 * len(used) + 2e4)), 20, 1000))
    right = combine(D * own.spread(gc / total)) - gw[used]
    step[used], failed = cg(operator, right, rtol=CG_TOLERANCE, maxiter=budget)
    return step, -(gc + own.sums(D * scores(step[used]))) / total, not failed
