"""Reach an optimum in long numbers by solving, in float64, for what it still lacks.

The gradient at α is taken in long numbers. The best change to α is then the answer to the same
kind of problem, with that gradient for its targets. It is far smaller than α, and so is its
rounding, so each round gains as many digits as float64 has to spare.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from svmqp.core.arithmetic import Vector, floats, rationals
from svmqp.core.balance import balanced
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.active_set import finish


def refinements(
    long: Instance, rough: Instance, alpha: Vector, offsets: Vector, corrections: int
) -> Iterator[Answer]:
    """Yield ever better answers to `long`, from rational multipliers and offsets.

    `rough` has the same rows in float64. It ends when so many `corrections` are used up.
    """
    answer = _at(long, alpha, offsets)
    while corrections > 0:
        alpha, gradient = answer.alpha, long.shortfalls(answer.w, answer.offsets)
        gradient = gradient if long.ridge is None else gradient - long.ridge * alpha
        lacking = -long.excess(alpha, answer.offsets)[: len(long.groups)]
        rest = replace(rough, targets=floats(gradient), totals=floats(lacking), target_error=0)
        low, high = -floats(alpha), None if long.caps is None else floats(long.caps - alpha)
        done = finish(rest, np.zeros(long.n), corrections=corrections, box=(low, high))
        change = done.answer.alpha
        if done.status == "unbounded" or not done.answer.is_finite:
            return
        alpha = np.where(change == low, long.zero, alpha + rationals(change))
        alpha = alpha if long.caps is None else np.where(change == high, long.caps, alpha)
        answer = _at(long, alpha, answer.offsets + rationals(done.answer.offsets))
        corrections -= done.corrections
        yield answer


def _at(long: Instance, alpha: Vector, offsets: Vector) -> Answer:
    answer = long.answer_of(balanced(long, alpha))
    return replace(answer, offsets=offsets) if long.groups else answer
