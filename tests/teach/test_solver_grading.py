"""A correct simplified SMO passes, and each planted slip fails with its diagnosis."""

import os
from functools import partial

import numpy as np
import pytest

import svmqp

RUNS = int(os.environ.get("SMO_RUNS", 2))


def simplified_smo(X, y, C, seed=0, passes=5, tol=1e-3):
    """Pair each row that breaks a KKT condition with a random one, until some passes move none."""
    random, n, K = np.random.default_rng(seed), len(y), X @ X.T
    alpha, b, idle = np.zeros(n), 0.0, 0
    while idle < passes:
        idle += 1
        for i in range(n):
            errors = K @ (alpha * y) + b - y
            pull = y[i] * errors[i]
            if not ((pull < -tol and alpha[i] < C) or (pull > tol and alpha[i] > 0)):
                continue
            j = (i + random.integers(1, n)) % n
            curvature = K[i, i] + K[j, j] - 2 * K[i, j]
            low, high = sorted(alpha[j] + y[i] * y[j] * (alpha[i] - end) for end in (0, C))
            if curvature <= 0:
                continue
            best = alpha[j] + y[j] * (errors[i] - errors[j]) / curvature
            step = np.clip(best, max(low, 0), min(high, C)) - alpha[j]
            if abs(step) < 1e-5:
                continue
            alpha[[i, j]] += [-y[i] * y[j] * step, step]
            ends = {k: y[k] - K[k] @ (alpha * y) for k in (i, j)}
            free = [end for k, end in ends.items() if 0 < alpha[k] < C]
            b, idle = free[0] if free else sum(ends.values()) / 2, 0
    return alpha, b


def exact(X, y, C):
    found = svmqp.solve(svmqp.SVMProblem(X, y, C=C))
    return found.w, found.b, found.alpha


def test_a_simplified_smo_passes():
    assert all(svmqp.grade_solver(partial(simplified_smo, seed=seed)) for seed in range(RUNS))


@pytest.mark.parametrize(
    "shape", [lambda w, b, a: a, lambda w, b, a: (w, b), lambda w, b, a: {"b": b, "alpha": a}]
)
def test_any_parts_may_be_returned(shape):
    assert svmqp.grade_solver(lambda *problem: shape(*exact(*problem)), tol=1e-6).mark == 5


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        (lambda X, y, C: (exact(X, y, C)[2], -exact(X, y, C)[1]), "wrong sign"),
        (lambda X, y, C: exact(X, y, C)[2] * y, "absolute values"),
        (lambda X, y, C: exact(X, y, C)[2] / 2, "½"),
        (lambda X, y, C: exact(X, y, C)[2] * 1.01, "dual feasibility"),
        (lambda X, y, C: exact(X, y, C)[2] * np.where(y > 0, 0.99, 1), "Σαᵢyᵢ"),
        (lambda X, y, C: np.full(len(y), np.nan), "finite"),
        (lambda X, y, C: 1 / 0, "ZeroDivisionError"),
        (lambda X, y, C: None, "Return alpha"),
    ],
)
def test_a_slip_fails_with_its_diagnosis(slip, words):
    grade = svmqp.grade_solver(slip)
    assert not grade
    assert words in repr(grade)


def test_a_solver_cannot_change_the_problem_that_it_is_marked_on():
    def meddler(X, y, C):
        X *= 0
        return exact(X, y, C)

    assert svmqp.grade_solver(meddler).mark == 0
