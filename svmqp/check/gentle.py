"""The gentler verdict of `audit`, on a model from a tool that stops early.

The limits are looser than a certificate's. Each error is held against the optimum's own size,
however small that is: at a tiny C even the opposite model has almost the optimal objective.
"""

import math
from dataclasses import dataclass

import numpy as np

from svmqp.check.accuracy import GAP, NOISE, SCORES, W_ERROR, reference_of
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Condition, Judged
from svmqp.check.verdict import certify
from svmqp.core.arithmetic import Rows, Vector, floats, to_float
from svmqp.core.instance import Answer
from svmqp.core.machines import SVMProblem

CONSISTENCY, DIFFERENCES = "consistency", "differences"
# Scores may be off by this many times `tol`: other tools stop on a looser test than the gap.
SCORE_ALLOWANCE = 10
# An optimal score this close to 0, relative to the largest, belongs to neither class.
ON_THE_PLANE = 1e-9


@dataclass(frozen=True, eq=False)
class Proved:
    """An optimum, with its certificate and its score for each row of positive weight."""

    answer: Answer
    certificate: Certificate
    scores: Vector


@dataclass(frozen=True, eq=False)
class GentleVerdict(Judged):
    """The `requirements` on a model, and how far it is from the optimum. See `Audit`."""

    certificate: Certificate
    requirements: tuple[Condition, ...]
    distance: float
    score_distance: float
    differing_rows: Rows

    @property
    def ok(self) -> bool:
        """Whether every requirement is met."""
        return all(self.requirements)

    @property
    def reason(self) -> str:
        """The first requirement that is not met, and the worst KKT condition. Empty if `ok`."""
        if self.ok:
            return ""
        own = [each for each in self.requirements if not each.ok]
        kkt = [each for each in self.certificate.failures if each in self.certificate.conditions]
        return "; ".join(each.failure() for each in own[:1] + kkt[:1])


def judge_gently(
    problem: SVMProblem,
    model: Answer,
    scores: Vector,
    optimum: Proved,
    tol: float,
    agreement: list[Condition],
) -> GentleVerdict:
    """Hold a model, and the `scores` that it gives the rows of positive weight, to the optimum.

    `agreement` is its `consistency`, if it has a decision function of its own.
    """
    svm, proof = problem.centred(), optimum.certificate
    best, space = optimum.answer.seen_from(svm), svm.space
    certificate = certify(problem, svm, model, tol, reference=reference_of(svm, best))
    distance = math.sqrt(abs(space.bounded_norm_sq(model.w - best.w)[0]))
    moved, spread = (np.ptp(space.scores(w)) / 2 for w in (model.w - best.w, best.w))

    unit, floor = _units_of_zero(problem, optimum)
    w_error = min(certificate.w_error, distance + proof.w_error) / (unit or proof.w_norm or np.nan)
    skew = float(moved / (floor or spread))
    root, note = math.sqrt(tol), "w* is 0" if unit else ""
    target = _nearest_scores(optimum, scores)
    size = max(abs(target).max(), floor)
    requirements = (
        certificate.condition(GAP),
        *agreement,
        Condition(W_ERROR, "‖w − w*‖ / ‖w*‖", w_error, root, note=note),
        Condition(DIFFERENCES, "two rows' scores differ as the optimum's do", skew, root),
        _closeness(SCORES, "scores are the optimum's", (scores - target) / size, problem.rows, tol),
    )
    differing = ((scores > 0) != (target > 0)) & (abs(target) > ON_THE_PLANE * size)
    apart = float(abs(scores - target).max())
    return GentleVerdict(certificate, requirements, distance, apart, problem.rows[differing])


def consistency(
    problem: SVMProblem, decided: Vector, scores: Vector, rows: Rows, optimum: Proved, tol: float
) -> Condition:
    """Require that what a model `decided` on some input `rows` is the `scores` of its numbers."""
    size = max(abs(optimum.scores).max(), _units_of_zero(problem, optimum)[1])
    statement = "decision_function follows the attributes"
    return _closeness(CONSISTENCY, statement, (decided - scores) / size, rows, tol)


def _units_of_zero(problem: SVMProblem, optimum: Proved) -> tuple[float, float]:
    """Return what stands for the sizes of w* and of its scores if w* = 0, and otherwise zeros.

    w* counts as 0 only if it is lost both in its proved error and in the rounding of Σαᵢyᵢxᵢ.
    """
    proof, radius = optimum.certificate, to_float(problem.instance.space.centred().radius)
    if not radius:
        return 1.0, 1.0
    terms = float(floats(optimum.answer.alpha).sum()) * radius
    # Under a kernel it is ‖w‖² that is summed, and so rounded.
    noise = terms * (NOISE if problem.instance.space.linear else 1000 * NOISE)
    unit = min(1 / radius, terms) * (proof.w_norm <= min(2 * proof.w_error, noise))
    return unit, unit * radius


def _nearest_scores(optimum: Proved, scores: Vector) -> Vector:
    """Return the optimum's scores with the optimal b that brings them nearest to these."""
    b, apart = to_float(optimum.answer.b), scores - optimum.scores
    low, high = (to_float(end) - b for end in optimum.certificate.b_interval)
    shift = np.clip((apart.min() + apart.max()) / 2, min(low, 0), max(high, 0))
    return np.asarray(optimum.scores + shift)


def _closeness(name: str, statement: str, errors: Vector, rows: Rows, tol: float) -> Condition:
    worst = abs(errors).argmax()
    residual = float(abs(errors[worst]))
    return Condition(name, statement, residual, SCORE_ALLOWANCE * tol, int(rows[worst]))
