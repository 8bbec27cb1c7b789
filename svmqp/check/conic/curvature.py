"""Bound P's curvature from below: find a `shift` for which P + diag(shift) is semidefinite.

A negative shift proves strong convexity. A positive one is needed by a Gram matrix that its own
rounding made indefinite, and is paid for in the lower bound if the constraints confine u.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from svmqp.check.conic.exact import ExactMatrix
from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import UNDERFLOW, UNIT, Rows, Vector, float_above, rationals
from svmqp.core.semidefinite import MOST_WORK, Squares, as_squares

# A connected block of P that is not diagonally dominant is tested densely, up to this order.
LARGEST_BLOCK = 2000
# And up to this order where only a bound on the variables' error is at stake.
LARGEST_FOR_ERRORS = 400
# Shifts to try, in units of order·ε·diagonal. Rounding a Gram matrix costs about one such unit.
SHIFTS = (8, 256)
# Exact elimination is cut short at this much work where a shift can stand in for it.
BRIEF_WORK = MOST_WORK / 200
# Passes over the rows when bounding u: α ≥ 0, then Σα = 1, then t = y∘α, and one to spare.
PASSES = 4


@dataclass(frozen=True, eq=False)
class Curvature:
    """P + diag(`shift`) ⪰ 0, by `squares` on some blocks of columns and by dominance elsewhere.

    Every feasible u lies between `low` and `high`, which are finite where the shift is positive.
    `untested` counts the columns for which nothing could be proved.
    """

    shift: Vector
    squares: list[tuple[Rows, Squares]]
    low: Vector
    high: Vector
    untested: int


def curvature_of(program: ConicProgram) -> Curvature:
    """Test P, one connected block at a time."""
    low, high = np.full(len(program.q), -np.inf), np.full(len(program.q), np.inf)
    shift, blocks = _dominance(program.P)
    if np.any(shift > 0):
        low, high = _box(program)
    squares, untested = [], 0
    for columns in blocks:
        block, dominant = program.P[columns][:, columns], shift[columns].max() <= 0
        if dominant:
            found = _strong_convexity(block, LARGEST_FOR_ERRORS)
        else:
            found = _block_shift(block, bool(np.isfinite(high[columns] - low[columns]).all()))
        if found is not None:
            shift[columns] = found[0]
            squares.append((columns, found[1]))
        elif not dominant:
            untested += len(columns)
    return Curvature(shift, squares, low, high, untested)


def implied_convexity(program: ConicProgram, mu: Vector, own: Vector) -> Vector:
    """Given P ⪰ diag(μ), return another such μ, for the columns `own` and on the feasible set.

    A row t = mᵀx + c passes t's curvature on to x, as in ‖Mx + c‖² with independent columns.
    """
    A = program.A[program.equalities]
    lent = sp.coo_array(A @ sp.diags_array(~own * 1.0))
    lent.eliminate_zeros()
    alone = np.flatnonzero(np.bincount(lent.row, minlength=A.shape[0])[lent.row] == 1)
    chosen = alone[np.unique(lent.col[alone], return_index=True)[1]]
    chosen = chosen[mu[lent.col[chosen]] > 0]
    weights = np.sqrt(mu[lent.col[chosen]]) / lent.data[chosen]
    M = sp.csr_array(sp.diags_array(weights) @ A[lent.row[chosen]] @ sp.diags_array(own * 1.0))
    longest = np.diff(M.indptr).max(initial=0)
    if not 0 < longest <= LARGEST_FOR_ERRORS:
        return np.zeros(len(mu))
    H = M.T @ M + sp.diags_array(mu * own)
    if not np.isfinite(H.data).all():
        return np.zeros(len(mu))
    shift, blocks = _dominance(H := sp.csr_array((H + H.T) / 2))
    for columns in blocks:
        found = _strong_convexity(H[columns][:, columns], LARGEST_FOR_ERRORS)
        shift[columns] = found[0] if found else 0
    rounding = 2 * (len(chosen) + 10) * UNIT * (longest + 1) * H.diagonal()
    return np.asarray(np.maximum(-shift - rounding - UNDERFLOW, 0))


def _strong_convexity(block: Any, largest: int) -> tuple[Vector, Squares] | None:
    """Return a negative shift for a block that is clearly definite, and the reason."""
    if block.shape[0] > largest:
        return None
    rounded = block.toarray()
    diagonal = rounded.diagonal()
    if not np.all(diagonal > UNDERFLOW):
        return None
    least = np.linalg.eigvalsh(rounded / np.sqrt(diagonal) / np.sqrt(diagonal)[:, None])[0]
    if not least > SHIFTS[0] * len(rounded) * UNIT:
        return None
    return _shifted(rounded, -least / 2 * diagonal, work=0)


def _dominance(P: Any) -> tuple[Vector, list[Rows]]:
    """Return Gershgorin's shift, and the connected blocks on which it is not all negative."""
    excess = ExactMatrix(abs(P)) @ rationals(np.ones(P.shape[0])) - 2 * rationals(P.diagonal())
    shift = np.array([float_above(each) for each in excess])
    labels = connected_components(P != 0, directed=False)[1]
    return shift, [
        np.flatnonzero(labels == label)
        for label in np.unique(labels[(shift >= 0) & (np.diff(P.indptr) > 0)])
    ]


def _block_shift(block: Any, confined: bool) -> tuple[Vector, Squares] | None:
    if block.shape[0] > LARGEST_BLOCK:
        return None
    dense, diagonal = block.toarray(), np.abs(block.diagonal())
    found = _strong_convexity(block, LARGEST_BLOCK)
    found = found or _shifted(dense, 0 * diagonal, BRIEF_WORK if confined else MOST_WORK)
    for multiple in SHIFTS if confined else ():
        found = found or _shifted(dense, multiple * len(dense) * UNIT * diagonal, work=0)
    return found


def _shifted(block: Vector, shift: Vector, work: float) -> tuple[Vector, Squares] | None:
    exact = rationals(block)
    exact[np.diag_indices(len(shift))] += rationals(shift)
    found = as_squares(exact, work)
    return None if found is None else (shift, found)


def _box(program: ConicProgram) -> tuple[Vector, Vector]:
    """Bound each unknown by each linear row, given the bounds on the row's other unknowns."""
    equal, linear = program.equalities, program.linear
    rows = sp.coo_array(sp.vstack([program.A[linear], -program.A[equal]]))
    rows.eliminate_zeros()
    b, a, i, j = np.append(program.b[linear], -program.b[equal]), rows.data, rows.row, rows.col
    low, high = np.full(len(program.q), -np.inf), np.full(len(program.q), np.inf)

    def by_row(values: Vector) -> Vector:
        return np.asarray(np.bincount(i, values, len(b))[i])

    for _ in range(PASSES):
        with np.errstate(all="ignore"):
            most = a * np.where(a > 0, high[j], low[j])
            endless = ~np.isfinite(most)
            most[endless] = 0
            terms = by_row(np.abs(most)) + np.abs(b[i])
            rounding = 4 * (by_row(np.ones(len(a))) + 4) * UNIT * terms + UNDERFLOW
            ends = -(by_row(most) - most + b[i] + rounding) / a
            ends -= np.sign(a) * UNDERFLOW
        usable = (by_row(endless) == endless) & np.isfinite(ends)
        np.maximum.at(low, j[usable & (a > 0)], ends[usable & (a > 0)])
        np.minimum.at(high, j[usable & (a < 0)], ends[usable & (a < 0)])
    return low, high
