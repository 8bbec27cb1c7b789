"""Bounds on the optimum from any candidate (w, b, α), with rounding allowed for.

With v = Σ αᵢyᵢxᵢ and zᵢ = 1 − yᵢ(w·xᵢ + b), a feasible pair has

    P − D = ½‖w − v‖² + Σᵢ [ℓ(zᵢ) + ℓ*(αᵢ) − αᵢzᵢ]

in which no term is negative. The candidate is first made feasible, and each term is then bounded
above over everything that rounding could have done. The same code runs on floats and on
rationals, where `u`, the unit of rounding, is 0.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Scalar, Vector, accurate_sum, root_above
from svmqp.core.instance import Answer, Instance

# A gap this small, relative to the objective and to 100‖w‖², is not worth a second feasible point.
NEGLIGIBLE_GAP_INVERSE = 10**11


@dataclass(frozen=True, eq=False)
class Reading:
    """What the data says about a candidate: its scores w·xᵢ, and z with its error."""

    answer: Answer
    scores: Vector
    z: Vector
    error: Any
    norm_sq: Scalar
    norm_sq_error: Scalar


@dataclass(frozen=True, eq=False)
class DualPoint:
    """A feasible α′, which lies below `alpha` by a total of at most `imbalance`.

    `v` is within `v_error` of Σ α′ᵢyᵢxᵢ, `mismatch` bounds ‖w − v‖, and `value` is at most D(α′).
    `objective` is D without any allowance.
    """

    alpha: Vector
    imbalance: Scalar
    v: Vector
    v_error: Scalar
    mismatch: Scalar
    value: Scalar
    objective: Scalar


@dataclass(frozen=True, eq=False)
class Enclosure:
    """The optimum is in [lower, upper], `gap` bounds their true distance, and ‖w − w*‖ ≤ distance.

    `upper`, `gap` and `distance` are None if no feasible primal point could be made. The one that
    was made is (w, b) times `stretch`.
    """

    lower: Scalar
    upper: Scalar = None
    gap: Scalar = None
    distance: Scalar = None
    stretch: Scalar = 1


def read(svm: Instance, answer: Answer) -> Reading:
    """Compute the candidate's scores from the data."""
    u = svm.space.rounding
    scores, error = known = svm.space.bounded_scores(answer.w)
    z = 1 - svm.y * (scores + answer.b)
    if u:
        error = error + 3 * u * (abs(z) + (1 + abs(answer.b)))
    return Reading(answer, scores, z, error, *svm.space.bounded_norm_sq(answer.w, known))


def enclose(svm: Instance, reading: Reading, dual: DualPoint) -> Enclosure:
    """Return the tightest bounds among the feasible points near the candidate."""
    best = None if svm.penalty == "hard" else _enclose_stretched(svm, reading, dual, 1)
    if best is not None and best.gap * NEGLIGIBLE_GAP_INVERSE <= min(
        best.upper, 100 * reading.norm_sq
    ):
        return best
    # Stretching (w, b) a little clears the margin, which at a large C is cheaper than any slack.
    reach = reading.z + reading.error
    unpaid = reach[dual.alpha < svm.costs] if svm.penalty == "hinge" else reach
    violation = unpaid.max() if len(unpaid) else 1
    if violation < 1:
        u = svm.space.rounding
        stretch = (1 + 8 * u) / (1 - violation) if violation > 0 else 1
        other = _enclose_stretched(svm, reading, dual, stretch)
        best = other if best is None or other.gap < best.gap else best
    return best or Enclosure(dual.value)


def dual_point(svm: Instance, answer: Answer) -> DualPoint:
    """Clip α to its box, shrink the heavier class until Σ αᵢyᵢ = 0, and evaluate the dual."""
    space, u = svm.space, svm.space.rounding
    alpha = np.maximum(answer.alpha, svm.costs[0] * 0)
    alpha = np.minimum(alpha, svm.costs) if svm.penalty == "hinge" else alpha
    excess, total = accurate_sum(alpha * svm.y), alpha.sum()
    if abs(excess) > 8 * u * total:
        heavier = svm.y > 0 if excess > 0 else svm.y < 0
        alpha[heavier] *= alpha[~heavier].sum() / alpha[heavier].sum()
        excess, total = accurate_sum(alpha * svm.y), alpha.sum()
    imbalance = abs(excess) * (1 + 2 * u)

    v = space.combine(alpha * svm.y)
    v_error = space.combine_error(alpha) + (imbalance * space.radius if imbalance else 0)
    plain, plain_error = space.bounded_norm_sq(v)
    v_sq = _widened(plain + plain_error, v_error)
    conjugate = (alpha / svm.costs) @ alpha / 4 if svm.penalty == "squared_hinge" else 0
    slack = (svm.n + 8) * u
    value = total * (1 - slack) - imbalance - (v_sq / 2 + conjugate) * (1 + slack)
    mismatch = root_above(sum(space.bounded_norm_sq(answer.w - v)))
    # α = 0 is feasible too, and has the value 0.
    value = value if value > 0 else total * 0
    return DualPoint(alpha, imbalance, v, v_error, mismatch, value, total - plain / 2 - conjugate)


def primal_objective(svm: Instance, reading: Reading) -> Scalar:
    """Return P at the candidate, without any allowance."""
    if svm.penalty == "hard":
        return reading.norm_sq / 2
    xi = np.maximum(reading.z, svm.costs[0] * 0)
    return reading.norm_sq / 2 + svm.costs @ (xi if svm.penalty == "hinge" else xi**2)


def _widened(square: Scalar, error: Scalar) -> Scalar:
    """Bound (√square + error)², exactly when there is no error."""
    return square + error * (2 * root_above(square) + error) if error else square


def _enclose_stretched(
    svm: Instance, reading: Reading, dual: DualPoint, stretch: Scalar
) -> Enclosure:
    u, z, error = svm.space.rounding, reading.z, reading.error
    norm_sq = reading.norm_sq + reading.norm_sq_error
    moved = 0
    if stretch != 1:
        z = 1 - stretch * (1 - z)
        error = stretch * error + 4 * u * (1 + abs(z))
        moved = (stretch - 1) * root_above(norm_sq)
    loss, terms = _loss_and_terms(svm, dual, z, error)

    slack = 1 + (svm.n + 16) * u
    upper = (stretch**2 * norm_sq / 2 + loss) * slack
    # The last term covers the rounding of each row's C.
    gap = ((dual.mismatch + moved + dual.v_error) ** 2 / 2 + terms) * slack + 4 * u * upper
    gap = min(gap, (upper - dual.value) * slack)
    return Enclosure(dual.value, upper, gap, (moved + root_above(2 * gap)) * slack, stretch)


def _loss_and_terms(svm: Instance, dual: DualPoint, z: Vector, error: Any) -> tuple[Scalar, Scalar]:
    """Bound Σ ℓ(zᵢ) and Σ [ℓ(zᵢ) + ℓ*(α′ᵢ) − α′ᵢzᵢ] for every z within `error`."""
    u, C, alpha = svm.space.rounding, svm.costs, dual.alpha
    zero = C[0] * 0
    inside, outside = np.maximum(z + error, zero), np.maximum(error - z, zero)
    if svm.penalty == "hard":
        return zero, alpha @ outside
    if svm.penalty == "hinge":
        terms = np.maximum(alpha * outside, (C - alpha) * inside).sum()
        return C @ inside, terms + dual.imbalance * inside.max()
    slack = alpha / (2 * C)
    apart = np.maximum(abs(inside - slack), abs(np.maximum(z - error, zero) - slack))
    apart = apart + 2 * u * (inside + slack)
    return C @ inside**2, alpha @ outside + C @ apart**2 + dual.imbalance * inside.max()
