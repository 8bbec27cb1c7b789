"""Solve equations and inequalities over the reals by cases, leaving no solution out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from svmqp.symbolic import rules
from svmqp.symbolic.algebraic import real_solutions
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import UNDEFINED, tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    NONPOSITIVE,
    ZERO,
    Assignment,
    Fact,
    Facts,
    natural_domain,
    signs,
    simplified,
    substituted,
)
from svmqp.symbolic.linear import impossible
from svmqp.symbolic.rules import Rewrite

# The rules can undo each other on equations beyond them, so a branch gets this many steps.
MOST_STEPS = 25

Choice = Sequence[Rewrite]


@dataclass(frozen=True)
class Branch:
    """Some of the solutions: `values` in terms of the `free` unknowns, which satisfy `facts`."""

    values: Assignment
    facts: Facts
    free: tuple[sp.Symbol, ...]

    def equations(self) -> list[Fact]:
        """Return the equations still to be solved, shortest first."""
        found = [f for f in self.facts if f.allowed == ZERO and f.expr.has(*self.free)]
        return sorted(found, key=lambda fact: len(fact.expr.args))

    def solved(self) -> "Branch":
        """Return this branch, or raise `NoClosedFormError` if an equation is left."""
        if self.equations() or any(fact.expr.has(*UNDEFINED) for fact in self.facts):
            raise NoClosedFormError("an equation could not be solved")
        return self

    def value(self, expr: sp.Expr) -> sp.Expr:
        """Return `expr` on this branch."""
        return tidy(expr.xreplace(self.values))


def branches(
    facts: Iterable[Fact], unknowns: Iterable[sp.Symbol], choices: Sequence[Choice] = ()
) -> Iterator[Branch]:
    """Yield disjoint branches that cover `facts` with one case from each of `choices`.

    Earlier unknowns are solved for first, and other symbols are parameters. A branch may be
    empty, and one whose equations are beyond the rules is yielded with them unsolved.
    """
    facts = tuple(facts)
    domain = natural_domain(*(fact.expr for fact in facts))
    facts = tuple(part for fact in facts for part in _squared(fact))
    return _explore(Branch({}, (*domain, *facts), tuple(unknowns)), choices, MOST_STEPS)


def _squared(fact: Fact) -> Facts:
    """Write √u ≤ v as v ≥ 0 and u ≤ v², and likewise for <."""
    roots = [p for p in fact.expr.atoms(sp.Pow) if p.exp == sp.S.Half and not p.is_number]
    if len(roots) == 1 and fact.allowed in (NEGATIVE, NONPOSITIVE):
        weight = fact.expr.coeff(roots[0])
        rest = sp.expand(fact.expr - weight * roots[0])
        if weight.is_Rational and weight > 0 and not rest.has(roots[0]):
            return Fact(rest, fact.allowed), Fact(weight**2 * roots[0].base - rest**2, fact.allowed)
    return (fact,)


def _explore(branch: Branch, choices: Sequence[Choice], steps: int) -> Iterator[Branch]:
    facts = simplified(branch.facts)
    if facts is not None:
        facts = simplified(_narrowed(fact, facts) for fact in facts)
    if facts is None:
        return
    branch = replace(branch, facts=facts)
    if (following := _by_rule(branch, rules.pivot)) is not None:
        yield from _explore(following[0], choices, steps)
    elif choices:
        if not impossible(facts):
            for case in choices[0]:
                yield from _explore(_apply(branch, case), choices[1:], steps)
    elif steps and (following := _step(branch)) is not None:
        for each in following:
            yield from _explore(each, (), steps - 1)
    else:
        yield branch


def _narrowed(fact: Fact, facts: Facts) -> Fact:
    """Use the other facts, so that x²/y ≤ 0 becomes an equation where y > 0."""
    return fact if fact.expr.is_Atom else Fact(fact.expr, fact.allowed & signs(fact.expr, facts))


def _step(branch: Branch) -> list[Branch] | None:
    if not branch.equations() or any(fact.expr.has(*UNDEFINED) for fact in branch.facts):
        return None
    for method in (_split_kink, _by_simple_rule, _by_elimination, _by_formula):
        if (following := method(branch)) is not None:
            return following
    return None


def _by_simple_rule(branch: Branch) -> list[Branch] | None:
    return _by_rule(branch, rules.factors, rules.extremum, rules.logarithms)


def _by_formula(branch: Branch) -> list[Branch] | None:
    return _by_rule(branch, rules.isolate, rules.quadratic, rules.shifted_power, rules.exponentials)


def _by_rule(branch: Branch, *candidates: rules.Rule) -> list[Branch] | None:
    for rule in candidates:
        for fact in branch.equations():
            equation = _numerator(fact.expr)
            if not equation.has(*UNDEFINED) and (cases := rule(equation, branch.free)) is not None:
                rest = replace(branch, facts=tuple(f for f in branch.facts if f is not fact))
                return [_apply(rest, case) for case in cases]
    return None


def _split_kink(branch: Branch) -> list[Branch] | None:
    kinks = {kink for fact in branch.equations() for kink in fact.expr.atoms(sp.Abs)}
    if not kinks:
        return None
    kink = next(sp.ordered(kinks))
    inner = kink.args[0]
    return [
        replace(branch, facts=(Fact(inner, allowed), *substituted(branch.facts, {kink: value})))
        for value, allowed in ((inner, NONNEGATIVE), (-inner, NEGATIVE))
    ]


def _by_elimination(branch: Branch) -> list[Branch] | None:
    equations = branch.equations()
    if not all(fact.expr.free_symbols <= set(branch.free) for fact in equations):
        return None
    nonzero = [fact.expr for fact in branch.facts if 0 not in fact.allowed]
    points = real_solutions([_numerator(fact.expr) for fact in equations], nonzero)
    if points is None:
        return None
    rest = replace(branch, facts=tuple(fact for fact in branch.facts if fact not in equations))
    return [_apply(rest, Rewrite(values=point)) for point in points]


def _numerator(expr: sp.Expr) -> sp.Expr:
    return expr if expr.is_polynomial() else sp.expand(sp.numer(sp.together(expr)))


def _apply(branch: Branch, case: Rewrite) -> Branch:
    facts = substituted((*branch.facts, *substituted(case.facts, branch.values)), case.values)
    values = {x: tidy(value.xreplace(case.values)) for x, value in branch.values.items()}
    values |= {x: tidy(value) for x, value in case.values.items()}
    return Branch(values, facts, tuple(x for x in (*branch.free, *case.fresh) if x not in values))
