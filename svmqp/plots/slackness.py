"""Complementary slackness as a picture, in any number of dimensions."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Penalty
from svmqp.plots.fit import Fit, Result, sample
from svmqp.plots.marks import draw_points
from svmqp.plots.style import GREY, axes_for, class_keys, finish, key

MARGIN_LABEL = "yᵢ·scoreᵢ  (1 is on the margin)"
ALLOWED: dict[str, Any] = {"linewidth": 5, "alpha": 0.35}
# Where yᵢ·scoreᵢ ranges over more than WIDEST_LINEAR, the axis is linear only up to ±LINEAR_UP_TO.
WIDEST_LINEAR, LINEAR_UP_TO = 12, 2


def plot_slackness(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw each αᵢ against yᵢ·scoreᵢ, over the curve on which the KKT conditions put them.

    Where rows have different weights, each αᵢ is divided by its own Cᵢ, so that one curve serves.

    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> plot_slackness(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)).get_ylabel()
    'αᵢ'
    """
    fit = Fit.of(result)
    svm = fit.problem.instance
    rows, note = sample(svm.y, fit.support)
    relative = svm.penalty != "hard" and bool(np.ptp(svm.costs))
    cost = 1.0 if relative else float(svm.costs[0])
    heights = (fit.alpha / svm.costs if relative else fit.alpha)[rows]
    margins = (svm.y * fit.scores)[rows]
    top = float(heights.max()) if heights.max() > 0 else 1.0
    ax = axes_for(ax)
    scale_note = _span_margins(ax, margins)
    top = max(top, cost) if svm.penalty == "hinge" and cost < 3 * top else top
    ax.set_ylim(min(heights.min(), 0) - 0.07 * top, 1.12 * top)
    draw_allowed(ax, svm.penalty, cost)
    draw_points(ax, np.column_stack([margins, heights]), svm.y[rows])
    keys = [*class_keys(fit.problem), key("allowed by KKT", GREY, **ALLOWED)]
    labels = (MARGIN_LABEL + scale_note, "αᵢ / Cᵢ" if relative else "αᵢ")
    return finish(ax, fit.titled("Complementary slackness"), labels, keys, note)


def _span_margins(ax: Axes, margins: Vector) -> str:
    """Set the horizontal axis so that far rows do not squeeze the margin. Say if it is bent."""
    low, high = min(margins.min(), 0), max(margins.max(), LINEAR_UP_TO)
    if high - low <= WIDEST_LINEAR:
        ax.set_xlim(low - 0.06 * (high - low), high + 0.06 * (high - low))
        return ""
    ax.set_xscale("symlog", linthresh=LINEAR_UP_TO, linscale=1.5)
    ax.set_xlim(1.3 * low - 0.2, 1.3 * high)
    ax.xaxis.set_major_formatter("{x:g}")
    return f", logarithmic beyond ±{LINEAR_UP_TO}"


def draw_allowed(ax: Axes, penalty: Penalty, cost: float) -> list[Artist]:
    """Draw the pairs (yᵢ·scoreᵢ, αᵢ) that an optimum can have, to the edges of the axes."""
    (left, right), top = ax.get_xlim(), 2 * ax.get_ylim()[1]
    inside: dict[str, list[tuple[float, float]]] = {
        "hard": [(1, top)],
        "hinge": [(left, min(cost, top)), (1, min(cost, top))],
        "squared_hinge": [(1 - a / (2 * cost), a) for a in top * np.linspace(1, 0, 60) ** 3],
    }
    curve = np.array([*inside[penalty], (1, 0), (right, 0)])
    return list(ax.plot(*curve.T, color=GREY, zorder=1, gid="allowed", **ALLOWED))
