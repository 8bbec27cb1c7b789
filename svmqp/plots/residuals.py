"""Errors on a log scale: each solver's gap, and each requirement of a certificate."""

from collections.abc import Sequence

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from svmqp.check.certificate import Certificate
from svmqp.comparing.comparison import Comparison, milliseconds
from svmqp.core.arithmetic import Vector
from svmqp.errors import InputError
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.verification import Verification
from svmqp.plots.style import BLUE, GREY, INK, LITERAL, RED, SIZE, axes_for, finish, key, short

# A log axis has no 0 and no ∞, so values are drawn no further out than these.
SMALLEST, LARGEST = 1e-16, 1e2
TICKS = {1e-16: "≤ 10⁻¹⁶", 1e-12: "10⁻¹²", 1e-8: "10⁻⁸", 1e-4: "10⁻⁴", 1: "1", 1e2: "≥ 100"}


def plot_comparison(comparison: Comparison, *, ax: Axes | None = None) -> Axes:
    """Draw each solver's proved gap, before and after polish, beside its claim and own time.

    >>> from svmqp import SVMProblem, compare_solvers
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> ax = plot_comparison(compare_solvers(problem, ["osqp"]))
    >>> [label.get_text() for label in ax.get_yticklabels()]
    ['osqp, primal', 'osqp, dual']
    """
    if not isinstance(comparison, Comparison):
        raise InputError(f"Give the result of compare_solvers, not {type(comparison).__name__}.")
    if comparison.problem is None:
        raise InputError("This draws one problem. Give comparison.only(name), or use plot_profile.")
    rows = comparison.rows
    ax = _ladder(ax, [f"{short(row.solver)}, {row.form}" for row in rows])
    before = _placed([row.gap_before for row in rows])
    after = _placed([row.gap_before if row.gap is None else row.gap for row in rows])
    places = np.arange(len(rows))
    ax.hlines(places, before, after, color=GREY, linewidth=1)
    keys = [
        *ax.plot(
            before, places, "o", color=INK, mfc="white", ms=8, label="the solver's own answer"
        ),
        *_verdicts(ax, after, [row.ok for row in rows], ("verified", "not verified")),
    ]
    for place, row in enumerate(rows):
        claim = f"  {short(row.status.partition(':')[0])}, {milliseconds(row.solver_seconds)} ms"
        where = ax.get_yaxis_transform()
        if row.calls and set(row.rows_given) != {row.rows}:
            claim += f" on {max(row.rows_given):,} rows"
        ax.text(1, place, claim, transform=where, va="center", fontsize=9, **LITERAL)
        if row.gap_before is None:
            ax.text(0.5, place, "no answer", transform=where, va="center", ha="center", color=RED)
    labels = ("proved relative duality gap", "solver and form")
    return finish(ax, "What each solver's answer is worth", labels, keys)


def plot_conditions(
    result: Certificate | Solution | Verification, *, ax: Axes | None = None
) -> Axes:
    """Draw the residual of each requirement of a certificate against its tolerance.

    >>> from svmqp import SVMProblem, check_kkt
    >>> problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> plot_conditions(check_kkt(problem, w=[1, 1], b=-4)).get_title()
    'NOT VERIFIED'
    """
    certificate = getattr(result, "certificate", result)
    if not isinstance(certificate, Certificate):
        raise InputError(f"Give a certificate or a result with one, not {type(result).__name__}.")
    conditions = certificate.conditions + certificate.proofs
    ax = _ladder(ax, [each.name for each in conditions])
    limits = _placed([each.tolerance for each in conditions])
    ax.plot(limits, range(len(limits)), "|", color=INK, markersize=14)
    residuals = _placed([each.residual for each in conditions])
    keys = _verdicts(ax, residuals, [each.ok for each in conditions], ("holds", "fails"))
    keys.append(key("tolerance", marker="|", markersize=12))
    title = "VERIFIED" if result.ok and certificate.ok else "NOT VERIFIED"
    return finish(ax, title, ("residual", "requirement"), keys)


def _ladder(ax: Axes | None, names: list[str]) -> Axes:
    """Return axes with a named line for each item, across a log scale."""
    ax = axes_for(ax, (SIZE[0] + 1, 1.8 + 0.3 * len(names)))
    ax.set_xlim(SMALLEST / 5, LARGEST * 5)
    ax.set_xscale("log")
    ax.set_xticks(list(TICKS), list(TICKS.values()))
    ax.minorticks_off()
    ax.set_yticks(range(len(names)), names, **LITERAL)
    ax.set_ylim(len(names) - 0.4, -0.6)
    ax.grid(color=GREY, alpha=0.2)
    return ax


def _placed(values: Sequence[float | None]) -> Vector:
    """Return where on the axis the values go. A missing one is NaN, which is not drawn."""
    numbers = np.array([0.0 if value is None else float(value) for value in values])
    placed = np.clip(np.nan_to_num(numbers, nan=LARGEST), SMALLEST, LARGEST)
    return np.where([value is None for value in values], np.nan, placed)


def _verdicts(ax: Axes, values: Vector, ok: list[bool], names: tuple[str, str]) -> list[Artist]:
    good, places = np.array(ok, dtype=bool), np.arange(len(ok))
    return [
        *ax.plot(values[good], places[good], "o", color=BLUE, markersize=5, label=names[0]),
        *ax.plot(values[~good], places[~good], "X", color=RED, markersize=7, label=names[1]),
    ]
