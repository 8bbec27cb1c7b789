"""SVM variants with their duals. Each dual takes a `fault`, which spoils it in one named way."""

import cvxpy as cp
import numpy as np


def kept(constraints, fault):
    return [constraint for name, constraint in constraints.items() if fault != f"no {name}"]


def changed(fault, name, right, wrong):
    return wrong if fault == name else right


def nu_of(y, C):
    """A ν inside its feasible range, which ends at twice the smaller class's share."""
    return 2 * min(np.mean(y > 0), np.mean(y < 0)) * (0.1 + 0.8 / (1 + C))


def hinge(X, y, C, power=1):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    objective = cp.sum_squares(w) / 2 + C * cp.sum(xi**power)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, X @ w + b) >= 1 - xi, xi >= 0])


def hinge_dual(X, y, C, fault=None):
    a, Z = cp.Variable(len(y)), y[:, None] * X
    top = changed(fault, "C squared", C, C**2)
    top = changed(fault, "wrong at large C", top, min(C, 100))
    top = changed(fault, "wrong at small C", top, max(C, 0.01))
    top = changed(fault, "wrong when wide", top, C / 2 if X.shape[1] > len(y) else C)
    top = changed(fault, "wrong when unbalanced", top, C / 2 if y.mean() < -0.5 else C)
    half = changed(fault, "slightly wrong factor", 0.5, 0.5001)
    balance = changed(fault, "one-sided balance", y @ a == 0, y @ a <= 0)
    constraints = {"floor": a >= 0, "cap": a <= top, "balance": balance}
    objective = cp.Maximize(cp.sum(a) - half * cp.quad_form(a, Z @ Z.T))
    return cp.Problem(objective, kept(constraints, fault))


def squared_hinge(X, y, C):
    return hinge(X, y, C, power=2)


def squared_hinge_dual(X, y, C, fault=None):
    a = cp.Variable(len(y))
    ridge = cp.sum_squares(a) / (changed(fault, "factor", 4, 2) * C)
    objective = cp.sum(a) - cp.sum_squares(X.T @ cp.multiply(y, a)) / 2 - ridge
    stray = changed(fault, "stray cap", [], [a <= C])
    return cp.Problem(cp.Maximize(objective), [a >= 0, y @ a == 0, *stray])


def nu_svm(X, y, C):
    n = len(y)
    w, b, xi, rho = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(n), cp.Variable()
    objective = cp.sum_squares(w) / 2 - nu_of(y, C) * rho + cp.sum(xi) / n
    margins = cp.multiply(y, X @ w + b) >= rho - xi
    return cp.Problem(cp.Minimize(objective), [margins, xi >= 0, rho >= 0])


def nu_svm_dual(X, y, C, fault=None):
    a, nu = cp.Variable(len(y)), nu_of(y, C)
    mass = changed(fault, "sign", cp.sum(a) >= nu, cp.sum(a) <= nu)
    constraints = {"floor": a >= 0, "cap": a <= 1 / len(y), "balance": y @ a == 0, "mass": mass}
    objective = -changed(fault, "factor", 0.5, 1) * cp.sum_squares(X.T @ cp.multiply(y, a))
    return cp.Problem(cp.Maximize(objective), kept(constraints, fault))


def svr(X, y, C):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(cp.abs(X @ w + b - y) - 0.1))
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss))


def svr_dual(X, y, C, fault=None):
    up, down = cp.Variable(len(y)), cp.Variable(len(y))
    tube = changed(fault, "sign", 0.1, -0.1) * cp.sum(up + down)
    norm = changed(fault, "factor", 0.5, 1) * cp.sum_squares(X.T @ (up - down))
    constraints = {"floor": up >= 0, "cap": down <= C, "balance": cp.sum(up - down) == 0}
    objective = cp.Maximize(y @ (up - down) - tube - norm)
    return cp.Problem(objective, [up <= C, down >= 0, *kept(constraints, fault)])


def one_class(X, y, C):
    w, rho, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 - rho + cp.sum(xi) / (nu_of(y, C) * len(y))
    return cp.Problem(cp.Minimize(objective), [X @ w >= rho - xi])


def one_class_dual(X, y, C, fault=None):
    """Written as a minimisation."""
    a = cp.Variable(len(y))
    top = changed(fault, "factor", 1, 2) / (nu_of(y, C) * len(y))
    constraints = {"floor": a >= 0, "cap": a <= top, "mass": cp.sum(a) == 1}
    objective = changed(fault, "sign", 0.5, -0.5) * cp.sum_squares(X.T @ a)
    return cp.Problem(cp.Minimize(objective), kept(constraints, fault))


def l1_svm(X, y, C):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.norm1(w) + C * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))


def l1_svm_dual(X, y, C, fault=None):
    a = cp.Variable(len(y))
    box = cp.norm_inf(X.T @ cp.multiply(y, a)) <= changed(fault, "factor", 1, 2)
    constraints = {"floor": a >= 0, "cap": a <= C, "balance": y @ a == 0, "box": box}
    objective = changed(fault, "sign", 1, -1) * cp.sum(a)
    return cp.Problem(cp.Maximize(objective), kept(constraints, fault))


def ball(X, y, C):
    centre, squared_radius = cp.Variable((1, X.shape[1])), cp.Variable()
    distances = cp.sum(cp.square(X - centre), axis=1)
    return cp.Problem(cp.Minimize(squared_radius), [distances <= squared_radius])


def ball_dual(X, y, C, fault=None):
    a = cp.Variable(len(y))
    linear = changed(fault, "sign", 1, -1) * np.sum(X**2, axis=1) @ a
    objective = linear - changed(fault, "factor", 1, 0.5) * cp.sum_squares(X.T @ a)
    return cp.Problem(
        cp.Maximize(objective), kept({"floor": a >= 0, "mass": cp.sum(a) == 1}, fault)
    )


def hard_margin(X, y, C):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(y, X @ w + b) >= 1])


def hard_margin_dual(X, y, C, fault=None):
    return hinge_dual(X, y, 1e4, changed(fault, "stray cap", "no cap", None))


REGIME_FAULTS = [
    f"wrong {when}" for when in ("at large C", "at small C", "when wide", "when unbalanced")
]
VARIANTS = {
    "nu_svm": (
        nu_svm,
        nu_svm_dual,
        ["no floor", "no cap", "no balance", "no mass", "factor", "sign"],
    ),
    "svr": (svr, svr_dual, ["no floor", "no cap", "no balance", "factor", "sign"]),
    "one_class": (one_class, one_class_dual, ["no floor", "no cap", "no mass", "factor", "sign"]),
    "l1_svm": (
        l1_svm,
        l1_svm_dual,
        ["no floor", "no cap", "no balance", "no box", "factor", "sign"],
    ),
    "ball": (ball, ball_dual, ["no floor", "no mass", "factor", "sign"]),
    "squared_hinge": (squared_hinge, squared_hinge_dual, ["stray cap", "factor"]),
    "hard_margin": (hard_margin, hard_margin_dual, ["stray cap"]),
    "hinge": (
        hinge,
        hinge_dual,
        ["C squared", "slightly wrong factor", "one-sided balance", *REGIME_FAULTS],
    ),
}
