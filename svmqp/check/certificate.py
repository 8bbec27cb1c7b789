"""The record of a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from svmqp.check.condition import Condition
from svmqp.check.evidence import Evidence
from svmqp.core.arithmetic import to_float

CONVEXITY = "convexity"


@dataclass(frozen=True, repr=False)
class Certificate(Evidence):
    """What the data proves about one candidate answer.

    Attributes
    ----------
    conditions
        The five KKT conditions.
    proofs
        The other requirements: the gap, the errors of w and of the scores, b, and convexity.
    own
        If the answer was polished, the requirements on the solver's own answer.
    lower, upper
        The optimal objective lies between them. They are `Fraction`s in exact mode.
    primal_objective, dual_objective
        The two objectives as plainly computed, which prove nothing.
    gap, relative_gap
        A bound on the duality gap, and that bound over `objective_unit`.
    objective_unit
        What the gap is measured against: |`upper`|, with a floor if the optimum has w = 0.
    w_error
        A bound on ‖w − w*‖.
    score_error
        A bound on how far any training score is from that of an optimum.
    score_rounding
        A bound on the rounding error in any training score.
    score_unit
        What the KKT conditions measure a score against: 1 for a margin.
    w_norm
        ‖w‖.
    offset_intervals
        For each group of rows, the offsets that are best for this w. An end may be infinite.
    arithmetic
        "float64" or "higher precision". In exact mode it is "exact", "ball arithmetic" for an
        irrational kernel, or "exact for K plus a shift" if K is convex only within rounding.
    """

    conditions: tuple[Condition, ...]
    proofs: tuple[Condition, ...]
    lower: Any
    upper: Any
    primal_objective: Any
    dual_objective: Any
    gap: Any
    relative_gap: Any
    objective_unit: float
    w_error: float
    score_error: float
    score_rounding: float
    score_unit: float
    w_norm: float
    offset_intervals: tuple[tuple[Any, Any], ...]
    arithmetic: str = "float64"
    own: tuple[Condition, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def requirements(self) -> tuple[Condition, ...]:
        return self.conditions + self.proofs + self.own

    @property
    def failures(self) -> list[Condition]:
        """The requirements that are not met: convexity, the own answer, then KKT, worst first."""
        kkt = sorted(self.conditions, key=lambda each: -each.residual)
        failed = [each for each in (*self.own, *kkt, *self.proofs) if not each.ok]
        return sorted(failed, key=lambda each: each.name != CONVEXITY)

    @property
    def is_optimal(self) -> bool:
        """Whether these numbers are proved optimal, whatever a solver's own were."""
        return all(self.conditions + self.proofs)

    @property
    def worst_residual(self) -> float:
        """The largest residual of a KKT condition."""
        return max(each.residual for each in self.conditions)

    @property
    def b_interval(self) -> tuple[Any, Any]:
        """The values of b that are best for this w."""
        low, high = (sum(ends) / len(ends) for ends in zip(*self.offset_intervals, strict=True))
        return low, high

    def admits(self, objective: Any, tol: float) -> bool:
        """Tell whether a value is within `tol` of the bounds, as the gap is measured."""
        slack = tol * self.objective_unit
        return to_float(self.lower) - slack <= to_float(objective) <= to_float(self.upper) + slack

    def noted(self, *notes: str) -> "Certificate":
        """Return the same verdict with more notes under it."""
        return replace(self, notes=(*self.notes, *notes))

    def renumbered(self, rows: Sequence[int] | Any) -> "Certificate":
        """Return the same verdict for rows that have these numbers in a larger table."""
        conditions = (
            each if each.row is None else replace(each, row=int(rows[each.row]))
            for each in self.conditions
        )
        return replace(self, conditions=tuple(conditions))

    def requiring(self, own: Sequence[Condition]) -> "Certificate":
        """Return this verdict with more requirements on solvers' own answers."""
        return replace(self, own=(*self.own, *own))

    def without_own(self) -> "Certificate":
        """Return the verdict on these numbers alone, for a report that credits no solver."""
        return replace(self, own=())
