"""The one linear system behind every Newton step. For positive weights D it reads

    (K + 1/D)·t + db = r + X·m,    Σt = s,    dw = Σ tᵢxᵢ − m

where t changes the signed multipliers, and m is by how much w exceeds Σ αᵢyᵢxᵢ. It is factored in
whichever of rows and columns are fewer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb_mat, ctx
from scipy.linalg import lapack

from svmqp.core.arithmetic import (
    UNIT,
    Scalar,
    Vector,
    flint_entries,
    flint_matrix,
    is_rational,
    zeros_like,
)
from svmqp.core.memory import require_memory
from svmqp.core.space import Space

Inverse = Callable[[Vector], Vector]
Change = tuple[Vector, Vector, Scalar]
System = Callable[[Vector, Scalar, Vector | None], Change]


def factor_system(
    space: Space, D: Vector, *, bits: int | None = None, gram: Vector | None = None
) -> System:
    """Return a function from (r, s, m) to (t, dw, db). `gram` is K, if it is at hand."""
    size = min(space.n, space.width)
    require_memory(24 * size**2, f"Newton's method on {size:,} rows", 'Use solver="smo".')
    if in_columns(space):
        return _by_columns(space, D, bits)
    rows = np.arange(space.n)
    K = space.gram(rows, rows) if gram is None else gram.copy()
    K.flat[:: space.n + 1] += 1 / D
    inverse = definite_inverse(K, bits)
    unit = inverse(zeros_like(D) + 1)

    def solve(r: Vector, s: Scalar, m: Vector | None) -> Change:
        t = inverse(r if m is None else r + space.scores(m))
        db = (t.sum() - s) / unit.sum()
        t = t - db * unit
        return t, space.combine(t) if m is None else space.combine(t) - m, db

    return solve


def in_columns(space: Space) -> bool:
    """Tell whether the system is smaller in (dw, db) than in t."""
    return space.linear and space.n > space.width + 1


def _by_columns(space: Space, D: Vector, bits: int | None) -> System:
    H = space.moments(D)
    H.flat[: -1 : len(H) + 1] += 1
    inverse = definite_inverse(H, bits)

    def solve(r: Vector, s: Scalar, m: Vector | None) -> Change:
        pull = space.combine(D * r)
        step = inverse(np.concatenate([pull if m is None else pull - m, [D @ r - s]]))
        return D * (r - space.scores(step[:-1]) - step[-1]), step[:-1], step[-1]

    return solve


def definite_inverse(A: Vector, bits: int | None = None) -> Inverse:
    """Return r ↦ A⁻¹r. A rational system is solved to `bits` bits, or exactly if that is None."""
    if not is_rational(A):
        R, failed = lapack.dpotrf(A.T, lower=1, clean=0)
        if failed:  # Definite in theory, so rounding is to blame.
            R = lapack.dpotrf(A + np.diag(A.diagonal() * (64 * len(A) * UNIT)), lower=1)[0]
        return lambda r: lapack.dpotrs(R, r, lower=1)[0]
    matrix = flint_matrix(A)
    if bits is None:
        return lambda r: flint_entries(matrix.solve(flint_matrix(r))).ravel()

    def inverse(r: Vector) -> Any:
        with ctx.workprec(bits):
            balls = arb_mat(matrix).solve(arb_mat(flint_matrix(r)), algorithm="approx")
        return np.array([ball.mid().fmpq() for ball in balls.entries()])

    return inverse
