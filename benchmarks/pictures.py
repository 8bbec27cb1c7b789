"""Time the explorer's updates at 50 points, and the plots of a million rows, drawing included.

Run from the checkout: python -m benchmarks.pictures [explorer] [plots]
"""

import gc
import sys
import time

import numpy as np
from matplotlib.backend_bases import MouseEvent
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import svmqp
from svmqp import plots

UPDATES = 30


def blobs(n, d, distance):
    random = np.random.default_rng(0)
    y = np.resize([1, -1], n)
    return random.normal(size=(n, d)) + y[:, None] * distance / np.sqrt(d), y


def drag(explorer):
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
        began = time.perf_counter()
        canvas.callbacks.process(event.name, event)  # With no window, this draws at once.
        times.append(1000 * (time.perf_counter() - began))
    return times


def time_explorer():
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


def time_plots():
    for d in (2, 20):
        solution = svmqp.solve(svmqp.SVMProblem(*blobs(1_000_000, d, 1.5), C=1))
        for plot in (plots.plot_boundary, plots.plot_slackness, plots.plot_hulls):
            began = time.perf_counter()
            canvas = FigureCanvasAgg(Figure(layout="compressed"))
            plot(solution, ax=canvas.figure.add_subplot())
            canvas.draw()
            print(f"1,000,000 × {d:2}  {plot.__name__:15} {time.perf_counter() - began:.2f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["explorer", "plots"]:
        {"explorer": time_explorer, "plots": time_plots}[part]()
