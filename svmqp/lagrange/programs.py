"""Programs made from a program: its dual, its rays, and tighter or magnified copies.

Each is again a `ConicProgram`, so one routine solves them all and one finds their exact points.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.check.conic.cones import Batch, Kind
from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import floats, rationals
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.cones import cone_of

# A magnified inequality with more slack than this is given this much, which spares the solver.
FAR = 1e6


def curved_columns(program: ConicProgram) -> Array:
    """Return the columns that P uses."""
    return np.flatnonzero(np.diff(program.P.indptr))


def dual_of(program: ConicProgram) -> ConicProgram:
    """Return: minimise ½wᵀPw + bᵀz − r subject to Pw + q − Aᵀz = 0 and z ∈ K*.

    The unknowns are w on the `curved_columns`, then z. The equations come first among the rows,
    and their multiplier is −u.
    """
    curved, (m, n) = curved_columns(program), program.A.shape
    P, pick = program.P[:, curved], sp.eye_array(m, len(curved) + m, k=len(curved), format="csr")
    parts = [(linear_batch(Kind.ORIGIN, np.arange(n)), sp.hstack([P, -program.A.T]))]
    for batch in program.cones:
        if batch.kind is not Kind.ORIGIN:
            order, factor = cone_of(batch).twist()
            lines = (
                sp.diags_array(factor.ravel().astype(float)) @ pick[batch.rows[:, order].ravel()]
            )
            parts.append((batch, lines))
        if batch.kind is Kind.SEMIDEFINITE:
            side = math.isqrt(batch.rows.shape[1])
            square, (i, j) = batch.rows.reshape(-1, side, side), np.triu_indices(side, 1)
            skew = pick[square[:, i, j].ravel()] - pick[square[:, j, i].ravel()]
            parts.append((linear_batch(Kind.ORIGIN, np.arange(skew.shape[0])), skew))
    A, cones = _stacked(parts)
    square = sp.block_diag([P[curved], sp.csr_array((m, m))], format="csr")
    q, b = np.append(np.zeros(len(curved)), program.b), np.pad(program.q, (0, A.shape[0] - n))
    return ConicProgram(square, q, -program.r, A, b, cones)


def contradictions_of(program: ConicProgram) -> ConicProgram:
    """Return the program whose points are the z ∈ K* with Aᵀz = 0 and bᵀz ≤ −1."""
    flat = replace(program, P=sp.csr_array(program.P.shape), q=0 * program.q, r=0.0)
    dual = dual_of(flat)
    last = linear_batch(Kind.HALF_LINE, np.array([len(dual.b)]))
    A = sp.vstack([dual.A, sp.csr_array(-dual.q[None])], format="csr")
    return ConicProgram(dual.P, 0 * dual.q, 0.0, A, np.append(dual.b, -1), [*dual.cones, last])


def restricted(program: ConicProgram, rows: Array) -> ConicProgram:
    """Keep the marked rows, which must be whole cones."""
    place, kept = np.cumsum(rows) - 1, (batch.within(rows) for batch in program.cones)
    cones = [replace(batch, rows=place[batch.rows]) for batch in kept if batch.rows.size]
    return replace(program, A=program.A[rows], b=program.b[rows], cones=cones)


def tightened(program: ConicProgram, near: Array, depth: float) -> ConicProgram:
    """Move each curved cone inwards by `depth`, relative to its coordinates at the point `near`."""
    sizes, b = np.abs(program.A @ near + program.b), program.b.copy()
    least = min(sizes.max(initial=0), 1) or 1
    for batch in program.cones:
        if not batch.is_linear:
            own = np.maximum(sizes[batch.rows].max(axis=1, keepdims=True), least)
            b[batch.rows] -= depth * own * batch.inward
    return replace(program, b=b)


def magnified(program: ConicProgram, centre: Array, factor: float) -> ConicProgram:
    """Return the program in δ = factor·(u − centre), which has the same multipliers.

    Its constants are computed exactly, so a solver sees digits that it lost the first time.
    """
    u = rationals(centre)
    q, b = floats(program.exact_P @ u + rationals(program.q)), factor * floats(program.slack(u))
    if factor > 1:
        b = np.where(program.linear & ~program.equalities, np.minimum(b, FAR), b)
    return replace(program, P=program.P / factor, q=q, r=0.0, b=b)


def linear_batch(kind: Kind, rows: Array) -> Batch:
    """Return equalities or inequalities on these rows."""
    return Batch(kind, rows[:, None], np.zeros((len(rows), 0)))


def _stacked(parts: list[tuple[Batch, Any]]) -> tuple[Any, list[Batch]]:
    """Stack matrices that each hold one batch's rows, cone after cone."""
    cones, start = [], 0
    for batch, _ in parts:
        if batch.rows.size:
            rows = start + np.arange(batch.rows.size).reshape(batch.rows.shape)
            cones.append(replace(batch, rows=rows))
            start += rows.size
    return sp.vstack([matrix for _, matrix in parts], format="csr"), cones
