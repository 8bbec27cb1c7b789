"""Someone's w, b and α, any of them missing, and the optimum that they are held against."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.optimize import lsq_linear

from svmqp.core.arithmetic import UNIT, Vector, floats, to_float
from svmqp.core.inputs import as_float, read_vector
from svmqp.core.matrix_space import dense
from svmqp.core.problem import Problem
from svmqp.pipeline.solving import solve
from svmqp.render import number

# Numbers with more decimal places than this were not rounded for writing down.
MOST_PLACES = 9
# Rounding never excuses more than this share of the optimum's largest entry, so that in small
# units zero does not pass for the answer.
MOST_ROUNDING = 0.25
# A row is on the margin if its score is this close to ±1. A polished optimum is far closer.
ON_MARGIN = 1e-7
# The optimal α nearest to a rounded one is sought among up to this many rows on the margin.
MOST_SEARCHED_ROWS = 500
# A mistake explains a plane only if it leaves no more than this share of the plane's error.
UNEXPLAINED = 0.25


@dataclass(frozen=True, eq=False)
class Candidate:
    """An answer in float64. α, and β under a kernel, have an entry for each input row.

    `w_step` and `alpha_step` are how far rounding to a few places may have moved each entry.
    """

    w: Vector | None
    b: float | None
    alpha: Vector | None
    w_step: float = 0.0
    alpha_step: float = 0.0

    @classmethod
    def read(cls, problem: Problem, w: Any, b: Any, alpha: Any, tol: float) -> "Candidate":
        """Check the shapes, and note how the numbers were rounded."""
        linear = problem.kernel.name == "linear"
        w = _read(w, "w", problem.d) if linear else _read(w, "w (β under a kernel)", problem.n)
        b = _read(b, "b", 1)
        if problem.kind.tube and np.size(alpha) == 2 * problem.n:
            alpha = as_float(read_vector(np.ravel(alpha), "alpha", 2 * problem.n)).reshape(2, -1)
        else:
            alpha = _read(alpha, "alpha", problem.n)
        return cls(
            w,
            None if b is None else float(b[0]),
            alpha,
            rounding_step(w, tol),
            rounding_step(alpha, tol),
        )

    def scaled(self, *, w: float = 1, b: float = 1, alpha: float = 1) -> "Candidate":
        """Multiply each part by its own factor."""
        return replace(
            self,
            w=None if self.w is None else w * self.w,
            b=None if self.b is None else b * self.b,
            alpha=None if self.alpha is None else alpha * self.alpha,
            w_step=abs(w) * self.w_step,
            alpha_step=abs(alpha) * self.alpha_step,
        )


class Yardstick:
    """The certified optimum of a problem, which tells whether a part of an answer belongs to it."""

    def __init__(self, problem: Problem) -> None:
        self.problem, self.svm, self.solution = problem, problem.instance, solve(problem)
        self.centred = self.svm.space.centred()
        answer = self.solution.answer
        self.w, self.alpha = floats(answer.w), problem.shown_alpha(floats(answer.alpha))
        self.low, self.high = map(to_float, self.solution.b_interval)
        self.b = (self.low + self.high) / 2
        scores = problem.counted(self.solution.decision_function(problem.source))
        scores = np.resize(scores, self.svm.n) + self.svm.spread(floats(answer.offsets - answer.b))
        self.z = self.svm.targets - self.svm.y * scores
        proof = self.solution.certificate
        self.w_is_zero = proof.w_norm <= 2 * proof.w_error
        unit = proof.score_unit / (self.centred.radius or 1)
        self.w_scale = unit if self.w_is_zero else proof.w_norm
        self.score_scale = max(proof.score_unit, abs(problem.centred().targets - self.z).max())

    @cached_property
    def caps(self) -> Vector:
        """The upper bound on each input row's α."""
        caps = self.svm.caps
        return self.problem.spread(np.full(self.svm.n, math.inf) if caps is None else caps)

    def own_w(self, given: Candidate) -> Vector | None:
        """Return the candidate's w as a vector of the space."""
        if given.w is None or self.svm.space.linear:
            return given.w
        return self.problem.counted(given.w)

    def w_from(self, alpha: Vector) -> Vector:
        """Return Σ αᵢyᵢxᵢ."""
        return self.svm.space.combine(self.problem.counted(alpha) * self.svm.y)

    def plane(self, given: Candidate) -> Vector:
        """Return the candidate's w, or else the one that its α gives, or else the optimal one."""
        if (w := self.own_w(given)) is not None:
            return w
        return self.w if given.alpha is None else self.w_from(given.alpha)

    def norm(self, w: Vector) -> float:
        """Return ‖w‖."""
        return math.sqrt(abs(self.svm.space.inner(w, w)))

    def apart(self, u: Vector, w: Vector) -> float:
        """Return how far u is from w: against ‖w*‖, or in the scores if that shows more."""
        moved = np.ptp(self.centred.scores(u - w)) / 2 / self.score_scale
        return float(max(self.norm(u - w) / self.w_scale, moved))

    def furthest_rows(self, error: Vector) -> str:
        """Name the two rows whose scores an error in w moves furthest apart."""
        moved = self.centred.scores(error)
        low, high = (self.problem.rows[k] for k in (moved.argmin(), moved.argmax()))
        return (
            f"the score of row {high}, less that of row {low}, is {number(np.ptp(moved), 3)} above "
            "the optimum's"
        )

    def telling(self, given: Candidate, tol: float) -> float:
        """Return how near another problem's optimum must be for that to be more than chance."""
        error = self.apart(self.plane(given), self.w)
        return min(tol, UNEXPLAINED * error) if error > tol else tol

    def has(self, given: Candidate, tol: float) -> bool:
        """Tell whether w and α, as far as they are given, are optimal."""
        return self.has_alpha(given, tol) and self.has_w(given, tol)

    def has_w(self, given: Candidate, tol: float) -> bool:
        """Tell whether w is missing, optimal, a rounded optimum, or built from a rounded one."""
        w = self.own_w(given)
        if w is None or self.apart(w, self.w) <= tol:
            return True
        if not self.svm.space.linear:
            assert given.w is not None
            if self._rounds_optimum(given.w * self.problem.y, given.w_step):
                return True
        elif within(w, self.w, given.w_step):
            return True
        rounded = given.alpha is not None and self._rounds_optimum(given.alpha, given.alpha_step)
        return rounded and self.follows(given, tol, rounded_alpha=False)

    def has_alpha(self, given: Candidate, tol: float) -> bool:
        """Tell whether α is missing, optimal, or a rounded optimum."""
        alpha = given.alpha
        if alpha is None or self._rounds_optimum(alpha, given.alpha_step):
            return True
        if self.outside_box(given, tol).any() or self.is_unbalanced(given, tol):
            return False
        change = self.problem.counted(alpha - self.alpha)
        if self.svm.loss.ridged:
            return bool(abs(change).max() <= tol * self.alpha.max())
        w = self.w + self.centred.combine(change * self.svm.y)
        return self.apart(w, self.w) <= tol and abs(change) @ abs(self.z) <= tol * self.alpha.sum()

    def has_b(self, given: Candidate, tol: float) -> bool:
        """Tell whether b is missing, or is optimal once the error in w has been allowed for."""
        if given.b is None:
            return True
        moved = self.svm.space.scores(self.plane(given) - self.w)
        # The optimal b itself is not to blame beside a w that is rounded or wrong.
        if given.w is None or given.w_step or not self.has_w(given, tol):
            moved = np.append(moved, 0)
        # Beside a w, an error in b is an error in every score. Alone, it is relative to b.
        alone = given.w is None and given.alpha is None and self.low == self.high
        slack = max(tol, (tol if alone else 64 * UNIT) * abs(given.b))
        return bool(self.low - moved.max() - slack <= given.b <= self.high - moved.min() + slack)

    def follows(self, given: Candidate, tol: float, *, rounded_alpha: bool = True) -> bool:
        """Tell whether w = Σ αᵢyᵢxᵢ, if both are given."""
        w = self.own_w(given)
        if w is None or given.alpha is None:
            return True
        radius = self.svm.space.radius
        rounding = given.w_step * (math.sqrt(len(w)) if self.svm.space.linear else len(w) * radius)
        rounding += rounded_alpha * given.alpha_step * np.count_nonzero(given.alpha) * radius
        rounding += self.svm.space.combine_error(given.alpha)
        return bool(self.norm(w - self.w_from(given.alpha)) <= tol * self.w_scale + rounding)

    def outside_box(self, given: Candidate, tol: float) -> Vector:
        """Return how far each α is outside [0, Cᵢ], or 0 where that is within the tolerance."""
        assert given.alpha is not None
        excess = np.maximum(-given.alpha, given.alpha - self.caps)
        slack = max(tol * abs(given.alpha).max(), given.alpha_step)
        return np.where(excess > slack, excess, 0.0)

    def is_unbalanced(self, given: Candidate, tol: float) -> bool:
        """Tell whether Σ αᵢyᵢ is further from 0 than rounding and the tolerance explain."""
        assert given.alpha is not None
        rounding = given.alpha_step * np.count_nonzero(given.alpha) / 2
        return bool(abs(given.alpha @ self.problem.y) > tol * abs(given.alpha).sum() + rounding)

    def _rounds_optimum(self, alpha: Vector, step: float) -> bool:
        """Tell whether some optimal α is within `step` of this one, entry by entry."""
        if within(alpha, self.alpha, step):
            return True
        on = np.flatnonzero(abs(self.z) <= ON_MARGIN)
        if not step or self.svm.loss.ridged or not 0 < len(on) <= MOST_SEARCHED_ROWS:
            return False
        rows, step = self.problem.rows[on], min(step, MOST_ROUNDING * self.alpha.max())
        low = np.maximum(alpha[rows] - step, 0) - self.alpha[rows]
        high = np.minimum(alpha[rows] + step, self.caps[rows]) - self.alpha[rows]
        if (low >= high).any() or (np.delete(abs(alpha - self.alpha), rows) > step).any():
            return False
        features = dense(self.centred.take(on).factor().features) / (self.centred.radius or 1)
        equations = np.vstack([features.T, np.ones(len(on))]) * self.svm.y[on]
        fit = lsq_linear(equations, np.zeros(len(equations)), (low / step, high / step), "bvls")
        return bool(abs(fit.fun).max() <= ON_MARGIN)


def within(values: Vector, best: Vector, step: float) -> bool:
    """Tell whether each value is the best one, rounded by at most `step`."""
    return bool(abs(values - best).max() <= min(step, MOST_ROUNDING * abs(best).max()))


def _read(values: Any, name: str, size: int) -> Vector | None:
    return None if values is None else as_float(read_vector(values, name, size))


def rounding_step(values: Vector | None, tol: float) -> float:
    """Return just under a unit in the last place used, which covers truncation, up to `tol`."""
    with np.errstate(all="ignore"):
        for places in range(MOST_PLACES + 1):
            if values is not None and np.array_equal(values.round(places), values):
                return 0.999 * min(tol, 10.0**-places)
    return 0.0
