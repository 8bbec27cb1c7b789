"""The whole derivation of one problem's dual."""

from dataclasses import dataclass

import cvxpy as cp

from svmqp.textbook.algebra import Expr, Symbol, constant, in_order
from svmqp.textbook.minimising import Least, minima
from svmqp.textbook.naming import Names
from svmqp.textbook.primal import Minimisation, Restriction, read_primal
from svmqp.textbook.restating import restated
from svmqp.textbook.simplifying import Simplified, simplified, unsimplified


@dataclass(frozen=True)
class Working:
    """Each stage on the way from a problem to its dual.

    Attributes
    ----------
    given, primal
        The problem as it was written, and as it was restated without the `implied` constraints.
    minima
        The infimum of the Lagrangian over each variable.
    raw, dual
        The dual before and after it was simplified.
    """

    given: Minimisation
    primal: Minimisation
    implied: list[Restriction]
    minima: list[Least]
    raw: Simplified
    dual: Simplified
    names: Names

    def multiplier(self, symbol: Symbol) -> Expr:
        """Return a multiplier in terms of those that the dual keeps."""
        if symbol in self.dual.values:
            return self.dual.values[symbol]
        return symbol.expr if symbol in self.dual.unknowns else constant(0, symbol.shape)


def work(problem: cp.Problem, *, first: int = 0) -> Working:
    """Derive the dual of a convex problem, or raise `UnreachedError`.

    The caller vouches that the problem is convex for all values of its parameters. Subscripts
    count from `first`.
    """
    given = read_primal(problem)
    primal, implied = restated(given)
    least = minima(primal)
    raw = unsimplified(primal, least)
    sides = [side for c in given.constraints for side in (c.left, c.right)]
    sides += [given.objective, primal.terms.rest, *primal.terms.slopes.values()]
    sides += primal.terms.weights.values()
    symbols = raw.unknowns.union(*(side.symbols for side in sides))
    names = Names(first)
    names.give(in_order(symbols | {*primal.variables}), primal.constraints)
    return Working(given, primal, implied, least, raw, simplified(raw, primal, least), names)
