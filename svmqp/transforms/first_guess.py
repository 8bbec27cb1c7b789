"""Screening's quick, untrusted guess at which rows lie near the margin."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Vector, by_pieces
from svmqp.core.instance import Answer, Instance
from svmqp.core.statement import Statement
from svmqp.pipeline import policy
from svmqp.solvers.decomposition import Decomposition
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.native import estimated_gap, opening_unit, unit_at
from svmqp.solvers.newton import NewtonSolver
from svmqp.solvers.protocol import Settings
from svmqp.transforms.reduction import reduce


@dataclass(frozen=True, eq=False)
class Guess:
    """A rough answer, its shortfalls, and how far those may be off. SMO may have `crawled`."""

    answer: Answer
    z: Vector
    band: float
    crawled: bool = False

    def lean(self, svm: Instance) -> "Guess":
        """Keep only the plane of a rounded hinge, if the rows are so many that memory matters."""
        if svm.n < policy.LEAN_ROWS or not _is_rounded(svm):
            return self
        plane = replace(self.answer, alpha=np.broadcast_to(0.0, svm.n))
        return replace(self, answer=plane, z=np.empty(0))

    def restored(self, svm: Instance) -> "Guess":
        """Undo `lean`, in one pass."""
        if len(self.z):
            return self
        return _of_rounded_hinge(svm, Point.at(svm, self.answer), self.band / policy.KEPT)


def first_guess(svm: Instance, settings: Settings) -> Guess:
    """Guess by a rounded-off hinge if the kernel is linear, and otherwise by a rough SMO."""
    if not svm.space.linear:
        return _by_smo(svm, settings)
    if _is_rounded(svm):
        return _of_rounded_hinge(svm, *_by_rounded_hinge(svm, settings, final=True))
    if svm.loss.hard and svm.n > 4 * (policy.FEWEST_SAMPLE_ROWS + 4 * svm.space.width):
        return _by_growing_sample(svm, settings)
    return _by_newton(svm, settings)


def _is_rounded(svm: Instance) -> bool:
    return svm.space.linear and svm.loss.capped and svm.space.width <= policy.NARROW


def _of_rounded_hinge(svm: Instance, point: Point, h: float) -> Guess:
    alpha = by_pieces(lambda z, costs: _ramp(costs, h)(z), point.z, svm.costs)
    return Guess(Answer(point.w, point.offsets, alpha), point.z, policy.KEPT * h)


def _by_smo(svm: Instance, settings: Settings) -> Guess:
    run = Decomposition(svm, rough=True)
    run.optimise(policy.KERNEL_TOLERANCE, policy.guessing_steps(svm), settings)
    band = max(policy.KERNEL_BAND, policy.VIOLATIONS_IN_BAND * run.violation) * run.unit()
    answer = Answer(svm.space.combine(run.beta), run.offsets(), run.alpha)
    return Guess(answer, run.shortfalls(), band, run.steps >= policy.SMO_STEPS_PER_ROW * svm.n)


def _by_newton(svm: Instance, settings: Settings) -> Guess:
    claim = NewtonSolver().solve(svm, "primal", replace(settings, tol=policy.NEWTON_TOLERANCE))
    if claim.w is None:
        point = Point.at(svm, None)
        return Guess(Answer(point.w, point.offsets, np.zeros(svm.n)), point.z, np.inf)
    band = (policy.CAPPED_BAND if svm.loss.capped else policy.UNCAPPED_BAND) * unit_at(svm, claim.w)
    return Guess(Answer(claim.w, claim.b, claim.alpha), svm.shortfalls(claim.w, claim.b), band)


def _by_growing_sample(svm: Instance, settings: Settings) -> Guess:
    """For a hard margin: solve a sample, add the rows that it gets most wrong, and repeat."""
    count = policy.FEWEST_SAMPLE_ROWS + 4 * svm.space.width
    rows = _spread_points(svm.y, count)
    while True:
        part = _by_newton(svm.take(rows), settings)
        if not part.answer.alpha.any():  # The sample is not separable, so it is enough.
            z = np.full(svm.n, -np.inf)
            z[rows] = 0
            return Guess(replace(part.answer, alpha=np.zeros(svm.n)), z, 1.0)
        z, alpha = svm.shortfalls(part.answer.w, part.answer.offsets), np.zeros(svm.n)
        alpha[rows] = part.answer.alpha
        worst = np.argpartition(-z, count)[:count]
        added = np.setdiff1d(worst[z[worst] > part.band], rows)
        if not len(added) or settings.expired:
            return Guess(replace(part.answer, alpha=alpha), z, part.band)
        rows = np.union1d(rows, added)


def _spread_points(y: Vector, count: int) -> Vector:
    """Pick about `count` points without a pattern, with both classes among them."""
    chosen = np.zeros(len(y), dtype=bool)
    chosen[np.random.default_rng(0).integers(len(y), size=count)] = True
    chosen[[y.argmax(), y.argmin()]] = True
    return np.flatnonzero(chosen)


def _sample_points(whole: Statement, count: int) -> tuple[Vector, Any]:
    """Return points and their weights. The plane hangs as much on a rare class as on the other."""
    chosen, positives = _spread_points(whole.y, count), np.count_nonzero(whole.y > 0)
    fewest = 0 if whole.machine.tube else min(positives, whole.n - positives)
    if not 0 < fewest < policy.RARE_SHARE * whole.n / 2:
        return chosen, whole.n / len(chosen)
    rare = (whole.y > 0) == (fewest == positives)
    few = np.flatnonzero(rare)[:: max(1, round(fewest / (policy.RARE_SHARE * count)))]
    many = chosen[~rare[chosen]]
    chosen = np.sort(np.append(many, few))
    return chosen, np.where(rare[chosen], fewest / len(few), (whole.n - fewest) / len(many))


def _sample(svm: Instance) -> Instance | None:
    whole = svm.stated()
    count = whole.n // policy.SAMPLE_RATIO
    if count < policy.FEWEST_SAMPLE_ROWS + policy.SAMPLE_ROWS_PER_COLUMN * svm.space.width:
        return None
    chosen, weights = _sample_points(whole, count)
    sample = whole.take(chosen)
    sample = replace(sample, costs=sample.costs * weights)
    part = sample.rows()
    # A sample that cannot hold a group's total has no optimum.
    roomy = (
        part.costs[rows].sum() > abs(total)
        for rows, total in zip(part.groups, part.totals, strict=True)
    )
    return part if all(roomy) else None


def _ramp(costs: Vector, h: float) -> Ramp:
    return Ramp(costs / 2, costs / (2 * h), costs)


def _by_rounded_hinge(svm: Instance, settings: Settings, *, final: bool) -> tuple[Point, float]:
    """Start from a sample's answer, and narrow h until few rows lie within it.

    A sample stops early, at the h that matches its own statistical error.
    """
    sample, d = _sample(svm), svm.space.width
    if sample is None:
        point, h = Point.at(svm, None), policy.WIDEST * opening_unit(svm, None)
    else:
        rough, h = _by_rounded_hinge(sample, settings, final=False)
        point, sample = Point.at(svm, rough), None
    work, previous = svm, svm.n + 1
    while True:
        point, band = _round(work, point, h, settings)
        if settings.progress and final:
            settings.progress(estimated_gap(work, _ramp(work.costs, h)(point.z), point.z))
        within, width = int(np.count_nonzero(abs(point.z) < h)), h / _unit(svm, point)
        noise = np.sqrt((d + 1) * np.count_nonzero(point.z > -h))
        surplus = within / (
            policy.ROWS_PER_COLUMN * d + policy.SPARE_ROWS if final else policy.NOISES * noise + 1
        )
        narrow = surplus <= 1 and (final or width <= policy.WIDEST_FOR_ALL_ROWS)
        tie_width = policy.TIED_IN_A_TUBE if svm.doubled else policy.TIED_WIDTH
        tied = within > policy.TIED_SHARE * previous and width < tie_width
        if narrow or tied or width <= policy.NARROWEST or settings.expired:
            return point if work is svm else Point.at(svm, point), h
        if final and work is svm and band is not None and svm.n > policy.MANY_ROWS:
            work, point = band, Point.at(band, point)
        gently = not final and width <= policy.WIDEST_FOR_ALL_ROWS
        h, previous = h / (min(max(surplus, 2), policy.CUT) if gently else policy.CUT), within


def _unit(svm: Instance, point: Point) -> float:
    """Without targets, the margin can be far narrower than the scores' own spread."""
    return svm.target_size or max(unit_at(svm, point.w), float(abs(point.z).mean()))


def _round(
    svm: Instance, point: Point, h: float, settings: Settings
) -> tuple[Point, Instance | None]:
    """Minimise at one h, on the rows of a band, which is widened if the plane leaves it.

    Also returns the band's own problem, unless it was too narrow to last, or all rows were used.
    """
    band, tol, points = policy.BAND * h, policy.SETTLED * h, svm.stated().n
    near = abs(point.z) < band
    ample = max(points / policy.SAMPLE_RATIO, policy.LARGEST_BAND / svm.space.width)
    halved = np.count_nonzero(near) > ample and h < policy.HALVED_WIDTH * _unit(svm, point)
    if halved:
        band /= 2
        near = abs(point.z) < band
    while (
        points > 4 * policy.FEWEST_SAMPLE_ROWS
        and 0 < np.count_nonzero(near) < policy.BAND_SHARE * points
    ):
        reduction = reduce(svm, near, point.z > 0, merge=False)
        small = reduction.small
        moved = descend(
            small, Point.at(small, point), _ramp(small.costs, h), settings, tol=tol, typical=True
        )
        moved = Point.at(svm, moved)
        strays = np.flatnonzero(reduction.misplaced(moved.z))
        if abs(moved.z[strays]).sum() <= h * np.count_nonzero(abs(moved.z) < h) * policy.STRAYING:
            return moved, None if halved else small
        band *= 2
        near |= abs(point.z) < band
        if len(strays) < len(reduction.near):
            near[strays], point = True, moved
    return descend(svm, point, _ramp(svm.costs, h), settings, tol=tol, typical=True), None
