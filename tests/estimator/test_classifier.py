import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.datasets import load_digits, load_iris, load_wine, make_blobs
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

import svmqp
from svmqp import SVMClassifier
from svmqp.errors import InputError, NotCertifiedError, NotSeparableError
from tests.hard_cases import RIGHT, load_case

# LIBSVM keeps kernel values in float32, so even a tightly converged SVC is only this close.
CLOSE = 1e-4


def blobs(classes=4, n=80):
    return make_blobs(n, 3, centers=classes, cluster_std=4.0, random_state=1)


def pair_scores(model, X):
    return model.set_params(decision_function_shape="ovo").decision_function(X)


def not_convex(estimator):
    cut = {"check_estimators_dtypes": "a Gram matrix that is cut to integers is indefinite"}
    return cut if estimator.kernel == "precomputed" else {}


@parametrize_with_checks(
    [SVMClassifier(kernel=name) for name in ("rbf", "linear", "precomputed")],
    expected_failed_checks=not_convex,
)
def test_scikit_learn_check_passes(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check is skipped without it.
    check(estimator)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("loader", [load_iris, load_wine, load_digits])
def test_predictions_are_those_of_a_converged_svc(loader, kernel):
    X, y = loader(return_X_y=True)
    X = scale(X)
    ours = SVMClassifier(kernel=kernel).fit(X[::2], y[::2])
    theirs = SVC(kernel=kernel, tol=1e-10).fit(X[::2], y[::2])
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    assert all(certificate.ok for certificate in ours.certificates_)


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "linear", "C": 0.5},
        {"class_weight": "balanced", "break_ties": True},
        {"kernel": "poly", "degree": 2, "coef0": 1.0, "class_weight": {0: 3.0}},
    ],
)
def test_attributes_have_the_shapes_and_signs_of_svc(classes, settings):
    X, y = blobs(classes, 83)
    X = scale(X)
    ours, theirs = SVMClassifier(**settings).fit(X, y), SVC(tol=1e-10, **settings).fit(X, y)
    names = "classes_ class_weight_ support_ support_vectors_ n_support_ dual_coef_ intercept_"
    for name in names.split() + ["coef_"] * hasattr(theirs, "coef_"):
        np.testing.assert_allclose(
            getattr(ours, name), getattr(theirs, name), atol=10 * CLOSE, strict=True
        )
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    assert np.array_equal(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=CLOSE)
    np.testing.assert_allclose(pair_scores(ours, X), pair_scores(theirs, X), atol=CLOSE)


def test_ties_are_kept_or_broken_as_svc_does():
    X, y = make_blobs(random_state=27)
    grid = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (4000, 2))
    found = []
    for break_ties in (False, True):
        settings = {"kernel": "linear", "break_ties": break_ties}
        found.append(SVMClassifier(**settings).fit(X, y).predict(grid))
        assert np.array_equal(found[-1], SVC(tol=1e-10, **settings).fit(X, y).predict(grid))
    assert not np.array_equal(*found)


def test_every_parameter_of_svc_is_accepted():
    assert SVMClassifier(**SVC().get_params()).fit(*blobs()).certificate_.ok


@pytest.mark.parametrize("classes", [2, 4])
def test_precomputed_and_callable_kernels_match_the_named_one(classes):
    X, y = blobs(classes)
    weights, new = np.arange(len(y)) % 3, X[:9] + 0.5

    def kernel(A, B):
        return rbf_kernel(A, B, gamma=0.1)

    expected = pair_scores(SVMClassifier(gamma=0.1).fit(X, y, weights), new)
    stored = SVMClassifier(kernel="precomputed").fit(kernel(X, X), y, weights)
    called = SVMClassifier(kernel=kernel).fit(X.tolist(), y, weights)
    np.testing.assert_allclose(pair_scores(stored, kernel(new, X)), expected, atol=1e-8)
    np.testing.assert_allclose(pair_scores(called, new), expected, atol=1e-8)
    assert weights[stored.support_].all()
    assert np.array_equal(
        cross_val_score(clone(stored), kernel(X, X), y, cv=2),
        cross_val_score(clone(called), X, y, cv=2),
    )


@pytest.mark.parametrize("store", [np.float32, sparse.coo_array, pd.DataFrame])
def test_a_kernel_function_takes_rows_however_they_are_stored(store):
    X, y = load_iris(return_X_y=True)
    model = SVMClassifier(kernel=lambda A, B: A @ B.T).fit(store(X), y)
    assert np.array_equal(model.predict(store(X)), SVC(kernel="linear").fit(X, y).predict(X))


@pytest.mark.parametrize("classes", [2, 3])
def test_a_score_that_overflows_is_not_turned_into_a_class(classes):
    X, y = blobs(classes, 30)
    model = SVMClassifier(kernel="poly", degree=7).fit(scale(X), y)
    with pytest.raises(InputError, match="overflows"):
        model.predict(X[:1] * 1e48)


def test_a_kernel_function_may_take_strings():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = SVMClassifier(kernel=shared_letters, C=None).fit(
        ["ab", "abc", "xy", "pq"], list("aaxp")
    )
    assert model.predict(["ba", "yx", "qp"]).tolist() == list("axp")


@pytest.mark.parametrize("kernel", ["linear", "rbf", "laplacian", "poly"])
def test_sparse_and_dense_rows_give_one_model(kernel):
    X = sparse.random_array((60, 3000), density=0.02, format="csr", rng=np.random.default_rng(0))
    y = np.arange(60) % 3
    models = [SVMClassifier(kernel=kernel).fit(rows, y) for rows in (X, X.toarray())]
    scores = [pair_scores(model, rows) for model in models for rows in (X, X.toarray())]
    np.testing.assert_allclose(scores[1:], [scores[0]] * 3, atol=1e-8)
    assert sparse.issparse(models[0].support_vectors_)


@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_weights_equal_repeated_rows_even_when_a_class_has_none(class_weight):
    X, y = blobs()
    weights = np.arange(len(y)) % 4 * (y != 1)
    model = SVMClassifier(class_weight=class_weight, loss="squared_hinge")
    weighted = clone(model).fit(X, y, weights)
    repeated = model.fit(X.repeat(weights, axis=0), y.repeat(weights))
    assert weighted.classes_.tolist() == [0, 2, 3]
    np.testing.assert_allclose(pair_scores(weighted, X), pair_scores(repeated, X), atol=1e-8)


@pytest.mark.parametrize("name", ["offset_1e9_hard", "poly_large", "rbf_small_gamma_hard"])
def test_scores_stay_accurate_where_one_float_product_would_not(name):
    case = load_case(name)
    settings = {key: value for key, value in case.settings.items() if key != "sample_weight"}
    third = case.X.max(axis=0) + 3 * np.ptp(case.X, axis=0)
    model = SVMClassifier(**settings).fit([*case.X, third], [*-case.y, 2])
    scores = pair_scores(pickle.loads(pickle.dumps(model)), case.X)[:, 0]
    alone = svmqp.solve(case.problem())
    assert (case.misses(alone.objective, alone.w, scores) <= RIGHT).all()


def test_a_missing_hard_margin_names_the_pair_and_the_users_rows():
    X, y = [[9, 9], [0, 0], [5, 0], [1, 1], [5, 0]], ["a", "b", "b", "c", "c"]
    model = SVMClassifier(kernel="linear").fit(X, y).set_params(C=None)
    with pytest.raises(NotSeparableError, match="Class 'b' against 'c'") as caught:
        model.fit(X, y)
    assert sorted(caught.value.witness.rows) == [2, 4]
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_solver_that_gives_zeros_does_not_fit():
    class Zeros:
        name, forms = "zeros", ("dual",)

        def solve(self, svm, form, settings):
            return svmqp.Claim(alpha=np.zeros(svm.n))

    with pytest.raises(NotCertifiedError, match="zeros"):
        SVMClassifier(solver=Zeros()).fit(*blobs(3, 300))


def test_a_named_solver_gives_the_same_model():
    X, y = blobs(3, 45)
    models = [SVMClassifier(solver=name).fit(X, y) for name in ("auto", "clarabel")]
    np.testing.assert_allclose(*(pair_scores(model, X) for model in models), atol=1e-7)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_fitted_model_holds_no_rows_but_its_support_vectors(kernel):
    X, y = make_blobs(1500, 20, centers=3, random_state=0)
    model = SVMClassifier(kernel=kernel).fit(X, y)
    expected, stored = model.decision_function(X), pickle.dumps(model)
    held = [row for row in range(len(X)) if X[row].tobytes() in stored]
    assert held == sorted(model.support_)
    assert len(stored) < X.nbytes / 5
    assert np.array_equal(pickle.loads(stored).decision_function(X), expected)


def test_a_pipeline_is_searched_in_parallel_and_keeps_column_names():
    X, y = load_iris(return_X_y=True, as_frame=True)
    steps = make_pipeline(StandardScaler().set_output(transform="pandas"), SVMClassifier())
    search = GridSearchCV(steps, {"svmclassifier__C": [1e-3, 1]}, cv=2, n_jobs=2).fit(X, y)
    model = search.best_estimator_[-1]
    assert search.best_score_ > 0.9
    assert list(model.feature_names_in_) == list(X.columns)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(pd.DataFrame(X.to_numpy(), columns=X.columns[::-1]))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"C": 0}, "C must be"),
        ({"kernel": "cubic"}, "kernel must be"),
        ({"kernel": "precomputed"}, "must be square"),
        ({"class_weight": {7: 2}}, "class_weight must be"),
        ({"class_weight": {0: -1}}, r"class_weight\[0\]"),
        ({"decision_function_shape": "all"}, "ovr"),
        ({"decision_function_shape": "ovo", "break_ties": True}, "break_ties"),
        ({"probability": True}, "CalibratedClassifierCV"),
    ],
)
def test_bad_settings_are_named(settings, message):
    with pytest.raises(InputError, match=message):
        SVMClassifier(**settings).fit(*blobs())
