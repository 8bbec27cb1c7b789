"""The data for the speed benchmark: generated, or read from a folder."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.datasets import make_classification
from sklearn.feature_extraction.text import TfidfTransformer

import svmqp

# Smaller files say nothing about speed.
FEWEST_ROWS = 4000


@dataclass(frozen=True)
class Data:
    """Rows as given, the same rows standardised if they are dense, and labels of ±1."""

    name: str
    raw: Any
    y: Any

    @property
    def X(self) -> Any:
        """The rows that are timed unless a job says otherwise."""
        if sparse.issparse(self.raw):
            X = sparse.csr_matrix(self.raw)
            X.indices, X.indptr = X.indices.astype(np.int32), X.indptr.astype(np.int32)
            return X
        spread = self.raw.std(axis=0)
        return (self.raw - self.raw.mean(axis=0)) / np.where(spread > 0, spread, 1)

    @property
    def wide(self) -> bool:
        """Whether there are more columns than rows."""
        return bool(self.raw.shape[1] > self.raw.shape[0])

    def at_most(self, rows: int) -> "Data":
        """Return the same data, or so many of its rows at random."""
        if len(self.y) <= rows:
            return self
        chosen = np.sort(np.random.default_rng(0).permutation(len(self.y))[:rows])
        return Data(f"{self.name}, {rows:,} rows", self.raw[chosen], self.y[chosen])

    def regression(self) -> tuple[Any, Any]:
        """Return rows and targets: a dense set's last column, or else a noisy, bent score."""
        X, rng = self.X, np.random.default_rng(0)
        if not sparse.issparse(X):
            return np.ascontiguousarray(X[:, :-1]), X[:, -1].copy()
        scores = X @ rng.normal(size=X.shape[1])
        scores = (scores - scores.mean()) / scores.std()
        return X, scores + 0.3 * np.sin(2 * scores) + 0.4 * rng.standard_t(5, len(scores))

    def in_unit_cube(self) -> Any:
        """Return rows that do not surround the origin, as a linear one-class machine needs."""
        X = self.X
        return X if sparse.issparse(X) else (X - X.min(axis=0)) / np.maximum(np.ptp(X, axis=0), 1)


def gaussians(n: int, d: int) -> Data:
    """Two overlapping classes, with means two standard deviations apart."""
    rng = np.random.default_rng(0)
    y, X = rng.choice([-1.0, 1.0], n), rng.standard_normal((n, d))
    X += y[:, None] / np.sqrt(d)
    return Data(f"gaussian {n}x{d}", X, y)


def generated() -> Iterator[Data]:
    """Yield one set of each kind: round, skewed in mixed units, one-hot, and text-like."""
    rng = np.random.default_rng(1)

    def labelled(name: str, X: Any, scores: Any, noise: float) -> Data:
        scores = (scores - scores.mean()) / scores.std() + noise * rng.normal(size=len(scores))
        return Data(name, X, np.where(scores > 0.5, 1.0, -1.0))

    yield gaussians(20_000, 50)
    Z = rng.normal(size=(15_000, 12))
    yield labelled(
        "skewed", np.exp(Z / 2) * 10.0 ** (np.arange(12) % 4), Z[:, 0] * Z[:, 1] + Z[:, 2], 0.3
    )
    columns = np.minimum(rng.geometric(0.35, (20_000, 12)) - 1, 7) + 8 * np.arange(12)
    hot = sparse.csr_array((np.ones(columns.size), columns.ravel(), 12 * np.arange(20_001)))
    yield labelled("one-hot", hot, hot @ rng.normal(size=96), 0.5)
    words = np.minimum(rng.zipf(1.25, (6000, 30)), 20_000) - 1
    text = sparse.csr_array((np.log(words.ravel() + 2.0), words.ravel(), 30 * np.arange(6001)))
    text.sum_duplicates()
    text = sparse.csr_array(text / np.sqrt((text**2).sum(axis=1))[:, None])
    yield labelled("text-like", text, text @ rng.normal(size=20_000), 0.3)


def for_linear_jobs() -> Iterator[Data]:
    """Yield more sets, which kernels would be slow on. Nothing was tuned to the clusters."""
    rng = np.random.default_rng(2)
    X = sparse.random_array((50_000, 300), density=0.04, rng=rng, format="csr")
    X.data[:] = 1
    scores = X @ rng.normal(size=300)
    scores = scores / scores.std() + 0.5 * rng.normal(size=50_000)
    yield Data("rare 0/1", X, np.where(scores > np.quantile(scores, 0.97), 1.0, -1.0))
    X, y = make_classification(500, 5000, n_informative=50, random_state=0)
    yield Data("dense 500x5000", X, 2.0 * y - 1)
    X, y = make_classification(40_000, 30, n_informative=12, weights=[0.8], random_state=1)
    yield Data("clusters 40000x30", X, 2.0 * y - 1)
    # Each of 20 topics orders the rarer words in its own way.
    topics, ranks = rng.integers(20, size=12_000), rng.zipf(1.2, (12_000, 80)) % 30_000
    own = (rng.random(ranks.shape) < 0.1) * topics[:, None] * 1499
    counts = (np.ones(ranks.size), ((ranks + own) % 30_000).ravel(), 80 * np.arange(12_001))
    counts = sparse.csr_array(counts, (12_000, 30_000))
    counts.sum_duplicates()
    flipped = (topics < 8) ^ (rng.random(12_000) < 0.03)
    yield Data("topics", TfidfTransformer().fit_transform(counts), 2.0 * flipped - 1)


def from_folder(folder: Path, fewest: int = FEWEST_ROWS) -> Iterator[Data]:
    """Yield each two-class file that `svmqp.load` reads without options, if it is large."""
    for path in sorted(path for path in folder.iterdir() if path.is_file()):
        try:
            data = svmqp.load(path)
            found = Data(path.name.split(".")[0], data.X, data.signs)
        except svmqp.SVMQPError as error:
            print(f"Skipped {path.name}: {error}", file=sys.stderr)
            continue
        if len(found.y) >= fewest:
            yield found
