"""Prove convexity by composition rules and Hessians, or refute it with a point."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Fact,
    Facts,
    interior,
    is_affine,
    signs,
    simplified,
    substituted,
)
from svmqp.symbolic.line import holds
from svmqp.symbolic.linear import implies, impossible
from svmqp.symbolic.search import first, trial_points, witness
from svmqp.symbolic.statement import ProgramStatement, with_abs

Variables = Sequence[sp.Symbol]
# Points tried, in pairs, when looking for a chord below a function's graph.
MOST_POINTS = 12


def proved_convex(statement: ProgramStatement) -> bool:
    """Return True only if the domain, f and each cᵢ are convex, and each hⱼ is affine."""
    x, known = statement.variables, statement.given
    for fact in simplified(statement.domain) or ():
        if fact.allowed == NONZERO and implies(known, fact):
            continue
        inside = -fact.expr if 1 in fact.allowed else fact.expr
        if fact.allowed == NONZERO or not is_convex(inside, x, known):
            if fact.allowed != NONZERO or not _one_sided(fact, statement.domain):
                return False
        else:
            known = (*known, fact)
    return is_convex(statement.objective, x, known) and all(
        is_affine(c.expr, x) if c.equality else is_convex(c.expr, x, known)
        for c in statement.constraints
    )


def convexity(statement: ProgramStatement) -> bool:
    """Return whether the problem is convex as written, or raise `NoClosedFormError`."""
    if proved_convex(statement):
        return True
    curves = [statement.objective, *(c.expr for c in statement.constraints)]
    curves += [-c.expr for c in statement.constraints if c.equality]
    if not statement.parameters() and first(curves, lambda f: _refuted(f, statement) or None):
        return False
    raise NoClosedFormError("convexity could be neither proved nor refuted")


def is_convex(expr: sp.Expr, variables: Variables, known: Facts) -> bool:
    """Return True only if `expr` is convex on the convex set where `known` holds."""
    if is_affine(expr, variables) or _by_composition(expr, variables, known):
        return True
    if expr.has(sp.Abs, sp.Max, sp.Min) or _has_cusp(expr, known):
        return False
    if _curves_up(expr, variables, known):
        return True
    # A continuous function that is convex inside a convex set is convex up to its edges.
    inside = interior(known)
    solid = inside != known and all(is_affine(f.expr) for f in known) and not impossible(inside)
    return solid and _curves_up(expr, variables, inside)


def _pivots(expr: sp.Expr, variables: Variables) -> Iterator[tuple[sp.Expr, bool]]:
    """Yield the pivots of the Hessian, each with whether the later ones were divided by it.

    Where they are defined, the Hessian is semidefinite exactly if none is negative.
    """
    matrix = sp.hessian(expr, [x for x in variables if expr.has(x)]).applyfunc(tidy)
    while matrix.rows:
        corner, column, matrix = matrix[0, 0], matrix[1:, 0], matrix[1:, 1:]
        divides = corner != 0 and any(entry != 0 for entry in column)
        yield corner if corner != 0 else -sum((entry**2 for entry in column), sp.S.Zero), divides
        if divides:
            matrix = (matrix - column * column.T / corner).applyfunc(tidy)


def _curves_up(expr: sp.Expr, variables: Variables, known: Facts) -> bool:
    """A polynomial divisor is zero only on a thin set, where continuity decides."""
    for pivot, divides in _pivots(expr, variables):
        sides = signs(pivot, known)
        sound = not divides or (1 in sides and (pivot.is_polynomial() or 0 not in sides))
        if not (sound and is_nonnegative(pivot, known)):
            return False
    return True


def is_nonnegative(expr: sp.Expr, known: Facts) -> bool:
    """Return True only if `expr` ≥ 0 wherever it is defined and `known` holds."""
    if signs(expr, known) <= NONNEGATIVE or implies(known, Fact(expr, NONNEGATIVE)):
        return True
    if len(expr.free_symbols) != 1:
        return False
    relevant = [fact for fact in known if fact.expr.free_symbols == expr.free_symbols]
    try:
        return witness((*relevant, Fact(expr, NEGATIVE))) is None
    except NoClosedFormError:
        return False


def _one_sided(fact: Fact, domain: Facts) -> bool:
    """Return whether the rest of the domain keeps an expression on one side of zero."""
    others = [other for other in domain if other.allowed != NONZERO]
    return any(implies(others, Fact(fact.expr, side)) for side in (POSITIVE, NEGATIVE))


def _has_cusp(expr: sp.Expr, known: Facts) -> bool:
    """Return whether a root can vanish inside the domain, where a Hessian says nothing."""
    roots = [power for power in expr.atoms(sp.Pow) if not power.exp.is_Integer]
    return any(not is_affine(root.base) and 0 in signs(root.base, known) for root in roots)


def _by_composition(expr: sp.Expr, variables: Variables, known: Facts) -> bool:
    def convex(part: sp.Expr) -> bool:
        return is_convex(part, variables, known)

    if expr.is_Add:
        return all(map(convex, expr.args))
    weight, shape = expr.as_independent(*variables, as_Add=False)
    if signs(weight, known) <= NONPOSITIVE:
        if isinstance(shape, sp.Min | sp.log) or (shape.is_Pow and _is_between(shape.exp, 0, 1)):
            return all(convex(-part) for part in shape.args)
        return bool(shape.is_Add) and convex(-shape)
    if not signs(weight, known) <= NONNEGATIVE:
        return False
    if isinstance(shape, sp.Add | sp.Max | sp.exp):
        return all(map(convex, shape.args))
    if isinstance(shape, sp.Abs):
        return is_affine(shape.args[0], variables)
    if isinstance(shape, sp.log):
        parts = sp.Add.make_args(shape.args[0])
        return all(_is_log_convex(part, variables, known) for part in parts)
    return bool(shape.is_Pow) and _is_convex_power(shape.base, shape.exp, variables, known)


def _is_between(power: sp.Expr, low: sp.Expr, high: sp.Expr) -> bool:
    return bool(power.is_Rational and low < power < high)


def _is_log_convex(term: sp.Expr, variables: Variables, known: Facts) -> bool:
    weight, shape = term.as_independent(*variables, as_Add=False)
    return signs(weight, known) == POSITIVE and all(
        part == 1 or (isinstance(part, sp.exp) and is_convex(part.args[0], variables, known))
        for part in sp.Mul.make_args(shape)
    )


def _is_convex_power(base: sp.Expr, power: sp.Expr, variables: Variables, known: Facts) -> bool:
    if power == sp.S.Half:
        # The root of a quadratic that is never negative is a norm of an affine map.
        quadratic = base.is_polynomial() and sp.Poly(base, *variables).total_degree() == 2
        return bool(quadratic) and signs(sp.expand(base)) <= NONNEGATIVE
    if _is_between(power, -sp.oo, 0):
        return signs(base, known) == POSITIVE and is_convex(-base, variables, known)
    if not _is_between(power, 1, sp.oo):
        return False
    if power.is_even and is_affine(base, variables):
        return True
    if base.has(sp.Max):
        nonnegative = isinstance(base, sp.Max) and any(signs(a) <= NONNEGATIVE for a in base.args)
    else:
        nonnegative = signs(base, known) <= NONNEGATIVE
    return nonnegative and is_convex(base, variables, known)


def _refuted(expr: sp.Expr, statement: ProgramStatement) -> bool:
    """Look for a chord that leaves the domain or passes under the graph, or a negative pivot."""
    expr, variables, domain = with_abs(expr), statement.variables, statement.domain
    points = [point for point in trial_points(variables, MOST_POINTS) if holds(domain, point)]
    for one, other in combinations(points, 2):
        middle = {x: (one[x] + other[x]) / 2 for x in variables}
        bulge = 2 * expr.xreplace(middle) - expr.xreplace(one) - expr.xreplace(other)
        if simplified(substituted(domain, middle)) is None or signs(bulge) == POSITIVE:
            return True
    if is_affine(expr) or expr.has(sp.Abs) or any(fact.allowed == ZERO for fact in domain):
        return False
    bends = (Fact(pivot, NEGATIVE) for pivot, _ in _pivots(expr, variables))
    return first(bends, lambda bend: witness((*interior(domain), bend), variables)) is not None
