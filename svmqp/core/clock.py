"""The caller's time limit, which long steps look at as they go. Without one no clock is read."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

from svmqp.errors import InputError

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    """Ends a step that has nothing to show until it is complete."""


def require_time_limit(time_limit: float | None) -> None:
    """Refuse a limit that is neither None nor a positive number."""
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"time_limit must be a positive number of seconds, not {time_limit!r}.")


@contextmanager
def until(deadline: float | None) -> Iterator[None]:
    """Run the steps inside with this deadline, on the clock of `time.monotonic`."""
    token = _deadline.set(deadline)
    try:
        yield
    finally:
        _deadline.reset(token)


def time_is_up() -> bool:
    """Tell whether the deadline has passed."""
    return seconds_left() < 0


def checkpoint() -> None:
    """Raise `OutOfTime` if the deadline has passed."""
    if time_is_up():
        raise OutOfTime


def seconds_left() -> float:
    """Return the time to the deadline, which is infinite if there is none."""
    deadline = _deadline.get()
    return math.inf if deadline is None else deadline - time.monotonic()
