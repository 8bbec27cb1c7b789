"""Exact real numbers: a normal form, and signs proved by ball arithmetic."""

from functools import lru_cache
from math import prod
from typing import Any

import sympy as sp
from flint import arb, ctx, fmpq, fmpq_poly
from sympy.polys.polyerrors import NotAlgebraic

from svmqp.symbolic.errors import NoClosedFormError

# Bits of the enclosing balls. A ball that holds zero decides nothing, so this affects only reach.
PRECISION = 512
UNDEFINED = (sp.nan, sp.zoo, sp.I)
_BALL_METHODS = {sp.exp: "exp", sp.log: "log", sp.sin: "sin", sp.cos: "cos", sp.Abs: "__abs__"}


@lru_cache(maxsize=4096)
def tidy(expr: sp.Expr) -> sp.Expr:
    """Return `expr` expanded over one denominator, with algebraic numbers reduced."""
    if expr.is_Atom or expr.has(*UNDEFINED, sp.oo, -sp.oo):
        return expr
    roots = expr.atoms(sp.CRootOf)
    if len(roots) == 1 and expr.is_number:
        return _reduced(expr, *roots)
    expr = sp.expand(expr)
    if not any(power.exp.is_negative for power in expr.atoms(sp.Pow)):
        return expr
    return sp.expand(sp.radsimp(expr)) if expr.is_number else sp.cancel(sp.together(expr))


def sign(number: sp.Expr) -> int:
    """Return −1, 0 or 1, or raise `NoClosedFormError`. Zero is proved, never assumed."""
    if number.is_Rational or number in (sp.oo, -sp.oo):
        return int(sp.sign(number))
    if number.is_number and not number.has(*UNDEFINED):
        with ctx.workprec(PRECISION):
            ball = _ball(number)
        if ball > 0 or ball < 0:
            return 1 if ball > 0 else -1
        if _is_zero(number):
            return 0
    raise NoClosedFormError("the sign of a quantity could not be decided")


def compare(left: sp.Expr, right: sp.Expr) -> int:
    """Return the sign of `left` − `right`, either of which may be infinite."""
    return 0 if left == right else sign(left - right)


def approximate(number: sp.Expr) -> sp.Rational:
    """Return a fraction close to `number`, for choosing points that are then checked."""
    with ctx.workprec(PRECISION):
        mantissa, exponent = _ball(number).mid().man_exp()
    return sp.Integer(int(mantissa)) * sp.Integer(2) ** int(exponent)


def between(low: sp.Expr, high: sp.Expr) -> sp.Rational:
    """Return a short fraction strictly between `low` and `high`."""
    if compare(low, sp.S.Zero) < 0 < compare(high, sp.S.Zero):
        return sp.S.Zero
    if compare(high, sp.S.Zero) <= 0:
        return -between(-high, -low)
    start = low if low.is_Rational else approximate(low)
    for bits in range(PRECISION // 2):
        for step in (1, 2):
            point = (sp.floor(start * 2**bits) + step) / 2**bits
            if compare(low, point) < 0 < compare(high, point):
                return point
    raise NoClosedFormError("two numbers are too close to separate")


def _reduced(expr: sp.Expr, root: sp.CRootOf) -> sp.Expr:
    """Write a rational function of `root` as a polynomial below the degree of its equation."""
    t = sp.Dummy()
    parts = sp.fraction(sp.together(expr.xreplace({root: t})))
    polynomials = [part.as_poly(t) for part in parts]
    if any(p is None or not (p.domain.is_ZZ or p.domain.is_QQ) for p in polynomials):
        return expr
    modulus = sp.Poly(root.poly.all_coeffs(), t, domain=sp.QQ)
    top, bottom = (p.to_field().rem(modulus) for p in polynomials)
    if bottom.is_zero:
        return sp.nan
    return (top * bottom.invert(modulus)).rem(modulus).as_expr().xreplace({t: root})


def _is_zero(number: sp.Expr) -> bool:
    if tidy(number) == 0 or sp.expand(sp.expand_log(number, factor=True)) == 0:
        return True
    try:
        return bool(sp.minimal_polynomial(number, sp.Dummy()).is_Symbol)
    except (NotAlgebraic, NotImplementedError):
        return bool(sp.simplify(number) == 0)


def _ball(number: sp.Expr) -> Any:
    """Enclose `number`. What is not understood becomes NaN, which compares with nothing."""
    if number.is_Rational:
        return arb(fmpq(number.p, number.q))
    if isinstance(number, sp.CRootOf):
        equation = fmpq_poly([int(c) for c in reversed(number.poly.all_coeffs())])
        reals = [root.real for root, _ in equation.complex_roots() if root.imag == 0]
        return sorted(reals, key=lambda root: root.mid())[number.index]
    if number in (sp.pi, sp.E):
        return arb.pi() if number == sp.pi else arb.const_e()
    parts = [_ball(part) for part in number.args]
    if number.is_Add or number.is_Mul:
        return sum(parts) if number.is_Add else prod(parts)
    if number.is_Pow:
        return parts[0] ** parts[1]
    if number.func in _BALL_METHODS:
        return getattr(parts[0], _BALL_METHODS[number.func])()
    return arb.nan()
