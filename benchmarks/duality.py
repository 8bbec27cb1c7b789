"""Measure `verify`, `dualize` and `check_kkt` on the Maros–Mészáros QPs and on changed SVMs.

    python -m benchmarks.duality [FOLDER]

FOLDER holds one NAME.mat per problem (P, q, r, A, l, u) and `optimal.csv` (name, optimal).
Without it only the timings run.
"""

import argparse
import csv
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.io
import scipy.sparse as sp

from benchmarks.measure import seconds
from benchmarks.models import MODELS, data
from svmqp import verify
from svmqp.errors import NotConvexError
from svmqp.lagrange import check_kkt, dualize
from svmqp.lagrange.conic import ConicDual
from svmqp.lagrange.running import SOLVERS, installed
from svmqp.lagrange.standard import NO_BOUND
from svmqp.render import Table, as_text, number
from svmqp.solvers.backend import run_cvxpy
from svmqp.symbolic.derivation import derive

# How far a solution is spoiled, relative to its largest entry.
SPOIL = 1e-3
REPEATS = 5
# Seconds for a solver at its default settings, and the accuracy of the bounds that judge it.
PATIENCE, TIGHT = 10.0, 1e-9


def read_qp(path: Path) -> cp.Problem:
    """Return: minimise ½xᵀPx + qᵀx + r subject to l ≤ Ax ≤ u."""
    stored = scipy.io.loadmat(path)
    P, A = (sp.csr_array(stored[key].astype(float)) for key in "PA")
    q, r, lower, upper = (stored[key].astype(float).ravel() for key in "qrlu")
    x, equal = cp.Variable(len(q)), lower == upper
    above, below = ~equal & (lower > -NO_BOUND), ~equal & (upper < NO_BOUND)
    constraints = [A[equal] @ x == lower[equal]] if equal.any() else []
    constraints += [A[above] @ x >= lower[above]] if above.any() else []
    constraints += [A[below] @ x <= upper[below]] if below.any() else []
    objective = cp.quad_form(x, P, assume_PSD=True) / 2 + q @ x + r[0]
    return cp.Problem(cp.Minimize(objective), constraints)


def spoiled_verdicts(problem: cp.Problem) -> list[bool]:
    """Return `ok` with the variable, and then with all the multipliers, moved at random."""
    rng, verdicts = np.random.default_rng(0), []
    multipliers = [constraint.dual_variables[0] for constraint in problem.constraints]
    for leaves in (problem.variables(), multipliers):
        values = [leaf.value for leaf in leaves]
        largest = max(1.0, *(np.abs(value).max() for value in values))
        for leaf, value in zip(leaves, values, strict=True):
            leaf.value = value + SPOIL * largest * rng.normal(size=leaf.shape)
        verdicts.append(check_kkt(problem).ok)
        for leaf, value in zip(leaves, values, strict=True):
            leaf.value = value
    return verdicts


def timed_verify(problem: cp.Problem, **options: Any) -> tuple[Any, str]:
    """Return the result, and the processor's seconds."""
    start = time.process_time()
    result = verify(problem, **options)
    return result, f"{time.process_time() - start:.2f}"


def accuracy(folder: Path) -> Iterator[tuple[str, ...]]:
    """Yield a row for each problem. `dualize` and `check_kkt` get Clarabel's default answers."""
    for row in csv.DictReader((folder / "optimal.csv").read_text().splitlines()):
        problem, published = read_qp(folder / f"{row['name']}.mat"), float(row["optimal"])
        try:
            result, took = timed_verify(problem)
        except NotConvexError:
            yield row["name"], "refused: not convex", *[""] * 6
            continue
        dual, bounds = dualize(problem).problem, result.certificate
        run_cvxpy(dual, "clarabel")
        run_cvxpy(problem, "clarabel")
        errors = [
            abs(value - published) / max(1, abs(published)) for value in (bounds.upper, dual.value)
        ]
        verdict = "verified" if result.ok else result.verdict().partition(":")[0].lower()
        proof = verdict, number(bounds.relative_gap, 2), took, *(number(each, 2) for each in errors)
        yield (
            row["name"],
            *proof,
            str(check_kkt(problem).ok),
            f"{spoiled_verdicts(problem).count(False)} of 2",
        )


def claims(folder: Path) -> Iterator[tuple[str, ...]]:
    """Yield for each solver how often its "optimal", at its defaults, is outside the bounds."""
    misses: dict[str, list[float]] = {solver: [] for solver in installed(SOLVERS)}
    for path in sorted(folder.glob("*.mat")):
        try:
            bounds = verify(problem := read_qp(path), tol=TIGHT).certificate
        except NotConvexError:
            continue
        for solver, own in misses.items() if np.isfinite(bounds.upper) else ():
            if run_cvxpy(problem, solver, time_limit=PATIENCE).status == cp.OPTIMAL:
                outside = max(bounds.lower - problem.value, problem.value - bounds.upper, 0)
                own.append(outside / max(1, abs(bounds.upper)))
    for solver, own in misses.items():
        counts = (str(sum(miss > level for miss in own)) for level in (0, 1e-9, 1e-6))
        yield solver, str(len(own)), *counts, number(max(own, default=0), 2)


def changed_models(rows: int = 300) -> Iterator[tuple[str, ...]]:
    """Yield for each model the verdicts on its dual, and on that dual times 1.001."""
    for name, build in MODELS.items():
        primal, value, constraints = build(*data(rows), 1.0)
        duals = (cp.Problem(cp.Maximize(factor * value), constraints) for factor in (1, 1.001))
        (right, first), (wrong, second) = (timed_verify(primal, dual=dual) for dual in duals)
        yield name, str(right.ok), first, str(not wrong.ok and wrong.difference > 0), second


def large_qp(kind: str, n: int = 10_000) -> cp.Problem:
    """Return a banded QP with n variables and n/2 general inequalities."""
    rng = np.random.default_rng(0)
    R = sp.diags_array([2 + rng.random(n), rng.random(n - 1)], offsets=[0, 1], format="csr")
    A = sp.diags_array(list(rng.normal(size=(3, n // 2))), offsets=[0, 1, 5], shape=(n // 2, n))
    x = cp.Variable(n, nonneg=kind == "sum_squares, nonneg")
    linear, constraints = rng.normal(size=n) @ x, [A.tocsr() @ x <= rng.random(n // 2)]
    if kind == "quad_form":
        objective = cp.quad_form(x, R.T @ R, assume_PSD=True)
        constraints.append(x >= 0)
    else:
        objective = cp.sum_squares(R @ x - 1) + (cp.norm1(x) if "norm1" in kind else 0)
    return cp.Problem(cp.Minimize(objective + linear), constraints)


def milliseconds(kind: str, action: Callable[[cp.Problem], object], *, solved: bool) -> float:
    """Return the best time of `action`, on a new problem each time."""
    times = []
    for _ in range(REPEATS):
        problem = large_qp(kind)
        if solved:
            run_cvxpy(problem, "clarabel")
        times.append(1000 * seconds(partial(action, problem)))
    return min(times)


def timings() -> Iterator[tuple[str, ...]]:
    """Yield a row for each way of writing a large QP."""
    for kind in ("quad_form", "sum_squares, nonneg", "sum_squares + norm1"):
        times = (
            milliseconds(kind, lambda problem: problem.get_problem_data("CLARABEL"), solved=False),
            milliseconds(kind, lambda problem: run_cvxpy(problem, "clarabel"), solved=False),
            milliseconds(kind, dualize, solved=False),
            milliseconds(kind, check_kkt, solved=True),
        )
        problem = large_qp(kind)
        sizes = [p.get_problem_data("CLARABEL")[0] for p in (problem, dualize(problem).problem)]
        counts = [f"{one['A'].nnz + one['P'].nnz:,}" for one in sizes]
        yield kind, *(f"{value:.0f}" for value in times), *counts


def parametrised(kind: str, n: int = 10_000, d: int = 100) -> cp.Problem:
    """Return a problem whose data is one n × d parameter."""
    rng = np.random.default_rng(0)
    X, y = cp.Parameter((n, d), value=rng.normal(size=(n, d))), np.resize([1, -1], n)
    w, b, xi = cp.Variable(d), cp.Variable(), cp.Variable(n, nonneg=True)
    if kind == "lasso":
        return cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) + cp.norm1(w)))
    if kind == "SVM":
        margins = cp.multiply(y, X @ w + b) >= 1 - xi
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(xi)), [margins])
    inside = cp.sum(cp.square(X - w[None, :]), axis=1) <= b + xi
    return cp.Problem(cp.Minimize(b + cp.sum(xi) / 100), [inside])


def derivations() -> Iterator[tuple[str, ...]]:
    """Yield the best times of `derive`, `dualize` and the conic dual on a large parameter."""
    for kind in ("lasso", "SVM", "SVDD"):
        best = (
            min(seconds(partial(action, parametrised(kind))) for _ in range(REPEATS))
            for action in (lambda problem: derive(problem).text(), dualize, ConicDual)
        )
        yield kind, *(f"{1000 * value:.0f}" for value in best)


def main() -> None:
    """Print the tables."""
    parser = argparse.ArgumentParser(description="Measure verify, dualize and check_kkt.")
    parser.add_argument("folder", nargs="?", type=Path, help="the Maros–Mészáros .mat files")
    folder = parser.parse_args().folder
    if folder is not None:
        header = (
            "problem",
            "verify",
            "gap",
            "s",
            "upper's error",
            "dualize's error",
            "KKT ok",
            "spoiled rejected",
        )
        print(as_text([Table(header, list(accuracy(folder)))]), end="\n\n")
        header = ("solver", "optimal", "outside", "by over 1e-9", "by over 1e-6", "worst")
        print(as_text([Table(header, list(claims(folder)))]), end="\n\n")
    header = ("model", "dual accepted", "s", "0.1% off rejected", "s")
    print(as_text([Table(header, list(changed_models()))]), end="\n\n")
    steps = ("compile", "compile + solve", "dualize", "check_kkt")
    print(as_text([Table(("ms", *steps, "primal nonzeros", "dual nonzeros"), list(timings()))]))
    print()
    print(as_text([Table(("ms", "derive", "dualize", "conic dual"), list(derivations()))]))


if __name__ == "__main__":
    main()
