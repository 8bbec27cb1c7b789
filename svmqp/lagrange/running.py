"""Hand a program to a cvxpy solver, and read back its point and its multipliers."""

import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import rationals
from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.cones import cone_of
from svmqp.lagrange.programs import curved_columns, equilibrium, magnified
from svmqp.solvers.backend import run_cvxpy
from svmqp.solvers.registry import is_installed

# Tried in this order by "auto", and to find a proof's points.
SOLVERS = ("clarabel", "piqp", "ecos", "highs", "osqp", "scs")
# About the most that an interior-point solver can reach.
TIGHT = 1e-11
# Powers of two, so that undoing them rounds nothing. The first only moves the origin.
MAGNIFICATIONS = (1.0, 2.0**10, 2.0**20)
# These two can run for ever. A count stops them at the same place on any machine, unlike a clock.
ITERATION_LIMITS: dict[str, dict[str, Any]] = {
    "scs": {"max_iters": 50_000},
    "highs": {"qp_iteration_limit": 100_000},
}
OUT_OF_TIME = "out of time"


class Clock:
    """The time that is left of a limit. Without a limit it never runs out."""

    def __init__(self, time_limit: float | None = None) -> None:
        if not (time_limit is None or (isinstance(time_limit, int | float) and time_limit > 0)):
            raise InputError(f"time_limit is in seconds and must be positive, not {time_limit!r}.")
        self._end = None if time_limit is None else time.monotonic() + time_limit

    @property
    def left(self) -> float | None:
        """Seconds, or None if there is no limit."""
        return None if self._end is None else max(self._end - time.monotonic(), 0.0)

    @property
    def is_out(self) -> bool:
        """Whether the limit has passed."""
        return self.left == 0


@dataclass(frozen=True, eq=False)
class Iterate:
    """What a solver returned. `u` and `z` are None if it gave no finite values."""

    status: str
    u: Array | None = None
    z: Array | None = None


def run(
    program: ConicProgram,
    solver: str,
    accuracy: float,
    clock: Clock,
    *,
    scaled: bool = False,
    options: dict[str, Any] | None = None,
) -> Iterate:
    """Solve the program. With `scaled` the solver sees it in units that make its data near 1."""
    if clock.is_out:
        return Iterate(OUT_OF_TIME)
    if scaled:
        return _run_scaled(program, solver, accuracy, clock, options)
    if not len(program.q):
        return Iterate(cp.OPTIMAL, program.q, 0 * program.b)
    problem, unknowns, stated = _as_cvxpy(program)
    options = ITERATION_LIMITS.get(solver, {}) | (options or {})
    status = run_cvxpy(problem, solver, tol=accuracy, time_limit=clock.left, options=options).status
    if status not in cp.settings.SOLUTION_PRESENT:
        return Iterate(status)
    u, z = np.zeros(len(program.q)), np.zeros(len(program.b))
    for columns, variable in unknowns:
        u[columns] = variable.value
    for batch, constraints in zip(program.cones, stated, strict=True):
        if constraints[0].dual_variables[0].value is not None:
            z[batch.rows] = cone_of(batch).multipliers(constraints)
    return Iterate(status, u, z) if np.isfinite(np.append(u, z)).all() else Iterate(status)


def _run_scaled(
    program: ConicProgram, solver: str, accuracy: float, clock: Clock, options: Any
) -> Iterate:
    rows, columns = equilibrium(sp.hstack([program.A, program.b[:, None]]), program.cones)
    rows, columns = rows * columns[-1], columns[:-1] / columns[-1]
    R, C = sp.diags_array(rows), sp.diags_array(columns)
    P, q = sp.csr_array(C @ program.P @ C), columns * program.q
    terms = np.abs(np.append(q, P.diagonal()))
    cost = np.exp2(np.log2(terms[terms > 0]).mean().round()) if terms.any() else 1.0
    A = sp.csr_array(R @ program.A @ C)
    copy = replace(program, P=P / cost, q=q / cost, A=A, b=rows * program.b)
    found = run(copy, solver, accuracy, clock, options=options)
    if found.u is None or found.z is None:
        return found
    return Iterate(found.status, columns * found.u, cost * rows * found.z)


def _as_cvxpy(program: ConicProgram) -> tuple[cp.Problem, list[Any], list[list[cp.Constraint]]]:
    """Squared unknowns are a variable of their own, so that cvxpy need not copy them."""
    curved = curved_columns(program)
    groups = (curved, np.setdiff1d(np.arange(len(program.q)), curved))
    unknowns = [(columns, cp.Variable(len(columns))) for columns in groups if len(columns)]
    objective = sum(program.q[columns] @ variable for columns, variable in unknowns)
    if len(curved):
        objective += cp.quad_form(unknowns[0][1], program.P[curved][:, curved] / 2, assume_PSD=True)
    stated = []
    for batch in program.cones:
        rows = batch.rows.ravel(order="F")
        A = program.A[rows]
        s = sum((A[:, columns] @ variable for columns, variable in unknowns), program.b[rows])
        stated.append(cone_of(batch).constraints(cp.reshape(s, batch.rows.shape, order="F")))
    constraints = [constraint for own in stated for constraint in own]
    return cp.Problem(cp.Minimize(objective), constraints), unknowns, stated


def attempts(
    program: ConicProgram,
    solver: str,
    accuracy: float,
    clock: Clock,
    factors: Iterable[float] = MAGNIFICATIONS,
    options: dict[str, Any] | None = None,
) -> Iterator[Iterate]:
    """Ask one solver again and again: more tightly, in better units, then around its own answer."""
    centre = None
    for asked, scaled in dict.fromkeys([(accuracy, False), (TIGHT, False), (TIGHT, True)]):
        found = run(program, solver, min(asked, accuracy), clock, scaled=scaled, options=options)
        yield found
        if found.u is not None and (centre is None or found.status == cp.OPTIMAL):
            centre = found.u
    for factor in factors:
        if centre is None:
            return
        found = run(magnified(program, centre, factor), solver, TIGHT, clock, options=options)
        if found.u is not None:
            centre = rationals(centre) + rationals(found.u / factor)
            yield replace(found, u=centre)


def installed(solvers: Iterable[str]) -> list[str]:
    """Return those of the solvers that cvxpy can use here."""
    return [name for name in solvers if is_installed(name)]


def solvers_named(name: str) -> list[str]:
    """Return the cvxpy solver of this name alone, or for "auto" the installed `SOLVERS`."""
    wanted = name.strip().lower() if isinstance(name, str) else None
    if wanted == "auto":
        return installed(SOLVERS)
    known = [each.lower() for each in cp.installed_solvers()]
    if wanted not in known:
        raise InputError(f"No solver {name!r} is installed in cvxpy. Use auto, {', '.join(known)}.")
    return [wanted]
