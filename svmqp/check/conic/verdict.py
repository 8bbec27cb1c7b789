"""Every requirement of a verdict on a general convex problem."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.check.condition import Condition
from svmqp.check.conic.accuracy import (
    breaches,
    error_bound,
    farthest,
    objective_scale,
    relative,
    rounding_behind,
    rounding_effect,
)
from svmqp.check.conic.curvature import LARGEST_BLOCK, Curvature, implied_convexity
from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import Bounds, Proof, enclose
from svmqp.check.evidence import Evidence
from svmqp.core.arithmetic import UNIT, Rows, Vector, floats, rationals, to_float
from svmqp.render import number

GAP, EXPRESSIONS = "gap", "expressions"
NOT_SEMIDEFINITE = (
    "a quad_form's matrix is not proved semidefinite as stored. Rounding may have made it "
    f"indefinite, or it couples over {LARGEST_BLOCK:,} unknowns. Write sum_squares of a factor, or "
    "bound the variables"
)
NO_POINT = (
    "no exactly feasible point of {} was found. There may be none, or none strictly inside the "
    "curved constraints. Or some constraints repeat others up to rounding, or the point's exact "
    "entries are too long to compute"
)


@dataclass(frozen=True, repr=False)
class ConicCertificate(Evidence):
    """What is proved about a cvxpy problem.

    Attributes
    ----------
    conditions
        The requirements of the verdict.
    lower, upper
        The optimum lies between them, whether or not the verdict is `ok`. Both are the same
        infinity for a problem that is proved infeasible or unbounded.
    gap, relative_gap
        A bound on their difference, and that bound over the optimum's size.
    """

    conditions: tuple[Condition, ...]
    lower: float
    upper: float
    gap: float
    relative_gap: float
    arithmetic: str = "exact"
    notes: tuple[str, ...] = ()

    @property
    def requirements(self) -> tuple[Condition, ...]:
        return self.conditions

    @property
    def reason(self) -> str:
        """Why the problem is not verified. A failure with a note of its own is told by that."""
        return "" if self.ok else self.failures[0].note or self.failures[0].failure()

    def evidence(self) -> list[Any]:
        plain = tuple(each if each.ok else replace(each, note="") for each in self.conditions)
        return Evidence.evidence(replace(self, conditions=plain))


@dataclass(frozen=True, eq=False)
class ProposedProof:
    """A program with a proposed proof. The user's objective is `sign` times the program's."""

    program: ConicProgram
    curvature: Curvature
    proof: Proof
    sign: int = 1

    @cached_property
    def bounds(self) -> Bounds:
        """What the proof establishes about the program's optimum."""
        return enclose(self.program, self.curvature, self.proof)

    @property
    def stated(self) -> Bounds:
        """The bounds on the user's objective."""
        return self.bounds.times(self.sign)

    @property
    def scale(self) -> float:
        """What errors in the objective are relative to."""
        return objective_scale(self.program, self.bounds)

    @property
    def is_zero(self) -> bool:
        """Whether the optimum cannot be told from 0, so that `scale` is not its size."""
        return self.scale > max(-self.bounds.lower, self.bounds.upper) > -math.inf

    @property
    def relative_gap(self) -> float:
        """The gap over the optimum's size."""
        return relative(self.bounds.gap, self.scale)

    @cached_property
    def point(self) -> Vector | None:
        """The nearest floats to the proof's primal point, if that is feasible."""
        found = self.proof.primal is not None and math.isfinite(self.bounds.upper)
        return floats(self.proof.primal) if found else None  # type: ignore[arg-type]

    @cached_property
    def multipliers(self) -> tuple[Vector, Vector] | None:
        """The nearest floats to the proof's (w, z), if those are feasible."""
        if self.proof.dual is None or not math.isfinite(self.bounds.lower):
            return None
        return floats(self.proof.dual[0]), floats(self.proof.dual[1])

    @property
    def blur(self) -> float:
        """About the most that rounding, of the data or of the point, changes the objective by."""
        if self.point is None:
            return 0.0
        z = 0 * self.program.b if self.multipliers is None else self.multipliers[1]
        return rounding_effect(self.program, self.point, z)

    @property
    def fragility(self) -> float | None:
        """The change in b, or in q, that defeats the proof's ray, if it is as small as rounding."""
        if self.bounds.lower == math.inf and self.proof.contradiction is not None:
            return rounding_behind(self.program.b, self.proof.contradiction)
        if self.bounds.upper == -math.inf and self.proof.descent is not None:
            return rounding_behind(self.program.q, self.proof.descent)
        return None

    def status(self, tol: float) -> str:
        """Return what is proved: "optimal", "infeasible", "unbounded" or "unknown"."""
        if self.bounds.has_no_optimum:
            return "infeasible" if self.bounds.lower > 0 else "unbounded"
        return "optimal" if self.relative_gap <= tol else "unknown"

    def conditions(self, tol: float, whose: str, ray: str) -> list[Condition]:
        """Require a tight enclosure. `ray` tells of the ray, if one shows there is no optimum."""
        if self.bounds.has_no_optimum:
            return [
                _fact("optimum", "there is one", False, f"{whose} is {self.status(tol)}: {ray}")
            ]
        feasible, dual = self.point is not None, f"{whose}'s Lagrange dual"
        return [
            _fact("convexity", "P ⪰ 0", not self.curvature.untested, NOT_SEMIDEFINITE),
            _fact("primal point", "Au + b ∈ K exactly", feasible, NO_POINT.format(whose)),
            _fact(
                "dual point",
                "Pw + q = Aᵀz, z ∈ K* exactly",
                self.multipliers is not None,
                NO_POINT.format(dual),
            ),
            Condition(GAP, "(upper − lower) / |p*|", self.relative_gap, tol),
        ]

    def agreement(self, objective: float, slack: Vector, rows: Vector, tol: float) -> Condition:
        """Require that the user's own expressions, evaluated at `point`, match the program.

        `objective` is in the program's sense, and `slack` counts on the marked `rows`.
        """
        assert self.point is not None
        apart = farthest(objective, self.bounds) - self.bounds.gap - self.blur
        outside = breaches(self.program, slack, self.point, rows).max(initial=0)
        residual = max(relative(apart, self.scale), float(outside))
        cause = (
            "the expressions as written do not agree with cvxpy's standard form of them, which "
            f"the bounds are about (by {number(residual, 2)}). An atom may be approximated"
        )
        note = "" if residual <= tol else cause
        return Condition(EXPRESSIONS, "yours agree at the point", residual, tol, note=note)

    def nearness(
        self, solved: ConicProgram, own: Vector, groups: Sequence[Rows], tol: float
    ) -> list[Condition]:
        """Require that a solver's `own` answer to the program, or to its dual, is near the proof's.

        The dual's unknowns are w on the columns that P uses, then z. `groups` are the variables.
        """
        assert self.point is not None
        assert self.multipliers is not None
        exact, u, sign, best = rationals(own), floats(own), 1, self.point
        if solved is not self.program:
            curved = np.diff(self.program.P.indptr) > 0
            best = np.append(self.multipliers[0][curved], self.multipliers[1])
            u, sign = np.zeros(len(curved)), -1
            u[curved] = floats(own[: curved.sum()])
        apart = farthest(sign * to_float(solved.objective(exact)), self.bounds)
        outside = breaches(solved, floats(solved.slack(exact)), best).max(initial=0)
        root = math.sqrt(tol)
        found = [
            Condition("value", "is the proved optimum", relative(apart, self.scale), root),
            Condition("point", "is feasible", float(outside), root),
        ]
        if self._mu.any():
            distance = max(self._distance(u, columns, root) for columns in groups)
            found.append(Condition("minimiser", "is the proved one", distance, root))
        return found

    def errors(self, pickers: Sequence[Any], own: Vector) -> list[float]:
        """Bound ‖picker·(`point` − u*)‖ for each picker, which uses only the columns `own`."""
        if self.point is None or not self._mu.any():
            return [math.inf] * len(pickers)
        both = self._mu, implied_convexity(self.program, self._mu, own)
        return [
            min(error_bound(picker, mu, self.bounds.gap) for mu in both)
            + 4 * UNIT * float(np.sum(abs(picker) @ np.abs(self.point)))
            for picker in pickers
        ]

    @cached_property
    def _mu(self) -> Vector:
        shift = self.curvature.shift
        return np.zeros(len(shift)) if self.curvature.untested or np.any(shift > 0) else -shift

    def _distance(self, u: Vector, columns: Rows, root: float) -> float:
        """Return how far u provably is from u*, on the strongly convex ones of these columns."""
        assert self.point is not None
        columns = columns[self._mu[columns] > 0]
        if not columns.size:
            return 0.0
        doubt = math.sqrt(2 * self.bounds.gap / self._mu[columns].min())
        best, apart, unit = (
            float(np.linalg.norm(each[columns]))
            for each in (self.point, u - self.point, self.program.units)
        )
        return relative(apart - doubt, best if best > doubt + root**2 * unit else max(best, unit))


def answered(solver: str, form: str, status: str) -> Condition:
    """Return the failure of a solver that gave no values."""
    cause = f"{solver} gave no answer to the {form} ({status})"
    return _fact(f"{solver}'s {form}", "has an answer", False, cause)


def timed_out(limit: float | None) -> Condition:
    """Return the failure that explains the others when time ran out."""
    return _fact("time", "is enough", False, f"the time limit of {number(limit)} s ran out")


def renamed(conditions: Sequence[Condition], prefix: str) -> list[Condition]:
    """Return the conditions with `prefix` before each name."""
    return [replace(each, name=f"{prefix} {each.name}") for each in conditions]


def _fact(name: str, statement: str, holds: bool, cause: str) -> Condition:
    return Condition(name, statement, 0.0 if holds else math.inf, 0.0, note="" if holds else cause)
