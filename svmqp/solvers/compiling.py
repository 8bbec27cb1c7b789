"""Compile an inner loop with Numba, once a process has enough work to pay for loading it.

This decides only how fast a loop runs, and never which loop runs or what it returns.
"""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

# About a third of a second in the interpreter, counted in rows visited: the price of loading Numba.
INTERPRETED_WORK = 300_000
# The further price of compiling, which only the first process after an install pays.
COMPILING_WORK = 3_000_000


class Allowance:
    """The work that this process may still do without Numba."""

    left = INTERPRETED_WORK
    extended = False

    def extend(self) -> None:
        """Allow more for a small problem, once, if there is no machine code on disk to load.

        Numba can only be asked that by loading it, which is the wait to be avoided.
        """
        if not self.extended:
            on_disk = any(Path(__file__).parent.glob("__pycache__/pairs.*.nbi"))
            self.left, self.extended = self.left + (0 if on_disk else COMPILING_WORK), True

    def steps(self, n: int) -> int:
        """Return how many steps over n rows to interpret, which is none if they would be few."""
        return 0 if n * n > self.left or compiled.cache_info().currsize else self.left // n

    def waive(self) -> None:
        """Compile from now on, so that timings are all of the machine code."""
        self.left, self.extended = 0, True

    def spend(self, work: int) -> None:
        """Count work that compiled code would have spared."""
        self.left -= work


allowance = Allowance()


def row_arrays(X: Any) -> tuple[Any, Any, Any]:
    """Return where each row starts, the columns, which dense rows leave out, and the values.

    The indices are unsigned, so that compiled code need not test them for counting from the end.
    """
    if isinstance(X, np.ndarray):
        starts = X.shape[1] * np.arange(len(X) + 1, dtype=np.uint32)
        return starts, starts[:0], X.ravel()
    starts, columns = (each.view(f"u{each.itemsize}") for each in (X.indptr, X.indices))
    return starts, columns, X.data


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function as machine code, which is kept on disk if any folder can take it."""
    from numba import njit

    result: Callable[..., Any]
    try:
        result = njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # No folder for the cache is writable.
        result = njit(nogil=True, error_model="numpy")(function)
    return result
