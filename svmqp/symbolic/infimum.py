"""The infimum over some variables of an expression with parameters, one variable at a time."""

from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import product

import sympy as sp

from svmqp.symbolic.convexity import is_nonnegative
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import (
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    ZERO,
    Fact,
    Facts,
    is_affine,
    signs,
    simplified,
    substituted,
    terms,
)
from svmqp.symbolic.line import Cell, cells, limit, lowest
from svmqp.symbolic.linear import impossible
from svmqp.symbolic.pieces import Piece, lesser, merged, possible
from svmqp.symbolic.search import first
from svmqp.symbolic.statement import with_abs
from svmqp.symbolic.systems import branches

Variables = Sequence[sp.Symbol]
NOTHING = sp.S.Zero


def infimum(expr: sp.Expr, variables: Variables, domain: Facts, known: Facts) -> list[Piece]:
    """Return the infimum over `domain` where it is above −∞, for parameters that meet `known`."""
    simple = simplified(domain)
    if simple is None:
        raise NoClosedFormError("the domain is empty")
    forms = _coordinates(with_abs(expr), variables, simple)
    return first(forms, lambda form: _over_box(form[0], variables, form[1], known)) or []


def _coordinates(
    expr: sp.Expr, variables: Variables, domain: Facts
) -> Iterator[tuple[sp.Expr, Facts]]:
    """Yield the problem as it is, then with each x − y inside a function made a variable."""
    yield expr, domain
    for x in variables:
        curved = expr.atoms(sp.Function) | {p for p in expr.atoms(sp.Pow) if p.exp != 2}
        for inner in sp.ordered({node.args[0] for node in curved}):
            weight = inner.diff(x)
            mixed = len(inner.free_symbols) > 1 and inner.free_symbols <= set(variables)
            if mixed and is_affine(inner) and weight.is_Rational and weight != 0:
                change = {x: x + (x - inner) / weight}
                expr = expr.xreplace(change).replace(lambda e: e.is_Add and is_affine(e), sp.expand)
                domain = simplified(substituted(domain, change)) or ()
                yield expr, domain
                break


def _over_box(expr: sp.Expr, variables: Variables, domain: Facts, known: Facts) -> list[Piece]:
    if any(len(fact.expr.free_symbols) != 1 for fact in domain):
        raise NoClosedFormError("the domain ties one variable to another symbol")
    for x in variables:
        if all(cell.low == cell.high for cell in cells(_about(x, domain), x)):
            raise NoClosedFormError("the domain has no interior")
    pieces = None if domain else _of_norm(expr, variables)
    if pieces is None:
        return merged(_over_all(expr, variables, domain, known), known)
    return merged(possible(pieces, known), known)


def _of_norm(expr: sp.Expr, variables: Variables) -> list[Piece] | None:
    """By Cauchy–Schwarz, c·‖x‖ + s·x has the floor 0 if ‖s‖ ≤ c, and otherwise none."""
    parts = terms(sp.expand(expr), variables)
    norm = sp.sqrt(sp.Add(*(x**2 for x in variables)))
    if len(variables) < 2 or norm not in parts or not set(parts) <= {norm, sp.S.One, *variables}:
        return None
    room = parts[norm] ** 2 - sp.Add(*(parts.get(x, NOTHING) ** 2 for x in variables))
    facts = Fact(parts[norm], NONNEGATIVE), Fact(room, NONNEGATIVE)
    return [Piece(facts, parts.get(sp.S.One, NOTHING))]


def _about(x: sp.Symbol, domain: Facts) -> Facts:
    return tuple(fact for fact in domain if fact.expr.has(x))


def _over_all(expr: sp.Expr, variables: Variables, domain: Facts, known: Facts) -> list[Piece]:
    variables = [x for x in variables if expr.has(x)]
    if not variables:
        return [Piece((), tidy(expr))]

    def starting_with(x: sp.Symbol) -> list[Piece]:
        others = [other for other in variables if other != x]
        context = (*known, *(fact for fact in domain if not fact.expr.has(x)))
        pieces = _over_one(expr, x, others, _about(x, domain), context)
        if any(fact.expr.has(*others) for piece in pieces for fact in piece.facts):
            raise NoClosedFormError("the variables could not be minimised one at a time")
        return [
            Piece((*piece.facts, *inner.facts), inner.value)
            for piece in pieces
            for inner in _over_all(piece.value, others, domain, (*known, *piece.facts))
        ]

    return first(variables, starting_with) or []


def _over_one(
    expr: sp.Expr, x: sp.Symbol, others: Variables, own: Facts, known: Facts
) -> list[Piece]:
    parts = terms(sp.expand(expr), [x])
    rest = parts.pop(1, NOTHING)
    moving = sp.Add(*(shape * weight for shape, weight in parts.items()))
    if not own and set(parts) <= {x, x**2}:
        pieces = _of_quadratic(parts.get(x**2, NOTHING), parts.get(x, NOTHING), others)
    elif moving.free_symbols == {x}:
        pieces = [Piece((), lowest(moving, own, x)[0])]
    elif any(shape.free_symbols != {x} for shape in parts):
        raise NoClosedFormError("the variables could not be minimised one at a time")
    else:
        kinks = [kink.args[0] for kink in moving.atoms(sp.Abs) if kink.has(x)]
        pieces = reduce(
            lambda left, right: lesser(left, right, known),
            (_on_cell(moving, x, cell, known) for cell in _covering(cells(own, x, kinks))),
        )
    return [Piece(p.facts, p.value + rest) for p in merged(possible(pieces, known), known)]


def _covering(found: list[Cell]) -> list[Cell]:
    """Drop the points that end an interval, since continuity makes them redundant."""
    ends = {end for cell in found if cell.low != cell.high for end in (cell.low, cell.high)}
    return [cell for cell in found if cell.low != cell.high or cell.low not in ends]


def _of_quadratic(a: sp.Expr, b: sp.Expr, others: Variables) -> list[Piece]:
    """Minimise a·x² + b·x. With a = 0, b must vanish whatever the other variables are."""
    flat = [b]
    if not a.has(*others) and b.is_polynomial(*others):
        flat = list(terms(sp.expand(b), others).values())
    pieces = [Piece(tuple(Fact(expr, ZERO) for expr in (a, *flat)), NOTHING)]
    return pieces if a == 0 else [Piece((Fact(a, POSITIVE),), -(b**2) / (4 * a)), *pieces]


def _on_cell(expr: sp.Expr, x: sp.Symbol, cell: Cell, known: Facts) -> list[Piece]:
    """Minimise h(x) + s·x, with a case for each sign of each weight in h."""
    if cell.low == cell.high:
        return [Piece((), expr.xreplace({x: cell.sample}))]
    parts = terms(sp.expand(cell.smoothed(expr, x)), [x])
    rest, slope = parts.pop(1, NOTHING), parts.pop(x, NOTHING)
    found = []
    for facts, curve, meanings in _sign_cases(parts, known):
        for piece in _of_curve(curve, slope, x, cell, tuple(meanings)):
            conditions = (*facts, *substituted(piece.facts, meanings))
            found.append(Piece(conditions, piece.value.xreplace(meanings) + rest))
    return merged(possible(found, known), known)


def _sign_cases(
    parts: dict[sp.Expr, sp.Expr], known: Facts
) -> Iterator[tuple[Facts, sp.Expr, dict[sp.Symbol, sp.Expr]]]:
    """Yield each case's facts, h with positive symbols for its weights, and what they stand for."""
    for pattern in product(*(sorted(signs(weight, known)) for weight in parts.values())):
        facts, curve, meanings = [], NOTHING, {}
        for (shape, weight), side in zip(parts.items(), pattern, strict=True):
            facts.append(Fact(weight, frozenset({side})))
            if weight.is_number:
                curve += weight * shape
            elif side:
                size = sp.Dummy(positive=True)
                curve, meanings[size] = curve + side * size * shape, side * weight
        if not impossible((*known, *facts)):
            yield tuple(facts), curve, meanings


def _of_curve(
    curve: sp.Expr, slope: sp.Expr, x: sp.Symbol, cell: Cell, sizes: Variables
) -> list[Piece]:
    ends = [(cell.low, -1), (cell.high, 1)]
    inside = tuple(Fact(side * (end - x), POSITIVE) for end, side in ends if end.is_finite)
    known = (*inside, *(Fact(size, POSITIVE) for size in sizes))
    low, high = (_at_end(curve, slope, x, end, side) for end, side in ends)
    bend = curve.diff(x, 2)
    if not low or not high or is_affine(curve, [x]) or is_nonnegative(-bend, known):
        return lesser(low, high, ())
    if not is_nonnegative(bend, known):
        raise NoClosedFormError("the Lagrangian is neither convex nor concave in a variable")
    # The derivative increases, so it has one zero or else the infimum is at an end.
    found = []
    for (end, side), pieces in zip(ends, (low, high), strict=True):
        steepness = limit(curve.diff(x), x, end, side)
        if steepness != side * sp.oo:
            falling = Fact(side * (steepness + slope), NONPOSITIVE)
            found += [Piece((falling, *piece.facts), piece.value) for piece in pieces]
    for branch in branches((*known, Fact(curve.diff(x) + slope, ZERO)), [x]):
        if not impossible(branch.facts):
            value = branch.solved().value(curve + slope * x)
            if value.has(x):
                raise NoClosedFormError("the Lagrangian's minimiser could not be found")
            found.append(Piece(branch.facts, value))
    return found


def _at_end(curve: sp.Expr, slope: sp.Expr, x: sp.Symbol, end: sp.Expr, side: int) -> list[Piece]:
    """Return the limit of h(x) + s·x at one end of an interval."""
    if end.is_finite:
        return possible([Piece((), limit(curve, x, end, side) + slope * end)], ())
    rate = limit(curve / x, x, end, side)
    if rate in (sp.oo, -sp.oo):
        return possible([Piece((), side * rate)], ())
    rising = side * (rate + slope)
    level = Piece((Fact(rising, ZERO),), limit(curve - rate * x, x, end, side))
    return possible([Piece((Fact(rising, POSITIVE),), sp.oo), level], ())
