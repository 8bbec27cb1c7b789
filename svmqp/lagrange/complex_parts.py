"""A complex constraint as one real constraint, and its multiplier in both directions."""

from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import PSD, SOC, Equality, Zero

from svmqp.core.matrix_space import dense
from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array, flat, stacked


def parts(expression: cp.Expression) -> cp.Expression:
    """Return the entries as a real vector: the real parts, then any imaginary parts."""
    if not expression.is_complex():
        return stacked([expression])
    return stacked([cp.real(expression), cp.imag(expression)])


def value_parts(value: Any, *, is_complex: bool) -> Array:
    """Return a value in the layout of `parts`."""
    array = dense(value)
    return flat([array.real, array.imag] if is_complex else [array.real])


def joined(vector: Any, like: cp.Expression) -> Any:
    """Undo `parts` or `value_parts`, for an expression or an array."""
    if like.is_complex():
        vector = vector[: like.size] + 1j * vector[like.size :]
    return vector.reshape(like.shape, order="F")


def real_constraint(constraint: cp.Constraint) -> cp.Constraint:
    """Return the same constraint, with the same id, on real expressions."""
    if not constraint.is_complex():
        return constraint
    if isinstance(constraint, Equality | Zero):
        return Zero(parts(constraint.expr), constr_id=constraint.id)
    if isinstance(constraint, PSD) and constraint.expr.ndim == 2:
        real, imag = cp.real(constraint.expr), cp.imag(constraint.expr)
        return PSD(cp.bmat([[real, -imag], [imag, real]]), constr_id=constraint.id)
    if isinstance(constraint, SOC):
        t, X = constraint.args
        both = parts(X) if X.ndim < 2 else cp.concatenate([cp.real(X), cp.imag(X)], constraint.axis)
        return SOC(t, both, axis=constraint.axis, constr_id=constraint.id)
    if isinstance(constraint, cp.constraints.OpRelEntrConeQuad):
        return constraint
    raise InputError(
        f"A complex {type(constraint).__name__} of shape {constraint.shape} is not supported. "
        "State it on cp.real and cp.imag of its arguments."
    )


def real_multiplier(constraint: cp.Constraint, values: list[Any]) -> Array:
    """Return the multiplier of `real_constraint`, flat, from the constraint's own."""
    if not constraint.is_complex():
        return flat(np.real(dense(value)) for value in values)
    last = dense(values[-1])
    if isinstance(constraint, PSD):
        return flat([np.block([[last.real, -last.imag], [last.imag, last.real]]) / 2])
    if isinstance(constraint, SOC) and last.ndim == 2:
        return flat([values[0], np.concatenate([last.real, last.imag], constraint.axis)])
    return flat([*values[:-1], last.real, last.imag])


def own_multiplier(constraint: cp.Constraint, real: list[cp.Expression]) -> list[cp.Expression]:
    """Return the constraint's own multiplier from that of `real_constraint`."""
    if not constraint.is_complex():
        return real
    Z = real[-1]
    if isinstance(constraint, PSD):
        n = constraint.shape[0]
        return [Z[:n, :n] + Z[n:, n:] + 1j * (Z[n:, :n] - Z[:n, n:])]
    if not isinstance(constraint, SOC):
        return [joined(Z, constraint.expr)]
    if Z.ndim == 2 and constraint.axis == 0:
        n = Z.shape[0] // 2
        return [real[0], Z[:n] + 1j * Z[n:]]
    return [real[0], joined(stacked([Z]), constraint.args[1])]
