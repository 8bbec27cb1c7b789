"""The exact solver's answer, checked against the derived dual and KKT conditions."""

from collections.abc import Sequence
from dataclasses import dataclass

import sympy as sp

from svmqp.errors import NotCertifiedError
from svmqp.symbolic.facts import NONNEGATIVE, NONPOSITIVE, ZERO, Assignment, Fact, Facts, symbols_of
from svmqp.symbolic.line import holds
from svmqp.symbolic.linear import projection
from svmqp.symbolic.machine import SymbolicMachine
from svmqp.symbolic.search import witness

REFUSED = "The exact solver's answer does not meet the derived KKT conditions."
Interval = tuple[sp.Rational, sp.Rational]


@dataclass(frozen=True)
class ExactValues:
    """Values of every variable and multiplier, the range of each optimal offset, and p* = d*."""

    values: Assignment
    intervals: dict[sp.Expr, Interval]
    objective: sp.Rational


def checked(machine: SymbolicMachine, multipliers: Sequence[sp.Rational]) -> ExactValues:
    """Return the optimum that goes with the multipliers, or raise if they are not optimal."""
    alpha = dict(zip(machine.alpha, multipliers, strict=True))
    alpha = _on_this_matrix(machine, alpha) if machine.notation.rounded else alpha
    values = alpha | {key: value.xreplace(alpha) for key, value in machine.solved.items()}
    facts, intervals = _kkt_facts(machine, values), {}
    for offset in machine.offsets:
        ends = _interval(facts, offset)
        intervals[offset] = ends
        finite = [end for end in ends if end.is_finite] or [sp.S.Zero]
        values[offset] = sp.Add(*finite) / len(finite)
        facts = _kkt_facts(machine, values)
    values |= witness(facts, symbols_of(facts)) or {}
    objective = machine.notation.evaluated(sp.Add(*machine.objective_terms()).xreplace(values))
    no_gap = Fact(objective - machine.dual_objective.xreplace(alpha), ZERO)
    facts = (*_kkt_facts(machine, values), no_gap)
    if symbols_of(facts) or not holds(facts, {}):
        raise NotCertifiedError(REFUSED)
    return ExactValues(values, intervals, objective)


def checked_ray(machine: SymbolicMachine, multipliers: Sequence[sp.Rational]) -> Assignment:
    """Return the multipliers if their multiples are feasible and raise the dual without limit."""
    ray, t = dict(zip(machine.alpha, multipliers, strict=True)), sp.Dummy(positive=True)
    along = {alpha: t * value for alpha, value in ray.items()}
    feasible = all(c.xreplace(along).doit() == sp.true for c in machine.dual_constraints)
    rise = sp.expand(machine.dual_objective.xreplace(along) / t)
    if not (feasible and rise.is_Rational and rise > 0):
        raise NotCertifiedError("The solver finds no hard margin, but the derived dual disagrees.")
    return ray


def _on_this_matrix(machine: SymbolicMachine, alpha: Assignment) -> Assignment:
    """Return α for the matrix shown, with the solver's active set. Its own is rounded otherwise."""
    free = machine.free(alpha)
    unknowns = [*machine.offsets, *free]
    rows = machine.equations(alpha)
    if not rows or not (found := sp.linsolve(rows, unknowns)):
        return alpha
    held = alpha | dict.fromkeys(machine.offsets, sp.S.Zero)
    values = dict(zip(unknowns, next(iter(found)), strict=True))
    return alpha | {key: values[key].xreplace(held) for key in free}


def _interval(facts: Facts, offset: sp.Expr) -> Interval:
    """Return the least and the greatest value that affine facts allow."""
    if (allowed := projection(facts, offset)) is None:
        raise NotCertifiedError(REFUSED)
    slopes = [(fact.expr.diff(offset), fact.expr.xreplace({offset: sp.S.Zero})) for fact in allowed]
    low = max((-level / slope for slope, level in slopes if slope < 0), default=-sp.oo)
    return low, min((-level / slope for slope, level in slopes if slope > 0), default=sp.oo)


def _kkt_facts(machine: SymbolicMachine, values: Assignment) -> Facts:
    facts = [Fact(step.slope, ZERO) for step in machine.stationary]
    for c in machine.constraints:
        for weight, expr in machine.pairs(c):
            facts += [Fact(expr, NONPOSITIVE), Fact(weight, NONNEGATIVE), Fact(weight * expr, ZERO)]
    evaluated = machine.notation.evaluated
    return tuple(Fact(evaluated(fact.expr.xreplace(values)), fact.allowed) for fact in facts)
