"""The rows of a text file or a sheet, and the shape that makes columns of them."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.render import counted, quoted

# The layout is judged from this many rows, or fewer if they are wide.
SAMPLE_ROWS = 200
SAMPLE_CELLS = 5_000
FEWEST_SAMPLE_ROWS = 12


class FileRow(NamedTuple):
    """A row that is not blank: its line, from 1, and its cells without outer spaces."""

    line: int
    cells: list[str]

    @property
    def filled(self) -> list[str]:
        """The cells that are not empty."""
        return [cell for cell in self.cells if cell]

    @property
    def reach(self) -> int:
        """The number of cells up to the last that is not empty."""
        return max(j for j, cell in enumerate(self.cells) if cell) + 1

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
    body: list[FileRow]
    numeric: list[bool]
    notes: tuple[str, ...]

    def __post_init__(self) -> None:
        for row in self.body:
            self.cells(row)

    def cells(self, row: FileRow) -> list[str]:
        """Return a cell for each column, and refuse a row of another width."""
        if not row.fits(self.width):
            raise InputError(
                f"In {self.source}, {self.unit} {row.line:,} starts with {quoted(row.filled[0])} "
                f"and has {counted(len(row.cells), 'cell')}, but the table has "
                f"{counted(self.width, 'column')}. Correct it, or delete it if it is not data."
            )
        return row.cells[: self.width]


def sample(rows: Iterable[FileRow], source: str) -> list[FileRow]:
    """Return enough of the first rows to judge the layout by."""
    taken, cells = [], 0
    for row in islice(rows, SAMPLE_ROWS):
        limits.check_shape(1, len(row.cells), source)
        taken.append(row)
        cells += len(row.cells)
        if cells > SAMPLE_CELLS and len(taken) >= FEWEST_SAMPLE_ROWS:
            break
    return taken


def typical(rows: Sequence[FileRow]) -> list[FileRow]:
    """Return the later rows that have the commonest length. Titles are unlikely among them."""
    later = rows[len(rows) // 2 :]
    counts = Counter(len(row.cells) for row in later)
    overall = Counter(len(row.cells) for row in rows)
    length = max(counts, key=lambda length: (counts[length], overall[length], length), default=0)
    return [row for row in later if len(row.cells) == length]
