"""Any solver's iterates, each with the bounds that it proves."""

import math
from collections.abc import Iterable, Iterator
from copy import deepcopy
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, islice
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer
from svmqp.core.memory import require_memory
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline.checking import LARGEST, check_kkt
from svmqp.pipeline.claims import by_input_row, claim_of
from svmqp.pipeline.prover import Prover
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.solving import solve
from svmqp.plots.fit import require_problem
from svmqp.solvers.smo import Step, smo_steps

# Each drawn step costs a certificate, so past this many they are thinned out.
MOST_DRAWN = 200
# SMO never ends on a problem that has no optimum, and nor may a generator of the user's.
MOST_STEPS = 5000


@dataclass(frozen=True, eq=False)
class Progress:
    """Steps by number, with their bounds (NaN where there is none).

    `restarts` are the steps after which the solver was called again.
    """

    steps: Vector
    lower: Vector
    upper: Vector
    label: str
    note: str
    restarts: list[int]


def progress_of(source: Any, steps: Iterable[Any] | None, max_steps: int | None) -> Progress:
    """Bound the given steps, or else those that a solution's solver reported, or else SMO's."""
    solution = getattr(source, "solution", source)
    problem = require_problem(solution)
    if max_steps is not None and not (isinstance(max_steps, int) and max_steps > 0):
        raise InputError(f"max_steps must be a positive integer, not {max_steps!r}.")
    judge, restarts = _Judge(problem, solution), list[int]()
    if steps is None and isinstance(solution, Solution) and not _is_native(solution):
        steps, restarts = _reported(solution)
        bound: Any = judge.of_reported
    else:
        steps = _by_smo(problem) if steps is None else getattr(steps, "iterates", steps)
        bound = judge.of_plain
    most = max_steps or (None if hasattr(steps, "__len__") else MOST_STEPS)
    kept = _thinned(islice(steps, most), copy=not hasattr(steps, "__len__"))
    with np.errstate(all="ignore"):
        bounds = np.array([bound(step) for step in kept.values()], dtype=float)
    lower, upper = np.where(np.isfinite(bounds), bounds, np.nan).T
    if np.isnan(lower).all():
        raise InputError("None of the steps is finite, so there is nothing to draw.")
    apart = bool((np.isnan(upper) & ~np.isnan(lower)).any())
    notes = [f"Stopped after {max(kept):,} steps"] * (max(kept) == most)
    notes += ["No primal value where the plane does not separate"] * apart
    notes += ["Steps that are not finite are left out"] * bool(np.isnan(lower).any())
    notes += ["The steps have no α, so the lower bound is the optimum's"] * judge.lent
    label = "SMO step" if isinstance(kept[1], Step) else "iterate"
    restarts = [each for each in restarts if each < max(kept)]
    return Progress(np.array(list(kept)), lower, upper, label, "\n".join(notes), restarts)


class _Judge:
    """Gives the lower and upper bound of a step. One without α is `lent` the optimum's."""

    def __init__(self, problem: Problem, result: Any) -> None:
        self.problem, self.result, self.prover, self.lent = problem, result, Prover(problem), False

    @cached_property
    def floor(self) -> float:
        """The proved optimum, from below."""
        self.lent, known = True, isinstance(self.result, Solution) and self.result.ok
        return float((self.result if known else solve(self.problem)).certificate.lower)

    def of_reported(self, step: tuple[Any, Any]) -> tuple[float, float]:
        iterates, point = step
        try:
            answer = iterates.answer(point)
        except (ValueError, TypeError) as error:
            raise InputError(
                f"An iterate is neither α nor (w, b) for the problem that was given: {error}."
            ) from error
        return self._of_answer(answer, has_alpha=claim_of(point).alpha is not None)

    def of_plain(self, step: Any) -> tuple[float, float]:
        if isinstance(step, Step):
            return self._of_answer(step.answer, has_alpha=True)
        claim, problem = claim_of(step), self.problem
        parts = {"w": claim.w if claim.beta is None else claim.beta, "b": claim.b}
        parts["alpha"] = claim.alpha if claim.alpha is None else by_input_row(problem, claim.alpha)
        if not all(map(_is_finite, parts.values())):
            return math.nan, math.nan
        if claim.alpha is None:  # Its own α would be sought at great cost, and not be used.
            parts["alpha"] = np.zeros(problem.n)
        proof = check_kkt(problem, **parts)
        return self.floor if claim.alpha is None else proof.lower, proof.upper

    def _of_answer(self, answer: Answer | None, *, has_alpha: bool) -> tuple[float, float]:
        if answer is None:
            return math.nan, math.nan
        proof = self.prover.in_float64(answer)
        return proof.lower if has_alpha else self.floor, proof.upper


def _is_finite(values: Any) -> bool:
    return values is None or bool((abs(np.array(values, dtype=float)) < LARGEST).all())


def _is_native(solution: Solution) -> bool:
    """A result of svmqp's own solvers stands for its problem, on which SMO is then run."""
    own = solution.traits is None or solution.traits.native
    return own and not any(run.iterates for run in solution.runs)


def _reported(solution: Solution) -> tuple[list[tuple[Any, Any]], list[int]]:
    """Return each point of each call beside its way back, and where the calls end."""
    calls = [run.iterates for run in solution.runs if run.iterates]
    if not calls:
        raise InputError(
            f"{solution.solver} reported no iterates. Return them as Claim(iterates=...), or give "
            "the problem to see SMO's."
        )
    if any(len(call.points) > 1 and len(set(map(id, call.points))) == 1 for call in calls):
        raise InputError("Every iterate is the same array, changed in place. Append copies.")
    ends = list(accumulate(len(call.points) for call in calls))
    return [(call, point) for call in calls for point in call.points], ends[:-1]


def _by_smo(problem: Problem) -> Iterator[Step]:
    remedy = "Plot a sample of the rows."
    require_memory(24 * problem.n**2, f"Stepping SMO on {problem.n:,} rows", remedy)
    return smo_steps(problem)


def _thinned(steps: Iterable[Any], *, copy: bool) -> dict[int, Any]:
    """Keep evenly spaced steps by their number, with the first and the last."""
    kept: dict[int, Any] = {}
    stride, last = 1, {}
    for count, step in enumerate(steps, 1):
        last = {count: step}
        if (count - 1) % stride == 0:
            kept[count] = deepcopy(step) if copy else step  # A generator may reuse one array.
        if len(kept) > MOST_DRAWN:
            stride *= 2
            kept = dict(list(kept.items())[::2])
    if not last:
        raise InputError(
            "There are no steps to draw: SMO could move no pair, as when two equal rows have "
            "opposite labels and there is no C, or the iterator of steps was used up."
        )
    return kept | last
