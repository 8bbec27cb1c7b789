"""`explore`: move points by hand, and watch the primal and the dual follow."""

from typing import Any

import numpy as np

from svmqp.core.machines import SVMProblem
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.extras import require_extra

require_extra(__name__)

from matplotlib.artist import Artist  # noqa: E402
from matplotlib.backend_bases import MouseButton  # noqa: E402

from svmqp.teach.explorer_board import Board  # noqa: E402
from svmqp.teach.explorer_controls import ADDS, FLIP, REMOVE, Controls  # noqa: E402
from svmqp.teach.explorer_figure import LiveFigure, hidden_figure, shown_figure  # noqa: E402
from svmqp.teach.explorer_panels import Panels  # noqa: E402

POSITIVES = [(1.0, 1.5), (2.5, 0.0), (2.0, 3.0), (3.5, 1.5), (0.5, 3.0), (2.3, 1.6)]
NEGATIVES = [(-1.5, 0.5), (0.0, -1.5), (-3.0, -0.5), (-1.0, -3.0), (-2.8, -2.4), (-1.6, -1.3)]
# A click this near a point, in inches, is on it.
NEAR = 0.1


class Explorer:
    """A running explorer.

    Attributes
    ----------
    board
        The points `X` and `y`, the `problem` that they make, and its `outcome`.
    figure, panels, controls
        The matplotlib figure, its axes and its widgets.
    """

    def __init__(self, figure: LiveFigure, board: Board, first: SVMProblem) -> None:
        self.figure, self.board = figure, board
        self.panels = Panels(figure, first, board.X)
        self.controls = Controls(figure, board)
        self._held: int | None = None
        figure.paint = self._paint
        figure.canvas.mpl_connect("button_press_event", self._press)
        figure.canvas.mpl_connect("motion_notify_event", self._drag)
        figure.canvas.mpl_connect("button_release_event", self._release)
        figure.canvas.mpl_connect("figure_leave_event", self._leave)

    def __repr__(self) -> str:
        return f"<Explorer: {len(self.board.y):,} points>"

    def _paint(self) -> list[Artist]:
        return self.panels.paint(self.board) + self.controls.moving()

    def _press(self, event: Any) -> None:
        self._held = None
        if event.inaxes is not self.panels.plane or self.figure.canvas.widgetlock.locked():
            return
        row, tool = self._nearest(event), self.controls.tool.value_selected
        if event.button == MouseButton.RIGHT or tool == REMOVE:
            if row is not None:
                self.board.remove(row)
        elif tool == FLIP:
            if row is not None:
                self.board.flip(row)
        elif event.button == MouseButton.LEFT:
            place = np.array([event.xdata, event.ydata])
            self._held = self.board.add(place, ADDS[tool]) if row is None else row
        self.figure.canvas.draw_idle()

    def _drag(self, event: Any) -> None:
        if self._held is None or self._held >= len(self.board.y):
            return
        plane = self.panels.plane
        place = plane.transData.inverted().transform((event.x, event.y))
        self.board.move(self._held, np.clip(place, plane.viewLim.min, plane.viewLim.max))
        self.figure.canvas.draw_idle()

    def _release(self, _: Any) -> None:
        self._held = None

    def _leave(self, event: Any) -> None:
        """A browser does not report a release outside the figure, so leaving it lets go."""
        self._release(event)
        self.controls.let_go()

    def _nearest(self, event: Any) -> int | None:
        pixels = self.panels.plane.transData.transform(self.board.X)
        distances = np.hypot(*(pixels - (event.x, event.y)).T)
        near = len(distances) and distances.min() <= NEAR * self.figure.dpi
        return int(distances.argmin()) if near else None


def explore(
    X: Any = None, y: Any = None, *, solver: str = "auto", show: bool = True, **settings: Any
) -> Explorer:
    """Open the explorer, in a window or in Jupyter.

    Add, drag, flip and remove points, change C, the kernel and the solver, or step through SMO.
    The verdict of `verify`, the plane, the hulls, α and the KKT table follow. In a script this
    returns when the window is closed.

    Parameters
    ----------
    X, y
        Points with two features and their labels, or an `SVMProblem` alone. They are copied. The
        default is a dozen separable points.
    solver
        The solver to start with.
    show
        False builds the explorer with no display, as for `explorer.figure.savefig`.
    **settings
        `SVMProblem`'s, such as `C` and `kernel`.

    Examples
    --------
    >>> explorer = explore([[3, 3], [4, 3], [1, 1]], [1, 1, -1], show=False)
    >>> explorer.board.outcome.headline
    'VERIFIED'
    >>> row = explorer.board.add([3.5, 3], -1)
    >>> explorer.board.outcome.witness.point
    array([3.5, 3. ])
    """
    problem = _first_problem(X, y, settings)
    board = Board(problem, solver)
    if not show:
        return Explorer(hidden_figure(), board, problem)
    figure, display = shown_figure()
    explorer = Explorer(figure, board, problem)
    display()
    return explorer


def _first_problem(X: Any, y: Any, settings: dict[str, Any]) -> SVMProblem:
    if isinstance(X, SVMProblem):
        if y is not None or settings:
            raise InputError("A problem has its own labels and settings. Give it alone.")
        return X
    if isinstance(X, Problem):
        raise InputError("The explorer takes the two-class SVMProblem. Draw others with plot.")
    if (X is None) != (y is None):
        raise InputError("Give both X and y, or an SVMProblem, or neither.")
    if X is None:
        X, y = POSITIVES + NEGATIVES, [1] * len(POSITIVES) + [-1] * len(NEGATIVES)
    return SVMProblem(X, y, **settings)
