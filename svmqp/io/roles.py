"""Which column is the label, which the weight, and which are features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io.arrays import matches
from svmqp.io.coding import Column, Role
from svmqp.io.names import Names, fold
from svmqp.io.table import Table

LABEL_NAMES = {"label", "labels", "class", "target", "y"}
# A column by its name, by its number from 1, or by its number from the end if negative.
Key = str | int


@dataclass(frozen=True)
class Choices:
    """The options of `load` that give columns and classes their meaning."""

    label: Key | None
    positive: object
    classes: Sequence[object] | None
    drop: Sequence[Key]
    weight: Key | None
    categorical: Sequence[Key]
    standardize: bool
    drop_missing: bool
    n_features: int | None


def assign_roles(table: Table, choices: Choices) -> dict[int, Column]:
    """Return the columns by position, leaving out those with neither a name nor a value.

    A feature that is not declared categorical is a "number" until its cells have been read.
    """
    _check_format(table, choices)
    kept = table.used
    chosen = _chosen_roles(table, choices)
    if table.weight is not None and choices.weight is None:
        chosen.setdefault(table.weight, "weight")
    verbatim = set(_find(table, choices.categorical, "--categorical")) | table.categorical
    spare = table.spare | ({0} if 0 not in verbatim and _is_row_names(table) else set())
    free = [j for j in kept if j not in chosen and j not in spare]
    if choices.label is None:
        offered = [j for j in table.labels if j not in chosen]
        chosen[_only_label(table, offered or _likely_labels(table, free))] = "label"
    columns = {}
    for j in sorted({*kept, *chosen}):
        default: Role = "dropped" if j in spare else "text" if j in verbatim else "number"
        columns[j] = Column(table.names[j], chosen.get(j, default), verbatim=j in verbatim)
    if table.sparse is None and not set(free) - set(chosen):
        raise InputError(
            f"No column of {table.source} is left as a feature beside the label. "
            "Drop fewer, or pass --separator if the columns were not told apart."
        )
    return columns


def _check_format(table: Table, choices: Choices) -> None:
    if table.sparse is None and choices.n_features is not None:
        raise InputError(f"--n-features is for LIBSVM text, but {table.source} is a table.")
    for option in ("label", "weight", "drop", "categorical"):
        if table.sparse is not None and getattr(choices, option) not in (None, ()):
            raise InputError(
                f"--{option} names a column, but {table.source} is LIBSVM text, whose label is "
                "the first number of each line. Leave the option out."
            )


def _chosen_roles(table: Table, choices: Choices) -> dict[int, Role]:
    options: list[tuple[Role, str, Sequence[Key]]] = [
        ("label", "--label", [] if choices.label is None else [choices.label]),
        ("weight", "--weight", [] if choices.weight is None else [choices.weight]),
        ("dropped", "--drop", choices.drop),
    ]
    roles: dict[int, Role] = {}
    for role, option, keys in options:
        for j in _find(table, keys, option):
            if roles.setdefault(j, role) != role:
                raise InputError(f"Both --{roles[j]} and {option} name {table.title(j)}. Keep one.")
    return roles


def _find(table: Table, keys: Sequence[Key], option: str) -> list[int]:
    """Return the positions of columns. A key that is no column may list several, with commas."""
    names, d = Names(table.names), len(table.columns)
    found = []
    for key in map(str, keys):
        if (j := names.find(key)) is not None:
            found.append(j)
        elif re.fullmatch(r"\s*-?[0-9]{1,9}\s*", key) and 0 < abs(int(key)) <= d:
            found.append(int(key) - 1 if int(key) > 0 else d + int(key))
        elif "," in key and option in ("--drop", "--categorical"):
            found += _find(table, key.split(","), option)
        else:
            has = table.listed_names() if table.header else "no header"
            raise InputError(
                f"{option} names {quoted(key)}, which is no column of {table.source}. "
                f"It has {has}. Give a name, or a number from 1 to {d:,}."
            )
    return found


def _is_row_names(table: Table) -> bool:
    """Return whether the first column is an index as pandas and R save it: unnamed and unique."""
    if not table.header or len(table.header) < 3:
        return False
    if table.header[0] not in ("", "Unnamed: 0") or not all(table.header[1:]):
        return False
    cells = table.columns[0]
    if pa.types.is_nested(cells.type) or len(pc.unique(cells)) < table.n:
        return False
    return not np.any(matches(cells.cast(pa.large_string()), r"\s*[-+]?[0-9]*[.,][0-9].*"))


def _likely_labels(table: Table, free: list[int]) -> list[int]:
    """Return the last free column, and any other whose name gives it a better claim."""
    if free and fold(table.names[free[-1]]) in LABEL_NAMES:
        return free[-1:]
    return [j for j in free[:-1] if _is_named_as_label(table, j)] + free[-1:]


def _only_label(table: Table, candidates: list[int]) -> int:
    if not candidates:
        raise InputError(f"No column of {table.source} is left as the label. Pass --label.")
    if len(candidates) > 1:
        raise InputError(
            f"The label of {table.source} could be {table.title(candidates[0])} or the last, "
            f"{table.title(candidates[-1])}. Name it with --label."
        )
    return candidates[0]


def _is_named_as_label(table: Table, j: int) -> bool:
    name, cells = fold(table.names[j]), table.columns[j]
    if name != "y":
        return name in LABEL_NAMES
    # y is as often a coordinate, which then follows x.
    beside_x = j > 0 and fold(table.names[j - 1]) == "x"
    return not beside_x and not pa.types.is_nested(cells.type) and len(pc.unique(cells)) == 2
