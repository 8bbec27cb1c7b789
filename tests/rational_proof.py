"""Prove a stored case's answer in plain `Fraction`s. Nothing here comes from the package.

A case stores only its multipliers. They are optimal if they are feasible and the dual's value
equals the primal's at some point, by weak duality. Floats count as the binary numbers they are.
"""

from fractions import Fraction
from itertools import product
from math import inf


def dot(first, second):
    return sum(a * b for a, b in zip(first, second, strict=True))


class Machine:
    """The statement of docs/machines.md. `half` is ρ of the ν-SVM, or ε of a regression."""

    def __init__(self, case):
        self.name, settings = case["machine"], case["settings"]
        self.X = [list(map(Fraction, row)) for row in case["X"]]
        self.y = list(map(Fraction, case.get("y", [1] * len(self.X))))
        C, weights = settings.get("C", 1), settings.get("sample_weight", [1] * len(self.X))
        self.hard, self.squared = C is None, "squared" in settings.get("loss", "")
        self.costs = [Fraction(C or 1) * Fraction(s) for s in weights]
        self.budget = Fraction(settings.get("nu", 0)) * sum(self.costs)
        self.epsilon, self.tube = Fraction(settings.get("epsilon", 0)), "svr" in self.name
        self.intercept = settings.get("intercept", "free")
        self.scaling = Fraction(settings.get("intercept_scaling", 1))
        self.linear = "kernel" not in settings
        self.K = [[dot(u, v) for v in self.X] for u in self.X]
        if not self.linear:  # A polynomial in x·x' with no negative coefficient is a kernel.
            gamma, coef0 = Fraction(settings["gamma"]), Fraction(settings["coef0"])
            assert settings["kernel"] == "poly"
            assert min(gamma, coef0) >= 0
            self.K = [[(gamma * k + coef0) ** settings["degree"] for k in row] for row in self.K]

    def beta(self, alpha):
        if self.tube:
            return [above - below for above, below in zip(*alpha, strict=True)]
        return [a * y for a, y in zip(alpha[0], self.y, strict=True)]

    def primal(self, norm_sq, scores, b, half):
        f = [score + b for score in scores]
        value = norm_sq / 2 + (b / self.scaling) ** 2 / 2 * (self.intercept == "penalised")
        assert b == 0 or self.intercept != "none"
        if self.tube:
            epsilon = half if self.budget else self.epsilon
            short = [abs(y - each) - epsilon for y, each in zip(self.y, f, strict=True)]
            value += self.budget * epsilon
        elif self.name == "one_class":
            short = [-each for each in f]
            value += self.budget * b
        else:
            rho = half if self.budget else 1
            short = [rho - y * each for y, each in zip(self.y, f, strict=True)]
            value -= self.budget * rho
        assert max(short) <= 0 or not self.hard
        return value + dot(self.costs, [max(z, 0) ** (1 + self.squared) for z in short])

    def dual(self, norm_sq, alpha):
        beta, total = self.beta(alpha), sum(map(sum, alpha))
        pairs = [pair for row in alpha for pair in zip(row, self.costs, strict=True)]
        assert all(a >= 0 and (a <= cost or self.hard or self.squared) for a, cost in pairs)
        assert total == self.budget or not self.budget
        assert sum(beta) == 0 or self.intercept != "free" or self.name == "one_class"
        value = -norm_sq / 2 - (self.scaling * sum(beta)) ** 2 / 2 * (self.intercept == "penalised")
        if self.squared and not self.hard:
            value -= sum(a * a / (4 * cost) for a, cost in pairs if a)
        if self.tube:
            return value + dot(self.y, beta) - self.epsilon * total
        return value + total * (self.name == "svm")

    def edges(self, scores, alpha):
        """Return the values that complementary slackness leaves b, or b − half and b + half."""
        if self.intercept != "free":
            b = self.scaling**2 * sum(self.beta(alpha)) * (self.intercept == "penalised")
            return [(b, b)]
        ends = {}
        for side, row in zip((1, -1), alpha, strict=False):
            for a, y, score, cost in zip(row, self.y, scores, self.costs, strict=True):
                sign = side if self.tube else y
                aim = y - sign * self.epsilon if self.tube else y * (self.name == "svm")
                paid = a / (2 * cost) if a and self.squared and not self.hard else 0
                tight = aim - sign * paid - score
                edge = (sign if self.tube else -sign) * self.name.startswith("nu")
                low, high = ends.setdefault(edge, ([-inf], [inf]))
                if a > 0:
                    (high if sign > 0 else low).append(tight)
                if cost and (a < cost or self.hard or self.squared):
                    (low if sign > 0 else high).append(tight)
        return [(max(low), min(high)) for _, (low, high) in sorted(ends.items())]


def proved(case):
    """Return what a case's multipliers prove, rounded to floats, or fail an assertion."""
    machine, alpha = Machine(case), [list(map(Fraction, row)) for row in case["alpha"]]
    beta = machine.beta(alpha)
    scores = [dot(row, beta) for row in machine.K]
    norm_sq = dot(beta, scores)
    objective = machine.dual(norm_sq, alpha)
    if case["status"] == "not_separable":  # The dual rises without end along these multipliers.
        assert machine.hard
        assert objective == sum(alpha[0]) > 0
        return {"status": "not_separable"}
    edges = machine.edges(scores, alpha)
    corners = list(product(*([end for end in each if abs(end) != inf] for each in edges)))
    assert corners
    for corner in corners:
        b, half = (corner[0] + corner[-1]) / 2, (corner[-1] - corner[0]) / 2
        assert machine.primal(norm_sq, scores, b, half) == objective
    w = [float(dot(beta, column)) for column in zip(*machine.X, strict=True)]
    return {
        "status": "optimal",
        "objective": float(objective),
        "w": w if machine.linear else None,
        "decision": [float(score + b) for score in scores],
        "edges": [(float(low - b), float(high - b)) for low, high in edges],
    }
