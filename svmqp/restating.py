"""State a problem again, with some of its settings changed."""

from typing import Any

import numpy as np

from svmqp.core.kernels import Kernel
from svmqp.core.problem import SVMProblem


def kernel_settings(kernel: Kernel) -> dict[str, Any]:
    """Return the keywords of `SVMProblem` that give this very kernel, with gamma as a number."""
    parameters = {name: getattr(kernel, name) for name in ("gamma", "degree", "coef0")}
    return {"kernel": kernel.function or kernel.name, **parameters}


def restated(problem: SVMProblem, **changes: Any) -> SVMProblem:
    """Return the problem on the same data and labels, with `changes` to its other keywords.

    >>> restated(SVMProblem([[0], [1]], ["no", "yes"]), C=2)
    <SVMProblem: 2 rows × 1 feature, hinge loss with C = 2, linear kernel>
    """
    names = ("C", "loss", "sample_weight", "feature_names")
    settings = {name: getattr(problem, name) for name in names} | kernel_settings(problem.kernel)
    settings["class_weight"] = class_weights(problem, problem.class_weight)
    labels = problem.classes[(problem.y > 0).astype(np.intp)]
    return SVMProblem(problem.source, labels, **settings | changes)


def class_weights(problem: SVMProblem, weights: Any) -> dict[Any, Any]:
    """Return the weights of the −1 and the +1 class as a dict by the problem's own labels."""
    return dict(zip(problem.classes.tolist(), weights, strict=True))
