"""`Fit`: the numbers of an answer that plots draw, whatever kind of result they came from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.check.condition import Judged
from svmqp.core.arithmetic import Rows, Vector, floats
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.instance import Answer
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve
from svmqp.pipeline.verification import Verification
from svmqp.solvers.smo import Step

Result = Solution | Verification | Problem

# More marks than this only hide each other, so larger data is sampled.
MOST_POINTS = 2500
# A sample also takes up to this many rows of each class, and of the support vectors.
FEWEST_OF_A_KIND = 100
# An interior-point solver leaves every α positive. Beyond the margin, less than this share of the
# largest α is taken for that noise. It only decides what is drawn, and never a verdict.
NOISE = 1e-3


@dataclass(frozen=True, eq=False)
class Fit(Judged):
    """A plane and its multipliers, over the rows of positive weight. `ok` is their verdict."""

    problem: Problem
    answer: Answer
    ok: bool

    @classmethod
    def of(cls, result: Result) -> "Fit":
        """Read a result. A problem is solved first."""
        if isinstance(result, Problem):
            result = solve(result)
        if isinstance(result, Solution):
            return cls(result.problem, result.answer, result.ok)
        if not isinstance(result, Verification):
            kind = type(result).__name__
            raise InputError(f"Give a Solution, a Verification or an Problem, not {kind}.")
        plane = result.primal.answer
        return cls(result.problem, Answer(plane.w, plane.b, result.dual.answer.alpha), result.ok)

    @cached_property
    def alpha(self) -> Vector:
        """The multipliers in float64."""
        return floats(self.answer.alpha)

    @cached_property
    def plane(self) -> Hyperplane:
        """The model that scores new points."""
        return Hyperplane.of(self.problem, self.answer)

    @cached_property
    def scores(self) -> Vector:
        """The score of each row."""
        return self.problem.counted(self.plane.scores(self.problem.source))

    @cached_property
    def support(self) -> Vector:
        """α, with 0 where it is negative or only an unpolished solver's noise."""
        beyond = np.clip(self.problem.instance.y * self.scores - 1, 0, NOISE)
        return np.where(self.alpha > beyond * abs(self.alpha).max(), self.alpha, 0.0)

    def titled(self, title: str) -> str:
        """Return `title`, with a warning if the answer is not proved."""
        return title if self.ok else f"NOT VERIFIED\n{title}"


def is_answered(result: Verification) -> bool:
    """Tell whether both sides gave an answer. Otherwise there is no plane to draw."""
    return result.primal.has_answer and result.dual.has_answer


def answer_at(problem: Problem, step: Step) -> Answer:
    """Return one of SMO's iterates as an answer to `problem.instance`."""
    w = step.w if problem.kernel.name == "linear" else problem.counted(step.w)
    return Answer(w, step.b, problem.counted(step.alpha))


def require_problem(problem: object) -> Problem:
    """Return the problem, or that of a result."""
    found = getattr(problem, "problem", problem)
    if not isinstance(found, Problem):
        raise InputError(f"Give an Problem, not {type(problem).__name__}.")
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
