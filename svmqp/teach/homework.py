"""A class's homework: an exercise for each student, and the folder that holds it."""

import hashlib
import hmac
import json
import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from fractions import Fraction
from functools import cache, partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from svmqp.errors import InputError
from svmqp.io.writing import FilePath
from svmqp.render import Block, Heading, Table, Title, as_csv, as_text, listed, quoted
from svmqp.teach.exercise_grading import DUAL
from svmqp.teach.exercises import SVM_KINDS, Exercise, Sheet, exercise
from svmqp.teach.roster import Student

RECORD, VERSION = "homework.json", 1
SUFFIXES = {"latex": "tex", "markdown": "md", "text": "txt"}
# By this mark a spreadsheet knows that a CSV file is UTF-8.
BOM = "\ufeff"
# How often to draw again when a classmate has the same exercise.
REDRAWS = 20
# Each guess at the secret costs this much of scrypt: 32 MiB, and about a tenth of a second.
STRETCH: dict[str, Any] = {"salt": b"svmqp", "n": 2**15, "r": 8, "p": 1, "maxmem": 2**26}


@dataclass(frozen=True, eq=False)
class Homework:
    """The `students` with their `exercises`, and the `settings` of `exercise` that made those."""

    title: str
    settings: Mapping[str, Any]
    students: Sequence[Student]
    exercises: Sequence[Exercise]

    @classmethod
    def draw(cls, students: Sequence[Student], secret: str, title: str, **settings: Any) -> Self:
        """Give each student an exercise of their own. Students who are added below change none."""
        if not secret.strip():
            raise InputError("The secret is empty. Give a phrase that students cannot guess.")
        if "X" in settings:
            return cls(title, settings, students, [exercise(**settings)] * len(students))
        key = hashlib.scrypt(secret.encode(errors="backslashreplace"), **STRETCH)
        tasks, taken = [], set()
        for student in students:
            for attempt in range(REDRAWS):
                digest = hmac.digest(key, f"{attempt} {student.key}".encode(), "sha256")
                task = exercise(int.from_bytes(digest[:16]), **settings)
                if (statement := as_text(task.blocks()[1:])) not in taken:
                    break
            taken.add(statement)
            tasks.append(task)
        return cls(title, settings, students, tasks)

    @classmethod
    def read(cls, folder: FilePath) -> Self:
        """Open what `write` wrote."""
        try:
            record = json.loads(Path(folder, RECORD).read_text(encoding="utf-8"))
            students = [Student(str(each["id"]), str(each["name"])) for each in record["students"]]
            if record["version"] != VERSION or not students:
                raise ValueError
            settings = dict(record["settings"])
            if isinstance(settings.get("C"), str):
                settings["C"] = Fraction(settings["C"])
            made = cache(partial(exercise, **settings))
            tasks = [made(int(each["seed"], 16)) for each in record["students"]]
            return cls(record["title"], settings, students, tasks)
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"{quoted(folder)} has no readable {RECORD}. Name the folder that svmqp homework "
                "wrote, or write it again with the same roster and secret."
            ) from error

    def write(self, folder: FilePath, format: str = "latex") -> None:
        """Write a new folder, whole or not at all, which only its owner can open."""
        target = require_new(folder)
        with TemporaryDirectory(dir=target.parent, prefix=".svmqp-") as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir(mode=0o700)
            (draft / "sheets").mkdir()
            for name, text in self._files(format):
                (draft / name).write_bytes(text.encode("utf-8", "backslashreplace"))
            if target.exists():
                target.rmdir()
            draft.rename(target)

    def _files(self, format: str) -> Iterator[tuple[str, str]]:
        suffix, sheets, keys = SUFFIXES[format], list[Block](), list[Block]()
        for place, (student, task) in enumerate(zip(self.students, self.exercises, strict=True), 1):
            statement = [Heading(str(student)), *task.blocks()[1:]]
            sheet = [Title(self.title), *statement, _how_to_answer(task)]
            sheets += sheet
            keys += [
                Title(f"Key to {self.title}"),
                *statement,
                Heading("Solution"),
                *task.solution.blocks()[1:],
            ]
            stem = re.sub(r"\W+", "-", str(student))[:50].strip("-")
            yield f"sheets/{place:03}-{stem}.{suffix}", getattr(Sheet(sheet), format)()
        yield f"all-sheets.{suffix}", getattr(Sheet(sheets), format)()
        yield f"keys.{suffix}", getattr(Sheet(keys), format)()
        parts = self.exercises[0].parts
        empty = [(student.id, student.name, *[""] * len(parts)) for student in self.students]
        yield "answers.csv", BOM + as_csv(Table(("id", "name", *parts), empty))
        students = [
            {**asdict(student), "seed": f"{task.seed or 0:x}"}
            for student, task in zip(self.students, self.exercises, strict=True)
        ]
        record = {
            "version": VERSION,
            "title": self.title,
            "settings": self.settings,
            "students": students,
        }
        yield RECORD, json.dumps(record, indent=1, default=str) + "\n"


def require_new(folder: FilePath) -> Path:
    """Return the folder's real path, unless writing there could lose sheets or answers."""
    target = Path(os.path.realpath(folder))
    if target.exists() and (not target.is_dir() or any(target.iterdir())):
        raise InputError(f"{quoted(folder)} exists already. Name a new folder.")
    if not target.parent.is_dir():
        raise InputError(f"The folder above {quoted(folder)} does not exist. Create it first.")
    return target


def _how_to_answer(task: Exercise) -> str:
    numbers = [part for part in task.parts if part != DUAL]
    words = (
        f"Hand in {listed(numbers)}, each in square brackets, as in [1/2, -0.333]. "
        "That keeps a spreadsheet from changing them."
    )
    sums = " Sums such as sum(a_i y_i) and x_i * x_j are understood." * (task.kind in SVM_KINDS)
    dual = (
        f" Type the dual in the style of: maximise 2 a1 - a1 a2 subject to a1 >= a2, a2 >= 0.{sums}"
    )
    return words + dual * (DUAL in task.parts)
