"""Grade an answer, part by part, against the whole set of optima."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

from svmqp.check.condition import Judged
from svmqp.core.arithmetic import Vector
from svmqp.errors import InputError, require
from svmqp.render import Block, Displayable, Heading, listed
from svmqp.teach.exercise_answers import PLACES, Given, Optima, read_part

DUAL = "dual"


@dataclass(frozen=True, eq=False)
class DualForm:
    """Maximise constant + linear·α − ½αᵀ·quadratic·α over the rows `region` of a polytope.

    Attributes
    ----------
    first
        The number of the first multiplier.
    balance
        The y of the equality y·α = 0, if the region has one.
    data
        What a student may name in place of numbers, such as C, y and K.
    """

    constant: Any
    linear: Vector
    quadratic: Vector
    region: Vector
    first: int = 1
    balance: Vector | None = None
    data: Mapping[str, Any] = field(default_factory=dict)


class ExerciseTask(Protocol):
    """One kind of exercise."""

    @property
    def key(self) -> Any:
        """The data and the answer."""

    @property
    def asked(self) -> tuple[str, ...]:
        """The parts in numbers that a full answer has."""

    @property
    def optima(self) -> Mapping[str, Optima]:
        """The right values of each part in numbers."""

    @property
    def dual(self) -> DualForm | None:
        """The dual, if it is to be written down."""

    def statement(self) -> list[Block]:
        """Return the data and the questions, with mathematics between dollar signs."""

    def solution(self) -> list[Block]:
        """Return the worked answer, likewise."""

    def hints(self, given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
        """Say what fails in the wrong parts, and keep the answer back."""


@dataclass(frozen=True, repr=False)
class Grade(Displayable, Judged):
    """The verdict on an answer.

    Attributes
    ----------
    right, wrong, missing
        The names of the parts that are optimal, are not, or were not given.
    hints
        What fails in the wrong parts.
    credit
        For each part that was given: 1, 0, or 0.5 if it is right to two places only, or is a dual
        with only its objective or only its constraints right.
    """

    right: tuple[str, ...]
    wrong: tuple[str, ...]
    missing: tuple[str, ...]
    hints: tuple[str, ...] = ()
    credit: dict[str, float] = field(default_factory=dict, hash=False)

    @property
    def ok(self) -> bool:
        """Whether every part that was given is optimal."""
        return not self.wrong

    def blocks(self) -> list[Block]:
        verdict = "NOT CORRECT" if self.wrong else "CORRECT SO FAR" if self.missing else "CORRECT"
        groups = {"Right": self.right, "Wrong": self.wrong, "Not given": self.missing}
        parts = [f"{title}: {', '.join(names)}." for title, names in groups.items() if names]
        return [Heading(verdict), " ".join(parts), *(f"Hint: {hint}" for hint in self.hints)]


class UnreadableError(InputError):
    """One part of an answer, named by `part`, cannot be read."""

    part = ""


def grade(task: ExerciseTask, answer: Mapping[str, Any]) -> Grade:
    """Pass each part that is, or rounds, an optimum. Any optimal b goes with any optimal α."""
    known = [*task.optima, *([DUAL] if task.dual else [])]
    answer = {name: value for name, value in answer.items() if value is not None}
    if stray := [name for name in answer if name not in known]:
        raise InputError(f"This exercise has no {stray[0]}. Its parts are {listed(known)}.")
    if not answer:
        raise InputError(f"There is nothing to grade. Give any of {listed(known)}.")
    read = {name: _read(task, name, answer[name]) for name in known if name in answer}
    dual_credit, dual_hints = read.pop(DUAL, (None, []))
    credit = {name: _credit(task.optima[name], given) for name, given in read.items()}
    hints = task.hints(read, tuple(name for name in credit if credit[name] < 1))
    if coarse := [name for name in credit if 0 < credit[name] < 1]:
        hints.append(f"Only two places are right in {listed(coarse)}, and {PLACES} are asked for.")
    credit |= {} if dual_credit is None else {DUAL: dual_credit}
    right = tuple(name for name in credit if credit[name] == 1)
    wrong = tuple(name for name in credit if name not in right)
    missing = tuple(name for name in task.asked if name not in credit)
    return Grade(right, wrong, missing, (*hints, *dual_hints), credit)


def _read(task: ExerciseTask, name: str, value: Any) -> Any:
    """Return a part in numbers, or a written dual's credit and hints."""
    try:
        if name != DUAL or task.dual is None:
            return read_part(value, name, len(task.optima[name].first))
        require("sympy", extra="symbolic", purpose="Grading a written dual")
        from svmqp.teach.dual_grading import grade_dual

        return grade_dual(task.dual, value)
    except InputError as error:
        unreadable = UnreadableError(str(error))
        unreadable.part = name
        raise unreadable from None


def _credit(optima: Optima, given: Given) -> float:
    if optima.meet(given):
        return 1.0
    return 0.5 if optima.meet(Given(given.values, 10 * given.allowance)) else 0.0
