"""The record of how a file became X and y, from which other files are coded the same way."""

import json
from sys import float_info
from typing import Annotated, Any, Literal, Self, TypeVar

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.dialect import Dialect
from svmqp.io.levels import in_order
from svmqp.io.numerals import is_number
from svmqp.render import listed, printable, quoted

Role = Literal["number", "text", "label", "target", "weight", "dropped"]
Name = Annotated[str, Meta(min_length=1)]
Index = Annotated[int, Meta(ge=0, le=limits.MAX_INDEX)]
Center = Annotated[float, Meta(ge=-float_info.max, le=float_info.max)]
Scale = Annotated[float, Meta(gt=0, le=float_info.max)]
RESTORE = "Restore the file, or solve again to write a new one."
AS_REGRESSION = " To predict its numbers, solve a regression: --machine svr, or task='regression'."
Parsed = TypeVar("Parsed")


class Column(Struct, frozen=True, forbid_unknown_fields=True):
    """A column of the training file.

    A "text" column gives one feature for each of its `levels`. If it is `verbatim`, or if the label
    is, then its values are taken as written. A "target" is a label that is read as a number.
    `why` is given for a column that was dropped without being named.
    """

    name: Name
    role: Role
    levels: tuple[Name, ...] = ()
    verbatim: bool = False
    why: Literal["an id", "empty"] | UnsetType = UNSET

    @property
    def features(self) -> list[str]:
        """The names of the columns of X that this one gives."""
        return [self.name] if self.role == "number" else [f"{self.name}={v}" for v in self.levels]


class Coding(Struct, frozen=True, forbid_unknown_fields=True):
    """How the columns of a file become X, y and weights.

    Attributes
    ----------
    columns : tuple of Column
        All of the file's columns, in order. LIBSVM text has only its label.
    classes : tuple of str
        The labels of the rows kept, in sorted order. Empty unless a column is the label.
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
    serials : tuple of int, optional
        Of a kernel matrix in LIBSVM's format: the index that stands for each training row.

    Examples
    --------
    >>> coding = Coding((Column("age", "number"), Column("ill", "label")), ("no", "yes"))
    >>> Coding.from_json(coding.to_json()) == coding, coding.label, coding.sign_names
    (True, 'ill', ('no', 'yes'))
    """

    columns: tuple[Column, ...]
    classes: tuple[Name, ...] = ()
    positive: str | None = None
    named: bool = True
    other_classes_dropped: bool = False
    drop_missing: bool = False
    indices: tuple[Literal[0, 1], Index] | None = None
    center: tuple[Center, ...] | None = None
    scale: tuple[Scale, ...] | None = None
    dialect: Dialect = Dialect()
    serials: tuple[Index, ...] | UnsetType = UNSET

    def __post_init__(self) -> None:
        columns, classes, d = self.columns, self.classes, self.n_features
        lists = [[column.name for column in columns], classes, *(c.levels for c in columns)]
        ordered = len(classes) > 1 and in_order(classes) == classes
        centred = self.scale is not None and not self.indices
        rules = {
            "a name is repeated": all(len(set(names)) == len(names) for names in lists),
            "'levels' do not fit": all(bool(c.levels) == (c.role == "text") for c in columns),
            "there are two labels": len(self.names("label", "target")) <= 1,
            "there are two weights": len(self.names("weight")) <= 1,
            "there is no feature": d > 0,
            "'indices' do not fit": len(columns) == 1 if self.indices else not self.serials,
            "'classes' do not fit": ordered if self.names("label") else not classes,
            "'positive' is no class": self.positive in (None, *classes),
            "'scale' does not fit": self.scale is None or len(self.scale) == d,
            "'center' does not fit": len(self.center or ()) == d * centred,
        }
        if broken := [fault for fault, holds in rules.items() if not holds]:
            raise InputError(f"in the coding of the columns, {broken[0]}")

    def names(self, *roles: Role) -> list[str]:
        """Return the names of the columns that have one of `roles`."""
        return [column.name for column in self.columns if column.role in roles]

    @property
    def label(self) -> str | None:
        """The name of the column that gives y, if there is one."""
        return next(iter(self.names("label", "target")), None)

    @property
    def n_features(self) -> int:
        """The number of columns of X."""
        if self.indices:
            return len(self.serials or range(self.indices[0], self.indices[1] + 1))
        return sum(len(column.features) for column in self.columns)

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the columns of X, or None if they are the file's unnamed columns."""
        if self.indices or not (self.named or self.names("text", "dropped")):
            return None
        return tuple(name for column in self.columns for name in column.features)

    @property
    def is_binary(self) -> bool:
        """Whether there is a +1 class and a −1 class."""
        return len(self.classes) == 2 or self.positive is not None

    @property
    def sign_names(self) -> tuple[str, str]:
        """The names of the −1 class and of the +1 class."""
        if not self.classes:
            raise InputError("This data has no classes. Load it with task='classification'.")
        if not self.is_binary:
            column = f"column {quoted(self.label)}" if self.named else "column"
            raise InputError(too_many_classes(column, self.classes))
        positive = self.positive or self.classes[1]
        rest = [name for name in self.classes if name != positive]
        return rest[0] if len(rest) == 1 else f"not {positive}", positive

    def to_json(self) -> dict[str, Any]:
        """Return the record as dicts, lists, strings and numbers, ready for `json.dump`."""
        return dict(json.loads(json.dumps(msgspec.to_builtins(self))))

    @classmethod
    def from_json(cls, record: object) -> Self:
        """Return the coding that `to_json` gave, or raise `InputError` naming the wrong field."""
        return validated(record, cls, "The saved column coding")


def validated(record: object, kind: type[Parsed], subject: str) -> Parsed:
    """Return parsed JSON as a `kind`, or raise `InputError` naming the field that is wrong."""
    try:
        return msgspec.convert(record, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise InputError(f"{subject} is not valid: {printable(error)[:300]}. {RESTORE}") from None


def too_many_classes(column: str, classes: tuple[str, ...]) -> str:
    """Say that a label has more classes than two, and what to do."""
    return (
        f"The label {column} has {len(classes):,} classes ({listed(list(map(quoted, classes)))}), "
        "but an SVM separates two. Choose a pair with --classes A,B, one against the rest with "
        "--positive A, or another column with --label."
        + AS_REGRESSION
        * all(map(is_number, classes))
    )
