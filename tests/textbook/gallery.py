"""Problems from the textbooks, written in parameters with the books' letters."""

import cvxpy as cp
import numpy as np

M, N = 7, 4


def data(name, *shape, value=None, **attributes):
    if value is None:
        value = np.random.default_rng([*name.encode(), *shape]).normal(size=shape)
    return cp.Parameter(shape, name=name, value=value, **attributes)


def weight(name, value):
    return cp.Parameter(name=name, nonneg=True, value=value)


def definite(name, n):
    root = data(name, n, n).value
    return data(name, n, n, value=root @ root.T + np.eye(n), PSD=True)


def labels():
    return data("y", M, value=np.resize([1.0, -1.0], M))


def minimise(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def lp_standard():
    x, A = cp.Variable(M, name="x"), data("A", N, M)
    b, c = data("b", N, value=A.value.sum(axis=1)), data("c", M, value=np.arange(1.0, M + 1))
    return minimise(c @ x, A @ x == b, x >= 0)


def lp_inequality():
    x, A = cp.Variable(N, name="x"), data("A", M, N)
    return minimise(
        data("c", N, value=-A.value.sum(axis=0)) @ x, A @ x <= data("b", M, value=np.ones(M))
    )


def least_norm():
    x = cp.Variable(M, name="x")
    return minimise(cp.sum_squares(x), data("A", N, M) @ x == data("b", N))


def qp():
    x = cp.Variable(M, name="x")
    objective = cp.quad_form(x, definite("P", M)) / 2 + data("q", M) @ x
    rows = data("G", N, M) @ x <= data("h", N), data("A", 2, M) @ x == data("b", 2)
    return minimise(objective, *rows)


def norm_approximation():
    return minimise(cp.norm(data("A", M, N) @ cp.Variable(N, name="x") - data("b", M)))


def maximum_entropy():
    x, A = cp.Variable(M, name="x"), data("A", N, M)
    b = data("b", N, value=A.value @ np.arange(1, M + 1) / 28)
    return minimise(-cp.sum(cp.entr(x)), A @ x <= b, cp.sum(x) == 1)


def water_filling():
    x, a = cp.Variable(M, name="x"), data("a", M, value=np.linspace(0.1, 1, M))
    return minimise(-cp.sum(cp.log(a + x)), x >= 0, cp.sum(x) == 1)


def simplex_projection():
    x = cp.Variable(M, name="x", nonneg=True)
    return minimise(cp.sum_squares(x - data("v", M)) / 2, cp.sum(x) == 1)


def ridge():
    x = cp.Variable(N, name="x")
    fit = cp.sum_squares(data("A", M, N) @ x - data("b", M))
    return minimise(fit / 2 + weight("lambda", 0.7) / 2 * cp.sum_squares(x))


def lasso():
    x = cp.Variable(N, name="x")
    fit = cp.sum_squares(data("A", M, N) @ x - data("b", M))
    return minimise(fit / 2 + weight("lambda", 0.7) * cp.norm1(x))


def logistic_regression():
    w, b = cp.Variable(N, name="w"), cp.Variable(name="b")
    loss = cp.sum(cp.logistic(-cp.multiply(labels(), data("X", M, N) @ w + b)))
    return minimise(loss + weight("lambda", 0.7) / 2 * cp.sum_squares(w))


def svdd():
    a, R, xi = cp.Variable(N, name="a"), cp.Variable(name="R"), cp.Variable(M, name="xi")
    distances = cp.sum(cp.square(data("X", M, N) - a[None, :]), axis=1)
    return minimise(R + weight("C", 0.3) * cp.sum(xi), distances <= R + xi, xi >= 0)


def robust_svm():
    w, b, xi = cp.Variable(N, name="w"), cp.Variable(name="b"), cp.Variable(M, name="xi")
    margin = cp.multiply(labels(), data("X", M, N) @ w + b)
    objective = cp.sum_squares(w) / 2 + weight("C", 2) * cp.sum(xi)
    return minimise(objective, margin >= 1 - xi + weight("rho", 0.1) * cp.norm(w), xi >= 0)


def sdp():
    X, b = cp.Variable((N, N), name="X", symmetric=True), data("b", 2, value=np.array([1, 1.1]))
    rows = [cp.trace(definite(f"A_{k}", N) @ X) == b[k] for k in range(2)]
    return minimise(cp.trace(definite("C", N) @ X), *rows, X >> 0)


def elastic_net():
    x = cp.Variable(N, name="x")
    penalty = weight("lambda", 0.7) * cp.norm1(x) + weight("gamma", 0.4) * cp.sum_squares(x)
    return minimise(cp.sum_squares(data("A", M, N) @ x - data("b", M)) + penalty)


def total_variation():
    x = cp.Variable(M, name="x")
    return minimise(cp.sum_squares(x - data("y", M)) / 2 + weight("lambda", 0.3) * cp.tv(x))


def basis_pursuit_denoising():
    x = cp.Variable(M, name="x")
    return minimise(
        cp.norm1(x), cp.norm(data("A", N, M) @ x - data("b", N)) <= weight("epsilon", 0.2)
    )


def chebyshev_approximation():
    return minimise(cp.norm_inf(data("A", M, N) @ cp.Variable(N, name="x") - data("b", M)))


def huber_regression():
    residuals = data("A", M, N) @ cp.Variable(N, name="x") - data("b", M)
    return minimise(cp.sum(cp.huber(residuals, weight("M", 0.3))))


def svr_without_slacks():
    w, b = cp.Variable(N, name="w"), cp.Variable(name="b")
    misses = cp.abs(data("y", M) - data("X", M, N) @ w - b) - weight("epsilon", 0.1)
    return minimise(cp.sum_squares(w) / 2 + weight("C", 2) * cp.sum(cp.pos(misses)))


def portfolio():
    x = cp.Variable(N, name="x", nonneg=True)
    rows = [cp.quad_form(x, definite("Sigma", N)) <= weight("s", 1.2), cp.sum(x) == 1]
    return cp.Problem(cp.Maximize(data("mu", N) @ x), rows)


def qcqp():
    x = cp.Variable(N, name="x")
    bowls = [cp.quad_form(x, definite(f"P_{k}", N)) / 2 + data(f"q_{k}", N) @ x for k in range(2)]
    return minimise(bowls[0], bowls[1] <= 0.01)


def covariance_selection():
    X = cp.Variable((N, N), name="X", PSD=True)
    fit = cp.trace(definite("S", N) @ X) - cp.log_det(X)
    return minimise(fit + weight("lambda", 0.3) * cp.sum(cp.abs(X)))


def max_cut():
    X = cp.Variable((N, N), name="X", PSD=True)
    return minimise(cp.trace(definite("W", N) @ X), cp.diag(X) == 1)


def optimal_transport():
    P, uniform = cp.Variable((M, N), name="P"), (np.full(M, 1 / M), np.full(N, 1 / N))
    cost = cp.sum(cp.multiply(data("C", M, N), P)) - weight("epsilon", 0.5) * cp.sum(cp.entr(P))
    a, b = data("a", M, value=uniform[0]), data("b", N, value=uniform[1])
    return minimise(cost, cp.sum(P, axis=1) == a, cp.sum(P, axis=0) == b)


def softmax_regression():
    W, X = cp.Variable((N, 3), name="W"), data("X", M, N)
    Y = data("Y", M, 3, value=np.eye(3)[np.arange(M) % 3])
    loss = cp.sum(cp.log_sum_exp(X @ W, axis=1)) - cp.sum(cp.multiply(Y, X @ W))
    return minimise(loss + cp.sum_squares(W) / 2)


def matrix_game():
    x = cp.Variable(N, name="x", nonneg=True)
    return minimise(cp.max(data("A", M, N) @ x), cp.sum(x) == 1)


def in_scalars():
    x = cp.Variable(2, name="x")
    return minimise(x[0] ** 2 + 2 * x[1] ** 2, x[0] + x[1] >= 1, x[0] - x[1] <= 0.25)


def svdd_in_a_loop():
    X = data("X", M, N).value
    a, R, xi = cp.Variable(N), cp.Variable(name="R"), cp.Variable(M, name="xi", nonneg=True)
    return minimise(R + 0.3 * sum(xi), *(cp.sum_squares(X[i] - a) <= R + xi[i] for i in range(M)))


HELPERS = {"data", "weight", "definite", "labels", "minimise"}
GALLERY = {
    name: build
    for name, build in list(globals().items())
    if callable(build) and name not in HELPERS
}
