"""A native solver for the dual: sequential minimal optimisation."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar

from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.problem import Problem
from svmqp.solvers import sweeps
from svmqp.solvers.compiling import allowance
from svmqp.solvers.decomposition import BLOCK, Decomposition
from svmqp.solvers.native import USUAL_VIOLATION, most_iterations
from svmqp.solvers.pairs import move_pairs, scratch_for
from svmqp.solvers.protocol import Claim, Settings, Traits

STEPS_PER_ROW = 2000


@dataclass(frozen=True, eq=False)
class Step:
    """SMO's state after moving the pair of input rows `i` and `j`, which are equal if one moved.

    `w` is Σ αᵢyᵢxᵢ, or the coefficients αᵢyᵢ under a kernel. `violation` is 0 at the optimum.
    `answer` is the same state as the checker takes it.
    """

    i: int
    j: int
    alpha: Vector
    w: Vector
    b: float
    violation: float
    answer: Answer


@dataclass(frozen=True)
class SmoSolver:
    """Solves the dual, for any kernel. Its one option is `max_iter`."""

    name: str = "smo"
    forms: tuple[Form, ...] = ("dual",)
    traits: ClassVar[Traits] = Traits(native=True, on_bounds=True)

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the dual of `svm`."""
        most = most_iterations(settings, self.name, STEPS_PER_ROW * (svm.n + 100))
        tol = settings.tol or USUAL_VIOLATION
        alpha, visits = None if settings.start is None else settings.start.alpha, 0
        if svm.n <= BLOCK:
            allowance.extend()
        if swept := sweeps.suits(svm):
            alpha, visits, slow = sweeps.by_sweeps(svm, tol * svm.target_size / 4, most, settings)
            if slow and most <= sweeps.MOST_VISITS * svm.n:  # The limit would be met anyway.
                most = visits
        run = Decomposition(svm, alpha)
        run.steps = visits
        status = run.optimise(tol, most, settings)
        while status == "optimal" and run.recall():
            status = run.optimise(tol, most, settings)
        if status == "unbounded":
            return Claim(status, iterations=run.steps)
        # Sweeps that were cut short leave far too many rows for polish to correct.
        crawled = swept and status == "user_limit" and run.steps == visits
        return Claim(
            status,
            b=run.offsets(),
            alpha=run.alpha,
            iterations=run.steps,
            stopped_short=crawled and run.violation > USUAL_VIOLATION,
            method=sweeps.METHOD * swept,
        )


def smo_steps(problem: Problem, *, tol: float = 1e-9) -> Iterator[Step]:
    """Yield SMO's state after each pair, from α = 0. It never ends if there is no optimum.

    >>> from svmqp import SVMProblem
    >>> for step in smo_steps(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])):
    ...     print(step.i, step.j, step.alpha, step.b)
    0 2 [0.25 0.   0.25] -2.0
    """
    problem.convexity.require()
    svm = problem.centred()
    run = Decomposition(svm)
    K, state = run.block_matrix(run.active), run.block_state(run.active)
    while True:
        scratch = scratch_for(state[-1])
        steps, i, j, violation = move_pairs(K, *state, scratch, tol * run.unit(), 1)  # type: ignore[call-arg,arg-type]
        if not steps:
            return
        run.beta[:], run.r[:] = state[0][: svm.n], state[1][: svm.n]
        w = svm.space.combine(run.beta.copy())
        answer = Answer(w, run.offsets(), run.alpha).moved_back(svm)
        pair = [k if k < svm.n else i + j - k for k in (i, j)]
        i, j = (int(problem.rows[k % len(problem.rows)]) for k in pair)
        w, alpha = w if svm.space.linear else problem.spread(w), problem.shown_alpha(answer.alpha)
        yield Step(i, j, alpha, w, float(answer.b), float(violation), answer)
