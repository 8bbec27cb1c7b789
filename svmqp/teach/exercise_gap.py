"""The exercise with a duality gap: three choices of 0 or 1, under one constraint."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import product
from random import Random
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Vector, floats, fractions
from svmqp.render import Block, Table
from svmqp.teach.exercise_answers import Given, Optima
from svmqp.teach.exercise_data import pick, picks
from svmqp.teach.exercise_programs import on_objective
from svmqp.teach.exercise_writing import PRECISION, combination, in_brackets, indexed, shown, signed

X = indexed("x", range(3))
CORNERS = np.array(list(product((0, 1), repeat=3)))


@dataclass(frozen=True, eq=False)
class GapKey:
    """Minimise c·x over x in {0, 1}³, subject to a·x ≥ need."""

    c: Vector
    a: Vector
    need: int

    @cached_property
    def feasible(self) -> list[Vector]:
        """The feasible points, cheapest first."""
        return sorted((x for x in CORNERS if self.a @ x >= self.need), key=lambda x: self.c @ x)

    def g(self, alpha: Any) -> Fraction:
        """Return the dual function."""
        return Fraction(alpha * self.need + np.minimum(self.c - alpha * self.a, 0).sum())

    @property
    def x(self) -> Vector:
        """The optimal point."""
        return fractions(self.feasible[0])

    @property
    def objective(self) -> Fraction:
        """The primal's optimal value."""
        return Fraction(sum(self.c * self.x))

    @property
    def alpha(self) -> Any:
        """The best multiplier, which is at a kink of g."""
        return max(self.c / self.a, key=self.g)

    @property
    def gap(self) -> Fraction:
        """The primal's optimal value less the dual's."""
        return self.objective - self.g(self.alpha)

    @property
    def problem(self) -> Any:
        """The program in cvxpy."""
        import cvxpy as cp

        x = cp.Variable(3, name="x", boolean=True)
        return cp.Problem(cp.Minimize(floats(self.c) @ x), [floats(self.a) @ x >= self.need])


def draw_gap(random: Random) -> GapKey:
    """Draw until there is a gap, one best x, and three kinks of which one is highest."""
    while True:
        c, a = (fractions(picks(random, values, 3)) for values in (range(2, 13), range(2, 8)))
        key = GapKey(c, a, pick(random, range(int(a.min()) + 1, int(a.sum() - a.min()) + 1)))
        one_best = c @ key.feasible[1] > key.objective
        if one_best and len({*map(key.g, c / a)}) == 3 and key.gap > 0:
            return key


@dataclass(frozen=True, eq=False)
class GapTask:
    """The sheet and the hints of a `GapKey`."""

    key: GapKey
    asked = ("x", "objective", "alpha", "gap")
    dual = None

    @property
    def optima(self) -> dict[str, Optima]:
        return {name: Optima.only(getattr(self.key, name)) for name in self.asked}

    def statement(self) -> list[Block]:
        key = self.key
        cost, supply = combination(key.c, X), combination(key.a, X)
        return [
            "Each of $x₁$, $x₂$ and $x₃$ is either $0$ or $1$, so this problem is not convex.",
            *shown(f"minimise  {cost}  subject to  {supply} ≥ {key.need}"),
            "(a) Find the optimal point $x$, and its objective.",
            "(b) Give the constraint a multiplier $α ≥ 0$, and minimise the Lagrangian over the "
            "eight points to get the dual function $g(α)$. Find the $α$ that maximises it.",
            "(c) Give the duality gap.",
            f"Hint: The graph of $g$ is a broken line. {PRECISION}",
        ]

    def solution(self) -> list[Block]:
        key = self.key
        terms = " + ".join(f"min(0, {c} − {a}α)" for c, a in zip(key.c, key.a, strict=True))
        points = [(f"${in_brackets(x)}$", f"${key.c @ x}$") for x in key.feasible]
        kinks = [(f"${kink}$", f"${signed(key.g(kink))}$") for kink in sorted(key.c / key.a)]
        return [
            "(a) These are the feasible points, and the first is the cheapest:",
            Table(("$x$", "objective"), points),
            "(b) Each $xⱼ$ is $1$ just where its coefficient in the Lagrangian is negative, so",
            *shown(f"g(α) = {key.need}α + {terms}"),
            f"This is concave, so it is highest at one of its kinks, which is $α = {key.alpha}$:",
            Table(("$α$", "$g(α)$"), kinks),
            f"(c) The gap is ${key.objective} − {key.g(key.alpha)} = {key.gap}$. The dual sees "
            "only the convex hull of the eight points, where a fractional $xⱼ$ is cheaper.",
        ]

    def hints(self, given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
        found = [self._on_x(given["x"].values)] if "x" in wrong else []
        found += on_objective(given, wrong) if "objective" in wrong else []
        found += [self._on_alpha(given["alpha"].values[0])] if "alpha" in wrong else []
        if "gap" in wrong and given["gap"].values[0] < 0:
            found.append("Your gap is negative, which weak duality rules out.")
        elif "gap" in wrong:
            found.append("Your gap is not the primal's least value less the dual's greatest.")
        return found

    def _on_x(self, x: Vector) -> str:
        if not set(x) <= {0, 1}:
            return "Each entry of your x must be 0 or 1."
        if self.key.a @ x < self.key.need:
            return "Your x breaks the constraint."
        return "Your x is feasible, but another feasible point costs less."

    def _on_alpha(self, alpha: Fraction) -> str:
        if alpha < 0:
            return "Your α is negative, though it belongs to an inequality."
        side = "right" if alpha < self.key.alpha else "left"
        return f"The dual function still rises to the {side} of your α."
