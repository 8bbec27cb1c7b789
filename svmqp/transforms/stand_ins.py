"""A few made-up rows that cost, under the squared hinge, exactly what many real rows do.

While rows lie inside the margin their loss is a quadratic in (w, b), which depends only on their
total cost, mean and covariance. Any rows with those three, also inside the margin, can stand in.
"""

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.moments import moments


def stand_ins(svm: Instance, rows: Rows, guess: Answer) -> tuple[Vector, Vector]:
    """Return at most 2d + 2 points, and their costs, for rows of one class.

    All but two have the rows' mean score under `guess`. Those two carry the variance of the
    scores, and the one nearer the margin goes only half way to it.
    """
    H = moments(svm.space.take(rows), svm.costs[rows])
    total, sign = H[-1, -1], svm.y[rows[0]]
    mean = H[-1, :-1] / total
    covariance = H[:-1, :-1] / total - np.outer(mean, mean)
    sizes = np.sqrt(np.maximum(covariance.diagonal(), 1e-300))
    values, vectors = np.linalg.eigh(covariance / sizes / sizes[:, None])
    kept = values > 1e-13 * values[-1]
    axes = (sizes[:, None] * vectors[:, kept] * np.sqrt(values[kept])).T
    pull = sign * (axes @ guess.w)
    if not pull.any():
        offsets = np.concatenate([0 * mean[None], axes, -axes]) * np.sqrt(len(axes) + 0.5)
        return mean + offsets, np.full(len(offsets), total / len(offsets))

    turn = np.linalg.qr(pull[:, None], mode="complete")[0]
    outward, others = pull @ axes / np.linalg.norm(pull), turn[:, 1:].T @ axes
    share = 1 / 2 if len(others) else 1
    near = min(
        (svm.targets[rows[0]] - sign * (mean @ guess.w + guess.b)) / (2 * np.linalg.norm(pull)), 1.0
    )
    far, reach = 1 / (share * near), np.sqrt(2 * len(others))
    offsets = np.concatenate([[near * outward, -far * outward], reach * others, -reach * others])
    shares = [share * far / (near + far), share * near / (near + far)]
    return mean + offsets, total * np.append(shares, np.ones(2 * len(others)) / (2 * reach**2 or 1))
