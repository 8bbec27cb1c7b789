"""The kernels, with scikit-learn's formulas, in float64 and in rationals."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector, rational, rational_product
from svmqp.core.clock import checkpoint
from svmqp.core.matrix_space import dense, inner_products

NAMES = ("linear", "poly", "rbf", "laplacian", "sigmoid", "precomputed")
# So many products of rationals take a fraction of a second, between two looks at the clock.
RATIONAL_BLOCK = 200_000


@dataclass(frozen=True)
class Kernel:
    """A kernel by name, with its parameters as given. A callable has the name "callable"."""

    name: str = "linear"
    gamma: Any = 1.0
    degree: int = 3
    coef0: Any = 0.0
    function: Callable[[Matrix, Matrix], Any] | None = None

    @property
    def convex_by_formula(self) -> bool:
        """Whether every Gram matrix of this kernel is positive semidefinite."""
        positive_poly = self.name == "poly" and self.coef0 >= 0
        return positive_poly or self.name in ("linear", "rbf", "laplacian")

    @property
    def by_distance(self) -> bool:
        """Whether the kernel depends on x − z alone. Distinct points are then separable."""
        return self.name in ("rbf", "laplacian")

    @property
    def is_stored(self) -> bool:
        """Whether the values are given as a matrix, and not by a formula."""
        return self.name in ("precomputed", "callable")

    @property
    def transcendental(self) -> bool:
        """Whether rational points have irrational kernel values."""
        return self.by_distance or self.name == "sigmoid"

    def __str__(self) -> str:
        parameters = {
            "poly": f" (degree {self.degree}, gamma {float(self.gamma):.6g}, "
            f"coef0 {float(self.coef0):.6g})",
            "sigmoid": f" (gamma {float(self.gamma):.6g}, coef0 {float(self.coef0):.6g})",
        }
        width = f" (gamma {float(self.gamma):.6g})" if self.by_distance else ""
        return f"{self.name} kernel{parameters.get(self.name, width)}"

    def values(self, A: Matrix, B: Matrix) -> Vector:
        """Return k(aᵢ, bⱼ) in float64, straight from the formula."""
        if self.function is not None:
            return dense(self.function(A, B)).astype(float)
        gamma, coef0 = float(self.gamma), float(self.coef0)
        if self.by_distance:
            metric = "sqeuclidean" if self.name == "rbf" else "cityblock"
            return np.asarray(np.exp(-gamma * _distances(*_on_shared_columns(A, B), metric)))
        inner = gamma * inner_products(A, B) + coef0
        if self.name == "sigmoid":
            return np.asarray(np.tanh(inner))
        power = np.ones_like(inner)
        for _ in range(self.degree):
            power *= inner
        return power

    def rational_values(self, A: Vector, B: Vector, bits: int) -> Vector:
        """Return k(aᵢ, bⱼ) for rational rows and parameters: exact, or within 2^−bits."""
        step = max(1, RATIONAL_BLOCK // B.size)
        parts = [self._rational_block(A[k : k + step], B, bits) for k in range(0, len(A), step)]
        return np.concatenate(parts)

    def _rational_block(self, A: Vector, B: Vector, bits: int) -> Vector:
        checkpoint()
        gamma, coef0 = rational(self.gamma), rational(self.coef0)
        if self.name == "laplacian":
            argument = -gamma * np.array([abs(B - row).sum(axis=1) for row in A])
        elif self.name == "rbf":
            lengths = (A * A).sum(axis=1)[:, None] + (B * B).sum(axis=1)
            argument = gamma * (2 * rational_product(A, B.T) - lengths)
        else:
            argument = gamma * rational_product(A, B.T) + coef0
        if self.name == "poly":
            return np.asarray(argument**self.degree)
        return _enclosed(arb.tanh if self.name == "sigmoid" else arb.exp, argument, bits)


def _enclosed(function: Callable[[Any], Any], arguments: Vector, bits: int) -> Vector:
    """Evaluate in ball arithmetic, and return multiples of 2^−(bits+1) within 2^−bits."""
    grid = 2 ** (bits + 1)
    result = np.empty(arguments.size, dtype=object)
    with ctx.workprec(bits + 32):
        for index, argument in enumerate(arguments.flat):
            ball = function(arb(argument)) * grid
            if not ball.rad() < 1:
                raise ArithmeticError("A kernel value could not be enclosed.")
            result[index] = fmpq(ball.mid().floor().unique_fmpz(), grid)
    return result.reshape(arguments.shape)


def _distances(A: Vector, B: Vector, metric: str) -> Vector:
    """Take differences, unless the faster ‖a‖² + ‖b‖² − 2a·b is exact, as for counts and flags."""
    from scipy.spatial.distance import cdist

    if metric == "sqeuclidean" and all(X.dtype == float and (X.round() == X).all() for X in (A, B)):
        a, b = (np.einsum("ij,ij->i", X, X) for X in (A, B))
        if max(a.max(initial=0), b.max(initial=0)) < 2.0**50:  # No partial sum reaches 2⁵³.
            return np.asarray(a[:, None] + b - 2 * (A @ B.T))
    return np.asarray(cdist(A, B, metric))


def _on_shared_columns(A: Matrix, B: Matrix) -> tuple[Vector, Vector]:
    if sparse.issparse(A) and sparse.issparse(B):
        used = np.union1d(A.indices, B.indices)
        return dense(A[:, used]), dense(B[:, used])
    return dense(A), dense(B)
