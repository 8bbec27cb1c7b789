"""The per-row record that solvers, transforms and the checker work on, whatever the machine.

    minimise  ½‖w‖² + Σᵢ ℓᵢ(zᵢ) + Σ_g total_g·c_g,    zᵢ = targetᵢ − yᵢ(w·xᵢ + c_g(i))

Each row has a sign y, a target, a loss and a group g. Each group has an offset c, which is b when
there is one group. The loss is given by its conjugate, ℓ*(α) = ½·ridge·α² on [0, cap], so the dual
asks for 0 ≤ α ≤ cap, and for Σ αᵢyᵢ = total within each group. With no group, b costs b²/(2·give).
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

import numpy as np

from svmqp.core.arithmetic import (
    Matrix,
    Rows,
    Scalar,
    Vector,
    accurate_sum,
    floats,
    is_rational,
    rational,
    rationals,
    to_float,
)
from svmqp.core.space import Space

if TYPE_CHECKING:
    from svmqp.core.statement import Statement

Form: TypeAlias = Literal["primal", "dual"]
Penalty: TypeAlias = Literal["hard", "hinge", "squared_hinge"]
FORMS: tuple[Form, Form] = ("primal", "dual")

# Rounding a larger b to float64 would move every score by more than 1e-13 of its unit.
LONGEST_FLOAT_INTERCEPT = 1000
# Without targets, a unit of scores under this share of the largest possible one is taken for zero.
FAINTEST_UNIT = 1e-9
# So are multipliers that could all move a score by no more than this share of its unit.
FAINTEST_ALPHA = 1e-6
# So many rows, at most, show how close together one class lies.
PROBED_ROWS = 8


@dataclass(frozen=True)
class Loss:
    """What a row of cost C pays for z > 0: C·z if `capped`, C·z² if `ridged`, or else ∞."""

    name: Penalty
    capped: bool = False
    ridged: bool = False

    @property
    def hard(self) -> bool:
        """Whether z > 0 is forbidden."""
        return not (self.capped or self.ridged)


HARD = Loss("hard")
HINGE = Loss("hinge", capped=True)
SQUARED_HINGE = Loss("squared_hinge", ridged=True)


@dataclass(frozen=True, eq=False)
class Unrounded:
    """The costs and totals as they were before float64 rounded them, by at most `error` each.

    `cost` adds up the costs of the chosen rows, and `equal` says that all rows have the same.
    """

    cost: Callable[[Vector], Scalar]
    totals: Vector
    equal: bool
    error: float


@dataclass(frozen=True, eq=False)
class Answer:
    """A candidate: w, each group's offset, and α. Under a kernel, w holds the coefficients β.

    One offset may be given as a number. A float answer may have rational offsets, since far from
    the origin b needs more digits than w.
    """

    w: Vector
    offsets: Any
    alpha: Vector

    def __post_init__(self) -> None:
        object.__setattr__(self, "offsets", np.atleast_1d(self.offsets))

    @property
    def b(self) -> Scalar:
        """The intercept, which lies midway between the groups' offsets."""
        return self.offsets.sum() / len(self.offsets)

    @property
    def is_finite(self) -> bool:
        """Whether every number is finite, and small enough to square."""
        if is_rational(self.w):
            return True
        size = abs(self.w).sum() + abs(self.alpha).sum() + abs(floats(self.offsets)).sum()
        return bool(size < 1e150)

    def as_floats(self) -> "Answer":
        """Return the nearest answer in float64."""
        return Answer(floats(self.w), floats(self.offsets), floats(self.alpha))

    def as_rationals(self) -> "Answer":
        """Return the same answer in rationals."""
        return Answer(rationals(self.w), rationals(self.offsets), rationals(self.alpha))

    def seen_from(self, svm: "Instance") -> "Answer":
        """Return the same plane in the numbers of `svm`, which may be measured from its middle."""
        shift = svm.shift_of(self.w)
        moved = replace(self, offsets=rationals(self.offsets) + shift) if shift else self
        return moved.as_floats() if svm.space.rounding else moved.as_rationals()

    def moved_back(self, svm: "Instance") -> "Answer":
        """Undo `seen_from`, keeping offsets rational if float64 would visibly round them."""
        shift = svm.shift_of(self.w)
        if not shift:
            return self
        offsets = rationals(self.offsets) - shift
        long = to_float(abs(offsets).max()) > LONGEST_FLOAT_INTERCEPT * svm.target_size
        return replace(self, offsets=offsets if long or is_rational(self.w) else floats(offsets))


@dataclass(frozen=True, eq=False)
class Instance:
    """A machine as solvers see it, over rows that all count.

    Attributes
    ----------
    space
        The rows. `X` gives them as a matrix.
    y, targets, costs
        Each row's sign, target and own C. A hard margin ignores the costs.
    totals, group
        Each group's Σ αᵢyᵢ, and each row's group if there are several.
    give
        Only with no group: b = give·Σ αᵢyᵢ. It is 0 for no intercept and 1 for a penalised one.
    target_error
        A bound on the error of the targets, as one number or one per row.
    level
        What was taken off every score to centre the targets.
    statement
        The same problem in its machine's own terms, unless this is only a part of one.
    """

    space: Space
    y: Vector
    targets: Vector
    costs: Vector
    loss: Loss
    totals: Vector
    group: Vector | None = None
    give: Scalar = 0
    target_error: Any = 0
    level: Scalar = 0
    unrounded: Unrounded | None = field(default=None, repr=False)
    statement: "Statement | None" = field(default=None, repr=False)

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.y)

    @property
    def X(self) -> Matrix:
        """The rows, or under a kernel features Φ with K = ΦΦᵀ."""
        return self.space.factor().features

    @property
    def K(self) -> Vector:
        """The matrix of the rows' inner products."""
        return self.space.whole_gram()

    @property
    def penalty(self) -> Penalty:
        """The name of the loss: "hard", "hinge" or "squared_hinge"."""
        return self.loss.name

    @property
    def caps(self) -> Vector | None:
        """The upper bounds on α, if it has any."""
        return self.costs if self.loss.capped else None

    @cached_property
    def ridge(self) -> Vector | None:
        """The dual's own curvature in each α, if it has any."""
        return 1 / (2 * self.costs) if self.loss.ridged else None

    @cached_property
    def groups(self) -> list[Any]:
        """For each total, an index of its rows."""
        if self.group is None:
            return [slice(None)] * len(self.totals)
        return [self.group == g for g in range(len(self.totals))]

    @property
    def doubled(self) -> bool:
        """Whether the rows are the points twice over, once for each edge of a tube."""
        return self.space.base is not self.space

    @property
    def zero(self) -> Scalar:
        """0, as a float or as a rational."""
        return self.costs[0] * 0

    @property
    def no_offsets(self) -> Vector:
        """Offsets that are all 0."""
        return np.array([self.zero] * max(len(self.totals), 1))

    @cached_property
    def target_size(self) -> float:
        """The size of a typical target: 1 for a margin, and 0 if the machine has no targets."""
        sizes = abs(floats(self.targets[:: 1 + self.n // 500 | 1]))
        typical = np.partition(sizes, len(sizes) // 2)[len(sizes) // 2]
        return float(typical or abs(floats(self.targets)).max())

    def score_unit(self, norm_sq: float) -> float:
        """Return what a solver takes a score to be small or large beside, given ‖w‖²."""
        total = float(abs(floats(self.totals)).sum())
        if self.target_size or not total:
            return self.target_size or 1.0
        faintest = FAINTEST_UNIT * total * to_float(self.space.radius) ** 2
        return max(self.targetless_unit(norm_sq), faintest) or 1.0

    def targetless_unit(self, norm_sq: float) -> float:
        """Return ‖w‖²/Σα, which at the optimum is ρ less the mean slack, or 0 with no totals.

        One class takes ρ off every score. If its points lie close together, what is left is far
        smaller than ρ, and the unit is then how much their scores can differ.
        """
        total = float(abs(floats(self.totals)).sum())
        unit = norm_sq / total if total else 0.0
        return min(unit, total * self._contrast or unit) if len(self.totals) == 1 else unit

    @cached_property
    def _contrast(self) -> float:
        """How far the rows' scores differ under a w that is an uneven mean of a few rows."""
        rows = np.arange(0, self.n, 1 + self.n // PROBED_ROWS)
        shares, u = 2 + np.sin(rows), self.space.rounding
        shares /= shares.sum()
        w = self.space.combine_rows(rows, shares if u else rationals(shares))
        scores = self.space.scores(w)
        return to_float(scores.max() - scores.min() + u * abs(scores).max())

    def alpha_scale(self, alpha: Vector, unit: float) -> Any:
        """Return what a multiplier is small or large beside, given the unit of a score."""
        least = FAINTEST_ALPHA * unit / (self.space.radius**2 or 1)
        if self.caps is not None:
            return np.minimum(self.caps, max(alpha.max(), least))
        return max(alpha.max(), min(least, FAINTEST_ALPHA * unit * self.costs.min()))

    def shift_of(self, w: Vector) -> Scalar:
        """Return, exactly, what measuring rows and targets from their middle adds to b."""
        shift, origin = -rational(self.level) if self.level else 0, self.space.origin
        return shift if origin is None else shift + rationals(origin) @ rationals(w)

    def spread(self, offsets: Vector) -> Any:
        """Return each row's offset, as one number if they all have the same."""
        return offsets[0] if self.group is None else offsets[self.group]

    def sums(self, signed: Vector) -> Vector:
        """Add up a value of each row, group by group, or over all rows if there is no group."""
        return np.array([signed[rows].sum() for rows in self.groups or [slice(None)]])

    def excess(
        self, alpha: Vector, offsets: Vector, add: Callable[[Vector], Scalar] = accurate_sum
    ) -> Vector:
        """Return by how much each Σ αᵢyᵢ is above what its offset calls for."""
        signed = alpha * self.y
        sums = np.array([add(signed[rows]) for rows in self.groups or [slice(None)]])
        if self.groups:
            return np.asarray(sums - self.totals)
        return sums - offsets / self.give if self.give else self.no_offsets

    def answer_of(self, alpha: Vector) -> Answer:
        """Return the plane that α implies, with 0 for the offsets that it leaves open."""
        signed = alpha * self.y
        offsets = self.no_offsets if self.groups else self.give * self.sums(signed)
        return Answer(self.space.combine(signed), offsets, alpha)

    def shortfalls(self, w: Vector, offsets: Any) -> Vector:
        """Return z, which is positive inside the margin, or outside the tube."""
        z = self.space.scores(w) + self.spread(np.atleast_1d(offsets))
        z *= self.y
        return np.asarray(np.subtract(self.targets, z, out=z))

    def is_free(self, alpha: Vector) -> Vector:
        """Tell which multipliers lie strictly between their bounds."""
        return np.asarray((alpha > 0) & (True if self.caps is None else alpha < self.caps))

    def take(self, rows: Rows) -> "Instance":
        """Return the record of the given rows."""
        return replace(
            self,
            space=self.space.take(rows),
            y=self.y[rows],
            targets=self.targets[rows],
            costs=self.costs[rows],
            group=None if self.group is None else self.group[rows],
            target_error=self.target_error[rows]
            if np.ndim(self.target_error)
            else self.target_error,
            unrounded=None,
            statement=None,
        )

    def stated(self) -> "Statement":
        """Return the problem in its machine's own terms."""
        assert self.statement is not None
        return self.statement
