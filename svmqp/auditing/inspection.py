"""`audit`: how far from optimal is a model that another tool fitted?"""

import os
from dataclasses import replace
from typing import Any

import numpy as np

from svmqp.auditing import unstored
from svmqp.auditing.estimators import read_estimator
from svmqp.auditing.fitted import Fitted
from svmqp.auditing.judging import Judge
from svmqp.auditing.model_files import read_model_file
from svmqp.auditing.outcome import Audit, MulticlassAudit
from svmqp.auditing.placing import Placed, TrainingData, place
from svmqp.core import inputs
from svmqp.core.arithmetic import Matrix, Rows
from svmqp.core.machines import MACHINES
from svmqp.errors import InputError, require_tolerance
from svmqp.render import number

# A file's planes are first placed under these settings, with which any data has a problem.
PROVISIONAL = {"C": 1.0, "nu": 1e-40, "epsilon": 0.0}


def audit(
    model: Any,
    X: Any,
    y: Any = None,
    sample_weight: Any = None,
    *,
    C: Any = None,
    class_weight: Any = None,
    nu: Any = None,
    epsilon: Any = None,
    intercept: str | None = None,
    tol: float = 1e-3,
    time_limit: float | None = None,
) -> Audit | MulticlassAudit:
    """Measure a fitted model against the certified optimum of the problem that its tool solves.

    Parameters
    ----------
    model
        A fitted estimator of `sklearn.svm`, a `Pipeline` or a search that ends in one, or the path
        of a LIBSVM or LIBLINEAR model file. With three or more classes, each plane is audited.
    X, y, sample_weight
        What the model was trained on. One class needs no y.
    C, class_weight, nu, epsilon
        By default the estimator's own. A file stores none, so they are read off any α it has.
    intercept
        "free" holds one of LIBLINEAR's models to the problem in which b is not penalised.
    tol
        The audit is `ok` if the relative gap is within `tol`, w within √`tol` and every training
        score within 10·`tol`, each relative to the optimum's own size.
    time_limit
        In seconds, for finding the optimum.

    Raises
    ------
    InputError
        If the model is of a kind that cannot be judged, or does not belong to the data.
    NotConvexError, NotCertifiedError
        If there is no certified optimum to compare with.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> result = audit(SVC().fit(X, y), X, y)
    >>> result.ok, result.predictions_differ
    (True, 0)
    """
    require_tolerance(tol)
    fitted, X = _read(model, X)
    options = {"C": C, "class_weight": class_weight, "nu": nu, "epsilon": epsilon}
    given = _given(fitted, options | {"intercept": intercept})
    data = TrainingData(X, y, sample_weight)
    parts, notes, assumed = _placed(fitted, data, given)
    judge = Judge(fitted, data, tol, time_limit)
    audits = tuple(replace(judge(part, k), assumed=assumed) for k, part in enumerate(parts))
    notes += tuple(dict.fromkeys(note for each in audits for note in each.notes))
    if len(audits) == 1:
        return replace(audits[0], differences=fitted.differences, notes=notes)
    differing = _differing_rows(fitted, data, parts, audits)
    n = len(data.counted)
    return MulticlassAudit(fitted.name, audits, differing, n, fitted.differences, notes)


def _read(source: Any, X: Any) -> tuple[Fitted, Matrix]:
    source = read_model_file(source) if isinstance(source, (str, os.PathLike)) else source
    model, X = (source, X) if isinstance(source, Fitted) else read_estimator(source, X)
    X = inputs.read_matrix(X)
    # LIBSVM's precomputed format puts each row's serial number before its kernel values.
    numbered = model.path and model.planes[0].support is not None and X.shape[1] == X.shape[0] + 1
    return model, X[:, 1:] if numbered else X


def _given(model: Fitted, options: dict[str, Any]) -> dict[str, Any]:
    given = {name: value for name, value in options.items() if value is not None}
    own = MACHINES[model.machine].parameters + ("class_weight",) * bool(model.labels)
    for name in given.keys() - own:
        raise InputError(
            f"This {model.name}'s machine, {model.machine}, has no {name}. Leave it out."
        )
    return given


def _placed(
    model: Fitted, data: TrainingData, given: dict[str, Any]
) -> tuple[list[Placed], tuple[str, ...], tuple[str, ...]]:
    """Return the planes with their problems, notes on them, and the settings that were assumed."""
    settings = {**model.settings, **given}
    own = [name for name in PROVISIONAL if name in MACHINES[model.machine].parameters]
    about = [
        f"The model was fitted with {unstored.SYMBOLS[name]} = {number(model.settings[name])}, and "
        f"is held to the {unstored.SYMBOLS[name]} given."
        for name in own
        if model.settings.get(name, settings.get(name)) != settings.get(name)
    ]
    if settings.get("intercept") != model.settings.get("intercept"):
        about.append(f"It is held to the problem whose intercept is {settings['intercept']}.")
    if missing := [name for name in own if name not in settings]:
        parts, _ = place(model, data, {name: PROVISIONAL[name] for name in missing} | settings)
        found, note = unstored.read_off(parts, missing, settings)
        settings, about = settings | found, [*about, note]
    parts, notes = place(model, data, settings)
    return parts, (*notes, *about), tuple(unstored.SYMBOLS[name] for name in missing)


def _differing_rows(
    model: Fitted, data: TrainingData, parts: list[Placed], audits: tuple[Audit, ...]
) -> Rows:
    """Compare the classes that the model and the optimal planes give, by score or by vote."""
    rows, pairwise = data.counted, parts[0].plane.sides[1] is not None
    if pairwise:  # A row that wins all its own class's pairs, both ways, is given that class.
        lost = [each.rows[each.scores * each.problem.y <= 0] for each in parts]
        rows = np.unique(np.concatenate(lost + [each.differing_rows for each in audits]))
    if not len(rows):
        return rows
    X, tallies = data.X[rows], np.zeros((2, len(model.labels), len(rows)))
    for part, result in zip(parts, audits, strict=True):
        points = X[:, part.rows] if part.problem.kernel.name == "precomputed" else X
        best = result.optimum.hyperplane.scores(points) + result.b_shift
        scores, (up, down) = np.array([part.hyperplane.scores(points), best]), part.plane.sides
        tallies[:, up] += scores > 0 if pairwise else scores
        if pairwise:
            tallies[:, down] += scores <= 0
    own, optimal = tallies.argmax(axis=1)
    return np.asarray(rows[own != optimal])
