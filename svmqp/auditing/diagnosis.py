"""`diagnose`: name the likely mistake in someone's w, b or α."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing import misstatements, slips
from svmqp.auditing.candidate import Candidate, Optimum
from svmqp.auditing.finding import Diagnosis, Finding
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.core.problem import SVMProblem
from svmqp.display import number
from svmqp.workflow.checking import check_kkt
from svmqp.workflow.judge import Judge

# A mistaken script is no more accurate than a right one, so an answer need only be this close,
# relatively, to what a mistake would give. It is about where SMO usually stops.
MATCH = 5e-3
# Without a feasible α to show for it, only a w this close to w*, relatively, looks unfinished.
UNFINISHED = 0.25


def diagnose(
    problem: SVMProblem, *, w: Any = None, b: Any = None, alpha: Any = None, tol: float = 1e-4
) -> Diagnosis:
    """Name the likely mistakes in an answer. A right answer gets no finding.

    Parameters
    ----------
    w, b, alpha
        Any of them. Under a kernel, `w` is the coefficients β of the scores Kβ + b.
    tol
        The relative error that still counts as right. Numbers that were rounded may also be off
        by this much each, so 1e-3 suits three decimal places.

    Raises
    ------
    NotSeparableError, NotConvexError, NotCertifiedError
        If the problem has no certified optimum to compare with.

    Examples
    --------
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> diagnose(problem, w=[0.5, 0.5], b=-2).ok
    True
    >>> [finding.name for finding in diagnose(problem, b=2, alpha=[0.25, 0, -0.25])]
    ['signed alpha', 'flipped sign']
    """
    tol = Judge(problem, tol).tol
    given = Candidate.read(problem, w, b, alpha, tol)
    given, broken = _finite_parts(given)
    has_plane = given.w is not None or given.alpha is not None
    if not broken and has_plane and check_kkt(problem, w=w, b=b, alpha=alpha, tol=tol).ok:
        return Diagnosis(())
    with np.errstate(all="ignore"):
        return Diagnosis((*broken, *_findings(Optimum(problem), given, tol)))


def _finite_parts(given: Candidate) -> tuple[Candidate, list[Finding]]:
    causes = {
        "w": "The iteration diverged, or divided by zero.",
        "b": "A mean over no free support vectors does that: b is then any value in an interval.",
        "alpha": "The iteration diverged, or divided by zero, as SMO does on two equal rows.",
    }
    findings = []
    for name, cause in causes.items():
        part = getattr(given, name)
        if part is not None and not np.all(abs(part) < WIDEST_RANGE**2):
            findings.append(Finding("not finite", f"{name} is NaN, infinite or huge. {cause}"))
            given = replace(given, **dict[str, Any]({name: None}))
    return given, findings


def _findings(best: Optimum, given: Candidate, tol: float) -> Iterator[Finding]:
    match = max(tol, MATCH)
    for slip in (slips.signed_alpha, slips.flipped_w):
        if repair := slip(best, given, match):
            yield repair[0]
            given = repair[1]
    if not best.has(given, match):
        half, scale = (
            misstatements.lost_half(best, given, match),
            slips.wrong_scale(best, given, match),
        )
        # Twice the plane, with no α beside it, may be either mistake.
        if scale and (not half or given.alpha is None):
            yield scale[0]
            given = scale[1]
        if half:
            yield half
            return
        tol = match if scale else tol
    if not best.has(given, tol):
        causes = _causes(best, given, tol, match)
        yield from causes or [_unfinished(best, given, tol)]
        # The b of a plane that is itself well off says nothing more.
        if best.apart(best.plane(given), best.w) > (match if causes else UNFINISHED):
            return
    if finding := slips.wrong_intercept(best, given, tol, match):
        yield finding


def _causes(best: Optimum, given: Candidate, tol: float, match: float) -> list[Finding]:
    if not best.has(given, match) and (loss := misstatements.other_loss(best, given, match)):
        return [loss]
    found = [
        misstatements.no_balance(best, given, tol, match),
        misstatements.outside_box(best, given, tol, match),
        _mismatch(best, given, match),
    ]
    return [finding for finding in found if finding]


def _mismatch(best: Optimum, given: Candidate, tol: float) -> Finding | None:
    if best.follows(given, tol):
        return None
    if best.has_alpha(given, tol):
        verdict = "α is optimal, so recompute w from it."
    elif best.has_w(given, tol):
        verdict = "w is optimal, so the mistake is in α."
    else:
        verdict = "Neither is optimal."
    return Finding("stationarity", f"w is not Σαᵢyᵢxᵢ for this α. {verdict}")


def _unfinished(best: Optimum, given: Candidate, tol: float) -> Finding:
    error = best.apart(best.plane(given), best.w)
    if given.alpha is None and error > UNFINISHED:
        message = f"w is off by {number(100 * error, 3)}%, and no usual mistake accounts for it."
        return Finding("not optimal", message)
    proof = check_kkt(best.problem, w=given.w, alpha=given.alpha, tol=tol)
    if given.alpha is None:
        fact = f"w is near the optimum, but off by {number(100 * error, 2)}%"
    else:
        short = max(0.0, 1 - proof.dual_objective / best.solution.objective)
        fact = f"α is feasible, but its dual objective is {number(100 * short, 2)}% short"
    reason = f", and {proof.reason}" if proof.reason else ""
    message = f"{fact}{reason}. The solver probably stopped early: run it until the gap closes."
    return Finding("stopped early", message)
