"""Small problems of every machine, whose exact answers are confirmed in plain `Fraction`s."""

from dataclasses import dataclass
from fractions import Fraction

import numpy as np

import svmqp
from svmqp.core.arithmetic import fractions, rationals
from svmqp.errors import NotSeparableError

KINDS = [
    *((machine, b) for machine in ("svm", "svr") for b in ("free", "none", "penalised")),
    *((machine, "free") for machine in ("nu_svm", "nu_svr", "one_class")),
]


def as_stored(values):
    array = rationals(values)
    return fractions(array.ravel()).reshape(array.shape)


@dataclass
class Sample:
    X: np.ndarray
    y: np.ndarray
    weights: np.ndarray
    C: float | None
    loss: str = "hinge"
    kernel: str = "linear"
    machine: str = "svm"
    intercept: str = "free"
    scaling: float = 1.0
    epsilon: float = 0.0
    nu: Fraction = Fraction(0)

    @property
    def tube(self):
        return "svr" in self.machine

    def problem(self, convert=lambda values: values):
        C, epsilon, scaling = convert(np.array([self.C or 0, self.epsilon, self.scaling], float))
        X, y, C = convert(self.X), convert(self.y) if self.tube else self.y, C or None
        rest = {"kernel": self.kernel, "gamma": 0.5, "degree": 2, "coef0": 1}
        rest["sample_weight"] = convert(self.weights)
        b = {"intercept": self.intercept, "intercept_scaling": scaling}
        return {
            "svm": lambda: svmqp.SVMProblem(X, y, C, self.loss, **b, **rest),
            "svr": lambda: svmqp.SVRProblem(X, y, C, epsilon, self.loss, **b, **rest),
            "nu_svm": lambda: svmqp.NuSVMProblem(X, y, self.nu, **rest),
            "nu_svr": lambda: svmqp.NuSVRProblem(X, y, self.nu, C, **rest),
            "one_class": lambda: svmqp.OneClassProblem(X, self.nu, **rest),
        }[self.machine]()

    def exact(self):
        """Solve for the stored floats, and confirm that the textbook's two objectives meet."""
        try:
            best = svmqp.solve(self.problem(as_stored), exact=True)
        except NotSeparableError as error:
            witness = error.witness
            signed = witness.weights * witness.y.astype(int)
            assert min(witness.weights) > 0
            assert sum(signed) == 0 or self.intercept == "none"
            assert signed @ self.gram()[np.ix_(witness.rows, witness.rows)] @ signed == 0
            return None
        assert self.primal(best) == best.objective == self.dual(best.alpha)
        return best

    def primal(self, best):
        """Return the objective at the plane that α implies."""
        beta, caps, b = self.beta(best.alpha), self.caps(), best.b
        products = self.gram() @ beta
        assert (self.scores(best) == products + b).all()
        value, budget = beta @ products / 2, self.nu * sum(caps)
        if self.tube:
            epsilon = best.epsilon if self.nu else Fraction(self.epsilon)
            z, value = abs(as_stored(self.y) - products - b) - epsilon, value + budget * epsilon
        elif self.machine == "one_class":
            z, value = -products - b, value + budget * b
        else:
            rho = best.rho if self.nu else 1
            z, value = rho - self.y * (products + b), value - budget * rho
        xi = np.maximum(z, 0) * (caps > 0)
        assert self.C or not any(xi)
        assert self.intercept != "none" or b == 0
        value += (b / Fraction(self.scaling)) ** 2 / 2 * (self.intercept == "penalised")
        return value + caps @ xi ** (2 if self.loss == "squared_hinge" else 1)

    def dual(self, alpha):
        """Return the dual objective, having checked that α is feasible."""
        beta, caps = self.beta(alpha), self.caps()
        assert alpha.min() >= 0
        assert not alpha[..., caps == 0].any()
        assert not self.nu or alpha.sum() == self.nu * sum(caps)
        assert self.intercept != "free" or self.machine == "one_class" or sum(beta) == 0
        value = -beta @ self.gram() @ beta / 2
        value -= (Fraction(self.scaling) * sum(beta)) ** 2 / 2 * (self.intercept == "penalised")
        if self.tube:
            value += as_stored(self.y) @ beta - Fraction(self.epsilon) * alpha.sum()
        elif not self.nu:
            value += alpha.sum()
        if self.C and self.loss == "squared_hinge":
            return value - (alpha[..., caps > 0] ** 2 / (4 * caps[caps > 0])).sum()
        assert not self.C or (alpha <= caps).all()
        return value

    def caps(self):
        return as_stored(self.weights) * Fraction(self.C or 1)

    def beta(self, alpha):
        return alpha[0] - alpha[1] if self.tube else alpha * self.y

    def gram(self):
        inner = as_stored(self.X) @ as_stored(self.X).T
        return inner if self.kernel == "linear" else (inner / 2 + 1) ** 2

    def scores(self, solution):
        """Return the exact training scores of the certified numbers."""
        return self.scores_of(solution.answer.w, as_stored(solution.answer.offsets).mean())

    def scores_of(self, w, b):
        rows = as_stored(self.X) if self.kernel == "linear" else self.gram()[:, self.weights > 0]
        return rows @ as_stored(w) + b

    def score_error(self, best, scores):
        """Return the distance of these scores from the nearest optimum's, and that optimum's."""
        counted = self.weights > 0
        own, apart = self.scores(best)[counted], (scores - self.scores(best))[counted]
        low, high = (end if abs(end) == np.inf else end - best.b for end in best.b_interval)
        shift = min(max((apart.min() + apart.max()) / 2, low), high)
        return abs(apart - shift).max(), own + shift
