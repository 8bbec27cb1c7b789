"""The KKT conditions of the SVM, as residuals that have no units."""

import numpy as np

from svmqp.check import condition as names
from svmqp.check.bounds import Reading
from svmqp.check.condition import Condition
from svmqp.core.arithmetic import UNIT, Rows, Scalar, Vector, root_above, to_float
from svmqp.core.instance import Instance


def kkt_conditions(
    svm: Instance, reading: Reading, v: Vector, rows: Rows, tol: float, *, floor: float
) -> list[Condition]:
    """Return the five conditions. `v` is Σ αᵢyᵢxᵢ, and `rows` gives each row's input number.

    Stationarity is measured against ‖w‖, or `floor` if that is larger.
    """
    alpha = reading.answer.alpha
    size = abs(alpha)
    balance = _ratio(abs(svm.y @ alpha), size.sum())
    return [
        _stationarity(svm, reading, v, size.sum(), tol, floor),
        Condition(names.BALANCE, "Σαᵢyᵢ = 0", balance, tol),
        _primal_feasibility(svm, reading.z, rows, tol),
        _dual_feasibility(svm, alpha, size.max(), rows, tol),
        _complementary_slackness(svm, reading.z, size, rows, tol),
    ]


def _stationarity(
    svm: Instance, reading: Reading, v: Vector, total: Scalar, tol: float, floor: float
) -> Condition:
    """Measured against ‖w‖, unless the sum is known to cancel to less than it can resolve."""
    space, w = svm.space, reading.answer.w
    if np.array_equal(w, v):
        note = "" if space.linear else "by construction"
        return Condition(names.STATIONARITY, "w = Σαᵢyᵢxᵢ", 0.0, tol, note=note)
    radius = to_float(space.radius)
    terms = to_float(total) * radius
    rounding = 16 * UNIT * terms + to_float(space.combine_error(reading.answer.alpha))
    scale = max(to_float(root_above(reading.norm_sq)), rounding / tol, floor)
    residual = _ratio(to_float(root_above(space.bounded_norm_sq(w - v)[0])), scale)
    return Condition(names.STATIONARITY, "w = Σαᵢyᵢxᵢ", residual, tol)


def _primal_feasibility(svm: Instance, z: Vector, rows: Rows, tol: float) -> Condition:
    if svm.penalty == "hard":
        return _worst(names.PRIMAL_FEASIBILITY, "yᵢ·scoreᵢ ≥ 1", z, rows, tol)
    statement = "yᵢ·scoreᵢ ≥ 1 − ξᵢ, ξᵢ ≥ 0"
    return Condition(names.PRIMAL_FEASIBILITY, statement, 0.0, tol, note="by construction")


def _dual_feasibility(
    svm: Instance, alpha: Vector, largest: Scalar, rows: Rows, tol: float
) -> Condition:
    violation = -alpha / largest if largest else alpha
    if svm.penalty != "hinge":
        return _worst(names.DUAL_FEASIBILITY, "αᵢ ≥ 0", violation, rows, tol)
    violation = np.maximum(violation, alpha / svm.costs - 1)
    return _worst(names.DUAL_FEASIBILITY, "0 ≤ αᵢ ≤ Cᵢ", violation, rows, tol)


def _complementary_slackness(
    svm: Instance, z: Vector, size: Vector, rows: Rows, tol: float
) -> Condition:
    """A row outside its margin has α = 0. A row inside it pays: α = C, or α = 2Cξ."""
    largest = size.max()
    share = size / largest if largest else size
    violation = share * -z
    if svm.penalty == "hard":
        statement = "αᵢ(yᵢ·scoreᵢ − 1) = 0"
    elif svm.penalty == "hinge":
        statement = "αᵢ(yᵢ·scoreᵢ − 1 + ξᵢ) = 0 = (Cᵢ − αᵢ)ξᵢ"
        violation = np.maximum(violation, np.maximum(1 - size / svm.costs, largest * 0) * z)
    else:
        statement = "αᵢ(yᵢ·scoreᵢ − 1 + ξᵢ) = 0, αᵢ = 2Cᵢξᵢ"
        apart = size / (2 * svm.costs) - z
        violation = np.maximum(share * apart, -apart)
    return _worst(names.COMPLEMENTARY_SLACKNESS, statement, violation, rows, tol)


def _worst(name: str, statement: str, violation: Vector, rows: Rows, tol: float) -> Condition:
    row = violation.argmax()
    if violation[row] <= 0:
        return Condition(name, statement, 0.0, tol)
    return Condition(name, statement, to_float(violation[row]), tol, int(rows[row]))


def _ratio(part: Scalar, whole: Scalar) -> float:
    if not part:
        return 0.0
    return to_float(part / whole) if whole else np.inf
