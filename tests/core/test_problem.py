from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.metrics import pairwise_kernels

import svmqp
from svmqp import SVMProblem
from tests.samples import THREE, blobs

X, Y = THREE


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"X": [[1, 2], [3], [4, 5]]}, "different lengths"),
        ({"X": [1, 2, 3]}, "reshape"),
        ({"X": np.empty((3, 0))}, "at least one column"),
        ({"X": [[1, 2], [3, np.nan], [4, 5]]}, r"X\[1, 1\] is nan"),
        ({"X": [[1, 2], [3, 4], [-np.inf, 5]]}, r"X\[2, 0\] is -inf"),
        ({"X": [[1, 2], [3, "four"], [4, 5]]}, r"X\[1, 1\] is 'four'"),
        ({"X": [[1, 2], [3, None], [4, 5]]}, r"X\[1, 1\] is 'None'"),
        ({"X": np.array(X) * 1j}, "real numbers"),
        ({"X": np.array(X) * 1e200}, "rescale"),
        ({"X": np.array(X) * 1e-200}, "Rescale"),
        ({"X": np.ma.masked_equal(X, 4)}, "masked"),
        ({"y": [1, 1]}, "one label a row"),
        ({"y": [1, 1, 1]}, "exactly two classes, and y has 1"),
        ({"y": [1, 2, 3]}, "exactly two classes, and y has 3"),
        ({"y": [1, np.nan, 0]}, "row 1 is missing"),
        ({"y": ["a", None, "b"]}, "missing labels"),
        ({"y": np.ma.array(Y, mask=[0, 1, 0])}, "row 1 is missing"),
        ({"C": 0}, "C must be"),
        ({"C": np.nan}, "C must be"),
        ({"loss": "log"}, "loss must be one of"),
        ({"kernel": "cosine"}, "kernel must be one of"),
        ({"kernel": "rbf", "gamma": -1}, "gamma"),
        ({"kernel": "poly", "degree": 2.5}, "degree"),
        ({"kernel": "precomputed"}, "must be square"),
        ({"kernel": "precomputed", "X": np.triu(np.ones((3, 3)))}, "transpose"),
        ({"sample_weight": [1, -1, 1]}, r"sample_weight\[1\]"),
        ({"sample_weight": [1, 1, 0]}, "class -1"),
        ({"class_weight": {7: 2}}, "keys"),
    ],
)
def test_bad_input_is_named(arguments, words):
    with pytest.raises(svmqp.SVMQPError, match=words) as caught:
        SVMProblem(**{"X": X, "y": Y, **arguments})
    assert isinstance(caught.value, ValueError)


@pytest.mark.parametrize("labels", [(0, 1), (2, 4), ("no", "yes"), (False, True), (-1.5, 0.5)])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0]])
def test_the_later_label_is_positive_in_any_row_order(labels, order):
    y = np.array([labels[1], labels[1], labels[0]])[order]
    solution = svmqp.solve(SVMProblem(np.array(X)[order], y))
    assert solution.w == pytest.approx([0.5, 0.5])
    assert solution.b == pytest.approx(-2)
    assert solution.predict([[9, 9], [0, 0]]).tolist() == [labels[1], labels[0]]


@pytest.mark.parametrize("kernel", ["poly", "rbf", "laplacian", "sigmoid"])
@pytest.mark.parametrize("thin", [False, True])
def test_kernels_follow_scikit_learn(kernel, thin):
    points = sparse.random_array((40, 3000), density=0.01, rng=0) if thin else blobs()[0]
    problem = SVMProblem(points, blobs()[1], 1, kernel=kernel, coef0=0.5)
    full = points.toarray() if thin else points
    gamma = 1 / (full.shape[1] * full.var())
    expected = pairwise_kernels(
        full, metric=kernel, filter_params=True, gamma=gamma, degree=3, coef0=0.5
    )
    space, rows = problem.instance.space, np.arange(40)
    assert space.gram(rows, rows) == pytest.approx(expected, rel=1e-10)
    assert space.scores(problem.y) == pytest.approx(expected @ problem.y, abs=1e-9)


def test_gamma_scale_counts_a_weight_as_repeated_rows():
    points, y = blobs(10)
    counts = np.arange(10) % 3 + 1
    weighted = SVMProblem(points, y, kernel="rbf", sample_weight=counts)
    repeated = SVMProblem(points.repeat(counts, axis=0), y.repeat(counts), kernel="rbf")
    assert weighted.kernel.gamma == pytest.approx(repeated.kernel.gamma)


def test_balanced_classes_have_exactly_equal_total_cost():
    problem = SVMProblem([[0], [1], [2], [3]], [0, 1, 1, 1], 0.001, class_weight="balanced")
    low, high = svmqp.solve(problem).b_interval
    assert high - low > 1.9


def test_fractions_are_not_rounded():
    third = [[0], [Fraction(1, 3) + Fraction(1, 10**30)], ["1/3"]]
    assert not svmqp.separability(third, [1, 1, -1])
    assert svmqp.separability(third, [-1, 1, -1])


def test_changing_the_input_afterwards_changes_nothing():
    points = np.array(X, dtype=float)
    problem = SVMProblem(points, Y)
    points[:] = 0
    assert svmqp.solve(problem).w == pytest.approx([0.5, 0.5])


def test_data_frames_are_matched_by_column_name():
    frame = pd.DataFrame([[0, 5], [2, 5]], columns=["age", "height"])
    solution = svmqp.solve(SVMProblem(frame, [0, 1]))
    assert "w[age]" in repr(solution)
    assert solution.decision_function(frame[["height", "age"]]) == pytest.approx([-1, 1])


@pytest.mark.parametrize("dtype", [np.int64, np.longdouble, list])
def test_numbers_longer_than_float64_are_never_rounded_silently(dtype):
    exact = [[2**60 + 100, 0.0], [2**60 + 412, 0.0]]
    if dtype is np.longdouble and np.finfo(dtype).eps > 1e-17:
        pytest.skip("long double is float64 here")
    points = exact if dtype is list else np.array([[row[0]] for row in exact]).astype(dtype)
    assert svmqp.solve(SVMProblem(points, [-1, 1])).w[0] == pytest.approx(2 / 312)


def test_long_numbers_that_cannot_be_kept_are_refused_or_not_verified(monkeypatch):
    points = np.array([[2**60 + 100], [2**60 + 412]])
    with pytest.raises(ValueError, match="would round"):
        SVMProblem(sparse.csr_array(points), [-1, 1])
    monkeypatch.setattr("svmqp.pipeline.policy.MOST_ENTRIES", 1)
    assert not svmqp.verify(SVMProblem(points, [-1, 1])).certificate.condition("input").ok


def test_costs_that_only_round_to_the_same_float_are_not_tied():
    problem = SVMProblem([[1], [-1]], [1, -1], 0.125, sample_weight=[1 / 3, 1], class_weight={1: 3})
    assert svmqp.solve(problem).b_interval == pytest.approx((-0.75, -0.75))


@pytest.mark.parametrize(
    "storage", [sparse.dok_array, sparse.lil_matrix, sparse.coo_array, np.matrix]
)
@pytest.mark.filterwarnings("ignore:the matrix subclass")
def test_any_storage_is_read(storage):
    problem = SVMProblem(storage(np.array(X)), np.c_[Y], sample_weight=np.ones((3, 1)))
    assert svmqp.solve(problem).w == pytest.approx([0.5, 0.5])


def test_neither_a_problem_nor_a_solution_can_be_changed_behind_its_verdict():
    problem = SVMProblem(X, Y, C=1)
    solution = svmqp.solve(problem)
    with pytest.raises(AttributeError, match="new one"):
        problem.C = None
    for values in (problem.X, problem.y):
        with pytest.raises(ValueError, match="read-only"):
            values[0] = 0
    solution.w[:] = solution.alpha[0] = 9
    assert [*solution.w, solution.alpha[0]] == pytest.approx([0.5, 0.5, 0.25])
