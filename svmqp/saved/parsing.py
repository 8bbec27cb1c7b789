"""Read a saved file into a `Record`, or name the field that is wrong."""

import json
import math
import os
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Rows, Vector, is_rational, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.core.kernels import NAMES, Kernel
from svmqp.core.problem import HIGHEST_DEGREE
from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io.coding import Coding
from svmqp.io.writing import FilePath
from svmqp.saved.digests import checksum
from svmqp.saved.fields import Field
from svmqp.saved.record import FORMAT, VERSION, Record, Training


def read_record(path: FilePath) -> Record:
    """Return the content of a saved file, or raise `InputError`."""
    root = _parsed(path)
    problem, answer, solved = root["problem"], root["answer"], root["solved"]
    training = _training(root["data"])
    support, alpha = _entries(answer["alpha"], training.n)
    tol = float(solved["tolerance"].number())
    solved["tolerance"].require(0 < tol < 1, "between 0 and 1")
    return Record(
        root.source,
        training,
        None if problem["C"].value is None else problem["C"].setting(),
        problem["loss"].text(("hinge", "squared_hinge")),
        tuple(each.setting() for each in problem["class_weight"].items(2)),
        _hyperplane(answer, _kernel(problem["kernel"]), root["data"]),
        support,
        alpha,
        solved["objective"].number(np.finfo(float).max.item()),
        tol,
        solved["solver"].text(),
        root["checksum"].text() == checksum(root.value),
    )


def _parsed(path: FilePath) -> Field:
    source = quoted(os.path.basename(path) or path)
    remedy = "Name a file that `svmqp solve -o` wrote. It comes before the data file."
    try:
        content = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"Cannot open {source}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON, or is cut short: {error}. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{source} is not a saved answer. {remedy}")
    root = Field(content, source)
    if (version := root["version"].integer(1)) > VERSION:
        raise InputError(
            f"{source} has format version {version}, but this svmqp reads up to version "
            f"{VERSION}. Upgrade svmqp, or solve again with this one."
        )
    return root


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two equal keys counts, so neither does."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the field {quoted(key)} appears twice")
    return fields


def _training(data: Field) -> Training:
    names, coding, d = data["feature_names"], data["coding"].value, data["features"].integer(1)
    return Training(
        data["rows"].integer(2),
        _classes(data["classes"]),
        None if names.value is None else tuple(each.text() for each in names.items(d)),
        data["fingerprint"].text(),
        None if coding is None else Coding.from_json(coding),
    )


def _classes(field: Field) -> Vector:
    first, second = (each.value for each in field.items(2))
    kinds = {type(first), type(second)}
    alike = kinds in ({str}, {bool}) or kinds <= {int, float}
    finite = all(math.isfinite(each) for each in (first, second) if isinstance(each, float))
    field.require(alike and finite and first != second, "two different labels of one kind")
    return np.array([first, second])


def _kernel(field: Field) -> Kernel:
    name = field["name"].text(NAMES)
    if name in ("linear", "precomputed"):
        return Kernel(name)
    degree = field["degree"].integer(0, HIGHEST_DEGREE)
    return Kernel(name, field["gamma"].setting(), degree, field["coef0"].setting(positive=False))


def _hyperplane(answer: Field, kernel: Kernel, data: Field) -> Hyperplane:
    b, exact = answer["b"].number(), answer["exact"].flag()
    n, d = data["rows"].value, data["features"].value
    if kernel.name == "linear":
        return Hyperplane(kernel, answer["w"].numbers(d), b, d, decimal=exact)
    rows, beta = _entries(answer["beta"], n)
    answer["beta"]["at"].require(len(rows), "a list of one row or more")
    if kernel.name == "precomputed":
        data["features"].require(d == n, "the number of rows, under a precomputed kernel")
        return Hyperplane(kernel, beta, b, d, rows, None, exact)
    vectors = _vectors(answer["support_vectors"].items(len(rows)), d)
    return Hyperplane(kernel, beta, b, d, rows, vectors, exact)


def _entries(field: Field, size: int) -> tuple[Rows, Vector]:
    positions = field["at"].positions(size)
    return positions, field["values"].numbers(len(positions))


def _vectors(rows: list[Field], d: int) -> Matrix:
    if not isinstance(rows[0].value, dict):
        vectors = np.array([row.numbers(d, WIDEST_RANGE) for row in rows])
        return rationals(vectors) if is_rational(vectors) else vectors
    columns, values = zip(*(_entries(row, d) for row in rows), strict=True)
    for row, entries in zip(rows, values, strict=True):
        row["values"].require(not is_rational(entries), "plain numbers in a sparse row")
    starts = np.cumsum([0, *map(len, values)])
    return sparse.csr_array(
        (np.concatenate(values), np.concatenate(columns), starts), (len(rows), d)
    )
