"""`verify`: solve both forms separately, and prove that they give the same hyperplane."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.check.agreement import distance_between, on_both_sides
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.core import clock
from svmqp.core.arithmetic import Vector, is_rational, rational, to_float
from svmqp.core.instance import FORMS, Answer
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.pipeline.events import MovedOn, Screened
from svmqp.pipeline.job import Job, Task
from svmqp.pipeline.loop import run
from svmqp.pipeline.solution import Solution
from svmqp.render import Block, Displayable, Heading, Table, number
from svmqp.solvers.protocol import Solver

SAME = "give the same hyperplane, with no duality gap"


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Judged, Displayable):
    """Both sides, and the `certificate` of the primal's (w, b) with the dual's α.

    `distance` is ‖w_primal − w_dual‖. `own_distance` is the same for the two solvers' own
    answers, before polish, or None if one of them has none.
    """

    primal: Solution
    dual: Solution
    certificate: Certificate
    distance: float
    own_distance: float | None

    @property
    def problem(self) -> Problem:
        """The problem that was verified."""
        return self.primal.problem

    @property
    def ok(self) -> bool:
        """Whether each side is proved optimal, and so are the two together."""
        return self.primal.ok and self.dual.ok and self.certificate.ok

    @property
    def reason(self) -> str:
        """Why the result is not verified. Empty if it is."""
        return self.primal.reason or self.dual.reason or self.certificate.reason

    @property
    def compared(self) -> bool:
        """Whether each side is a solver's own answer to its form, and not the last resort's."""
        sides = (self.primal, self.dual)
        return tuple(side.form for side in sides if side.unpolished is not None) == FORMS

    @property
    def w(self) -> Vector | None:
        """The primal's w. None under a kernel."""
        return self.primal.w

    @property
    def b(self) -> Any:
        """The primal's b."""
        return self.primal.b

    @property
    def alpha(self) -> Vector:
        """The dual's α."""
        return self.dual.alpha

    def save_proof(self, path: Any) -> None:
        """Write the proof of a linear SVM, for `svmqp/check_proof.py` to check."""
        from svmqp.saved.svm_proof import save_svm_proof

        save_svm_proof(self, path)

    def verdict(self) -> str:
        """Return the outcome in one sentence, which names what was compared."""
        if not self.ok:
            return f"NOT VERIFIED: {self.reason}."
        if not self.compared:
            return "VERIFIED: the answer is optimal, but the two forms were not compared."
        kinds = _kind(self.primal), _kind(self.dual)
        if kinds == ("cvxpy", "cvxpy"):
            return f"VERIFIED: as two cvxpy problems, the primal and the dual {SAME}."
        first, second = (f"{side.solver} on the {side.form}" for side in (self.primal, self.dual))
        if kinds == ("native", "native"):
            return f"VERIFIED: two native solvers, {first} and {second}, {SAME}."
        return f"VERIFIED: {first} ({kinds[0]}) and {second} ({kinds[1]}) {SAME}."

    def blocks(self) -> list[Block]:
        left, right = self.primal.facts(), self.dual.facts()
        names = max(left, right, key=len) | left | right
        table = [(name, left.get(name, "-"), right.get(name, "-")) for name in names]
        return [
            self.problem.summary(),
            Table(("", "primal", "dual"), table),
            *self._evidence(),
            *self._distances(),
            *(self.dual.remarks() if self.ok else []),
            *self._disclosures(),
            Heading(self.verdict()),
        ]

    def _evidence(self) -> list[Block]:
        """Show the figures of the side that the verdict cites."""
        for side in (self.primal, self.dual):
            if not side.ok:
                own = [f"The {side.form}'s answer on its own:", *side.certificate.evidence()]
                return own if side.has_answer else [self.certificate.bounds()]
        return self.certificate.evidence()

    def _distances(self) -> list[Block]:
        primal, dual, lines = self.primal, self.dual, list[Block]()
        if primal.unpolished and dual.unpolished:
            apart = _apart(self.own_distance, primal.unpolished, dual.unpolished)
            lines.append(f"The solvers' own hyperplanes differ by {apart}.")
        polished = any(side.answer is not side.unpolished for side in (primal, dual))
        if primal.ok and dual.ok and polished:
            apart = _apart(self.distance, primal.answer, dual.answer)
            lines.append(f"The polished hyperplanes differ by {apart}.")
        return lines

    def _disclosures(self) -> list[Block]:
        primal, dual = (
            [step for step in side.events if step.disclosed] for side in (self.primal, self.dual)
        )
        both = [step for step in primal if step in dual]
        lines: list[Block] = [f"Both forms: {step}." for step in both]
        for form, steps in (("Primal", primal), ("Dual", dual)):
            lines += [f"{form}: {step}." for step in steps if step not in both]
        if all(any(isinstance(step, Screened) for step in steps) for steps in (primal, dual)):
            lines.append("Both sides began from one guess at which rows lie near the margin.")
        return lines


def _kind(side: Solution) -> str:
    if side.traits is None:
        return ""
    return "cvxpy" if side.traits.cvxpy else "native" if side.traits.native else "plugged in"


def _apart(distance: float | None, first: Answer, second: Answer) -> str:
    b = abs(to_float(rational(first.b) - rational(second.b)))
    return f"{number(distance, 2)} in w and {number(b, 2)} in b"


def verify(
    problem: Problem,
    solver: str | Solver | Sequence[str | Solver] = "auto",
    *,
    raw: bool = False,
    exact: bool = False,
    tol: float | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
    screening: bool | None = None,
) -> Verification:
    """Solve the primal and the dual as two separate problems, and check them against each other.

    `solver` is one solver for both forms, or a pair for the primal and the dual. The other
    parameters are those of `solve`. A failure is a result whose `ok` is false.

    Raises
    ------
    NotSeparableError
        If a hard margin does not exist. It carries a `witness`.
    NotConvexError
        If the kernel makes the problem non-convex.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> result = verify(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), ("clarabel", "osqp"))
    >>> result.ok, result.w.round(9), round(result.b, 9)
    (True, array([0.5, 0.5]), -2.0)
    """
    job = Job(
        problem,
        tol=tol,
        time_limit=time_limit,
        options=options,
        raw=raw,
        exact=exact,
        screening=screening,
    )
    names, halfway = _pair(solver), time_limit and time.monotonic() + time_limit / 2
    tasks = [
        job.task(names[0], "primal", compare=True, textbook=True, deadline=halfway),
        job.task(names[1], "dual", compare=True, textbook=True),
    ]
    with job.working():
        sides = [run(job, task) for task in tasks]
        if all(task.solver is None for task in tasks):
            sides = _of_one_kind(job, tasks, sides)
        with clock.until(job.deadline):
            return _compared(job, *sides)


def _pair(solver: str | Solver | Sequence[str | Solver]) -> list[str | Solver]:
    given: list[Any]
    if isinstance(solver, str):
        given = list(solver.split(","))
    else:
        given = list(solver) if isinstance(solver, Sequence) else [solver]
    if len(given) not in (1, 2):
        raise InputError(f"Name one solver, or one for each of the two forms, not {len(given)}.")
    return [given[0], given[-1]]


def _of_one_kind(job: Job, tasks: list[Task], sides: list[Solution]) -> list[Solution]:
    """If only one form needed a native solver, give the other to one as well."""
    kinds = [
        _kind(side) if side.ok and side.form == task.form else ""
        for side, task in zip(sides, tasks, strict=True)
    ]
    if set(kinds) != {"cvxpy", "native"}:
        return sides
    k = kinds.index("cvxpy")
    again = run(job, replace(tasks[k], textbook=False, deadline=job.deadline))
    if again.ok and _kind(again) == "native":
        step = MovedOn(f"the {tasks[1 - k].form} needed a native solver")
        sides[k] = replace(again, events=(step, *again.events))
    return sides


def _compared(job: Job, primal: Solution, dual: Solution) -> Verification:
    """Check the primal's plane against the dual's multipliers, and measure the two apart."""
    plane, multipliers, space = primal.answer, dual.answer, job.svm.space
    if is_rational(plane.w) or is_rational(multipliers.w):
        plane, multipliers = plane.as_rationals(), multipliers.as_rationals()
    crossed = Answer(plane.w, plane.offsets, multipliers.alpha)
    if np.array_equal(plane.alpha, multipliers.alpha):
        certificate = primal.certificate.without_own()
    elif primal.ok and dual.ok:
        certificate = job.prover(crossed)
    else:
        certificate = job.prover.in_float64(crossed)
    certificate = on_both_sides(certificate, primal.certificate, dual.certificate)
    first, second = primal.unpolished, dual.unpolished
    own = distance_between(space, first, second) if first and second else None
    return Verification(primal, dual, certificate, distance_between(space, plane, multipliers), own)
