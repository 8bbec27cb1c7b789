"""A problem, or some of its points, stated again in rationals."""

from dataclasses import replace

import numpy as np

from svmqp.core import long_kernel
from svmqp.core.arithmetic import Rows, Scalar, Vector, fraction, rational, rationals
from svmqp.core.instance import Instance
from svmqp.core.kernels import Kernel
from svmqp.core.long_kernel import Columns
from svmqp.core.matrix_space import dense
from svmqp.core.problem import Problem
from svmqp.core.rational import (
    BITS,
    ExactMatrixSpace,
    LongKernelSpace,
    RationalKernelSpace,
    RationalMatrixSpace,
)
from svmqp.core.semidefinite import is_semidefinite
from svmqp.core.space import Space
from svmqp.core.statement import Statement

# The work allowed for proving that a matrix which is singular to float64 needs no shift.
SEMIDEFINITE_WORK = 2e9


def rational_instance(
    problem: Problem,
    *,
    decimal: bool = False,
    rows: Rows | None = None,
    bits: int = BITS,
    like: Instance | None = None,
) -> Instance:
    """Return `problem.instance` with a rational for every number.

    `rows` picks some points. With `decimal`, each float is read as the decimal that it prints as.
    With `like`, points and targets are measured from the same middle as that record's.
    """
    problem.convexity.require()
    chosen = problem.rows if rows is None else problem.rows[rows]
    space: Space
    if problem.kernel.name == "linear":
        X = rationals(dense(problem.source[chosen]), decimal=decimal)
        space = RationalMatrixSpace(X, like.space.origin if like else None)
    else:
        space = _kernel_space(problem, chosen, decimal, bits)
    return _stated(problem, space, chosen, decimal, like).rows()


def long_instance(problem: Problem, like: Instance, rows: Rows | None = None) -> Instance:
    """Return the same, but with the float64 data left as it is, which is far quicker."""
    assert reaches_long(problem)
    places = np.arange(len(problem.rows)) if rows is None else rows
    chosen = problem.rows[places]
    space: Space
    if problem.kernel.name == "linear":
        space = ExactMatrixSpace(problem.points.fetch(chosen), like.space.origin)
    else:
        space = LongKernelSpace(_LongColumns(problem), places, problem.statement.points)
    return _stated(problem, space, chosen, False, like).rows()


def reaches_long(problem: Problem) -> bool:
    """Tell whether `long_instance` can state this problem."""
    return long_kernel.reaches(problem.kernel) and not problem.is_rounded


def rational_kernel(kernel: Kernel, *, decimal: bool) -> Kernel:
    """Return the kernel with its parameters read as rationals."""
    gamma, coef0 = (fraction(rational(x, decimal=decimal)) for x in (kernel.gamma, kernel.coef0))
    return replace(kernel, gamma=gamma, coef0=coef0)


def rational_costs(problem: Problem, chosen: Rows, *, decimal: bool = False) -> Vector:
    """Return the exact costs of some input rows."""
    low, high = problem.class_costs(decimal=decimal)
    costs = np.array([low, high])[(problem.y[chosen] > 0).astype(np.intp)]
    given = problem.sample_weight
    return np.asarray(costs if given is None else costs * rationals(given[chosen], decimal=decimal))


def _stated(
    problem: Problem, space: Space, chosen: Rows, decimal: bool, like: Instance | None
) -> Statement:
    stated = Statement(
        problem.kind,
        space,
        rationals(problem.given_y[chosen], decimal=decimal),
        rational_costs(problem, chosen, decimal=decimal),
        problem.row_loss,
        rational(problem.epsilon, decimal=decimal),
        problem.nu and rational(problem.nu) * _whole_cost(problem, decimal),
        problem.give(decimal=decimal),
    )
    return stated.moved(space, rational(like.level)) if like else stated


def _whole_cost(problem: Problem, decimal: bool) -> Scalar:
    if decimal or problem.is_rounded:
        return rational_costs(problem, problem.rows, decimal=decimal).sum()
    return problem.exact_cost(np.ones(len(problem.rows), dtype=bool))


class _LongColumns:
    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def __call__(self, rows: Rows, columns: Rows) -> Columns:
        problem = self.problem
        if problem.kernel.is_stored:
            return long_kernel.stored_columns(problem.given_matrix, rows, columns)
        A, B = (problem.points.fetch(problem.rows[each]) for each in (rows, columns))
        return long_kernel.kernel_columns(problem.kernel, A, B)


def _kernel_space(problem: Problem, chosen: Rows, decimal: bool, bits: int) -> Space:
    kernel, convexity = rational_kernel(problem.kernel, decimal=decimal), problem.convexity
    if kernel.function is not None:
        places = np.searchsorted(problem.rows, chosen)
        X = rationals(problem.given_matrix[np.ix_(places, places)])
    else:
        X = dense(problem.source[chosen])
        X = rationals(X[:, chosen] if kernel.is_stored else X, decimal=decimal)
    if kernel.is_stored and (X != X.T).any():
        X = (X + X.T) / 2
    plain = RationalKernelSpace(kernel, X, bits, conditional=convexity.conditional)
    if not convexity.shift or _is_exactly_convex(plain):
        return plain
    shift = rational(convexity.shift)
    return RationalKernelSpace(kernel, X, bits, shift, conditional=convexity.conditional)


def _is_exactly_convex(space: RationalKernelSpace) -> bool:
    if space.entry_error:
        return False
    K = space.whole_gram()
    G = (K - K[0] - K[:, :1] + K[0, 0])[1:, 1:] if space.conditional else K
    return is_semidefinite(G, SEMIDEFINITE_WORK)
