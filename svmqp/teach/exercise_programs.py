"""The exercises on a small QP and a small LP: the dual, and the KKT point.

The optimum is drawn first, and the data fitted to it. The constraints that hold with equality are
independent and have positive multipliers, so x and α are both unique.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import combinations
from random import Random
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Vector, floats, fractions
from svmqp.render import Block
from svmqp.teach.exercise_answers import Given, Optima
from svmqp.teach.exercise_data import pick, picks, sample
from svmqp.teach.exercise_grading import DualForm
from svmqp.teach.exercise_writing import (
    PRECISION,
    combination,
    in_brackets,
    indexed,
    numbered,
    shown,
    signed,
)
from svmqp.teach.polytope import between

X, ALPHA = indexed("x", range(2)), indexed("α", range(3))
HALF = Fraction(1, 2)


@dataclass(frozen=True, eq=False)
class ProgramKey:
    """Minimise ½Σ pⱼxⱼ² + q·x subject to Gx ≤ h, with its optimal `x` and `alpha`.

    An LP has p = 0, and x ≥ 0 as well.
    """

    p: Vector
    q: Vector
    G: Vector
    h: Vector
    x: Vector
    alpha: Vector

    @property
    def linear(self) -> bool:
        """Whether it is an LP."""
        return not self.p.any()

    @property
    def objective(self) -> Fraction:
        """The optimal value."""
        return self.value(self.x)

    def value(self, x: Vector) -> Fraction:
        """Return the objective at `x`."""
        return Fraction(self.p @ x**2 / 2 + self.q @ x)

    @property
    def problem(self) -> Any:
        """The program in cvxpy."""
        import cvxpy as cp

        x = cp.Variable(2, name="x", nonneg=self.linear)
        p, q, G, h = map(floats, (self.p, self.q, self.G, self.h))
        return cp.Problem(cp.Minimize(q @ x + (0 if self.linear else p @ x**2 / 2)), [G @ x <= h])


def draw_program(random: Random, *, linear: bool) -> ProgramKey:
    """Draw three constraints, no two of them parallel, around a chosen optimum."""
    while True:
        G = picks(random, range(-5, 0) if linear else (-2, -1, 1, 2, 3), 6).reshape(3, 2)
        x = picks(random, range(1, 6) if linear else range(-3, 4), 2)
        active = np.isin(range(3), sample(random, range(3), 2 if linear else pick(random, (1, 2))))
        alpha = fractions(picks(random, range(1, 5), 3) * active) / pick(random, (1, 2))
        p = picks(random, (0,) if linear else (1, 2), 2)
        h = G @ x + picks(random, range(1, 4), 3) * ~active
        q = -p * x - alpha @ G
        crossing = all(a[0] * b[1] != a[1] * b[0] for a, b in combinations(G, 2))
        if crossing and all(each.denominator == 1 for each in q) and not (linear and h.max() >= 0):
            return ProgramKey(fractions(p), q, G.astype(object), fractions(h), fractions(x), alpha)


@dataclass(frozen=True, eq=False)
class ProgramTask:
    """The sheet and the hints of a `ProgramKey`."""

    key: ProgramKey
    asked = ("x", "alpha", "objective")

    @property
    def optima(self) -> dict[str, Optima]:
        return {name: Optima.only(getattr(self.key, name)) for name in self.asked}

    @cached_property
    def dual(self) -> DualForm:
        key, signs = self.key, between(np.eye(3), 0, np.inf)
        if key.linear:
            region = np.vstack([signs, between(key.G.T, -key.q, np.inf)])
            return DualForm(0, -key.h, np.zeros((3, 3), int), region)
        scaled = key.G / key.p
        return DualForm(
            -key.q @ (key.q / key.p) / 2, -key.h - scaled @ key.q, scaled @ key.G.T, signs
        )

    def statement(self) -> list[Block]:
        key = self.key
        sign, relation = (-1, "≥") if key.linear else (1, "≤")
        objective = combination([*key.p / 2, *key.q], [*(f"{x}²" for x in X), *X])
        rows = [
            f"({k + 1})  {combination(sign * key.G[k], X)} {relation} {signed(sign * key.h[k])}"
            for k in range(3)
        ]
        return [
            f"Solve this {'linear' if key.linear else 'quadratic'} program through its dual.",
            *shown(f"minimise  {objective}  subject to", *rows, *["x₁ ≥ 0,  x₂ ≥ 0"] * key.linear),
            "Constraint $(k)$, as it is written, has the multiplier $αₖ ≥ 0$.",
            "(a) Write down the dual problem, in $α₁$, $α₂$ and $α₃$ alone.",
            "(b) Find the point $x$ and the multipliers $α$ that meet the KKT conditions.",
            "(c) Give the optimal objective, and show that there is no duality gap.",
            f"Hint: Sketch the feasible set to see which constraints are active. {PRECISION}",
        ]

    def solution(self) -> list[Block]:
        key, active = self.key, np.flatnonzero(self.key.alpha)
        names = [*X, *ALPHA, ""]
        slopes = np.column_stack([np.diag(key.p), (key.G * (key.alpha > 0)[:, None]).T, key.q])
        tight = [f"{combination(key.G[k], X)} = {signed(key.h[k])}" for k in active]
        return [
            *self._derivation(),
            f"(b) Guess that only {numbered('constraint', active)} can have a positive multiplier. "
            "Stationarity and complementary slackness then read",
            *shown(*(f"{combination(row, names)} = 0" for row in slopes), *tight),
            f"So $x = {in_brackets(key.x)}$ and $α = {in_brackets(key.alpha)}$. No multiplier is "
            f"negative, and the slacks are ${in_brackets(key.h - key.G @ key.x)}$.",
            f"(c) The objective at $x$ and the dual's at $α$ are both ${signed(key.objective)}$. "
            "No feasible dual value exceeds a feasible primal one, so both are optimal.",
        ]

    def _derivation(self) -> list[Block]:
        key, signs = self.key, "α₁ ≥ 0,  α₂ ≥ 0,  α₃ ≥ 0"
        if key.linear:
            rows = [f"{combination(-key.G[:, j], ALPHA)} ≤ {key.q[j]}" for j in range(2)]
            return [
                "(a) The Lagrangian is linear in $x$. It has a minimum over $x ≥ 0$ only if no "
                "coefficient is negative, and then at $x = 0$. That leaves the dual",
                *shown(f"maximise  {combination(-key.h, ALPHA)}  subject to", *rows, signs),
            ]
        slopes = [f"({combination([key.q[j], *key.G[:, j]], ['', *ALPHA])})" for j in range(2)]
        best = [f"{X[j]} = {combination([-1 / key.p[j]], [slopes[j]])}" for j in range(2)]
        value = combination([*(-HALF / key.p), *-key.h], [*(f"{s}²" for s in slopes), *ALPHA])
        return [
            "(a) The Lagrangian is least where",
            *shown(*best),
            "Substituting leaves the dual",
            *shown(f"maximise  {value}", f"subject to  {signs}"),
        ]

    def hints(self, given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
        found = [self._on_x(given["x"])] if "x" in wrong else []
        found += [self._on_alpha(given["alpha"])] if "alpha" in wrong else []
        return found + (on_objective(given, wrong) if "objective" in wrong else [])

    def _on_x(self, x: Given) -> str:
        key = self.key
        slack, doubt = key.h - key.G @ x.values, abs(key.G) @ x.allowance
        if key.linear and x.values.min() < 0:
            return "Your x breaks x ≥ 0."
        for limit in (doubt, 0):
            if len(broken := np.flatnonzero(slack < -limit)):
                return f"Your x breaks {numbered('constraint', broken)}."
        active = numbered("constraint", np.flatnonzero(slack == 0))
        return (
            f"Your x is feasible, with {active} active. "
            "Stationarity fails there: the objective still falls in a feasible direction."
        )

    def _on_alpha(self, alpha: Given) -> str:
        key, values = self.key, alpha.values
        if values.min() < 0:
            return f"The multiplier of {numbered('constraint', [values.argmin()])} is negative."
        slopes = key.q + values @ key.G
        if key.linear and slopes.min() < 0:
            return f"Your α breaks the dual constraint that comes from {X[slopes.argmin()]}."
        if key.linear:
            return "Your α is feasible, but the dual's objective can still rise from it."
        slack = key.h + key.G @ (slopes / key.p)
        k = int(np.where(values > 0, abs(slack), -slack).argmax())
        fault = "breaks" if slack[k] < 0 else "leaves slack, beside a positive multiplier, in"
        return f"The point that minimises the Lagrangian at your α {fault} constraint {k + 1}."


def on_objective(given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
    """Return the hint on a wrong optimal value."""
    if "x" in given and "x" not in wrong:
        return ["Your objective is not the value at your x."]
    return ["Your objective is not the least value over the feasible points."]
