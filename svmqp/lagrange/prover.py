"""Turn solvers' answers into exact points, until they enclose the optimum or show there is none.

Nothing here is trusted: `svmqp.check.conic` checks whatever is found.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property

import cvxpy as cp
import numpy as np

from svmqp.check.conic.accuracy import Estimate, breaches, objective_scale
from svmqp.check.conic.curvature import curvature_of
from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import (
    Proof,
    lower_bound,
    rounded_outwards,
    shift_price,
)
from svmqp.check.conic.verdict import ProposedProof
from svmqp.core.arithmetic import Scalar, floats, rationals, to_float
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.feasible import Feasible
from svmqp.lagrange.programs import (
    curved_columns,
    dual_of,
)
from svmqp.lagrange.projection import TooLongError
from svmqp.lagrange.running import (
    MAGNIFICATIONS,
    SOLVERS,
    TIGHT,
    Clock,
    Returned,
    around,
    attempts,
    first_accuracy,
    installed,
    run,
)

# The gap is driven this many times below `tol`, to leave room for comparing two optima.
MARGIN = 10
# Solves that start from the best exact point, each time that a solver's other attempts are spent.
RESTARTS = 2

# An iterate, its solver, and whether it answers the dual.
Offer = tuple[Returned, str, bool]


class PointFinder:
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
        self._doubted = self._gave_up = False

    @property
    def is_done(self) -> bool:
        """Whether the bounds are tight, or a ray shows that there is no optimum."""
        proof, bounds = self.proof, rounded_outwards(self._lower, self._upper)
        if proof.contradiction is not None or self._gave_up:
            return True
        if proof.descent is not None or self.curvature.untested:
            return proof.primal is not None
        price = 0 if proof.dual is None else to_float(shift_price(self.curvature, proof.dual[0]))
        scale = objective_scale(self.program, replace(bounds, lower=bounds.lower + price))
        return bounds.gap - price <= self.tol / MARGIN * scale  # No solve can lower the price.

    def offer(self, found: Returned, solver: str, *, of_dual: bool = False) -> None:
        """Take what is useful from an answer to the program, or to `dual_program`."""
        self._doubted |= found.status in cp.settings.INF_OR_UNB
        if found.u is None or found.z is None or self.is_done:
            return
        if of_dual:
            u, y = -found.z[: len(self.program.q)], found.u
        else:
            u, y = found.u, np.append(rationals(found.u[self._curved]), rationals(found.z))
        with self._within_limits():
            self._offer_primal(u, solver)
            self._offer_dual(y if self.program.q.any() or self._curved.size else 0 * y, solver)

    def finish(self) -> ProposedProof:
        """Solve further, as far as needed and possible, and return the proof for checking."""
        with self._within_limits():
            for found, solver, of_dual in self._while_needed(self._further_answers()):
                self.offer(found, solver, of_dual=of_dual)
            if not self.is_done or (self.curvature.untested and self._doubted):
                self._seek_rays()
        return ProposedProof(self.program, self.curvature, self.proof, self.sign)

    def _while_needed(self, answers: Iterator[Offer]) -> Iterator[Offer]:
        """Before each further solve, follow up any sign that there is no optimum."""
        while not (self.is_done or self.clock.is_out):
            if self._doubted or self._primal.conflict or self._dual.conflict:
                self._seek_rays()
            if self.is_done or (answer := next(answers, None)) is None:
                return
            yield answer

    @contextmanager
    def _within_limits(self) -> Iterator[None]:
        try:
            yield
        except TooLongError:
            self._gave_up = True

    def _further_answers(self) -> Iterator[Offer]:
        for solver in self.solvers:
            for program in (self.program, self.dual_program):
                for found in attempts(program, solver, first_accuracy(self.tol), self.clock):
                    yield found, solver, program is self.dual_program
                for _ in range(RESTARTS):
                    if (best := self.proof.primal) is not None:
                        yield around(self.program, best, solver, self.clock), solver, False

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
            self.proof = replace(self.proof, contradiction=self._primal.contradiction())
        if self.proof.contradiction is None and self.proof.dual is None:
            ray = self._dual.contradiction() if self.proof.descent is None else None
            if ray is not None:
                self.proof = replace(self.proof, descent=ray[: len(self.program.q)])
                self._offer_primal(self._any_point, "clarabel")
        self._doubted = False
        self._primal.conflict = self._dual.conflict = None

    @cached_property
    def _any_point(self) -> Array:
        aimless = replace(self.program, P=0 * self.program.P, q=0 * self.program.q)
        found = run(aimless, "clarabel", TIGHT, self.clock).u
        return 0 * self.program.q if found is None else found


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
