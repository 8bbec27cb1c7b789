"""`Drawn`: the numbers of an answer that plots draw, whatever kind of result they came from."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from svmqp.check.condition import Judged
from svmqp.core.arithmetic import Rows, Vector, floats, to_float
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.instance import Answer
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline.describing import decides_nothing, paying
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve
from svmqp.pipeline.verification import Verification

Result = Solution | Verification | Problem

# More marks than this only hide each other, so larger data is sampled.
MOST_POINTS = 2500
# A sample also takes up to this many rows of each class, and of the support vectors.
FEWEST_OF_A_KIND = 100
# An interior-point solver leaves every α positive. Beyond the margin, less than this share of the
# largest α is taken for that noise. It only decides what is drawn, and never a verdict.
NOISE = 1e-3


@dataclass(frozen=True, eq=False)
class Drawn(Judged):
    """A plane and its multipliers, over the rows of positive weight. `ok` is their verdict.

    `side` is the solution whose plane it is. Only a two-class SVM can be drawn without one.
    """

    problem: Problem
    answer: Answer
    ok: bool
    side: Solution | None = None

    @classmethod
    def of(cls, result: Result) -> "Drawn":
        """Read a result. A problem is solved first."""
        if isinstance(result, Problem):
            result = solve(result)
        if isinstance(result, Solution):
            return cls(result.problem, result.answer, result.ok, result)
        if not isinstance(result, Verification):
            kind = type(result).__name__
            raise InputError(f"Give a Solution, a Verification or a problem, not {kind}.")
        answer = replace(result.primal.answer, alpha=result.dual.answer.alpha)
        return cls(result.problem, answer, result.ok, result.primal)

    @property
    def unit(self) -> float:
        """What a score is small or large beside."""
        return self.side.certificate.score_unit if self.side is not None else 1.0

    @property
    def decides_nothing(self) -> bool:
        """Whether the proved optimum is w = 0 and ρ = 0, so that any score is only rounding."""
        return self.ok and self.side is not None and decides_nothing(self.side)

    @property
    def edge(self) -> float:
        """How far the margins, or the tube's edges, are from the score: 1, ρ, ε, or 0 if none."""
        if self.side is None or not (self.problem.nu or self.problem.kind.tube):
            return 1.0
        if self.problem.kind.tube:
            return to_float(self.side.epsilon)
        return 0.0 if self.problem.classes is None else to_float(self.side.rho)

    @cached_property
    def alpha(self) -> Vector:
        """The multipliers in float64. A regression has α and then α*."""
        return floats(self.answer.alpha)

    @cached_property
    def plane(self) -> Hyperplane:
        """The model that scores new points."""
        return Hyperplane.of(self.problem, self.answer)

    @cached_property
    def scores(self) -> Vector:
        """The score of each row."""
        scores = self.problem.counted(self.plane.scores(self.problem.source))
        return 0 * scores if self.decides_nothing else scores

    @cached_property
    def margins(self) -> Vector:
        """What each row's constraint is about: y·score, or y − score in a regression."""
        y = self.problem.counted(self.problem.y)
        return y - self.scores if self.problem.kind.tube else y * self.scores

    @cached_property
    def kinds(self) -> Vector:
        """Each row's class. Without classes, −1 is an outlier or a row outside the tube."""
        if self.side is None or self.problem.classes is not None:
            return self.problem.counted(self.problem.y)
        return np.where(paying(self.side), -1, 1)

    @cached_property
    def support(self) -> Vector:
        """Each row's α, or α* if that is more, but 0 if it is an unpolished solver's noise."""
        room = self.edge - abs(self.margins) if self.problem.kind.tube else self.margins - self.edge
        alpha = self.alpha.reshape(-1, len(room)).max(axis=0)
        noise = np.clip(room / self.unit, 0, NOISE) * abs(self.alpha).max()
        return np.where(alpha > noise, alpha, 0.0)

    def titled(self, title: str) -> str:
        """Return `title`, with a warning if the answer is not proved."""
        return title if self.ok else f"NOT VERIFIED\n{title}"


def is_answered(result: Verification) -> bool:
    """Tell whether both sides gave an answer. Otherwise there is no plane to draw."""
    return result.primal.has_answer and result.dual.has_answer


def require_problem(problem: object) -> Problem:
    """Return the problem, or that of a result."""
    found = getattr(problem, "problem", problem)
    if not isinstance(found, Problem):
        raise InputError(
            f"Give an SVMProblem or another machine's problem, not {type(problem).__name__}."
        )
    return found


def sample(y: Vector, alpha: Vector | None = None) -> tuple[Rows, str]:
    """Return the rows to draw, and a note if they are not all the rows."""
    if len(y) <= MOST_POINTS:
        return np.arange(len(y)), ""
    random = np.random.default_rng(0)
    parts = [random.choice(len(y), MOST_POINTS, replace=False)]
    for kind in (y > 0, y < 0, *([] if alpha is None else [alpha > 0])):
        rows = np.flatnonzero(kind)
        parts.append(random.choice(rows, min(len(rows), FEWEST_OF_A_KIND), replace=False))
    rows = np.unique(np.concatenate(parts))
    return rows, f"A sample of {len(rows):,} of the {len(y):,} rows" if len(rows) < len(y) else ""
