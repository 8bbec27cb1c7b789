"""Solve and prove the problems of one call of `fit`, and keep what an estimator needs of each."""

import warnings
from dataclasses import dataclass, replace
from numbers import Real
from typing import Any

from sklearn.exceptions import ConvergenceWarning

from svmqp.check.certificate import Certificate
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import Rows, Vector, floats, to_float
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.multiclass import Budget
from svmqp.pipeline.describing import is_flat
from svmqp.pipeline.job import is_auto
from svmqp.pipeline.shortcut import Shortcut, shortcut
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve

# scikit-learn's `tol` tightens a proof no further. Beyond it float64 often will not do, and
# longer numbers may take minutes.
TIGHTEST = 1e-10


@dataclass(frozen=True, eq=False)
class Fit:
    """What is kept of one solution. Every row number is one of the whole training set.

    Attributes
    ----------
    plane
        The model, without its support vectors, which all the planes share.
    support, dual_coef
        The rows with βᵢ ≠ 0, and their βᵢ in scikit-learn's scale.
    divisor
        What scikit-learn divides the plane by: ρ for a ν-SVM, and otherwise 1.
    """

    plane: Hyperplane
    support: Rows
    dual_coef: Vector
    divisor: float
    certificate: Certificate
    iterations: int


class Fitter:
    """Solves problems in turn, with an estimator's settings and within its one time limit."""

    def __init__(self, solver: Any, tol: Any, proof_tol: Any, time_limit: Any) -> None:
        if tol is not None and not (isinstance(tol, Real) and float(tol) > 0):
            raise InputError(f"tol must be a positive number, not {tol!r}.")
        if proof_tol is not None and not (isinstance(proof_tol, Real) and 0 < float(proof_tol) < 1):
            raise InputError(f"proof_tol must lie between 0 and 1, not {proof_tol!r}.")
        self.solver, self.budget = solver, Budget(time_limit)
        self.required = None if proof_tol is None else float(proof_tol)
        wished = DEFAULT_TOLERANCE if tol is None else max(float(tol), TIGHTEST)
        self.wished = wished if proof_tol is None and wished < DEFAULT_TOLERANCE else None
        self.quick = is_auto(solver) and time_limit is None

    def __call__(self, problem: Problem, rows: Rows | None = None) -> Fit:
        """Fit a problem on these `rows` of the training set, or on all of them."""
        if self.quick and (found := shortcut(problem, self.wished or self.required)):
            return _kept(problem, found, rows)
        self.quick = False  # The other problems of this fit are likely to be as hard.
        solution = self._solve(problem)
        if problem.nu and not problem.kind.tube and is_flat(solution):
            _report_flat(problem)
        return _kept(problem, solution, rows)

    def _solve(self, problem: Problem) -> Solution:
        if self.wished is None:
            return self._to(problem, self.required)
        try:
            return self._to(problem, self.wished)
        except NotCertifiedError:
            solution = self._to(problem, None)
        message = f"The fit is proved to {DEFAULT_TOLERANCE:g}, but not to tol={self.wished:g}."
        warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return solution

    def _to(self, problem: Problem, tol: float | None) -> Solution:
        return solve(problem, solver=self.solver, tol=tol, time_limit=self.budget.left())


def _report_flat(problem: Problem) -> None:
    """One class keeps its true answer. Two have none in scikit-learn's scale, which is 1/ρ."""
    message = (
        f"At nu = {float(problem.nu):g} the optimum is w = 0 and ρ = 0, so every score is 0 and "
        "decides nothing. A larger nu, or another kernel, may give a margin."
    )
    if problem.classes is not None:
        raise InputError(message)
    warnings.warn(message, UserWarning, stacklevel=2)


def _kept(problem: Problem, found: Solution | Shortcut, rows: Rows | None) -> Fit:
    answer, certificate = found.answer, found.certificate
    plane, alpha = Hyperplane.of(problem, answer), problem.shown_alpha(floats(answer.alpha))
    beta = alpha[0] - alpha[1] if problem.kind.tube else alpha * problem.y
    (support,) = beta.nonzero()
    divided = problem.machine == "nu_svm"
    divisor = to_float(problem.kind.named(answer.offsets)["rho"]) if divided else 1.0
    if plane.support is not None:
        rested_on = plane.support if rows is None else rows[plane.support]
        plane = replace(plane, support=rested_on, support_vectors=None)
    return Fit(
        plane,
        support if rows is None else rows[support],
        beta[support] / divisor,
        divisor,
        certificate if rows is None else certificate.renumbered(rows),
        max(found.iterations or 1, 1),
    )
