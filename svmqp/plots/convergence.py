"""The primal and dual values closing in on each other as SMO runs."""

from collections.abc import Iterable
from itertools import islice

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp.core.arithmetic import UNIT, Vector
from svmqp.core.memory import require_memory
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline.prover import Prover
from svmqp.plots.fit import answer_at, require_problem
from svmqp.plots.style import GREEN, GREY, INK, RED, axes_for, finish
from svmqp.solvers.smo import Step, smo_steps

# Each drawn step costs a certificate, so past this many they are thinned out.
MOST_DRAWN = 200
STEP_LABEL = "SMO step"


def plot_convergence(
    problem: Problem,
    steps: Iterable[Step] | None = None,
    *,
    max_steps: int = 5000,
    ax: Axes | None = None,
) -> Axes:
    """Draw the proved upper (primal) and lower (dual) bounds after each step of SMO.

    A hard margin has no primal value until some iterate separates the classes.

    Parameters
    ----------
    steps
        Iterates from `svmqp.solvers.smo.smo_steps`. By default SMO is run on `problem`.
    max_steps
        The most steps that are taken.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> ax = plot_convergence(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> [line.get_ydata().round(9).tolist() for line in ax.lines]
    [[0.25], [0.25]]
    """
    count, lower, upper, note = _bounds(problem, steps, max_steps)
    ax = _step_axes(ax)
    dots = 4 if len(count) <= 60 else 0
    keys = [
        *ax.plot(count, upper, "v-", color=RED, markersize=dots, label="primal: an upper bound"),
        *ax.plot(count, lower, "^-", color=GREEN, markersize=dots, label="dual: a lower bound"),
        ax.fill_between(count, lower, upper, color=GREY, alpha=0.15, lw=0, label="duality gap"),
    ]
    highest = np.nanmax([*upper, lower.max()])
    if lower.min() > 0 and highest > 10 * lower.max():
        ax.set_yscale("log")
    elif highest > 0:
        # From zero, or the rounding between two equal values would fill the picture.
        ax.set_ylim(min(lower.min(), 0), 1.08 * highest)
    return finish(ax, "The optimum lies between the two", (STEP_LABEL, "objective"), keys, note)


def plot_gap(
    problem: Problem,
    steps: Iterable[Step] | None = None,
    *,
    max_steps: int = 5000,
    ax: Axes | None = None,
) -> Axes:
    """Draw the relative duality gap on a log scale. The parameters are `plot_convergence`'s.

    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> plot_gap(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).get_yscale()
    'log'
    """
    count, lower, upper, note = _bounds(problem, steps, max_steps)
    ax = _step_axes(ax)
    gap = np.maximum((upper - lower) / upper, UNIT)
    dots = 4 if len(count) <= 60 else 0
    keys = ax.plot(count, gap, "o-", color=INK, markersize=dots, label="(primal − dual) / primal")
    ax.set_ylim(np.nanmin([*gap, 1.0]) / 10, 3)
    ax.set_yscale("log")
    return finish(ax, "The duality gap", (STEP_LABEL, "relative gap"), keys, note)


def _step_axes(ax: Axes | None) -> Axes:
    ax = axes_for(ax)
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True, min_n_ticks=1))
    return ax


def _bounds(
    problem: Problem, steps: Iterable[Step] | None, max_steps: int
) -> tuple[Vector, Vector, Vector, str]:
    """Return step numbers, their lower and upper bounds (NaN where there is none), and a note."""
    problem = require_problem(problem)
    if not isinstance(max_steps, int) or max_steps < 1:
        raise InputError(f"max_steps must be a positive integer, not {max_steps!r}.")
    if steps is None:
        remedy = "Plot a sample of the rows."
        require_memory(24 * problem.n**2, f"Stepping SMO on {problem.n:,} rows", remedy)
        steps = smo_steps(problem)
    kept = _thinned(islice(steps, max_steps))
    judge = Prover(problem)
    with np.errstate(all="ignore"):
        proofs = [judge.in_float64(answer_at(problem, step)) for step in kept.values()]
    lower, upper = np.array([(each.lower, each.upper) for each in proofs], dtype=float).T
    upper[~np.isfinite(upper)] = np.nan
    notes = [f"Stopped after {max_steps:,} steps"] * (max(kept) == max_steps)
    notes += ["No primal value where the plane does not separate"] * bool(np.isnan(upper).any())
    return np.array(list(kept)), lower, upper, "\n".join(notes)


def _thinned(steps: Iterable[Step]) -> dict[int, Step]:
    """Keep evenly spaced steps by their number, with the first and the last."""
    kept: dict[int, Step] = {}
    stride, last = 1, {}
    for count, step in enumerate(steps, 1):
        last = {count: step}
        if (count - 1) % stride == 0:
            kept[count] = step
        if len(kept) > MOST_DRAWN:
            stride *= 2
            kept = dict(list(kept.items())[::2])
    if not last:
        raise InputError(
            "There are no steps to draw: SMO could move no pair, as when two equal rows have "
            "opposite labels and there is no C, or the iterator of steps was used up."
        )
    return kept | last
