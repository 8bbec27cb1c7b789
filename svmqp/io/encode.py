"""From a table to a data set: with a coding made for it, or with one made before."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.display import counted, listed, quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Mask, to_numpy
from svmqp.io.coding import Coding, Column
from svmqp.io.columns import Categories, Numbers, read_categories, read_feature, read_numbers
from svmqp.io.dataset import Dataset
from svmqp.io.dialect import Dialect
from svmqp.io.labels import find_class, find_classes, labels_for, read_labels
from svmqp.io.levels import in_order
from svmqp.io.matching import FEATURES, label_position, match_columns
from svmqp.io.matrix import dense_features, find_scaling, known_codes, sparse_features, standardize
from svmqp.io.roles import Choices, assign_roles
from svmqp.io.rows import (
    complete_rows,
    read_weights,
    refuse_header_as_data,
    refuse_named_total,
    refuse_summed_total,
)
from svmqp.io.table import Table

# A column that counts 1, 2, 3, … over this many rows is pointed out as a likely id.
FEWEST_COUNTED_ROWS = 8


@dataclass(frozen=True)
class _Reading:
    """A table's columns once read. `rows` are those of `wanted`, by class, that have no gap."""

    table: Table
    label: int
    labels: Categories
    values: dict[int, Numbers | Categories]
    wanted: Mask
    rows: Mask


def encode_new(table: Table, choices: Choices, dialect: Dialect) -> Dataset:
    """Work out a coding from the cells and the user's choices, and apply it."""
    columns = assign_roles(table, choices)
    refuse_named_total(table)
    label, labels = _labels(table, columns)
    if table.header is None and dialect.header is None and table.sparse is None:
        refuse_header_as_data(table, labels)
    values = {j: _values(table, j, c, settled=False) for j, c in columns.items() if _is_read(c)}
    refuse_summed_total(table, values)
    kept = None if choices.classes is None else find_classes(labels.levels, choices.classes)
    reading = _select(table, label, labels, values, kept, drop_missing=choices.drop_missing)
    for j, read in values.items():
        if isinstance(read, Categories):
            levels = in_order(read.present(reading.rows))
            columns[j] = replace(columns[j], role="text", levels=levels)
    classes, positive = _classes(reading), choices.positive
    coding = Coding(
        tuple(columns.values()),
        classes,
        None if positive is None else find_class(classes, positive, "--positive"),
        named=any(table.header and table.header[j] and columns[j].features for j in values),
        other_classes_dropped=kept is not None,
        drop_missing=bool(choices.drop_missing),
        indices=None if table.sparse is None else _indices(table, choices.n_features),
        dialect=dialect,
    )
    data = _dataset(reading, columns, coding)
    if choices.standardize:
        center, scale = find_scaling(data.X, coding, data.sample_weight)
        data = replace(data, coding=replace(coding, center=center, scale=scale))
        standardize(data.X, data.coding, table.source)
    return data


def encode_again(table: Table, coding: Coding) -> Dataset:
    """Apply a coding to a table that has labels."""
    columns = match_columns(table, coding, [*FEATURES, "label", "weight"])
    label, labels = _labels(table, columns)
    values = {j: _values(table, j, c, settled=True) for j, c in columns.items() if _is_read(c)}
    kept = list(coding.classes) if coding.other_classes_dropped else None
    reading = _select(table, label, labels, values, kept, drop_missing=coding.drop_missing)
    data = _dataset(reading, columns, coding)
    standardize(data.X, coding, table.source)
    return data


def encode_features(table: Table, coding: Coding, *, drop_missing: bool) -> tuple[Any, Mask]:
    """Apply a coding to the features alone. Return X, and which rows it holds."""
    columns = match_columns(table, coding, FEATURES)
    values = {j: _values(table, j, column, settled=True) for j, column in columns.items()}
    rows = complete_rows(table, values, np.ones(table.n, bool), drop_missing=drop_missing)
    X = _features(table, columns, values, rows, coding)
    standardize(X, coding, table.source)
    return X, rows


def encode_signs(table: Table, coding: Coding) -> NDArray[Any] | None:
    """Return each row's label as ±1, or as 0 if it is missing or unknown. None if there is none."""
    if not coding.is_binary or (j := label_position(table, coding)) is None:
        return None
    verbatim = any(column.verbatim for column in coding.columns if column.role == "label")
    codes = read_categories(table, j, verbatim=verbatim).among(coding.classes)
    return np.where(codes == coding.classes.index(coding.sign_names[1]), 1, -1) * (codes >= 0)


def _is_read(column: Column) -> bool:
    return column.role not in ("label", "dropped")


def _labels(table: Table, columns: Mapping[int, Column]) -> tuple[int, Categories]:
    j = next(j for j, column in columns.items() if column.role == "label")
    return j, read_labels(table, j, verbatim=columns[j].verbatim)


def _values(table: Table, j: int, column: Column, *, settled: bool) -> Numbers | Categories:
    if column.role == "text":
        return read_categories(table, j, verbatim=column.verbatim)
    return read_numbers(table, j) if settled or column.role == "weight" else read_feature(table, j)


def _select(
    table: Table,
    label: int,
    labels: Categories,
    values: dict[int, Numbers | Categories],
    classes: list[str] | None,
    *,
    drop_missing: bool,
) -> _Reading:
    wanted = np.ones(table.n, bool)
    if classes is not None:
        wanted = (labels.among(classes) >= 0) | labels.missing
    if not wanted.any():
        raise InputError(
            f"No row of {table.source} has one of the model's classes. Check the file."
        )
    rows = complete_rows(table, values | {label: labels}, wanted, drop_missing=drop_missing)
    return _Reading(table, label, labels, values, wanted, rows)


def _classes(reading: _Reading) -> tuple[str, ...]:
    classes = in_order(reading.labels.present(reading.rows))
    if len(classes) < 2:
        raise InputError(
            f"In {reading.table.source}, {reading.table.title(reading.label)} is "
            f"{quoted(classes[0])} in every row kept, but an SVM needs two classes. "
            "Add rows of another class, or name the right column with --label."
        )
    return classes


def _indices(table: Table, n_features: int | None) -> tuple[int, int]:
    """Return the range of LIBSVM indices, which starts at 1 unless the file uses 0."""
    low = int(table.sparse.indices.min(initial=1))
    if n_features is None:
        return low, max(int(table.sparse.shape[1]) - 1, low)
    if not isinstance(n_features, int | np.integer) or n_features < 1:
        raise InputError(f"--n-features is {quoted(n_features)}, but it must be 1 or more.")
    limits.check_limit(n_features, limits.MAX_INDEX, "features in --n-features", "Ask for fewer.")
    return low, low + int(n_features) - 1


def _features(
    table: Table,
    columns: Mapping[int, Column],
    values: Mapping[int, Numbers | Categories],
    rows: Mask,
    coding: Coding,
) -> Any:
    if coding.indices:
        return sparse_features(table, coding.indices, rows)
    return dense_features(table, columns, values, rows)


def _dataset(reading: _Reading, columns: Mapping[int, Column], coding: Coding) -> Dataset:
    table, rows = reading.table, reading.rows
    codes = known_codes(table, reading.label, reading.labels, coding.classes, rows)
    weights = None
    for j, values in reading.values.items():
        if columns[j].role == "weight" and isinstance(values, Numbers):
            weights = read_weights(table, j, values, rows)
    return Dataset(
        _features(table, columns, reading.values, rows, coding),
        labels_for(codes, coding),
        weights,
        coding,
        np.flatnonzero(rows),
        table.source,
        "the first number of each line" if coding.indices else table.title(reading.label),
        (*table.notes, *_notes(reading, columns)),
    )


def _notes(reading: _Reading, columns: Mapping[int, Column]) -> Iterator[str]:
    table = reading.table
    if table.notation.decimal == ",":
        yield "The decimal mark is a comma."
    used = table.used
    if empty := sorted(set(range(used[0], used[-1])) - set(used)):
        yield f"Skipped the empty column {listed([str(j + 1) for j in empty])}."
    if others := int((~reading.wanted).sum()):
        yield f"Left out {counted(others, 'row')} of other classes."
    if incomplete := int((reading.wanted & ~reading.rows).sum()):
        yield f"Left out {counted(incomplete, 'row')} with gaps."
    for j, values in reading.values.items():
        if columns[j].role != "weight" and table.n >= FEWEST_COUNTED_ROWS and _is_id(values):
            yield f"Note that {table.title(j)} is a feature but looks like an id (see --drop)."


def _is_id(values: Numbers | Categories) -> bool:
    if isinstance(values, Categories):
        return len(values.levels) == len(values.codes)
    start = values.values[0].as_py()
    if values.missing is not None or start not in (0, 1) or values.values[1].as_py() != start + 1:
        return False
    return np.array_equal(
        to_numpy(values.values, np.float64), start + np.arange(len(values.values))
    )
