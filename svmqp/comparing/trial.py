"""One solver on one form of one problem, and how repeated solves make one row."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from svmqp.check.condition import Judged
from svmqp.core.instance import Form
from svmqp.pipeline.solution import Solution


@dataclass(frozen=True)
class Trial(Judged):
    """What a solver was given, spent and claimed, and what the data proves.

    Counts and times are those of one solve, in which svmqp may call the solver several times.

    Attributes
    ----------
    problem, rows
        The problem's name, and its rows that count. A cvxpy problem's are its standard form's.
    rows_given, scaled
        The rows that the solver got in each call, and whether any call was in other units.
    iterations
        What the solver claimed, over all calls.
    solver_seconds, setup_seconds, svmqp_seconds
        The solver's own time, the rest of its calls (cvxpy's compiling), and everything else.
    repeats, fastest, slowest
        The warm solves that were timed, and the range of `solver_seconds` among them. With no
        repeats, the times are of a first solve, and may include loading code.
    gap_before, residual_before
        The proved relative gap and the worst residual of the solver's own answer.
    gap, residual
        The same after polish, which a cvxpy problem does not get.
    """

    problem: str
    solver: str
    form: Form
    status: str
    ok: bool = False
    reason: str = ""
    rows: int | None = None
    rows_given: tuple[int, ...] = ()
    scaled: bool = False
    iterations: int | None = None
    solver_seconds: float = 0.0
    setup_seconds: float = 0.0
    svmqp_seconds: float = 0.0
    repeats: int = 0
    fastest: float | None = None
    slowest: float | None = None
    gap_before: float | None = None
    residual_before: float | None = None
    gap: float | None = None
    residual: float | None = None
    solution: Solution | None = field(default=None, repr=False)

    @property
    def calls(self) -> int:
        """How often the solver was called in one solve."""
        return len(self.rows_given)

    @property
    def seconds(self) -> float:
        """The time of the whole solve."""
        return self.solver_seconds + self.setup_seconds + self.svmqp_seconds

    def time_to(self, accuracy: float | None) -> float:
        """Return the solver's time if its own gap is within `accuracy`, and otherwise ∞.

        With no `accuracy`, the answer must be verified.
        """
        gap = math.inf if self.gap_before is None else self.gap_before
        reached = self.ok if accuracy is None else gap <= accuracy
        return self.solver_seconds if reached else math.inf

    def record(self) -> dict[str, Any]:
        """Return the plain fields, as for JSON or a DataFrame."""
        fields = {name: value for name, value in vars(self).items() if name != "solution"}
        return fields | {"calls": self.calls, "seconds": self.seconds}


def repeated(solve: Callable[[], Trial], repeats: int) -> Trial:
    """Solve once to warm up and then `repeats` times, and return the one of median solver time.

    A failure that the solver admits is not worth timing. Nor may a good solve hide a bad one.
    """
    first = solve()
    if not repeats or not (first.ok or first.status == "optimal"):
        return first
    timed = []
    for _ in range(repeats):
        timed.append(solve())
        if timed[-1].ok != first.ok:
            return timed[-1] if first.ok else first
    timed.sort(key=lambda trial: trial.solver_seconds)
    fastest, slowest = timed[0].solver_seconds, timed[-1].solver_seconds
    return replace(timed[repeats // 2], repeats=repeats, fastest=fastest, slowest=slowest)
