"""Prove that a set is closed and bounded, so that a continuous function has a minimum on it."""

from collections.abc import Sequence

import sympy as sp

from svmqp.symbolic.facts import (
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    Fact,
    Facts,
    natural_domain,
    signs,
    terms,
)
from svmqp.symbolic.linear import implies, impossible

# x² and exp(x) exceed any multiple of x, up to a constant. Any multiple is sound.
STEEP = 10**6


def is_compact(facts: Facts, variables: Sequence[sp.Symbol]) -> bool:
    """Return True only if the points that satisfy `facts` form a compact set."""
    closed = tuple(fact for fact in facts if 0 in fact.allowed)
    continuous = tuple(fact for fact in closed if not natural_domain(fact.expr))
    strict = [*facts, *natural_domain(*(fact.expr for fact in facts))]
    if not all(implies(continuous, fact) for fact in strict if 0 not in fact.allowed):
        return False
    ceilings = [s * sp.expand(f.expr) for f in closed for s in (1, -1) if s not in f.allowed]
    loose = set(variables)
    while loose:
        # A term in bounded variables alone is bounded, so it counts as a constant.
        growing = [expr.as_independent(*loose, as_Add=True)[1] for expr in ceilings]
        held = {x for expr in growing if _is_coercive(expr) for x in expr.free_symbols} & loose
        held = held or _held_together(growing, loose)
        if not held:
            return False
        loose -= held
    return True


def _is_coercive(expr: sp.Expr) -> bool:
    """Return whether a polynomial's leading form is positive away from the origin."""
    if expr.is_number or not expr.is_polynomial():
        return False
    symbols = list(sp.ordered(expr.free_symbols))
    degree = sp.Poly(expr, *symbols).total_degree()
    leading = sp.Add(*(t for t in sp.Add.make_args(expr) if sp.total_degree(t) == degree))
    faces = (leading.xreplace({x: sp.S.One}) for x in symbols)
    return degree % 2 == 0 and all(signs(sp.expand(face)) == POSITIVE for face in faces)


def _held_together(growing: list[sp.Expr], loose: set[sp.Symbol]) -> set[sp.Symbol]:
    """Return the variables that cannot grow in the cone of the linear relaxation."""
    rows = [terms(expr, expr.free_symbols) for expr in growing]
    names = {shape: shape if shape.is_Symbol else sp.Dummy() for row in rows for shape in row}
    cone = [Fact(sp.Add(*(w * names[s] for s, w in row.items())), NONPOSITIVE) for row in rows]
    for shape, name in names.items():
        if signs(shape) <= NONNEGATIVE:
            cone.append(Fact(name, NONNEGATIVE))
        cone += [Fact(name - floor, NONNEGATIVE) for floor in _linear_floors(shape)]
    return {
        x for x in loose if all(impossible([*cone, Fact(side * x, POSITIVE)]) for side in (1, -1))
    }


def _linear_floors(shape: sp.Expr) -> list[sp.Expr]:
    """Return linear functions that `shape` exceeds, up to a constant."""
    if shape.is_Pow and shape.base.is_Symbol and shape.exp.is_even and shape.exp > 0:
        return [STEEP * shape.base, -STEEP * shape.base]
    if isinstance(shape, sp.exp | sp.Abs):
        inner = terms(sp.expand(shape.args[0]), shape.free_symbols)
        if all(term.is_Symbol or term == 1 for term in inner):
            line = sp.Add(*(term * weight for term, weight in inner.items() if term != 1))
            return [STEEP * line] if isinstance(shape, sp.exp) else [line, -line]
    return []
