"""An active-set method on the dual, which polishes in float64 and finishes in rationals.

α stays feasible. The free rows are put exactly on their margins, and then the row that most
violates the KKT conditions is moved, keeping them there. Each such *correction* improves the
dual, so no face comes twice. w is carried along with α, and is thus read from the margin
equations and not from a sum that cancels when C is large.
"""

import time
from dataclasses import dataclass
from typing import Literal

import numpy as np
from flint import arb, ctx, fmpq

from svmqp.check.bounds import read
from svmqp.core.arithmetic import UNIT, Rows, Scalar, Vector, accurate_sum, zeros_like
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.faces import factor_face

# In float64, a multiplier this close to a bound, relative to its own scale, is at that bound.
FLOAT_NOISE = 1e-13
# A KKT violation counts once it is this many times the bound on its rounding error.
VISIBLE = 4
MOST_REFINEMENTS = 4


@dataclass(frozen=True, eq=False)
class Finish:
    """Where the method stopped. If it is "unbounded", `ray` is the direction of α that shows it."""

    status: Literal["optimal", "unbounded", "stopped"]
    answer: Answer
    corrections: int
    ray: Vector | None = None


def finish(
    svm: Instance,
    alpha: Vector,
    *,
    corrections: int,
    bits: int | None = None,
    deadline: float | None = None,
) -> Finish:
    """Run from `alpha`, which must lie in its box, for at most so many corrections.

    A rational instance is solved to about `bits` bits. If that is None it is solved exactly, and
    α ends on a vertex of the set of optima.
    """
    state = _State(svm, alpha, bits)
    status: Literal["optimal", "unbounded", "stopped"] = "stopped"
    ray = None
    while state.corrections <= corrections and (deadline is None or time.monotonic() < deadline):
        if not state.settle():
            continue
        row = state.worst_row()
        if row is None:
            status = "optimal"
            break
        ray = state.enter(row)
        if ray is not None:
            status = "unbounded"
            break
    w = state.w if svm.space.linear else state.alpha * svm.y
    return Finish(status, Answer(w, state.b, state.alpha), state.corrections, ray)


class _State:
    """The current point, its face, and the gradient of the dual there."""

    def __init__(self, svm: Instance, alpha: Vector, bits: int | None) -> None:
        self.svm, self.bits, self.corrections = svm, bits, 0
        self.zero = svm.costs[0] * 0
        self.is_float = bool(svm.space.rounding)
        self.noise = FLOAT_NOISE if self.is_float else fmpq(1, 2 ** (bits // 2)) if bits else 0
        self.capped = svm.penalty == "hinge"
        self.ridge = 1 / (2 * svm.costs) if svm.penalty == "squared_hinge" else None
        self.alpha = alpha.copy()
        self._balance()
        self.w, self.b = svm.space.combine(self.alpha * svm.y), self.zero
        self._refactor(np.arange(svm.n), int(np.argmax(self.alpha)), independent=False)

    def _interior(self, rows: Rows) -> Vector:
        return self.svm.is_free(self.alpha[rows], rows)

    def _balance(self) -> None:
        """Lower the heavier class until Σαᵢyᵢ = 0, using its free rows first."""
        svm, alpha = self.svm, self.alpha
        excess = accurate_sum(alpha * svm.y)
        heavier = (svm.y > 0 if excess > 0 else svm.y < 0) & (alpha > 0)
        interior = self._interior(np.arange(svm.n))
        left = abs(excess)
        room = alpha[heavier & interior].sum()
        if self.is_float and 2 * left < room:
            alpha[heavier & interior] *= 1 - left / room
            return
        negligible = 4 * svm.space.rounding * alpha.sum()
        for row in (*np.flatnonzero(heavier & interior), *np.flatnonzero(heavier & ~interior)):
            if left <= negligible:
                break
            cut = min(left, alpha[row])
            alpha[row], left = alpha[row] - cut, left - cut

    def _refactor(self, rows: Rows, spare: int, *, independent: bool = True) -> None:
        """With no free row, any one row serves to fix b."""
        free = rows[self._interior(rows)]
        free = free if len(free) else np.array([spare])
        self.face = factor_face(
            self.svm.space, free, self.ridge, self.bits, independent=independent
        )

    def _measure(self) -> None:
        w = self.w if self.svm.space.linear else self.alpha * self.svm.y
        reading = read(self.svm, Answer(w, self.b, self.alpha))
        self.gradient = reading.z if self.ridge is None else reading.z - self.ridge * self.alpha
        self.tolerance = VISIBLE * reading.error + (0 if self.is_float else self.noise)
        self.tolerance = self.tolerance + zeros_like(self.alpha)

    def settle(self) -> bool:
        """Put the free rows on their margins. Return False if one reached a bound instead."""
        rows, y = self.face.rows, self.svm.y
        for refinement in range(MOST_REFINEMENTS):
            self._measure()
            gradient = self.gradient[rows]
            first_in_floats = self.is_float and not refinement
            if not first_in_floats and (2 * VISIBLE * abs(gradient) <= self.tolerance[rows]).all():
                return True
            if not self._interior(rows).any():
                self.b += y[rows[0]] * gradient[0]
                break
            t, dw, db = self.face.solve(y[rows] * gradient, -accurate_sum(self.alpha * y))
            self._move(rows, y[rows] * t, dw, db, self.zero + 1)
            if not self._interior(rows).all():
                self.corrections += 1
                self._refactor(rows, rows[0])
                return False
        self._measure()
        return True

    def worst_row(self) -> int | None:
        """Return the row that most violates the KKT conditions, if one visibly does."""
        gradient, alpha = self.gradient, self.alpha
        rising = (gradient > 0) & (alpha < self.svm.costs if self.capped else True)
        violation = np.where(rising | ((gradient < 0) & (alpha > 0)), abs(gradient), self.zero)
        violation[self.face.rows] = self.zero
        row = int(np.argmax(violation - self.tolerance))
        if violation[row] > self.tolerance[row]:
            return row
        if self.noise:
            return None
        spare = np.setdiff1d(np.flatnonzero(self._interior(np.arange(self.svm.n))), self.face.rows)
        return int(spare[0]) if len(spare) else None

    def enter(self, row: int) -> Vector | None:
        """Move one row's α downhill. Return the direction if nothing ever stops it."""
        space, y = self.svm.space, self.svm.y
        rows = np.append(self.face.rows, row)
        own = y[row] if self.gradient[row] > 0 else -y[row]
        column = space.gram(rows, rows[-1:])[:, 0]
        t, dw, db = self.face.solve(-own * column[:-1], -own)
        t = np.append(t, own)
        t[abs(t) <= self.noise * abs(t).max()] = self.zero
        dw = dw + space.combine_rows(rows[-1:], t[-1:])

        curvature = dw @ dw if space.linear else own * (column @ t + db)
        if self.ridge is not None:
            curvature += self.ridge[rows] @ (t * t) if space.linear else self.ridge[row]
        relative = self.noise**2 if space.linear or not self.is_float else UNIT
        flat = (
            self.ridge is None and curvature <= 64 * relative * (space.radius * abs(t).sum()) ** 2
        )
        length = None if flat or curvature <= 0 else abs(self.gradient[row]) / curvature
        self.corrections += 1
        if not self._move(rows, y[rows] * t, dw, db, length):
            ray = zeros_like(self.alpha)
            ray[rows] = y[rows] * t
            return ray
        self._refactor(rows, row)
        return None

    def _move(self, rows: Rows, change: Vector, dw: Vector, db: Scalar, length: Scalar) -> bool:
        """Go `length` along `change`, or to the first bound. Return False if neither is finite."""
        alpha, costs = self.alpha[rows], self.svm.costs[rows]
        limited = (change < 0) | ((change > 0) & self.capped)
        if limited.any():
            room = np.where(change < 0, alpha, costs - alpha)[limited] / abs(change[limited])
            length = room.min() if length is None else min(length, room.min())
        if length is None:
            return False
        if self.bits:
            with ctx.workprec(self.bits):
                length = (arb(length) * 1).mid().fmpq()
        largest = self.alpha.max()
        alpha = alpha + length * change
        largest = max(largest, alpha.max())
        noise = self.noise * (np.minimum(costs, largest) if self.capped else largest)
        alpha = np.where(alpha <= noise, self.zero, alpha)
        self.alpha[rows] = np.where(alpha >= costs - noise, costs, alpha) if self.capped else alpha
        self.w, self.b = self.w + length * dw, self.b + length * db
        return True
