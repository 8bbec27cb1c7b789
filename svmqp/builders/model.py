"""What a builder is given, and what it returns."""

from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.builders.matrices import Matrices, matrices_of
from svmqp.core.instance import Instance
from svmqp.core.problem import Problem, require_problem
from svmqp.core.statement import Statement

Constraints = dict[str, cp.Constraint]
# w, the machine's other unknowns by name, and the multipliers: α, and after it any α*.
Values = tuple[Any, dict[str, Any], Any]
# The order of the unknowns in the matrices' x.
ORDER = ("alpha", "alpha_star", "w", "b", "rho", "epsilon", "xi", "xi_star")


@dataclass(frozen=True)
class Model:
    """A cvxpy problem with its variables and constraints by name.

    Vectors over rows have one entry for each row of positive weight, in the input's order.
    """

    problem: cp.Problem
    variables: dict[str, cp.Variable]
    constraints: Constraints

    def __str__(self) -> str:
        return str(self.problem.format_labeled())

    @property
    def layout(self) -> dict[str, slice]:
        """Where each variable lies in the x of `matrices`."""
        sizes = {
            name: self.variables[name].size for name in sorted(self.variables, key=ORDER.index)
        }
        ends = zip(sizes, accumulate(sizes.values()), strict=True)
        return {name: slice(end - sizes[name], end) for name, end in ends}

    def matrices(self, *, sparse: bool = False) -> Matrices:
        """Return P, q, G, h, A and b of: minimise ½xᵀPx + qᵀx subject to Gx ≤ h and Ax = b.

        x is α for the dual, whose objective is negated, and (w, b, ξ) for the primal. Rows come in
        the order of `constraints`. The matrices are NumPy arrays, or with `sparse` in CSC format.

        >>> from svmqp import SVMProblem, build_dual
        >>> qp = build_dual(SVMProblem([[3, 3], [1, 1]], [1, -1])).matrices()
        >>> qp.P.tolist(), qp.q.tolist(), qp.A.tolist()
        ([[18.0, -6.0], [-6.0, 2.0]], [-1.0, -1.0], [[1.0, -1.0]])
        """
        unknowns = [self.variables[name] for name in self.layout]
        return matrices_of(self.problem, unknowns, sparse=sparse)


def statement_of(problem: Problem | Instance) -> Statement:
    """Return the data to build from. A non-convex kernel has no features, so it is refused."""
    if isinstance(problem, Instance):
        return problem.stated()
    require_problem(problem)
    problem.convexity.require()
    return problem.statement


def labelled(constraints: Constraints) -> list[cp.Constraint]:
    """Give each constraint its name, for printing."""
    return [constraint.set_label(name) for name, constraint in constraints.items()]


def joined(parts: list[Any]) -> Any:
    """Return vectors one after the other, or None if one is missing."""
    return None if any(part is None for part in parts) else np.hstack(parts)
