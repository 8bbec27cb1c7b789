"""A machine in its own terms, and the one place that turns it into the per-row record."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from svmqp.core.arithmetic import (
    PIECE_ROWS,
    Matrix,
    Rows,
    Scalar,
    Vector,
    floats,
    rational,
)
from svmqp.core.doubled_space import DoubledSpace
from svmqp.core.instance import Instance, Loss, Unrounded
from svmqp.core.space import Space

# Very many targets share the largest one's rounding error, if that is within this factor of the
# mean. The scores' own allowance is then of the same size.
ALIKE = 64


@dataclass(frozen=True)
class Machine:
    """How a machine's points become rows.

    Attributes
    ----------
    tube
        Whether y holds real targets. Each point is then two rows: one for each edge of the tube.
    margin
        Otherwise, every row's target.
    shares
        Each group's total, as a share of νS. Two groups are the signs −1 and +1.
    unknowns
        The machine's own unknowns beside w, and what each adds to each group's offset.
    """

    name: str
    tube: bool = False
    margin: int = 0
    shares: tuple[Fraction, ...] = (Fraction(0),)
    unknowns: tuple[tuple[str, tuple[int, ...]], ...] = (("b", (1,)),)

    def offsets(self, values: Mapping[str, Any]) -> Vector | None:
        """Return the offsets that named unknowns make, or None if one of them is missing."""
        if any(values.get(name) is None for name, _ in self.unknowns):
            return None
        parts = [[sign * values[name] for sign in signs] for name, signs in self.unknowns]
        return np.asarray(np.sum(parts, axis=0))

    def named(self, offsets: Any) -> dict[str, Any]:
        """Undo `offsets`."""
        return {
            name: sum(sign * each for sign, each in zip(signs, offsets, strict=True)) / len(signs)
            for name, signs in self.unknowns
        }


_HALVES = (Fraction(-1, 2), Fraction(1, 2))
SVM = Machine("svm", margin=1)
SVR = Machine("svr", tube=True)
NU_SVM = Machine("nu_svm", shares=_HALVES, unknowns=(("b", (1, 1)), ("rho", (1, -1))))
NU_SVR = Machine(
    "nu_svr", tube=True, shares=_HALVES, unknowns=(("b", (1, 1)), ("epsilon", (-1, 1)))
)
ONE_CLASS = Machine("one_class", shares=(Fraction(1),), unknowns=(("rho", (-1,)),))


@dataclass(frozen=True, eq=False)
class Statement:
    """A machine's data, point by point, as the textbook has it. The builders read only this.

    Attributes
    ----------
    y, costs
        Each point's label as ±1 or its target, and its own C.
    budget
        ν times the sum of the costs. It stays as it is when points are left out.
    give
        None for a free b. Otherwise b costs b²/(2·give), and 0 means that there is no b.
    level
        What has been taken off every target.
    """

    machine: Machine
    points: Space
    y: Vector
    costs: Vector
    loss: Loss
    epsilon: Scalar = 0
    budget: Scalar = 0
    give: Scalar = None
    level: Scalar = 0
    unrounded: Unrounded | None = field(default=None, repr=False)

    @property
    def n(self) -> int:
        """The number of points."""
        return len(self.y)

    @property
    def X(self) -> Matrix:
        """The points, or under a kernel features Φ with K = ΦΦᵀ."""
        return self.points.factor().features

    @property
    def copies(self) -> int:
        """The number of rows that each point becomes. Row k·n + i is copy k of point i."""
        return 2 if self.machine.tube else 1

    @property
    def movable(self) -> bool:
        """Whether moving every point alike changes nothing but b."""
        return self.give is None and not sum(self.machine.shares)

    def take(self, points: Rows) -> "Statement":
        """Return the same machine on some of its points."""
        space, y, costs = self.points.take(points), self.y[points], self.costs[points]
        return replace(self, points=space, y=y, costs=costs, unrounded=None)

    def centred(self) -> "Statement":
        """Measure far points, and real targets, from their middle, where that changes only b."""
        if not self.movable:
            return self
        middle = np.median(self.y[:: 1 + self.n // 1000]) if self.machine.tube else 0
        return self.moved(self.points.centred(), float(middle))

    def moved(self, points: Space, level: Scalar) -> "Statement":
        """Return the machine on another view of its points, with `level` off its targets."""
        y = self.y - level if level else self.y
        return replace(self, points=points, y=y, level=self.level + level if level else self.level)

    def _target_error(self) -> Any:
        """Rounded are y less its level, ε, and their difference."""
        error = 2 * self.points.rounding * (abs(self.y) + self.epsilon)
        alike = self.n > PIECE_ROWS and error.max() <= ALIKE * error.mean()
        return error.max() if alike else _twice(error)

    def rows(self) -> Instance:
        """Return the per-row record."""
        u, zero = self.points.rounding, self.costs[0] * 0
        space, y, costs, unrounded = self.points, self.y, self.costs, self.unrounded
        targets: Vector = np.broadcast_to(zero + self.machine.margin, self.n)
        error: Any = 0
        if self.machine.tube:
            signs = np.array([zero + 1, zero - 1], np.int8 if u and self.n > PIECE_ROWS else None)
            space, y = DoubledSpace(space), np.repeat(signs, self.n)
            targets, costs = np.concatenate([self.y, -self.y]) - self.epsilon, _twice(costs)
            error = self._target_error() if u else 0
            unrounded = unrounded and replace(unrounded, cost=partial(_of_both, unrounded))
        totals = totals_of(self.machine, self.budget, self.give)
        group = np.asarray(y > 0).view(np.uint8) if len(totals) > 1 else None
        return Instance(
            space,
            y,
            targets,
            costs,
            self.loss,
            floats(totals) if u else totals,
            group,
            self.give or zero,
            error,
            self.level,
            unrounded,
            self,
        )


def totals_of(machine: Machine, budget: Scalar, give: Scalar) -> Vector:
    """Return each group's total, exactly. Only a free b makes any group."""
    exact, shares = rational(budget), machine.shares if give is None else ()
    return np.array([exact * each.numerator / each.denominator for each in shares], dtype=object)


def _twice(values: Vector) -> Vector:
    """One number that stands for all the rows stays one number."""
    if values.strides == (0,):
        return np.broadcast_to(values[0], 2 * len(values))
    return np.concatenate([values, values])


def _of_both(points: Unrounded, chosen: Vector) -> Scalar:
    return sum(points.cost(half) for half in chosen.reshape(2, -1))
