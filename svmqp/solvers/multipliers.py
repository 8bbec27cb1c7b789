"""The method of multipliers on the primal, with Newton's method inside.

Each round minimises the augmented Lagrangian over (w, b), takes its multipliers as the new α,
and stiffens the penalty. Only the rows near the margin enter Newton's equations, and those may be
solved by conjugate gradients, so it suits data with very many columns.
"""

from collections.abc import Iterator

import numpy as np

from svmqp.core.instance import Answer, Instance
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.interior import Iterate
from svmqp.solvers.native import opening_unit, unit_at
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
    weights = np.ones(svm.n) if svm.loss.hard else costs / np.median(costs)
    stiffness, unit = weights * 30 / (svm.space.radius**2 or 1.0), opening_unit(svm, guess)
    if svm.caps is not None:
        stiffness = np.minimum(stiffness, svm.caps / unit)
    point, alpha = Point.at(svm, guess), np.zeros(svm.n) if guess is None else guess.alpha
    violation = 1.0
    for _ in range(MOST_ROUNDS):
        damping, before = 1 if svm.ridge is None else 1 + stiffness * svm.ridge, point.steps
        ramp = Ramp(alpha / damping, stiffness / damping, svm.caps)
        point = descend(svm, point, ramp, settings, tol=violation * unit / 30, steps=MOST_STEPS)
        if point.steps - before == MOST_STEPS:
            stiffness = stiffness / GROWTH
            continue
        alpha, previous, unit = ramp(point.z), alpha, unit_at(svm, point.w)
        violation = float((abs(alpha - previous) / stiffness).max()) / unit
        yield Iterate(Answer(point.w, point.offsets, alpha), point.z, violation, point.steps)
        stiffest = STIFFEST * svm.alpha_scale(alpha, unit) / unit
        stiffness = np.maximum(stiffness, np.minimum(GROWTH * stiffness, stiffest))
