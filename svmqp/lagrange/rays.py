"""Check a solver's claim that a problem is infeasible or unbounded, by finding the ray itself.

Infeasible: some z ∈ K* has Aᵀz = 0 and bᵀz < 0. Unbounded, unless also infeasible: some d has
Pd = 0, Ad ∈ K and qᵀd < 0. Either way the problem has no finite optimum.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.lagrange.arrays import Array, ratio
from svmqp.lagrange.dual import multipliers_in_dual_cones
from svmqp.lagrange.standard import StandardForm
from svmqp.solvers.backend import run_cvxpy

# What the solver is asked for, on a ray whose largest entry is 1.
SEARCH_TOLERANCE = 1e-12
# Entries below this, on the same scale, are the solver's noise and are set to 0.
NOISE = 1e-9
# Each equation must hold to this, relative to its own terms. It is far under the usual 1e-6, since
# a ray that is only nearly right exists for any problem whose optimum is large.
RAY_TOLERANCE = 1e-8
# The ray must improve the objective by this, relative to the terms of bᵀz or qᵀd.
LEAST_DESCENT = 1e-5


def is_infeasible(form: StandardForm, time_limit: float) -> bool:
    """Whether a checked combination of the constraints contradicts itself."""
    _, z, constraints = multipliers_in_dual_cones(form.blocks)
    if z is None:
        return False
    ray = _steepest(form.b, z, [form.A.T @ z == 0, *constraints], time_limit)
    if ray is None:
        return False
    for cone in form.batches:
        ray[cone.rows] = cone.dual_nearest(ray[cone.rows], np.abs(ray[cone.rows]) + NOISE)[1]
    return _annuls(form.A.T, ray) and _descends(form.b, ray)


def has_descent_ray(form: StandardForm, time_limit: float) -> bool:
    """Whether a checked direction lowers the objective for ever and breaks no constraint."""
    d = cp.Variable(len(form.q))
    cones = form.batches
    constraints = [c for cone in cones for c in cone.primal_constraints(form.A @ d)]
    ray = _steepest(form.q, d, [form.P @ d == 0, *constraints], time_limit)
    if ray is None:
        return False
    s, size = form.A @ ray, abs(form.A) @ np.abs(ray)
    inside = all(
        np.all(cone.nearest(s[cone.rows], size[cone.rows])[0] <= RAY_TOLERANCE) for cone in cones
    )
    return inside and _annuls(form.P, ray) and _descends(form.q, ray)


def _steepest(
    cost: Array, ray: cp.Expression, constraints: list[cp.Constraint], time_limit: float
) -> Array | None:
    if not cost.any():
        return None
    objective = cp.Minimize(cost / np.abs(cost).max() @ ray)
    problem = cp.Problem(objective, [*constraints, ray <= 1, ray >= -1])
    run = run_cvxpy(problem, "clarabel", tol=SEARCH_TOLERANCE, time_limit=time_limit)
    if run.status not in cp.settings.SOLUTION_PRESENT:
        return None
    return np.where(np.abs(ray.value) > NOISE, ray.value, 0)


def _annuls(matrix: Any, ray: Array) -> bool:
    return bool(np.all(ratio(matrix @ ray, abs(matrix) @ np.abs(ray)) <= RAY_TOLERANCE))


def _descends(cost: Array, ray: Array) -> bool:
    return bool(cost @ ray < -LEAST_DESCENT * (np.abs(cost) @ np.abs(ray)))
