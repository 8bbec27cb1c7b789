"""Exact points of a program with any cones, or an exact proof that it has none."""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain, product

import numpy as np
from flint import fmpq

from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import (
    is_contradiction,
)
from svmqp.core.arithmetic import floats, rationals
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.programs import (
    contradictions_of,
    restricted,
    tightened,
)
from svmqp.lagrange.projection import Conflict, project
from svmqp.lagrange.running import (
    TIGHT,
    Clock,
    attempts,
    first_accuracy,
    run,
)
from svmqp.lagrange.scaling import boosted

# How far inside the curved cones an interior point is sought, relative to their coordinates.
DEPTHS = (1e-3, 1e-6, 1e-9)
# The shares of an interior point that may be mixed into a point on the edge, the least first.
SHARES = [fmpq(1, 4**k) for k in range(30, -1, -1)]
# A slack this small, relative to the largest, may be a solver's way of writing 0.
NOISE = 1e-7


class Feasible:
    """Finds exact points of one program. `conflict` is the last sign that there are none."""

    def __init__(self, program: ConicProgram, clock: Clock) -> None:
        self.program, self.clock = program, clock
        self.conflict: Conflict | None = None
        self._interior: list[Array | None] = []

    def near(self, start: Array) -> Array | None:
        """Return a feasible rational point near `start`, if one is found."""
        point = self._projected(start)
        if point is not None and not self._holds(point):
            point = self._drawn_inside(point)
        if point is None:
            sizes = np.abs(self.program.A @ floats(start) + self.program.b)
            point = self._projected(start, held=sizes <= NOISE * max(sizes.max(initial=0), NOISE))
            return point if point is not None and self._holds(point) else None
        return point

    def contradiction(self) -> Array | None:
        """Return multipliers that prove the program infeasible, if some are found."""
        fresh = []
        if self.conflict is not None:
            magnified = replace(self.program, b=self.conflict.slack)
            fresh.append(self._linear_ray(magnified, self.conflict.rows))
        found = (z for z in chain(fresh, self._plain_rays) if z is not None)
        return next((z for z in found if is_contradiction(self.program, z)), None)

    @cached_property
    def _plain_rays(self) -> Iterator[Array | None]:
        """Candidates that need no conflict. Each is made only once."""
        yield self._linear_ray(self.program, self.program.linear)
        if not self.program.linear.all():
            search = contradictions_of(self.program)
            if (start := run(search, "clarabel", TIGHT, self.clock).u) is not None:
                yield Feasible(search, self.clock).near(start)

    def _linear_ray(self, program: ConicProgram, rows: Array) -> Array | None:
        """A projection of 0 is a vertex, and so involves few constraints."""
        search = contradictions_of(restricted(program, rows))
        found = project(search, np.zeros(rows.sum()), self.clock)
        if not isinstance(found, np.ndarray):
            return None
        z = rationals(np.zeros(len(rows)))
        z[rows] = found
        return z

    def _holds(self, point: Array) -> bool:
        return bool(self.program.linear.all()) or self.program.holds(self.program.slack(point))

    def _projected(self, start: Array, held: Array | None = None) -> Array | None:
        found = project(self.program, start, self.clock, held)
        if isinstance(found, Conflict):
            self.conflict = found if held is None else self.conflict
            return None
        return found

    def _drawn_inside(self, point: Array) -> Array | None:
        """Mix in as little of a strictly feasible point as brings `point` into the cones."""
        if not self._interior:
            self._interior.append(next(self._interior_points(floats(point)), None))
        if (inner := self._interior[0]) is None:
            return None
        edge, deep = self.program.slack(point), self.program.slack(inner)
        rows = np.zeros(len(edge), dtype=bool)
        for batch in self.program.cones:
            rows[batch.rows[~batch.members(edge[batch.rows])]] = True
        broken, edge, step = restricted(self.program, rows), edge[rows], deep[rows] - edge[rows]
        place = bisect_left(SHARES, True, key=lambda share: broken.holds(edge + step * share))
        place = min(place, len(SHARES) - 1)
        return np.asarray(point + (inner - point) * SHARES[place])

    def _interior_points(self, near: Array) -> Iterator[Array]:
        for depth, program in product(DEPTHS, (self.program, boosted(self.program, near)[0])):
            inner = tightened(program, near, depth)
            answers = attempts(inner, "clarabel", first_accuracy(depth), self.clock, factors=())
            found = next((each.u for each in answers if each.u is not None), None)
            point = None if found is None else self._projected(floats(found))
            if point is not None and self._holds(point):
                yield point
