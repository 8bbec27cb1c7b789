"""`SVMProblem`: the data and settings of one SVM, validated once."""

import math
from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any

import numpy as np

from svmqp.core import inputs
from svmqp.core.arithmetic import UNIT, Matrix, Scalar, Vector, exact_sum, rational, zeros_like
from svmqp.core.convexity import Convexity, measure_convexity
from svmqp.core.instance import Instance, Penalty
from svmqp.core.kernel_space import GramSpace, ImplicitSpace, KernelSpace
from svmqp.core.kernels import NAMES, Kernel
from svmqp.core.matrix_space import MatrixSpace, dense, squared_norms
from svmqp.core.memory import require_memory
from svmqp.core.space import Space
from svmqp.display import counted, number
from svmqp.errors import InputError

HIGHEST_DEGREE = 100
# A Gram matrix may differ from its transpose by this many roundings of its largest entry.
ASYMMETRY = 1e3


class SVMProblem:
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
    feature_names
        Shown beside w. A DataFrame's own are the default.

    Attributes
    ----------
    y, classes
        The labels as −1.0 and +1.0, and the two original labels in that order.
    rows
        The input rows whose weight is positive.
    instance
        The SVM on those rows, as solvers and the checker see it.

    Examples
    --------
    >>> SVMProblem([[3, 3], [4, 3], [1, 1]], ["yes", "yes", "no"], C=10)
    <SVMProblem: 3 rows × 2 features, hinge loss with C = 10, linear kernel>
    """

    def __init__(
        self,
        X: Any,
        y: Any,
        C: Any = None,
        loss: str = "hinge",
        kernel: str | Callable[[Matrix, Matrix], Any] = "linear",
        gamma: Any = "scale",
        degree: int = 3,
        coef0: Any = 0.0,
        sample_weight: Any = None,
        class_weight: Any = None,
        *,
        feature_names: Any = None,
    ) -> None:
        self.source = inputs.read_matrix(X)
        self.points = inputs.matrix_space(self.source)
        self.X = self.points.X
        self.n, self.d = self.points.n, self.points.width
        self.feature_names = _read_names(X, feature_names, self.d)
        self.classes, self.y = inputs.read_labels(y, self.n)
        hard = C is None or (isinstance(C, float) and math.inf == C)
        self.C = None if hard else inputs.read_scalar(C, "C")
        self.loss = choose(loss, "loss", ("hinge", "squared_hinge"))
        self._read_weights(sample_weight, class_weight)
        self.kernel = self._read_kernel(kernel, gamma, degree, coef0)
        self._space = self._make_space()
        self._freeze()

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in vars(self):
            raise AttributeError(f"An SVMProblem cannot be changed. Make a new one to set {name}.")
        super().__setattr__(name, value)

    def _freeze(self) -> None:
        """What is derived from the problem is cached, so a change would get a stale verdict."""
        for name in ("X", "source", "y", "classes", "weights", "sample_weight", "rows"):
            if isinstance(values := getattr(self, name), np.ndarray):
                setattr(self, name, values := values.view())
                values.flags.writeable = False
        self._frozen = True

    def __repr__(self) -> str:
        return f"<SVMProblem: {self.summary()}>"

    def summary(self) -> str:
        """Describe the problem in one line."""
        loss = f"{self.loss.replace('_', ' ')} loss with C = {number(self.C)}"
        margin = "hard margin" if self.C is None else loss
        return f"{self.n:,} rows × {counted(self.d, 'feature')}, {margin}, {self.kernel}"

    @property
    def penalty(self) -> Penalty:
        """The loss, or "hard" if there is no C."""
        if self.C is None:
            return "hard"
        return "hinge" if self.loss == "hinge" else "squared_hinge"

    @property
    def is_rounded(self) -> bool:
        """Whether float64 holds only an approximation of the given X or weights."""
        weights = self.sample_weight
        return bool(
            self.source.dtype == object or (weights is not None and weights.dtype == object)
        )

    @cached_property
    def convexity(self) -> Convexity:
        """What the kernel's formula, or a test of its matrix, says about convexity."""
        if self.kernel.convex_by_formula or not isinstance(self._space, ImplicitSpace):
            return Convexity()
        return measure_convexity(self._space, self._epsilon)

    @cached_property
    def instance(self) -> Instance:
        """The SVM on the rows of positive weight."""
        space = self._space
        if isinstance(space, ImplicitSpace):
            space = space.shifted(self.convexity.shift)
        y = self.counted(self.y)
        low, high = (float(cost) for cost in self.class_costs())
        costs = self.counted(self.weights) * (low if low == high else np.where(y > 0, high, low))
        equal = self.sample_weight is None and self.class_weight[0] == self.class_weight[1]
        return Instance(space, y, costs, self.penalty, None if equal else self._exact_cost)

    def class_costs(self, *, decimal: bool = False) -> list[Scalar]:
        """Return C times the class weight, exactly, for the −1 and the +1 class."""
        C = rational(1 if self.C is None else self.C, decimal=decimal)
        return [C * rational(weight, decimal=decimal) for weight in self.class_weight]

    def counted(self, values: Vector) -> Vector:
        """Keep the entries of the rows of positive weight."""
        return values if len(self.rows) == self.n else values[self.rows]

    def spread(self, values: Vector) -> Vector:
        """Undo `counted`, with zeros for the other rows."""
        if len(self.rows) == self.n:
            return values
        result = zeros_like(values, self.n)
        result[self.rows] = values
        return result

    def _exact_cost(self, chosen: Vector) -> Scalar:
        weights, y = self.counted(self.weights), self.counted(self.y)
        totals = (exact_sum(weights[chosen & (y == sign)]) for sign in (-1, 1))
        return sum(cost * total for cost, total in zip(self.class_costs(), totals, strict=True))

    def _read_weights(self, sample_weight: Any, class_weight: Any) -> None:
        self.sample_weight = None
        self.weights, self.rows = np.broadcast_to(1.0, self.n), np.arange(self.n)
        if sample_weight is not None:
            self.sample_weight = inputs.read_weights(sample_weight, self.n)
            self.weights = inputs.as_float(self.sample_weight)
            self.rows = np.flatnonzero(self.weights)
            for sign, label in zip((-1, 1), self.classes.tolist(), strict=True):
                if not self.weights[self.y == sign].any():
                    raise InputError(f"Every row of class {label!r} has a sample weight of zero.")
        self.class_weight = tuple(
            inputs.read_class_weights(class_weight, self.classes, self.y, self.weights)
        )

    def _read_kernel(self, kernel: Any, gamma: Any, degree: Any, coef0: Any) -> Kernel:
        name = "callable" if callable(kernel) else choose(kernel, "kernel", NAMES)
        if name != "linear" and inputs.is_dask(self.X):
            raise InputError("A Dask array needs the linear kernel. Otherwise pass X.compute().")
        if name in ("linear", "precomputed", "callable"):
            return Kernel(name, function=kernel if callable(kernel) else None)
        if not isinstance(degree, Real) or degree not in range(HIGHEST_DEGREE + 1):
            raise InputError(f"degree must be an integer up to {HIGHEST_DEGREE}, not {degree!r}.")
        if isinstance(gamma, str) and gamma.lower() in ("scale", "auto"):
            variance = self._variance() if gamma.lower() == "scale" else 1.0
            gamma = 1 / (self.d * variance) if variance else 1.0
        else:
            gamma = inputs.read_scalar(gamma, 'gamma, unless "scale" or "auto",')
        return Kernel(
            name, gamma, int(float(degree)), inputs.read_scalar(coef0, "coef0", positive=False)
        )

    def _variance(self) -> float:
        """Return the variance of all the entries of X, each counted by its row's weight."""
        points, share = self.points, self.weights / self.weights.sum()
        if points.is_sparse:
            return float(share @ points.norms_sq / self.d - points.combine(share).mean() ** 2)
        mean = points.combine(share).mean()
        variance = float(sum(points.map_blocks(_spread, share, shared=mean)) / self.d)
        return variance if variance > (self.n * UNIT * mean) ** 2 else 0.0

    def _make_space(self) -> Space:
        points = self.points if len(self.rows) == self.n else self.points.take(self.rows)
        self._epsilon = UNIT
        if self.kernel.name == "linear":
            return points
        space = (
            self._gram_space(points) if self.kernel.name in ("precomputed", "callable") else None
        )
        with np.errstate(over="ignore"):
            space = space or KernelSpace(self.kernel, points)
            if not space.largest <= inputs.WIDEST_RANGE**2:
                raise InputError("The kernel's values are not finite, or pass 1e100. Rescale X.")
        return space

    def _gram_space(self, points: MatrixSpace) -> ImplicitSpace:
        remedy = "Use a built-in kernel, which needs no such matrix."
        require_memory(24 * points.n**2, f"The Gram matrix of {points.n:,} rows", remedy)
        if self.kernel.function is not None:
            rows = points.factor().features
            K = dense(self.kernel.function(rows, rows))
        else:
            K = dense(self.X if self.source.dtype == object else self.source)
            K = K if points.n == self.n or self.n != self.d else K[np.ix_(self.rows, self.rows)]
        if K.shape != (points.n, points.n):
            raise InputError(
                f"The kernel matrix has shape {K.shape}, but must be square, with a row and a "
                "column for each point. A kernel function takes two matrices of points."
            )
        self._epsilon = max(UNIT, float(np.finfo(K.dtype).eps) if K.dtype.kind == "f" else 0)
        K = K.astype(float, copy=False)
        asymmetry = abs(K - K.T).max()
        if asymmetry > ASYMMETRY * self._epsilon * abs(K).max():
            raise InputError(f"The kernel matrix differs from its transpose by {asymmetry:.3g}.")
        return GramSpace((K + K.T) / 2 if asymmetry else K)


def require_problem(problem: object) -> None:
    """Raise unless `problem` is an `SVMProblem`."""
    if not isinstance(problem, SVMProblem):
        raise InputError(f"Expected SVMProblem(X, y, ...), not {type(problem).__name__}.")


def _spread(block: Matrix, mean: float, share: Vector) -> float:
    return float(share @ squared_norms(block - mean))


def choose(value: Any, name: str, choices: tuple[str, ...]) -> str:
    """Return the choice that `value` names, in any letter case."""
    chosen = str(value).lower().replace("-", "_")
    if chosen not in choices:
        raise InputError(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return chosen


def _read_names(X: Any, given: Any, d: int) -> tuple[str, ...] | None:
    names = getattr(X, "columns", None) if given is None else given
    if names is not None and len(names) != d:
        raise InputError(f"X has {d:,} columns but there are {len(names):,} feature names.")
    return None if names is None else tuple(map(str, names))
