"""The numerically hard cases, and how far an answer is from their proved ones.

`NAMES` are two-class SVMs with a free b, and `MACHINE_NAMES` are of every other kind.
"""

import json
from fractions import Fraction
from pathlib import Path

import numpy as np

from svmqp.comparing import cases
from tests.rational_proof import proved

FOLDER, NAMES = cases.FOLDER, cases.NAMES
MACHINE_FOLDER = Path(__file__).parent / "cases" / "machines"
MACHINE_NAMES = sorted(path.stem for path in MACHINE_FOLDER.glob("*.json"))
RIGHT = (1e-6, 1e-5, 1e-5)
NOT_WRONG = (1e-3, 1e-3, 1e-3)


class Case(cases.Case):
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


class MachineCase(cases.Case):
    def misses(self, objective, w, scores, half=0.0):
        """As for an SVM, but each edge is held to its own place. `half` is the ρ or ε found.

        Scores are measured against their own size, or a regression's against the spread of its
        targets, so that neither small units nor an offset can hide a miss.
        """
        best, edges = np.array(self.expected["decision"]), self.expected["edges"]
        best_w, best_objective = np.array(self.expected["w"] or 0.0), self.expected["objective"]
        w_miss = np.linalg.norm(w - best_w) / np.linalg.norm(best_w) if best_w.any() else 0.0
        unit = np.ptp(self.y) / 2 if "svr" in self.machine else abs(best).max()
        unit = max(unit, 1) if self.machine == "svm" else unit or 1
        shifts = [scores - best + sign * half for sign in (-1, 1)[: len(edges)]]
        score_miss = max(
            abs(shift - np.clip(shift.mean(), *edge)).max()
            for shift, edge in zip(shifts, edges, strict=True)
        )
        objective_miss = abs(objective - best_objective) / (abs(best_objective) or 1)
        return np.array([objective_miss, w_miss, score_miss / unit])

    def misses_of(self, solution):
        half = {"nu_svm": solution.rho, "nu_svr": solution.epsilon}.get(self.machine, 0.0)
        return self.misses(solution.objective, solution.w, solution.decision_function(self.X), half)


def stored(name):
    return json.loads((MACHINE_FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def load_case(name):
    if name not in MACHINE_NAMES:
        return Case.load(name)
    case = stored(name)
    nu = {"nu": float(Fraction(case["settings"]["nu"]))} if "nu" in case["settings"] else {}
    X, y = np.array(case["X"], float), np.array(case["y"]) if "y" in case else None
    return MachineCase(X, y, case["settings"] | nu, proved(case), case["machine"])
