"""State the SVM that a model claims to solve, and the model as an answer to it."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.auditing.alignment import find_rows
from svmqp.auditing.estimators import read_estimator
from svmqp.auditing.fitted import Fitted
from svmqp.auditing.model_files import read_model_file
from svmqp.core import inputs
from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.machines import SVMProblem
from svmqp.display import number
from svmqp.errors import InputError

# A row this far inside the margin, in scores, shows its class's C. LIBSVM stops ten times closer.
INSIDE = 1e-2
OTHER_DATA = (
    "The model's support vectors are not all rows of this data, with their labels. Give the data "
    "as it was when the model was trained: the same rows, scaling, columns and sample weights."
)
FROM_ZERO = (
    "The model's indices fit this data when its columns are counted from 0, and are read so."
)


@dataclass(frozen=True, eq=False)
class Statement:
    """A `model` of the `problem`, with the `rows` of its support vectors and its own `scores`."""

    problem: SVMProblem
    model: Fitted
    rows: Rows | None
    scores: Vector
    notes: tuple[str, ...]

    @property
    def beta(self) -> Vector | None:
        """The model's yα for each input row, if it has multipliers and they could be placed."""
        if self.rows is None:
            return None
        return np.bincount(self.rows, self.model.coefficients, self.problem.n)


def state(source: Any, X: Any, y: Any, C: Any, sample_weight: Any, class_weight: Any) -> Statement:
    """Read a model or a model file, and line it up with its training data."""
    model, X = _read(source, X)
    classes, signs = inputs.read_labels(y, X.shape[0])
    model = _facing(model, classes)
    if class_weight is None and model.balanced_by_rows:
        balanced = inputs.read_class_weights("balanced", classes, signs, np.ones(len(signs)))
        class_weight = dict(zip(classes.tolist(), balanced, strict=True))
    settings = {**model.settings, "sample_weight": sample_weight}
    settings |= {} if class_weight is None else {"class_weight": class_weight}
    problem = SVMProblem(X, y, (model.C or 1) if C is None else C, **settings)
    _require_shape(problem, model)
    stated = _lined_up(problem, model)
    notes = list(stated.notes)
    if C is not None and model.C not in (None, C):
        notes.append(
            f"The model was fitted with C = {number(model.C)}, and is held to the C given."
        )
    elif C is None and model.C is None:
        found, note = _read_off_C(stated, by_class=class_weight is None)
        problem, notes = SVMProblem(X, y, **settings | found), [*notes, note]
    return replace(stated, problem=problem, notes=tuple(notes))


def _lined_up(problem: SVMProblem, model: Fitted) -> Statement:
    """Take the numbering of the columns that finds the support vectors, or else that fits best."""
    readings: list[tuple[Fitted, tuple[str, ...]]] = [(model, ())]
    # LIBLINEAR takes no index 0, so X can only have gained an empty column when it was loaded.
    if model.spare_column and (model.w is None or _first_column_is_empty(problem)):
        readings.append((_moved_right(model), (FROM_ZERO,)))
    placed = [each for reading in readings if (each := _placed(problem, *reading)) is not None]
    if not placed:
        raise InputError(OTHER_DATA)
    return min(placed, key=_misfit)


def _placed(problem: SVMProblem, model: Fitted, notes: tuple[str, ...]) -> Statement | None:
    """Return None if the model is no plane and its support vectors are not rows of the data."""
    rows = None if model.coefficients is None else find_rows(problem, model)
    lost = model.coefficients is not None and rows is None
    if problem.kernel.name == "linear" and model.w is None:
        model = replace(model, w=np.asarray(model.vectors.T @ model.coefficients))
    elif lost:
        return None
    notes += (OTHER_DATA,) * lost
    return Statement(problem, model, rows, _scores(problem, model, rows), notes)


def _misfit(stated: Statement) -> tuple[bool, float]:
    problem = stated.problem
    return stated.rows is None, problem.weights @ np.maximum(1 - problem.y * stated.scores, 0)


def _first_column_is_empty(problem: SVMProblem) -> bool:
    return not problem.points.scores(np.eye(1, problem.d)[0]).any()


def _moved_right(model: Fitted) -> Fitted:
    if model.w is not None:
        return replace(model, w=np.roll(model.w, 1))
    old = model.vectors
    return replace(
        model, vectors=sparse.csr_array((old.data, old.indices + 1, old.indptr), old.shape)
    )


def _read(source: Any, X: Any) -> tuple[Fitted, Any]:
    if not isinstance(source, (str, os.PathLike)):
        model, X = read_estimator(source, X)
        return model, inputs.read_matrix(X)
    matrix = inputs.read_matrix(X)
    model, (n, d) = read_model_file(source, matrix.shape[1]), matrix.shape
    # LIBSVM's precomputed format puts each row's serial number before its kernel values.
    return model, matrix[:, 1:] if model.support is not None and d == n + 1 else matrix


def _facing(model: Fitted, classes: Vector) -> Fitted:
    """Turn the model so that its positive scores mean the later of the data's classes."""
    own = classes.tolist()
    try:
        own = own if set(own) == set(model.labels) else [float(label) for label in own]
    except (TypeError, ValueError):
        own = classes.tolist()
    if own == list(model.labels):
        return model
    if own[::-1] != list(model.labels):
        theirs = [number(each) if isinstance(each, float) else repr(each) for each in model.labels]
        raise InputError(
            f"The model's labels are {' and '.join(theirs)}, but the data's are "
            f"{' and '.join(map(repr, classes.tolist()))}. Give the labels that it was trained on."
        )
    w, coefficients = (each if each is None else -each for each in (model.w, model.coefficients))
    return replace(model, labels=model.labels[::-1], b=-model.b, w=w, coefficients=coefficients)


def _require_shape(problem: SVMProblem, model: Fitted) -> None:
    stored = model.vectors if model.w is None else model.w
    if stored is not None and stored.shape[-1] != problem.d:
        raise InputError(
            f"X has {problem.d:,} columns, but the model has {stored.shape[-1]:,}. Give the data "
            "that it was trained on."
        )
    parts = [each for each in (model.b, model.w, model.coefficients) if each is not None]
    if not all(np.isfinite(each).all() for each in parts):
        raise InputError(f"This {model.name} has coefficients that are not finite. Fit it again.")


def _scores(problem: SVMProblem, model: Fitted, rows: Rows | None) -> Vector:
    """Score with the model's own support vectors, which a file may have rounded."""
    if model.w is not None:
        return Hyperplane(problem.kernel, model.w, model.b, problem.d).scores(problem.source)
    assert model.coefficients is not None
    vectors = model.vectors
    if vectors is not None:
        vectors = inputs.read_matrix(vectors)
    elif problem.kernel.function is not None:
        vectors = problem.source[rows]
    plane = Hyperplane(problem.kernel, model.coefficients, model.b, problem.d, rows, vectors)
    return plane.scores(problem.source)


def _read_off_C(stated: Statement, *, by_class: bool) -> tuple[dict[str, Any], str]:
    """Return the C, and perhaps class weights, that a file's multipliers show, with a sentence."""
    problem, coefficients = stated.problem, stated.model.coefficients
    start, remedy = "A model file does not store C.", "Give C to hold the model to another."
    if coefficients is None:
        return {"C": 1.0}, f"{start} LIBLINEAR's default of 1 is assumed. {remedy}"
    if (beta := stated.beta) is None:
        C = float(abs(coefficients).max())
        return {"C": C}, f"{start} It is taken as the largest α, {number(C)}. {remedy}"
    y, scores = problem.instance.y, problem.counted(stated.scores)
    rates = abs(problem.counted(beta)) / problem.instance.costs
    C, caps, inside = float(rates.max()), [], y * scores < 1 - INSIDE
    for side in (y < 0, y > 0):
        top = rates[side].max()
        caps.append(top if (inside & side).any() and (rates[inside & side] == top).all() else C)
    if by_class and 0 < min(caps) < C:
        labels = problem.classes.tolist()
        shown = " and ".join(
            f"{number(cap)} for {k!r}" for k, cap in zip(labels, caps, strict=True)
        )
        weights = dict(zip(labels, np.divide(caps, C).tolist(), strict=True))
        note = f"{start} The α inside the margin show {shown}. {remedy}"
        return {"C": C, "class_weight": weights}, note
    unbounded = "" if inside.any() else " No row is clearly inside the margin, so C may be larger."
    return {"C": C}, f"{start} It is taken as the largest α, {number(C)}.{unbounded} {remedy}"
