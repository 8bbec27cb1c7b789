"""An exact point of a polyhedron, near a float point.

The point's exact violations are magnified to size 1, and the simplex method finds the least step
that removes them. Only its basis is kept: the step itself is solved for in rationals. What the
simplex method was too coarse to see is left for the next round.
"""

from dataclasses import dataclass
from graphlib import TopologicalSorter
from typing import Any

import highspy
import numpy as np
import scipy.sparse as sp
from flint import fmpq_mat, fmpz_mat
from scipy.sparse.csgraph import connected_components, maximum_bipartite_matching

from svmqp.check.conic.exact import ExactMatrix, dot
from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import floats, rationals
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.running import Clock
from svmqp.lagrange.scaling import Equilibration, units_of

# Each round gains nine digits or more. A point that needs more is on nearly dependent rows.
ROUNDS = 10
# An inequality with this much slack, relative to the worst violation, is left out of a round.
OUT_OF_REACH = 1e9
# An inequality with less slack than this is as many times dearer to tighten: it would soon be held.
CRAMPED = 1e3
# Each round halves the logarithm of every row's and column's largest entry.
PEAK_ROUNDS = 4
# About what each equation of a dense system adds to each entry of its solution.
BITS_PER_EQUATION = 100
# Pivots for each row and column. A step that needs more is lost in rounding.
PIVOTS = 3
SIMPLEX = {
    "output_flag": False,
    "solver": "simplex",
    "presolve": "off",
    "primal_feasibility_tolerance": 1e-9,
    "small_matrix_value": 1e-12,
}


class TooLongError(Exception):
    """The exact point is past the limits. Another start would fare no better."""


@dataclass(frozen=True, eq=False)
class Conflict:
    """Marked `rows` that no step seemed to satisfy, and every row's magnified slack."""

    rows: Array
    slack: Array


def project(
    program: ConicProgram, start: Array, clock: Clock, held: Array | None = None
) -> Array | Conflict | None:
    """Return a rational point that meets the linear rows, and has s = 0 on the rows `held`."""
    equal = program.equalities if held is None else program.equalities | held
    used, point = program.linear | equal, rationals(start)
    scaled = None
    for _ in range(ROUNDS):
        slack = program.slack(point)
        broken = used & np.where(equal, slack != 0, slack < 0)
        if not broken.any():
            return point
        if scaled is None:
            row_scales, scaled = _normalised(program)
        worst = abs(slack[broken] * rationals(row_scales[broken])).max()
        magnified = floats(slack / worst)
        near = used & (equal | (magnified < OUT_OF_REACH / row_scales))
        basis = _basis(scaled[near], magnified[near] * row_scales[near], equal[near], clock)
        if basis is None:
            return None if clock.is_out else Conflict(near, magnified)
        rows, columns = np.flatnonzero(near)[basis[0]], basis[1]
        step = _solve_exactly(program.A[rows][:, columns], -slack[rows], clock.bits)
        if step is None:
            return None
        point[columns] += step
    return None


def _normalised(program: ConicProgram) -> tuple[Array, Any]:
    """Return each row's factor, and A in units in which every column and row peaks at about 1."""
    units = units_of(program, matrix_only=True)
    for _ in range(PEAK_ROUNDS if program.A.nnz else 0):
        A = abs(units.applied(program).A)
        rows, columns = (A.max(axis=axis).toarray() for axis in (1, 0))
        units = Equilibration(
            units.rows / np.sqrt(rows + (rows == 0)),
            units.columns / np.sqrt(columns + (columns == 0)),
        )
    return units.rows, units.applied(program).A


def _basis(A: Any, slack: Array, equal: Array, clock: Clock) -> tuple[Array, Array] | None:
    """Return the tight rows and the moved columns of the least step with Aδ + slack ≥ 0, or = 0.

    A column costs what it disturbs, so a slack variable moves first and the system stays sparse.
    """
    if not A.shape[1]:
        return None
    (m, n), both = A.shape, sp.csc_array(sp.hstack([A, -A]))
    lp, highs = highspy.HighsLp(), highspy.Highs()
    lp.num_row_, lp.num_col_ = m, 2 * n
    disturbance = abs(both).sum(axis=0) - CRAMPED * (~equal & (slack < CRAMPED)) @ both.minimum(0)
    lp.col_cost_ = disturbance * np.diff(both.indptr)
    lp.col_lower_, lp.col_upper_ = np.zeros(2 * n), np.full(2 * n, np.inf)
    lp.row_lower_, lp.row_upper_ = -slack, np.where(equal, -slack, np.inf)
    matrix = lp.a_matrix_
    matrix.start_, matrix.index_, matrix.value_ = both.indptr, both.indices, both.data
    limits = {
        "simplex_iteration_limit": PIVOTS * (m + n + 100),
        "time_limit": np.inf if clock.left is None else clock.left,
    }
    for name, value in (SIMPLEX | limits).items():
        highs.setOptionValue(name, value)
    highs.passModel(lp)
    highs.run()
    if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        return None
    basis, basic = highs.getBasis(), highspy.HighsBasisStatus.kBasic
    tight = np.flatnonzero([status != basic for status in basis.row_status])
    return tight, np.flatnonzero([status == basic for status in basis.col_status]) % n


def _solve_exactly(B: Any, right: Array, bits: float) -> Array | None:
    """Solve Bx = right by the blocks of B's triangular form. None if B is singular."""
    order = maximum_bipartite_matching(B, perm_type="row")
    if not len(right) or B.shape[0] != B.shape[1] or np.any(order < 0):
        return None
    matrix, x = ExactMatrix(B[order]), rationals(np.zeros(len(right)))
    right, known = right[order] / matrix.unit, np.zeros(len(x), dtype=bool)
    for block in _triangular_blocks(matrix.floats):
        if BITS_PER_EQUATION * len(block) ** 2 > bits:
            raise TooLongError
        square, rest = fmpz_mat(len(block), len(block)), []
        for place, row in enumerate(block.tolist()):
            columns, entries = matrix.row(row)
            moved, inside = known[columns], np.isin(columns, block, kind="table")
            rest.append(right[row] - dot(entries[moved], x[columns[moved]]))
            places = np.searchsorted(block, columns[inside]).tolist()
            for column, entry in zip(places, entries[inside], strict=True):
                square[place, column] = entry
        if any(rest):
            try:
                x[block] = fmpq_mat(square).solve(fmpq_mat(len(block), 1, rest)).entries()
            except ZeroDivisionError:
                return None
            known[block] = True
            bits -= sum(entry.height_bits() for entry in x[block])
    return x


def _triangular_blocks(B: Any) -> list[Array]:
    """Return groups of unknowns, each of which depends only on itself and on earlier ones."""
    count, labels = connected_components(B, connection="strong")
    needs: dict[int, set[int]] = {label: set() for label in range(count)}
    for own, other in zip(*(labels[places].tolist() for places in B.nonzero()), strict=True):
        if own != other:
            needs[own].add(other)
    members = np.split(np.argsort(labels, kind="stable"), np.cumsum(np.bincount(labels))[:-1])
    return [members[label] for label in TopologicalSorter(needs).static_order()]
