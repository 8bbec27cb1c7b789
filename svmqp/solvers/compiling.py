"""Compile an inner loop with Numba, once a process has enough work to pay for loading it."""

from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

# About a third of a second in the interpreter, counted in rows visited: the price of loading Numba.
INTERPRETED_WORK = 300_000
# The further price of compiling, which only the first process after an install pays.
COMPILING_WORK = 3_000_000


class Allowance:
    """The work that this process may still do without Numba."""

    left = INTERPRETED_WORK
    extended = False

    def extend(self) -> None:
        """Allow more for a small problem, once, if Numba has no machine code on disk to load."""
        if not (self.extended or self.is_spent()):
            on_disk = any(Path(__file__).parent.glob("__pycache__/pairs.*.nbi"))
            self.left, self.extended = self.left + (0 if on_disk else COMPILING_WORK), True

    def is_spent(self, work: float = 0) -> bool:
        """Count work that compiled code would have spared, and tell whether it has added up."""
        self.left -= int(work)
        return self.left <= 0 or bool(compiled.cache_info().currsize)


allowance = Allowance()


@cache
def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Return the function as machine code, which is kept on disk for later processes."""
    from numba import njit

    result: Callable[..., Any] = njit(cache=True, nogil=True, error_model="numpy")(function)
    return result
