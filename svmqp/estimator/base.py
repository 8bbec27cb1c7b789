"""What all seven estimators share: reading data, fitting with proofs, and scoring."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils import _safe_indexing, check_array, check_consistent_length
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.matrix_space import dense
from svmqp.errors import InputError
from svmqp.estimator.fits import Fit, Fitter
from svmqp.estimator.scoring import Planes

# float32 is kept: a large X is then not copied, and a Gram matrix is judged by its own rounding.
AS_MATRIX = {"accept_sparse": "csr", "dtype": (np.float64, np.float32)}
KernelFunction = Callable[[Any, Any], Any]


class Certified(BaseEstimator):  # type: ignore[misc]
    """An estimator whose every fit is proved optimal, or raises."""

    def _set(self, arguments: dict[str, Any]) -> None:
        """Store the arguments of `__init__` as they are, which scikit-learn asks for."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_planes")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve and certify. A weight of k equals k copies of the row.

        Raises
        ------
        NotCertifiedError, NotSeparableError, NotConvexError
            As `solve` does. The estimator is then not fitted.
        """
        self.__dict__.pop("_planes", None)
        self._check_options()
        fitter = Fitter(self.solver, self.tol, self.proof_tol, self.time_limit)
        X, y = self._training_data(X, y)
        fits = self._fit_all(X, y, sample_weight, fitter)
        self.certificates_ = [fit.certificate for fit in fits]
        self.certificate_ = max(self.certificates_, key=lambda each: each.relative_gap)
        self._keep(X, fits)
        return self

    def _check_options(self) -> None:
        """Refuse, by name, a parameter that cannot be honoured."""

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Any]:
        if _is_plain(X, y):  # scikit-learn's own checks take longer than a small fit.
            self.__dict__.pop("feature_names_in_", None)
            self.n_features_in_ = X.shape[1]
            return X, y
        if y is None and not self.__sklearn_tags__().target_tags.required:
            return validate_data(self, X, **AS_MATRIX), None
        X, y = validate_data(self, X, y, **AS_MATRIX)
        return X, self._targets(y)

    def _targets(self, y: Vector) -> Vector:
        if is_classifier(self):
            check_classification_targets(y)
        return y

    def _fit_all(self, X: Any, y: Any, sample_weight: Any, fitter: Fitter) -> list[Fit]:
        raise NotImplementedError

    def _keep(self, X: Any, fits: list[Fit]) -> None:
        """Set the fitted attributes, and last of all `_planes`."""
        raise NotImplementedError

    def _new_rows(self, X: Any) -> Matrix:
        check_is_fitted(self)
        return validate_data(self, X, reset=False, **AS_MATRIX)

    def _scores(self, X: Any) -> Vector:
        """Return a column of scores for each plane."""
        X = self._new_rows(X)
        return np.asarray(self._planes.scores(X))

    def _coefficients(self) -> Vector:
        """Predictions do not read this copy, so it may not be changed."""
        check_is_fitted(self)
        coefficients: Vector = self._planes.coefficients() / self._planes.divisors[:, None]
        coefficients.flags.writeable = False
        return coefficients


class WithKernel(Certified):
    """One of LIBSVM's machines. It keeps no training rows but those that its model rests on."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self._is_precomputed
        return tags

    @property
    def coef_(self) -> Vector:
        """The w of each plane. Only the linear kernel has it."""
        check_is_fitted(self)
        if self._planes.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._coefficients()

    @property
    def _is_precomputed(self) -> bool:
        return isinstance(self.kernel, str) and self.kernel.lower() == "precomputed"

    def _training_data(self, X: Any, y: Any) -> tuple[Any, Any]:
        if not callable(self.kernel):
            X, y = super()._training_data(X, y)
            return dense(X) if self._is_precomputed else X, y
        if self.__sklearn_tags__().target_tags.required:
            y = self._targets(validate_data(self, y=y))
        X = validate_data(self, _for_callable(X), skip_check_array=True)
        check_consistent_length(X, y)
        return X, y

    def _fit_all(self, X: Any, y: Any, sample_weight: Any, fitter: Fitter) -> list[Fit]:
        kernel = {name: getattr(self, name) for name in ("kernel", "degree", "gamma", "coef0")}
        if callable(self.kernel) or self._is_precomputed:
            n, kernel["kernel"] = _shape(X)[0], "precomputed"
            X = _kernel_values(self.kernel, X, X) if callable(self.kernel) else X
            if X.shape != (n, n):
                raise InputError(
                    f"The kernel matrix has shape {X.shape}, but must be square, with a row and "
                    f"a column for each of the {n:,} training rows."
                )
        return self._fit_with(kernel, X, y, sample_weight, fitter)

    def _fit_with(
        self, kernel: dict[str, Any], X: Matrix, y: Any, sample_weight: Any, fitter: Fitter
    ) -> list[Fit]:
        """Fit with these keywords for the kernel, and set `support_` and its coefficients."""
        raise NotImplementedError

    def _keep(self, X: Any, fits: list[Fit]) -> None:
        support: Rows = self.support_
        # Where K is singular, the certified β may also rest on rows whose α is zero.
        others = np.zeros(_shape(X)[0], bool)
        for fit in fits:
            others[support[:0] if fit.plane.support is None else fit.plane.support] = True
        others[support] = False
        self._rows = np.concatenate([support, np.flatnonzero(others)])
        self._function = self.kernel if callable(self.kernel) else None
        if self._is_precomputed:
            self._points, self.support_vectors_ = None, np.empty((0, 0))
        elif self._function:
            self._points, self.support_vectors_ = (
                _safe_indexing(X, rows) for rows in (self._rows, support)
            )
        else:
            self._points = X[self._rows].astype(float, copy=False)
            self.support_vectors_ = self._points[: len(support)] if others.any() else self._points
        self.gamma_, self.fit_status_ = float(fits[0].plane.kernel.gamma), 0
        self.shape_fit_ = _shape(X)
        self._planes = Planes(fits, self._rows, None if self._function else self._points)
        self.intercept_ = self._planes.intercepts() / self._planes.divisors

    def _new_rows(self, X: Any) -> Matrix:
        """Return checked rows, or a stored kernel's values against the support vectors."""
        check_is_fitted(self)
        if self._function is not None:
            X = validate_data(self, _for_callable(X), reset=False, skip_check_array=True)
            return _kernel_values(self._function, X, self._points)
        X = super()._new_rows(X)
        return X[:, self._rows] if self._points is None else X


def _is_plain(X: Any, y: Any) -> bool:
    """Tell whether X is a finite float64 matrix and y has an integer or a string a row."""
    arrays = type(X) is np.ndarray and type(y) is np.ndarray and X.ndim == 2 and X.size > 0
    typed = arrays and X.dtype == np.float64 and y.dtype.kind in "biuU" and y.shape == X.shape[:1]
    return bool(typed and np.isfinite(X.min()) and np.isfinite(X.max()))


def _shape(X: Any) -> tuple[int, ...]:
    return tuple(X.shape) if hasattr(X, "shape") else (len(X),)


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


def _kernel_values(function: KernelFunction, A: Any, B: Any) -> Vector:
    return dense(check_array(function(A, B), input_name="kernel matrix", **AS_MATRIX))
