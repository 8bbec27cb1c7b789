"""What a `Program` answers with. Every number in them is exact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy as sp

from svmqp.errors import InputError
from svmqp.render import Block, Document, Formula, Step, listed, separated
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import Assignment, Fact, Facts, natural_domain, simplified, substituted
from svmqp.symbolic.ordering import Partial, starred
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.reading import exact_number
from svmqp.symbolic.typesetting import Part, say, show

# A number that takes more operations than this to write is shown as a decimal.
LONGEST_EXACT = 12
L, G, NOTHING = sp.Symbol("L"), sp.Symbol("g"), sp.S.Zero


def equals(left: sp.Basic, value: sp.Expr) -> list[Part]:
    """Return the parts of "left = value", with a decimal for a number that is not rational."""
    if not value.is_number or value.is_Rational or value.is_infinite:
        return [left, "=", value]
    readable = not value.has(sp.CRootOf) and sp.count_ops(value) <= LONGEST_EXACT
    return [left, *(("=", value) if readable else ()), "≈", value.evalf(9)]


def assignments(point: Assignment) -> list[Part]:
    """Return the parts of "x = 1, y = 2, any z"."""
    return separated([["any", x] if x == at else equals(x, at) for x, at in point.items()])


def relations(facts: Sequence[Fact], word: str = "") -> list[Part]:
    """Return the parts of "if x > 0, y > 0", or none if there are no facts."""
    parts: list[Part] = separated([[fact.relation()] for fact in facts])
    return [word, *parts] if parts and word else parts


def _condition(facts: Facts) -> sp.Basic:
    return sp.And(*(fact.relation() for fact in facts))


@dataclass(frozen=True, repr=False)
class DualFunction(Document):
    """g(α, β), the infimum of the Lagrangian over x. Call it to evaluate it.

    Attributes
    ----------
    multipliers
        The symbols α₁, …, β₁, …, in the order in which a call takes their values.
    pieces
        Disjoint cases, the widest first. Where none applies, or some αᵢ < 0, g is `outside`.
    factored
        The same cases, with their squares not multiplied out.
    outside
        −∞, or ∞ if the primal is maximised, which makes g a supremum.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> g = Program("x^2", ["x >= 1"]).dual_function()
    >>> g.formula, g.domain, g(2)
    (-alpha_1**2/4 + alpha_1, alpha_1 >= 0, 1)
    """

    multipliers: tuple[sp.Symbol, ...]
    pieces: Sequence[Piece]
    factored: Sequence[Piece]
    outside: sp.Expr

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
        return self.pieces[0].value if self.pieces else self.outside

    def __call__(self, *values: Any) -> sp.Expr:
        """Return g at these multipliers, or at a `point` that holds them."""
        if len(values) == 1 and isinstance(values[0], Mapping):
            values = tuple(values[0][m] for m in self.multipliers if m in values[0])
        if len(values) != len(self.multipliers):
            raise InputError(f"Expected {len(self.multipliers)} multipliers, not {len(values)}.")
        point = dict(zip(self.multipliers, map(exact_number, values), strict=True))
        cases = []
        for piece in self.pieces:
            facts = (*natural_domain(*(fact.expr for fact in piece.facts)), *piece.facts)
            if (left := simplified(substituted(facts, point))) is not None:
                cases.append((tidy(piece.value.xreplace(point)), _condition(left)))
        return sp.Piecewise(*cases, (self.outside, True))

    def blocks(self) -> list[Step]:
        """Return the function, case by case."""
        items = [show(G, "=", p.value, *relations(p.facts, "if")) for p in self.factored]
        if all(piece.facts for piece in self.pieces):
            items.append(show(G, "=", self.outside, "otherwise" if self.pieces else "everywhere"))
        return [Step("Dual function", items)]


@dataclass(frozen=True, repr=False)
class DualProblem(Document):
    """The dual: optimise `objective`, whose squares are not multiplied out, under `constraints`.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> dual = Program("x^2", "x >= 1, x <= 3").dual_problem()
    >>> dual.objective, dual.constraints
    (alpha_1 - 3*alpha_2 - (alpha_1 - alpha_2)**2/4, (alpha_1 >= 0, alpha_2 >= 0))
    """

    function: DualFunction

    @property
    def objective(self) -> sp.Expr:
        """The formula of g, or a `Piecewise` if it has several cases."""
        cases = [(piece.value, _condition(piece.facts)) for piece in self.function.factored]
        return (
            cases[0][0] if len(cases) == 1 else sp.Piecewise(*cases, (self.function.outside, True))
        )

    @property
    def constraints(self) -> tuple[sp.Rel, ...]:
        """The conditions that all the cases of g share."""
        pieces = self.function.pieces
        shared = (f for one in pieces[:1] for f in one.facts if all(f in p.facts for p in pieces))
        return tuple(fact.relation() for fact in shared)

    def blocks(self) -> list[Step]:
        """Return the problem."""
        g, lead = self.function, "maximise" if self.function.outside < 0 else "minimise"
        if not g.pieces:
            return [Step("Dual problem", [say("It is infeasible: {}.", sp.Eq(G, g.outside))])]
        items = [show(G, "as given by its cases", lead=lead)] if g.pieces[1:] else []
        items = items or [show(self.objective, lead=lead)]
        if self.constraints:
            items.append(show(*separated([[c] for c in self.constraints]), lead="subject to"))
        return [Step("Dual problem", items)]


@dataclass(frozen=True, repr=False)
class Minimiser(Document):
    """The x at which the Lagrangian equals g. It is a maximiser if the primal is maximised.

    `gradient` holds each ∂L/∂x. Each of `cases` is a point x(α, β) with the facts that it needs.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> Program("x^2", "x >= 1").minimiser().point
    {x: alpha_1/2}
    """

    gradient: Assignment
    cases: Sequence[tuple[Assignment, Facts]]

    @property
    def point(self) -> Assignment | None:
        """The first case's x(α, β), in which a variable that may be anything stands for itself."""
        return self.cases[0][0] if self.cases else None

    def blocks(self) -> list[Step]:
        """Return the equations of stationarity, and their solution."""
        slopes = self.gradient.items()
        items: list[Block] = [show(Partial(L, x), "=", slope, "=", NOTHING) for x, slope in slopes]
        if sp.Tuple(*self.gradient.values()).has(sp.sign):
            items.append(say("At a kink, the sign may be any number from −1 to 1."))
        if self.cases:
            items.append(say("Where {} is finite, {} at", G, sp.Eq(L, G)))
        else:
            items.append(say("No solution was shown to give {}.", sp.Eq(L, G)))
        items += [show(*assignments(x), *relations(facts, "if")) for x, facts in self.cases]
        return [Step("Stationarity", items)]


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
    values: Assignment
    facts: tuple[Fact, ...]

    @property
    def condition(self) -> sp.Basic:
        """What the free symbols of a family must satisfy."""
        return _condition(self.facts)

    def formula(self, lead: str = "") -> Formula:
        """Return the point on one displayed line."""
        values = {x: at for x, at in self.values.items() if x != at or not self.facts}
        parts = separated(filter(None, [assignments(values), equals(sp.Symbol("f"), self.value)]))
        return show(*parts, *relations(self.facts, "where"), lead=lead)

    def blocks(self) -> list[Step]:
        """Return the point."""
        return [Step("KKT point", [self.formula()])]


@dataclass(frozen=True, repr=False)
class ActiveSet(Document):
    """One guess of the inequalities that hold as equations. The others' multipliers are 0.

    `active` counts them from 1, and each of `equations` is 0. The solutions are the KKT `points`,
    and the `rejected` ones, each with the conditions that it cannot meet.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> [(s.active, len(s.points)) for s in Program("x^2", "x >= 1").active_sets()]
    [((), 0), ((1,), 1)]
    """

    active: tuple[int, ...]
    equations: tuple[sp.Expr, ...]
    points: tuple[KKTPoint, ...]
    rejected: tuple[tuple[Assignment, Facts], ...]

    def blocks(self) -> list[Step]:
        """Return the equations, and what becomes of each solution."""
        equations = separated([[left, "=", NOTHING] for left in self.equations])
        items: list[Block] = [show(*equations, lead="solve")] if equations else []
        items += [point.formula("KKT point") for point in self.points]
        for values, facts in self.rejected:
            items.append(
                show(*assignments(values), *relations(facts, "cannot meet"), lead="rejected")
            )
        if not self.points and not self.rejected:
            items.append(say("There is no solution."))
        return [Step(f"Active inequalities: {listed([*map(str, self.active)]) or 'none'}", items)]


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
    point: Assignment | None
    reason: str

    def __bool__(self) -> bool:
        return self.holds

    def blocks(self) -> list[Step]:
        """Return the verdict with its point."""
        where = [show(*assignments(self.point), lead="strictly feasible")] if self.point else []
        return [Step("Slater's condition", [say(self.reason), *where])]


@dataclass(frozen=True, repr=False)
class OptimalValue(Document):
    """p* or d*, which may be ±∞.

    Attributes
    ----------
    value
        The infimum of the primal, or the supremum of the dual.
    point
        Values of the variables, or of the multipliers, that attain it, if any were found.
    attained
        Whether any do. None means that this was not decided.
    minimised
        Whether this form is minimised.

    Examples
    --------
    >>> from svmqp.symbolic.program import Program
    >>> optimum = Program("exp(x)").primal_optimum()
    >>> optimum.value, optimum.attained
    (0, False)
    """

    form: str
    value: sp.Expr
    point: Assignment | None
    attained: bool | None
    minimised: bool

    def blocks(self) -> list[Step]:
        """Return the value, and where it is attained."""
        name = starred(self.form[0])
        items: list[Block] = [show(*equals(name, self.value))]
        if self.value.is_infinite:
            infeasible = (self.value > 0) == self.minimised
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
