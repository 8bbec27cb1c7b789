"""Share the cores between BLAS and svmqp's own threads."""

import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

# Fewer values than this are not worth waking other threads for.
PARALLEL_VALUES = 200_000
# A slice of work has about this many values at most, so that Ctrl-C gets through.
SLICE_VALUES = 20_000_000


class _SingleThread:
    """Keeps BLAS on one thread: for small matrices, and while our own threads use the cores.

    The limit is the whole process's, so the last caller to leave is the one who lifts it.
    """

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _blas().limit(limits=1)
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


single_blas_thread = _SingleThread()


def in_parallel(fill: Callable[[slice], None], n: int, values_per_row: int) -> None:
    """Call `fill` on slices that cover n rows, with as many threads as BLAS was given."""
    list(map_slices(fill, n, values_per_row))


def map_slices(task: Callable[[slice], Any], n: int, values_per_row: int) -> Iterator[Any]:
    """Run `task` as `in_parallel` does, and yield its results in order without keeping them."""
    if n * values_per_row < PARALLEL_VALUES:
        yield task(slice(0, n))
        return
    workers = _workers()
    # Short slices let Ctrl-C through.
    step = min(-(-n // workers), max(768, SLICE_VALUES // values_per_row))
    parts = [slice(start, min(start + step, n)) for start in range(0, n, step)]
    if workers == 1:
        yield from map(task, parts)
        return
    caller = copy_context()  # It holds NumPy's settings for warnings, which a thread would lose.
    with single_blas_thread:
        yield from _pool(os.getpid()).map(lambda part: caller.copy().run(task, part), parts)


@cache
def _blas() -> Any:
    import scipy.linalg  # noqa: F401  SciPy has a BLAS of its own, which must be loaded to be found.

    controller = ThreadpoolController().select(user_api="blas")
    controller.threads = min((lib["num_threads"] for lib in controller.info()), default=None)
    return controller


def _workers() -> int:
    return int(_blas().threads or os.cpu_count() or 1)


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Return this process's pool. A forked child cannot use its parent's threads."""
    return ThreadPoolExecutor(_workers(), thread_name_prefix="svmqp")
