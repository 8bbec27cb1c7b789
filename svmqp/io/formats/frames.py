"""Tables whose columns already have types: Parquet files and data frames."""

from typing import Any

import pyarrow as pa

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells
from svmqp.io.formats.source import Source, damage
from svmqp.io.table import Table

FRAME = "the data frame"


def read_parquet(source: Source) -> Table:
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
        return _table(source.name, table.columns, table.column_names, spare)


def read_frame(frame: Any) -> Table:
    """Read a pandas DataFrame without its index, or any table that can export itself to Arrow."""
    if hasattr(frame, "iloc") and frame.ndim == 2:
        limits.check_shape(len(frame), frame.shape[1], FRAME)
        columns = [_from_series(series) for _, series in frame.items()]
        return _table(FRAME, columns, [str(name) for name in frame.columns])
    if hasattr(frame, "__arrow_c_stream__") and hasattr(frame, "columns"):
        table = pa.table(frame)
        limits.check_shape(table.num_rows, table.num_columns, FRAME)
        return _table(FRAME, table.columns, table.column_names)
    raise InputError(
        f"Cannot load data from a {type(frame).__name__}. Pass a path, '-' or a DataFrame. "
        "Arrays go straight to SVMProblem(X, y)."
    )


def _from_series(series: Any) -> Cells:
    if hasattr(series, "sparse"):
        series = series.sparse.to_dense()
    try:
        return pa.array(series, from_pandas=True)
    except (pa.ArrowException, OverflowError, TypeError):
        # Values of mixed types are judged one by one, as in a text file.
        cells = zip(series, series.isna(), strict=True)
        return pa.array([None if missing else str(value) for value, missing in cells], pa.string())


def _table(
    name: str, columns: list[Cells], header: list[str], spare: frozenset[int] = frozenset()
) -> Table:
    marked = frozenset(j for j, cells in enumerate(columns) if pa.types.is_dictionary(cells.type))
    return Table(name, columns, header, spare=spare, categorical=marked)
