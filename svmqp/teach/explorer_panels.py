"""The explorer's three panels: the plane, complementary slackness, and the KKT table."""

import textwrap
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.figure import Figure
from matplotlib.text import Text

from svmqp.check import condition as names
from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Vector
from svmqp.core.machines import SVMProblem
from svmqp.display import number
from svmqp.plots import style
from svmqp.plots.fit import Fit
from svmqp.plots.hulls import CLOSEST, COMMON, draw_closest, draw_common, draw_hulls
from svmqp.plots.marks import draw_levels, draw_points, fit_keys
from svmqp.plots.slackness import MARGIN_LABEL, draw_allowed
from svmqp.teach.explorer_board import Board, Outcome

HELP = "Click to add a point, drag to move it, right-click to remove it"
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
LEFT, TOP, LINE = 0.615, 0.545, 0.029


class Panels:
    """Holds the axes, and replaces what is drawn on them with a board's outcome."""

    def __init__(self, figure: Figure, problem: SVMProblem, points: Vector) -> None:
        self.figure = figure
        self.plane = figure.add_axes((0.07, 0.375, 0.49, 0.575))
        self.slackness = figure.add_axes((LEFT + 0.035, 0.715, 0.33, 0.235))
        self._marks: list[Artist] = []
        self._lay_out_plane(problem, points)
        self._lay_out_slackness()
        self._lay_out_table()

    def _lay_out_plane(self, problem: SVMProblem, points: Vector) -> None:
        middle, span = (points.min(axis=0) + points.max(axis=0)) / 2, np.ptp(points, axis=0)
        box = self.plane.bbox
        shape = np.array([box.width / box.height, 1])
        reach = REACH * shape * ((span / shape).max() or max(1.0, 1e-9 * abs(middle).max()))
        if span.min() > 0 and span.max() > 10 * span.min():
            reach = REACH * span
        else:
            self.plane.set_aspect("equal")
        self.plane.set_xlim(middle[0] - reach[0], middle[0] + reach[0])
        self.plane.set_ylim(middle[1] - reach[1], middle[1] + reach[1])
        keys = [
            *style.class_keys(),
            *fit_keys(),
            style.key("α-weighted means", **CLOSEST),
            style.key("in both hulls", style.RED, **COMMON | {"markersize": 11}),
        ]
        style.finish(self.plane, HELP, [style.feature_name(problem, j) for j in (0, 1)], keys)

    def _lay_out_slackness(self) -> None:
        ax, ticks = self.slackness, range(LOWEST, HIGHEST + 1)
        labels = [f"≤ {LOWEST}", *map(str, ticks[1:-1]), f"≥ {HIGHEST}"]
        ax.set_xticks(ticks, [label.replace("-", "−") for label in labels])
        ax.set_yticks([0, 0.5, 1])
        ax.set(xlim=(LOWEST - 0.2, HIGHEST + 0.2), ylim=(-0.1, 1.15))
        style.finish(ax, "At an optimum every α is on the grey line", (MARGIN_LABEL, "αᵢ / max α"))
        self._largest = ax.text(0.98, 0.88, "", transform=ax.transAxes, ha="right", fontsize=9)

    def _lay_out_table(self) -> None:
        self._write(LEFT, -2.2, "KKT condition", weight="bold")
        self._write(0.91, -2.2, "residual", weight="bold", ha="right")
        lines = [*np.arange(5) - 1.1, *np.arange(3) + 4.3]
        self.cells: dict[str, tuple[Text, Text]] = {}
        for line, name in zip(lines, CONDITIONS + BOUNDS, strict=True):
            self._write(LEFT, line, name)
            self.cells[name] = (self._write(0.91, line, ha="right"), self._write(0.93, line))
        self.headline = self._write(LEFT, 7.8, weight="bold", fontsize=11)
        self.detail = self._write(LEFT, 8.2, va="top", fontsize=9)

    def _write(self, x: float, line: float, text: str = "", **font: Any) -> Text:
        font = {"fontsize": 9.5, **font, **style.LITERAL}
        return self.figure.text(x, TOP - LINE * line, text, **font)

    def paint(self, board: Board) -> list[Artist]:
        """Draw the board's outcome, and return the artists that change from frame to frame."""
        outcome = board.outcome
        for mark in self._marks:
            mark.remove()
        self._marks = self._paint_plane(board, outcome) + self._paint_slackness(outcome.fit)
        self._fill_table(outcome.certificate)
        self.headline.set(text=outcome.headline, color=style.BLUE if outcome.ok else style.RED)
        self.detail.set_text(textwrap.fill(outcome.detail, 52, max_lines=5, placeholder=" …"))
        cells = [cell for pair in self.cells.values() for cell in pair]
        return [*self._marks, *cells, self._largest, self.headline, self.detail]

    def _paint_plane(self, board: Board, outcome: Outcome) -> list[Artist]:
        ax, fit, X = self.plane, outcome.fit, board.X
        linear = board.settings["kernel"] == "linear"
        shrunken = fit is not None and fit.problem.penalty == "hinge"
        marks = draw_hulls(ax, X, board.y, filled=linear and not shrunken)
        marks += draw_points(ax, X, board.y, None if fit is None else fit.alpha)
        if fit is not None:
            marks += draw_levels(ax, fit.plane.scores, 2 if linear else GRID)
            marks += draw_closest(ax, X, fit) if linear else []
        if outcome.witness is not None:
            marks += draw_common(ax, X[outcome.witness.rows], outcome.witness)
        if outcome.pair:
            moved = X[list(outcome.pair)].T
            marks += ax.plot(*moved, "s", ms=23, mfc="none", mec=style.RED, mew=1.5, gid="pair")
        return marks

    def _paint_slackness(self, fit: Fit | None) -> list[Artist]:
        self._largest.set_text("")
        if fit is None or not fit.alpha.max() > 0:
            return []
        ax, svm, largest = self.slackness, fit.problem.instance, fit.alpha.max()
        self._largest.set_text(f"max α = {number(largest, 4)}")
        points = np.column_stack(
            [np.clip(svm.y * fit.scores, LOWEST, HIGHEST), fit.alpha / largest]
        )
        allowed = draw_allowed(ax, svm.penalty, svm.costs[0] / largest)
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
            verdict.set(text=word, color=colour)
