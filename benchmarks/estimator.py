"""Time `svm.SVC` beside scikit-learn's and intelex's: `make bench ONLY=estimator`."""

import statistics
from collections.abc import Iterator
from functools import partial
from typing import Any

from sklearn import datasets
from sklearn.preprocessing import scale
from sklearn.svm import SVC

from benchmarks import peers
from benchmarks.datasets import Data
from benchmarks.measure import best_seconds, measure
from svmqp import svm
from svmqp.core.matrix_space import dense
from svmqp.render import Table, as_markdown
from svmqp.solvers.compiling import allowance

HEADER = ("data", "size", "kernel", "fit ms", "MB", "peer", "ms", "MB", "ratio")
PREDICTING = ("predict ms", "peer's", "differing")
SAMPLED_ROWS = (200, 700)


def data_sets(large: list[Data]) -> Iterator[tuple[str, Any, Any]]:
    """Yield small and many-class data, and then a sample of each large set that is not wide."""
    for name in ("iris", "wine", "breast_cancer", "digits"):
        yield name, *getattr(datasets, f"load_{name}")(return_X_y=True)
    yield "26 blobs", *datasets.make_blobs(5200, 16, centers=26, cluster_std=6.0, random_state=0)
    for k, data in enumerate(each for each in large if not each.wide):
        sample = data.at_most(SAMPLED_ROWS[k % 2])
        yield data.name, dense(sample.raw), sample.y


def race(X: Any, y: Any, kernel: str) -> tuple[float, list[str]]:
    """Return the ratio to the faster peer, and the table's cells."""
    ours = measure(partial(svm.SVC(kernel=kernel).fit, X, y))
    rivals = {
        name: measure(partial(kind(kernel=kernel).fit, X, y))
        for name, kind in peers.kernel_peers().items()
    }
    name = min(rivals, key=lambda each: rivals[each].seconds)
    both, ratio = (ours, rivals[name]), rivals[name].seconds / ours.seconds
    own, theirs = ([f"{1000 * each.seconds:,.1f}", f"{each.megabytes:.0f}"] for each in both)
    predicting = [f"{1000 * best_seconds(partial(each.result.predict, X)):,.1f}" for each in both]
    tight = SVC(kernel=kernel, tol=1e-8).fit(X, y)
    differing = (tight.predict(X) != ours.result.predict(X)).sum()
    return ratio, [*own, name, *theirs, f"{ratio:.2f}×", *predicting, str(differing)]


def table(sets: list[Data]) -> None:
    """Print the table. The peers are timed at their default tol, and compared at a tight one."""
    allowance.waive()
    ratios, rows = [], []
    for name, X, y in data_sets(sets):
        for kernel in ("linear", "rbf"):
            ratio, cells = race(scale(X), y, kernel)
            ratios.append(ratio)
            rows.append((name, f"{len(X):,} × {X.shape[1]}", kernel, *cells))
    mean = statistics.geometric_mean(ratios)
    summary = f"Against the fastest peer: geometric mean {mean:.3g}×, worst {min(ratios):.3g}×"
    print(as_markdown([Table(HEADER + PREDICTING, rows), summary]))
