"""Hints on an SVM. Each names a condition that the student's own numbers break, and its rows.

No hint holds a number other than a row's. Rounding is overlooked, unless nothing else is wrong.
"""

from collections.abc import Mapping
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.auditing.diagnosis import diagnose
from svmqp.core.arithmetic import Vector, floats
from svmqp.teach.exercise_answers import PLACES, Given
from svmqp.teach.exercise_key import Key
from svmqp.teach.polytope import between, has_point

# What to say of a slip that `diagnose` finds. Its own words hold the factor or the answer.
SLIPS = {
    ("w", "flipped sign"): "w has the wrong sign: it points to the negative class.",
    ("w", "wrong scale"): "w is at the wrong scale.",
    ("α", "wrong scale"): "α is at the wrong scale.",
    ("α", "signed alpha"): "α carries the labels' signs: take absolute values.",
    ("b", "averaged b"): "b is a mean over rows that are not all on the margin.",
}
NEEDS = "but every row needs yᵢ·scoreᵢ ≥ 1"


def hints(key: Key, given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
    """Return a hint on the plane, one on α, and one on how the two fit, where they are due."""
    found = []
    if "w" in wrong or ("b" in wrong and ("w" in given or "alpha" not in wrong)):
        found.append(_plane_hint(key, given, wrong))
    if "alpha" in wrong:
        alpha = given["alpha"]
        fault = _alpha_fault(key, alpha.values, alpha.allowance) or _alpha_fault(
            key, alpha.values, 0 * alpha.allowance
        )
        found.append(_slip(key, "α", alpha=alpha.values) + fault)
    if {"w", "alpha"} & set(wrong) and {"w", "alpha"} <= set(given) and not key.quadratic:
        w, alpha = given["w"], given["alpha"]
        apart = abs(w.values - (alpha.values * key.y) @ key.X)
        if (apart > w.allowance + alpha.allowance @ abs(key.X)).any():
            found.append("Stationarity fails: your w is not Σαᵢyᵢxᵢ for your α.")
    return found


def _slip(key: Key, part: str, **answer: Any) -> str:
    numbers = {name: floats(np.atleast_1d(values)) for name, values in answer.items()}
    names = [each.name for each in diagnose(key.problem, **numbers, tol=10.0**-PLACES).findings]
    # Under a hard margin a lost ½ only changes the scale.
    names = ["wrong scale" if name == "factor 1/2" and key.C is None else name for name in names]
    return next((f"{SLIPS[part, name]} " for name in names if (part, name) in SLIPS), "")


def _plane_hint(key: Key, given: Mapping[str, Given], wrong: tuple[str, ...]) -> str:
    """A w that is right, or that was not given, is taken as the key's, without its rounding."""
    rows = key.K if key.quadratic else key.X
    w = given["w"] if "w" in wrong else Given(key.w, 0 * key.w)
    scores, doubt = rows @ w.values, abs(rows) @ w.allowance
    slip = (
        _slip(key, "w", w=w.values)
        if "w" in wrong
        else _slip(key, "b", w=key.w, b=given["b"].values)
    )
    if "b" in given:
        b, doubt = given["b"].values[0], doubt + given["b"].allowance[0]
        lead = "" if {"w", "alpha"} & set(given) else "Suppose that all but b is right. "
    else:
        b, lead = _best_b(key, scores), "Suppose that the plane lies where it suits your w best. "
    margins = key.y * (scores + b)
    target = (scores, doubt) if key.quadratic else (w.values, w.allowance)
    fault = _plane_fault(key, margins, doubt, target) or _plane_fault(key, margins, 0 * doubt, None)
    return slip + lead + fault


def _best_b(key: Key, scores: Vector) -> Any:
    """The total slack is least where some row lies on the margin, and between two such places."""
    places = key.y - scores
    slack = np.array([np.maximum(1 - key.y * (scores + b), 0).sum() for b in places])
    best = places[slack == slack.min()]
    return (best.min() + best.max()) / Fraction(2)


def _plane_fault(key: Key, margins: Vector, doubt: Vector, w: tuple[Vector, Vector] | None) -> str:
    """Name the KKT condition that no multipliers can meet. With no `w`, one is known to fail."""
    inside, beyond = margins < 1 - doubt, margins > 1 + doubt
    if key.C is None and inside.any():
        row = int(np.where(inside, margins, 1).argmin())
        place = "on the wrong side of your plane" if margins[row] < 0 else "inside your margin"
        return f"{key.rows([row]).capitalize()} is {place}, {NEEDS}."
    cap = float(key.C or np.inf)
    box = between(np.eye(len(margins)), np.where(inside, cap, 0), np.where(beyond, 0, cap))
    balanced, on = between(key.y, 0, 0), ~inside & ~beyond
    facts = f"Your margin touches {key.rows(np.flatnonzero(on))}"
    facts += "" if key.C is None else f", and leaves slack at {key.rows(np.flatnonzero(inside))}"
    if not has_point(box, balanced):
        return f"{facts}. The two classes do not balance there: shifting the plane cuts the slack."
    rows = key.K if key.quadratic else key.X
    if w and has_point(box, balanced, between(rows.T * key.y, w[0] - w[1], w[0] + w[1])):
        return ""
    better = "a wider margin exists" if key.C is None else "another plane costs less"
    return f"{facts}. Stationarity fails with no other support vectors, so {better}."


def _alpha_fault(key: Key, alpha: Vector, allowance: Vector) -> str:
    if (alpha < -allowance).any():
        return f"The multiplier of {key.rows([alpha.argmin()])} is negative."
    if key.C is not None and (alpha > key.C + allowance).any():
        return f"The multiplier of {key.rows([alpha.argmax()])} is above C."
    if abs(key.y @ alpha) > allowance.sum():
        return "Your α breaks the balance Σαᵢyᵢ = 0."
    # Each row bounds the intercept from below, from above or both. An optimum leaves room for one.
    on_margin, doubt = key.y * (1 - key.Q @ alpha), abs(key.Q) @ allowance
    can_fall, can_rise = alpha > allowance, alpha < (key.C or np.inf) - allowance
    lows = np.where(np.where(key.y > 0, can_rise, can_fall), on_margin - doubt, -np.inf)
    highs = np.where(np.where(key.y > 0, can_fall, can_rise), on_margin + doubt, np.inf)
    if lows.max() <= highs.min():
        return ""
    return (
        "Wherever the plane of your α is placed, the KKT conditions fail at one of "
        f"{key.rows(sorted([lows.argmax(), highs.argmin()]))}: moving these two multipliers "
        "raises the dual."
    )
