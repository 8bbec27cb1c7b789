"""Random LPs and QPs whose solution is chosen first, in units of any size."""

from fractions import Fraction

import cvxpy as cp
import numpy as np


def planted(seed, *, decades=0, style="constraints", quadratic=True):
    """Return a problem set to its exact solution, its variable, and each entry's unit.

    Every variable, row and the objective gets its own unit, up to 10^±decades.
    """
    rng = np.random.default_rng(seed)
    n, m = 6, 7
    unit, row, cost = (10.0 ** rng.uniform(-decades, decades, size) for size in (n, m, None))
    best = np.r_[0, 0, rng.uniform(0.5, 2, n - 2)]
    G, R = rng.normal(size=(m, n)), rng.normal(size=(n, n)) * quadratic
    alpha, floor = np.r_[rng.uniform(0.5, 2, 4), 0, 0, 0], np.r_[1, 2, np.zeros(n - 2)]
    h = G @ best + (alpha == 0)
    q = floor - R.T @ R @ best - G.T @ alpha
    x = cp.Variable(n, name="x", nonneg=style == "attribute")
    objective = cost * (q / unit) @ x + cost * cp.sum_squares(R / unit @ x) / 2
    constraints = [(row[:, None] * G / unit) @ x <= row * h]
    constraints[0].save_dual_value(cost * alpha / row)
    if style == "constraints":
        constraints.append(x >= 0)
        constraints[1].save_dual_value(cost * floor / unit)
    if style == "kink":
        objective += 3 * cost * (1 / unit) @ cp.neg(x)
    x.value = best * unit
    return cp.Problem(cp.Minimize(objective), constraints), x, unit


def exactly_planted(seed, *, quadratic=True, bits=12, far=2**24):
    """Return a problem whose data float64 holds exactly, its optimum, and its solution.

    Every unit is a power of two up to 2^±bits, and the solution lies up to `far` from the origin.
    """
    rng = np.random.default_rng(seed)
    n, m = 5, 8
    unit, row, cost = (2.0 ** rng.integers(-bits, bits + 1, size) for size in (n, m, None))
    best = rng.integers(-far, far, n)
    G, R = rng.integers(-5, 6, (m, n)), rng.integers(-3, 4, (n - seed % 2, n)) * quadratic
    alpha = np.r_[rng.integers(1, 4, 4), 0, 0, 0, 0]
    h, P = G @ best + np.r_[0, 0, 0, 0, 0, 1, 2, 3], R.T @ R
    q = -P @ best - G.T @ alpha
    x = cp.Variable(n, name="x")
    objective = (cost * q / unit) @ x + cp.quad_form(x, cost * P / np.outer(unit, unit) / 2)
    rows = (row[:, None] * G / unit) @ x
    constraints = [rows[0] == row[0] * h[0], rows[1:] <= (row * h)[1:]]
    whole = best.astype(object)
    value = (Fraction(whole @ P @ whole, 2) + q @ whole) * Fraction(cost)
    return cp.Problem(cp.Minimize(objective), constraints), value, best * unit
