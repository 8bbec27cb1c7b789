"""The classes in a label column: the user's choice among them, and y."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io.arrays import first
from svmqp.io.coding import Coding
from svmqp.io.columns import AS_WRITTEN, Categories, read_categories
from svmqp.io.levels import in_order, level_name, values_of
from svmqp.io.names import NameFinder
from svmqp.io.numerals import Notation
from svmqp.io.refusals import Refusal
from svmqp.io.table import RawTable
from svmqp.render import listed, quoted


def read_labels(
    table: RawTable, j: int, *, verbatim: bool, known: Sequence[str] = ()
) -> Categories:
    """Read the label column, and refuse a stray word among numbered classes, or the reverse."""
    labels = read_categories(table, j, verbatim=verbatim, known=known)
    numbered = np.array([Notation().value(level) is not None for level in labels.levels], bool)
    if not verbatim and len(numbered) > 2 and numbered.any() and not numbered.all():
        numbers = np.append(numbered, False)[labels.codes]
        words = ~numbers & ~labels.missing
        row, others = (
            (first(words), "numbers") if words.sum() <= numbers.sum() else (first(numbers), "words")
        )
        raise Refusal(
            f"{table.cell(row, j)} is {quoted(labels.levels[labels.codes[row]])}, but most labels "
            f"are {others}. Correct it, or {AS_WRITTEN}.",
            categorical=[table.key(j)],
        )
    return labels


def find_class(levels: Sequence[str], wanted: object, option: str) -> str:
    """Return the level that the user means."""
    if (k := NameFinder(levels).find(level_name(wanted, Notation()))) is None:
        raise InputError(
            f"{option} names {quoted(wanted)}, which is not among the classes: "
            f"{listed([quoted(level) for level in in_order(levels)])}. "
            "Choose from those, or name another column with --label."
        )
    return levels[k]


def find_classes(levels: Sequence[str], wanted: Sequence[object]) -> list[str]:
    """Return the levels that the user keeps. One string may list them with commas."""
    if len(wanted) == 1 and isinstance(wanted[0], str):
        wanted = wanted[0].split(",")
    found = [find_class(levels, name, "--classes") for name in wanted]
    if len(set(found)) < 2:
        raise InputError("--classes needs two different classes, as in --classes A,B.")
    return list(dict.fromkeys(found))


def labels_for(codes: NDArray[np.int32], coding: Coding) -> NDArray[Any]:
    """Return the file's own labels, or ±1 where their sorted order would not give the +1 class."""
    if coding.positive is None or coding.classes[1:] == (coding.positive,):
        return values_of(coding.classes)[codes]
    return np.where(codes == coding.classes.index(coding.positive), 1, -1)
