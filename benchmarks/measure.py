"""Time a call, and find how much memory it adds."""

import ctypes
import gc
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import psutil

# A call is repeated until it has used this many seconds, or has run so many times.
BUDGET = 2.0
MOST_RUNS = 15


@dataclass(frozen=True)
class Measurement:
    """The best warm time, the peak of extra resident memory, and what the call returned."""

    seconds: float
    megabytes: float
    result: Any


def seconds(call: Callable[[], Any]) -> float:
    """Return the wall time of one run."""
    start = time.perf_counter()
    call()
    return time.perf_counter() - start


def best_seconds(call: Callable[[], Any], budget: float = BUDGET) -> float:
    """Return the shortest of several runs."""
    times: list[float] = []
    while sum(times) < budget and len(times) < MOST_RUNS:
        times.append(seconds(call))
    return min(times)


@contextmanager
def watched() -> Iterator[Callable[[], float]]:
    """Give a function that returns the peak of extra resident memory inside, in megabytes."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):  # Hand freed memory back, where glibc can.
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: (max(sizes) - sizes[0]) / 1e6
    finally:
        done.set()
        watcher.join()
        sizes.append(process.memory_info().rss)


def measure(call: Callable[[], Any], budget: float = BUDGET) -> Measurement:
    """Run once for memory, which also warms up. A call of over five budgets is timed by that."""
    with watched() as megabytes:
        start = time.perf_counter()
        result = call()
        first = time.perf_counter() - start
    return Measurement(
        first if first > 5 * budget else best_seconds(call, budget), megabytes(), result
    )
