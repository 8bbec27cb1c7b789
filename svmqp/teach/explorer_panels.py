"""The explorer's panels: the verdict, the plane, complementary slackness and the KKT table."""

import textwrap
from functools import cache
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.textpath import TextPath
from matplotlib.transforms import Affine2D

from svmqp.check import condition as names
from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Vector
from svmqp.core.machines import SVMProblem
from svmqp.plots import style
from svmqp.plots.fit import Drawn
from svmqp.plots.hulls import CLOSEST, COMMON, draw_closest, draw_common, draw_hulls
from svmqp.plots.marks import draw_levels, draw_points, is_crowded, level_keys, support_key
from svmqp.plots.slackness import MARGIN_LABEL, draw_allowed
from svmqp.render import number
from svmqp.teach.explorer_board import Board, Outcome
from svmqp.teach.explorer_figure import box, spot

HELP = "Click to add, drag to move, right-click to remove"
# Half the side of the plane, relative to the widest range of the first points.
REACH = 0.75
# The points along each side of the grid for a curved boundary: smooth enough, and quick.
GRID = 70
# yᵢ·scoreᵢ is drawn no further out than these, so that the axis need not move.
LOWEST, HIGHEST = -2, 4
CONDITIONS = (
    names.STATIONARITY,
    names.BALANCE,
    names.PRIMAL_FEASIBILITY,
    names.DUAL_FEASIBILITY,
    names.COMPLEMENTARY_SLACKNESS,
)
BOUNDS = ("primal value (upper bound)", "dual value (lower bound)", "duality gap")
# The table's left edge, its first line and the distance between lines, in pixels.
LEFT, TOP, LINE = 566, 290, 19
LETTERS_PER_LINE = 120
# Among more points than this, only the rows that the words cite are numbered.
MOST_NUMBERED = 60


class Panels:
    """Holds the axes, and replaces what is drawn on them with a board's outcome."""

    def __init__(self, figure: Figure, problem: SVMProblem, points: Vector) -> None:
        self.figure = figure
        self.plane = figure.add_axes(box(156, 92, 392, 286))
        self.slackness = figure.add_axes(box(LEFT + 52, 92, 230, 126))
        self._marks: list[Artist] = []
        self._lay_out_plane(problem, points)
        self._lay_out_slackness()
        self._lay_out_table()

    def _lay_out_plane(self, problem: SVMProblem, points: Vector) -> None:
        middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        shape = np.array(self.plane.bbox.size) / self.plane.bbox.height
        reach = REACH * shape * ((span / shape).max() or max(1.0, 1e-9 * abs(middle).max()))
        if span.min() > 0 and span.max() > 10 * span.min():
            reach = REACH * span
        else:
            self.plane.set_aspect("equal")
        self.plane.set_xlim(middle[0] - reach[0], middle[0] + reach[0])
        self.plane.set_ylim(middle[1] - reach[1], middle[1] + reach[1])
        keys = [
            *style.class_keys(),
            level_keys()[1],
            style.key("support vector", marker="o", markersize=10, markerfacecolor="none"),
            style.key("α-weighted means", **CLOSEST),
            style.key("in both hulls", style.RED, **COMMON | {"markersize": 11}),
        ]
        style.finish(self.plane, HELP, [style.feature_name(problem, j) for j in (0, 1)], keys)
        self.plane.title.set_fontsize(9.5)

    def _lay_out_slackness(self) -> None:
        ax, ticks = self.slackness, range(LOWEST, HIGHEST + 1)
        labels = [f"≤ {LOWEST}", *map(str, ticks[1:-1]), f"≥ {HIGHEST}"]
        ax.set_xticks(ticks, [label.replace("-", "−") for label in labels])
        ax.set_yticks([0, 0.5, 1])
        ax.set(xlim=(LOWEST - 0.2, HIGHEST + 0.2), ylim=(-0.1, 1.15))
        style.finish(ax, "Optimal α lie on the grey line", (MARGIN_LABEL, "αᵢ / max α"))
        self._largest = ax.text(0.98, 0.88, "", transform=ax.transAxes, ha="right", fontsize=9)

    def _lay_out_table(self) -> None:
        self._write(LEFT, TOP, "KKT condition", weight="bold")
        self._write(LEFT + 236, TOP, "residual", weight="bold", ha="right")
        tops = TOP + LINE * np.array([1, 2, 3, 4, 5, 6.4, 7.4, 8.4])
        self.cells: dict[str, tuple[Text, Text]] = {}
        for top, name in zip(tops, CONDITIONS + BOUNDS, strict=True):
            self._write(LEFT, top, name)
            value = self._write(LEFT + (236 if name in CONDITIONS else 282), top, ha="right")
            self.cells[name] = (value, self._write(LEFT + 244, top))
        self.headline = self._write(10, 19, weight="bold", fontsize=11)
        self.detail = self._write(10, 26, va="top", fontsize=8.5)

    def _write(self, left: float, top: float, text: str = "", **font: Any) -> Text:
        return self.figure.text(*spot(left, top), text, **{"fontsize": 9, **font, **style.LITERAL})

    def paint(self, board: Board) -> list[Artist]:
        """Draw the board's outcome, and return the artists that change from frame to frame."""
        outcome = board.outcome
        for mark in self._marks:
            mark.remove()
        self._marks = self._paint_plane(board, outcome) + self._paint_slackness(outcome.fit)
        self._fill_table(outcome.certificate)
        self.headline.set(text=outcome.headline, color=style.BLUE if outcome.ok else style.RED)
        self.detail.set_text(textwrap.fill(outcome.detail, LETTERS_PER_LINE, max_lines=3))
        cells = [cell for pair in self.cells.values() for cell in pair]
        return [*self._marks, *cells, self._largest, self.headline, self.detail]

    def _paint_plane(self, board: Board, outcome: Outcome) -> list[Artist]:
        ax, fit, X = self.plane, outcome.fit, board.X
        linear = board.settings["kernel"] == "linear"
        shrunken = fit is not None and fit.problem.row_loss.capped
        marks = draw_hulls(ax, X, board.y, filled=linear and not shrunken)
        marks += draw_points(ax, X, board.y, None if fit is None else fit.support)
        numbered = range(len(X)) if len(X) <= MOST_NUMBERED else sorted(set(outcome.cited))
        marks.append(_draw_numbers(ax, X, list(numbered)))
        if fit is not None and is_crowded(fit.support):
            note = str(support_key(fit.support).get_label())
            marks.append(ax.text(0.01, 0.015, note, transform=ax.transAxes, fontsize=8.5, zorder=6))
        if fit is not None:
            marks += draw_levels(ax, fit.plane.scores, 2 if linear else GRID)
            marks += draw_closest(ax, X, fit) if linear else []
        if outcome.witness is not None:
            marks += draw_common(ax, X[outcome.witness.rows], outcome.witness)
        if outcome.pair:
            moved = X[list(outcome.pair)].T
            marks += ax.plot(*moved, "s", ms=23, mfc="none", mec=style.RED, mew=1.5, gid="pair")
        return marks

    def _paint_slackness(self, fit: Drawn | None) -> list[Artist]:
        self._largest.set_text("")
        if fit is None or not fit.alpha.max() > 0:
            return []
        ax, svm, largest = self.slackness, fit.problem.instance, fit.alpha.max()
        self._largest.set_text(f"max α = {number(largest, 4)}")
        points = np.column_stack(
            [np.clip(svm.y * fit.scores, LOWEST, HIGHEST), fit.alpha / largest]
        )
        allowed = draw_allowed(ax, svm.loss, svm.costs[0] / largest)
        return allowed + draw_points(ax, points, svm.y)

    def _fill_table(self, proof: Certificate | None) -> None:
        for value, verdict in self.cells.values():
            value.set_text("-")
            verdict.set_text("")
        if proof is None:
            return
        bounds = (number(proof.upper, 7), number(proof.lower, 7), number(proof.gap, 2))
        for name, text in zip(BOUNDS, bounds, strict=True):
            self.cells[name][0].set_text(text.replace("inf", "∞"))
        for condition in proof.conditions:
            value, verdict = self.cells[condition.name]
            value.set_text(number(condition.residual, 2))
            word, colour = ("ok", style.BLUE) if condition.ok else ("FAILS", style.RED)
            verdict.set(text=word, color=colour, weight="normal" if condition.ok else "bold")


def _draw_numbers(ax: Axes, X: Vector, rows: list[int]) -> Artist:
    """Write each row's number beside its point, as outlines, which draw far faster than text."""
    numbers = PathCollection(
        [_outline(row) for row in rows],
        offsets=X[rows].reshape(-1, 2),
        offset_transform=ax.transData,
        transform=Affine2D().scale(1 / 72) + ax.figure.dpi_scale_trans,
        facecolors=style.INK,
        linewidths=0,
        zorder=6,
        gid="numbers",
    )
    return ax.add_collection(numbers, autolim=False)


@cache
def _outline(row: int) -> TextPath:
    return TextPath((7, 6), str(row), size=8.5)
