"""A start for SMO on wide linear rows, where moving one multiplier costs only that row's entries.

Each point has one βᵢ = Σ αy over its rows, and w = Σβᵢxᵢ is kept up to date, so no kernel value is
ever formed. Moving one βᵢ breaks Σβ = 0, or else b = give·Σβ. So that equation is priced by b and
penalised with the weight ρ, and b takes a multiplier's step after each sweep over the points.
"""

import math

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Instance
from svmqp.core.matrix_space import MatrixSpace
from svmqp.solvers.compiling import compiled, row_arrays
from svmqp.solvers.native import estimated_gap, signed_box
from svmqp.solvers.protocol import Settings

# With fewer rows or columns than this, the rows are too alike for sweeps, or too few to matter.
FEWEST = 600
# Dense rows need fewer, but a column for every few of them. They may be copied, up to 256 MB.
FEWEST_DENSE_ROWS = 300
ROWS_PER_DENSE_COLUMN = 3
MOST_DENSE_ENTRIES = 2**25
# ρ, relative to the mean curvature. Much less lets a free b swing for ever when C is small.
PENALTY = 0.2
# At first each move overshoots the best value by this factor, as in successive over-relaxation.
# A ridge leaves less to gain by that.
RELAXATION, RIDGED_RELAXATION = 1.4, 1.15
# A problem that outlasts so many sweeps is ill-conditioned. Moves then fall a little short, and
# each sweep is followed by a step of Nesterov's momentum, which builds up over `LAG` sweeps.
PLAIN_SWEEPS = 45
DAMPING = 0.9
LAG = 6
# A row at a bound is set aside when it is this share of the last violation clear of moving.
SET_ASIDE = 0.5
# All rows come back each time the violation has fallen by this factor.
RECALL = 1000.0
# Sweeps crawl if they fall this share behind a pace that would end in so many visits to each row.
MOST_VISITS = 600
GRACE = 0.15
# The curvature of an empty row that has no other.
TINY = 1e-200
METHOD = "sweeps of one multiplier at a time, leaving smo's pairs only what remained"


def suits(svm: Instance) -> bool:
    """Tell whether the rows are linear, many and wide, with targets and at most one total."""
    space, n = svm.space, svm.space.base.n
    if not (space.linear and space.width > FEWEST and len(svm.groups) < 2 and svm.target_size):
        return False
    if space.is_sparse:
        return n > FEWEST
    wide = FEWEST_DENSE_ROWS < n <= ROWS_PER_DENSE_COLUMN * space.width
    return wide and space.entries <= MOST_DENSE_ENTRIES


class Sweeps:
    """The state of the method. One row of `table` is all that a move needs, in one trip to memory.

    Its columns are β, the targets for β > 0 and for β < 0, β's bounds, the ridge, the inverse of
    the curvature, and β as it was before the last step of momentum.
    """

    def __init__(self, svm: Instance, settings: Settings) -> None:
        points, start, (low, high, ridge) = svm.space.base, settings.start, signed_box(svm)
        self.svm, n, targets = svm, points.n, svm.y * svm.targets
        beta = np.zeros(n)
        if start is not None:
            beta = svm.space.folded(np.clip(start.alpha * svm.y, low, high))
        self.w = np.zeros(points.width) if start is None else points.combine(beta)
        assert isinstance(points, MatrixSpace)
        self.total, lengths = float(beta.sum()), points.norms_sq
        self.give = math.inf if svm.groups else float(svm.give)
        share = PENALTY if svm.groups else PENALTY / 2
        self.rho = min(share * float(lengths.mean() + ridge.mean()) or 1.0, self.give)
        self.b = float(start.b) if start is not None and self.give else 0.0
        inverse = 1 / (lengths + self.rho + ridge[:n] + TINY)
        columns = [beta, targets[:n], targets[-n:], low[-n:], high[:n], ridge[:n], inverse, beta]
        self.table, self.matrix = np.column_stack(columns), row_arrays(points.factor().features)
        self.rows, self.violation, self.count, self.age = np.arange(n), math.inf, 0, 0

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return np.asarray(np.maximum(np.resize(self.table[:, 0], self.svm.n) * self.svm.y, 0))

    def advance(self, active: int) -> int:
        """Sweep the first so many of `rows`, and return how many of them to visit again."""
        self.count += 1
        momentum = self.age / (self.age + LAG)
        factor = RIDGED_RELAXATION if self.svm.loss.ridged else RELAXATION
        if self.count > PLAIN_SWEEPS:
            factor = DAMPING
        arrays = *self.matrix, self.table, self.rows[:active], self.w
        numbers = self.b, self.rho, SET_ASIDE * self.violation, factor, momentum, self.count
        kept, violation, moved, onward = compiled(sweep)(*arrays, *numbers)
        self.age = self.age + 1 if onward and self.count > PLAIN_SWEEPS else 0
        self.b, self.total = self.b + self.rho * moved, self.total + moved
        excess = self.total - self.b / self.give if self.give else 0.0
        self.b += self.rho * excess
        self.violation = max(violation, abs(excess) * (self.rho if self.svm.groups else self.give))
        return int(kept)


def by_sweeps(svm: Instance, tol: float, most: int, settings: Settings) -> tuple[Vector, int, bool]:
    """Sweep until the KKT violation is `tol`. Return α, the rows visited, and if they crawled."""
    run, n, unit = Sweeps(svm, settings), svm.space.base.n, svm.target_size
    visits, active, mark, least = 0, n, math.inf, unit
    while visits < most and not settings.expired:
        kept, visits = run.advance(active), visits + active
        if active == n:
            if not run.violation > tol:
                break
            mark = run.violation
            if settings.progress:
                settings.progress(estimated_gap(svm, run.alpha, svm.shortfalls(run.w, run.b)))
        active = kept if kept and run.violation > max(tol, mark / RECALL) else n
        least = min(least, max(run.violation, tol))
        done = math.log(least / unit) / math.log(min(tol / unit, 0.5))
        if visits > MOST_VISITS * n * (GRACE + done):
            return run.alpha, visits, True
    return run.alpha, visits, False


def sweep(
    starts: Rows,
    columns: Rows,
    values: Vector,
    table: Vector,
    rows: Rows,
    w: Vector,
    b: float,
    rho: float,
    clear: float,
    factor: float,
    momentum: float,
    seed: int,
) -> tuple[int, float, float, bool]:
    """Move each row's β once, in a random order, and gather at the front those to visit again.

    Dense rows have no `columns`. With a `factor` under 1, the step of momentum comes first.
    Returns how many rows were gathered, the largest KKT violation that was met, the change in Σβ,
    and whether the moves kept to the direction of the momentum.
    """
    is_dense = len(columns) < len(values)

    def score(i: int) -> float:
        if is_dense:
            return float(values[starts[i] : starts[i + 1]] @ w)
        total = 0.0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * w[columns[k]]
        return total

    def move(i: int, beta: float) -> float:
        step, table[i, 0] = beta - table[i, 0], beta
        if is_dense:
            row = values[starts[i] : starts[i + 1]]
            for k in range(len(w)):
                w[k] += step * row[k]
        else:
            for k in range(starts[i], starts[i + 1]):
                w[columns[k]] += step * values[k]
        return float(step)

    kept, violation, moved, onward = 0, 0.0, 0.0, 0.0
    for place in range(len(rows)):
        i, seed = rows[place], (1664525 * seed + 1013904223) & 0xFFFFFFFF
        other = seed * (place + 1) >> 32
        rows[place], rows[other] = rows[other], i
    for i in rows[: len(rows) * (factor < 1)]:
        beta, before, table[i, 7] = table[i, 0], table[i, 7], table[i, 0]
        low, high = (0.0, table[i, 4]) if beta > 0 else (table[i, 3], 0.0)
        if momentum and low < beta < high:
            moved += move(i, min(max(beta + momentum * (beta - before), low), high))
    for place in range(len(rows)):
        i = rows[place]
        beta, above, below, low, high, ridge, inverse, before = table[i]
        f = score(i) + b + rho * moved + ridge * beta
        rises = beta > 0 or (beta == 0 and above + below > 2 * f)
        r, low, high = (above - f, 0.0, high) if rises else (below - f, low, 0.0)
        blocked = beta >= high if r > 0 else beta <= low
        if not blocked or abs(r) <= clear:
            rows[place], rows[kept], kept = rows[kept], i, kept + 1
        if not blocked:
            step = move(i, min(max(beta + factor * r * inverse, low), high))
            violation, moved = max(violation, abs(r)), moved + step
            onward += step * (beta + step - before)
    return kept, violation, moved, onward > 0
