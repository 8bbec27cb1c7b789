"""A problem's optimal value: as a solver claims it, and as confirmed without trusting a solver."""

from collections.abc import Sequence
from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from svmqp.lagrange.kkt import report
from svmqp.lagrange.rays import has_descent_ray, is_infeasible
from svmqp.lagrange.standard import quietly, standard_form
from svmqp.solvers.backend import run_cvxpy

# Relative accuracies to ask of each solver, in turn. Some fail at the first and manage the second.
SOLVER_TOLERANCES = (1e-11, 1e-8)


@dataclass(frozen=True)
class Optimum:
    """A value, ±∞ if there is no optimum, and the size of the objective's terms if it is known."""

    value: float
    scale: float = 0.0


def claimed(problem: cp.Problem, solver: str, time_limit: float) -> float:
    """Return the optimum that the solver reports, which may be infinite, or NaN if it fails."""
    run = run_cvxpy(problem, solver, tol=SOLVER_TOLERANCES[0], time_limit=time_limit)
    finished = run.status in (cp.OPTIMAL, cp.OPTIMAL_INACCURATE, cp.INFEASIBLE, cp.UNBOUNDED)
    return float(problem.value) if finished else np.nan


def confirmed(
    problem: cp.Problem, solvers: Sequence[str], tol: float, time_limit: float
) -> Optimum | str:
    """Return an optimum that passes the KKT check or has a checked ray, or else say why not."""
    form, reasons = standard_form(problem), {}
    for solver in solvers:
        for accuracy in SOLVER_TOLERANCES:
            status = run_cvxpy(problem, solver, tol=accuracy, time_limit=time_limit).status
            reasons[solver] = status if status.startswith("error") else f"{status}, not confirmed"
            if status in cp.settings.SOLUTION_PRESENT and _has_multipliers(problem):
                kkt = report(problem, form, tol)
                if kkt.ok:
                    return Optimum(kkt.primal_objective, kkt.scale)
            elif status in cp.settings.INF_OR_UNB:
                with quietly():
                    if is_infeasible(form, time_limit):
                        return Optimum(form.sign * np.inf)
                    if has_descent_ray(form, time_limit):
                        return Optimum(-form.sign * np.inf)
    return "; ".join(f"{solver}: {reason}" for solver, reason in reasons.items())


def _has_multipliers(problem: cp.Problem) -> bool:
    variables = [v for c in problem.constraints if c.size for v in c.dual_variables]
    return all(variable.value is not None for variable in variables)
