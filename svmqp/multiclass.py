"""Many classes with their weights, and the two-class problems that they are split into."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np

from svmqp.core import inputs
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError, NotSeparableError

# A machine with its settings: it takes X, y, `sample_weight` and `class_weight`.
State = Callable[..., Problem]
# Once the time is up, the next problem gets this many seconds, and so reports the limit itself.
NO_TIME = 1e-9


@dataclass(frozen=True, eq=False)
class Classes:
    """The sorted `labels` that have any weight, the `weights` of each, and the rows of each.

    `members` leaves out rows of weight zero, so that such a row equals one that is absent. The
    methods take the places of the +1 and the −1 class, where None is all the other classes.
    """

    labels: Vector
    weights: Vector
    members: list[Rows]
    sample_weight: Vector | None
    n: int

    def weights_of(self, chosen: Iterable[int]) -> Vector | None:
        """Return sample weights for all n rows that leave out every class but the `chosen`."""
        rows = np.concatenate([self.members[k] for k in chosen])
        if len(rows) == self.n:
            return self.sample_weight
        weights = np.zeros(self.n)
        weights[rows] = 1 if self.sample_weight is None else self.sample_weight[rows]
        return weights

    def among_all_rows(self, state: State, X: Matrix, up: int, down: int | None) -> Problem:
        """State a problem without copying X, by giving the rows of other classes no weight."""
        y = np.full(self.n, -1)
        y[self.members[up]] = 1
        weights = self.weights_of(range(len(self.labels)) if down is None else (up, down))
        return state(X, y, sample_weight=weights, class_weight=self._class_weight(up, down))

    def on_own_rows(
        self, state: State, X: Matrix, up: int, down: int, *, gram: bool
    ) -> tuple[Problem, Rows]:
        """Return a pair's problem and its rows. X is a kernel's matrix if `gram`."""
        rows = np.concatenate([self.members[up], self.members[down]])
        problem = state(
            X[np.ix_(rows, rows)] if gram else X[rows],
            np.repeat([1, -1], [len(self.members[up]), len(self.members[down])]),
            sample_weight=None if self.sample_weight is None else self.sample_weight[rows],
            class_weight=self._class_weight(up, down),
        )
        return problem, rows

    def title(self, up: int, down: int | None) -> str:
        """Name the two sides."""
        names = self.labels.tolist()
        return f"Class {names[up]!r} against {'the rest' if down is None else repr(names[down])}"

    def _class_weight(self, up: int, down: int | None) -> dict[int, float] | None:
        """As in LIBLINEAR, the rest have no class weights."""
        high, low = float(self.weights[up]), 1.0 if down is None else float(self.weights[down])
        return None if high == low == 1 else {1: high, -1: low}


class Budget:
    """One time limit for several problems. It starts with the first, whose solve checks it."""

    def __init__(self, seconds: float | None) -> None:
        self.seconds = seconds
        self.start: float | None = None

    def left(self) -> float | None:
        """Return the time limit of the next problem."""
        if self.start is None or self.seconds is None:
            self.start = time.monotonic()
            return self.seconds
        return max(self.seconds - (time.monotonic() - self.start), NO_TIME)


@contextmanager
def naming(title: str) -> Iterator[None]:
    """Put a problem's title, if it has one, before the message of any error."""
    try:
        yield
    except (InputError, NotCertifiedError, NotSeparableError) as error:
        error.args = (f"{title}: {error}",) if title else error.args
        raise


def pairs(count: int) -> Iterable[tuple[int, int]]:
    """Return the pairs of so many classes in LIBSVM's order: (0, 1), (0, 2), …, (1, 2), …."""
    return combinations(range(count), 2)


def read_classes(y: Vector, sample_weight: Any, class_weight: Any) -> Classes:
    """Group the rows by label, or raise `InputError` if fewer than two classes have weight."""
    if sample_weight is not None:
        sample_weight = inputs.as_float(inputs.read_weights(sample_weight, len(y)))
    labels = np.unique(y)
    codes = np.searchsorted(labels, y)  # Several times faster than return_inverse.
    totals = np.bincount(codes, sample_weight)
    weights = _class_weights(class_weight, labels.tolist(), totals)
    kept = np.flatnonzero((totals > 0) & (weights > 0))
    if len(labels) == 1:
        raise InputError(f"y has one class, {labels.tolist()[0]!r}, but an SVM needs two or more.")
    if len(kept) < 2:
        raise InputError(
            f"Every row has a weight of zero{', except in one class' * len(kept)}. "
            "Give weight to rows of two or more classes."
        )
    counted = True if sample_weight is None else sample_weight > 0
    members = [np.flatnonzero((codes == code) & counted) for code in kept]
    return Classes(labels[kept], weights[kept], members, sample_weight, len(y))


def _class_weights(given: Any, labels: list[Any], totals: Vector) -> Vector:
    if given is None:
        return np.ones(len(labels))
    if isinstance(given, str) and given == "balanced":
        shares = np.count_nonzero(totals) * totals
        return np.asarray(np.divide(totals.sum(), shares, np.zeros(len(labels)), where=totals > 0))
    # A fold of cross-validation may lack a class, so spare keys pass if no class is left out.
    if not isinstance(given, Mapping) or not (
        set(given) <= set(labels) or set(given) >= set(labels)
    ):
        raise InputError(
            f'class_weight must be "balanced", or a dict whose keys are among {labels}, '
            f"not {given!r}."
        )
    named = [(given.get(label, 1), f"class_weight[{label!r}]") for label in labels]
    return np.array([0 if w == 0 else inputs.read_scalar(w, name) for w, name in named], float)
