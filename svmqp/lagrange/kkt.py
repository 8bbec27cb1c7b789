"""The KKT conditions and the duality gap of any convex problem, from its current values."""

import math
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.check.condition import (
    COMPLEMENTARY_SLACKNESS,
    DUAL_FEASIBILITY,
    PRIMAL_FEASIBILITY,
    STATIONARITY,
    Condition,
    Judged,
    condition_table,
)
from svmqp.check.conic.accuracy import breaches
from svmqp.check.conic.comparison import Standard, standard_of
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import floats, rationals, to_float
from svmqp.errors import InputError, TooLargeError, require_tolerance
from svmqp.lagrange.arrays import Array, ratio
from svmqp.lagrange.complex_parts import own_multiplier
from svmqp.lagrange.cones import Origin
from svmqp.lagrange.limits import require_small_program
from svmqp.lagrange.places import Places
from svmqp.lagrange.point import Determined, read_point, without_multipliers
from svmqp.lagrange.prover import PointFinder, estimate
from svmqp.lagrange.running import LONGEST_STEP, Clock
from svmqp.lagrange.sizes import Magnitudes, Ruler, product_size
from svmqp.lagrange.standard import APPROXIMATED, StandardForm, quietly, standard_form
from svmqp.lagrange.witness import FullMultipliers, find_witness
from svmqp.render import Block, Displayable, Heading, number

# What a sum can lose to rounding, relative to its terms.
ROUNDING = 4 * float(np.finfo(float).eps)
GAP = "duality gap"
# A check should cost seconds at most, so its proof gets only this share of each limit on size.
QUICK_SHARE = 0.1


@dataclass(frozen=True, repr=False)
class KKTReport(Judged, Displayable):
    """How far a point and its multipliers are from the KKT conditions.

    Attributes
    ----------
    conditions
        Stationarity, primal feasibility, dual feasibility, complementary slackness and the gap.
        Each one's `note` names the variable or constraint where it is worst.
    primal_objective, dual_objective
        The objective at the point, and the dual's at the multipliers.
    gap, relative_gap
        How much worse the first is than the second, and its magnitude relative to `scale`.
    scale
        The size of the objective's terms, without its constant.
    proved, lower, upper
        Whether the objective was held against proved bounds on the optimum, and those bounds.
    multipliers
        Those that were found for constraints that had none.

    Examples
    --------
    >>> x = cp.Variable(name="x")
    >>> problem = cp.Problem(cp.Minimize(x**2), [(x >= 1).set_label("floor")])
    >>> x.value = 1.0
    >>> problem.constraints[0].save_dual_value(-2.0)
    >>> [c.name for c in check_kkt(problem).conditions if c.note == "constraint 0 (floor)"][0]
    'dual feasibility'
    """

    conditions: tuple[Condition, ...]
    primal_objective: float
    dual_objective: float
    gap: float
    relative_gap: float
    scale: float
    proved: bool = False
    lower: float = -np.inf
    upper: float = np.inf
    multipliers: dict[cp.Constraint, Any] = field(default_factory=dict)
    _basis: str = ""

    @property
    def ok(self) -> bool:
        """Whether every condition is within its tolerance."""
        return all(condition.ok for condition in self.conditions)

    def blocks(self) -> list[Block]:
        """Return the verdict, the table of conditions and both objectives."""
        failed = ", ".join(condition.name for condition in self.conditions if not condition.ok)
        holds = "The KKT conditions hold" + ("." if self.proved else ", but that is not proved.")
        found = ["Multipliers that had no value were found: see .multipliers."]
        return [
            Heading(holds if self.ok else f"Not a KKT point: {failed}."),
            condition_table(self.conditions),
            f"Primal objective {number(self.primal_objective, 10)}, dual objective "
            f"{number(self.dual_objective, 10)}. {self._basis}",
            *found * bool(self.multipliers),
        ]


def check_kkt(
    problem: cp.Problem, *, tol: float = DEFAULT_TOLERANCE, time_limit: float | None = None
) -> KKTReport:
    """Check the KKT conditions at the current values of the variables and multipliers.

    The problem's status and value are never read, and nothing in it is changed.

    Parameters
    ----------
    problem
        A continuous DCP problem. Each variable needs a `value`, from a solver or set by hand.
        A constraint's `dual_value` is checked if it has one, and found if it has none.
    tol
        The largest relative residual that passes.
    time_limit
        Seconds for the proof. After them the optimum is only confirmed by a tight solve.

    Raises
    ------
    NotConvexError
        If the problem is not convex, since the conditions then do not imply an optimum.
    InputError
        If a variable has no value.

    Examples
    --------
    >>> x = cp.Variable(2)
    >>> problem = cp.Problem(cp.Minimize(cp.sum_squares(x - [3, 0.2]) + cp.norm1(x)))
    >>> x.value = np.array([2.5, 0.0])
    >>> check_kkt(problem).ok
    True
    >>> x.value = np.array([2.5, 0.1])
    >>> check_kkt(problem).ok
    False
    """
    require_tolerance(tol)
    form = standard_form(problem)
    if any(type(constraint) in APPROXIMATED for constraint in problem.constraints):
        raise InputError("A quadrature cone cannot be evaluated at a point. Use svmqp.verify.")
    with quietly():
        point, places = read_point(problem, form), Places(problem, form, tol)
        standard = _standard(form, tol, Clock(time_limit, QUICK_SHARE * LONGEST_STEP))
        report = _residuals(point, places, without_multipliers(problem, form))
        stationarity, feasibility, *others, gap = report.conditions
        objective, slack = _exactly(form, point)
        outside = breaches(form.program, slack, standard.point, point.evaluated)
        breach = places.worst_row(feasibility.name, feasibility.statement, outside)
    conditions = (
        stationarity,
        _worse(feasibility, breach),
        *others,
        _worse(gap, standard.optimality(objective, GAP, tol)),
    )
    bounds = standard.bounds.times(form.sign)
    return replace(
        report,
        conditions=conditions,
        proved=standard.proved,
        lower=bounds.lower,
        upper=bounds.upper,
        _basis=standard.in_words(form.sign),
    )


def _standard(form: StandardForm, tol: float, clock: Clock) -> Standard:
    """Find the optimum without the user's values: with a proof, or else by a tight solve."""
    enclosure = None
    with suppress(TooLargeError):
        require_small_program(form.program, QUICK_SHARE)
        enclosure = PointFinder(form.program, form.sign, tol, clock).finish()
    return standard_of(form.program, enclosure, lambda: estimate(form.program, tol, Clock()), tol)


def _exactly(form: StandardForm, point: Determined) -> tuple[float, Array]:
    """Return the objective and the rows, free of rounding wherever no atom is in the way."""
    if not _finite(point.u):
        return np.nan, point.s
    u, complete = rationals(point.u), abs(form.A) @ ~point.known == 0
    slack = np.where(complete, floats(form.program.slack(u)), point.s)
    if np.any(form.q[~point.known]) or np.any(form.P.diagonal()[~point.known]):
        return point.objective, slack
    return to_float(form.program.objective(u)), slack


def _worse(*conditions: Condition) -> Condition:
    return max(conditions, key=lambda each: (not each.ok, each.residual))


def _residuals(point: Determined, places: Places, missing: list[int]) -> KKTReport:
    """Measure the conditions. Constraints without a multiplier are hidden, and so get one."""
    if not missing:
        return _report(point, places)[0]
    form, constraints = places.form, places.problem.constraints
    blocks = [replace(b, position=None) if b.position in missing else b for b in form.blocks]
    opened = replace(places, form=replace(form, blocks=blocks))
    report, z = _report(read_point(places.problem, opened.form), opened)
    found = {}
    for block in form.blocks:
        if block.position is not None and block.position in missing:
            pieces = np.split(z[block.rows], np.cumsum([math.prod(s) for s in block.shapes]))
            real = [
                cp.Constant(p.reshape(s, order="F"))
                for p, s in zip(pieces, block.shapes, strict=False)
            ]
            own = [each.value for each in own_multiplier(constraints[block.position], real)]
            found[constraints[block.position]] = own[0] if len(own) == 1 else own
    stationarity, _, *others = report.conditions
    feasibility = _feasibility(places, point, Ruler(form, point).sizes)
    return replace(report, conditions=(stationarity, feasibility, *others), multipliers=found)


def _report(point: Determined, places: Places) -> tuple[KKTReport, Array]:
    """Size the user's values, complete their multipliers, size again and measure.

    Both kinds of feasibility are judged before the completion, which so cannot sway them.
    """
    form, u, ruler = places.form, point.u, Ruler(places.form, point)
    before, scale = ruler.sizes, max(ruler.scale, ROUNDING * abs(form.r) / places.tol)
    dual_distance, z = _into_dual_cones(form, point.z, before)
    witness = FullMultipliers(z, u, point.s, failure="a value is not finite")
    if _finite(scale, point.s, z, u):
        witness = find_witness(form, point, z, before, scale, places.tol)
    size = ruler.sizes_at(witness.w, witness.z) if form.hidden.any() else before
    z = _into_dual_cones(form, witness.z, size)[1]
    dual = float(form.r - witness.w @ (form.P @ witness.w) / 2 - form.b @ z)
    gap = float(point.objective - dual)
    blur = ROUNDING * np.abs(u) @ (abs(form.P) @ np.abs(u))  # What cancels in uᵀPu is not known.
    relative_gap = float(ratio(abs(gap) + blur, scale))
    slackness = _slackness(form, np.where(form.hidden, witness.s, point.s), z, size, scale)
    conditions = (
        _stationarity(places, point, replace(witness, z=z), dual, size, scale),
        _feasibility(places, point, before),
        places.worst_row(DUAL_FEASIBILITY, "α ≥ 0, or in the dual cone", dual_distance),
        places.worst_row(COMPLEMENTARY_SLACKNESS, "αᵢcᵢ(x) = 0", slackness),
        Condition(GAP, "f(x) = θ(α, β)", relative_gap, places.tol),
    )
    objectives = form.sign * float(point.objective), form.sign * dual
    return KKTReport(conditions, *objectives, gap, relative_gap, scale), z


def _finite(*values: Array | float) -> bool:
    return all(np.isfinite(value).all() for value in values)


def _into_dual_cones(form: StandardForm, z: Array, size: Magnitudes) -> tuple[Array, Array]:
    """Return each row's distance from the dual cone, and z moved into it."""
    distance, moved = np.zeros(len(z)), z.copy()
    for cone in form.batches:
        distance[cone.rows[:, 0]], moved[cone.rows] = cone.dual_nearest(
            z[cone.rows], size.z[cone.rows]
        )
    return distance, moved


def _stationarity(
    places: Places,
    point: Determined,
    witness: FullMultipliers,
    dual: float,
    size: Magnitudes,
    scale: float,
) -> Condition:
    """Measure an ε-subgradient of L, entry by entry, and also its ε against the objective."""
    form, w, z, statement = places.form, witness.w, witness.z, "0 ∈ ∂ₓL"
    if witness.failure:
        note = f"no subgradient found ({witness.failure})"
        return Condition(STATIONARITY, statement, np.inf, places.tol, note=note)
    slope = form.gradient(w, z)
    entries = places.worst_column(STATIONARITY, statement, ratio(slope, size.gradient))
    if not witness.searched:
        return entries
    lagrangian = point.objective - z[~form.hidden] @ point.s[~form.hidden]
    tangent = dual + slope @ point.u
    epsilon = float(ratio(lagrangian - tangent, scale))
    if epsilon <= entries.residual:
        return entries
    return Condition(STATIONARITY, statement, epsilon, places.tol, note="over all variables")


def _feasibility(places: Places, point: Determined, size: Magnitudes) -> Condition:
    """Return the worst breach of a constraint, a variable's attribute or an atom's domain."""
    form, names = places.form, (PRIMAL_FEASIBILITY, "c(x) ≤ 0, h(x) = 0")
    distance = np.zeros(len(form.b))
    for cone in form.batches:
        found = cone.nearest(point.s[cone.rows], size.s[cone.rows])[0]
        distance[cone.rows[:, 0]] = np.where(point.evaluated[cone.rows].all(axis=1), found, 0)
    candidates = [places.worst_row(*names, distance), places.worst_entry(*names, point.misfit)]
    for atom, violation in point.outside:
        residual = float(ratio(violation, min(places.largest_in(atom, size.u), 1)))
        note = f"the domain of {type(atom).__name__}"
        candidates.append(Condition(*names, residual, places.tol, note=note))
    return max(candidates, key=lambda condition: condition.residual)


def _slackness(form: StandardForm, s: Array, z: Array, size: Magnitudes, scale: float) -> Array:
    """Return zᵀs for each cone, against its own size or the objective's, whichever is less."""
    residual = np.zeros(len(z))
    for cone in form.batches:
        if not isinstance(cone, Origin):
            own = np.sum((size.z * size.s)[cone.rows], axis=1)
            product = np.sum((z * s)[cone.rows], axis=1)
            residual[cone.rows[:, 0]] = ratio(product, product_size(own, scale))
    return residual
