"""Random convex problems made from every entry of the table."""

import cvxpy as cp
import numpy as np

OF_ENTRIES = [
    *(cp.square, cp.abs, cp.pos, cp.neg, cp.exp, cp.logistic),
    lambda u: cp.huber(u, 0.5),
    lambda u: -cp.log(u + 2),
    lambda u: -cp.entr(u + 1),
    lambda u: cp.kl_div(u + 1, 2),
    lambda u: cp.maximum(u, -2 * u, 0.3),
    lambda u: cp.maximum(u, 0.2),
    lambda u: cp.square(cp.pos(u)),
    lambda u: cp.pos(cp.abs(u) - 0.2),
    lambda u: cp.exp(cp.abs(u)),
    lambda u: -cp.log(2 - cp.square(u)),
    lambda u: -cp.minimum(u, 1 - u),
]
OF_ARRAYS = [
    *(cp.sum_squares, cp.norm1, cp.max, cp.log_sum_exp),
    lambda u: cp.norm(cp.vec(u, order="F"), 2),
    lambda u: cp.norm(cp.vec(u, order="C"), "inf"),
    lambda u: cp.pnorm(u, 3),
    lambda u: -cp.min(u),
    lambda u: cp.sum_largest(u, 2),
    lambda u: cp.max(cp.abs(u)),
    lambda u: cp.square(cp.norm1(u)),
    lambda u: cp.log_sum_exp(cp.square(u)),
]
OF_MATRICES = [
    *(cp.normNuc, cp.sigma_max),
    lambda U: cp.sum(cp.norm(U, 2, axis=0)),
    lambda U: cp.max(cp.sum_squares(U, axis=1)),
    lambda U: cp.sum(cp.max(U, axis=1)),
    lambda U: cp.sum(cp.log_sum_exp(U, axis=0)),
    lambda U: cp.norm(U, 1),
]
# These need a weight that is positive data.
IN_OBJECTIVES = [
    lambda u: cp.power(u, 4),
    lambda u: cp.power(u + 1, 1.5),
    lambda u: cp.inv_pos(u + 2),
    lambda u: -cp.sqrt(u + 2),
]
ATTRIBUTES = [{}, {}, {"nonneg": True}, {"nonpos": True}, {"bounds": [-0.5, 1]}]


class Composer:
    """Every problem is feasible at 0, strictly so in its curved constraints, and bounded."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        self.x = cp.Variable(3, **self.pick(ATTRIBUTES))
        self.t = cp.Variable(**self.pick(ATTRIBUTES))
        self.X = cp.Variable((3, 3), **self.pick([{}, {"symmetric": True}, {"PSD": True}]))
        self.Y = cp.Variable((2, 3), **self.pick(ATTRIBUTES))

    def pick(self, options):
        return options[self.rng.integers(len(options))]

    def data(self, *shape, scale=1.0):
        value = scale * self.rng.uniform(-1, 1, shape)
        return cp.Parameter(shape, value=value) if self.rng.random() < 0.3 else cp.Constant(value)

    def weight(self, *shape):
        value = self.rng.uniform(0.3, 2, shape)
        return self.pick([cp.Parameter(shape, nonneg=True, value=value), value, np.ones(shape)])

    def matrix(self):
        x, X, Y, data = self.x, self.X, self.Y, self.data
        options = [
            *(lambda: X, lambda: Y, lambda: -2 * Y.T, lambda: data(2, 3) @ X + Y),
            *(lambda: Y - x, lambda: data(2, 3, scale=0.3) - x[None, :], lambda: X[1:, :2]),
            *(
                lambda: cp.multiply(data(2, 3), Y),
                lambda: cp.vstack([Y, x]),
                lambda: cp.diag(x) + X,
            ),
            *(lambda: cp.outer(data(2), x), lambda: Y @ data(3, 2), lambda: X + self.t),
        ]
        return self.pick(options)()

    def vector(self):
        x, t, X, Y, data = self.x, self.t, self.X, self.Y, self.data
        options = [
            *(lambda: x, lambda: x, lambda: -x / 2, lambda: data(4, 3) @ x),
            *(lambda: cp.multiply(data(2), data(2, 3) @ x + t), lambda: cp.diff(x), lambda: x[1:]),
            *(
                lambda: cp.hstack([x, t]),
                lambda: cp.cumsum(x),
                lambda: cp.diag(X),
                lambda: Y[0] + x,
            ),
            *(lambda: cp.sum(Y, axis=0), lambda: X @ data(3), lambda: t * data(2), lambda: X[:, 1]),
        ]
        return self.pick(options)()

    def shifted(self, u):
        return self.pick([u, u + self.data(*u.shape, scale=0.3), u - 0.1])

    def convex(self, extra=()):
        kind = self.rng.integers(10)
        u = self.shifted(self.matrix() if kind % 3 == 0 else self.vector())
        if kind < 5:
            entries = self.pick([*OF_ENTRIES, *extra])(u)
            return cp.sum(self.pick([entries, cp.multiply(self.weight(*u.shape), entries)]))
        if kind == 9:
            S = self.X + self.X.T + self.t * np.eye(3)
            return self.pick([self.pick(OF_MATRICES)(u), cp.lambda_max(S)])
        if kind == 8 and "cumsum" not in str(u):  # cvxpy 1.10 cannot compile that pair.
            root = self.rng.normal(size=(u.size, self.pick([1, 6])))
            return cp.quad_form(u, root @ root.T, assume_PSD=True)
        return self.pick(OF_ARRAYS)(u)

    def constraint(self):
        kind = self.rng.integers(8)
        if kind < 3:
            f = self.convex() if kind else self.pick(OF_ENTRIES)(self.shifted(self.vector()))
            return f <= self.at_zero(f) + 0.3 + self.pick([0, self.t])
        if kind == 3:
            return (
                self.data(3) @ self.x == self.pick([self.t, 0]) if self.is_free() else self.x <= 2
            )
        if kind == 4:
            return self.X + np.eye(3) + self.pick([0, cp.diag(self.x)]) >> 0
        if kind == 5:
            return cp.SOC(1 + self.t, self.vector())
        return self.pick([self.vector(), self.matrix()]) <= self.weight() / 4

    def is_free(self):
        return not (self.x.is_nonneg() or self.x.is_nonpos())

    def at_zero(self, f):
        for variable in f.variables():
            variable.value = np.zeros(variable.shape)
        value = f.value
        for variable in f.variables():
            variable.value = None
        return value

    def problem(self):
        terms = [self.weight() * self.convex(IN_OBJECTIVES) for _ in range(self.rng.integers(3))]
        constraints = [self.constraint() for _ in range(self.rng.integers(3))]
        held = {v for part in (*terms, *constraints) for v in part.variables()} or {self.x}
        for v in sorted(held, key=lambda v: v.id):
            terms.append(cp.sum(cp.multiply(self.data(*v.shape), v)))
            if self.rng.random() < 0.6:
                terms.append(self.weight() * cp.sum_squares(v))
            else:
                flat = cp.vec(v, order="F")
                constraints += self.pick(
                    [[v <= 1, v >= -1], [cp.norm(flat) <= 1], [cp.abs(v) <= 1]]
                )
        goal = self.pick([cp.Minimize(sum(terms)), cp.Maximize(-sum(terms))])
        return cp.Problem(goal, constraints)
