"""What every machine's problem has: points, weights and a kernel, validated once."""

from collections.abc import Callable
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import numpy as np

from svmqp.core import inputs
from svmqp.core.arithmetic import (
    PIECE_ROWS,
    UNIT,
    Matrix,
    Scalar,
    Vector,
    exact_sum,
    rational,
    zeros_like,
)
from svmqp.core.convexity import Convexity, asymmetry_of, mended_formula, mended_matrix
from svmqp.core.instance import HINGE, Answer, Instance, Loss, Unrounded
from svmqp.core.kernel_space import KernelSpace
from svmqp.core.kernels import NAMES, Kernel
from svmqp.core.matrix_space import dense, squared_norms
from svmqp.core.memory import require_memory
from svmqp.core.space import Space
from svmqp.core.statement import Machine, Statement, totals_of
from svmqp.errors import InputError
from svmqp.render import counted

HIGHEST_DEGREE = 100
KernelChoice = str | Callable[[Matrix, Matrix], Any]


class Problem:
    """The base of `SVMProblem` and the other machines.

    Attributes
    ----------
    y
        The labels as −1.0 and +1.0, or the targets.
    classes
        The two original labels in that order, if the machine has labels.
    rows
        The input rows whose weight is positive.
    statement, instance
        The machine on those rows: in its own terms, and as solvers and the checker see it.
    """

    kind: ClassVar[Machine]
    # The keywords that state this machine again, beside those of the kernel and the weights.
    parameters: ClassVar[tuple[str, ...]]

    y: Vector
    given_y: Vector
    classes: Any = None
    class_weight: tuple[Any, ...] = (1, 1)
    C: Any = None
    loss: str = "hinge"
    epsilon: Any = 0
    nu: Any = 0
    largest_nu: Any = 1
    intercept: str = "free"
    intercept_scaling: Any = 1
    row_loss: Loss = HINGE

    def _read_points(self, X: Any, feature_names: Any) -> None:
        self.source = inputs.read_matrix(X)
        self.points = inputs.matrix_space(self.source)
        self.X = self.points.X
        self.n, self.d = self.points.n, self.points.width
        self.feature_names = _read_names(X, feature_names, self.d)

    def _read_weights(self, sample_weight: Any) -> None:
        self.sample_weight = None
        self.weights, self.rows = np.broadcast_to(1.0, self.n), np.arange(self.n)
        if sample_weight is not None:
            self.sample_weight = inputs.read_weights(sample_weight, self.n)
            self.weights = inputs.as_float(self.sample_weight)
            self.rows = np.flatnonzero(self.weights)
        if not len(self.rows) and self.classes is None:
            raise InputError("Every row has a sample weight of zero.")

    def _finish(self, kernel: KernelChoice, gamma: Any, degree: Any, coef0: Any) -> None:
        """What is derived from the problem is cached, so a change would get a stale verdict."""
        self.kernel = self._read_kernel(kernel, gamma, degree, coef0)
        self._kernel_values = self._read_kernel_values()
        for name in ("X", "source", "y", "given_y", "classes", "weights", "sample_weight", "rows"):
            if isinstance(values := getattr(self, name), np.ndarray):
                setattr(self, name, values := values.view())
                values.flags.writeable = False
        self._frozen = True

    def __setattr__(self, name: str, value: Any) -> None:
        if "_frozen" in vars(self):
            kind = type(self).__name__
            raise AttributeError(f"This {kind} cannot be changed. Make a new one to set {name}.")
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.summary()}>"

    def summary(self) -> str:
        """Describe the problem in one line."""
        b = {"free": "", "none": ", no intercept", "penalised": ", penalised intercept"}
        size = f"{self.n:,} rows × {counted(self.d, 'feature')}"
        return f"{size}, {self._described()}{b[self.intercept]}, {self.kernel}"

    def _described(self) -> str:
        raise NotImplementedError

    @property
    def machine(self) -> str:
        """The machine's name: "svm", "svr", "nu_svm", "nu_svr" or "one_class"."""
        return self.kind.name

    @property
    def penalty(self) -> str:
        """The name of each row's loss: "hard", "hinge" or "squared_hinge"."""
        return self.row_loss.name

    @property
    def is_rounded(self) -> bool:
        """Whether float64 holds only an approximation of the given X, targets or weights."""
        given = (self.source, self.given_y, self.sample_weight)
        return any(each is not None and each.dtype == object for each in given)

    def give(self, *, decimal: bool = False) -> Scalar:
        """Return the `give` of a `Statement`, exactly."""
        scaling = rational(self.intercept_scaling, decimal=decimal)
        return {"free": None, "none": scaling * 0, "penalised": scaling**2}[self.intercept]

    def class_costs(self, *, decimal: bool = False) -> list[Scalar]:
        """Return C times the class weight, exactly, for the −1 and the +1 class."""
        C = rational(1 if self.C is None else self.C, decimal=decimal)
        return [C * rational(weight, decimal=decimal) for weight in self.class_weight]

    def exact_cost(self, chosen: Vector) -> Scalar:
        """Return the exact sum of the costs of those rows of positive weight that are `chosen`."""
        low, high = self.class_costs()
        weights, positive = self.counted(self.weights), self.counted(self.y) > 0
        if self.sample_weight is None:
            above = int(np.count_nonzero(chosen & positive))
            return high * above + low * (int(np.count_nonzero(chosen)) - above)
        return high * exact_sum(weights[chosen & positive]) + low * exact_sum(
            weights[chosen & ~positive]
        )

    @cached_property
    def statement(self) -> Statement:
        """The machine on the rows of positive weight."""
        y, (low, high), give = self.counted(self.y), self.class_costs(), self.give()
        class_costs = float(low) if low == high else np.where(y > 0, float(high), float(low))
        budget = self.nu and rational(self.nu) * self.exact_cost(np.ones(len(y), dtype=bool))
        equal = self.sample_weight is None and low == high
        exact = equal and not budget and rational(float(low)) == low
        totals = totals_of(self.kind, budget, give)
        return Statement(
            self.kind,
            self._tested[0],
            y,
            np.broadcast_to(class_costs, len(y))
            if equal and len(y) > PIECE_ROWS
            else self.counted(self.weights) * class_costs,
            self.row_loss,
            float(self.epsilon),
            float(budget),
            None if give is None else float(give),
            unrounded=Unrounded(self.exact_cost, totals, equal, 0.0 if exact else 2 * UNIT),
        )

    @cached_property
    def instance(self) -> Instance:
        """The per-row record of `statement`."""
        return self.statement.rows()

    def centred(self) -> Instance:
        """Return the record to work on, measured from its middle. It remembers its passes."""
        stated = self.statement.centred()
        return stated.moved(stated.points.remembering(), 0).rows()

    @property
    def convexity(self) -> Convexity:
        """What the kernel's formula, or a test of its matrix, says about convexity."""
        return self._tested[1]

    @property
    def given_matrix(self) -> Vector:
        """A precomputed or callable kernel's values on the rows of positive weight."""
        assert isinstance(self._kernel_values, np.ndarray)
        return self._kernel_values

    def counted(self, values: Vector) -> Vector:
        """Keep the entries of the rows of positive weight, along the last axis."""
        return values if len(self.rows) == self.n else values[..., self.rows]

    def spread(self, values: Vector) -> Vector:
        """Undo `counted`, with zeros for the other rows."""
        if len(self.rows) == self.n:
            return values
        result = zeros_like(values, values.size // len(self.rows) * self.n)
        result = result.reshape(*values.shape[:-1], self.n)
        result[..., self.rows] = values
        return result

    def shown_alpha(self, alpha: Vector) -> Vector:
        """Return multipliers by input row. A regression's are two rows, α and then α*."""
        return self.spread(alpha.reshape(2, -1) if self.kind.tube else alpha)

    def support_of(self, answer: Answer) -> Vector:
        """Return the input rows that have a positive multiplier."""
        return self.rows[(answer.alpha > 0).reshape(-1, len(self.rows)).any(axis=0)]

    @cached_property
    def _tested(self) -> tuple[Space, Convexity]:
        values, balanced = (
            self._kernel_values,
            self.intercept == "free" and not sum(self.kind.shares),
        )
        if isinstance(values, np.ndarray):
            return mended_matrix(values, balanced=balanced)
        if isinstance(values, KernelSpace) and not self.kernel.convex_by_formula:
            return mended_formula(values, balanced=balanced)
        return values, Convexity()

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

    def _read_kernel_values(self) -> Space | Vector:
        """Return the rows as the kernel sees them, or its matrix if that is given."""
        points = self.points if len(self.rows) == self.n else self.points.take(self.rows)
        if self.kernel.name == "linear":
            return points
        with np.errstate(over="ignore"):
            values = (
                self._matrix(points) if self.kernel.is_stored else KernelSpace(self.kernel, points)
            )
            largest = abs(values).max() if isinstance(values, np.ndarray) else values.largest
        if not largest <= inputs.WIDEST_RANGE**2:
            raise InputError("The kernel's values are not finite, or pass 1e100. Rescale X.")
        if isinstance(values, np.ndarray):
            asymmetry_of(values)
        return values

    def _matrix(self, points: Space) -> Vector:
        remedy = "Use a built-in kernel, which needs no such matrix."
        require_memory(24 * points.n**2, f"The Gram matrix of {points.n:,} rows", remedy)
        if self.kernel.function is not None:
            rows = points.factor().features
            K = dense(self.kernel.function(rows, rows))
        else:
            K = dense(self.X)
            K = K if points.n == self.n or self.n != self.d else K[np.ix_(self.rows, self.rows)]
        if K.shape != (points.n, points.n):
            raise InputError(
                f"The kernel matrix has shape {K.shape}, but must be square, with a row and a "
                "column for each point. A kernel function takes two matrices of points."
            )
        return K.astype(float, copy=False)


def require_problem(problem: object) -> None:
    """Raise unless `problem` is one of the machines."""
    if not isinstance(problem, Problem):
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
