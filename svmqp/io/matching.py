"""Find the training file's columns in another file: by name, or else by position."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from svmqp.errors import InputError
from svmqp.io.coding import Coding, Column, Role
from svmqp.io.columns import read_categories
from svmqp.io.names import NameFinder
from svmqp.io.numerals import Notation, is_gap
from svmqp.io.table import RawTable
from svmqp.render import counted, listed, quoted

FEATURES: tuple[Role, ...] = ("number", "text")
# A new file may leave out the columns of any of these roles.
OPTIONAL: dict[Role, str] = {
    "label": "the label",
    "target": "the label",
    "weight": "the weight",
    "dropped": "the dropped columns",
}
# Layouts are told apart by this many rows, which is within the limit on distinct values.
SAMPLE_ROWS = 1000
# People put these in place of a label that they do not know, whatever the classes are.
PLACEHOLDERS = ("-1", "0", "1")

Placed = dict[int, Column]


def match_columns(table: RawTable, coding: Coding, roles: Sequence[Role]) -> Placed:
    """Return the training file's columns that have `roles`, by their positions in `table`."""
    if (table.sparse is None) != (coding.indices is None):
        kinds = ["a table", "LIBSVM text"][:: 1 if table.sparse is None else -1]
        raise InputError(
            f"The model was trained on {kinds[1]}, but {table.source} is {kinds[0]}. "
            "Save the new rows in the form of the training file."
        )
    if table.header is None or not coding.named:
        return _by_position(table, coding, roles)
    return _by_name(table, [column for column in coding.columns if column.role in roles])


def label_position(table: RawTable, coding: Coding) -> int | None:
    """Return where the label is, if that leaves the features where they were found without it."""
    try:
        columns = match_columns(table, coding, [*FEATURES, "label", "target"])
    except InputError:
        return None
    j = next(j for j, column in columns.items() if column.name == coding.label)
    del columns[j]
    return j if columns == match_columns(table, coding, FEATURES) else None


def _by_name(table: RawTable, needed: list[Column]) -> Placed:
    names, found = NameFinder(table.names), {}
    for column in needed:
        if (j := names.find(column.name)) is None or j in found:
            raise InputError(
                f"The model needs a column {quoted(column.name)}, but {table.source} has "
                f"{table.listed_names()}. Add it, or pass --no-header to match columns by position."
            )
        found[j] = column
    return found


def _by_position(table: RawTable, coding: Coding, roles: Sequence[Role]) -> Placed:
    """Go by the number of columns and, where that leaves a doubt, by what the cells rule out."""

    def agreed(layouts: list[Placed]) -> Placed | None:
        found = [{j: c for j, c in layout.items() if c.role in roles} for layout in layouts]
        return found[0] if found and all(each == found[0] for each in found) else None

    width, layouts = counted(len(table.used), "column"), _layouts(table, coding, roles)
    if not layouts:
        needed = sum(column.role in roles for column in coding.columns)
        raise InputError(
            f"There are {width} in {table.source}, but the training file had "
            f"{len(coding.columns):,}, of which {needed:,} are needed. Give the same columns."
        )
    if (found := agreed(layouts)) is not None:
        return found
    sample = replace(table, columns=[cells[:SAMPLE_ROWS] for cells in table.columns])
    fitting = [
        layout
        for layout in layouts
        if all(_could_be(sample, j, column, coding) for j, column in layout.items())
    ]
    if (found := agreed(fitting)) is not None:
        return found
    raise InputError(
        f"The {width} of {table.source} are matched by position, and could be "
        f"{', or '.join(map(_described, fitting or layouts))}. The cells fit "
        f"{'each' if fitting else 'none'} of these. Give all {len(coding.columns):,} columns of "
        "the training file, or only the features."
    )


def _layouts(table: RawTable, coding: Coding, roles: Sequence[Role]) -> list[Placed]:
    """Return each way in which leaving out optional roles gives the table's number of columns."""
    spare = [role for role in OPTIONAL if role not in roles and coding.names(role)]
    orders = (
        [column for column in coding.columns if column.role not in absent]
        for count in range(len(spare) + 1)
        for absent in combinations(spare, count)
    )
    used = table.used
    return [dict(zip(used, order, strict=True)) for order in orders if len(order) == len(used)]


def _could_be(table: RawTable, j: int, column: Column, coding: Coding) -> bool:
    """Tell whether any cell suits the role. One wrong cell is a slip, and rules nothing out."""
    if column.role == "dropped":
        return True
    try:
        levels = read_categories(table, j, verbatim=True).levels
    except InputError:
        return True
    values = [level for level in levels if not is_gap(level)]
    if column.role == "text":
        known = NameFinder(column.levels)
        suits = [known.find(value) is not None for value in values]
    elif column.role == "label":
        # A class that training did not have is allowed, so only the kind of value counts.
        kinds = set(map(_kind, coding.classes))
        suits = [_kind(value) in kinds or value in PLACEHOLDERS for value in values]
    else:
        suits = [_kind(value) != "word" or value in ("True", "False") for value in values]
    return any(suits) or not values


def _kind(level: str) -> str:
    value = Notation().value(level)
    return "word" if value is None else "whole" if value.is_integer() else "fraction"


def _described(layout: Placed) -> str:
    parts = (OPTIONAL.get(column.role, "the features") for column in layout.values())
    return listed(list(dict.fromkeys(parts)))
