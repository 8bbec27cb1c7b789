"""`SVMClassifier`: scikit-learn's `SVC`, with a proof for each fit."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import _safe_indexing, check_array, check_consistent_length, gen_batches
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.matrix_space import COPY_ENTRIES, dense
from svmqp.errors import InputError
from svmqp.estimator import layout
from svmqp.estimator.classes import Classes, read_classes
from svmqp.estimator.pairs import PairFit, fit_pairs
from svmqp.estimator.scoring import Planes
from svmqp.solvers.protocol import Solver

# float32 is kept: a large X is then not copied, and a Gram matrix is judged by its own rounding.
AS_MATRIX = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}


class SVMClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A support vector classifier whose every fit is proved optimal, or raises.

    It has the parameters, attributes, shapes and signs of `sklearn.svm.SVC`. Three or more classes
    are fitted one against one.

    Parameters
    ----------
    C
        The price of slack. None asks for a hard margin.
    kernel, degree, gamma, coef0, loss
        As in `SVMProblem`. All pairs share one gamma.
    class_weight
        A dict, or "balanced", which counts each row by its sample weight.
    decision_function_shape, break_ties
        As in `SVC`.
    solver, tol, time_limit
        As in `solve`. The time limit covers all pairs.
    shrinking, cache_size, max_iter, verbose, random_state
        They steer LIBSVM's search, and have no effect here: the fit is the optimum.
    probability
        Must be false. Use `CalibratedClassifierCV` for probabilities.

    Attributes
    ----------
    certificates_
        A `Certificate` for each pair, in the order of `intercept_`.
    certificate_
        The one with the largest relative gap. With two classes it is the only one.
    gamma_
        The gamma that was used.
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in `SVC`. A class with no weight is left out, as if its rows were absent.

    Examples
    --------
    >>> model = SVMClassifier(C=None, kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, 0])
    >>> model.coef_.round(9), model.support_.tolist(), model.certificate_.ok
    (array([[0.5, 0.5]]), [2, 0], True)
    """

    def __init__(
        self,
        *,
        C: Any = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        loss: str = "hinge",
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        solver: str | Solver = "auto",
        tol: float | None = None,
        time_limit: float | None = None,
        shrinking: bool = True,
        cache_size: float = 200,
        max_iter: int = -1,
        verbose: bool = False,
        random_state: Any = None,
        probability: bool = False,
    ) -> None:
        self.C, self.loss, self.class_weight = C, loss, class_weight
        self.kernel, self.degree, self.gamma, self.coef0 = kernel, degree, gamma, coef0
        self.decision_function_shape, self.break_ties = decision_function_shape, break_ties
        self.solver, self.tol, self.time_limit = solver, tol, time_limit
        self.shrinking, self.cache_size, self.max_iter = shrinking, cache_size, max_iter
        self.verbose, self.random_state, self.probability = verbose, random_state, probability

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_planes")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify each pair of classes. A weight of k equals k copies of the row.

        Raises
        ------
        NotCertifiedError, NotSeparableError, NotConvexError
            As `solve` does. The estimator is then not fitted.
        """
        if self.__sklearn_is_fitted__():
            del self._planes
        self._check_options()
        X, y = self._training_data(X, y)
        classes = read_classes(y, sample_weight, self.class_weight)
        matrix = _kernel_values(self.kernel, X, X) if callable(self.kernel) else X
        settings = {name: getattr(self, name) for name in ("C", "loss", "degree", "gamma", "coef0")}
        stored = callable(self.kernel) or self._is_precomputed
        if stored and matrix.shape != (len(y), len(y)):
            raise InputError(
                f"The kernel matrix has shape {matrix.shape}, but must be square, with a row and "
                f"a column for each of the {len(y):,} labels."
            )
        settings["kernel"] = "precomputed" if stored else self.kernel
        solving = {name: getattr(self, name) for name in ("solver", "tol", "time_limit")}
        self._keep(X, classes, fit_pairs(matrix, classes, settings, solving), len(y))
        return self

    @property
    def coef_(self) -> Vector:
        """The w of each pair. Only the linear kernel has it."""
        check_is_fitted(self)
        if self._planes.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        coefficients: Vector = self._planes.coefficients()
        coefficients.flags.writeable = False
        return coefficients

    def decision_function(self, X: Any) -> Vector:
        """Return a score for each row, or with three or more classes one for each class or pair."""
        X = self._new_rows(X)
        scores = self._planes.scores(X)
        if len(self.classes_) == 2:
            return scores.ravel()
        by_class = self.decision_function_shape == "ovr"
        return layout.ranking(scores, len(self.classes_)) if by_class else scores

    def predict(self, X: Any) -> Vector:
        """Return the class that wins the most pairs. A tie goes to the earlier, or is broken."""
        X, count = self._new_rows(X), len(self.classes_)
        self._check_options()
        if count == 2:
            return np.asarray(self.classes_[(self._planes.scores(X)[:, 0] > 0).astype(int)])
        tally = layout.ranking if self.break_ties else layout.votes
        batches = gen_batches(X.shape[0], max(1, COPY_ENTRIES // len(self.intercept_)))
        winners = [tally(self._planes.scores(X[rows]), count).argmax(axis=1) for rows in batches]
        return np.asarray(self.classes_[np.concatenate(winners)])

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel.lower() == "precomputed"

    def _check_options(self) -> None:
        shape = self.decision_function_shape
        if shape not in ("ovr", "ovo"):
            raise InputError(f'decision_function_shape must be "ovr" or "ovo", not {shape!r}.')
        if self.break_ties and shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.probability not in (False, "deprecated"):
            raise InputError(
                "An SVM gives no probabilities. In place of probability=True, use "
                "CalibratedClassifierCV(SVMClassifier(), ensemble=False)."
            )

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Vector]:
        if callable(self.kernel):
            y = validate_data(self, y=y)
            X = validate_data(self, _for_callable(X), skip_check_array=True)
            check_consistent_length(X, y)
        else:
            X, y = validate_data(self, X, y, **AS_MATRIX)
        check_classification_targets(y)
        return dense(X) if self._is_precomputed else X, y

    def _keep(self, X: Any, classes: Classes, fits: list[PairFit], n: int) -> None:
        """Set the fitted attributes, which hold no rows but the support vectors."""
        support, self.n_support_, self.dual_coef_ = layout.support_arrays(fits, classes, n)
        planes = [fit.plane for fit in fits]
        # Where K is singular, the certified β may also rest on rows whose α is zero.
        rested_on = [plane.support for plane in planes if plane.support is not None]
        others = np.setdiff1d(np.concatenate(rested_on), support) if rested_on else support[:0]
        self._rows = np.concatenate([support, others])
        self._function = self.kernel if callable(self.kernel) else None
        if self._is_precomputed:
            self._points, self.support_vectors_ = None, np.empty((0, 0))
        else:
            points = _safe_indexing(X, self._rows)
            self._points = points if self._function else points.astype(float, copy=False)
            same = len(self._rows) == len(support)
            self.support_vectors_ = self._points if same else _safe_indexing(X, support)
        self.classes_, self.class_weight_ = classes.labels, classes.weights
        self.support_, self.gamma_ = support.astype(np.int32), float(planes[0].kernel.gamma)
        self.certificates_ = [fit.certificate for fit in fits]
        self.certificate_ = max(self.certificates_, key=lambda each: each.relative_gap)
        self.n_iter_ = np.array([fit.iterations for fit in fits], np.int32)
        self.fit_status_, self.shape_fit_ = 0, getattr(X, "shape", (n,))
        self._planes: Planes = Planes(planes, self._rows, None if self._function else self._points)
        self.intercept_ = self._planes.intercepts()

    def _new_rows(self, X: Any) -> Matrix:
        """Return checked rows, or a stored kernel's values against the support vectors."""
        check_is_fitted(self)
        if self._function is not None:
            X = validate_data(self, _for_callable(X), reset=False, skip_check_array=True)
            return _kernel_values(self._function, X, self._points)
        X = validate_data(self, X, reset=False, **AS_MATRIX)
        return X[:, self._rows] if self._points is None else X


def _for_callable(X: Any) -> Any:
    """A kernel function may take anything, such as strings. Numbers come as a matrix.

    They come in float64, since a Gram matrix of low rank that is summed in float32 is not convex.
    """
    if isinstance(X, (list, tuple)):
        with suppress(ValueError):
            array = np.asarray(X)
            X = array if array.dtype.kind in "fiub" else X
    X = X.tocsr() if sparse.issparse(X) else X
    return X.astype(float) if getattr(X, "dtype", None) == np.float32 else X


def _kernel_values(function: Callable[[Any, Any], Any], A: Any, B: Any) -> Vector:
    return dense(check_array(function(A, B), input_name="kernel matrix", **AS_MATRIX))
