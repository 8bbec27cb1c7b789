"""`verify`: solve both forms separately, and prove that they give the same hyperplane."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Vector, is_rational, rationals, root_above, to_float
from svmqp.core.instance import FORMS, Answer
from svmqp.core.problem import SVMProblem, require_problem
from svmqp.display import Block, Displayable, Heading, Table, number
from svmqp.errors import InputError
from svmqp.solvers.protocol import Solver
from svmqp.workflow.automatic import is_auto, last_resort, run, solver_for
from svmqp.workflow.job import Job
from svmqp.workflow.judge import Judge
from svmqp.workflow.solution import HIGHER_PRECISION, Solution


@dataclass(frozen=True, eq=False, repr=False)
class Verification(Displayable):
    """Both sides, and the `certificate` of the primal's (w, b) with the dual's α."""

    primal: Solution
    dual: Solution
    certificate: Certificate

    @property
    def problem(self) -> SVMProblem:
        """The problem that was verified."""
        return self.primal.problem

    @property
    def ok(self) -> bool:
        """Whether each side is proved optimal, and so are the two together."""
        return self.primal.ok and self.dual.ok and self.certificate.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def reason(self) -> str:
        """Why the result is not verified. Empty if it is."""
        return self.primal.reason or self.dual.reason or self.certificate.reason

    @property
    def compared(self) -> bool:
        """Whether the two sides came from the two forms, and not from a last resort."""
        sides = (self.primal, self.dual)
        forms = tuple(side.form for side in sides)
        return forms == FORMS and all(side.solver != HIGHER_PRECISION for side in sides)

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

    @cached_property
    def distance(self) -> float:
        """‖w_primal − w_dual‖."""
        first, second = self.primal.answer.w, self.dual.answer.w
        if is_rational(first) == is_rational(second) and np.array_equal(first, second):
            return 0.0
        space = self.problem.instance.space
        if is_rational(first) or is_rational(second):
            space = Judge(self.problem, exact=self.primal.exact).rational.space
            first, second = rationals(first), rationals(second)
        return to_float(root_above(space.bounded_norm_sq(first - second)[0]))

    def save_proof(self, path: Any) -> None:
        """Write the proof of a linear SVM, for `svmqp/check_proof.py` to check."""
        from svmqp.saved.svm_proof import save_svm_proof

        save_svm_proof(self, path)

    def verdict(self) -> str:
        """Return the outcome in one sentence."""
        if not self.ok:
            return f"NOT VERIFIED: {self.reason}."
        if self.compared:
            return (
                "VERIFIED: the primal and the dual give the same hyperplane, with no duality gap."
            )
        return "VERIFIED: the answer is optimal, but the two forms were not compared."

    def blocks(self) -> list[Block]:
        left, right = self.primal.facts(), self.dual.facts()
        table = [(name, left.get(name, "-"), right.get(name, "-")) for name in {**left, **right}]
        apart = abs(to_float(self.primal.b - self.dual.b))
        return [
            self.problem.summary(),
            Table(("", "primal", "dual"), table),
            *self.certificate.evidence(),
            f"The hyperplanes differ by {number(self.distance, 2)} in w "
            f"and {number(apart if math.isfinite(apart) else math.inf, 2)} in b.",
            *(self.dual.remarks() if self.ok else []),
            *self._disclosures(),
            Heading(self.verdict()),
        ]

    def _disclosures(self) -> list[Block]:
        steps = [(side.form, step) for side in (self.primal, self.dual) for step in side.steps]
        told = (
            "screened",
            "started",
            "moved on",
            "solved to",
            "solved in",
            "kept",
            "not polished",
            "ran out",
            "stopped",
        )
        lines: list[Block] = [
            f"{form.title()}: {step}." for form, step in steps if step.startswith(told)
        ]
        if sum(step.startswith("screened") for _, step in steps) == 2:
            lines.append("Both sides began from one guess at which rows lie near the margin.")
        return lines


def verify(
    problem: SVMProblem,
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
    >>> result = verify(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), ("clarabel", "osqp"))
    >>> result.ok, result.w.round(9), round(result.b, 9)
    (True, array([0.5, 0.5]), -2.0)
    """
    require_problem(problem)
    pair = _pair(solver)
    job = Job(
        problem,
        tol=tol,
        time_limit=time_limit,
        options=options,
        raw=raw,
        exact=exact,
        screening=screening,
    )
    deadline = job.settings.deadline
    with job.working():
        job.settings = job.settings.halved()
        primal = run(job, pair[0], "primal", independent=True)
        job.settings = replace(job.settings, deadline=deadline)
        dual = run(job, pair[1], "dual", independent=True)
        certificate = _crossed(job, primal, dual)
        if primal.ok and dual.ok and not certificate.ok and all(map(is_auto, pair)) and not raw:
            step = f"moved on, because with the other side {certificate.reason}"
            primal, dual = (last_resort(job, side, [step]) for side in (primal, dual))
            certificate = _crossed(job, primal, dual)
    return Verification(primal, dual, certificate)


def _pair(solver: str | Solver | Sequence[str | Solver]) -> list[str | Solver]:
    given: list[Any]
    if isinstance(solver, str):
        given = list(solver.split(","))
    else:
        given = list(solver) if isinstance(solver, Sequence) else [solver]
    if len(given) not in (1, 2):
        raise InputError(f"Name one solver, or one for each of the two forms, not {len(given)}.")
    pair = [given[0], given[-1]]
    for each, form in zip(pair, FORMS, strict=True):
        if not is_auto(each):
            solver_for(each, form)
    return pair


def _crossed(job: Job, primal: Solution, dual: Solution) -> Certificate:
    plane, multipliers = primal.answer, dual.answer
    alike = is_rational(plane.w) == is_rational(multipliers.w)
    if alike and np.array_equal(plane.alpha, multipliers.alpha):
        return primal.certificate
    if is_rational(plane.w) or is_rational(multipliers.w):
        plane, multipliers = plane.as_rationals(), multipliers.as_rationals()
    with np.errstate(all="ignore"):
        return job.judge(Answer(plane.w, plane.b, multipliers.alpha))
