"""Models that differ from the textbook SVM, each with a dual written by hand.

Each function takes (X, y, C) and returns the primal, and the dual's objective and constraints.
"""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

Pair = tuple[cp.Problem, cp.Expression, list[cp.Constraint]]


def data(rows: int, columns: int = 13, seed: int = 0) -> tuple[Any, Any]:
    """Return overlapping classes with labels ±1."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, np.sign(X @ rng.normal(size=columns) + 0.3 + 1.5 * rng.normal(size=rows))


def _hinged(X: Any, y: Any, C: float) -> tuple[Any, Any, Any, Any, list[cp.Constraint]]:
    """Return w, the loss, α, Σαᵢyᵢxᵢ and the dual's usual constraints."""
    w, b, a = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y))
    loss = C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    return w, loss, a, X.T @ cp.multiply(y, a), [a >= 0, a <= C, y @ a == 0]


def gram(X: Any, y: Any, C: float) -> Pair:
    """The textbook SVM, with a Gram matrix that is singular and so indefinite once rounded."""
    w, loss, a, _, box = _hinged(X, y, C)
    value = cp.sum(a) - cp.quad_form(a, cp.psd_wrap(np.outer(y, y) * (X @ X.T))) / 2
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)), value, box


def l1(X: Any, y: Any, C: float) -> Pair:
    w, loss, a, v, box = _hinged(X, y, C)
    return cp.Problem(cp.Minimize(cp.norm1(w) + loss)), cp.sum(a), [*box, cp.norm_inf(v) <= 1]


def elastic_net(X: Any, y: Any, C: float) -> Pair:
    w, loss, a, v, box = _hinged(X, y, C)
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.norm1(w) + loss))
    return primal, cp.sum(a) - cp.sum_squares(cp.pos(cp.abs(v) - 1)) / 2, box


def sign_constrained(X: Any, y: Any, C: float) -> Pair:
    w, loss, a, v, box = _hinged(X, y, C)
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss), [w >= 0])
    return primal, cp.sum(a) - cp.sum_squares(cp.pos(v)) / 2, box


def least_squares(X: Any, y: Any, C: float) -> Pair:
    w, b, a = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y))
    loss = C / 2 * cp.sum_squares(1 - cp.multiply(y, X @ w + b))
    Q = np.outer(y, y) * (X @ X.T) + np.eye(len(y)) / C
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))
    return primal, cp.sum(a) - cp.quad_form(a, Q) / 2, [y @ a == 0]


def ranking(X: Any, y: Any, C: float) -> Pair:
    """Each positive row is to score above five of the negative ones."""
    above, below = X[y > 0], X[y < 0]
    D = np.vstack([above - np.resize(np.roll(below, k, 0), above.shape) for k in range(5)])
    w, a = cp.Variable(X.shape[1], name="w"), cp.Variable(len(D))
    primal = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(cp.pos(1 - D @ w))))
    return primal, cp.sum(a) - cp.sum_squares(D.T @ a) / 2, [a >= 0, a <= C]


def crammer_singer(X: Any, y: Any, C: float) -> Pair:
    Y = np.eye(3)[np.where(y > 0, 0, 1 + (X[:, 0] > 0))]
    W, a = cp.Variable((X.shape[1], 3), name="W"), cp.Variable(Y.shape)
    loss = cp.sum(cp.max(X @ W + 1 - Y, axis=1)) - cp.sum(cp.multiply(Y, X @ W))
    primal = cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + C * loss))
    value = cp.sum(cp.multiply(Y, a)) - cp.sum_squares(X.T @ a) / 2
    return primal, value, [a <= C * Y, cp.sum(a, axis=1) == 0]


def robust(X: Any, y: Any, C: float) -> Pair:
    """Each row may move by 0.1."""
    _, _, a, v, box = _hinged(X, y, C)
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b) + 0.1 * cp.norm2(w)))
    value = cp.sum(a) - cp.square(cp.pos(cp.norm2(v) - 0.1 * cp.sum(a))) / 2
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)), value, box


def svdd(X: Any, y: Any, C: float) -> Pair:
    centre, square, a = cp.Variable(X.shape[1], name="c"), cp.Variable(), cp.Variable(len(y))
    xi, cap = cp.Variable(len(y), nonneg=True), 10 * C / len(y)
    inside = [cp.sum_squares(x - centre) <= square + xi[i] for i, x in enumerate(X)]
    value = np.sum(X**2, axis=1) @ a - cp.sum_squares(X.T @ a)
    primal = cp.Problem(cp.Minimize(square + cap * cp.sum(xi)), inside)
    return primal, value, [a >= 0, a <= cap, cp.sum(a) == 1]


def lasso(X: Any, y: Any, C: float) -> Pair:
    w, a = cp.Variable(X.shape[1], name="w"), cp.Variable(len(y))
    primal = cp.Problem(cp.Minimize(cp.sum_squares(X @ w - y) / 2 + 5 / C * cp.norm1(w)))
    return primal, y @ a - cp.sum_squares(a) / 2, [cp.norm_inf(X.T @ a) <= 5 / C]


def logistic(X: Any, y: Any, C: float) -> Pair:
    w, b, a = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y))
    loss = C * cp.sum(cp.logistic(-cp.multiply(y, X @ w + b)))
    entropy = C * cp.sum(cp.entr(a) + cp.entr(1 - a))
    value = entropy - C**2 * cp.sum_squares(X.T @ cp.multiply(y, a)) / 2
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss)), value, [y @ a == 0]


def portfolio(X: Any, y: Any, C: float) -> Pair:
    """Each row is an asset, with its loadings on the factors and a risk of its own."""
    risk, gain = X @ X.T / X.shape[1] + np.eye(len(y)) / 2, 1 + y * X[:, 0] / 10
    x, v, price = cp.Variable(len(y), name="x"), cp.Variable(len(y)), cp.Variable()
    objective = cp.Minimize(C * cp.quad_form(x, risk) / 2 - gain @ x)
    value = -C * cp.quad_form(v, risk) / 2 - price
    return cp.Problem(objective, [x >= 0, cp.sum(x) == 1]), value, [C * risk @ v + price >= gain]


def semidefinite(X: Any, y: Any, C: float) -> Pair:
    """The relaxation of a quadratic form over ±1, with a row for each column of X."""
    M = C * np.cov(X.T)
    Z, v = cp.Variable(M.shape, PSD=True, name="Z"), cp.Variable(len(M))
    primal = cp.Problem(cp.Minimize(-cp.trace(M @ Z)), [cp.diag(Z) == 1])
    return primal, -cp.sum(v), [cp.diag(v) >> M]


MODELS: dict[str, Callable[[Any, Any, float], Pair]] = {
    build.__name__: build
    for build in (
        *(gram, l1, elastic_net, least_squares, ranking, crammer_singer, sign_constrained),
        *(robust, svdd, lasso, logistic, portfolio, semidefinite),
    )
}
