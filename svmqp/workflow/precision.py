"""Finish an answer in rationals, where float64 runs out or an exact answer is wanted."""

import time
from dataclasses import dataclass, replace

import numpy as np

from svmqp.check.accuracy import Reference, reference_of
from svmqp.check.bounds import read
from svmqp.check.condensed import Condensed, condense, lift
from svmqp.core.arithmetic import Vector, floats, rationals, root_above, to_float, zeros_like
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem
from svmqp.core.rational import (
    BITS,
    RationalKernelSpace,
    RationalMatrixSpace,
    distinct,
    rational_instance,
)
from svmqp.errors import TooLargeError
from svmqp.solvers.active_set import Finish, finish
from svmqp.workflow.polish import snapped

# The largest problems held wholly in rationals: entries of X, and rows under a kernel.
MOST_ENTRIES = 500_000
MOST_KERNEL_ROWS = 2000
# Exact answers also have numbers whose length grows with the rank.
MOST_EXACT_RANK = 200
MOST_EXACT_KERNEL_ROWS = 1000
# Without a time limit from the caller, higher precision gives up after this many seconds.
DEFAULT_SECONDS = 120.0
# A refined point will do when it is this close to the optimum, relative to ‖w‖ and in scores.
CLOSE = 1e-9
PRECISIONS = (BITS, 4 * BITS, 16 * BITS)
# Rows this close to the margin, in units of scores, are held individually when condensing.
NEAR = 1e-6


@dataclass(frozen=True, eq=False)
class Refined:
    """An optimum in higher precision, and the bounds that it lends to candidates on `svm`."""

    svm: Instance
    answer: Answer
    reference: Reference
    bits: int | None


def fits(problem: SVMProblem) -> bool:
    """Tell whether the whole problem can be held in rationals."""
    n = len(problem.rows)
    if problem.kernel.name in ("precomputed", "callable"):
        return n <= MOST_KERNEL_ROWS
    small = n * problem.d <= MOST_ENTRIES and not hasattr(problem.X, "dask")
    return small and (problem.kernel.name == "linear" or n <= MOST_KERNEL_ROWS)


def require_exact_size(problem: SVMProblem) -> None:
    """Refuse a problem that is past the limits of exact mode."""
    n, linear = len(problem.rows), problem.kernel.name == "linear"
    if fits(problem) and (
        min(n, problem.d) <= MOST_EXACT_RANK if linear else n <= MOST_EXACT_KERNEL_ROWS
    ):
        return
    raise TooLargeError(
        f"{n:,} rows × {problem.d:,} features is too large for exact mode, which takes "
        f"{MOST_ENTRIES:,} entries in memory, with at most {MOST_EXACT_RANK} rows or columns, "
        f"or {MOST_EXACT_KERNEL_ROWS:,} rows under a kernel. Leave out exact: the bounds are "
        "still rigorous."
    )


def refine_whole(
    problem: SVMProblem, guess: Answer | None, deadline: float | None, *, exact: bool = False
) -> Refined | None:
    """Solve the whole problem from a float guess, raising the precision until that is enough."""
    deadline = deadline or (None if exact else time.monotonic() + DEFAULT_SECONDS)
    start = _start(problem.instance, guess, problem.instance.space.origin)
    alpha = None
    for bits in PRECISIONS:
        svm = rational_instance(problem, decimal=exact, bits=bits)
        alpha = _in_rationals(svm, start, problem.instance.costs) if alpha is None else alpha
        done = _finish_merged(svm, alpha, bits, deadline)
        if exact and not problem.kernel.transcendental:
            done = _finish(svm, done.answer.alpha if done else alpha, None, deadline)
            if done is None or done.status != "optimal":
                return None
            return Refined(svm, done.answer, reference_of(svm, done.answer), None)
        if done is not None and done.status == "optimal":
            reference = reference_of(svm, done.answer)
            if _is_close(svm, reference) or bits == PRECISIONS[-1]:
                return Refined(svm, done.answer, reference, bits)
        alpha = done.answer.alpha if done else alpha
        if deadline is not None and time.monotonic() > deadline:
            break
    return None


def refine_condensed(
    problem: SVMProblem, svm: Instance, guess: Answer, deadline: float | None
) -> Refined | None:
    """Solve a large linear problem in rationals on the rows near the margin alone."""
    deadline = deadline or time.monotonic() + DEFAULT_SECONDS
    reading = read(svm, guess.seen_from(svm.space.origin))
    alpha, z = snapped(svm, guess.alpha, reading.z), reading.z
    clear = abs(z) > NEAR + 4 * reading.error
    deep = clear & (z > 0) & (alpha == svm.costs) & (svm.penalty == "hinge")
    near = ~deep & ~(clear & (z < 0) & (alpha == 0))
    while np.count_nonzero(near) * problem.d <= MOST_ENTRIES and near.any():
        small = condense(problem, np.flatnonzero(near), deep)
        start = small.svm.costs.copy()
        kept = slice(len(small.near))
        start[kept] = _in_rationals(small.svm, alpha[small.near], svm.costs[small.near])
        done = _finish(small.svm, start, BITS, deadline)
        if done is None or done.status != "optimal":
            return None
        reference, misplaced = lift(svm, small, done.answer)
        alpha = _expanded(svm, small, done.answer.alpha)
        if reference is not None:
            plane = Answer(reference.reading.answer.w, reference.reading.answer.b, alpha)
            return Refined(svm, plane.moved_back(svm.space.origin), reference, BITS)
        if not misplaced.any():
            return None
        near, deep = near | misplaced, deep & ~misplaced
    return None


def _expanded(svm: Instance, small: Condensed, alpha: Vector) -> Vector:
    rates, result = floats(alpha / small.svm.costs), np.zeros(svm.n)
    result[small.near] = rates[: len(small.near)] * svm.costs[small.near]
    for k in range(len(small.near), small.svm.n):
        rows = small.deep & (svm.y == to_float(small.svm.y[k]))
        result[rows] = rates[k] * svm.costs[rows]
    return result


def _start(svm: Instance, guess: Answer | None, origin: Vector | None) -> Vector:
    if guess is None:
        return np.zeros(svm.n)
    guess = guess.seen_from(origin)
    return snapped(svm, guess.alpha, svm.shortfalls(guess.w, guess.b))


def _in_rationals(svm: Instance, alpha: Vector, float_costs: Vector) -> Vector:
    """Keep a multiplier that is at its rounded bound at the exact one."""
    if svm.penalty != "hinge":
        return rationals(alpha)
    costs = svm.costs[: len(alpha)]
    return np.where(alpha >= float_costs, costs, np.minimum(rationals(alpha), costs))


def _finish(
    svm: Instance, alpha: Vector, bits: int | None, deadline: float | None
) -> Finish | None:
    for start in (alpha, zeros_like(alpha)):
        try:
            return finish(svm, start, corrections=50 * svm.n + 1000, bits=bits, deadline=deadline)
        except ZeroDivisionError:  # Rows that looked independent were not.
            continue
    return None


def _finish_merged(
    svm: Instance, alpha: Vector, bits: int, deadline: float | None
) -> Finish | None:
    """Solve with equal rows merged, and share each α out again by cost."""
    assert isinstance(svm.space, (RationalMatrixSpace, RationalKernelSpace))
    kept, groups = distinct(map(str, np.column_stack([svm.space.X, svm.y]).tolist()))
    if len(kept) == svm.n or getattr(svm.space, "shift", None):
        return _finish(svm, alpha, bits, deadline)
    costs, start = zeros_like(alpha, len(kept)), zeros_like(alpha, len(kept))
    np.add.at(costs, groups, svm.costs)
    np.add.at(start, groups, alpha)
    done = _finish(replace(svm.take(kept), costs=costs), start, bits, deadline)
    if done is None:
        return None
    alpha = (done.answer.alpha / costs)[groups] * svm.costs
    w = done.answer.w if svm.space.linear else alpha * svm.y
    return replace(done, answer=Answer(w, done.answer.b, alpha))


def _is_close(svm: Instance, reference: Reference) -> bool:
    distance = reference.enclosure.distance
    if distance is None:
        return False
    in_scores, norm = to_float(distance * svm.space.radius), root_above(reference.reading.norm_sq)
    largest_score = to_float(reference.reading.answer.alpha.sum() * svm.space.radius**2)
    is_zero = in_scores <= CLOSE**2 * min(1, largest_score)
    return is_zero or (in_scores <= CLOSE and to_float(distance) <= CLOSE * to_float(norm))
