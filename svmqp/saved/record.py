"""What a saved file says, as a plain record."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.check.rechecked import Claims
from svmqp.core.arithmetic import Matrix, Rows, Vector, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.machines import LABELLED
from svmqp.core.statement import Machine
from svmqp.io.coding import Coding
from svmqp.saved.schema import Training


@dataclass(frozen=True, eq=False, repr=False)
class Record:
    """The content of a saved file, well formed but not yet proved.

    Attributes
    ----------
    settings
        The keywords that the machine's class names as its `parameters`.
    class_weight
        Of the −1 and the +1 class.
    hyperplane
        The kernel and the certified coefficients. Predictions and the check both read them here.
    unknowns
        The ν-SVM's rho, or the ν-SVR's epsilon.
    multipliers
        The training rows whose α is not zero, and those α. A regression has the same for α*.
    unchanged
        Whether the file's checksum matches its content.
    """

    source: str
    training: Training
    machine: Machine
    settings: dict[str, Any]
    class_weight: tuple[Any, ...]
    hyperplane: Hyperplane
    unknowns: dict[str, Any]
    multipliers: list[tuple[Rows, Vector]]
    claims: Claims
    solver: str
    unchanged: bool

    @property
    def classes(self) -> Vector | None:
        """The labels of the −1 class and of the +1 class, if the machine has labels."""
        return None if self.training.classes is None else np.array(self.training.classes)

    @property
    def exact(self) -> bool:
        """Whether it was solved in exact mode."""
        return self.claims.exact


def further_unknowns(machine: Machine) -> list[str]:
    """Name what a machine finds beside w and b. One class's ρ is −b."""
    return [name for name, _ in machine.unknowns[1:]]


def is_coded_for(coding: Coding, machine: Machine) -> bool:
    """Tell whether a coding gives what the machine reads: labels, targets or neither."""
    found = bool(coding.names("label")), bool(coding.names("target"))
    return found == (machine.name in LABELLED, machine.tube)


def as_stored(vectors: Matrix, *, exact: bool) -> Matrix:
    """Return support vectors in float64, or in rationals if that would change their meaning."""
    short = vectors.dtype in (np.float16, np.float32)
    if vectors.dtype == object or (exact and short):
        return rationals(vectors, decimal=exact)
    return vectors.astype(float)
