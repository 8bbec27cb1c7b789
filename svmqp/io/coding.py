"""The record of how a file became X and y, from which other files are coded the same way."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from sys import float_info
from typing import Any, Literal, Self, get_args

from svmqp.display import listed, quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.dialect import Dialect
from svmqp.io.levels import in_order

Role = Literal["number", "text", "label", "weight", "dropped"]


@dataclass(frozen=True)
class Column:
    """A column of the training file.

    A "text" column gives one feature for each of its `levels`. If it is `verbatim`, or if the label
    is, then NA among words is a value and not a gap.
    """

    name: str
    role: Role
    levels: tuple[str, ...] = ()
    verbatim: bool = False

    @property
    def features(self) -> list[str]:
        """The names of the columns of X that this one gives."""
        return [self.name] if self.role == "number" else [f"{self.name}={v}" for v in self.levels]


@dataclass(frozen=True)
class Coding:
    """How the columns of a file become X, y and weights.

    Attributes
    ----------
    columns : tuple of Column
        All of the file's columns, in order. LIBSVM text has only its label.
    classes : tuple of str
        The labels of the rows kept, in sorted order.
    positive : str, optional
        The +1 class, if the user chose it.
    named : bool
        Whether the file names its columns.
    other_classes_dropped, drop_missing : bool
        Whether rows of other classes, and rows with a gap, are left out rather than refused.
    indices : (int, int), optional
        The first and the last index of LIBSVM text.
    center, scale : tuple of float, optional
        Each feature x becomes (x − center) / scale. Sparse features have no center.
    dialect : Dialect
        What the user said about how the file is written.

    Examples
    --------
    >>> coding = Coding((Column("age", "number"), Column("ill", "label")), ("no", "yes"))
    >>> Coding.from_json(coding.to_json()) == coding, coding.label, coding.sign_names
    (True, 'ill', ('no', 'yes'))
    """

    columns: tuple[Column, ...]
    classes: tuple[str, ...]
    positive: str | None = None
    named: bool = True
    other_classes_dropped: bool = False
    drop_missing: bool = False
    indices: tuple[int, int] | None = None
    center: tuple[float, ...] | None = None
    scale: tuple[float, ...] | None = None
    dialect: Dialect = Dialect()  # noqa: RUF009 (it is frozen)

    def names(self, role: Role) -> list[str]:
        """Return the names of the columns that have `role`."""
        return [column.name for column in self.columns if column.role == role]

    @property
    def label(self) -> str:
        """The name of the label column."""
        return self.names("label")[0]

    @property
    def n_features(self) -> int:
        """The number of columns of X."""
        if self.indices:
            return self.indices[1] - self.indices[0] + 1
        return sum(len(column.features) for column in self.columns)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the columns of X, or None if they are the file's unnamed columns."""
        if not self.named and not self.names("text") and not self.names("dropped"):
            return None
        return tuple(name for column in self.columns for name in column.features)

    @property
    def is_binary(self) -> bool:
        """Whether there is a +1 class and a −1 class."""
        return len(self.classes) == 2 or self.positive is not None

    @property
    def sign_names(self) -> tuple[str, str]:
        """The names of the −1 class and of the +1 class."""
        if not self.is_binary:
            column = f"column {quoted(self.label)}" if self.named else "column"
            raise InputError(
                f"The label {column} has {len(self.classes):,} classes "
                f"({listed([quoted(name) for name in self.classes])}), but an SVM separates two. "
                "Choose a pair with --classes A,B, one against the rest with --positive A, or "
                "another column with --label (in Python: classes=, positive=, label=)."
            )
        positive = self.positive or self.classes[1]
        rest = [name for name in self.classes if name != positive]
        return rest[0] if len(rest) == 1 else f"not {positive}", positive

    def to_json(self) -> dict[str, Any]:
        """Return the record as dicts, lists, strings and numbers, ready for `json.dump`."""
        return dict(_with_lists(asdict(self)))

    @classmethod
    def from_json(cls, record: object) -> Self:
        """Return the coding that `to_json` gave, or raise `InputError` naming the wrong field."""
        values = _fields(record, cls, "coding")
        _require(isinstance(values["columns"], tuple), "columns")
        values["columns"] = tuple(
            Column(**_fields(column, Column, "columns")) for column in values["columns"]
        )
        values["dialect"] = Dialect(**_fields(values["dialect"], Dialect, "dialect"))
        coding = cls(**values)
        _check_columns(coding)
        _check_choices(coding)
        return coding


def _with_lists(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _with_lists(item) for key, item in value.items()}
    return [_with_lists(item) for item in value] if isinstance(value, tuple) else value


def _require(valid: object, field: str) -> None:
    if not valid:
        raise InputError(
            f"The saved column coding is not valid at '{field}'. Solve again to write a new one."
        )


def _fields(record: Any, kind: type[Any], where: str) -> dict[str, Any]:
    _require(isinstance(record, Mapping) and set(record) == {f.name for f in fields(kind)}, where)
    return {key: tuple(v) if isinstance(v, list) else v for key, v in record.items()}


def _are_names(names: Any) -> bool:
    texts = isinstance(names, tuple) and all(isinstance(name, str) and name for name in names)
    return texts and len(set(names)) == len(names)


def _are(values: Any, kinds: Sequence[type], count: int) -> bool:
    sized = isinstance(values, tuple) and len(values) == count
    return sized and all(type(value) in kinds and abs(value) <= float_info.max for value in values)


def _check_columns(coding: Coding) -> None:
    _require(_are_names(tuple(column.name for column in coding.columns)), "name")
    for column in coding.columns:
        _require(column.role in get_args(Role), "role")
        _require(_are_names(column.levels), "levels")
        _require(bool(column.levels) == (column.role == "text"), "levels")
        _require(isinstance(column.verbatim, bool), "verbatim")
    _require(len(coding.names("label")) == 1 and len(coding.names("weight")) <= 1, "role")
    if (indices := coding.indices) is not None:
        _require(_are(indices, [int], 2) and len(coding.columns) == 1, "indices")
        _require(indices[0] in (0, 1) and indices[0] <= indices[1] <= limits.MAX_INDEX, "indices")
    _require(coding.n_features, "columns")


def _check_choices(coding: Coding) -> None:
    _require(_are_names(coding.classes) and len(coding.classes) > 1, "classes")
    _require(in_order(coding.classes) == coding.classes, "classes")
    _require(coding.positive is None or coding.positive in coding.classes, "positive")
    for flag in ("named", "other_classes_dropped", "drop_missing"):
        _require(isinstance(getattr(coding, flag), bool), flag)
    if coding.scale is not None:
        _require(_are(coding.scale, [int, float], coding.n_features), "scale")
        _require(min(coding.scale) > 0, "scale")
    if coding.scale is None or coding.indices:
        _require(coding.center is None, "center")
    else:
        _require(_are(coding.center, [int, float], coding.n_features), "center")
