"""The largest problem for which a proof is sought."""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.check.conic.cones import Kind
from svmqp.check.conic.program import ConicProgram
from svmqp.errors import TooLargeError

# Of the standard form. Near these sizes a proof takes minutes.
LIMITS = {
    "unknowns": 50_000,
    "rows": 100_000,
    "nonzeros": 2_000_000,
    "rows in one semidefinite cone": 100,
}


def require_small_problem(problem: cp.Problem) -> None:
    """Refuse a problem that is plainly past a limit, without compiling it."""
    nonzeros = (
        constant.value.nnz if sp.issparse(constant.value) else np.count_nonzero(constant.value)
        for constant in problem.constants()
    )
    require_within("unknowns", sum(variable.size for variable in problem.variables()))
    require_within("rows", sum(constraint.size for constraint in problem.constraints))
    require_within("nonzeros", int(max(nonzeros, default=0)))


def require_small_program(program: ConicProgram, share: float = 1.0) -> None:
    """Refuse a standard form that is past this share of a limit."""
    require_within("unknowns", round(len(program.q) / share))
    require_within("rows", round(len(program.b) / share))
    require_within("nonzeros", round((program.A.nnz + program.P.nnz) / share))
    for batch in program.cones:
        if batch.kind is Kind.SEMIDEFINITE:
            order = round((batch.rows.shape[1] / share) ** 0.5)
            require_within("rows in one semidefinite cone", order)


def require_within(what: str, count: int) -> None:
    """Refuse a count that is past its limit."""
    if count > LIMITS[what]:
        raise TooLargeError(
            f"The problem has {count:,} {what}, and proofs are limited to {LIMITS[what]:,}. Prove "
            "the same model on part of the data. lagrange.check_kkt checks an answer of any size."
        )
