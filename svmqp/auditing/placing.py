"""State the problems that a model claims to solve, and line its planes up with their rows."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.auditing.alignment import find_rows
from svmqp.auditing.fitted import WEIGHTLESS_CLASS, Fitted, Plane
from svmqp.core import inputs
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.machines import MACHINES
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.multiclass import Classes, naming, read_classes
from svmqp.render import listed, number

OTHER_DATA = (
    "The model's support vectors are not all rows of this data, with their labels. Give the data "
    "as it was when the model was trained: the same rows, scaling, columns and sample weights."
)
FROM_ZERO = (
    "The model's indices fit this data when its columns are counted from 0, and are read so."
)


@dataclass(frozen=True, eq=False)
class TrainingData:
    """The data that a model was fitted on."""

    X: Matrix
    y: Any
    sample_weight: Any

    @cached_property
    def counted(self) -> Rows:
        """The rows of positive weight."""
        given = 1 if self.sample_weight is None else self.sample_weight
        return np.flatnonzero(inputs.as_float(inputs.read_weights(given, self.X.shape[0])))


@dataclass(frozen=True, eq=False)
class Placed:
    """A model's `plane` as an answer to the `problem`, which is on these `rows` of the data.

    Attributes
    ----------
    title, labels
        Which of many classes it parts, and the data's labels of its negative and positive side.
    found
        The problem's row of each support vector, if they could be found.
    """

    problem: Problem
    rows: Rows
    plane: Plane
    title: str = ""
    labels: tuple[Any, ...] = ()
    found: Rows | None = None

    @property
    def beta(self) -> Vector | None:
        """The model's coefficient of each row, if it has any and they could be placed."""
        if self.found is None:
            return None
        return np.bincount(self.found, self.plane.coefficients, self.problem.n).astype(float)

    @cached_property
    def hyperplane(self) -> Hyperplane:
        """The model with its own support vectors, which a file may have rounded."""
        plane, problem = self.plane, self.problem
        if plane.w is not None:
            return Hyperplane(problem.kernel, plane.w, plane.b, problem.d)
        assert plane.coefficients is not None
        beta, rows, vectors = plane.coefficients, self.found, plane.vectors
        if not len(beta):
            beta, rows, vectors = np.zeros(1), np.arange(1), None
        vectors = problem.source[rows] if vectors is None else inputs.read_matrix(vectors)
        return Hyperplane(problem.kernel, beta, plane.b, problem.d, rows, vectors)

    @cached_property
    def scores(self) -> Vector:
        """The model's score for each row."""
        return self.hyperplane.scores(self.problem.source)


def place(
    model: Fitted, data: TrainingData, settings: Mapping[str, Any]
) -> tuple[list[Placed], tuple[str, ...]]:
    """Return each plane with its problem under these `settings`, and notes on how it was read.

    A file's columns get the numbering that finds the support vectors, or else that fits best.
    """
    stated = list(_stated(model, data, dict(settings)))
    problem = stated[0].problem
    readings: list[tuple[list[Placed], tuple[str, ...]]] = [(stated, ())]
    # LIBLINEAR takes no index 0, so X can only have gained an empty column when it was loaded.
    if 0 < model.columns < problem.d and (model.planes[0].w is None or _starts_empty(problem)):
        moved = [replace(each, plane=_moved_right(each.plane)) for each in stated]
        readings.append((moved, (FROM_ZERO,)))
    # scikit-learn numbers only the rows of positive weight, and a file numbers them all.
    numberings = [data.counted] * (not model.path) + [np.arange(data.X.shape[0])]
    usable = []
    for parts, notes in readings:
        parts = [_with_rows(each, numberings) for each in parts]
        lost = any(each.found is None and each.plane.coefficients is not None for each in parts)
        if not lost or problem.kernel.name == "linear":
            usable.append((parts, notes + (OTHER_DATA,) * lost))
    if not usable:
        raise InputError(OTHER_DATA)
    return min(usable, key=lambda each: (OTHER_DATA in each[1], sum(map(_misfit, each[0]))))


def _stated(model: Fitted, data: TrainingData, settings: dict[str, Any]) -> Iterator[Placed]:
    X, kind, everything = data.X, MACHINES[model.machine], np.arange(data.X.shape[0])
    if model.C_factor != 1:
        settings["C"] = inputs.read_scalar(settings["C"], "C") * model.C_factor
    if data.y is None and model.machine != "one_class":
        raise InputError(f"Give y too: the labels or targets that this {model.name} was fitted to.")
    if model.labels and settings.get("class_weight") == "balanced" and model.balanced_by_rows:
        by_rows = _classes(model, replace(data, sample_weight=None), "balanced")
        settings["class_weight"] = dict(zip(by_rows.labels.tolist(), by_rows.weights, strict=True))
    if len(model.labels) > 2:
        classes = _classes(model, data, settings.pop("class_weight", None))
        yield from _stated_by_class(model, X, classes, partial(kind, **settings))
        return
    (plane,), labels = model.planes, ()
    if model.labels:
        classes_of_y = inputs.read_labels(data.y, len(everything))[0]
        plane = plane if _places(model, classes_of_y)[plane.sides[0]] else plane.times(-1)
        labels = tuple(classes_of_y.tolist())
    arrays = (X,) if model.machine == "one_class" else (X, data.y)
    state: Any = kind
    problem = state(*arrays, sample_weight=data.sample_weight, **settings)
    yield Placed(problem, everything, _fitting(model, plane, problem.d), labels=labels)


def _stated_by_class(model: Fitted, X: Matrix, classes: Classes, state: Any) -> Iterator[Placed]:
    places, names = _places(model, classes.labels), classes.labels.tolist()
    gram = model.settings.get("kernel") == "precomputed"
    if gram and X.shape[0] != X.shape[1]:
        raise InputError(f"The kernel matrix has shape {X.shape}, but must be square.")
    for plane in model.planes:
        up, down = places[plane.sides[0]], plane.sides[1]
        down = down if down is None else places[down]
        with naming(classes.title(up, down)):
            if down is None:
                problem, rows = classes.among_all_rows(state, X, up, None), np.arange(classes.n)
            else:
                problem, rows = classes.on_own_rows(state, X, up, down, gram=gram)
        labels = (down if down is None else names[down], names[up])
        plane = _fitting(model, plane, X.shape[1])
        yield Placed(problem, rows, plane, classes.title(up, down), labels)


def _classes(model: Fitted, data: TrainingData, class_weight: Any) -> Classes:
    y, n = np.ravel(data.y), data.X.shape[0]
    if y.shape != (n,):
        raise InputError(f"X has {n:,} rows but y has shape {y.shape}. Give one label a row.")
    try:
        _places(model, np.unique(y))
    except TypeError:
        raise InputError("y has missing labels, or labels of different types.") from None
    classes = read_classes(y, data.sample_weight, class_weight)
    if len(classes.labels) < len(model.labels):
        raise InputError(WEIGHTLESS_CLASS)
    return classes


def _places(model: Fitted, classes: Vector) -> list[int]:
    """Return the place of each of the model's labels among the data's classes."""
    own = classes.tolist()
    try:
        own = own if set(own) == set(model.labels) else [float(label) for label in own]
    except (TypeError, ValueError):
        own = classes.tolist()
    if len(own) != len(model.labels) or set(own) != set(model.labels):
        labels = sorted(model.labels)
        theirs = [number(each) if isinstance(each, float) else repr(each) for each in labels]
        raise InputError(
            f"The model's labels are {listed(theirs)}, but the data's are "
            f"{listed(list(map(repr, classes.tolist())))}. Give the labels that it was trained on."
        )
    return [own.index(label) for label in model.labels]


def _fitting(model: Fitted, plane: Plane, d: int) -> Plane:
    """Return the plane on d columns. A file leaves out the last ones if they are not used."""
    stored = plane.vectors if plane.w is None else plane.w
    width = d if stored is None else stored.shape[-1]
    if width > d and model.path:
        raise InputError(
            f"{model.path} uses {width:,} features, but the data has {d:,}. Give the data that "
            "the model was trained on."
        )
    if width != d and not model.path:
        raise InputError(
            f"X has {d:,} columns, but the model has {width:,}. Give the data that it was "
            "trained on."
        )
    parts = [each for each in (plane.b, plane.w, plane.coefficients) if each is not None]
    if not all(np.isfinite(each).all() for each in parts):
        raise InputError(f"This {model.name} has coefficients that are not finite. Fit it again.")
    if plane.w is not None:
        return replace(plane, w=np.pad(plane.w, (0, d - width)))
    return plane if width == d else replace(plane, vectors=_shifted(stored, 0, d))


def _with_rows(part: Placed, numberings: list[Rows]) -> Placed:
    plane, problem = part.plane, part.problem
    if plane.coefficients is None:
        return part
    places = np.full(len(numberings[-1]), -1)
    places[part.rows] = np.arange(problem.n)
    found = find_rows(problem, plane, [places[each] for each in numberings])
    if problem.kernel.name == "linear":
        plane = replace(plane, w=np.asarray(plane.vectors.T @ plane.coefficients))
    return replace(part, plane=plane, found=found)


def _misfit(part: Placed) -> float:
    svm = part.problem.instance
    scores = np.resize(part.problem.counted(part.scores), svm.n)
    return float(svm.costs @ np.maximum(svm.targets - svm.y * scores, 0))


def _starts_empty(problem: Problem) -> bool:
    return not problem.points.scores(np.eye(1, problem.d)[0]).any()


def _moved_right(plane: Plane) -> Plane:
    if plane.w is not None:
        return replace(plane, w=np.roll(plane.w, 1))
    return replace(plane, vectors=_shifted(plane.vectors, 1, plane.vectors.shape[1]))


def _shifted(vectors: Matrix, by: int, d: int) -> Matrix:
    parts = vectors.data, vectors.indices + by, vectors.indptr
    return sparse.csr_array(parts, (vectors.shape[0], d))
