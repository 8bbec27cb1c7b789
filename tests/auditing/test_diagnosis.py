from functools import cache

import numpy as np
import pytest
from scipy.optimize import minimize
from sklearn.datasets import load_iris
from sklearn.svm import SVC

from svmqp import SVMProblem, diagnose, solve
from svmqp.errors import InputError, NotSeparableError

THREE = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
RECTANGLE = SVMProblem([[0, 0], [0, 1], [3, 0], [3, 1]], [-1, -1, 1, 1], C=10)
KINDS = [
    (loss, kernel) for loss in ("hard", "hinge", "squared_hinge") for kernel in ("linear", "rbf")
]
every_kind = pytest.mark.parametrize(("loss", "kernel"), KINDS)


@cache
def solved(loss="hinge", kernel="linear", C=1.0):
    y = np.repeat([-1.0, 1.0], [14, 10])
    X = np.random.default_rng(3).normal(size=(24, 3)) + 1
    X[:, 0] += y * (3.5 if loss == "hard" else 0.8)
    settings = {} if loss == "hard" else {"C": C, "loss": loss}
    best = solve(SVMProblem(X, y, kernel=kernel, **settings))
    return best.problem, best.beta if best.w is None else best.w, best.b, best.alpha


def names(problem, **answer):
    return [finding.name for finding in diagnose(problem, **answer)]


def dual_without_balance(X, y, C):
    Q = (X @ X.T) * np.outer(y, y)
    return minimize(
        lambda a: (a @ Q @ a / 2 - a.sum(), Q @ a - 1),
        np.zeros(len(y)),
        jac=True,
        bounds=[(0, C)] * len(y),
        options={"ftol": 0, "gtol": 1e-9},
    ).x


@every_kind
def test_any_part_of_a_right_answer_gets_no_finding(loss, kernel):
    problem, w, b, alpha = solved(loss, kernel)
    whole = {"w": w, "b": b, "alpha": alpha}
    for keys in (["w"], ["b"], ["alpha"], ["b", "alpha"], ["w", "b", "alpha"]):
        assert diagnose(problem, **{key: whole[key] for key in keys}).ok
        assert names(problem, tol=1e-3, **{key: np.round(whole[key], 3) for key in keys}) == []


def test_every_optimal_alpha_and_b_is_right():
    for share in (0, 0.3, 0.5, 1):
        alpha = np.array([share, 1 - share] * 2) * 2 / 9
        assert diagnose(RECTANGLE, alpha=alpha).ok
        assert diagnose(RECTANGLE, w=[0.667, 0], b=-1, alpha=alpha.round(3), tol=1e-3).ok
    assert not diagnose(RECTANGLE, alpha=[0.222, 0, 0, 0.222], tol=1e-3).ok
    pair = SVMProblem([[0], [1]], [-1, 1], C=0.1)
    assert [diagnose(pair, b=b).ok for b in (-1.01, -1, 0, 0.9, 0.91)] == [0, 1, 1, 1, 0]


def test_zero_is_not_a_rounded_answer_in_small_units():
    assert not diagnose(SVMProblem(THREE.X * 1e6, THREE.y), w=[0, 0], tol=1e-3).ok


@every_kind
def test_slips_are_named_and_nothing_else_is(loss, kernel):
    problem, w, b, alpha = solved(loss, kernel)
    assert names(problem, alpha=alpha * problem.y, b=b) == ["signed alpha"]
    assert names(problem, alpha=-alpha) == ["flipped sign"]
    assert names(problem, w=-w, b=-b) == ["flipped sign"]
    assert names(problem, w=w, b=-b, alpha=alpha) == ["flipped sign"]
    assert names(problem, w=3 * w, b=3 * b) == ["wrong scale"]
    assert names(problem, w=w, b=b + 7) == ["wrong b"]
    assert names(problem, w=w[::-1], alpha=alpha)[-1] == "stationarity"


@every_kind
def test_a_lost_half_is_named_in_either_form(loss, kernel):
    problem = solved(loss, kernel)[0]
    _, w, b, alpha = solved(loss, kernel, C=2.0)
    assert names(problem, w=w / 2, b=b / 2, alpha=alpha / 2) == ["factor 1/2"]
    _, w, b, alpha = solved(loss, kernel, C=0.5)
    assert names(problem, w=w, b=b, alpha=2 * alpha) == ["factor 1/2"]


def test_a_dual_without_the_balance_is_named_on_iris():
    X, y = load_iris(return_X_y=True)
    X, y = X[50:], 2.0 * y[50:] - 3
    problem, alpha = SVMProblem(X, y, C=1), dual_without_balance(X, y, 1)
    (finding,) = diagnose(problem, alpha=alpha, b=0)
    assert finding.name == "balance"
    assert "left out" in finding.message
    assert names(problem, w=X.T @ (alpha * y)) == ["balance"]


def test_a_negative_alpha_is_named_with_its_row():
    (finding,) = diagnose(THREE, w=[0, 1], b=-2, alpha=[1.5, -1, 0.5])
    assert finding.name == "box"
    assert "row 1" in finding.message


def test_a_forgotten_upper_bound_is_named():
    hard, w, b, alpha = solved("hard")
    problem = SVMProblem(hard.X, hard.y, C=alpha.max() / 7)
    assert names(problem, w=w, b=b, alpha=alpha) == names(problem, w=w) == ["box"]


def test_b_averaged_over_all_support_vectors_is_named():
    problem, w, _, alpha = solved()
    b = np.mean((problem.y - problem.X @ w)[alpha > 0])
    assert names(problem, w=w, b=b, alpha=alpha) == names(problem, b=b) == ["averaged b"]


def test_the_other_loss_is_named():
    assert names(solved()[0], alpha=solved("squared_hinge")[3]) == ["wrong loss"]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_unfinished_answer_is_not_optimal_and_a_finished_one_is(kernel):
    problem = solved(kernel=kernel)[0]
    for tol, expected in ((0.5, ["not optimal"]), (1e-8, [])):
        model, alpha = SVC(kernel=kernel, tol=tol).fit(problem.X, problem.y), np.zeros(problem.n)
        alpha[model.support_] = abs(model.dual_coef_[0])
        assert names(problem, alpha=alpha, b=model.intercept_) == expected


def test_an_unexplained_answer_is_not_given_a_cause():
    problem, w, b, _ = solved()
    assert names(problem, w=np.roll(w, 1), b=b)[0] == "not optimal"


def test_a_b_that_merely_mirrors_into_a_wide_interval_is_not_a_flipped_sign():
    pair = SVMProblem([[0], [1]], [-1, 1], C=0.1)
    assert names(pair, w=[0.1], b=0.95) == ["wrong b"]


def test_nan_is_a_finding():
    assert names(THREE, w=[0.5, 0.5], b=np.nan) == ["not finite"]


def test_bad_input_is_refused():
    with pytest.raises(InputError, match="nothing to diagnose"):
        diagnose(THREE)
    with pytest.raises(InputError, match="needs 3 entries"):
        diagnose(THREE, alpha=[0.25, 0.25])
    with pytest.raises(NotSeparableError):
        diagnose(SVMProblem([[0], [1], [2]], [1, -1, 1]), w=[1])
