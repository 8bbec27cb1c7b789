"""The KKT conditions of the per-row record, as residuals that have no units."""

from dataclasses import replace
from functools import partial

import numpy as np

from svmqp.check import condition as names
from svmqp.check.accuracy import Accuracy, share
from svmqp.check.condition import Condition
from svmqp.check.wording import Wording
from svmqp.core.arithmetic import (
    UNIT,
    Rows,
    Scalar,
    Vector,
    by_pieces,
    floats,
    root_above,
    to_float,
)
from svmqp.core.instance import Instance

CONSTRUCTION = "by construction"


def kkt_conditions(
    svm: Instance, accuracy: Accuracy, words: Wording, rows: Rows, tol: float
) -> list[Condition]:
    """Return the five conditions. `rows` gives each point's number in the input."""
    reading, sizes, unit = accuracy.reading, accuracy.sizes, accuracy.sizes.unit
    alpha, (largest, total) = (
        reading.answer.alpha,
        _largest_and_sum(_net(svm, reading.answer.alpha)),
    )
    largest = largest or abs(alpha).max() or 1

    def worst(name: str, statement: str, violation: Vector, scale: float = 1.0) -> Condition:
        row = violation.argmax()
        if violation[row] <= 0:
            return Condition(name, statement, 0.0, tol)
        residual = to_float(violation[row]) / scale
        return Condition(name, statement, residual, tol, int(rows[row % len(rows)]))

    excess = to_float(abs(svm.excess(alpha, reading.answer.offsets)).max())
    # Where w is 0 every α may be too. A penalised b is then held against the unit of w, as w is.
    least = sizes.w / to_float(svm.give) ** 0.5 if svm.give and sizes.is_zero else 0
    imbalance = share(excess, max(to_float(total), least))
    balance = Condition(names.BALANCE, words.balance, imbalance, tol)
    primal = Condition(names.PRIMAL_FEASIBILITY, words.primal_feasibility, 0.0, tol)
    outside, slack = partial(_outside_box, largest), partial(_slack, svm, largest)
    return [
        _stationarity(svm, accuracy, words, tol),
        balance if svm.groups or svm.give else replace(balance, note=CONSTRUCTION),
        worst(primal.name, primal.statement, reading.z, unit)
        if svm.loss.hard
        else replace(primal, note=CONSTRUCTION),
        worst(names.DUAL_FEASIBILITY, words.dual_feasibility, by_pieces(outside, alpha, svm.caps)),
        worst(
            names.COMPLEMENTARY_SLACKNESS,
            words.slackness,
            by_pieces(slack, reading.z, alpha, svm.costs),
            unit,
        ),
    ]


def with_stray(condition: Condition, weights: Vector, values: Vector) -> Condition:
    """A row of weight zero is not in the problem, so any multiplier on it is infeasible."""
    size = abs(floats(values)).reshape(-1, len(weights)).max(axis=0)
    stray = size * (weights == 0) / (size.max() or 1)
    if stray.max() <= condition.residual:
        return condition
    row, note = int(stray.argmax()), "the row has weight 0"
    return replace(condition, residual=float(stray[row]), row=row, note=note)


def _net(svm: Instance, alpha: Vector) -> Vector:
    """Return the sizes of α, less what an αᵢ and its αᵢ* have in common if no total fixes that.

    Both could be raised together, at no cost when ε = 0, until any error looked small beside them.
    """
    if not svm.doubled or svm.totals.any():
        return np.asarray(abs(alpha))
    pairs = abs(alpha).reshape(2, -1)
    pairs -= pairs.min(axis=0)
    return np.asarray(pairs).ravel()


def _largest_and_sum(values: Vector) -> tuple[Scalar, Scalar]:
    return values.max(), values.sum()


def _stationarity(svm: Instance, accuracy: Accuracy, words: Wording, tol: float) -> Condition:
    """Measured against ‖w‖, unless the sum is known to cancel to less than it can resolve.

    That rounding is the feasible α's, whose size the other conditions hold to the optimum's.
    """
    space, answer, dual = svm.space, accuracy.reading.answer, accuracy.dual
    feasible = np.array_equal(dual.alpha, answer.alpha)
    v = dual.v if feasible else space.combine(answer.alpha * svm.y)
    if np.array_equal(answer.w, v):
        note = "" if space.linear else CONSTRUCTION
        return Condition(names.STATIONARITY, words.stationarity, 0.0, tol, note=note)
    net = _net(svm, dual.alpha)
    rounding = 16 * UNIT * to_float(net.sum() * space.radius) + to_float(space.combine_error(net))
    apart = to_float(root_above(space.bounded_norm_sq(answer.w - v)[0]))
    residual = share(apart, max(accuracy.sizes.w, rounding / tol))
    return Condition(names.STATIONARITY, words.stationarity, residual, tol)


def _outside_box(largest: Scalar, alpha: Vector, caps: Vector | None) -> Vector:
    violation = -alpha / largest
    return np.asarray(violation if caps is None else np.maximum(violation, alpha / caps - 1))


def _slack(svm: Instance, largest: Scalar, z: Vector, alpha: Vector, C: Vector) -> Vector:
    """A row outside its margin has α = 0. A row inside it pays: α = C, or α = 2Cξ."""
    size = abs(alpha)
    part = size / largest
    if svm.loss.hard:
        return np.asarray(part * -z)
    if svm.loss.capped:
        return np.asarray(np.maximum(part * -z, np.maximum(1 - size / C, svm.zero) * z))
    apart = size / (2 * C) - z
    return np.asarray(np.maximum(part * apart, -apart))
