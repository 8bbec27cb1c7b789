"""Bounds on the optimum from any candidate (w, b, α), with rounding allowed for.

With v = Σ αᵢyᵢxᵢ and zᵢ = targetᵢ − yᵢ(w·xᵢ + offsetᵢ), a feasible pair has

    P − D = ½‖w − v‖² + Σᵢ [ℓ(zᵢ) + ℓ*(αᵢ) − αᵢzᵢ]

in which no term is negative. A penalised b counts as one more entry of w. The candidate is first
made feasible, and each term is then bounded above over everything that rounding could have done.
The same code runs on floats and on rationals, where `u`, the unit of rounding, is 0.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Scalar, Vector, by_pieces, pieces, root_above
from svmqp.core.balance import balanced
from svmqp.core.instance import Answer, Instance

# A gap of so many roundings of the objective, and of 100‖w‖², is not worth a second feasible point.
NEGLIGIBLE_GAP = 10_000


@dataclass(frozen=True, eq=False)
class Reading:
    """What the data says about a candidate: its scores w·xᵢ, and z. `error` bounds both's."""

    answer: Answer
    scores: Vector
    z: Vector
    error: Any
    norm_sq: Scalar
    norm_sq_error: Scalar


@dataclass(frozen=True, eq=False)
class DualPoint:
    """A feasible α′, which differs from `alpha` by a total of at most `imbalance`.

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


def read(svm: Instance, answer: Answer, known: tuple[Vector, Any] | None = None) -> Reading:
    """Compute the candidate's scores from the data, unless they and their error are `known`."""
    u = svm.space.rounding
    scores, error = known = known or svm.space.bounded_scores(answer.w)
    offsets, largest = svm.spread(answer.offsets), abs(answer.offsets).max()
    z = by_pieces(lambda s, c, y, t: t - y * (s + c), scores, offsets, svm.y, svm.targets)

    def doubt(z: Vector, scores: Vector, offsets: Any, *errors: Any) -> Any:
        return sum(errors) + 2 * u * (abs(z) + abs(scores + offsets) + largest)

    errors = error, svm.target_error
    error = by_pieces(doubt, z, scores, offsets, *errors) if u else sum(errors)
    if not (svm.groups or svm.give):  # There is no b, so any that is given is an error.
        error = error + abs(answer.b)
    return Reading(answer, scores, z, error, *svm.space.bounded_norm_sq(answer.w, known))


def enclose(svm: Instance, reading: Reading, dual: DualPoint) -> Enclosure:
    """Return the tightest bounds among the feasible points near the candidate."""
    best = None if svm.loss.hard else _enclose_stretched(svm, reading, dual, 1)
    negligible = NEGLIGIBLE_GAP * svm.space.rounding
    if best is not None and best.gap <= negligible * min(best.upper, 100 * reading.norm_sq):
        return best
    # Stretching (w, b) a little clears the margin, which at a large C is cheaper than any slack.
    margin, violation = svm.targets.min(), 1
    if margin > 0:
        reach = reading.z + reading.error
        unpaid = reach if svm.caps is None else reach[dual.alpha < svm.caps]
        violation = unpaid.max() / margin if len(unpaid) else 1
    if violation < 1:
        u = svm.space.rounding
        stretch = (1 + 8 * u) / (1 - violation) if violation > 0 else 1
        other = _enclose_stretched(svm, reading, dual, stretch)
        best = other if best is None or other.gap < best.gap else best
    return best or Enclosure(dual.value)


def dual_point(svm: Instance, answer: Answer) -> DualPoint:
    """Clip α to its box, give each group its total, and evaluate the dual."""
    space, u = svm.space, svm.space.rounding
    alpha = balanced(svm, answer.alpha)
    alpha = answer.alpha if np.array_equal(alpha, answer.alpha) else alpha  # One copy will do.
    total = alpha.sum()
    imbalance = abs(svm.excess(alpha, svm.no_offsets)).sum() * (1 + 4 * u) if svm.groups else 0
    # Float64 has rounded each group's sum, and perhaps each cap and each total.
    imbalance += (2 * u + _cost_error(svm)) * abs(svm.totals).sum() + 2 * _cost_error(svm) * total

    v = space.combine(alpha * svm.y)
    v_error = space.combine_error(alpha) + (imbalance * space.radius if imbalance else 0)
    plain, plain_error = space.bounded_norm_sq(v)
    apart_sq = sum(space.bounded_norm_sq(answer.w - v)) * (1 + 4 * u)
    if svm.give:
        b = svm.give * svm.excess(alpha, svm.no_offsets)[0]
        plain, apart_sq = plain + b**2 / svm.give, apart_sq + (answer.b - b) ** 2 / svm.give
        v_error += (4 * u * (abs(b) + abs(answer.b)) / svm.give + imbalance) * root_above(svm.give)

    conjugate = 0 if svm.ridge is None else (alpha * svm.ridge) @ alpha / 2
    gain, sizes, slack = svm.targets @ alpha, abs(svm.targets), (svm.n + 8) * u
    doubt = slack * (sizes @ alpha) + (alpha * svm.target_error).sum()
    doubt += imbalance * (sizes + svm.target_error).max() if imbalance else 0
    value = gain - doubt - (_widened(plain + plain_error, v_error) / 2 + conjugate) * (1 + slack)
    if value < 0 and not svm.totals.any():  # α = 0 is feasible too, and has the value 0.
        value = svm.zero
    objective = gain - plain / 2 - conjugate
    return DualPoint(alpha, imbalance, v, v_error, root_above(apart_sq), value, objective)


def primal_objective(svm: Instance, reading: Reading) -> Scalar:
    """Return P at the candidate, without any allowance."""
    offsets = reading.answer.offsets
    return (reading.norm_sq + _b_sq(svm, offsets)) / 2 + _loss(svm, reading.z) + _rent(svm, offsets)


def least_objective(svm: Instance, reading: Reading) -> Scalar:
    """Return a number that P at the candidate is not below."""
    offsets, slack = reading.answer.offsets, (svm.n + 16) * svm.space.rounding
    square = reading.norm_sq - reading.norm_sq_error + _b_sq(svm, offsets)
    paid = max(square, svm.zero) / 2 + _loss(svm, reading.z - reading.error)
    return paid * (1 - slack) + _rent(svm, offsets) - slack * _rent_size(svm, offsets)


def _cost_error(svm: Instance) -> Scalar:
    return svm.unrounded.error if svm.unrounded else 0


def _b_sq(svm: Instance, offsets: Vector) -> Scalar:
    return offsets[0] ** 2 / svm.give if svm.give else 0


def _rent(svm: Instance, offsets: Vector) -> Scalar:
    """Σ total·offset, which is −νSρ or CνSε."""
    return svm.totals @ offsets if svm.groups else 0


def _rent_size(svm: Instance, offsets: Vector) -> Scalar:
    return abs(svm.totals) @ abs(offsets) if svm.groups else 0


def _loss(svm: Instance, z: Vector, error: Any = 0) -> Scalar:
    if svm.loss.hard:
        return svm.zero
    slacks = ((np.maximum(z + error, svm.zero), C) for z, error, C in pieces(z, error, svm.costs))
    return sum((C * (xi if svm.loss.capped else xi**2)).sum() for xi, C in slacks)


def _widened(square: Scalar, error: Scalar) -> Scalar:
    """Bound (√square + error)², exactly when there is no error."""
    return square + error * (2 * root_above(square) + error) if error else square


def _enclose_stretched(
    svm: Instance, reading: Reading, dual: DualPoint, stretch: Scalar
) -> Enclosure:
    u, z, error, offsets = svm.space.rounding, reading.z, reading.error, reading.answer.offsets
    norm_sq = reading.norm_sq + reading.norm_sq_error + _b_sq(svm, offsets)
    moved = 0
    if stretch != 1:
        z = svm.targets - stretch * (svm.targets - z)
        error = stretch * error + 4 * u * (abs(svm.targets) + abs(z))
        moved = (stretch - 1) * root_above(norm_sq)
    loss, slack = _loss(svm, z, error), (svm.n + 16) * u

    upper = (stretch**2 * norm_sq / 2 + loss) * (1 + slack)
    upper += stretch * (_rent(svm, offsets) + slack * _rent_size(svm, offsets))
    terms = _terms(svm, dual, z, error) + _cost_error(svm) * loss
    gap = ((dual.mismatch + moved + dual.v_error) ** 2 / 2 + terms) * (1 + slack)
    gap = min(gap, (upper - dual.value) * (1 + slack))
    return Enclosure(dual.value, upper, gap, (moved + root_above(2 * gap)) * (1 + slack), stretch)


def _terms(svm: Instance, dual: DualPoint, z: Vector, error: Any) -> Scalar:
    """Bound Σ [ℓ(zᵢ) + ℓ*(α′ᵢ) − α′ᵢzᵢ] for every z within `error`."""
    parts = [_own_terms(svm, *each) for each in pieces(z, error, dual.alpha, svm.costs)]
    return sum(terms for terms, _ in parts) + dual.imbalance * max(reach for _, reach in parts)


def _own_terms(
    svm: Instance, z: Vector, error: Any, alpha: Vector, C: Vector
) -> tuple[Scalar, Scalar]:
    """Bound the sum over some rows at α, and what a change of 1 towards α′ can add to it."""
    inside, outside = np.maximum(z + error, svm.zero), np.maximum(error - z, svm.zero)
    if svm.loss.hard:
        return alpha @ outside, 0
    # To reach α′ it is enough to lower some αᵢ, unless a total is not 0.
    reach = max(inside.max(), outside.max()) if svm.totals.any() else inside.max()
    if svm.loss.capped:
        return np.maximum(alpha * outside, (C - alpha) * inside).sum(), reach
    slack = alpha / (2 * C)
    apart = np.maximum(abs(inside - slack), abs(np.maximum(z - error, svm.zero) - slack))
    apart = apart + 4 * svm.space.rounding * (inside + slack)
    return alpha @ outside + (C * apart**2).sum(), reach
