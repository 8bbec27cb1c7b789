"""Time the explorer's updates at 50 points, and the plots of a million rows, drawing included.

Run from the checkout: python -m benchmarks.pictures [explorer] [plots]
"""

import gc
import sys
from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import svmqp
from benchmarks.measure import seconds
from svmqp import plots
from svmqp.core.arithmetic import Vector
from svmqp.pipeline.solution import Solution
from svmqp.teach.explorer import Explorer

UPDATES = 30


def blobs(n: int, d: int, distance: float) -> tuple[Vector, Vector]:
    """Return two round classes whose centres are `distance` from the origin."""
    random = np.random.default_rng(0)
    y = np.resize([1, -1], n)
    return random.normal(size=(n, d)) + y[:, None] * distance / np.sqrt(d), y


def drag(explorer: Explorer) -> list[float]:
    """Drag a point in a circle by mouse events, and return the milliseconds of each update."""
    canvas = explorer.figure.canvas
    canvas.draw()
    start = explorer.panels.plane.transData.transform(explorer.board.X[0])
    canvas.callbacks.process(
        "button_press_event", MouseEvent("button_press_event", canvas, *start, 1)
    )
    gc.collect()  # The earlier cases' figures are not this one's cost.
    times = []
    for angle in np.linspace(0, 2 * np.pi, UPDATES):
        place = start + 25 * np.array([np.cos(angle), np.sin(angle)])
        event = MouseEvent("motion_notify_event", canvas, *place)
        # With no window, this draws at once.
        times.append(1000 * seconds(partial(canvas.callbacks.process, event.name, event)))
    return times


def time_explorer() -> None:
    """Print the time of an update, for each kind of problem and each solver."""
    cases = {
        "hard margin": (3.5, {}),
        "not separable": (0.7, {}),
        "C = 1": (1.0, {"C": 1}),
        "C = 1000": (1.0, {"C": 1000}),
        "poly, C = 1": (1.0, {"C": 1, "kernel": "poly", "coef0": 1}),
        "rbf, C = 1": (1.0, {"C": 1, "kernel": "rbf"}),
        "rbf, hard margin": (1.0, {"kernel": "rbf"}),
        "poly, not separable": (0.3, {"kernel": "poly", "coef0": 1}),
    }
    print(f"Milliseconds per update: median (worst) of {UPDATES}")
    for name, (distance, settings) in cases.items():
        cells = []
        for solver in ("auto", "smo", "clarabel", "osqp"):
            explorer = svmqp.explore(*blobs(50, 2, distance), solver=solver, show=False, **settings)
            times = drag(explorer)
            cells.append(f"{solver} {np.median(times):4.0f} ({max(times):4.0f})")
        print(f"{name:20}", *cells, explorer.board.outcome.headline, sep="  ", flush=True)


def draw(plot: Callable[..., object], solution: Solution) -> None:
    """Plot on a new figure, and render it."""
    canvas = FigureCanvasAgg(Figure(layout="compressed"))
    plot(solution, ax=canvas.figure.add_subplot())
    canvas.draw()


def time_plots() -> None:
    """Print the seconds that each plot of a million rows takes."""
    for d in (2, 20):
        solution = svmqp.solve(svmqp.SVMProblem(*blobs(1_000_000, d, 1.5), C=1))
        for plot in (plots.plot_boundary, plots.plot_slackness, plots.plot_hulls):
            taken = seconds(partial(draw, plot, solution))
            print(f"1,000,000 × {d:2}  {plot.__name__:15} {taken:.2f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["explorer", "plots"]:
        {"explorer": time_explorer, "plots": time_plots}[part]()
