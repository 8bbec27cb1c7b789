"""Read a saved file into a `Record`, or name the field that is wrong."""

import json
import os
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Rows, Vector, fraction, is_rational, rational, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.core.kernels import NAMES, Kernel
from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io.coding import RESTORE, validated
from svmqp.io.writing import FilePath
from svmqp.pipeline.checking import LARGEST
from svmqp.saved.digests import checksum
from svmqp.saved.record import Record
from svmqp.saved.schema import FORMAT, VERSION, Document, Entries, KernelFields, Training


def read_record(path: FilePath) -> Record:
    """Return the content of a saved file, or raise `InputError`."""
    source = quoted(os.path.basename(path) or path)
    content = _parsed(path, source)
    file = validated(content, Document, source)
    problem, solved = file.problem, file.solved
    try:
        return Record(
            source,
            _checked(file.data),
            None if problem.C is None else _setting(problem.C, "problem.C"),
            problem.loss,
            tuple(_setting(each, "problem.class_weight") for each in problem.class_weight),
            _hyperplane(file),
            *_entries(file.answer.alpha, file.data.rows, "answer.alpha"),
            _number(solved.objective, "solved.objective", np.finfo(float).max.item()),
            solved.tolerance,
            solved.solver,
            file.checksum == checksum(content),
        )
    except InputError as error:
        raise InputError(f"In {source}, {error}. {RESTORE}") from None


def _parsed(path: FilePath, source: str) -> dict[str, Any]:
    remedy = "Name a file that `svmqp solve -o` wrote. It comes before the data file."
    try:
        content = json.loads(Path(path).read_bytes(), object_pairs_hook=_without_repeats)
    except OSError as error:
        raise InputError(f"Cannot open {source}: {error.strerror}. {remedy}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source} is not JSON, or is cut short: {error}. {remedy}") from None
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f"{source} is not a saved answer. {remedy}")
    if type(version := content.get("version")) is int and version > VERSION:
        raise InputError(
            f"{source} has format version {version}, but this svmqp reads up to version "
            f"{VERSION}. Upgrade svmqp, or solve again with this one."
        )
    return content


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Readers differ on which of two equal keys counts, so neither does."""
    fields = dict(pairs)
    if len(fields) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the field {quoted(key)} appears twice")
    return fields


def _require(valid: object, place: str, expected: str) -> None:
    if not valid:
        raise InputError(f"'{place}' must be {expected}")


def _checked(data: Training) -> Training:
    kinds, (first, second) = set(map(type, data.classes)), data.classes
    alike = len(kinds) == 1 or kinds == {int, float}
    _require(alike and first != second, "data.classes", "two different labels of one kind")
    named = data.feature_names is None or len(data.feature_names) == data.features
    _require(named, "data.feature_names", "a name for each feature")
    return data


def _number(value: float | str, place: str, largest: float = LARGEST) -> Any:
    number: Any = fmpq(*map(fmpz, value.split("/"))) if isinstance(value, str) else value
    limit = rational(largest) if is_rational(number) else largest
    _require(abs(number) <= limit, place, f"at most {largest:g} in size")
    return number


def _setting(value: Any, place: str, *, positive: bool = True) -> float | Fraction:
    """Return a number as `SVMProblem` holds its settings."""
    number = _number(value, place, WIDEST_RANGE)
    _require(not positive or float(number) >= 1 / WIDEST_RANGE, place, "positive")
    return fraction(number) if is_rational(number) else float(number)


def _numbers(values: list[Any], count: int, place: str, largest: float = LARGEST) -> Vector:
    """Return `count` numbers: floats, or rationals if any of them is one."""
    _require(len(values) == count, place, f"a list of {count:,} entries")
    if str in set(map(type, values)):
        return rationals(np.array([_number(each, place, largest) for each in values], object))
    numbers = np.array(values, float)
    _number(abs(numbers).max(initial=0), place, largest)
    return numbers


def _entries(entries: Any, size: int, place: str) -> tuple[Rows, Vector]:
    _require(isinstance(entries, Entries), place, "a sparse vector")
    at = np.array(entries.at, np.intp)
    _require((np.diff(at, append=size) > 0).all(), f"{place}.at", f"rising, and below {size:,}")
    return at, _numbers(entries.values, len(at), f"{place}.values")


def _kernel(kernel: KernelFields) -> Kernel:
    _require(kernel.name in NAMES, "problem.kernel.name", f"one of {', '.join(NAMES)}")
    if kernel.name in ("linear", "precomputed"):
        return Kernel(kernel.name)
    whole = None not in (kernel.gamma, kernel.degree, kernel.coef0)
    _require(whole, "problem.kernel", "given with gamma, degree and coef0")
    coef0 = _setting(kernel.coef0, "problem.kernel.coef0", positive=False)
    gamma = _setting(kernel.gamma, "problem.kernel.gamma")
    return Kernel(kernel.name, gamma, kernel.degree or 0, coef0)


def _hyperplane(file: Document) -> Hyperplane:
    answer, n, d = file.answer, file.data.rows, file.data.features
    kernel, b = _kernel(file.problem.kernel), _number(answer.b, "answer.b")
    if kernel.name == "linear":
        return Hyperplane(kernel, _numbers(answer.w, d, "answer.w"), b, d, decimal=answer.exact)
    rows, beta = _entries(answer.beta, n, "answer.beta")
    _require(len(rows), "answer.beta.at", "a list of one row or more")
    if kernel.name == "precomputed":
        _require(d == n, "data.features", "the number of rows, under a precomputed kernel")
        return Hyperplane(kernel, beta, b, d, rows, None, answer.exact)
    vectors = _vectors(answer.support_vectors, len(rows), d, "answer.support_vectors")
    return Hyperplane(kernel, beta, b, d, rows, vectors, answer.exact)


def _vectors(rows: list[Any], count: int, d: int, place: str) -> Matrix:
    _require(len(rows) == count, place, f"a list of {count:,} rows")
    if all(isinstance(row, list) for row in rows):
        vectors = np.array([_numbers(row, d, place, WIDEST_RANGE) for row in rows])
        return rationals(vectors) if is_rational(vectors) else vectors
    columns, values = zip(*(_entries(row, d, place) for row in rows), strict=True)
    _require(not any(map(is_rational, values)), place, "plain numbers in a sparse row")
    starts = np.cumsum([0, *map(len, values)])
    return sparse.csr_array((np.concatenate(values), np.concatenate(columns), starts), (count, d))
