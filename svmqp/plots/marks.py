"""The marks that the plots and the explorer put on axes: points, rings and level lines."""

from collections.abc import Callable

import numpy as np
from contourpy import contour_generator
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patches import PathPatch
from matplotlib.path import Path

from svmqp.core.arithmetic import Vector
from svmqp.core.problem import Problem
from svmqp.plots.style import COLOURS, INK, MARKERS, SIGNS, key, width

# The room left around the points, as a share of their range.
PADDING = 0.12
# Axes keep equal units unless one range is this many times the other.
MOST_STRETCH = 4.0
# The points along each side of the grid on which a curved boundary is traced.
GRID = 160
# Scores that vary by less than this many units across the picture differ only by rounding: w = 0.
FLAT = 1e-10
# More rings than this hide the boundary, so the other rows are made pale instead.
MOST_RINGS = 60
PALE = 0.18


def frame(ax: Axes, points: Vector, *, to_scale: bool) -> None:
    """Set the limits around the points, with equal units where that leaves room to see."""
    low, high = points.min(axis=0), points.max(axis=0)
    middle, span = (low + high) / 2, high - low
    # A range lost in the rounding of its own position is no range.
    span = np.where(span > 1e-12 * abs(middle), span, 0)
    span = np.where(span > 0, span, np.maximum(span.max() or 1.0, 1e-9 * abs(middle)))
    if to_scale and span.max() <= MOST_STRETCH * span.min():
        span = np.maximum(span, span[::-1] * [1.3, 0.6])
        ax.set_aspect("equal")
    reach = span * (0.5 + PADDING)
    ax.set_xlim(middle[0] - reach[0], middle[0] + reach[0])
    ax.set_ylim(middle[1] - reach[1], middle[1] + reach[1])


def draw_points(ax: Axes, points: Vector, y: Vector, alpha: Vector | None = None) -> list[Artist]:
    """Draw the two classes, and mark the rows whose α is positive as `support_key` says."""
    size = float(np.clip(300 / np.sqrt(len(y) + 1), 7, 36)) * min(1, width(ax) / 4)
    alpha = np.zeros(len(y)) if alpha is None else alpha
    support, opacity = alpha > 0, np.full(len(y), 1.0 if len(y) < 500 else 0.6)
    if is_crowded(alpha):
        opacity = np.where(support, 0.9, PALE)
    drawn: list[Artist] = [
        ax.scatter(
            points[y == sign, 0],
            points[y == sign, 1],
            s=size,
            color=to_rgba_array(COLOURS[sign], opacity[y == sign]),
            marker=MARKERS[sign],
            linewidths=0,
            zorder=3,
            gid=f"class{sign:+d}",
        )
        for sign in np.intersect1d(SIGNS, y).astype(int)[::-1]
    ]
    if support.any() and not is_crowded(alpha):
        drawn.append(_rings(ax, points[support], alpha[support], size))
    return drawn


def is_crowded(alpha: Vector) -> bool:
    """Tell whether there are too many support vectors to ring."""
    return bool((alpha > 0).sum() > MOST_RINGS)


def _rings(ax: Axes, points: Vector, alpha: Vector, size: float) -> PathCollection:
    # A ring's area over its point's: less where the rings are many, or the axes small.
    crowding = len(alpha) / width(ax) ** 2
    growth, crowded = np.clip(6 / crowding, 2, 9), crowding > 2
    return ax.scatter(
        points[:, 0],
        points[:, 1],
        s=size * (2 + growth * alpha / alpha.max()),
        facecolors="none",
        edgecolors=INK,
        linewidths=0.45 if crowded else 0.9,
        alpha=0.7 if crowded else 1.0,
        zorder=4,
        gid="support",
    )


def draw_levels(
    ax: Axes, score: Callable[[Vector], Vector], grid: int, edge: float = 1.0, unit: float = 1.0
) -> list[Artist]:
    """Tint each class's side, and draw where the score is 0 and ±`edge` within the axes' limits."""
    xs, ys = np.meshgrid(np.linspace(*ax.get_xlim(), grid), np.linspace(*ax.get_ylim(), grid))
    values = score(np.column_stack([xs.ravel(), ys.ravel()])).reshape(xs.shape) / unit
    if np.ptp(values) < FLAT:
        # Off the levels, so that a constant score tints its side and draws no line.
        values = np.full_like(values, np.sign(values[0, 0]) / 2 * (abs(values[0, 0]) > FLAT))
    contours = contour_generator(xs, ys, values, line_type="Separate", fill_type="OuterCode")
    drawn: list[Artist] = []
    for sign in SIGNS if values.any() else ():
        outlines = zip(*contours.filled(*sorted([0, sign * np.inf])), strict=True)
        region = Path.make_compound_path(*(Path(*outline) for outline in outlines))
        tint = PathPatch(region, facecolor=COLOURS[sign], alpha=0.08, linewidth=0, zorder=0)
        drawn.append(ax.add_artist(tint))
    edges = [sign * edge / unit for sign in SIGNS if edge > FLAT * unit]
    for name, levels, style, weight in (("boundary", [0], "-", 1.6), ("margins", edges, "--", 0.9)):
        curves = [np.asarray(curve) for level in levels for curve in contours.lines(level)]
        lines = LineCollection(curves, colors=INK, linestyles=style, linewidths=weight, gid=name)
        lines.set_zorder(4.5)  # Over the points, however many there are.
        drawn.append(ax.add_collection(lines, autolim=False))
    return drawn


def level_keys(problem: Problem | None = None) -> list[Artist]:
    """Return the legend's entries for the level lines."""
    boundary, edge = "score = 0", "score = ±ρ" if problem and problem.nu else "score = ±1"
    if problem and problem.kind.tube:
        boundary, edge = "prediction", "prediction ± ε"
    elif problem and problem.classes is None:
        return [key("boundary: w·x = ρ", linewidth=1.6)]
    return [key(boundary, linewidth=1.6), key(edge, linestyle="--", linewidth=0.9)]


def draw_tube(ax: Axes, predict: Callable[[Vector], Vector], epsilon: float) -> None:
    """Draw the prediction at each place along the axes, with the tube around it."""
    x = np.linspace(*ax.get_xlim(), 4 * GRID)
    f = predict(x)
    ax.fill_between(x, f - epsilon, f + epsilon, color=COLOURS[1], alpha=0.12, linewidth=0)
    ax.plot(x, f, color=INK, linewidth=1.6, zorder=4.5, gid="prediction")
    for sign in SIGNS:
        ax.plot(x, f + sign * epsilon, "--", color=INK, lw=0.9, zorder=4.5, gid=f"edge{sign:+d}")


def support_key(alpha: Vector) -> Artist:
    """Return the legend's entry for the way that `draw_points` marks these multipliers."""
    if is_crowded(alpha):
        return key("pale: not a support vector", marker="o", markeredgewidth=0, alpha=PALE)
    return key("support vector, sized by α", marker="o", markersize=10, markerfacecolor="none")
