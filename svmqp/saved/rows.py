"""New rows from a file, with their labels if it has them."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.coding import Coding, Column
from svmqp.io.columns import read_categories
from svmqp.io.dialect import Dialect
from svmqp.io.encode import encode_features
from svmqp.io.formats.detect import read_table
from svmqp.io.levels import in_order, level_name
from svmqp.io.numerals import Notation
from svmqp.io.roles import match_columns
from svmqp.io.table import Table
from svmqp.saved.record import Record


@dataclass(frozen=True, eq=False)
class LabelledRows:
    """Coded rows, and for each row of the file whether X holds it.

    `signs` has an entry for each row of X: ±1, or 0 if its label is missing or not a known class.
    It is None if the file has no labels that can be read, and `note` may then say why.
    """

    X: Matrix
    kept: Vector
    signs: Vector | None
    note: str = ""


def plain_coding(record: Record) -> Coding:
    """Return the coding of a table that holds a model's features as they are, and then a label."""
    names, d = record.training.feature_names, record.hyperplane.d
    limits.check_limit(d, limits.MAX_COLUMNS, "columns", "Pass X as a sparse matrix, in Python.")
    negative, positive = (level_name(label, Notation()) for label in record.training.classes)
    features = [Column(name, "number") for name in names or (f"x{j + 1}" for j in range(d))]
    label = Column("label" + "_" * ("label" in (names or ())), "label", verbatim=True)
    return Coding((*features, label), in_order([negative, positive]), positive, named=bool(names))


def read_rows(source: Any, coding: Coding, dialect: Dialect, *, drop_missing: bool) -> LabelledRows:
    """Read a file once, since it may be standard input. Its labels never stop a prediction."""
    header = coding.named if dialect.header is None else dialect.header
    table = read_table(source, replace(dialect, header=header))
    table = table if header else replace(table, header=None)
    X, kept = encode_features(table, coding, drop_missing=drop_missing)
    if (j := _label_position(table, coding)) is None:
        return LabelledRows(X, kept, None)
    verbatim = any(each.verbatim for each in coding.columns if each.role == "label")
    try:
        codes = read_categories(table, j, verbatim=verbatim).among(coding.classes)[kept]
    except InputError as error:
        return LabelledRows(X, kept, None, f"The accuracy is not known. {error}")
    positive = coding.classes.index(coding.sign_names[1])
    return LabelledRows(X, kept, np.where(codes == positive, 1, -1) * (codes >= 0))


def _label_position(table: Table, coding: Coding) -> int | None:
    """Matched by position, a label must leave the features where they were found without it."""
    try:
        columns = match_columns(table, coding, ["number", "text", "label"])
    except InputError:
        return None
    j = next(j for j, column in columns.items() if column.role == "label")
    del columns[j]
    return j if columns == match_columns(table, coding, ["number", "text"]) else None
