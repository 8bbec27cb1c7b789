"""Find multipliers for the hidden rows: the subgradients at kinks, and those of attributes.

The user has no value for these, and stationarity asks only that some exist. They are proposed
here and judged in `kkt`, so a poor proposal can fail a good point but cannot pass a bad one.
"""

from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.point import Determined
from svmqp.lagrange.search import Search, least_slack
from svmqp.lagrange.sizes import Magnitudes
from svmqp.lagrange.standard import Block, StandardForm


@dataclass(frozen=True)
class FullMultipliers:
    """All multipliers z, and the point w at which the objective's quadratic part is linearised.

    `s` is the slack that each hidden row is known to have. `searched` says whether a solver chose
    the multipliers, and `failure` why there are none, if so.
    """

    z: Array
    w: Array
    s: Array
    searched: bool = False
    failure: str = ""


def find_witness(
    form: StandardForm, point: Determined, z: Array, size: Magnitudes, scale: float, tol: float
) -> FullMultipliers:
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
        return FullMultipliers(z, point.u, point.s)
    if not blocks and not point.defining.size:
        return FullMultipliers(z, point.u, point.s)
    s = least_slack(form, point)
    found = Search(form, point, size, scale, tol, s).run(z)
    if isinstance(found, str):
        return FullMultipliers(z, point.u, s, failure=f"the search ended as {found}")
    return FullMultipliers(*found, s, searched=True)


def _is_bound(form: StandardForm, block: Block) -> bool:
    pointers = form.A.indptr[block.rows.start : block.rows.stop + 1]
    columns = form.A.indices[pointers[0] : pointers[-1]]
    simple = np.diff(pointers).max() <= 1 and form.own[columns].all()
    return bool(simple and isinstance(block.cone, cones.HalfLine))


def _settle_definitions(form: StandardForm, point: Determined, z: Array) -> None:
    """Choose the definitions' multipliers by the chain rule: ∂L/∂t = 0 for each defined t."""
    if point.defining.size:
        square = sp.csc_array(form.A[point.defining][:, point.defined].T)
        z[point.defining] = splu(square).solve(form.gradient(point.u, z)[point.defined])


def _settle_bounds(
    form: StandardForm, point: Determined, z: Array, rows: Array, size: Magnitudes
) -> None:
    """Give each entry of ∂L/∂u to the closest bound that pushes against it, if one is close."""
    bounds = sp.coo_array(form.A[rows])
    row, column, slope = rows[bounds.row], bounds.col, bounds.data
    wanted = form.gradient(point.u, z)[column] / slope
    distance = point.s[row] / np.abs(slope)
    usable = np.flatnonzero((wanted > 0) & (distance < size.u[column]))
    usable = usable[np.argsort(distance[usable])]
    chosen = usable[np.unique(column[usable], return_index=True)[1]]
    z[row[chosen]] = wanted[chosen]
