"""The dual problem.

    maximise    Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²
    subject to  Σ αᵢyᵢ = 0,  αᵢ ≥ 0

The hinge loss adds αᵢ ≤ Cᵢ. The squared hinge subtracts Σ αᵢ²/(4Cᵢ) instead. Written as a sum of
squares, the objective is concave on its face, so no Gram matrix is put to cvxpy's convexity test.
"""

from dataclasses import dataclass

import cvxpy as cp

from svmqp.builders.model import Model, convex_instance, labelled
from svmqp.core.instance import Instance
from svmqp.core.problem import SVMProblem


@dataclass(frozen=True)
class Dual(Model):
    """The dual. Its variable is `alpha`, and `w` is the expression Σ αᵢyᵢxᵢ."""

    alpha: cp.Variable
    w: cp.Expression

    def values(self) -> tuple[object, object, object]:
        """Return (w, b, α) after a solve. b is the multiplier of Σ αᵢyᵢ = 0."""
        return self.w.value, self.constraints["balance"].dual_value, self.alpha.value


def build_dual(problem: SVMProblem | Instance) -> Dual:
    """Write the dual as a cvxpy problem. It maximises, so its optimum is the primal's.

    >>> dual = build_dual(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> round(float(dual.problem.solve(solver="CLARABEL")), 6)
    0.25
    >>> abs(dual.alpha.value.round(6))
    array([0.25, 0.  , 0.25])
    """
    svm = convex_instance(problem)
    X, y, C = svm.X, svm.y, svm.costs
    alpha = cp.Variable(svm.n, name="alpha")

    w = X.T @ cp.multiply(y, alpha)
    objective = cp.sum(alpha) - cp.sum_squares(w) / 2
    constraints = {"balance": y @ alpha == 0, "nonnegative": alpha >= 0}
    if svm.penalty == "hinge":
        constraints["box"] = alpha <= C
    elif svm.penalty == "squared_hinge":
        objective -= (1 / (4 * C)) @ cp.square(alpha)

    program = cp.Problem(cp.Maximize(objective), labelled(constraints))
    return Dual(program, program.var_dict, constraints, alpha, w)
