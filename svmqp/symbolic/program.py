"""Lagrangian duality for a small problem that is written in SymPy."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any, TypeVar, cast

import sympy as sp

from svmqp.display import Document, Formula, Prose, Step, separated
from svmqp.errors import InputError
from svmqp.symbolic import duality
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.facts import Fact, Facts, Point, substituted
from svmqp.symbolic.minimum import Minimum
from svmqp.symbolic.ordering import Written, ordered_terms, starred
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.reading import read
from svmqp.symbolic.results import DualFunction, KKTPoint, Optimum, Report, Slater, equals
from svmqp.symbolic.statement import Statement
from svmqp.symbolic.typesetting import say, show
from svmqp.symbolic.worker import OutOfTimeError, within

Answer = TypeVar("Answer")

LONGEST_TIME_LIMIT = 86_400
# Once one question of a report has run out of time, the others get this share of the limit.
HURRIED = 0.25


class Program(Document):
    """Minimise f(x) subject to cᵢ(x) ≤ 0 and hⱼ(x) = 0, with L = f + Σ αᵢcᵢ + Σ βⱼhⱼ.

    Each method returns an exact answer that it has proved, or raises `NoClosedFormError`.
    The problem need not be convex.

    Parameters
    ----------
    objective
        f, as a SymPy expression or as text. Text is parsed and never run. A float is read as
        the decimal that it prints as.
    inequalities
        Each is an expression c, meaning c ≤ 0, or a relation: a ≤ b gives c = a − b, and
        a ≥ b gives c = b − a. An equation among them joins the equalities.
    equalities
        Each is an expression h, meaning h = 0, or an equation: a = b gives h = a − b.
    variables
        The symbols to minimise over. The default is all of them, in the order of their names.
        Any other symbol is a parameter.
    domain
        Inequalities that restrict x and get no multiplier, such as "y > 0". The symbols'
        assumptions count too, and so does what logarithms, roots and quotients require.
    time_limit
        Seconds for each question, after which it has no closed form.

    Examples
    --------
    >>> x = sp.Symbol("x")
    >>> program = Program(x**2 + 1, [(x - 2) * (x - 4) <= 0])
    >>> program.lagrangian
    alpha_1*(x - 4)*(x - 2) + x**2 + 1
    >>> program.primal_optimum().point, program.dual_optimum().point, program.gap()
    ({x: 2}, {alpha_1: 2}, 0)
    """

    def __init__(
        self,
        objective: Any,
        inequalities: Any = (),
        equalities: Any = (),
        *,
        variables: Any = None,
        domain: Any = (),
        time_limit: float = 5.0,
    ) -> None:
        if not isinstance(time_limit, int | float) or not 0 < time_limit <= LONGEST_TIME_LIMIT:
            raise InputError(f"time_limit must be above 0 and at most {LONGEST_TIME_LIMIT} s.")
        self.time_limit = float(time_limit)
        self._statement, self._names = read(objective, inequalities, equalities, variables, domain)
        self._answers: dict[object, Any] = {}
        self._failures: dict[object, tuple[float, NoClosedFormError]] = {}

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The symbols x."""
        return tuple(self._names[x] for x in self._statement.variables)

    @property
    def alpha(self) -> tuple[sp.Symbol, ...]:
        """The multipliers of the inequalities."""
        return tuple(
            self._names[c.multiplier] for c in self._statement.constraints if not c.equality
        )

    @property
    def beta(self) -> tuple[sp.Symbol, ...]:
        """The multipliers of the equalities."""
        return tuple(self._names[c.multiplier] for c in self._statement.constraints if c.equality)

    @property
    def lagrangian(self) -> sp.Expr:
        """L(x, α, β)."""
        return self._statement.lagrangian().xreplace(self._names)

    def dual_function(self) -> DualFunction:
        """Return g(α, β) = inf L over the domain, with the multipliers at which it is above −∞."""
        pieces = tuple(
            Piece(substituted(piece.facts, self._names), piece.value.xreplace(self._names))
            for piece in self._ask(duality.dual_function)
        )
        return DualFunction((*self.alpha, *self.beta), pieces)

    def kkt_points(self) -> list[KKTPoint]:
        """Return every KKT point. An empty list is a proof that there is none."""
        points = []
        for found, value, facts in self._ask(duality.kkt_points):
            values = {self._names[x]: at.xreplace(self._names) for x, at in found.items()}
            x, alpha, beta = (
                tuple(values[symbol] for symbol in group)
                for group in (self.variables, self.alpha, self.beta)
            )
            where = substituted(facts, self._names)
            points.append(KKTPoint(x, alpha, beta, value.xreplace(self._names), values, where))
        return points

    def slater(self) -> Slater:
        """Return whether Slater's condition holds, which gives d* = p*."""
        convex, point = self._ask(duality.slater)
        if convex is None:
            reason = "It fails: no point is strictly feasible."
        else:
            reason = "It holds." if convex else "It does not apply: the problem is not convex."
        return Slater(bool(convex), self._point(point, self._statement.variables), reason)

    def primal_optimum(self) -> Optimum:
        """Return p*, the infimum of f over the feasible points: ∞ if there are none."""
        return self._optimum("primal", self._ask(duality.primal_optimum), self._statement.variables)

    def dual_optimum(self) -> Optimum:
        """Return d*, the supremum of g over α ≥ 0: −∞ if g is −∞ for all of them."""
        return self._optimum("dual", self._ask(duality.dual_optimum), self._statement.multipliers())

    def gap(self) -> sp.Expr:
        """Return p* − d*, which is taken as 0 if both are the same infinity."""
        primal, dual = self.primal_optimum().value, self.dual_optimum().value
        return sp.S.Zero if primal == dual else self._ask(duality.gap).xreplace(self._names)

    def report(self) -> Report:
        """Return every answer above, with "no closed form found" in place of any that fails."""
        questions: dict[str, Callable[[Program], Sequence[Step]]] = {
            "Dual function": lambda p: p.dual_function().blocks(),
            "KKT points": lambda p: [_kkt_step(p.kkt_points())],
            "Slater's condition": lambda p: p.slater().blocks(),
            "Primal optimum": lambda p: p.primal_optimum().blocks(),
            "Dual optimum": lambda p: p.dual_optimum().blocks(),
            "Gap": lambda p: [Step("Gap", [show(*equals(_GAP, p.gap()))])],
        }
        steps, unanswered, asker = list(self.blocks()), [], copy(self)
        for title, question in questions.items():
            try:
                steps += question(asker)
            except NoClosedFormError as error:
                steps.append(Step(title, [say(f"{error}.")]))
                unanswered.append(title)
                if isinstance(error, OutOfTimeError):
                    asker.time_limit = self.time_limit * HURRIED
        return Report(steps, tuple(unanswered))

    def blocks(self) -> list[Step]:
        """Return the problem and its Lagrangian, which take no search."""
        statement = self._statement
        items: list[Prose | Formula] = [show(statement.objective, lead="minimise")]
        for k, c in enumerate(statement.constraints):
            parts = c.expr, "=" if c.equality else "≤", sp.S.Zero, "with multiplier", c.multiplier
            items.append(show(*parts, lead="" if k else "subject to"))
        for lead, facts in (("on the domain", statement.domain), ("given", statement.given)):
            if facts:
                items.append(
                    show(*separated([[fact.relation()] for fact in _tightest(facts)]), lead=lead)
                )
        terms = *ordered_terms(statement.objective), *(c.term() for c in statement.constraints)
        lagrangian = show(sp.Symbol("L"), "=", Written(*terms))
        return [Step("Problem", items), Step("Lagrangian", [lagrangian])]

    def _ask(self, question: Callable[[Statement], Answer]) -> Answer:
        """Ask once, and after a failure again only with more time."""
        if question not in self._answers:
            allowed, failure = self._failures.get(question, (0.0, None))
            if failure is not None and allowed >= self.time_limit:
                raise failure
            try:
                self._answers[question] = within(self.time_limit, question, self._statement)
            except NoClosedFormError as error:
                self._failures[question] = self.time_limit, error
                raise
        return cast(Answer, self._answers[question])

    def _point(self, point: Point | None, symbols: Sequence[sp.Symbol]) -> Point | None:
        if point is None:
            return None
        return {self._names[x]: point[x].xreplace(self._names) for x in symbols}

    def _optimum(self, form: str, found: Minimum, symbols: Sequence[sp.Symbol]) -> Optimum:
        value = found.value.xreplace(self._names)
        return Optimum(form, value, self._point(found.point, symbols), found.attained)


_GAP = Written(starred("p"), -starred("d"))


def _tightest(facts: Facts) -> list[Fact]:
    """Leave out a condition that another on the same expression implies, as y > 0 does y ≠ 0."""
    return [f for f in facts if not any(g.expr == f.expr and g.allowed < f.allowed for g in facts)]


def _kkt_step(points: list[KKTPoint]) -> Step:
    formulas = [point.formula(f"{k}." if points[1:] else "") for k, point in enumerate(points, 1)]
    return Step("KKT points", formulas or [say("There are none.")])
