"""The KKT conditions as a system of cases, one for each active set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy as sp

from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    POSITIVE,
    ZERO,
    Assignment,
    Fact,
    natural_domain,
    substituted,
)
from svmqp.symbolic.rules import Rewrite
from svmqp.symbolic.statement import Constraint, ProgramStatement, with_abs
from svmqp.symbolic.systems import Branch, Choice, branches


def kkt_branches(statement: ProgramStatement, *extra: Fact) -> Iterator[Branch]:
    """Yield branches that cover the KKT points at which `extra` holds.

    At a kink of |u| the slope may be anything in [−1, 1]. A closed edge of the domain gets a
    multiplier of its own, so that x minimises L over the domain to first order.
    """
    edges = ProgramStatement.of(sp.S.Zero, statement.variables, statement.domain)
    whole = replace(
        statement, constraints=(*statement.constraints, *edges.constraints), domain=edges.domain
    )
    lagrangian = with_abs(whole.lagrangian())
    slopes = {kink: sp.Dummy(real=True) for kink in sp.ordered(lagrangian.atoms(sp.Abs))}
    derivatives = [_derivative(lagrangian, x, slopes) for x in whole.variables]
    facts = (*natural_domain(*derivatives), *statement.given, *whole.feasible(), *extra)
    facts += (*whole.dual_feasible(), *(Fact(slope, ZERO) for slope in derivatives))
    # Each |u| is an unknown of its own, which the cases below tie to u.
    sizes = {kink: sp.Dummy(real=True) for kink in slopes}
    choices = [_kink(kink.args[0], sizes[kink], slopes[kink]) for kink in slopes]
    choices += [slackness(c) for c in whole.constraints if not c.equality]
    choices = [[Rewrite(substituted(case.facts, sizes)) for case in choice] for choice in choices]
    unknowns = (*sizes.values(), *slopes.values(), *whole.multipliers()[::-1], *whole.variables)
    return branches(substituted(facts, sizes), unknowns, choices)


def gradient(expr: sp.Expr, variables: Sequence[sp.Symbol]) -> Assignment:
    """Return each derivative as it is shown, with sign(u) for the slope of |u|."""
    expr = with_abs(expr)
    slopes = {kink: sp.sign(kink.args[0]) for kink in expr.atoms(sp.Abs)}
    return {x: _derivative(expr, x, slopes) for x in variables}


def slackness(constraint: Constraint) -> Choice:
    """Return the two ways to have α·c = 0: α = 0, or else α > 0 and c = 0."""
    active = Fact(constraint.multiplier, POSITIVE), Fact(with_abs(constraint.expr), ZERO)
    return [Rewrite((Fact(constraint.multiplier, ZERO),)), Rewrite(active)]


def _kink(inner: sp.Expr, size: sp.Symbol, slope: sp.Symbol) -> Choice:
    sides = [
        Rewrite((Fact(inner, allowed), Fact(size - side * inner, ZERO), Fact(slope - side, ZERO)))
        for side, allowed in ((1, POSITIVE), (-1, NEGATIVE))
    ]
    limits = Fact(1 - slope, NONNEGATIVE), Fact(1 + slope, NONNEGATIVE)
    return [Rewrite((Fact(inner, ZERO), Fact(size, ZERO), *limits)), *sides]


def _derivative(expr: sp.Expr, x: sp.Symbol, slopes: dict[sp.Expr, sp.Symbol]) -> sp.Expr:
    """Apply the chain rule, with `slopes[|u|]` as the derivative of |u| in u."""
    names = {kink: sp.Dummy(real=True) for kink in slopes}
    smooth = expr.xreplace(names)
    total = smooth.diff(x)
    for kink, name in names.items():
        if smooth.has(name):
            total += smooth.diff(name) * slopes[kink] * _derivative(kink.args[0], x, slopes)
    return total.xreplace({name: kink for kink, name in names.items()})
