"""The primal and dual values closing in on each other as a solver runs."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp.core.arithmetic import UNDERFLOW, UNIT
from svmqp.plots.iterates import Progress, progress_of
from svmqp.plots.style import GREEN, GREY, INK, RED, axes_for, finish, key

# More steps than this get no dots.
MOST_DOTS = 60


def plot_convergence(
    problem: Any,
    steps: Iterable[Any] | None = None,
    *,
    max_steps: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the proved upper (primal) and lower (dual) bounds after each step of a solver.

    A hard margin has no primal value until some iterate separates the classes.

    Parameters
    ----------
    problem
        A problem, or a `Solution` or row of a comparison whose solver reported its iterates.
    steps
        Each is an α or a pair (w, b) as `check_kkt` takes them, or comes from
        `svmqp.solvers.smo.smo_steps`. By default a problem gets SMO's.
    max_steps
        The most steps that are taken: by default all of a list, or 5,000 of a generator.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> ax = plot_convergence(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> [line.get_ydata().round(9).tolist() for line in ax.lines]
    [[0.25], [0.25]]
    """
    run = progress_of(problem, steps, max_steps)
    count, lower, upper = run.steps, run.lower, run.upper
    ax, dots = axes_for(ax), 4 * (len(count) <= MOST_DOTS)
    keys = [
        *ax.plot(count, upper, "v-", color=RED, markersize=dots, label="primal: an upper bound"),
        *ax.plot(count, lower, "^-", color=GREEN, markersize=dots, label="dual: a lower bound"),
        ax.fill_between(count, lower, upper, color=GREY, alpha=0.15, lw=0, label="duality gap"),
    ]
    lowest, highest = np.nanmin(lower), np.nanmax([*upper, *lower])
    if lowest > 0 and highest > 10 * np.nanmax(lower):
        ax.set_yscale("log")
    elif highest > 0 or lowest < 0:
        # With zero in view, or the rounding between two equal values would fill the picture.
        ax.set_ylim(1.08 * min(lowest, 0), 1.08 * max(highest, 0))
    return _finished(ax, run, "The optimum lies between the two", "objective", keys)


def plot_gap(
    problem: Any,
    steps: Iterable[Any] | None = None,
    *,
    max_steps: int | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the relative duality gap on a log scale. The parameters are `plot_convergence`'s.

    >>> from svmqp import SVMProblem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
    >>> plot_gap(problem, [[0, 0, 0], [0.25, 0, 0.25]]).lines[0].get_ydata().round(9)
    array([1., 0.])
    """
    run = progress_of(problem, steps, max_steps)
    size = np.maximum(abs(run.upper), abs(run.lower)) + UNDERFLOW
    gap = np.maximum((run.upper - run.lower) / size, UNIT)
    ax, dots = axes_for(ax), 4 * (len(gap) <= MOST_DOTS)
    label = "(primal − dual) / the larger in size"
    keys: list[Artist] = [*ax.plot(run.steps, gap, "o-", color=INK, markersize=dots, label=label)]
    ax.set_ylim(np.nanmin([*gap, 1.0]) / 10, 3)
    ax.set_yscale("log")
    return _finished(ax, run, "The duality gap", "relative gap", keys)


def _finished(ax: Axes, run: Progress, title: str, quantity: str, keys: list[Artist]) -> Axes:
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    if run.restarts:
        places = np.array(run.restarts) + 0.5
        ax.vlines(places, 0, 1, GREY, ":", transform=ax.get_xaxis_transform())
        keys = [*keys, key("called again", GREY, linestyle=":")]
    return finish(ax, title, (run.label, quantity), keys, run.note)
