"""Lagrangian duality for a small problem that is written in SymPy."""

import re
from collections.abc import Callable, Sequence
from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar, cast

import sympy as sp

from svmqp.errors import InputError
from svmqp.render import Block, Document, Step
from svmqp.symbolic import duality, working
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.facts import Fact, Facts
from svmqp.symbolic.kkt import gradient
from svmqp.symbolic.minimum import Minimum
from svmqp.symbolic.ordering import Written, ordered_terms, starred
from svmqp.symbolic.reading import read
from svmqp.symbolic.results import (
    ActiveSet,
    DualFunction,
    DualProblem,
    KKTPoint,
    Minimiser,
    OptimalValue,
    Report,
    Slater,
    equals,
    relations,
)
from svmqp.symbolic.typesetting import say, show
from svmqp.symbolic.worker import within

Answer = TypeVar("Answer")

LONGEST_TIME_LIMIT = 86_400
_SENSE = re.compile(r"\s*(max|min)(?:imi[sz]e\b:?|\s+(?=[^\s(]))", re.IGNORECASE)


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
    maximise
        Whether to maximise f, which text may also say: "maximise x*y". Then
        L = f − Σ αᵢcᵢ − Σ βⱼhⱼ with α ≥ 0, g is its supremum, and the dual is minimised.
    time_limit
        Seconds for each question. By default each gets a fixed amount of work, and no clock.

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
        maximise: bool = False,
        time_limit: float | None = None,
    ) -> None:
        seconds = 1 if time_limit is None else time_limit
        if not isinstance(seconds, int | float) or not 0 < seconds <= LONGEST_TIME_LIMIT:
            raise InputError(f"time_limit must be above 0 and at most {LONGEST_TIME_LIMIT} s.")
        if isinstance(objective, str) and (sense := _SENSE.match(objective)):
            if maximise and sense[1].lower() == "min":
                raise InputError("The objective says to minimise. Leave out maximise=True.")
            maximise, objective = sense[1].lower() == "max", objective[sense.end() :]
        self.time_limit, self._sign = time_limit, -1 if maximise else 1
        stated, self._names = read(objective, inequalities, equalities, variables, domain)
        # Every question is asked of the problem of minimising ±f.
        self._statement = replace(stated, objective=self._sign * stated.objective)
        self._answers: dict[object, Any] = {}

    @property
    def variables(self) -> tuple[sp.Symbol, ...]:
        """The symbols x."""
        return self._named(self._statement.variables)

    @property
    def alpha(self) -> tuple[sp.Symbol, ...]:
        """The multipliers of the inequalities."""
        return self._named(self._statement.multipliers(False))

    @property
    def beta(self) -> tuple[sp.Symbol, ...]:
        """The multipliers of the equalities."""
        return self._named(self._statement.multipliers(True))

    @property
    def objective(self) -> sp.Expr:
        """f(x)."""
        return self._named(self._sign * self._statement.objective)

    @property
    def feasible(self) -> Facts:
        """What the domain and the constraints demand of x."""
        constraints = (c.fact() for c in self._statement.constraints)
        return self._named((*self._statement.closed_domain(), *constraints))

    @property
    def lagrangian(self) -> sp.Expr:
        """L(x, α, β)."""
        return self._named(self._sign * self._statement.lagrangian())

    def minimiser(self) -> Minimiser:
        """Return x(α, β), at which L reaches g, with the equations ∂L/∂x = 0 that give it."""
        slopes = gradient(self._sign * self._statement.lagrangian(), self._statement.variables)
        cases = self._ask(working.minimisers, tuple(self._ask(duality.dual_function)))
        return self._named(Minimiser(slopes, cases))

    def dual_function(self) -> DualFunction:
        """Return g(α, β) = inf L over the domain, with the multipliers at which it is finite."""
        pieces = self._ask(duality.dual_function)
        both = map(self._signed, (pieces, self._ask(working.factored, tuple(pieces))))
        multipliers = self._statement.multipliers()
        return self._named(DualFunction(multipliers, next(both), next(both), -self._sign * sp.oo))

    def dual_problem(self) -> DualProblem:
        """Return the dual, as an objective and constraints in the multipliers."""
        return DualProblem(self.dual_function())

    def kkt_points(self) -> list[KKTPoint]:
        """Return every KKT point. An empty list is a proof that there is none."""
        return self._named(self._signed(self._ask(duality.kkt_points)))

    def active_sets(self) -> list[ActiveSet]:
        """Return the KKT equations for each choice of active inequalities, solved and tested.

        With more than four inequalities, only the choices that lead to a KKT point are given.
        """
        found = self._ask(working.active_sets, self._sign)
        return self._named([replace(s, points=tuple(self._signed(s.points))) for s in found])

    def slater(self) -> Slater:
        """Return whether Slater's condition holds, which gives d* = p*."""
        convex, point = self._ask(duality.slater)
        if convex is None:
            reason = "It fails: no point is strictly feasible."
        else:
            reason = "It holds." if convex else "It does not apply: the problem is not convex."
        point = point and {x: point[x] for x in self._statement.variables}
        return self._named(Slater(bool(convex), point, reason))

    def primal_optimum(self) -> OptimalValue:
        """Return p*, the infimum of f over the feasible points: ∞ if there are none."""
        return self._optimum("primal", self._ask(duality.primal_optimum), self._statement.variables)

    def dual_optimum(self) -> OptimalValue:
        """Return d*, the supremum of g over α ≥ 0: −∞ if g is −∞ for all of them."""
        return self._optimum("dual", self._ask(duality.dual_optimum), self._statement.multipliers())

    def gap(self) -> sp.Expr:
        """Return |p* − d*|, which is taken as 0 if both are the same infinity."""
        primal, dual = self._ask(duality.primal_optimum), self._ask(duality.dual_optimum)
        return self._named(duality.gap(primal.value, dual.value))

    def report(self) -> Report:
        """Return every answer above, with "no closed form found" in place of any that fails."""
        larger, smaller = map(starred, "pd"[:: self._sign])
        questions: dict[str, Callable[[], Sequence[Step]]] = {
            "Stationarity": lambda: self.minimiser().blocks(),
            "Dual function": lambda: self.dual_function().blocks(),
            "Dual problem": lambda: self.dual_problem().blocks(),
            "Active sets": self._active_steps,
            "KKT points": lambda: [_kkt_step(self.kkt_points())],
            "Slater's condition": lambda: self.slater().blocks(),
            "Primal optimum": lambda: self.primal_optimum().blocks(),
            "Dual optimum": lambda: self.dual_optimum().blocks(),
            "Gap": lambda: [Step("Gap", [show(*equals(Written(larger, -smaller), self.gap()))])],
        }
        steps, unanswered = self.blocks(), []
        for title, question in questions.items():
            try:
                steps += question()
            except NoClosedFormError as error:
                steps.append(Step(title, [f"{error}."]))
                unanswered.append(title)
        return Report(steps, tuple(unanswered))

    def blocks(self) -> list[Step]:
        """Return the problem and its Lagrangian, which take no search."""
        statement, sign = self._statement, self._sign
        objective = sign * statement.objective
        items: list[Block] = [show(objective, lead="minimise" if sign > 0 else "maximise")]
        for k, c in enumerate(statement.constraints):
            parts = c.expr, "=" if c.equality else "≤", sp.S.Zero, "with multiplier", c.multiplier
            items.append(show(*parts, lead="" if k else "subject to"))
        for lead, facts in ("on the domain", statement.closed_domain()), ("given", statement.given):
            items += [show(*relations(_tightest(facts)), lead=lead)] if facts else []
        items += ["Here 0 log 0 is 0."] if statement.edges else []
        terms = *ordered_terms(objective), *(sign * c.term() for c in statement.constraints)
        lagrangian: list[Block] = [show(sp.Symbol("L"), "=", Written(*terms))]
        if any(0 in fact.allowed for fact in _tightest(statement.domain)):
            lagrangian.append("On an edge of the domain, the slope of L need not be 0.")
        return [Step("Problem", items), Step("Lagrangian", lagrangian)]

    def _active_steps(self) -> list[Step]:
        if not self.alpha:
            return []
        words = "Each inequality is either active, or has the multiplier 0. For each choice, solve "
        words += "stationarity with the active constraints, and then test the remaining conditions."
        if len(self.alpha) > working.MOST_WORKED:
            words += f" Of the {2 ** len(self.alpha):,} choices, these lead to every KKT point."
        cases = [step for each in self.active_sets() for step in each.blocks()]
        return [Step("Active sets", [words]), *cases]

    def _ask(self, question: Callable[..., Answer], *arguments: object) -> Answer:
        """Ask once, and after a failure again only with another time limit."""
        if question not in self._answers and (question, self.time_limit) not in self._answers:
            try:
                answer = within(self.time_limit, question, self._statement, *arguments)
                self._answers[question] = answer
            except NoClosedFormError as error:
                self._answers[question, self.time_limit] = error
        if question not in self._answers:
            raise self._answers[question, self.time_limit]
        return cast(Answer, self._answers[question])

    def _named(self, answer: Answer) -> Answer:
        """Return any answer with the user's own symbols in place of the real ones."""
        found: Any = answer
        if isinstance(found, sp.Basic):
            found = found.xreplace(self._names)
        elif isinstance(found, dict):
            found = dict(map(self._named, found.items()))
        elif isinstance(found, tuple | list):
            found = type(found)(map(self._named, found))
        elif is_dataclass(found) and not isinstance(found, type):
            parts = {f.name: self._named(getattr(found, f.name)) for f in fields(found)}
            found = replace(found, **parts)
        return cast(Answer, found)

    def _signed(self, records: Sequence[Any]) -> list[Any]:
        return [replace(record, value=self._sign * record.value) for record in records]

    def _optimum(self, form: str, found: Minimum, symbols: Sequence[sp.Symbol]) -> OptimalValue:
        point = found.point and {x: found.point[x] for x in symbols}
        minimised = (form == "primal") == (self._sign > 0)
        value = self._sign * found.value
        return self._named(OptimalValue(form, value, point, found.attained, minimised))


def _tightest(facts: Facts) -> list[Fact]:
    """Leave out a condition that another on the same expression implies, as y > 0 does y ≠ 0."""
    return [f for f in facts if not any(g.expr == f.expr and g.allowed < f.allowed for g in facts)]


def _kkt_step(points: list[KKTPoint]) -> Step:
    formulas = [point.formula(f"{k}." if points[1:] else "") for k, point in enumerate(points, 1)]
    return Step("KKT points", formulas or [say("There are none.")])
