"""`LinearSVC` and `LinearSVR`, which solve LIBLINEAR's problems: b is penalised, or absent."""

from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.validation import check_is_fitted

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.machines import SVMProblem, SVRProblem
from svmqp.errors import InputError
from svmqp.estimator.base import Certified
from svmqp.estimator.fits import Fit, Fitter
from svmqp.estimator.schemes import fit_against_rest
from svmqp.estimator.scoring import Planes
from svmqp.multiclass import read_classes
from svmqp.solvers.protocol import Solver


class _Linear(Certified):
    def _settings(self) -> dict[str, Any]:
        if self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        penalised = {"intercept": "penalised", "intercept_scaling": self.intercept_scaling}
        intercept = penalised if self.fit_intercept else {"intercept": "none"}
        return {"C": self.C, "loss": self.loss, **intercept}

    def _keep(self, X: Any, fits: list[Fit]) -> None:
        self.n_iter_, self._sparse_coef = max(fit.iterations for fit in fits), False
        self._planes = Planes(fits, np.arange(0), None)
        self.intercept_ = self._planes.intercepts() if self.fit_intercept else 0.0


class LinearSVC(ClassifierMixin, _Linear):  # type: ignore[misc]
    """scikit-learn's `LinearSVC`, where every fit is proved optimal, or raises.

    Each class is fitted against the rest, and the objective has ½(b/`intercept_scaling`)² in it.
    `penalty="l1"` and `multi_class="crammer_singer"` are refused, and `dual` has no effect. See
    `SVC` for the other parameters.

    >>> LinearSVC(loss="hinge", fit_intercept=False).fit([[2], [-2]], [1, 0]).coef_.round(9)
    array([[0.5]])
    """

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        C: Any = 1.0,
        multi_class: str = "ovr",
        class_weight: Any = None,
        fit_intercept: bool = True,
        intercept_scaling: Any = 1,
        tol: float | None = 1e-4,
        dual: Any = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        solver: str | Solver = "auto",
        proof_tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._set(locals())

    @property
    def coef_(self) -> Matrix:
        """The w of each class, or of the later of two."""
        coefficients = self._coefficients()
        return sparse.csr_matrix(coefficients) if self._sparse_coef else coefficients

    def sparsify(self) -> Self:
        """Give `coef_` as a sparse matrix from now on."""
        check_is_fitted(self)
        self._sparse_coef = True
        return self

    def densify(self) -> Self:
        """Give `coef_` as an array again."""
        check_is_fitted(self)
        self._sparse_coef = False
        return self

    def decision_function(self, X: Any) -> Vector:
        """Return a score for each row, or with three or more classes one for each class."""
        scores = self._scores(X)
        return scores.ravel() if len(self.classes_) == 2 else scores

    def predict(self, X: Any) -> Vector:
        """Return the class with the highest score."""
        scores = self.decision_function(X)
        winners = (scores > 0).astype(int) if scores.ndim == 1 else scores.argmax(axis=1)
        return np.asarray(self.classes_[winners])

    def _check_options(self) -> None:
        for name, only in (("penalty", "l2"), ("multi_class", "ovr")):
            if getattr(self, name) != only:
                raise InputError(
                    f"{name}={getattr(self, name)!r} is not a problem that svmqp can prove. Use "
                    f"{name}={only!r}, or scikit-learn's own LinearSVC."
                )

    def _fit_all(self, X: Any, y: Any, sample_weight: Any, fitter: Fitter) -> list[Fit]:
        classes = read_classes(y, sample_weight, self.class_weight)
        self.classes_ = classes.labels
        return fit_against_rest(X, classes, partial(SVMProblem, **self._settings()), fitter)


class LinearSVR(RegressorMixin, _Linear):  # type: ignore[misc]
    """scikit-learn's `LinearSVR`, where every fit is proved optimal, or raises. See `LinearSVC`.

    >>> LinearSVR(fit_intercept=False).fit([[1], [2]], [2, 4]).coef_.round(9)
    array([2.])
    """

    def __init__(
        self,
        *,
        epsilon: Any = 0.0,
        C: Any = 1.0,
        loss: str = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: Any = 1.0,
        tol: float | None = 1e-4,
        dual: Any = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        solver: str | Solver = "auto",
        proof_tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._set(locals())

    @property
    def coef_(self) -> Vector:
        """w."""
        return np.asarray(self._coefficients()[0])

    def predict(self, X: Any) -> Vector:
        """Return w·x + b for each row."""
        return self._scores(X).ravel()

    def _fit_all(self, X: Any, y: Any, sample_weight: Any, fitter: Fitter) -> list[Fit]:
        settings = {"epsilon": self.epsilon, "sample_weight": sample_weight, **self._settings()}
        return [fitter(SVRProblem(X, y, **settings))]
