"""The set {x : Ax = Ax₀, 0 ≤ x ≤ caps} around a known point x₀, in rationals or in float64."""

from abc import ABC, abstractmethod

import numpy as np
from flint import fmpq

from svmqp.core.arithmetic import Vector, flint_entries, flint_matrix, zeros_like
from svmqp.errors import NotCertifiedError

# In float64, a move smaller than this share of an entry's range is the LP solver's own tolerance.
LP_NOISE = 1e-6


class Polytope(ABC):
    """A bounded set of multipliers. `equations` has independent rows, and `caps` may be None."""

    def __init__(self, equations: Vector, start: Vector, caps: Vector | None) -> None:
        self.equations, self.start, self.caps = equations, start, caps
        self.at_zero = np.asarray(start == 0)
        self.at_cap = np.zeros(len(start), bool) if caps is None else np.asarray(start == caps)

    @abstractmethod
    def lowest(self, cost: Vector) -> Vector:
        """Return a point that minimises cost·x, for a cost of integers."""

    @abstractmethod
    def _rank(self, columns: Vector) -> int:
        """Return the rank of some columns of the equations."""

    def is_point(self) -> bool:
        """Tell whether x₀ is alone: no entry can leave a bound, and the others are determined."""
        free = ~self.at_zero & ~self.at_cap
        if free.any() and self._rank(self.equations[:, free]) < np.count_nonzero(free):
            return False
        point = self.lowest(self.at_cap.astype(int) - self.at_zero)
        return bool((point == self.start)[~free].all())

    def sometimes_positive(self) -> Vector:
        """Tell which entries are positive at some point."""
        seen = ~self.at_zero
        while not seen.all():
            new = np.asarray(self.lowest(seen - 1) > 0) & ~seen
            if not new.any():
                break
            seen = seen | new
        return seen

    def floors(self, enough: Vector) -> Vector:
        """Return each entry's least value, or any value of it that is no more than `enough`."""
        least = self.start
        while (high := np.asarray(least > enough)).any():
            least = np.minimum(least, self.lowest(high.astype(int)))
            if np.array_equal(least > enough, high):
                break
        for entry in np.flatnonzero(least > enough):
            if least[entry] > enough[entry]:
                cost = (np.arange(len(least)) == entry).astype(int)
                least = np.minimum(least, self.lowest(cost))
        return least


class LonePoint(Polytope):
    """A set that is known to hold x₀ alone."""

    def __init__(self, start: Vector, caps: Vector | None) -> None:
        super().__init__(np.empty((0, len(start))), start, caps)

    def lowest(self, cost: Vector) -> Vector:
        return self.start

    def _rank(self, columns: Vector) -> int:
        return int(columns.shape[1])

    def floors(self, enough: Vector) -> Vector:
        return self.start


class RationalPolytope(Polytope):
    """Searched by the simplex method with Bland's rule, which cannot cycle."""

    def __init__(self, equations: Vector, start: Vector, caps: Vector | None) -> None:
        reduced, rank = flint_matrix(equations).rref()
        super().__init__(flint_entries(reduced)[:rank], start, caps)
        self._table, self._point = self.equations.copy(), start.copy()
        self._basis = np.argmax(self._table != 0, axis=1)

    def _rank(self, columns: Vector) -> int:
        return int(flint_matrix(columns).rank())

    def lowest(self, cost: Vector) -> Vector:
        cost = zeros_like(self.start) + cost.astype(object)
        while True:
            priced = np.flatnonzero(cost[self._basis])
            slopes = cost - cost[self._basis[priced]] @ self._table[priced]
            can_rise = True if self.caps is None else self._point < self.caps
            useful = ((slopes < 0) & can_rise) | ((slopes > 0) & (self._point > 0))
            if not useful.any():
                return self._point.copy()
            entry = int(np.argmax(useful))
            self._move(entry, 1 if slopes[entry] < 0 else -1)

    def _move(self, entry: int, sign: int) -> None:
        """Move one entry until it, or an entry of the basis, meets a bound."""
        change = zeros_like(self.start)
        change[self._basis], change[entry] = -sign * self._table[:, entry], fmpq(sign)
        stops = [(-self._point[j] / change[j], j) for j in np.flatnonzero(change < 0)]
        if self.caps is not None:
            room = self.caps - self._point
            stops += [(room[j] / change[j], j) for j in np.flatnonzero(change > 0)]
        length, stop = min(stops)
        self._point = self._point + length * change
        if stop != entry:
            row = int(np.argmax(self._basis == stop))
            pivot = self._table[row] / self._table[row, entry]
            self._table -= np.outer(self._table[:, entry], pivot)
            self._table[row], self._basis[row] = pivot, entry


class FloatPolytope(Polytope):
    """Searched by HiGHS, in moves from x₀, so that x₀ is feasible whatever the rounding."""

    def _rank(self, columns: Vector) -> int:
        return int(np.linalg.matrix_rank(columns, tol=LP_NOISE**1.5))

    def lowest(self, cost: Vector) -> Vector:
        from scipy.optimize import linprog

        caps = np.full(len(cost), np.inf) if self.caps is None else self.caps
        unit = np.minimum(caps, self.start.max() or np.inf)
        equations = self.equations * (unit / np.median(unit))
        bounds = np.column_stack([-self.start / unit, (caps - self.start) / unit])
        result = linprog(cost, A_eq=equations, b_eq=np.zeros(len(equations)), bounds=bounds)
        if not result.success:
            raise NotCertifiedError(f"The set of optimal α could not be searched: {result.message}")
        point = np.where(result.x - bounds[:, 0] > LP_NOISE, self.start + unit * result.x, 0.0)
        return np.where(abs(result.x) > LP_NOISE, point, self.start)
