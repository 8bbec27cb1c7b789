"""Each machine's dual problem. With w = Σ βᵢxᵢ, each maximises −½‖w‖² plus

    SVM        Σ αᵢ                        βᵢ = αᵢyᵢ      subject to  Σ βᵢ = 0
    ν-SVM      0                           βᵢ = αᵢyᵢ                  Σ βᵢ = 0,  Σ αᵢ = νS
    one class  0                           βᵢ = αᵢ                    Σ αᵢ = νS
    SVR        Σ yᵢβᵢ − ε Σ(αᵢ + αᵢ*)      βᵢ = αᵢ − αᵢ*              Σ βᵢ = 0
    ν-SVR      Σ yᵢβᵢ                      βᵢ = αᵢ − αᵢ*              Σ βᵢ = 0,  Σ(αᵢ + αᵢ*) = CνS

and every α is at least 0. A linear loss adds αᵢ ≤ Cᵢ, and a squared one subtracts Σ αᵢ²/(4Cᵢ)
instead. Without an intercept Σ βᵢ = 0 goes, and a penalised one subtracts ½(Σ βᵢ)² in its place.
Written as a sum of squares, the objective is concave on its face, so no Gram matrix is put to
cvxpy's convexity test.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from svmqp.builders.model import Constraints, Model, Values, joined, labelled, statement_of
from svmqp.core.instance import Instance
from svmqp.core.problem import Problem
from svmqp.core.statement import Statement

# β, the objective's other terms, and the constraints.
Terms = tuple[cp.Expression, Any, Constraints]


@dataclass(frozen=True)
class Dual(Model):
    """The dual. Its variables are `alpha` and, in a regression, `alpha_star`.

    `w` is the expression Σ βᵢxᵢ. So is `b`, give·Σ βᵢ, unless it is free.
    """

    alpha: cp.Variable
    w: cp.Expression
    b: cp.Expression | None

    def values(self) -> Values:
        """Return the unknowns after a solve. b, −ρ and ε are the multipliers of the equalities."""
        alpha = joined([self.variables[name].value for name in sorted(self.variables)])
        unknowns = {} if self.b is None else {"b": self.b.value}
        if "balance" in self.constraints:
            unknowns["b"] = self.constraints["balance"].dual_value
        if "total" in self.constraints and self.constraints["total"].dual_value is not None:
            price = self.constraints["total"].dual_value
            unknowns |= {"rho": -price, "epsilon": price}
        return self.w.value, unknowns, alpha


def build_dual(problem: Problem | Instance) -> Dual:
    """Write the dual as a cvxpy problem. It maximises, so its optimum is the primal's.

    >>> from svmqp import SVMProblem
    >>> dual = build_dual(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> round(float(dual.problem.solve(solver="CLARABEL")), 6)
    0.25
    >>> abs(dual.alpha.value.round(6))
    array([0.25, 0.  , 0.25])
    """
    data = statement_of(problem)
    beta, term, constraints = MACHINES[data.machine.name](data)
    w = data.X.T @ beta
    program = cp.Problem(cp.Maximize(term - cp.sum_squares(w) / 2), labelled(constraints))
    b = None if data.give is None else data.give * cp.sum(beta)
    return Dual(program, program.var_dict, constraints, program.var_dict["alpha"], w, b)


def _svm(data: Statement) -> Terms:
    alpha, price, box = _multipliers(data, "")
    beta = cp.multiply(data.y, alpha)
    b_price, balance = _intercept(data, data.y @ alpha)
    return beta, cp.sum(alpha) - (price + b_price), balance | box


def _nu_svm(data: Statement) -> Terms:
    alpha, _, box = _multipliers(data, "")
    totals = {"balance": data.y @ alpha == 0, "total": cp.sum(alpha) == data.budget}
    return cp.multiply(data.y, alpha), 0, totals | box


def _one_class(data: Statement) -> Terms:
    alpha, _, box = _multipliers(data, "")
    return alpha, 0, {"total": cp.sum(alpha) == data.budget} | box


def _svr(data: Statement) -> Terms:
    alpha, price, box = _multipliers(data, "")
    alpha_star, price_star, box_star = _multipliers(data, "_star")
    beta = alpha - alpha_star
    b_price, balance = _intercept(data, cp.sum(beta))
    gain = data.y @ beta - data.epsilon * cp.sum(alpha + alpha_star)
    return beta, gain - (price + price_star + b_price), balance | box | box_star


def _nu_svr(data: Statement) -> Terms:
    alpha, _, box = _multipliers(data, "")
    alpha_star, _, box_star = _multipliers(data, "_star")
    beta = alpha - alpha_star
    totals = {"balance": cp.sum(beta) == 0, "total": cp.sum(alpha + alpha_star) == data.budget}
    return beta, data.y @ beta, totals | box | box_star


def _multipliers(data: Statement, star: str) -> tuple[cp.Variable, Any, Constraints]:
    """Return α, what the loss takes off the objective, and α's bounds."""
    alpha = cp.Variable(data.n, name=f"alpha{star}")
    bounds = {f"nonnegative{star}": alpha >= 0}
    if data.loss.capped:
        bounds[f"box{star}"] = alpha <= data.costs
    return alpha, (1 / (4 * data.costs)) @ cp.square(alpha) if data.loss.ridged else 0, bounds


def _intercept(data: Statement, total: cp.Expression) -> tuple[Any, Constraints]:
    """Return what minimising over b takes off the objective, or asks of Σ βᵢ."""
    if data.give is None:
        return 0, {"balance": total == 0}
    return data.give * cp.square(total) / 2 if data.give else 0, {}


MACHINES = {
    "svm": _svm,
    "nu_svm": _nu_svm,
    "one_class": _one_class,
    "svr": _svr,
    "nu_svr": _nu_svr,
}
