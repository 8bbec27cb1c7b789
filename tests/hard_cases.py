"""The 51 numerically hard cases, whose answers were proved in rationals or 1000-bit balls."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

import svmqp

FOLDER = Path(__file__).parent / "cases" / "hard"
NAMES = sorted(path.stem for path in FOLDER.glob("*.json"))
RIGHT = (1e-6, 1e-5, 1e-5)
NOT_WRONG = (1e-3, 1e-3, 1e-3)


@dataclass
class Case:
    X: np.ndarray
    y: np.ndarray
    settings: dict
    expected: dict

    def problem(self):
        return svmqp.SVMProblem(self.X, self.y, **self.settings)

    def misses(self, objective, w, scores):
        """Return the relative errors of the objective, of w and of the training scores."""
        expected = self.expected
        low, high = expected.get("b_interval") or (expected["b"], expected["b"])
        if w is not None:
            best_w = np.array(expected["w"])
            centre = self.X.mean(axis=0)
            best = (self.X - centre) @ best_w
            low, high = low + centre @ best_w, high + centre @ best_w
            w_miss = np.linalg.norm(w - best_w) / np.linalg.norm(best_w) if best_w.any() else 0.0
        else:
            best, w_miss, middle = np.array(expected["decision"]), 0.0, (low + high) / 2
            low, high = low - middle, high - middle
        best = best + np.clip(np.mean(scores - best), low, high)
        score_miss = abs(scores - best).max() / max(1, abs(best).max())
        return np.array([abs(objective / expected["objective"] - 1), w_miss, score_miss])

    def misses_of(self, solution):
        return self.misses(solution.objective, solution.w, solution.decision_function(self.X))


def load_case(name):
    case = json.loads((FOLDER / f"{name}.json").read_text())
    if case["X"] == "breast_cancer":
        from sklearn.datasets import load_breast_cancer

        case["X"] = load_breast_cancer().data
    kernel = {key: value for key, value in case.get("kernel", {}).items() if value is not None}
    settings = {"C": case["C"], "loss": case["loss"], "sample_weight": case.get("sample_weight")}
    settings |= {"kernel": kernel.pop("name", "linear"), **kernel}
    return Case(np.array(case["X"], float), np.array(case["y"]), settings, case["expected"])
