"""Read the variables' and multipliers' current values into the standard form."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import splu

from svmqp.errors import InputError
from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array, flat, ratio
from svmqp.lagrange.complex_parts import real_multiplier, value_parts
from svmqp.lagrange.convexity import describe
from svmqp.lagrange.evaluate import Evaluator
from svmqp.lagrange.standard import StandardForm, slack_parts

# An atom that moves by less than this, relative to the terms beside it, moved only by rounding.
FLAT = 1e-13


@dataclass(frozen=True)
class Determined:
    """What the user's values determine. Every other entry is 0.

    Attributes
    ----------
    u, known
        The columns' values, and which of them are determined.
    s, evaluated
        The rows' values, and which of them are determined. The user's rows always are.
    z
        The multipliers of the user's rows.
    objective
        The value of the minimised objective.
    atoms
        For each row and then the objective, the part of its value that lies in unknown columns.
    defining, defined
        The hidden equalities, such as t = Ax − b, that determined the columns `defined`.
    misfit
        For each entry of the user's variables, its distance from symmetry or a sparsity pattern.
    outside
        For each requirement of an atom's domain that is broken, the atom and the violation.
    """

    u: Array
    known: Array
    s: Array
    evaluated: Array
    z: Array
    objective: float
    atoms: Array
    defining: Array
    defined: Array
    misfit: Array
    outside: list[tuple[cp.Expression, float]]


def read_point(problem: cp.Problem, form: StandardForm) -> Determined:
    """Return the current values of `problem`, whose standard form is `form`."""
    entries, largest = _variable_entries(form)
    u = form.E.T @ entries / np.maximum((form.E * form.E).sum(axis=0), 1)
    misfit = ratio(entries - form.E @ u, np.minimum(largest, 1))
    defining, defined = _define(form, u)
    known = form.own.copy()
    known[defined] = True
    evaluator, evaluated = Evaluator(), (abs(form.A) @ ~known == 0) | ~form.hidden
    values = _values(form, u, known, evaluator)
    s, atoms = np.where(evaluated, values[:-1], 0), values - _without_atoms(form, u)
    z = _multipliers(problem, form)
    return Determined(
        u, known, s, evaluated, z, values[-1], atoms, defining, defined, misfit, evaluator.outside
    )


def atom_swings(form: StandardForm, point: Determined, resolution: Array) -> Array:
    """Return how far `point.atoms` moves when each variable moves by about its resolution.

    cvxpy's cones for atoms hold constants such as the 1 in ‖(1 − t, 2x)‖ ≤ 1 + t, which say nothing
    about an atom's size. This does. It is ∞ where there is no atom, or the atom is flat.
    """
    unknown = ~point.known
    in_objective = np.any(form.q[unknown]) or np.any(form.P.diagonal()[unknown])
    has_atoms = np.append((abs(form.A) @ unknown > 0) & ~form.hidden, in_objective)
    if not has_atoms.any():
        return np.full(len(has_atoms), np.inf)
    # Away from zero, to keep signs, and unevenly, since atoms such as `tv` ignore a common shift.
    steps = np.random.default_rng(0).uniform(0.5, 1, len(resolution)) * resolution
    u = np.where(form.own, point.u + np.where(point.u < 0, -steps, steps), 0)
    _define(form, u)
    moved = {id(v): cp.Constant(value) for v, value in form.variable_values(u).items()}
    rest = _without_atoms(form, u)
    swings = np.abs(_values(form, u, point.known, Evaluator(moved)) - rest - point.atoms)
    return np.where(has_atoms & (swings > FLAT * np.abs(rest)), swings, np.inf)


def _without_atoms(form: StandardForm, u: Array) -> Array:
    """Return the rows and then the objective, as the standard form gives them at u."""
    return np.append(form.A @ u + form.b, u @ (form.P @ u) / 2 + form.q @ u + form.r)


def _values(form: StandardForm, u: Array, known: Array, evaluator: Evaluator) -> Array:
    """Return the rows and then the objective, with the user's atoms evaluated."""
    values, complete = _without_atoms(form, u), abs(form.A) @ ~known == 0
    for block in form.blocks:
        if block.position is not None:
            parts = slack_parts(form.source.constraints[block.position])
            if not (complete[block.rows].all() and all(part.is_affine() for part in parts)):
                values[block.rows] = flat(evaluator.value(part).real for part in parts)
    values[:-1][form.vacuous] = 1
    values[-1] = form.sign * evaluator.value(form.source.objective.expr).real.item()
    return values


def without_multipliers(problem: cp.Problem, form: StandardForm) -> list[int]:
    """Return the places of the constraints whose multiplier has no value."""
    places = (block.position for block in form.blocks if block.position is not None)
    constraints = problem.constraints
    return [k for k in places if any(v.value is None for v in constraints[k].dual_variables)]


def _variable_entries(form: StandardForm) -> tuple[Array, Array]:
    """Return the variables' entries, and beside each the largest entry of its variable."""
    values = []
    for variable in form.variables:
        if variable.value is None:
            raise InputError(
                f"The variable {variable.name()} has no value, so there is no point to check. "
                "Solve the problem or set .value; an infeasible or unbounded one leaves none."
            )
        values.append(value_parts(variable.value, is_complex=variable.is_complex()))
    return flat(values), flat(np.full(value.size, np.abs(value).max()) for value in values)


def _multipliers(problem: cp.Problem, form: StandardForm) -> Array:
    z = np.zeros(len(form.b))
    constraints = problem.constraints
    missing = set(without_multipliers(problem, form))
    for block in form.blocks:
        if block.position is not None and block.position not in missing:
            constraint = constraints[block.position]
            values = real_multiplier(constraint, [v.value for v in constraint.dual_variables])
            if values.size != z[block.rows].size:
                raise InputError(
                    f"The multiplier of {describe(constraint, block.position)} has "
                    f"{values.size} entries, and needs {z[block.rows].size}."
                )
            z[block.rows] = values
    return z


def _define(form: StandardForm, u: Array) -> tuple[Array, Array]:
    """Fill in the columns of u that hidden equalities determine. Return those rows and columns."""
    known = form.own.copy()
    rows, columns = [np.zeros(0, dtype=int)], [np.zeros(0, dtype=int)]
    for block in form.blocks:
        if block.position is None and isinstance(block.cone, cones.Origin):
            start, stop = form.A.indptr[[block.rows.start, block.rows.stop]]
            used = form.A.indices[start:stop]
            fresh = np.unique(used[~known[used]])
            if fresh.size == block.cone.rows.size:
                rows.append(np.arange(block.rows.start, block.rows.stop))
                columns.append(fresh)
                known[fresh] = True
    defining, defined = np.concatenate(rows), np.concatenate(columns)
    if defining.size:
        A = form.A[defining]
        try:
            u[defined] = splu(sp.csc_array(A[:, defined])).solve(-(A @ u + form.b[defining]))
        except RuntimeError:  # Square but singular: the equalities determine nothing.
            return rows[0], columns[0]
    return defining, defined
