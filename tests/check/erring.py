"""Tiny problems, seen through a space and through data that err by just as much as they admit.

With one column and rows of equal length every triangle inequality is tight, so a bound that leaves
out an error misses the truth. The numbers are short, so float64's own rounding is far below `SLIP`.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cache

import numpy as np

from svmqp.core.balance import balanced
from svmqp.core.instance import HINGE, Answer, Instance
from svmqp.core.matrix_space import MatrixSpace
from tests.check.oracle import KINDS, Sample

SLIP = 1e-11
# A unit of rounding so coarse that each allowance for it stands out.
COARSE = 2.0**-14
SOURCES = ("nothing", "scores", "combine", "norm", "targets", "costs")


class ErringSpace(MatrixSpace):
    """Each result is moved by its own signed error."""

    def __init__(self, X, scores=0.0, combine=0.0, norm=0.0, rounding=2.0**-60):
        super().__init__(np.asarray(X, dtype=float))
        self.errors, self.rounding = (scores, combine, norm), rounding

    @property
    def radius(self):
        return float(abs(self.X).max())

    def bounded_scores(self, w):
        return self.X @ w + self.errors[0], abs(self.errors[0])

    def combine(self, a):
        return a @ self.X + self.errors[1]

    def combine_error(self, a):
        return abs(self.errors[1])

    def bounded_norm_sq(self, w, known=None):
        return w @ w * (1 + self.errors[2]), w @ w * abs(self.errors[2])


def record(y, targets, loss=HINGE, *, x=0.0, C=1.0, totals=(), **rest):
    """Rows in a space that errs in nothing, but claims to round coarsely."""
    y = np.array(y, dtype=float)
    space = ErringSpace((x * y)[:, None], rounding=rest.pop("rounding", COARSE))
    return Instance(space, y, targets + 0 * y, C + 0 * y, loss, np.array(totals, float), **rest)


def candidate(svm, w=0.0, b=0.0, alpha=0.0):
    return Answer(np.array([w], float), b + svm.no_offsets, alpha + np.zeros(svm.n))


@dataclass
class World:
    """A problem, its optimum, a candidate, and the record that the checker is shown."""

    true: Instance
    best: Answer
    optimum: float
    intervals: tuple
    answer: Answer
    shown: Instance

    def z(self, w, offsets):
        svm = self.true
        offsets = offsets * bool(svm.groups or svm.give)
        return svm.targets - svm.y * (svm.X @ w + svm.spread(offsets))

    def primal(self, w, offsets):
        svm, xi = self.true, np.maximum(self.z(w, offsets), 0)
        if svm.loss.hard and xi.max() > SLIP:
            return np.inf
        loss = svm.costs @ (xi if svm.loss.capped else xi**2)
        rent = svm.totals @ offsets if svm.groups else 0
        return self.length(w, offsets) ** 2 / 2 + loss + rent

    def length(self, w, offsets):
        """The norm of w, with a penalised b as one more entry."""
        return np.hypot(w[0], offsets[0] / np.sqrt(self.true.give) if self.true.give else 0)

    def implied(self, alpha):
        """The w and the b that α implies."""
        signed = alpha * self.true.y
        return signed @ self.true.X, np.array([self.true.give * signed.sum()])

    def dual(self, alpha):
        svm = self.true
        conjugate = alpha**2 @ (1 / (4 * svm.costs)) if svm.loss.ridged else 0
        return svm.targets @ alpha - self.length(*self.implied(alpha)) ** 2 / 2 - conjugate

    def feasible(self, alpha):
        return balanced(self.true, alpha)

    def distance(self):
        return self.length(self.answer.w - self.best.w, self.answer.offsets - self.best.offsets)

    def score_error(self):
        """How far the candidate's scores are from the nearest optimum's."""
        apart = self.true.X @ (self.answer.w - self.best.w) + self.answer.b
        low, high = np.mean(self.intervals, axis=0)
        return abs(apart - np.clip((apart.min() + apart.max()) / 2, low, high)).max()


@cache
def solved():
    """Return problems of every machine and loss, each with its exact optimum."""
    rng, found = np.random.default_rng(0), []
    for machine, intercept in KINDS * 6:
        n = rng.integers(2, 5)
        y = np.append([1, -1], rng.choice([-1, 1], n - 2))
        X = (y if rng.random() < 0.7 else rng.choice([-1, 1], n))[:, None] * rng.choice([0.5, 2])
        C, weights = rng.choice([2.0**-5, 0.5, 16]), rng.choice([1.0, 1.0, 8.0], n)
        sample = Sample(
            X, y, weights, C, "hinge", "linear", machine, intercept, rng.choice([0.5, 4])
        )
        if sample.tube:
            sample = replace(sample, y=rng.integers(-4, 5, n) / 2, epsilon=(machine == "svr") / 4)
        if machine in ("svm", "svr"):
            sample = replace(sample, loss=rng.choice(["hinge", "squared_hinge"]))
            sample = replace(sample, C=None) if machine == "svm" and rng.random() < 0.3 else sample
        elif machine == "nu_svr":
            sample = replace(sample, nu=Fraction(3, 8))
        else:
            y, nu = (y, Fraction(1, 16)) if machine == "nu_svm" else (y * y, Fraction(5, 8))
            sample = replace(sample, y=y, C=1.0, nu=nu)
        if best := sample.exact():
            svm = sample.problem().instance
            svm = replace(svm, space=ErringSpace(svm.X), target_error=0, statement=None)
            svm = replace(svm, unrounded=replace(svm.unrounded, error=0.0))
            intervals = np.array(best.certificate.offset_intervals, dtype=float)
            found.append((svm, best.answer.as_floats(), float(best.objective), intervals))
    return found


@cache
def worlds(source):
    """Return candidates at and near each optimum, while one source of error does its worst."""
    rng, found = np.random.default_rng(1), []

    def near(values, chance):
        size = rng.choice([2.0**-6, 0.25, 2]) * (abs(values).max() or 1) * (rng.random() < chance)
        return values + size * rng.choice([-1, 0, 1, 1], len(values))

    for true, best, optimum, intervals in solved() * 2:
        answer = Answer(near(best.w, 0.6), near(best.offsets, 0.4), near(best.alpha, 0.4))
        error = rng.choice([-1, 1]) * rng.choice([2.0**-7, 0.125])
        errors = error * (true.y if rng.random() < 0.5 else rng.choice([-1, 1], true.n))
        shown = true
        if source == "targets":
            shown = replace(true, targets=true.targets + errors, target_error=abs(errors))
        elif source == "costs":
            known = replace(true.unrounded, error=abs(error) / 4, equal=False)
            space = ErringSpace(true.X, rounding=abs(error) / 8)
            shown = replace(true, space=space, costs=true.costs / (1 + errors / 4), unrounded=known)
        elif source != "nothing":
            erring = {source: errors if source == "scores" else error}
            shown = replace(true, space=ErringSpace(true.X, **erring))
        found.append(World(true, best, optimum, intervals, answer, shown))
    return found
