"""Remove the multipliers that a textbook would not keep. Every move leaves the optimum as it is."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import prod

from svmqp.textbook.algebra import (
    Atom,
    Expr,
    Role,
    Symbol,
    added,
    constant,
    in_order,
    inside,
    linear_in,
)
from svmqp.textbook.functions import Proviso, apply, condition, replaced
from svmqp.textbook.linear import LINEAR, dot, is_symmetric, transpose
from svmqp.textbook.minimising import Least
from svmqp.textbook.primal import Minimisation, Restriction


@dataclass(frozen=True)
class Move:
    """`atom` is replaced by `value`, for the `reason`, in which {} stands for the atom.

    The move uses up the condition `spent`, and may give the `objective` itself, primal `points`
    and `extra` conditions. `leaves` is what becomes of the multiplier's sign.
    """

    reason: str
    atom: Atom
    value: Expr
    spent: Proviso | None = None
    objective: Expr | None = None
    points: dict[Symbol, Expr | None] = field(default_factory=dict)
    extra: tuple[Proviso, ...] = ()
    leaves: tuple[Proviso, ...] = ()


@dataclass(frozen=True)
class Simplified:
    """Maximise `objective` under `conditions`, which the `moves` have led to.

    `values` gives each removed multiplier, and `points` each primal variable that is known.
    """

    objective: Expr
    conditions: tuple[Proviso, ...]
    points: dict[Symbol, Expr]
    values: dict[Atom, Expr] = field(default_factory=dict)
    moves: tuple[Move, ...] = ()

    @cached_property
    def unknowns(self) -> set[Symbol]:
        """The multipliers that are left."""
        symbols = self.objective.symbols.union(*(c.symbols for c in self.conditions))
        return {symbol for symbol in symbols if symbol.role == Role.MULTIPLIER}

    def known_points(self) -> dict[Symbol, Expr]:
        """Return the points that the solved dual determines, each after those that it needs."""
        known = self.unknowns | {c.price for c in self.conditions}
        found: dict[Symbol, Expr] = {}
        while ready := {
            x: point
            for x, point in self.points.items()
            if x not in found and all(s in known or s in found or not s.role for s in point.symbols)
        }:
            found |= ready
        return found

    def holding(self, symbol: Symbol) -> list[Proviso]:
        """Return the conditions on a multiplier, other than its own sign."""
        return [c for c in self.conditions if symbol in c.symbols and not c.is_sign]


def unsimplified(primal: Minimisation, minima: list[Least]) -> Simplified:
    """Return the dual as the minimisation leaves it."""
    conditions = [sign for constraint in primal.constraints for sign in constraint.signs()]
    conditions += [c for least in minima for c in least.conditions]
    objective = added([primal.terms.rest, *(least.value for least in minima)])
    points = {least.variable: least.point for least in minima if least.point is not None}
    return _tidied(Simplified(objective, tuple(conditions), points))


def simplified(dual: Simplified, primal: Minimisation, minima: list[Least]) -> Simplified:
    """Make every move that applies, the earlier kinds first."""
    owners = {c.price: least.variable for least in minima for c in least.conditions}
    context = _Context(primal.constraints, owners)
    while move := next((move for rule in _RULES for move in rule(dual, context)), None):
        dual = _moved(dual, move)
    return dual


@dataclass(frozen=True)
class _Context:
    constraints: tuple[Restriction, ...]
    owners: dict[Symbol, Symbol]

    @cached_property
    def of(self) -> dict[Symbol, Restriction]:
        """Each multiplier's constraint."""
        return {constraint.multiplier: constraint for constraint in self.constraints}


def _moved(dual: Simplified, move: Move) -> Simplified:
    change = {move.atom: move.value}
    removes = isinstance(move.atom, Symbol)
    conditions = [
        c if c is move.spent else c.replaced(change)
        for c in dual.conditions
        if not (removes and c is move.spent)
    ]
    points = {
        x: replaced(p, change) for x, p in (dual.points | move.points).items() if p is not None
    }
    values = {key: replaced(value, change) for key, value in dual.values.items()}
    objective = replaced(dual.objective, change) if move.objective is None else move.objective
    values |= change if removes else {}
    return _tidied(
        Simplified(objective, (*conditions, *move.extra), points, values, (*dual.moves, move))
    )


def _tidied(dual: Simplified) -> Simplified:
    """Drop conditions that are repeated, or that the multipliers' signs imply. Their price is 0."""
    seen = set()
    free: dict[Atom, Expr] = {}
    for c in dual.conditions:
        implied = c.expr.sign == 1 if c.kind == "nonneg" else not c.expr and not c.radius.symbols
        if not c.is_sign and (implied or c.gist in seen):
            free[c.price] = constant(0, c.price.shape)
        seen.add(c.gist)
    conditions = tuple(c for c in dual.conditions if c.price not in free)
    points = {x: replaced(point, free) for x, point in dual.points.items()} if free else dual.points
    return replace(dual, conditions=conditions, points=points)


def _solve_equations(dual: Simplified, context: _Context) -> Iterator[Move]:
    """Solve an equation for a slack multiplier, for a free one, or for the only one in it."""
    for equation in (c for c in dual.conditions if c.kind == "zero"):
        x = context.owners.get(equation.price)
        inside_it = [context.of[s] for s in in_order(equation.symbols) if s in context.of]
        for constraint in sorted(inside_it, key=lambda c: (not c.floors, not c.bounded)):
            multiplier = constraint.multiplier
            found = linear_in(equation.expr, multiplier)
            if found is None or multiplier.shape != equation.expr.shape or constraint.partner:
                continue
            value = -found[1] / found[0]
            free = constraint.kind == "=" and bool(multiplier.shape or not constraint.sources)
            if (constraint.bounded or free or value.role == Role.DATA) and len(dual.unknowns) > 1:
                yield _solved(dual, equation, constraint, value, x)


def _solved(
    dual: Simplified, equation: Proviso, constraint: Restriction, value: Expr, x: Symbol | None
) -> Move:
    """The price of the multiplier's sign is its constraint's slack, which gives the variable."""
    multiplier = constraint.multiplier
    signs = [c for c in dual.conditions if c.is_sign and multiplier in c.symbols]
    points: dict[Symbol, Expr | None] = {}
    if x is not None and equation.price.expr == dual.points.get(x):
        found = linear_in(added([constraint.expr, *(c.price.expr for c in signs)]), x)
        points[x] = None if found is None else -found[1] / found[0]
    extra: tuple[Proviso, ...] = ()
    if multiplier.symmetric and not is_symmetric(value):
        extra = (condition("zero", value - transpose(value)),)
    reason = "Rule: an equation gives {}" + (", of which only the sign remains." if signs else ".")
    leaves = (*(c.replaced({multiplier: value}) for c in signs if value.role), *extra)
    return Move(reason, multiplier, value, equation, None, points, extra, leaves)


def _use_equations(dual: Simplified, context: _Context) -> Iterator[Move]:
    """Put a sum that an equation fixes into the objective, where it is below the line."""
    below = {a for term in dual.objective.summands() for a, power in term.factors() if power < 0}
    below |= {atom for group in below for arg in group.args for atom in inside(arg)}
    for equation in (c for c in dual.conditions if c.kind == "zero" and not c.expr.shape):
        varying = equation.expr.only(Role.MULTIPLIER)
        if len(varying.terms) == len(varying.atoms) == 1 and varying.atoms[0] in below:
            value = (varying - equation.expr) / varying.coefficient
            if value.positive and not isinstance(varying.atoms[0], Symbol):
                priced = (x for x, p in dual.points.items() if equation.price in p.symbols)
                yield Move(
                    "Rule: a constraint fixes {}, so its value can be put in.",
                    varying.atoms[0],
                    value,
                    equation,
                    points=dict.fromkeys(priced),
                )


def _shrink_balls(dual: Simplified, context: _Context) -> Iterator[Move]:
    """Lower a multiplier that only costs, to the norm that it bounds."""
    for ball in (c for c in dual.conditions if c.kind == "ball"):
        radius, size = ball.radius, ball.size()
        if len(radius.terms) != 1 or len(radius.atoms) != 1 or radius.coefficient < 0:
            continue
        (multiplier,) = radius.atoms
        if not isinstance(multiplier, Symbol) or multiplier.role != Role.MULTIPLIER:
            continue
        others = [c for c in dual.holding(multiplier) if c is not ball]
        eases = all(c.kind == "nonneg" and _falls(c.expr, multiplier) for c in others)
        fits = multiplier.shape == size.shape and multiplier not in size.symbols
        if fits and eases and _falls(dual.objective, multiplier) and size.role == Role.MULTIPLIER:
            reason = "Rule: nothing gains from a larger {}, so it is best at its lower bound."
            yield Move(reason, multiplier, size / radius.coefficient, ball)


def _falls(expr: Expr, symbol: Symbol, side: int = -1) -> bool:
    """Whether `expr` never rises with the symbol, or for `side` 1 never falls."""
    for term in (term for term in expr.summands() if symbol in term.symbols):
        (atom, power), *more = ((a, p) for a, p in term.factors() if symbol in a.symbols)
        args = [arg for arg in atom.args if symbol in arg.symbols]
        sign = (term / atom.expr).sign * prod(a.sign for a in atom.args if a not in args)
        sign *= atom.args[0].sign if atom.op == "square" else 1
        if (
            more
            or power != 1
            or not sign
            or atom.op not in {"symbol", "square", *LINEAR} - {"stack"}
        ):
            return False
        if not (
            sign == side if atom is symbol else all(_falls(a, symbol, side * sign) for a in args)
        ):
            return False
    return True


def _parts(objective: Expr, symbol: Symbol) -> tuple[dict[Atom, Expr], Expr] | None:
    """Write the objective as Σ ⟨weight, atom⟩ over the atoms that hold a symbol, and the rest."""
    weights: dict[Atom, Expr] = {}
    rest = objective
    for term in (term for term in objective.summands() if symbol in term.symbols):
        rest -= term
        if term.atoms[-1].op == "total":
            term = term / term.atoms[-1].expr * term.atoms[-1].args[0]
        atom = next(atom for atom in term.atoms if symbol in atom.symbols)
        weight = term / atom.expr
        if weight.role != Role.DATA:
            return None
        weights[atom] = weights.get(atom, constant(0)) + weight
    return weights, rest


def _one_curve(dual: Simplified, symbol: Symbol, op: str) -> tuple[Atom, Expr, Expr, Expr] | None:
    """Return φ, W, l and r if the objective is ⟨W, φ⟩ + ⟨l, symbol⟩ + r, and the symbol is free."""
    parts = None if dual.holding(symbol) else _parts(dual.objective, symbol)
    if parts is None or len(dual.unknowns) < 2:
        return None
    weights, rest = parts
    slope = weights.pop(symbol, constant(0, symbol.shape))
    if [atom.op for atom in weights] != [op] or slope.shape != symbol.shape:
        return None
    ((atom, weight),) = weights.items()
    return atom, weight, slope, rest


def _clip_squares(dual: Simplified, context: _Context) -> Iterator[Move]:
    """Maximise over the multiplier of x ≥ 0 where it meets only a square."""
    for multiplier in (c.multiplier for c in context.constraints if c.floors and c.kind == "≤"):
        if (curve := _one_curve(dual, multiplier, "square")) is None:
            continue
        atom, weight, slope, rest = curve
        found = linear_in(atom.args[0], multiplier)
        if found is None or atom.shape != multiplier.shape or not (-weight).positive:
            continue
        bend, u = -weight * found[0] ** 2, found[1] / found[0]
        best = slope / bend / 2 - u
        short = apply("pos", -best)
        value = (
            dot(apply("square", slope), bend**-1) / 4
            - dot(slope, u)
            - dot(bend, apply("square", short))
        )
        sign = next(c for c in dual.conditions if multiplier in c.symbols)
        reason = (
            "Rule: a concave quadratic in each entry of {} is greatest at its vertex or at zero."
        )
        yield Move(reason, multiplier, best + short, sign, rest + value)


def _normalise(dual: Simplified, context: _Context) -> Iterator[Move]:
    """Maximise over a free scalar that only shifts a sum of exponentials."""
    for multiplier in (c.multiplier for c in context.constraints if c.kind == "="):
        if multiplier.shape or (curve := _one_curve(dual, multiplier, "exp")) is None:
            continue
        atom, weight, slope, rest = curve
        found = linear_in(atom.args[0], multiplier)
        if found is None or not atom.shape or not weight.uniform or not (-weight).positive:
            continue
        mass = -slope / weight.shaped(()) / found[0]
        shift = added(term.shaped(()) for term in found[1].summands() if term.uniform)
        if mass.positive and found[1] != shift.shaped(atom.shape):
            best = (apply("log", mass) - shift - apply("log_sum_exp", found[1] - shift)) / found[0]
            reason = "Rule: {} is free, so it is best where the derivative in it is zero."
            yield Move(reason, multiplier, best, None, rest + slope * best - slope / found[0])


_RULES: tuple[Callable[[Simplified, _Context], Iterator[Move]], ...] = (
    _solve_equations,
    _use_equations,
    _shrink_balls,
    _clip_squares,
    _normalise,
)
