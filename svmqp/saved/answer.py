"""`SavedAnswer`: a saved file, opened to predict with or to prove again."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.check.rechecked import Recheck
from svmqp.core.arithmetic import Matrix, Vector, floats, fraction, fractions, rational, to_float
from svmqp.core.hyperplane import Hyperplane, in_named_order
from svmqp.core.machines import SETTINGS
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.coding import RESTORE, Coding, Column
from svmqp.io.levels import in_order, level_name, values_of
from svmqp.io.numerals import Notation
from svmqp.io.reading import NewRows, features_with, load_with, rows_with
from svmqp.io.writing import FilePath
from svmqp.render import Block, Displayable, counted, number, quoted
from svmqp.saved.parsing import read_record
from svmqp.saved.rechecking import as_problem, recheck, same_checksum
from svmqp.saved.record import Record


@dataclass(frozen=True, eq=False, repr=False)
class SavedAnswer(Displayable):
    """What `load_answer` returns. Opening a file proves nothing: `check` does."""

    record: Record

    @property
    def machine(self) -> str:
        """The machine's name: "svm", "svr", "nu_svm", "nu_svr" or "one_class"."""
        return self.record.machine.name

    @property
    def classes(self) -> Vector | None:
        """The labels of the −1 class and of the +1 class, if the machine has labels."""
        return self.record.classes

    @property
    def w(self) -> Vector | None:
        """The normal of the plane, in `Fraction`s if it is exact. None under a kernel."""
        plane = self.record.hyperplane
        if plane.support is not None:
            return None
        return (fractions if self.record.exact else floats)(plane.coefficients).copy()

    @property
    def b(self) -> Any:
        """The intercept, as a `Fraction` if it is exact."""
        return self._number(self.record.hyperplane.b)

    @property
    def rho(self) -> Any:
        """ρ of a ν-SVM or of one class, and otherwise None."""
        if self.machine == "one_class":
            return -self.b
        return self._number(self.record.unknowns.get("rho"))

    @property
    def epsilon(self) -> Any:
        """The half-width of a regression's tube, and otherwise None."""
        if (given := self.record.settings.get("epsilon")) is not None:
            return self._number(rational(given, decimal=self.record.exact))
        return self._number(self.record.unknowns.get("epsilon"))

    def _number(self, value: Any) -> Any:
        return None if value is None else (fraction if self.record.exact else to_float)(value)

    def coding(self) -> Coding:
        """Return how the training file was coded.

        Without a file, it is the coding of a table of the features followed by y, if any.
        """
        return self.record.training.coding or _plain_coding(self.record)

    def decision_function(self, X: Any, **dialect: Any) -> Vector:
        """Return the score of each row of a file, a DataFrame or a matrix.

        Columns of a file or a DataFrame are matched by name, and coded as the training file's
        were. A matrix is taken as already coded.
        """
        plane = self._plane()
        if self._needs_coding(X):
            return self.scores(rows_with(X, self.coding(), **dialect))
        return plane.scores(self._features(X))

    def scores(self, rows: NewRows) -> Vector:
        """Return the scores of coded rows. A feature that training never had was zero there."""
        plane, d = self._plane(), rows.X.shape[1]
        if d <= plane.d or not sparse.issparse(rows.X):
            return plane.scores(rows.X)
        if plane.support_vectors is None:
            return plane.scores(rows.X[:, : plane.d])
        # Such a feature still counts in the distance from each support vector.
        X = rows.X[:, np.union1d(np.arange(plane.d), rows.X.indices)]
        vectors = plane.support_vectors
        if sparse.issparse(vectors):
            (vectors := vectors.copy()).resize(vectors.shape[0], X.shape[1])
        else:
            vectors = np.hstack([vectors, 0 * vectors[:, [0] * (X.shape[1] - plane.d)]])
        return replace(plane, d=X.shape[1], support_vectors=vectors).scores(X)

    def predict(self, X: Any, **dialect: Any) -> Vector:
        """Return each row's label or value. X is as in `decision_function`."""
        return self.labels(self.decision_function(X, **dialect))

    def labels(self, scores: Vector) -> Vector:
        """Return what each score predicts. One class gives +1, or −1 for an outlier."""
        return self.record.hyperplane.predictions(self.record.machine, self.classes, scores)

    def check(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        tol: float | None = None,
        **dialect: Any,
    ) -> Recheck:
        """Prove the answer again from the training file or DataFrame, or from X and any y.

        `tol` is 1e-6 by default, or the saved tolerance if that is tighter. A failure is a result
        whose `ok` is false.
        """
        try:
            return recheck(self.record, *self._training_data(X, y, sample_weight, dialect), tol)
        except InputError as error:
            if self.record.unchanged:
                raise
            # The edit is then the likely cause, and the first thing to report.
            return Recheck(str(error), (same_checksum(self.record),), None)

    def blocks(self) -> list[Block]:
        record, plane = self.record, self.record.hyperplane
        sentence = (
            f"{'An exact' if record.exact else 'A'} saved answer from {record.source}: "
            f"{record.training.rows:,} rows × {counted(plane.d, 'feature')}, "
            f"{', '.join(_in_words(record))}, {plane.kernel}, solved by {record.solver}."
        )
        if self.classes is None:
            return [sentence]
        return [f"{sentence} +1 is {quoted(self.classes[1])} and −1 is {quoted(self.classes[0])}."]

    def _training_data(
        self, X: Any, y: Any, weights: Any, dialect: dict[str, Any]
    ) -> tuple[Problem, Vector | None]:
        """Return the data as a problem with no settings, and any labels that are −1 and +1."""
        record, coding = self.record, self.record.training.coding
        alone = self.machine == "one_class"
        if alone and y is not None:
            raise InputError("One class has no y. Give X alone, and any sample_weight by name.")
        if y is not None or (alone and not self._needs_coding(X)):
            given = as_problem(record, self._features(X, **dialect), y, weights)
            signs = coding and given.classes is not None and given.classes.tolist() == [-1, 1]
            return given, values_of(self.coding().sign_names) if signs else given.classes
        if not isinstance(X, (str, os.PathLike)) and not hasattr(X, "columns"):
            raise InputError("Give the training file or DataFrame, or both X and y.")
        data = load_with(X, self.coding(), **dialect)
        weights = data.sample_weight if weights is None else weights
        given = as_problem(record, data.X, data.arrays[-1], weights)
        return given, values_of(data.classes) if coding and coding.classes else self.classes

    def _plane(self) -> Hyperplane:
        if not self.record.unchanged:
            raise InputError(
                f"{self.record.source} was edited after it was saved, so it is not the answer "
                f"that was proved. {RESTORE}"
            )
        return self.record.hyperplane

    def _needs_coding(self, X: Any) -> bool:
        frame = self.record.training.coding is not None and hasattr(X, "columns")
        return frame or isinstance(X, (str, os.PathLike))

    def _features(self, X: Any, **dialect: Any) -> Matrix:
        if self._needs_coding(X):
            return features_with(X, self.coding(), **dialect)
        return in_named_order(X, self.record.training.feature_names, self.record.hyperplane.kernel)


def load_answer(path: FilePath) -> SavedAnswer:
    """Open a file that `save_answer` or `svmqp solve -o` wrote.

    Raises
    ------
    InputError
        If it is not such a file, has a later version, or has a field that is not valid.

    Examples
    --------
    >>> import svmqp, tempfile
    >>> X, y = [[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"]
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     svmqp.save_answer(svmqp.solve(svmqp.SVMProblem(X, y)), f"{folder}/model.json")
    ...     saved = load_answer(f"{folder}/model.json")
    >>> saved.predict([[0, 0], [5, 5]]).tolist(), saved.check(X, y).ok
    (['no', 'yes'], True)
    """
    return SavedAnswer(read_record(path))


def _plain_coding(record: Record) -> Coding:
    """Return the coding of a table that holds a model's features as they are, and then a label."""
    names, d = record.training.feature_names, record.hyperplane.d
    limits.check_limit(d, limits.MAX_COLUMNS, "columns", "Pass X as a sparse matrix, in Python.")
    features = [Column(name, "number") for name in names or (f"x{j + 1}" for j in range(d))]
    last = "label" + "_" * ("label" in (names or ()))
    if record.training.classes is None:
        return Coding(
            (*features, *[Column(last, "target")] * record.machine.tube), named=bool(names)
        )
    negative, positive = (level_name(label, Notation()) for label in record.training.classes)
    label = Column(last, "label", verbatim=True)
    return Coding((*features, label), in_order([negative, positive]), positive, named=bool(names))


def _in_words(record: Record) -> list[str]:
    """Name the machine, unless it is the plain SVM, and those settings that are in force."""
    settings = record.settings
    words = [record.machine.name] * (record.machine.name != "svm")
    for name, value in settings.items():
        if name in SETTINGS:
            words.append("hard margin" if value is None else f"{SETTINGS[name]} = {number(value)}")
    intercept = settings.get("intercept", "free")
    return words + [f"intercept {intercept}"] * (intercept != "free")
