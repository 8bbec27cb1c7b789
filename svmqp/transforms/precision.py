"""Finish an answer in more digits, where float64 runs out or an exact answer is wanted."""

import math
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from svmqp.check.accuracy import Reference, bound_above, reference_of, unit_of_w
from svmqp.check.bounds import read
from svmqp.check.condensed import condense, lift
from svmqp.core.arithmetic import Vector, floats, rationals, to_float, zeros_like
from svmqp.core.clock import checkpoint
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import Problem
from svmqp.core.rational import BITS, distinct
from svmqp.core.unrounded import rational_instance
from svmqp.errors import TooLargeError
from svmqp.pipeline import policy
from svmqp.pipeline.policy import Route
from svmqp.solvers.active_set import Finish, finish
from svmqp.solvers.refining import refinements
from svmqp.transforms.polish import snapped

PRECISIONS = (BITS, 4 * BITS, 16 * BITS)
LONG_BITS = 100


@dataclass(frozen=True, eq=False)
class Refined:
    """An optimum of so many `bits`, and the bounds that it lends to candidates on `svm`."""

    svm: Instance
    answer: Answer
    reference: Reference
    bits: int | None

    @property
    def score_error(self) -> float:
        """About how well this optimum's scores are known."""
        return bound_above(self.reference.distance) * to_float(self.svm.space.radius)

    def rounded(self, svm: Instance) -> Answer:
        """Return the nearest answer in float64, as seen from the middle of `svm`."""
        near = self.answer.seen_from(svm)
        return near.moved_back(svm) if near.is_finite else near


def require_exact_size(problem: Problem) -> None:
    """Refuse a problem that is past the limits of exact mode."""
    n, rank, rows = len(problem.rows), policy.MOST_EXACT_RANK, policy.MOST_EXACT_KERNEL_ROWS
    small = min(n, problem.d) <= rank if problem.kernel.name == "linear" else n <= rows
    if not (small and policy.fits_in_rationals(problem)):
        raise TooLargeError(
            f"{n:,} rows × {problem.d:,} features is too large for exact mode, which takes "
            f"{policy.MOST_ENTRIES:,} entries in memory, with at most {rank} rows or columns, or "
            f"{rows:,} rows under a kernel. Leave out exact: the bounds are still rigorous."
        )


def condensed(problem: Problem, svm: Instance, guess: Answer) -> Refined | None:
    """Solve in long numbers on the rows near the margin alone."""
    guess, stated = guess.seen_from(svm), svm.stated()
    reading, target = read(svm, guess), _close_enough(svm, guess)
    alpha, z = snapped(svm, guess, reading.z), reading.z
    clear = abs(z) > policy.NEAR * svm.score_unit(reading.norm_sq) + 4 * reading.error
    deep = clear & (z > 0) & (svm.caps is not None and alpha == svm.caps)
    near = ~deep & ~(clear & (z < 0) & (alpha == 0))
    for rows in svm.groups or [slice(None)]:  # Each offset needs a row to hold it.
        near[np.arange(svm.n)[rows][abs(z[rows]).argmin()]] = True
    for _ in range(policy.MOST_CONDENSINGS):
        points = np.flatnonzero(near.reshape(-1, stated.n).any(axis=0))
        deep.reshape(-1, stated.n)[:, points] = False
        if _is_too_large(svm, len(points), int(np.count_nonzero(deep))):
            return None
        small, part = condense(problem, svm, points, deep), stated.take(points)
        rough = part.moved(part.points.stored(), 0).rows()
        start = at_exact_caps(small.svm, alpha[small.rows], rough.costs)
        answer = _refined(small.svm, rough, start, rationals(guess.offsets), target)
        if answer is None:
            return None
        reference, misplaced = lift(svm, small, answer)
        alpha[small.rows] = floats(answer.alpha / small.svm.costs) * rough.costs
        if reference is not None:
            w = floats(reference.w) if svm.space.linear else svm.space.combine(alpha * svm.y)
            plane = Answer(w, floats(answer.offsets + small.b), alpha)
            return Refined(svm, plane.moved_back(svm), reference, LONG_BITS)
        if not misplaced.any():
            return None
        near |= misplaced
    return None


def in_long_numbers(long: Instance, svm: Instance, guess: Answer) -> Refined | None:
    """Solve on all rows in long numbers. `svm` is the same problem in float64."""
    guess, stated = guess.seen_from(svm), svm.stated()
    points = stated.points.stored() if stated.n <= policy.MOST_STORED_ROWS else stated.points
    start = at_exact_caps(long, _start(svm, guess), svm.costs)
    rough, target = stated.moved(points, 0).rows(), _close_enough(svm, guess)
    answer = _refined(long, rough, start, rationals(guess.offsets), target)
    if answer is None or (reference := reference_of(long, answer)) is None:
        return None
    return Refined(long, answer.moved_back(long), reference, LONG_BITS)


def in_rationals(
    problem: Problem, rough: Instance, guess: Answer | None, *, exact: bool = False
) -> Refined | None:
    """Solve the whole problem from a float guess, raising the precision until that is enough."""
    start = np.zeros(rough.n) if guess is None else _start(rough, guess.seen_from(rough))
    alpha, work = None, math.inf if exact else policy.RATIONAL_WORK
    for bits in PRECISIONS:
        svm = rational_instance(problem, decimal=exact, bits=bits, like=rough)
        if svm.space.shift and Route.LONG in policy.routes(problem, exact=exact, long=True):
            return None  # It is the shift that stands in the way, and no lack of digits.
        alpha = at_exact_caps(svm, start, rough.costs) if alpha is None else alpha
        done, exactly = _finish_merged(svm, alpha, bits, work), exact and not svm.space.entry_error
        alpha = done.answer.alpha if done else alpha
        done = finish_from(svm, alpha, None, work) if exactly else done
        reference = reference_of(svm, done.answer) if done and done.status == "optimal" else None
        if (
            done
            and reference
            and (exactly or bits == PRECISIONS[-1] or _is_close(svm, done, reference))
        ):
            return Refined(svm, done.answer.moved_back(svm), reference, None if exactly else bits)
        if exactly or (done and done.status == "stopped" and not policy.is_small(rough)):
            break
    return None


def finish_from(svm: Instance, alpha: Vector, bits: int | None, work: float) -> Finish | None:
    """Run the active-set method in rationals, from α or, if that will not do, from nothing."""
    for start in (alpha, zeros_like(alpha)):
        try:
            done = finish(svm, start, corrections=50 * svm.n + 1000, bits=bits, work=work)
        except ZeroDivisionError:  # Rows that looked independent were not.
            continue
        checkpoint()
        return done
    return None


def _refined(
    long: Instance, rough: Instance, alpha: Vector, offsets: Vector, target: float
) -> Answer | None:
    """Refine until the optimum is within `target`, or two rounds in a row gain little."""
    best, least, idle = None, math.inf, 0
    rounds = refinements(long, rough, alpha, offsets, policy.MOST_CORRECTIONS + long.n)
    for answer in islice(rounds, policy.MOST_REFINEMENTS):
        checkpoint()
        reference = reference_of(long, answer)
        distance = bound_above(reference and reference.distance)
        idle = idle + 1 if distance > least / 2 else 0
        best, least = (answer, distance) if distance <= least else (best, least)
        if least <= target or idle == 2:
            break
    small = long.space.linear and long.space.entries <= policy.MOST_ENTRIES
    if small and least > target / math.sqrt(policy.CLOSE):
        done = finish_from(long, best.alpha if best else alpha, BITS, policy.RATIONAL_WORK)
        return done.answer if done and done.status == "optimal" else best
    return best


def _close_enough(svm: Instance, guess: Answer) -> float:
    square, error = svm.space.bounded_norm_sq(guess.w)
    in_scores = svm.score_unit(square) / (svm.space.radius or 1)
    size = min(math.sqrt(max(square - error, 0)), in_scores)
    return policy.CLOSE * max(size, policy.CLOSE * unit_of_w(svm, guess.alpha))


def _is_too_large(svm: Instance, near: int, deep: int) -> bool:
    if svm.space.linear:
        return near > policy.MOST_LONG_ROWS
    return near > policy.MOST_STORED_ROWS or near * (near + deep) > policy.MOST_LONG_VALUES


def _start(svm: Instance, guess: Answer) -> Vector:
    return snapped(svm, guess, svm.shortfalls(guess.w, guess.offsets))


def at_exact_caps(svm: Instance, alpha: Vector, float_costs: Vector) -> Vector:
    """Keep a multiplier that is at its rounded bound at the exact one."""
    if svm.caps is None:
        return rationals(alpha)
    return np.where(alpha >= float_costs, svm.caps, np.minimum(rationals(alpha), svm.caps))


def _finish_merged(svm: Instance, alpha: Vector, bits: int, work: float) -> Finish | None:
    """Solve with equal rows merged, and share each α out again by cost."""
    stated = svm.stated()
    kept, groups = distinct(zip(stated.points.keys(), stated.y.tolist(), strict=True))
    if len(kept) == stated.n or svm.space.shift:
        return finish_from(svm, alpha, bits, work)
    costs = zeros_like(alpha, len(kept))
    np.add.at(costs, groups, stated.costs)
    merged = replace(stated.take(kept), costs=costs).rows()
    groups = (groups + len(kept) * np.arange(stated.copies)[:, None]).ravel()
    start = zeros_like(alpha, merged.n)
    np.add.at(start, groups, alpha)
    done = finish_from(merged, start, bits, work)
    if done is None:
        return None
    alpha = (done.answer.alpha / merged.costs)[groups] * svm.costs
    w = done.answer.w if svm.space.linear else svm.space.combine(alpha * svm.y)
    return replace(done, answer=Answer(w, done.answer.offsets, alpha))


def _is_close(svm: Instance, done: Finish, reference: Reference) -> bool:
    norm_sq = to_float(svm.space.bounded_norm_sq(reference.w)[0])
    size = min(math.sqrt(max(norm_sq, 0)), unit_of_w(svm, done.answer.alpha))
    floor = policy.CLOSE**2 * unit_of_w(svm, done.answer.alpha)
    return bound_above(reference.distance) <= policy.CLOSE * max(size, floor)
