"""The data, with the boundary and the margins or with the tube, and the support vectors."""

import numpy as np
from matplotlib.axes import Axes

from svmqp.core.arithmetic import to_float
from svmqp.core.machines import SETTINGS
from svmqp.core.problem import Problem
from svmqp.pipeline.describing import SYMBOLS, payers, paying
from svmqp.plots.fit import Drawn, Result, require_problem, sample
from svmqp.plots.marks import (
    GRID,
    draw_levels,
    draw_points,
    draw_tube,
    frame,
    level_keys,
    support_key,
)
from svmqp.plots.style import BLUE, SIGNS, axes_for, class_keys, finish, key
from svmqp.plots.view import view_of_data, view_of_fit, view_of_targets
from svmqp.render import counted


def plot_data(problem: Problem, *, ax: Axes | None = None) -> Axes:
    """Draw the rows alone. More than two features are shown by their principal components.

    >>> from svmqp import SVMProblem
    >>> plot_data(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_title()
    '3 rows × 2 features'
    """
    problem = require_problem(problem)
    view = view_of_targets(problem) if problem.kind.tube else view_of_data(problem)
    y = np.ones(len(view.points)) if problem.kind.tube else problem.counted(problem.y)
    rows, note = sample(y)
    ax = axes_for(ax)
    frame(ax, view.points[rows], to_scale=view.to_scale)
    draw_points(ax, view.points[rows], y[rows])
    title = f"{len(y):,} rows × {counted(problem.d, 'feature')}"
    keys = [key("row", BLUE, marker="o")] if problem.classes is None else class_keys(problem)
    return finish(ax, title, view.labels, keys, note)


def plot_boundary(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw the boundary, the margins, and the support vectors sized by α, under any kernel.

    With more than two features the horizontal axis is the score itself, so every row is drawn on
    its true side of the plane and of the margins. A regression gets its tube, around the targets.

    Parameters
    ----------
    result
        A `Solution`, a `Verification`, or a problem, which is solved first.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> plot_boundary(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_title()
    'Hard margin, linear kernel: 2 support vectors'
    """
    fit = Drawn.of(result)
    problem, tube = fit.problem, fit.problem.kind.tube
    view = view_of_targets(problem, fit) if tube else view_of_fit(fit)
    rows, note = sample(fit.kinds, fit.support)
    ax, points = axes_for(ax), view.points[rows]
    assert view.score is not None
    if tube:
        edges = [np.column_stack([points[:, 0], fit.scores[rows] + s * fit.edge]) for s in SIGNS]
        frame(ax, np.vstack([points, *edges]), to_scale=False)
        draw_tube(ax, view.score, fit.edge)
    else:
        frame(ax, points, to_scale=view.to_scale)
    if not (tube or fit.decides_nothing):
        draw_levels(ax, view.score, GRID if view.curved else 2, fit.edge, fit.unit)
    draw_points(ax, points, fit.kinds[rows], fit.support[rows])
    keys = class_keys(problem) + level_keys(problem) + [support_key(fit.support[rows])]
    return finish(ax, fit.titled(_title(fit)), view.labels, keys, note)


def _title(fit: Drawn) -> str:
    problem, count = fit.problem, int(np.count_nonzero(fit.support))
    settings = [
        f"{symbol} = {float(getattr(problem, name)):.4g}"
        for name, symbol in SETTINGS.items()
        if name in problem.parameters and not problem.row_loss.hard
    ]
    intercept = [f"intercept {problem.intercept}"] * (problem.intercept != "free")
    stated = ", ".join([*(settings or ["Hard margin"]), *intercept, problem.kernel.name])
    title = f"{stated} kernel: {counted(count, 'support vector')}"
    if not problem.nu or fit.side is None:
        return title
    if fit.decides_nothing:
        return f"{title}\nw = 0 and ρ = 0 at this ν, so there is no boundary"
    name, value = list(fit.side.unknowns.items())[-1]
    errors = f"{np.count_nonzero(paying(fit.side)):,} of {len(problem.rows):,}"
    return f"{title}\n{SYMBOLS[name]} = {to_float(value):.4g}; {payers(problem)}: {errors}"
