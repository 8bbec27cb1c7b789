"""Tables whose columns already have types: Parquet files and data frames."""

import base64
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pyarrow as pa

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells
from svmqp.io.formats.source import Source, damage
from svmqp.io.table import RawTable, neither_numbers_nor_text

FRAME = "the data frame"


def read_parquet(source: Source) -> RawTable:
    """Read a Parquet file. An index that pandas saved with it is not a feature."""
    from pyarrow.parquet import ParquetFile

    with damage(source, "Parquet"), ParquetFile(source.stream()) as file:
        about = file.metadata
        limits.check_shape(about.num_rows, about.num_columns, source.name)
        size = sum(about.row_group(k).total_byte_size for k in range(about.num_row_groups))
        limits.check_limit(size, limits.MAX_BYTES, f"bytes in {source.name}", "Keep fewer rows.")
        table = file.read()
        table.validate(full=True)
        index = (table.schema.pandas_metadata or {}).get("index_columns", [])
        spare = frozenset(j for j, name in enumerate(table.column_names) if name in index)
        # Parquet itself has no categories of numbers, but Arrow saves the types that it wrote.
        written = (about.metadata or {}).get(b"ARROW:schema")
        schema = written and pa.ipc.read_schema(pa.py_buffer(base64.b64decode(written)))
        fields = schema if schema and schema.names == table.column_names else table.schema
        return _table(source.name, table.columns, list(fields), spare)


def read_frame(frame: Any) -> RawTable:
    """Read a pandas DataFrame without its index, or any table that can export itself to Arrow."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        limits.check_shape(len(frame), frame.shape[1], FRAME)
        columns = [_from_series(series) for _, series in frame.items()]
        names = (str(name).encode(errors="backslashreplace") for name in frame.columns)
        return _table(FRAME, columns, list(map(pa.field, names, (c.type for c in columns))))
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        table = pa.table(frame)
        limits.check_shape(table.num_rows, table.num_columns, FRAME)
        return _table(FRAME, table.columns, list(table.schema))
    raise InputError(
        f"Cannot load data from a {type(frame).__name__}. Pass a path, '-' or a DataFrame. "
        "Arrays go straight to SVMProblem(X, y)."
    )


def _from_series(series: Any) -> Cells:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    with suppress(pa.ArrowException, OverflowError, TypeError):
        cells = pa.array(series, from_pandas=True)
        if not isinstance(getattr(cells.type, "value_type", cells.type), pa.ExtensionType):
            return cells
    # Periods, intervals and values of mixed types are judged as they print, as in a text file.
    pairs = zip(series, series.isna(), strict=True)
    cells = pa.array([None if missing else str(value) for value, missing in pairs], pa.string())
    return cells.dictionary_encode() if hasattr(series, "cat") else cells


def _table(
    name: str, columns: list[Cells], fields: Sequence[Any], spare: frozenset[int] = frozenset()
) -> RawTable:
    marked = frozenset(j for j, field in enumerate(fields) if pa.types.is_dictionary(field.type))
    flaws = {j: neither_numbers_nor_text(k) for j, f in enumerate(fields) if (k := _coded_type(f))}
    header = [field.name for field in fields]
    plain = list(map(_plain, columns))
    return RawTable(name, plain, header, spare=spare, categorical=marked, flaws=flaws)


def _coded_type(field: Any) -> str:
    """Name a type that would read as a bare count of some unit, as a period or a duration would."""
    kind = getattr(field.type, "value_type", field.type)
    if isinstance(kind, pa.BaseExtensionType) or pa.types.is_duration(kind):
        return str(kind)
    return str((field.metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace"))


def _plain(cells: Cells) -> Cells:
    """Return categories as their values, and Polars' kind of text as the usual one."""
    if pa.types.is_dictionary(cells.type):
        chunks = getattr(cells, "chunks", [cells])
        values = [_plain(chunk.dictionary).take(chunk.indices) for chunk in chunks]
        return pa.chunked_array(values or [pa.nulls(0)])
    return cells.cast(pa.large_string()) if pa.types.is_string_view(cells.type) else cells
