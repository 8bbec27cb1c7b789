"""Which column is the label, which the weight, and which are features."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from msgspec import UNSET

from svmqp.errors import InputError
from svmqp.io import clues
from svmqp.io.coding import Column, Role
from svmqp.io.names import NameFinder, fold
from svmqp.io.refusals import Refusal, for_each
from svmqp.io.table import RawTable
from svmqp.render import quoted

# The role of the label column under each task.
TASKS: dict[str, Role | None] = {
    "classification": "label",
    "binary": "label",
    "regression": "target",
    "one_class": None,
}
# A column by its name, by its number from 1, or by its number from the end if negative.
Key = str | int


@dataclass(frozen=True)
class Choices:
    """The options of `load` that give columns and classes their meaning."""

    task: str
    label: Key | None
    positive: object
    classes: Sequence[object]
    drop: Sequence[Key]
    keep: Sequence[Key]
    weight: Key | None
    categorical: Sequence[Key]
    standardize: bool
    drop_missing: bool
    n_features: int | None
    precomputed: bool

    def __post_init__(self) -> None:
        if self.task not in TASKS:
            raise InputError(f"task is {quoted(self.task)}, but must be one of {', '.join(TASKS)}.")
        unused = {"regression": "positive classes", "one_class": "label positive classes"}
        for option in self.given(*unused.get(self.task, "").split()):
            raise InputError(f"--{option} does not apply to the task {self.task}. Leave it out.")
        if self.precomputed and self.standardize:
            raise InputError("Standardised kernel values are no kernel. Leave --standardize out.")

    def given(self, *options: str) -> list[str]:
        """Return those of `options` that the user gave."""
        values = {option: getattr(self, option) for option in options}
        return [k for k, v in values.items() if v is not None and (not isinstance(v, list) or v)]


def assign_roles(table: RawTable, choices: Choices) -> dict[int, Column]:
    """Return the columns by position, leaving out those with neither a name nor a value.

    A feature that is not declared categorical is a "number" until its cells have been read.
    """
    _check_format(table, choices)
    roles = _chosen_roles(table, choices)
    declared = set(_find(table, choices.categorical, "--categorical"))
    wanted = declared | set(_find(table, choices.keep, "--keep"))
    free = [j for j in table.used if j not in roles and j not in table.spare - wanted]
    whys = {j: why for j in free if j not in wanted and (why := _why_drop(table, j, choices))}
    free = [j for j in free if j not in whys]
    if choices.label is None and (role := TASKS[choices.task]):
        offered = [j for j in table.labels if j not in roles]
        roles[_only_label(table, offered) if offered else _last(table, free, choices)] = role
    free = [j for j in free if j not in roles and table.sparse is None]
    if table.sparse is None and not free:
        raise InputError(
            f"No column of {table.source} is left as a feature beside the label. Drop fewer, "
            "--keep one that was taken for an id, or pass --separator if they were not told apart."
        )
    if not choices.precomputed:
        for_each(lambda j: _ask(table, j, choices), sorted(set(free) - wanted))
    verbatim = declared | table.categorical
    roles |= {j: "text" if j in verbatim else "number" for j in free}
    return {
        j: Column(table.names[j], roles.get(j, "dropped"), (), j in verbatim, whys.get(j, UNSET))
        for j in sorted({*table.used, *roles})
    }


def _check_format(table: RawTable, choices: Choices) -> None:
    if table.sparse is None and choices.n_features is not None:
        raise InputError(f"--n-features is for LIBSVM text, but {table.source} is a table.")
    for option in choices.given("label", "weight", "drop", "keep", "categorical"):
        if table.sparse is not None:
            raise InputError(
                f"--{option} names a column, but {table.source} holds only labels and sparse "
                "features. Leave the option out."
            )


def _chosen_roles(table: RawTable, choices: Choices) -> dict[int, Role]:
    roles: dict[int, Role] = {}
    named_by: dict[int, str] = {}
    options: list[tuple[str, Role, Sequence[Key | None]]] = [
        ("--label", TASKS[choices.task] or "label", [choices.label]),
        ("--weight", "weight", [choices.weight]),
        ("--drop", "dropped", choices.drop),
    ]
    for option, role, keys in options:
        for j in _find(table, [key for key in keys if key is not None], option):
            if named_by.setdefault(j, option) != option:
                raise InputError(
                    f"Both {named_by[j]} and {option} name {table.title(j)}. Keep one."
                )
            roles[j] = role
    if table.weight is not None and choices.weight is None:
        roles.setdefault(table.weight, "weight")
    return roles


def _find(table: RawTable, keys: Sequence[Key], option: str) -> list[int]:
    """Return the positions of columns. A key that is no column may list several, with commas."""
    names, d = NameFinder(table.names if keys else ()), len(table.columns)
    found = []
    for key in map(str, keys):
        if (j := names.find(key)) is not None:
            found.append(j)
        elif re.fullmatch(r"\s*-?[0-9]{1,9}\s*", key) and 0 < abs(int(key)) <= d:
            found.append(int(key) - 1 if int(key) > 0 else d + int(key))
        elif "," in key and option not in ("--label", "--weight"):
            found += _find(table, key.split(","), option)
        else:
            has = table.listed_names() if table.header else "no header"
            raise InputError(
                f"{option} names {quoted(key)}, which is no column of {table.source}. "
                f"It has {has}. Give a name, or a number from 1 to {d:,}."
            )
    return found


def _why_drop(table: RawTable, j: int, choices: Choices) -> Literal["an id", "empty"] | None:
    """An empty label is a fault of the file, and must not pass its role to the column before."""
    if choices.label is None and TASKS[choices.task] and clues.is_label_name(table, j):
        return None
    return "empty" if clues.is_empty(table, j) else "an id" if clues.is_id(table, j) else None


def _ask(table: RawTable, j: int, choices: Choices) -> None:
    clues.ask_if_id(table, j)
    if choices.task == "one_class" and clues.named_labels(table, [j]):
        raise Refusal(
            f"In {table.source}, {table.title(j)} is named like a label, but one class has none. "
            "Leave it out with --drop, or make it a feature with --keep.",
            drop=[table.key(j)],
        )


def _last(table: RawTable, free: list[int], choices: Choices) -> int:
    """Return the last free column, unless its values or another's name speak against it."""
    if not free:
        raise InputError(f"No column of {table.source} is left as the label. Pass --label.")
    *others, last = free
    if len(others) > 1 and not choices.drop_missing and not clues.is_label_name(table, last):
        clues.ask_if_remarks(table, last)
    if fold(table.names[last]) not in clues.LABEL_NAMES:
        _only_label(table, [*(j for j in clues.named_labels(table, free) if j != last), last])
    if others and choices.task != "regression" and not choices.given("positive", "classes"):
        clues.ask_if_measurement(table, last, others)
    return last


def _only_label(table: RawTable, candidates: list[int]) -> int:
    if len(candidates) > 1:
        raise Refusal(
            f"The label of {table.source} could be {table.title(candidates[0])} or the last, "
            f"{table.title(candidates[-1])}. Name it with --label.",
            label=table.key(candidates[0]),
        )
    return candidates[0]
