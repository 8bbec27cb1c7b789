"""Draw small integer data whose optimum is small fractions.

The support vectors are drawn first, and their margin equations solved. If the multipliers are
valid and simple, rows that do not change the answer are added around them.
"""

from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from random import Random
from typing import Any

import numpy as np
from flint import fmpz_mat

from svmqp.core.arithmetic import Vector, fraction, fractions
from svmqp.optima.separation import separability
from svmqp.teach.exercise_key import Key, gram

LARGEST_DENOMINATOR = 20
COSTS = (Fraction(1, 4), Fraction(1, 2), Fraction(1), Fraction(2), Fraction(3))


@dataclass(frozen=True)
class Recipe:
    """How many rows to draw of each role, and how far from the origin they may be."""

    free: int
    bounded: int
    idle: int
    reach: int = 4
    quadratic: bool = False
    ties: bool = False  # Whether an idle row lies exactly on the margin.


RECIPES = {
    "hard": (Recipe(2, 0, 3), Recipe(3, 0, 2), Recipe(3, 0, 3), Recipe(3, 0, 3, ties=True)),
    "soft": (Recipe(2, 1, 3), Recipe(2, 2, 2), Recipe(3, 1, 2), Recipe(0, 2, 4)),
    "kernel": (Recipe(3, 0, 3, reach=3, quadratic=True),),
}


def draw(random: Random, kind: str) -> Key:
    """Return the key that belongs to a seed. No float and no solver affects the choice."""
    recipe = pick(random, RECIPES[kind])
    grid = np.array(list(product(range(-recipe.reach, recipe.reach + 1), repeat=2)))
    while True:
        core = _support_vectors(random, recipe, grid)
        key = core and _surrounded(random, recipe, grid, core)
        if key and _is_instructive(key):
            return key


def pick(random: Random, choices: Any) -> Any:
    """Python promises the same sequence in every version only for `random()` itself."""
    return choices[int(random.random() * len(choices))]


def picks(random: Random, choices: Any, count: int) -> Vector:
    """Pick several times, with repeats."""
    return np.array([pick(random, choices) for _ in range(count)])


def sample(random: Random, choices: Any, count: int) -> list[int]:
    """Pick several times, without repeats."""
    left = list(choices)
    return [left.pop(pick(random, range(len(left)))) for _ in range(count)]


def _support_vectors(random: Random, recipe: Recipe, grid: Vector) -> Key | None:
    """Draw the free rows, then the bounded ones, and keep them if they meet the KKT conditions."""
    free, n = recipe.free, recipe.free + recipe.bounded
    X = grid[sample(random, range(len(grid)), n)]
    y = np.array([*(pick(random, (1, -1)) for _ in range(n - 2)), 1, -1])
    C = pick(random, COSTS) if recipe.bounded else None
    if not free:
        assert C is not None
        halfway = -C * int(y @ (X * X).sum(axis=1)) / 2  # Puts the boundary between the two rows.
        key = Key(X, y, C, False, np.full(n, C), halfway)
    else:
        found = _on_margins(gram(X, X, quadratic=recipe.quadratic), y, free, C or Fraction(0))
        if found is None or not all(0 < alpha < (C or np.inf) for alpha in found[:-1]):
            return None
        key = Key(X, y, C, recipe.quadratic, np.array(found[:-1] + [C] * (n - free)), found[-1])
    return key if (key.margins[free:] < 1).all() and _are_small(key.objective, *key.w) else None


def _on_margins(K: Vector, y: Vector, free: int, C: Fraction) -> list[Fraction] | None:
    """Solve yᵢ·scoreᵢ = 1 and Σαᵢyᵢ = 0 for the first `free` multipliers and b, if simple."""
    rows = np.vstack([(np.outer(y, y) * K)[:free], y])
    matrix = fmpz_mat(np.column_stack([rows[:, :free], [*y[:free], 0]]).tolist())
    if not matrix.det():
        return None
    right = C.denominator * np.array([1] * free + [0]) - C.numerator * rows[:, free:].sum(axis=1)
    found = (matrix.solve(fmpz_mat(right[:, None].tolist())) / C.denominator).entries()
    return [fraction(value) for value in found] if _are_small(*found) else None


def _surrounded(random: Random, recipe: Recipe, grid: Vector, core: Key) -> Key | None:
    """Add rows with α = 0 on their own side of the margin, and shuffle."""
    unused = grid[~(grid[:, None] == core.X).all(axis=2).any(axis=1)]
    scores = gram(unused, core.X, quadratic=core.quadratic) @ (core.alpha * core.y) + core.b
    chosen = []
    for place in range(recipe.idle):
        side = scores * (-1) ** place
        fitting = side == 1 if recipe.ties and not place else side > 1
        rows = [row for row in np.flatnonzero(fitting) if row not in chosen]
        if not rows:
            return None
        chosen.append(pick(random, rows))
    X, y = np.vstack([core.X, unused[chosen]]), np.append(core.y, (-1) ** np.arange(recipe.idle))
    alpha = np.append(core.alpha, fractions(np.zeros(recipe.idle)))
    order, sign = sample(random, range(len(y)), len(y)), pick(random, (1, -1))
    key = Key(X[order], sign * y[order], core.C, core.quadratic, alpha[order], sign * core.b)
    return replace(key, b=sum(key.b_interval, Fraction(0)) / 2)


def _is_instructive(key: Key) -> bool:
    """All is small, the boundary is slanted, and a kernel is needed and fixes β."""
    if len(key.directions) > 1:
        return False
    numbers = (key.b, *key.b_interval, *key.margins, *np.concatenate(key.alpha_ends))
    if not _are_small(key.objective, *numbers):
        return False
    if key.quadratic:
        return bool(fmpz_mat(key.K.tolist()).det()) and not separability(key.X, key.y, exact=True)
    return bool(key.w.all())


def _are_small(*numbers: Any) -> bool:
    return all(number.denominator <= LARGEST_DENOMINATOR for number in numbers)
