"""From a table of answers to a table of marks. No answer stops the marking of the others."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from svmqp.errors import InputError
from svmqp.io.numerals import is_gap
from svmqp.render import Table, counted, listed, number
from svmqp.teach.exercise_grading import UnreadableError
from svmqp.teach.exercises import Exercise
from svmqp.teach.homework import Homework
from svmqp.teach.roster import RosterLine, Student, plain

MARKED, BLANK, UNREADABLE, ABSENT, UNKNOWN = "marked", "blank", "unreadable", "absent", "unknown"
# Other titles of a part's column.
TITLES = {"alpha": ("α", "alphas", "multipliers", "lambda", "λ"), "objective": ("value",)}


@dataclass(frozen=True)
class Mark:
    """A student's `credit` for each part: a number, or the reason why there is none."""

    student: Student
    status: str
    credit: dict[str, float | str]
    feedback: str

    @property
    def total(self) -> float:
        """The points that were earned."""
        return sum(each for each in self.credit.values() if not isinstance(each, str))


@dataclass(frozen=True)
class Marks:
    """A mark for each student, and then one for each line that belongs to none of them."""

    parts: tuple[str, ...]
    left_out: tuple[str, ...]
    marks: list[Mark]

    def table(self) -> Table:
        """Return the table of marks."""
        header = ("id", "name", "mark", "out of", "status", *self.parts, "feedback")
        return Table(header, [self._row(mark) for mark in self.marks])

    def _row(self, mark: Mark) -> list[str]:
        credit = (mark.credit.get(part, "") for part in self.parts)
        cells = [each if isinstance(each, str) else number(each) for each in credit]
        total = ["", ""] if mark.status == UNKNOWN else [number(mark.total), str(len(self.parts))]
        return [mark.student.id, mark.student.name, *total, mark.status, *cells, mark.feedback]

    def summary(self) -> str:
        """Say what was marked, and how many lines need a look."""
        statuses = [mark.status for mark in self.marks]
        counts = [
            f"{statuses.count(s):,} {s}" for s in (BLANK, UNREADABLE, ABSENT) if s in statuses
        ]
        students = counted(len(statuses) - statuses.count(UNKNOWN), "student")
        words = f"Marked {listed(self.parts)} for {students}{': ' * bool(counts)}{listed(counts)}."
        if self.left_out:
            words += f" There is no column for {listed(self.left_out)}."
        if UNKNOWN in statuses:
            words += f" {counted(statuses.count(UNKNOWN), 'line')} matched no student: see the end."
        return words


def mark_class(homework: Homework, lines: Sequence[RosterLine]) -> Marks:
    """Mark the parts that the table has columns for, at a point each."""
    asked, columns = homework.exercises[0].parts, list(lines[0].cells)
    parts = {part: found for part in asked if (found := _columns(part, columns))}
    if not parts:
        raise InputError(f"The table of answers has no column for any of {listed(asked)}.")
    owned, strays = _by_student(homework.students, lines)
    marks = [
        _mark(student, task, parts, owned[student])
        for student, task in zip(homework.students, homework.exercises, strict=True)
    ]
    return Marks(tuple(parts), tuple(part for part in asked if part not in parts), marks + strays)


def _columns(part: str, columns: list[str]) -> list[str]:
    """Find a part's one column, or its several, such as w1 and w2."""
    titles = (part, *TITLES.get(part, ()))
    if whole := [title for title in titles if title in columns]:
        return whole[:1]
    found = [re.fullmatch(rf"(?:{'|'.join(titles)})(\d+)", column) for column in columns]
    return [each[0] for each in sorted(filter(None, found), key=lambda each: int(each[1]))]


def _by_student(
    students: Sequence[Student], lines: Sequence[RosterLine]
) -> tuple[dict[Student, list[RosterLine]], list[Mark]]:
    """Match by id and by name. A line whose two point at different students belongs to neither."""
    by_id, by_name = defaultdict(set), defaultdict(set)
    for student in students:
        by_id[plain(student.id)].add(student)
        by_name[plain(student.name)].add(student)
    owned: dict[Student, list[RosterLine]] = {student: [] for student in students}
    strays = []
    for line in lines:
        given = ((by_id, line.student.id), (by_name, line.student.name))
        found = [index[plain(text)] for index, text in given if text and index[plain(text)]]
        owners = set.intersection(*found) if found else set()
        if len(owners) == 1:
            owned[owners.pop()].append(line)
        else:
            cause = "fits more than one student" if found else "is not on the roster"
            words = f"The student of {line.place} {cause}. Correct that line, and mark again."
            strays.append(Mark(line.student, UNKNOWN, {}, words))
    return owned, strays


def _mark(
    student: Student, task: Exercise, parts: dict[str, list[str]], lines: list[RosterLine]
) -> Mark:
    if not lines:
        return Mark(student, ABSENT, dict.fromkeys(parts, BLANK), "No answer was handed in.")
    filled = [line for line in lines if _answer(line, parts)]
    if not filled:
        return Mark(student, BLANK, dict.fromkeys(parts, BLANK), "The answer is blank.")
    if filled[-1].spilt:
        words = f"There are too many cells in {filled[-1].place}. Put quotes around each answer."
        return Mark(student, UNREADABLE, dict.fromkeys(parts, UNREADABLE), words)
    credit, notes = _graded(task, _answer(filled[-1], parts))
    blank = [part for part in parts if part not in credit]
    notes += [f"Left blank: {listed(blank)}."] if blank else []
    notes = notes or ["Correct."]
    notes += [f"The last of {len(filled)} answers was marked."] if filled[1:] else []
    status = UNREADABLE if UNREADABLE in credit.values() else MARKED
    return Mark(student, status, credit | dict.fromkeys(blank, BLANK), " ".join(notes))


def _answer(line: RosterLine, parts: dict[str, list[str]]) -> dict[str, str]:
    """Return the parts that are not blank. A gap among a part's columns leaves it unreadable."""
    answer = {}
    for part, columns in parts.items():
        cells = [line.cells[column] for column in columns]
        cells = ["" if is_gap(cell) or not cell.strip("-–—[]() ") else cell for cell in cells]
        if any(cells):
            answer[part] = (
                "; ".join(cell or "?" for cell in cells).rstrip("?; ") if cells[1:] else cells[0]
            )
    return answer


def _graded(task: Exercise, answer: dict[str, str]) -> tuple[dict[str, float | str], list[str]]:
    """Set aside each part that cannot be read, and grade the rest."""
    credit: dict[str, float | str] = {}
    notes = []
    while answer:
        try:
            grade = task.grade(**answer)
        except UnreadableError as error:
            credit[error.part] = UNREADABLE
            notes.append(str(error))
            del answer[error.part]
        else:
            return credit | grade.credit, [*notes, *grade.hints]
    return credit, notes
