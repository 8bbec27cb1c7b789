"""Delimited text line by line: to find its separator, to name a line, and to make it regular."""

import codecs
import csv
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import pyarrow as pa

from svmqp.errors import InputError, TooLargeError
from svmqp.io.dialect import SEPARATORS, Dialect
from svmqp.io.formats.layout import FileRow, sample, typical
from svmqp.io.formats.source import Source
from svmqp.io.numerals import is_number
from svmqp.io.refusals import Refusal


def records(source: Source, separator: str, skip: int, *, strict: bool = True) -> Iterator[FileRow]:
    """Yield the rows that are not blank, after `skip` lines. A space stands for any white space."""
    lines: Iterator[str] = islice(source.lines(), min(skip, source.data.size), None)
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    pending: list[str] = []
    reader = csv.reader(_noting(lines, pending), delimiter=separator, skipinitialspace=True)
    line = skip + 1
    try:
        for cells in reader:
            if strict and len(pending) > 1:
                # A stray quote swallows the lines after it, and the lenient reader says nothing.
                list(csv.reader(pending, reader.dialect, strict=True))
            if any(stripped := [cell.strip() for cell in cells]):
                yield FileRow(line, stripped)
            line += len(pending)
            pending.clear()
    except csv.Error:
        raise InputError(
            f"In {source.name}, line {line:,} opens a quote that is not closed properly, or has a "
            f"cell of more than {csv.field_size_limit():,} characters. Correct that line."
        ) from None


def rewritten(rows: Iterable[list[str]]) -> Any:
    """Return rows as regular CSV, in a buffer that Arrow owns."""
    kept = pa.BufferOutputStream()
    csv.writer(codecs.getwriter("utf-8")(kept), quoting=csv.QUOTE_ALL).writerows(rows)
    return kept.getvalue()


def find_separator(source: Source, dialect: Dialect) -> str:
    """Return the separator that leaves the most numbers whole, and then the most even rows."""
    if dialect.separator:
        return dialect.separator
    if stated := re.match(rb'"?sep=([,;|\t])"?[\r\n]', source.start(8), re.IGNORECASE):
        return stated[1].decode()
    tables = {
        name: rows
        for name, mark in SEPARATORS.items()
        if mark != dialect.decimal and (rows := _table(source, mark, dialect.skip or 0))
    }
    if "space" in tables and _tabs_are_spaces(tables):
        del tables["tab"]
    if "space" in tables and not _spaces_separate(tables):
        del tables["space"]
    merits = {name: _merit(rows) for name, rows in tables.items()}
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) > 1:
        raise Refusal(
            f"The columns of {source.name} could be separated by a {best[0]} or by a {best[1]}. "
            f"Pass --separator {best[0]} or --separator {best[1]}.",
            separator=best[0],
        )
    return SEPARATORS[best[0]] if best else "\t"


def _table(source: Source, separator: str, skip: int) -> list[FileRow] | None:
    """Return the first rows as `separator` splits them, or None if that gives no columns."""
    try:
        rows = sample(records(source, separator, skip, strict=False), source.name)
    except TooLargeError:
        raise
    except InputError:
        return None
    return rows if any(len(row.filled) > 1 for row in typical(rows)) else None


def _tabs_are_spaces(tables: dict[str, list[FileRow]]) -> bool:
    """Aligned numbers may have a tab among their spaces, and then share its first cell."""
    starts = [row.cells[0] for row in typical(tables.get("tab", []))]
    runs = [cell for cell in starts if "  " in cell and all(map(is_number, cell.split()))]
    return 2 * len(runs) > len(starts)


def _spaces_separate(tables: dict[str, list[FileRow]]) -> bool:
    """Spaces are common inside cells, so they yield to any other mark but a decimal comma."""
    cells = [cell for row in typical(tables["space"]) for cell in row.cells]
    decimal_commas = all(is_number(cell) for cell in cells if "," in cell)
    return set(tables) <= ({"space", "comma"} if decimal_commas else {"space"})


def _merit(rows: list[FileRow]) -> tuple[float, float]:
    """Return how many characters of a row fall in numbers, and the share of rows that agree."""
    usual = typical(rows)
    digits = sum(len(cell) for row in usual for cell in row.cells if is_number(cell))
    agreeing = sum(len(row.cells) == len(usual[0].cells) for row in rows)
    return digits / len(usual), agreeing / len(rows)


def _noting(lines: Iterator[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line
