"""`solver_suite`: built-in problems to compare solvers on."""

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.comparing.cases import NAMES, Case
from svmqp.core.machines import NuSVMProblem, NuSVRProblem, OneClassProblem, SVMProblem, SVRProblem
from svmqp.core.problem import choose

PARTS = ("everyday", "hard", "general")


def solver_suite(*parts: str) -> dict[str, Any]:
    """Return problems by name for `compare_solvers`: those of some parts, or of all three.

    "everyday" is each machine on well-scaled random data. "hard" is every hard case that has an
    optimum, but for those on scikit-learn's data if that is not installed. "general" is a few
    cvxpy problems, which only cvxpy's solvers take.

    >>> list(solver_suite("general"))
    ['transport', 'portfolio', 'lasso']
    """
    makers = dict(zip(PARTS, (_everyday, _hard, _general), strict=True))
    chosen = [choose(part, "part", PARTS) for part in parts or PARTS]
    return {name: problem for part in chosen for name, problem in makers[part]().items()}


def _everyday() -> dict[str, Any]:
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 10))
    signal = X[:, 0] + X[:, 1] * X[:, 2] / 2 + random.normal(size=len(X)) / 2
    words = sparse.csr_array((random.random((200, 500)) < 0.03).astype(float))
    topics, labels = words @ random.normal(size=500) > 0, signal > 0
    problems: dict[str, Any] = {
        "svm_sparse": SVMProblem(words, topics, C=1),
        "svm_squared": SVMProblem(X, labels, C=1, loss="squared_hinge"),
    }
    for kernel in ("linear", "rbf"):
        machines = (
            SVMProblem(X, labels, C=1, kernel=kernel),
            SVRProblem(X, signal, kernel=kernel),
            NuSVMProblem(X, labels, nu=0.6, kernel=kernel),
            NuSVRProblem(X, signal, kernel=kernel),
            OneClassProblem(X + 1, nu=0.2, kernel=kernel),
        )
        problems |= {f"{each.machine}_{kernel}": each for each in machines}
    return problems


def _hard() -> dict[str, Any]:
    problems = {}
    for name in NAMES:
        try:
            case = Case.load(name)
        except ImportError:
            continue
        if case.expected["status"] == "optimal":
            problems[f"hard/{name}"] = case.problem()
    return problems


def _general() -> dict[str, Any]:
    import cvxpy as cp

    random = np.random.default_rng(0)
    flow, costs = cp.Variable((8, 12), name="flow"), random.integers(1, 20, (8, 12))
    limits = [flow >= 0, cp.sum(flow, axis=1) <= 10, cp.sum(flow, axis=0) >= 6]
    share, returns = cp.Variable(30, name="share"), random.normal(0.1, 1, (60, 30))
    risk = cp.sum_squares((returns - returns.mean(axis=0)) @ share) / 60
    gain = returns.mean(axis=0) @ share - risk
    x, A = cp.Variable(20, name="x"), random.normal(size=(40, 20))
    misfit = cp.sum_squares(A @ x - A[:, :4].sum(axis=1) - random.normal(size=40))
    return {
        "transport": cp.Problem(cp.Minimize(cp.sum(cp.multiply(costs, flow))), limits),
        "portfolio": cp.Problem(cp.Maximize(gain), [share >= 0, cp.sum(share) == 1]),
        "lasso": cp.Problem(cp.Minimize(misfit / 2 + 5 * cp.norm1(x))),
    }
