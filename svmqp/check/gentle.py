"""The gentler verdict of `audit`, on a model from a tool that stops early.

The limits are looser than a certificate's. Each error is held against the optimum's own size,
however small that is: at a tiny C even the opposite model has almost the optimal objective.
"""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from svmqp.check.accuracy import GAP, NOISE, SCORES, W_ERROR, reference_of, unit_of_w
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Condition, Judged
from svmqp.check.verdict import certify
from svmqp.core.arithmetic import Rows, Vector, floats, to_float
from svmqp.core.instance import Answer
from svmqp.core.problem import Problem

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
    b_shift: float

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

    def renumbered(self, rows: Rows) -> Self:
        """Return the same verdict for rows that have these numbers in a larger table."""
        requirements = tuple(
            each if each.row is None else replace(each, row=int(rows[each.row]))
            for each in self.requirements
        )
        proof, differing = self.certificate.renumbered(rows), np.sort(rows[self.differing_rows])
        return replace(self, certificate=proof, requirements=requirements, differing_rows=differing)


def judge_gently(
    problem: Problem,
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
    scores = scores * _margin_ratio(problem, model, proof)
    shift = _nearest_shift(optimum, scores)
    target = optimum.scores + shift
    size = _score_size(problem, target, floor)
    errors = (scores - target) / size
    requirements = (
        certificate.condition(GAP),
        *agreement,
        Condition(W_ERROR, "‖w − w*‖ / ‖w*‖", w_error, root, note=note),
        Condition(DIFFERENCES, "two rows' scores differ as the optimum's do", skew, root),
        _closeness(SCORES, "scores are the optimum's", errors, problem.rows, tol),
    )
    differing = ((scores > 0) != (target > 0)) & (abs(target) > ON_THE_PLANE * size)
    differing = abs(errors) > SCORE_ALLOWANCE * tol if problem.kind.tube else differing
    apart = float(abs(scores - target).max())
    return GentleVerdict(certificate, requirements, distance, apart, problem.rows[differing], shift)


def consistency(
    problem: Problem, decided: Vector, scores: Vector, rows: Rows, optimum: Proved, tol: float
) -> Condition:
    """Require that what a model `decided` on some input `rows` is the `scores` of its numbers."""
    size = _score_size(problem, optimum.scores, _units_of_zero(problem, optimum)[1])
    statement = f"{'predict' if problem.kind.tube else 'decision_function'} follows the attributes"
    return _closeness(CONSISTENCY, statement, (decided - scores) / size, rows, tol)


def _units_of_zero(problem: Problem, optimum: Proved) -> tuple[float, float]:
    """Return what stands for the size of w*, and of its scores, where it is 0. Otherwise 0.

    w* counts as 0 only if it is lost both in its proved error and in the rounding of Σαᵢyᵢxᵢ.
    """
    svm, proof, alpha = problem.centred(), optimum.certificate, floats(optimum.answer.alpha)
    if not (radius := to_float(svm.space.radius)):
        return 1.0, 1.0
    # Under a kernel it is ‖w‖² that is summed, and so rounded.
    noise = alpha.sum() * radius * (NOISE if svm.space.linear else 1000 * NOISE)
    if proof.w_norm <= min(2 * proof.w_error, noise):
        # With no targets to give a unit, it is the most that one row can add to w.
        unit = unit_of_w(svm, alpha if svm.target_size else svm.costs.max(keepdims=True))
        return unit, unit * radius
    # Every row of one class may lie on the boundary, and then all the scores are 0.
    doubt = 4 * (proof.score_rounding + proof.worst_residual * proof.score_unit)
    level = problem.machine == "one_class" and np.ptp(optimum.scores) <= doubt
    return 0.0, proof.score_unit * level


def _score_size(problem: Problem, scores: Vector, floor: float) -> float:
    """A regression's is the spread of its scores or targets, which no common offset inflates."""
    if not problem.kind.tube:
        return float(max(abs(scores).max(), floor))
    y = problem.counted(problem.y)
    apart = abs(y - np.median(y))
    return float(max(np.ptp(scores) / 2, np.median(apart) or apart.mean() or abs(y[0]) or floor))


def _margin_ratio(problem: Problem, model: Answer, proof: Certificate) -> float:
    """A ν-SVM's scores are used over its ρ, so an error in ρ is an error in them."""
    if problem.machine != "nu_svm":
        return 1.0
    offsets, ends = floats(model.offsets), np.array(proof.offset_intervals, float).T
    own, best = (problem.kind.named(each)["rho"] for each in (offsets, np.clip(offsets, *ends)))
    return float(best / own)


def _nearest_shift(optimum: Proved, scores: Vector) -> float:
    """Return the move to the optimal b that brings the optimum's scores nearest to these."""
    b, apart = to_float(optimum.answer.b), scores - optimum.scores
    low, high = (to_float(end) - b for end in optimum.certificate.b_interval)
    return float(np.clip((apart.min() + apart.max()) / 2, min(low, 0), max(high, 0)))


def _closeness(name: str, statement: str, errors: Vector, rows: Rows, tol: float) -> Condition:
    worst = abs(errors).argmax()
    residual = float(abs(errors[worst]))
    return Condition(name, statement, residual, SCORE_ALLOWANCE * tol, int(rows[worst]))
