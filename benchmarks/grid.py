"""A user's grid search: is every fit proved, scores included, in good time and little memory?

    python -m benchmarks.grid [--data FOLDER] [--step 5] [--every 1]

Each set is cut to 2,000 rows, and fitted scaled and not. A fit is in time if it takes under 3 s
plus ten times `SVC`'s time. `SVC` is run only when that matters, and only for as long as it does.
"""

import argparse
import time
import warnings
from collections.abc import Iterator
from itertools import islice, product
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.svm import SVC

import svmqp
from benchmarks.datasets import from_folder, generated
from benchmarks.measure import watched

ROWS = 2000
SECONDS, TIMES_SVC, MEGABYTES = 3.0, 10, 1000
# A fit that is still running by then counts as not proved.
GIVE_UP = 120.0


def fits(folder: Path | None, step: int) -> Iterator[tuple[str, Any, Any, dict[str, Any]]]:
    """Yield each set's name, rows and labels with each setting of the grid."""
    kernels = [{"kernel": "rbf", "gamma": 2.0**k} for k in range(-15, 4, 6 if step > 2 else 2)]
    kernels += [{"kernel": "poly", "degree": degree} for degree in (2, 3, 4)]
    for data in from_folder(folder, fewest=1) if folder else generated():
        rows = np.sort(np.random.default_rng(0).permutation(len(data.y))[:ROWS])
        raw = data.raw[rows]
        if sparse.issparse(raw):
            forms = {"": data.X[rows]}
        else:
            forms = {"": raw, " scaled": (raw - raw.mean(0)) / np.where(raw.std(0), raw.std(0), 1)}
        for (form, X), kernel, k in product(forms.items(), kernels, range(-5, 16, step)):
            yield data.name + form, X, data.y[rows], {**kernel, "C": 2.0**k}


def svc_takes(seconds: float, X: Any, y: Any, settings: dict[str, Any]) -> bool:
    """Tell whether `SVC` needs at least so many seconds."""
    warnings.filterwarnings("ignore", "Solver terminated early")
    most = 20_000
    while True:
        start = time.process_time()
        try:
            model = SVC(**settings, max_iter=most).fit(X, y)
        except ValueError:  # Its coefficients overflowed, so it has no time to hold svmqp to.
            return True
        if time.process_time() - start >= seconds:
            return True
        if model.n_iter_[0] < most:
            return False
        most *= 4


def main() -> None:
    """Print each fit that falls short, and the totals."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path)
    parser.add_argument("--step", type=int, default=5, help="between the exponents of C")
    parser.add_argument("--every", type=int, default=1, help="run only each so-manyth fit")
    parser.add_argument("--cpu", action="store_true", help="count CPU time, on a busy machine")
    args = parser.parse_args()
    clock = time.process_time if args.cpu else time.perf_counter
    svmqp.solve(svmqp.SVMProblem(np.eye(600), np.arange(600) % 2, C=1, kernel="rbf"))
    counts, times, peak = np.zeros(3, dtype=int), [], 0.0
    for name, X, y, settings in islice(fits(args.data, args.step), 0, None, args.every):
        start, outcome = clock(), "proved"
        with watched() as megabytes:
            try:
                svmqp.solve(svmqp.SVMProblem(X, y, **settings), time_limit=GIVE_UP)
            except svmqp.SVMQPError as error:
                outcome = str(error)[:150]
        seconds, proved = clock() - start, outcome == "proved"
        quick = seconds <= SECONDS or svc_takes((seconds - SECONDS) / TIMES_SVC, X, y, settings)
        good = proved and quick and megabytes() <= MEGABYTES
        counts += (1, proved, good)
        times, peak = [*times, seconds], max(peak, megabytes())
        if not good or seconds > SECONDS:
            late = "" if quick else ", late"
            print(
                f"{name} {settings}: {seconds:.1f} s{late}, {megabytes():.0f} MB, {outcome}",
                flush=True,
            )
    print(
        f"{counts[0]} fits, {counts[1]} proved, {counts[2]} of them in time and memory. "
        f"Median {np.median(times):.2f} s, slowest {max(times):.1f} s, most memory {peak:.0f} MB."
    )


if __name__ == "__main__":
    main()
