"""The optimal value of a problem. Each method returns it with a proof, or declines."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cmp_to_key

import sympy as sp

from svmqp.symbolic.bounded import is_compact
from svmqp.symbolic.convexity import proved_convex
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import compare, tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONPOSITIVE,
    NONZERO,
    ZERO,
    Assignment,
    Fact,
    Facts,
    is_affine,
    natural_domain,
    simplified,
    substituted,
    symbols_of,
)
from svmqp.symbolic.infimum import infimum
from svmqp.symbolic.kkt import kkt_branches
from svmqp.symbolic.line import holds, lowest
from svmqp.symbolic.linear import impossible, projection
from svmqp.symbolic.search import first, member, trial_points, witness
from svmqp.symbolic.statement import ProgramStatement, with_abs
from svmqp.symbolic.systems import Branch, branches

# Directions tried when looking for a line along which the objective has no floor.
MOST_DIRECTIONS = 25
_BY_VALUE = cmp_to_key(compare)


@dataclass(frozen=True)
class Minimum:
    """An infimum, a point that attains it if one is known, and whether any does."""

    value: sp.Expr
    point: Assignment | None = None
    attained: bool | None = False


def reached(value: sp.Expr, point: Assignment) -> Minimum:
    """Return the minimum `value`, attained at `point`."""
    return Minimum(tidy(value), point, True)


def attained_at(statement: ProgramStatement, point: Assignment | None) -> Minimum | None:
    """Return the objective at a point that is known to be optimal, if there is one."""
    return None if point is None else reached(statement.objective.xreplace(point), point)


def least(candidates: Iterable[Minimum]) -> Minimum:
    """Return the infimum over a union of sets, given that over each."""
    rank = {True: 0, None: 1, False: 2}
    return min([Minimum(sp.oo), *candidates], key=lambda m: (_BY_VALUE(m.value), rank[m.attained]))


def minimum(statement: ProgramStatement) -> Minimum:
    """Return the infimum of the problem, or raise `NoClosedFormError`."""
    if statement.parameters():
        raise NoClosedFormError("the answer may depend on the parameters; give them values")
    methods = (_if_empty, _on_line, _by_projection, _by_convexity, _by_reduction)
    return by_any((*methods, _by_candidates, _by_closure, _by_elimination, _by_descent), statement)


def by_any(
    methods: Iterable[Callable[[ProgramStatement], Minimum | None]], on: ProgramStatement
) -> Minimum:
    """Return the answer of the first method that has one."""
    found = first(methods, lambda method: method(on))
    if found is None:
        raise NoClosedFormError("no candidate could be proved optimal")
    return found


def kkt_point(statement: ProgramStatement) -> Assignment | None:
    """Return one KKT point with its multipliers, or None if there is provably none."""
    return first(kkt_branches(statement), member)


def at_saddle(statement: ProgramStatement) -> Minimum | None:
    """Find a KKT point that minimises its own Lagrangian, which proves p* = d* there."""

    def attempt(branch: Branch) -> Assignment | None:
        point = member(branch)
        return point if point and _is_saddle(statement, point) else None

    return attained_at(statement, first(kkt_branches(statement), attempt))


def _is_saddle(statement: ProgramStatement, point: Assignment) -> bool:
    lagrangian = statement.lagrangian().xreplace({m: point[m] for m in statement.multipliers()})
    if proved_convex(ProgramStatement(lagrangian, statement.variables, (), statement.domain)):
        return True
    floor = infimum(lagrangian, statement.variables, statement.domain, ())
    value = statement.objective.xreplace(point)
    return any(not piece.facts and not compare(piece.value, value) for piece in floor)


def _if_empty(statement: ProgramStatement) -> Minimum | None:
    return Minimum(sp.oo) if impossible(statement.feasible()) else None


def _on_line(statement: ProgramStatement) -> Minimum | None:
    if len(statement.variables) > 1:
        return None
    (x,) = statement.variables or (sp.Dummy(real=True),)
    value, place = lowest(with_abs(statement.objective), statement.feasible(), x)
    return Minimum(value) if place is None else reached(value, {x: place})


def _by_projection(statement: ProgramStatement) -> Minimum | None:
    """A linear programme: eliminate everything but the objective's value."""
    t = sp.Dummy(real=True)
    facts = (*statement.feasible(), Fact(statement.objective - t, ZERO))
    if not all(is_affine(fact.expr) and {-1, 1} - fact.allowed for fact in facts):
        return None
    values = projection(facts, t)
    return _settled(statement, sp.oo if values is None else lowest(t, values, t)[0])


def _by_convexity(statement: ProgramStatement) -> Minimum | None:
    return attained_at(statement, kkt_point(statement)) if proved_convex(statement) else None


def _by_reduction(statement: ProgramStatement) -> Minimum | None:
    """Solve the equations, with those that inequalities force, and minimise over what is left."""
    found = list(branches(statement.feasible(), statement.variables))
    if any(len(branch.free) >= len(statement.variables) for branch in found):
        return None
    if any(not p.exp.is_Integer for b in found for p in _powers(b) if b.free[1:]):
        return None
    return least(_on_branch(statement, branch) for branch in found)


def _powers(branch: Branch) -> set[sp.Pow]:
    return {p for p in sp.Tuple(*branch.values.values()).atoms(sp.Pow) if not p.is_number}


def _on_branch(statement: ProgramStatement, branch: Branch) -> Minimum:
    objective = branch.value(with_abs(statement.objective))
    inner = minimum(ProgramStatement.of(objective, branch.free, branch.facts))
    if inner.point is None:
        return inner
    values = {x: tidy(branch.value(x).xreplace(inner.point)) for x in statement.variables}
    return reached(inner.value, values)


def _by_candidates(statement: ProgramStatement) -> Minimum | None:
    """Take the best point that meets the necessary conditions, if a minimum must exist."""
    facts, objective = statement.feasible(), with_abs(statement.objective)
    best = least(_candidates(statement))
    if best.point is not None:
        if is_compact((*facts, Fact(objective - best.value, NONPOSITIVE)), statement.variables):
            return best
        return best if impossible((*facts, Fact(objective - best.value, NEGATIVE))) else None
    if is_compact(facts, statement.variables):
        return Minimum(sp.oo)
    quadratic = objective.is_polynomial() and sp.total_degree(objective) <= 2
    if quadratic and all(is_affine(fact.expr) and 0 in fact.allowed for fact in facts):
        # Frank–Wolfe: a quadratic that is bounded below on a polyhedron attains its infimum.
        return Minimum(sp.oo if witness(facts) is None else -sp.oo)
    return None


def _candidates(statement: ProgramStatement) -> Iterator[Minimum]:
    """Yield the Fritz John points, and the best points at which a root has no derivative."""
    objective, facts = with_abs(statement.objective), statement.feasible()
    whole = ProgramStatement.of(objective, statement.variables, facts)
    systems = [kkt_branches(whole)]
    if not all(is_affine(c.expr) for c in whole.constraints):
        size = sum(c.multiplier ** (2 if c.equality else 1) for c in whole.constraints)
        systems.append(kkt_branches(replace(whole, objective=sp.S.Zero), Fact(size - 1, ZERO)))
    for branch in (branch for system in systems for branch in system):
        if (point := member(branch)) is not None:
            if not branch.value(objective).is_number:
                raise NoClosedFormError("the objective varies along a family of candidates")
            yield reached(objective.xreplace(point), point)
    for base in roots_in(whole):
        for branch in branches((*facts, Fact(base, ZERO)), statement.variables):
            if len(branch.solved().free) >= len(statement.variables):
                raise NoClosedFormError("a root vanishes on a whole region")
            if (edge := _on_branch(statement, branch)).attained is not True and edge.value != sp.oo:
                raise NoClosedFormError("the infimum along an edge may not be attained")
            yield edge


def roots_in(statement: ProgramStatement) -> list[sp.Expr]:
    """Return each u for which the problem holds a fractional power of u."""
    powers = statement.lagrangian().atoms(sp.Pow)
    return list(sp.ordered({p.base for p in powers if not (p.exp.is_Integer or p.base.is_number)}))


def _by_closure(statement: ProgramStatement) -> Minimum | None:
    """If the minimum with the domain's edges included lies inside it, that is the minimum."""
    facts, objective = statement.feasible(), with_abs(statement.objective)
    if natural_domain(objective, *(fact.expr for fact in facts)):
        return None
    closed = tuple(Fact(f.expr, f.allowed | ZERO) for f in facts if f.allowed != NONZERO)
    found = (
        None
        if closed == facts
        else minimum(ProgramStatement.of(objective, statement.variables, closed))
    )
    return found if found and found.point and holds(facts, found.point) else None


def _by_elimination(statement: ProgramStatement) -> Minimum | None:
    """Try a saddle point, and then minimising one variable at a time over a box."""
    facts = simplified(statement.feasible()) or ()
    if any(len(symbols_of([fact])) > 1 for fact in facts):
        return at_saddle(statement)
    pieces = infimum(statement.objective, statement.variables, facts, ())
    if any(piece.facts for piece in pieces):
        return None
    return _settled(statement, pieces[0].value if pieces else -sp.oo)


def _by_descent(statement: ProgramStatement) -> Minimum | None:
    """Look along lines and constraints for a value that nothing feasible can beat."""
    facts, objective = statement.feasible(), with_abs(statement.objective)

    def attempt(part: ProgramStatement) -> Minimum | None:
        value = by_any((_on_line, _by_reduction), part).value
        if value == -sp.oo or (
            value != sp.oo and impossible((*facts, Fact(objective - value, NEGATIVE)))
        ):
            return _settled(statement, value)
        return None

    return first(_restrictions(statement), attempt)


def _restrictions(statement: ProgramStatement) -> Iterator[ProgramStatement]:
    facts, objective = statement.feasible(), with_abs(statement.objective)
    for constraint in statement.constraints:
        if not constraint.equality:
            active = Fact(constraint.fact().expr, ZERO)
            yield ProgramStatement.of(objective, statement.variables, (*facts, active))
    start, t = witness(facts, statement.variables), sp.Dummy(real=True)
    for direction in trial_points(statement.variables, MOST_DIRECTIONS) if start else ():
        path = {x: (start or {})[x] + t * step for x, step in direction.items()}
        along = substituted(facts, path)
        yield ProgramStatement.of(objective.xreplace(path), [t], along)


def _settled(statement: ProgramStatement, value: sp.Expr) -> Minimum:
    """Given the infimum, find out whether a point attains it."""
    if value in (sp.oo, -sp.oo):
        return Minimum(value)
    level: Facts = (*statement.feasible(), Fact(with_abs(statement.objective) - value, ZERO))
    try:
        point = witness(level, statement.variables)
    except NoClosedFormError:
        return Minimum(value, attained=None)
    return Minimum(value) if point is None else reached(value, point)
