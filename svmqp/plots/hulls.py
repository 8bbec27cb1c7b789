"""The geometry of the dual: the two convex hulls, with their closest points or a common point.

Scaled to add up to 1 within each class, the multipliers are the weights of a point in each hull,
and the dual asks for the closest such pair. The bound αᵢ ≤ C caps each weight, which shrinks the
hulls until they part.
"""

from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.patches import Patch, Polygon
from scipy.spatial import ConvexHull, QhullError

from svmqp.check.witness import Witness
from svmqp.core.arithmetic import Vector, floats
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotSeparableError
from svmqp.plots.fit import Drawn, Result, sample
from svmqp.plots.marks import draw_levels, draw_points, frame, is_crowded, level_keys
from svmqp.plots.style import COLOURS, GREY, INK, RED, SIGNS, axes_for, class_keys, finish, key
from svmqp.plots.view import is_flat, view_of_data, view_of_fit

# A shrunken hull is traced by its farthest point in at most this many directions,
DIRECTIONS = 180
# and in fewer, down to a tenth of them, where they would take more row visits than this.
MOST_VISITS = 5_000_000
CLOSEST: dict[str, Any] = {"marker": "D", "markersize": 6, "markerfacecolor": "white"}
COMMON: dict[str, Any] = {"marker": "*", "markersize": 16, "markeredgecolor": INK}


def plot_hulls(result: Result | Witness, *, ax: Axes | None = None) -> Axes:
    """Draw the two convex hulls with their closest points, or with their common point.

    Under the hinge loss the closest points are those of the hulls as C shrinks them. Under a
    kernel the hulls are those in feature space.

    Parameters
    ----------
    result
        A `Solution`, a `Verification`, a `Witness`, or a problem, which is solved first.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> xor = SVMProblem([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1])
    >>> plot_hulls(xor).get_title()
    'Not separable: a point lies in both hulls'
    """
    if isinstance(result, Witness):
        return _plot_witness(result, ax)
    try:
        fit = Drawn.of(result)
    except NotSeparableError as error:
        return _plot_witness(error.witness, ax)
    if not has_hulls(fit.problem):
        raise InputError(
            "The dual weights a point in each of two hulls only if there are two classes and a "
            "free intercept, so this problem has no such picture. Use plot_boundary or "
            "plot_slackness."
        )
    view, y = view_of_fit(fit, lifted=True), fit.problem.instance.y
    rows, note = sample(y)
    ax = axes_for(ax)
    frame(ax, view.points, to_scale=view.to_scale)
    assert view.score is not None
    draw_levels(ax, view.score, 2, fit.edge, fit.unit)
    draw_hulls(ax, view.points, y, filled=not fit.problem.row_loss.capped)
    joined = draw_closest(ax, view.points, fit)
    draw_points(ax, view.points[rows], y[rows])
    title, keys = _legend(fit) if joined else ("The two hulls: α gives no point in them", [])
    keys = [*class_keys(fit.problem), *level_keys(fit.problem), *keys]
    return finish(ax, fit.titled(title), view.labels, keys, note)


def has_hulls(problem: Problem) -> bool:
    """Tell whether the dual is about two hulls. Only Σ αᵢyᵢ = 0 makes it so."""
    return problem.classes is not None and problem.intercept == "free"


def _legend(fit: Drawn) -> tuple[str, list[Artist]]:
    """Return the title and the keys. Only a proved answer's means are called closest."""
    loss, pair = fit.problem.row_loss, "closest points"
    title = "The plane bisects the hulls' closest points"
    if loss.capped:
        title = f"Closest points of the hulls as {'ν' if fit.problem.nu else 'C'} shrinks them"
    if loss.ridged:
        title, pair = "w joins the classes' α-weighted means", "α-weighted means"
    if not fit.ok:
        title, pair = "The classes' α-weighted means", "α-weighted means"
    keys: list[Artist] = [key(pair, **CLOSEST)]
    if loss.capped:
        keys.append(Patch(color=GREY, alpha=0.3, label="shrunken hull"))
    return title, keys


def _plot_witness(witness: Witness, ax: Axes | None) -> Axes:
    problem = witness.problem
    view, y = view_of_data(problem, lifted=True), problem.instance.y
    rows, note = sample(y)
    used = np.searchsorted(problem.rows, witness.rows)
    ax = axes_for(ax)
    frame(ax, view.points, to_scale=view.to_scale)
    rows = np.union1d(rows, used)
    if witness.is_about_origin:
        weights = np.bincount(used, floats(witness.weights), len(y))
        draw_points(ax, view.points[rows], y[rows], weights[rows])
        marked = "not pale" if is_crowded(weights) else "ringed"
        title = f"Not separable through the origin:\nit is a mean of yᵢxᵢ over the {marked} rows"
        return finish(ax, title, view.labels, class_keys(problem), note)
    draw_hulls(ax, view.points, y)
    draw_common(ax, view.points[used], witness)
    draw_points(ax, view.points[rows], y[rows])
    keys = [
        *class_keys(problem),
        key("common point", RED, **COMMON),
        key("to the rows that it is a mean of", linestyle=":"),
    ]
    flat = is_flat(problem) and problem.kernel.name == "linear"
    shadows = "" if flat or problem.d == 1 else "\n(the hulls are drawn as projections)"
    return finish(
        ax, f"Not separable: a point lies in both hulls{shadows}", view.labels, keys, note
    )


def draw_hulls(ax: Axes, points: Vector, y: Vector, *, filled: bool = True) -> list[Artist]:
    """Draw each class's convex hull."""
    present = [sign for sign in SIGNS if (y == sign).any()]
    return [_polygon(ax, corners(points[y == sign]), sign, filled, "hull") for sign in present]


def draw_closest(ax: Axes, points: Vector, fit: Drawn) -> list[Artist]:
    """Join the classes' α-weighted means, and draw the shrunken hulls that they lie on.

    A negative α counts as 0, which keeps each mean inside its hull.
    """
    svm, alpha = fit.problem.instance, np.maximum(fit.alpha, 0)
    sides = [svm.y == sign for sign in SIGNS]
    if not all(alpha[side].sum() > 0 for side in sides):
        return []
    drawn = []
    for sign, side in zip(SIGNS, sides, strict=True) if svm.loss.capped else ():
        outline = shrunken_hull(points[side], svm.costs[side] / alpha[side].sum())
        drawn.append(_polygon(ax, outline, sign, True, "shrunken"))
    means = np.array([alpha[side] @ points[side] / alpha[side].sum() for side in sides])
    return [
        *drawn,
        *ax.plot(*means.T, color=INK, linewidth=1.2, zorder=5, gid="closest", **CLOSEST),
    ]


def draw_common(ax: Axes, points: Vector, witness: Witness) -> list[Artist]:
    """Draw the common point, tied to the witness's own `points`."""
    common = (floats(witness.weights) * (witness.y > 0)) @ points
    spokes = np.array([end for point in points for end in (common, point, [np.nan] * 2)])
    star = ax.plot(*common, color=RED, zorder=5, gid="common", **COMMON)[0]
    return [*ax.plot(*spokes.T, color=INK, linestyle=":", linewidth=1), star]


def corners(points: Vector) -> Vector:
    """Return the corners of the convex hull in order, or the two ends of points on a line."""
    low, span = points.min(axis=0), np.ptp(points, axis=0)
    unit = (points - low) / np.where(span > 0, span, 1)
    try:
        return np.asarray(points[ConvexHull(unit).vertices])
    except QhullError:
        along = unit[:, np.ptp(unit, axis=0).argmax()]
        return np.asarray(points[[along.argmin(), along.argmax()]])


def shrunken_hull(points: Vector, caps: Vector) -> Vector:
    """Return points around the edge of {Σ λᵢxᵢ : Σ λᵢ = 1, 0 ≤ λᵢ ≤ capᵢ}.

    The farthest point in a direction fills the caps of the farthest rows first.
    """
    count = 4 * (int(np.clip(MOST_VISITS / len(points), DIRECTIONS / 10, DIRECTIONS)) // 4)
    angles = np.linspace(0, 2 * np.pi, count, endpoint=False)
    span = np.ptp(points, axis=0)
    directions = np.column_stack([np.cos(angles), np.sin(angles)]) / np.where(span > 0, span, 1)
    middle = points.mean(axis=0)
    order = np.argsort(directions @ (middle - points).T, axis=1)
    weights = np.diff(np.minimum(np.cumsum(caps[order], axis=1), 1), axis=1, prepend=0)
    return np.asarray(
        middle + np.column_stack([(weights * x[order]).sum(axis=1) for x in (points - middle).T])
    )


def _polygon(ax: Axes, outline: Vector, sign: int, filled: bool, name: str) -> Artist:
    face = to_rgba(COLOURS[sign], 0.22 if filled else 0)
    shape = Polygon(outline, facecolor=face, edgecolor=COLOURS[sign], gid=f"{name}{sign:+d}")
    return ax.add_artist(shape)
