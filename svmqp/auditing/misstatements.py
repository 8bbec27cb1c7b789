"""Mistakes in the problem that was solved. Each is tested by solving the mistaken problem."""

from contextlib import suppress
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.auditing.candidate import Candidate, Yardstick
from svmqp.auditing.finding import Finding
from svmqp.core.arithmetic import Vector
from svmqp.core.machines import SVMProblem
from svmqp.core.problem import Problem
from svmqp.errors import SVMQPError
from svmqp.render import number
from svmqp.restating import restated

# The factors that a misplaced ½ puts on C, and then on w and α, with the slip that does so.
HALVES = (
    (2, 0.5, 0.5, "the dual's term ‖Σαyx‖² lacks its factor ½"),
    (0.5, 1, 2, "the primal minimises ‖w‖² without its factor ½"),
    (0.5, 2, 2, "the dual's term ‖Σαyx‖² has its factor ½ twice"),
    (1, 1, 2, "a factor ½ is lost from α"),
    (1, 1, 0.5, "α has a factor ½ too many"),
    (0.5, 1, 1, "C is halved, or the loss has a factor ½ too many"),
    (2, 1, 1, "C is doubled, or ½‖w‖² has its factor ½ twice"),
)
# With the squared hinge the dual has two quadratic terms, and a slip may be in both.
SQUARED_HALVES = (
    (1, 0.5, 0.5, "both quadratic terms of the dual lack a factor ½"),
    (1, 2, 2, "both quadratic terms of the dual have a factor ½ too many"),
)
TIMES = {0.5: "half ", 1: "", 2: "twice "}


def lost_half(best: Yardstick, given: Candidate, tol: float) -> Finding | None:
    """The answer is optimal once a factor of 2 is put on some of C, w and α."""
    C, tol = best.problem.C, best.telling(given, tol)
    halves = HALVES + SQUARED_HALVES * best.svm.loss.ridged

    @cache
    def optimum(factor: float) -> Yardstick | None:
        if C is None or factor == 1:
            return best
        return _optimum(best.problem, C=float(C) * factor)

    # A factor that leaves C alone is the simpler story, and needs no second solution.
    for on_C, on_w, on_alpha, cause in sorted(halves, key=lambda row: bool(C) and row[0] != 1):
        other = optimum(on_C)
        if other is None or not other.has(given.scaled(w=1 / on_w, alpha=1 / on_alpha), tol):
            continue
        facts = [
            f"{name} is {TIMES[factor]}the optimal one"
            for name, part, factor in (("w", given.w, on_w), ("α", given.alpha, on_alpha))
            if part is not None
        ]
        where = "" if other is best else f" for C = {number(other.problem.C)}"
        remedy = "The objectives are ½‖w‖² + CΣξ and Σα − ½‖Σαyx‖²."
        if best.svm.loss.ridged:
            remedy = "The objectives are ½‖w‖² + CΣξ² and Σα − ½‖Σαyx‖² − Σα²/(4C)."
        return Finding("factor 1/2", f"{' and '.join(facts)}{where}, as when {cause}. {remedy}")
    return None


def no_balance(best: Yardstick, given: Candidate, tol: float, match: float) -> Finding | None:
    """Σαy is not 0, or w is the optimum of the SVM that has no intercept."""
    given = _with_alpha(best, given)
    remedy = "The dual needs the balance constraint Σαᵢyᵢ = 0, which comes from ∂L/∂b = 0."
    if given.alpha is None:
        if not _is_best_through_origin(best, given, match):
            return None
        fact = "w is optimal for a plane through the origin, as when Σαᵢyᵢ = 0 is left out."
        return Finding("balance", f"{fact} {remedy}")
    if not best.is_unbalanced(given, tol):
        return None
    total = float(given.alpha @ best.problem.y)
    fact = f"Σαᵢyᵢ is {number(total, 4)}, not 0."
    if _is_stationary(best, given.alpha, 0.0, match):
        fact += " This α is optimal with that constraint left out, which forces b = 0."
    elif _is_stationary(best, given.alpha, total, match):
        fact += " This α is optimal with that constraint left out and b penalised like w."
    return Finding("balance", f"{fact} {remedy}")


def outside_box(best: Yardstick, given: Candidate, tol: float, match: float) -> Finding | None:
    """α breaks a bound, or the answer is optimal under the bounds of another loss."""
    given, capped = _with_alpha(best, given), best.svm.loss.capped
    box = "0 ≤ αᵢ ≤ Cᵢ" if capped else "αᵢ ≥ 0"
    if given.alpha is not None and (excess := best.outside_box(given, tol)).any():
        row = int(excess.argmax())
        bound = "below 0" if given.alpha[row] < 0 else f"above its C of {number(best.caps[row])}"
        message = (
            f"α is outside its box in {np.count_nonzero(excess):,} of {len(excess):,} rows. At row "
            f"{row} it is {number(given.alpha[row])}, which is {bound}. Dual feasibility needs "
            f"{box}."
        )
        return Finding("box", message)
    if given.alpha is None and capped and not best.has(given, match):
        hard = _optimum(best.problem, C=None) if _separates(best, given) else None
        if hard is not None and hard.has(given, best.telling(given, match)):
            return Finding("box", "w is the hard margin's, as when the bound α ≤ C is left out.")
    return None


def other_loss(best: Yardstick, given: Candidate, tol: float) -> Finding | None:
    """The answer is optimal for the other loss."""
    if best.problem.C is None:
        return None
    loss = "hinge" if best.svm.loss.ridged else "squared_hinge"
    other = _optimum(best.problem, loss=loss)
    if other is None or not other.has(given, best.telling(given, tol)):
        return None
    part = "α" if given.w is None else "w"
    message = f"{part} is optimal for the loss {loss}, but the problem has {best.problem.loss}."
    return Finding("wrong loss", message)


def _with_alpha(best: Yardstick, given: Candidate) -> Candidate:
    """Under a kernel, coefficients with the labels' signs are yα."""
    if given.alpha is not None or given.w is None or best.svm.space.linear:
        return given
    alpha = given.w * best.problem.y
    return replace(given, alpha=alpha, alpha_step=given.w_step) if alpha.min() >= 0 else given


def _separates(best: Yardstick, given: Candidate) -> bool:
    scores, y = best.centred.scores(best.plane(given)), best.svm.y
    return bool(scores[y > 0].min() > scores[y < 0].max())


def _is_stationary(best: Yardstick, alpha: Vector, b: float, tol: float) -> bool:
    """Tell whether no single α can be moved to raise the dual, when the intercept is held at b."""
    slope = best.svm.shortfalls(best.w_from(alpha), b)
    alpha, caps = best.problem.counted(alpha), best.problem.counted(best.caps)
    if best.svm.loss.ridged:
        slope = slope - alpha / (2 * best.svm.costs)
    room = np.where(slope > 0, caps - alpha, alpha) / abs(alpha).max()
    return bool(np.minimum(abs(slope), abs(room)).max() <= tol)


def _is_best_through_origin(best: Yardstick, given: Candidate, tol: float) -> bool:
    """With each row's mirror image added under the other label, the best b is 0."""
    problem = best.problem
    if given.w is None or not best.svm.space.linear or best.has(given, tol):
        return False
    X, y = best.svm.X, best.svm.y
    mirrored = (sparse.vstack if sparse.issparse(X) else np.vstack)([X, -X])
    C, weights = None if problem.C is None else 0.5, np.tile(best.svm.costs, 2)
    with suppress(SVMQPError):
        both = SVMProblem(mirrored, np.append(y, -y), C, problem.loss, sample_weight=weights)
        return Yardstick(both).has_w(given, best.telling(given, tol))
    return False


def _optimum(problem: Problem, **changes: Any) -> Yardstick | None:
    """Solve the problem with some settings changed, if that can be done."""
    with suppress(SVMQPError):
        return Yardstick(restated(problem, **changes))
    return None
