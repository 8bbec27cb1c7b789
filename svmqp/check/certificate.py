"""The record of a verdict."""

from dataclasses import dataclass, replace
from typing import Any

from svmqp.check.accuracy import SCORES
from svmqp.check.condition import Condition, condition_table
from svmqp.display import Block, Displayable, Heading, number

CONVEXITY = "convexity"


@dataclass(frozen=True, repr=False)
class Certificate(Displayable):
    """What the data proves about one candidate answer.

    Attributes
    ----------
    conditions
        The five KKT conditions.
    proofs
        The other requirements: the gap, the errors of w and of the scores, b, and convexity.
    lower, upper
        The optimal objective lies between them. They are `Fraction`s in exact mode.
    primal_objective, dual_objective
        The two objectives as plainly computed, which prove nothing.
    gap, relative_gap
        A bound on the duality gap, and that bound over `upper`.
    w_error
        A bound on ‖w − w*‖.
    score_error
        A bound on how far any training score is from that of an optimum.
    score_rounding
        A bound on the rounding error in any training score.
    w_norm
        ‖w‖.
    b_interval
        The values of b that are best for this w.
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
    w_error: float
    score_error: float
    score_rounding: float
    w_norm: float
    b_interval: tuple[Any, Any]
    arithmetic: str = "float64"
    notes: tuple[str, ...] = ()

    @property
    def failures(self) -> list[Condition]:
        """The requirements that are not met. Convexity comes first, then KKT, worst first."""
        failed = [each for each in self.conditions if not each.ok]
        failed.sort(key=lambda each: -each.residual)
        failed += [each for each in self.proofs if not each.ok]
        return sorted(failed, key=lambda each: each.name != CONVEXITY)

    @property
    def ok(self) -> bool:
        """Whether the answer is proved optimal."""
        return not self.failures

    def __bool__(self) -> bool:
        return self.ok

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        return "" if self.ok else self.failures[0].failure()

    @property
    def worst_residual(self) -> float:
        """The largest residual of a KKT condition."""
        return max(each.residual for each in self.conditions)

    def condition(self, name: str) -> Condition:
        """Return a requirement by name, such as "dual feasibility"."""
        return {each.name: each for each in self.conditions + self.proofs}[name]

    def without_score_bound(self) -> "Certificate":
        """Waive the bound on the scores, and say so. No other requirement is ever waived."""
        note = (
            f"The scores are proved only to within {number(self.score_error, 2)}: higher precision "
            "could not tighten that within its limits of size and time."
        )
        proofs = tuple(each for each in self.proofs if each.name != SCORES)
        return replace(self, proofs=proofs, notes=(*self.notes, note))

    def evidence(self) -> list[Block]:
        """Return the table of requirements and the bounds, without the verdict."""
        bounds = (
            f"The optimum lies in [{number(self.lower, 12)}, {number(self.upper, 12)}]. "
            f"Duality gap {'=' if self.gap == 0 else '≤'} {number(self.gap, 2)} "
            f"({self.arithmetic})."
        )
        return [condition_table(self.conditions + self.proofs), bounds, *self.notes]

    def blocks(self) -> list[Block]:
        verdict = "VERIFIED: the answer is optimal." if self.ok else f"NOT VERIFIED: {self.reason}."
        return [*self.evidence(), Heading(verdict)]
