"""Two coordinates for every row, chosen so that the picture does not mislead.

Two features are shown as they are. More are projected at right angles onto w and the direction of
most spread across w. Every row then keeps its true score, and its side of each margin.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Vector, floats
from svmqp.core.matrix_space import dense
from svmqp.core.problem import Problem
from svmqp.core.space import Space
from svmqp.plots.fit import Drawn
from svmqp.plots.style import feature_name

# Principal directions are found from this many rows, which is enough to choose a viewpoint.
LANDMARKS = 200
# A direction with less than this share of the total variance is rounding, and is drawn as zero.
NO_SPREAD = 1e-10


@dataclass(frozen=True, eq=False)
class View:
    """The rows of positive weight, as `points` in a plane.

    Attributes
    ----------
    labels
        The names of the two axes.
    score
        Gives the score at other places in the picture, if there is a model.
    curved
        Whether that score is not affine.
    to_scale
        Whether the axes are the data's own, so that equal units keep right angles.
    """

    points: Vector
    labels: tuple[str, str]
    score: Callable[[Vector], Vector] | None = None
    curved: bool = False
    to_scale: bool = False


def is_flat(problem: Problem) -> bool:
    """Tell whether the rows are points in a plane."""
    return problem.d == 2 and problem.kernel.name != "precomputed"


def view_of_data(problem: Problem, *, lifted: bool = False) -> View:
    """View the rows alone. With `lifted`, view them in the kernel's feature space."""
    in_features = problem.kernel.name == "precomputed" or (
        lifted and problem.kernel.name != "linear"
    )
    if problem.d <= 2 and not in_features:
        points = problem.counted(dense(problem.points.fetch(slice(None))))
        if problem.d == 2:
            return View(points, (feature_name(problem, 0), feature_name(problem, 1)), to_scale=True)
        flat = np.column_stack([points, np.zeros(len(points))])
        return View(flat, (feature_name(problem, 0), "(there is only one feature)"))
    return _principal_view(problem, in_features)


def _principal_view(problem: Problem, in_features: bool) -> View:
    own = problem.kernel.name != "linear" and not in_features
    space = problem.points.take(problem.rows) if own else problem.statement.points
    where = " in feature space" if in_features else f" of {problem.d:,} features"
    labels = (f"first principal component{where}", "second principal component")
    return View(_components(space.centred(), 2), labels, to_scale=True)


def view_of_fit(fit: Drawn, *, lifted: bool = False) -> View:
    """View the rows with their scores. With `lifted`, a kernel's boundary is a straight line."""
    problem = fit.problem
    linear = problem.kernel.name == "linear"
    own_axes = linear or not (lifted or problem.kernel.name == "precomputed")
    name = "score w·x − ρ" if problem.machine == "one_class" else "score w·x + b"
    if problem.d == 2 and own_axes:
        data = view_of_data(problem)
        return View(data.points, data.labels, fit.plane.scores, not linear, to_scale=True)
    if problem.d == 1 and own_axes:
        points = np.column_stack([view_of_data(problem).points[:, 0], fit.scores])
        return View(points, (feature_name(problem, 0), name), lambda places: places[:, 1])
    across = _components(problem.statement.points.centred(), 1, fit)
    where = f"{problem.d:,} features" if linear else "feature space"
    labels = (f"{name} ({where}, seen along the plane)", "principal component across w")
    return View(np.column_stack([fit.scores, across]), labels, lambda places: places[:, 0])


def view_of_targets(problem: Problem, fit: Drawn | None = None) -> View:
    """View a regression's targets against its one feature, or else against the prediction.

    Either way a row's height above the line is its true residual. `score` takes places along the
    horizontal axis.
    """
    y, stored = problem.counted(problem.y), problem.kernel.name == "precomputed"
    if fit is not None and (problem.d > 1 or stored):
        return View(np.column_stack([fit.scores, y]), ("prediction w·x + b", "target"), lambda x: x)
    data = view_of_data(problem) if problem.d != 2 else _principal_view(problem, stored)
    score = None if fit is None else lambda x: fit.plane.scores(x[:, None])
    return View(np.column_stack([data.points[:, 0], y]), (data.labels[0], "target"), score)


def _components(space: Space, count: int, fit: Drawn | None = None) -> Vector:
    """Return every row's leading principal components, at right angles to the fit's w.

    Only inner products are used, so this serves dense, sparse and kernel rows alike.
    """
    rows = np.unique(np.linspace(0, space.n - 1, LANDMARKS).astype(np.intp))
    centring = np.eye(len(rows)) - 1 / len(rows)
    K = centring @ space.gram(rows, rows) @ centring
    along = np.zeros(space.n) if fit is None else _along_w(space, fit, rows)
    variances, vectors = np.linalg.eigh(K - np.outer(along[rows], along[rows]))
    result = np.zeros((space.n, count))
    for k in range(count):
        if variances[-1 - k] > NO_SPREAD * abs(np.trace(K)) > 0:
            mix = centring @ vectors[:, -1 - k] / np.sqrt(variances[-1 - k])
            mix *= np.sign(mix[abs(mix).argmax()])
            values = space.scores(space.combine_rows(rows, mix)) - along * (mix @ along[rows])
            result[:, k] = values - values[rows].mean()
    return result


def _along_w(space: Space, fit: Drawn, rows: Vector) -> Vector:
    """Return each row's distance along w from the mean of `rows`."""
    w = floats(fit.answer.w)
    norm_sq = space.inner(w, w)
    if not norm_sq > 0:
        return np.zeros(space.n)
    return np.asarray((fit.scores - fit.scores[rows].mean()) / np.sqrt(norm_sq))
