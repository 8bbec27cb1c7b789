"""Read P, q, G, h, A and b off a cvxpy problem. No machine's mathematics is stated here."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.core.arithmetic import Vector
from svmqp.core.memory import require_memory

# Above this share of entries that are not zero, a dense product is quicker than a sparse one.
DENSE = 0.05
REMEDY = "Take the other form, or sparse matrices, or fewer rows."


class Matrices(NamedTuple):
    """The program: minimise ½xᵀPx + qᵀx subject to Gx ≤ h and Ax = b."""

    P: Any
    q: Vector
    G: Any
    h: Vector
    A: Any
    b: Vector


def matrices_of(problem: cp.Problem, unknowns: Sequence[cp.Variable], *, sparse: bool) -> Matrices:
    """Return the matrices in these unknowns, with the objective negated if it is maximised.

    The objective must be linear but for squares of linear expressions.
    """
    size = sum(each.size for each in unknowns)
    if not sparse:
        rows = size + sum(each.size for each in problem.constraints)
        require_memory(8 * rows * size, f"Dense matrices for {size:,} unknowns", REMEDY)
    objective = problem.objective.expr * (1 if isinstance(problem.objective, cp.Minimize) else -1)
    squares = list(_squares(objective))
    slopes = _affine(objective, [*unknowns, *squares])[0].toarray().ravel()
    q, *weights = np.split(slopes, np.cumsum([size, *(each.size for each in squares)]))
    P: Any = sum(
        _gram(_affine(square.args[0], unknowns)[0], 2 * weight)
        for square, weight in zip(squares, weights, strict=False)
    )
    parts = [(P + P.T) / 2, q + 0.0]
    for kind in (cp.constraints.Inequality, cp.constraints.Equality):
        sides = [_affine(c.expr, unknowns) for c in problem.constraints if isinstance(c, kind)]
        parts.append(sp.vstack([sp.csr_array((0, size)), *(M for M, _ in sides)]))
        parts.append(0.0 - np.concatenate([[], *(constant for _, constant in sides)]))
    return Matrices(*(each if each.ndim == 1 else _stored(each, sparse) for each in parts))


def _squares(expression: cp.Expression) -> Iterator[cp.Expression]:
    if isinstance(expression, (cp.quad_over_lin, cp.Power)):
        yield expression
    else:
        for argument in expression.args:
            yield from _squares(argument)


def _affine(expression: cp.Expression, parts: Sequence[cp.Expression]) -> tuple[Any, Vector]:
    """Return M and c such that the expression is Mx + c, where x lists the parts' values."""
    zeros = {id(part): cp.Variable(part.shape, value=np.zeros(part.shape)) for part in parts}
    copy = _replaced(expression, zeros)
    slopes, blocks = {variable.id: slope for variable, slope in copy.grad.items()}, []
    for zero in zeros.values():
        shape = (zero.size, copy.size)
        slope = slopes.get(zero.id, sp.csr_array(shape))
        blocks.append(sp.csr_array(slope if sp.issparse(slope) else np.reshape(slope, shape)))
    return sp.csr_array(sp.vstack(blocks).T), np.ravel(copy.value)


def _replaced(expression: cp.Expression, by_id: dict[int, cp.Variable]) -> cp.Expression:
    if id(expression) in by_id or not expression.args:
        return by_id.get(id(expression), expression)
    return expression.copy([_replaced(argument, by_id) for argument in expression.args])


def _gram(M: Any, weights: Vector) -> Any:
    """Return Mᵀ·diag(weights)·M."""
    height, size = M.shape
    entries = min(size**2, (np.diff(M.indptr).astype(float) ** 2).sum())
    require_memory(48 * entries, f"The matrix P for {size:,} unknowns", REMEDY)
    weighted = sp.diags_array(np.broadcast_to(weights, height)) @ M
    if M.nnz < DENSE * height * size or entries < DENSE * size**2:
        return M.T @ weighted
    return M.T.toarray() @ weighted.toarray()


def _stored(matrix: Any, sparse: bool) -> Any:
    if not sparse:
        return matrix.toarray() if sp.issparse(matrix) else matrix
    matrix = sp.csc_matrix(matrix)
    matrix.eliminate_zeros()
    matrix.sort_indices()
    return matrix
