"""The data for the speed benchmark: generated, or read from a folder."""

import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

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
