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
from svmqp.core.instance import Instance
from svmqp.core.matrix_space import MatrixSpace
from svmqp.core.space import Space
from svmqp.solvers.protocol import Settings
from svmqp.solvers.systems import factor_system

# Systems up to the first size are always factored, and those past the others never are.
ALWAYS_DIRECT = 250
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
        values = np.maximum(values, 0.0)
        return values if self.cap is None else np.minimum(values, self.cap, out=values)

    def __call__(self, z: Vector) -> Vector:
        return self.clip(self.shift + self.slope * z)


@dataclass(frozen=True, eq=False)
class Point:
    """(w, b) with its shortfalls z, and the Newton steps spent on reaching it."""

    w: Vector
    b: float
    z: Vector
    steps: int = 0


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
    space, y = svm.space, svm.y
    w, b, z, taken = point.w, point.b, point.z, 0
    solved: Rows | None = None
    while taken < steps and not settings.expired:
        line = ramp.shift + ramp.slope * z
        alpha = ramp.clip(line)
        curved = np.flatnonzero(line == alpha)
        if solved is not None and np.array_equal(curved, solved):
            break
        signed = alpha * y
        dw, db, exact = _direction(
            space, curved, ramp.slope, w - space.combine(signed), -signed.sum()
        )
        scores = space.scores(dw)
        dz = -y * (scores + db)
        inner = dw if space.linear else scores
        length = _line_search(ramp, line, alpha, dz, float(w @ inner), float(dw @ inner))
        w, b, z, taken = w + length * dw, b + length * db, z + length * dz, taken + 1
        solved = curved if exact and length == 1 else None
        if length == 0 or _moved(dz, typical) <= tol:
            break
    return Point(w, b, z, point.steps + taken)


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
    space: Space, curved: Rows, slope: Vector, gw: Vector, gb: float
) -> tuple[Vector, float, bool]:
    """Solve Newton's equations in whichever of rows and columns are fewer."""
    if not len(curved):
        return -gw, -gb / slope.mean(), False
    D, size = slope[curved], min(len(curved), space.width)
    own = space.take(curved) if space.linear else None
    if isinstance(own, MatrixSpace) and size > (ALWAYS_DIRECT if own.is_sparse else LARGEST_DIRECT):
        step, converged = _by_conjugate_gradients(own, D, np.append(gw, gb), size)
        if converged or size > LARGEST_DIRECT:
            return step[:-1], step[-1], False
    if own is not None:
        _, dw, db = factor_system(own, D)(np.zeros(len(D)), gb, gw)
        return dw, db, True
    own, pull = space.take(curved), space.scores(gw)[curved]
    if size > LARGEST_KERNEL_DIRECT:
        t, db = _by_kernel_products(own, D, pull, gb)
    else:
        t, _, db = factor_system(own, D)(pull, gb, None)
    return space.combine_rows(curved, t) - gw, db, size <= LARGEST_KERNEL_DIRECT


def _by_kernel_products(own: Space, D: Vector, pull: Vector, gb: float) -> tuple[Vector, float]:
    """Run conjugate gradients on the directions with Σt = 0, without storing K."""

    def apply(t: Vector) -> Vector:
        return own.scores(t) + t / D

    def balanced(t: Vector) -> Vector:
        return np.asarray(t - t.mean())

    even = np.full(own.n, gb / own.n)
    operator = LinearOperator((own.n, own.n), lambda t: balanced(apply(t)), dtype=float)
    t = even + cg(operator, balanced(pull - apply(even)), rtol=CG_TOLERANCE**2, maxiter=1000)[0]
    return t, float(np.mean(pull - apply(t)))


def _by_conjugate_gradients(
    own: MatrixSpace, D: Vector, gradient: Vector, size: int
) -> tuple[Vector, bool]:
    """Eliminate b, and give up when factoring would have been cheaper."""
    step, total, used = -gradient, D.sum(), np.arange(own.width)
    if own.is_sparse and own.X.nnz:  # In a column that these rows leave empty, dw = −gw.
        used = np.flatnonzero(np.bincount(own.X.indices))
        own = MatrixSpace(own.X[:, used])
    gw, gb = gradient[used], gradient[-1]
    scores: Callable[[Vector], Vector] = own.X.__matmul__ if own.is_sparse else own.scores
    combine: Callable[[Vector], Vector] = own.X.T.__matmul__ if own.is_sparse else own.combine

    def hessian(dw: Vector) -> Vector:
        change = scores(dw)
        return dw + combine(D * (change - D @ change / total))

    operator = LinearOperator((own.width, own.width), hessian, dtype=float)
    budget = int(np.clip(size**3 / (100 * (own.entries + 4 * own.width + 2e4)), 20, 1000))
    dw, failed = cg(operator, combine(D) * (gb / total) - gw, rtol=CG_TOLERANCE, maxiter=budget)
    step[used], step[-1] = dw, -(gb + D @ scores(dw)) / total
    return step, not failed
