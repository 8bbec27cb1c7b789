"""The engine's matrices as a machine's sums over rows, in general notation or with numbers."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import sympy as sp

from svmqp.core.arithmetic import rational as exactly
from svmqp.core.problem import Problem
from svmqp.core.unrounded import rational_instance
from svmqp.symbolic.ordering import Written
from svmqp.symbolic.sums import (
    INDICES,
    Dot,
    Feature,
    KernelValue,
    Row,
    Vector,
    n,
    normal,
    with_kernel,
)
from svmqp.textbook.algebra import Atom, Expr, Role, Symbol
from svmqp.textbook.arranging import arranged
from svmqp.textbook.machines import FEATURES, ROWS


@dataclass(frozen=True)
class RowNotation:
    """How rows and features are written.

    Attributes
    ----------
    kernel
        Whether each row is mapped to features.
    rows
        The number of each row, or None for the i-th of n.
    data
        With numbers, each parameter's value, or its value for each row. "X" is left out under a
        kernel, and `gram` then gives each K(xᵢ, xⱼ).
    rounded
        Whether those values stand for irrational or slightly indefinite ones.
    """

    kernel: bool
    rows: Sequence[sp.Integer] | None = None
    data: dict[str, Any] = field(default_factory=dict)
    gram: dict[sp.Expr, sp.Expr] = field(default_factory=dict)
    rounded: bool = False

    def each(self, expr: Expr) -> list[sp.Expr]:
        """Return a scalar, or a vector's entries as far as they are written out."""
        return [self._at(expr, place, ()) for place in self._places(expr.shape, ())]

    def in_order(self, expr: Expr) -> list[sp.Expr]:
        """Return the entries as `each` does, with their terms in the order written."""
        rows = zip(*map(self.each, arranged(expr)), strict=True)
        return [Written(*terms) for terms in rows] if not self.rows else self.each(expr)

    def one(self, expr: Expr) -> sp.Expr:
        """Return a scalar, expanded and with the kernel in place of inner products."""
        return self.evaluated(self._at(expr, None, ()))

    def evaluated(self, expr: sp.Expr) -> sp.Expr:
        """Return `expr` expanded, with the kernel in place of inner products of features."""
        return with_kernel(normal(expr)).xreplace(self.gram)

    def _places(self, shape: tuple[int, ...], taken: tuple[Any, ...]) -> Sequence[Any]:
        if shape == (ROWS,):
            return self.rows or [next(index for index in INDICES if index not in taken)]
        written_out = shape == (FEATURES,) and "X" in self.data
        return range(len(next(iter(self.data["X"].values())))) if written_out else [None]

    def _at(self, expr: Expr, place: Any, taken: tuple[Any, ...]) -> sp.Expr:
        terms = []
        for term in arranged(expr):
            factors = [self._atom(a, place, (*taken, place)) ** p for a, p in term.factors()]
            terms.append(sp.Mul(rational(term.coefficient), *factors))
        return sp.Add(*terms)

    def _atom(self, atom: Atom, place: Any, taken: tuple[Any, ...]) -> sp.Expr:
        if isinstance(atom, Symbol):
            return self._symbol(atom, place)
        inner = atom.args[-1]
        if atom.op == "group" and not self.rows and _is_pair(inner):
            first, second = sorted(inner.summands(), key=lambda term: term.atoms[0].order)
            pair = (self._at(term / first.coefficient, place, taken) for term in (first, second))
            return rational(first.coefficient) * Written(*pair)
        if atom.op in {"group", "square"}:
            return self._at(inner, place, taken) ** (2 if atom.op == "square" else 1)
        places = self._places(inner.shape, taken)
        if atom.op == "total" and places == [None]:
            sides = [a.expr for a in inner.atoms] if inner.atoms[1:] else inner.atoms[0].args * 2
            return Dot(*(self._at(side, None, taken) for side in sides))
        terms = [self._at(inner, k, taken) for k in places]
        if atom.op == "matmul" and places == [None]:
            return Dot(terms[0], self._row(place, None))
        if atom.op == "matmul":
            pairs = [(place, k) if atom.shape == (ROWS,) else (k, place) for k in places]
            terms = [term * self._row(*pair) for term, pair in zip(terms, pairs, strict=True)]
        if self.rows:
            return sp.Add(*terms)
        weight, summand = terms[0].as_coeff_Mul()
        return weight * sp.Sum(summand, (places[0], 1, n))

    def _row(self, row: Any, feature: int | None) -> sp.Expr:
        if feature is not None:
            return self.data["X"][row][feature]
        return Feature(Row(row)) if self.kernel else Row(row)

    def _symbol(self, symbol: Symbol, place: Any) -> sp.Expr:
        name = symbol.name
        if symbol.role == Role.DATA and self.rows:
            return self.data[name][place] if symbol.shape else self.data[name]
        if not symbol.shape:
            assumed = (
                {"positive": True}
                if symbol.role == Role.DATA and name != "epsilon"
                else {"real": True}
            )
            return n if name == "n" else sp.Symbol(name, **assumed)
        if symbol.shape == (FEATURES,):
            return Vector(name) if place is None else sp.Symbol(f"{name}_{place + 1}", real=True)
        if not self.rows:
            return sp.IndexedBase(name)[place]
        stem = name.rstrip("*")
        return sp.Symbol(f"{stem}_{place}{name[len(stem) :]}", real=True)


def with_numbers(problem: Problem, first_row: int) -> RowNotation:
    """Return the notation in a problem's numbers. Rows keep their places among the input's."""
    stated = rational_instance(problem, decimal=True).stated()
    space: Any = stated.points
    rows = [sp.Integer(row + first_row) for row in problem.rows]

    def by_row(values: Any) -> dict[sp.Integer, Any]:
        return dict(zip(rows, np.vectorize(rational, otypes=[object])(values), strict=True))

    # Each row's own C goes into sᵢ.
    data: dict[str, Any] = {"y": by_row(stated.y), "s": by_row(stated.costs), "C": sp.S.One}
    scaling = exactly(problem.intercept_scaling, decimal=True)
    scalars = {"epsilon": stated.epsilon, "nu": problem.nu, "kappa": scaling}
    data |= {name: rational(value) for name, value in scalars.items()}
    if space.linear:
        return RowNotation(False, rows, data | {"X": by_row(space.X)})
    K = space.gram(np.arange(len(rows)), np.arange(len(rows)))
    gram = {
        KernelValue(Row(rows[row]), Row(rows[column])): rational(
            K[min(row, column), max(row, column)]
        )
        for row, column in np.ndindex(K.shape)
    }
    return RowNotation(True, rows, data, gram, bool(space.entry_error or space.shift))


def opened(expr: sp.Expr) -> sp.Expr:
    """Return `expr` with ordinary sums for those that were kept as written."""
    return expr.replace(Written, sp.Add)


def _is_pair(expr: Expr) -> bool:
    """Whether this is α ± α*, which a textbook keeps together."""
    return len(expr.atoms) == 2 and all(
        a.op == "symbol" and a.role == Role.MULTIPLIER for a in expr.atoms
    )


def rational(value: Any) -> sp.Rational:
    """Return any exact number as SymPy's."""
    return sp.Rational(int(value.numerator), int(value.denominator))
