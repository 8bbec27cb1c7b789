"""Numbers to JSON and back. A JSON number is a float64, and a string such as "1/3" is exact."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from flint import fmpq, fmpz

from svmqp.core.arithmetic import Rows, Scalar, Vector, fraction, is_rational, rational, rationals
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.errors import InputError
from svmqp.workflow.checking import LARGEST

RATIONAL = re.compile(r"(-?[0-9]+)(?:/(0*[1-9][0-9]*))?")
# Every integer up to this one is a float64, and prints as itself.
LARGEST_INTEGER = 2**53


def written(value: Any) -> Any:
    """Return a number, or an array of any shape, as JSON holds it without loss.

    >>> written(np.array([0.5, -0.0])), written(Fraction(1, 3))
    ([0.5, 0.0], '1/3')
    """
    if isinstance(value, np.ndarray):
        return list(map(written, value)) if is_rational(value) else (value + 0.0).tolist()
    if isinstance(value, (fmpq, Fraction)):
        return str(rational(value))  # FLINT prints integers of any length, and Python does not.
    return float(value) + 0.0


def written_setting(value: Any) -> Any:
    """Return a setting as `written` does, but a whole number as a plain one."""
    whole = abs(value) <= LARGEST_INTEGER and value == int(value)
    return float(value) if whole else written(value)


@dataclass(frozen=True)
class Field:
    """A part of a parsed file, which knows its place and so can say what is wrong with it.

    >>> Field({"b": "1/3"}, "model.json")["b"].number()
    1/3
    """

    value: Any
    source: str
    place: str = ""

    def require(self, valid: object, expected: str) -> None:
        """Raise `InputError` unless the field is `valid`."""
        if not valid:
            raise InputError(
                f"In {self.source}, '{self.place}' must be {expected}. "
                "Restore the file, or solve again to write a new one."
            )

    def __getitem__(self, key: str) -> "Field":
        self.require(isinstance(self.value, dict), "an object")
        child = Field(self.value.get(key), self.source, f"{self.place}.{key}".lstrip("."))
        child.require(key in self.value, "present")
        return child

    def items(self, count: int | None = None) -> list["Field"]:
        """Return the entries of a list."""
        entries = self._list(count)
        return [Field(each, self.source, f"{self.place}[{k}]") for k, each in enumerate(entries)]

    def text(self, choices: Sequence[str] = ()) -> str:
        """Return a string, which must be among `choices` if there are any."""
        self.require(isinstance(self.value, str), "text")
        self.require(not choices or self.value in choices, f"one of {', '.join(choices)}")
        return str(self.value)

    def flag(self) -> bool:
        """Return true or false."""
        self.require(isinstance(self.value, bool), "true or false")
        return bool(self.value)

    def integer(self, low: int, high: int = LARGEST_INTEGER) -> int:
        """Return a whole number from `low` to `high`."""
        valid = type(self.value) is int and low <= self.value <= high
        self.require(valid, f"a whole number from {low:,} to {high:,}")
        return int(self.value)

    def number(self, largest: float = LARGEST) -> Scalar:
        """Return a float or a rational, whose size is at most `largest`."""
        value = self.value
        if isinstance(value, str) and (parts := RATIONAL.fullmatch(value)):
            value = fmpq(fmpz(parts[1]), fmpz(parts[2] or 1))
        self.require(type(value) in (int, float, fmpq), 'a number, or a fraction such as "1/3"')
        limit = rational(largest) if is_rational(value) else largest
        self.require(abs(value) <= limit, f"finite, and at most {largest:g} in size")
        return value if is_rational(value) else float(value)

    def setting(self, *, positive: bool = True) -> float | Fraction:
        """Return a number as `SVMProblem` holds its settings."""
        value = self.number(WIDEST_RANGE)
        self.require(not positive or float(value) >= 1 / WIDEST_RANGE, "positive")
        return fraction(value) if is_rational(value) else float(value)

    def numbers(self, count: int, largest: float = LARGEST) -> Vector:
        """Return `count` numbers: floats, or rationals if any of them is one."""
        if set(map(type, self._list(count))) <= {float}:
            values = np.array(self.value, float)
            if (abs(values) <= largest).all():
                return values
        read = [each.number(largest) for each in self.items()]
        return rationals(np.array(read, object)) if any(map(is_rational, read)) else np.array(read)

    def positions(self, size: int) -> Rows:
        """Return a rising list of positions below `size`."""
        entries = self._list(None)
        expected = f"a rising list of whole numbers from 0 to {size - 1:,}"
        self.require(all(type(each) is int and 0 <= each < size for each in entries), expected)
        positions = np.array(entries, np.intp)
        self.require((np.diff(positions) > 0).all(), expected)
        return positions

    def _list(self, count: int | None) -> list[Any]:
        self.require(isinstance(self.value, list), "a list")
        self.require(count in (None, len(self.value)), f"a list of {count or 0:,} entries")
        return list(self.value)
