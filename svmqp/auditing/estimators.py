"""Read a fitted scikit-learn estimator through its attributes, without importing scikit-learn."""

import re
import sys
import warnings
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.auditing import fitted
from svmqp.auditing.fitted import Fitted
from svmqp.core.matrix_space import dense
from svmqp.errors import InputError

TAKEN = (
    "audit takes a fitted two-class SVC or LinearSVC, a Pipeline or a search that ends in one, or "
    "the path of a LIBSVM or LIBLINEAR model file."
)
# From this release of scikit-learn, a "balanced" LinearSVC counts the sample weights.
BALANCES_BY_WEIGHT = (1, 7)
REFUSED = {
    "NuSVC": "solves the ν-SVM, which has no C",
    "OneClassSVM": "solves the one-class problem",
    "SVR": "is a regression",
    "NuSVR": "is a regression",
    "LinearSVR": "is a regression",
    "Solution": "is svmqp's own, so give it to check_kkt",
    "SVMClassifier": "is svmqp's own, and was certified when it was fitted",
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
    if not kinds & {"SVC", "LinearSVC"}:
        why = next((REFUSED[kind] for kind in REFUSED if kind in kinds), "is not a C-SVM")
        raise InputError(f"Cannot audit {name}: it {why}. {TAKEN}")
    if not hasattr(model, "intercept_"):
        raise InputError(f"This {name} is not fitted. Call its fit method first.")
    if len(model.classes_) != 2:
        raise InputError(
            f"Cannot audit a multiclass {name}: it has {len(model.classes_)} classes. Fit and "
            "audit one pair of classes at a time."
        )
    read = _read_svc if "SVC" in kinds else _read_linear_svc
    return read(model, name), _in_fitted_order(model, X)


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


def _read_svc(model: Any, name: str) -> Fitted:
    labels = tuple(model.classes_.tolist())
    settings = {
        "kernel": model.kernel,
        "degree": model.degree,
        "coef0": model.coef0,
        # Its "scale" and "balanced" ignore sample weights, so take the numbers that it used.
        "gamma": model._gamma,
        "class_weight": dict(zip(labels, model.class_weight_.tolist(), strict=True)),
    }
    stored = not callable(model.kernel) and model.kernel != "precomputed"
    return Fitted(
        name,
        labels,
        float(np.ravel(model.intercept_)[0]),
        settings,
        model.C,
        coefficients=dense(model.dual_coef_).ravel(),
        vectors=model.support_vectors_ if stored else None,
        support=np.asarray(model.support_, dtype=np.intp),
        decide=partial(_decide, model),
    )


def _decide(model: Any, X: Any) -> Any:
    """Score rows that are in the fitted order already, in a storage that the model takes."""
    takes_sparse = sparse.issparse(model.support_vectors_) or callable(model.kernel)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return model.decision_function(X if takes_sparse else dense(X))


def _read_linear_svc(model: Any, name: str) -> Fitted:
    labels, loss, weights = tuple(model.classes_.tolist()), model.loss, model.class_weight
    differences = [fitted.intercept_difference(model.fit_intercept * model.intercept_scaling)]
    if model.multi_class == "crammer_singer":
        loss = "hinge"
        differences.append(fitted.CRAMMER_SINGER)
    else:
        differences += [fitted.L1_PENALTY] * (model.penalty == "l1")
        differences += [fitted.SQUARED_LOSS] * (loss == "squared_hinge")
    if isinstance(weights, dict):
        weights = {label: weights.get(label, 1) for label in labels}
    return Fitted(
        name,
        labels,
        float(np.ravel(model.intercept_)[0]),
        {"loss": loss, "class_weight": weights},
        model.C,
        w=dense(model.coef_).ravel(),
        differences=tuple(differences),
        balanced_by_rows=weights == "balanced" and _release() < BALANCES_BY_WEIGHT,
    )


def _release() -> tuple[int, ...]:
    """Return the version of scikit-learn, which is loaded if one of its models is."""
    return tuple(map(int, re.findall(r"\d+", sys.modules["sklearn"].__version__)[:2]))
