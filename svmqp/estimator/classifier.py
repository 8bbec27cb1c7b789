"""`SVC` and `NuSVC`, which fit each pair of classes."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils import gen_batches

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.machines import NuSVMProblem, OneClassProblem, SVMProblem
from svmqp.core.matrix_space import COPY_ENTRIES
from svmqp.errors import InputError
from svmqp.estimator import layout
from svmqp.estimator.base import KernelFunction, WithKernel
from svmqp.estimator.fits import Fit, Fitter
from svmqp.estimator.schemes import fit_pairs
from svmqp.multiclass import Classes, State, read_classes
from svmqp.solvers.protocol import Solver


class _Pairwise(ClassifierMixin, WithKernel):  # type: ignore[misc]
    def decision_function(self, X: Any) -> Vector:
        """Return a score for each row, or with three or more classes one for each class or pair."""
        scores = self._scores(X)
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

    def _check_options(self) -> None:
        shape = self.decision_function_shape
        if shape not in ("ovr", "ovo"):
            raise InputError(f'decision_function_shape must be "ovr" or "ovo", not {shape!r}.')
        if self.break_ties and shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        if self.probability not in (False, "deprecated"):
            raise InputError(
                "An SVM gives no probabilities. In place of probability=True, use "
                f"CalibratedClassifierCV({type(self).__name__}(), ensemble=False)."
            )

    def _machine(self, classes: Classes) -> tuple[State, Classes]:
        """Return the machine with its own settings, and the classes as it weighs them."""
        raise NotImplementedError

    def _fit_with(
        self, kernel: dict[str, Any], X: Matrix, y: Any, sample_weight: Any, fitter: Fitter
    ) -> list[Fit]:
        classes = read_classes(y, sample_weight, self.class_weight)
        gram, count = kernel["kernel"] == "precomputed", len(classes.labels)
        if count > 2 and not gram and kernel["kernel"] != "linear":
            # All pairs share the gamma of the rows of every class.
            everything = OneClassProblem(
                X, sample_weight=classes.weights_of(range(count)), **kernel
            )
            kernel["gamma"] = everything.kernel.gamma
        state, weighed = self._machine(classes)
        fits = fit_pairs(X, weighed, partial(state, **kernel), fitter, gram=gram)
        self.classes_, self.class_weight_ = classes.labels, classes.weights
        self.support_, self.n_support_, self.dual_coef_ = layout.support_arrays(fits, classes)
        self.n_iter_ = np.array([fit.iterations for fit in fits], np.int32)
        return fits


class SVC(_Pairwise):
    """scikit-learn's `SVC`, where every fit is proved optimal, or raises.

    Parameters
    ----------
    C
        The price of slack. None asks for a hard margin.
    kernel, degree, gamma, coef0, loss
        As in `SVMProblem`. All pairs share one gamma.
    class_weight
        A dict, or "balanced", which counts each row by its sample weight.
    decision_function_shape, break_ties
        As in scikit-learn.
    solver, time_limit
        As in `solve`. The time limit covers all pairs.
    tol
        It never weakens the proof. Under 1e-6 it tightens it, as far as 1e-10, where it can.
    proof_tol
        The certificate's tolerance, in place of 1e-6 and of `tol`. A fit that misses it raises.
    shrinking, cache_size, max_iter, verbose, random_state
        They steer LIBSVM's search, and have no effect here: the fit is the optimum.
    probability
        True is refused. Use `CalibratedClassifierCV` for probabilities.

    Attributes
    ----------
    certificates_
        A `Certificate` for each pair, in the order of `intercept_`.
    certificate_
        The one with the largest relative gap. With two classes it is the only one.
    gamma_
        The gamma that was used.
    classes_, class_weight_, support_, support_vectors_, n_support_, dual_coef_, intercept_
        As in scikit-learn. A class with no weight is left out, as if its rows were absent.

    Examples
    --------
    >>> model = SVC(C=None, kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, 0])
    >>> model.coef_.round(9), model.support_.tolist(), model.certificate_.ok
    (array([[0.5, 0.5]]), [2, 0], True)
    """

    def __init__(
        self,
        *,
        C: Any = 1.0,
        loss: str = "hinge",
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: Any = "deprecated",
        random_state: Any = None,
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

    def _machine(self, classes: Classes) -> tuple[State, Classes]:
        return partial(SVMProblem, C=self.C, loss=self.loss), classes


class SVMClassifier(SVC):
    """`svmqp.svm.SVC`, under a name that `make_pipeline` gives as "svmclassifier"."""


class NuSVC(_Pairwise):
    """scikit-learn's `NuSVC`, where every fit is proved optimal, or raises. See `SVC`.

    The attributes and scores are the answer to `NuSVMProblem` divided by its ρ, so that the margin
    is at ±1. The certificates are those of the undivided answer.

    >>> NuSVC(kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, 0]).coef_.round(9)
    array([[0.5, 0.5]])
    """

    def __init__(
        self,
        *,
        nu: Any = 0.5,
        kernel: str | KernelFunction = "rbf",
        degree: int = 3,
        gamma: Any = "scale",
        coef0: Any = 0.0,
        class_weight: Any = None,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        probability: Any = "deprecated",
        random_state: Any = None,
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

    def _machine(self, classes: Classes) -> tuple[State, Classes]:
        if (classes.weights != 1).any():
            message = "class_weight has no effect on NuSVC, as in scikit-learn. Use sample_weight."
            warnings.warn(message, UserWarning, stacklevel=5)
        unweighed = replace(classes, weights=np.ones_like(classes.weights))
        return partial(NuSVMProblem, nu=self.nu), unweighed
