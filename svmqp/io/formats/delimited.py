"""CSV and its relatives.

Arrow reads a regular file on all cores. What it cannot read goes to the standard library's reader,
which is slower, takes more, and knows the line at fault.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from svmqp.io import limits
from svmqp.io.arrays import Cells, from_numpy, is_blank, is_text
from svmqp.io.dialect import Dialect
from svmqp.io.formats.layout import Layout, Row, find_layout, refuse_header_as_data, sample
from svmqp.io.formats.records import find_separator, records
from svmqp.io.formats.source import Source
from svmqp.io.numerals import Notation, evident_decimal, find_notation
from svmqp.io.table import Table

# Spreadsheets that write a decimal comma separate their cells with these.
CONTINENTAL = ";\t"
# Arrow's unit of work: small enough for the cache, yet many rows of a wide table.
BLOCK_BYTES = 2**20
BLOCK_BYTES_PER_COLUMN = 2**12


def read_delimited(source: Source, dialect: Dialect) -> Table:
    """Read UTF-8 text whose cells are separated by a mark or by white space."""
    separator = find_separator(source, dialect)
    head = sample(records(source, separator, dialect.skip or 0), source.name)
    layout = find_layout(head, dialect, source.name, "line")
    point_is_usual = separator not in CONTINENTAL
    proved = dialect.decimal or evident_decimal(layout.columns(layout.body))

    def rows() -> Iterator[Row]:
        return records(source, separator, layout.body[0].line - 1)

    def place(row: int) -> str:
        return f"line {next(islice(rows(), row, None)).line:,}"

    decimal = proved or ("." if point_is_usual else None)
    columns = _read_regular(source, separator, layout, decimal) or layout.columns(rows())
    if dialect.decimal or not decimal:
        notation = find_notation(columns, dialect.decimal, point_is_usual=point_is_usual)
    else:
        notation = Notation(decimal)
    table = Table(source.name, columns, layout.header, place, notation, layout.notes)
    if dialect.header is None and layout.header is None:
        refuse_header_as_data(table)
    return table


def _read_regular(
    source: Source, separator: str, layout: Layout, decimal: str | None
) -> list[Cells] | None:
    """Return the columns, as floats where all goes well, or None if the file is irregular."""
    body = source.data[source.offset(layout.body[0].line) :]
    length = len(layout.body[0].cells)
    _check_cells(body, layout)
    attempts = [[pa.string()] * length]
    if decimal and any(numbers := _plain_numbers(layout, Notation(decimal))):
        typed = [pa.float64() if flag else pa.string() for flag in numbers]
        attempts.insert(0, typed + attempts[0][len(typed) :])
    for types in attempts:
        try:
            columns = _parse(body, separator, types, decimal or ".")
        except pa.ArrowInvalid:
            continue
        if _is_regular(columns, separator, layout.width):
            return _without_blank_rows(columns[: layout.width])
        break
    return None


def _check_cells(body: Cells, layout: Layout) -> None:
    """Count the lines of a file that has bytes enough for too many cells."""
    if body.size > limits.MAX_CELLS:
        data = np.frombuffer(body, np.uint8)
        blocks = np.array_split(data, 1 + body.size // BLOCK_BYTES)
        n = max(sum(int(np.count_nonzero(block == end)) for block in blocks) for end in b"\n\r")
        limits.check_shape(n, layout.width, layout.source)


def _plain_numbers(layout: Layout, notation: Notation) -> list[bool]:
    """Return which columns hold nothing but numbers and empty cells in the sample."""
    return [
        flag and all(notation.value(row.cells[j] or "0") is not None for row in layout.body)
        for j, flag in enumerate(layout.numeric)
    ]


def _parse(body: Cells, separator: str, types: list[Cells], decimal: str) -> list[Cells]:
    names = [str(j) for j in range(len(types))]
    block = max(BLOCK_BYTES, BLOCK_BYTES_PER_COLUMN * len(types))
    table = csv.read_csv(
        pa.BufferReader(body),
        csv.ReadOptions(column_names=names, block_size=block),
        csv.ParseOptions(delimiter=separator),
        csv.ConvertOptions(
            column_types=dict(zip(names, types, strict=True)),
            null_values=[""],
            decimal_point=decimal,
        ),
    )
    return list(table.columns)


def _is_regular(columns: list[Cells], separator: str, width: int) -> bool:
    """Return whether the standard library would find the same cells as Arrow did."""
    odd = '["\r\n]|^$|\t' if separator == " " else '["\r\n]'
    for cells in columns:
        if is_text(cells) and pc.any(pc.match_substring_regex(cells, odd)).as_py():
            return False
        if separator == " " and cells.null_count:
            return False
    return all(is_blank(cells).all() for cells in columns[width:])


def _without_blank_rows(columns: list[Cells]) -> list[Cells]:
    blank = is_blank(columns[0])
    for cells in columns[1:]:
        if not blank.any():
            break
        blank &= is_blank(cells)
    return [cells.filter(from_numpy(~blank)) for cells in columns] if blank.any() else columns
