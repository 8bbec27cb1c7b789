"""A sheet of an xlsx workbook. A formula gives the value that was saved with it."""

import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from typing import Any

from svmqp.errors import InputError, require
from svmqp.io import limits
from svmqp.io.arrays import from_texts
from svmqp.io.dialect import Dialect
from svmqp.io.formats.heading import find_layout
from svmqp.io.formats.layout import SAMPLE_ROWS, FileRow, sample
from svmqp.io.formats.source import Source, damage
from svmqp.io.names import NameFinder
from svmqp.io.numerals import find_notation
from svmqp.io.refusals import Refusal
from svmqp.io.table import RawTable, no_rows
from svmqp.render import listed, quoted

REMEDY = "Save the sheet as CSV."
# Stands for a formula that has no value yet. No sheet can hold this character.
UNCALCULATED = "\0"


def read_excel(source: Source, unpacked_bytes: int, dialect: Dialect) -> RawTable:
    """Read the chosen sheet, or the only one that holds a table."""
    what = f"unpacked bytes in {source.name}"
    limits.check_limit(unpacked_bytes, limits.MAX_WORKBOOK_BYTES, what, REMEDY)
    values, notes = _read_sheet(source, dialect)
    texts = from_texts([cell for row in values.values() for cell in row if isinstance(cell, str)])
    notation = find_notation([texts], dialect.decimal, point_is_usual=False)
    width = max(map(len, values.values()), default=0)
    _check_cells(len(values) * width, source.name)

    def rows(start: int) -> Iterator[FileRow]:
        for line, row in values.items():
            if line >= start:
                cells = [_text(cell, notation.decimal) for cell in row]
                yield FileRow(line, cells + [""] * (width - len(cells)))

    layout = find_layout(sample(rows(1), source.name), dialect, source.name, "row")
    lines = [line for line in values if line >= layout.body[0].line]
    columns = list(zip(*map(layout.cells, rows(lines[0])), strict=True))
    flaws = {
        j: f"has a formula in row {lines[cells.index(UNCALCULATED)]:,} that was never calculated. "
        "Recalculate and save the workbook in a spreadsheet program"
        for j, cells in enumerate(columns)
        if UNCALCULATED in cells
    }
    return RawTable(
        source.name,
        list(map(from_texts, columns)),
        layout.header,
        lambda row: f"row {lines[row]:,}",
        notation,
        notes + layout.notes,
        flaws=flaws,
    )


def _read_sheet(source: Source, dialect: Dialect) -> tuple[dict[int, list[Any]], tuple[str, ...]]:
    """Return the values of each row by its number, and a note if there was a choice of sheets."""
    require("openpyxl", extra="files", purpose="Reading xlsx")
    from openpyxl import load_workbook

    with damage(source, "xlsx"), warnings.catch_warnings():
        # These are about styles and extensions that would be lost on saving.
        warnings.filterwarnings("ignore", category=UserWarning, module="openpyxl")
        with closing(load_workbook(source.stream(), read_only=True, data_only=True)) as book:
            sheet = _choose(book.worksheets, dialect.sheet, source.name)
            rows = _values(sheet, source.name)
            values = {line: row for line, row in rows if line > (dialect.skip or 0)}
            several = len(book.worksheets) > 1
        for line, j in _uncalculated(source, sheet.title, values, dialect.skip or 0):
            row = values.setdefault(line, [])
            row += [None] * (j + 1 - len(row))
            row[j] = UNCALCULATED
    values = dict(sorted(values.items()))
    return values, (f"Read the sheet {quoted(sheet.title)}.",) if several else ()


def _uncalculated(
    source: Source, title: str, values: dict[int, list[Any]], skip: int
) -> list[tuple[int, int]]:
    """Return the row and the column of each formula whose saved value only holds its place.

    Libraries that write workbooks save nothing or 0, and most ask for a calculation on opening.
    """
    from openpyxl import load_workbook

    with zipfile.ZipFile(source.stream()) as archive:
        parts = [name for name in archive.namelist() if name.endswith(".xml")]
        if not any(re.search(rb"<(\w+:)?f[ >/]", archive.read(name)) for name in parts):
            return []
        settings = b"".join(archive.read(name) for name in parts if name.endswith("workbook.xml"))
    with closing(load_workbook(source.stream(), read_only=True)) as book:
        (sheet := book[title]).reset_dimensions()
        saved = {
            (line, j): next(iter(values.get(line, [])[j:]), None)
            for line, row in enumerate(sheet.iter_rows(), start=1)
            for j, cell in enumerate(row)
            if cell.data_type == "f" and line > skip
        }
    if re.search(rb'fullCalcOnLoad="(1|true)"', settings) and not any(saved.values()):
        return list(saved)
    return list(saved) if set(saved.values()) == {None} else []


def _choose(sheets: list[Any], wanted: str | int | None, name: str) -> Any:
    if wanted is not None:
        titles = [sheet.title for sheet in sheets]
        position = NameFinder(titles).find(str(wanted))
        if position is None:
            position = {str(j + 1): j for j in range(len(sheets))}.get(str(wanted))
        if position is None:
            raise InputError(
                f"There is no sheet {quoted(wanted)} in {name}. "
                f"Pass --sheet with one of {listed([quoted(title) for title in titles])}."
            )
        return sheets[position]
    tables = [sheet for sheet in sheets if _holds_table(sheet, name)] or sheets
    if len(tables) > 1:
        titles = [quoted(sheet.title) for sheet in tables]
        raise Refusal(
            f"The data of {name} could be on {listed(titles)}. Choose with --sheet.",
            sheet=tables[0].title if tables[0].title.isprintable() else sheets.index(tables[0]) + 1,
        )
    if not tables:
        raise no_rows(name)
    return tables[0]


def _holds_table(sheet: Any, name: str) -> bool:
    """Return whether two of the first rows have two values each, as notes seldom do."""
    rows = islice(_values(sheet, name), SAMPLE_ROWS)
    return sum(len(row) - row.count(None) > 1 for _, row in rows) > 1


def _values(sheet: Any, name: str) -> Iterator[tuple[int, list[Any]]]:
    """Yield each row that is not blank, with its number, up to its last value."""
    # Some programs record a wrong size, which would cut the sheet short.
    sheet.reset_dimensions()
    count = 0
    for line, row in enumerate(sheet.iter_rows(values_only=True), start=1):
        count += max(len(row), 1)
        _check_cells(count, name)
        cells = [cell.strip() or None if isinstance(cell, str) else cell for cell in row]
        while cells and cells[-1] is None:
            cells.pop()
        if cells:
            yield line, cells


def _check_cells(count: int, name: str) -> None:
    limits.check_limit(count, limits.MAX_SHEET_CELLS, f"cells in a sheet of {name}", REMEDY)


def _text(value: Any, decimal: str) -> str:
    """Write a value in the notation of the sheet's text cells, without losing a digit."""
    if isinstance(value, float):
        return repr(value).replace(".", decimal)
    return "" if value is None else str(value)
