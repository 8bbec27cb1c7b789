"""What people use today."""

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import cvxpy as cp
import numpy as np
from sklearn import svm


def plain_primal(X: Any, y: Any, C: Any) -> cp.Problem:
    """The textbook primal. `C` is None for a hard margin."""
    w, b, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y))
    margins, objective = cp.multiply(y, X @ w + b), cp.sum_squares(w) / 2
    if C is None:
        return cp.Problem(cp.Minimize(objective), [margins >= 1])
    loss = C * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective + loss), [margins >= 1 - xi, xi >= 0])


def plain_dual(X: Any, y: Any, C: Any) -> cp.Problem:
    """The textbook dual of the hinge loss or the hard margin."""
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    box = [] if C is None else [alpha <= C]
    return cp.Problem(cp.Maximize(objective), [y @ alpha == 0, alpha >= 0, *box])


def plain_cvxpy(X: Any, y: Any, C: Any) -> tuple[Any, float]:
    """Solve both forms on Clarabel, and return the primal's (w, b)."""
    primal = plain_primal(X, y, C)
    for problem in (primal, plain_dual(X, y, C)):
        problem.solve(solver="CLARABEL")
    return primal.var_dict["w"].value, float(primal.var_dict["b"].value)


def kernel_peers(name: str = "SVC") -> dict[str, Any]:
    """Return scikit-learn's estimator of this name, and intelex's if there is one."""
    peers = {name: getattr(svm, name)}
    if find_spec("sklearnex") and (faster := getattr(import_module("sklearnex.svm"), name, None)):
        peers["intelex"] = faster
    return peers


def coefficients(model: Any, n: int, *, linear: bool) -> tuple[Any, float]:
    """Return a fitted model's (w, b), or (β, b) under a kernel."""
    values = model.coef_ if linear else model.dual_coef_
    values = np.ravel(values.toarray() if hasattr(values, "toarray") else values)
    if linear:  # intelex leaves out the empty columns at the end of sparse rows.
        values = np.pad(values, (0, model.n_features_in_ - len(values)))
    else:
        values = np.bincount(model.support_, values, n)
    if type(model).__name__ == "NuSVC":  # Its answer is divided by ρ.
        values = values * model.nu * n / abs(model.dual_coef_).sum()
    return values, float(np.ravel(model.intercept_)[0])
