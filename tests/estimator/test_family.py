import inspect
import pickle

import numpy as np
import pytest
import sklearn.svm
from scipy import sparse
from sklearn.datasets import load_breast_cancer, load_diabetes, load_iris, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import (
    check_sample_weight_equivalence_on_dense_data,
    check_sample_weight_equivalence_on_sparse_data,
    parametrize_with_checks,
)

import svmqp
from svmqp import svm
from svmqp.errors import InputError, NotCertifiedError

OWN = {"solver", "proof_tol", "time_limit"}


def real_data(name, many=False):
    """Every second row, standardised."""
    classes = load_wine if many else load_breast_cancer
    X, y = (load_diabetes if "SVR" in name else classes)(return_X_y=True)
    return scale(X)[::2], (scale(y) + 1 if "SVR" in name else y)[::2]


def scores(model, X):
    return getattr(model, "decision_function", model.predict)(X)


def not_for_nu(estimator):
    small = "a class is too small for the default ν, which scikit-learn's NuSVC refuses too"
    failing = {
        "check_class_weight_classifiers": "LIBSVM's ν-SVM has no class weights",
        "check_sample_weight_equivalence_on_dense_data": small,
        "check_sample_weight_equivalence_on_sparse_data": small,
    }
    return failing if isinstance(estimator, svm.NuSVC) else {}


def test_weights_equal_repeated_rows_at_a_feasible_nu():
    check_sample_weight_equivalence_on_dense_data("NuSVC", svm.NuSVC(nu=0.2))
    check_sample_weight_equivalence_on_sparse_data("NuSVC", svm.NuSVC(nu=0.2))


@parametrize_with_checks(
    [getattr(svm, name)() for name in svm.__all__ if name != "SVC"],
    expected_failed_checks=not_for_nu,
)
def test_scikit_learn_check_passes(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")  # One check is skipped without it.
    check(estimator)


@pytest.mark.parametrize("name", svm.__all__)
def test_parameters_and_defaults_are_scikit_learns(name):
    ours, theirs = (
        inspect.signature(getattr(each, name)).parameters for each in (svm, sklearn.svm)
    )
    assert set(theirs) <= set(ours) <= set(theirs) | OWN | {"loss", "probability"}
    for key in set(theirs) - {"probability"}:
        assert (ours[key].default, ours[key].kind) == (theirs[key].default, theirs[key].kind)


@pytest.mark.parametrize(
    ("name", "settings", "many"),
    [
        ("NuSVC", {"nu": 0.3}, False),
        ("NuSVC", {"kernel": "linear", "decision_function_shape": "ovo"}, True),
        ("LinearSVC", {}, False),
        ("LinearSVC", {"loss": "hinge", "intercept_scaling": 3, "class_weight": {0: 2}}, False),
        ("LinearSVC", {"C": 0.1, "class_weight": {0: 4, 2: 0.5}}, True),
        ("LinearSVC", {"fit_intercept": False}, True),
        ("SVR", {}, False),
        ("SVR", {"kernel": "linear", "epsilon": 0.3}, False),
        ("NuSVR", {"nu": 0.3, "C": 2}, False),
        ("LinearSVR", {"C": 0.1}, False),
        ("LinearSVR", {"loss": "squared_epsilon_insensitive", "epsilon": 0.2}, False),
        ("LinearSVR", {"fit_intercept": False, "epsilon": 0.2, "C": 0.1}, False),
        ("OneClassSVM", {"nu": 0.2}, False),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_a_fit_is_its_converged_twins(name, settings, many, weighted):
    X, y = real_data(name, many)
    weights = 0.5 + np.arange(len(y)) % 3 if weighted else None
    linear = name.startswith("Linear")
    settings = settings | ({"max_iter": 10**6, "random_state": 0} if linear else {"gamma": 0.05})
    ours = getattr(svm, name)(**settings).fit(X, y, weights)
    theirs = getattr(sklearn.svm, name)(tol=1e-10, **settings).fit(X, y, weights)
    public = {key for key in dir(theirs) if key.endswith("_") and not key.startswith("_")}
    for key in public - {"probA_", "probB_"}:
        assert hasattr(ours, key) == hasattr(theirs, key), key
        if key == "n_iter_":
            assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
        elif hasattr(theirs, key):
            expected = getattr(theirs, key)
            np.testing.assert_allclose(getattr(ours, key), expected, atol=1e-3, strict=True)
    copy = pickle.loads(pickle.dumps(ours))
    np.testing.assert_allclose(scores(copy, X), scores(theirs, X), atol=1e-4, strict=True)
    assert len(ours.certificates_) == (3 if many else 1)
    assert all(ours.certificates_)


@pytest.mark.parametrize("name", ["NuSVC", "SVR", "NuSVR", "OneClassSVM"])
def test_precomputed_and_callable_kernels_match_the_named_one(name):
    X, y = (each[:60] for each in real_data(name))
    weights, kind = np.arange(60) % 3, getattr(svm, name)
    expected = scores(kind(gamma="auto").fit(X, y, weights), X + 0.1)
    stored = kind(kernel="precomputed").fit(rbf_kernel(X), y, weights)
    called = kind(kernel=rbf_kernel).fit(X, y, weights)
    np.testing.assert_allclose(scores(stored, rbf_kernel(X + 0.1, X)), expected, atol=1e-8)
    np.testing.assert_allclose(scores(called, X + 0.1), expected, atol=1e-8)


def proved_to(model):
    return model.certificate_.condition("gap").tolerance


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, 1e-6),
        ({"tol": 5}, 1e-6),
        ({"tol": None}, 1e-6),
        ({"tol": 1e-8}, 1e-8),
        ({"tol": 1e-300}, 1e-10),
        ({"proof_tol": 1e-3, "tol": 1e-8}, 1e-3),
    ],
)
def test_tol_never_weakens_a_proof(settings, expected):
    assert proved_to(svm.SVC(**settings).fit(*real_data("SVC"))) == expected


def test_a_tol_out_of_reach_warns_but_a_proof_tol_raises():
    X, y = real_data("SVC")
    best = svmqp.solve(svmqp.SVMProblem(X, y, 1, kernel="rbf")).alpha

    class Rough:
        name, forms = "rough", ("dual",)

        def solve(self, svm, form, settings):
            return svmqp.Claim(alpha=best * (1 - 1e-4))

    with pytest.warns(ConvergenceWarning, match="not to tol=1e-10"):
        assert proved_to(svm.SVC(solver=Rough(), tol=1e-10).fit(X, y)) == 1e-6
    with pytest.raises(NotCertifiedError):
        svm.SVC(solver=Rough(), proof_tol=1e-10).fit(X, y)


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (svm.LinearSVC("l1"), "penalty='l1'"),
        (svm.LinearSVC(multi_class="crammer_singer"), "multi_class='crammer_singer'"),
        (svm.LinearSVC(intercept_scaling=0), "intercept_scaling"),
        (svm.LinearSVR(fit_intercept="no"), "fit_intercept"),
        (svm.NuSVC(probability=True), r"CalibratedClassifierCV\(NuSVC"),
        (svm.NuSVC(nu=0.9), "Class 0 against 2: nu = 0.9 is too large.* 0.75"),
        (svm.SVR(epsilon=-1), "epsilon"),
        (svm.OneClassSVM(tol=0), "tol"),
        (svm.NuSVR(proof_tol=3), "proof_tol"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(model, message):
    X, y = load_iris(return_X_y=True)
    with pytest.raises(InputError, match=message):
        model.fit(X[:130], y[:130])


def test_a_nu_with_no_margin_gets_its_cause():
    X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], [0, 0, 1, 1]
    with pytest.raises(InputError, match="w = 0 and ρ = 0"):
        svm.NuSVC(kernel="linear").fit(X, y)
    with pytest.warns(UserWarning, match="w = 0 and ρ = 0"):
        model = svm.OneClassSVM(kernel="linear").fit(scale(X))
    assert not model.decision_function(X).any()


def test_class_weights_leave_a_nu_svm_as_it_is_and_say_so():
    X, y = real_data("NuSVC")
    with pytest.warns(UserWarning, match="class_weight has no effect"):
        ours = svm.NuSVC(class_weight={0: 5}).fit(X, y)
    theirs = sklearn.svm.NuSVC(class_weight={0: 5}, tol=1e-10).fit(X, y)
    np.testing.assert_allclose(scores(ours, X), scores(theirs, X), atol=1e-4)


@pytest.mark.parametrize("nu", [0.02, 0.1, 0.5])
def test_at_most_a_share_nu_are_outliers(nu):
    X, _ = real_data("OneClassSVM")
    model = svm.OneClassSVM(nu=nu).fit(X)
    assert np.mean(model.predict(X) < 0) <= nu <= len(model.support_) / len(X)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "precomputed", rbf_kernel])
@pytest.mark.parametrize("store", [np.asarray, sparse.csr_array])
def test_a_tube_that_holds_every_row_has_no_support_vectors(kernel, store):
    model = svm.SVR(kernel=kernel, epsilon=5).fit(store(np.eye(3)), [1, 2, 5])
    assert model.dual_coef_.shape == (1, 0)
    assert model.predict(np.eye(3)).tolist() == [3, 3, 3]
