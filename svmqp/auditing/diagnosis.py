"""`diagnose`: name the mistake in someone's w, b or α."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing import misstatements, other_machines, slips
from svmqp.auditing.candidate import Candidate, Yardstick
from svmqp.auditing.finding import Diagnosis, Finding
from svmqp.core.arithmetic import to_float
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.core.problem import Problem, require_problem
from svmqp.errors import InputError, require_tolerance
from svmqp.pipeline.checking import check_kkt, read_unknowns
from svmqp.render import number

# A mistaken script is no more accurate than a right one, so an answer need only be this close,
# relatively, to what a mistake would give. It is about where SMO usually stops.
MATCH = 5e-3
# The b of a plane that is further than this from w*, relatively, says nothing more.
FAR = 0.25


def diagnose(
    problem: Problem,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    rho: Any = None,
    epsilon: Any = None,
    tol: float = 1e-4,
) -> Diagnosis:
    """Name the mistakes that an answer's numbers show, or else say what fails and on which row.

    A right answer gets no finding. The usual slips are sought in the SVM with a free b.

    Parameters
    ----------
    w, b, alpha, rho, epsilon
        Any that the machine has, as in `check_kkt`. Under a kernel, `w` is the coefficients β.
    tol
        The relative error that still counts as right. Numbers that were rounded may also be off
        by this much each, so 1e-3 suits three decimal places.

    Raises
    ------
    NotSeparableError, NotConvexError, NotCertifiedError
        If the problem has no certified optimum to compare with.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> diagnose(problem, w=[0.5, 0.5], b=-2).ok
    True
    >>> [finding.name for finding in diagnose(problem, b=2, alpha=[0.25, 0, -0.25])]
    ['signed alpha', 'flipped sign']
    """
    require_problem(problem)
    require_tolerance(tol)
    if all(each is None for each in (w, b, alpha, rho, epsilon)):
        raise InputError("There is nothing to diagnose. Give any of w=, b= and alpha=.")
    given, broken = _finite_parts(Candidate.read(problem, w, b, alpha, tol))
    named = {"b": given.b, "rho": rho, "epsilon": epsilon}
    unknowns = {name: to_float(x) for name, x in read_unknowns(problem, named, False).items()}
    has_plane = given.w is not None or given.alpha is not None
    parts = {"w": w, "b": b, "alpha": alpha, "rho": rho, "epsilon": epsilon}
    if not broken and has_plane and check_kkt(problem, **parts, tol=tol).ok:
        return Diagnosis(())
    plain = problem.machine == "svm" and problem.intercept == "free"
    with np.errstate(all="ignore"):
        best = Yardstick(problem)
        if plain and "b" in broken:
            broken["b"] += f" {slips.how_to_find_b(best)}"
        unusable = [Finding("not finite", message) for message in broken.values()]
        if not plain:
            return Diagnosis((*unusable, *other_machines.findings(best, given, unknowns, tol)))
        return Diagnosis((*unusable, *_in_turn(best, given, tol)))


def _finite_parts(given: Candidate) -> tuple[Candidate, dict[str, str]]:
    """Leave out the parts that cannot be computed with, and say what is wrong with each."""
    broken = {}
    for name in ("w", "b", "alpha"):
        part = getattr(given, name)
        values = np.ravel(0.0 if part is None else part)
        for k in np.flatnonzero(~(abs(values) < WIDEST_RANGE**2))[:1]:
            place = name if name == "b" else f"{name}[{k}]"
            broken[name] = f"{place} is {values[k]:g}, which is not finite or is too large to use."
    missing: dict[str, Any] = dict.fromkeys(broken)
    return replace(given, **missing), broken


def _in_turn(best: Yardstick, given: Candidate, tol: float) -> Iterator[Finding]:
    """A finding that follows a repair is about the repaired numbers, and says so."""
    repaired = set[str]()
    for finding in _findings(best, given, tol):
        after = repaired - {"wrong scale"} if finding.name == "factor 1/2" else repaired
        yield replace(finding, message="With that put right: " * bool(after) + finding.message)
        repaired |= {finding.name} & {"signed alpha", slips.SIGN, "wrong scale"}


def _findings(best: Yardstick, given: Candidate, tol: float) -> Iterator[Finding]:
    match = max(tol, MATCH)
    for slip in (slips.signed_alpha, slips.flipped_w):
        if repair := slip(best, given, match):
            yield repair[0]
            given = repair[1]
    if not best.has(given, match):
        half = misstatements.lost_half(best, given, match)
        scale = slips.wrong_scale(best, given, match)
        # Twice the plane, with no α beside it, may be either mistake.
        if half and scale and given.alpha is None:
            yield scale[0]
        if half:
            yield half
            return
        if scale:
            yield scale[0]
            given, tol = scale[1], match
    if not best.has(given, tol):
        causes = _causes(best, given, tol, match)
        yield from causes or [_unexplained(best, given, tol)]
        if best.apart(best.plane(given), best.w) > (match if causes else FAR):
            return
    if finding := slips.wrong_intercept(best, given, tol, match):
        yield finding


def _causes(best: Yardstick, given: Candidate, tol: float, match: float) -> list[Finding]:
    if not best.has(given, match) and (loss := misstatements.other_loss(best, given, match)):
        return [loss]
    found = [
        misstatements.no_balance(best, given, tol, match),
        misstatements.outside_box(best, given, tol, match),
        _mismatch(best, given, match),
    ]
    return [finding for finding in found if finding]


def _mismatch(best: Yardstick, given: Candidate, tol: float) -> Finding | None:
    if best.follows(given, tol):
        return None
    within = f"to within {number(100 * tol, 2)}%"
    if best.has_alpha(given, tol):
        verdict = f"α is optimal {within}, so recompute w from it."
    elif best.has_w(given, tol):
        verdict = f"w is optimal {within}, so the mistake is in α."
    else:
        verdict = "Neither is optimal."
    return Finding("stationarity", f"w is not Σαᵢyᵢxᵢ for this α. {verdict}")


def _unexplained(best: Yardstick, given: Candidate, tol: float) -> Finding:
    """Say what fails, and where.

    A solver that stopped early, a faulty one, and a right one on another problem all leave such
    numbers, so no cause is named.
    """
    error, facts = best.plane(given) - best.w, []
    if best.apart(best.plane(given), best.w) > tol:
        whose = "With w = Σαᵢyᵢxᵢ, " * (given.w is None)
        size = 0.0 if best.w_is_zero else best.w_scale
        facts.append(f"{whose}‖w − w*‖ is {number(best.norm(error), 3)} and ‖w*‖ {number(size, 3)}")
    if given.alpha is None:
        facts.append(best.furthest_rows(error))
    else:
        facts += [] if best.has_alpha(given, tol) else ["α is not optimal"]
        proof = check_kkt(best.problem, w=given.w, alpha=given.alpha, tol=tol)
        failures = sorted(proof.failures, key=lambda each: each.row is None)
        facts += [f"with the best b for this w, {each.failure()}" for each in failures[:1]]
    return Finding("not optimal", f"{'; '.join(facts)}. {other_machines.NO_CAUSE}")
