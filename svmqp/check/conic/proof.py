"""What exact points prove about a program's optimum p*. Nothing here is rounded.

For a feasible u, and any w and z ∈ K* with Pw + q = Aᵀz,

    f(u) = r − ½wᵀPw − bᵀz + zᵀ(Au + b) + ½(u − w)ᵀP(u − w)

The fourth term is not negative, and the fifth is bounded by P's curvature. So any such (w, z) gives
a lower bound, as any feasible u gives an upper one. Neither point need be optimal.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmqp.check.conic.curvature import Curvature
from svmqp.check.conic.exact import dot
from svmqp.check.conic.program import ConicProgram
from svmqp.core.arithmetic import Scalar, Vector, float_above, rational, rationals


@dataclass(frozen=True, eq=False)
class Proof:
    """Rational points, as far as they were found. None of them is trusted.

    Attributes
    ----------
    primal
        A feasible u.
    dual
        A feasible (w, z).
    contradiction
        Multipliers that combine the constraints into 0 > 0.
    descent
        A direction that breaks no constraint and lowers the objective for ever.
    """

    primal: Vector | None = None
    dual: tuple[Vector, Vector] | None = None
    contradiction: Vector | None = None
    descent: Vector | None = None


@dataclass(frozen=True)
class Bounds:
    """`lower` ≤ p* ≤ `upper`, rounded outwards, and a bound on their exact difference.

    Both are ∞ for an infeasible problem, and −∞ for an unbounded one.
    """

    lower: float = -math.inf
    upper: float = math.inf
    gap: float = math.inf

    @property
    def has_no_optimum(self) -> bool:
        """Whether the problem is proved infeasible or unbounded."""
        return self.lower == math.inf or self.upper == -math.inf

    def times(self, sign: int) -> "Bounds":
        """Return the bounds on `sign`·p*."""
        return self if sign > 0 else Bounds(0 - self.upper, 0 - self.lower, self.gap)


def enclose(program: ConicProgram, curvature: Curvature, proof: Proof) -> Bounds:
    """Check every part of the proof, and return what the parts that hold establish."""
    if proof.contradiction is not None and is_contradiction(program, proof.contradiction):
        return Bounds(math.inf, math.inf, 0.0)
    upper = None if proof.primal is None else upper_bound(program, proof.primal)
    if upper is not None and proof.descent is not None and is_descent(program, proof.descent):
        return Bounds(-math.inf, -math.inf, 0.0)
    lower = None if proof.dual is None else lower_bound(program, curvature, *proof.dual)
    return rounded_outwards(lower, upper)


def rounded_outwards(lower: Scalar, upper: Scalar) -> Bounds:
    """Return rational bounds as floats, where None is no bound."""
    return Bounds(
        -math.inf if lower is None else 0 - float_above(-lower),
        math.inf if upper is None else float_above(upper),
        math.inf if lower is None or upper is None else float_above(upper - lower),
    )


def upper_bound(program: ConicProgram, u: Vector) -> Scalar:
    """Return the objective at u, or None unless Au + b ∈ K."""
    return program.objective(u) if program.holds(program.slack(u)) else None


def lower_bound(program: ConicProgram, curvature: Curvature, w: Vector, z: Vector) -> Scalar:
    """Return r − ½wᵀPw − bᵀz less the price of a shift, or None unless (w, z) is dual feasible."""
    Pw = program.exact_P @ w
    stationary = np.array_equal(Pw + rationals(program.q), program.exact_At @ z)
    if curvature.untested or not (stationary and program.holds(z, dual=True)):
        return None
    value = rational(program.r) - dot(w, Pw) / 2 - dot(rationals(program.b), z)
    return value - shift_price(curvature, w)


def shift_price(curvature: Curvature, w: Vector) -> Scalar:
    """Return how far below 0 the term ½(u − w)ᵀP(u − w) can be, for a feasible u."""
    bent = curvature.shift > 0
    low, high = rationals(curvature.low[bent]), rationals(curvature.high[bent])
    reach = np.maximum(abs(high - w[bent]), abs(low - w[bent]))
    return dot(rationals(curvature.shift[bent]) * reach, reach) / 2


def is_contradiction(program: ConicProgram, z: Vector) -> bool:
    """Tell whether z ∈ K*, Aᵀz = 0 and bᵀz < 0. A feasible u would give 0 ≤ zᵀ(Au + b) < 0."""
    cancels = bool(np.all(program.exact_At @ z == 0))
    return cancels and dot(rationals(program.b), z) < 0 and program.holds(z, dual=True)


def is_descent(program: ConicProgram, d: Vector) -> bool:
    """Tell whether Ad ∈ K, Pd = 0 and qᵀd < 0."""
    straight = bool(np.all(program.exact_P @ d == 0))
    return straight and dot(rationals(program.q), d) < 0 and program.holds(program.exact_A @ d)
