"""The questions that a `Program` answers, each as a function of its statement."""

from dataclasses import replace
from functools import lru_cache
from itertools import product

import sympy as sp

from svmqp.symbolic.bounded import is_compact
from svmqp.symbolic.convexity import convexity, proved_convex
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import compare, tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    ZERO,
    Assignment,
    Fact,
    Facts,
    interior,
    is_affine,
    signs,
)
from svmqp.symbolic.infimum import infimum
from svmqp.symbolic.kkt import kkt_branches
from svmqp.symbolic.line import holds
from svmqp.symbolic.linear import essential, implies, impossible
from svmqp.symbolic.minimum import (
    Minimum,
    at_saddle,
    attained_at,
    by_any,
    kkt_point,
    least,
    minimum,
    reached,
    roots_in,
)
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.readable import neat, readable
from svmqp.symbolic.results import KKTPoint
from svmqp.symbolic.search import first, member, trial_points, witness
from svmqp.symbolic.statement import Constraint, ProgramStatement, with_abs
from svmqp.symbolic.systems import Branch

# Points sampled to show that the dual function falls in every direction.
MOST_SAMPLES = 30


@lru_cache(maxsize=8)
def dual_function(statement: ProgramStatement) -> list[Piece]:
    """Return the infimum of L over the domain, on the multipliers with α ≥ 0."""
    known = (*statement.given, *statement.dual_feasible())
    found = []
    for piece in infimum(statement.lagrangian(), statement.variables, statement.domain, known):
        whole = Piece((*statement.dual_feasible(), *piece.facts), piece.value)
        found.append(readable(whole, statement.given))
    return sorted(found, key=lambda piece: sum(fact.allowed == ZERO for fact in piece.facts))


def kkt_points(statement: ProgramStatement) -> list[KKTPoint]:
    """Return every KKT point."""
    for base in roots_in(statement):
        apex = (*statement.given, *statement.feasible(), Fact(base, ZERO))
        if signs(sp.expand(with_abs(base))) <= NONNEGATIVE and witness(apex) is not None:
            raise NoClosedFormError("a root has no derivative at a feasible point")
    found = [solution(statement, b) for b in kkt_branches(statement) if member(b) is not None]
    return [point for k, point in enumerate(found) if point not in found[:k]]


def solution(statement: ProgramStatement, branch: Branch) -> KKTPoint:
    """Return a branch that is not empty as a point, or as a family with its conditions."""
    values = {x: neat(branch.value(x)) for x in (*statement.variables, *statement.multipliers())}
    # For a single point, any facts left are about slopes at kinks, and have been met.
    single = all(value.is_number for value in values.values()) and not statement.parameters()
    x = tuple(values[x] for x in statement.variables)
    alpha, beta = (tuple(values[m] for m in statement.multipliers(kind)) for kind in (False, True))
    facts = () if single else essential(branch.facts, statement.given)
    return KKTPoint(x, alpha, beta, neat(branch.value(statement.objective)), values, facts)


def slater(statement: ProgramStatement) -> tuple[bool | None, Assignment | None]:
    """Return whether the problem is convex (None if that is moot), and a Slater point or None."""
    if statement.parameters():
        raise NoClosedFormError("the answer may depend on the parameters; give them values")
    try:
        point = _slater_point(statement)
    except NoClosedFormError:
        if convexity(statement):
            raise
        return False, None
    return (None, None) if point is None else (convexity(statement), point)


def primal_optimum(statement: ProgramStatement) -> Minimum:
    """Return p*, over the domain and over each face on which some u·log u is 0·log 0."""
    if statement.parameters() or not statement.edges:
        return _inner_optimum(statement)
    closed = _around_feasible(statement)
    edges = [e for e in statement.edges if not impossible((*closed, Fact(e.args[0], ZERO)))]
    for edge in edges:
        if implies(closed, Fact(edge.args[0], ZERO)):
            return primal_optimum(statement.face(edge))
    inner = _inner_optimum(statement)
    if inner.value == -sp.oo or (inner.attained and proved_convex(statement)):
        return inner
    return least([inner, *(primal_optimum(statement.face(edge)) for edge in edges)])


def _around_feasible(statement: ProgramStatement) -> Facts:
    """Return facts that every feasible point meets, those with 0·log 0 included."""
    plain = [c.fact() for c in statement.constraints if not c.expr.has(*statement.edges)]
    return (*statement.closed_domain(), *plain)


@lru_cache(maxsize=8)
def _inner_optimum(statement: ProgramStatement) -> Minimum:
    return by_any((_for_all_parameters if statement.parameters() else minimum,), statement)


def dual_optimum(statement: ProgramStatement) -> Minimum:
    """Return d*, with multipliers that attain it."""
    if statement.parameters():
        return _inner_optimum(statement)
    return by_any((_if_convex, at_saddle, _at_peak, _piece_by_piece, _by_slater), statement)


def gap(primal: sp.Expr, dual: sp.Expr) -> sp.Expr:
    """Return p* − d*, which is 0 if both are the same infinity."""
    return tidy(primal - dual) if compare(primal, dual) else sp.S.Zero


def _for_all_parameters(statement: ProgramStatement) -> Minimum:
    """A convex problem with one KKT formula that is valid whatever the parameters are."""

    def valid(branch: Branch) -> Branch | None:
        always = all(implies(statement.given, fact) for fact in branch.facts)
        return branch if always and not branch.free else None

    branch = first(kkt_branches(statement), valid) if proved_convex(statement) else None
    if branch is None:
        raise NoClosedFormError("the answer may depend on the parameters; give them values")
    return reached(branch.value(statement.objective), branch.values)


def _slater_point(statement: ProgramStatement) -> Assignment | None:
    """Prefer a point at which even the affine inequalities are strict."""
    inequalities = [c for c in statement.constraints if not c.equality]
    curved = [c for c in inequalities if not is_affine(c.expr)]
    inner = replace(statement, domain=interior(statement.domain))
    try:
        point = _strictly_feasible(inner, inequalities)
    except NoClosedFormError:
        point = None
    point = point or _strictly_feasible(inner, curved)
    if point is None and impossible(inner.domain):
        raise NoClosedFormError("the domain has no interior")
    return point


def _strictly_feasible(statement: ProgramStatement, strict: list[Constraint]) -> Assignment | None:
    facts = (*statement.feasible(), *(Fact(c.fact().expr, NEGATIVE) for c in strict))
    try:
        return witness(facts, statement.variables)
    except NoClosedFormError:
        # Minimise the largest violation t, which is negative exactly if such a point exists.
        t = sp.Dummy(real=True)
        eased = [replace(c, expr=c.expr - t) if c in strict else c for c in statement.constraints]
        floor = Constraint(-1 - t, sp.Dummy(real=True))
        best = minimum(
            ProgramStatement(t, (*statement.variables, t), (*eased, floor), statement.domain)
        )
        if compare(best.value, sp.S.Zero) >= 0:
            return None
        if best.point is None:
            raise
        return best.point


def _if_convex(statement: ProgramStatement) -> Minimum | None:
    """A KKT point closes the gap, and so does a compact set of optima."""
    if not proved_convex(statement):
        return None
    if statement.edges and is_compact(_around_feasible(statement), statement.variables):
        edge = primal_optimum(statement)
        if edge.point and not holds(statement.domain, edge.point):
            return None if impossible(statement.domain) else Minimum(edge.value, attained=None)
    if found := attained_at(statement, kkt_point(statement)):
        return found
    primal = _inner_optimum(statement)
    if primal.value in (sp.oo, -sp.oo):
        return primal if primal.value == -sp.oo else None
    level = Fact(with_abs(statement.objective) - primal.value, NONPOSITIVE)
    if primal.attained and not roots_in(statement):
        # Optimal multipliers would make that optimum a KKT point, and there is none.
        compact = is_compact((*statement.feasible(), level), statement.variables)
        return Minimum(primal.value) if compact else None
    return None


def _negated(statement: ProgramStatement, piece: Piece) -> ProgramStatement:
    return ProgramStatement.of(-piece.value, statement.multipliers(), piece.facts)


def _at_peak(statement: ProgramStatement) -> Minimum | None:
    """The dual function is concave, so a KKT point of a piece is that piece's highest point."""
    parts = [_negated(statement, piece) for piece in dual_function(statement)]
    if len(statement.multipliers()) < 2 or any(map(roots_in, parts)):
        return None
    if not all(is_affine(c.expr) for part in parts for c in part.constraints):
        return None
    peaks = [peak for part in parts if (peak := attained_at(part, kkt_point(part)))]
    if not peaks or (len(peaks) < len(parts) and not _must_peak(statement)):
        return None
    best = least(peaks)
    return replace(best, value=-best.value)


def _must_peak(statement: ProgramStatement) -> bool:
    """Return whether L falls along every ray of multipliers, at some point of the domain."""
    penalty = statement.lagrangian() - statement.objective
    points = list(trial_points(statement.variables, MOST_SAMPLES))
    points += [
        {x: value * scale for x, value in p.items()} for p in points[:5] for scale in (9, -9)
    ]
    level = [Fact(penalty.xreplace(p), NONNEGATIVE) for p in points if holds(statement.domain, p)]
    cone = (*statement.dual_feasible(), *level)
    rays = product(statement.multipliers(), (POSITIVE, NEGATIVE))
    return all(impossible((*cone, Fact(multiplier, side))) for multiplier, side in rays)


def _piece_by_piece(statement: ProgramStatement) -> Minimum:
    best = least(minimum(_negated(statement, piece)) for piece in dual_function(statement))
    return replace(best, value=-best.value)


def _by_slater(statement: ProgramStatement) -> Minimum | None:
    """Slater's theorem gives d* = p*, and says that it is attained but not where."""
    if not proved_convex(statement) or _slater_point(statement) is None:
        return None
    value = _inner_optimum(statement).value
    return Minimum(value, attained=value != -sp.oo)
