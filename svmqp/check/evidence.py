"""What every certificate has: requirements, bounds on the optimum, and one way to show them."""

from typing import Any

from svmqp.check.condition import Condition, Judged, condition_table
from svmqp.render import Block, Displayable, Heading, number


class Evidence(Judged, Displayable):
    """The base of the certificates. A subclass is a dataclass with these fields."""

    lower: Any
    upper: Any
    gap: Any
    arithmetic: str
    notes: tuple[str, ...]

    @property
    def requirements(self) -> tuple[Condition, ...]:
        """Everything that must hold, in the order of the table."""
        raise NotImplementedError

    @property
    def failures(self) -> list[Condition]:
        """The requirements that are not met. The first is the `reason`."""
        return [each for each in self.requirements if not each.ok]

    @property
    def ok(self) -> bool:
        """Whether every requirement is met."""
        return not self.failures

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        return "" if self.ok else self.failures[0].failure()

    def condition(self, name: str) -> Condition:
        """Return a requirement by name, such as "dual feasibility"."""
        return {each.name: each for each in self.requirements}[name]

    def bounds(self) -> str:
        """Say where the optimum lies."""
        return (
            f"The optimum lies in [{number(self.lower, 12)}, {number(self.upper, 12)}]. "
            f"Duality gap {'=' if self.gap == 0 else '≤'} {number(self.gap, 2)} "
            f"({self.arithmetic})."
        )

    def evidence(self) -> list[Block]:
        """Return the table of requirements and the bounds, without the verdict."""
        return [condition_table(self.requirements), self.bounds(), *self.notes]

    def blocks(self) -> list[Block]:
        verdict = "VERIFIED: the answer is optimal." if self.ok else f"NOT VERIFIED: {self.reason}."
        return [*self.evidence(), Heading(verdict)]
