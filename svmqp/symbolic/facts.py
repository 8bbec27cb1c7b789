"""A fact says which signs an expression may take. Every condition is written as facts."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import UNDEFINED, sign, tidy

Signs = frozenset[int]
Assignment = dict[sp.Symbol, sp.Expr]

NEGATIVE, ZERO, POSITIVE = frozenset({-1}), frozenset({0}), frozenset({1})
NONPOSITIVE, NONNEGATIVE, NONZERO = NEGATIVE | ZERO, POSITIVE | ZERO, NEGATIVE | POSITIVE
ANY = NONZERO | ZERO
RELATIONS = {
    NEGATIVE: sp.Lt,
    NONPOSITIVE: sp.Le,
    ZERO: sp.Eq,
    NONNEGATIVE: sp.Ge,
    POSITIVE: sp.Gt,
    NONZERO: sp.Ne,
}


@dataclass(frozen=True)
class Fact:
    """`expr` is defined, and its sign is one of `allowed`."""

    expr: sp.Expr
    allowed: Signs

    def at(self, values: Mapping[sp.Expr, sp.Expr]) -> "Fact":
        """Return this fact with `values` substituted."""
        return Fact(self.expr.xreplace(values), self.allowed)

    def negated(self) -> "Fact":
        """Return the fact that holds exactly where this one fails."""
        return Fact(self.expr, ANY - self.allowed)

    def relation(self) -> sp.Rel:
        """Return the SymPy relation, with the constant term on the right."""
        constant, rest = self.expr.as_coeff_Add()
        if rest.could_extract_minus_sign() and not (-rest).could_extract_minus_sign():
            return Fact(-self.expr, flipped(self.allowed)).relation()
        return RELATIONS[self.allowed](rest, -constant, evaluate=False)


Facts = tuple[Fact, ...]


def flipped(allowed: Signs) -> Signs:
    """Return the signs of −e, given those of e."""
    return frozenset(-s for s in allowed)


def symbols_of(facts: Iterable[Fact]) -> list[sp.Symbol]:
    """Return the symbols in `facts`, in a fixed order."""
    return list(sp.ordered({symbol for fact in facts for symbol in fact.expr.free_symbols}))


def substituted(facts: Iterable[Fact], values: Mapping[sp.Expr, sp.Expr]) -> Facts:
    """Return `facts` with `values` substituted."""
    return tuple(fact.at(values) for fact in facts)


def interior(facts: Iterable[Fact]) -> Facts:
    """Return `facts` with every inequality made strict."""
    return tuple(Fact(fact.expr, fact.allowed - ZERO) for fact in facts)


def natural_domain(*expressions: sp.Expr) -> Facts:
    """Return the facts under which every logarithm, root and quotient is real."""
    found = []
    for node in sp.postorder_traversal(sp.Tuple(*expressions)):
        if isinstance(node, sp.log) and not node.is_number:
            found.append(Fact(node.args[0], POSITIVE))
        elif node.is_Pow and not node.base.is_number:
            allowed = ANY if node.exp.is_Integer else NONNEGATIVE
            found.append(Fact(node.base, allowed if node.exp.is_positive else allowed - ZERO))
    return tuple(dict.fromkeys(fact for fact in found if fact.allowed != ANY))


def terms(expr: sp.Expr, symbols: Iterable[sp.Symbol]) -> dict[sp.Expr, sp.Expr]:
    """Return {φ: c} with `expr` = Σ c·φ, where no c holds `symbols` and φ = 1 takes the rest."""
    symbols = tuple(symbols)
    found: dict[sp.Expr, sp.Expr] = {}
    for term in sp.Add.make_args(expr):
        factor, shape = term.as_coeff_Mul()
        if not (shape.is_Symbol and shape in symbols):
            factor, shape = term.as_independent(*symbols, as_Add=False) if symbols else (term, 1)
        shape = sp.S.One if term == 0 else sp.S(shape)
        found[shape] = found.get(shape, sp.S.Zero) + factor
    return {shape: factor for shape, factor in found.items() if factor != 0}


def is_affine(expr: sp.Expr, symbols: Iterable[sp.Symbol] | None = None) -> bool:
    """Return whether `expr` is affine in `symbols`, by default in all that it holds."""
    shapes = terms(sp.expand(expr), expr.free_symbols if symbols is None else symbols)
    return all(shape.is_Symbol or shape == 1 for shape in shapes)


def simplified(facts: Iterable[Fact]) -> Facts | None:
    """Return the same facts in normal form without the trivial ones, or None if they clash."""
    merged: dict[sp.Expr, Signs] = {}
    for fact in map(_normal, facts):
        possible = signs(fact.expr)
        allowed = merged.get(fact.expr, possible) & fact.allowed
        if not allowed:
            return None
        if allowed != possible:
            merged[fact.expr] = allowed
    return tuple(Fact(expr, allowed) for expr, allowed in merged.items())


def signs(expr: sp.Expr, known: Facts = ()) -> Signs:
    """Return signs that include every sign `expr` takes where it is defined and `known` holds."""
    return _signs(expr, tuple(f for f in known if f.expr.free_symbols <= expr.free_symbols))


@lru_cache(maxsize=8192)
def _normal(fact: Fact) -> Fact:
    expr = tidy(fact.expr)
    if expr.is_number or expr.has(*UNDEFINED):
        return Fact(expr, fact.allowed)
    expr = expr.as_content_primitive()[1] if expr.is_Mul else expr.primitive()[1]
    if expr.as_coeff_Add()[1].could_extract_minus_sign():
        return Fact(-expr, flipped(fact.allowed))
    return Fact(expr, fact.allowed)


@lru_cache(maxsize=8192)
def _signs(expr: sp.Expr, known: Facts) -> Signs:
    if expr.has(*UNDEFINED):
        return ANY
    if expr.is_number:
        return _by_structure(expr, {})
    table: dict[sp.Expr, Signs] = {}
    for fact in known:
        table[fact.expr] = table.get(fact.expr, ANY) & fact.allowed
        table[-fact.expr] = flipped(table[fact.expr])
    found = _by_structure(expr, table)
    if len(found) > 1 and not is_affine(expr):
        found &= _by_structure(sp.factor(expr), table)
    if len(found) > 1 and known:
        found &= _from_bounds(expr, known)
    return found


def _from_bounds(expr: sp.Expr, known: Facts) -> Signs:
    """Measure each bounded symbol from its bound, so that x > 3 shows x − 2 > 0."""
    shifts, shifted = {}, []
    for fact in known:
        if len(fact.expr.free_symbols) == 1 and is_affine(fact.expr):
            (x,) = fact.expr.free_symbols
            if x not in shifts and fact.allowed != NONZERO:
                shifts[x] = (x - fact.expr.xreplace({x: sp.S.Zero})) / fact.expr.diff(x)
                shifted.append(Fact(x, fact.allowed))
    if all(x == shift for x, shift in shifts.items()):
        return ANY
    return _signs(tidy(expr.xreplace(shifts)), tuple(shifted))


def _by_structure(expr: sp.Expr, table: Mapping[sp.Expr, Signs]) -> Signs:
    if expr.is_number:
        try:
            return frozenset({sign(expr)})
        except NoClosedFormError:
            return ANY
    parts = [_by_structure(part, table) for part in expr.args]
    found = ANY
    if expr.is_Add:
        found = _of_sum(parts) & _of_polynomial(expr)
    elif expr.is_Mul:
        found = POSITIVE
        for part in parts:
            found = frozenset(a * b for a in found for b in part)
    elif expr.is_Pow:
        base = parts[0] if expr.exp.is_Integer else parts[0] & NONNEGATIVE
        base = base - ZERO if expr.exp.is_negative else base
        found = frozenset(s * s if expr.exp.is_even else s for s in base)
    elif isinstance(expr, sp.exp | sp.Abs):
        found = POSITIVE if isinstance(expr, sp.exp) else frozenset(map(abs, parts[0]))
    elif isinstance(expr, sp.log):
        found = _by_structure(expr.args[0] - 1, table)
    return found & table.get(expr, ANY)


def _of_sum(parts: list[Signs]) -> Signs:
    union = frozenset().union(*parts)
    if union >= NONZERO:
        return ANY
    return union if prod(0 in part for part in parts) else union - ZERO


@lru_cache(maxsize=4096)
def _of_polynomial(expr: sp.Expr) -> Signs:
    """Count the roots of a polynomial in one symbol, or complete the square of a quadratic."""
    symbols = list(sp.ordered(expr.free_symbols))
    if is_affine(expr) or not expr.is_polynomial(*symbols):
        return ANY
    polynomial = sp.Poly(expr, *symbols)
    if len(symbols) == 1 and (polynomial.domain.is_ZZ or polynomial.domain.is_QQ):
        return ANY if polynomial.count_roots() else frozenset({sign(polynomial.LC())})
    x = symbols[0]
    if polynomial.total_degree() != 2 or polynomial.degree(x) != 2:
        return ANY
    a, b, c = sp.Poly(expr, x).all_coeffs()
    return _of_sum([_by_structure(a, {}) | ZERO, _by_structure(tidy(c - b**2 / (4 * a)), {})])
