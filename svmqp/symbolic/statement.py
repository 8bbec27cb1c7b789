"""A problem in standard form, and its Lagrangian."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import sympy as sp

from svmqp.symbolic.facts import (
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    ZERO,
    Fact,
    Facts,
    natural_domain,
)


@dataclass(frozen=True)
class Constraint:
    """`expr` ≤ 0, or `expr` = 0 for an equality, with its multiplier."""

    expr: sp.Expr
    multiplier: sp.Expr
    equality: bool = False

    def fact(self) -> Fact:
        """Return what the constraint demands."""
        return Fact(with_abs(self.expr), ZERO if self.equality else NONPOSITIVE)

    def term(self) -> sp.Expr:
        """Return the constraint's term in the Lagrangian."""
        return self.multiplier * self.expr


@dataclass(frozen=True)
class ProgramStatement:
    """Minimise `objective` over the `variables` in `domain`, subject to `constraints`.

    Any other symbol is a parameter, of which `given` is known. `edges` are the logarithms that
    occur only as u·log u, which is 0 at u = 0. `domain` leaves those points out, and only the
    primal optimum has to add them: the rest of the domain comes arbitrarily close to them.
    """

    objective: sp.Expr
    variables: tuple[sp.Symbol, ...]
    constraints: tuple[Constraint, ...] = ()
    domain: Facts = ()
    given: Facts = ()
    edges: tuple[sp.log, ...] = ()

    @classmethod
    def of(
        cls, objective: sp.Expr, variables: Sequence[sp.Symbol], facts: Facts
    ) -> "ProgramStatement":
        """Return the problem whose constraints are the closed `facts`, and domain the rest."""
        implicit = natural_domain(objective, *(fact.expr for fact in facts))
        facts = tuple(dict.fromkeys((*(f for f in implicit if f.expr.has(*variables)), *facts)))
        constraints = tuple(
            Constraint(
                -f.expr if 1 in f.allowed else f.expr, sp.Dummy(real=True), f.allowed == ZERO
            )
            for f in facts
            if 0 in f.allowed
        )
        strict = tuple(fact for fact in facts if 0 not in fact.allowed)
        return cls(objective, tuple(variables), constraints, strict)

    def multipliers(self, equality: bool | None = None) -> tuple[sp.Symbol, ...]:
        """Return the multipliers in the constraints' order: all, or those of one kind."""
        return tuple(c.multiplier for c in self.constraints if equality in (None, c.equality))

    def parameters(self) -> set[sp.Symbol]:
        """Return the symbols that are neither variables nor multipliers."""
        everything = sp.Tuple(self.objective, *(fact.expr for fact in self.feasible()))
        return set(everything.free_symbols) - set(self.variables)

    def lagrangian(self) -> sp.Expr:
        """Return L = f + Σ αᵢcᵢ + Σ βⱼhⱼ."""
        return self.objective + sp.Add(*(constraint.term() for constraint in self.constraints))

    def feasible(self) -> Facts:
        """Return the facts that make a point feasible."""
        return (*self.domain, *(constraint.fact() for constraint in self.constraints))

    def closed_domain(self) -> Facts:
        """Return the domain with the points at which u·log u is 0·log 0."""
        opened = {Fact(edge.args[0], POSITIVE) for edge in self.edges}
        return tuple(Fact(f.expr, NONNEGATIVE) if f in opened else f for f in self.domain)

    def face(self, edge: sp.log) -> "ProgramStatement":
        """Return the problem on the points at which this logarithm's argument is 0."""
        gone, (u,) = {edge: sp.S.Zero}, edge.args
        constraints = [replace(c, expr=c.expr.xreplace(gone)) for c in self.constraints]
        return replace(
            self,
            objective=self.objective.xreplace(gone),
            constraints=(*constraints, Constraint(u, sp.Dummy(real=True), equality=True)),
            domain=tuple(fact for fact in self.domain if fact != Fact(u, POSITIVE)),
            edges=tuple(other for other in self.edges if other != edge),
        )

    def dual_feasible(self) -> Facts:
        """Return αᵢ ≥ 0 for each inequality."""
        return tuple(Fact(alpha, NONNEGATIVE) for alpha in self.multipliers(False))


def with_abs(expr: sp.Expr) -> sp.Expr:
    """Write each maximum and minimum with |·|, which leaves one kind of kink to handle."""

    def folded(side: int, parts: Iterable[sp.Expr]) -> sp.Expr:
        result, *others = parts
        for other in others:
            result = (result + other + side * sp.Abs(result - other)) / 2
        return result

    expr = expr.replace(sp.Max, lambda *parts: folded(1, parts))
    return expr.replace(sp.Min, lambda *parts: folded(-1, parts))
