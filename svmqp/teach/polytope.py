"""Whether a few linear inequalities can hold together."""

from typing import Any

import numpy as np
from scipy.optimize import linprog

from svmqp.core.arithmetic import Vector, floats

# How far a row of unit size may be broken and still hold: the least that HiGHS takes.
SLACK = 1e-10
# A row is really broken at this distance, which is far above SLACK and far below any slip by hand.
BROKEN = 1e-7
INFEASIBLE = 2  # The status by which linprog says so.


def between(A: Vector, low: Any, high: Any) -> Vector:
    """Return low ≤ Av ≤ high as rows (a, c) that each mean a·v ≤ c. A bound may be infinite."""
    A = floats(np.atleast_2d(A))
    low, high = (np.broadcast_to(np.array(bound, dtype=float), len(A)) for bound in (low, high))
    rows = np.vstack([np.column_stack([A, high]), -np.column_stack([A, low])])
    return np.asarray(rows[np.isfinite(rows[:, -1])])


def has_point(*parts: Vector) -> bool:
    """Tell whether some point meets all the rows of all the parts."""
    rows = _unit(np.vstack(parts))
    options = {"primal_feasibility_tolerance": SLACK}
    nothing = np.zeros(rows.shape[1] - 1)
    found = linprog(nothing, rows[:, :-1], rows[:, -1], bounds=(None, None), options=options)
    return bool(found.status != INFEASIBLE)


def is_inside(inner: Vector, outer: Vector) -> bool:
    """Tell whether every point that meets the rows `inner` also meets the rows `outer`."""
    beyond = -_unit(outer)
    beyond[:, -1] -= BROKEN
    return not any(has_point(inner, row) for row in beyond)


def _unit(rows: Vector) -> Vector:
    sizes = abs(rows[:, :-1]).max(axis=1, keepdims=True)
    return np.asarray(rows / np.where(sizes > 0, sizes, 1))
