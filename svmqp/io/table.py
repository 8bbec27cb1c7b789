"""What every reader returns: columns of cells, and a way to name any of them in a message."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from svmqp.errors import InputError
from svmqp.io.arrays import Cells, is_blank, is_text
from svmqp.io.names import tidy
from svmqp.io.numerals import Notation
from svmqp.io.refusals import Refusal
from svmqp.render import listed, quoted


def row_number(row: int) -> str:
    """Name a row of a source that has no lines."""
    return f"row {row + 1:,}"


@dataclass(frozen=True)
class RawTable:
    """A file's cells, before any column has a meaning.

    Attributes
    ----------
    source : str
        The file's name, ready for a message.
    columns : sequence of Arrow arrays
    header : sequence of str, optional
        The names as written. Some may be empty or repeated.
    place : callable
        Names a row as the user sees it, such as "line 12". It may read the file again.
    notation : Notation
        Of the numbers in text cells.
    notes : tuple of str
        Sentences for the summary, on what the reader left out or concluded.
    labels : tuple of int
        The columns that the format itself offers as the label.
    weight : int, optional
        The column that the format itself marks as the weight.
    spare : frozenset of int
        Columns that are not features, such as a saved index.
    categorical : frozenset of int
        Columns that the format itself marks as categories.
    flaws : dict
        Why a column cannot be read, where its cells do not show it.
    sparse : CSR array, optional
        Sparse features, at the indices written. The label is then the only column.
    """

    source: str
    columns: Sequence[Cells]
    header: Sequence[str] | None = None
    place: Callable[[int], str] = row_number
    notation: Notation = field(default_factory=Notation)
    notes: tuple[str, ...] = ()
    labels: tuple[int, ...] = ()
    weight: int | None = None
    spare: frozenset[int] = frozenset()
    categorical: frozenset[int] = frozenset()
    flaws: Mapping[int, str] = field(default_factory=dict)
    sparse: Any = None

    def __post_init__(self) -> None:
        if not self.columns or not self.n:
            raise no_rows(self.source)

    @property
    def n(self) -> int:
        """The number of rows."""
        return len(self.columns[0])

    @cached_property
    def names(self) -> list[str]:
        """A different name for each column: x3 for an unnamed third, and a (3) for a repeated a."""
        written = self.header or [""] * len(self.columns)
        # Among real names, x3 could be one of them.
        stem = "column " if 2 * sum(map(bool, written)) > len(written) else "x"
        names = [tidy(name) or f"{stem}{j + 1}" for j, name in enumerate(written)]
        while len(counts := Counter(names)) < len(names):
            names = [
                f"{name} ({j + 1})" if counts[name] > 1 else name for j, name in enumerate(names)
            ]
        return names

    @cached_property
    def used(self) -> list[int]:
        """The positions of the columns that have a name or a value."""
        written = self.header or [""] * len(self.columns)
        return [
            j
            for j, cells in enumerate(self.columns)
            if written[j] or not is_blank(cells[:1]).all() or not is_blank(cells).all()
        ]

    def cells(self, j: int) -> Cells:
        """Return a column as numbers, booleans or trimmed text."""
        cells = self.columns[j]
        if j not in self.flaws:
            if pa.types.is_floating(cells.type) or pa.types.is_null(cells.type):
                return cells.cast(pa.float64())
            if pa.types.is_integer(cells.type) or pa.types.is_boolean(cells.type):
                return cells
            with suppress(pa.ArrowException):
                text = cells if is_text(cells) else cells.cast(pa.large_string())
                return pc.utf8_trim_whitespace(text)
        flaw = self.flaws.get(j, neither_numbers_nor_text(cells.type))
        raise Refusal(
            f"In {self.source}, {self.title(j)} {flaw}, or leave it out with --drop.",
            drop=[self.key(j)],
        )

    def key(self, j: int) -> str:
        """Name column `j` in an option: by its name if that is easily typed, or by its number."""
        plain = self.is_named(j) and re.fullmatch(r"\w[\w .:-]{0,40}", self.names[j])
        return self.names[j] if plain else str(j + 1)

    def is_named(self, j: int) -> bool:
        """Return whether the file gives column `j` a name."""
        return bool(self.header and self.header[j])

    def listed_names(self) -> str:
        """List the columns' names in a message."""
        return listed([quoted(name) for name in self.names], most=12)

    def title(self, j: int) -> str:
        """Name column `j` in a message."""
        if self.sparse is not None and not self.header:
            return "the label"
        return f"column {quoted(self.names[j]) if self.is_named(j) else j + 1}"

    def cell(self, row: int, j: int) -> str:
        """Name a cell at the start of a message."""
        return f"In {self.source}, {self.place(row)}, {self.title(j)}"


def neither_numbers_nor_text(kind: object) -> str:
    """Return the flaw of a column whose type is `kind`."""
    return f"holds {quoted(kind)}, which is neither numbers nor text. Convert it"


def no_rows(source: str) -> InputError:
    """Return the error for a source without data."""
    return InputError(f"There are no rows of data in {source}. Check that it was saved in full.")


def header_in_doubt(where: str, reason: str) -> Refusal:
    """Return the error for a first row that could be read either way."""
    return Refusal(
        f"{where} could be a header or data: {reason}. "
        "Pass --header if it names the columns, or --no-header if it is data.",
        header=True,
    )
