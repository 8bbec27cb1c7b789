"""`SavedAnswer`: a saved file, opened to predict with or to prove again."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector, floats, fraction, fractions, to_float
from svmqp.core.hyperplane import Hyperplane, in_named_order
from svmqp.core.machines import SVMProblem
from svmqp.display import Block, Displayable, number, quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.coding import RESTORE, Coding, Column
from svmqp.io.levels import in_order, level_name, values_of
from svmqp.io.numerals import Notation
from svmqp.io.reading import NewRows, features_with, load_with, rows_with
from svmqp.io.writing import FilePath
from svmqp.saved.parsing import read_record
from svmqp.saved.rechecking import Recheck, recheck, same_checksum
from svmqp.saved.record import Record


@dataclass(frozen=True, eq=False, repr=False)
class SavedAnswer(Displayable):
    """What `load_answer` returns. Opening a file proves nothing: `check` does."""

    record: Record

    @property
    def classes(self) -> Vector:
        """The labels of the −1 class and of the +1 class."""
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
        return (fraction if self.record.exact else to_float)(self.record.hyperplane.b)

    def coding(self) -> Coding:
        """Return how the training file was coded.

        Without a file, it is the coding of a table of the features followed by a label.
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
        """Return the label of each row. X is as in `decision_function`."""
        return self.labels(self.decision_function(X, **dialect))

    def labels(self, scores: Vector) -> Vector:
        """Return the label that each score stands for."""
        return np.asarray(self.classes[(scores > 0).astype(int)])

    def check(
        self,
        X: Any,
        y: Any = None,
        *,
        sample_weight: Any = None,
        tol: float | None = None,
        **dialect: Any,
    ) -> Recheck:
        """Prove the answer again from the training file or DataFrame, or from X and y.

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
        margin = "hard margin" if record.C is None else f"C = {number(record.C)}"
        negative, positive = map(quoted, self.classes)
        return [
            f"{'An exact' if record.exact else 'A'} saved answer from {record.source}: "
            f"{record.training.rows:,} rows × {plane.d:,} features, {margin}, {plane.kernel}, "
            f"solved by {record.solver}. +1 is {positive} and −1 is {negative}."
        ]

    def _training_data(
        self, X: Any, y: Any, weights: Any, dialect: dict[str, Any]
    ) -> tuple[SVMProblem, Vector]:
        """Return the data as a problem with no settings, and the labels that are −1 and +1."""
        coding = self.record.training.coding
        if y is not None:
            given = SVMProblem(self._features(X, **dialect), y, sample_weight=weights)
            signs = coding is not None and given.classes.tolist() == [-1, 1]
            return given, values_of(self.coding().sign_names) if signs else given.classes
        if not isinstance(X, (str, os.PathLike)) and not hasattr(X, "columns"):
            raise InputError("Give the training file or DataFrame, or both X and y.")
        data = load_with(X, self.coding(), **dialect)
        weights = data.sample_weight if weights is None else weights
        given = SVMProblem(data.X, data.signs, sample_weight=weights)
        return given, self.classes if coding is None else values_of(data.classes)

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
    ...     svmqp.save_answer(svmqp.solve(SVMProblem(X, y)), f"{folder}/model.json")
    ...     saved = load_answer(f"{folder}/model.json")
    >>> saved.predict([[0, 0], [5, 5]]).tolist(), saved.check(X, y).ok
    (['no', 'yes'], True)
    """
    return SavedAnswer(read_record(path))


def _plain_coding(record: Record) -> Coding:
    """Return the coding of a table that holds a model's features as they are, and then a label."""
    names, d = record.training.feature_names, record.hyperplane.d
    limits.check_limit(d, limits.MAX_COLUMNS, "columns", "Pass X as a sparse matrix, in Python.")
    negative, positive = (level_name(label, Notation()) for label in record.training.classes)
    features = [Column(name, "number") for name in names or (f"x{j + 1}" for j in range(d))]
    label = Column("label" + "_" * ("label" in (names or ())), "label", verbatim=True)
    return Coding((*features, label), in_order([negative, positive]), positive, named=bool(names))
