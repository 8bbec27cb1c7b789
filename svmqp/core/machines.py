"""The five machines, as users state them. Their scales are LIBSVM's.

With f = w·x + b, sample weights sᵢ, S = Σsᵢ and t₊ = max(t, 0), each minimises ½‖w‖² plus a term.
"""

import math
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.core import inputs, statement
from svmqp.core.arithmetic import fraction
from svmqp.core.instance import HARD, HINGE, SQUARED_HINGE
from svmqp.core.problem import KernelChoice, Problem, choose
from svmqp.errors import InputError
from svmqp.render import number

CLASSIFYING = {"hinge": HINGE, "squared_hinge": SQUARED_HINGE}
REGRESSING = {"epsilon_insensitive": HINGE, "squared_epsilon_insensitive": SQUARED_HINGE}
SETTINGS = {"nu": "ν", "C": "C", "epsilon": "ε"}
# A float ν stands for the fraction that rounds to it, if there is one with so small a denominator.
SIMPLE_DENOMINATOR = 10**7


class _Labelled(Problem):
    def _read_labels(self, y: Any, sample_weight: Any, class_weight: Any) -> None:
        self.classes, self.y = inputs.read_labels(y, self.n)
        self.given_y = self.y
        self._read_weights(sample_weight)
        for sign, label in zip((-1, 1), self.classes.tolist(), strict=True):
            if sample_weight is not None and not self.weights[self.y == sign].any():
                raise InputError(f"Every row of class {label!r} has a sample weight of zero.")
        self.class_weight = tuple(
            inputs.read_class_weights(class_weight, self.classes, self.y, self.weights)
        )


class SVMProblem(_Labelled):
    """A two-class SVM: minimise ½‖w‖² + C Σ sᵢξᵢᵖ subject to yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ.

    Parameters
    ----------
    X
        One row per point: an array, a sparse matrix, a DataFrame, a memory map or a Dask array.
        Integers, `Fraction`s and strings such as "1/3" are taken exactly. X is not copied if it
        has over four million entries, and must then be left unchanged.
    y
        Any two labels. The later one in sorted order is +1.
    C
        The price of slack. None asks for a hard margin, with every ξᵢ = 0.
    loss
        "hinge" (p = 1) or "squared_hinge" (p = 2).
    kernel, gamma, degree, coef0
        "linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed", or a function of two
        matrices, with scikit-learn's formulas. `gamma="scale"` uses the weighted variance.
    sample_weight, class_weight
        The sᵢ. A row of weight 0 is left out. `class_weight` is a dict or "balanced".
    intercept, intercept_scaling
        "free", "none" (b = 0) or "penalised", which adds ½(b/scaling)² as LIBLINEAR does.
    feature_names
        Shown beside w. A DataFrame's own are the default.

    Examples
    --------
    >>> SVMProblem([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"], C=10)
    <SVMProblem: 3 rows × 2 features, hinge loss with C = 10, linear kernel>
    """

    kind = statement.SVM
    parameters = ("C", "loss", "intercept", "intercept_scaling")

    def __init__(
        self,
        X: Any,
        y: Any,
        C: Any = None,
        loss: str = "hinge",
        kernel: KernelChoice = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        *,
        intercept: str = "free",
        intercept_scaling: Any = 1,
        feature_names: Any = None,
    ) -> None:
        self._read_points(X, feature_names)
        self._read_labels(y, sample_weight, class_weight)
        hard = C is None or (isinstance(C, float) and math.inf == C)
        self.C = None if hard else inputs.read_scalar(C, "C")
        self.loss = choose(loss, "loss", tuple(CLASSIFYING))
        self.row_loss = HARD if hard else CLASSIFYING[self.loss]
        self.intercept, self.intercept_scaling = _read_intercept(intercept, intercept_scaling)
        self._finish(kernel, gamma, degree, coef0)

    def _described(self) -> str:
        loss = f"{self.loss.replace('_', ' ')} loss with C = {number(self.C)}"
        return "hard margin" if self.C is None else loss


class SVRProblem(Problem):
    """Regression in a tube of half-width ε: minimise ½‖w‖² + C Σ sᵢ(|yᵢ − fᵢ| − ε)₊ᵖ.

    `loss` is "epsilon_insensitive" (p = 1) or "squared_epsilon_insensitive" (p = 2), for which
    "hinge" and "squared_hinge" may stand. The other parameters are those of `SVMProblem`.

    >>> SVRProblem([[0], [1], [2]], [0.0, 1.1, 1.9], C=10)
    <SVRProblem: 3 rows × 1 feature, regression with ε = 0.1 and C = 10, linear kernel>
    """

    kind = statement.SVR
    parameters = ("C", "epsilon", "loss", "intercept", "intercept_scaling")

    def __init__(
        self,
        X: Any,
        y: Any,
        C: Any = 1.0,
        epsilon: Any = 0.1,
        loss: str = "epsilon_insensitive",
        *,
        intercept: str = "free",
        intercept_scaling: Any = 1,
        kernel: KernelChoice = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        feature_names: Any = None,
    ) -> None:
        self._read_points(X, feature_names)
        self.given_y, self.y = inputs.read_targets(y, self.n)
        self._read_weights(sample_weight)
        self.C = inputs.read_scalar(C, "C")
        self.epsilon = inputs.read_scalar(epsilon, "epsilon", positive=False)
        if self.epsilon < 0:
            raise InputError(f"epsilon is the tube's half-width, so 0 or more, not {epsilon!r}.")
        loss = dict(zip(CLASSIFYING, REGRESSING, strict=True)).get(str(loss).lower(), loss)
        self.loss = choose(loss, "loss", tuple(REGRESSING))
        self.row_loss = REGRESSING[self.loss]
        self.intercept, self.intercept_scaling = _read_intercept(intercept, intercept_scaling)
        self._finish(kernel, gamma, degree, coef0)

    def _described(self) -> str:
        squared = "squared-loss " * self.row_loss.ridged
        return f"{squared}regression with ε = {number(self.epsilon)} and C = {number(self.C)}"


class NuSVMProblem(_Labelled):
    """The ν-SVM: minimise ½‖w‖² + Σ sᵢ(ρ − yᵢfᵢ)₊ − νSρ over w, b and the margin ρ.

    At most a share ν of the weight is inside the margin, and at least ν is on support vectors.
    scikit-learn's `NuSVC` divides this answer by ρ. The other parameters are `SVMProblem`'s.

    >>> NuSVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    <NuSVMProblem: 3 rows × 2 features, ν-SVM with ν = 0.5, linear kernel>
    """

    kind = statement.NU_SVM
    parameters = ("nu",)

    def __init__(
        self,
        X: Any,
        y: Any,
        nu: Any = 0.5,
        *,
        kernel: KernelChoice = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        feature_names: Any = None,
    ) -> None:
        self._read_points(X, feature_names)
        self._read_labels(y, sample_weight, class_weight)
        sides = [fraction(self.exact_cost(self.counted(self.y) == sign)) for sign in (-1, 1)]
        self.largest_nu = 2 * min(sides) / sum(sides)
        self.nu = _read_nu(nu, self.largest_nu)
        self._finish(kernel, gamma, degree, coef0)

    def _described(self) -> str:
        return f"ν-SVM with ν = {number(float(self.nu))}"


class NuSVRProblem(Problem):
    """The ν-SVR: minimise ½‖w‖² + C(νSε + Σ sᵢ(|yᵢ − fᵢ| − ε)₊) over w, b and the half-width ε.

    At most a share ν of the weight is outside the tube, and at least ν is on support vectors.

    >>> NuSVRProblem([[0], [1], [2]], [0.0, 1.1, 1.9])
    <NuSVRProblem: 3 rows × 1 feature, ν-regression with ν = 0.5 and C = 1, linear kernel>
    """

    kind = statement.NU_SVR
    parameters = ("nu", "C")

    def __init__(
        self,
        X: Any,
        y: Any,
        nu: Any = 0.5,
        C: Any = 1.0,
        *,
        kernel: KernelChoice = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        feature_names: Any = None,
    ) -> None:
        self._read_points(X, feature_names)
        self.given_y, self.y = inputs.read_targets(y, self.n)
        self._read_weights(sample_weight)
        self.nu, self.C = _read_nu(nu, Fraction(1)), inputs.read_scalar(C, "C")
        self._finish(kernel, gamma, degree, coef0)

    def _described(self) -> str:
        return f"ν-regression with ν = {number(float(self.nu))} and C = {number(self.C)}"


class OneClassProblem(Problem):
    """The one-class SVM: minimise ½‖w‖² + Σ sᵢ(ρ − w·xᵢ)₊ − νSρ over w and ρ.

    A row is an outlier if its score w·x − ρ is negative, so b is −ρ. At most a share ν of the
    weight is on outliers, and at least ν is on support vectors.

    >>> OneClassProblem([[1, 2], [2, 1], [3, 3]])
    <OneClassProblem: 3 rows × 2 features, one class with ν = 0.5, linear kernel>
    """

    kind = statement.ONE_CLASS
    parameters = ("nu",)

    def __init__(
        self,
        X: Any,
        nu: Any = 0.5,
        *,
        kernel: KernelChoice = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        feature_names: Any = None,
    ) -> None:
        self._read_points(X, feature_names)
        self.given_y = self.y = np.ones(self.n)
        self._read_weights(sample_weight)
        self.nu = _read_nu(nu, Fraction(1))
        self._finish(kernel, gamma, degree, coef0)

    def _described(self) -> str:
        return f"one class with ν = {number(float(self.nu))}"


MACHINES: dict[str, type[Problem]] = {
    each.kind.name: each
    for each in (SVMProblem, SVRProblem, NuSVMProblem, NuSVRProblem, OneClassProblem)
}
LABELLED = tuple(name for name, each in MACHINES.items() if issubclass(each, _Labelled))


def _read_intercept(intercept: Any, scaling: Any) -> tuple[str, Any]:
    spelled = str(intercept).lower().replace("penalized", "penalised")
    name = choose(spelled, "intercept", ("free", "none", "penalised"))
    return name, inputs.read_scalar(scaling, "intercept_scaling")


def _read_nu(given: Any, largest: Fraction) -> Fraction:
    """Ties turn on νS exactly, so 0.1 is taken for 1/10, and a rounded `largest` for itself."""
    value = inputs.read_scalar(given, "nu")
    nu = Fraction(value)
    if isinstance(value, float):
        simple = nu.limit_denominator(SIMPLE_DENOMINATOR)
        nu = next((each for each in (largest, simple) if float(each) == value), nu)
    if nu > largest:
        why = "Each class must hold at least a share ν/2 of the weight" if largest < 1 else ""
        raise InputError(
            f"nu = {given} is too large. {why or 'It is a share of the rows'}, "
            f"so the largest feasible ν is {float(largest)!r}."
        )
    return nu
