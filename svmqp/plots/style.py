"""The colours, labels and legends that all plots share."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation

from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.render import printable, subscript

# Okabe and Ito's colour-blind-safe palette. The classes also differ in shape.
BLUE, ORANGE, GREEN, RED, PURPLE, SKY = (
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#D55E00",
    "#CC79A7",
    "#56B4E9",
)
INK, GREY = "#222222", "#808080"
SIGNS = (1, -1)
COLOURS = {1: BLUE, -1: ORANGE}
MARKERS = {1: "o", -1: "s"}
SIZE = (6.4, 5.0)
LONGEST_NAME = 36
# How far the legend hangs below the axes, in inches: room for the ticks and the label.
LEGEND_DROP = 0.48
# A legend's text, and the room that its marker and spacing take, in letters.
LETTERS_PER_INCH, HANDLE_LETTERS = 15, 6
# With these, matplotlib reads neither $ nor \ in a user's text as markup.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_for(ax: Axes | None, size: tuple[float, float] = SIZE) -> Axes:
    """Return `ax`, or the axes of a new figure."""
    if isinstance(ax, Axes):
        return ax
    if ax is not None:
        raise InputError(f"ax must be one matplotlib Axes, not {type(ax).__name__}.")
    from matplotlib import pyplot

    return pyplot.figure(figsize=size, layout="compressed").add_subplot()


def short(name: object) -> str:
    """Return a user's name for something, printable and cut to fit a label."""
    text = printable(name)
    return text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…"


def feature_name(problem: Problem, column: int) -> str:
    """Return a column's own name, or x₁, x₂ and so on."""
    if problem.feature_names is not None:
        return short(problem.feature_names[column])
    return f"x{subscript(column + 1)}"


def key(label: str, colour: str = INK, **style: Any) -> Line2D:
    """Return an entry for a legend: a marker if one is given, and otherwise a line."""
    line = {"linestyle": "none"} if "marker" in style else {}
    return Line2D([], [], label=label, color=colour, **{**line, **style})


def class_keys(problem: Problem | None = None) -> list[Artist]:
    """Return the legend's entries for the two classes, or for the kinds of row in their place."""
    if problem is not None and problem.classes is None:
        names = ("in the tube", "outside it") if problem.kind.tube else ("inlier", "outlier")
        pairs = zip(SIGNS, names, strict=True)
        return [key(name, COLOURS[sign], marker=MARKERS[sign]) for sign, name in pairs]
    keys: list[Artist] = []
    labels = SIGNS if problem is None else tuple(problem.classes.tolist()[::-1])
    for sign, label in zip(SIGNS, labels, strict=True):
        name = "+1" if sign > 0 else "−1"
        text = f"class {name}" if labels == SIGNS else f"{short(label)} ({name})"
        keys.append(key(text, COLOURS[sign], marker=MARKERS[sign]))
    return keys


def finish(
    ax: Axes, title: str, labels: Sequence[str], keys: Sequence[Artist] = (), note: str = ""
) -> Axes:
    """Add the title, the two axis labels, and under them a legend headed by `note`."""
    ax.set_title(title, fontsize=11 if width(ax) > 3 else 9.5, **LITERAL)
    ax.set_xlabel(labels[0], **LITERAL)
    ax.set_ylabel(labels[1], **LITERAL)
    if not keys:
        return ax
    names = [str(each.get_label()) for each in keys]
    legend = ax.legend(
        keys,
        [" "] * len(keys),
        title=note or None,
        loc="upper center",
        bbox_to_anchor=(0.5, 0),
        bbox_transform=ax.transAxes + ScaledTranslation(0, -LEGEND_DROP, ax.figure.dpi_scale_trans),
        ncols=_columns(ax, names),
        frameon=False,
        fontsize=9,
        title_fontsize=9,
        columnspacing=1.2,
        handletextpad=0.5,
    )
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **LITERAL)
    return ax


def width(ax: Axes) -> float:
    """Return the width that the axes were given, in inches."""
    return float(ax.get_position(original=True).width * ax.figure.bbox.width / ax.figure.dpi)


def _columns(ax: Axes, names: list[str]) -> int:
    """Return the most columns that fit under the axes and their tick labels."""
    room = LETTERS_PER_INCH * (width(ax) + 0.3)
    for count in range(len(names), 1, -1):
        columns = np.array_split([len(name) for name in names], count)
        needed = len(columns[0]) * (count - 1) < len(names)
        if needed and sum(column.max() + HANDLE_LETTERS for column in columns) <= room:
            return count
    return 1
