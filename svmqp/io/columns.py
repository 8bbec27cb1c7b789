"""Read a column as numbers or as categories, or name the cell that prevents it."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import (
    Cells,
    Mask,
    first,
    from_numpy,
    is_text,
    matches,
    to_mask,
    to_numpy,
    whole,
)
from svmqp.io.levels import level_name
from svmqp.io.names import Names, fold
from svmqp.io.numerals import FALSE, GAP, NUMBER_LIKE, TRUE, Notation, is_gap, is_number
from svmqp.io.table import Table

# From here on, neighbouring integers share a float, so two categories could become one.
LARGEST_CODE = 2**53
AS_WRITTEN = "pass --categorical for this column to take its values as written"


@dataclass(frozen=True)
class Numbers:
    """A column of float64, and its gaps if it has any."""

    values: Cells
    missing: Mask | None = None


@dataclass(frozen=True)
class Categories:
    """A column as positions in `levels`, with −1 for a gap."""

    codes: NDArray[np.int32]
    levels: Sequence[str]

    @property
    def missing(self) -> Mask:
        """Which rows have a gap."""
        return self.codes < 0

    def present(self, rows: Mask) -> list[str]:
        """Return the levels that occur in `rows`."""
        counts = np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:]
        return [level for level, count in zip(self.levels, counts, strict=True) if count]

    def among(self, known: Sequence[str]) -> NDArray[np.int32]:
        """Return each row's position in `known`, or −1. A whole column may be in another case."""
        names, here = Names(known), set(self.levels)
        positions = np.full(len(self.levels) + 1, -1, np.int32)
        for code, level in enumerate(self.levels):
            if (k := names.find(level)) is not None and (known[k] == level or known[k] not in here):
                positions[code] = k
        return positions[self.codes]


def read_feature(table: Table, j: int) -> Numbers | Categories:
    """Read a column as numbers if any cell is one, and as categories if it holds plain words."""
    cells = _cells(table, j)
    if not is_text(cells) or _floats(cells, table.notation) is not None:
        return read_numbers(table, j)
    words = ~matches(cells, GAP) & to_mask(cells.is_valid())
    if matches(cells, f"{TRUE}|{FALSE}")[words].all():
        return read_numbers(table, j)
    numbers = matches(cells, table.notation.pattern)
    if 2 * (numbers | matches(cells, NUMBER_LIKE)).sum() >= words.sum():
        return read_numbers(table, j)
    categories = read_categories(table, j, verbatim=False)
    if numbers.any():
        row = first(numbers)
        raise InputError(
            f"{table.cell(row, j)} is the number {quoted(cells[row].as_py())} among words. "
            f"Correct it, leave the column out with --drop, or {AS_WRITTEN}."
        )
    return categories


def read_numbers(table: Table, j: int) -> Numbers:
    """Read a column as the nearest floats. True and false count as 1 and 0."""
    values = _cells(table, j)
    if is_text(values):
        values = _parse(table, j, values)
    values = values.cast(pa.float64(), safe=False)
    if not values.null_count and math.isfinite(pc.sum(values).as_py()):
        return Numbers(values)
    if (infinite := to_mask(pc.is_inf(values))).any():
        raise InputError(
            f"{table.cell(first(infinite), j)} is infinite, or too large for a float. "
            "Correct it, or delete the row."
        )
    return Numbers(values, to_mask(values.is_null(nan_is_null=True)))


def read_categories(table: Table, j: int, *, verbatim: bool) -> Categories:
    """Read a column's distinct values.

    NA is a gap, and values that differ only in case are refused. If `verbatim`, both are values
    like any other, though NA among numbers is still a gap.
    """
    cells = _cells(table, j)
    encoded = whole(pc.dictionary_encode(cells))
    distinct, found = encoded.dictionary, encoded.indices
    remedy = "Leave it out with --drop, or name the right label with --label."
    what = f"distinct values in {table.title(j)} of {table.source}"
    limits.check_limit(len(distinct), limits.MAX_LEVELS, what, remedy)
    raw = np.where(to_mask(found.is_valid()), to_numpy(found, np.int32), -1)
    names = [level_name(value, table.notation) for value in distinct.to_pylist()]
    numbers = {k: x for k, name in enumerate(names) if (x := Notation().value(name)) is not None}
    if large := [k for k, x in numbers.items() if abs(x) >= LARGEST_CODE]:
        raise InputError(
            f"{table.cell(first(raw == large[0]), j)} is {quoted(names[large[0]])}, too large a "
            "number to name a category. Use smaller numbers or words."
        )
    only_numbers = numbers and len(numbers) + sum(map(is_gap, names)) == len(names)
    if not verbatim or only_numbers or not is_text(cells):
        names = ["" if is_gap(name) else name for name in names]
    position = {name: k for k, name in enumerate(dict.fromkeys(filter(None, names)))}
    codes = np.array([*(position[name] if name else -1 for name in names), -1], np.int32)[raw]
    categories = Categories(codes, list(position))
    if not verbatim:
        _refuse_twins(table, j, categories)
    return categories


def _cells(table: Table, j: int) -> Cells:
    """Return a column as numbers, booleans or trimmed text."""
    cells = table.columns[j]
    if pa.types.is_dictionary(cells.type):
        cells = cells.cast(cells.type.value_type)
    if pa.types.is_floating(cells.type) or pa.types.is_null(cells.type):
        return cells.cast(pa.float64())
    if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
        return cells
    # As text, a duration would be a bare count of whatever unit it is stored in.
    if not pa.types.is_duration(cells.type):
        with suppress(pa.ArrowException):
            text = cells if is_text(cells) else cells.cast(pa.large_string())
            return pc.utf8_trim_whitespace(text)
    raise InputError(
        f"In {table.source}, {table.title(j)} holds {quoted(cells.type)}, which is neither "
        "numbers nor text. Convert it, or leave it out with --drop."
    )


def _floats(cells: Cells, notation: Notation) -> Cells | None:
    """Return text as floats if it is all plain numbers, which is quick to try."""
    if notation.decimal != ".":
        return None
    try:
        # Arrow words an error for every cell that fails, so try a few before all.
        cells[:100].cast(pa.float64())
        return cells.cast(pa.float64())
    except pa.ArrowInvalid:
        return None


def _parse(table: Table, j: int, cells: Cells) -> Cells:
    if (values := _floats(cells, table.notation)) is not None:
        return values
    gaps = matches(cells, GAP) | to_mask(cells.is_null())
    if not (stray := ~gaps & ~matches(cells, table.notation.pattern)).any():
        return table.notation.values(cells)
    if (gaps | matches(cells, f"{TRUE}|{FALSE}")).all():
        return from_numpy(np.where(gaps, np.nan, matches(cells, TRUE)))
    row = first(stray)
    raise _not_a_number(table, j, row, cells[row].as_py())


def _not_a_number(table: Table, j: int, row: int, text: str) -> InputError:
    remedy = f"Correct it, leave the column out with --drop, or {AS_WRITTEN}."
    what = "a number"
    if is_number(text):
        what = (
            f"a plain number with a decimal {'comma' if table.notation.decimal == ',' else 'point'}"
        )
        remedy = (
            "Write all numbers alike, or state the decimal mark with --decimal point or --decimal "
            "comma; the other mark then separates thousands."
        )
    elif row == 0 and table.header:
        remedy += " If this row holds units or a second header, delete it."
    return InputError(f"{table.cell(row, j)} is {quoted(text)}, which is not {what}. {remedy}")


def _refuse_twins(table: Table, j: int, categories: Categories) -> None:
    seen: dict[str, int] = {}
    for k, level in enumerate(categories.levels):
        if (twin := seen.setdefault(fold(level), k)) != k:
            raise InputError(
                f"{table.cell(first(categories.codes == k), j)} is {quoted(level)}, but "
                f"{table.place(first(categories.codes == twin))} has "
                f"{quoted(categories.levels[twin])}. Spell them alike, or {AS_WRITTEN}."
            )
