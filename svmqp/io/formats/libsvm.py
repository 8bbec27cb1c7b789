"""LIBSVM text: on each line a label, and then index:value for each feature that is not zero."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, NamedTuple, NoReturn

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from svmqp.errors import InputError, TooLargeError
from svmqp.io import limits
from svmqp.io.arrays import first, from_numpy, from_texts, matches, to_numpy
from svmqp.io.formats.source import Source
from svmqp.io.numerals import Notation
from svmqp.io.table import RawTable, no_rows
from svmqp.render import quoted

NUMBER = Notation().pattern.replace("−", "")
PAIR = f"[0-9]+:(?:{NUMBER}|(?i:nan))"
# Wider than what is read, so that a near miss gets this reader's message.
RESEMBLANCE = re.compile(r"(?:[\w.+-]+(?:,\d+)*[ \t]+)?(?:(?:qid|-?\d+):[^\s:;,]+(?:[ \t]+|$))+")
SAMPLE_LINES = 200
BATCH_CHARACTERS = 2**22


class Line(NamedTuple):
    """A line that is not blank, and its number from 1."""

    number: int
    text: str


def is_libsvm(source: Source, skip: int) -> bool:
    """Return whether any of the first lines is a label and index:value pairs."""
    lines = islice(_lines(source, skip), SAMPLE_LINES)
    return any(":" in line.text and RESEMBLANCE.fullmatch(line.text) for line in lines)


def read_libsvm(source: Source, skip: int) -> RawTable:
    """Read the labels as the table's one column, and the features as a sparse matrix."""

    def place(row: int) -> str:
        return f"line {next(islice(_lines(source, skip), row, None)).number:,}"

    remedy = "Correct it, or pass --skip for a title or --separator for a table."
    labels, X = parse_lines(_lines(source, skip), source.name, remedy)
    return RawTable(source.name, [from_numpy(labels)], place=place, labels=(0,), sparse=X)


def parse_lines(lines: Iterable[Line], name: str, remedy: str) -> tuple[NDArray[Any], Any]:
    """Return each line's first number, and its pairs as a CSR array with the indices as written."""
    from scipy.sparse import csr_array

    if not (parts := [_parse(batch, name, remedy) for batch in _batches(lines)]):
        raise no_rows(name)
    numbers, labels, counts, indices, values = map(np.concatenate, zip(*parts, strict=True))
    starts = np.concatenate([[0], np.cumsum(counts)]).astype(np.int32)
    X = csr_array((values, indices, starts), shape=(len(labels), indices.max(initial=0) + 1))
    X.sort_indices()
    if not X.has_canonical_format:
        places = np.repeat(numbers, counts)
        at = first((np.diff(X.indices) == 0) & (np.diff(places) == 0))
        raise InputError(
            f"In {name}, line {places[at]:,} gives index {X.indices[at]} twice. Keep one."
        )
    return labels, X


def _lines(source: Source, skip: int) -> Iterator[Line]:
    for number, line in enumerate(source.lines(), start=1):
        if number > skip and (text := line.partition("#")[0].strip()):
            # This may stand for the serial number of a new row of kernel values.
            yield Line(number, text.replace(" 0:? ", " ", 1))


def _batches(lines: Iterable[Line]) -> Iterator[list[Line]]:
    batch, size = [], 0
    for line in lines:
        batch.append(line)
        size += len(line.text)
        if size > BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _parse(lines: list[Line], name: str, remedy: str) -> tuple[NDArray[Any], ...]:
    """Return the lines' numbers and labels, their counts of pairs, the indices and the values."""
    texts = from_texts([line.text for line in lines])
    if not (valid := matches(texts, f"{NUMBER}(?:[ \t]+{PAIR})*")).all():
        _refuse(lines[first(~valid)], name, remedy)
    tokens = pc.ascii_split_whitespace(pc.replace_substring(texts, ":", " "))
    numbers = to_numpy(tokens.flatten().cast(pa.float64()), np.float64)
    starts = to_numpy(tokens.offsets, np.int64)
    counts = np.diff(starts) // 2
    indices, values = np.delete(numbers, starts[:-1]).reshape(-1, 2).T
    if (wrong := (indices > limits.MAX_INDEX) | np.isinf(values)).any():
        _refuse(lines[np.searchsorted(np.cumsum(counts), first(wrong), side="right")], name, remedy)
    places = np.array([line.number for line in lines])
    return places, numbers[starts[:-1]], counts, indices.astype(np.int32), values.copy()


def _refuse(line: Line, name: str, remedy: str) -> NoReturn:
    """Raise the error for the first thing wrong on a line."""
    where = f"In {name}, line {line.number:,}"
    label, *pairs = re.split("[ \t]+", line.text)
    if not re.fullmatch(NUMBER, label):
        raise InputError(
            f"{where} starts with {quoted(label)}, but LIBSVM text starts each line with one "
            f"number. {remedy}"
        )
    for pair in pairs:
        if not re.fullmatch(PAIR, pair) or np.isinf(float(pair.partition(":")[2])):
            break
        if float(pair.partition(":")[0]) > limits.MAX_INDEX:
            raise TooLargeError(
                f"{where} has {quoted(pair)}, whose index is past the limit of "
                f"{limits.MAX_INDEX:,}. Number the features 1, 2, 3, … without gaps."
            )
    raise InputError(
        f"{where} has {quoted(pair)}, which is not an index and a finite number such as 3:0.5. "
        + remedy
    )
