"""State a problem again, with some of its settings changed."""

from typing import Any, TypeVar

import numpy as np

from svmqp.core.kernels import Kernel
from svmqp.core.problem import Problem

P = TypeVar("P", bound=Problem)


def kernel_settings(kernel: Kernel) -> dict[str, Any]:
    """Return the keywords of `SVMProblem` that give this very kernel, with gamma as a number."""
    parameters = {name: getattr(kernel, name) for name in ("gamma", "degree", "coef0")}
    return {"kernel": kernel.function or kernel.name, **parameters}


def restated(problem: P, **changes: Any) -> P:
    """Return the problem on the same data, with `changes` to its other keywords.

    >>> from svmqp import SVMProblem
    >>> restated(SVMProblem([[0], [1]], ["no", "yes"]), C=2)
    <SVMProblem: 2 rows × 1 feature, hinge loss with C = 2, linear kernel>
    """
    names = (*problem.parameters, "sample_weight", "feature_names")
    settings = {name: getattr(problem, name) for name in names} | kernel_settings(problem.kernel)
    if problem.classes is not None:
        settings["class_weight"] = class_weights(problem, problem.class_weight)
        settings["y"] = problem.classes[(problem.y > 0).astype(np.intp)]
    elif problem.kind.tube:
        settings["y"] = problem.given_y
    return type(problem)(**{"X": problem.source} | settings | changes)


def class_weights(problem: Problem, weights: Any) -> dict[Any, Any]:
    """Return the weights of the −1 and the +1 class as a dict by the problem's own labels."""
    return dict(zip(problem.classes.tolist(), weights, strict=True))
