"""How the answer changes with C, or with ν."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp.core.arithmetic import Vector
from svmqp.core.inputs import read_scalar
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.pipeline.describing import nu_shares
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve
from svmqp.plots import style
from svmqp.plots.fit import require_problem
from svmqp.restating import restated

# The most rows whose α is drawn, and the most entries of w.
MOST_ROWS, MOST_WEIGHTS = 40, 6
# A multiplier this close to its C, relatively, is counted as at the bound.
AT_BOUND = 1e-9
# In a title, this stands for the parameter that is varied.
GROWING = "{parameter}"
BOUND: dict[str, Any] = {"color": style.GREY, "linewidth": 5, "alpha": 0.35, "zorder": 1}
LINES = [
    (style.BLUE, "-"),
    (style.ORANGE, "--"),
    (style.GREEN, "-."),
    (style.RED, ":"),
    (style.PURPLE, "-"),
    (style.SKY, "--"),
]

Drawn = tuple[str, str, list[Artist]]
Path = dict[float, Solution]


def plot_path(
    problem: Problem,
    Cs: Iterable[float] | None = None,
    *,
    nus: Iterable[float] | None = None,
    show: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Solve the problem at each C or each ν, and draw how the certified answer changes.

    Parameters
    ----------
    Cs
        By default 31 values from 0.001 to 100, or 6 of them above 5,000 rows.
    nus
        In place of `Cs`, and the default if the machine has a ν: 20 even steps to the largest.
    show
        "alpha" for each row's multiplier, "support" for how many rows there are of each kind,
        "shares" for the two that ν bounds, "w" for the largest weights, or "margin". The default
        is "shares" if there is a ν, and otherwise "alpha" for up to 40 rows, or else "support".

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> plot_path(problem, [0.125, 1], show="w").lines[0].get_ydata().round(9)
    array([0.25, 0.5 ])
    """
    problem = require_problem(problem)
    show = _drawable(problem, show)
    name, values = _varied(problem, {"C": Cs, "nu": nus})
    path, note = _solved(problem, name, values)
    ax, symbol = style.axes_for(ax), "C" if name == "C" else "ν"
    ax.set_xscale("log" if name == "C" else "linear")
    title, label, keys = _DRAWERS[show](ax, path)
    return style.finish(ax, title.replace(GROWING, symbol), (symbol, label), keys, note)


def _drawable(problem: Problem, show: str | None) -> str:
    show = show or ("shares" if problem.nu else "alpha" if problem.n <= MOST_ROWS else "support")
    if show not in _DRAWERS:
        raise InputError(f"show must be one of {', '.join(_DRAWERS)}, not {show!r}.")
    lacking = {
        "w": (problem.kernel.name != "linear", "Under a kernel, w has no entries to draw"),
        "margin": (problem.classes is None, "Only two classes have a margin between them"),
        "shares": (not problem.nu, "This machine has no ν to bound the shares"),
    }
    if show in lacking and lacking[show][0]:
        others = [name for name in _DRAWERS if name not in lacking or not lacking[name][0]]
        raise InputError(f"{lacking[show][1]}. Let show be one of {', '.join(others)}.")
    return show


def _varied(problem: Problem, given: dict[str, Any]) -> tuple[str, list[float]]:
    """Return the parameter to vary, and its values in order."""
    name, *others = [k for k, v in given.items() if v is not None] or ["nu" if problem.nu else "C"]
    if others or name not in problem.parameters:
        own = " or ".join(f"{each}s" for each in given if each in problem.parameters)
        raise InputError(f"Vary one parameter that this machine has: give {own}, and no other.")
    values, many = given[name], problem.n <= 5000
    if values is None and name == "C":
        values = np.logspace(-3, 2, 31 if many else 6)
    elif values is None:
        values = np.linspace(0, float(problem.largest_nu), 21 if many else 7)[1:]
    if not (ordered := sorted({float(read_scalar(value, name)) for value in values})):
        raise InputError(f"{name}s is empty. Give the values of {name} to solve for.")
    return name, ordered


def _solved(problem: Problem, name: str, values: list[float]) -> tuple[Path, str]:
    path, failure = {}, None
    for value in values:
        try:
            path[value] = solve(restated(problem, **{name: value}))
        except NotCertifiedError as error:
            failure = error
    if failure is not None and not path:
        raise failure
    note = f"{len(values) - len(path)} of {len(values)} values were not verified and are left out"
    return path, "" if failure is None else note


def _multipliers(solution: Solution) -> Vector:
    """Return each input row's α, or its α* if that is more."""
    return np.asarray(np.atleast_2d(solution.alpha).max(axis=0))


def _draw_alpha(ax: Axes, path: Path) -> Drawn:
    problem, places = path[min(path)].problem, list(path)
    alpha = np.array(list(map(_multipliers, path.values())))
    used, labelled = np.flatnonzero(alpha.any(axis=0)), problem.classes is not None
    rows = used[np.linspace(0, len(used) - 1, min(len(used), MOST_ROWS)).astype(int)]
    for row in rows:
        sign = int(problem.y[row]) if labelled else 1
        colour, marker = style.COLOURS[sign], style.MARKERS[sign]
        ax.plot(places, alpha[:, row], color=colour, marker=marker, ms=3, lw=1)
    keys: list[Artist] = style.class_keys(problem) if labelled else [style.key("a row", style.BLUE)]
    if problem.C and problem.row_loss.capped and (problem.statement.costs == problem.C).all():
        caps = [float(solution.problem.C) for solution in path.values()]
        keys += ax.plot(places, caps, label="the bound α = C", **BOUND)
    if len(used):
        # Linear below the smallest multiplier's decade, so that zero has a place on the axis.
        floor = 10 ** np.floor(np.log10(max(alpha[alpha > 0].min(), alpha[0].max() / 100)))
        ax.set_yscale("symlog", linthresh=floor, linscale=0.6)
        ax.set_ylim(-0.2 * floor, 3 * alpha.max())
    some = f" ({len(rows)} of {len(used):,} rows)" * (len(rows) < len(used))
    label = "αᵢ or αᵢ*" if problem.kind.tube else "αᵢ"
    return f"The multipliers as {GROWING} grows{some}", label, keys


def _draw_support(ax: Axes, path: Path) -> Drawn:
    counts = []
    for solution in path.values():
        problem, used = solution.problem, len(solution.support)
        alpha, capped = problem.counted(_multipliers(solution)), problem.row_loss.capped
        bound = np.count_nonzero(alpha >= (1 - AT_BOUND) * problem.statement.costs) * capped
        counts.append((len(alpha) - used, used - bound, bound))
    cap = "C" if problem.C else "s"
    names = ["α = 0", f"0 < α < {cap}", f"α = {cap}"] if capped else ["α = 0", "α > 0"]
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    series = dict(zip(names, np.array(counts).T, strict=False))
    return f"The kinds of row as {GROWING} grows", "rows", _lines(ax, path, series)


def _draw_shares(ax: Axes, path: Path) -> Drawn:
    shares = list(map(nu_shares, path.values()))
    keys = _lines(ax, path, {name: np.array([each[name] for each in shares]) for name in shares[0]})
    nus = [float(solution.problem.nu) for solution in path.values()]
    keys += ax.plot(list(path), nus, label="ν", **BOUND)
    return "ν lies between two shares", "share of the weight", keys


def _draw_w(ax: Axes, path: Path) -> Drawn:
    problem = path[min(path)].problem
    w = np.array([solution.w for solution in path.values()])
    columns = np.sort(np.argsort(-abs(w).max(axis=0))[:MOST_WEIGHTS])
    keys = _lines(ax, path, {j: w[:, j] for j in columns})
    for line, j in zip(keys, columns, strict=True):
        line.set_label(f"w[{style.feature_name(problem, j)}]")
    some = f" (the {MOST_WEIGHTS} largest of {problem.d:,})" * (problem.d > MOST_WEIGHTS)
    return f"The weights as {GROWING} grows{some}", "wⱼ", keys


def _draw_margin(ax: Axes, path: Path) -> Drawn:
    widths = np.array([solution.margin for solution in path.values()])
    keys = _lines(ax, path, {"2ρ/‖w‖" if path[min(path)].problem.nu else "2/‖w‖": widths})
    if (np.isfinite(widths) & (widths > 0)).any():
        ax.set_yscale("log")
    return f"The margin as {GROWING} grows", "width of the margin", keys


def _lines(ax: Axes, path: Path, series: dict[str, np.ndarray]) -> list[Artist]:
    return [
        ax.plot(list(path), values, color=colour, linestyle=dashes, marker=".", label=name)[0]
        for (name, values), (colour, dashes) in zip(series.items(), LINES, strict=False)
    ]


_DRAWERS: dict[str, Callable[[Axes, Path], Drawn]] = {
    "alpha": _draw_alpha,
    "support": _draw_support,
    "shares": _draw_shares,
    "w": _draw_w,
    "margin": _draw_margin,
}
