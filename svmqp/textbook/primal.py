"""A cvxpy problem in the algebra: its objective, and its constraints with their multipliers."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, UnreachedError, added, constant
from svmqp.textbook.functions import Proviso, ball, condition, norm, replaced
from svmqp.textbook.leaves import HUGE
from svmqp.textbook.linear import LINEAR, adjoint, dot, sym, total, transpose
from svmqp.textbook.loops import gathered, places, with_sums
from svmqp.textbook.reading import Reader

# A vector up to this long that is used only entry by entry is written as scalars.
LONGEST_WRITTEN_OUT = 12
# Nobody reads more separate constraints or terms than this, and the conic dual is then quicker.
MOST_PARTS = 300
LETTERS = {"≤": "alpha lambda eta", "=": "beta nu theta", "⪯": "Z Lambda", "cone": "alpha lambda"}
BOUND_LETTERS = "mu eta kappa"
MATRIX_LETTERS = "Lambda Gamma Theta"

Kind = Literal["≤", "=", "⪯", "cone"]


@dataclass(frozen=True)
class Restriction:
    """`left` ≤, = or ⪯ `right`, or the cone ‖left‖ ≤ right, whose `left` has the `partner`.

    `sources` are the user's constraints, one for each row if a loop made them, or the variable
    whose attribute this is. A constraint that defines a new variable has none.
    """

    kind: Kind
    left: Expr
    right: Expr
    multiplier: Symbol
    partner: Symbol | None = None
    sources: tuple[Any, ...] = field(default=(), compare=False)
    place: int | None = None

    @cached_property
    def expr(self) -> Expr:
        """What is at most zero, or is zero."""
        return sym(self.left - self.right) if self.kind == "⪯" else self.left - self.right

    @cached_property
    def bounded(self) -> Symbol | None:
        """The variable, if this is a plain bound on one."""
        varying = self.left.only(Role.VARIABLE) + self.right.only(Role.VARIABLE)
        plain = self.kind in "≤⪯" and len(varying.terms) == len(varying.atoms) == 1
        atom = varying.atoms[0] if plain else None
        return atom if isinstance(atom, Symbol) and atom.shape == self.multiplier.shape else None

    @cached_property
    def floors(self) -> Symbol | None:
        """The variable, if this says no more than that it is nonnegative or semidefinite."""
        variable = self.bounded
        return variable if variable and not self.left and self.right == variable.expr else None

    def products(self) -> list[tuple[Expr, Expr]]:
        """Return the pairs whose inner products the constraint adds to the Lagrangian."""
        if self.partner is None:
            return [(self.multiplier.expr, self.expr)]
        return [(self.multiplier.expr, -self.right), (self.partner.expr, -self.left)]

    def signs(self) -> list[Proviso]:
        """Return what the multipliers must meet."""
        if self.partner is not None:
            rows = bool(self.right.shape)
            return [ball(self.partner.expr, lambda u: norm(u, 2, rows=rows), self.multiplier.expr)]
        kind: Literal["psd", "nonneg"] = "psd" if self.kind == "⪯" else "nonneg"
        sign = replace(condition(kind, self.multiplier.expr), is_sign=True)
        return [] if self.kind == "=" else [sign]


@dataclass(frozen=True)
class Terms:
    """A Lagrangian as Σ ⟨slope, variable⟩ + Σ ⟨weight, nonlinear atom⟩ + `rest`."""

    slopes: dict[Symbol, Expr]
    weights: dict[Atom, Expr]
    rest: Expr


@dataclass(frozen=True)
class Minimisation:
    """Minimise `objective`, which is the negative of the user's if `sense` is −1.

    Each variable's `leaf` is the user's, and its `picks` the entry if it stands for only one.
    """

    objective: Expr
    constraints: tuple[Restriction, ...]
    variables: tuple[Symbol, ...]
    sense: int

    @cached_property
    def terms(self) -> Terms:
        """The Lagrangian, sorted by variable."""
        pairs = [pair for constraint in self.constraints for pair in constraint.products()]
        return sorted_terms([(constant(1), self.objective), *pairs])

    def replaced(self, values: Mapping[Atom, Expr]) -> "Minimisation":
        """Return the problem with `values` put in."""
        constraints = tuple(
            replace(c, left=replaced(c.left, values), right=replaced(c.right, values))
            for c in self.constraints
        )
        return replace(self, objective=replaced(self.objective, values), constraints=constraints)


def sorted_terms(products: list[tuple[Expr, Expr]]) -> Terms:
    """Sort a sum of products ⟨weight, expression⟩ by variable, through the maps' adjoints."""
    found: dict[Atom, list[Expr]] = defaultdict(list)
    rest = []

    def visit(weight: Expr, expr: Expr) -> None:
        for term in expr.summands():
            if term.role < Role.VARIABLE:
                rest.append(dot(weight, term))
                continue
            (atom,) = (atom for atom in term.atoms if atom.role == Role.VARIABLE)
            own = weight * (term / atom.expr)
            own = own if atom.shape else total(own)
            if atom.op in LINEAR:
                for arg, moved in adjoint(atom, own):
                    visit(moved, arg)
            else:
                found[atom].append(own)

    for pair in products:
        visit(*pair)
    sums = {atom: added(parts, atom.shape) for atom, parts in found.items()}
    slopes = {atom: value for atom, value in sums.items() if isinstance(atom, Symbol)}
    weights = {atom: value for atom, value in sums.items() if atom not in slopes and value}
    return Terms(slopes, weights, added(rest))


def constrained(kind: Kind, left: Expr, right: Expr, letters: str = "") -> Restriction:
    """Return a constraint with a new multiplier."""
    shape = right.shape if kind == "cone" else left.shape or right.shape
    kind = "≤" if kind == "⪯" and not shape else kind
    sign = int(kind in {"≤", "cone"})
    multiplier = Symbol(Role.MULTIPLIER, shape, LETTERS[kind], sign=sign, symmetric=kind == "⪯")
    if kind == "cone":
        return Restriction(
            kind, left, right, multiplier, Symbol(Role.MULTIPLIER, left.shape, "u v")
        )
    constraint = Restriction(kind, left.shaped(shape), right.shaped(shape), multiplier)
    multiplier.letters = letters or (
        BOUND_LETTERS if kind == "≤" and constraint.floors else LETTERS[kind]
    )
    if len(shape) == 2 and kind != "⪯" and not letters.istitle():
        multiplier.letters = MATRIX_LETTERS
    return constraint


def read_primal(problem: cp.Problem) -> Minimisation:
    """Return a convex problem in the algebra, or raise `UnreachedError`."""
    first = {constraint.id: k for k, constraint in reversed(list(enumerate(problem.constraints)))}
    kept = sorted(first.values())
    given = [problem.constraints[k] for k in kept]
    loops = [(with_sums(node), rows) for node, rows in gathered(given)]
    goal = with_sums(problem.objective)
    if len(loops) > MOST_PARTS:
        raise UnreachedError(f"more than {MOST_PARTS} constraints of different forms")
    scalars, entries = _written_out([goal, *(node for node, _ in loops)])
    read, variables = Reader(entries), []
    for variable in sorted(problem.variables(), key=lambda variable: variable.id):
        variables += scalars.get(variable.id) or [*read(variable).symbols]
    sense = 1 if isinstance(problem.objective, cp.Minimize) else -1
    objective = sense * read(goal.args[0])
    constraints = [
        replace(_constraint(read, node), sources=tuple(given[k] for k in rows), place=kept[rows[0]])
        for node, rows in loops
    ]
    constraints += [c for variable in variables for c in _attributes(read, variable)]
    return Minimisation(objective, tuple(constraints), tuple(variables), sense)


def _written_out(roots: list[Any]) -> tuple[dict[int, list[Symbol]], dict[int, Expr]]:
    """Return scalars for each short vector that is used only by entry, and for those uses."""
    uses, stack, seen = defaultdict(list), list(roots), set()
    while stack:
        node = stack.pop()
        for arg in node.args:
            if isinstance(arg, cp.Variable):
                uses[arg].append(node)
            elif isinstance(arg, cp.atoms.atom.Atom) and id(arg) not in seen:
                seen.add(id(arg))
                stack.append(arg)
    scalars: dict[int, list[Symbol]] = {}
    entries: dict[int, Expr] = {}
    for variable, nodes in uses.items():
        by_entry = all(type(node).__name__ == "index" and node.size == 1 for node in nodes)
        plain = variable.ndim == 1 and variable.bounds is None and not variable.is_complex()
        if by_entry and plain and 1 < variable.size <= LONGEST_WRITTEN_OUT:
            (whole,) = Reader()(variable).symbols
            own = scalars[variable.id] = [Symbol(Role.VARIABLE, ()) for _ in range(variable.size)]
            for entry, symbol in enumerate(own):
                symbol.leaf, symbol.picks, symbol.name = variable, entry, whole.name
                symbol.letters = whole.letters
            entries |= {
                id(n): own[k.item()].expr for n, k in zip(nodes, places(nodes), strict=True)
            }
    return scalars, entries


def _constraint(read: Reader, node: Any) -> Restriction:
    kind, zero = type(node).__name__, constant(0)
    if kind in {"Inequality", "Equality"}:
        left, right = (read.spread(arg, node.shape) for arg in node.args)
        return constrained("≤" if kind == "Inequality" else "=", left, right)
    if kind in {"Zero", "NonPos"}:
        return constrained("=" if kind == "Zero" else "≤", read(node.args[0]), zero)
    if kind in {"NonNeg", "PSD"}:
        expr = read(node.args[0])
        left = added([-term for term in expr.summands() if term.coefficient < 0])
        return constrained("≤" if kind == "NonNeg" else "⪯", left, expr + left)
    if kind == "SOC":
        radius, rows = (read(arg) for arg in node.args)
        if rows.shape != radius.shape or not rows.shape:
            return constrained(
                "cone", rows if node.axis or not radius.shape else transpose(rows), radius
            )
    raise UnreachedError(f"the constraint {kind}")


def _attributes(read: Reader, variable: Symbol) -> Iterator[Restriction]:
    leaf, x, zero = variable.leaf, variable.expr, constant(0)
    flags = leaf.attributes
    found: list[tuple[Kind, Expr, Expr]] = []
    found += [("≤", zero, x)] if flags["nonneg"] or flags["pos"] else []
    found += [("≤", x, zero)] if flags["nonpos"] or flags["neg"] else []
    found += [("⪯", zero, x)] if flags["PSD"] else []
    found += [("⪯", x, zero)] if flags["NSD"] else []
    for upper, bound in enumerate(leaf.bounds or ()):
        if isinstance(bound, cp.Expression) or not np.all(np.abs(bound) >= HUGE):
            edge = read.spread(cp.Expression.cast_to_const(bound), leaf.shape)
            found.append(("≤", x, edge) if upper else ("≤", edge, x))
    for kind, left, right in found:
        letters = BOUND_LETTERS if kind == "≤" else ""
        yield replace(constrained(kind, left, right, letters), sources=(leaf,))
