"""How the answer changes with C."""

from collections.abc import Callable, Iterable

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from svmqp.core.arithmetic import floats
from svmqp.core.inputs import read_scalar
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve
from svmqp.plots import style
from svmqp.plots.fit import require_problem
from svmqp.restating import restated

# The most rows whose α is drawn, and the most entries of w.
MOST_ROWS, MOST_WEIGHTS = 40, 6
# A multiplier this close to its C, relatively, is counted as at the bound.
AT_BOUND = 1e-9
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
    show: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Solve the problem at each C, and draw how the certified answer changes.

    Parameters
    ----------
    Cs
        By default 31 values from 0.001 to 100, or 6 of them above 5,000 rows.
    show
        "alpha" for each row's multiplier, "support" for how many rows there are of each kind,
        "w" for the largest weights, or "margin". The default is "alpha" for up to 40 rows, and
        "support" for more.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> from svmqp import Problem
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> plot_path(problem, [0.125, 1], show="w").lines[0].get_ydata().round(9)
    array([0.25, 0.5 ])
    """
    problem = require_problem(problem)
    show = show or ("alpha" if problem.n <= MOST_ROWS else "support")
    if show not in _DRAWERS:
        raise InputError(f"show must be one of {', '.join(_DRAWERS)}, not {show!r}.")
    if show == "w" and problem.kernel.name != "linear":
        raise InputError('Under a kernel, w has no entries to draw. Use show="margin".')
    given = np.logspace(-3, 2, 31 if problem.n <= 5000 else 6) if Cs is None else Cs
    path, note = _solved(problem, sorted({float(read_scalar(C, "C")) for C in given}))
    ax = style.axes_for(ax)
    ax.set_xscale("log")
    title, label, keys = _DRAWERS[show](ax, path)
    return style.finish(ax, title, ("C", label), keys, note)


def _solved(problem: Problem, Cs: list[float]) -> tuple[Path, str]:
    if not Cs:
        raise InputError("Cs is empty. Give the values of C to solve for.")
    path, failure = {}, None
    for C in Cs:
        try:
            path[C] = solve(restated(problem, C=C))
        except NotCertifiedError as error:
            failure = error
    if failure is not None and not path:
        raise failure
    missing = len(Cs) - len(path)
    return path, f"{missing} of {len(Cs)} values were not verified and are left out" * (missing > 0)


def _draw_alpha(ax: Axes, path: Path) -> Drawn:
    problem, Cs = path[min(path)].problem, list(path)
    alpha = np.array([solution.alpha for solution in path.values()])
    used = np.flatnonzero(alpha.any(axis=0))
    rows = used[np.linspace(0, len(used) - 1, min(len(used), MOST_ROWS)).astype(int)]
    for row in rows:
        sign = int(problem.y[row])
        ax.plot(
            Cs, alpha[:, row], color=style.COLOURS[sign], marker=style.MARKERS[sign], ms=3, lw=1
        )
    keys = style.class_keys(problem)
    if problem.penalty == "hinge" and (problem.instance.costs == Cs[0]).all():
        keys += ax.plot(
            Cs, Cs, color=style.GREY, lw=5, alpha=0.35, zorder=1, label="the bound α = C"
        )
    # Linear below the smallest multiplier's decade, so that zero has a place on the axis.
    floor = 10 ** np.floor(np.log10(max(alpha[alpha > 0].min(), alpha[0].max() / 100)))
    ax.set_yscale("symlog", linthresh=floor, linscale=0.6)
    ax.set_ylim(-0.2 * floor, 3 * alpha.max())
    some = f" ({len(rows)} of {len(used):,} rows)" * (len(rows) < len(used))
    return f"The multipliers as C grows{some}", "αᵢ", keys


def _draw_support(ax: Axes, path: Path) -> Drawn:
    counts = []
    for solution in path.values():
        svm, alpha = solution.problem.instance, floats(solution.answer.alpha)
        bound = np.count_nonzero(alpha >= (1 - AT_BOUND) * svm.costs) * (svm.penalty == "hinge")
        counts.append((svm.n - len(solution.support), len(solution.support) - bound, bound))
    names = ["α = 0", "0 < α < C", "α = C"] if svm.penalty == "hinge" else ["α = 0", "α > 0"]
    ax.yaxis.set_major_locator(MaxNLocator("auto", integer=True))
    series = dict(zip(names, np.array(counts).T, strict=False))
    return "The kinds of row as C grows", "rows", _lines(ax, path, series)


def _draw_w(ax: Axes, path: Path) -> Drawn:
    problem = path[min(path)].problem
    w = np.array([solution.w for solution in path.values()])
    columns = np.sort(np.argsort(-abs(w).max(axis=0))[:MOST_WEIGHTS])
    keys = _lines(ax, path, {j: w[:, j] for j in columns})
    for line, j in zip(keys, columns, strict=True):
        line.set_label(f"w[{style.feature_name(problem, j)}]")
    some = f" (the {MOST_WEIGHTS} largest of {problem.d:,})" * (problem.d > MOST_WEIGHTS)
    return f"The weights as C grows{some}", "wⱼ", keys


def _draw_margin(ax: Axes, path: Path) -> Drawn:
    widths = np.array([solution.margin for solution in path.values()])
    keys = _lines(ax, path, {"2/‖w‖": widths})
    if np.isfinite(widths).any():
        ax.set_yscale("log")
    return "The margin as C grows", "width of the margin", keys


def _lines(ax: Axes, path: Path, series: dict[str, np.ndarray]) -> list[Artist]:
    return [
        ax.plot(list(path), values, color=colour, linestyle=dashes, marker=".", label=name)[0]
        for (name, values), (colour, dashes) in zip(series.items(), LINES, strict=False)
    ]


_DRAWERS: dict[str, Callable[[Axes, Path], Drawn]] = {
    "alpha": _draw_alpha,
    "support": _draw_support,
    "w": _draw_w,
    "margin": _draw_margin,
}
