"""From a primal to its dual: differentiate the Lagrangian, solve, and substitute."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy as sp

from svmqp.errors import SVMQPError
from svmqp.symbolic.sums import derivative, normal, substitute, total
from svmqp.symbolic.svm import Primal


@dataclass(frozen=True)
class Elimination:
    """How one variable leaves the Lagrangian.

    `slope` is ∂L/∂`variable`. Setting it to zero fixes the one symbol in `solved`, or else is a
    constraint on the multipliers. The Lagrangian's `terms` in the variable then become `value`.
    """

    variable: sp.Expr
    slope: sp.Expr
    solved: dict[sp.Expr, sp.Expr]
    terms: sp.Expr
    value: sp.Expr


@dataclass(frozen=True)
class Dual:
    """Maximise `objective` subject to `constraints`. `rest` is what L holds besides the terms."""

    eliminations: tuple[Elimination, ...]
    rest: sp.Expr
    objective: sp.Expr
    constraints: tuple[sp.Rel, ...]

    @property
    def solved(self) -> dict[sp.Expr, sp.Expr]:
        """What stationarity says about w, ξ and μ in terms of α."""
        return {key: value for step in self.eliminations for key, value in step.solved.items()}


def dual_of(primal: Primal) -> Dual:
    """Minimise the Lagrangian over each primal variable in turn."""
    statement = primal.statement()
    rest, steps = normal(statement.lagrangian()), []
    for variable in statement.variables:
        name = variable.base if isinstance(variable, sp.Indexed) else variable
        terms = sp.Add(*(term for term in sp.Add.make_args(rest) if term.has(name)))
        steps.append(_eliminate(variable, terms, primal))
        rest -= terms
    solved = {key: value for step in steps for key, value in step.solved.items()}
    alphas = [example.alpha for example in primal.examples]
    constraints = [_bound(substituted(m, solved), alphas) for m in statement.multipliers()]
    constraints += [sp.Eq(step.slope, 0, evaluate=False) for step in steps if not step.solved]
    objective = rest + sp.Add(*(step.value for step in steps))
    return Dual(tuple(steps), rest, objective, tuple(map(_upright, constraints)))


def substituted(expr: sp.Expr, values: Mapping[sp.Expr, sp.Expr]) -> sp.Expr:
    """Return `expr` with each of `values` put in."""
    for variable, value in values.items():
        if isinstance(variable, sp.Indexed) or expr.has(variable):
            expr = substitute(expr, variable, value)
    return expr


def root(expr: sp.Expr, variable: sp.Expr) -> sp.Expr:
    """Return the value of `variable` at which `expr`, which is affine in it, is zero."""
    return normal(-expr.xreplace({variable: sp.S.Zero}) / derivative(expr, variable))


def _eliminate(variable: sp.Expr, terms: sp.Expr, primal: Primal) -> Elimination:
    slope = derivative(terms, variable)
    if slope.has(variable):
        # The terms are a convex quadratic, so their least value is where the slope is zero.
        solved = {variable: root(slope, variable)}
        value = primal.evaluated(substituted(terms, solved))
        return Elimination(variable, slope, solved, terms, value)
    # The terms are linear, so they fall to −∞ unless the slope is zero, and then they vanish.
    left = normal(terms - total(variable * slope))
    if left != 0:
        raise SVMQPError(f"The Lagrangian is not linear or quadratic in {variable}.")
    solved = {e.mu: root(slope, e.mu) for e in primal.examples if slope.has(e.mu)}
    return Elimination(variable, slope, solved, terms, left)


def _bound(nonnegative: sp.Expr, alphas: list[sp.Expr]) -> sp.Rel:
    """Write e ≥ 0 as a bound on the one α that e holds."""
    (alpha,) = (alpha for alpha in alphas if nonnegative.has(alpha))
    relation = sp.Ge if derivative(nonnegative, alpha) > 0 else sp.Le
    return relation(alpha, root(nonnegative, alpha), evaluate=False)


def _upright(relation: sp.Rel) -> sp.Rel:
    """∂L/∂b comes with a minus sign, which an equation with zero can drop."""
    return sp.Eq(-relation.lhs, 0, evaluate=False) if isinstance(relation, sp.Eq) else relation
