"""What a solver must provide, and what it is given."""

import time
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol, runtime_checkable

from svmqp.core.clock import time_is_up
from svmqp.core.instance import Answer, Form, Instance


@dataclass(frozen=True)
class Claim:
    """A solver's answer. Nothing in it is trusted.

    A dual solver gives `alpha`, and a primal solver `w` and `b`. Whatever is left out is worked
    out from the rest. With no answer, `status` says why. Under a kernel, `w` goes with the
    columns of `svm.X`, or `beta` gives it as Σ βᵢxᵢ. Where rows fall into several groups, `b` has
    an offset for each. `stopped_short` says that the answer is too rough to be worth polishing,
    and `method` names what did the work, if that is not the solver's usual method.

    `iterates` are the points on the way, for `plot_gap`: each is an α, a pair (w, b) or a `Claim`.
    `seconds` is the part of the call that was spent solving, if the rest only set the solver up.
    """

    status: str = "optimal"
    w: Any = None
    b: Any = None
    alpha: Any = None
    iterations: int | None = None
    beta: Any = None
    stopped_short: bool = False
    method: str = ""
    iterates: Iterable[Any] = field(default=(), repr=False)
    seconds: float | None = None


@dataclass(frozen=True)
class Traits:
    """What a solver can do. One that has no `traits` gets these defaults.

    Attributes
    ----------
    native
        It works on any storage and in any units, and can go on from an earlier answer.
    cvxpy
        It hands the textbook's cvxpy problem to another solver.
    needs_scaling
        It is slow or inaccurate unless the rows are about 1 long.
    on_bounds
        Its multipliers lie exactly on their bounds, so that a tight answer needs no polish.
    gram
        It reads `svm.K`, which must be the kernel's own values, so its problem is never scaled.
    """

    native: bool = False
    cvxpy: bool = False
    needs_scaling: bool = False
    on_bounds: bool = False
    gram: bool = False


@dataclass(frozen=True)
class Settings:
    """What the caller asks of a solver.

    Attributes
    ----------
    tol
        The accuracy wanted, or None for the solver's own default.
    deadline
        When to stop, on the clock of `time.monotonic`, or None.
    options
        The solver's own options.
    raw
        Whether to leave every other setting at the solver's default.
    start
        A guess that the solver may begin from.
    progress
        May be called with the current relative gap.
    needed
        The tolerance that the certificate will apply.
    """

    tol: float | None = None
    deadline: float | None = None
    options: Mapping[str, Any] = field(default_factory=dict)
    raw: bool = False
    start: Answer | None = None
    progress: Callable[[float], None] | None = None
    needed: float = 1e-6

    @property
    def time_limit(self) -> float | None:
        """The seconds that are left, or None."""
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 0.0)

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return self.time_limit == 0 or time_is_up()


@runtime_checkable
class Solver(Protocol):
    """Anything with a name, the forms that it solves, and a `solve` method."""

    @property
    def name(self) -> str:
        """The name in reports, and by which a registered solver is chosen."""

    @property
    def forms(self) -> tuple[Form, ...]:
        """One or both of "primal" and "dual"."""

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve `svm`, the per-row record of a machine."""


def traits_of(solver: Solver) -> Traits:
    """Return what a solver says that it can do."""
    return getattr(solver, "traits", Traits())
