"""A native solver for the primal: the method of multipliers, with Newton's method inside.

Each round minimises the augmented Lagrangian over (w, b), takes its multipliers as the new α,
and stiffens the penalty. The rounds converge to the exact optimum without the penalty having to
become infinite. It needs only NumPy and SciPy, so nothing is compiled.
"""

from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Form, Instance
from svmqp.errors import InputError
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.protocol import Claim, Settings

# The KKT violation, in units of scores, at which the answer shows its active set.
DEFAULT_TOLERANCE = 1e-6
GROWTH = 5.0
# Past this ratio of penalty to α, rounding in the scores would show in α.
STIFFEST = 1e7
# The classes look inseparable once their hulls are this close, relative to the data's radius.
TOUCHING = 1e-7
MOST_ROUNDS = 80


@dataclass(frozen=True)
class NewtonSolver:
    """Solves the primal, for dense, sparse and kernel data. Its one option is `max_iter`."""

    name: str = "newton"
    forms: tuple[Form, ...] = ("primal",)

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the primal of `svm`."""
        most_steps = only_option(settings, self.name, 50 * MOST_ROUNDS)
        tol = settings.tol or DEFAULT_TOLERANCE
        point, alpha, stiffness = _start(svm, settings)
        status, violation = "user_limit", 1.0
        for _ in range(MOST_ROUNDS):
            ramp = _ramp(svm, alpha, stiffness)
            steps = min(50, most_steps - point.steps)
            point = descend(svm, point, ramp, settings, tol=violation / 30, steps=steps)
            alpha, previous = ramp(point.z), alpha
            violation = float((abs(alpha - previous) / stiffness).max())
            if settings.progress:
                settings.progress(estimated_gap(svm, alpha, point.z))
            if settings.expired or point.steps >= most_steps or not np.isfinite(violation):
                break
            if violation <= tol:
                status = "optimal"
                break
            if svm.penalty == "hard" and _hulls_touch(svm, point.w, alpha):
                return Claim("infeasible", iterations=point.steps)
            scale = np.minimum(svm.costs, alpha.max()) if svm.penalty == "hinge" else alpha.max()
            stiffness = np.maximum(stiffness, np.minimum(GROWTH * stiffness, STIFFEST * scale))
        w, beta = (point.w, None) if svm.space.linear else (None, point.w)
        return Claim(status, w, point.b, alpha, point.steps, beta)


def only_option(settings: Settings, name: str, default: int) -> int:
    """Return `max_iter`, the one option of a native solver."""
    unknown = set(settings.options) - {"max_iter"}
    if unknown:
        raise InputError(f"{name} has the option max_iter, but not {', '.join(sorted(unknown))}.")
    return int(settings.options.get("max_iter", default))


def estimated_gap(svm: Instance, alpha: Vector, z: Vector) -> float:
    """Return roughly the relative gap, for a progress bar. This proves nothing."""
    slackness = alpha @ np.maximum(-z, 0)
    if svm.penalty == "hinge":
        slackness += (svm.costs - alpha) @ np.maximum(z, 0)
    else:
        paid = alpha / (2 * svm.costs) if svm.penalty == "squared_hinge" else 0
        slackness += alpha.max() * np.maximum(z - paid, 0).sum()
    return float(slackness / (slackness + alpha.sum() / 2 + 1e-300))


def _start(svm: Instance, settings: Settings) -> tuple[Point, Vector, Vector]:
    """Begin softly, unless a guess is given: its shortfalls then say how stiff to be."""
    guess, costs = settings.start, svm.costs
    weights = np.ones(svm.n) if svm.penalty == "hard" else costs / np.median(costs)
    soft = weights * 30 / (svm.space.radius**2 or 1.0)
    if guess is None:
        stiffness = soft if svm.penalty == "hard" else np.minimum(soft, costs)
        stiffness = (
            np.maximum(stiffness, 10 * costs) if svm.penalty == "squared_hinge" else stiffness
        )
        return Point(np.zeros(svm.space.width), 0.0, np.ones(svm.n)), np.zeros(svm.n), stiffness
    z = svm.shortfalls(guess.w, guess.b)
    free = (guess.alpha > 0) & ((guess.alpha < costs) | (svm.penalty != "hinge"))
    width = float(np.clip(abs(z[free]).max() if free.any() else 1, 1e-4, 1))
    largest = (guess.alpha / weights).max()
    stiffness = weights * largest / width if largest else soft
    return Point(guess.w, guess.b, z), guess.alpha, stiffness


def _ramp(svm: Instance, alpha: Vector, stiffness: Vector) -> Ramp:
    if svm.penalty != "squared_hinge":
        return Ramp(alpha, stiffness, svm.costs if svm.penalty == "hinge" else None)
    damping = 1 + stiffness / (2 * svm.costs)
    return Ramp(alpha / damping, stiffness / damping, None)


def _hulls_touch(svm: Instance, w: Vector, alpha: Vector) -> bool:
    return bool(svm.space.inner(w, w) < (TOUCHING * svm.space.radius * alpha.sum()) ** 2)
