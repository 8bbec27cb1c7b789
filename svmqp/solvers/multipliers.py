"""The method of multipliers on the primal, with Newton's method inside.

Each round minimises the augmented Lagrangian over (w, b), takes its multipliers as the new α,
and stiffens the penalty. Only the rows near the margin enter Newton's equations, and those may be
solved by conjugate gradients, so it suits data with very many columns.
"""

from collections.abc import Iterator

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.interior import Iterate
from svmqp.solvers.protocol import Settings

GROWTH = 5.0
# Past this ratio of penalty to α, rounding in the scores would show in α.
STIFFEST = 1e7
# A round that needs this many steps was too stiff, and the next is softer.
MOST_STEPS = 40
MOST_ROUNDS = 80


def multiplier_iterates(svm: Instance, settings: Settings) -> Iterator[Iterate]:
    """Yield after each round."""
    costs, guess = svm.costs, settings.start
    weights = np.ones(svm.n) if svm.penalty == "hard" else costs / np.median(costs)
    stiffness = weights * 30 / (svm.space.radius**2 or 1.0)
    if svm.penalty == "hinge":
        stiffness = np.minimum(stiffness, costs)
    point, alpha = Point(np.zeros(svm.space.width), 0.0, np.ones(svm.n)), np.zeros(svm.n)
    if guess is not None:
        point, alpha = Point(guess.w, guess.b, svm.shortfalls(guess.w, guess.b)), guess.alpha
    violation = 1.0
    for _ in range(MOST_ROUNDS):
        ramp, before = _ramp(svm, alpha, stiffness), point.steps
        point = descend(svm, point, ramp, settings, tol=violation / 30, steps=MOST_STEPS)
        if point.steps - before == MOST_STEPS:
            stiffness = stiffness / GROWTH
            continue
        alpha, previous = ramp(point.z), alpha
        violation = float((abs(alpha - previous) / stiffness).max())
        yield Iterate(Answer(point.w, point.b, alpha), point.z, violation, point.steps)
        scale = np.minimum(costs, alpha.max()) if svm.penalty == "hinge" else alpha.max()
        stiffness = np.maximum(stiffness, np.minimum(GROWTH * stiffness, STIFFEST * scale))


def _ramp(svm: Instance, alpha: Vector, stiffness: Vector) -> Ramp:
    if svm.penalty != "squared_hinge":
        return Ramp(alpha, stiffness, svm.costs if svm.penalty == "hinge" else None)
    damping = 1 + stiffness / (2 * svm.costs)
    return Ramp(alpha / damping, stiffness / damping, None)
