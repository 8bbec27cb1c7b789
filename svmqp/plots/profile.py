"""Dolan and Moré's performance profile, in which only proved answers count."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import NullFormatter, PercentFormatter

from svmqp.comparing.comparison import Comparison
from svmqp.errors import InputError
from svmqp.plots import style
from svmqp.render import counted

COLOURS = (
    *(style.BLUE, style.ORANGE, style.GREEN, style.RED),
    *(style.PURPLE, style.SKY, style.INK, style.GREY),
)
DASHES = {"primal": "-", "dual": "--"}
# Once the colours are used up, they come round again with these.
MARKERS = ("", "o", "s", "^")


def plot_profile(
    comparison: Comparison, accuracy: float | None = None, *, ax: Axes | None = None
) -> Axes:
    """Draw the share of problems that each solver solved within a factor of the fastest's time.

    A problem is solved if the answer is verified or, with `accuracy`, if the solver's own answer
    has a proved relative gap within that.

    >>> from svmqp import SVMProblem, compare_solvers
    >>> problems = [SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C) for C in (0.1, 10)]
    >>> plot_profile(compare_solvers(problems, "newton")).lines[0].get_ydata().tolist()
    [1.0, 1.0]
    """
    if not isinstance(comparison, Comparison):
        raise InputError(f"Give the result of compare_solvers, not {type(comparison).__name__}.")
    profile = {key: np.array(each) for key, each in comparison.profile(accuracy).items()}
    ratios = np.array(list(profile.values()))
    end = 2 * ratios[np.isfinite(ratios)].max(initial=2)
    ax, solvers, keys = style.axes_for(ax), list(dict(list(profile))), []
    for (solver, form), own in profile.items():
        factors = np.unique([1, *own[own < end], end])
        turn, colour = divmod(solvers.index(solver), len(COLOURS))
        keys += ax.step(
            factors,
            (own <= factors[:, None]).mean(axis=1),
            DASHES[form],
            where="post",
            color=COLOURS[colour],
            marker=MARKERS[turn % len(MARKERS)],
            markersize=3,
            label=f"{style.short(solver)}, {form}",
        )
    ax.set(xscale="log", xlim=(1, end), ylim=(-0.02, 1.02))
    ax.xaxis.set_major_formatter("{x:,.0f}×")
    ax.xaxis.set_minor_formatter("{x:.0f}×" if end < 12 else NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(color=style.GREY, alpha=0.2)
    solved = "Verified" if accuracy is None else f"Solved to a proved gap of {accuracy:g}"
    labels = ("the solver's own time, over the fastest's", "share of problems")
    return style.finish(ax, f"{solved}, of {counted(ratios.shape[1], 'problem')}", labels, keys)
