"""Find the training row that each of a model's support vectors came from."""

from collections.abc import Callable

import numpy as np
from scipy import sparse

from svmqp.auditing.fitted import Plane
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.problem import Problem

# A Pipeline may transform X a little differently after fitting. A row may then differ from its
# support vector by this share of the largest entry.
SAME_ROW = 1e-6
# LIBSVM writes the entries of support vectors to this many significant digits.
DIGITS = 8


def find_rows(problem: Problem, plane: Plane, numberings: list[Rows]) -> Rows | None:
    """Return each support vector's input row, or None if one is not a row of its class.

    Each numbering gives the problem's row, or −1, for each number that the model may have stored.
    """
    assert plane.coefficients is not None
    if not len(plane.coefficients):
        return np.arange(0)
    labelled = problem.classes is not None
    y = problem.y if labelled else np.ones(problem.n)
    signs = np.sign(plane.coefficients) if labelled else np.ones(len(plane.coefficients))
    for numbers in numberings:
        if plane.support is not None and plane.support.max() < len(numbers):
            rows = numbers[plane.support]
            fits = rows.min() >= 0 and (y[rows] == signs).all()
            if fits and _are_same(problem, rows, plane.vectors):
                return rows
    return None if plane.vectors is None else _by_value(problem, plane, y, signs)


def _by_value(problem: Problem, plane: Plane, y: Vector, signs: Vector) -> Rows | None:
    assert plane.coefficients is not None
    # Among equal rows of a regression, the coefficient grows with the target.
    tube = problem.kind.tube
    ranks = (problem.y, plane.coefficients) if tube else (problem.weights, abs(plane.coefficients))
    for rounding in (np.asarray, _as_printed, _as_float32):
        keys = np.concatenate(list(problem.points.map_blocks(_keys, y, shared=rounding)))
        wanted = _keys(plane.vectors, rounding, signs)
        found = _pair(problem.counted(keys), problem.counted(ranks[0]), wanted, ranks[1])
        if found is not None:
            return problem.rows[found]
    return None


def _are_same(problem: Problem, rows: Rows, vectors: Matrix) -> bool:
    if vectors is None:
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


def _pair(keys: Vector, ranks: Vector, wanted: Vector, values: Vector) -> Rows | None:
    """Give each wanted key a row of its own.

    Among equal rows the positive values go to the highest ranks, and the negative to the lowest.
    """
    rows, vectors = np.lexsort((-ranks, keys)), np.lexsort((-values, wanted))
    keys, wanted, order = keys[rows], wanted[vectors], np.arange(len(wanted))
    (first, end), (own_first, own_end) = (
        [np.searchsorted(each, wanted, side) for side in ("left", "right")]
        for each in (keys, wanted)
    )
    if (end - first < own_end - own_first).any():
        return None
    places = np.where(values[vectors] < 0, end - own_end, first - own_first) + order
    return np.asarray(rows[places][np.argsort(vectors)])
