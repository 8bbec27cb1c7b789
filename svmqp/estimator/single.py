"""`SVR`, `NuSVR` and `OneClassSVM`, which fit one plane."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin, RegressorMixin

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.machines import NuSVRProblem, OneClassProblem, SVRProblem
from svmqp.core.problem import Problem
from svmqp.estimator.base import KernelFunction, WithKernel
from svmqp.estimator.fits import Fit, Fitter
from svmqp.pipeline.describing import ON_THE_EDGE
from svmqp.solvers.protocol import Solver


class _Single(WithKernel):
    def _state(self, X: Matrix, y: Any, **rest: Any) -> Problem:
        raise NotImplementedError

    def _fit_with(
        self, kernel: dict[str, Any], X: Matrix, y: Any, sample_weight: Any, fitter: Fitter
    ) -> list[Fit]:
        fit = fitter(self._state(X, y, sample_weight=sample_weight, **kernel))
        self.support_, self.dual_coef_ = fit.support.astype(np.int32), fit.dual_coef[None]
        self.n_support_, self.n_iter_ = np.array([len(fit.support)], np.int32), fit.iterations
        return [fit]


class _Regressor(RegressorMixin, _Single):  # type: ignore[misc]
    def predict(self, X: Any) -> Vector:
        """Return w·x + b for each row."""
        return self._scores(X).ravel()


class SVR(_Regressor):
    """scikit-learn's `SVR`, proved optimal for `SVRProblem`. See `SVC` for the other parameters.

    >>> SVR(kernel="linear", C=100, epsilon=0).fit([[0], [1]], [1, 3]).predict([[2]]).round(9)
    array([5.])
    """

    def __init__(
        self,
        *,
        C: Any = 1.0,
        epsilon: Any = 0.1,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        tol: float | None = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: str | Solver = "auto",
        proof_tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._set(locals())

    def _state(self, X: Matrix, y: Any, **rest: Any) -> Problem:
        return SVRProblem(X, y, self.C, self.epsilon, **rest)


class NuSVR(_Regressor):
    """scikit-learn's `NuSVR`, proved optimal for `NuSVRProblem`. See `SVC` for the rest.

    >>> NuSVR(kernel="linear", C=100).fit([[0], [1], [2]], [1, 3, 5]).coef_.round(9)
    array([[2.]])
    """

    def __init__(
        self,
        *,
        nu: Any = 0.5,
        C: Any = 1.0,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        tol: float | None = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: str | Solver = "auto",
        proof_tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._set(locals())

    def _state(self, X: Matrix, y: Any, **rest: Any) -> Problem:
        return NuSVRProblem(X, y, self.nu, self.C, **rest)


class OneClassSVM(OutlierMixin, _Single):  # type: ignore[misc]
    """scikit-learn's `OneClassSVM`, proved optimal for `OneClassProblem`. See `SVC` for the rest.

    A row on the boundary has a score of 0 and is an inlier, so at most a share ν are outliers.

    >>> OneClassSVM(kernel="linear").fit_predict([[1], [2], [3], [4], [5]]).tolist()
    [-1, -1, 1, 1, 1]
    """

    def __init__(
        self,
        *,
        nu: Any = 0.5,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        tol: float | None = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        solver: str | Solver = "auto",
        proof_tol: float | None = None,
        time_limit: float | None = None,
    ) -> None:
        self._set(locals())

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Solve and certify. y is ignored, and a weight of k equals k copies of the row."""
        super().fit(X, None, sample_weight)
        self.offset_ = 0 - self.intercept_
        return self

    def decision_function(self, X: Any) -> Vector:
        """Return w·x − ρ, which is negative for an outlier."""
        scores, proof = self._scores(X).ravel(), self.certificate_
        # Many training rows lie exactly on the boundary, and rounding must not pick their side.
        edge = max(ON_THE_EDGE, 2 * proof.worst_residual) * proof.score_unit
        return np.where(abs(scores) <= edge + 2 * proof.score_rounding, 0.0, scores)

    def score_samples(self, X: Any) -> Vector:
        """Return w·x."""
        return np.asarray(self.decision_function(X) + self.offset_)

    def predict(self, X: Any) -> Vector:
        """Return −1 for an outlier, and otherwise +1."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _state(self, X: Matrix, y: Any, **rest: Any) -> Problem:
        return OneClassProblem(X, self.nu, **rest)
