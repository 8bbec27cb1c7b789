"""SMO's inner loop: choose a pair of multipliers, and move both to their best values.

It works on signed multipliers βᵢ = αᵢyᵢ in [lowᵢ, highᵢ], whose sum stays fixed in each group, and
on the dual's gradient rᵢ = yᵢ·targetᵢ − (Kβ)ᵢ. The same function is interpreted for small jobs and
compiled for large, and gives the same numbers either way.
"""

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.solvers.compiling import allowance, compiled

Progress = tuple[int, int, int, float]


def move_pairs(
    K: Vector,
    beta: Vector,
    r: Vector,
    low: Vector,
    high: Vector,
    group: Vector,
    scratch: Vector,
    tol: float,
    most: int,
) -> Progress:
    """Update `beta` and `r` in place, until the KKT violation is `tol` or `most` pairs have moved.

    In the group that is furthest from optimal, the first row is the steepest that can rise. The
    second is the one that can fall and promises the largest gain, by the dual's exact curvature
    along the pair. Returns the number of steps, the last pair, and the violation, which is −1 if
    the dual is unbounded.
    """
    n, steps, i, j, groups = len(r), 0, -1, -1, len(scratch) - 1
    diagonal, gains = scratch[groups, 0], scratch[groups, 1]
    for k in range(n):
        diagonal[k] = K[k, k]
        for g in range(groups):
            scratch[g, 0, k] = 0.0 if group[k] == g and beta[k] < high[k] else np.inf
            scratch[g, 1, k] = 0.0 if group[k] == g and beta[k] > low[k] else np.inf
    while True:
        violation, first = 0.0, -1
        for g in range(groups):
            blocked_up, blocked_down = scratch[g, 0], scratch[g, 1]
            top, bottom, steepest = -np.inf, np.inf, -1
            for k in range(n):
                if r[k] - blocked_up[k] > top:
                    top, steepest = r[k] - blocked_up[k], k
                if r[k] + blocked_down[k] < bottom:
                    bottom = r[k] + blocked_down[k]
            if top - bottom > violation:
                violation, first = top - bottom, steepest
        if not violation > tol or steps >= most:
            return steps, i, j, violation
        top, g = r[first], group[first]
        blocked_up, blocked_down = scratch[g, 0], scratch[g, 1]

        # The gains are stored first, since a loop without a choice in it compiles to vector code.
        i, row, own, best = first, K[first], diagonal[first], 0.0
        flat = 1e-14 * abs(own) + 1e-200
        for k in range(n):
            drop = max(top - r[k] - blocked_down[k], 0.0)
            gains[k] = drop * drop / max(own + diagonal[k] - 2 * row[k], flat)
        for k in range(n):
            if gains[k] > best:
                best, j = gains[k], k
        if best == 0:
            return steps, i, j, 0.0

        curvature = max(own + diagonal[j] - 2 * row[j], flat)
        rise, fall = high[i] - beta[i], beta[j] - low[j]
        if curvature <= flat and min(rise, fall) == np.inf:
            return steps, i, j, -1.0
        step = min((top - r[j]) / curvature, rise, fall)
        beta[i] = high[i] if step == rise else beta[i] + step
        beta[j] = low[j] if step == fall else beta[j] - step
        other = K[j]
        for k in range(n):
            r[k] -= step * (row[k] - other[k])
        for k in (i, j):
            blocked_up[k] = 0.0 if beta[k] < high[k] else np.inf
            blocked_down[k] = 0.0 if beta[k] > low[k] else np.inf
        steps += 1


def scratch_for(group: Vector) -> Vector:
    """Return working space for `move_pairs`: two rows for each group, and two more.

    Making arrays in the loop itself would take Numba longer to compile than all the rest of it.
    """
    return np.empty((int(group.max()) + 2, 2, len(group)))


def optimise_block(K: Vector, *state: Vector, tol: float, most: int) -> Progress:
    """Run `move_pairs`, compiled once the process has done enough to make that worthwhile."""
    steps, n = 0, len(K)
    state += (scratch_for(state[-1]),)
    if allowed := allowance.steps(n):
        steps, i, j, violation = move_pairs(K, *state, tol, min(most, allowed))  # type: ignore[call-arg,arg-type]
        allowance.spend(n * steps)
        if steps == most or not violation > tol:
            return steps, i, j, violation
    more, i, j, violation = compiled(move_pairs)(K, *state, float(tol), most - steps)
    return steps + more, i, j, violation
