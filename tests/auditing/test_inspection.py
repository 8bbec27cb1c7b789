import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC

from svmqp import SVMClassifier, audit
from svmqp.errors import InputError, NotConvexError


def product(A, B):
    return (A @ B.T + 1) ** 2


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly", "precomputed", product])
def test_a_weighted_svc_is_ok_under_every_kernel(data, kernel):
    X, y = data
    X, y = X @ X.T if kernel == "precomputed" else X, np.where(y > 0, "ill", "well")
    weights = np.linspace(0.5, 2, len(y))
    model = SVC(kernel=kernel, C=2, class_weight="balanced", tol=1e-5).fit(X, y, weights)
    result = audit(model, X, y, sample_weight=weights)
    assert result.ok
    assert result.predictions_differ == 0
    assert result.certificate.lower <= result.optimum.objective * (1 + 1e-12)
    assert result.distance <= result.certificate.w_error < 1e-2
    forgotten = audit(model, X, y)
    assert not forgotten.ok
    assert "weights" in " ".join(forgotten.notes)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("fitted_sparse", [True, False])
def test_sparse_data_is_ok_however_the_model_was_fitted(data, kernel, fitted_sparse):
    X = sparse.hstack([data[0], sparse.csr_matrix((60, 2000))], format="csr")
    model = SVC(kernel=kernel, gamma=0.3).fit(X if fitted_sparse else X.toarray(), data[1])
    assert audit(model, X, data[1]).ok


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_alpha_lines_up_with_input_rows_when_ten_weights_are_zero(data, kernel):
    weights = np.repeat([0, 1], [10, 50])
    result = audit(SVC(kernel=kernel, tol=1e-8).fit(*data, weights), *data, sample_weight=weights)
    assert result.ok
    assert not result.alpha[:10].any()
    assert result.alpha == pytest.approx(result.optimum.alpha, abs=1e-4)


def test_predictions_are_counted_as_the_model_really_makes_them(data):
    K, y, weights = data[0] @ data[0].T, data[1], np.repeat([0, 1], [10, 50])
    model = SVC(kernel="precomputed").fit(K, y, weights)
    result = audit(model, K, y, sample_weight=weights)
    differing = (model.predict(K) != result.optimum.predict(K))[10:].sum()
    assert result.predictions_differ == differing
    assert result.ok == (differing == 0)


def test_shuffled_rows_are_found_by_value(data):
    X, y = data
    assert audit(SVC().fit(X, y), X[::-1], y[::-1]).ok


def test_the_best_pipeline_of_a_search_is_audited_on_what_it_saw(data):
    X, y = pd.DataFrame(data[0] * [1, 50, 9], columns=list("abc")), data[1]
    pipeline = make_pipeline(StandardScaler(), "passthrough", SVC())
    search = GridSearchCV(pipeline, {"svc__C": [0.5, 3]}, cv=2).fit(X, y)
    result = audit(search, X[list("cab")], y)
    assert result.ok
    assert search.best_params_["svc__C"] == result.problem.C
    assert audit(SVC().fit(X, y), X[list("cab")], y).ok


def test_an_unfinished_model_is_measured(data):
    with pytest.warns(ConvergenceWarning):
        model = SVC(kernel="linear", max_iter=3).fit(*data)
    result, best = audit(model, *data), SVC(kernel="linear", tol=1e-9).fit(*data)
    differing = np.flatnonzero(model.predict(data[0]) != best.predict(data[0]))
    assert not result.ok
    assert result.distance == pytest.approx(np.linalg.norm(model.coef_ - best.coef_), rel=1e-4)
    assert result.differing_rows.tolist() == differing.tolist() != []


def test_any_optimal_b_is_ok():
    X, y = [[0], [1]], [-1, 1]
    for b, ok in ((0.85, True), (-1, True), (1, False)):
        model = SVC(kernel="linear", C=0.1).fit(X, y)
        model.intercept_[0], model._intercept_[0] = b, -b
        assert audit(model, X, y).ok is ok


def test_a_negated_b_is_rejected_with_the_failing_condition(data):
    X, y = data[0] + 1, data[1]
    for name, condition in (("intercept_", "slackness"), ("_intercept_", "decision_function")):
        model = SVC(kernel="linear").fit(X, y)
        setattr(model, name, -getattr(model, name))
        assert condition in audit(model, X, y).reason


def test_w_shifted_by_a_column_is_rejected_with_the_failing_condition(data):
    model = SVC(kernel="linear").fit(*data)
    model.support_vectors_ = np.roll(model.support_vectors_, 1, axis=1)
    result = audit(model, *data)
    assert not result.ok
    assert not result.certificate.condition("stationarity").ok
    assert "fails" in result.reason


def test_linear_svc_on_shifted_data_has_a_penalised_intercept(data):
    X, y = data[0] + 5, data[1]
    model = LinearSVC(loss="hinge", max_iter=10**6, random_state=0).fit(X, y)
    assert audit(model, X, y).problem.intercept == "penalised"
    result, best = audit(model, X, y, intercept="free"), SVC(kernel="linear", tol=1e-9).fit(X, y)
    assert not result.ok
    assert "intercept was penalised" in repr(result)
    assert result.optimum.b == pytest.approx(best.intercept_[0], rel=1e-3)
    assert result.distance == pytest.approx(np.linalg.norm(model.coef_ - best.coef_), rel=1e-3)


def test_linear_svc_is_ok_once_its_intercept_is_nearly_free(data):
    weights = np.linspace(0.1, 3, 60)
    model = LinearSVC(intercept_scaling=100, class_weight="balanced", tol=1e-9, dual=False)
    result = audit(model.fit(*data, weights), *data, sample_weight=weights, intercept="free")
    assert result.ok
    assert "squared hinge" in result.differences[1]


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"fit_intercept": False}, "no intercept"),
        ({"multi_class": "crammer_singer"}, "Crammer"),
    ],
)
def test_linear_svc_says_how_its_problem_differs(data, settings, words):
    result = audit(LinearSVC(random_state=0, tol=1e-6, **settings).fit(*data), *data)
    assert words in " ".join(result.differences)
    assert result.ok


@pytest.mark.parametrize("kind", [SVMClassifier, LogisticRegression])
def test_other_models_are_refused_by_name(data, kind):
    with pytest.raises(InputError, match=f"Cannot audit {kind.__name__}"):
        audit(kind().fit(*data), *data)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_what_cannot_be_judged_is_refused(data):
    X, y = data
    model, three = SVC().fit(X, y), np.arange(60) % 3
    for words, arguments in {
        "not fitted": (SVC(), X, y),
        "no best estimator": (GridSearchCV(SVC(), {}), X, y),
        "cannot transform": (make_pipeline(StandardScaler(), SVC()), X, y),
        "penalty='l1'": (LinearSVC("l1").fit(X, y), X, y),
        "crammer_singer": (LinearSVC(multi_class="crammer_singer", tol=1).fit(X, three), X, three),
        "labels are 0, 1 and 2": (SVC().fit(X, three), X, y),
        "no weight": (LinearSVC().fit(X, three, three), X, three, three),
        "Give y too": (model, X),
        "labels are -1 and 1": (model, X, y + 1),
        "two classes": (model, X, three),
        "2 columns": (model, X[:, :2], y),
        "not all rows of this data": (model, 2 * X, y),
        "one label a row": (model, X, y[1:]),
    }.items():
        with pytest.raises(InputError, match=words):
            audit(*arguments)
    with pytest.raises(NotConvexError):
        audit(SVC(kernel="sigmoid", gamma=2).fit(X, y), X, y)
