"""The settings that a model file does not store: read off its numbers, or the tool's defaults."""

from collections.abc import Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.auditing.placing import Placed
from svmqp.core.arithmetic import Vector
from svmqp.render import listed, number

# The defaults of LIBSVM and LIBLINEAR.
DEFAULTS = {"C": 1.0, "nu": 0.5, "epsilon": 0.1}
SYMBOLS = {"C": "C", "nu": "ν", "epsilon": "ε"}
# A row this far inside the margin, in scores, shows its class's C. LIBSVM stops ten times closer.
INSIDE = 1e-2
# A ν that is read off is taken for a simple fraction if it is this close to it, relatively.
SUM_ROUNDING = 1e-11
SIMPLE_DENOMINATOR = 10**6


def read_off(
    parts: Sequence[Placed], names: Sequence[str], known: dict[str, Any]
) -> tuple[dict[str, Any], str]:
    """Return the settings of these `names`, given those that are `known`, with a note on them."""
    found: dict[str, Any] = {}
    sentences = [f"A model file does not store {' or '.join(SYMBOLS[each] for each in names)}."]
    placed = all(each.found is not None for each in parts)
    sizes = [abs(each.plane.coefficients) for each in parts if each.plane.coefficients is not None]
    for name in sorted(names):  # C comes first, as the others are measured against it.
        if name == "C" and any(map(np.any, sizes)):
            rates = map(_rates, parts) if placed else sizes
            found["C"] = float(np.concatenate(list(rates)).max())
            by_class = "class_weight" not in known
            sentences.append(_about_C(parts, found, placed=placed, by_class=by_class))
        elif name == "nu" and placed and all(map(np.any, sizes)):
            found["nu"] = min(_nu(each, (known | found).get("C", 1)) for each in parts)
            sentences.append(f"The sum of α shows ν = {number(float(found['nu']))}.")
        elif name == "epsilon" and placed:
            found[name] = _epsilon(parts[0], (known | found)["C"])
            sentences.append(f"The rows nearest the tube's edge show ε = {number(found[name])}.")
        else:
            found[name] = DEFAULTS[name]
            sentences.append(f"The default {SYMBOLS[name]} of {number(found[name])} is assumed.")
    sentences.append(f"Give {' or '.join(names)} to hold the model to another.")
    return found, " ".join(sentences)


def _rates(part: Placed) -> Vector:
    """Return each α over its row's cost, in a problem that is stated with C = 1."""
    assert part.beta is not None
    return np.asarray(abs(part.problem.counted(part.beta)) / part.problem.statement.costs)


def _about_C(
    parts: Sequence[Placed], found: dict[str, Any], *, placed: bool, by_class: bool
) -> str:
    """Say what C is. Add class weights to what is `found`, if rows inside the margin show any."""
    C = found["C"]
    largest = f"C is taken as the largest α, {number(C)}."
    if not (placed and parts[0].labels):
        return largest
    rates = np.concatenate([_rates(each) for each in parts])
    signs = [each.problem.statement.y for each in parts]
    labels = np.concatenate(
        [np.array(each.labels)[(y > 0) * 1] for each, y in zip(parts, signs, strict=True)]
    )
    scores = np.concatenate([each.problem.counted(each.scores) for each in parts])
    inside, caps = np.concatenate(signs) * scores < 1 - INSIDE, {}
    for label in np.unique(labels).tolist():
        top, shown = rates[labels == label].max(), rates[inside & (labels == label)]
        caps[label] = float(top) if len(shown) and (shown == top).all() else C
    if by_class and 0 < min(caps.values()) < C:
        found["class_weight"] = {label: cap / C for label, cap in caps.items()}
        each_cap = [f"{number(cap)} for {label!r}" for label, cap in caps.items()]
        return f"The α inside the margin show a C of {listed(each_cap)}."
    return largest + " No row is clearly inside the margin, so C may be larger." * (
        not inside.any()
    )


def _nu(part: Placed, C: Any) -> Any:
    """Σα is νS·C. A ν-SVM's α are divided by ρ, and the largest is taken to be at its bound."""
    problem = part.problem
    assert part.beta is not None
    bound = _rates(part).max() if problem.classes is not None else float(C)
    costs = problem.statement.costs / float(problem.C or 1)
    nu = min(float(abs(part.beta).sum() / (bound * costs.sum())), 1.0)
    simple = Fraction(nu).limit_denominator(SIMPLE_DENOMINATOR)
    return simple if abs(simple - nu) <= SUM_ROUNDING * nu else nu


def _epsilon(part: Placed, C: Any) -> float:
    """Return the shortest decimal between the rows that must be in the tube and those on or out."""
    problem = part.problem
    assert part.beta is not None
    beta, residuals = problem.counted(part.beta), problem.counted(problem.y - part.scores)
    below_cap = abs(beta) < float(C) * problem.counted(problem.weights) * (1 - SUM_ROUNDING)
    within = abs(residuals)[below_cap].max(initial=0)
    beyond = (np.sign(beta) * residuals)[beta != 0].min(initial=np.inf)
    low, high = sorted((float(within), max(float(beyond), 0)))
    middle = low if high == np.inf else (low + high) / 2
    short = [DEFAULTS["epsilon"], 0.0, *(float(f"{middle:.{k}g}") for k in range(1, 17))]
    return next((each for each in short if low <= each <= high), middle)
