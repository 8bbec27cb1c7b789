"""Hold one optimum against another, or a value against an optimum."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from svmqp.check.condition import Condition
from svmqp.check.conic.accuracy import (
    NOISE,
    Estimate,
    farthest,
    objective_scale,
    objective_unit,
    relative,
)
from svmqp.check.conic.program import ConicProgram
from svmqp.check.conic.proof import Bounds
from svmqp.check.conic.verdict import EXPRESSIONS, ProposedProof, renamed
from svmqp.core.arithmetic import Vector
from svmqp.render import number

Outcome = Literal["agrees", "uninformative", "undecided", "differs", "not convex"]


def least_difference(first: Bounds, second: Bounds) -> float:
    """Return how far apart two optima are proved to be. It is 0 if their bounds meet."""
    if first.lower <= second.upper and second.lower <= first.upper:
        return 0.0
    apart = max(first.lower - second.upper, second.lower - first.upper)
    return apart if apart == math.inf else math.nextafter(apart, 0)


def compared(
    primal: ProposedProof,
    dual: ProposedProof,
    own: list[Condition],
    other: list[Condition],
    tol: float,
) -> tuple[list[Condition], bool]:
    """Join the requirements on a primal and on a dual with that of the same optimum.

    Also tell whether the optima are proved to differ. That then comes first, as the reason.
    """
    same, differ = _same_optimum(primal, dual, tol)
    differ &= all(each.ok for each in (*own, *other) if each.name == EXPRESSIONS)
    both = [*own, *renamed(other, "dual's")]
    have_optima = not (primal.bounds.has_no_optimum or dual.bounds.has_no_optimum)
    return [same, *both] if differ and have_optima else [*both, same], differ


def _same_optimum(primal: ProposedProof, dual: ProposedProof, tol: float) -> tuple[Condition, bool]:
    """A difference counts as proved once it exceeds `tol`, and what rounding the data can cause."""
    own, other = primal.stated, dual.bounds.times(-primal.sign)
    residual, least = _spread(primal.program, own, other), least_difference(own, other)
    ends = [abs(end) for end in (own.lower, own.upper, other.lower, other.upper)]
    size = max([0.0, *(end for end in ends if end < math.inf)])
    rounding = primal.blur + dual.blur + NOISE**2 * objective_unit(primal.program)
    differ, note = least > tol * size + rounding, ""
    differ &= primal.fragility is None and dual.fragility is None
    if differ:
        residual = max(residual, relative(least, size))
        amount = f" by at least {number(least, 3)}" * (least < math.inf)
        note = f"the optima differ{amount}: the primal's is {_span(own)}, the dual's {_span(other)}"
        note += " once negated, since it has the primal's sense" * (dual.sign == primal.sign)
    return Condition("same optimum", "|p* − d*| / |p*|", residual, tol, note=note), differ


@dataclass(frozen=True, eq=False)
class Standard:
    """The optimum that an answer is held against: `proved` by `bounds`, or else an estimate.

    `value` is NaN if there is not even an estimate. `point` is near the optimum, if there is one.
    """

    program: ConicProgram
    bounds: Bounds
    proved: bool
    value: float
    point: Vector

    @property
    def trusted(self) -> Bounds:
        """The proved bounds if they are tight, and else the estimate."""
        if self.proved or math.isnan(self.value):
            return self.bounds
        return Bounds(self.value, self.value, 0.0)

    def optimality(self, objective: float, name: str, tol: float) -> Condition:
        """Require that a value of the objective is the optimum."""
        scale = objective_scale(self.program, self.trusted)
        residual = relative(farthest(objective, self.trusted), scale)
        return Condition(name, "f(x) = p*", residual, tol, note="against the optimum")

    def in_words(self, sign: int) -> str:
        """Say what is known of the optimum, in the user's sense."""
        if self.proved and self.bounds.has_no_optimum:
            return (
                f"The problem is proved {'infeasible' if self.bounds.lower > 0 else 'unbounded'}."
            )
        if self.proved:
            return f"The optimum is proved to be {_span(self.bounds.times(sign), 12)}."
        stored = " Through rounding it is infeasible as stored." * self.bounds.has_no_optimum
        found = number(sign * self.value, 12) if math.isfinite(self.value) else "none"
        return f"The optimum is not proved: a tight solve gave {found}.{stored}"


def standard_of(
    program: ConicProgram,
    enclosure: ProposedProof | None,
    estimate: Callable[[], Estimate | None],
    tol: float,
) -> Standard:
    """Use the proof if it settles the optimum. Otherwise use an estimate that does not defy it.

    A problem that is infeasible only through rounding is estimated too.
    """
    bounds, nowhere = Bounds() if enclosure is None else enclosure.bounds, 0 * program.q
    if enclosure is not None and (status := enclosure.status(tol)) != "unknown":
        point = enclosure.point
        if status != "infeasible" or enclosure.fragility is None:
            return Standard(
                program, bounds, True, bounds.upper, nowhere if point is None else point
            )
    found = estimate()
    if found is None or (
        math.isinf(found.value) and not bounds.lower <= found.value <= bounds.upper
    ):
        return Standard(program, bounds, bounds.has_no_optimum, math.nan, nowhere)
    value = min(found.value, bounds.upper)
    if not bounds.has_no_optimum:
        value = max(value, bounds.lower)
    return Standard(program, bounds, False, value, found.point)


def consistency(primal: Standard, dual: Standard, differ: bool, tol: float) -> Outcome:
    """Judge one trial of a dual. Only a proof, which `differ` reports, can convict it."""
    own, other = primal.trusted, dual.trusted.times(-1)
    if own.has_no_optimum and other.has_no_optimum:
        return "uninformative" if own.lower >= other.lower else "undecided"
    if differ:
        return "differs"
    if _spread(primal.program, own, other) <= tol:
        is_zero = objective_scale(primal.program, own) > max(-own.lower, own.upper)
        return "uninformative" if is_zero else "agrees"
    return "undecided"


def _spread(program: ConicProgram, first: Bounds, second: Bounds) -> float:
    """Return how far apart two optima can be, relative to their size."""
    hull = Bounds(min(first.lower, second.lower), max(first.upper, second.upper))
    return relative(hull.upper - hull.lower, objective_scale(program, hull))


def _span(bounds: Bounds, digits: int = 9) -> str:
    low, high = number(bounds.lower, digits), number(bounds.upper, digits)
    return low if low == high else f"in [{low}, {high}]"
