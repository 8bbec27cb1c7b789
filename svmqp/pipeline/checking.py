"""`check_kkt`: judge an answer that came from anywhere."""

from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Vector, is_rational, rationals, zeros_like
from svmqp.core.inputs import as_float, read_vector
from svmqp.core.instance import Answer
from svmqp.core.memory import within_memory
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline import policy
from svmqp.pipeline.claims import offsets_for
from svmqp.pipeline.prover import Prover
from svmqp.pipeline.solution import Solution
from svmqp.solvers.active_set import finish
from svmqp.transforms.polish import guess_alpha

LARGEST = 1e140


def check_kkt(
    problem: Problem,
    solution: Solution | None = None,
    *,
    w: Any = None,
    b: Any = None,
    alpha: Any = None,
    rho: Any = None,
    epsilon: Any = None,
    tol: float = 1e-6,
    exact: bool = False,
) -> Certificate:
    """Check a candidate against the data. No solver's status or objective is read.

    Give a `solution`, or any of `w`, `b` and `alpha`, with `rho` or `epsilon` if the machine
    finds one. Under a kernel, `w` is the coefficients β of the scores Kβ + b. A regression's
    `alpha` is α and α* as two rows, or else α − α*. What is left out is filled in as favourably
    as it can be, and the certificate says so. With `exact`, floats are read as the decimals that
    they print as.

    >>> from svmqp import SVMProblem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> check_kkt(problem, w=[0.5, 0.5], b=-2, alpha=[0.25, 0, 0.25], exact=True).gap
    Fraction(0, 1)
    >>> check_kkt(problem, w=[0, 1], b=-2, alpha=[1.5, -1, 0.5]).reason
    'dual feasibility (αᵢ ≥ 0) fails at row 1: 0.67 against a tolerance of 1e-06'
    """
    prover, unknowns = Prover(problem, tol, exact=exact), {"b": b, "rho": rho, "epsilon": epsilon}
    if solution is not None:
        given = any(each is not None for each in (w, alpha, *unknowns.values()))
        if not isinstance(solution, Solution) or given:
            raise InputError("Give either a Solution, or w=, b= and alpha= by name.")
        own, answer = solution.problem, solution.answer
        w = answer.w if solution.w is not None else own.spread(answer.w)
        alpha, unknowns = own.shown_alpha(answer.alpha), own.kind.named(rationals(answer.offsets))
    if w is None and alpha is None:
        raise InputError("There is nothing to check. Give w, alpha or both.")
    linear = prover.svm.space.linear
    w = _vector(w, "w" if linear else "w (β under a kernel)", problem.d if linear else problem.n)
    two_rows = problem.kind.tube and np.size(alpha) == 2 * problem.n
    alpha = _vector(np.ravel(alpha) if two_rows else alpha, "alpha", problem.n * (1 + two_rows))

    long = (exact or is_rational(w) or is_rational(alpha)) and prover.long is not None
    w, alpha = (
        each if each is None else rationals(each, decimal=exact) if long else as_float(each)
        for each in (w, alpha)
    )
    per_row = [each for each in (alpha, None if linear else w) if each is not None]
    w = w if w is None or linear else problem.counted(w)
    alpha = alpha if alpha is None else _by_row(prover, alpha)
    with within_memory(), np.errstate(all="ignore"):
        answer, notes = _completed(prover, w, read_unknowns(problem, unknowns, exact), alpha)
        return prover(answer, per_row=per_row).noted(*notes)


def _vector(values: Any, name: str, size: int) -> Vector | None:
    if values is None:
        return None
    array = read_vector(values, name, size)
    if not (abs(as_float(array)) < LARGEST).all():
        raise InputError(f"{name} must be finite, and smaller than {LARGEST:g}.")
    return array


def read_unknowns(problem: Problem, given: dict[str, Any], exact: bool) -> dict[str, Any]:
    """Read b, ρ and ε exactly. One class takes b for −ρ."""
    read = {name: _vector(value, name, 1) for name, value in given.items()}
    values = {name: rationals(x, decimal=exact)[0] for name, x in read.items() if x is not None}
    names = dict(problem.kind.unknowns)
    if "b" not in names and "b" in values:
        rho = -values.pop("b")
        if values.setdefault("rho", rho) != rho:
            raise InputError("One class has b = −ρ, so give only one of them.")
    for name in values.keys() - names.keys():
        raise InputError(f"This machine does not find {name}, so leave it out.")
    return values


def _by_row(prover: Prover, alpha: Vector) -> Vector:
    """Return the multiplier of each row of the record."""
    problem = prover.problem
    alpha = problem.counted(alpha.reshape(-1, problem.n))
    if not problem.kind.tube or len(alpha) == 2:
        return alpha.ravel()
    alpha = np.maximum(np.concatenate([alpha, -alpha]), alpha[0, 0] * 0)
    if problem.nu:  # If ε = 0, α and α* share what their difference leaves of the total.
        svm = prover.long if is_rational(alpha) and prover.long else prover.svm
        room = np.maximum(svm.stated().costs - alpha.max(axis=0), svm.zero)
        lacking = svm.totals[1] - alpha[0].sum()
        if lacking > 0 and lacking * 10**9 > svm.totals[1] and room.any():
            alpha = alpha + room * (lacking / room.sum())
    return np.asarray(alpha.ravel())


def _completed(
    prover: Prover, w: Vector | None, unknowns: dict[str, Any], alpha: Vector | None
) -> tuple[Answer, list[str]]:
    long = is_rational(w) or is_rational(alpha)
    svm, notes, machine = (
        prover.long if long and prover.long else prover.svm,
        [],
        prover.problem.kind,
    )
    if w is None:
        assert alpha is not None
        w = svm.space.combine(alpha * svm.y)
        notes.append("w was built from α, so stationarity holds by construction.")
    if missing := [name for name, _ in machine.unknowns if name not in unknowns]:
        best = Answer(w, offsets_for(svm, w, alpha), w).moved_back(svm).offsets
        unknowns = machine.named(rationals(best)) | unknowns
        notes.append(f"No {' or '.join(missing)} was given, so the best one for this w was taken.")
    plane = Answer(w, machine.offsets(unknowns), zeros_like(w, svm.n))
    if alpha is None:
        alpha = _multipliers(prover, plane)
        notes.append("No α was given, so the optimal one was sought from the rows near the margin.")
    return Answer(w, plane.offsets, alpha), notes


def _multipliers(prover: Prover, plane: Answer) -> Vector:
    svm, rounded = prover.svm, plane.seen_from(prover.svm)
    alpha = guess_alpha(svm, rounded.w, rounded.offsets)
    done = finish(svm, alpha, corrections=policy.MOST_CORRECTIONS)
    alpha = done.answer.alpha if done.answer.is_finite else alpha
    if not is_rational(plane.w):
        return alpha
    refined = next(prover.optima(done.answer.moved_back(svm), long=True), None)
    return rationals(refined.answer.alpha if refined else alpha)
