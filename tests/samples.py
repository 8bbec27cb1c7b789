"""Small data sets that several test files use."""

import numpy as np

import svmqp

THREE = ([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
XOR = ([[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1])
SIX = ("osqp", "ecos", "clarabel", "scs", "highs", "piqp")
PENALTIES = {
    "hard": {},
    "hinge": {"C": 1.0},
    "squared_hinge": {"C": 1.0, "loss": "squared_hinge"},
}


def installed(names):
    return [name for name in names if name in svmqp.available_solvers()]


def blobs(n=40, d=3, *, apart=1.0, seed=0):
    """Two Gaussian classes whose means are 2·apart from each other."""
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 2, 1.0, -1.0)
    return rng.normal(size=(n, d)) + apart * y[:, None] / np.sqrt(d), y


def separable(n=40, d=3, *, seed=0):
    X, _ = blobs(n, d, seed=seed)
    y = np.where(X[:, 0] > 0, 1.0, -1.0)
    X[:, 0] += 0.2 * y
    return X, y


def data_for(penalty, n=40, d=3):
    return separable(n, d) if penalty == "hard" else blobs(n, d)
