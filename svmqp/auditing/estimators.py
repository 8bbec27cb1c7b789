"""Read a fitted scikit-learn estimator through its attributes, without importing scikit-learn."""

import re
import sys
import warnings
from copy import copy
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.auditing.fitted import (
    WEIGHTLESS_CLASS,
    Fitted,
    Plane,
    liblinear_model,
    pair_planes,
    unprovable,
)
from svmqp.core.matrix_space import dense
from svmqp.errors import InputError

TAKEN = (
    "audit takes a fitted estimator of sklearn.svm, a Pipeline or a search that ends in one, or "
    "the path of a LIBSVM or LIBLINEAR model file."
)
# From this release of scikit-learn, a "balanced" LinearSVC counts the sample weights.
BALANCES_BY_WEIGHT = (1, 7)
# Each estimator's machine, and the settings that it has beside its kernel.
LIBSVM = {
    "SVC": ("svm", ("C",)),
    "NuSVC": ("nu_svm", ("nu",)),
    "SVR": ("svr", ("C", "epsilon")),
    "NuSVR": ("nu_svr", ("C", "nu")),
    "OneClassSVM": ("one_class", ("nu",)),
}
REFUSED = {
    "Solution": "is svmqp's own, so give it to check_kkt",
    "Certified": "is svmqp's own, and was certified when it was fitted",
    "OneVsRestClassifier": "holds several models, so audit each of its estimators_",
    "OneVsOneClassifier": "holds several models, so audit each of its estimators_",
    "CalibratedClassifierCV": "holds models that were fitted on parts of the data",
}


def read_estimator(model: Any, X: Any) -> tuple[Fitted, Any]:
    """Return the SVM inside `model`, and X as that SVM saw it."""
    kinds, name = {kind.__name__ for kind in type(model).__mro__}, type(model).__name__
    if "BaseSearchCV" in kinds:
        if not hasattr(model, "best_estimator_"):
            raise InputError(f"This {name} has no best estimator. Fit it, with refit=True.")
        return read_estimator(model.best_estimator_, X)
    if "Pipeline" in kinds:
        for step_name, step in model.steps[:-1]:
            X = X if step is None or isinstance(step, str) else _transformed(step_name, step, X)
        return read_estimator(model.steps[-1][1], X)
    why = next((REFUSED[kind] for kind in REFUSED if kind in kinds), "is not an SVM")
    if "Certified" in kinds or not (known := kinds & {*LIBSVM, "LinearSVC", "LinearSVR"}):
        raise InputError(f"Cannot audit {name}: it {why}. {TAKEN}")
    if not hasattr(model, "intercept_"):
        raise InputError(f"This {name} is not fitted. Call its fit method first.")
    kind = known.pop()
    read = _read_libsvm(model, name, *LIBSVM[kind]) if kind in LIBSVM else _read_linear(model, name)
    return read, _in_fitted_order(model, X)


def _transformed(name: str, step: Any, X: Any) -> Any:
    try:
        return step.transform(_in_fitted_order(step, X))
    except (AttributeError, TypeError, ValueError) as error:
        raise InputError(
            f"The Pipeline's step {name!r} ({type(step).__name__}) cannot transform X: {error} "
            "Give a fitted Pipeline and the data that it was fitted on."
        ) from error


def _in_fitted_order(model: Any, X: Any) -> Any:
    names = list(getattr(model, "feature_names_in_", []))
    return X[names] if names and set(names) <= set(getattr(X, "columns", [])) else X


def _read_libsvm(model: Any, name: str, machine: str, own: tuple[str, ...]) -> Fitted:
    labels = tuple(model.classes_.tolist()) if hasattr(model, "classes_") else ()
    settings = {key: getattr(model, key) for key in (*own, "kernel", "degree", "coef0")}
    # Its "scale" and "balanced" ignore sample weights, so take the numbers that it used.
    settings["gamma"] = model._gamma
    if machine == "svm":  # LIBSVM's ν-SVM takes no notice of class weights.
        settings["class_weight"] = dict(zip(labels, model.class_weight_.tolist(), strict=True))
    stored = not callable(model.kernel) and model.kernel != "precomputed"
    vectors, support = model.support_vectors_ if stored else None, model.support_
    beta, b = dense(model.dual_coef_), np.ravel(model.intercept_)
    if len(labels) <= 2:
        planes = [Plane(float(b[0]), coefficients=beta.ravel(), vectors=vectors, support=support)]
    elif len(model.n_support_) == len(labels):
        planes = pair_planes(beta, model.n_support_, b, vectors, support)
    else:
        raise InputError(WEIGHTLESS_CLASS)
    return Fitted(name, machine, planes, settings, labels, decide=partial(_decide, model))


def _decide(model: Any, X: Any) -> Any:
    """Score rows that are in the fitted order already, in a storage that the model takes."""
    takes_sparse = sparse.issparse(model.support_vectors_) or callable(model.kernel)
    by_pair = copy(model)
    by_pair.decision_function_shape = "ovo"
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        function = getattr(by_pair, "decision_function", by_pair.predict)
        return function(X if takes_sparse else dense(X))


def _read_linear(model: Any, name: str) -> Fitted:
    W = np.atleast_2d(dense(model.coef_))
    intercepts = np.broadcast_to(model.intercept_, len(W)).tolist()
    planes = [Plane(b, (k, None), w) for k, (w, b) in enumerate(zip(W, intercepts, strict=True))]
    planes = planes if len(planes) > 1 else [Plane(intercepts[0], w=W[0])]
    bias = model.fit_intercept * model.intercept_scaling
    if not hasattr(model, "classes_"):
        settings = {"C": model.C, "epsilon": model.epsilon}
        return liblinear_model(name, planes, model.loss, bias, settings)
    labels, loss, weights = tuple(model.classes_.tolist()), model.loss, model.class_weight
    if model.multi_class == "crammer_singer":
        loss = model.multi_class
        if len(labels) > 2:
            raise unprovable(name, "multi_class='crammer_singer' and three or more classes")
    elif model.penalty == "l1":
        raise unprovable(name, "penalty='l1'")
    if isinstance(weights, dict):
        weights = {label: weights.get(label, 1) for label in labels}
    by_rows = weights == "balanced" and _release() < BALANCES_BY_WEIGHT
    settings = {"C": model.C, "class_weight": weights}
    return liblinear_model(
        name, planes, loss, bias, settings, labels=labels, balanced_by_rows=by_rows
    )


def _release() -> tuple[int, ...]:
    """Return the version of scikit-learn, which is loaded if one of its models is."""
    return tuple(map(int, re.findall(r"\d+", sys.modules["sklearn"].__version__)[:2]))
