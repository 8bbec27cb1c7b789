"""The explorer's buttons and slider."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.widgets import Button, CheckButtons, RadioButtons, Slider

from svmqp.display import number
from svmqp.plots.style import BLUE, LITERAL
from svmqp.solvers.registry import is_installed
from svmqp.teach.explorer_board import KERNELS, Board

# What a click on the plane does: the class that it adds, or None to remove a point.
TOOLS = {"add +1": 1, "add −1": -1, "remove": None}
OTHER_SOLVERS = ("clarabel", "osqp", "ecos", "scs")
MOST_SOLVERS = 6
HARD, RAW = "hard margin (no C)", "no polish (for a named solver)"
# The slider's range, as powers of ten.
LOWEST_C, HIGHEST_C = -3, 3
BOTTOM, HEIGHT = 0.015, 0.165
FACE = "#eeeeee"


class Controls:
    """The widgets. Each one changes the board, and asks for a new frame."""

    def __init__(self, figure: Figure, board: Board) -> None:
        self._figure, self._board = figure, board
        now = board.settings
        self.tool = self._radio(0.02, "A click will", list(TOOLS), "add +1")
        self.kernel = self._radio(0.14, "Kernel", list(KERNELS), now["kernel"])
        self.solver = self._radio(0.26, "Solver", _solvers(now["solver"]), now["solver"])
        self.kernel.on_clicked(self._then_draw(lambda name: board.set(kernel=name)))
        self.solver.on_clicked(self._then_draw(lambda name: board.set(solver=name)))
        self.tool.on_clicked(self._then_draw(lambda _: None))
        self._add_cost(now["C"])
        self.buttons = {
            "SMO step": self._button(0.74, 1, "SMO step", board.step),
            "10 steps": self._button(0.865, 1, "10 steps", lambda: board.step(10)),
            "Solve": self._button(0.74, 0, "Solve", board.forget),
            "Clear": self._button(0.865, 0, "Clear", lambda: board.remove(slice(None))),
        }

    def moving(self) -> list[Artist]:
        """Return the parts of the widgets that change when they are used."""
        self.C.valtext.set_text(
            number(self._board.settings["C"] or math.inf, 3).replace("inf", "∞")
        )
        slider = self.C.ax
        ticks = [self.tool, self.kernel, self.solver, self.switches]
        dots = [each for widget in ticks for each in widget.ax.collections]
        return [*dots, *slider.patches, *slider.lines, self.C.valtext]

    def _then_draw(self, action: Callable[[Any], None]) -> Callable[[Any], None]:
        def handle(value: Any) -> None:
            action(value)
            self._figure.canvas.draw_idle()

        return handle

    def _bare_axes(self, *box: float) -> Axes:
        left, bottom, width, height = box
        ax = self._figure.add_axes((left, bottom, width, height))
        ax.set_frame_on(False)
        return ax

    def _radio(self, left: float, title: str, labels: Sequence[str], chosen: str) -> RadioButtons:
        height = HEIGHT * (len(labels) + 1) / (MOST_SOLVERS + 1)
        ax = self._bare_axes(left, BOTTOM + HEIGHT - height, 0.115, height)
        self._figure.text(left + 0.008, BOTTOM + HEIGHT - 0.003, title, weight="bold", size=9.5)
        radio = RadioButtons(ax, labels, labels.index(chosen), BLUE, useblit=False)
        for label in radio.labels:
            label.set(fontsize=9, **LITERAL)
        radio.drawon = False
        return radio

    def _add_cost(self, C: float | None) -> None:
        power = 0.0 if C is None else math.log10(C)
        low, high = min(LOWEST_C, power), max(HIGHEST_C, power)
        ax = self._bare_axes(0.425, 0.135, 0.225, 0.04)
        self.C = Slider(ax, "C ", low, high, valinit=power, initcolor="none", color=BLUE)
        ax = self._bare_axes(0.375, 0.03, 0.3, 0.1)
        self.switches = CheckButtons(ax, [HARD, RAW], [C is None, False], useblit=False)
        self.switches.set_label_props({"fontsize": [9]})
        self.switches.drawon = False
        self.C.on_changed(self._then_draw(self._slide))
        self.switches.on_clicked(self._then_draw(self._switch))

    def _slide(self, power: float) -> None:
        if self.switches.get_status()[0]:
            self.switches.set_active(0)
        self._board.set(C=float(10**power))

    def _switch(self, _: str) -> None:
        hard, raw = self.switches.get_status()
        self._board.set(C=None if hard else float(10**self.C.val), raw=raw)

    def _button(self, left: float, row: int, label: str, action: Callable[[], None]) -> Button:
        ax = self._figure.add_axes((left, 0.04 + 0.07 * row, 0.115, 0.055))
        button = Button(ax, label, color=FACE, hovercolor=FACE, useblit=False)
        button.on_clicked(self._then_draw(lambda _: action()))
        button.drawon = False
        return button


def _solvers(chosen: str) -> list[str]:
    names = ["auto", "smo", *filter(is_installed, OTHER_SOLVERS)][:MOST_SOLVERS]
    return names if chosen in names else [*names[: MOST_SOLVERS - 1], chosen]
