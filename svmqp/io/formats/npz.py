"""NumPy's npz archives: a matrix of features, and vectors beside it. Nothing is unpickled."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.display import listed, quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, from_numpy, from_texts
from svmqp.io.formats.source import Source, damage
from svmqp.io.names import Names
from svmqp.io.table import Table

REMEDY = "Save it with numpy.savez(path, X=X, y=y)."


def read_npz(source: Source) -> Table:
    """Read the matrix's columns and then the vectors, which serve only as label or weight."""
    with damage(source, "npz"), np.load(source.stream(), allow_pickle=False) as archive:
        arrays = {key: _array(archive, key, source.name) for key in archive.files}
        X = arrays.pop(_matrix_key(arrays, source.name))
        n, d = X.shape
        limits.check_shape(n, d, source.name)
        names = _feature_names(arrays.pop("feature_names", None), d, source.name)
        vectors = {
            key: _vector(array, key, n, source.name) for key, array in arrays.items() if array.ndim
        }
        columns = [_cells(values) for values in (*X.T, *vectors.values())]
    position = {key: d + k for k, key in enumerate(vectors)}
    others = [key for key in vectors if key != "sample_weight"]
    labels = [key for key in others if key.lower() == "y"] or others
    return Table(
        source.name,
        columns,
        [*names, *vectors],
        labels=tuple(position[key] for key in labels),
        weight=position.get("sample_weight"),
        spare=frozenset(position.values()),
    )


def _vector(array: NDArray[Any], key: str, n: int, name: str) -> NDArray[Any]:
    if array.shape not in ((n,), (n, 1)):
        raise InputError(
            f"In {name}, {quoted(key)} does not have one entry for each of the {n:,} rows: its "
            f"shape is {array.shape}. {REMEDY}"
        )
    return array.ravel()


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
    matrices = [key for key, array in arrays.items() if array.ndim == 2]
    position = 0 if len(matrices) == 1 else Names(matrices).find("X")
    if position is None:
        held = listed([f"{quoted(key)} {array.shape}" for key, array in arrays.items()])
        raise InputError(
            f"Cannot tell which array in {name} is the matrix of features: it holds {held}. "
            f"{REMEDY} Save a sparse matrix as LIBSVM text."
        )
    return matrices[position]


def _feature_names(names: NDArray[Any] | None, d: int, name: str) -> list[str]:
    if names is None:
        return [""] * d
    if names.shape != (d,):
        raise InputError(f"In {name}, 'feature_names' needs one name for each of {d:,} columns.")
    return list(names.astype(str).tolist())


def _cells(values: NDArray[Any]) -> Cells:
    if values.dtype.kind == "f":
        with np.errstate(all="ignore"):
            return from_numpy(values.astype(np.float64))
    if values.dtype.kind in "biu":
        return from_numpy(values.astype(values.dtype.newbyteorder("=")))
    return from_texts(values.astype(str).tolist())
