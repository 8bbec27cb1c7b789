"""A quick, untrusted guess at which rows lie near the margin."""

from dataclasses import dataclass, replace

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.native import estimated_gap
from svmqp.solvers.newton import NewtonSolver
from svmqp.solvers.protocol import Settings
from svmqp.solvers.smo import Decomposition
from svmqp.workflow.choice import NARROW, SMO_STEPS_PER_ROW
from svmqp.workflow.reduction import reduce

# Each sample has this many times fewer rows than the next, down to so many rows for each column.
SAMPLE_RATIO = 8
SAMPLE_ROWS_PER_COLUMN = 12
FEWEST_SAMPLE_ROWS = 500
# The hinge is rounded off over |z| < h, and h is cut by this each round.
CUT = 4.0
# Rows within this many h of the margin take part in a round.
BAND = 4.0
# Rows within this many h go to the solver, and the rounds end when 1 h holds so many per column.
KEPT = 2.0
ROWS_PER_COLUMN = 8
# A round ends when a step moves a typical score by less than this many h.
SETTLED = 0.5
NARROWEST = 1e-4
# With more rows than this, later rounds keep to the first round's band, and make no full passes.
MANY_ROWS = 10_000
# Wider than this, most rows enter Newton's matrix, which only a sample can afford.
WIDEST_FOR_ALL_ROWS = 0.5
# Under a kernel: SMO's KKT violation, and the band that is kept, both in units of scores.
KERNEL_TOLERANCE = 4e-3
KERNEL_BAND = 1e-2


@dataclass(frozen=True, eq=False)
class Estimate:
    """A rough answer, its shortfalls, and how far those may be from the optimum's."""

    answer: Answer
    z: Vector
    band: float


def estimate(svm: Instance, settings: Settings) -> Estimate:
    """Guess by a rounded-off hinge if the kernel is linear, and otherwise by a rough SMO."""
    settings = Settings(deadline=settings.deadline, progress=settings.progress)
    if not svm.space.linear:
        return _by_smo(svm, settings)
    if svm.penalty == "hinge" and svm.space.width <= NARROW:
        point, h = _by_rounded_hinge(svm, settings, final=True)
        return Estimate(Answer(point.w, point.b, _ramp(svm, h)(point.z)), point.z, KEPT * h)
    if svm.penalty == "hard" and svm.n > 4 * (FEWEST_SAMPLE_ROWS + 4 * svm.space.width):
        return _by_growing_sample(svm, settings)
    return _by_newton(svm, settings)


def _by_smo(svm: Instance, settings: Settings) -> Estimate:
    run = Decomposition(svm, rough=True)
    run.optimise(KERNEL_TOLERANCE, SMO_STEPS_PER_ROW * svm.n, settings)
    band = max(KERNEL_BAND, 3 * run.violation)
    return Estimate(Answer(run.beta, run.intercept(), run.alpha), run.shortfalls(), band)


def _by_newton(svm: Instance, settings: Settings) -> Estimate:
    claim = NewtonSolver().solve(svm, "primal", replace(settings, tol=1e-3))
    band = 1e-2 if svm.penalty == "hinge" else 3e-3
    if claim.w is None:
        return Estimate(Answer(np.zeros(svm.space.width), 0.0, np.zeros(svm.n)), np.ones(svm.n), 1)
    return Estimate(Answer(claim.w, claim.b, claim.alpha), svm.shortfalls(claim.w, claim.b), band)


def _by_growing_sample(svm: Instance, settings: Settings) -> Estimate:
    """For a hard margin: solve a sample, add the rows that it gets most wrong, and repeat."""
    count = FEWEST_SAMPLE_ROWS + 4 * svm.space.width
    rows = _spread_rows(svm, count)
    while True:
        part = _by_newton(svm.take(rows), settings)
        if not part.answer.alpha.any():  # The sample is not separable, so it is enough.
            z = np.full(svm.n, -np.inf)
            z[rows] = 0
            return Estimate(replace(part.answer, alpha=np.zeros(svm.n)), z, part.band)
        z, alpha = svm.shortfalls(part.answer.w, part.answer.b), np.zeros(svm.n)
        alpha[rows] = part.answer.alpha
        worst = np.argpartition(-z, count)[:count]
        added = np.setdiff1d(worst[z[worst] > part.band], rows)
        if not len(added) or settings.expired:
            return Estimate(replace(part.answer, alpha=alpha), z, part.band)
        rows = np.union1d(rows, added)


def _spread_rows(svm: Instance, count: int) -> Vector:
    """Pick about `count` rows without a pattern, with both classes among them."""
    chosen = np.zeros(svm.n, dtype=bool)
    chosen[np.random.default_rng(0).integers(svm.n, size=count)] = True
    chosen[[svm.y.argmax(), svm.y.argmin()]] = True
    return np.flatnonzero(chosen)


def _sample(svm: Instance) -> Instance | None:
    count = svm.n // SAMPLE_RATIO
    if count < FEWEST_SAMPLE_ROWS + SAMPLE_ROWS_PER_COLUMN * svm.space.width:
        return None
    sample = svm.take(_spread_rows(svm, count))
    return replace(sample, costs=sample.costs * (svm.n / sample.n))


def _ramp(svm: Instance, h: float) -> Ramp:
    return Ramp(svm.costs / 2, svm.costs / (2 * h), svm.costs)


def _by_rounded_hinge(svm: Instance, settings: Settings, *, final: bool) -> tuple[Point, float]:
    """Start from a sample's answer, and narrow h until few rows lie within it.

    A sample stops early, at the h that matches its own statistical error.
    """
    sample, d = _sample(svm), svm.space.width
    if sample is None:
        point, h = Point(np.zeros(d), 0.0, np.ones(svm.n)), 1.5
    else:
        rough, h = _by_rounded_hinge(sample, settings, final=False)
        point, sample = _moved_to(svm, rough), None
    work, previous = svm, svm.n + 1
    while True:
        point, band = _round(work, point, h, settings)
        if settings.progress and final:
            settings.progress(estimated_gap(work, _ramp(work, h)(point.z), point.z))
        within = int(np.count_nonzero(abs(point.z) < h))
        noise = np.sqrt((d + 1) * np.count_nonzero(point.z > -h))
        surplus = within / (ROWS_PER_COLUMN * d + 100 if final else 4 * noise + 1)
        narrow = surplus <= 1 and (final or h <= WIDEST_FOR_ALL_ROWS)
        tied = within > 0.6 * previous and h < 0.05
        if narrow or tied or h <= NARROWEST or settings.expired:
            return point if work is svm else _moved_to(svm, point), h
        if final and work is svm and band is not None and svm.n > MANY_ROWS:
            work, point = band, _moved_to(band, point)
        gently = not final and h <= WIDEST_FOR_ALL_ROWS
        h, previous = h / (min(max(surplus, 2), CUT) if gently else CUT), within


def _moved_to(svm: Instance, point: Point) -> Point:
    return replace(point, z=svm.shortfalls(point.w, point.b))


def _round(
    svm: Instance, point: Point, h: float, settings: Settings
) -> tuple[Point, Instance | None]:
    """Minimise at one h, on the rows of a band, which is widened if the plane leaves it.

    Also returns the band's own problem, unless all rows were used.
    """
    band, tol = BAND * h, SETTLED * h
    near = abs(point.z) < band
    while svm.n > 4 * FEWEST_SAMPLE_ROWS and 0 < 3 * np.count_nonzero(near) < svm.n:
        reduction = reduce(svm, near, (point.z > 0) & ~near, merge=False)
        small = reduction.small
        moved = descend(
            small, _moved_to(small, point), _ramp(small, h), settings, tol=tol, typical=True
        )
        moved = _moved_to(svm, moved)
        strays = np.flatnonzero(reduction.misplaced(moved.z))
        if abs(moved.z[strays]).sum() <= h * np.count_nonzero(abs(moved.z) < h) / 50:
            return moved, small
        band *= 2
        near |= abs(point.z) < band
        if len(strays) < len(reduction.near):
            near[strays], point = True, moved
    return descend(svm, point, _ramp(svm, h), settings, tol=tol, typical=True), None
