"""Each machine's variants, with its optimum by plain cvxpy from the statement in the manual."""

import cvxpy as cp
import numpy as np

import svmqp

VARIANTS = {
    "svm-none": (svmqp.SVMProblem, {"C": 1.0, "intercept": "none"}),
    "svm-penalised": (svmqp.SVMProblem, {"C": 1.0, "intercept": "penalised"}),
    "svm-squared-penalised": (
        svmqp.SVMProblem,
        {"C": 1.0, "loss": "squared_hinge", "intercept": "penalised", "intercept_scaling": 2},
    ),
    "svr": (svmqp.SVRProblem, {"C": 2.0, "epsilon": 0.25}),
    "svr-none": (svmqp.SVRProblem, {"C": 2.0, "epsilon": 0.0, "intercept": "none"}),
    "svr-squared": (svmqp.SVRProblem, {"loss": "squared_epsilon_insensitive", "epsilon": 0.25}),
    "svr-penalised": (svmqp.SVRProblem, {"epsilon": 0.25, "intercept": "penalised"}),
    "nu_svm": (svmqp.NuSVMProblem, {"nu": 0.61}),
    "nu_svr": (svmqp.NuSVRProblem, {"nu": 0.37, "C": 2.0}),
    "one_class": (svmqp.OneClassProblem, {"nu": 0.23}),
}


def data(n=40, d=3, seed=0):
    """Points away from the origin, with labels and with real targets."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    signal = X[:, 0] + X[:, -1] / 2 + rng.normal(size=n) / 2
    return X + 1, np.where(signal > 0, 1, -1), 3 + 2 * signal


def stated(name, X, labels, targets, **changes):
    kind, settings = VARIANTS[name]
    if kind is svmqp.OneClassProblem:
        return kind(X, **settings | changes)
    return kind(X, targets if "svr" in name else labels, **settings | changes)


def as_command(name, folder, X, labels, targets):
    """Write the variant's data as a table, and return the words that state it to a command."""
    kind, settings = VARIANTS[name]
    columns = {f"x{j}": column for j, column in enumerate(X.T.tolist())}
    if kind is not svmqp.OneClassProblem:
        columns["y"] = (targets if "svr" in name else labels).tolist()
    lines = [columns, *zip(*columns.values(), strict=True)]
    (path := folder / "train.csv").write_text("\n".join(",".join(map(str, x)) for x in lines))
    options = [
        f"{'-' if key == 'C' else '--'}{key.replace('_', '-')}={value}"
        for key, value in settings.items()
    ]
    return [str(path), "--machine", kind.kind.name, *options]


def plain_optimum(problem):
    """Return the objective and the training scores, sharing no code with the package."""
    X, y, s = np.asarray(problem.X), problem.y, problem.weights
    if problem.kernel.name == "rbf":
        K = np.exp(-problem.kernel.gamma * ((X[:, None] - X) ** 2).sum(axis=2))
        values, vectors = np.linalg.eigh(K)
        X = vectors * np.sqrt(values.clip(0))
    w, b, extra = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable()
    f, nu, S = X @ w + (0 if problem.intercept == "none" else b), float(problem.nu), s.sum()
    paid = cp.square if "squared" in problem.loss else lambda xi: xi
    term = {
        "svm": lambda: problem.C * s @ paid(cp.pos(1 - cp.multiply(y, f))),
        "svr": lambda: problem.C * s @ paid(cp.pos(cp.abs(y - f) - problem.epsilon)),
        "nu_svm": lambda: s @ cp.pos(extra - cp.multiply(y, f)) - nu * S * extra,
        "nu_svr": lambda: problem.C * (nu * S * extra + s @ cp.pos(cp.abs(y - f) - extra)),
        "one_class": lambda: s @ cp.pos(-f) + nu * S * b,
    }[problem.machine]()
    if problem.intercept == "penalised":
        term += cp.square(b / float(problem.intercept_scaling)) / 2
    program = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + term))
    return program.solve("CLARABEL"), f.value
