"""Read a column as numbers or as categories, or name the cell that prevents it."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from svmqp.io import arrays, limits
from svmqp.io.arrays import Cells, Mask, first, is_text, matches, to_mask
from svmqp.io.levels import level_name
from svmqp.io.names import NameFinder, fold, unquoted
from svmqp.io.numerals import FALSE, GAP, TRUE, Notation, are_quantities, is_gap, is_number
from svmqp.io.refusals import PastLimit, Refusal
from svmqp.io.table import RawTable
from svmqp.render import quoted

# From here on, neighbouring integers share a float, so two categories could become one.
LARGEST_CODE = 2**53
AS_WRITTEN = "pass --categorical for this column to take its values as written"
# A column that is not all numbers is advised to be categorical up to this many values.
FEW_VALUES = 30
# Case can carry the meaning of a code of one or two letters, or of a genotype such as AaBb.
SHORT_CODE = re.compile(r"(?!no$|on$|ok$|up$).{1,2}|(?:(.)\1)+")


@dataclass(frozen=True)
class Numbers:
    """A column of float64, and its gaps if it has any."""

    values: Cells
    missing: Mask | None = None


@dataclass(frozen=True)
class Categories:
    """A column as positions in `levels`, with −1 for a gap. `aliases` are other spellings."""

    codes: NDArray[np.int32]
    levels: Sequence[str]
    aliases: Mapping[str, str] = field(default_factory=dict)

    @property
    def missing(self) -> Mask:
        """Which rows have a gap."""
        return self.codes < 0

    def counts(self, rows: Mask | slice = slice(None)) -> NDArray[np.intp]:
        """Return how often each level occurs in `rows`."""
        return np.bincount(self.codes[rows] + 1, minlength=len(self.levels) + 1)[1:]

    def present(self, rows: Mask) -> list[str]:
        """Return the levels that occur in `rows`."""
        return [self.levels[k] for k in np.flatnonzero(self.counts(rows)).tolist()]

    def renamed(self, names: Sequence[str]) -> "Categories":
        """Give each level a new name. Equal names become one level, and an empty one a gap."""
        position = {name: k for k, name in enumerate(dict.fromkeys(filter(None, names)))}
        codes = np.array([*(position.get(name, -1) for name in names), -1], np.int32)
        return Categories(codes[self.codes], list(position))

    def among(self, known: Sequence[str]) -> NDArray[np.int32]:
        """Return each row's position in `known`, or −1. A whole column may be in another case."""
        names, here = NameFinder(known), set(self.levels)
        positions = np.full(len(self.levels) + 1, -1, np.int32)
        for code, level in enumerate(self.levels):
            if (k := names.find(level)) is not None and (known[k] == level or known[k] not in here):
                positions[code] = k
        return positions[self.codes]


def read_feature(table: RawTable, j: int) -> Numbers | Categories:
    """Read a column as numbers if any cell is one, and as categories if it holds words or bands."""
    if not is_text(cells := table.cells(j)) or _floats(cells, table.notation) is not None:
        return read_numbers(table, j)
    tally = pc.value_counts(cells)
    values, counts = _unquoted(tally.field(0)), arrays.to_numpy(tally.field(1), np.int64)
    words = ~matches(values, GAP) & to_mask(values.is_valid())
    numbers = matches(values, table.notation.pattern)
    mostly_numbers = 2 * counts[numbers | are_quantities(values)].sum() >= counts[words].sum()
    if mostly_numbers or matches(values, f"{TRUE}|{FALSE}")[words].all():
        return read_numbers(table, j)
    if numbers.any():
        row = first(matches(_unquoted(cells), table.notation.pattern))
        raise _mixed(table, j, row, f"the number {quoted(cells[row].as_py())} among words")
    return read_categories(table, j, verbatim=False)


def read_numbers(table: RawTable, j: int) -> Numbers:
    """Read a column as the nearest floats. True and false count as 1 and 0."""
    values = table.cells(j)
    if is_text(values):
        values = _parse(table, j, values)
    values = values.cast(pa.float64(), safe=False)
    if not values.null_count and math.isfinite(pc.sum(values).as_py()):
        return Numbers(values)
    if (infinite := to_mask(pc.is_inf(values))).any():
        raise Refusal(
            f"{table.cell(first(infinite), j)} is infinite, or too large for a float. "
            "Correct it, or delete the row.",
            drop=[table.key(j)],
        )
    return Numbers(values, to_mask(values.is_null(nan_is_null=True)))


def read_categories(
    table: RawTable, j: int, *, verbatim: bool, known: Sequence[str] = ()
) -> Categories:
    """Read a column's distinct values.

    NA is a gap, and the spellings of a word are one value, unless all are `known` as they stand.
    If `verbatim`, both are values like any other, though NA among numbers is still a gap.
    """
    cells = table.cells(j)
    raw, names = _distinct_names(table, j, cells)
    as_written = verbatim or all(name in known or is_gap(name) for name in names)
    if not as_written:
        names = [level_name(unquoted(name), Notation()) for name in names]
    numbers = {k: x for k, name in enumerate(names) if (x := Notation().value(name)) is not None}
    if large := [k for k, x in numbers.items() if abs(x) >= LARGEST_CODE]:
        raise Refusal(
            f"{table.cell(first(raw == large[0]), j)} is {quoted(names[large[0]])}, too large a "
            "number to name a category. Use smaller numbers or words.",
            drop=[table.key(j)],
        )
    only_numbers = numbers and len(numbers) + sum(map(is_gap, names)) == len(names)
    if not verbatim or only_numbers or not is_text(cells):
        names = ["" if is_gap(name) else name for name in names]
    categories = Categories(raw, names).renamed(names)
    return categories if as_written else _spelled_alike(table, j, categories)


def _distinct_names(table: RawTable, j: int, cells: Cells) -> tuple[NDArray[np.int32], list[str]]:
    """Return each row's position among the column's distinct cells, and their names."""
    encoded = arrays.whole(pc.dictionary_encode(cells))
    if len(encoded.dictionary) > limits.MAX_LEVELS:
        raise PastLimit(
            f"There are more than {limits.MAX_LEVELS:,} distinct values in {table.title(j)} of "
            f"{table.source}, which is the limit. Leave it out with --drop, or name the right "
            "label with --label.",
            drop=[table.key(j)],
        )
    found = encoded.indices
    positions = np.where(to_mask(found.is_valid()), arrays.to_numpy(found, np.int32), -1)
    return positions, [level_name(v, table.notation) for v in encoded.dictionary.to_pylist()]


def _unquoted(cells: Cells) -> Cells:
    return pc.replace_substring_regex(cells, r"^'\s*(.*?)\s*'$", r"\1")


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


def _parse(table: RawTable, j: int, cells: Cells) -> Cells:
    if (values := _floats(cells, table.notation)) is not None:
        return values
    cells, notation = _unquoted(cells), table.notation
    if matches(cells, notation.proof_of_groups).any():
        notation = replace(notation, grouped=True)
    gaps = matches(cells, GAP) | to_mask(cells.is_null())
    if not (stray := ~gaps & ~matches(cells, notation.pattern)).any():
        return notation.values(cells)
    if (gaps | matches(cells, f"{TRUE}|{FALSE}")).all():
        return arrays.from_numpy(np.where(gaps, np.nan, matches(cells, TRUE)))
    text = cells[row := first(stray)].as_py()
    if not is_number(text):
        if row == 0 and table.header and not stray[1:].any():
            raise Refusal(
                f"{table.cell(row, j)} is {quoted(text)}, which is not a number. Correct it, or "
                "delete the row if it holds units or a second header."
            )
        raise _mixed(table, j, row, f"{quoted(text)}, which is not a number")
    mark = "comma" if notation.decimal == "," else "point"
    in_groups = not notation.grouped and Notation(notation.decimal, True).value(text) is not None
    raise Refusal(
        f"{table.cell(row, j)} is {quoted(text)}, which is not a plain number with a decimal "
        f"{mark}. Write all numbers alike, or state the decimal mark with --decimal point or "
        "--decimal comma; the other mark then separates thousands.",
        **({"decimal": mark} if in_groups else {"drop": [table.key(j)]}),
    )


def _mixed(table: RawTable, j: int, row: int, what: str) -> Refusal:
    """Refuse a column that is neither all numbers nor all words."""
    count = len(pc.unique(table.cells(j)))
    return Refusal(
        f"{table.cell(row, j)} is {what}. Correct it, leave the column out with --drop, or "
        f"{AS_WRITTEN}.",
        **{"categorical" if count <= min(FEW_VALUES, table.n / 2) else "drop": [table.key(j)]},
    )


def _spelled_alike(table: RawTable, j: int, categories: Categories) -> Categories:
    """Give each word its commonest spelling, and ask where the spelling may matter."""
    levels, counts = categories.levels, categories.counts()
    usual: dict[str, int] = {}
    aliases = {}
    for k in sorted(range(len(levels)), key=lambda k: (counts[k], levels[k]), reverse=True):
        if (twin := usual.setdefault(fold(levels[k]), k)) == k:
            continue
        if not _is_same_word(levels[k], levels[twin]):
            raise Refusal(
                f"{table.cell(first(categories.codes == k), j)} is {quoted(levels[k])}, but "
                f"{table.place(first(categories.codes == twin))} has {quoted(levels[twin])}. "
                f"Spell them alike, or {AS_WRITTEN}.",
                categorical=[table.key(j)],
            )
        aliases[levels[k]] = levels[twin]
    if not aliases:
        return categories
    return replace(categories.renamed([aliases.get(v, v) for v in levels]), aliases=aliases)


def _is_same_word(*spellings: str) -> bool:
    usual_case = all(v in (v.lower(), v.upper(), v.title(), v.capitalize()) for v in spellings)
    same_case = len({re.sub(r"[\W_]", "", v) for v in spellings}) == 1
    return (usual_case or same_case) and not SHORT_CODE.fullmatch(fold(spellings[0]))
