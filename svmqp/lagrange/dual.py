"""The Lagrange dual of any continuous DCP problem, as a cvxpy problem.

For the standard form, minimising L over u gives

    maximise r − ½wᵀPw − bᵀz   subject to   Pw + q = Aᵀz,   z ∈ K*

where w stands for the minimiser. P is never inverted or factored, so it may be singular and stays
sparse, and the dual of an LP or a QP is again one.
"""

from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.display import Block as Paragraph
from svmqp.display import Displayable, Heading, Table
from svmqp.errors import InputError
from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array, stacked
from svmqp.lagrange.complex_parts import own_multiplier
from svmqp.lagrange.convexity import describe
from svmqp.lagrange.standard import Block, StandardForm, standard_form

# A longer table of multipliers would bury the summary above it.
MOST_LISTED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Dual(Displayable):
    """A dual problem, and the way between it and its primal.

    Attributes
    ----------
    problem
        The dual. It maximises if the primal minimises, and minimises if the primal maximises.
    multipliers
        For each of the primal's constraints, its multiplier: a variable of `problem`, laid out
        and signed like the constraint's `dual_value`. A cone with several arguments has a list.
    stationarity
        The dual's constraint ∂L/∂x = 0. Its own multiplier is the primal solution.

    Examples
    --------
    >>> x = cp.Variable(name="x")
    >>> floor = x >= 1
    >>> dual = dualize(cp.Problem(cp.Minimize(x**2), [floor]))
    >>> _ = dual.problem.solve(solver="CLARABEL")
    >>> print(f"{dual.multiplier(floor).value:.3f} {dual.recover()[x]:.3f}")
    2.000 1.000
    """

    problem: cp.Problem
    multipliers: dict[cp.Constraint, Any]
    stationarity: cp.Constraint
    _form: StandardForm = field(repr=False)
    _constraints: list[cp.Constraint] = field(repr=False)

    def multiplier(self, constraint: cp.Constraint) -> Any:
        """Return the multiplier of one of the primal's constraints."""
        if not isinstance(constraint, cp.Constraint) or constraint not in self.multipliers:
            raise InputError(
                "That constraint has no multiplier here. Pass the very object that is in the "
                "primal's .constraints; it must be neither empty nor a quadrature approximation."
            )
        return self.multipliers[constraint]

    def recover(self) -> dict[cp.Variable, Array]:
        """Return each primal variable's optimal value, once `problem` is solved.

        The variables themselves are left alone.
        """
        u = self.stationarity.dual_value
        if self.problem.status not in cp.settings.SOLUTION_PRESENT or u is None:
            raise InputError(
                f"The dual has no solution to read (its status is {self.problem.status}). "
                "Call .problem.solve() first; an infeasible or unbounded dual has none."
            )
        return self._form.variable_values(np.ravel(u))

    def blocks(self) -> list[Paragraph]:
        """Return the dual's size, and the names of the multipliers."""
        sense = "Maximise" if self._form.sign == 1 else "Minimise"
        count = sum(variable.size for variable in self.problem.variables())
        rows = [
            (describe(constraint, position), _names(self.multipliers[constraint]))
            for position, constraint in enumerate(self._constraints[:MOST_LISTED])
            if constraint in self.multipliers
        ]
        rest = len(self._constraints) - MOST_LISTED
        return [
            Heading("Lagrange dual"),
            f"{sense} over {count:,} scalars, with {len(self._form.q):,} stationarity equations.",
            *([Table(("primal", "multiplier"), rows)] if rows else []),
            *([f"… and {rest:,} more in .multipliers."] if rest > 0 else []),
        ]


def dualize(problem: cp.Problem) -> Dual:
    """Return the Lagrange dual of a continuous convex problem.

    Parameters
    ----------
    problem
        Any DCP problem without integer variables. Parameters are taken at their current values.
        It is left as it was, and need not have been solved.

    Returns
    -------
    Dual
        Its `problem` has the primal's optimal value whenever strong duality holds.

    Raises
    ------
    NotConvexError
        For integer variables, a breach of the DCP rules, or an indefinite `quad_form`.
    InputError
        For a parameter without a value, or NaN in the data.

    Examples
    --------
    >>> x = cp.Variable(2, nonneg=True)
    >>> primal = cp.Problem(cp.Maximize(3 * x[0] + 2 * x[1]), [cp.sum(x) <= 4, x[0] <= 1])
    >>> print(f"{dualize(primal).problem.solve(solver='CLARABEL'):.4f}")
    9.0000
    """
    form = standard_form(problem)
    constraints = problem.constraints
    names = [_name(block, index, constraints) for index, block in enumerate(form.blocks)]
    variables, z, in_cones = multipliers_in_dual_cones(form.blocks, names)
    value, gradient = _dual_function(form, z)
    constant, fixed = _constant_term(form)
    value = value + constant
    stationarity = cp.constraints.Zero(-gradient)
    objective = cp.Maximize(value) if form.sign == 1 else cp.Minimize(-value)
    multipliers = {}
    for block, real in zip(form.blocks, variables, strict=True):
        if block.position is not None:
            own = own_multiplier(constraints[block.position], real)
            multipliers[constraints[block.position]] = own[0] if len(own) == 1 else own
    dual = cp.Problem(objective, [stationarity, *in_cones, *fixed])
    return Dual(dual, multipliers, stationarity, form, constraints)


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


def _names(multiplier: Any) -> str:
    expressions = multiplier if isinstance(multiplier, list) else [multiplier]
    return ", ".join(v.name() for expression in expressions for v in expression.variables())
