"""A progress bar for long work, in a terminal or a notebook only."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

# Work that ends sooner than this many seconds shows nothing.
DELAY = 2.0


@contextmanager
def progress_bar(target: float) -> Iterator[Callable[[float], None] | None]:
    """Give a function that shows the relative gap closing to `target`, or None if nobody looks."""
    terminal = getattr(sys.stderr, "isatty", bool)()
    if not terminal and not type(sys.stderr).__module__.startswith("ipykernel"):
        yield None
        return
    start, digits, bars = time.monotonic(), -math.log10(target), list[Any]()

    def show(gap: float) -> None:
        if time.monotonic() - start < DELAY or not math.isfinite(gap):
            return
        if not bars:
            from tqdm import tqdm

            layout = "svmqp: gap {desc} |{bar}| {elapsed}"
            bars.append(tqdm(total=digits, bar_format=layout, leave=False, miniters=0))
        bars[0].set_description_str(f"{gap:.1e}", refresh=False)
        bars[0].update(min(max(-math.log10(max(gap, target)), 0), digits) - bars[0].n)

    try:
        yield show
    finally:
        for bar in bars:
            bar.close()
