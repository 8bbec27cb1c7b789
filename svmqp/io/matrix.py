"""Assemble X from the columns that were read, and standardise it."""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, Mask, first, from_numpy
from svmqp.io.coding import Coding, Column
from svmqp.io.columns import Categories, Numbers
from svmqp.io.table import RawTable
from svmqp.render import listed, quoted

# Columns are turned into rows in blocks of about this many cells, which stay in the cache.
BLOCK_CELLS = 2**16
FEWEST_BLOCK_ROWS = 256
# One more thread pays off for each this many cells.
THREAD_CELLS = 2**20

Vector = NDArray[np.float64]


def dense_features(
    table: RawTable,
    columns: Mapping[int, Column],
    read: Mapping[int, Numbers | Categories],
    rows: Mask,
) -> NDArray[np.float64]:
    """Return the chosen rows, with a column for each number and each level, in the order given."""
    features = {j: column for j, column in columns.items() if column.features}
    starts = np.cumsum([0, *(len(column.features) for column in features.values())])
    n, d = int(rows.sum()), int(starts[-1])
    what = f"cells in {table.source} once its text columns are one-hot coded"
    limits.check_limit(n * d, limits.MAX_CELLS, what, "Leave out the most varied with --drop.")
    X = np.zeros((n, d))
    numbers = {}
    for start, (j, column) in zip(starts, features.items(), strict=False):
        if isinstance(values := read[j], Numbers):
            numbers[start] = values.values
        else:
            X[np.arange(n), start + known_codes(table, j, values, column.levels, rows)] = 1
    if numbers:
        _fill(X, numbers, rows)
    return X


def sparse_features(table: RawTable, coding: Coding, rows: Mask, *, unseen: bool = False) -> Any:
    """Return the chosen sparse rows, with a column for each index that training had.

    Higher indices are refused, or if `unseen` get further columns.
    """
    X = table.sparse if rows.all() else table.sparse[rows]
    low, high = coding.indices or (0, 0)
    if coding.serials:
        return _kernel_values(X, coding.serials, table.source)
    if (outside := (X.indices < low) | ((X.indices > high) & (not unseen))).any():
        at = first(outside)
        row = np.flatnonzero(rows)[np.searchsorted(X.indptr, at, side="right") - 1]
        remedy = "Number the features alike in both files."
        if X.indices[at] > high:
            remedy = f"Train with --n-features {X.indices.max() + 1 - low}."
        raise InputError(
            f"In {table.source}, {table.place(row)} has index {X.indices[at]}, but the features "
            f"run from {low} to {high}. {remedy}"
        )
    width = max(high, int(X.indices.max(initial=0))) - low + 1
    return type(X)((X.data, X.indices - low, X.indptr), shape=(X.shape[0], width))


def serial_numbers(table: RawTable, rows: Mask) -> tuple[int, ...]:
    """Return what LIBSVM's format for a kernel matrix has at index 0: each row's own index.

    A plain n × n matrix cannot have n different indices there, and gives none.
    """
    if table.sparse is None:
        return ()
    serials = table.sparse[:, [0]].toarray().ravel()
    indices = np.intersect1d(serials, np.arange(1, table.sparse.shape[1]))
    return tuple(serials[rows].astype(int).tolist()) if len(indices) == table.n else ()


def _kernel_values(X: Any, serials: tuple[int, ...], source: str) -> NDArray[np.float64]:
    if X.shape[1] <= max(serials):
        raise InputError(
            f"The indices of {source} end at {X.shape[1] - 1:,}, but each row needs the kernel's "
            f"values against the training rows, up to index {max(serials):,}. Write zeros too."
        )
    limits.check_shape(X.shape[0], len(serials), source)
    return np.asarray(X[:, list(serials)].toarray())


def known_codes(
    table: RawTable, j: int, values: Categories, known: tuple[str, ...], rows: Mask
) -> NDArray[np.int32]:
    """Return the position in `known` of each chosen row's value, and refuse any other value."""
    codes = values.among(known)
    if (unknown := rows & (codes < 0)).any():
        row = first(unknown)
        raise InputError(
            f"{table.cell(row, j)} is {quoted(values.levels[values.codes[row]])}, but the training "
            f"rows had only {listed([quoted(level) for level in known])}. Correct it, or train "
            "on rows that have it."
        )
    return codes[rows]


def find_scaling(
    X: Any, coding: Coding, weights: Vector | None
) -> tuple[tuple[float, ...] | None, tuple[float, ...]]:
    """Return each feature's weighted mean and standard deviation. One-hot features get 0 and 1."""
    if coding.indices:
        return None, tuple(_sparse_deviations(X).tolist())
    share = np.ones(X.shape[0]) if weights is None else weights / weights.max()
    share /= share.sum()
    numeric = [column.role == "number" for column in coding.columns for _ in column.features]
    counted = share > 0
    moments = [
        _moments(X[counted, k], share[counted]) if flag else (0.0, 1.0)
        for k, flag in enumerate(numeric)
    ]
    center, scale = zip(*moments, strict=True)
    return center, scale


def standardize(X: Any, coding: Coding, source: str) -> None:
    """Apply the coding's center and scale in place, if it has them."""
    if coding.scale is None:
        return
    scale = np.array(coding.scale, np.float64)
    try:
        with np.errstate(over="raise", under="ignore"):
            if coding.indices:
                X.data /= np.pad(scale, (0, X.shape[1] - len(scale)), constant_values=1)[X.indices]
            else:
                X -= np.array(coding.center, np.float64)
                X /= scale
    except FloatingPointError:
        raise InputError(
            f"Standardising {source} overflows a float. Correct its largest values."
        ) from None


def _fill(X: NDArray[np.float64], numbers: dict[int, Cells], rows: Mask) -> None:
    block = pa.Table.from_arrays(list(numbers.values()), names=[str(k) for k in numbers])
    if not rows.all():
        block = block.filter(from_numpy(rows))
    where = slice(None) if len(numbers) == X.shape[1] else list(numbers)
    height = max(BLOCK_CELLS // len(numbers), FEWEST_BLOCK_ROWS)

    def copy(start: int, stop: int) -> None:
        for batch in block[start:stop].to_batches(height):
            if n := batch.num_rows:
                X[start : start + n, where] = batch.to_tensor(row_major=False).to_numpy()
                start += n

    # The time goes into first touching X's memory, which threads can share.
    edges = np.linspace(0, len(X), 1 + pa.cpu_count()).astype(int).tolist()
    with ThreadPoolExecutor(1 + X.size // THREAD_CELLS) as pool:
        list(pool.map(copy, edges[:-1], edges[1:]))


def _moments(x: Vector, share: Vector) -> tuple[float, float]:
    if x.min() == x.max():
        return float(x[0]), 1.0
    unit = _unit(np.abs(x).max())
    mean = np.sum(share * (x / unit))
    return float(mean * unit), float(np.sqrt(np.sum(share * (x / unit - mean) ** 2)) * unit) or 1.0


def _sparse_deviations(X: Any) -> Vector:
    n, d = X.shape
    high, low = X.max(axis=0).toarray().ravel(), X.min(axis=0).toarray().ravel()
    unit = _unit(np.maximum(high, -low))
    x = X.data / unit[X.indices]
    mean = np.bincount(X.indices, x, d) / n
    zeros = n - np.bincount(X.indices, minlength=d)
    squares = np.bincount(X.indices, (x - mean[X.indices]) ** 2, d) + zeros * mean**2
    deviation = np.sqrt(squares / n) * unit
    return np.where((high > low) & (deviation > 0), deviation, 1.0)


def _unit(size: Any) -> Any:
    """Return a power of two near `size`. Dividing by it is exact, and keeps squares in range."""
    return np.ldexp(1.0, np.frexp(size)[1] - 1)
