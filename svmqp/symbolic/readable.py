"""Rewrite an answer as a textbook would, without changing its value where it applies."""

import sympy as sp

from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    ZERO,
    Fact,
    Facts,
    flipped,
    is_affine,
    natural_domain,
    signs,
    simplified,
    symbols_of,
)
from svmqp.symbolic.linear import essential, implies
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.systems import branches


def neat(value: sp.Expr) -> sp.Expr:
    """Return the shortest of a few equal forms."""
    if value.is_number or value.is_polynomial():
        return value
    options = [sp.factor(value), sp.powsimp(sp.expand(value))]
    if len(value.free_symbols) == 1 and value.is_rational_function():
        options.append(sp.apart(value))
    return min(options, key=sp.count_ops)


def readable(piece: Piece, given: Facts) -> Piece:
    """Return the piece with its conditions cleared of fractions, and used in its formula."""
    facts = list(simplified(piece.facts) or ())
    for k, fact in enumerate(facts):
        facts[k] = _cleared(fact, (*given, *facts[:k], *facts[k + 1 :]))
    whole = simplified(facts) or ()
    equations = [fact for fact in whole if fact.allowed == ZERO and is_affine(fact.expr)]
    value = piece.value
    for branch in branches(equations, symbols_of(equations)[::-1]):
        value = value.xreplace({x: at for x, at in branch.values.items() if at.is_number})
    # A sign that a reader expects, such as α ≥ 0, stays even if it follows from the rest.
    kept = essential(whole, given)
    shown = tuple(
        fact
        for fact in whole
        if fact in kept
        or (
            fact.expr.is_Symbol
            and not implies((f for f in kept if symbols_of([f]) == [fact.expr]), fact)
        )
    )
    return Piece(shown, neat(_using_signs(value, (*given, *whole))))


def _cleared(fact: Fact, known: Facts) -> Fact:
    """Drop the factors whose signs are known, and write 1/u > 0 as u > 0."""
    if is_affine(fact.expr):
        return fact
    kept, allowed = sp.S.One, fact.allowed
    for factor in sp.Mul.make_args(sp.factor(fact.expr)):
        side = signs(factor, known)
        if side in (POSITIVE, NEGATIVE) and not _needs_a_guard(factor, known):
            allowed = allowed if side == POSITIVE else flipped(allowed)
        else:
            kept *= (
                1 / factor if factor.is_Pow and factor.exp == -1 and 0 not in allowed else factor
            )
    return Fact(kept, allowed)


def _needs_a_guard(factor: sp.Expr, known: Facts) -> bool:
    """A sign such as that of 1/u² presumes that u ≠ 0, which only this factor may be saying."""
    return not all(implies(known, fact) for fact in natural_domain(factor))


def _using_signs(value: sp.Expr, known: Facts) -> sp.Expr:
    def has_sign(expr: sp.Expr, allowed: frozenset[int]) -> bool:
        return implies(known, Fact(expr, allowed))

    def without_abs(inner: sp.Expr) -> sp.Expr:
        if has_sign(inner, NONNEGATIVE):
            return inner
        return -inner if has_sign(inner, NONPOSITIVE) else sp.Abs(inner)

    def upright(inner: sp.Expr) -> sp.Expr:
        top, bottom = sp.fraction(tidy(inner))
        if top.is_Rational and not bottom.is_number:
            return -sp.log(sp.expand(bottom / top))
        return sp.log(top / bottom)

    value = value.replace(sp.Abs, without_abs).replace(sp.log, upright)
    positive = {x: sp.Dummy(positive=True) for x in value.free_symbols if has_sign(x, POSITIVE)}
    return value.xreplace(positive).xreplace({dummy: x for x, dummy in positive.items()})
