"""What the explorer holds, apart from any drawing: the points, the settings and their outcome."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.check.witness import Witness
from svmqp.core import clock
from svmqp.core.arithmetic import Vector
from svmqp.core.instance import FORMS
from svmqp.core.machines import SVMProblem
from svmqp.core.matrix_space import dense
from svmqp.errors import InputError, NotSeparableError, SVMQPError, TooLargeError
from svmqp.optima.separation import require_separable
from svmqp.pipeline.checking import check_kkt
from svmqp.pipeline.job import is_auto
from svmqp.pipeline.verification import verify
from svmqp.plots.fit import Drawn, is_answered
from svmqp.restating import kernel_settings
from svmqp.solvers.registry import find_solver
from svmqp.solvers.smo import Step, smo_steps

# Past this many points they hide each other, and dragging is no longer smooth.
MOST_POINTS = 1000
# The window is frozen while a solver runs, so one that is stuck is stopped after this long.
SECONDS = 5.0
ALONE = "Only the dual was solved, so the two forms were not compared."
FINISHED = f"SMO has no pair left to move. {ALONE}"
# Each kernel's parameters, unless the explorer was opened with that kernel.
KERNELS: dict[str, dict[str, Any]] = {
    "linear": {},
    "poly": {"degree": 3, "coef0": 1.0},
    "rbf": {},
    "laplacian": {},
    "sigmoid": {},
}


@dataclass(frozen=True, eq=False)
class Outcome(Judged):
    """What there is to show: an answer and its certificate, a witness, or only a message.

    `pair` is the rows that SMO moved, and `cited` the rows that the words may name.
    """

    headline: str
    detail: str = ""
    fit: Drawn | None = None
    certificate: Certificate | None = None
    witness: Witness | None = None
    pair: tuple[int, ...] = ()
    cited: tuple[int, ...] = ()

    @property
    def ok(self) -> bool:
        """Whether there is an answer that is proved optimal."""
        return self.fit is not None and self.fit.ok


class Board:
    """Points `X`, labels `y` as ±1, and `settings`. It is solved when `outcome` is next read."""

    def __init__(self, problem: SVMProblem, solver: str) -> None:
        _require_explorable(problem)
        kernel = problem.kernel
        self.X = np.array(dense(problem.points.fetch(slice(None))))
        self.y = problem.y.copy()
        self.settings: dict[str, Any] = {
            "C": None if problem.C is None else float(problem.C),
            "kernel": kernel.name,
            "solver": _solver_name(solver),
            "raw": False,
        }
        self._kernels, self._loss = KERNELS | {kernel.name: kernel_settings(kernel)}, problem.loss
        self.forget()

    def forget(self) -> None:
        """Drop the outcome, and leave SMO's steps."""
        self._outcome: Outcome | None = None
        self._steps: Iterator[Step] | None = None
        self._taken = 0

    def add(self, point: Vector, sign: int) -> int:
        """Add a point of class `sign`, and return its row."""
        self.X, self.y = np.vstack([self.X, point]), np.append(self.y, sign)
        self.forget()
        return len(self.y) - 1

    def move(self, row: int, point: Vector) -> None:
        """Move a point."""
        self.X[row] = point
        self.forget()

    def flip(self, row: int) -> None:
        """Give a point the other label."""
        self.y[row] *= -1
        self.forget()

    def remove(self, rows: int | slice) -> None:
        """Remove points."""
        self.X, self.y = np.delete(self.X, rows, axis=0), np.delete(self.y, rows)
        self.forget()

    def set(self, **settings: Any) -> None:
        """Change any of `C`, `kernel`, `solver` and `raw`."""
        self.settings |= settings
        self.forget()

    @property
    def problem(self) -> SVMProblem:
        """The problem as it now stands."""
        if len(set(self.y)) < 2:
            raise InputError("Click on the plane to add at least one point of each class.")
        C, kernel = self.settings["C"], self.settings["kernel"]
        settings = {"kernel": kernel} | self._kernels[kernel]
        return SVMProblem(self.X.copy(), self.y.copy(), C, self._loss, **settings)

    @property
    def outcome(self) -> Outcome:
        """The answer for the present points and settings, or SMO's latest step."""
        if self._outcome is None:
            try:
                self._outcome = self._solved()
            except NotSeparableError as error:
                detail = f"{error.witness.sentence()} Untick the hard margin, or try a kernel."
                rows = tuple(error.witness.rows)
                self._outcome = Outcome("NOT SEPARABLE", detail, witness=error.witness, cited=rows)
            except SVMQPError as error:
                self._outcome = Outcome("NO ANSWER", str(error))
        return self._outcome

    def _solved(self) -> Outcome:
        problem, solver = self.problem, self.settings["solver"]
        problem.convexity.require()
        if problem.C is None:
            # Some solvers would chase the unbounded dual for many frames before they gave up.
            with clock.until(time.monotonic() + SECONDS):
                require_separable(problem, exact=False)
        raw = self.settings["raw"]
        result = verify(problem, _pair(solver), raw=raw, time_limit=SECONDS)
        headline, _, sentence = result.verdict().partition(": ")
        if not is_answered(result):
            return Outcome(headline, sentence)
        sides = (result.primal, result.dual)
        how = " and ".join(f"{side.solver} solved the {side.form}" for side in sides)
        detail = f"{sentence} Here {how}{' (unpolished)' * raw}."
        cited = _failing(*(each.certificate for each in (result, *sides)))
        return Outcome(headline, detail, Drawn.of(result), result.certificate, cited=cited)

    def step(self, count: int = 1) -> None:
        """Move `count` more pairs of multipliers by SMO. After any change it starts from α = 0."""
        try:
            problem = self.problem
            self._steps = self._steps or smo_steps(problem)
            steps = list(islice(self._steps, count))
        except SVMQPError:
            self.forget()
            return
        self._taken += len(steps)
        if steps:
            self._outcome = _after(problem, steps[-1], self._taken)
        if len(steps) < count and self._taken:
            self._outcome = replace(self.outcome, detail=FINISHED, pair=())


def _after(problem: SVMProblem, step: Step, taken: int) -> Outcome:
    answer = step.answer
    proof = check_kkt(problem, w=answer.w, b=answer.b, alpha=answer.alpha)
    headline = f"SMO step {taken}: {'VERIFIED' if proof.ok else 'not verified yet'}"
    detail = f"It moved the multipliers of rows {step.i} and {step.j}, which are boxed. "
    detail += ALONE if proof.ok else f"Still, {proof.reason}."
    pair, fit = (step.i, step.j), Drawn(problem, answer, proof.ok)
    return Outcome(headline, detail, fit, proof, pair=pair, cited=pair + _failing(proof))


def _failing(*proofs: Certificate) -> tuple[int, ...]:
    return tuple(each.row for proof in proofs for each in proof.failures if each.row is not None)


def _pair(solver: str) -> list[str]:
    """Give the solver each form that it can take, and leave the other to svmqp."""
    forms = FORMS if is_auto(solver) else find_solver(solver).forms
    return [solver if form in forms else "auto" for form in FORMS]


def _solver_name(solver: str) -> str:
    if not isinstance(solver, str):
        raise InputError("Give the solver's name. register_solver gives one to your own solver.")
    return "auto" if is_auto(solver) else find_solver(solver).name.lower()


def _require_explorable(problem: SVMProblem) -> None:
    if problem.intercept != "free":
        raise InputError("The explorer draws the hulls, which need a free intercept. Leave it so.")
    if problem.kernel.name not in KERNELS:
        raise InputError(f"The explorer's kernels are {', '.join(KERNELS)}. Choose one of them.")
    if problem.d != 2:
        raise InputError(
            f"The explorer needs 2 features, and the data has {problem.d:,}. Keep two columns, "
            "or draw all of them with svmqp.plot or svmqp verify --report."
        )
    if problem.n > MOST_POINTS:
        raise TooLargeError(
            f"The explorer takes up to {MOST_POINTS:,} rows, not {problem.n:,}. Take a sample."
        )
    if (problem.weights != 1).any() or any(weight != 1 for weight in problem.class_weight):
        raise InputError("The explorer gives every point the same weight. Leave the weights out.")
