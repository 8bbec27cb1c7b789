"""What a `Program` answers with. Every number in them is exact."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from svmqp.display import Document, Formula, Prose, Step, separated
from svmqp.errors import InputError
from svmqp.symbolic.facts import Fact, Facts, Point, natural_domain, simplified, substituted
from svmqp.symbolic.ordering import starred
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.reading import exact_number
from svmqp.symbolic.typesetting import Part, say, show

# A number that takes more operations than this to write is shown as a decimal.
LONGEST_EXACT = 12


def equals(left: sp.Basic, value: sp.Expr) -> list[Part]:
    """Return the parts of "left = value", with a decimal for a number that is not rational."""
    if not value.is_number or value.is_Rational or value.is_infinite:
        return [left, "=", value]
    readable = not value.has(sp.CRootOf) and sp.count_ops(value) <= LONGEST_EXACT
    return [left, *(("=", value) if readable else ()), "≈", value.evalf(9)]


def assignments(point: Point) -> list[Part]:
    """Return the parts of "x = 1, y = 2"."""
    return separated([equals(x, value) for x, value in point.items() if x != value])


def _condition(facts: Facts) -> sp.Basic:
    return sp.And(*(fact.relation() for fact in facts))


def _conditions(facts: Facts, word: str) -> list[Part]:
    return [word, *separated([[fact.relation()] for fact in facts])] if facts else []


@dataclass(frozen=True, repr=False)
class DualFunction(Document):
    """g(α, β), the infimum of the Lagrangian over x. Call it to evaluate it.

    Attributes
    ----------
    multipliers
        The symbols α₁, …, β₁, …, in the order in which a call takes their values.
    pieces
        Disjoint cases, the widest first. Where none applies, or some αᵢ < 0, g is −∞.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> g = Program("x^2", ["x >= 1"]).dual_function()
    >>> g.formula, g.domain, g(2)
    (-alpha_1**2/4 + alpha_1, alpha_1 >= 0, 1)
    """

    multipliers: tuple[sp.Symbol, ...]
    pieces: tuple[Piece, ...]

    @property
    def cases(self) -> list[tuple[sp.Expr, sp.Basic]]:
        """Each formula with the condition under which it applies."""
        return [(piece.value, _condition(piece.facts)) for piece in self.pieces]

    @property
    def domain(self) -> sp.Basic:
        """The condition for α ≥ 0 and g > −∞."""
        return sp.Or(*(condition for _, condition in self.cases))

    @property
    def formula(self) -> sp.Expr:
        """The value on `domain`: a `Piecewise` if it takes several formulas."""
        if len({piece.value for piece in self.pieces}) > 1:
            return sp.Piecewise(*self.cases, evaluate=False)
        return self.pieces[0].value if self.pieces else -sp.oo

    def __call__(self, *values: Any) -> sp.Expr:
        """Return g at these multipliers."""
        if len(values) != len(self.multipliers):
            raise InputError(f"Expected {len(self.multipliers)} multipliers, not {len(values)}.")
        point = dict(zip(self.multipliers, map(exact_number, values), strict=True))
        cases = []
        for piece in self.pieces:
            facts = (*natural_domain(*(fact.expr for fact in piece.facts)), *piece.facts)
            if (left := simplified(substituted(facts, point))) is not None:
                cases.append((piece.value.xreplace(point), _condition(left)))
        return sp.Piecewise(*cases, (-sp.oo, True))

    def blocks(self) -> list[Step]:
        """Return the function, case by case."""
        g = sp.Symbol("g")
        items: list[Prose | Formula] = [
            show(g, "=", piece.value, *_conditions(piece.facts, "if")) for piece in self.pieces
        ]
        if all(piece.facts for piece in self.pieces):
            items.append(show(g, "=", -sp.oo, "otherwise" if self.pieces else "everywhere"))
        return [Step("Dual function", items)]


@dataclass(frozen=True, repr=False)
class KKTPoint(Document):
    """A point with multipliers that satisfy the KKT conditions, or a family of them.

    In a family some values hold symbols, which may be anything that satisfies `condition`.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> (point,) = Program("x^2", ["x >= 1"]).kkt_points()
    >>> point.x, point.alpha, point.beta, point.value, point.condition
    ((1,), (2,), (), 1, True)
    """

    x: tuple[sp.Expr, ...]
    alpha: tuple[sp.Expr, ...]
    beta: tuple[sp.Expr, ...]
    value: sp.Expr
    values: Point
    facts: tuple[Fact, ...]

    @property
    def condition(self) -> sp.Basic:
        """What the free symbols of a family must satisfy."""
        return _condition(self.facts)

    def formula(self, lead: str = "") -> Formula:
        """Return the point on one displayed line."""
        free = [[x, "free"] for x, value in self.values.items() if x == value and not self.facts]
        entries = [assignments(self.values), *free, equals(sp.Symbol("f"), self.value)]
        parts = separated([entry for entry in entries if entry])
        return show(*parts, *_conditions(self.facts, "where"), lead=lead)

    def blocks(self) -> list[Step]:
        """Return the point."""
        return [Step("KKT point", [self.formula()])]


@dataclass(frozen=True, repr=False)
class Slater(Document):
    """Whether the problem is convex and has a strictly feasible point. It is true if so.

    Affine inequalities need not be strict. `point` is such a point, if one was found.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> Program("x", ["x^2 <= 1"]).slater().point, Program("x", ["x^2 <= 0"]).slater().holds
    ({x: 0}, False)
    """

    holds: bool
    point: Point | None
    reason: str

    def __bool__(self) -> bool:
        return self.holds

    def blocks(self) -> list[Step]:
        """Return the verdict with its point."""
        where = [show(*assignments(self.point), lead="strictly feasible")] if self.point else []
        return [Step("Slater's condition", [say(self.reason), *where])]


@dataclass(frozen=True, repr=False)
class Optimum(Document):
    """p* or d*, which may be ±∞.

    Attributes
    ----------
    value
        The infimum of the primal, or the supremum of the dual.
    point
        Values of the variables, or of the multipliers, that attain it, if any were found.
    attained
        Whether any do. None means that this was not decided.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> optimum = Program("exp(x)").primal_optimum()
    >>> optimum.value, optimum.attained
    (0, False)
    """

    form: str
    value: sp.Expr
    point: Point | None
    attained: bool | None

    def blocks(self) -> list[Step]:
        """Return the value, and where it is attained."""
        name = starred(self.form[0])
        items: list[Prose | Formula] = [show(*equals(name, self.value))]
        if self.value.is_infinite:
            infeasible = (self.value > 0) == (self.form == "primal")
            items.append(say(f"The {self.form} is {'infeasible' if infeasible else 'unbounded'}."))
        elif self.point:
            items = [show(*equals(name, self.value), "at", *assignments(self.point))]
        elif self.attained is None:
            items.append(say("Whether it is attained was not decided."))
        elif self.point is None:
            items.append(say("It is attained." if self.attained else "It is not attained."))
        return [Step(f"{self.form.capitalize()} optimum", items)]


@dataclass(frozen=True, repr=False)
class Report(Document):
    """Everything found about a `Program`. `unanswered` names the steps with no closed form.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> Program("x^2", ["x >= 1"]).report().unanswered
    ()
    """

    steps: Sequence[Step]
    unanswered: tuple[str, ...]

    def blocks(self) -> Sequence[Step]:
        """Return the steps."""
        return self.steps
