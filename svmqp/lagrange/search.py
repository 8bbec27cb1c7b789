"""Ask a solver for the hidden rows' multipliers that come closest to stationarity."""

from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array, flat, ratio
from svmqp.lagrange.conic import multipliers_in_dual_cones
from svmqp.lagrange.point import Determined
from svmqp.lagrange.sizes import Magnitudes, product_size
from svmqp.lagrange.standard import Block, StandardForm
from svmqp.solvers.backend import run_cvxpy

# The search's accuracy, relative to the caller's tolerance: its own error must not use that up.
SEARCH_MARGIN = 1e-4
# Asked for more than this, the solver stalls and may return a worse point.
FINEST_SEARCH = 1e-12
# Each attempt leaves out the rows with more slack than this, relative to their size. Their
# multipliers are 0 at a solution, and without them a sum of hinges has only its kinks left. A wide
# cut suits a rough point, a narrow one is better conditioned, and the last attempt cuts nothing.
SLACK_CUTS = (0.1, 1e-3, np.inf)


@dataclass(frozen=True)
class Search:
    """Minimises the worst relative entry of ∂L/∂u or of z·s, plus the subgradient's relative ε."""

    form: StandardForm
    point: Determined
    size: Magnitudes
    scale: float
    tol: float
    slack: Array

    def run(self, z: Array) -> tuple[Array, Array] | str:
        """Return all multipliers and the point of tangency, or the status of a failed solve."""
        attempts, tried = [], set()
        for cut in SLACK_CUTS:
            rows = self.form.hidden & (ratio(self.slack, self.size.s) <= cut)
            if (count := int(rows.sum())) not in tried:
                tried.add(count)
                attempts.append(self._attempt(*self._settle_lone_rows(z, rows)))
                if attempts[-1][1] <= self.tol / 2:
                    break
        return min(attempts, key=lambda attempt: attempt[1])[0]

    def _settle_lone_rows(self, z: Array, rows: Array) -> tuple[Array, Array]:
        """Fix the multiplier of each inequality that alone holds up a column. Return the rest."""
        form, z, rows = self.form, z.copy(), rows.copy()
        entries = sp.coo_array(sp.diags_array(rows.astype(float)) @ form.A)
        entries.eliminate_zeros()
        lone = (np.bincount(entries.col, minlength=len(form.q)) == 1) & ~self.point.known
        lone &= form.P.diagonal() == 0
        fixed = lone[entries.col] & _hidden_inequalities(form)[entries.row]
        row = entries.row[fixed]
        z[row] = form.gradient(self.point.u, z)[entries.col[fixed]] / entries.data[fixed]
        rows[row] = False
        return z, rows

    def _attempt(self, z: Array, rows: Array) -> tuple[tuple[Array, Array] | str, float]:
        """Search over the multipliers of `rows`. Also return the worst residual that is left."""
        form, u, size = self.form, self.point.u, self.size
        blocks, unit = self._blocks_and_units(rows)
        variables, scaled, constraints = multipliers_in_dual_cones(blocks)
        scaled, A = cp.Constant(np.zeros(0)) if scaled is None else scaled, form.A[rows]
        shift, bend, curvature = _tangent_shift(form, self.point, size)
        slope = form.gradient(u, z) - (A.T * unit) @ scaled + bend
        relative = cp.multiply(1 / np.where(size.gradient > 0, size.gradient, 1), slope)
        movable = (np.bincount(A.indices, minlength=len(u)) > 0) | (form.P.diagonal() > 0)
        known, worst = np.flatnonzero(self.point.known), cp.Variable(nonneg=True)
        constraints += [relative[known] <= worst, relative[known] >= -worst]
        constraints.append(relative[np.flatnonzero(movable & ~self.point.known)] == 0)
        cost = (self.slack / product_size(size.z * size.s, self.scale))[rows] * unit
        if (loose := np.flatnonzero(cost * (cost > self.tol * SEARCH_MARGIN))).size:
            constraints.append(cp.multiply(cost[loose], scaled[loose]) <= worst)
        epsilon = ((A @ u + form.b[rows]) * unit) @ scaled + curvature
        search = cp.Problem(cp.Minimize(worst + epsilon / self.scale), constraints)
        accuracy = max(SEARCH_MARGIN * self.tol, FINEST_SEARCH)
        status = run_cvxpy(search, "clarabel", tol=accuracy).status
        if status not in cp.settings.SOLUTION_PRESENT:
            return status, np.inf
        z[rows] = unit * flat(variable.value for own in variables for variable in own)
        return (z, u + shift.value), float(worst.value)

    def _blocks_and_units(self, rows: Array) -> tuple[list[Block], Array]:
        """Return the blocks cut down to `rows`, and each row's unit for its multiplier."""
        blocks, unit = [], self.size.z.copy()
        for block in self.form.blocks:
            if count := int(rows[block.rows].sum()):
                whole = not isinstance(block.cone, cones.HalfLine)
                blocks.append(block if whole else replace(block, shapes=[(count,)]))
                # One unit for a whole cone, so that scaling keeps its points inside.
                unit[block.cone.rows] = unit[block.cone.rows].max(axis=1, keepdims=True)
        return blocks, unit[rows]


def least_slack(form: StandardForm, point: Determined) -> Array:
    """Return the slack that each hidden inequality has, whatever the unknown columns are.

    `abs`, `pos` and `max` become rows t ≥ piece(x). A piece below the highest one is slack, so a
    subgradient may not use it, however small the effect on a huge objective.
    """
    inequality = _hidden_inequalities(form)
    slack = np.where(inequality, np.maximum(point.s, 0), 0)
    unknown = sp.coo_array(form.A[:, np.flatnonzero(~point.known)])
    alone = np.bincount(unknown.row, minlength=len(slack)) == 1
    pieces = (inequality & alone)[unknown.row] & (unknown.data > 0)
    row, column, weight = unknown.row[pieces], unknown.col[pieces], unknown.data[pieces]
    height, highest = -(form.A @ point.u + form.b)[row] / weight, np.full(unknown.shape[1], -np.inf)
    np.maximum.at(highest, column, height)
    slack[row] = weight * (highest[column] - height)
    return slack


def _hidden_inequalities(form: StandardForm) -> Array:
    mask = np.zeros(len(form.b), dtype=bool)
    for block in form.blocks:
        mask[block.rows] = block.position is None and isinstance(block.cone, cones.HalfLine)
    return mask


def _tangent_shift(form: StandardForm, point: Determined, size: Magnitudes) -> tuple[Any, Any, Any]:
    """Return d, Pd and ½dᵀPd, for a free step d in the unknown columns that are squared."""
    free = np.flatnonzero(~point.known & (form.P.diagonal() > 0))
    if not free.size:
        return cp.Constant(0.0), 0.0, 0.0
    units = sp.csr_array(sp.diags_array(size.u).tocsc()[:, free])
    step, square = cp.Variable(free.size), units.T @ form.P @ units
    curvature = cp.quad_form(step, (square + square.T) / 4, assume_PSD=True)
    return units @ step, (form.P @ units) @ step, curvature
