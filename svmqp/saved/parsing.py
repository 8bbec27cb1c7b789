"""Read a saved file into a `Record`, or name the field that is wrong."""

import json
import os
from collections import Counter
from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
from flint import fmpq, fmpz
from msgspec import UNSET
from msgspec.structs import fields
from scipy import sparse

from svmqp.check.rechecked import Claims
from svmqp.core.arithmetic import Matrix, Rows, Vector, fraction, is_rational, rational, rationals
from svmqp.core.hyperplane import Hyperplane
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.core.kernels import NAMES, Kernel
from svmqp.core.machines import CLASSIFYING, LABELLED, MACHINES, REGRESSING
from svmqp.core.problem import Problem
from svmqp.core.statement import Machine
from svmqp.errors import InputError
from svmqp.io.coding import RESTORE, validated
from svmqp.io.writing import FilePath
from svmqp.pipeline.checking import LARGEST
from svmqp.render import quoted
from svmqp.saved.digests import checksum
from svmqp.saved.record import Record, further_unknowns, is_coded_for
from svmqp.saved.schema import (
    FORMAT,
    MULTIPLIERS,
    VERSION,
    Entries,
    KernelFields,
    SavedFile,
    SavedSettings,
    Training,
    migrated,
)


def read_record(path: FilePath) -> Record:
    """Return the content of a saved file, or raise `InputError`."""
    source = quoted(os.path.basename(path) or path)
    content = _parsed(path, source)
    file = validated(migrated(content), SavedFile, source)
    try:
        _require(file.problem.machine in MACHINES, "problem.machine", _one_of(MACHINES))
        kind, answer, solved = MACHINES[file.problem.machine], file.answer, file.solved
        _require_own_fields(file, kind)
        weights, alphas = file.problem.class_weight or (1, 1), _multipliers(kind.kind)
        objective = _number(solved.objective, "solved.objective", np.finfo(float).max.item())
        return Record(
            source,
            _checked(file.data, kind.kind),
            kind.kind,
            {name: _parameter(file.problem, name) for name in kind.parameters},
            tuple(_setting(each, "problem.class_weight") for each in weights),
            _hyperplane(file),
            {k: _number(getattr(answer, k), f"answer.{k}") for k in further_unknowns(kind.kind)},
            [_entries(getattr(answer, k), file.data.rows, f"answer.{k}") for k in alphas],
            Claims(objective, solved.tolerance, answer.exact),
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
    distinct = dict(pairs)
    if len(distinct) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the field {quoted(key)} appears twice")
    return distinct


def _require(valid: object, place: str, expected: str) -> None:
    if not valid:
        raise InputError(f"'{place}' must be {expected}")


def _one_of(names: Iterable[str]) -> str:
    return f"one of {', '.join(names)}"


def _multipliers(machine: Machine) -> list[str]:
    return list(MULTIPLIERS[: 1 + machine.tube])


def _require_own_fields(file: SavedFile, kind: type[Problem]) -> None:
    """A field that is missing would take a default, and one too many would prove nothing."""
    machine = kind.kind
    settings = [*kind.parameters, *["class_weight"] * (machine.name in LABELLED)]
    own = {"problem": settings, "answer": _multipliers(machine) + further_unknowns(machine)}
    for part, names in own.items():
        for field in fields(getattr(file, part)):
            wanted, value = field.name in names, getattr(getattr(file, part), field.name)
            fits = field.default is not UNSET or wanted == (value is not UNSET)
            expected = f"{'given' if wanted else 'absent'} for the machine {machine.name}"
            _require(fits, f"{part}.{field.name}", expected)


def _parameter(problem: SavedSettings, name: str) -> Any:
    value, place = getattr(problem, name), f"problem.{name}"
    if name == "loss":
        losses = REGRESSING if problem.machine == "svr" else CLASSIFYING
        _require(value in losses, place, _one_of(losses))
    if name in ("loss", "intercept") or (value is None and problem.machine == "svm"):
        return value
    _require(value is not None, place, "a number")
    number = _setting(value, place, positive=name != "epsilon")
    _require(number >= 0, place, "0 or more")
    _require(name != "nu" or number <= 1, place, "at most 1")
    return number


def _checked(data: Training, machine: Machine) -> Training:
    labelled = machine.name in LABELLED
    if labelled:
        kinds = set(map(type, data.classes or ()))
        fits = (len(kinds) == 1 or kinds == {int, float}) and len(set(data.classes or ())) == 2
        _require(fits, "data.classes", "two different labels of one kind")
    _require(labelled or not data.classes, "data.classes", f"null for the machine {machine.name}")
    fits = data.coding is None or is_coded_for(data.coding, machine)
    _require(fits, "data.coding", f"of what the machine {machine.name} reads")
    named = data.feature_names is None or len(data.feature_names) == data.features
    _require(named, "data.feature_names", "a name for each feature")
    return data


def _number(value: float | str, place: str, largest: float = LARGEST) -> Any:
    number: Any = fmpq(*map(fmpz, value.split("/"))) if isinstance(value, str) else value
    limit = rational(largest) if is_rational(number) else largest
    _require(abs(number) <= limit, place, f"at most {largest:g} in size")
    return number


def _setting(value: Any, place: str, *, positive: bool = True) -> float | Fraction:
    """Return a number as a problem holds its settings."""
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
    _require(kernel.name in NAMES, "problem.kernel.name", _one_of(NAMES))
    if kernel.name in ("linear", "precomputed"):
        return Kernel(kernel.name)
    whole = None not in (kernel.gamma, kernel.degree, kernel.coef0)
    _require(whole, "problem.kernel", "given with gamma, degree and coef0")
    coef0 = _setting(kernel.coef0, "problem.kernel.coef0", positive=False)
    gamma = _setting(kernel.gamma, "problem.kernel.gamma")
    return Kernel(kernel.name, gamma, kernel.degree or 0, coef0)


def _hyperplane(file: SavedFile) -> Hyperplane:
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
