"""The values of a category, each kept as one piece of text whatever the file's format."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.io.names import tidy
from svmqp.io.numerals import FALSE, TRUE, Notation


def level_name(value: Any, notation: Notation) -> str:
    """Return one name for a category however it is spelled.

    >>> [level_name(value, Notation()) for value in ("+1", 1.0, "TRUE", " a ")]
    ['1', '1', 'True', 'a']
    """
    text = tidy(str(value))
    if re.fullmatch(f"{TRUE}|{FALSE}", text):
        return text.capitalize()
    number = (notation if isinstance(value, str) else Notation()).value(text)
    return text if number is None else repr(number + 0.0).removesuffix(".0")


def values_of(levels: Sequence[str]) -> NDArray[Any]:
    """Return levels as integers, floats or booleans if they all are, and otherwise as text.

    >>> values_of(["-1", "1"]), values_of(["False", "True"])
    (array([-1,  1]), array([False,  True]))
    """
    if set(levels) <= {"False", "True"}:
        return np.array([level == "True" for level in levels])
    numbers = [Notation().value(level) for level in levels]
    if None in numbers:
        return np.array(levels)
    whole = all(level.lstrip("-").isdigit() and len(level) < 18 for level in levels)
    return np.array(numbers, np.int64 if whole else np.float64)


def in_order(levels: Sequence[str]) -> tuple[str, ...]:
    """Sort levels as NumPy sorts their values, so that 10 follows 9."""
    return tuple(levels[k] for k in np.argsort(values_of(levels), kind="stable"))
