"""A student's numbers, read as they were typed, and the optima that they are held against."""

import re
import unicodedata
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Vector, fractions, rationals
from svmqp.core.inputs import read_numbers
from svmqp.errors import InputError
from svmqp.render import counted, quoted
from svmqp.teach.polytope import between, has_point

PLACES = 3
# Rounding to three places moves a number by at most this. The rest allows for a float's last bits.
ROUNDING = Fraction(1, 2 * 10**PLACES) + Fraction(1, 10**12)
# No answer comes near this, and the hints' float64 arithmetic is safe below it.
LARGEST = 10**9
NUMBER = re.compile(
    r"[-+]?(?:\d{1,30}/0*[1-9]\d{0,30}|(?:\d{1,30}\.?\d{0,30}|\.\d{1,30})(?:e[-+]?\d\d?)?)"
)
# What a spreadsheet makes of a fraction such as 1/2.
DATE = re.compile(r"\d{4}-\d\d-\d\d.*|\d+[-. ]+(?!e$)[a-z]{3}|[a-z]{3}[-. ]\d+|\d+/\d+/\d+")
DASHES = str.maketrans(dict.fromkeys("−–—", "-"))


@dataclass(frozen=True, eq=False)
class Given:
    """One part of an answer, in `Fraction`s, and how far rounding may have moved each entry."""

    values: Vector
    allowance: Vector


@dataclass(frozen=True, eq=False)
class Optima:
    """The right values of one part: a segment, or where there are more, the rows of a `region`."""

    first: Vector
    last: Vector
    region: Vector | None = None

    @classmethod
    def only(cls, values: Any) -> "Optima":
        """Return the optima of a part that has one right value."""
        return cls(np.atleast_1d(values), np.atleast_1d(values))

    def meet(self, given: Given) -> bool:
        """Tell whether one optimum is within the allowance in every entry."""
        low, high = given.values - given.allowance, given.values + given.allowance
        if self.region is not None:
            return has_point(self.region, between(np.eye(len(low)), low, high))
        steps = steps_inside(self.first, self.last - self.first, low, high)
        return steps is not None and steps[0] <= 1 and steps[1] >= 0


def steps_inside(
    start: Vector, direction: Vector, low: Vector, high: Vector
) -> tuple[Any, Any] | None:
    """Return the range of t with low ≤ start + t·direction ≤ high, or None if there is none."""
    moving = direction != 0
    if ((start < low) | (start > high))[~moving].any():
        return None
    ends = np.array([(bound - start)[moving] / direction[moving] for bound in (low, high)])
    first = max(ends.min(axis=0), default=-np.inf)
    last = min(ends.max(axis=0), default=np.inf)
    return (first, last) if first <= last else None


def read_part(given: Any, name: str, size: int) -> Given:
    """Read `size` numbers from numbers or from text.

    >>> print(*read_part("w = (−1/3; 0,5)", "w", 2).values)
    -1/3 1/2
    """
    given = _split(given, name, size) if isinstance(given, str) else given
    entries = np.asarray(given, dtype=object).ravel().tolist()
    if len(entries) != size:
        raise InputError(f"{name} needs {counted(size, 'number')}, not {len(entries)}.")
    entries = [_entry(each, f"{name}[{k}]" if size > 1 else name) for k, each in enumerate(entries)]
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
    return Given(values, np.array([ROUNDING if each else Fraction(0) for each in rounded]))


def _split(text: str, name: str, size: int) -> list[str]:
    """Split at commas, unless only decimal commas give the right count."""
    # The bar keeps 1½ from being read as 11/2.
    text = re.sub(r"(?<=\d)(?=[¼-¾⅐-⅞])", "|", text.translate(DASHES).lower())
    text = unicodedata.normalize("NFKC", text).replace("⁄", "/").strip().removeprefix("'")
    if DATE.fullmatch(text):
        raise InputError(
            f"{name} is the date {quoted(text)}, as a spreadsheet makes of a fraction. Type it "
            "again in square brackets, as in [1/2]."
        )
    text = re.sub(r"\b[^\W\d]\w*\*?\s*[=≈]|^=|(?<=[)\]])\^?[tT']$", " ", text)
    text = re.sub(r"\s*/\s*", "/", re.sub(r"-\s+", "-", text)).strip("()[]{},; \t\n")
    plain = re.split(r"\s*[,;]\s*|\s+", text)
    continental = [each.replace(",", ".") for each in re.split(r"\s*;\s*|,?\s+", text)]
    return continental if ";" in text or len(plain) != size == len(continental) else plain


def _entry(entry: Any, place: str) -> Any:
    if not isinstance(entry, str):
        return entry
    if not NUMBER.fullmatch(text := entry.translate(DASHES).strip().lower()):
        raise InputError(
            f"{place} is {quoted(entry)}, which is not a finite number. Write 1/3 or 0.333."
        )
    return text
