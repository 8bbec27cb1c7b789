"""Read the text files that LIBSVM's and LIBLINEAR's training programs write."""

import math
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
from scipy import sparse

from svmqp.auditing import fitted
from svmqp.auditing.fitted import Fitted
from svmqp.core.arithmetic import Matrix
from svmqp.core.inputs import WIDEST_RANGE
from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io.formats.libsvm import Line, parse_lines

KERNELS = {
    "linear": ("linear", ()),
    "polynomial": ("poly", ("degree", "gamma", "coef0")),
    "rbf": ("rbf", ("gamma",)),
    "sigmoid": ("sigmoid", ("gamma", "coef0")),
    "precomputed": ("precomputed", ()),
}
LIBLINEAR_SOLVERS = {
    "L2R_L1LOSS_SVC_DUAL": ("hinge", ()),
    "L2R_L2LOSS_SVC": ("squared_hinge", (fitted.SQUARED_LOSS,)),
    "L2R_L2LOSS_SVC_DUAL": ("squared_hinge", (fitted.SQUARED_LOSS,)),
    "L1R_L2LOSS_SVC": ("squared_hinge", (fitted.L1_PENALTY, fitted.SQUARED_LOSS)),
    "MCSVM_CS": ("hinge", (fitted.CRAMMER_SINGER,)),
}
NUMBER = re.compile(r"[+-]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d+)?", re.ASCII)
# Characters on a line: room for a million pairs at full precision.
LONGEST_LINE = 32 * 2**20
REMEDY = "Save or copy the model again."


def read_model_file(path: str | os.PathLike[str], d: int) -> Fitted:
    """Return the model in a file, for data with `d` columns. The file is only ever read as text."""
    with _opened(os.fspath(path)) as file:
        return _read_libsvm(file, d) if "svm_type" in file.header else _read_liblinear(file, d)


def require_model_file(path: str) -> None:
    """Refuse a file that does not start as a model does. A pipe is left unread."""
    if not os.path.exists(path) or os.path.isfile(path):
        with _opened(path):
            return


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

    def labels(self) -> tuple[float, float]:
        """Return the labels of negative and positive scores. The file lists the positive first."""
        if (classes := self.count("nr_class")) != 2:
            raise InputError(
                f"Cannot audit {self.name}: it has {classes:,} classes, and a multiclass model is "
                "several SVMs. Train and audit one pair of classes at a time."
            )
        positive, negative = self.numbers("label", 2)
        return negative, positive

    def require_lines(self, found: int, expected: int) -> None:
        """Refuse a file that was cut short, or that runs on."""
        if found != expected:
            raise InputError(
                f"{self.name} has {found:,} lines of coefficients, but its header promises "
                f"{expected:,}. {REMEDY}"
            )


def _read_libsvm(file: _ModelFile, d: int) -> Fitted:
    file.choice("svm_type", ["c_svc"])
    labels, (kernel, keys) = file.labels(), KERNELS[file.choice("kernel_type", KERNELS)]
    settings = {key: file.count(key) if key == "degree" else file.numbers(key)[0] for key in keys}
    b, total = -file.numbers("rho")[0], file.count("total_sv")
    coefficients, vectors, spare_column = _support_vectors(file, d)
    file.require_lines(len(coefficients), total)
    if not any(coefficients):
        file.refuse("ends a model that has no support vectors")
    support = None
    if kernel == "precomputed":
        serials = vectors[:, [0]].toarray().ravel()
        if not ((serials >= 1) & (serials <= d) & (serials % 1 == 0)).all():
            raise InputError(f"{file.name} has a support vector that is no row from 1 to {d:,}.")
        support, vectors = serials.astype(np.intp) - 1, None
    return Fitted(
        "LIBSVM model",
        labels,
        b,
        {"kernel": kernel, **settings},
        coefficients=np.array(coefficients),
        vectors=vectors,
        support=support,
        spare_column=spare_column,
    )


def _support_vectors(file: _ModelFile, d: int) -> tuple[list[float], Matrix, bool]:
    """Read lines of a coefficient and index:value pairs. Indices start at 1 unless one is 0.

    Also tells whether they could start at 0 although none is.
    """
    lines = (Line(file.line, " ".join(words)) for words in file.rest)
    coefficients, read = parse_lines(lines, file.name, REMEDY)
    if not abs(np.append(coefficients, read.data)).max() <= WIDEST_RANGE:
        raise InputError(f"{file.name} has a value that is no number up to {WIDEST_RANGE:g}.")
    from_one = bool(read.indices.all())
    columns = read.indices - from_one
    _require_width(file, int(columns.max(initial=0)) + 1, d)
    vectors = sparse.csr_array((read.data, columns, read.indptr), shape=(len(coefficients), d))
    return coefficients.tolist(), vectors, from_one and 0 < read.indices.max(initial=0) < d


def _read_liblinear(file: _ModelFile, d: int) -> Fitted:
    solver = file.choice("solver_type", LIBLINEAR_SOLVERS)
    (loss, differences), labels = LIBLINEAR_SOLVERS[solver], file.labels()
    features, (bias,) = file.count("nr_feature"), file.numbers("bias")
    width, entries = 2 if solver == "MCSVM_CS" else 1, []
    for words in file.rest:
        if len(words) != width:
            file.refuse(f"has {len(words):,} numbers, not {width}")
        first, *second = map(file.number, words)
        entries.append(first - sum(second))
    file.require_lines(len(entries), features + (bias >= 0))
    b, w = bias * entries.pop() if bias >= 0 else 0.0, np.trim_zeros(np.array(entries), "b")
    _require_width(file, len(w), d)
    about_b = fitted.intercept_difference(bias)
    about_b += " The file does not record whether -R turned the penalty off." * (bias > 0)
    return Fitted(
        "LIBLINEAR model",
        labels,
        b,
        {"loss": loss},
        w=np.pad(w, (0, d - len(w))),
        differences=(about_b, *differences),
        spare_column=features < d,
    )


def _require_width(file: _ModelFile, width: int, d: int) -> None:
    if width > d:
        raise InputError(
            f"{file.name} uses {width:,} features, but the data has {d:,}. Give the data that the "
            "model was trained on."
        )
