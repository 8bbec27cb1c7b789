"""One call of solve, verify or compare: what was asked, and the work that its solvers share."""

import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.core.clock import require_time_limit, time_is_up
from svmqp.core.instance import FORMS, Answer, Form, Instance
from svmqp.core.memory import within_memory
from svmqp.core.problem import Problem
from svmqp.core.threads import single_blas_thread
from svmqp.errors import InputError
from svmqp.optima.separation import require_no_contradiction, require_separable
from svmqp.pipeline import policy
from svmqp.pipeline.progress import progress_bar
from svmqp.pipeline.prover import Prover
from svmqp.solvers.protocol import Settings, Solver
from svmqp.solvers.registry import find_solver
from svmqp.transforms.screening import Screen, make_screen


@dataclass(frozen=True)
class Task:
    """One answer that is wanted. A `solver` or `form` of None is left to the policy.

    With `compare`, the solver gets no starting point, and its own answer is held to the optimum.
    With `textbook`, cvxpy's solvers go first. `deadline` is on the clock of `time.monotonic`.
    """

    solver: Solver | None
    form: Form | None
    deadline: float | None
    compare: bool
    textbook: bool = False


class Job:
    """A problem with the caller's settings, which never change, and what is worked out once."""

    def __init__(
        self,
        problem: Problem,
        *,
        tol: float | None = None,
        time_limit: float | None = None,
        options: Mapping[str, Any] | None = None,
        raw: bool = False,
        exact: bool = False,
        screening: bool | None = None,
    ) -> None:
        require_time_limit(time_limit)
        if raw and exact:
            raise InputError("raw leaves a solver's answer untouched, so it cannot also be exact.")
        self.deadline = None if time_limit is None else time.monotonic() + time_limit
        with within_memory():
            self.prover = Prover(problem, tol, exact=exact)
        problem.convexity.require()
        self.problem, self.svm, self.tol = problem, self.prover.svm, self.prover.tol
        self.asked_tol, self.options = tol, options or {}
        self.raw, self.exact, self.screening = raw, exact, screening
        self.progress: Callable[[float], None] | None = None
        self.optimum: Answer | None = None
        self.hidden: bool | None = None if self.svm.loss.hard else False

    @property
    def expired(self) -> bool:
        """Whether the time of the task in hand is up."""
        return time_is_up()

    def task(self, solver: str | Solver, form: Form | None, **rest: Any) -> Task:
        """Find a named solver, and refuse a pairing that cannot work."""
        auto = is_auto(solver) and not self.raw
        if auto and self.options:
            raise InputError('options belong to one solver, so name it in place of "auto".')
        found = None if auto else find_solver("clarabel" if is_auto(solver) else solver)
        if found is not None and form not in (None, *found.forms):
            raise InputError(
                f"{found.name} solves only the {found.forms[0]}. To verify with it, name one "
                "solver for each form, as in newton,smo."
            )
        return replace(Task(found, form, self.deadline, compare=not auto), **rest)

    @contextmanager
    def working(self) -> Iterator[None]:
        """Show progress, and keep BLAS from waking threads for work too small to share."""
        threads = single_blas_thread if policy.prefers_one_thread(self.svm) else nullcontext()
        with threads, within_memory(), np.errstate(all="ignore"), progress_bar(self.tol) as bar:
            self.progress = bar
            if self.svm.loss.hard and not policy.is_small(self.svm):
                # One point with both labels is quick to find, and a solver would be slow to.
                require_no_contradiction(self.problem, exact=self.exact)
            yield

    def screens(self, pays: bool) -> bool:
        """Tell whether to screen, given whether the policy thinks that it pays."""
        return pays if self.screening is None else bool(self.screening)

    @cached_property
    def screen(self) -> Screen:
        """The guess at the rows near the margin."""
        return make_screen(self.svm, Settings(progress=self.progress))

    def given(self, plan: policy.Plan) -> Instance:
        """Return the problem that a plan's solver gets, before any scaling."""
        if self.raw:
            return self.problem.instance
        return plan.reduction.small if plan.reduction else self._unscreened

    @cached_property
    def _unscreened(self) -> Instance:
        stated = self.svm.stated()
        points = stated.points.stored() if stated.n <= policy.STORED_ROWS else stated.points
        return self.svm if points is stated.points else stated.moved(points, 0).rows()

    def separability_is_hidden(self) -> bool:
        """After a failure, raise `NotSeparableError` if that is provably the cause.

        Returns whether the kernel matrix's own rounding hides the answer.
        """
        if self.hidden is None and not self.expired:
            self.hidden = not require_separable(self.problem, exact=self.exact)
        return bool(self.hidden)


def is_auto(solver: str | Solver) -> bool:
    """Tell whether the choice of solver is left to svmqp."""
    return isinstance(solver, str) and solver.strip().lower() == "auto"


def read_form(form: str | None) -> Form | None:
    """Return the form of this name."""
    for known in FORMS:
        if str(form).lower() == known:
            return known
    if form is not None:
        raise InputError(f'form must be "primal" or "dual", not {form!r}.')
    return None
