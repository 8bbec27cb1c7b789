"""The exact answer of a derived dual, checked against the derived KKT conditions."""

from dataclasses import dataclass

import sympy as sp

from svmqp.errors import NotCertifiedError
from svmqp.symbolic.elimination import Dual, root, substituted
from svmqp.symbolic.facts import ZERO, Fact, Facts, Point, symbols_of
from svmqp.symbolic.line import holds, lowest
from svmqp.symbolic.linear import projection
from svmqp.symbolic.pivoting import minimise
from svmqp.symbolic.search import witness
from svmqp.symbolic.svm import Primal, b


@dataclass(frozen=True)
class Solved:
    """Values of every variable and multiplier, the range of optimal b, and p* = d*."""

    values: Point
    b_interval: tuple[sp.Rational, sp.Rational]
    objective: sp.Rational


def kkt_facts(primal: Primal, dual: Dual, values: Point) -> Facts:
    """Return the KKT conditions with `values` put in."""
    statement = primal.statement()
    facts = [Fact(step.slope, ZERO) for step in dual.eliminations]
    facts += [*statement.feasible(), *statement.dual_feasible()]
    facts += [Fact(constraint.term(), ZERO) for constraint in statement.constraints]
    return tuple(Fact(primal.evaluated(f.expr.xreplace(values)), f.allowed) for f in facts)


def solve(primal: Primal, dual: Dual) -> Solved | None:
    """Return the optimum, or None if the dual has no maximum."""
    alpha = _maximiser(dual.objective, primal, dual)
    if alpha is None:
        return None
    values = alpha | {key: value.xreplace(alpha) for key, value in dual.solved.items()}
    facts = kkt_facts(primal, dual, values)
    allowed = projection(facts, b)
    if allowed is None:
        raise NotCertifiedError("The multipliers found do not satisfy the derived KKT conditions.")
    low, high = lowest(b, allowed, b)[0], -lowest(-b, allowed, b)[0]
    values |= witness((*facts, Fact(2 * b - low - high, ZERO)), symbols_of(facts)) or {}
    objective = primal.evaluated(primal.statement().objective.xreplace(values))
    no_gap = Fact(objective - dual.objective.xreplace(alpha), ZERO)
    if not holds((*kkt_facts(primal, dual, values), no_gap), {}):
        raise NotCertifiedError("The answer found does not satisfy the derived KKT conditions.")
    return Solved(values, (low, high), objective)


def rising_ray(primal: Primal, dual: Dual) -> Point:
    """Return multipliers whose multiples are all feasible and raise the dual without limit."""
    # Keep the linear part at 2 or more, and bring the quadratic part up to its ceiling of zero.
    alphas = [example.alpha for example in primal.examples]
    slopes = [dual.objective.diff(alpha).xreplace(dict.fromkeys(alphas, 0)) for alpha in alphas]
    linear = sp.Add(*map(sp.Mul, slopes, alphas))
    ray = _maximiser(dual.objective - linear, primal, dual, linear - 2) or {}
    t = sp.Dummy(positive=True)
    along = {alpha: t * value for alpha, value in ray.items()}
    feasible = all(constraint.xreplace(along).doit() == sp.true for constraint in dual.constraints)
    if not feasible or sp.expand(dual.objective.xreplace(along)) != 2 * t:
        raise NotCertifiedError("The derived dual has no maximum, but no rising ray was found.")
    return ray


def _maximiser(objective: sp.Expr, primal: Primal, dual: Dual, *floors: sp.Expr) -> Point | None:
    """Solve the dual's equation for its last α, and maximise over the others."""
    *alphas, last = (example.alpha for example in primal.examples)
    (balance,) = (c.lhs for c in dual.constraints if isinstance(c, sp.Eq))
    tied = {last: root(balance, last)}
    bounds = [c.gts - c.lts for c in dual.constraints if not isinstance(c, sp.Eq)]
    walls = [substituted(wall, tied) for wall in (*bounds, *floors) if wall not in alphas]
    point = minimise(-objective.xreplace(tied), walls, alphas)
    return None if point is None else point | {last: tied[last].xreplace(point)}
