"""Decide whether a kernel makes the problem convex, which it must be on Σαᵢyᵢ = 0."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import eigh, lapack

from svmqp.core.arithmetic import UNIT, Vector
from svmqp.core.kernel_space import ImplicitSpace
from svmqp.errors import NotConvexError

# Past this many rows only a sample is tested, which can refute convexity but not prove it.
TESTED_ROWS = 8000
SAMPLED_ROWS = 1000
# Negative curvature down to this many n·ε·max|Kᵢⱼ| is put down to the rounding of K's entries.
ROUNDING_ALLOWANCE = 32


@dataclass(frozen=True)
class Convexity:
    """What is known about the smallest curvature of K on Σβ = 0.

    `shift` is None for a kernel that is convex by its formula. Otherwise K + shift·I is convex,
    unless `curvature` was found below −`allowance` or the matrix was too large to be `tested`.
    """

    shift: float | None = None
    curvature: float = 0.0
    allowance: float = 0.0
    tested: bool = True

    @property
    def refuted(self) -> bool:
        """Whether a direction of clearly negative curvature exists."""
        return self.curvature < -self.allowance

    def require(self) -> None:
        """Raise `NotConvexError` if convexity is refuted."""
        if self.refuted:
            raise NotConvexError(
                f"The kernel matrix has curvature {self.curvature:.6g} along a direction with "
                f"Σαᵢyᵢ = 0, and rounding explains at most {self.allowance:.2g}. The problem is "
                "not convex, so a KKT point need not be an optimum. Use a positive "
                "semidefinite kernel, such as rbf.",
                self.curvature,
            )


def measure_convexity(space: ImplicitSpace, epsilon: float) -> Convexity:
    """Test the Gram matrix, whose entries were computed with relative precision `epsilon`."""
    tested = space.n <= TESTED_ROWS
    rows = np.arange(0, space.n, 1 if tested else -(-space.n // SAMPLED_ROWS))
    n = len(rows)
    K = _on_balanced_directions(space.gram(rows, rows))
    # What forming K and finding its eigenvalues can be expected to lose, with a factor to spare.
    noise = 4 * UNIT * float(np.sqrt(n) * space.largest + np.linalg.norm(K)) + n * space.entry_error
    allowance = noise + ROUNDING_ALLOWANCE * n * epsilon * space.largest
    if lapack.dpotrf(K - 2 * noise * np.eye(n - 1))[1] == 0:
        return Convexity(0.0, 0.0, allowance, tested)
    smallest = float(eigh(K, eigvals_only=True, subset_by_index=[0, 0])[0])
    return Convexity(max(noise - smallest, 0.0), min(smallest, 0.0), allowance, tested)


def _on_balanced_directions(K: Vector) -> Vector:
    """Return K in an orthonormal basis of Σβ = 0, by the reflection that takes 1 to the axis."""
    mirror = np.ones(len(K))
    mirror[0] += np.sqrt(len(K))
    mirror *= np.sqrt(2) / np.linalg.norm(mirror)
    image = K @ mirror
    image -= (mirror @ image) / 2 * mirror
    return np.asarray((K - np.outer(mirror, image) - np.outer(image, mirror))[1:, 1:])
