"""One line of a verdict: a residual held against its tolerance."""

from collections.abc import Iterable
from dataclasses import dataclass

from svmqp.render import Table, number

STATIONARITY = "stationarity"
BALANCE = "balance"
PRIMAL_FEASIBILITY = "primal feasibility"
DUAL_FEASIBILITY = "dual feasibility"
COMPLEMENTARY_SLACKNESS = "complementary slackness"


class Judged:
    """A result with an `ok`. It is falsy when that is false, so `if result:` cannot mislead."""

    def __bool__(self) -> bool:
        return bool(self.ok)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Condition(Judged):
    """A requirement, how far an answer is from meeting it, and where it is worst.

    Attributes
    ----------
    name, statement
        What is required, in words and as a formula.
    residual, tolerance
        The relative violation, and the most that passes. NaN never passes.
    row
        The worst row, counted from 0, if the condition is about rows.
    note
        Anything else that a reader needs, such as "by construction".
    """

    name: str
    statement: str
    residual: float
    tolerance: float
    row: int | None = None
    note: str = ""

    @property
    def ok(self) -> bool:
        """Whether the residual is within the tolerance."""
        return bool(self.residual <= self.tolerance)

    def failure(self) -> str:
        """Describe the violation in one clause."""
        place = "" if self.row is None else f" at row {self.row}"
        return (
            f"{self.name} ({self.statement}) fails{place}: "
            f"{number(self.residual, 2)} against a tolerance of {number(self.tolerance, 2)}"
        )


def condition_table(conditions: Iterable[Condition]) -> Table:
    """Lay conditions out one to a line."""
    rows = [
        (
            condition.name,
            condition.statement,
            number(condition.residual, 2),
            number(condition.tolerance, 2),
            "" if condition.row is None else str(condition.row),
            ("ok" if condition.ok else "FAILS") + (f", {condition.note}" if condition.note else ""),
        )
        for condition in conditions
    ]
    return Table(("condition", "", "residual", "limit", "row (from 0)", ""), rows)
