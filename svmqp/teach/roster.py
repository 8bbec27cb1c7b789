"""Tables with a line for each student: a roster, or their answers. Every cell stays text."""

import re
from dataclasses import dataclass
from itertools import islice
from typing import Any

from svmqp.errors import InputError, TooLargeError
from svmqp.io.dialect import Dialect
from svmqp.io.formats.detect import UNREAD, read_table
from svmqp.io.formats.records import records
from svmqp.io.formats.source import as_utf8, open_source
from svmqp.io.names import fold, tidy
from svmqp.render import printable, quoted

MOST_STUDENTS = 5000
# The header is sought among this many of the first lines.
MOST_TITLES = 20
# What the columns may be called, best first, without case, spaces or punctuation.
IDS = (
    *("studentid", "studentnumber", "studentno", "idnumber", "id", "matriculationnumber"),
    *("userid", "username", "login", "email", "emailaddress"),
)
NAMES = ("name", "fullname", "studentname", "student")
FIRST, LAST = ("firstname", "givenname", "forename"), ("lastname", "surname", "familyname")

Rows = list[tuple[str, list[str]]]


@dataclass(frozen=True)
class Student:
    """An `id`, a `name`, or both."""

    id: str
    name: str

    def __str__(self) -> str:
        return f"{self.name} ({self.id})" if self.id and self.name else self.id or self.name

    @property
    def key(self) -> str:
        """What tells students apart, however it is typed."""
        return plain(self.id or self.name)


@dataclass(frozen=True)
class RosterLine:
    """A line of a table: its `place` in the file, its student, and its `cells` by column.

    `spilt` says that it has cells beyond the header, so that none of them can be trusted.
    """

    place: str
    student: Student
    cells: dict[str, str]
    spilt: bool


def plain(text: str) -> str:
    """Return an id or a name without what typing or a spreadsheet changes.

    >>> plain("'007") == plain("7.0"), plain("Student  1")
    (True, 'student 1')
    """
    return re.sub(r"^0*(\d+)(?:\.0)?$", r"\1", fold(text.removeprefix("'")))


def read_roster(path: Any, *, id_column: str | None = None, **dialect: Any) -> list[Student]:
    """Return the students in the file's order."""
    seen: dict[str, RosterLine] = {}
    lines = read_lines(path, id_column=id_column, **dialect)
    mark = "id" if any(line.student.id for line in lines) else "name"
    for line in lines:
        where = f"In {_shown(path)}, {line.place}"
        if line.spilt:
            raise InputError(f"{where} has more cells than the header. Put quotes around a name.")
        if not getattr(line.student, mark):
            raise InputError(f"{where} has no {mark}. Fill it in, or delete the line.")
        if (first := seen.setdefault(line.student.key, line)) is not line:
            raise InputError(
                f"{where} repeats the {mark} {quoted(line.student.key)} of {first.place}. Give "
                "each student one line, and an id of their own."
            )
    return [line.student for line in lines]


def read_lines(path: Any, *, id_column: str | None = None, **dialect: Any) -> list[RosterLine]:
    """Read the lines under the header, which is the one that names a column of ids or names."""
    ids = (_column(id_column),) if id_column else IDS
    titles = {*ids} if id_column else {*ids, *NAMES, *LAST}
    rows = _read_rows(path, Dialect(**dialect), titles)
    found, start = _find_header(rows, titles)
    if not found:
        raise InputError(
            f"No line of {_shown(path)} names a column {quoted(id_column or 'id')}. Put a header "
            "such as id,name above the students, or name the column of ids with --id."
        )
    (_, header), *body = rows[start:]
    columns = [_column(cell) for cell in header]
    if twice := [name for name in columns if name and columns.count(name) > 1]:
        raise InputError(f"{_shown(path)} has two columns named {quoted(twice[0])}. Rename one.")
    if len(body) > MOST_STUDENTS:
        raise TooLargeError(f"A class may have {MOST_STUDENTS:,} students. Split the table.")
    # A header that is repeated, and a rule of dashes, are no students.
    body = [row for row in body if row[1] != header and re.search(r"\w", "".join(row[1]))]
    lines = [_line(place, columns, cells, ids) for place, cells in body]
    if not lines:
        raise InputError(f"{_shown(path)} has no students under its header.")
    return lines


def _find_header(rows: Rows, titles: set[str]) -> tuple[int, int]:
    """Return the most titles that an early row has, and the position of the first such row."""
    counts = [len(titles & set(map(_column, cells))) for _, cells in rows[:MOST_TITLES]] or [0]
    return max(counts), counts.index(max(counts))


def _line(place: str, columns: list[str], cells: list[str], ids: tuple[str, ...]) -> RosterLine:
    named = dict(zip(columns, [*map(tidy, cells), *[""] * len(columns)], strict=False))

    def cell(titles: tuple[str, ...]) -> str:
        return next((" ".join(named[title].split()) for title in titles if title in named), "")

    name = f"{cell(FIRST)} {cell(LAST + NAMES)}".strip() if cell(FIRST) else cell(NAMES + LAST)
    return RosterLine(place, Student(cell(ids), name), named, any(cells[len(columns) :]))


def _shown(path: Any) -> str:
    return f"'{printable(path)}'"


def _column(title: str) -> str:
    return re.sub(r"\W", "", fold(title))


def _read_rows(path: Any, dialect: Dialect, titles: set[str]) -> Rows:
    """Return the file's rows as text, each with its place.

    The header settles the separator. In data the numbers do, but answers are full of commas.
    """
    source = open_source(path)
    if source.start(16).startswith((b"PK\x03\x04", b"PAR1", *UNREAD)):
        table = read_table(source, Dialect(header=False, decimal=".", skip=0, sheet=dialect.sheet))
        cells = zip(*(column.to_pylist() for column in table.columns), strict=True)
        texts = (["" if cell is None else str(cell) for cell in row] for row in cells)
        head = [("the header", [*table.header])] if table.header else []
        return head + [(table.place(k), row) for k, row in enumerate(texts)]
    text = as_utf8(source, dialect.encoding)

    def rows(separator: str, most: int, *, strict: bool) -> Rows:
        found = islice(records(text, separator, 0, strict=strict), most)
        return [(f"line {row.line:,}", row.cells) for row in found]

    def merit(separator: str) -> tuple[int, int]:
        found, start = _find_header(rows(separator, MOST_TITLES, strict=False), titles)
        return found, -start

    best = max("\t,;|", key=merit)
    return rows(best, MOST_STUDENTS + 2 * MOST_TITLES, strict=True)
