"""What fails in an answer to any machine, and where. The usual slips are those of the plain SVM."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing.candidate import Candidate, Yardstick, rounding_step, within
from svmqp.auditing.finding import Finding
from svmqp.core.arithmetic import UNIT, Vector, floats
from svmqp.pipeline.checking import check_kkt
from svmqp.pipeline.describing import SYMBOLS
from svmqp.render import number

NO_CAUSE = "The numbers do not show why."


def findings(
    best: Yardstick, given: Candidate, unknowns: dict[str, float], tol: float
) -> Iterator[Finding]:
    """Hold each part to the optimum. `unknowns` are those of b, ρ and ε that were given."""
    problem, rho = best.problem, best.solution.rho
    if not _has_plane(best, given, tol) or not _has_alpha(best, given, tol):
        divided = problem.machine == "nu_svm" and not best.w_is_zero
        undone = given.scaled(w=rho, alpha=rho) if divided else given
        if divided and _has_plane(best, undone, tol) and _has_alpha(best, undone, tol):
            message = f"The answer is the optimum divided by ρ = {number(rho)}, as in NuSVC."
            yield Finding("wrong scale", f"{message} Multiply it by ρ.")
            return
        yield Finding("not optimal", f"{'; '.join(_facts(best, given, tol))}. {NO_CAUSE}")
    if _has_plane(best, given, tol):  # The b of another plane would say nothing more.
        yield from _wrong_unknowns(best, given, unknowns, tol)


def _signed(best: Yardstick, alpha: Vector) -> Vector:
    """Return β for each input row. A regression's α is two rows, or β already."""
    if best.problem.kind.tube:
        return alpha[0] - alpha[1] if alpha.ndim == 2 else alpha
    return np.asarray(alpha * best.problem.y)


def _plane(best: Yardstick, given: Candidate) -> Vector:
    if given.w is not None or given.alpha is None:
        return best.plane(given)
    return best.problem.statement.points.combine(best.problem.counted(_signed(best, given.alpha)))


def _is_rounded_optimum(best: Yardstick, given: Candidate) -> bool:
    if given.alpha is None:
        return False
    same_shape = given.alpha.shape == best.alpha.shape
    return within(given.alpha, best.alpha if same_shape else best.solution.beta, given.alpha_step)


def _has_plane(best: Yardstick, given: Candidate, tol: float) -> bool:
    w = _plane(best, given)
    if best.apart(w, best.w) <= tol or (given.w is not None and within(w, best.w, given.w_step)):
        return True
    built = _plane(best, replace(given, w=None))
    return _is_rounded_optimum(best, given) and best.apart(w, built) <= tol


def _alpha_failure(best: Yardstick, given: Candidate, tol: float) -> str:
    """α is optimal if it meets the KKT conditions with the optimal plane. Otherwise say which."""
    if given.alpha is None or _is_rounded_optimum(best, given):
        return ""
    solution = best.solution
    w = solution.beta if solution.w is None else solution.w
    unknowns: dict[str, Any] = solution.unknowns
    proof = check_kkt(best.problem, w=w, alpha=given.alpha, tol=tol, **unknowns)
    failed = [each for each in proof.failures if each in proof.conditions]
    failed.sort(key=lambda each: each.row is None)
    return failed[0].failure() if failed else ""


def _has_alpha(best: Yardstick, given: Candidate, tol: float) -> bool:
    return not _alpha_failure(best, given, tol)


def _facts(best: Yardstick, given: Candidate, tol: float) -> Iterator[str]:
    if not _has_plane(best, given, tol):
        error, size = _plane(best, given) - best.w, 0.0 if best.w_is_zero else best.w_scale
        whose = "With the w that α gives, " * (given.w is None)
        yield f"{whose}‖w − w*‖ is {number(best.norm(error), 3)} and ‖w*‖ {number(size, 3)}"
        yield best.furthest_rows(error)
    if failure := _alpha_failure(best, given, tol):
        yield f"α is not optimal: beside the optimal plane, {failure}"


def _wrong_unknowns(
    best: Yardstick, given: Candidate, unknowns: dict[str, float], tol: float
) -> Iterator[Finding]:
    """Each may be anywhere in its optimal range, widened by what the error in w moves a score."""
    machine, proof = best.problem.kind, best.solution.certificate
    moved = np.append(best.svm.space.scores(_plane(best, given) - best.w), 0)
    values = np.array(list(unknowns.values()))
    slack = max(tol * proof.score_unit, 64 * UNIT * abs(values).max(initial=0))
    slack = max(slack, min(rounding_step(values, tol), proof.score_unit / 4))
    low, high = np.array(proof.offset_intervals, float).T
    low, high, wrong = low - moved.max() - slack, high - moved.min() + slack, False
    for name, signs in machine.unknowns:
        ends = np.sort([low * signs, high * signs], axis=0).mean(axis=1)
        if name in unknowns and not ends[0] <= unknowns[name] <= ends[1]:
            wrong = True
            yield Finding(f"wrong {name}", _not_optimal(best, unknowns, name))
    offsets = machine.offsets(unknowns)
    if not wrong and offsets is not None and (np.clip(floats(offsets), low, high) != offsets).any():
        both = " and ".join(SYMBOLS[name] for name in unknowns)
        yield Finding("not optimal", f"{both} can each be optimal, but not together.")


def _not_optimal(best: Yardstick, unknowns: dict[str, float], name: str) -> str:
    symbol, right = SYMBOLS[name], best.solution.unknowns[name]
    return f"{symbol} = {number(unknowns[name])} is not optimal, and {number(right)} is."
