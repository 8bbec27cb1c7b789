"""Solve a small convex quadratic programme in rationals, by the criss-cross method.

This keeps a derivation's answer independent of the solvers. What it returns is only a proposal,
which the caller checks against the derived KKT conditions.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import sympy as sp
from flint import fmpq, fmpq_mat

from svmqp.errors import NotConvexError
from svmqp.symbolic.facts import Point


def minimise(objective: sp.Expr, floors: Sequence[sp.Expr], x: Sequence[sp.Symbol]) -> Point | None:
    """Minimise a quadratic over x ≥ 0 and affine `floors` ≥ 0. None means no minimum exists."""
    polynomial = sp.Poly(objective, *x)
    gradient = _rows([polynomial.diff(symbol).as_expr() for symbol in x], x)
    curvature = fmpq_mat((-gradient[:, :-1]).tolist()).charpoly()
    if any(term < 0 for term in curvature.coeffs()):
        raise NotConvexError(
            "The kernel matrix is not positive semidefinite where Σ αᵢyᵢ = 0, so the problem has "
            "no Lagrangian dual of this form. Use a kernel such as rbf or poly."
        )
    walls = _rows(floors, x)
    table = np.block(
        [
            [gradient[:, :-1], -walls[:, :-1].T, gradient[:, -1:]],
            [walls[:, :-1], np.full((len(walls), len(walls)), fmpq(0)), walls[:, -1:]],
        ]
    )
    values = _complementary(table)
    if values is None:
        return None
    return {s: sp.Rational(int(v.p), int(v.q)) for s, v in zip(x, values, strict=False)}


def _rows(expressions: Sequence[sp.Expr], x: Sequence[sp.Symbol]) -> Any:
    """Return the coefficients of affine expressions, with the constant last."""
    tables = [sp.expand(expr).as_coefficients_dict() for expr in expressions]
    entries = [[sp.S(table.get(key, 0)) for key in (*x, sp.S.One)] for table in tables]
    return np.array([[fmpq(entry.p, entry.q) for entry in row] for row in entries], dtype=object)


def _complementary(table: Any) -> list[Any] | None:
    """Find z ≥ 0 with s = Mz + q ≥ 0 and z·s = 0, from the table [M, q] with M semidefinite."""
    exchanged = np.zeros(len(table), dtype=bool)
    while (negative := np.flatnonzero(table[:, -1] < 0)).size:
        k = negative[0]
        raising = np.flatnonzero(table[k, :-1] > 0)
        if not raising.size:
            return None
        j = k if table[k, k] > 0 else raising[0]
        _pivot(table, k, j)
        if j != k:
            _pivot(table, j, k)
            table[[k, j]] = table[[j, k]]
            table[:, [k, j]] = table[:, [j, k]]
        exchanged[list({k, j})] ^= True
    return [
        value if basic else fmpq(0) for value, basic in zip(table[:, -1], exchanged, strict=True)
    ]


def _pivot(table: Any, row: int, column: int) -> None:
    """Exchange the dependent variable of `row` for the independent one of `column`."""
    solved = -table[row] / table[row, column]
    solved[column] = 1 / table[row, column]
    weights = table[:, column].copy()
    table[:, column] = fmpq(0)
    table += np.outer(weights, solved)
    table[row] = solved
