"""Mistakes in how an answer was read off. Each is undone, so that the next can be seen."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from svmqp.auditing.candidate import Candidate, Optimum
from svmqp.auditing.finding import Finding
from svmqp.check.intercept import best_intercepts
from svmqp.core.arithmetic import Vector
from svmqp.display import number

Repair: TypeAlias = tuple[Finding, Candidate] | None
SIGN = "flipped sign"
# Scripts call a row a support vector when its α passes some such share of the largest.
CUT_OFFS = (0.0, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3)
# A w this close to −w*, relative to ‖w*‖, points the wrong way whatever else is wrong with it.
OPPOSITE = 0.3


def signed_alpha(best: Optimum, given: Candidate, tol: float) -> Repair:
    """α was given as yα or −α, or under a kernel β was given as α."""
    y = best.problem.y
    if given.alpha is not None and given.alpha.min() < -tol * abs(given.alpha).max():
        alpha, noise = given.alpha, tol * abs(given.alpha).max()
        if alpha.max() <= noise:
            message = "No α is positive, so α has the wrong sign. Negate it: multipliers are ≥ 0."
            return Finding(SIGN, message), given.scaled(alpha=-1)
        for sign, name in ((1, "yα"), (-1, "−yα")):
            if (sign * y * alpha).min() >= -noise:
                message = (
                    f"α was given as {name}, as in scikit-learn's dual_coef_: its sign follows the "
                    "label in every row. Take absolute values."
                )
                return Finding("signed alpha", message), replace(given, alpha=abs(alpha))
    if given.w is None or best.svm.space.linear or best.has_w(given, tol):
        return None
    signed = replace(given, w=given.w * y)
    message = "α was given in place of the coefficients β = yα. Multiply by the labels."
    return (Finding("signed alpha", message), signed) if best.has_w(signed, tol) else None


def flipped_w(best: Optimum, given: Candidate, tol: float) -> Repair:
    """w points at the negative class, and b may have been negated with it."""
    w = best.own_w(given)
    if w is None or best.w_is_zero or not (norm := best.norm(w)):
        return None
    if best.norm(w / norm + best.w / best.w_scale) > OPPOSITE:
        return None
    both, alone = given.scaled(w=-1, b=-1), given.scaled(w=-1)
    with_b = bool(given.b) and abs(-(given.b or 0) - best.b) < abs((given.b or 0) - best.b)
    message = (
        f"{'w and b have' if with_b else 'w has'} the wrong sign: w points to the negative class. "
        f"The +1 class is {best.problem.classes.tolist()[1]!r}, the later label in sorted order."
    )
    return Finding(SIGN, message), both if with_b else alone


def wrong_scale(best: Optimum, given: Candidate, tol: float) -> Repair:
    """The answer is a positive multiple of the optimum."""
    w = best.plane(given)
    if best.w_is_zero or best.has(given, tol):
        return None
    factor = best.svm.space.inner(w, best.w) / best.w_scale**2
    if not factor > tol or abs(factor - 1) <= tol:
        return None
    undone = given.scaled(w=1 / factor)
    if not best.has_alpha(undone, tol):
        undone = undone.scaled(alpha=1 / factor)
    if not best.has(undone, tol):
        return None
    moved = undone.scaled(b=1 / factor)
    same_plane = best.has_b(moved, tol)
    part = "α" if given.w is None else "w"
    what = "This is the right plane" if same_plane else "w has the right direction, but is"
    message = (
        f"{what} at the wrong scale: {part} is {number(factor, 4)} times the optimal one. Scale "
        "the answer so that rows on the margin have y(w·x + b) = 1."
    )
    return Finding("wrong scale", message), moved if same_plane else undone


def wrong_intercept(best: Optimum, given: Candidate, tol: float, match: float) -> Finding | None:
    """b is not optimal. Say where it came from, if a usual formula gives it to within `match`."""
    if given.b is None or best.has_b(given, tol):
        return None
    scores = best.svm.space.scores(best.plane(given))
    points = best.svm.y - scores
    low, high = best_intercepts(best.svm, scores)
    reach = min(match, max(low - given.b, given.b - high) / 2)
    # That −b lies somewhere in a wide interval would be no evidence.
    usual = (
        high - low <= reach or abs(np.array([low, (low + high) / 2, high]) + given.b).min() <= reach
    )
    if usual and best.has_b(given.scaled(b=-1), max(tol, reach)):
        message = "b has the wrong sign. Scores are w·x + b, so LIBSVM's rho and Platt's b are −b."
        return Finding(SIGN, message)
    if best.svm.penalty == "squared_hinge":
        remedy = "Use b = yᵢ(1 − αᵢ/(2Cᵢ)) − w·xᵢ on a support vector."
    elif high - low > reach:
        remedy = "No row on the margin fixes b here. Take it from the range that every row allows."
    else:
        limit = "αᵢ > 0" if best.svm.penalty == "hard" else "0 < αᵢ < Cᵢ"
        remedy = f"Use b = yᵢ − w·xᵢ on a row with {limit}."
    for rows, name in _averaged_sets(best, given):
        if rows.any() and abs(points[rows].mean() - given.b) <= reach:
            message = f"b = {number(given.b)} is yᵢ − w·xᵢ averaged over {name}. {remedy}"
            return Finding("averaged b", message)
    inside = np.flatnonzero((best.z > match) & (abs(points - given.b) <= min(tol, reach)))
    source = ""
    if len(inside):
        source = f" It is yᵢ − w·xᵢ at row {best.problem.rows[inside[0]]}, inside the margin."
    return Finding("wrong b", f"b = {number(given.b)} is not optimal.{source} {remedy}")


def _averaged_sets(best: Optimum, given: Candidate) -> list[tuple[Vector, str]]:
    inside = best.z > np.sqrt(np.finfo(float).eps)
    kind = "bounded ones (α = C)" if best.svm.penalty == "hinge" else "ones with slack"
    name = f"all the support vectors, including the {kind}, which lie inside the margin"
    alphas = [best.problem.counted(each) for each in (given.alpha, best.alpha) if each is not None]
    supports = [alpha > cut * alpha.max() for alpha in alphas for cut in CUT_OFFS]
    return [
        *((rows, name) for rows in supports if (rows & inside).any()),
        (inside, "the bounded support vectors, which lie inside the margin"),
        (np.ones(best.svm.n, dtype=bool), "every row, whether or not it is on the margin"),
    ]
