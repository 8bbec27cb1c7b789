"""The exercises that are SVMs: on drawn points, or on a lecturer's own."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core.arithmetic import fraction, fractions, rationals
from svmqp.core.inputs import read_numbers
from svmqp.core.machines import SVMProblem
from svmqp.errors import InputError, NotCertifiedError, TooLargeError
from svmqp.pipeline.checking import check_kkt
from svmqp.pipeline.solving import solve
from svmqp.render import Block
from svmqp.teach import exercise_hints, exercise_sheet
from svmqp.teach.exercise_answers import Given, Optima
from svmqp.teach.exercise_grading import DualForm
from svmqp.teach.exercise_key import QUADRATIC, Key, gram
from svmqp.teach.polytope import between

# The worked solution prints the whole of Q, which must fit across a page.
MOST_ROWS, MOST_FEATURES = 12, 4


@dataclass(frozen=True, eq=False)
class SVMTask:
    """A key that is proved optimal in exact arithmetic, with its sheet and its hints."""

    key: Key

    def __post_init__(self) -> None:
        key = self.key
        proof = check_kkt(key.problem, w=key.w, b=key.b, alpha=key.alpha, exact=True)
        if not proof.ok or proof.gap:
            raise NotCertifiedError("The key is not proved optimal. Use other points.")

    @property
    def asked(self) -> tuple[str, ...]:
        return ("b", "alpha") if self.key.quadratic else ("w", "b", "alpha")

    @cached_property
    def optima(self) -> dict[str, Optima]:
        key = self.key
        low, high = (np.array([end]) for end in key.b_interval)
        region = None
        if len(key.directions) > 1:
            kept = np.vstack([key.Q, np.eye(len(key.y), dtype=int)[key.margins != 1]])
            region = np.vstack(
                [self.dual.region, between(kept, kept @ key.alpha, kept @ key.alpha)]
            )
        return {
            "w": Optima.only(key.w),
            "b": Optima(low, high),
            "alpha": Optima(*key.alpha_ends, region),
        }

    @cached_property
    def dual(self) -> DualForm:
        key, n = self.key, len(self.key.y)
        region = np.vstack([between(np.eye(n), 0, key.C or np.inf), between(key.y, 0, 0)])
        data = {"y": key.y, "K": key.K, "Q": key.Q, "x": gram(key.X, key.X, quadratic=False)}
        cost = {"C": key.C} if key.C else {}
        return DualForm(0, np.ones(n, int), key.Q, region, key.first_row, key.y, data | cost)

    def statement(self) -> list[Block]:
        return exercise_sheet.statement(self.key)

    def solution(self) -> list[Block]:
        return exercise_sheet.solution(self.key)

    def hints(self, given: Mapping[str, Given], wrong: tuple[str, ...]) -> list[str]:
        return exercise_hints.hints(self.key, given, wrong)


def key_of(X: Any, y: Any, C: Any, *, quadratic: bool) -> Key:
    """Solve a lecturer's points exactly. A float is read as the decimal that it prints as."""
    problem = SVMProblem(X, y, C, **(QUADRATIC if quadratic else {}))
    if problem.n > MOST_ROWS or problem.d > MOST_FEATURES:
        raise TooLargeError(
            f"An exercise takes up to {MOST_ROWS} rows of {MOST_FEATURES} features, not "
            f"{problem.n:,} of {problem.d:,}. Choose a few."
        )
    if quadratic and (C is not None or problem.d != 2):
        raise InputError("The kind 'kernel' takes two features and no C. Use 'hard' or 'soft'.")
    points = read_numbers(X.toarray() if hasattr(X, "toarray") else X, "X")
    points = fractions(rationals(points.ravel(), decimal=True)).reshape(problem.n, problem.d)
    cost = None if problem.C is None else fraction(rationals([C], decimal=True)[0])
    found = solve(problem, exact=True)
    return Key(points, problem.y.astype(int), cost, quadratic, found.alpha, found.b)
