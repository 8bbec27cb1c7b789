"""A native solver for the primal. Only on large sparse data is any of it compiled."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from svmqp.core.instance import Answer, Form, Instance
from svmqp.solvers.descent import Point, Ramp, descend
from svmqp.solvers.interior import Iterate, interior_iterates
from svmqp.solvers.multipliers import multiplier_iterates
from svmqp.solvers.native import USUAL_VIOLATION, estimated_gap, most_iterations, unit_at
from svmqp.solvers.protocol import Claim, Settings, Traits

# The interior-point method factors a matrix over all rows or all columns, up to this many: for
# sparse rows, on which conjugate gradients are cheap, and for dense rows or a kernel.
LARGEST_FACTOR = 1000
LARGEST_KERNEL_FACTOR = 2500
# Having failed to halve the violation for so many iterates, a method has met its rounding.
PATIENCE = 25
# The classes look inseparable once their hulls are this close, relative to the data's radius.
TOUCHING = 1e-9
# From this many rows, the squared hinge is first minimised directly, as it is already smooth.
SMOOTH_ROWS = 500
# A whole step that leaves the same rows paying ends at the optimum, but for this share of itself.
STEP_ERROR = 1e-4
# With so many rows for each column, it starts from one row in so many, solved to this in scores.
SAMPLED_ROWS = 150
SAMPLE_STRIDE = 11
SAMPLE_TOLERANCE = 0.1


@dataclass(frozen=True)
class NewtonSolver:
    """Solves the primal, for dense, sparse and kernel data. Its one option is `max_iter`."""

    name: str = "newton"
    forms: tuple[Form, ...] = ("primal",)
    traits: ClassVar[Traits] = Traits(native=True)

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the primal of `svm`."""
        most, tol = most_iterations(settings, self.name, 4000), settings.tol or USUAL_VIOLATION
        best, mark, waited, status = None, np.inf, 0, "optimal_inaccurate"
        for iterate in _iterates(svm, settings):
            if best is None or iterate.violation <= best.violation or best.violation > 1e-3:
                best = iterate
            halved = iterate.violation < mark / 2
            mark, waited = (iterate.violation, 0) if halved else (mark, waited + 1)
            if settings.progress:
                settings.progress(estimated_gap(svm, iterate.answer.alpha, iterate.z))
            if iterate.violation <= tol:
                status = "optimal"
            elif settings.expired or iterate.steps >= most:
                status = "user_limit"
            elif svm.loss.hard and _hulls_touch(svm, iterate):
                return Claim("infeasible", iterations=iterate.steps)
            elif waited < (PATIENCE if mark < 1e-3 else 8 * PATIENCE):
                continue
            break
        if best is None:
            return Claim("error: no step could be taken")
        answer = best.answer
        w, beta = (answer.w, None) if svm.space.linear else (None, answer.w)
        return Claim(status, w, answer.offsets, answer.alpha, best.steps, beta)


def _iterates(svm: Instance, settings: Settings) -> Iterator[Iterate]:
    space = svm.space
    if svm.loss.ridged and svm.n > SMOOTH_ROWS:
        yield from _smooth_iterates(svm, settings)
    size = min(svm.n, space.width) if space.linear else svm.n
    if size <= (LARGEST_FACTOR if space.is_sparse and space.linear else LARGEST_KERNEL_FACTOR):
        yield from interior_iterates(svm, settings.start)
    else:
        yield from multiplier_iterates(svm, settings)


def _smooth_iterates(svm: Instance, settings: Settings) -> Iterator[Iterate]:
    """Yield a few plain Newton steps, which settle the squared hinge unless C is very large."""
    ramp = Ramp(0.0, 2 * svm.costs, None)
    point = Point.at(svm, settings.start or _from_sample(svm, settings))
    for _ in range(PATIENCE):
        point, before = descend(svm, point, ramp, settings, tol=0, steps=1), point
        moved = float(abs(point.z - before.z).max()) / unit_at(svm, point.w)
        if point.whole and np.array_equal(point.z > 0, before.z > 0):
            moved *= STEP_ERROR
        yield Iterate(Answer(point.w, point.offsets, ramp(point.z)), point.z, moved, point.steps)


def _from_sample(svm: Instance, settings: Settings) -> Point | None:
    """The first steps are the dearest, as most rows pay, and a sample serves as well for them."""
    if not svm.space.linear or svm.space.base.n < SAMPLED_ROWS * (svm.space.width + 20):
        return None
    sample = svm.take(np.arange(0, svm.n, SAMPLE_STRIDE))
    ramp = Ramp(0.0, 2 * SAMPLE_STRIDE * sample.costs, None)
    tol = SAMPLE_TOLERANCE * svm.target_size
    return descend(sample, Point.at(sample, None), ramp, settings, tol=tol, steps=8, typical=True)


def _hulls_touch(svm: Instance, iterate: Iterate) -> bool:
    alpha = iterate.answer.alpha
    v = svm.space.combine(alpha * svm.y)
    reach = (TOUCHING if svm.space.linear else 100 * TOUCHING) * svm.space.radius * alpha.sum()
    apart = svm.space.inner(v, v) + svm.give * (alpha @ svm.y) ** 2
    return bool(iterate.z.max() > 0.5 and apart < reach**2)
