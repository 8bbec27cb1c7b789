"""The data, with the boundary, the margins and the support vectors."""

import numpy as np
from matplotlib.axes import Axes

from svmqp.core.problem import Problem
from svmqp.plots.fit import Fit, Result, require_problem, sample
from svmqp.plots.marks import GRID, draw_levels, draw_points, frame, level_keys, support_key
from svmqp.plots.style import axes_for, class_keys, finish
from svmqp.plots.view import view_of_data, view_of_fit


def plot_data(problem: Problem, *, ax: Axes | None = None) -> Axes:
    """Draw the rows alone. More than two features are shown by their principal components.

    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> plot_data(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_title()
    '3 rows × 2 features'
    """
    problem = require_problem(problem)
    view, y = view_of_data(problem), problem.counted(problem.y)
    rows, note = sample(y)
    ax = axes_for(ax)
    frame(ax, view.points[rows], to_scale=view.to_scale)
    draw_points(ax, view.points[rows], y[rows])
    title = f"{len(y):,} rows × {problem.d:,} features"
    return finish(ax, title, view.labels, class_keys(problem), note)


def plot_boundary(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the boundary, the margins, and the support vectors sized by α, under any kernel.

    With more than two features the horizontal axis is the score itself, so every row is drawn on
    its true side of the plane and of the margins.

    Parameters
    ----------
    result
        A `Solution`, a `Verification`, or a problem, which is solved first.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> plot_boundary(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_title()
    'Hard margin, linear kernel: 2 support vectors'
    """
    fit = Fit.of(result)
    view, y = view_of_fit(fit), fit.problem.instance.y
    rows, note = sample(y, fit.support)
    ax = axes_for(ax)
    frame(ax, view.points[rows], to_scale=view.to_scale)
    assert view.score is not None
    draw_levels(ax, view.score, GRID if view.curved else 2)
    draw_points(ax, view.points[rows], y[rows], fit.support[rows])
    keys = class_keys(fit.problem) + level_keys() + [support_key(fit.support[rows])]
    return finish(ax, fit.titled(_title(fit)), view.labels, keys, note)


def _title(fit: Fit) -> str:
    problem, count = fit.problem, np.count_nonzero(fit.support)
    margin = "Hard margin" if problem.C is None else f"C = {float(problem.C):.4g}"
    return f"{margin}, {problem.kernel.name} kernel: {count:,} support vectors"
