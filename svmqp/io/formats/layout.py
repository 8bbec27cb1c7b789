"""Where a table starts in a text file or a sheet: titles, then a header or none, then data."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import pyarrow as pa

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, from_texts
from svmqp.io.dialect import Dialect
from svmqp.io.numerals import is_gap, is_number
from svmqp.io.table import header_in_doubt, no_rows
from svmqp.io.wording import counted, listed, quoted

# The layout is judged from this many rows, or fewer if they are wide.
SAMPLE_ROWS = 200
SAMPLE_CELLS = 5_000
FEWEST_SAMPLE_ROWS = 12
# A first row that counts 1, 2, 3, … this far is a header. A shorter one could well be data.
SURE_COUNT = 5
# Rows are turned into columns in batches of about this many cells.
BATCH_CELLS = 200_000


class Row(NamedTuple):
    """A row that is not blank: its line, from 1, and its cells without outer spaces."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    def fits(self, width: int) -> bool:
        """Return whether the row has `width` cells, apart from empty ones after them."""
        return len(self.cells) >= width and not any(self.cells[width:])


@dataclass(frozen=True)
class Layout:
    """The shape of a table. `body` is its first rows of data, and `unit` is "line" or "row"."""

    source: str
    unit: str
    width: int
    header: list[str] | None
    body: list[Row]
    numeric: list[bool]
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        for row in self.body:
            self._cells(row)

    def columns(self, rows: Iterable[Row]) -> list[Cells]:
        """Return rows of data as columns of text, and refuse a row of another width."""
        batches: list[list[Cells]] = []
        n, remaining = 0, iter(rows)
        while batch := list(islice(remaining, 1 + BATCH_CELLS // self.width)):
            n += len(batch)
            limits.check_shape(n, self.width, self.source)
            cells = zip(*map(self._cells, batch), strict=True)
            batches.append([from_texts(column) for column in cells])
        return [pa.chunked_array(chunks) for chunks in zip(*batches, strict=True)]

    def _cells(self, row: Row) -> list[str]:
        if not row.fits(self.width):
            raise InputError(
                f"In {self.source}, {self.unit} {row.line:,} starts with {quoted(row.filled[0])} "
                f"and has {counted(len(row.cells), 'cell')}, but the table has "
                f"{counted(self.width, 'column')}. Correct it, or delete it if it is not data."
            )
        return row.cells[: self.width]


def sample(rows: Iterable[Row], source: str) -> list[Row]:
    """Return enough of the first rows to judge the layout by."""
    taken, cells = [], 0
    for row in islice(rows, SAMPLE_ROWS):
        limits.check_shape(1, len(row.cells), source)
        taken.append(row)
        cells += len(row.cells)
        if cells > SAMPLE_CELLS and len(taken) >= FEWEST_SAMPLE_ROWS:
            break
    return taken


def typical(rows: Sequence[Row]) -> list[Row]:
    """Return the later rows that have the commonest length. Titles are unlikely among them."""
    later = rows[len(rows) // 2 :]
    counts = Counter(len(row.cells) for row in later)
    length = max(counts, key=lambda length: (counts[length], length), default=0)
    return [row for row in later if len(row.cells) == length]


def find_layout(rows: list[Row], dialect: Dialect, source: str, unit: str) -> Layout:
    """Tell titles, header and data apart in a sample of rows, or say why that cannot be done."""
    if not rows:
        raise no_rows(source)
    usual = typical(rows)
    columns = list(zip(*(row.cells for row in usual), strict=True))
    numeric = [_mostly_numbers(column) for column in columns]
    used = [j for j, column in enumerate(columns) if any(column)]
    start = 0
    while dialect.skip is None and rows[start] is not usual[0] and _is_title(rows[start], used):
        start += 1
    titles, top, below = rows[:start], rows[start], rows[start + 1 :]
    where = f"In {source}, {unit} {top.line:,}"
    named = _is_header(top, below, numeric, where) if dialect.header is None else dialect.header
    if not named or (dialect.header and any(map(is_number, top.cells))):
        _refuse_lost_rows(titles, rows[start:], source, unit)
    if not (body := below if named else rows[start:]):
        raise no_rows(source)
    width = max(_reach(row) for row in [top, *body] if row is top or len(row.cells) == len(columns))
    header = [top.cells[0].removeprefix("# "), *top.cells[1:], *[""] * width][:width]
    notes = _notes(titles, top, unit, numbered=named and all(map(is_number, top.filled)))
    numeric = (numeric + [False] * width)[:width]
    return Layout(source, unit, width, header if named else None, body, numeric, notes)


def _reach(row: Row) -> int:
    return max(j for j, cell in enumerate(row.cells) if cell) + 1


def _mostly_numbers(column: Sequence[str]) -> bool:
    present = [cell for cell in column if not is_gap(cell)]
    return 2 * sum(map(is_number, present)) > len(present)


def _is_title(row: Row, used: list[int]) -> bool:
    """A title starts with a word, and is shorter than the table or leaves most of it empty."""
    if is_number(row.filled[0]) or is_gap(row.filled[0]):
        return False
    if row.cells[0].startswith("#") and _reach(row) != used[-1] + 1:
        return True
    return len(row.cells) <= used[-1] or 2 * len(row.filled) <= len(used)


def _is_header(top: Row, below: list[Row], numeric: list[bool], where: str) -> bool:
    numbers = [cell for cell in top.cells if is_number(cell)]
    counts = any(numbers == [str(j + base) for j in range(len(numbers))] for base in (0, 1))
    if counts and len(numbers) >= SURE_COUNT:
        return True
    if counts and len(numbers) == len(top.filled) > 1:
        raise header_in_doubt(where, "it counts the columns")
    if not any(numeric):
        return _is_header_of_words(top, below, where)
    over_numbers = [cell for cell, flag in zip(top.cells, numeric, strict=False) if flag]
    words = [cell for cell in over_numbers if not is_number(cell) and not is_gap(cell)]
    if words and any(map(is_number, over_numbers)):
        raise header_in_doubt(where, f"it has both numbers and {quoted(words[0])} above numbers")
    if words and (again := [cell for j, cell in enumerate(top.cells) if _recurs(top, j, below)]):
        raise header_in_doubt(where, f"it has words above numbers, but {quoted(again[0])} recurs")
    return bool(words)


def _is_header_of_words(top: Row, below: list[Row], where: str) -> bool:
    """In a table without numbers, data recur down their columns, and names do not."""
    recurring = sum(_recurs(top, j, below) for j in range(len(top.cells)))
    if 0 < 2 * recurring <= len(top.filled):
        raise header_in_doubt(where, "only some of its words come again below")
    return not recurring


def _recurs(row: Row, j: int, below: list[Row]) -> bool:
    return bool(row.cells[j]) and any(other.cells[j : j + 1] == [row.cells[j]] for other in below)


def _refuse_lost_rows(titles: list[Row], body: list[Row], source: str, unit: str) -> None:
    """With no header below it, a supposed title could be a broken header or a row with gaps."""
    for row in titles:
        if not row.cells[0].startswith("#") and (len(row.filled) > 1 or _recurs(row, 0, body)):
            raise InputError(
                f"In {source}, {unit} {row.line:,} has {counted(len(row.filled), 'value')}, but "
                f"{unit} {body[0].line:,} has {len(body[0].filled):,}. If it is a title, pass "
                f"--skip {body[0].line - 1}. If it is a header or data, give it a cell for each "
                "column, and check that no number has an unquoted comma."
            )


def _notes(titles: list[Row], top: Row, unit: str, *, numbered: bool) -> tuple[str, ...]:
    notes = []
    if titles:
        lines = listed([f"{unit} {row.line} ({quoted(row.filled[0])})" for row in titles], most=3)
        notes.append(f"Skipped {lines} above the table.")
    if numbered:
        notes.append(f"Took the numbers of {unit} {top.line} as the header.")
    return tuple(notes)
