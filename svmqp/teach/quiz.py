"""`mark`: the exercises at the end of each notebook, where an answer is a value or a formula."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.check.condition import Judged
from svmqp.errors import InputError
from svmqp.render import Block, Displayable, Table, counted, listed, quoted
from svmqp.symbolic.parsing import parse
from svmqp.teach.exercise_answers import ROUNDING

RIGHT, BLANK = "right", "not answered yet"
TRUTHS = {"yes": "yes", "true": "yes", "no": "no", "false": "no"}

# Each exercise's answer, with commas between its parts. The notebooks' solutions check them all.
KEYS = {
    "1.1": "5, 1",
    "1.2": "0",
    "1.3": "no",
    "1.4": "no, yes",
    "2.1": "6/13, 4/13, -23/13",
    "2.2": "2",
    "2.3": "106, 200",
    "2.4": "9/4",
    "3.1": "3, 4, -2",
    "3.2": "no",
    "3.3": "1/2",
    "3.4": "1/2",
    "4.1": "4/25, 1",
    "4.2": "a - a^2/4",
    "4.3": "2, 3",
    "4.4": "3, 3, 1, 1",
    "5.1": "-1",
    "5.2": "1/(2 sqrt(eps))",
    "5.3": "0",
    "5.4": "yes",
    "6.2": "2, 2, 0",
    "6.3": "1/4",
    "6.4": "2 C xi",
    "7.1": "1/4, 1/4, 1/4, 1/4",
    "7.2": "2",
    "7.3": "no",
    "7.4": "1/2, 3/2, 1/2",
    "7.5": "14",
    "8.1": "1/4, 2/13",
    "8.2": "Kii + Kjj - 2 Kij",
    "8.4": "yes",
    "8.5": "no",
    "9.1": "100",
    "9.5": "1/100",
    "10.1": "9, 3/2, 1/2",
    "10.2": "12",
    "10.3": "s^2/12 + s",
    "10.4": "s log(s) - s",
    "10.5": "0, 1, 0",
    "11.1": "below, above, below",
    "11.3": "no",
    "12.1": "1/2, 1/2",
    "12.2": "1/5",
    "12.3": "yes",
    "12.4": "1/2",
}


@dataclass(frozen=True, repr=False)
class QuizMarks(Judged, Displayable):
    """A remark on each answer. It is true if all of them are right."""

    remarks: dict[str, str]

    @property
    def ok(self) -> bool:
        """Whether there are answers, and every one is right."""
        return set(self.remarks.values()) == {RIGHT}

    def blocks(self) -> list[Block]:
        """Return the remarks."""
        return [Table(("exercise", "your answer is"), list(self.remarks.items()))]


def mark(answers: Mapping[str, Any]) -> QuizMarks:
    """Say which answers are right, without giving any away.

    Parameters
    ----------
    answers
        For each exercise, a number, a word or a formula as text, or a list of those. Decimals may
        be rounded to three places, and a formula may be in any equal form. None is no answer yet.

    Examples
    --------
    >>> mark({"2.1": [0.462, "4/13", 0], "4.2": "a(4 - a)/4"}).remarks
    {'2.1': 'wrong in part 3', '4.2': 'right'}
    """
    for name in answers:
        if name not in KEYS:
            raise InputError(f'No exercise {quoted(name)} is marked. Name one as text, like "2.1".')
    return QuizMarks(
        {name: _remark(given, KEYS[name].split(", ")) for name, given in answers.items()}
    )


def _remark(given: Any, key: list[str]) -> str:
    parts = _parts(given)
    if all(part in ("", "None") for part in parts):
        return BLANK
    if len(parts) != len(key):
        return f"in {counted(len(parts), 'part')}, where the question has {len(key)}"
    try:
        wrong = [str(k + 1) for k in range(len(key)) if not _agrees(parts[k], key[k])]
    except InputError as error:
        return f"not readable. {error}"
    if not wrong:
        return RIGHT
    return f"wrong in part{'s' * (len(wrong) > 1)} {listed(wrong)}" if key[1:] else "wrong"


def _parts(given: Any) -> list[str]:
    if isinstance(given, str):
        bracketed = "," in given and given.strip()[0] in "([" and given.strip()[-1] in ")]"
        return [part.strip() for part in (given.strip()[1:-1] if bracketed else given).split(",")]
    if isinstance(given, Iterable) and getattr(given, "ndim", None) != 0:
        return [part for each in given for part in _parts(each)]
    return [str(given)]


def _agrees(given: str, key: str) -> bool:
    if key.isalpha():
        return TRUTHS.get(given.lower(), given.lower()) == key
    (expected,) = parse(key, {})
    found, *others = parse(given, {x.name: x for x in expected.free_symbols})
    if strangers := found.free_symbols - expected.free_symbols:
        raise InputError(f"The question has no {quoted(min(map(str, strangers)))}.")
    if others or found.is_Relational:
        raise InputError("Give the value alone, with no = sign.")
    if not expected.free_symbols:
        return bool(abs(complex(found - expected)) <= ROUNDING)
    # Formulas that agree at a few unremarkable points are the same.
    symbols = sorted(expected.free_symbols, key=str)
    points = np.random.default_rng(0).uniform(0.2, 3, (5, len(symbols)))
    values = ((found - expected).subs(zip(symbols, point, strict=True)) for point in points)
    return all(abs(complex(value)) <= 1e-9 for value in values)
