"""Changes of units that make a program easier for a float solver, and leave its cones alone."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from svmqp.check.conic.cones import Kind
from svmqp.check.conic.program import ConicProgram
from svmqp.lagrange.arrays import Array

# Units are rounded to powers of two, so their logarithms need no more accuracy than this.
FIT_TOLERANCE = 1e-3
# No unit is further from 1 than this power of two, so that the data stay within float64's range.
LARGEST_EXPONENT = 300
# An exponential cone is balanced within these factors. A far smaller z is a term that has died out.
FACTORS = (1e-8, 1e12)


@dataclass(frozen=True, eq=False)
class Equilibration:
    """Powers of two: each row is multiplied by its own, u is counted in `columns`, f in `cost`."""

    rows: Array
    columns: Array
    cost: float = 1.0

    def applied(self, program: ConicProgram) -> ConicProgram:
        """Return the program in these units."""
        P = _scaled(program.P, self.columns / self.cost, self.columns)
        A, q = _scaled(program.A, self.rows, self.columns), self.columns * program.q / self.cost
        return replace(program, P=P, q=q, r=program.r / self.cost, A=A, b=self.rows * program.b)


def units_of(program: ConicProgram, *, matrix_only: bool = False) -> Equilibration:
    """Return the units in which the logarithms of the data are least, in the sense of squares.

    The rows of a cone share one unit, which keeps its points inside. With `matrix_only` A alone
    counts, and each row has its own.
    """
    (m, n), A, P = program.A.shape, program.A.tocoo(), program.P.diagonal()
    row, column, cost = np.arange(m), m + np.arange(n), np.full(n, m + n)
    for batch in () if matrix_only else program.cones:
        row[batch.rows] = batch.rows[:, :1]
    terms: list[tuple[Array, ...]] = [(A.data, row[A.row], column[A.col])]
    if not matrix_only:
        terms += [(program.b, row), (program.q, column, cost), (P, column, column, cost)]
    fit = sp.vstack([_incidence(m + n + 1, *term) for term in terms], format="csr")
    logs = np.concatenate([np.log2(np.abs(values[values != 0])) for values, *_ in terms])
    best = lsqr(fit, -logs, atol=FIT_TOLERANCE, btol=FIT_TOLERANCE)[0]
    powers = np.exp2(best.round().clip(-LARGEST_EXPONENT, LARGEST_EXPONENT))
    return Equilibration(powers[row], powers[column], 1 / powers[-1])


def boosted(program: ConicProgram, u: Array) -> tuple[ConicProgram, Any]:
    """Balance the curved cones at u. Also return the map of the rows, which keeps each cone.

    cvxpy writes ‖x‖² ≤ t as ‖(1 − t, 2x)‖ ≤ 1 + t, which loses as many digits as t is far from 1.
    A hyperbolic rotation of the first two coordinates makes that ‖(√t − t/√t, 2x)‖ ≤ √t + t/√t.
    Likewise y·exp(x/y) ≤ z is unchanged if z is divided by k and y·log k is taken from x.
    """
    s, m = program.A @ u + program.b, len(program.b)
    T = sp.eye_array(m, format="csr")
    for batch in program.cones:
        if batch.kind is Kind.SECOND_ORDER and batch.rows.shape[1] > 2:
            i, j = batch.rows[:, 0], batch.rows[:, 1]
            inside = s[i] > np.abs(s[j])
            i, j = i[inside], j[inside]
            angle = np.log((s[i] - s[j]) / (s[i] + s[j])) / 2
            entries = np.concatenate([np.cosh(angle) - 1] * 2 + [np.sinh(angle)] * 2)
            T = T + sp.csr_array((entries, (np.r_[i, j, i, j], np.r_[i, j, j, i])), shape=(m, m))
        if batch.kind is Kind.EXPONENTIAL:
            x, y, z = batch.rows[(s[batch.rows[:, 1:]] > 0).all(axis=1)].T
            k = np.clip(s[z] / s[y], *FACTORS)
            T = T + sp.csr_array((np.r_[-np.log(k), 1 / k - 1], (np.r_[x, z], np.r_[y, z])), (m, m))
    return replace(program, A=sp.csr_array(T @ program.A), b=T @ program.b), T


def _scaled(matrix: Any, rows: Array, columns: Array) -> Any:
    data = matrix.data * np.repeat(rows, np.diff(matrix.indptr)) * columns[matrix.indices]
    return sp.csr_array((data, matrix.indices.copy(), matrix.indptr.copy()), shape=matrix.shape)


def _incidence(width: int, values: Array, *units: Array) -> Any:
    """Return a row for each value that is not 0, which adds up the units that multiply it."""
    columns = np.column_stack(units)[values != 0]
    starts = np.arange(len(columns) + 1) * len(units)
    return sp.csr_array((np.ones(columns.size), columns.ravel(), starts), (len(columns), width))
