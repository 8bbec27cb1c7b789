"""SMO's inner loop: choose a pair of multipliers, and move both to their best values.

It works on signed multipliers βᵢ = αᵢyᵢ in [lowᵢ, highᵢ], whose sum stays fixed, and on the dual's
gradient rᵢ = yᵢ − (Kβ)ᵢ. The same function is interpreted for small jobs and compiled for large.
"""

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.solvers.compiling import allowance, compiled

Progress = tuple[int, int, int, float]


def move_pairs(
    K: Vector, beta: Vector, r: Vector, low: Vector, high: Vector, tol: float, most: int
) -> Progress:
    """Update `beta` and `r` in place, until the KKT violation is `tol` or `most` pairs have moved.

    The first row is the steepest that can rise. The second is the one that can fall and promises
    the largest gain, by the dual's exact curvature along the pair. Returns the number of steps,
    the last pair, and the violation, which is −1 if the dual is unbounded.
    """
    n, steps, i, j = len(r), 0, -1, -1
    diagonal, gains = np.diag(K).copy(), np.empty(n)
    flat = 1e-14 * np.abs(diagonal).max() + 1e-200
    blocked_up = np.where(beta < high, 0.0, np.inf)
    blocked_down = np.where(beta > low, 0.0, np.inf)
    while True:
        top, bottom, first = -np.inf, np.inf, -1
        for k in range(n):
            if r[k] - blocked_up[k] > top:
                top, first = r[k] - blocked_up[k], k
            if r[k] + blocked_down[k] < bottom:
                bottom = r[k] + blocked_down[k]
        if not top - bottom > tol or steps >= most:
            return steps, i, j, max(top - bottom, 0.0)

        # The gains are stored first, since a loop without a choice in it compiles to vector code.
        i, row, own, best = first, K[first], diagonal[first], 0.0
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


def optimise_block(
    K: Vector, beta: Vector, r: Vector, low: Vector, high: Vector, tol: float, most: int
) -> Progress:
    """Run `move_pairs`, compiled once the process has done enough to make that worthwhile."""
    n = len(r)
    if n * n > allowance.left or allowance.is_spent():
        progress: Progress = compiled(move_pairs)(K, beta, r, low, high, float(tol), most)
        return progress
    progress = move_pairs(K, beta, r, low, high, tol, min(most, allowance.left // n))
    allowance.left -= n * progress[0]
    return progress
