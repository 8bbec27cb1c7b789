"""Every machine, and many classes."""

from copy import deepcopy

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_wine
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.preprocessing import scale
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR, NuSVC, NuSVR, OneClassSVM

from svmqp import NuSVMProblem, audit, diagnose, solve
from svmqp.errors import InputError
from tests import machines

MODELS = [
    SVC(C=0.5, class_weight={1: 0.3}),
    NuSVC(nu=0.3),
    LinearSVC(random_state=0),
    SVR(C=2, epsilon=0.25),
    NuSVR(nu=0.3, C=2),
    LinearSVR(epsilon=0.1, random_state=0),
    OneClassSVM(nu=0.2),
]


def real_data(model):
    if "SVR" in type(model).__name__:
        X, y = load_diabetes(return_X_y=True)
        return scale(X)[::4], scale(y)[::4] + 3
    X, y = load_wine(return_X_y=True)
    return scale(X)[::-2], y[::-2]


def converged(model, *data):
    return clone(model).set_params(tol=1e-8, max_iter=10**6).fit(*data)


def stopped_early(model, *data):
    with pytest.warns(ConvergenceWarning):
        return clone(model).set_params(max_iter=2).fit(*data)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_converged_model_passes_and_one_that_stopped_early_fails(model, as_file):
    X, y = real_data(model)
    for fitted, ok in ((converged(model, X, y), True), (stopped_early(model, X, y), False)):
        for result in (audit(fitted, X, y), audit(as_file(fitted), X[::-1], y[::-1])):
            assert bool(result) == result.ok == ok == (not result.reason)
            assert ("NOT VERIFIED" in str(result)) != ok
            assert not (ok and result.predictions_differ)


@pytest.mark.parametrize("model", MODELS, ids=str)
def test_a_model_is_held_to_its_sample_weights(model):
    X, y = real_data(model)
    weights = np.arange(len(y)) % 4 / 2
    fitted = converged(model, X, y, weights)
    assert audit(fitted, X, y, weights)
    assert not audit(fitted, X, y, 0.3 * weights + weights**3)


@pytest.mark.parametrize("model", [MODELS[k] for k in (1, 3, 4, 6)], ids=str)
def test_a_file_shows_the_settings_that_it_was_fitted_with(model, as_file):
    X, y = real_data(model)
    path = as_file(converged(model, X, y))
    result = audit(path, X, y)
    problem = getattr(result, "parts", [result])[0].problem
    assert "taken above" in str(result)
    for name in {"C", "nu", "epsilon"} & set(problem.parameters):
        assert float(getattr(problem, name)) == getattr(model, name)
        assert not audit(path, X, y, **{name: 1.5 * getattr(model, name)})


@pytest.mark.parametrize("model", MODELS[:3], ids=str)
def test_one_spoilt_plane_of_many_fails_and_is_named(model):
    X, y = real_data(model)
    names = np.array(list("abc"))[y]
    fitted = converged(clone(model).set_params(class_weight=None), X, names)
    spoilt = deepcopy(fitted)
    spoilt.intercept_[2] += 1.5
    spoilt._intercept_ = spoilt.intercept_
    result = audit(spoilt, X, names)
    assert [part.ok for part in result.parts] == [True, True, False]
    assert result.reason.startswith(("Class 'b' against 'c'", "Class 'c' against the rest"))
    differing = np.flatnonzero(spoilt.predict(X) != fitted.predict(X)).tolist()
    assert result.differing_rows.tolist() == differing != []
    assert set(result.parts[2].differing_rows) <= set(result.parts[2].rows)


@pytest.mark.parametrize("model", [MODELS[k] for k in (0, 1, 3, 4, 6)], ids=str)
def test_stored_kernels_are_taken(model):
    X, y = real_data(model)
    for kernel, rows in (("precomputed", rbf_kernel(X)), (rbf_kernel, X)):
        assert audit(converged(clone(model).set_params(kernel=kernel), rows, y), rows, y)


@pytest.mark.parametrize("kind", [SVR, NuSVR])
def test_an_offset_in_the_targets_does_not_hide_an_error_in_b(kind):
    X, y = real_data(kind())
    model = converged(kind(), X, y + 1e6)
    assert audit(model, X, y + 1e6)
    model.intercept_ = model._intercept_ = model.intercept_ + 0.03
    assert "scores" in [each.name for each in audit(model, X, y + 1e6).requirements if not each]


@pytest.mark.parametrize("model", [SVR(epsilon=0), SVR(), NuSVR()], ids=str)
def test_constant_targets_excuse_no_other_constant(data, model):
    X, y = 100 * data[0], np.full(60, 2.0)
    model = converged(clone(model).set_params(kernel="linear"), X, y)
    assert audit(model, X, y)
    model.intercept_ = model._intercept_ = model.intercept_ + 0.5
    assert not audit(model, X, y)


def test_a_nu_svm_at_the_wrong_scale_fails(data):
    model = converged(NuSVC(), *data)
    assert audit(model, *data)
    for name in ("dual_coef_", "_dual_coef_", "intercept_", "_intercept_"):
        setattr(model, name, 1.015 * getattr(model, name))
    assert "scores" in [each.name for each in audit(model, *data).requirements if not each]


def test_a_nu_svm_with_no_margin_is_never_verified():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 2)), np.arange(40) % 2
    with pytest.raises(InputError, match="w = 0 and ρ = 0"):
        audit(NuSVC(kernel="linear", nu=0.1).fit(X, y), X, y)


def test_one_class_needs_no_labels_and_may_have_every_row_on_its_boundary():
    X = 10 * np.eye(8)
    assert audit(OneClassSVM(gamma=1, tol=1e-9).fit(X), X)
    with pytest.raises(InputError, match="has no C"):
        audit(OneClassSVM().fit(X), X, C=1)


def test_equal_rows_of_a_regression_are_told_apart_by_their_targets(as_file):
    X, y = np.repeat(np.eye(3), 8, axis=0), np.random.default_rng(0).normal(size=24)
    result = audit(as_file(converged(SVR(epsilon=0.2), X, y)), X, y)
    assert result
    assert all(result.certificate.conditions)


def test_liblinears_one_class_file_has_rho_for_its_intercept(data, tmp_path):
    X = data[0] + 3
    model = converged(OneClassSVM(kernel="linear"), X)
    header = (
        f"solver_type ONECLASS_SVM\nnr_class 2\nnr_feature 3\nbias -1\nrho {model.offset_[0]}\nw"
    )
    (tmp_path / "model").write_text("\n".join([header, *map(str, model.coef_[0])]))
    assert audit(tmp_path / "model", X)
    assert not audit(tmp_path / "model", X, nu=0.3)


def names(problem, **parts):
    return [finding.name for finding in diagnose(problem, **parts)]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", machines.VARIANTS)
def test_diagnose_says_what_fails_in_any_machine_and_no_more(name, kernel):
    problem = machines.stated(name, *machines.data(25), kernel=kernel)
    best = solve(problem)
    w, alpha, unknowns = best.beta if best.w is None else best.w, best.alpha, best.unknowns
    rounded = {key: np.round(x, 3) for key, x in {"w": w, "alpha": alpha, **unknowns}.items()}
    assert diagnose(problem, **rounded, tol=1e-3)
    assert diagnose(problem, **unknowns)
    for key, value in unknowns.items():
        assert names(problem, w=w, **unknowns | {key: value + 5}) == [f"wrong {key}"]
    (finding,) = diagnose(problem, w=0.7 * w, **unknowns)
    assert (finding.name, "score of row" in finding.message) == ("not optimal", True)
    alpha[..., 7] = -1
    (finding,) = diagnose(problem, w=w, alpha=alpha, **unknowns)
    assert (finding.name, "at row 7" in finding.message) == ("not optimal", True)


def test_diagnose_knows_scikit_learns_scale_of_the_nu_svm(data):
    model = converged(NuSVC(kernel="linear"), *data)
    assert names(NuSVMProblem(*data), w=model.coef_, b=model.intercept_) == ["wrong scale"]
