"""Many classes as two-class problems: one against one as in LIBSVM, or against the rest."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import combinations

import numpy as np

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError, NotSeparableError
from svmqp.estimator.classes import Classes
from svmqp.estimator.fits import Fit, Fitter

# A machine with its settings: it takes X, y, `sample_weight` and `class_weight`.
State = Callable[..., Problem]


def fit_pairs(X: Matrix, classes: Classes, state: State, fit: Fitter, *, gram: bool) -> list[Fit]:
    """Fit the pairs (0, 1), (0, 2), …, where X is a kernel's matrix if `gram`.

    The signs are `SVC`'s: of two classes the later is +1, and of more the earlier in each pair.
    """
    if len(classes.labels) == 2:
        return [fit(_among_all_rows(X, classes, (1, 0), state))]
    fits, names = [], classes.labels.tolist()
    for pair in combinations(range(len(names)), 2):
        first, second = (classes.members[k] for k in pair)
        rows = np.concatenate([first, second])
        with _naming(f"Class {names[pair[0]]!r} against {names[pair[1]]!r}"):
            problem = state(
                X[np.ix_(rows, rows)] if gram else X[rows],
                np.repeat([1, -1], [len(first), len(second)]),
                sample_weight=None
                if classes.sample_weight is None
                else classes.sample_weight[rows],
                class_weight=_class_weight(*classes.weights[list(pair)]),
            )
            try:
                fits.append(fit(problem, rows))
            except NotSeparableError:
                # Stated on all rows, which is slower, it gives a witness with the user's rows.
                fits.append(fit(_among_all_rows(X, classes, pair, state)))
    return fits


def fit_against_rest(X: Matrix, classes: Classes, state: State, fit: Fitter) -> list[Fit]:
    """Fit each class against the others. As in LIBLINEAR, only its own class weight counts."""
    if len(classes.labels) == 2:
        return fit_pairs(X, classes, state, fit, gram=False)
    fits, weights = [], classes.weights_of(range(len(classes.labels)))
    for k, name in enumerate(classes.labels.tolist()):
        costs = _class_weight(classes.weights[k], 1)
        with _naming(f"Class {name!r} against the rest"):
            fits.append(
                fit(state(X, _signs(classes, k), sample_weight=weights, class_weight=costs))
            )
    return fits


@contextmanager
def _naming(problem: str) -> Iterator[None]:
    try:
        yield
    except (InputError, NotCertifiedError, NotSeparableError) as error:
        error.args = (f"{problem}: {error}",)
        raise


def _among_all_rows(X: Matrix, classes: Classes, pair: tuple[int, int], state: State) -> Problem:
    """State a pair's problem without copying X, by giving every other row no weight."""
    weights, costs = classes.weights_of(pair), _class_weight(*classes.weights[list(pair)])
    return state(X, _signs(classes, pair[0]), sample_weight=weights, class_weight=costs)


def _signs(classes: Classes, positive: int) -> Vector:
    y = np.full(classes.n, -1)
    y[classes.members[positive]] = 1
    return y


def _class_weight(positive: float, negative: float) -> dict[int, float] | None:
    return None if positive == negative == 1 else {1: float(positive), -1: float(negative)}
