"""A machine's derivation in SymPy. The mathematics is the engine's, and is only rewritten here."""

from dataclasses import dataclass
from functools import cached_property

import sympy as sp

from svmqp.symbolic.facts import Assignment
from svmqp.symbolic.sums import i, n, normal
from svmqp.symbolic.svm import RowNotation
from svmqp.textbook.algebra import Atom, Expr, Role, constant
from svmqp.textbook.functions import Proviso, replaced
from svmqp.textbook.machines import Variant, machine_primal
from svmqp.textbook.minimising import Least
from svmqp.textbook.primal import Restriction
from svmqp.textbook.working import work


@dataclass(frozen=True)
class Stationary:
    """∂L/∂`variable` is `slope`. Its zero gives the one symbol in `solved`, or is a constraint."""

    variable: sp.Expr
    slope: sp.Expr
    solved: Assignment


class SymbolicMachine:
    """One variant of a machine, in one notation."""

    def __init__(self, variant: Variant, notation: RowNotation) -> None:
        self.variant, self.notation = variant, notation
        self.working = work(machine_primal(variant))
        self.constraints = self.working.primal.constraints
        self.margins = [c for c in self.constraints if not c.floors]
        self.each = notation.each

    def variable(self, name: str) -> list[sp.Expr]:
        """Return a primal variable's entries, or none if the machine has no such variable."""
        return [
            e for x in self.working.primal.variables if x.name == name for e in self.each(x.expr)
        ]

    def objective_terms(self) -> list[sp.Expr]:
        """Return the primal objective's terms, in the order written."""
        return [self.notation.one(term) for term in self.working.primal.objective.summands()]

    def constraint_terms(self) -> list[sp.Expr]:
        """Return what each constraint adds to the Lagrangian."""
        terms = [weight * expr for c in self.constraints for weight, expr in self.pairs(c)]
        if self.notation.rows:
            return terms
        return [k * sp.Sum(term, (i, 1, n)) for k, term in (t.as_coeff_Mul() for t in terms)]

    def pairs(self, c: Restriction) -> list[tuple[sp.Expr, sp.Expr]]:
        """Return each row's multiplier, and what the constraint keeps at or below zero."""
        entries = self.notation.in_order if self.variant.tube and not c.floors else self.each
        return list(zip(self.each(c.multiplier.expr), entries(c.expr), strict=True))

    def relations(self, c: Restriction) -> list[sp.Rel]:
        """Return a constraint for each row, the way round that a textbook has it."""
        if self.variant.tube and not c.floors:
            pairs = zip(self.notation.in_order(c.left), self.each(c.right), strict=True)
            return [sp.Le(left, right, evaluate=False) for left, right in pairs]
        pairs = zip(self.each(c.left), self.each(c.right), strict=True)
        return [sp.Ge(right, left, evaluate=False) for left, right in pairs]

    @cached_property
    def alpha(self) -> list[sp.Expr]:
        """The dual's variables."""
        return [entry for c in self.margins for entry in self.each(c.multiplier.expr)]

    @cached_property
    def stationary(self) -> list[Stationary]:
        """The derivative of L in each primal variable."""
        return [entry for least in self.working.minima for entry in self._stationary(least)]

    @cached_property
    def solved(self) -> Assignment:
        """What stationarity says about variables and slack multipliers, in terms of α."""
        return {key: value for step in self.stationary for key, value in step.solved.items()}

    @cached_property
    def offsets(self) -> list[sp.Expr]:
        """The scalar variables that stationarity does not give, such as a free b."""
        linear = [m.variable for m in self.working.minima if m.minimiser is None]
        return [self.each(x.expr)[0] for x in linear if not x.shape]

    @cached_property
    def intercept(self) -> sp.Expr:
        """What a score adds to w·x."""
        one_class = self.variant.machine == "one_class"
        return -self.offsets[0] if one_class else sp.Add(*self.variable("b"))

    @cached_property
    def dual_objective(self) -> sp.Expr:
        """What the dual maximises."""
        return self.notation.one(self.working.dual.objective)

    @cached_property
    def dual_constraints(self) -> list[sp.Rel]:
        """The dual's constraints, each with its multipliers on the left."""
        return [relation for c in self.working.dual.conditions for relation in self._relations(c)]

    def tight(self, c: Restriction) -> list[sp.Expr]:
        """Return what is zero for a row that meets its constraint exactly, with α off its cap."""
        values: dict[Atom, Expr] = {}
        for least in self.working.minima:
            if (point := least.minimiser) is not None:
                values[least.variable] = point
            elif least.variable.shape:
                values[least.variable] = constant(0, least.variable.shape)
        return [self.notation.evaluated(e) for e in self.each(replaced(c.expr, values))]

    def free(self, values: Assignment) -> dict[sp.Expr, sp.Expr]:
        """Return each α that is strictly within its bounds, with what is then zero."""
        bounds = (c for c in self.dual_constraints if not c.is_Equality)
        held = {c.lhs for c in bounds if values[c.lhs] == c.rhs}
        zeros = (zero for c in self.margins for zero in self.tight(c))
        return {a: zero for a, zero in zip(self.alpha, zeros, strict=True) if a not in held}

    def equations(self, values: Assignment) -> list[sp.Expr]:
        """Return the linear equations in the offsets and the free α, each as what is zero."""
        free = self.free(values)
        held = {alpha: values[alpha] for alpha in self.alpha if alpha not in free}
        balances = (c.lhs - c.rhs for c in self.dual_constraints if c.is_Equality)
        sides = (side.xreplace(held) for side in (*(-zero for zero in free.values()), *balances))
        return [side for side in sides if side != 0]

    def _stationary(self, least: Least) -> list[Stationary]:
        prices = {c.price for c in least.conditions}
        moves = [m for m in self.working.dual.moves if m.spent and m.spent.price in prices]
        fixed = (moves[0].atom, moves[0].value) if moves else (least.variable, least.minimiser)
        variables, slopes = self.each(least.variable.expr), self._expanded(least.gradient)
        solved: list[Assignment] = [{} for _ in variables]
        if fixed[1] is not None:
            pairs = zip(self.each(fixed[0].expr), self._expanded(fixed[1]), strict=True)
            solved = [{key: value} for key, value in pairs]
        return [Stationary(*row) for row in zip(variables, slopes, solved, strict=True)]

    def _expanded(self, expr: Expr | None) -> list[sp.Expr]:
        return [] if expr is None else [normal(entry) for entry in self.each(expr)]

    def _relations(self, c: Proviso) -> list[sp.Rel]:
        varying = c.expr.only(Role.MULTIPLIER)
        side = 1 if varying.coefficient > 0 else -1
        relation = sp.Eq if c.kind == "zero" else sp.Ge if side > 0 else sp.Le
        left, right = self._expanded(varying * side), self._expanded((varying - c.expr) * side)
        return [relation(*pair, evaluate=False) for pair in zip(left, right, strict=True)]
