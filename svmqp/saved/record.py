"""What a saved file says, as a plain record."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Matrix, Rows, Vector, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.saved.schema import Training


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """The content of a saved file, well formed but not yet proved.

    Attributes
    ----------
    hyperplane
        The kernel and the certified coefficients. Predictions and the check both read them here.
    support, alpha
        The training rows whose α is not zero, and those α.
    class_weight
        Of the −1 and the +1 class.
    objective, tol, solver
        What was found when it was solved, to what tolerance, and by which solver.
    unchanged
        Whether the file's checksum matches its content.
    """

    source: str
    training: Training
    C: Any
    loss: str
    class_weight: tuple[Any, ...]
    hyperplane: Hyperplane
    support: Rows
    alpha: Vector
    objective: Any
    tol: float
    solver: str
    unchanged: bool

    @property
    def classes(self) -> Vector:
        """The labels of the −1 class and of the +1 class."""
        return np.array(self.training.classes)

    @property
    def exact(self) -> bool:
        """Whether it was solved in exact mode."""
        return self.hyperplane.decimal


def as_stored(vectors: Matrix, *, exact: bool) -> Matrix:
    """Return support vectors in float64, or in rationals if that would change their meaning."""
    short = vectors.dtype in (np.float16, np.float32)
    if vectors.dtype == object or (exact and short):
        return rationals(vectors, decimal=exact)
    return vectors.astype(float)
