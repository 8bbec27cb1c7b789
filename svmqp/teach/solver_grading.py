"""`grade_solver`: mark a student's own SVM solver by the proved gaps of its answers."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from random import Random
from typing import Any

import numpy as np

from svmqp.auditing.diagnosis import diagnose
from svmqp.check.condition import BALANCE, DUAL_FEASIBILITY, STATIONARITY, Judged
from svmqp.core.arithmetic import Vector
from svmqp.core.machines import SVMProblem
from svmqp.errors import InputError, require_tolerance
from svmqp.pipeline.checking import check_kkt
from svmqp.render import Block, Displayable, Heading, Table, number
from svmqp.teach.exercise_data import picks, sample

# The relative gap that passes. A simplified SMO stops when a few random pairs fail to move, which
# often leaves a gap of 1%. The usual slips leave 25% or more.
GAP = 0.05
# Such a solver now and then stops far short by bad luck, so it gets the rows in this many orders.
ORDERS = 3
# α must be feasible, whatever the gap. This allows for the tiny half-steps that some SMOs keep.
FEASIBLE = 1e-3
# Each problem's rows, features, distance between the classes, share of positives, and C.
PROBLEMS = {
    "larger C": (40, 2, 0.5, 0.5, 2.0),
    "overlapping": (40, 2, 0.8, 0.5, 1.0),
    "small C": (40, 2, 0.8, 0.4, 0.05),
    "few positives": (40, 3, 1.0, 0.25, 0.5),
    "repeated rows": (36, 5, 0.5, 0.5, 0.25),
}
SHAPES = "Return alpha, (alpha, b), (w, b) or (w, b, alpha), or a dict with those names."


@dataclass(frozen=True)
class GradedRun(Judged):
    """One problem's `name`, the proved relative `gap`, and the `diagnosis` if it did not pass."""

    name: str
    gap: float
    ok: bool
    diagnosis: str = ""


@dataclass(frozen=True, repr=False)
class SolverGrade(Displayable, Judged):
    """The `runs` of a solver, held against the relative gap `tol`."""

    runs: tuple[GradedRun, ...]
    tol: float

    @property
    def mark(self) -> int:
        """The number of problems that were passed."""
        return sum(run.ok for run in self.runs)

    @property
    def ok(self) -> bool:
        """Whether all of them were."""
        return all(self.runs)

    def blocks(self) -> list[Block]:
        rows = [(run.name, number(run.gap, 2), "ok" if run else "FAILS") for run in self.runs]
        verdict = f"{self.mark} of {len(self.runs)} solved to a proved gap of {self.tol:g}."
        return [
            Table(("problem", "proved relative gap", ""), rows),
            *(f"{run.name}: {run.diagnosis}" for run in self.runs if not run),
            Heading(f"{'PASSED' if self.ok else 'NOT PASSED'}: {verdict}"),
        ]


def grade_solver(
    solver: Callable[[Vector, Vector, float], Any], *, tol: float = GAP
) -> SolverGrade:
    """Run `solver(X, y, C)` on five small soft-margin problems, and mark it by its proved gaps.

    The labels are ±1, and scores are w·x + b. It returns α, (α, b), (w, b) or all three, in any
    order or as a dict. An error that it raises fails that problem. It runs in this process.

    >>> print(grade_solver(lambda X, y, C: 0 * y).blocks()[-1].text)
    NOT PASSED: 0 of 5 solved to a proved gap of 0.05.
    """
    require_tolerance(tol)
    if not callable(solver):
        raise InputError(f"Give a function of X, y and C. {SHAPES}")
    return SolverGrade(tuple(_best_run(solver, name, tol) for name in PROBLEMS), tol)


def problems(name: str) -> Iterator[SVMProblem]:
    """Yield one problem with its rows in several orders. It is off centre, so that b matters."""
    (n, d, distance, share, C), random = PROBLEMS[name], Random(name)
    y = np.where(np.arange(n) < share * n, 1.0, -1.0)
    noise = picks(random, range(-10, 11), 3 * n * d).reshape(3, n, d).sum(axis=0) / 10
    X = noise + distance * y[:, None] + 1.5
    if name == "repeated rows":
        X[1::6] = X[::6]
    for _ in range(ORDERS):
        order = sample(random, range(n), n)
        yield SVMProblem(X[order], y[order], C=C)


def _best_run(solver: Callable[..., Any], name: str, tol: float) -> GradedRun:
    """Only a gap that is too wide earns another order. A broken answer is no bad luck."""
    tries = []
    for problem in problems(name):
        try:
            with np.errstate(all="ignore"):
                returned = solver(np.array(problem.source), problem.y.astype(float), problem.C)
        except (Exception, SystemExit) as error:
            return GradedRun(name, math.inf, False, f"It raised {type(error).__name__}: {error}")
        try:
            answer = _named(returned, problem)
            gap, broken = _proved(problem, answer)
        except InputError as error:
            return GradedRun(name, math.inf, False, str(error))
        if broken:
            return GradedRun(name, gap, False, f"{broken} {_diagnosis(problem, answer)}".strip())
        if gap <= tol:
            return GradedRun(name, gap, True)
        tries.append((gap, problem, answer))
    gap, problem, answer = min(tries, key=lambda each: each[0])
    return GradedRun(name, gap, False, _diagnosis(problem, answer) or "The gap is too wide.")


def _named(returned: Any, problem: SVMProblem) -> dict[str, Any]:
    """Tell α, w and b apart by their sizes."""
    if isinstance(returned, Mapping):
        return {name: returned[name] for name in ("w", "b", "alpha") if name in returned}
    several = isinstance(returned, tuple | list) and len(returned) <= 3
    parts, names = returned if several else [returned], {problem.n: "alpha", problem.d: "w", 1: "b"}
    answer = {names.get(np.asarray(part, dtype=object).size, ""): part for part in parts}
    if returned is None or "" in answer or len(answer) < len(parts):
        raise InputError(f"It returned nothing of the right size. {SHAPES}")
    return answer


def _proved(problem: SVMProblem, answer: dict[str, Any]) -> tuple[float, str]:
    """Return the gap, and any fault in the solver's own α, which the bounds would repair."""
    proof = check_kkt(problem, **answer, tol=FEASIBLE)
    own = (DUAL_FEASIBILITY, BALANCE, STATIONARITY) if answer.get("alpha") is not None else ()
    faults = [f"{each.failure()}." for each in map(proof.condition, own) if not each.ok]
    return float(proof.relative_gap), " ".join(faults)


def _diagnosis(problem: SVMProblem, answer: dict[str, Any]) -> str:
    return " ".join(finding.message for finding in diagnose(problem, **answer).findings)
