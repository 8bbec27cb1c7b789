"""Check the primal point that a dual's formulas give, and find what they leave open."""

from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.core.matrix_space import dense
from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.convexity import admitted
from svmqp.solvers.backend import run_cvxpy

# How far a point may miss a constraint or the dual's value, relative to the size of their terms.
TOLERANCE = 1e-6
# What the solver is asked for when it completes a point: enough to pass that test.
ACCURACY = 1e-9

Point = dict[cp.Variable, Array]


def completed(primal: cp.Problem, point: Point, unique: set[cp.Variable], value: float) -> Point:
    """Return an optimal point of the primal, whose dual has the optimum `value`.

    `point` is used if it is whole and optimal. Otherwise the primal is solved over what is left,
    with the `unique` minimisers of the Lagrangian held if they allow it.
    """
    point = {variable: _projected(variable, entries) for variable, entries in point.items()}
    if len(point) == len(primal.variables()) and _is_optimal(primal, point, value):
        return point
    if 0 < len(unique) < len(primal.variables()):
        found = _solved(primal, {variable: point[variable] for variable in unique})
        if found is not None and _is_optimal(primal, found, value):
            return found
    if (found := _solved(primal, {})) is None:
        raise InputError(
            "The dual is solved, but no primal point goes with it: the primal's optimum may not be "
            "attained. Solve the primal itself to see its status."
        )
    return found


def _projected(variable: cp.Variable, entries: Any) -> Array:
    """Return entries that the variable's attributes allow, so that they can be assigned to it."""
    return np.asarray(dense(variable.project(entries)), dtype=float)


def _copy(primal: cp.Problem, stand_ins: dict[cp.Variable, Any]) -> cp.Problem:
    leaves = {id(variable): stand_in for variable, stand_in in stand_ins.items()}
    leaves |= {id(parameter): cp.Constant(parameter.value) for parameter in primal.parameters()}
    objective, *constraints = (
        _with(node, leaves) for node in (primal.objective, *primal.constraints)
    )
    return cp.Problem(objective, constraints)


def _with(node: Any, leaves: dict[int, Any]) -> Any:
    if id(node) not in leaves:
        args = [_with(arg, leaves) for arg in node.args]
        if isinstance(node, cp.NonPos):  # cvxpy warns of each new one.
            return args[0] <= 0
        leaves[id(node)] = node.copy(args) if args else node
    return leaves[id(node)]


def _is_optimal(primal: cp.Problem, point: Point, value: float) -> bool:
    fixed = _copy(primal, {v: cp.Variable(v.shape, value=entries) for v, entries in point.items()})
    with np.errstate(all="ignore"):
        goal = fixed.objective.expr
        misses = [(abs(goal.value - value), _size(goal))]
        misses += [(np.max(c.violation()), max(map(_size, c.args))) for c in fixed.constraints]
    return all(np.isfinite(miss) and miss <= TOLERANCE * size for miss, size in misses)


def _size(expr: Any) -> float:
    """Return the largest term, or the largest of what it is made from if all terms cancel."""
    terms = expr.args if type(expr).__name__ == "AddExpression" else [expr]
    largest = max(float(np.abs(dense(term.value)).max()) for term in terms)
    return max([largest, *(_size(a) / 1000 for term in terms for a in term.args if a.variables())])


def _solved(primal: cp.Problem, held: Point) -> Point | None:
    free = {v: cp.Variable(v.shape, **v.attributes) for v in primal.variables() if v not in held}
    rest = admitted(_copy(primal, free | {v: cp.Constant(entries) for v, entries in held.items()}))
    rest = cp.Problem(rest.objective, [c for c in rest.constraints if c.variables()])
    for accuracy in (ACCURACY, None):
        if run_cvxpy(rest, "clarabel", tol=accuracy).status in cp.settings.SOLUTION_PRESENT:
            values = {v: np.zeros(v.shape) if w.value is None else w.value for v, w in free.items()}
            return held | {v: _projected(v, entries) for v, entries in values.items()}
    return None
