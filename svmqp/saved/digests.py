"""What identifies a run: digests of the data and of a saved file, and the packages' versions."""

import json
import platform
from collections.abc import Mapping
from contextlib import suppress
from hashlib import sha256
from importlib.metadata import PackageNotFoundError, version
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector, floats, is_rational, rationals
from svmqp.core.matrix_space import BLOCK_ENTRIES
from svmqp.core.problem import Problem

PACKAGES = (
    *("svmqp", "numpy", "scipy", "python-flint", "cvxpy"),
    *("clarabel", "ecos", "highspy", "osqp", "piqp", "scs"),
)


def fingerprint(problem: Problem) -> str:
    """Return a digest of X, y and the weights, which does not depend on how they are stored.

    >>> from svmqp import SVMProblem
    >>> first = fingerprint(SVMProblem([[1, 0], [0, 2]], ["a", "b"]))
    >>> first == fingerprint(SVMProblem(np.diag([1.0, 2.0]), [-1, 1], C=3))
    True
    """
    points, places, values = problem.points, sha256(), sha256()
    step = max(1, BLOCK_ENTRIES // max(1, points.terms))
    for start in range(0, problem.n, step):
        found, entries = _non_zeros(points.fetch(slice(start, start + step)))
        places.update((found + start * problem.d).astype("<i8").tobytes())
        values.update(entries.astype("<f8").tobytes())
    whole = sha256(np.array([problem.n, problem.d], "<i8").tobytes())
    whole.update(places.digest() + values.digest())
    whole.update(np.concatenate([problem.y, problem.weights + 0.0]).astype("<f8").tobytes())
    arrays = {"X": problem.source, "weights": problem.sample_weight, "y": problem.given_y}
    for name, given in arrays.items():
        if is_rational(given):
            exact = rationals(given).ravel()
            rounded = np.flatnonzero(exact != rationals(floats(exact)))
            whole.update("".join(f"{name} {k} {exact[k]}\n" for k in rounded).encode())
    return whole.hexdigest()


def versions() -> dict[str, str]:
    """Return the versions of Python and of the installed packages that a verdict may rest on.

    >>> {"python", "numpy", "cvxpy"} <= set(versions())
    True
    """
    found = {"python": platform.python_version()}
    for name in PACKAGES:
        with suppress(PackageNotFoundError):
            found[name] = version(name)
    return found


def checksum(record: Mapping[str, Any]) -> str:
    """Return a digest of everything but the checksum, whatever its spacing and key order.

    >>> checksum({"a": 1, "b": [2.0]}) == checksum({"b": [2], "a": 1.0, "checksum": ""})
    True
    """
    content = {key: value for key, value in record.items() if key != "checksum"}
    plain = json.loads(json.dumps(content), parse_int=float)
    return sha256(json.dumps(plain, sort_keys=True, separators=(",", ":")).encode()).hexdigest()


def _non_zeros(block: Matrix) -> tuple[Vector, Vector]:
    """Return the place in row-major order, and the value, of each entry that is not zero."""
    if sparse.issparse(block):
        entries = block.tocoo()
        kept = entries.data != 0
        places = entries.row.astype(np.int64) * block.shape[1] + entries.col
        return places[kept], entries.data[kept]
    places = np.flatnonzero(block)
    return places, block.ravel()[places]
