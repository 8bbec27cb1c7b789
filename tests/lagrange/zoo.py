"""Small convex problems that between them use every kind of atom, constraint and attribute."""

import warnings

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.lagrange.arrays import dense
from svmqp.solvers.backend import run_cvxpy

RNG = np.random.default_rng(0)
A, B = RNG.normal(size=(5, 3)), RNG.normal(size=5)
C = np.array([1.0, -2.0, 0.5])
M = RNG.normal(size=(3, 3))
S = M @ M.T + np.eye(3)
H = S + 1j * (M - M.T) / 4
W = RNG.normal(size=(2, 3))


def near(v, target):
    return cp.sum_squares(v - target)


CONVEX_OF_VECTOR = {
    "abs": lambda x: cp.sum(cp.abs(x)),
    "cummax": lambda x: cp.sum(cp.cummax(x)),
    "cumsum": lambda x: cp.sum_squares(cp.cumsum(x)),
    "cvar": lambda x: cp.cvar(A @ x, 0.5),
    "dotsort": lambda x: cp.dotsort(x, [1, 2]),
    "entr": lambda x: -cp.sum(cp.entr(x)),
    "exp": lambda x: cp.sum(cp.exp(x)),
    "geo_mean": lambda x: -cp.geo_mean(x),
    "geo_mean_exact": lambda x: -cp.geo_mean(x, [1, 2, 3], approx=False),
    "harmonic_mean": lambda x: -cp.harmonic_mean(x),
    "huber": lambda x: cp.sum(cp.huber(A @ x - 3 * B)),
    "indicator": lambda x: cp.transforms.indicator([x >= 0, cp.sum(x) == 1]) + cp.sum(x),
    "inv_pos": lambda x: cp.sum(cp.inv_pos(x)),
    "inv_prod": lambda x: cp.inv_prod(x),
    "kl_div": lambda x: cp.sum(cp.kl_div(x, np.abs(C))),
    "log": lambda x: -cp.sum(cp.log(x)),
    "log1p": lambda x: -cp.sum(cp.log1p(x)),
    "log_normcdf": lambda x: -cp.sum(cp.log_normcdf(x)),
    "log_sum_exp": lambda x: cp.log_sum_exp(A @ x),
    "loggamma": lambda x: cp.sum(cp.loggamma(x)),
    "logistic": lambda x: cp.sum(cp.logistic(A @ x)),
    "matrix_frac": lambda x: cp.matrix_frac(x, S),
    "max": lambda x: cp.max(A @ x),
    "maximum": lambda x: cp.sum(cp.maximum(x, -2 * x, 0.3)),
    "min": lambda x: -cp.min(x),
    "norm1": lambda x: 1.5 * cp.norm1(x),
    "norm2": lambda x: cp.norm2(A @ x - B),
    "norm2_at_its_kink": lambda x: 9 * cp.norm2(x),
    "norm_inf": lambda x: cp.norm_inf(x),
    "pnorm": lambda x: cp.pnorm(x, 3),
    "pnorm_exact": lambda x: cp.pnorm(x, 2.7, approx=False),
    "pos": lambda x: cp.sum(cp.pos(1 - A @ x)),
    "power": lambda x: cp.sum(cp.power(x, 3)),
    "power_exact": lambda x: cp.sum(cp.power(x, 1.7, approx=False)),
    "ptp": lambda x: cp.ptp(x),
    "quad_form": lambda x: cp.quad_form(x - 1, S),
    "quad_over_lin": lambda x: cp.quad_over_lin(x[1:], x[0]),
    "rel_entr": lambda x: cp.rel_entr(x[0], x[2]),
    "scalene": lambda x: cp.sum(cp.scalene(x, 2, 3)),
    "sqrt": lambda x: -cp.sum(cp.sqrt(x)),
    "squared_hinge": lambda x: cp.sum_squares(cp.pos(1 - A @ x)),
    "std": lambda x: cp.std(x),
    "sum_largest": lambda x: cp.sum_largest(A @ x, 2),
    "tv": lambda x: cp.tv(x),
    "xexp": lambda x: cp.sum(cp.xexp(cp.pos(x))),
}
CONVEX_OF_MATRIX = {
    "lambda_max": cp.lambda_max,
    "lambda_sum_largest": lambda X: cp.lambda_sum_largest(X, 2),
    "log_det": lambda X: -cp.log_det(X),
    "matrix_frac_of_matrix": lambda X: cp.matrix_frac(C, X),
    "mixed_norm": lambda X: cp.mixed_norm(X, 2, 1),
    "norm_nuc": cp.normNuc,
    "sigma_max": cp.sigma_max,
    "sum_squares_by_row": lambda X: cp.sum(cp.sum_squares(X, axis=1)),
    "tr_inv": cp.tr_inv,
    "von_neumann_entr": lambda X: -cp.von_neumann_entr(X),
}
ATTRIBUTES = {
    "nonneg": {"nonneg": True},
    "nonpos": {"nonpos": True},
    "pos_attribute": {"pos": True},
    "bounds": {"bounds": [-0.2, 0.3]},
    "half_infinite_bounds": {"bounds": [np.where(M > 0, -np.inf, -0.1), None]},
    "parameter_bounds": {"bounds": [cp.Parameter(value=-0.1), cp.Parameter(value=0.4)]},
    "symmetric": {"symmetric": True},
    "PSD": {"PSD": True},
    "NSD": {"NSD": True},
    "diag": {"diag": True},
    "nonneg_diag": {"diag": True, "nonneg": True},
    "sparsity": {"sparsity": ([0, 1, 2, 2], [1, 1, 0, 2])},
}
CONSTRAINTS = {
    "equality": lambda x, X: [A[:2] @ x == 1, cp.Constant(1) == cp.sum(X, axis=0)],
    "explicit_linear": lambda x, X: [cp.NonNeg(x), cp.Zero(X[0] - 1), cp.NonPos(X[1] + 1)],
    "broadcast": lambda x, X: [x[0] - 1 >= X, x[1] >= W],
    "infinite_bound": lambda x, X: [x <= [0.5, np.inf, 1e20], -np.inf <= X],
    "inactive": lambda x, X: [cp.norm(x) <= 50, cp.exp(X) <= 99, cp.abs(x) <= 9],
    "constant": lambda x, X: [cp.Constant(0) <= 1, x >= 0],
    "empty": lambda x, X: [x[:0] <= 1, x >= 0],
    "quadratic": lambda x, X: [cp.quad_form(x, S) <= 1, cp.square(X) <= 0.1],
    "soc": lambda x, X: [cp.SOC(x[0], x[1:])],
    "soc_by_column": lambda x, X: [cp.SOC(x, X)],
    "soc_by_row": lambda x, X: [cp.SOC(x[:2], X, axis=1)],
    "soc_of_scalars": lambda x, X: [cp.SOC(x[0], x[1])],
    "rsoc": lambda x, X: [cp.RSOC(x[0], x[1], X[0])],
    "rsoc_by_column": lambda x, X: [cp.RSOC(x, X[0], X + 1)],
    "rsoc_by_row": lambda x, X: [cp.RSOC(x[:2], x[1:], X, axis=1)],
    "exp_cone": lambda x, X: [cp.ExpCone(x[0], x[2], x[1])],
    "exp_cone_matrix": lambda x, X: [cp.ExpCone(X, np.ones((2, 3)), cp.vstack([x, x + 1]))],
    "power_cone": lambda x, X: [cp.PowCone3D(X[0], X[1], x, [0.2, 0.5, 0.7])],
    "power_cone_scalar": lambda x, X: [cp.PowCone3D(x[0], x[2], x[1], 0.3)],
    "power_cone_nd": lambda x, X: [cp.PowConeND(X[0], x[1], np.array([0.2, 0.3, 0.5]))],
    "power_cone_nd_by_row": lambda x, X: [
        cp.PowConeND(X, x[:2], np.array([[0.2, 0.3, 0.5], [0.6, 0.3, 0.1]]), axis=1)
    ],
    "lmi": lambda x, X: [cp.diag(x) >> S / 4],
    "lmi_not_symmetric": lambda x, X: [X[:, :2] >> np.eye(2), X[:, 1:] << 3 * np.eye(2)],
}


def lp():
    x = cp.Variable(3, nonneg=True)
    return cp.Problem(cp.Maximize(np.abs(C) @ x + 7), [np.abs(A) @ x <= 1, x[0] == x[1]])


def perfect_fit():
    return cp.Problem(cp.Minimize(near(A @ cp.Variable(3), A @ C)))


def optimum_at_the_origin():
    x = cp.Variable(3)
    return cp.Problem(cp.Minimize(cp.sum(x)), [x >= 0])


def feasibility():
    x = cp.Variable(3)
    return cp.Problem(cp.Minimize(0), [cp.sum(x) == 1, x >= 0])


def parameters():
    x, gamma = cp.Variable(3), cp.Parameter(nonneg=True, value=2.0)
    Q, G = cp.Parameter((3, 3), PSD=True, value=S), cp.Parameter((5, 3), value=A)
    objective = cp.quad_form(x, Q) / gamma + gamma * gamma * cp.sum(cp.huber(x - C, gamma))
    return cp.Problem(cp.Minimize(objective), [G @ x <= gamma * B + 2])


def sparse_data():
    x = cp.Variable(3)
    objective = -cp.quad_form(x, sp.csc_array(S)) + 9 * C @ x
    return cp.Problem(cp.Maximize(objective), [sp.csr_array(A) @ x <= 0.1])


def three_dimensions():
    T = cp.Variable((2, 3, 3))
    target = np.stack([M, -S])
    return cp.Problem(cp.Minimize(near(T, target)), [T >> 0, cp.sum(T, axis=0) <= 0.5])


def complex_vector():
    z = cp.Variable(3, complex=True)
    constraints = [H[:1] @ z == 1 + 2j, cp.abs(z) <= 0.9]
    return cp.Problem(cp.Minimize(near(z, 1j * C) + cp.norm1(z)), constraints)


def imaginary():
    z = cp.Variable(3, imag=True)
    return cp.Problem(cp.Minimize(cp.norm2(z - 1j * C)), [cp.sum(z) == 2j])


def hermitian():
    Z = cp.Variable((3, 3), hermitian=True)
    return cp.Problem(cp.Maximize(cp.real(cp.trace(H @ Z))), [Z >> 0, cp.real(cp.trace(Z)) == 1])


def complex_quad_form():
    z = cp.Variable(3, complex=True)
    return cp.Problem(cp.Minimize(cp.quad_form(z, H)), [cp.sum(z) == 1j])


def perspective():
    x, s = cp.Variable(3), cp.Variable(nonneg=True)
    return cp.Problem(cp.Minimize(cp.perspective(cp.sum_squares(x), s) + s), [C @ x >= 1])


def support_function():
    Y, X = cp.Variable((3, 3)), cp.Variable((3, 3))
    support = cp.suppfunc(Y, [Y >> 0, cp.trace(Y) == 1, Y == Y.T])
    return cp.Problem(cp.Minimize(support(X) + near(X, S)))


def partial_minimisation():
    x, t = cp.Variable(3), cp.Variable(3)
    inner = cp.Problem(cp.Minimize(cp.sum(t)), [-t <= x, x <= t])
    norm = cp.transforms.partial_optimize.partial_optimize(inner, [t], [x])
    return cp.Problem(cp.Minimize(norm + 1.5 * cp.norm2(x - C)))


def with_atom(atom, target, **attributes):
    v = cp.Variable(target.shape, **attributes)
    return cp.Problem(cp.Minimize(atom(v) + near(v, target)))


def atom_in_constraint(atom):
    x, t = cp.Variable(3), cp.Variable()
    return cp.Problem(cp.Maximize(-2 * t - near(x, C)), [atom(x) <= t])


def with_attribute(attributes):
    X = cp.Variable((3, 3), **attributes)
    return cp.Problem(
        cp.Minimize(near(X, M)), [cp.sum(X) <= -0.1 if "NSD" in attributes else cp.sum(X) <= 0.2]
    )


def with_constraints(constraints):
    x, X = cp.Variable(3), cp.Variable((2, 3))
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # cvxpy deprecates NonPos.
        return cp.Problem(cp.Minimize(near(x, C) + near(X, W)), constraints(x, X))


WHOLE = (
    *(lp, perfect_fit, optimum_at_the_origin, feasibility, parameters, sparse_data),
    *(three_dimensions, complex_vector, imaginary, hermitian, complex_quad_form),
    *(perspective, support_function, partial_minimisation),
)
ZOO = {
    **{build.__name__: build for build in WHOLE},
    **{name: lambda f=f: with_atom(f, C) for name, f in CONVEX_OF_VECTOR.items()},
    **{
        f"{name}_bounded": lambda f=f: atom_in_constraint(f) for name, f in CONVEX_OF_VECTOR.items()
    },
    **{name: lambda f=f: with_atom(f, S, symmetric=True) for name, f in CONVEX_OF_MATRIX.items()},
    **{name: lambda a=a: with_attribute(a) for name, a in ATTRIBUTES.items()},
    **{name: lambda c=c: with_constraints(c) for name, c in CONSTRAINTS.items()},
}


def solved(problem):
    """Solve accurately, and return the problem."""
    status = run_cvxpy(problem, "clarabel", tol=1e-9).status
    assert status in cp.settings.SOLUTION_PRESENT
    return problem


def value_of(variable):
    """Return a dense value, without the warning that a sparse variable gives."""
    return dense(variable.value if variable.sparse_idx is None else variable.value_sparse)
