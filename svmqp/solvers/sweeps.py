"""A start for SMO on wide sparse rows, where moving one multiplier costs only that row's entries.

Moving one βᵢ = αᵢyᵢ breaks Σβ = 0. So that constraint is priced by b and penalised by ½ρ(Σβ)²,
and b takes a multiplier's step after each sweep over the rows. w = Σβᵢxᵢ is kept up to date, so no
kernel value is ever formed. With no group, ρ is the give, and b = ρΣβ needs no such step.
"""

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Instance
from svmqp.core.matrix_space import squared_norms
from svmqp.solvers.compiling import compiled
from svmqp.solvers.native import estimated_gap, signed_box
from svmqp.solvers.protocol import Settings

# With fewer rows or columns than this, the rows are too alike for sweeps, or too few to matter.
FEWEST = 600
# ρ, relative to the mean ‖xᵢ‖². Much less lets b swing for ever when C is small.
PENALTY = 0.2
# Each move overshoots the best value by this factor, as in successive over-relaxation.
RELAXATION = 1.4
# A row at a bound is set aside when it is this share of the last violation clear of moving.
SET_ASIDE = 0.3
# All rows come back each time the violation has fallen by this factor.
RECALL = 1000.0
# After this many visits for each row, sweeps are taken to be crawling.
MOST_VISITS = 600
# The curvature of an empty row that has no other.
TINY = 1e-200
METHOD = "sweeps of one multiplier at a time, leaving smo's pairs only what remained"


def suits(svm: Instance) -> bool:
    """Tell whether the rows are sparse, many and wide, with targets and at most one total."""
    wide = svm.space.is_sparse and min(svm.n, svm.space.width) > FEWEST
    return wide and len(svm.groups) < 2 and bool(svm.target_size)


def by_sweeps(svm: Instance, tol: float, most: int, settings: Settings) -> tuple[Vector, int]:
    """Sweep until the KKT violation is `tol`. Return α, and how many rows were visited."""
    X, y, start, (low, high, ridge) = svm.X, svm.y, settings.start, signed_box(svm)
    beta = np.zeros(svm.n) if start is None else np.clip(start.alpha * y, low, high)
    w, total, lengths = svm.space.combine(beta), float(beta.sum()), squared_norms(X)
    rho, b = float(svm.give), float(svm.give) * total
    if svm.groups:
        rho, b = PENALTY * float(lengths.mean()) or 1.0, 0.0 if start is None else float(start.b)
    # One row of this table is all that a move needs, so it takes one trip to memory.
    table = np.column_stack([beta, y * svm.targets, low, high, ridge, lengths + rho + ridge + TINY])
    beta, matrix = table[:, 0], (_unsigned(X.indptr), _unsigned(X.indices), X.data)
    rows, random = np.arange(svm.n), np.random.default_rng(0)
    visits, violation, mark = 0, np.inf, np.inf
    while visits < min(most, MOST_VISITS * svm.n) and not settings.expired:
        random.shuffle(rows)
        clear, visits = SET_ASIDE * violation, visits + len(rows)
        kept, violation, b, total = compiled(sweep)(*matrix, table, rows, w, b, total, rho, clear)
        if svm.groups:
            b, violation = b + rho * total, max(violation, rho * abs(total))
        if len(rows) == svm.n:
            if not violation > tol:
                break
            mark = violation
            if settings.progress:
                settings.progress(estimated_gap(svm, abs(beta), svm.shortfalls(w, b)))
        rows = rows[:kept] if kept and violation > max(tol, mark / RECALL) else np.arange(svm.n)
    return abs(beta), visits


def sweep(
    starts: Rows,
    columns: Rows,
    values: Vector,
    table: Vector,
    rows: Rows,
    w: Vector,
    b: float,
    total: float,
    rho: float,
    clear: float,
) -> tuple[int, float, float, float]:
    """Move each row's β once, in place, and gather at the front of `rows` those to visit again.

    Returns how many those are, the largest KKT violation that was met, b and Σβ.
    """
    kept, violation = 0, 0.0
    for i in rows:
        beta, target, low, high, ridge, curvature = table[i]
        r = target - b - ridge * beta
        for k in range(starts[i], starts[i + 1]):
            r -= values[k] * w[columns[k]]
        blocked = beta >= high if r > 0 else beta <= low
        if not blocked or abs(r) <= clear:
            rows[kept], kept = i, kept + 1
        if blocked:
            continue
        table[i, 0] = min(max(beta + RELAXATION * r / curvature, low), high)
        step = table[i, 0] - beta
        for k in range(starts[i], starts[i + 1]):
            w[columns[k]] += step * values[k]
        violation, b, total = max(violation, abs(r)), b + rho * step, total + step
    return kept, violation, b, total


def _unsigned(indices: Rows) -> Rows:
    """Compiled code need not test these for counting from the end."""
    return indices.view(f"u{indices.itemsize}")
