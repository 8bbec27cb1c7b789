"""The conic dual, which any continuous DCP problem has.

For the standard form, minimising L over u gives

    maximise r − ½wᵀPw − bᵀz   subject to   Pw + q = Aᵀz,   z ∈ K*

where w stands for the minimiser. P is never inverted or factored, so it may be singular and stays
sparse, and the dual of an LP or a QP is again one.
"""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.core.matrix_space import dense
from svmqp.errors import InputError
from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array, stacked
from svmqp.lagrange.complex_parts import own_multiplier
from svmqp.lagrange.standard import Block, StandardForm, standard_form


class ConicDual:
    """A problem's conic dual: its `problem`, and the one `equations` constraint ∂L/∂u = 0."""

    def __init__(self, primal: cp.Problem) -> None:
        self.form = form = standard_form(primal)
        self._constraints = primal.constraints
        names = [_name(block, k, self._constraints) for k, block in enumerate(form.blocks)]
        self._variables, z, in_cones = multipliers_in_dual_cones(form.blocks, names)
        value, gradient = _dual_function(form, z)
        constant, fixed = _constant_term(form)
        value = value + constant
        self.equations = [cp.constraints.Zero(-gradient)]
        objective = cp.Maximize(value) if form.sign == 1 else cp.Minimize(-value)
        self.problem = _Frozen(objective, [*self.equations, *in_cones, *fixed])
        self.problem.taken = {parameter: _snapshot(parameter) for parameter in primal.parameters()}

    def multipliers(self) -> dict[Any, Any]:
        """Return the multiplier of each constraint."""
        found = {}
        for block, real in zip(self.form.blocks, self._variables, strict=True):
            if block.position is not None:
                own = own_multiplier(self._constraints[block.position], real)
                found[self._constraints[block.position]] = own[0] if len(own) == 1 else own
        return found

    def point(self) -> dict[cp.Variable, Array]:
        """Return the primal's solution, which is the multiplier of the equations."""
        return self.form.variable_values(np.ravel(self.equations[0].dual_value))


class _Frozen(cp.Problem):  # type: ignore[misc]
    """A problem made from parameters' values, which refuses to be solved once they change."""

    taken: dict[cp.Parameter, Array] = {}  # noqa: RUF012

    def solve(self, *args: Any, **options: Any) -> Any:
        for parameter, value in self.taken.items():
            if not np.array_equal(_snapshot(parameter), value):
                raise InputError(
                    f"The parameter {parameter.name()} has changed, and a conic dual holds the "
                    "values that it was made with. Call dualize again."
                )
        return super().solve(*args, **options)


def _snapshot(parameter: cp.Parameter) -> Array:
    sparse = parameter.sparse_idx is not None
    return np.array(dense(parameter.value_sparse if sparse else parameter.value))


def multipliers_in_dual_cones(
    blocks: list[Block], names: list[str] | None = None
) -> tuple[list[list[cp.Variable]], Any, list[cp.Constraint]]:
    """Return each block's variables, all of them as one vector z (or None), and z ∈ K*."""
    variables, constraints = [], []
    for block, name in zip(blocks, names or ["z"] * len(blocks), strict=True):
        symmetric = isinstance(block.cone, cones.Semidefinite)
        suffixes = [f"_{k}" for k in range(len(block.shapes))] if len(block.shapes) > 1 else [""]
        own = [
            cp.Variable(shape, name=name + suffix, symmetric=symmetric)
            for shape, suffix in zip(block.shapes, suffixes, strict=True)
        ]
        if isinstance(block.cone, cones.HalfLine):  # The common cases, as a reader expects them.
            constraints.append(own[0] >= 0)
        elif symmetric:
            constraints.append(own[0] >> 0)
        else:
            constraints += block.local_cone.dual_constraints(stacked(own))
        variables.append(own)
    z = stacked(variable for own in variables for variable in own) if variables else None
    return variables, z, constraints


def _dual_function(form: StandardForm, z: Any) -> tuple[cp.Expression, cp.Expression]:
    """Return −½wᵀPw − bᵀz, and ∂L/∂u = Pw + q − Aᵀz. `z` is None if there are no rows."""
    value, gradient = cp.Constant(0.0), cp.Constant(form.q)
    if z is not None:
        value, gradient = -form.b @ z, gradient - form.A.T @ z
    curved = np.flatnonzero(form.P.diagonal() > 0)
    if curved.size:
        # In these units P has a unit diagonal, which solvers' own scaling does not always reach.
        units = sp.diags_array(form.P.diagonal()[curved] ** -0.5)
        columns = form.P[:, curved] @ units
        square = units @ columns[curved]
        w = cp.Variable(curved.size, name="scaled_minimiser")
        value = value - cp.quad_form(w, (square + square.T) / 4, assume_PSD=True)
        gradient = gradient + columns @ w
    elif z is None:  # With no variable, cvxpy would call no solver and give no multiplier.
        gradient = gradient + np.zeros((len(form.q), 1)) @ cp.Variable(1, name="unused")
    return value, gradient


def _constant_term(form: StandardForm) -> tuple[Any, list[cp.Constraint]]:
    """Return r, as a multiple of a variable fixed at 1 if it may cancel the other terms.

    A solver never sees a constant, so it stops at a gap relative to the value without r. For a
    sum of squares that was multiplied out, that gap can be larger than the optimum itself.
    """
    curvature = form.P.diagonal()
    reach = np.sum(form.q[curvature > 0] ** 2 / curvature[curvature > 0])
    if not 0 < form.r <= reach:
        return form.r, []
    one = cp.Variable(name="one")
    return form.r * one, [one == 1]


def _name(block: Block, index: int, constraints: list[cp.Constraint]) -> str:
    if block.position is None:
        return f"hidden_{index}"
    letter = "beta" if isinstance(block.cone, cones.Origin) else "alpha"
    return constraints[block.position].label or f"{letter}_{block.position}"
