"""Give any solver a small problem, and repeat until its answer holds on every row."""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.bounds import read
from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Form, Instance
from svmqp.solvers.active_set import VISIBLE
from svmqp.solvers.protocol import Settings, Solver
from svmqp.workflow.attempt import Attempt, run_polished
from svmqp.workflow.choice import NARROW
from svmqp.workflow.estimate import Estimate, estimate
from svmqp.workflow.polish import polish
from svmqp.workflow.reduction import Reduction, reduce

MOST_ROUNDS = 30
# The first small problem has at least this many rows of each class, if the class has them.
FEWEST_ROWS = 3


@dataclass(frozen=True, eq=False)
class Screen:
    """A guess, and the first small problem made from it. Both forms may start from one screen."""

    guess: Estimate
    reduction: Reduction


def make_screen(svm: Instance, settings: Settings) -> Screen:
    """Guess the rows near the margin."""
    guess = estimate(svm, settings)
    distance = abs(guess.z) if svm.penalty == "hinge" else -guess.z
    near = distance <= guess.band
    if not svm.space.linear:
        alpha = guess.answer.alpha
        near |= svm.is_free(alpha) | ((alpha > 0) != (guess.z > 0))
    deep = (guess.z > guess.band) & (svm.penalty == "hinge" or _stand_ins_pay(svm, guess))
    near &= ~deep | (svm.penalty == "hinge")
    signs = svm.y[near]
    for sign in (-1, 1):
        if np.count_nonzero(signs == sign) < FEWEST_ROWS:
            rows = np.flatnonzero(svm.y == sign)
            near[rows[_smallest(distance[rows], FEWEST_ROWS)]] = True
    return Screen(guess, reduce(svm, near, deep & ~near, guess=guess.answer))


def _stand_ins_pay(svm: Instance, guess: Estimate) -> bool:
    if svm.penalty != "squared_hinge" or not svm.space.linear or svm.space.width > NARROW:
        return False
    return int(np.count_nonzero(guess.z > guess.band)) > 10 * svm.space.width + 100


def run_screened(
    screen: Screen, solver: Solver, form: Form, settings: Settings, *, warm: bool
) -> Attempt:
    """Solve small problems until no row is misplaced. With `warm`, start from the guess."""
    reduction, start = screen.reduction, screen.guess.answer
    svm = reduction.whole
    for rounds in range(1, MOST_ROUNDS + 1):
        own = replace(settings, start=reduction.shrink(start) if warm else None)
        attempt = run_polished(reduction.small, solver, form, own)
        attempt = attempt.mapped(reduction.expand)
        answer = attempt.answer
        if answer is None or settings.expired or (attempt.polished is None and rounds > 3):
            break
        reading = read(svm, answer)
        wrong = reduction.misplaced(reading.z) & (abs(reading.z) > VISIBLE * reading.error)
        if not wrong.any():
            break
        near = _widened(reduction, wrong, reading.z, screen.guess.z)
        reduction = reduce(svm, near, reduction.deep & ~near, guess=start)
    if attempt.polished and reduction.has_stand_ins:
        # α = 2Cz magnifies the rounding in w, and one step on the real rows takes that out.
        again = polish(svm, attempt.polished, form, settings.deadline).answer
        attempt = replace(attempt, polished=again or attempt.polished)
    step = (
        f"screened {svm.n:,} rows down to {reduction.small.n:,} "
        f"in {rounds} round{'s' * (rounds > 1)}, checking every row"
    )
    return attempt.after(step)


def _widened(reduction: Reduction, wrong: Vector, z: Vector, guessed: Vector) -> Vector:
    """Add the misplaced rows. If they are many, the plane ran off, so widen the band instead."""
    count = len(reduction.near) + 50
    near = np.zeros(len(z), dtype=bool)
    near[reduction.near] = True
    rows = np.flatnonzero(wrong)
    if len(rows) > count:
        near[_smallest(abs(guessed), 3 * count)] = True
        rows = rows[_smallest(-abs(z[rows]), count)]
    near[rows] = True
    return near


def _smallest(values: Vector, count: int) -> Vector:
    return np.argpartition(values, min(count, len(values) - 1))[: count + 1]
