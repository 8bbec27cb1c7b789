"""Time `load` against `pandas.read_csv`, and time the refusal of files past a limit.

Run `python -m benchmarks.reading [--rows N] [--repeats K]`. Files go to a temporary folder.
"""

import argparse
import gzip
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from pyarrow import csv

from benchmarks.measure import seconds
from svmqp.io import limits
from svmqp.io.reading import load
from svmqp.render import Table, as_text

FEATURES = 20
# Each refusal runs in a process of its own, so that the peak memory is its own.
REFUSE = """
import re, sys, time
from svmqp.errors import TooLargeError
from svmqp.io.reading import load
start = time.perf_counter()
try:
    load(sys.argv[1])
except TooLargeError:
    peak = re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]
    print(f"{time.perf_counter() - start:.2f} {int(peak) / 1024:.0f}")
else:
    sys.exit("The file was not refused.")
"""


def write(path: Path, X: NDArray[np.float64], y: NDArray[np.generic]) -> None:
    """Save X and y as CSV, with the shortest digits that give each number back."""
    columns = {f"f{j}": X[:, j] for j in range(X.shape[1])} | {"label": y}
    csv.write_csv(pa.table(columns), path, csv.WriteOptions(quoting_style="none"))


def speeds(folder: Path, rows: int, repeats: int) -> Iterator[list[str]]:
    """Yield the median times of the two readers, run in turn, on each kind of file."""
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(rows, FEATURES)), rng.integers(2, size=rows)
    path = folder / "rows.csv"
    for name, values, labels in (
        ("17 digits", X, y),
        ("4 decimals, words as labels", X.round(4), np.array(["no", "yes"])[y]),
        ("integers", (X * 50).round() + 0.0, y),
    ):
        write(path, values, labels)
        np.testing.assert_array_equal(load(path).X, values)
        jobs = partial(load, path), partial(pd.read_csv, path)
        times = [[seconds(job) for job in jobs] for _ in range(repeats)]
        ours, theirs = map(median, zip(*times, strict=True))
        size = f"{path.stat().st_size / 1e6:.0f}"
        yield [name, size, f"{ours:.2f}", f"{theirs:.2f}", f"{ours / theirs:.2f}"]


def refusals(folder: Path) -> Iterator[list[str]]:
    """Yield the time and the peak memory, as Linux reports it, of each refusal."""
    words = "".join(f"town{k % 10**5},{k % 7},{k % 2}\n" for k in range(10**6))
    piece = gzip.compress(b"1,2,3\n" * 2**20)
    for name, content in (
        ("LIBSVM index of 10^12", b"1 1:1\n-1 1000000000000:1\n"),
        ("a million words, 100,000 distinct", f"town,x,label\n{words}".encode()),
        ("gzip past the size limit", piece * (1 + limits.MAX_BYTES // (6 * 2**20))),
    ):
        (path := folder / "large").write_bytes(content)
        output = subprocess.check_output([sys.executable, "-c", REFUSE, path], text=True)
        yield [name, *output.split()]


def main() -> None:
    """Print both tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=10**6)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    print(f"pandas {pd.__version__}, pyarrow {pa.__version__}, {args.rows:,} × {FEATURES}")
    with tempfile.TemporaryDirectory() as name:
        rows = list(speeds(Path(name), args.rows, args.repeats))
        print(as_text([Table(["File", "MB", "load (s)", "pandas (s)", "Ratio"], rows)]), flush=True)
        if sys.platform == "linux":
            print(as_text([Table(["Refused", "Seconds", "Peak MB"], list(refusals(Path(name))))]))


if __name__ == "__main__":
    main()
