"""What the two native solvers share."""

import numpy as np

from svmqp.core.arithmetic import UNDERFLOW, Vector
from svmqp.core.instance import Instance
from svmqp.errors import InputError
from svmqp.solvers.protocol import Settings

# The KKT violation, in units of scores, at which an answer shows its active set.
DEFAULT_TOLERANCE = 1e-6


def most_iterations(settings: Settings, name: str, default: int) -> int:
    """Return `max_iter`, the one option of a native solver."""
    unknown = set(settings.options) - {"max_iter"}
    if unknown:
        raise InputError(f"{name} has the option max_iter, but not {', '.join(sorted(unknown))}.")
    return int(settings.options.get("max_iter", default))


def signed_box(svm: Instance) -> tuple[Vector, Vector, Vector]:
    """Return the bounds on each βᵢ = αᵢyᵢ, and what the squared hinge adds to K's diagonal."""
    cap = svm.costs if svm.penalty == "hinge" else np.inf
    ridge = 1 / (2 * svm.costs) if svm.penalty == "squared_hinge" else np.zeros(svm.n)
    return np.where(svm.y > 0, 0, -cap), np.where(svm.y > 0, cap, 0), ridge


def estimated_gap(svm: Instance, alpha: Vector, z: Vector) -> float:
    """Return roughly the relative gap, for a progress bar. This proves nothing."""
    slackness = alpha @ np.maximum(-z, 0)
    if svm.penalty == "hinge":
        slackness += (svm.costs - alpha) @ np.maximum(z, 0)
    else:
        paid = alpha / (2 * svm.costs) if svm.penalty == "squared_hinge" else 0
        slackness += alpha.max() * np.maximum(z - paid, 0).sum()
    return float(slackness / (slackness + alpha.sum() / 2 + UNDERFLOW))
