"""Find the training row that each of a model's support vectors came from."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from svmqp.auditing.fitted import Fitted
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.machines import SVMProblem

# A Pipeline may transform X a little differently after fitting. A row may then differ from its
# support vector by this share of the largest entry.
SAME_ROW = 1e-6
# LIBSVM writes the entries of support vectors to this many significant digits.
DIGITS = 8


def find_rows(problem: SVMProblem, model: Fitted) -> Rows | None:
    """Return each support vector's input row, or None if one is not a row of its class."""
    assert model.coefficients is not None
    signs = np.sign(model.coefficients)
    if model.support is not None:
        # scikit-learn counts only the rows of positive weight, and a file counts them all.
        everything = np.arange(problem.n)
        for numbers in (everything,) if model.decide is None else (problem.rows, everything):
            if model.support.max(initial=0) < len(numbers):
                rows = numbers[model.support]
                if _are_same(problem, rows, model.vectors) and (problem.y[rows] == signs).all():
                    return rows
    if model.vectors is None:
        return None
    for rounding in (np.asarray, _as_printed, _as_float32):
        keys = np.concatenate(list(problem.points.map_blocks(_keys, problem.y, shared=rounding)))
        wanted = _keys(model.vectors, rounding, signs)
        if (found := _pair(keys, problem.weights, wanted, abs(model.coefficients))) is not None:
            return found
    return None


def _are_same(problem: SVMProblem, rows: Rows, vectors: Matrix) -> bool:
    if vectors is None or not len(rows):
        return True
    own, theirs = sparse.csr_array(problem.points.fetch(rows)), sparse.csr_array(vectors)
    return bool(abs(own - theirs).max() <= SAME_ROW * abs(theirs).max())


def _keys(block: Matrix, rounding: Callable[[Vector], Vector], signs: Vector) -> Vector:
    """Hash each row with its label, the same way whether it is stored dense or sparse."""
    block = sparse.csr_array(block, dtype=float)
    values = rounding(block.data)
    hashes = _mix(values.view(np.uint64) ^ _mix(block.indices.astype(np.uint64))) * (values != 0)
    totals = np.concatenate([np.zeros(1, np.uint64), np.cumsum(hashes)])
    return np.asarray(np.diff(totals[block.indptr]) + (signs > 0))


def _mix(bits: Vector) -> Vector:
    """Spread each bit over the whole word, by odd multipliers and shifts."""
    for factor in (0x9E3779B97F4A7C15, 0xD1342543DE82EF95, 0x9E3779B97F4A7C15):
        bits = (bits ^ (bits >> np.uint64(31))) * np.uint64(factor)
    return np.asarray(bits ^ (bits >> np.uint64(31)))


def _as_printed(values: Vector) -> Vector:
    """Round as printf does. Arithmetic is enough except near a tie, or for a large power of ten."""
    with np.errstate(all="ignore"):
        places = DIGITS - 1 - np.floor(np.log10(np.where(values == 0, 1, abs(values))))
        scaled = values * 10**places
        result = np.rint(scaled) / 10**places
        doubtful = (places < 0) | (places > 22) | (abs(scaled % 1 - 0.5) < 1e-6)
    result[doubtful] = [float(f"{value:.{DIGITS}g}") for value in values[doubtful]]
    return np.asarray(result)


def _as_float32(values: Vector) -> Vector:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def _pair(keys: Vector, weights: Vector, wanted: Vector, alpha: Vector) -> Rows | None:
    """Give each wanted key a row of its own. Among equal rows, larger α go to larger weights."""
    rows, vectors = np.lexsort((-weights, keys)), np.lexsort((-alpha, wanted))
    keys, wanted = keys[rows], wanted[vectors]
    repeat = np.arange(len(wanted)) - np.searchsorted(wanted, wanted)
    places = np.searchsorted(keys, wanted) + repeat
    if places.max() >= len(keys) or (keys[places] != wanted).any():
        return None
    return np.asarray(rows[places][np.argsort(vectors)])
