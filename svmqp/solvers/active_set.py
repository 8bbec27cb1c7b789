"""An active-set method on the dual, which polishes in float64 and finishes in rationals.

α stays feasible. The free rows are put exactly on their margins, and then the row that most
violates the KKT conditions is moved, keeping them there. Each such *correction* improves the
dual, so no face comes twice. w is carried along with α, and is thus read from the margin
equations and not from a sum that cancels when C is large.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from flint import arb, ctx, fmpq

from svmqp.check.bounds import read
from svmqp.core.arithmetic import UNIT, Rows, Scalar, Vector, zeros_like
from svmqp.core.balance import balanced
from svmqp.core.clock import time_is_up
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.faces import Face, factor_face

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
    work: float = np.inf,
    box: tuple[Vector, Vector | None] | None = None,
) -> Finish:
    """Run from `alpha`, for at most so many corrections, whose faces' sizes cubed add to `work`.

    A rational instance is solved to about `bits` bits. If that is None it is solved exactly, and
    α ends on a vertex of the set of optima. `box` gives α other bounds than 0 and its cap.
    """
    low, high = box or (zeros_like(alpha), svm.caps)
    state = _State(svm, alpha.copy() if box else balanced(svm, alpha), low, high, bits)
    status: Literal["optimal", "unbounded", "stopped"] = "stopped"
    ray = None
    while state.corrections <= corrections and work > 0 and not time_is_up():
        size = min(len(state.face.rows), svm.space.width)
        work -= size * (size * size + 200 * size + 100 * svm.n)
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
    return Finish(status, state.answer(), state.corrections, ray)


class _State:
    """The current point, its face, and the gradient of the dual there."""

    def __init__(
        self, svm: Instance, alpha: Vector, low: Vector, high: Vector | None, bits: int | None
    ) -> None:
        self.svm, self.alpha, self.low, self.high, self.bits = svm, alpha, low, high, bits
        self.corrections, self.is_float = 0, bool(svm.space.rounding)
        self.noise = FLOAT_NOISE if self.is_float else fmpq(1, 2 ** (bits // 2)) if bits else 0
        start = svm.answer_of(alpha)
        self.w, self.offsets = start.w, start.offsets
        # Without targets, a w on its way to 0 is its own unit, and its noise would never end.
        is_scale_free = self.is_float and svm.space.linear and not svm.target_size
        self.vanishing = UNIT**3 * svm.space.radius * alpha.sum() if is_scale_free else 0
        # The rows with the most room come first, since the first of each group is an anchor.
        room = alpha - low if high is None else np.minimum(alpha - low, high - alpha)
        has_anchors = svm.ridge is None or not room.any()
        self._refactor(np.argsort(-room, kind="stable") if has_anchors else np.arange(svm.n), None)

    def answer(self) -> Answer:
        """Return the current point."""
        space = self.svm.space
        w = self.w if space.linear else space.combine(self.alpha * self.svm.y)
        return Answer(w, self.offsets, self.alpha)

    def _interior(self, rows: Rows) -> Vector:
        alpha = self.alpha[rows]
        return np.asarray((alpha > self.low[rows]) & (self.high is None or alpha < self.high[rows]))

    def _refactor(self, rows: Rows, previous: Face | None) -> None:
        """In a group with no free row, the last of these rows serves to fix the offset."""
        svm, free = self.svm, rows[self._interior(rows)]
        for members in svm.groups:
            own = rows if svm.group is None else rows[members[rows]]
            if not self._interior(own).any():
                free = np.append(free, own[-1])
        self.face = factor_face(svm, free, self.bits, previous) if len(free) else _empty_face(svm)

    def _measure(self) -> None:
        if self.vanishing and abs(self.w).max() < self.vanishing:
            self.w, self.offsets = 0 * self.w, 0 * self.offsets
        reading, ridge = read(self.svm, self.answer()), self.svm.ridge
        self.gradient = reading.z if ridge is None else reading.z - ridge * self.alpha
        self.tolerance = VISIBLE * reading.error + (0 if self.is_float else self.noise)
        self.tolerance = self.tolerance + zeros_like(self.alpha)

    def settle(self) -> bool:
        """Put the free rows on their margins. Return False if one reached a bound instead."""
        svm, rows = self.svm, self.face.rows
        free, y = self._interior(rows), svm.y[rows]
        for refinement in range(MOST_REFINEMENTS):
            self._measure()
            gradient = self.gradient[rows]
            first_in_floats = self.is_float and not refinement
            if not first_in_floats and (2 * VISIBLE * abs(gradient) <= self.tolerance[rows]).all():
                return True
            lacking = -svm.excess(self.alpha, self.offsets)
            if svm.groups and not free.all():  # A row at a bound cannot mend its group's total.
                lacking[0 if svm.group is None else svm.group[rows[~free]]] = svm.zero
            t, dw, dc = self.face.solve(y * gradient, lacking)
            self._move(rows, np.where(free, y * t, svm.zero), dw, dc, svm.zero + 1)
            if not self._interior(rows)[free].all():
                self.corrections += 1
                self._refactor(rows, self.face)
                return False
        self._measure()
        return True

    def worst_row(self) -> int | None:
        """Return the row that most violates the KKT conditions, if one visibly does."""
        gradient, alpha, zero = self.gradient, self.alpha, self.svm.zero
        rising = (gradient > 0) & (self.high is None or alpha < self.high)
        violation = np.where(rising | ((gradient < 0) & (alpha > self.low)), abs(gradient), zero)
        violation[self.face.rows] = zero
        row = int(np.argmax(violation - self.tolerance))
        if violation[row] > self.tolerance[row]:
            return row
        if self.noise:
            return None
        spare = np.setdiff1d(np.flatnonzero(self._interior(np.arange(self.svm.n))), self.face.rows)
        return int(spare[0]) if len(spare) else None

    def enter(self, row: int) -> Vector | None:
        """Move one row's α downhill. Return the direction if nothing ever stops it."""
        svm, space, y = self.svm, self.svm.space, self.svm.y
        rows, group = np.append(self.face.rows, row), 0 if svm.group is None else svm.group[row]
        own = y[row] if self.gradient[row] > 0 else -y[row]
        column, lacking = space.gram(rows, rows[-1:])[:, 0], svm.no_offsets
        lacking[group] = -own
        t, dw, dc = self.face.solve(-own * column[:-1], lacking)
        t = np.append(t, own)
        t[abs(t) <= self.noise * abs(t).max()] = svm.zero
        dw = dw + space.combine_rows(rows[-1:], t[-1:])

        curvature = own * (column @ t + dc[group])
        if space.linear:
            curvature = dw @ dw + (dc @ dc / svm.give if svm.give else 0)
        if svm.ridge is not None:
            curvature += svm.ridge[rows] @ (t * t) if space.linear else svm.ridge[row]
        # Under a kernel in float64 a little curvature may be real, and a cap then ends the step.
        rough = self.is_float and not space.linear
        relative = (0 if self.high is not None else UNIT) if rough else self.noise**2
        least = 64 * relative * (space.radius * abs(t).sum()) ** 2 if svm.ridge is None else 0
        length = abs(self.gradient[row]) / curvature if curvature > least else None
        self.corrections += 1
        if not self._move(rows, y[rows] * t, dw, dc, length):
            ray = zeros_like(self.alpha)
            ray[rows] = y[rows] * t
            return ray
        self._refactor(rows, self.face)
        return None

    def _move(self, rows: Rows, change: Vector, dw: Vector, dc: Vector, length: Scalar) -> bool:
        """Go `length` along `change`, or to the first bound. Return False if neither is finite."""
        alpha, low = self.alpha[rows], self.low[rows]
        high = None if self.high is None else self.high[rows]
        limited = (change < 0) | ((change > 0) & (high is not None))
        if limited.any():
            ends = low if high is None else np.where(change < 0, low, high)
            room = ((ends - alpha)[limited] / change[limited]).min()
            length = room if length is None else min(length, room)
        if length is None:
            return False
        if self.bits:
            with ctx.workprec(self.bits):
                length = (arb(length) * 1).mid().fmpq()
        largest, alpha = abs(self.alpha).max(), alpha + length * change
        largest = abs(alpha).max(initial=largest)
        noise = self.noise * (largest if high is None else np.minimum(high - low, largest))
        alpha = np.where(alpha <= low + noise, low, alpha)
        self.alpha[rows] = alpha if high is None else np.where(alpha >= high - noise, high, alpha)
        self.w, self.offsets = self.w + length * dw, self.offsets + length * dc
        return True


def _empty_face(svm: Instance) -> Face:
    """With no group and no free row, only a penalised b can move."""
    still = zeros_like(svm.costs, svm.space.width)
    return Face(np.arange(0), lambda r, s: (r, still, -svm.give * s))
