"""The primal problem.

    minimise    ½‖w‖² + Σ Cᵢξᵢᵖ
    subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ,  ξᵢ ≥ 0

A hard margin has no ξ. Under a kernel xᵢ is the row Φᵢ of a factor K = ΦΦᵀ.
"""

from dataclasses import dataclass

import cvxpy as cp

from svmqp.builders.model import Model, convex_instance, labelled
from svmqp.core.instance import Instance
from svmqp.core.problem import SVMProblem


@dataclass(frozen=True)
class Primal(Model):
    """The primal. Its variables are `w`, `b` and, with a soft margin, `xi`."""

    w: cp.Variable
    b: cp.Variable
    xi: cp.Variable | None

    def values(self) -> tuple[object, object, object]:
        """Return (w, b, α) after a solve. α is the multiplier of the margin constraints."""
        return self.w.value, self.b.value, self.constraints["margin"].dual_value


def build_primal(problem: SVMProblem | Instance) -> Primal:
    """Write the primal as a cvxpy problem that can be printed, changed and solved.

    >>> primal = build_primal(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> round(float(primal.problem.solve(solver="CLARABEL")), 6)
    0.25
    >>> primal.w.value.round(6)
    array([0.5, 0.5])
    """
    svm = convex_instance(problem)
    X, y, C = svm.X, svm.y, svm.costs
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    xi = None if svm.penalty == "hard" else cp.Variable(svm.n, name="xi")

    objective = cp.sum_squares(w) / 2
    margins = cp.multiply(y, X @ w + b)
    if xi is None:
        constraints = {"margin": margins >= 1}
    elif svm.penalty == "hinge":
        objective += C @ xi
        constraints = {"margin": margins >= 1 - xi, "slack": xi >= 0}
    else:
        objective += C @ cp.square(xi)  # ξ ≥ 0 holds at the optimum without being asked for.
        constraints = {"margin": margins >= 1 - xi}

    program = cp.Problem(cp.Minimize(objective), labelled(constraints))
    return Primal(program, program.var_dict, constraints, w, b, xi)
