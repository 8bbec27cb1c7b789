"""Turn solvers' answers into exact points, until they enclose the optimum or show there is none.

Nothing here is trusted: `svmqp.check.conic` checks whatever is found.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np
from flint import fmpq

from svmqp.check.conic.accuracy import Estimate, breaches, objective_scale
from svmqp.check.conic.curvature import curvature_of
from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import (
    Proof,
    is_contradiction,
    lower_bound,
    rounded_outwards,
    shift_price,
)
from svmqp.check.conic.verdict import Enclosure
from svmqp.core.arithmetic import Scalar, floats, rationals, to_float
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.programs import (
    contradictions_of,
    curved_columns,
    dual_of,
    restricted,
    tightened,
)
from svmqp.lagrange.projection import Conflict, project
from svmqp.lagrange.running import (
    MAGNIFICATIONS,
    SOLVERS,
    TIGHT,
    Clock,
    Iterate,
    attempts,
    installed,
    run,
)

# How far inside the curved cones an interior point is sought, relative to their coordinates.
DEPTHS = (1e-3, 1e-6, 1e-9)
# The shares of an interior point that may be mixed into a point on the edge, the least first.
SHARES = [fmpq(1, 4**k) for k in range(30, -1, -1)]
# A slack this small, relative to the largest, may be a solver's way of writing 0.
NOISE = 1e-7
# The gap is driven this many times below `tol`, to leave room for comparing two optima.
MARGIN = 10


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
        for depth in DEPTHS:
            found = run(tightened(self.program, near, depth), "clarabel", TIGHT, self.clock)
            point = None if found.u is None else self._projected(found.u)
            if point is not None and self._holds(point):
                yield point


class Prover:
    """Keeps the best exact points that the answers offered so far have led to."""

    def __init__(
        self,
        program: ConicProgram,
        sign: int,
        tol: float,
        clock: Clock,
        solvers: Sequence[str] = (),
    ) -> None:
        self.solvers = solvers or installed(SOLVERS[:3])
        self.program, self.sign, self.tol, self.clock = program, sign, tol, clock
        self.curvature, self.proof = curvature_of(program), Proof()
        self.dual_program = dual_of(program)
        self.sources: dict[str, str] = {}
        self._primal, self._dual = Feasible(program, clock), Feasible(self.dual_program, clock)
        self._curved = curved_columns(program)
        self._lower: Scalar = None
        self._upper: Scalar = None
        self._doubted = False

    @property
    def is_done(self) -> bool:
        """Whether the bounds are tight, or a ray shows that there is no optimum."""
        proof, bounds = self.proof, rounded_outwards(self._lower, self._upper)
        if proof.contradiction is not None:
            return True
        if proof.descent is not None or self.curvature.untested:
            return proof.primal is not None
        price = 0 if proof.dual is None else to_float(shift_price(self.curvature, proof.dual[0]))
        scale = objective_scale(self.program, replace(bounds, lower=bounds.lower + price))
        return bounds.gap - price <= self.tol / MARGIN * scale  # No solve can lower the price.

    def offer(self, found: Iterate, solver: str, *, of_dual: bool = False) -> None:
        """Take what is useful from an answer to the program, or to `dual_program`."""
        self._doubted |= found.status in cp.settings.INF_OR_UNB
        if found.u is None or found.z is None or self.is_done:
            return
        if of_dual:
            u, y = -found.z[: len(self.program.q)], found.u
        else:
            u, y = found.u, np.append(rationals(found.u[self._curved]), rationals(found.z))
        self._offer_primal(u, solver)
        self._offer_dual(y if self.program.q.any() or self._curved.size else 0 * y, solver)

    def finish(self) -> Enclosure:
        """Solve further, as far as needed and possible, and return the proof for checking."""
        further = self._further_answers()
        while not (self.is_done or self.clock.is_out):
            if self._doubted or self._primal.conflict or self._dual.conflict:
                self._seek_rays()
            if self.is_done or (answer := next(further, None)) is None:
                break
            self.offer(answer[0], answer[1], of_dual=answer[2])
        if not self.is_done or (self.curvature.untested and self._doubted):
            self._seek_rays()
        return Enclosure(self.program, self.curvature, self.proof, self.sign)

    def _further_answers(self) -> Iterator[tuple[Iterate, str, bool]]:
        for solver in self.solvers:
            for program in (self.program, self.dual_program):
                for found in attempts(program, solver, TIGHT, self.clock):
                    yield found, solver, program is self.dual_program

    def _offer_primal(self, start: Array, solver: str) -> None:
        if (u := self._primal.near(start)) is not None:
            value = self.program.objective(u)
            if self._upper is None or value < self._upper:
                self._upper, self.proof = value, replace(self.proof, primal=u)
                self.sources["primal"] = solver

    def _offer_dual(self, start: Array, solver: str) -> None:
        if self.curvature.untested or (y := self._dual.near(start)) is None:
            return
        w, z = rationals(0 * self.program.q), y[len(self._curved) :]
        w[self._curved] = y[: len(self._curved)]
        value = lower_bound(self.program, self.curvature, w, z)
        if value is not None and (self._lower is None or value > self._lower):
            self._lower, self.proof = value, replace(self.proof, dual=(w, z))
            self.sources["dual"] = solver

    def _seek_rays(self) -> None:
        """A contradiction among the dual's constraints is a direction of descent."""
        if self.proof.primal is None:
            self.proof = replace(self.proof, contradiction=self._ray(self._primal))
        if self.proof.contradiction is None and self.proof.dual is None:
            ray = self._ray(self._dual) if self.proof.descent is None else None
            if ray is not None:
                self.proof = replace(self.proof, descent=ray[: len(self.program.q)])
                self._offer_primal(self._any_point, "clarabel")
        self._doubted, self._primal.conflict, self._dual.conflict = False, None, None

    @cached_property
    def _any_point(self) -> Array:
        aimless = replace(self.program, P=0 * self.program.P, q=0 * self.program.q)
        found = run(aimless, "clarabel", TIGHT, self.clock).u
        return 0 * self.program.q if found is None else found

    def _ray(self, side: Feasible) -> Array | None:
        return next((z for z in _rays(side) if is_contradiction(side.program, z)), None)


def estimate(
    program: ConicProgram, tol: float, clock: Clock, solvers: Sequence[str] = ()
) -> Estimate | None:
    """Solve tightly, and again around that answer. This proves nothing.

    It is the lowest value at a nearly feasible point that some solver calls optimal.
    """
    for solver in solvers or installed(SOLVERS[:3]):
        found, statuses = [], set()
        for answer in attempts(program, solver, TIGHT, clock, MAGNIFICATIONS[:1]):
            statuses.add(answer.status)
            if answer.u is not None and answer.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE):
                u, point = rationals(answer.u), floats(answer.u)
                outside = breaches(program, floats(program.slack(u)), point)
                if outside.max(initial=0) <= tol / MARGIN:
                    found.append(Estimate(to_float(program.objective(u)), point))
        if cp.UNBOUNDED in statuses or (cp.INFEASIBLE in statuses and not found):
            return Estimate(-np.inf if cp.UNBOUNDED in statuses else np.inf, 0 * program.q)
        if found:
            return min(found, key=lambda each: each.value)
    return None


def _rays(side: Feasible) -> Iterator[Array]:
    """Propose contradictions: among the linear rows as magnified and as they are, then all rows.

    A projection of 0 is a vertex, and so involves few constraints.
    """
    program, clock = side.program, side.clock
    linear = [(program, program.linear)]
    if side.conflict is not None:
        linear.insert(0, (replace(program, b=side.conflict.slack), side.conflict.rows))
    for whole, rows in linear:
        search = contradictions_of(restricted(whole, rows))
        if isinstance(found := project(search, np.zeros(rows.sum()), clock), np.ndarray):
            z = rationals(np.zeros(len(rows)))
            z[rows] = found
            yield z
    if not program.linear.all():
        search = contradictions_of(program)
        start = run(search, "clarabel", TIGHT, clock).u
        if start is not None and (inside := Feasible(search, clock).near(start)) is not None:
            yield inside
