"""The explorer's buttons and slider."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.widgets import Button, CheckButtons, RadioButtons, Slider

from svmqp.plots.style import BLUE, LITERAL
from svmqp.render import number
from svmqp.solvers.registry import is_installed
from svmqp.teach.explorer_board import KERNELS, Board
from svmqp.teach.explorer_figure import box, spot

# What a click on the plane does.
ADDS, FLIP, REMOVE = {"add +1": 1, "add −1": -1}, "flip label", "remove"
OTHER_SOLVERS = ("clarabel", "osqp", "ecos", "scs")
MOST_SOLVERS = 6
HARD, RAW = "hard margin (no C)", "no polish"
# The slider's range, as powers of ten.
LOWEST_C, HIGHEST_C = -3, 3
# The height of a choice in a list, and the top of the strip with the slider, in pixels.
LINE, STRIP = 18, 478
FACE = "#eeeeee"


class Controls:
    """The widgets. Each one changes the board, and asks for a new frame."""

    def __init__(self, figure: Figure, board: Board) -> None:
        self._figure, self._board = figure, board
        now = board.settings
        self.tool = self._radio(86, "A click will", [*ADDS, FLIP, REMOVE], "add +1")
        self.kernel = self._radio(196, "Kernel", list(KERNELS), now["kernel"])
        self.solver = self._radio(324, "Solver", _solvers(now["solver"]), now["solver"])
        self.kernel.on_clicked(self._then_draw(lambda name: board.set(kernel=name)))
        self.solver.on_clicked(self._then_draw(lambda name: board.set(solver=name)))
        self.tool.on_clicked(self._then_draw(lambda _: None))
        self._add_cost(now["C"])
        actions: dict[str, Callable[[], None]] = {
            "SMO step": board.step,
            "10 steps": lambda: board.step(10),
            "Solve": board.forget,
            "Clear": lambda: board.remove(slice(None)),
        }
        self.buttons = {
            name: self._button(526 + 82 * place, name, action)
            for place, (name, action) in enumerate(actions.items())
        }

    def let_go(self) -> None:
        """End any press on the slider or on a button, without its release."""
        canvas = self._figure.canvas
        self.C.drag_active = False
        if canvas.mouse_grabber is not None:
            canvas.release_mouse(canvas.mouse_grabber)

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

    def _bare_axes(self, left: float, top: float, width: float, height: float) -> Axes:
        return self._figure.add_axes(box(left, top, width, height), frame_on=False)

    def _radio(self, top: float, title: str, labels: Sequence[str], chosen: str) -> RadioButtons:
        ax = self._bare_axes(0, top - 4, 100, LINE * (len(labels) + 1))
        self._figure.text(*spot(10, top), title, weight="bold", size=9)
        radio = RadioButtons(ax, labels, labels.index(chosen), BLUE, useblit=False)
        for label in radio.labels:
            label.set(fontsize=9, **LITERAL)
        radio.drawon = False
        return radio

    def _add_cost(self, C: float | None) -> None:
        power = 0.0 if C is None else math.log10(C)
        low, high = min(LOWEST_C, power), max(HIGHEST_C, power)
        ax = self._bare_axes(32, STRIP + 8, 230, 22)
        self.C = Slider(ax, "C ", low, high, valinit=power, initcolor="none", color=BLUE)
        ax = self._bare_axes(320, STRIP - 8, 190, 52)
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

    def _button(self, left: float, label: str, action: Callable[[], None]) -> Button:
        ax = self._figure.add_axes(box(left, STRIP + 5, 76, 28))
        button = Button(ax, label, color=FACE, hovercolor=FACE, useblit=False)
        button.on_clicked(self._then_draw(lambda _: action()))
        button.label.set_fontsize(9)
        button.drawon = False
        return button


def _solvers(chosen: str) -> list[str]:
    names = ["auto", "smo", *filter(is_installed, OTHER_SOLVERS)][:MOST_SOLVERS]
    return names if chosen in names else [*names[: MOST_SOLVERS - 1], chosen]
