"""Refuse a job that cannot fit before it starts."""

from svmqp.errors import TooLargeError

# Smaller requests are granted without asking the operating system.
ALWAYS_FITS = 2**28


def require_memory(size: float, job: str, remedy: str) -> None:
    """Raise `TooLargeError` if `size` bytes are more than the free memory."""
    if size <= ALWAYS_FITS:
        return
    import psutil

    free = psutil.virtual_memory().available
    if size > free:
        raise TooLargeError(
            f"{job} would take {size / 2**30:,.1f} GiB, and {free / 2**30:,.1f} GiB is free. "
            + remedy
        )
