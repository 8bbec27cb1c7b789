"""A `Program`'s objective and dual function on one scale of values, with the gap between."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy as sp
from matplotlib.axes import Axes

from svmqp.core.arithmetic import Vector
from svmqp.errors import InputError
from svmqp.plots.style import BLUE, GREY, LITERAL, ORANGE, RED, axes_for, finish, key, short
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.facts import ZERO, Facts, is_affine
from svmqp.symbolic.pieces import Piece
from svmqp.symbolic.printing import as_text
from svmqp.symbolic.program import Program
from svmqp.symbolic.results import OptimalValue
from svmqp.symbolic.statement import with_abs

SAMPLES = 801
# A condition counts as met within this, since the line is followed in floats.
ROUNDING = 1e-9


@dataclass(frozen=True)
class _Line:
    """Points on a line: each symbol's values, with those of `along` as the horizontal axis."""

    values: dict[sp.Symbol, Vector]
    along: sp.Symbol

    def of(self, expr: sp.Expr) -> Vector:
        function = sp.lambdify(list(self.values), with_abs(expr), "numpy", dummify=True)
        with np.errstate(all="ignore"):
            found = function(*self.values.values()) + np.zeros(SAMPLES)
        return np.where(np.isfinite(found), found, np.nan)

    def meets(self, facts: Facts) -> Vector:
        met = np.ones(SAMPLES, bool)
        for fact in facts:
            values = self.of(fact.expr)
            met &= np.isin(np.sign(values) * (np.abs(values) > ROUNDING), list(fact.allowed))
        return met

    def curve(self, pieces: Sequence[Piece]) -> tuple[Vector, Vector]:
        heights = np.full(SAMPLES, np.nan)
        for piece in pieces:
            heights = np.where(self.meets(piece.facts), self.of(piece.value), heights)
        return self.values[self.along], heights

    def label(self) -> str:
        return short(as_text(self.along)) + ", along a line" * (len(self.values) > 1)


def plot_program(program: Program, *, ax: Axes | None = None) -> Axes:
    """Draw f against the lower axis and g against the upper one, with p*, d* and the gap.

    With several variables or multipliers, each is drawn along a line through its optimum that
    keeps the affine equations. What has no closed form is left out, and the legend says so.

    >>> plot_program(Program("x^2", "x >= 1")).get_title()
    'p* = 1,  d* = 1,  gap = 0'
    """
    everything = sp.Tuple(program.objective, *(fact.expr for fact in program.feasible))
    if parameters := everything.free_symbols - set(program.variables):
        raise InputError(f"Give {short(min(map(str, parameters)))} a value before plotting.")
    primal, dual, g = map(
        _if_found, (program.primal_optimum, program.dual_optimum, program.dual_function)
    )
    ax = axes_for(ax)
    line = _line(program.variables, program.feasible, primal)
    ax.plot(*line.curve([Piece((), program.objective)]), color=BLUE, linestyle=":")
    heights = [_draw(ax, line, [Piece(program.feasible, program.objective)], primal, BLUE)]
    keys = [key("f, feasible", BLUE), key("f, infeasible", BLUE, linestyle=":")]
    note = "g has no closed form" if g is None else "" if g.pieces else "g is nowhere finite"
    if g and g.pieces and g.multipliers:
        above, across = ax.twiny(), _line(g.multipliers, g.pieces[0].facts, dual)
        heights.append(_draw(above, across, g.pieces, dual, ORANGE))
        above.set_xlabel(across.label(), **LITERAL)
        keys.append(key("g (upper axis)", ORANGE))
    optima = [found for found in (primal, dual) if found]
    levels = [float(found.value) for found in optima if found.value.is_finite]
    for level in levels:
        ax.axhline(level, color=GREY, linestyle="--", linewidth=0.8)
    figures = {f"{found.form[0]}*": found.value for found in optima}
    if optima[1:]:
        figures["gap"] = program.gap()
    if levels[1:] and figures["gap"] != 0:
        ax.axhspan(min(levels), max(levels), color=RED, alpha=0.15, linewidth=0)
        keys.append(key("gap", RED, alpha=0.15, linewidth=8))
    _frame(ax, np.concatenate(heights), levels)
    title = ",  ".join(f"{name} = {_figure(value)}" for name, value in figures.items())
    return finish(ax, title, (line.label(), "value"), keys, note)


def _if_found(question: Any) -> Any:
    with suppress(NoClosedFormError):
        return question()
    return None


def _line(symbols: Sequence[sp.Symbol], facts: Facts, best: OptimalValue | None) -> _Line:
    """Go through the optimum, or else near (1, …, 1), in a direction that keeps the equations."""
    equations = [sp.expand(f.expr) for f in facts if f.allowed == ZERO and is_affine(f.expr)]
    A, b = sp.linear_eq_to_matrix([*equations, sp.S.Zero], list(symbols))
    if best and best.point:
        centre = np.array([float(best.point[x]) for x in symbols])
    else:
        rows, right = np.array(A, float), np.array(b, float).ravel()
        centre = 1 + np.linalg.lstsq(rows, right - rows.sum(axis=1))[0]
    direction = np.array([*A.nullspace(), sp.eye(len(symbols))[:, 0]][0], float).ravel()
    k = np.flatnonzero(direction)[0]
    steps = np.linspace(-1, 1, SAMPLES) * max(2, 1.5 * abs(centre[k])) / direction[k]
    points = centre[:, None] + direction[:, None] * steps
    return _Line(dict(zip(symbols, points, strict=True)), symbols[k])


def _draw(
    ax: Axes, line: _Line, pieces: Sequence[Piece], best: OptimalValue | None, colour: str
) -> Vector:
    places, heights = line.curve(pieces)
    ax.plot(places, heights, color=colour, linewidth=2.2)
    ax.set_xlim(places[0], places[-1])
    if best and best.point:
        ax.plot(float(best.point[line.along]), float(best.value), "o", color=colour, alpha=0.8)
    return heights


def _frame(ax: Axes, heights: Vector, levels: list[float]) -> None:
    """Keep the optima in view, and let a curve that runs off to infinity leave the picture."""
    heights = heights[np.isfinite(heights)]
    if shown := [*levels, *(np.percentile(heights, [5, 95]) if len(heights) else ())]:
        room = 0.25 * (max(shown) - min(shown)) or 1
        ax.set_ylim(min(shown) - room, max(shown) + room)


def _figure(value: sp.Expr) -> str:
    return as_text(
        value if value.is_Rational or value.is_infinite else sp.Float(f"{float(value):.4g}")
    )
