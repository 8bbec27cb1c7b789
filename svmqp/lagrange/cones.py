"""The cones of a standard form: their duals for cvxpy, and a point's distance from them.

A `Cone` is a batch of cones of one kind and size. Each line of `rows` lists where one cone's
coordinates lie in a longer vector. Distances are relative: coordinate i may move by τ·sizeᵢ, and
the distance is the least τ that reaches the cone.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import ClassVar

import cvxpy as cp
import numpy as np

from svmqp.check.conic.cones import Batch, Kind
from svmqp.lagrange.arrays import Array, flat, ratio

# The distance is bracketed by these powers of 2: far below rounding, and far above any tolerance.
DISTANCE_EXPONENTS = (-70.0, 30.0)
# Halvings of that bracket. They leave the distance at most 0.5% too large.
BISECTIONS = 14


@dataclass(frozen=True, eq=False)
class Cone:
    """The base of all cones. `alpha` holds a power cone's exponents, and is otherwise empty."""

    rows: Array
    alpha: Array
    kind: ClassVar[Kind]

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        """State that each line of `v` is in the cone."""
        raise NotImplementedError

    def multipliers(self, constraints: list[cp.Constraint]) -> Array:
        """Return the multipliers of solved `constraints`, laid out like `rows`."""
        values = flat(each.value for each in constraints[0].dual_variables)
        return values.reshape(self.rows.shape, order="F")

    def contains(self, v: Array) -> Array:
        """Return whether each line of `v` is in the cone."""
        raise NotImplementedError

    def deepest(self, v: Array, room: Array) -> Array:
        """Return a point within `room` of `v` that is in the cone if any such point is."""
        raise NotImplementedError

    def twist(self) -> tuple[Array, Array]:
        """Return (order, factor): z is in the dual cone when factor·z[order] is in the cone."""
        return np.arange(self.rows.shape[1]), np.ones(self.rows.shape)

    def nearest(self, v: Array, size: Array) -> tuple[Array, Array]:
        """Return each line's distance from the cone, and the point of the cone that it reaches."""
        with np.errstate(all="ignore"):
            inside = self.contains(v)
            if inside.all():
                return np.zeros(len(v)), v
            low, high = (np.full(len(v), exponent) for exponent in DISTANCE_EXPONENTS)
            for _ in range(BISECTIONS):
                middle = (low + high) / 2
                reached = self.contains(self.deepest(v, size * np.exp2(middle)[:, None]))
                low, high = np.where(reached, low, middle), np.where(reached, middle, high)
            distance = np.where(inside, 0, np.exp2(high))
            return distance, self.deepest(v, size * distance[:, None])

    def dual_nearest(self, z: Array, size: Array) -> tuple[Array, Array]:
        """Do as `nearest` does, for the dual cone."""
        order, factor = self.twist()
        distance, point = self.nearest(factor * z[:, order], np.abs(factor) * size[:, order])
        return distance, (point / factor)[:, np.argsort(order)]

    def dual_constraints(self, z: cp.Expression) -> list[cp.Constraint]:
        """State that the long vector `z` is in the dual cone."""
        order, factor = self.twist()
        lines = _lines(z, self.rows[:, order])
        return self.constraints(lines if np.all(factor == 1) else cp.multiply(factor, lines))


class Origin(Cone):
    """{0}, for equalities. Its dual is the whole line."""

    kind = Kind.ORIGIN

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        return [v == 0]

    def multipliers(self, constraints: list[cp.Constraint]) -> Array:
        return -super().multipliers(constraints)

    def nearest(self, v: Array, size: Array) -> tuple[Array, Array]:
        return ratio(v, size)[:, 0], np.zeros_like(v)

    def dual_nearest(self, z: Array, size: Array) -> tuple[Array, Array]:
        return np.zeros(len(z)), z

    def dual_constraints(self, z: cp.Expression) -> list[cp.Constraint]:
        return []


class HalfLine(Cone):
    """s ≥ 0, for inequalities. It is its own dual."""

    kind = Kind.HALF_LINE

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        return [v >= 0]

    def nearest(self, v: Array, size: Array) -> tuple[Array, Array]:
        return ratio(np.minimum(v, 0), size)[:, 0], np.maximum(v, 0)


class SecondOrder(Cone):
    """(t, x) with ‖x‖ ≤ t. It is its own dual."""

    kind = Kind.SECOND_ORDER

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        return [cp.SOC(v[:, 0], v[:, 1:], axis=1)]

    def contains(self, v: Array) -> Array:
        return np.asarray(np.linalg.norm(v[:, 1:], axis=1) <= v[:, 0])

    def deepest(self, v: Array, room: Array) -> Array:
        return _raised_and_shrunk(v, room, 1)


class Rotated(Cone):
    """(t, u, x) with ‖x‖² ≤ 2tu and t, u ≥ 0. It is its own dual."""

    kind = Kind.ROTATED

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        rest = cp.hstack([v[:, :1] - v[:, 1:2], np.sqrt(2) * v[:, 2:]])
        return [cp.SOC(v[:, 0] + v[:, 1], rest, axis=1)]

    def multipliers(self, constraints: list[cp.Constraint]) -> Array:
        z = super().multipliers(constraints)
        return np.column_stack([z[:, 0] + z[:, 1], z[:, 0] - z[:, 1], np.sqrt(2) * z[:, 2:]])

    def contains(self, v: Array) -> Array:
        t, u = v[:, 0], v[:, 1]
        return np.asarray((t >= 0) & (u >= 0) & (np.sum(v[:, 2:] ** 2, axis=1) <= 2 * t * u))

    def deepest(self, v: Array, room: Array) -> Array:
        return _raised_and_shrunk(v, room, 2)


class Exponential(Cone):
    """The closure of (x, y, z) with y·exp(x/y) ≤ z and y > 0."""

    kind = Kind.EXPONENTIAL

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        return [cp.ExpCone(v[:, 0], v[:, 1], v[:, 2])]

    def contains(self, v: Array) -> Array:
        x, y, z = v.T
        face = (y == 0) & (x <= 0) & (z >= 0)
        return np.asarray(face | ((y > 0) & (y * np.exp(x / y) <= z)))

    def deepest(self, v: Array, room: Array) -> Array:
        x, y = v[:, 0] - room[:, 0], v[:, 1]
        best_y = np.clip(np.maximum(x, 0), y - room[:, 1], y + room[:, 1])  # ∂/∂y = 0 at y = x
        return np.column_stack([x, best_y, v[:, 2] + room[:, 2]])

    def twist(self) -> tuple[Array, Array]:
        return np.array([1, 0, 2]), np.tile([-1, -1, np.e], (len(self.rows), 1))


class Power(Cone):
    """(w, z) with |z| ≤ Π wᵢ^αᵢ and w ≥ 0."""

    kind = Kind.POWER

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        if self.alpha.shape[1] == 2:
            return [cp.PowCone3D(v[:, 0], v[:, 1], v[:, 2], self.alpha[:, 0])]
        return [cp.PowConeND(v[:, :-1], v[:, -1], self.alpha, axis=1)]

    def contains(self, v: Array) -> Array:
        w = v[:, :-1]
        mean = np.prod(np.abs(w) ** self.alpha, axis=1)
        return np.asarray(np.all(w >= 0, axis=1) & (np.abs(v[:, -1]) <= mean))

    def deepest(self, v: Array, room: Array) -> Array:
        return _raised_and_shrunk(v, room, self.alpha.shape[1])

    def twist(self) -> tuple[Array, Array]:
        factor = np.column_stack([1 / self.alpha, np.ones(len(self.rows))])
        return np.arange(self.rows.shape[1]), factor


class Semidefinite(Cone):
    """Matrices whose symmetric part is PSD. The dual holds the symmetric ones among them."""

    kind = Kind.SEMIDEFINITE

    @property
    def order(self) -> int:
        """The number of rows of each matrix."""
        return int(np.sqrt(self.rows.shape[1]))

    def constraints(self, v: cp.Expression) -> list[cp.Constraint]:
        shape = (self.order, self.order)
        return [cp.reshape(v[i], shape, order="C") >> 0 for i in range(len(self.rows))]

    def multipliers(self, constraints: list[cp.Constraint]) -> Array:
        return np.array([np.ravel(constraint.dual_value) for constraint in constraints])

    def nearest(self, v: Array, size: Array) -> tuple[Array, Array]:
        if not np.isfinite(v).all():
            return np.full(len(v), np.inf), v
        V = v.reshape(-1, self.order, self.order)
        V = (V + V.mT) / 2
        diagonal = size[:, :: self.order + 1]
        root = np.sqrt(np.where(diagonal > 0, diagonal, np.finfo(float).eps ** 2))
        lowest = np.linalg.eigvalsh(V / root[:, :, None] / root[:, None, :])[:, 0]
        distance = np.maximum(-lowest, 0)
        lift = (distance[:, None] * root**2)[:, :, None] * np.eye(self.order)
        return distance, (V + lift).reshape(v.shape)

    def dual_nearest(self, z: Array, size: Array) -> tuple[Array, Array]:
        distance, point = self.nearest(z, size)
        root = np.sqrt(size[:, :: self.order + 1])
        Z = z.reshape(-1, self.order, self.order)
        skew = ratio(Z - Z.mT, root[:, :, None] * root[:, None, :]).max(axis=(1, 2))
        return np.maximum(distance, skew), point


def cone_of(batch: Batch) -> Cone:
    """Return the checker's cones as cones that cvxpy can be told about."""
    kinds = {each.kind: each for each in Cone.__subclasses__()}
    return kinds[batch.kind](batch.rows, batch.alpha)


def merged(cones: Iterable[Cone]) -> list[Cone]:
    """Join the batches that have one kind and size."""
    groups = defaultdict(list)
    for cone in cones:
        groups[type(cone), cone.rows.shape[1]].append(cone)
    return [
        replace(
            group[0],
            rows=np.vstack([cone.rows for cone in group]),
            alpha=np.vstack([cone.alpha for cone in group]),
        )
        for group in groups.values()
    ]


def _lines(vector: cp.Expression, rows: Array) -> cp.Expression:
    order = rows.ravel(order="F")
    if np.array_equal(order, np.arange(order[0], order[0] + order.size)):
        picked = vector if order.size == vector.size else vector[order[0] : order[-1] + 1]
    else:
        picked = vector[order]
    return cp.reshape(picked, rows.shape, order="F")


def _raised_and_shrunk(v: Array, room: Array, raised: int) -> Array:
    """Raise the first coordinates by their room, and move the others towards zero."""
    moved: Array = v - np.clip(v, -room, room)
    moved[:, :raised] = v[:, :raised] + room[:, :raised]
    return moved
