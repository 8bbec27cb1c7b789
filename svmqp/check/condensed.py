"""Higher precision for many rows, at the price of a few.

Leaving out rows, and replacing rows of one class by their cost-weighted mean, can only lower the
objective at any (w, b). It changes nothing at a point where the rows left out lie outside the
margin and the averaged rows lie inside it. At such a point, bounds proved in rationals for the
small problem therefore hold for the whole one.
"""

from dataclasses import dataclass

import numpy as np

from svmqp.check.accuracy import Reference, reference_of
from svmqp.check.bounds import Enclosure, read
from svmqp.core.arithmetic import (
    UNIT,
    Rows,
    Vector,
    exact_sum,
    float_above,
    floats,
    rationals,
    root_above,
)
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem
from svmqp.core.rational import RationalMatrixSpace, rational_instance


@dataclass(frozen=True, eq=False)
class Condensed:
    """The `near` rows of a linear problem and then the means of its `deep` rows, in rationals."""

    svm: Instance
    near: Rows
    deep: Vector


def condense(problem: SVMProblem, near: Rows, deep: Vector) -> Condensed:
    """Build the small problem without rounding. Only the hinge loss may have deep rows."""
    assert not deep[near].any()
    assert problem.penalty == "hinge" or not deep.any()
    kept = rational_instance(problem, rows=near)
    assert isinstance(kept.space, RationalMatrixSpace)
    X, y, costs = [kept.space.X], [*kept.y], [*kept.costs]
    for sign, class_cost in zip((-1, 1), problem.class_costs(), strict=True):
        weights = problem.counted(problem.weights) * (deep & (problem.instance.y == sign))
        if weights.any():
            total = exact_sum(weights)
            X.append(problem.points.exact_combine(problem.spread(weights))[None] / total)
            y.append(sign)
            costs.append(class_cost * total)
    space = RationalMatrixSpace(np.concatenate(X))
    return Condensed(Instance(space, rationals(y), rationals(costs), problem.penalty), near, deep)


def lift(svm: Instance, condensed: Condensed, answer: Answer) -> tuple[Reference | None, Vector]:
    """Carry the small problem's bounds over to `svm`, or give the rows that stand in the way."""
    small = reference_of(condensed.svm, answer).enclosure
    w = answer.w * small.stretch
    point = Answer(w, answer.b * small.stretch, answer.alpha).seen_from(svm.space.origin)
    reading = read(svm, point)
    # Rounding w to float64 moves a score by less than the allowance on computing it.
    doubt = 2 * reading.error
    misplaced = ~np.where(condensed.deep, reading.z >= doubt, reading.z <= -doubt)
    misplaced[condensed.near] = False
    if misplaced.any() or small.distance is None:
        return None, misplaced
    rounded_off = w - rationals(floats(w))
    distance = float_above(small.distance + root_above(rounded_off @ rounded_off))
    bounds = Enclosure(-float_above(-small.lower), distance=distance * (1 + UNIT))
    return Reference(reading, bounds), misplaced
