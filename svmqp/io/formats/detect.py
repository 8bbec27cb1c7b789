"""Choose a reader by what a source holds. Its name plays no part."""

import os
import re
from dataclasses import replace
from typing import Any

from svmqp.errors import InputError
from svmqp.io.dialect import Dialect
from svmqp.io.formats.arff import is_arff, read_arff
from svmqp.io.formats.delimited import read_delimited
from svmqp.io.formats.excel import read_excel
from svmqp.io.formats.frames import read_frame, read_parquet
from svmqp.io.formats.libsvm import is_libsvm, read_libsvm
from svmqp.io.formats.matrices import read_matlab, read_npz
from svmqp.io.formats.source import Source, as_utf8, open_source, zip_members
from svmqp.io.numerals import find_notation
from svmqp.io.table import RawTable

# Formats that people bring and that are not read, by their first bytes.
UNREAD = {
    b"\xd0\xcf\x11\xe0": "an xls workbook, or one with a password",
    b"\x93NUMPY": "a single NumPy array",
    b"\x89HDF": "an HDF5 file",
    b"ARROW1": "a Feather file",
    b"{": "JSON",
    b"[{": "JSON",
    b"<!DOCTYPE": "a web page",
    b"<!doctype": "a web page",
    b"<html": "a web page",
}
REMEDY = "Save the data as CSV, xlsx, Parquet, ARFF, npz, .mat or LIBSVM text."


def opened(origin: Any) -> Any:
    """Return the `Source` of a path or of "-" for standard input, and a data frame as it is."""
    return open_source(origin) if isinstance(origin, str | os.PathLike) else origin


def read_table(source: Any, dialect: Dialect) -> RawTable:
    """Read what `opened` returned."""
    if not isinstance(source, Source):
        return _typed(read_frame(source), dialect)
    start = source.start(16)
    if start.startswith(b"PK\x03\x04"):
        return _read_archive(source, dialect)
    if start.startswith(b"PAR1\x15"):
        return _typed(read_parquet(source), dialect)
    if re.match(rb"MATLAB \d\.\d MAT-f", start):
        return _typed(read_matlab(source), dialect)
    for mark, kind in UNREAD.items():
        if start.startswith(mark) and not dialect.separator:
            raise InputError(f"Cannot read {source.name}, which looks like {kind}. {REMEDY}")
    _refuse_unused(dialect, source.name, "sheet")
    text = as_utf8(source, dialect.encoding)
    if is_arff(text):
        return _typed(read_arff(text), dialect)
    if not dialect.separator and is_libsvm(text, dialect.skip or 0):
        return read_libsvm(text, dialect.skip or 0)
    return read_delimited(text, dialect)


def _read_archive(source: Source, dialect: Dialect) -> RawTable:
    members = zip_members(source)
    if "[Content_Types].xml" in members:
        return read_excel(source, sum(members.values()), dialect)
    if all(name.endswith(".npy") for name in members):
        return _typed(read_npz(source), dialect)
    raise InputError(
        f"Cannot read {source.name}, a zip archive that is neither xlsx nor npz. Unzip it. {REMEDY}"
    )


def _typed(table: RawTable, dialect: Dialect) -> RawTable:
    """Finish a table whose columns have types. Some may still hold numbers as text."""
    _refuse_unused(dialect, table.source, "sheet", "skip")
    notation = find_notation(list(table.columns), dialect.decimal, point_is_usual=True)
    return replace(table, notation=notation)


def _refuse_unused(dialect: Dialect, name: str, *options: str) -> None:
    """An option that selects rows must not pass unheeded."""
    for option in options:
        if getattr(dialect, option):
            raise InputError(f"--{option} does not apply to {name}. Leave the option out.")
