"""The fields of a saved file. A JSON number is a float64, and a string such as "1/3" is exact."""

from fractions import Fraction
from sys import float_info
from typing import Annotated, Any, Literal

import numpy as np
from flint import fmpq
from msgspec import UNSET, Meta, Struct, UnsetType, field

from svmqp.core.arithmetic import is_rational, rational
from svmqp.core.problem import HIGHEST_DEGREE
from svmqp.io.coding import Coding

FORMAT = "svmqp answer"
VERSION = 2
# The fields of the multipliers. Only a regression has the second.
MULTIPLIERS = ("alpha", "alpha_star")
# Every integer up to this one is a float64, and prints as itself.
LARGEST_INTEGER = 2**53

Float = Annotated[float, Meta(ge=-float_info.max, le=float_info.max)]
Number = Float | Annotated[str, Meta(pattern=r"\A-?[0-9]+(/0*[1-9][0-9]*)?\Z")]
Position = Annotated[int, Meta(ge=0, le=LARGEST_INTEGER)]


class Entries(Struct):
    """A sparse vector."""

    at: list[Position]
    values: list[Number]


class KernelFields(Struct):
    """The parameters are absent under a linear or a precomputed kernel."""

    name: str
    gamma: Number | None = None
    degree: Annotated[int, Meta(ge=0, le=HIGHEST_DEGREE)] | None = None
    coef0: Number | None = None


class SavedSettings(Struct):
    """The problem, apart from its data. A machine has exactly its own settings."""

    machine: str
    kernel: KernelFields
    C: Number | UnsetType | None = UNSET
    loss: str | UnsetType = UNSET
    epsilon: Number | UnsetType = UNSET
    nu: Number | UnsetType = UNSET
    intercept: Literal["free", "none", "penalised"] | UnsetType = UNSET
    intercept_scaling: Number | UnsetType = UNSET
    class_weight: tuple[Number, Number] | UnsetType = UNSET


class Training(Struct):
    """The data that was solved: its size, its names, its digest and how a file became it."""

    rows: Annotated[int, Meta(ge=1, le=LARGEST_INTEGER)]
    features: Annotated[int, Meta(ge=1, le=LARGEST_INTEGER)]
    classes: tuple[str | bool | int | Float, str | bool | int | Float] | None
    feature_names: tuple[str, ...] | None
    fingerprint: str
    coding: Coding | None


class Coefficients(Struct):
    """The answer: `w` under the linear kernel, and otherwise `beta`."""

    alpha: Entries
    exact: bool
    b: Number
    alpha_star: Entries | UnsetType = UNSET
    rho: Number | UnsetType = UNSET
    epsilon: Number | UnsetType = UNSET
    w: list[Number] = field(default_factory=list)
    beta: Entries | None = None
    support_vectors: list[list[Number] | Entries] = field(default_factory=list)


class Solved(Struct):
    """What the solver found, and to what tolerance."""

    solver: str
    tolerance: Annotated[float, Meta(gt=0, lt=1)]
    objective: Number


class SavedFile(Struct):
    """A whole file."""

    version: Annotated[int, Meta(ge=1)]
    problem: SavedSettings
    data: Training
    answer: Coefficients
    solved: Solved
    checksum: str


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """Return a file as the latest version has it. Version 1 knew only the SVM with a free b."""
    if content.get("version") != 1 or not isinstance(problem := content.get("problem"), dict):
        return content
    implied = {"machine": "svm", "intercept": "free", "intercept_scaling": 1.0}
    return content | {"problem": problem | implied}


def written(value: Any) -> Any:
    """Return a number, or an array of any shape, as JSON holds it without loss.

    >>> written(np.array([0.5, -0.0])), written(Fraction(1, 3))
    ([0.5, 0.0], '1/3')
    """
    if isinstance(value, np.ndarray):
        return list(map(written, value)) if is_rational(value) else (value + 0.0).tolist()
    if isinstance(value, (fmpq, Fraction)):
        return str(rational(value))  # FLINT prints integers of any length, and Python does not.
    return float(value) + 0.0


def written_setting(value: Any) -> Any:
    """Return a setting as `written` does, but a whole number as a plain one."""
    whole = abs(value) <= LARGEST_INTEGER and value == int(value)
    return float(value) if whole else written(value)
