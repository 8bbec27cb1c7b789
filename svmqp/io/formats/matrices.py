"""npz archives and MATLAB files: a matrix of features, and vectors beside it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, from_numpy, from_texts
from svmqp.io.formats.source import Source, damage
from svmqp.io.names import NameFinder
from svmqp.io.table import RawTable
from svmqp.render import listed, quoted

NOT_DATA = ("struct", "object", "function", "opaque", "unknown")
REMEDY = "Save the features as X, with a row for each point, and the labels as y."


def read_npz(source: Source) -> RawTable:
    """Read NumPy's archive. Nothing is unpickled."""
    with damage(source, "npz"), np.load(source.stream(), allow_pickle=False) as archive:
        arrays = {key: _array(archive, key, source.name) for key in archive.files}
        return _table(arrays, source.name)


def read_matlab(source: Source) -> RawTable:
    """Read the variables that hold numbers or text."""
    from scipy.io import loadmat, whosmat

    if source.start(10) == b"MATLAB 7.3":
        raise InputError(f"Cannot read {source.name}, of version 7.3. Save it again with '-v7'.")
    with damage(source, "a MATLAB file"):
        held = [each for each in whosmat(source.stream()) if each[2] not in NOT_DATA]
        size = sum(math.prod(shape) for _, shape, kind in held if kind != "sparse")
        limits.check_limit(size, limits.MAX_CELLS, f"cells in {source.name}", "Keep fewer.")
        names = [name for name, _, _ in held]
        variables = loadmat(source.stream(), variable_names=names)
        return _table({name: _from_matlab(variables[name]) for name in names}, source.name)


def _from_matlab(array: Any) -> Any:
    """MATLAB keeps a list of words as a cell array, of which each cell is an array."""
    if array.dtype != object:
        return array
    words = [str(cell.item()) if cell.size == 1 else "" for cell in array.ravel()]
    return np.array(words, str).reshape(array.shape)


def _table(arrays: dict[str, Any], name: str) -> RawTable:
    """Return the matrix's columns and then the vectors, which serve only as label or weight."""
    X = arrays.pop(_matrix_key(arrays, name))
    n, d = X.shape
    names = _feature_names(arrays.pop("feature_names", None), d, name)
    others = [key for key in arrays if key != "sample_weight" and math.prod(arrays[key].shape) > 1]
    labels = [key for key in others if key.lower() == "y"] or others
    needed = {*labels, "sample_weight"}
    vectors = {
        key: _cells(_vector(array, key, n, name))
        for key, array in arrays.items()
        if key in needed or array.shape in ((n,), (n, 1), (1, n))
    }
    if not isinstance(X, np.ndarray):
        return _sparse_table(X, {key: vectors[key] for key in vectors if key in needed}, name)
    limits.check_shape(n, d, name)
    position = {key: d + k for k, key in enumerate(vectors)}
    return RawTable(
        name,
        [*map(_cells, X.T), *vectors.values()],
        [*(names or [""] * d), *vectors],
        labels=tuple(position[key] for key in labels),
        weight=position.get("sample_weight"),
        spare=frozenset(position.values()),
    )


def _sparse_table(X: Any, vectors: dict[str, Cells], name: str) -> RawTable:
    """Number the features from 1, as MATLAB and LIBSVM text do."""
    from scipy.sparse import csr_array

    limits.check_limit(max(X.shape), limits.MAX_INDEX, f"rows or columns in {name}", "Keep fewer.")
    X.tocsc().check_format()
    if len(vectors) > 1 or X.dtype.kind == "c" or np.isinf(X.data).any():
        raise InputError(f"In {name}, a sparse X must be finite and real, with only y. {REMEDY}")
    X = csr_array(X, dtype=np.float64)
    X = csr_array((X.data, X.indices + 1, X.indptr), shape=(X.shape[0], X.shape[1] + 1))
    columns = list(vectors.values()) or [from_numpy(np.full(X.shape[0], np.nan))]
    return RawTable(name, columns, list(vectors) or None, labels=(0,), sparse=X)


def _vector(array: Any, key: str, n: int, name: str) -> NDArray[Any]:
    if array.shape not in ((n,), (n, 1), (1, n)):
        raise InputError(
            f"In {name}, {quoted(key)} does not have one entry for each of the {n:,} rows: its "
            f"shape is {array.shape}. {REMEDY}"
        )
    return np.ravel(array if isinstance(array, np.ndarray) else array.toarray())


def _array(archive: Any, key: str, name: str) -> NDArray[Any]:
    try:
        return np.asarray(archive[key])
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        raise InputError(
            f"In {name}, {quoted(key)} holds pickled Python objects, which could run code when "
            "read. Convert it with astype(float) or astype(str), and save it again."
        ) from None


def _matrix_key(arrays: dict[str, NDArray[Any]], name: str) -> str:
    flat = [key for key, array in arrays.items() if array.ndim == 2]
    matrices = [key for key in flat if min(arrays[key].shape) > 1 or key.lower() == "x"] or flat
    position = 0 if len(matrices) == 1 else NameFinder(matrices).find("X")
    if position is None:
        held = listed([f"{quoted(key)} {array.shape}" for key, array in arrays.items()])
        raise InputError(
            f"Cannot tell which array in {name} is the matrix of features: it holds {held}. "
            f"{REMEDY} Outside MATLAB, save a sparse matrix as LIBSVM text."
        )
    return matrices[position]


def _feature_names(names: NDArray[Any] | None, d: int, name: str) -> list[str]:
    if names is None:
        return []
    if names.size != d:
        raise InputError(f"In {name}, 'feature_names' needs one name for each of {d:,} columns.")
    return list(names.ravel().astype(str).tolist())


def _cells(values: NDArray[Any]) -> Cells:
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return from_numpy(values.astype(np.float64))
    if values.dtype.kind in "biu":
        return from_numpy(values.astype(values.dtype.newbyteorder("=")))
    return from_texts(values.astype(str).tolist())
