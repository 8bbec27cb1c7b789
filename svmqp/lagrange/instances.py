"""Small data sets that cover the regimes in which a wrong dual can hide, and smaller copies."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array

# None is 1, where C, C² and 1/C coincide. The ends put every row, or almost none, at its bound.
PENALTIES = (0.002, 0.03, 0.4, 3.0, 40.0, 700.0)


@dataclass(frozen=True, eq=False)
class Instance:
    """One input to the user's two functions. It unpacks to X, y, C."""

    X: Any
    y: Any
    C: Any
    regime: str = field(default="", kw_only=True)

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y, self.C))

    def __str__(self) -> str:
        return f"{self.regime} ({'×'.join(map(str, np.shape(self.X)))}, C = {self.C})"


def generated(seed: int) -> list[Instance]:
    """Return an instance of each regime at each penalty, with labels ±1."""
    rng = np.random.default_rng(seed)

    def blobs(plus: int, minus: int, d: int, distance: float) -> tuple[Array, Array]:
        y = rng.permutation(np.repeat([1.0, -1.0], [plus, minus]))
        X = rng.normal(size=(len(y), d))
        X[:, 0] = y * (distance + np.abs(X[:, 0])) if distance > 0 else X[:, 0] - distance * y
        return X @ np.linalg.qr(rng.normal(size=(d, d)))[0], y

    instances = []
    for C in PENALTIES:
        X, y = blobs(7, 6, 2, -0.6)
        regimes = {
            "overlapping": blobs(9, 8, 3, -0.5),
            "separable": blobs(6, 6, 2, 0.7),
            "mostly positive": blobs(16, 3, 2, -0.8),
            "mostly negative": blobs(2, 13, 3, 0.2),
            "wide": blobs(3, 4, 12, -0.3),
            "many rows": blobs(45, 55, 4, -0.7),
            "off-centre": (X + np.array([12.0, -7.0]), y),
            "small features": (X / 20, y),
            "large features": (X * 15, y),
            "contradictory rows": (np.vstack([X, X[:4]]), np.concatenate([y, -y[:2], y[2:4]])),
        }
        instances += [Instance(*data, C, regime=regime) for regime, data in regimes.items()]
    return instances


def given(instances: Any) -> list[Instance]:
    """Return the user's (X, y, C) triples, with lists made into arrays."""
    try:
        triples = [(_array(X), _array(y), C) for X, y, C in instances]
    except (TypeError, ValueError) as error:
        raise InputError(
            f"instances must be a list of (X, y, C) triples, even for one instance: {error}."
        ) from error
    if not triples:
        raise InputError("instances is empty. Leave it out to use generated instances.")
    return [Instance(*triple, regime=f"instance {i}") for i, triple in enumerate(triples)]


def simpler(instance: Instance) -> Iterator[Instance]:
    """Yield simpler instances, the boldest first: fewer rows, fewer columns, rounder numbers."""
    X, y = instance.X, instance.y
    if np.ndim(X) != 2 or np.shape(y) != X.shape[:1]:
        return
    classes = min(len(np.unique(y)), 2)
    for rows in _subsets(X.shape[0]):
        if len(np.unique(y[rows])) >= classes:
            yield replace(instance, X=X[rows], y=y[rows])
    for columns in _subsets(X.shape[1]):
        yield replace(instance, X=X[:, columns])
    if isinstance(X, np.ndarray) and X.dtype.kind == "f":
        for decimals in range(3):
            if np.array_equal(X.round(decimals), X):
                break
            yield replace(instance, X=X.round(decimals) + 0.0)


def _array(value: Any) -> Any:
    if sp.issparse(value):
        return value.tocsr()
    return None if value is None else np.asarray(value)


def _subsets(count: int) -> Iterator[Array]:
    """Yield the indices without each half, then without each quarter, and so on."""
    width = count // 2
    while width:
        for start in range(0, count, width):
            yield np.r_[0:start, start + width : count]
        width //= 2
