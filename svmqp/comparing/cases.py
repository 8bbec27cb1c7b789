"""The numerically hard cases, whose answers were proved in rationals or 1000-bit balls.

Each is a file of `hard/`, with `X`, `y`, what is `expected`, and a `machine` unless it is the
two-class SVM. Every other field but `name` and `why` is a parameter of that machine.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.machines import MACHINES
from svmqp.core.problem import Problem

FOLDER = Path(__file__).parent / "hard"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))


@dataclass
class Case:
    """A problem as it is stored, and its proved answer. One class has no `y`."""

    X: Vector
    y: Vector | None
    settings: dict[str, Any]
    expected: dict[str, Any]
    machine: str = "svm"

    @classmethod
    def load(cls, name: str) -> Self:
        """Read the case of this name. The breast-cancer rows come from scikit-learn."""
        case = json.loads((FOLDER / f"{name}.json").read_text("utf-8"))
        X, y, expected = case.pop("X"), case.pop("y", None), case.pop("expected")
        if X == "breast_cancer":
            from sklearn.datasets import load_breast_cancer

            X = load_breast_cancer().data
        machine = case.pop("machine", "svm")
        kernel = {key: value for key, value in case.pop("kernel", {}).items() if value is not None}
        settings = {key: value for key, value in case.items() if key not in ("name", "why")}
        settings = {"sample_weight": None, "kernel": kernel.pop("name", "linear")} | settings
        y = None if machine == "one_class" else np.array(y)
        return cls(np.array(X, float), y, settings | kernel, expected, machine)

    def problem(self) -> Problem:
        """Return the problem."""
        data = (self.X,) if self.y is None else (self.X, self.y)
        return MACHINES[self.machine](*data, **self.settings)
