"""Each machine's primal problem, with f = w·x + b. Each minimises ½‖w‖² plus

    SVM        Σ Cᵢξᵢᵖ                     subject to  yᵢfᵢ ≥ 1 − ξᵢ
    ν-SVM      Σ sᵢξᵢ − νSρ                            yᵢfᵢ ≥ ρ − ξᵢ
    one class  Σ sᵢξᵢ − νSρ                            w·xᵢ ≥ ρ − ξᵢ
    SVR        Σ Cᵢ(ξᵢᵖ + ξᵢ*ᵖ)                        yᵢ − fᵢ ≤ ε + ξᵢ,  fᵢ − yᵢ ≤ ε + ξᵢ*
    ν-SVR      Σ Cᵢ(ξᵢ + ξᵢ*) + CνSε                   the same, with ε a variable

and every slack is at least 0. A hard margin has no ξ, and a penalised intercept adds ½b². Under a
kernel xᵢ is the row Φᵢ of a factor K = ΦΦᵀ.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp.builders.model import Constraints, Model, Values, joined, labelled, statement_of
from svmqp.core.instance import Instance
from svmqp.core.problem import Problem
from svmqp.core.statement import Statement

Terms = tuple[Any, Constraints]


@dataclass(frozen=True)
class Primal(Model):
    """The primal. Beside `w`, `b` and `xi`, a machine may have `xi_star`, `rho` or `epsilon`."""

    w: cp.Variable
    b: cp.Variable | None
    xi: cp.Variable | None

    def values(self) -> Values:
        """Return the unknowns after a solve. α is the multiplier of the margin's constraints."""
        names = ("b", "rho", "epsilon")
        unknowns = {name: self.variables[name].value for name in names if name in self.variables}
        edges = [name for name in ("margin", "above", "below") if name in self.constraints]
        alpha = joined([self.constraints[name].dual_value for name in edges])
        return self.w.value, {"b": 0.0} | unknowns, alpha


def build_primal(problem: Problem | Instance) -> Primal:
    """Write the primal as a cvxpy problem that can be printed, changed and solved.

    >>> from svmqp import SVMProblem
    >>> primal = build_primal(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> round(float(primal.problem.solve(solver="CLARABEL")), 6)
    0.25
    >>> primal.w.value.round(6)
    array([0.5, 0.5])
    """
    data = statement_of(problem)
    X = data.X
    w = cp.Variable(X.shape[1], name="w")
    term, constraints = MACHINES[data.machine.name](data, X @ w)
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + term), labelled(constraints))
    named = program.var_dict
    return Primal(program, named, constraints, w, named.get("b"), named.get("xi"))


def _svm(data: Statement, Xw: cp.Expression) -> Terms:
    f, b_cost = _with_intercept(data, Xw)
    if data.loss.hard:
        return b_cost, {"margin": cp.multiply(data.y, f) >= 1}
    xi, loss, signs = _slack(data, "")
    return loss + b_cost, {"margin": cp.multiply(data.y, f) >= 1 - xi, **signs}


def _nu_svm(data: Statement, Xw: cp.Expression) -> Terms:
    f, rho = Xw + cp.Variable(name="b"), cp.Variable(name="rho")
    xi, loss, signs = _slack(data, "")
    return loss - data.budget * rho, {"margin": cp.multiply(data.y, f) >= rho - xi, **signs}


def _one_class(data: Statement, Xw: cp.Expression) -> Terms:
    rho = cp.Variable(name="rho")
    xi, loss, signs = _slack(data, "")
    return loss - data.budget * rho, {"margin": Xw >= rho - xi, **signs}


def _svr(data: Statement, Xw: cp.Expression) -> Terms:
    f, b_cost = _with_intercept(data, Xw)
    loss, constraints = _tube(data, f, data.epsilon)
    return loss + b_cost, constraints


def _nu_svr(data: Statement, Xw: cp.Expression) -> Terms:
    epsilon = cp.Variable(name="epsilon")
    loss, constraints = _tube(data, Xw + cp.Variable(name="b"), epsilon)
    return loss + data.budget * epsilon, constraints


def _tube(data: Statement, f: cp.Expression, epsilon: Any) -> Terms:
    xi, loss, signs = _slack(data, "")
    xi_star, loss_star, signs_star = _slack(data, "_star")
    edges = {"above": data.y - f <= epsilon + xi, "below": f - data.y <= epsilon + xi_star}
    return loss + loss_star, edges | signs | signs_star


def _with_intercept(data: Statement, Xw: cp.Expression) -> tuple[cp.Expression, Any]:
    """Return f, and what its b costs."""
    if data.give == 0:
        return Xw, 0
    b = cp.Variable(name="b")
    return Xw + b, 0 if data.give is None else cp.square(b) / (2 * data.give)


def _slack(data: Statement, star: str) -> tuple[cp.Variable, cp.Expression, Constraints]:
    xi = cp.Variable(data.n, name=f"xi{star}")
    if data.loss.capped:
        return xi, data.costs @ xi, {f"slack{star}": xi >= 0}
    return xi, data.costs @ cp.square(xi), {}  # ξ ≥ 0 holds at the optimum unasked.


MACHINES = {
    "svm": _svm,
    "nu_svm": _nu_svm,
    "one_class": _one_class,
    "svr": _svr,
    "nu_svr": _nu_svr,
}
