"""The SVM's primal, in general notation or with numbers. Nothing here knows its dual."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy as sp

from svmqp.core.machines import SVMProblem
from svmqp.core.unrounded import rational_instance
from svmqp.symbolic.statement import Constraint, Statement
from svmqp.symbolic.sums import Dot, Feature, Kernel, Row, Vector, i, normal, total, with_kernel

b = sp.Symbol("b", real=True)
C = sp.Symbol("C", positive=True)
w = Vector("w")
y = sp.IndexedBase("y")


@dataclass(frozen=True)
class Example:
    """One training row, or in general notation the i-th. `xi` is 0 under a hard margin."""

    index: sp.Expr
    label: sp.Expr
    product: sp.Expr
    cost: sp.Expr
    xi: sp.Expr
    alpha: sp.Expr
    mu: sp.Expr

    def margin(self) -> sp.Rel:
        """Return yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ."""
        return sp.Ge(self.label * (self.product + b), 1 - self.xi, evaluate=False)

    def constraint(self) -> Constraint:
        """Return the margin constraint in standard form."""
        return Constraint(self.margin().rhs - self.margin().lhs, self.alpha)


@dataclass(frozen=True)
class Primal:
    """Minimise ½‖w‖² + Σ costᵢ·ξᵢᵖ subject to each example's margin constraint.

    `w` is one vector, or its coordinates. `gram` gives each K(xᵢ, xⱼ) its number, and `rounded`
    says that those numbers stand for irrational or slightly indefinite ones.
    """

    loss: str
    w: tuple[sp.Symbol, ...]
    examples: tuple[Example, ...]
    gram: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    rounded: bool = False

    @property
    def general(self) -> bool:
        """Whether the one example stands for every row."""
        return bool(self.examples[0].index == i)

    def statement(self) -> Statement:
        """Return the problem in standard form."""
        norm = sp.Add(*(Dot(v, v) if v == w else v**2 for v in self.w))
        power = 2 if self.loss == "squared_hinge" else 1
        penalty = sp.Add(*(normal(total(e.cost * e.xi**power)) for e in self.examples))
        constraints = [example.constraint() for example in self.examples]
        if self.loss == "hinge":
            constraints += [Constraint(-example.xi, example.mu) for example in self.examples]
        slacks = [example.xi for example in self.examples if self.loss != "hard"]
        return Statement(norm / 2 + penalty, (*self.w, b, *slacks), tuple(constraints))

    def evaluated(self, expr: sp.Expr) -> sp.Expr:
        """Return `expr` expanded, with the kernel in place of inner products of features."""
        return with_kernel(normal(expr)).xreplace(self.gram)


def general_primal(loss: str, *, kernel: bool, weighted: bool) -> Primal:
    """Return the primal for any number of rows."""
    xi, alpha, mu, s = (sp.IndexedBase(name)[i] for name in ("xi", "alpha", "mu", "s"))
    product = Dot(w, Feature(Row(i)) if kernel else Row(i))
    slack = sp.S.Zero if loss == "hard" else xi
    return Primal(
        loss, (w,), (Example(i, y[i], product, C * s if weighted else C, slack, alpha, mu),)
    )


def numeric_primal(problem: SVMProblem) -> Primal:
    """Return the primal with the problem's numbers. Rows count from 0, and keep their numbers."""
    instance = rational_instance(problem, decimal=True)
    space: Any = instance.space
    indices = [sp.Integer(row) for row in problem.rows]
    vectors: tuple[sp.Symbol, ...] = (w,)
    gram = {}
    if space.linear:
        vectors = sp.symbols(f"w_1:{problem.d + 1}", real=True)
        products = [sp.Add(*map(sp.Mul, vectors, map(_rational, row))) for row in space.X]
    else:
        products = [Dot(w, Feature(Row(index))) for index in indices]
        K = space.gram(np.arange(instance.n), np.arange(instance.n))
        gram = {
            Kernel(Row(indices[row]), Row(indices[column])): _rational(
                K[min(row, column), max(row, column)]
            )
            for row, column in np.ndindex(K.shape)
        }
    examples = []
    for index, label, product, cost in zip(
        indices, instance.y, products, instance.costs, strict=True
    ):
        xi, alpha, mu = (sp.Symbol(f"{name}_{index}", real=True) for name in ("xi", "alpha", "mu"))
        slack = sp.S.Zero if problem.C is None else xi
        examples.append(
            Example(index, _rational(label), product, _rational(cost), slack, alpha, mu)
        )
    rounded = not space.linear and bool(space.entry_error or space.shift)
    return Primal(problem.penalty, vectors, tuple(examples), gram, rounded)


def _rational(value: Any) -> sp.Rational:
    return sp.Rational(int(value.numerator), int(value.denominator))
