"""Decide whether a kernel matrix is convex, and mend one that only its own rounding has spoilt."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import eigh, lapack

from svmqp.core.arithmetic import UNIT, Vector
from svmqp.core.kernel_space import GramSpace, KernelSpace
from svmqp.errors import InputError, NotConvexError

# Past this many rows only a sample is tested, which can refute convexity but not prove it.
TESTED_ROWS = 8000
SAMPLED_ROWS = 1000
# An entry that was computed in floats may be off by this many roundings of the largest one.
COMPUTED_ROUNDINGS = 32
# Entries that are off by more than these shares of the largest are no longer merely rounded: when
# their digits show how they were printed, and when only their asymmetry gives them away.
COARSEST_PRINT = 1e-3
COARSEST_ASYMMETRY = 1e-5
# How a matrix was stored is read from at most about this many of its entries.
SAMPLED_ENTRIES = 10_000


@dataclass(frozen=True, eq=False)
class Convexity:
    """What is known about the smallest curvature of K.

    `shift` is None for a kernel that is convex by its formula. Otherwise the symmetric part of K
    plus shift·I is convex, unless `curvature` was found below −`allowance` or the matrix was too
    large to be `tested`. If that is `conditional`, it holds only on Σαᵢyᵢ = 0. `skew` is K less its
    symmetric part, if they differ.
    """

    shift: float | None = None
    curvature: float = 0.0
    allowance: float = 0.0
    tested: bool = True
    conditional: bool = False
    skew: Vector | None = None

    @property
    def refuted(self) -> bool:
        """Whether a direction of clearly negative curvature exists."""
        return self.curvature < -self.allowance

    def require(self) -> None:
        """Raise `NotConvexError` if convexity is refuted."""
        if self.refuted:
            where = " along a direction with Σαᵢyᵢ = 0" * self.conditional
            raise NotConvexError(
                f"The kernel matrix has curvature {self.curvature:.6g}{where}, and rounding "
                f"explains at most {self.allowance:.2g}. The problem is not convex, so a KKT "
                "point need not be an optimum. Use a positive semidefinite kernel, such as rbf.",
                self.curvature,
            )


def asymmetry_of(K: Vector) -> float:
    """Return how far K is from its symmetric part, and refuse more than rounding explains."""
    asymmetry, largest = float(abs(K - K.T).max()) / 2, float(abs(K).max())
    if asymmetry > COARSEST_ASYMMETRY * largest and asymmetry > 1.01 * _rounding_of(K, largest):
        raise InputError(f"The kernel matrix differs from its transpose by {2 * asymmetry:.3g}.")
    return asymmetry


def mended_matrix(K: Vector, *, balanced: bool) -> tuple[GramSpace, Convexity]:
    """Test a given matrix. If the problem is `balanced`, only directions with Σβ = 0 matter."""
    largest, asymmetry = float(abs(K).max()), asymmetry_of(K)
    rounding = _rounding_of(K, largest) + asymmetry
    K, skew = ((K + K.T) / 2, (K - K.T) / 2) if asymmetry else (K, None)
    rows = _tested_rows(len(K))
    part = K if len(rows) == len(K) else K[np.ix_(rows, rows)]
    found = replace(_measured(part, len(K), 0.0, rounding, balanced), skew=skew)
    return _shifted(K, found, UNIT * largest if asymmetry else 0.0), found


def mended_formula(
    space: KernelSpace, *, balanced: bool
) -> tuple[GramSpace | KernelSpace, Convexity]:
    """Test a kernel whose formula does not make it convex."""
    rows, error = _tested_rows(space.n), space.value_error
    K = space.gram(rows, rows)
    K = np.triu(K) + np.triu(K, 1).T
    found = _measured(K, space.n, error, COMPUTED_ROUNDINGS * UNIT * space.largest, balanced)
    return _shifted(K, found, error) if found.tested else space, found


def _tested_rows(n: int) -> Vector:
    return np.arange(0, n, 1 if n <= TESTED_ROWS else -(-n // SAMPLED_ROWS))


def _shifted(K: Vector, found: Convexity, error: float) -> GramSpace:
    shift = 0.0 if found.refuted else found.shift or 0.0
    if shift:
        K = K.copy()
        K.flat[:: len(K) + 1] += shift
        error += UNIT * float(abs(K.diagonal()).max())
    conditional = found.conditional or found.refuted or not found.tested
    return GramSpace(K, conditional=conditional, shift=shift, entry_error=error)


def _measured(K: Vector, n: int, error: float, rounding: float, balanced: bool) -> Convexity:
    """Find the least shift. K is within `error` of the matrix that it stands for."""
    size, largest = len(K), float(abs(K).max())
    # What forming K and finding its eigenvalues can be expected to lose, with a factor to spare.
    noise = 4 * UNIT * float(np.sqrt(size) * largest + np.linalg.norm(K)) + size * error
    allowance, found = noise + size * rounding, list[Convexity]()
    for conditional in (False, True)[: 1 + (balanced and size > 1)]:
        A, smallest = _on_balanced_directions(K) if conditional else K, noise
        if not _is_definite(A, -2 * noise):
            smallest = -noise  # A factor of a large matrix is far quicker than an eigenvalue.
            if size <= SAMPLED_ROWS or not _is_definite(A, noise):
                smallest = float(eigh(A, eigvals_only=True, subset_by_index=[0, 0])[0])
        shift, curvature = max(noise - smallest, 0.0), min(smallest, 0.0)
        found.append(Convexity(shift, curvature, allowance, n <= TESTED_ROWS, conditional))
        if smallest >= -noise:
            break
    # The whole space is simpler to work in, and is kept if its shift is nearly the least.
    nearly_least = (found[0].shift or 0.0) <= 2 * (found[-1].shift or 0.0)
    return found[0] if nearly_least and not found[0].refuted else found[-1]


def _is_definite(A: Vector, shift: float) -> bool:
    shifted = A.copy()
    shifted.flat[:: len(A) + 1] += shift
    return not lapack.dpotrf(shifted.T, lower=1, overwrite_a=1, clean=0)[1]


def _rounding_of(K: Vector, largest: float) -> float:
    """Return how far an entry may be from its true value, going by the digits that K has."""
    values = K.ravel()[:: 1 + K.size // SAMPLED_ENTRIES]
    values = np.unique(abs(values[abs(values) > UNIT * largest]))
    rounding = COMPUTED_ROUNDINGS * 2 * UNIT * largest
    whole = (values == np.rint(values)).all()
    if whole and largest < 2**24:  # Even float32 holds these exactly.
        return rounding
    with np.errstate(over="ignore"):
        single = values.astype(np.float32)
    if (single == values).all():
        rounding = COMPUTED_ROUNDINGS * float(np.finfo(np.float32).eps) * largest
    # Printed to so many decimals, or to so many digits, the last place is worth at most this.
    places = 10.0 ** np.floor(np.log10(values))
    for digits in range(0 if whole else 15):
        steps = places / 10.0**digits
        if (abs(values / steps - np.rint(values / steps)) <= 8 * UNIT * values / steps).all():
            half_step = float(steps.max()) / 2
            return max(rounding, half_step) if half_step <= COARSEST_PRINT * largest else rounding
    return rounding


def _on_balanced_directions(K: Vector) -> Vector:
    """Return K in an orthonormal basis of Σβ = 0, by the reflection that takes 1 to the axis."""
    mirror = np.ones(len(K))
    mirror[0] += np.sqrt(len(K))
    mirror *= np.sqrt(2) / np.linalg.norm(mirror)
    image = K @ mirror
    image -= (mirror @ image) / 2 * mirror
    return np.asarray((K - np.outer(mirror, image) - np.outer(image, mirror))[1:, 1:])
