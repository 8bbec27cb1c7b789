"""Time `SVMClassifier` against `SVC`, and count the predictions on which they differ.

Run `python -m benchmarks.estimator`.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from sklearn import datasets
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks.measure import best_seconds
from svmqp import SVMClassifier
from svmqp.display import Table, as_text


def data_sets() -> Iterator[tuple[str, Any, Any]]:
    """Yield small, many-class and large data."""
    for name in ("iris", "wine", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    blobs = datasets.make_blobs(5200, 16, centers=26, cluster_std=6.0, random_state=0)
    yield "26 blobs", *blobs
    yield "two classes", *datasets.make_classification(12_000, 20, flip_y=0.05, random_state=0)


def fastest(job: Callable[[], object]) -> str:
    """Return the shortest of several runs, in milliseconds."""
    return f"{1000 * best_seconds(job):,.1f}"


def main() -> None:
    """Print the table. `SVC` is timed at its default tolerance, and compared at a tight one."""
    rows = []
    for name, raw, y in data_sets():
        X = scale(raw)
        for kernel in ("linear", "rbf"):
            models = SVMClassifier(kernel=kernel), SVC(kernel=kernel)
            fits = [fastest(partial(model.fit, X, y)) for model in models]
            predictions = [fastest(partial(model.predict, X)) for model in models]
            tight = SVC(kernel=kernel, tol=1e-8).fit(X, y)
            differing = (tight.predict(X) != models[0].predict(X)).sum()
            size = f"{len(X):,} × {X.shape[1]}"
            rows.append((name, size, kernel, *fits, *predictions, str(differing)))
    header = ("data", "size", "kernel", "fit ms", "SVC", "predict ms", "SVC", "differing")
    print(as_text([Table(header, rows)]))


if __name__ == "__main__":
    main()
