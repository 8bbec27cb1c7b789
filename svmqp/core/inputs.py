"""Turn what users pass into checked arrays, or say what is wrong with it."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Scalar, Vector, exact_sum, floats, fraction, rationals
from svmqp.core.matrix_space import COPY_ENTRIES, SMALL_ENTRIES, MatrixSpace, dense
from svmqp.errors import InputError
from svmqp.render import quoted

# Lengths of rows, C and weights must lie within this factor of 1, so that no square overflows.
WIDEST_RANGE = 1e50
# Sparse input that is at least this full is faster to work on as a dense array.
DENSE_ENOUGH = 0.3
ROUNDED = "X has values that float64 would round. Convert it with X.astype(float) first."
_UNREADABLE = (ValueError, TypeError, AttributeError, ZeroDivisionError, OverflowError)


def read_numbers(values: Any, name: str) -> Vector:
    """Return a real array. Numbers that float64 would round stay rational."""
    try:
        array = np.asarray(values)
        if isinstance(values, (list, tuple)) and _lost_digits(array):
            array = np.array(values, dtype=object)
    except ValueError:
        raise InputError(f"{name} has rows of different lengths.") from None
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked entries. Fill them, or drop their rows.")
    kind = array.dtype.kind
    if kind == "f" and array.itemsize > 8:
        longer = np.isfinite(array).all() and (array != array.astype(float)).any()
        return array.astype(object if longer else float)
    if kind in "fb" or (kind in "iu" and (not array.size or _fits_float(array))):
        return array
    if kind not in "iuOU":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}.")
    if kind == "O" and all(
        isinstance(value, (float, bool)) or _small(value) for value in array.flat
    ):
        return array.astype(float)
    for place, value in np.ndenumerate(array):
        try:
            rationals([value])
        except _UNREADABLE:
            where = f"{name}[{', '.join(map(str, place))}]" if place else name
            raise InputError(
                f"{where} is {quoted(value)}, which is not a finite number. To code text columns "
                "or drop rows with gaps, pass the table through svmqp.load."
            ) from None
    return array.astype(object)


def _lost_digits(array: Vector) -> bool:
    """Tell whether NumPy may have rounded a list's numbers, to text or to float64."""
    huge = array.dtype.kind == "f" and bool(array.size) and abs(array).max() > 2**53
    return bool(huge or array.dtype.kind in "US")


def _fits_float(integers: Vector) -> bool:
    return max(int(integers.max()), -int(integers.min())) <= 2**53


def _small(value: Any) -> bool:
    return type(value) is int and abs(value) <= 2**53


def as_float(values: Vector) -> Vector:
    """Return the float64 numbers nearest to an array from `read_numbers`."""
    return floats(rationals(values) if values.dtype == object else values)


def read_matrix(X: Any) -> Matrix:
    """Return X as a dense, CSR or Dask matrix. Small input is copied, and large is not."""
    if is_dask(X):
        from svmqp.core.dask_space import readable

        X = readable(X)
    if sparse.issparse(X) and X.ndim == 2:
        X = sparse.csr_array(X)
        if read_numbers(X.data, "X").dtype == object:
            raise InputError(ROUNDED)
        X = X.astype(np.float64, copy=False)
        if not X.has_canonical_format or X.nnz <= COPY_ENTRIES:
            X = X.copy()
            X.sum_duplicates()
        entries = X.shape[0] * X.shape[1]
        X = dense(X) if entries <= SMALL_ENTRIES or X.nnz > DENSE_ENOUGH * entries else X
    elif not is_dask(X):
        X = read_numbers(X, "X")
        X = X.copy() if X.size <= COPY_ENTRIES else X
    if X.ndim != 2 or 0 in X.shape:
        raise InputError(
            f"X has shape {X.shape}, but needs one row per point and at least one column. "
            "Use X.reshape(-1, 1) for a single feature, or X.reshape(1, -1) for a single point."
        )
    return X


def is_dask(X: Any) -> bool:
    """Tell whether X is a Dask array, without importing Dask."""
    return hasattr(X, "__dask_graph__") and hasattr(X, "chunks")


def matrix_space(X: Matrix, *, allow_tiny: bool = False) -> MatrixSpace:
    """Return the space of a matrix from `read_matrix`, having checked that it is finite."""
    if is_dask(X):
        from svmqp.core.dask_space import DaskSpace

        space: MatrixSpace = DaskSpace.of(X)
    else:
        small = isinstance(X, np.ndarray) and (X.size <= COPY_ENTRIES or X.dtype == object)
        space = MatrixSpace(as_float(X) if small else X)
    with np.errstate(over="ignore", invalid="ignore"):
        lengths = space.norms_sq
    if not lengths.max() <= WIDEST_RANGE**2:
        row = int(np.argmin(lengths <= WIDEST_RANGE**2))
        values = dense(space.fetch(np.array([row])))[0]
        column = int(np.argmax(np.where(np.isnan(values), np.inf, abs(values))))
        raise InputError(
            f"X[{row}, {column}] is {values[column]}. Every value must be finite and smaller "
            f"than {WIDEST_RANGE:g}: drop or fill such rows, or rescale the column."
        )
    if is_dask(X) and X.dtype.kind in "iu" and space.radius > 2**53:
        raise InputError(ROUNDED)
    if not allow_tiny and lengths.max() < WIDEST_RANGE**-2 and any(space.map_blocks(_has_values)):
        raise InputError(f"Every value of X is smaller than {1 / WIDEST_RANGE:g}. Rescale it.")
    return space


def _has_values(block: Matrix, _: None) -> bool:
    return bool(abs(block).sum())


def read_labels(y: Any, n: int) -> tuple[Vector, Vector]:
    """Return the two classes in sorted order, and y as −1.0 and +1.0."""
    labels = np.asarray(y)
    labels = labels.ravel() if labels.shape == (n, 1) else labels
    if labels.shape != (n,):
        raise InputError(f"X has {n:,} rows but y has shape {labels.shape}. Give one label a row.")
    try:
        missing = np.ravel(y.mask) if np.ma.is_masked(y) else labels != labels
        if missing.any():
            raise InputError(f"The label of row {np.argmax(missing)} is missing. Drop that row.")
        other = labels != labels[0]
        pair = np.unique(labels[[0, int(np.argmax(other))]])
        positive = labels == pair[-1]
        if len(pair) == 2 and (positive | (labels == pair[0])).all():
            return pair, 2.0 * positive - 1.0
        classes = np.unique(labels)
    except TypeError:
        raise InputError("y has missing labels, or labels of different types.") from None
    shown = ", ".join(repr(label) for label in classes[:5].tolist())
    raise InputError(
        f"An SVM needs exactly two classes, and y has {len(classes):,}: {shown}. "
        "Choose two of them, or use SVMClassifier for many."
    )


def read_targets(y: Any, n: int) -> tuple[Vector, Vector]:
    """Return a regression's targets as they were given, and in float64."""
    given = read_numbers(y, "y").copy()
    given = given.ravel() if given.shape == (n, 1) else given
    if given.shape != (n,):
        raise InputError(f"X has {n:,} rows but y has shape {given.shape}. Give one target a row.")
    targets = as_float(given)
    good = abs(targets) <= WIDEST_RANGE
    if not good.all():
        row = np.argmin(good)
        raise InputError(
            f"y[{row}] is {targets[row]}. Every target must be finite and smaller than "
            f"{WIDEST_RANGE:g}: drop or fill such rows, or rescale y."
        )
    if 0 < abs(targets).max() < 1 / WIDEST_RANGE:
        raise InputError(f"Every target is smaller than {1 / WIDEST_RANGE:g}. Rescale y.")
    return given, targets


def read_vector(values: Any, name: str, size: int) -> Vector:
    """Return so many numbers, given as a list, a row or a column."""
    array = read_numbers(dense(values) if sparse.issparse(values) else values, name)
    if array.size != size or max(array.shape, default=1) != size:
        raise InputError(f"{name} has shape {array.shape}, but needs {size:,} entries.")
    return array.ravel()


def read_scalar(value: Any, name: str, *, positive: bool = True) -> Any:
    """Return a finite number: a float as it is, and anything else as a `Fraction`."""
    array = read_numbers(value, name)
    size = float(as_float(array)) if array.ndim == 0 else math.nan
    if not (1 / WIDEST_RANGE if positive else -WIDEST_RANGE) <= size <= WIDEST_RANGE:
        kind = f"a number from {1 / WIDEST_RANGE:g}" if positive else "a number of size up"
        raise InputError(f"{name} must be {kind} to {WIDEST_RANGE:g}, not {value!r}.")
    return size if array.dtype.kind == "f" else fraction(array.item())


def read_weights(sample_weight: Any, n: int) -> Vector:
    """Return one non-negative weight per row."""
    given = read_numbers(sample_weight, "sample_weight")
    given = np.full(n, given) if given.ndim == 0 else given.copy()
    given = given.ravel() if given.shape == (n, 1) else given
    if given.shape != (n,):
        raise InputError(f"X has {n:,} rows but sample_weight has shape {given.shape}.")
    weights = as_float(given)
    good = (weights == 0) | ((weights >= 1 / WIDEST_RANGE) & (weights <= WIDEST_RANGE))
    if not good.all():
        row = np.argmin(good)
        raise InputError(
            f"sample_weight[{row}] is {weights[row]}. A weight must be zero, or from "
            f"{1 / WIDEST_RANGE:g} to {WIDEST_RANGE:g}."
        )
    return given


def read_class_weights(given: Any, classes: Vector, y: Vector, weights: Vector) -> list[Scalar]:
    """Return the weights of the −1 and the +1 class."""
    if given is None:
        return [1, 1]
    if isinstance(given, str) and given == "balanced":
        totals = [fraction(exact_sum(weights[y == sign])) for sign in (-1, 1)]
        return [sum(totals) / (2 * total) for total in totals]
    labels = classes.tolist()
    if not isinstance(given, Mapping) or not set(given) <= set(labels):
        raise InputError(
            f'class_weight must be "balanced", or a dict whose keys are among {labels}, '
            f"not {given!r}."
        )
    return [read_scalar(given.get(label, 1), f"class_weight[{label!r}]") for label in labels]
