"""CSV and its relatives.

Arrow reads the table, on all cores. It takes only regular text, so a file with aligned columns,
uneven rows or odd quotes is first written out again in regular form.
"""

import re
from collections.abc import Iterator
from itertools import islice

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from svmqp.io import limits
from svmqp.io.arrays import Cells, Mask, from_numpy, from_texts, is_blank, is_text
from svmqp.io.dialect import Dialect
from svmqp.io.formats.heading import find_layout
from svmqp.io.formats.layout import FileRow, Layout, sample
from svmqp.io.formats.records import find_separator, records, rewritten
from svmqp.io.formats.source import Source
from svmqp.io.numerals import GAP, GAPS, Notation, evident_decimal, find_notation
from svmqp.io.table import RawTable

# Spreadsheets that write a decimal comma separate their cells with these.
CONTINENTAL = ";\t"
# Arrow's unit of work: small enough for the cache, yet many rows of a wide table.
BLOCK_BYTES = 2**20
BLOCK_BYTES_PER_COLUMN = 2**12


def read_delimited(source: Source, dialect: Dialect) -> RawTable:
    """Read UTF-8 text whose cells are separated by a mark or by white space."""
    separator = find_separator(source, dialect)
    head = sample(records(source, separator, dialect.skip or 0), source.name)
    layout = find_layout(head, dialect, source.name, "line")
    body = source.data[source.offset(layout.body[0].line) :]
    # A smaller file has too few bytes for too many cells.
    if body.size > limits.MAX_CELLS:
        limits.check_shape(_count(body, b"\n\r"), layout.width, source.name)

    def rows() -> Iterator[FileRow]:
        return records(source, separator, layout.body[0].line - 1)

    def place(row: int) -> str:
        return f"line {next(islice(rows(), row, None)).line:,}"

    decimal = dialect.decimal or _early_decimal(body, separator, layout)
    if (columns := _read_regular(body, separator, layout, decimal)) is None:
        texts = csv.ConvertOptions(column_types={str(j): pa.string() for j in range(layout.width)})
        columns = _parse(rewritten(map(layout.cells, rows())), ",", texts, line_breaks=True)
    if decimal and not dialect.decimal:
        notation = Notation(decimal)
    else:
        notation = find_notation(columns, dialect.decimal, point_is_usual=False)
    return RawTable(source.name, columns, layout.header, place, notation, layout.notes)


def _early_decimal(body: Cells, separator: str, layout: Layout) -> str | None:
    """Return the decimal mark if it is known before all the cells are read."""
    cells = [cell for row in layout.body for cell in row.cells]
    if evident := evident_decimal([from_texts(cells)]):
        return evident
    return "." if separator not in CONTINENTAL or not _count(body, b".,") else None


def _read_regular(
    body: Cells, separator: str, layout: Layout, decimal: str | None
) -> list[Cells] | None:
    """Return the columns, as floats where all goes well, or None if the file is irregular."""
    for options in _conversions(layout, decimal):
        try:
            columns = _parse(body, separator, options)
        except pa.ArrowInvalid:
            continue
        if not _is_regular(columns, separator, layout.width):
            break
        columns = columns[: layout.width]
        if not (blank := _blank_rows(columns)).any():
            return columns
        # Where NA was read as null, a row that looks blank may be a row of gaps.
        if options.null_values == [""]:
            return [cells.filter(from_numpy(~blank)) for cells in columns]
    return None


def _conversions(layout: Layout, decimal: str | None) -> Iterator[csv.ConvertOptions]:
    """Yield ways to convert the cells, from the quickest to the one that takes any text."""
    texts = {str(j): pa.string() for j in range(len(layout.body[0].cells))}
    if decimal:
        cell = re.compile(f"{Notation(decimal).pattern}|{GAP}")
        types = texts | {
            str(j): pa.float64()
            for j, numeric in enumerate(layout.numeric)
            if numeric and all(cell.fullmatch(row.cells[j]) for row in layout.body)
        }
        for gaps in ([*GAPS, *map(str.lower, GAPS)], [""]):
            yield csv.ConvertOptions(column_types=types, null_values=gaps, decimal_point=decimal)
    yield csv.ConvertOptions(column_types=texts, null_values=[""])


def _parse(
    body: Cells, separator: str, conversion: csv.ConvertOptions, *, line_breaks: bool = False
) -> list[Cells]:
    names = [str(j) for j in range(len(conversion.column_types))]
    block = 8 * limits.MAX_LINE if line_breaks else BLOCK_BYTES_PER_COLUMN * len(names)
    reading = csv.ReadOptions(column_names=names, block_size=max(block, BLOCK_BYTES))
    parsing = csv.ParseOptions(delimiter=separator, newlines_in_values=line_breaks)
    return list(csv.read_csv(pa.BufferReader(body), reading, parsing, conversion).columns)


def _count(body: Cells, marks: bytes) -> int:
    """Return how often the commonest of the bytes `marks` occurs."""
    blocks = np.array_split(np.frombuffer(body, np.uint8), 1 + body.size // BLOCK_BYTES)
    return max(sum(int(np.count_nonzero(block == mark)) for block in blocks) for mark in marks)


def _is_regular(columns: list[Cells], separator: str, width: int) -> bool:
    """Return whether no cell shows a stray quote, a run of spaces, or an extra value."""
    odd = '["\r\n]|^$|\t' if separator == " " else '["\r\n]'
    for cells in columns:
        if is_text(cells) and pc.any(pc.match_substring_regex(pc.unique(cells), odd)).as_py():
            return False
        if separator == " " and cells.null_count:
            return False
    return all(is_blank(cells).all() for cells in columns[width:])


def _blank_rows(columns: list[Cells]) -> Mask:
    blank = is_blank(columns[0])
    for cells in columns[1:]:
        if not blank.any():
            break
        blank &= is_blank(cells)
    return blank
