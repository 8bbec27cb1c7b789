"""A figure that redraws quickly, and the window or notebook cell that it is shown in."""

import sys
from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib import pyplot
from matplotlib.artist import Artist
from matplotlib.backend_bases import FigureManagerBase, RendererBase
from matplotlib.backends.backend_agg import FigureCanvasAgg, RendererAgg
from matplotlib.figure import Figure

from svmqp.errors import SVMQPError, require

# The size in pixels, which fits JupyterLab beside its file list on a screen of 1366 × 768.
WIDTH, HEIGHT, DPI = 860, 520, 100
INCHES = (WIDTH / DPI, HEIGHT / DPI)
STYLE: dict[str, Any] = {"figsize": INCHES, "dpi": DPI, "layout": "none", "facecolor": "white"}
NO_DISPLAY = (
    "The explorer needs a display, and matplotlib could not open a window. Run it on a desktop "
    "with Tk or Qt installed and MPLBACKEND unset, or over ssh -X, or call svmqp.explore() in "
    "Jupyter (make lab). For still pictures, use svmqp verify --report out.html."
)


class NoDisplayError(SVMQPError):
    """There is neither a screen nor a notebook to show the explorer in."""


def spot(left: float, top: float) -> tuple[float, float]:
    """Turn pixels from the top left corner, at the first size, into fractions of the figure."""
    return left / WIDTH, 1 - top / HEIGHT


def box(left: float, top: float, width: float, height: float) -> tuple[float, float, float, float]:
    """Do the same for a rectangle."""
    return *spot(left, top + height), width / WIDTH, height / HEIGHT


class LiveFigure(Figure):
    """A figure that keeps the pixels of its still parts, and draws only the rest for each frame.

    `paint` brings the moving artists up to date and returns them. It is called when a frame is
    drawn, so a burst of mouse events costs one solve. Unlike a canvas's own blitting, this also
    works in a browser.
    """

    paint: Callable[[], list[Artist]] = list
    _still: Any = None
    _state: Any = None

    def zoom_to_fit(self, _: object = None) -> None:
        """Scale the text with the window, so that nothing is cut off at any size."""
        pixels = np.floor(self.bbox.size)
        dpi = float(min(pixels / INCHES))
        if dpi >= DPI / 4:
            # Setting `dpi` itself would resize the window that the user is dragging.
            self._set_dpi(dpi, forward=False)  # type: ignore[attr-defined]
            # Half a pixel more, because a canvas rounds its size down.
            self.set_size_inches(tuple((pixels + 0.5) / dpi), forward=False)

    def draw(self, renderer: RendererBase) -> None:
        moving = self.paint()
        if not isinstance(renderer, RendererAgg) or self.canvas.is_saving():
            super().draw(renderer)
            return
        state = (self.dpi, self.bbox.bounds, [(*ax.viewLim.bounds,) for ax in self.axes])
        if state == self._state:
            renderer.restore_region(self._still)
        else:
            for artist in moving:
                artist.set_visible(False)
            super().draw(renderer)
            for artist in moving:
                artist.set_visible(True)
            self._still, self._state = renderer.copy_from_bbox(self.bbox), state
        for artist in sorted(moving, key=Artist.get_zorder):
            artist.draw(renderer)
        self.stale = False


def hidden_figure() -> LiveFigure:
    """Return a figure that is shown nowhere."""
    figure = LiveFigure(**STYLE)
    FigureCanvasAgg(figure)
    return figure


def shown_figure() -> tuple[LiveFigure, Callable[[], None]]:
    """Return a figure in a window or a notebook, and the function that shows it."""
    figure = _window()
    if figure is not None:
        return _attached(figure), pyplot.show
    if not _in_notebook():
        raise NoDisplayError(NO_DISPLAY)
    require("ipympl", extra="lab", purpose="The explorer in Jupyter")
    backend = pyplot.get_backend()
    from ipympl.backend_nbagg import Canvas, FigureManager  # type: ignore[import-untyped]
    from IPython.display import display

    # Importing ipympl makes it the backend, which would change the notebook's other plots.
    pyplot.switch_backend(backend)
    figure = LiveFigure(**STYLE)
    canvas = Canvas(figure)
    FigureManager(canvas, 0)
    canvas.header_visible = canvas.footer_visible = canvas.toolbar_visible = False
    return _attached(figure), lambda: display(canvas)


def _attached(figure: LiveFigure) -> LiveFigure:
    figure.canvas.mpl_connect("resize_event", figure.zoom_to_fit)
    # A browser follows the two clicks of a double click with a third press, which it never ends.
    figure.canvas.handle_dblclick = lambda _: None  # type: ignore[attr-defined]
    return figure


def _window() -> LiveFigure | None:
    try:
        figure = pyplot.figure(FigureClass=LiveFigure, **STYLE)
    except ImportError:
        return None
    manager = figure.canvas.manager
    if manager is None or type(manager) is FigureManagerBase:
        pyplot.close(figure)
        return None
    assert isinstance(figure, LiveFigure)
    manager.set_window_title("svmqp explorer")
    # In interactive mode pyplot would ask for a new frame whenever `paint` touches an artist.
    figure.stale_callback = None
    return figure


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")
