"""The one linear system behind every Newton step. For positive weights D it reads

    (K + 1/D)·t + dc = r + X·m,    Σt = s in each group,    dw = Σ tᵢxᵢ − m

where t changes the signed multipliers, dc the offsets, and m is by how much w exceeds Σ αᵢyᵢxᵢ.
With no group, dc = give·(Σt − s). It is factored in whichever of rows and columns are fewer.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from flint import arb_mat, ctx
from scipy.linalg import lapack

from svmqp.core.arithmetic import (
    UNIT,
    Vector,
    flint_entries,
    flint_matrix,
    is_rational,
    zeros_like,
)
from svmqp.core.clock import checkpoint
from svmqp.core.instance import Instance
from svmqp.core.memory import require_memory
from svmqp.core.space import Space
from svmqp.solvers.moments import moments

Inverse = Callable[[Vector], Vector]
Change = tuple[Vector, Vector, Vector]
System = Callable[[Vector, Vector, Vector | None], Change]


def factor_system(
    svm: Instance, D: Vector, *, bits: int | None = None, gram: Vector | None = None
) -> System:
    """Return a function from (r, s, m) to (t, dw, dc). `gram` is K, if it is at hand."""
    space, size = svm.space, min(svm.n, svm.space.width + 2)
    require_memory(24 * size**2, f"Newton's method on {size:,} rows", 'Use solver="smo".')
    if in_columns(space):
        return _by_columns(svm, D, bits)
    K = space.whole_gram() if gram is None else gram.copy()
    K.flat[:: svm.n + 1] += 1 / D
    inverse = definite_inverse(K + svm.give if svm.give else K, bits)
    units = np.array([inverse(member) for member in _members(svm)])
    pull = (
        definite_inverse(np.array([svm.sums(unit) for unit in units]), bits) if svm.groups else None
    )

    def solve(r: Vector, s: Vector, m: Vector | None) -> Change:
        t = inverse((r if m is None else r + space.scores(m)) + svm.give * s[0])
        dc = svm.give * (svm.sums(t) - s) if pull is None else pull(svm.sums(t) - s)
        t = t if pull is None else t - dc @ units
        return t, space.combine(t) if m is None else space.combine(t) - m, dc

    return solve


def in_columns(space: Space) -> bool:
    """Tell whether the system is smaller in (dw, dc) than in t."""
    return space.linear and space.n > space.width + 1


def _members(svm: Instance) -> list[Vector]:
    """Return, for each group, 1 on its rows and 0 elsewhere."""
    members = [zeros_like(svm.costs) for _ in svm.groups]
    for member, rows in zip(members, svm.groups, strict=True):
        member[rows] += 1
    return members


def factor_columns(
    svm: Instance, D: Vector, bits: int | None = None
) -> Callable[[Vector, Vector], tuple[Vector, Vector]]:
    """Return a function from the pulls on w and on the offsets to (dw, dc). Here D may be 0."""
    space, d = svm.space, svm.space.width
    H = moments(space, D)
    if len(svm.groups) > 1:
        border = np.array([space.combine(D * member) for member in _members(svm)])
        corner = np.where(np.eye(len(border), dtype=bool), svm.sums(D), svm.zero)
        H = np.block([[H[:d, :d], border.T], [border, corner]])
    elif svm.give:
        H[d, d] += 1 / svm.give
    elif not svm.groups:  # There is no b.
        H = H[:d, :d].copy()
    H.flat[: d * (len(H) + 1) : len(H) + 1] += 1
    inverse = definite_inverse(H, bits)

    def solve(on_w: Vector, on_offsets: Vector) -> tuple[Vector, Vector]:
        step = inverse(np.concatenate([on_w, on_offsets])[: len(H)])
        return step[:d], step[d:] if len(H) > d else svm.no_offsets

    return solve


def _by_columns(svm: Instance, D: Vector, bits: int | None) -> System:
    space, plane = svm.space, factor_columns(svm, D, bits)

    def solve(r: Vector, s: Vector, m: Vector | None) -> Change:
        weighted = D * r
        pull = space.combine(weighted)
        dw, dc = plane(pull if m is None else pull - m, svm.sums(weighted) - s)
        return D * (r - space.scores(dw) - svm.spread(dc)), dw, dc

    return solve


def definite_inverse(A: Vector, bits: int | None = None) -> Inverse:
    """Return r ↦ A⁻¹r. A rational system is solved to `bits` bits, or exactly if that is None."""
    if not is_rational(A):
        R, failed = lapack.dpotrf(A.T, lower=1, clean=0)
        if failed:  # Definite in theory, so rounding is to blame.
            R = lapack.dpotrf(A + np.diag(A.diagonal() * (64 * len(A) * UNIT)), lower=1)[0]
        return lambda r: lapack.dpotrs(R, r, lower=1)[0]
    matrix = flint_matrix(A)

    def inverse(r: Vector) -> Any:
        checkpoint()
        if bits is None:
            exact = matrix.solve(flint_matrix(r))
            checkpoint()
            return flint_entries(exact).ravel()
        with ctx.workprec(bits):
            balls = arb_mat(matrix).solve(arb_mat(flint_matrix(r)), algorithm="approx")
        return np.array([ball.mid().fmpq() for ball in balls.entries()])

    return inverse
