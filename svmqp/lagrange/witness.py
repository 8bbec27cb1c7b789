"""Find multipliers for the hidden rows: the subgradients at kinks, and those of attributes.

The user has no value for these, and stationarity asks only that some exist. They are proposed
here and judged in `kkt`, so a poor proposal can fail a good point but cannot pass a bad one.
"""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array, flat
from svmqp.lagrange.dual import multipliers_in_dual_cones
from svmqp.lagrange.point import Point
from svmqp.lagrange.sizes import Sizes
from svmqp.lagrange.standard import Block, StandardForm
from svmqp.solvers.backend import run_cvxpy

# The search works on residuals that are already relative, and must leave them well under any
# tolerance that a caller is likely to ask for.
SEARCH_TOLERANCE = 1e-11


@dataclass(frozen=True)
class Witness:
    """All multipliers z, and the point w at which the objective's quadratic part is linearised.

    `searched` marks the rows whose multipliers a solver chose, and `failure` says why there
    are none, if so.
    """

    z: Array
    w: Array
    searched: Array
    failure: str = ""


def find_witness(form: StandardForm, point: Point, z: Array, size: Sizes, scale: float) -> Witness:
    """Complete the user's multipliers `z`, which must be in their cones.

    `scale` is the objective's size. An LP or a QP with bounds needs no solver.
    """
    z = z.copy()
    open_rows = form.hidden.copy()
    open_rows[point.defining] = False
    blocks = [block for block in form.blocks if open_rows[block.rows.start]]
    if point.known.all() and all(_is_bound(form, block) for block in blocks):
        _settle_definitions(form, point, z)
        _settle_bounds(form, point, z, np.flatnonzero(open_rows), size)
        return Witness(z, point.u, np.zeros(len(z), dtype=bool))
    return _search(form, point, z, size, scale)


def gradient(form: StandardForm, w: Array, z: Array) -> Array:
    """Return ∂L/∂u = Pw + q − Aᵀz."""
    return np.asarray(form.P @ w + form.q - form.A.T @ z)


def _is_bound(form: StandardForm, block: Block) -> bool:
    pointers = form.A.indptr[block.rows.start : block.rows.stop + 1]
    columns = form.A.indices[pointers[0] : pointers[-1]]
    simple = np.diff(pointers).max() <= 1 and form.own[columns].all()
    return bool(simple and isinstance(block.cone, cones.HalfLine))


def _settle_definitions(form: StandardForm, point: Point, z: Array) -> None:
    """Choose the definitions' multipliers by the chain rule: ∂L/∂t = 0 for each defined t."""
    if point.defining.size:
        square = sp.csc_array(form.A[point.defining][:, point.defined].T)
        z[point.defining] = splu(square).solve(gradient(form, point.u, z)[point.defined])


def _settle_bounds(form: StandardForm, point: Point, z: Array, rows: Array, size: Sizes) -> None:
    """Give each entry of ∂L/∂u to the closest bound that pushes against it, if one is close."""
    bounds = sp.coo_array(form.A[rows])
    row, column, slope = rows[bounds.row], bounds.col, bounds.data
    wanted = gradient(form, point.u, z)[column] / slope
    distance = point.s[row] / np.abs(slope)
    usable = np.flatnonzero((wanted > 0) & (distance < size.u[column]))
    usable = usable[np.argsort(distance[usable])]
    chosen = usable[np.unique(column[usable], return_index=True)[1]]
    z[row[chosen]] = wanted[chosen]


def _search(form: StandardForm, point: Point, z: Array, size: Sizes, scale: float) -> Witness:
    """Minimise the largest relative entry of ∂L/∂u, plus the relative slack in the subgradient."""
    blocks = [block for block in form.blocks if block.position is None]
    variables, scaled, constraints = multipliers_in_dual_cones(blocks)
    if scaled is None:
        return Witness(z, point.u, form.hidden)
    unit = size.z.copy()
    for block in blocks:  # One unit for a whole cone, so that scaling keeps its points inside.
        unit[block.cone.rows] = unit[block.cone.rows].max(axis=1, keepdims=True)
    unit, A = unit[form.hidden], form.A[form.hidden]
    slope = gradient(form, point.u, z) - (A.T * unit) @ scaled
    slack = ((A @ point.u + form.b[form.hidden]) * unit / scale) @ scaled
    free = np.flatnonzero(~point.known & (form.P.diagonal() > 0))
    step = cp.Variable(free.size)
    if free.size:
        columns = sp.csr_array(form.P[:, free] * size.u[free])
        slope = slope + columns @ step
        curvature = sp.diags_array(size.u[free] / (2 * scale)) @ columns[free]
        slack = slack + cp.quad_form(step, (curvature + curvature.T) / 2, assume_PSD=True)
    worst = cp.Variable(nonneg=True)
    relative = cp.multiply(1 / np.where(size.gradient > 0, size.gradient, 1), slope)
    known, unknown = np.flatnonzero(point.known), np.flatnonzero(~point.known)
    constraints += [relative[known] <= worst, relative[known] >= -worst, relative[unknown] == 0]
    search = cp.Problem(cp.Minimize(worst + slack), constraints)
    status = run_cvxpy(search, "clarabel", tol=SEARCH_TOLERANCE).status
    if status not in cp.settings.SOLUTION_PRESENT:
        return Witness(z, point.u, form.hidden, f"the search ended as {status}")
    z[form.hidden] = unit * flat(variable.value for own in variables for variable in own)
    w = point.u.copy()
    if free.size:
        w[free] = size.u[free] * step.value
    return Witness(z, w, form.hidden)
