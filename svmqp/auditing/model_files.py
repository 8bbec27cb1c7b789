"""Read the text files that LIBSVM's and LIBLINEAR's training programs write."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from svmqp.auditing.fitted import Fitted, Plane, liblinear_model, pair_planes, unprovable
from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.errors import InputError
from svmqp.io.formats.libsvm import Line, parse_lines
from svmqp.render import quoted

KERNELS = {
    "linear": ("linear", ()),
    "polynomial": ("poly", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
LIBSVM_TYPES = {
    "c_svc": "svm",
    "nu_svc": "nu_svm",
    "epsilon_svr": "svr",
    "nu_svr": "nu_svr",
    "one_class": "one_class",
}
LIBLINEAR_LOSSES = {
    "L2R_L1LOSS_SVC_DUAL": "hinge",
    "L2R_L2LOSS_SVC": "squared_hinge",
    "L2R_L2LOSS_SVC_DUAL": "squared_hinge",
    "MCSVM_CS": "crammer_singer",
    "L2R_L1LOSS_SVR_DUAL": "epsilon_insensitive",
    "L2R_L2LOSS_SVR": "squared_epsilon_insensitive",
    "L2R_L2LOSS_SVR_DUAL": "squared_epsilon_insensitive",
    "ONECLASS_SVM": "one_class",
}
UNPENALISED = ' A file does not record -R, which turns that off: then give intercept "free".'
NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
# Characters on a line: room for a million pairs at full precision.
LONGEST_LINE = 32 * 2**20
REMEDY = "Save or copy the model again."


def read_model_file(path: str | os.PathLike[str]) -> Fitted:
    """Return the model in a file, which is only ever read as text."""
    with _opened(os.fspath(path)) as file:
        return _read_libsvm(file) if "svm_type" in file.header else _read_liblinear(file)


@contextmanager
def _opened(name: str) -> Iterator["_ModelFile"]:
    try:
        with Path(os.path.expanduser(name)).open(encoding="utf-8-sig", errors="replace") as stream:
            yield _ModelFile(name, iter(lambda: stream.readline(LONGEST_LINE), ""))
    except OSError as error:
        raise InputError(f"Cannot open {name}: {error.strerror}. Check the path.") from None


class _ModelFile:
    """The `header` of a file, with the `rest` of its lines, as words, still to be read."""

    def __init__(self, name: str, lines: Iterator[str]) -> None:
        self.name, self.line = name, 0
        self.rest = self._words(lines)
        first = next(self.rest, [""])
        if first[0] not in ("svm_type", "solver_type"):
            raise InputError(
                f"{name} is not a LIBSVM or LIBLINEAR model, which starts with svm_type or "
                "solver_type. The model comes first, and then its data. A pickle is never loaded, "
                "because that can run code: load it yourself and call svmqp.audit in Python."
            )
        self.header = {first[0]: (self.line, first[1:])}
        for key, *values in self.rest:
            if key in ("SV", "w") and not values:
                return
            if key in self.header or not key.isidentifier():
                self.refuse(f"has {quoted(key)} where a new header name, or SV or w, should be")
            self.header[key] = self.line, values
        self.refuse("ends the file before the coefficients")

    def _words(self, lines: Iterator[str]) -> Iterator[list[str]]:
        for line in lines:
            self.line += 1
            if len(line) >= LONGEST_LINE:
                self.refuse(f"is longer than {LONGEST_LINE:,} characters")
            if words := line.split():
                yield words

    def refuse(self, fact: str, line: int | None = None, remedy: str = REMEDY) -> NoReturn:
        """Raise an error about a line, by default the last one read."""
        raise InputError(f"In {self.name}, line {line or self.line:,} {fact}. {remedy}")

    def number(self, word: str, line: int | None = None) -> float:
        """Return a word as a finite number."""
        value = float(word) if NUMBER.fullmatch(word) else math.nan
        if not abs(value) <= WIDEST_RANGE:
            self.refuse(f"has {quoted(word)}, which is not a number up to {WIDEST_RANGE:g}", line)
        return value

    def words(self, key: str, count: int = 1) -> list[str]:
        """Return the values of a header line."""
        if key not in self.header:
            raise InputError(f"{self.name} has no line for {key}. {REMEDY}")
        line, values = self.header[key]
        if len(values) != count:
            self.refuse(f"has {len(values):,} values for {key}, not {count}", line)
        return values

    def numbers(self, key: str, count: int = 1) -> list[float]:
        """Return the values of a header line as numbers."""
        return [self.number(word, self.header[key][0]) for word in self.words(key, count)]

    def count(self, key: str) -> int:
        """Return the value of a header line as a whole number."""
        (value,) = self.numbers(key)
        if value < 0 or not value.is_integer():
            self.refuse(f"has {value:g} for {key}, which is not a count", self.header[key][0])
        return int(value)

    def choice(self, key: str, known: Any) -> str:
        """Return the value of a header line, or refuse the model by that name."""
        (word,) = self.words(key)
        if word not in known:
            raise InputError(
                f"Cannot audit {self.name}: its {key} is {quoted(word)}, and audit takes only "
                f"{', '.join(known)}."
            )
        return word

    def labels(self) -> tuple[float, ...]:
        """Return the labels, in the file's own order."""
        labels = self.numbers("label", self.count("nr_class"))
        if len(set(labels)) < max(len(labels), 2):
            self.refuse("does not have two or more different labels", self.header["label"][0])
        return tuple(labels)

    def require_lines(self, found: int, expected: int) -> None:
        """Refuse a file that was cut short, or that runs on."""
        if found != expected:
            raise InputError(
                f"{self.name} has {found:,} lines of coefficients, but its header promises "
                f"{expected:,}. {REMEDY}"
            )


def _read_libsvm(file: _ModelFile) -> Fitted:
    machine = LIBSVM_TYPES[file.choice("svm_type", LIBSVM_TYPES)]
    labels = file.labels() if machine in ("svm", "nu_svm") else ()
    (kernel, keys), count = KERNELS[file.choice("kernel_type", KERNELS)], max(len(labels), 2)
    settings = {key: file.count(key) if key == "degree" else file.numbers(key)[0] for key in keys}
    b, total = -np.array(file.numbers("rho", count * (count - 1) // 2)), file.count("total_sv")
    beta, vectors, from_one = _support_vectors(file, count - 1)
    file.require_lines(beta.shape[1], total)
    if not beta.any() and "svr" not in machine:
        file.refuse("ends a model that has no support vectors")
    support, columns = None, vectors.shape[1] * from_one
    if kernel == "precomputed":
        support, vectors, columns = _serials(file, vectors) - 1, None, 0
    if count == 2:
        planes = [Plane(float(b[0]), (0, 1), None, beta[0], vectors, support)]
    else:
        counts = np.array(file.numbers("nr_sv", count))
        if counts.sum() != total or counts.min() < 0 or (counts % 1).any():
            file.refuse("has counts that do not make up total_sv", file.header["nr_sv"][0])
        planes = pair_planes(beta, counts.astype(np.intp), b, vectors, support)
    stored = {"kernel": kernel, **settings}
    return Fitted("LIBSVM model", machine, planes, stored, labels, path=file.name, columns=columns)


def _support_vectors(file: _ModelFile, count: int) -> tuple[Vector, Matrix, bool]:
    """Read lines of `count` coefficients and index:value pairs.

    Also tells whether the indices were read as starting at 1, which they are unless one is 0.
    """
    lines, leading = [], []
    for words in file.rest:
        if len(words) < count:
            file.refuse(f"has {len(words):,} numbers, not {count}")
        leading.append([file.number(word) for word in words[: count - 1]])
        lines.append(Line(file.line, " ".join(words[count - 1 :])))
    if not lines:
        return np.zeros((count, 0)), sparse.csr_array((0, 1)), False
    last, read = parse_lines(lines, file.name, REMEDY)
    if not abs(np.append(last, read.data)).max() <= WIDEST_RANGE:
        raise InputError(f"{file.name} has a value that is no number up to {WIDEST_RANGE:g}.")
    from_one = bool(read.nnz and read.indices.all())
    shape = len(last), read.shape[1] - from_one
    vectors = sparse.csr_array((read.data, read.indices - from_one, read.indptr), shape)
    return np.column_stack([leading, last]).T, vectors, from_one


def _serials(file: _ModelFile, vectors: Matrix) -> Rows:
    """Under a precomputed kernel, a support vector is the number of its row, from 1."""
    serials = vectors[:, [0]].toarray().ravel()
    if not ((serials >= 1) & (serials < 2**31) & (serials % 1 == 0)).all():
        raise InputError(f"{file.name} has a support vector that is no row's number. {REMEDY}")
    return np.asarray(serials, np.intp)


def _read_liblinear(file: _ModelFile) -> Fitted:
    if file.words("solver_type") == ["L1R_L2LOSS_SVC"]:
        raise unprovable(file.name, "the penalty ‖w‖₁ of L1R_L2LOSS_SVC")
    loss = LIBLINEAR_LOSSES[file.choice("solver_type", LIBLINEAR_LOSSES)]
    joint = loss == "crammer_singer"
    labels = file.labels() if joint or loss.endswith("hinge") else ()
    if joint and len(labels) > 2:
        raise unprovable(file.name, "Crammer and Singer's MCSVM_CS and three or more classes")
    features, (bias,) = file.count("nr_feature"), file.numbers("bias")
    W = _weights(file, len(labels) if joint or len(labels) > 2 else 1, features + (bias >= 0))
    W = W[:1] - W[1:] if joint else W
    b = bias * W[:, -1] if bias >= 0 else np.zeros(len(W))
    planes = [
        Plane(float(b[k]), (k, None if len(W) > 1 else 1), np.trim_zeros(w[:features], "b"))
        for k, w in enumerate(W)
    ]
    name, rest = "LIBLINEAR model", {"labels": labels, "path": file.name, "columns": features}
    if loss == "one_class":
        plane = replace(planes[0], b=planes[0].b - file.numbers("rho")[0])
        return Fitted(name, loss, [plane], {}, path=file.name, columns=features)
    model = liblinear_model(name, planes, loss, bias, {}, **rest)
    about_b, *others = model.differences
    return replace(model, differences=(about_b + UNPENALISED * (bias > 0), *others))


def _weights(file: _ModelFile, count: int, lines: int) -> Vector:
    """Read `count` columns of numbers, and return them as rows."""
    entries = []
    for words in file.rest:
        if len(words) != count:
            file.refuse(f"has {len(words):,} numbers, not {count}")
        entries.append(list(map(file.number, words)))
    file.require_lines(len(entries), lines)
    return np.reshape(entries, (lines, count)).T
