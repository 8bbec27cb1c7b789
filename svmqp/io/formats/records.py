"""The rows of delimited text, and the separator that makes a table of them."""

import csv
import re
from collections.abc import Iterator
from itertools import islice

from svmqp.errors import InputError, TooLargeError
from svmqp.io.dialect import SEPARATORS, Dialect
from svmqp.io.formats.layout import Row, sample, typical
from svmqp.io.formats.source import Source
from svmqp.io.numerals import is_number


def records(source: Source, separator: str, skip: int, *, strict: bool = True) -> Iterator[Row]:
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
                yield Row(line, stripped)
            line += len(pending)
            pending.clear()
    except csv.Error:
        raise InputError(
            f"In {source.name}, line {line:,} opens a quote that is not closed properly, or has a "
            f"cell of more than {csv.field_size_limit():,} characters. Correct that line."
        ) from None


def find_separator(source: Source, dialect: Dialect) -> str:
    """Return the separator that gives rows of one length and, of those, the most numbers."""
    if dialect.separator:
        return dialect.separator
    if stated := re.match(rb'"?sep=([,;|\t])"?[\r\n]', source.start(8), re.IGNORECASE):
        return stated[1].decode()
    merits = {
        name: merit
        for name, mark in SEPARATORS.items()
        if mark != dialect.decimal and (merit := _merit(source, mark, dialect.skip or 0))
    }
    best = [name for name in merits if merits[name] == max(merits.values())]
    if len(best) > 1 and best[1] != "space":
        raise InputError(
            f"The columns of {source.name} could be separated by a {best[0]} or by a {best[1]}. "
            f"Pass --separator {best[0]} or --separator {best[1]}."
        )
    return SEPARATORS[best[0]] if best else "\t"


def _merit(source: Source, separator: str, skip: int) -> tuple[float, float] | None:
    """Return the share of cells that are numbers and of rows that agree, or None for no table."""
    try:
        rows = sample(records(source, separator, skip, strict=False), source.name)
    except TooLargeError:
        raise
    except InputError:
        return None
    usual = typical(rows)
    if not usual or len(usual[0].cells) < 2:
        return None
    if separator == " " and 4 * len(usual) <= len(rows):
        return None
    cells = [cell for row in usual for cell in row.filled]
    agreeing = sum(len(row.cells) == len(usual[0].cells) for row in rows)
    return sum(map(is_number, cells)) / len(cells), agreeing / len(rows)


def _noting(lines: Iterator[str], seen: list[str]) -> Iterator[str]:
    for line in lines:
        seen.append(line)
        yield line
