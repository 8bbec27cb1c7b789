"""Plant slips, and see that no hint names one that was not planted."""

import re

import numpy as np
import pytest
from sklearn.datasets import make_circles
from sklearn.svm import SVC

from svmqp import SVMProblem, diagnose, solve

THREE = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
# These state what fails and name no cause. `check_facts` tests each against the numbers.
PLAIN = {"not optimal", "wrong b", "box", "balance", "stationarity"}


def alpha_of(model, n):
    alpha = np.zeros(n)
    alpha[model.support_] = abs(model.dual_coef_[0])
    return alpha


def smo_with_swapped_bounds(X, y, C, rng):
    alpha, K = np.zeros(len(y)), X @ X.T
    for _ in range(300):
        i, j = rng.choice(len(y), 2, replace=False)
        errors = K @ (alpha * y) - y
        low, high = max(0, alpha[j] - alpha[i]), min(C, C + alpha[j] - alpha[i])
        if y[i] != y[j] and alpha.any():
            low, high = max(0, alpha[i] + alpha[j] - C), min(C, alpha[i] + alpha[j])
        step = y[j] * (errors[i] - errors[j]) / (K[i, i] + K[j, j] - 2 * K[i, j])
        new = np.clip(alpha[j] + step, low, high)
        alpha[i], alpha[j] = alpha[i] + y[i] * y[j] * (alpha[j] - new), new
    return alpha


def slips(problem, best, rng):
    """Yield what was planted, the causes that are true of it, and the answer."""
    X, y, C, w, b, alpha = problem.X, problem.y, problem.C, best.w, best.b, best.alpha

    def solved(X=X, **settings):
        other = solve(SVMProblem(X, y, **{"C": C} | settings))
        return {"w": other.w, "b": other.b, "alpha": other.alpha}

    yield "nothing done", set(), {"alpha": 0 * alpha, "b": 0}
    yield "swapped bounds", set(), {"alpha": smo_with_swapped_bounds(X, y, C, rng)}
    yield "other weights", set(), solved(sample_weight=rng.uniform(0.1, 1, len(y)))
    yield "other columns", set(), solved(X * [1, 3, 0.2])
    yield "another C", {"wrong scale"}, solved(C=C / 7)
    yield "noise in w", set(), {"w": w * (1 + np.array([0.1, -0.1, 0.05])), "b": b}
    yield "noise in α", set(), {"alpha": alpha + rng.normal(size=len(y)) * C / 10}
    yield "stray b", set(), {"w": w, "alpha": alpha, "b": b + rng.choice([-3, 3])}
    yield "signed α", {"signed alpha"}, {"alpha": alpha * y, "b": b}
    yield "opposite", {"flipped sign"}, {"w": -w, "b": -b}
    yield "opposite w", {"flipped sign"}, {"w": -w, "b": b}
    yield "rho", {"flipped sign"}, {"w": w, "b": -b}
    yield "scaled", {"wrong scale"}, {"w": 3 * w, "b": 3 * b}
    yield "halved C", {"factor 1/2", "wrong scale"}, solved(C=C / 2)
    yield "other loss", {"wrong loss"}, solved(loss="squared_hinge")
    yield "mean", {"averaged b"}, {"w": w, "b": np.mean((y - X @ w)[alpha > 0])}


def check_facts(problem, best, answer, finding):
    X, y, alpha, text = problem.X, problem.y, answer.get("alpha"), finding.message
    if finding.name == "box" and alpha is not None:
        assert not 0 <= alpha[int(re.search(r"At row (\d+)", text)[1])] <= problem.C
    if finding.name == "balance" and alpha is not None:
        assert abs(alpha @ y) > 1e-6 * abs(alpha).sum()
    if finding.name == "stationarity":
        assert not np.allclose(answer["w"], X.T @ (alpha * y))
    if finding.name == "not optimal":
        assert re.search(r"row \d+", text)
    if finding.name == "wrong b":
        assert not best.b_interval[0] <= answer["b"] <= best.b_interval[1]
    if "No row on the margin" in text:
        assert not ((best.alpha > 1e-9) & (best.alpha < problem.C - 1e-9)).any()
    if found := re.search(r"on the margin, as row (\d+)", text):
        row = int(found[1])
        assert y[row] - X[row] @ best.w == pytest.approx(best.b, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_no_hint_is_false(seed):
    rng = np.random.default_rng(seed)
    y = np.repeat([-1.0, 1.0], [12, 12 - seed % 2 * 3])
    X = rng.normal(size=(len(y), 3)) + 0.5 * y[:, None] + rng.normal(size=3)
    problem = SVMProblem(X, y, C=[0.05, 1, 10][seed % 3])
    best = solve(problem)
    for planted, causes, answer in slips(problem, best, rng):
        for finding in diagnose(problem, **answer):
            assert finding.name in PLAIN | causes, (planted, finding)
            assert "stopped" not in finding.message
            assert not (planted == "opposite w" and "w and b" in finding.message)
            check_facts(problem, best, answer, finding)


def test_rows_that_fix_b_are_not_denied_beside_a_rounded_alpha():
    (*_, finding) = diagnose(THREE, alpha=[0.249, 0, 0.249], b=-1.9)
    assert finding.name == "wrong b"
    assert re.search("on the margin, as row [02] does", finding.message)


def test_a_converged_alpha_of_another_gamma_gets_its_failing_row_and_no_cause():
    X, y = make_circles(120, noise=0.15, factor=0.5, random_state=1)
    alpha = alpha_of(SVC(gamma=1, tol=1e-10).fit(X, y), 120)
    (finding,) = diagnose(SVMProblem(X, y, C=1, kernel="rbf", gamma=0.5), alpha=alpha)
    assert finding.name == "not optimal"
    assert re.search(r"complementary slackness .* fails at row \d+", finding.message)


def test_signs_that_follow_the_labels_by_chance_are_no_signed_alpha():
    assert {each.name for each in diagnose(THREE, alpha=[0.3, 0.1, -0.05])} == {"balance", "box"}


def test_a_finding_about_repaired_numbers_says_so():
    first, second = diagnose(THREE, alpha=[0.25, 0, -0.25], b=5)
    assert not first.message.startswith("With that")
    assert second.message.startswith("With that put right: b = 5")


def test_a_nan_is_placed_and_is_blamed_on_no_missing_support_vectors():
    for_b, for_alpha = diagnose(THREE, b=np.nan, alpha=[0, np.inf, 0])
    assert "lies on the margin" in for_b.message
    assert for_alpha.message.startswith("alpha[1] is inf")
    (for_b,) = diagnose(SVMProblem([[0], [1]], [-1, 1], C=0.1), b=np.nan)
    assert "No row on the margin" in for_b.message
