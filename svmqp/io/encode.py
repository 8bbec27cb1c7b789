"""From a table to a data set: with a coding made for it, or with one made before."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from msgspec import UNSET
from msgspec.structs import replace
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io import clues, limits, matrix, rows
from svmqp.io.arrays import Mask, to_numpy
from svmqp.io.coding import Coding, Column, too_many_classes
from svmqp.io.columns import Categories, Numbers, read_categories, read_feature, read_numbers
from svmqp.io.dataset import Dataset
from svmqp.io.dialect import Dialect
from svmqp.io.labels import find_class, find_classes, labels_for, read_labels
from svmqp.io.levels import in_order
from svmqp.io.matching import FEATURES, label_position, match_columns
from svmqp.io.refusals import Refusal, for_each
from svmqp.io.roles import Choices, assign_roles
from svmqp.io.table import RawTable
from svmqp.render import counted, listed, quoted

Values = dict[int, Numbers | Categories]


@dataclass(frozen=True)
class _Reading:
    """A table's columns once read. `kept` are the rows of `wanted` classes that have no gap."""

    table: RawTable
    columns: dict[int, Column]
    values: Values
    wanted: Mask
    kept: Mask


def encode_new(table: RawTable, choices: Choices, dialect: Dialect) -> Dataset:
    """Work out a coding from the cells and the user's choices, and apply it."""
    columns = assign_roles(table, choices)
    rows.refuse_named_total(table)
    values = _read(table, columns, None)
    features = [j for j, column in columns.items() if column.role in FEATURES]
    wanted = np.ones(table.n, bool)
    if labels := _labels(columns, values):
        if table.header is None and dialect.header is None and table.sparse is None:
            rows.refuse_header_as_data(table, labels)
        if choices.classes:
            wanted = _of_classes(table, labels, find_classes(labels.levels, choices.classes))
    rows.refuse_summed_total(table, values)
    kept = rows.complete_rows(
        table, values, wanted, drop_missing=choices.drop_missing, features=set(features)
    )
    for j in features:
        if isinstance(read := values[j], Categories):
            columns[j] = replace(columns[j], role="text", levels=in_order(read.present(kept)))
    reading = _Reading(table, columns, values, wanted, kept)
    classes, positive = _classes(reading, labels, choices) if labels else (), choices.positive
    coding = Coding(
        tuple(columns.values()),
        classes,
        None if positive is None else find_class(classes, positive, "--positive"),
        named=any(map(table.is_named, features)),
        other_classes_dropped=bool(choices.classes),
        drop_missing=bool(choices.drop_missing),
        indices=None if table.sparse is None else _indices(table, choices.n_features),
        dialect=dialect,
        serials=(matrix.serial_numbers(table, kept) if choices.precomputed else ()) or UNSET,
    )
    return _dataset(reading, coding, standardize=choices.standardize)


def encode_again(table: RawTable, coding: Coding) -> Dataset:
    """Apply a coding to a table that has all the columns that it reads."""
    columns = match_columns(table, coding, [*FEATURES, "label", "target", "weight"])
    values, wanted = _read(table, columns, coding), np.ones(table.n, bool)
    if (labels := _labels(columns, values)) and coding.other_classes_dropped:
        wanted = _of_classes(table, labels, list(coding.classes))
    kept = rows.complete_rows(table, values, wanted, drop_missing=coding.drop_missing)
    return _dataset(_Reading(table, columns, values, wanted, kept), coding)


def encode_features(
    table: RawTable, coding: Coding, *, drop_missing: bool, unseen: bool
) -> tuple[Any, Mask]:
    """Apply a coding to the features alone. Return X, and which rows it holds."""
    columns = match_columns(table, coding, FEATURES)
    values, wanted = _read(table, columns, coding), np.ones(table.n, bool)
    kept = rows.complete_rows(table, values, wanted, drop_missing=drop_missing)
    X = _features(_Reading(table, columns, values, wanted, kept), coding, unseen=unseen)
    matrix.standardize(X, coding, table.source)
    return X, kept


def encode_signs(table: RawTable, coding: Coding) -> NDArray[Any] | None:
    """Return each row's label as ±1, or as 0 if it is missing or unknown. None if there is none."""
    if not coding.is_binary or (j := label_position(table, coding)) is None:
        return None
    verbatim = any(column.verbatim for column in coding.columns if column.role == "label")
    codes = read_categories(table, j, verbatim=verbatim, known=coding.classes).among(coding.classes)
    return np.where(codes == coding.classes.index(coding.sign_names[1]), 1, -1) * (codes >= 0)


def encode_targets(table: RawTable, coding: Coding) -> NDArray[Any] | None:
    """Return each row's target, or NaN if it is missing. None if there is none."""
    if not coding.names("target") or (j := label_position(table, coding)) is None:
        return None
    return to_numpy(read_numbers(table, j).values.fill_null(np.nan), np.float64)


def _read(table: RawTable, columns: dict[int, Column], coding: Coding | None) -> Values:
    """Read every column that is not dropped. Without a coding, the cells decide its kind."""

    def read(j: int) -> Numbers | Categories:
        column, known = columns[j], coding.classes if coding else ()
        try:
            if column.role == "label":
                return read_labels(table, j, verbatim=column.verbatim, known=known)
            if column.role == "text":
                return read_categories(table, j, verbatim=column.verbatim, known=column.levels)
            undecided = column.role == "number" and coding is None
            return read_feature(table, j) if undecided else read_numbers(table, j)
        except Refusal as refusal:
            if column.role not in FEATURES:  # Only a feature can be done without.
                refusal.fix.pop("drop", None)
            raise

    return for_each(read, [j for j, column in columns.items() if column.role != "dropped"])


def _labels(columns: dict[int, Column], values: Values) -> Categories | None:
    found = (v for j, v in values.items() if columns[j].role == "label")
    return next((v for v in found if isinstance(v, Categories)), None)


def _of_classes(table: RawTable, labels: Categories, classes: list[str]) -> Mask:
    if not (wanted := (labels.among(classes) >= 0) | labels.missing).any():
        raise InputError(f"No row of {table.source} has one of the model's classes. Check it.")
    return wanted


def _classes(reading: _Reading, labels: Categories, choices: Choices) -> tuple[str, ...]:
    table, classes = reading.table, in_order(labels.present(reading.kept))
    others = [j for j, column in reading.columns.items() if column.role in FEATURES]
    label = next(j for j, column in reading.columns.items() if column.role == "label")
    rivals = [] if choices.label is not None or clues.is_label_name(table, label) else others
    if len(classes) < 2:
        raise Refusal(
            f"In {table.source}, {table.title(label)} is {quoted(classes[0])} in every row kept, "
            "but an SVM needs two classes. Add rows of another class, or name the right column "
            f"with --label.{clues.with_two_values(table, others)}",
            **({"drop": [table.key(label)]} if rivals[1:] and len(labels.levels) == 1 else {}),
        )
    if len(classes) == 2 or choices.task != "binary" or choices.positive is not None:
        return classes
    pair = [labels.levels[k] for k in np.argsort(-labels.counts(reading.kept), stable=True)[:2]]
    fix: dict[str, Any] = {"classes": pair}
    if choices.classes or "," in "".join(pair):
        fix = {"positive": pair[0]}
    elif rivals and table.header and clues.leads_as_label(table, rivals[0]):
        fix = {"label": table.key(rivals[0])}
    message = too_many_classes(table.title(label) if others else "column", classes)
    printable = "".join(pair).isprintable()
    raise Refusal(message + clues.with_two_values(table, rivals), **(fix if printable else {}))


def _indices(table: RawTable, n_features: int | None) -> tuple[Any, int]:
    """Return the range of LIBSVM indices, which starts at 1 unless the file uses 0."""
    low = int(table.sparse.indices.min(initial=1))
    if n_features is None:
        return low, max(int(table.sparse.shape[1]) - 1, low)
    if not isinstance(n_features, int | np.integer) or n_features < 1:
        raise InputError(f"--n-features is {quoted(n_features)}, but it must be 1 or more.")
    limits.check_limit(n_features, limits.MAX_INDEX, "features in --n-features", "Ask for fewer.")
    return low, low + int(n_features) - 1


def _features(reading: _Reading, coding: Coding, *, unseen: bool = False) -> Any:
    if coding.indices:
        return matrix.sparse_features(reading.table, coding, reading.kept, unseen=unseen)
    return matrix.dense_features(reading.table, reading.columns, reading.values, reading.kept)


def _dataset(reading: _Reading, coding: Coding, *, standardize: bool = False) -> Dataset:
    table, kept = reading.table, reading.kept
    y, weights, title = None, None, ""
    for j, values in reading.values.items():
        role = reading.columns[j].role
        if role == "label" and isinstance(values, Categories):
            y = labels_for(matrix.known_codes(table, j, values, coding.classes, kept), coding)
        elif role == "target" and isinstance(values, Numbers):
            y = to_numpy(values.values, np.float64)[kept]
        elif role == "weight" and isinstance(values, Numbers):
            weights = rows.read_weights(table, j, values, kept)
        if role in ("label", "target"):
            numbered = coding.indices and not table.header
            title = "the first number of each line" if numbered else table.title(j)
    X = _features(reading, coding)
    if standardize:
        center, scale = matrix.find_scaling(X, coding, weights)
        coding = replace(coding, center=center, scale=scale)
    matrix.standardize(X, coding, table.source)
    notes = (*table.notes, *_what_was_left_out(reading, coding), *_what_was_coded(reading, coding))
    return Dataset(X, y, weights, coding, np.flatnonzero(kept), table.source, title, notes)


def _what_was_left_out(reading: _Reading, coding: Coding) -> Iterator[str]:
    table, used = reading.table, reading.table.used
    if empty := sorted(set(range(used[0], used[-1])) - set(used)):
        yield f"Skipped the empty column {listed([str(j + 1) for j in empty])}."
    if others := int((~reading.wanted).sum()):
        yield f"Left out {counted(others, 'row')} of other classes."
    if incomplete := int((reading.wanted & ~reading.kept).sum()):
        yield f"Left out {counted(incomplete, 'row')} with gaps."
    for why, remedy in (("an id", " (see --keep)"), ("empty", "")):
        if names := [quoted(column.name) for column in coding.columns if column.why == why]:
            yield f"Left out {listed(names, most=5)} as {why}{remedy}."
    for j, column in reading.columns.items():
        if column.role == "number" and clues.counts_rows(table, j):
            yield f"Note that {table.title(j)} is a feature but looks like an id (see --drop)."


def _what_was_coded(reading: _Reading, coding: Coding) -> Iterator[str]:
    if reading.table.notation.decimal == ",":
        yield "The decimal mark is a comma."
    aliases = [v.aliases for v in reading.values.values() if isinstance(v, Categories)]
    dropped = [c.name for c in coding.columns if c.role == "dropped" and c.why is UNSET]
    texts = [f"{quoted(c.name)} ({len(c.levels):,})" for c in coding.columns if c.levels]
    for verb, names in (
        ("Read", [f"{quoted(a)} as {quoted(b)}" for each in aliases for a, b in each.items()]),
        ("Weighted by", list(map(quoted, coding.names("weight")))),
        ("Dropped", [] if coding.indices else list(map(quoted, dropped))),
        ("One-hot coded", texts),
    ):
        if names:
            yield f"{verb} {listed(names, most=5)}."
    if coding.serials:
        yield "Index 0 holds the rows' serial numbers."
    elif coding.indices and coding.indices[0] == 0:
        yield "The indices start at 0."
    if coding.scale is not None:
        yield "Scaled to unit variance, not centred." if coding.indices else "Standardised."
