"""The numerically hard cases, and how far an answer is from their proved ones."""

import numpy as np

from svmqp.comparing import cases

FOLDER, NAMES = cases.FOLDER, cases.NAMES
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


load_case = Case.load
