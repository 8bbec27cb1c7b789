"""Grade a written dual by its meaning: the same feasible set, and the same objective on it."""

from typing import Any

import numpy as np
import sympy as sp

from svmqp.core.arithmetic import Vector
from svmqp.errors import InputError
from svmqp.teach.dual_notation import WrittenDual, read_dual
from svmqp.teach.exercise_grading import DualForm
from svmqp.teach.polytope import between, has_point, is_inside

TERMS = ("constant term is", "linear terms are", "quadratic terms are")


def grade_dual(form: DualForm, text: Any) -> tuple[float, list[str]]:
    """Return the credit, half for the objective and half for the constraints, and the hints."""
    written = read_dual(text, form)
    hints = [hint for hint in (_objective(form, written), _constraints(form, written)) if hint]
    return 1 - len(hints) / 2, hints


def _objective(form: DualForm, written: WrittenDual) -> str:
    alpha = np.array(written.multipliers)
    right = form.constant + form.linear @ alpha - alpha @ form.quadratic @ alpha / 2
    ours, theirs = (_on_balance(form, each, alpha) for each in (right, written.objective))
    if (ours - theirs).is_zero:
        return ""
    if (ours + theirs).is_zero:
        return "Your dual runs the wrong way: it is to give the best lower bound on the primal."
    degree = (ours - theirs).total_degree()
    if degree >= len(TERMS) or theirs.total_degree() > ours.total_degree():
        return "Your dual's objective has too high a degree. Minimise the Lagrangian again."
    return (
        f"In your dual's objective, the {TERMS[degree]} wrong. Put the Lagrangian's minimiser "
        "back into it, and watch the signs and factors."
    )


def _on_balance(form: DualForm, objective: Any, alpha: Vector) -> Any:
    """Two objectives need only agree where Σαᵢyᵢ = 0, so eliminate one multiplier by it."""
    if form.balance is not None:
        last = alpha[-1] - int(form.balance[-1]) * (form.balance @ alpha)
        objective = sp.sympify(objective).xreplace({alpha[-1]: last})
    return sp.Poly(objective, *alpha)


def _constraints(form: DualForm, written: WrittenDual) -> str:
    alpha = written.multipliers
    if written.strict:
        return "Your dual has a strict inequality, but a multiplier may reach its bound."
    theirs = np.array([_row(each, alpha) for each in written.constraints]).reshape(
        -1, len(alpha) + 1
    )
    used = sp.Tuple(written.objective, *written.constraints).free_symbols
    if form.balance is not None and len(used) == len(alpha) - 1:
        # The multiplier that is left out was eliminated by the equality.
        theirs = np.vstack([theirs, between(form.balance, 0, 0)])
    if not is_inside(form.region, theirs):
        return "Your dual's constraints rule out multipliers that give a valid lower bound."
    for alone, name in zip(np.eye(len(alpha)), alpha, strict=True):
        if has_point(theirs, between(alone, -np.inf, -1e-6)):
            return f"Your dual lets {name} be negative, though it belongs to an inequality."
    if not is_inside(theirs, form.region):
        return (
            "Your dual's constraints allow multipliers at which the Lagrangian has no minimum. "
            "Each variable in which it is linear gives a constraint."
        )
    return ""


def _row(constraint: Any, alpha: list[Any]) -> list[float]:
    polynomial = sp.Poly(constraint, *alpha)
    if polynomial.total_degree() > 1:
        raise InputError("The dual's constraints must be linear in the multipliers.")
    return [
        *(float(polynomial.coeff_monomial(a)) for a in alpha),
        -float(polynomial.coeff_monomial(1)),
    ]
