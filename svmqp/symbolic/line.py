"""Problems in one unknown, settled by cutting the real line wherever a sign can change."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cmp_to_key
from itertools import pairwise

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import UNDEFINED, between, compare, tidy
from svmqp.symbolic.facts import (
    ZERO,
    Assignment,
    Fact,
    Facts,
    natural_domain,
    simplified,
    substituted,
)
from svmqp.symbolic.systems import branches


@dataclass(frozen=True)
class Cell:
    """An open interval, or one point if `low` is `high`. `sample` lies in it."""

    low: sp.Expr
    high: sp.Expr
    sample: sp.Expr

    def smoothed(self, expr: sp.Expr, x: sp.Symbol) -> sp.Expr:
        """Return `expr` with each |u| in `x` written as the u or −u that it is here."""
        return expr.replace(
            lambda node: isinstance(node, sp.Abs) and node.has(x),
            lambda node: compare(node.args[0].xreplace({x: self.sample}), sp.S.Zero) * node.args[0],
        )


def holds(facts: Facts, point: Assignment) -> bool:
    """Return whether `facts` hold at `point`, or raise `NoClosedFormError`."""
    domain = natural_domain(*(fact.expr for fact in facts))
    left = simplified(substituted((*domain, *facts), point))
    if left:
        raise NoClosedFormError("a condition could not be decided at a point")
    return left is not None


def cells(facts: Facts, x: sp.Symbol, watch: Iterable[sp.Expr] = ()) -> list[Cell]:
    """Return the cells on which `facts` hold, cut also at the zeros and kinks of `watch`."""
    expressions = [*(fact.expr for fact in facts), *watch]
    expressions += [fact.expr for fact in natural_domain(*expressions)]
    expressions += [kink.args[0] for kink in sp.Tuple(*expressions).atoms(sp.Abs)]
    cuts = [-sp.oo]
    zeros = {zero for expr in set(expressions) for zero in _isolated_zeros(expr, x)}
    for zero in sorted(zeros, key=cmp_to_key(compare)):
        if compare(cuts[-1], zero):
            cuts.append(zero)
    found = [Cell(zero, zero, zero) for zero in cuts[1:]]
    found += [Cell(low, high, between(low, high)) for low, high in pairwise([*cuts, sp.oo])]
    return [cell for cell in found if holds(facts, {x: cell.sample})]


def limit(expr: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int) -> sp.Expr:
    """Return the limit at the upper (`side` = 1) or the lower (−1) end of an interval."""
    if end.is_finite and simplified(substituted(natural_domain(expr), {x: end})) == ():
        return tidy(expr.xreplace({x: end}))
    t = sp.Dummy(positive=True)
    value = sp.limit(expr.xreplace({x: end - side / t if end.is_finite else side * t}), t, sp.oo)
    unclear = (*UNDEFINED, sp.oo, -sp.oo, sp.Limit, sp.AccumBounds, sp.sign, t)
    if value not in (sp.oo, -sp.oo) and value.has(*unclear):
        raise NoClosedFormError("a limit could not be found")
    return value


def lowest(objective: sp.Expr, facts: Facts, x: sp.Symbol) -> tuple[sp.Expr, sp.Expr | None]:
    """Return the infimum of `objective` under `facts`, and an x that attains it if one does."""
    facts = (*natural_domain(objective), *facts)
    candidates: list[tuple[sp.Expr, sp.Expr | None]] = [(sp.oo, None)]
    for cell in cells(facts, x, [kink.args[0] for kink in objective.atoms(sp.Abs)]):
        smooth, places = cell.smoothed(objective, x), [cell.sample]
        if cell.low != cell.high:
            ends = [limit(smooth, x, cell.low, -1), limit(smooth, x, cell.high, 1)]
            if -sp.oo in ends:
                return -sp.oo, None
            candidates += [(value, None) for value in ends]
            places += [
                zero
                for zero in _isolated_zeros(smooth.diff(x), x)
                if compare(cell.low, zero) < 0 < compare(cell.high, zero)
            ]
        candidates = [(tidy(smooth.xreplace({x: at})), at) for at in places] + candidates
    by_value = cmp_to_key(compare)
    return min(candidates, key=lambda candidate: by_value(candidate[0]))


def _isolated_zeros(expr: sp.Expr, x: sp.Symbol) -> list[sp.Expr]:
    """An interval of zeros is left out: it ends at a kink or an edge of the domain."""
    found = [branch.solved() for branch in branches([Fact(expr, ZERO)], [x])]
    if any(branch.facts and not branch.free for branch in found):
        raise NoClosedFormError("a root could not be checked")
    return [branch.values[x] for branch in found if not branch.free]
