"""Refuse a job that cannot fit before it starts."""

from collections.abc import Iterator
from contextlib import contextmanager

from svmqp.errors import TooLargeError

# Smaller requests are granted without asking the operating system.
ALWAYS_FITS = 2**28


def require_memory(size: float, job: str, remedy: str) -> None:
    """Raise `TooLargeError` if `size` bytes are more than the free memory."""
    if size <= ALWAYS_FITS:
        return
    import psutil

    free, process = psutil.virtual_memory().available, psutil.Process()
    if hasattr(process, "rlimit") and (limit := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free = min(free, limit - process.memory_info().vms)
    if size > free:
        raise TooLargeError(
            f"{job} would take {size / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB is free. "
            + remedy
        )


@contextmanager
def within_memory() -> Iterator[None]:
    """Turn a shortage that no estimate foresaw into a `TooLargeError`."""
    try:
        yield
    except MemoryError as error:
        raise TooLargeError(
            f"The memory ran out. {str(error).rstrip('.') or 'Too little is free'}. "
            "Free some, or use fewer rows."
        ) from error
