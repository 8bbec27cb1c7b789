"""A model from another tool, in this project's conventions, whatever it was read from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.errors import InputError
from svmqp.multiclass import pairs
from svmqp.render import number

WEIGHTLESS_CLASS = "One of the model's classes has no weight. Drop its rows, and fit again."
SQUARED_LOSS = "The loss is the squared {}, where LIBSVM does not square it."
CRAMMER_SINGER = (
    "This is Crammer and Singer's formulation, with one w for each class. For two classes it is "
    "the hinge loss with C doubled."
)


@dataclass(frozen=True, eq=False)
class Plane:
    """Scores are w·x + b, or Σⱼ coefficientⱼ·k(x, vectorⱼ) + b.

    Attributes
    ----------
    sides
        The places among the model's labels of the positive and the negative class. The second is
        None if it is all the other classes.
    vectors, support
        The support vectors, and their numbers among the training rows, as far as they are stored.
    factor
        What the model's own numbers have been multiplied by.
    """

    b: float
    sides: tuple[int, int | None] = (1, 0)
    w: Vector | None = None
    coefficients: Vector | None = None
    vectors: Matrix = None
    support: Rows | None = None
    factor: float = 1.0

    def times(self, factor: float) -> "Plane":
        """Return the plane whose scores are so many times these."""
        w, beta = (each if each is None else factor * each for each in (self.w, self.coefficients))
        return replace(self, b=factor * self.b, w=w, coefficients=beta, factor=factor * self.factor)


@dataclass(frozen=True, eq=False)
class Fitted:
    """The `planes` of a model of some `machine`, with its `labels` if it has any.

    Attributes
    ----------
    settings
        The keywords of the machine's problem that the model records.
    differences
        How the problem that was solved differs from LIBSVM's.
    decide
        The model's own function that gives a column of scores for each plane, if it has one.
    C_factor
        The problem's C, for each unit of the tool's.
    path, columns
        A file's name, and how many columns it speaks of if it was read as counting them from 1.
    balanced_by_rows
        Whether the classes were balanced by their numbers of rows, whatever the sample weights.
    """

    name: str
    machine: str
    planes: list[Plane]
    settings: Mapping[str, Any]
    labels: tuple[Any, ...] = ()
    differences: tuple[str, ...] = ()
    decide: Callable[[Matrix], Any] | None = None
    C_factor: int = 1
    path: str = ""
    columns: int = 0
    balanced_by_rows: bool = False


def pair_planes(
    coefficients: Vector, counts: Any, intercepts: Vector, vectors: Matrix, support: Rows | None
) -> list[Plane]:
    """Unpack LIBSVM's layout, where support vectors are grouped by class, with `counts` in each.

    Each has a coefficient against every other class. The earlier class of a pair is positive.
    """
    groups, planes = np.split(np.arange(sum(counts)), np.cumsum(counts)[:-1]), []
    for (i, j), b in zip(pairs(len(counts)), intercepts, strict=True):
        beta = np.append(coefficients[j - 1, groups[i]], coefficients[i, groups[j]])
        used = np.append(groups[i], groups[j])[beta != 0]
        own, numbers = (each if each is None else each[used] for each in (vectors, support))
        planes.append(Plane(float(b), (i, j), None, beta[beta != 0], own, numbers))
    return planes


def liblinear_model(
    name: str, planes: list[Plane], loss: str, bias: float, settings: Mapping[str, Any], **rest: Any
) -> Fitted:
    """Return a classifier or a regression. `bias` is the value of its extra constant feature."""
    if loss == "crammer_singer":
        model = liblinear_model(name, planes, "hinge", bias, settings, **rest)
        return replace(model, C_factor=2, differences=(*model.differences, CRAMMER_SINGER))
    term = "½b²" if bias == 1 else f"½(b/{number(bias)})²"
    intercept: dict[str, Any] = {"intercept": "penalised", "intercept_scaling": bias}
    about_b = (
        f"The intercept was penalised: the objective has an extra {term}, which pulls b towards 0. "
        "Centring the data makes that matter less."
    )
    if bias <= 0:
        intercept = {"intercept": "none"}
        about_b = "There is no intercept: the plane is forced through the origin."
    plain = loss.removeprefix("squared_")
    differences = (about_b, *[SQUARED_LOSS.format(plain.replace("_", "-"))] * (plain != loss))
    machine = "svm" if plain == "hinge" else "svr"
    settings = {**settings, **intercept, "loss": loss}
    return Fitted(name, machine, planes, settings, differences=differences, **rest)


def unprovable(name: str, setting: str) -> InputError:
    """Return the refusal of a model whose tool solved a problem that svmqp cannot state."""
    return InputError(
        f"Cannot audit {name}: with {setting} it solves a problem that svmqp does not prove. To "
        "measure its w and b against an SVM's, give them to check_kkt."
    )
