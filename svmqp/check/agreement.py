"""Whether a solver's own answer, before any polish, is the proved optimum.

Polish can turn a wrong answer into a right one, so its result says nothing about the solver.
"""

import math
from dataclasses import replace

from svmqp.check.accuracy import Accuracy, difference, length_above, share
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Condition
from svmqp.check.intercept import outside
from svmqp.core.arithmetic import Vector, floats, to_float
from svmqp.core.instance import Answer
from svmqp.core.space import Space

OWN_W, OWN_B = "own w", "own b"


def distance_between(space: Space, first: Answer, second: Answer) -> float:
    """Bound the norm of the difference between two answers' w."""
    apart = difference(space, first.w, second.w)
    return to_float(length_above(space, apart)) if apart.any() else 0.0


def own_conditions(
    space: Space, accuracy: Accuracy, own: Answer, step: Vector, tol: float
) -> list[Condition]:
    """Hold `own` to the optimum. Its w is `step` from that of a proved answer, in `space`."""
    root, sizes = math.sqrt(tol), accuracy.sizes
    apart = to_float(length_above(space, step)) if step.any() else 0.0
    miss = to_float(outside(accuracy.intervals, own.offsets))
    if miss > root * sizes.scores:
        # An error in w moves the scores, and b may make up for as much as it moves any of them.
        moved = floats(space.scores(step))
        widened = [
            (
                low if low is None else to_float(low) - moved.max(),
                high if high is None else to_float(high) - moved.min(),
            )
            for low, high in accuracy.intervals
        ]
        miss = min(miss, outside(widened, floats(own.offsets)))
    return [
        Condition(
            OWN_W, "‖w − w*‖ / ‖w‖ before polish", share(apart + accuracy.w_error, sizes.w), root
        ),
        Condition(OWN_B, "b is optimal before polish", share(float(miss), sizes.scores), root),
    ]


def unfinished(*, answered: bool) -> list[Condition]:
    """Return the requirement that fails when a run ends before its answer could be compared."""
    statement = "the run ended in time to check it" if answered else "a solver gave one"
    return [Condition("answer", statement, math.inf, 0.0)]


def on_both_sides(crossed: Certificate, primal: Certificate, dual: Certificate) -> Certificate:
    """Require of a comparison all that is required of each side's own answer."""
    sides = (("primal", primal), ("dual", dual))
    return crossed.requiring(
        [replace(each, name=f"{form}'s {each.name}") for form, side in sides for each in side.own]
    )
