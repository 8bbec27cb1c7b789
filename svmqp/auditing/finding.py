"""What `diagnose` returns."""

from collections.abc import Iterator
from dataclasses import dataclass

from svmqp.check.condition import Judged
from svmqp.render import Block, Displayable, Heading


@dataclass(frozen=True)
class Finding:
    """One mistake: a short fixed `name`, and a `message` with the evidence and the remedy.

    >>> print(Finding("flipped sign", "b has the wrong sign."))
    flipped sign: b has the wrong sign.
    """

    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


@dataclass(frozen=True, repr=False)
class Diagnosis(Displayable, Judged):
    """The mistakes found in an answer. It is true, and has no findings, for a right answer.

    >>> Diagnosis(()).ok, len(Diagnosis(()))
    (True, 0)
    """

    findings: tuple[Finding, ...]

    @property
    def ok(self) -> bool:
        """Whether the answer is right."""
        return not self.findings

    def __iter__(self) -> Iterator[Finding]:
        return iter(self.findings)

    def __len__(self) -> int:
        return len(self.findings)

    def __getitem__(self, index: int) -> Finding:
        return self.findings[index]

    def blocks(self) -> list[Block]:
        return [*map(str, self.findings)] or [Heading("The answer is right.")]
