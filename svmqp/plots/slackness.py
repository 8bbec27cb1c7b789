"""Complementary slackness as a picture, in any number of dimensions."""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Loss
from svmqp.core.problem import Problem
from svmqp.plots.fit import Drawn, Result, sample
from svmqp.plots.marks import FLAT, draw_points
from svmqp.plots.style import GREY, axes_for, class_keys, finish, key

MARGIN_LABEL = "yᵢ·scoreᵢ  (1 is on the margin)"
ALLOWED: dict[str, Any] = {"linewidth": 5, "alpha": 0.35}
# Where yᵢ·scoreᵢ spans more than WIDEST_LINEAR margins, the axis is linear only to ±LINEAR_UP_TO.
WIDEST_LINEAR, LINEAR_UP_TO = 12, 2


def plot_slackness(result: Result, *, ax: Axes | None = None) -> Axes:
    """Draw each αᵢ against yᵢ·scoreᵢ, over the curve on which the KKT conditions put them.

    Where rows have different weights, each αᵢ is divided by its own Cᵢ, so that one curve serves.
    A regression draws αᵢ − αᵢ* against the residual.

    >>> from svmqp import SVMProblem
    >>> plot_slackness(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)).get_ylabel()
    'αᵢ'
    """
    fit = Drawn.of(result)
    problem, costs, loss = fit.problem, fit.problem.statement.costs, fit.problem.row_loss
    rows, note = sample(fit.kinds, fit.support)
    relative = not loss.hard and bool(np.ptp(costs))
    cost, tube = 1.0 if relative else float(costs[0]), problem.kind.tube
    alpha = np.subtract(*fit.alpha.reshape(2, -1)) if tube else fit.alpha
    heights, margins = (alpha / costs if relative else alpha)[rows], fit.margins[rows]
    top = max(float((abs(heights) if tube else heights).max()), 0) or 1.0
    top = max(top, cost) if loss.capped and cost < 3 * top else top
    ax = axes_for(ax)
    ax.set_ylim(-1.12 * top if tube else min(heights.min(), 0) - 0.07 * top, 1.12 * top)
    across, up = _labels(problem, relative=relative)
    across += _span(ax, margins, fit)
    draw_allowed(ax, loss, cost, fit.edge, tube=tube)
    draw_points(ax, np.column_stack([margins, heights]), fit.kinds[rows])
    keys = [*class_keys(problem), key("allowed by KKT", GREY, **ALLOWED)]
    return finish(ax, fit.titled("Complementary slackness"), (across, up), keys, note)


def _labels(problem: Problem, *, relative: bool) -> tuple[str, str]:
    if problem.kind.tube:
        up = "(αᵢ − αᵢ*) / Cᵢ" if relative else "αᵢ − αᵢ*"
        return "yᵢ − predictionᵢ  (±ε are the tube's edges)", up
    up = f"αᵢ / {'Cᵢ' if problem.C else 'sᵢ'}" if relative else "αᵢ"
    if problem.classes is None:
        return "w·xᵢ − ρ  (0 is on the boundary)", up
    return MARGIN_LABEL.replace("1", "ρ") if problem.nu else MARGIN_LABEL, up


def _span(ax: Axes, margins: Vector, fit: Drawn) -> str:
    """Set the horizontal axis so that far rows do not squeeze the margin. Say if it is bent."""
    labelled, unit = fit.problem.classes is not None, max(fit.edge, fit.unit)
    bend = LINEAR_UP_TO * unit
    ends = [0, bend] if labelled else [-fit.edge, fit.edge]
    low, high = min(margins.min(), *ends), max(margins.max(), *ends)
    if high - low <= WIDEST_LINEAR * unit or not labelled:
        room = 0.06 * (high - low if high - low > FLAT * unit else unit)
        ax.set_xlim(low - room, high + room)
        return ""
    ax.set_xscale("symlog", linthresh=bend, linscale=1.5)
    ax.set_xlim(1.3 * low - 0.2 * unit, 1.3 * high)
    ax.xaxis.set_major_formatter("{x:g}")
    return f", logarithmic beyond ±{bend:.3g}"


def draw_allowed(
    ax: Axes, loss: Loss, cost: float, edge: float = 1.0, *, tube: bool = False
) -> list[Artist]:
    """Draw the pairs (yᵢ·scoreᵢ, αᵢ) that an optimum can have, or a tube's, across the axes."""
    (left, right), top = ax.get_xlim(), 2 * ax.get_ylim()[1]
    # α against the shortfall z, from the deepest row that pays to the one on the edge.
    alpha = top * np.linspace(1, 0, 60) ** 3 if loss.ridged else np.array([top, 0])
    z = alpha / (2 * cost) if loss.ridged else 0 * alpha
    if loss.capped:
        z, alpha = np.array([right - left, 0, 0]), min(cost, top) * np.array([1, 1, 0])
    if tube:
        x, alpha = np.append(-edge - z, edge + z[::-1]), np.append(-alpha, alpha[::-1])
    else:
        x, alpha = np.append(edge - z, right), np.append(alpha, 0)
    return list(ax.plot(x, alpha, color=GREY, zorder=1, gid="allowed", **ALLOWED))
