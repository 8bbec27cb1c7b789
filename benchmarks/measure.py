"""Time a call, and find how much memory it adds."""

import ctypes
import gc
import threading
import time
from collections.abc import Callable
from contextlib import suppress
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


def best_seconds(call: Callable[[], Any]) -> float:
    """Return the shortest of several runs."""
    times: list[float] = []
    while sum(times) < BUDGET and len(times) < MOST_RUNS:
        times.append(seconds(call))
    return min(times)


def measure(call: Callable[[], Any]) -> Measurement:
    """Run once for memory, which also warms up. A call of over ten seconds is timed by that run."""
    gc.collect()
    with suppress(OSError, AttributeError, TypeError):  # Hand freed memory back, where glibc can.
        ctypes.CDLL(None).malloc_trim(0)
    process, done = psutil.Process(), threading.Event()
    sizes = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.002):
            sizes.append(process.memory_info().rss)

    watcher, start = threading.Thread(target=watch), time.perf_counter()
    watcher.start()
    try:
        result = call()
    finally:
        first = time.perf_counter() - start
        done.set()
        watcher.join()
    peak = max(*sizes, process.memory_info().rss) - sizes[0]
    return Measurement(first if first > 10 else best_seconds(call), peak / 1e6, result)
