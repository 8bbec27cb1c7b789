"""Mistakes in how an answer was read off. Each is undone, so that the next can be seen."""

from dataclasses import replace
from typing import TypeAlias

import numpy as np

from svmqp.auditing.candidate import ON_MARGIN, Candidate, Yardstick
from svmqp.auditing.finding import Finding
from svmqp.check.intercept import best_offsets
from svmqp.core.arithmetic import Vector
from svmqp.render import number

Repair: TypeAlias = tuple[Finding, Candidate] | None
SIGN = "flipped sign"
# Scripts call a row a support vector when its α passes some such share of the largest.
CUT_OFFS = (0.0, 1e-8, 1e-6, 1e-5, 1e-4, 1e-3)
# Directions this close, relatively, are the same whatever else is wrong. A sign explains an error
# if undoing it leaves no more than this share.
ALONG = 0.3


def signed_alpha(best: Yardstick, given: Candidate, tol: float) -> Repair:
    """α was given as yα or −α, or under a kernel β was given as α."""
    y = best.problem.y
    if given.alpha is not None and given.alpha.min() < -tol * abs(given.alpha).max():
        alpha, noise = given.alpha, tol * abs(given.alpha).max()
        unsigned = replace(given, alpha=abs(alpha))
        # Chance or a faulty solver can leave such signs too, so the sizes must bear them out.
        optimal = best.has_alpha(unsigned, tol)
        plausible = _points_along(best, best.w_from(abs(alpha)))
        if not optimal and (not plausible or best.is_unbalanced(unsigned, tol)):
            return None
        if optimal and alpha.max() <= noise:
            message = "α has the wrong sign: −α is optimal. Multipliers are ≥ 0."
            return Finding(SIGN, message), given.scaled(alpha=-1)
        for sign, name in ((1, "yα, as in scikit-learn's dual_coef_"), (-1, "−yα")):
            if (sign * y * alpha).min() >= -noise:
                message = f"α has the signs of {name}. Take absolute values."
                return Finding("signed alpha", message), unsigned
    if given.w is None or best.svm.space.linear or best.has_w(given, tol):
        return None
    signed = replace(given, w=given.w * y)
    message = "The coefficients lack the signs of β = yα, and are optimal once multiplied by y."
    return (Finding("signed alpha", message), signed) if best.has_w(signed, tol) else None


def flipped_w(best: Yardstick, given: Candidate, tol: float) -> Repair:
    """w points at the negative class, and b may have been negated with it."""
    w = best.own_w(given)
    if w is None or not _points_along(best, -w):
        return None
    scale = best.w_scale / best.norm(w)
    both, alone, b = given.scaled(w=-1, b=-1), given.scaled(w=-1), scale * (given.b or 0)
    kept, negated = (max(best.low - each, each - best.high, 0) for each in (b, -b))
    with_b = negated < ALONG * kept
    message = (
        f"{'w and b have' if with_b else 'w has'} the wrong sign: w points to the negative class. "
        f"The +1 class is {best.problem.classes.tolist()[1]!r}, the later label in sorted order."
    )
    return Finding(SIGN, message), both if with_b else alone


def _points_along(best: Yardstick, w: Vector) -> bool:
    if best.w_is_zero or not (norm := best.norm(w)):
        return False
    return best.apart(w * best.w_scale / norm, best.w) <= ALONG


def wrong_scale(best: Yardstick, given: Candidate, tol: float) -> Repair:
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
    same_plane = given.b is not None and best.has_b(moved, tol)
    part = "α" if given.w is None else "w"
    what = "This is the right plane" if same_plane else "w has the right direction, but is"
    message = (
        f"{what} at the wrong scale: {part} is {number(factor, 4)} times the optimal one. The "
        "margin is where y(w·x + b) = 1, so the scale is not free."
    )
    return Finding("wrong scale", message), moved if same_plane else undone


def wrong_intercept(best: Yardstick, given: Candidate, tol: float, match: float) -> Finding | None:
    """b is not optimal. Say where it came from, if a usual formula gives it to within `match`."""
    if given.b is None or best.has_b(given, tol):
        return None
    scores = best.svm.space.scores(best.plane(given))
    points = best.svm.y - scores
    [(low, high)] = best_offsets(best.svm, scores)
    reach = min(match, max(low - given.b, given.b - high) / 2)
    # That −b lies somewhere in a wide interval would be no evidence.
    usual = (
        high - low <= reach or abs(np.array([low, (low + high) / 2, high]) + given.b).min() <= reach
    )
    close = best.apart(best.plane(given), best.w) <= match
    if usual and close and best.has_b(given.scaled(b=-1), max(tol, reach)):
        message = "b has the wrong sign. Scores are w·x + b, so LIBSVM's rho and Platt's b are −b."
        return Finding(SIGN, message)
    b, remedy = number(given.b), how_to_find_b(best)
    # A mean that was taken with the very w or α that is given can be repeated closely.
    if (given.w is not None or given.alpha is not None) and not (given.w_step or given.alpha_step):
        reach = min(reach, tol)
    for rows, name in _averaged_sets(best, given):
        if rows.any() and abs((mean := points[rows].mean()) - given.b) <= reach:
            message = f"b = {b} matches {number(mean)}, which is yᵢ − w·xᵢ averaged over {name}."
            return Finding("averaged b", f"{message} {remedy}")
    inside = np.flatnonzero((best.z > match) & (abs(points - given.b) <= min(tol, reach)))
    source = ""
    if len(inside):
        source = f" It is yᵢ − w·xᵢ at row {best.problem.rows[inside[0]]}, inside the margin."
    whose = " for this w" * (given.w is not None)
    return Finding("wrong b", f"b = {b} is not optimal{whose}.{source} {remedy}")


def how_to_find_b(best: Yardstick) -> str:
    """Say what fixes b at the optimum, whatever the candidate's own w makes of it."""
    if best.svm.loss.ridged:
        return "Use b = yᵢ(1 − αᵢ/(2Cᵢ)) − w·xᵢ on a support vector."
    if best.high - best.low > ON_MARGIN * max(1, abs(best.b)):
        return "No row on the margin fixes b here. Take it from the range that every row allows."
    row = best.problem.rows[abs(best.z).argmin()]
    limit = "αᵢ > 0" if best.svm.loss.hard else "0 < αᵢ < Cᵢ"
    return (
        f"Use b = yᵢ − w·xᵢ on a row that lies on the margin, as row {row} "
        f"does, and any row with {limit}."
    )


def _averaged_sets(best: Yardstick, given: Candidate) -> list[tuple[Vector, str]]:
    inside = best.z > np.sqrt(np.finfo(float).eps)
    kind = "bounded ones (α = C)" if best.svm.loss.capped else "ones with slack"
    name = f"all the support vectors, including the {kind}, which lie inside the margin"
    alphas = [best.problem.counted(each) for each in (given.alpha, best.alpha) if each is not None]
    supports = [alpha > cut * alpha.max() for alpha in alphas for cut in CUT_OFFS]
    return [
        *((rows, name) for rows in supports if (rows & inside).any()),
        (inside, "the bounded support vectors, which lie inside the margin"),
        (np.ones(best.svm.n, dtype=bool), "every row, whether or not it is on the margin"),
    ]
