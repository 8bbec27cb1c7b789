"""What a builder is given, and what it returns."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.core.instance import Instance
from svmqp.core.problem import Problem, require_problem
from svmqp.core.statement import Statement

Constraints = dict[str, cp.Constraint]
# w, the machine's other unknowns by name, and the multipliers: α, and after it any α*.
Values = tuple[Any, dict[str, Any], Any]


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
