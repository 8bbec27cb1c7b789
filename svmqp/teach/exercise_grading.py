"""Grade an answer against the whole set of optima, in exact arithmetic."""

import re
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.auditing.diagnosis import diagnose
from svmqp.check.condition import Judged
from svmqp.core.arithmetic import Vector, floats, fractions, rationals
from svmqp.core.inputs import read_numbers
from svmqp.display import Block, Displayable, Heading, counted
from svmqp.errors import InputError
from svmqp.teach.exercise_key import Key, steps_inside

PLACES = 3
# Rounding to three places moves a number by at most this. The rest allows for a float's last bits.
ROUNDING = Fraction(1, 2 * 10**PLACES) + Fraction(1, 10**12)
# What `diagnose` is to overlook in each number, so that it does not blame the rounding.
HINT_TOLERANCE = 10.0**-PLACES
# No answer comes near this, and the hints' float64 arithmetic is safe below it.
LARGEST = 10**9


@dataclass(frozen=True, repr=False)
class Grade(Displayable, Judged):
    """The verdict on an answer.

    Attributes
    ----------
    right, wrong, missing
        Which of "w", "b" and "alpha" are optimal, are not, or were not given.
    hints
        What seems to have gone wrong.
    """

    right: tuple[str, ...]
    wrong: tuple[str, ...]
    missing: tuple[str, ...]
    hints: tuple[str, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether every part that was given is optimal."""
        return not self.wrong

    def blocks(self) -> list[Block]:
        verdict = "NOT CORRECT" if self.wrong else "CORRECT SO FAR" if self.missing else "CORRECT"
        groups = {"Optimal": self.right, "Not optimal": self.wrong, "Not given": self.missing}
        parts = [f"{title}: {', '.join(names)}." for title, names in groups.items() if names]
        return [Heading(verdict), " ".join(parts), *(f"Hint: {hint}" for hint in self.hints)]


def grade(key: Key, given: dict[str, Any]) -> Grade:
    """Pass each part that is, or rounds, an optimum. Any optimal b goes with any optimal α."""
    low, high = (np.array([end]) for end in key.b_interval)
    optima = {"w": (key.w, key.w), "b": (low, high), "alpha": key.alpha_ends}
    read = {
        name: _read(values, name, len(optima[name][0]))
        for name, values in given.items()
        if values is not None
    }
    if not read:
        raise InputError("There is nothing to grade. Give w, b or alpha.")
    right = tuple(name for name in read if _meets(*optima[name], *read[name]))
    wrong = tuple(name for name in read if name not in right)
    asked = ("b", "alpha") if key.quadratic else optima
    missing = tuple(name for name in asked if name not in read)
    hints = _hints(key, {name: floats(values) for name, (values, _) in read.items()}, wrong)
    return Grade(right, wrong, missing, hints)


def _read(given: Any, name: str, size: int) -> tuple[Vector, Vector]:
    """Return the numbers, and how far rounding may have moved each."""
    if isinstance(given, str):
        given = re.split(r"\s*,\s*|\s+", re.sub(r"\s*/\s*", "/", given).strip("()[] \t\n"))
    entries = np.asarray(given, dtype=object).ravel().tolist()
    entries = [each.replace("−", "-") if isinstance(each, str) else each for each in entries]
    if len(entries) != size:
        raise InputError(f"{name} needs {counted(size, 'number')}, not {len(entries)}.")
    numbers = read_numbers(entries, name)
    if numbers.dtype != object and not np.isfinite(numbers).all():
        raise InputError(f"{name} must be finite.")
    values = fractions(rationals(numbers))
    if values.ndim != 1 or abs(values).max() >= LARGEST:
        raise InputError(f"{name} must be a flat list of numbers smaller than {LARGEST:,}.")
    in_fractions = any(
        "/" in str(entry) and (value * 10**PLACES).denominator > 1
        for entry, value in zip(entries, values, strict=True)
    )
    # Beside a fraction that no rounding gives, only what has a decimal point counts as rounded.
    rounded = [not in_fractions or "." in str(entry) for entry in entries]
    return values, np.array([ROUNDING if each else Fraction(0) for each in rounded])


def _meets(first: Vector, last: Vector, values: Vector, allowance: Vector) -> bool:
    """Whether one point of the segment is within the allowance in every entry."""
    steps = steps_inside(first, last - first, values - allowance, values + allowance)
    return steps is not None and steps[0] <= 1 and steps[1] >= 0


def _hints(key: Key, given: dict[str, Vector], wrong: tuple[str, ...]) -> tuple[str, ...]:
    if not wrong:
        return ()
    # A lone b is diagnosed beside the right w.
    given = {"w": floats(key.w), **given} if list(given) == ["b"] else given
    diagnosis = diagnose(key.problem, **given, tol=HINT_TOLERANCE)
    found = tuple(each.message for each in diagnosis.findings)
    return found or (
        f"Check {wrong[0]} against each row: αᵢ > 0 needs yᵢ·scoreᵢ ≤ 1, and αᵢ below its bound "
        f"needs yᵢ·scoreᵢ ≥ 1. Keep fractions, or round to {PLACES} places only at the end.",
    )
