"""Fourier–Motzkin elimination, exact and with strict inequalities.

A nonlinear term counts as one more unknown, of known sign. That only enlarges the set, so
"impossible" is a proof for any facts, and everything here is exact for affine ones.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import compare, sign, tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONPOSITIVE,
    NONZERO,
    Assignment,
    Fact,
    Facts,
    signs,
    simplified,
    terms,
)

# Elimination can square the number of rows at each step. Past this many it gives up.
MOST_ROWS = 3000
ONE, NOTHING = sp.S.One, sp.S.Zero


@dataclass(frozen=True)
class _Row:
    """Σ weight·term ≤ 0, or < 0 if `strict`. The term 1 carries the constant."""

    weights: frozenset[tuple[sp.Expr, sp.Expr]]
    strict: bool

    def weight(self, term: sp.Expr) -> sp.Expr:
        return next((weight for key, weight in self.weights if key == term), NOTHING)

    def expr(self) -> sp.Expr:
        return sp.Add(*(key * weight for key, weight in self.weights))


def impossible(facts: Iterable[Fact]) -> bool:
    """Return True only if no point satisfies `facts`."""
    simple = simplified(facts)
    if simple is None or any(not signs(fact.expr, simple) for fact in simple):
        return True
    try:
        return _eliminate(_relaxed(simple), keep=None) is None
    except NoClosedFormError:
        return False


def implies(known: Iterable[Fact], fact: Fact) -> bool:
    """Return True only if `fact` holds wherever `known` does."""
    known = tuple(known)
    others = fact.negated().allowed
    return all(impossible((*known, Fact(fact.expr, frozenset({s})))) for s in others)


def essential(facts: Facts, known: Facts = ()) -> Facts:
    """Return `facts` without those that follow from the others and from `known`."""
    kept = list(facts)
    for fact in sorted(facts, key=lambda fact: -sp.count_ops(fact.expr)):
        others = [other for other in kept if other is not fact]
        if implies((*known, *others), fact):
            kept = others
    return tuple(kept)


def projection(facts: Facts, symbol: sp.Symbol) -> Facts | None:
    """Return what affine `facts` say about `symbol` alone, or None if they have no solution."""
    stages = _eliminate(_relaxed(facts), keep=symbol)
    if stages is None:
        return None
    return tuple(Fact(r.expr(), NEGATIVE if r.strict else NONPOSITIVE) for r in stages[-1][1])


def linear_point(facts: Facts) -> Assignment | None:
    """Return a solution of affine `facts`, none of them of the form ≠, or None."""
    stages = _eliminate(_relaxed(facts), keep=None)
    if stages is None:
        return None
    point: Assignment = {x: NOTHING for fact in facts for x in fact.expr.free_symbols}
    for x, rows in reversed(stages[:-1]):
        low, high = -sp.oo, sp.oo
        for row in rows:
            bound = tidy(-row.expr().xreplace({**point, x: NOTHING}) / row.weight(x))
            if sign(row.weight(x)) > 0:
                high = bound if compare(bound, high) < 0 else high
            else:
                low = bound if compare(bound, low) > 0 else low
        point[x] = _inside(low, high)
    return point


def _inside(low: sp.Expr, high: sp.Expr) -> sp.Expr:
    if compare(low, NOTHING) < 0 < compare(high, NOTHING):
        return NOTHING
    if low == -sp.oo or high == sp.oo:
        return high - 1 if low == -sp.oo else low + 1
    return tidy((low + high) / 2)


def _relaxed(facts: Facts) -> set[_Row]:
    parts = [(terms(sp.expand(f.expr), f.expr.free_symbols), f.allowed) for f in facts]
    curved = {term for weights, _ in parts for term in weights if not term.is_Atom}
    parts += [({term: ONE}, signs(term, facts)) for term in curved]
    return {
        _row({term: side * weight for term, weight in weights.items()}, 0 not in allowed)
        for weights, allowed in parts
        for side in (1, -1)
        if side not in allowed and allowed != NONZERO
    }


def _row(weights: dict[sp.Expr, sp.Expr], strict: bool) -> _Row:
    weights = {term: tidy(weight) for term, weight in weights.items() if sign(weight)}
    scale = max((abs(w) for w in weights.values() if w.is_Rational), default=ONE)
    return _Row(frozenset((term, weight / scale) for term, weight in weights.items()), strict)


def _eliminate(rows: set[_Row], keep: sp.Expr | None) -> list[tuple[sp.Expr, set[_Row]]] | None:
    """Return each term eliminated with the rows that held it, then the rows left over."""
    stages: list[tuple[sp.Expr, set[_Row]]] = []
    while True:
        constant = {row for row in rows if all(term == 1 for term, _ in row.weights)}
        if any(sign(row.weight(ONE)) > (-1 if row.strict else 0) for row in constant):
            return None
        rows = rows - constant
        sides: dict[sp.Expr, tuple[list[_Row], list[_Row]]] = {}
        for row in rows:
            for term, weight in row.weights:
                if term not in (ONE, keep):
                    sides.setdefault(term, ([], []))[sign(weight) > 0].append(row)
        if not sides:
            return [*stages, (keep, rows)]
        pairs = {term: _pairs(*sides[term]) for term in sorted(sides, key=sp.default_sort_key)}
        term = min(pairs, key=lambda term: len(pairs[term]))
        if len(pairs[term]) + len(rows) > MOST_ROWS:
            raise NoClosedFormError("there are too many inequalities to eliminate")
        stages.append((term, {*sides[term][0], *sides[term][1]}))
        rows = rows - stages[-1][1] | {_combined(*pair, term) for pair in pairs[term]}


def _pairs(lower: list[_Row], upper: list[_Row]) -> list[tuple[_Row, _Row]]:
    """Return the bounds to combine. An equation among them need only meet each other row."""
    closed = {row.weights: row for row in upper if not row.strict}
    for low in lower:
        high = closed.get(frozenset((term, -weight) for term, weight in low.weights))
        if high is not None and not low.strict:
            return [(low, row) for row in upper] + [(row, high) for row in lower]
    return [(low, high) for low in lower for high in upper]


def _combined(low: _Row, high: _Row, term: sp.Expr) -> _Row:
    weights: dict[sp.Expr, sp.Expr] = {}
    for row, factor in ((low, high.weight(term)), (high, -low.weight(term))):
        for key, weight in row.weights:
            if key != term:
                weights[key] = weights.get(key, NOTHING) + factor * weight
    return _row(weights, low.strict or high.strict)
