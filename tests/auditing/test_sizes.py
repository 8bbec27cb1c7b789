"""A model is held to the optimum's own size, however small that is."""

import re

import numpy as np
import pytest
import sklearn
from sklearn.svm import SVC, LinearSVC

from svmqp import SVMProblem, audit, solve
from svmqp.render import as_text

LIBLINEAR = (
    "solver_type L2R_L1LOSS_SVC_DUAL\nnr_class 2\nlabel 1 -1\nnr_feature {}\nbias 1\nw\n{}\n"
)


@pytest.fixture
def plane(tmp_path):
    def saved(w, b):
        (tmp_path / "plane").write_text(LIBLINEAR.format(len(w), "\n".join(map(str, [*w, b]))))
        return tmp_path / "plane"

    return saved


def failing(result):
    return [each.name for each in result.requirements if not each]


@pytest.mark.parametrize(("unit", "C"), [(0.01, 0.1), (1, 1e-5), (1e-5, 1), (1e3, 1e-14)])
def test_the_opposite_model_is_not_verified(unit, C):
    X, y = unit * np.array([[1.0], [2], [-1], [-2]]), np.array([1, 1, -1, -1])
    assert audit(LinearSVC(C=C, loss="hinge").fit(X, y), X, y)
    result = audit(LinearSVC(C=C, loss="hinge").fit(X, -y), X, y)
    assert not result
    assert "gap" not in failing(result)
    assert "w" in failing(result)


@pytest.mark.parametrize(("unit", "C"), [(1, 1e-6), (1e-4, 1), (1e-3, 1e-3)])
@pytest.mark.parametrize("factor", [-1, 0, 0.9, 1, 2])
def test_only_the_right_w_passes_beside_a_b_that_swamps_it(data, plane, unit, C, factor):
    X, y = unit * data[0], data[1]
    best = solve(SVMProblem(X, y, C))
    assert abs(best.b) == pytest.approx(1, abs=1e-3)
    assert audit(plane(factor * best.w, best.b), X, y, C=C, intercept="free").ok == (factor == 1)


def test_an_error_in_a_small_weight_on_a_large_feature_is_seen(plane):
    X, y = [[1e-4, 1], [1e-4, -1], [-1e-4, 1], [-1e-4, -1]], [1, 1, -1, -1]
    assert audit(plane([4e-4, 0], 0.5), X, y, C=1, intercept="free")
    assert failing(audit(plane([4e-4, 4e-6], 0.5), X, y, C=1, intercept="free")) == ["differences"]


@pytest.mark.parametrize(
    "settings", [{"C": 1e-6}, {"gamma": 1e-6}, {"kernel": "poly", "gamma": 1e-3}]
)
def test_a_kernel_model_with_tiny_scores_is_held_to_their_size(settings):
    y = np.repeat([-1, 1], 15)
    X = np.random.default_rng(0).normal(size=(30, 3)) + y[:, None]
    model = SVC(tol=1e-12, **settings).fit(X, y)
    assert audit(model, X, y)
    model._dual_coef_ *= -1
    assert "consistency" in failing(audit(model, X, y))
    model._dual_coef_ *= -0.5
    model.dual_coef_ = -model._dual_coef_
    assert "w" in failing(audit(model, X, y))


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("y", [[1, -1, 1, -1], [1, -1, -1, -1]])
def test_a_model_is_verified_where_the_optimal_w_is_zero(kernel, y):
    X = [[0.1, 0.1], [0.1, 0.7], [0.7, 0.7], [0.7, 0.1]] if sum(y) == 0 else [[2], [1], [3], [4]]
    result = audit(SVC(kernel=kernel, degree=1, tol=1e-6).fit(X, y), X, y)
    assert result
    assert "w* is 0" in str(result)


def test_a_w_that_matters_fails_where_the_optimal_w_is_zero(plane):
    X, y = [[0, 0], [0, 1], [1, 1], [1, 0]], [1, -1, 1, -1]
    assert not audit(plane([1e-6, 0], 0), X, y, C=1e-6)


@pytest.mark.parametrize("tol", [1e-8, 1.0])
def test_every_figure_of_the_verdict_is_in_the_report(data, tol):
    result = audit(SVC(tol=tol).fit(*data), *data, tol=1.234e-3)
    *report, verdict = result.blocks()
    figure = r"\d+(?:\.\d+)?(?:e[-+]?\d+)?"
    assert result.ok == (tol < 1)
    assert (
        set()
        < set(re.findall(figure, as_text([verdict])))
        <= {*re.findall(figure, as_text(report))}
    )


@pytest.mark.parametrize("zero_based", [True, False])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("used_by", [0, 1])
def test_a_file_is_read_with_the_numbering_that_fits(
    data, libsvm_text, tmp_path, kernel, zero_based, used_by
):
    """The first and last columns are empty, or used only by a row that is no support vector."""
    X, y = np.pad(data[0], ((0, 0), (1, 1))), data[1]
    X[(y * SVC(kernel=kernel, gamma=0.3).fit(X, y).decision_function(X)).argmax(), [0, -1]] = (
        0.01 * used_by
    )
    text = libsvm_text(X, y, kernel=kernel, gamma=0.3)
    text = re.sub(r" (\d+):", lambda found: f" {int(found[1]) - zero_based}:", text)
    (tmp_path / "model").write_text(text)
    assert " 0:" not in text
    result = audit(tmp_path / "model", X, y, C=1)
    assert result
    assert ("counted from 0" in str(result)) == zero_based


def test_a_plane_is_moved_only_past_a_first_column_that_is_empty(data, plane):
    X, y = data
    best = solve(SVMProblem(X, y, 1, intercept="penalised"))
    path = plane(best.w, best.b)
    assert audit(path, np.pad(X, ((0, 0), (1, 0))), y)
    assert audit(path, np.pad(X, ((0, 0), (0, 1))), y)
    assert not audit(path, np.pad(X, ((0, 0), (1, 0)), constant_values=1), y)


def test_before_release_1_7_a_linear_svc_balances_its_rows_and_not_their_weights(data, monkeypatch):
    X, y = data
    weights, by_rows = np.where(y > 0, 4.0, 1.0), {-1: 60 / 70, 1: 60 / 50}
    model = LinearSVC(intercept_scaling=100, class_weight=by_rows, tol=1e-9, dual=False)
    model.fit(X, y, weights).class_weight = "balanced"
    for release, ok in (("1.6.0", True), ("1.7.0", False), ("1.10.dev0", False)):
        monkeypatch.setattr(sklearn, "__version__", release)
        assert audit(model, X, y, sample_weight=weights).ok == ok
