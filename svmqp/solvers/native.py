"""What the two native solvers share."""

import numpy as np

from svmqp.core.arithmetic import UNDERFLOW, Vector
from svmqp.core.instance import Answer, Instance
from svmqp.errors import InputError
from svmqp.solvers.protocol import Settings

# The KKT violation, in units of scores, at which an answer shows its active set.
USUAL_VIOLATION = 1e-6


def most_iterations(settings: Settings, name: str, default: int) -> int:
    """Return `max_iter`, the one option of a native solver."""
    unknown = set(settings.options) - {"max_iter"}
    if unknown:
        raise InputError(f"{name} has the option max_iter, but not {', '.join(sorted(unknown))}.")
    return int(settings.options.get("max_iter", default))


def signed_box(svm: Instance) -> tuple[Vector, Vector, Vector]:
    """Return the bounds on each βᵢ = αᵢyᵢ, and what the ridge adds to K's diagonal."""
    cap = np.inf if svm.caps is None else svm.caps
    ridge = np.zeros(svm.n) if svm.ridge is None else svm.ridge
    return np.where(svm.y > 0, 0, -cap), np.where(svm.y > 0, cap, 0), ridge


def unit_at(svm: Instance, w: Vector) -> float:
    """Return the unit of a score at this w."""
    return svm.target_size or svm.score_unit(svm.space.inner(w, w))


def opening_unit(svm: Instance, start: Answer | None) -> float:
    """Return the unit of a score to begin with. With no start, it errs on the large side."""
    if start is not None:
        return unit_at(svm, start.w)
    return svm.score_unit((abs(svm.totals).sum() * svm.space.radius) ** 2 / 100)


def estimated_gap(svm: Instance, alpha: Vector, z: Vector) -> float:
    """Return roughly the relative gap, for a progress bar. This proves nothing."""
    slackness = alpha @ np.maximum(-z, 0)
    if svm.caps is not None:
        slackness += (svm.caps - alpha) @ np.maximum(z, 0)
    else:
        slackness += (
            alpha.max() * np.maximum(z - (0 if svm.ridge is None else svm.ridge * alpha), 0).sum()
        )
    size = alpha.sum() * (svm.target_size or abs(z).mean()) / 2
    return float(slackness / (slackness + size + UNDERFLOW))
