"""Hand a program to a cvxpy solver, and read back its point and its multipliers."""

import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import rationals
from svmqp.core.clock import require_time_limit
from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.cones import cone_of
from svmqp.lagrange.programs import curved_columns, magnified
from svmqp.lagrange.scaling import Equilibration, boosted, units_of
from svmqp.solvers.backend import Run, run_cvxpy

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
# A dense system of 1,000 equations comes near this many bits, and takes minutes.
LONGEST_STEP = 1e8


class Clock:
    """The time that is left of a limit, if there is one, and the most `bits` in an exact step."""

    def __init__(self, time_limit: float | None = None, bits: float = LONGEST_STEP) -> None:
        self.bits = bits
        require_time_limit(time_limit)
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
class Returned:
    """What a solver returned. `u` and `z` are None if it gave no finite values."""

    status: str
    u: Array | None = None
    z: Array | None = None


def run(
    program: ConicProgram,
    solver: str,
    accuracy: float,
    clock: Clock,
    options: dict[str, Any] | None = None,
    *,
    careful: bool = False,
    log: list[Run] | None = None,
) -> Returned:
    """Solve the program, and add the call to `log`."""
    if clock.is_out:
        return Returned(OUT_OF_TIME)
    if not len(program.q):
        return Returned(cp.OPTIMAL, program.q, 0 * program.b)
    problem, unknowns, stated = _as_cvxpy(program)
    options = ITERATION_LIMITS.get(solver, {}) | (options or {})
    call = run_cvxpy(
        problem, solver, tol=accuracy, time_limit=clock.left, options=options, careful=careful
    )
    if log is not None:
        log.append(call)
    if (status := call.status) not in cp.settings.SOLUTION_PRESENT:
        return Returned(status)
    u, z = np.zeros(len(program.q)), np.zeros(len(program.b))
    for columns, variable in unknowns:
        u[columns] = variable.value
    for batch, constraints in zip(program.cones, stated, strict=True):
        if constraints[0].dual_variables[0].value is not None:
            z[batch.rows] = cone_of(batch).multipliers(constraints)
    return Returned(status, u, z) if np.isfinite(np.append(u, z)).all() else Returned(status)


@cache
def _known_solvers() -> list[str]:
    return [name.lower() for name in cp.installed_solvers()]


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


def first_accuracy(tol: float) -> float:
    """Return what to ask for first: the usual 1e-8, or a hundredth of `tol` if that is less."""
    return min(1e-8, tol / 100)


def attempts(
    program: ConicProgram,
    solver: str,
    accuracy: float,
    clock: Clock,
    factors: Sequence[float] = MAGNIFICATIONS,
    options: dict[str, Any] | None = None,
    log: list[Run] | None = None,
) -> Iterator[Returned]:
    """Ask one solver again and again: more tightly, in better units, and around its own answer."""

    def refined(units: Equilibration, careful: bool) -> Iterator[Returned]:
        own = units.applied(program)
        found = run(own, solver, min(accuracy, TIGHT), clock, options, careful=careful, log=log)
        yield _in_first_units(found, units)
        for factor in factors if found.u is not None else ():
            assert found.u is not None
            centre = rationals(found.u)
            local, T = boosted(magnified(own, centre, factor), 0 * own.q)
            step = run(local, solver, TIGHT, clock, options, careful=careful, log=log)
            if step.u is not None:
                found = Returned(step.status, centre + rationals(step.u / factor), T.T @ step.z)
                yield _in_first_units(found, units)

    if accuracy > TIGHT:
        yield run(program, solver, accuracy, clock, options, log=log)
    plain = refined(
        Equilibration(np.ones(len(program.b)), np.ones(len(program.q))), accuracy > TIGHT
    )
    yield next(plain)
    for found in refined(units_of(program), False):
        yield found
        yield from islice(plain, 1)
    yield from plain


def around(program: ConicProgram, centre: Array, solver: str, clock: Clock) -> Returned:
    """Solve from an exact point, in the units and with the cones' shape that suit that point."""
    local, T = boosted(magnified(program, centre, 1.0), 0 * program.q)
    units = units_of(local)
    step = _in_first_units(run(units.applied(local), solver, TIGHT, clock), units)
    return step if step.u is None else Returned(step.status, centre + step.u, T.T @ step.z)


def _in_first_units(found: Returned, units: Equilibration) -> Returned:
    if found.u is None or found.z is None:
        return found
    u = rationals(found.u) * rationals(units.columns)
    return Returned(found.status, u, units.cost * units.rows * found.z)


def installed(solvers: Iterable[str]) -> list[str]:
    """Return those of the solvers that cvxpy can use here."""
    return [name for name in solvers if name in _known_solvers()]


def solvers_named(name: str) -> list[str]:
    """Return the cvxpy solver of this name alone, or for "auto" the installed `SOLVERS`."""
    wanted = name.strip().lower() if isinstance(name, str) else None
    if wanted == "auto":
        return installed(SOLVERS)
    known = _known_solvers()
    if wanted not in known:
        raise InputError(f"No solver {name!r} is installed in cvxpy. Use auto, {', '.join(known)}.")
    return [wanted]
