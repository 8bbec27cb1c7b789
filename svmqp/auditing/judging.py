"""Solve the problem of each of a model's planes, and hand both to the checker."""

from dataclasses import replace

import numpy as np

from svmqp.auditing.fitted import Fitted
from svmqp.auditing.outcome import Audit
from svmqp.auditing.placing import Placed, TrainingData
from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY, Condition
from svmqp.check.gentle import Proved, consistency, judge_gently
from svmqp.core import inputs
from svmqp.core.arithmetic import Rows, Vector, floats
from svmqp.core.instance import Answer
from svmqp.errors import InputError
from svmqp.multiclass import Budget, naming
from svmqp.pipeline.describing import is_flat
from svmqp.pipeline.solving import solve

# The model's own decision function is tried on about this many rows.
SAMPLED_ROWS = 200
UNDIVIDED = "The tool divides a ν-SVM's answer by ρ. That is undone here, by Σα = νS."


class Judge:
    """Audits a model's planes in turn, within one time limit."""

    def __init__(
        self, model: Fitted, data: TrainingData, tol: float, time_limit: float | None
    ) -> None:
        self.model, self.data, self.tol, self.budget = model, data, tol, Budget(time_limit)
        self.stride = 1 + data.X.shape[0] // SAMPLED_ROWS
        self._decided: dict[int, Vector] = {}

    def __call__(self, part: Placed, k: int) -> Audit:
        """Audit the model's plane number k."""
        problem = part.problem
        with naming(part.title):
            optimum = solve(problem, time_limit=self.budget.left())
            if problem.machine == "nu_svm":
                part = _undivided(part, flat=is_flat(optimum))
        best_scores = problem.counted(optimum.decision_function(problem.source))
        proved = Proved(optimum.answer, optimum.certificate, best_scores)
        with np.errstate(all="ignore"):
            agreement = self._agreement(part, k, proved)
            scores = part.scores if all(agreement) else self._own_scores(part, k, 1)[1]
            answer, scores = _answer(part, proved), problem.counted(scores)
            verdict = judge_gently(problem, answer, scores, proved, self.tol, agreement)
        return Audit(
            **vars(verdict.renumbered(part.rows)),
            model=part.title or self.model.name,
            problem=problem,
            rows=part.rows,
            w=part.plane.w,
            b=part.plane.b,
            alpha=_multipliers(part),
            optimum=optimum,
            differences=(),
            notes=self._hints(part, verdict.certificate, agreement),
            assumed=(),
        )

    def _agreement(self, part: Placed, k: int, optimum: Proved) -> list[Condition]:
        """An estimator predicts from private copies of its numbers, which may not be the same."""
        if self.model.decide is None:
            return []
        # Among many classes a sample could miss a pair's rows.
        rows, decided = self._own_scores(part, k, 1 if part.title else self.stride)
        return [consistency(part.problem, decided, part.scores[rows], rows, optimum, self.tol)]

    def _own_scores(self, part: Placed, k: int, stride: int) -> tuple[Rows, Vector]:
        """Return the problem's rows among every so many of the data, and what the model gives."""
        assert self.model.decide is not None
        if stride not in self._decided:
            sample = np.arange(0, self.data.X.shape[0], stride)
            points = inputs.matrix_space(self.data.X).fetch(sample)
            try:
                self._decided[stride] = np.reshape(self.model.decide(points), (len(sample), -1))
            except ValueError as error:
                raise InputError(f"The model cannot score this X: {error}") from error
        rows = np.flatnonzero(part.rows % stride == 0)
        return rows, part.plane.factor * self._decided[stride][part.rows[rows] // stride, k]

    def _hints(self, part: Placed, proof: Certificate, agreed: list[Condition]) -> tuple[str, ...]:
        problem, hints = part.problem, [UNDIVIDED] * (part.problem.machine == "nu_svm")
        if part.found is None:
            hints.append("The model has no α for these rows, so the optimum's was used.")
        if not proof.condition(DUAL_FEASIBILITY).ok:
            own = "ν" if problem.C is None and problem.nu else "C"
            hints.append(
                f"Some α pass their bound. Give the {own} and the weights that the model was given."
            )
        left_out = len(self.data.counted) < self.data.X.shape[0]
        if problem.kernel.is_stored and left_out and not all(agreed):
            hints.append(
                "With weights of zero and this kind of kernel, scikit-learn predicts from the "
                "wrong columns of the kernel matrix. Drop those rows and fit again."
            )
        return tuple(hints)


def _undivided(part: Placed, *, flat: bool) -> Placed:
    """Return a ν-SVM's plane in the scale of its problem, so that its `factor` is ±ρ."""
    if flat:
        raise InputError(
            "At this ν the optimum is w = 0 and ρ = 0. The tool divides by ρ, so its scores are "
            "noise, and there is nothing to compare them with. Fit again with a larger ν."
        )
    assert part.plane.coefficients is not None
    if not (total := float(abs(part.plane.coefficients).sum())):
        raise InputError("The model has no support vectors. Fit it again.")
    return replace(part, plane=part.plane.times(part.problem.statement.budget / total))


def _multipliers(part: Placed) -> Vector | None:
    if (beta := part.beta) is None:
        return None
    return np.maximum([beta, -beta], 0) if part.problem.kind.tube else beta * part.problem.y + 0


def _answer(part: Placed, optimum: Proved) -> Answer:
    """Return the model over the rows of positive weight, with the optimum's α if it has none."""
    problem, plane, own = part.problem, part.plane, _multipliers(part)
    alpha = floats(optimum.answer.alpha) if own is None else problem.counted(own).ravel()
    unknowns = {"b": plane.b, "rho": abs(plane.factor) if part.labels else -plane.b}
    if problem.machine == "nu_svr":
        unknowns["epsilon"] = _best_epsilon(part)
    w = problem.instance.space.combine(alpha * problem.instance.y) if plane.w is None else plane.w
    answer = Answer(w, problem.kind.offsets(unknowns), alpha)
    if not answer.is_finite:
        raise InputError("The model's coefficients are too large to square. Fit it again.")
    return answer


def _best_epsilon(part: Placed) -> float:
    """A ν-regression keeps no ε. The best for its plane has a share ν of the weight beyond it."""
    stated = part.problem.statement
    residuals = abs(stated.y - part.problem.counted(part.scores))
    order = np.argsort(-residuals)
    beyond = int(np.searchsorted(np.cumsum(stated.costs[order]), stated.budget))
    return float(residuals[order[min(beyond, len(order) - 1)]])
