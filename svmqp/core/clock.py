"""The caller's time limit, which long steps look at as they go. Without one no clock is read."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    """Ends a step that has nothing to show until it is complete."""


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
