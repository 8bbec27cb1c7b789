"""Time `SVMClassifier` against `SVC`, and count the predictions on which they differ.

Run `python benchmarks/estimator.py [--repeats K]`.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn import datasets
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from svmqp import SVMClassifier
from svmqp.display import Table, as_text


def data_sets() -> Iterator[tuple[str, Any, Any]]:
    """Yield small, many-class and large data."""
    for name in ("iris", "wine", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    blobs = datasets.make_blobs(5200, 16, centers=26, cluster_std=6.0, random_state=0)
    yield "26 blobs", *blobs
    yield "two classes", *datasets.make_classification(12_000, 20, flip_y=0.05, random_state=0)


def fastest(job: Callable[[], object], repeats: int) -> str:
    """Return the shortest of several runs, in milliseconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return f"{1000 * min(times):,.1f}"


def main() -> None:
    """Print the table. `SVC` is timed at its default tolerance, and compared at a tight one."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=3)
    repeats, rows = parser.parse_args().repeats, []
    for name, raw, y in data_sets():
        X = scale(raw)
        for kernel in ("linear", "rbf"):
            models = SVMClassifier(kernel=kernel), SVC(kernel=kernel)
            fits = [fastest(partial(model.fit, X, y), repeats) for model in models]
            predictions = [fastest(partial(model.predict, X), repeats) for model in models]
            tight = SVC(kernel=kernel, tol=1e-8).fit(X, y)
            differing = (tight.predict(X) != models[0].predict(X)).sum()
            size = f"{len(X):,} × {X.shape[1]}"
            rows.append((name, size, kernel, *fits, *predictions, str(differing)))
    header = ("data", "size", "kernel", "fit ms", "SVC", "predict ms", "SVC", "differing")
    print(as_text([Table(header, rows)]))


if __name__ == "__main__":
    main()
