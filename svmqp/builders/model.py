"""What a builder returns."""

from dataclasses import dataclass

import cvxpy as cp

from svmqp.core.instance import Instance
from svmqp.core.problem import SVMProblem, require_problem


@dataclass(frozen=True)
class Model:
    """A cvxpy problem with its variables and constraints by name.

    Vectors over rows have one entry for each row of positive weight, in the input's order.
    """

    problem: cp.Problem
    variables: dict[str, cp.Variable]
    constraints: dict[str, cp.Constraint]

    def __str__(self) -> str:
        return str(self.problem.format_labeled())


def convex_instance(problem: SVMProblem | Instance) -> Instance:
    """Return the instance to build from. A non-convex kernel has no features, so it is refused."""
    if isinstance(problem, Instance):
        return problem
    require_problem(problem)
    problem.convexity.require()
    return problem.instance


def labelled(constraints: dict[str, cp.Constraint]) -> list[cp.Constraint]:
    """Give each constraint its name, for printing."""
    return [constraint.set_label(name) for name, constraint in constraints.items()]
