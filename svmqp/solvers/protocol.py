"""What a solver must provide, and what it is given."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from svmqp.core.instance import Answer, Form, Instance


@dataclass(frozen=True)
class Claim:
    """A solver's answer. Nothing in it is trusted.

    A dual solver gives `alpha`, and a primal solver `w` and `b`. Whatever is left out is worked
    out from the rest. With no answer, `status` says why. Under a kernel, `w` goes with the
    columns of `svm.X`, or `beta` gives it as Σ βᵢxᵢ.
    """

    status: str = "optimal"
    w: Any = None
    b: Any = None
    alpha: Any = None
    iterations: int | None = None
    beta: Any = None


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

    def halved(self) -> "Settings":
        """Return these settings with half of the time that is left."""
        left = self.time_limit
        return self if left is None else replace(self, deadline=time.monotonic() + left / 2)

    @property
    def expired(self) -> bool:
        """Whether the time is up."""
        return self.time_limit == 0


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
        """Solve `svm`, whose `X`, `y`, `costs` and `penalty` state the problem."""
