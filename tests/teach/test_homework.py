"""A made-up class, from roster to marks."""

import csv
import json
import shutil
import subprocess
from pathlib import Path

import numpy as np
import openpyxl
import pytest

from svmqp.cli.main import main
from svmqp.errors import InputError
from svmqp.teach.homework import Homework
from svmqp.teach.roster import Student, read_roster

DUAL = "max sum(a_i) - 1/2 sum(a_i a_j Q_ij) s.t. sum(a_i y_i) = 0, a_i >= 0"
ODD_NAMES = ["=1+1", r"\input{x} 100% $_&#", "../../up", 'élève "4", fils', "学生 5"]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, rows, **style):
    with open(name, "w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **style).writerows(rows)


def read(name):
    with open(name, newline="", encoding="utf-8-sig") as stream:
        return list(csv.DictReader(stream))


def set_homework(count, *options, folder="hw", secret="our secret"):
    names = [*ODD_NAMES, *(f"student {k + 1}" for k in range(len(ODD_NAMES), count))][:count]
    write("roster.csv", [("ID", "Name"), *((f"{k + 1:03}", name) for k, name in enumerate(names))])
    assert main(["homework", "roster.csv", "-o", folder, "--secret", secret, *options]) == 0
    return Homework.read(folder)


def typed(values, style=str):
    return ", ".join(style(value) for value in np.ravel(values))


def answer_in_style(key, style):
    """Return the cells w, b, alpha and dual, and the mark and the status that they deserve."""
    w, b, alpha = (typed(part) for part in (key.w, key.b, key.alpha))
    rounded = [typed(part, lambda v: f"{float(v):.3f}") for part in (key.w, key.b, key.alpha)]
    return [
        ([w, b, alpha, DUAL], 4, "marked"),
        ([*rounded, DUAL], 4, "marked"),
        ([f"w = ({w})".replace("-", "−"), f"[{b}]", alpha.replace(",", ""), DUAL], 4, "marked"),
        ([each.replace(",", ";").replace(".", ",") for each in rounded] + [""], 3, "marked"),
        (["", "", "-", "n/a"], 0, "blank"),
        ([w, b + "x", alpha + ", 0", DUAL], 2, "unreadable"),
        ([typed(-key.w), b, alpha, DUAL.replace("1/2 ", "")], 2.5, "marked"),
        ([w, f"{float(key.b) + 0.003:.3f}", "", "no idea"], 1.5, "unreadable"),
        ([typed(2 * key.w), "=1+1", typed(2 * key.alpha), "max 9^9^9"], 0, "unreadable"),
        (None, 0, "absent"),
    ][style]


def test_sixty_answers_from_roster_to_marks(capsys):
    homework = set_homework(60)
    template = read("hw/answers.csv")
    cases = [answer_in_style(task.answer, k % 10) for k, task in enumerate(homework.exercises)]
    rows = [
        [line["id"].lstrip("0"), line["name"], *cells]
        for line, (cells, *_) in zip(template, cases, strict=True)
        if cells
    ]
    write("answers.csv", [list(template[0]), *rows[::-1], ["99", "student 99", "1, 1", "0"]])
    assert main(["mark", "hw", "answers.csv", "-o", "marks.csv"]) == 0
    *marks, stray = read("marks.csv")
    assert [(float(m["mark"]), m["status"]) for m in marks] == [case[1:] for case in cases]
    assert all(mark["feedback"] and "\n" not in mark["feedback"] for mark in marks)
    assert (marks[0]["name"], marks[5]["b"], marks[3]["dual"]) == ("'=1+1", "unreadable", "blank")
    assert (stray["status"], stray["mark"]) == ("unknown", "")
    assert "60 students: 6 blank, 18 unreadable and 6 absent" in capsys.readouterr().out

    sheets = [path.read_text() for path in sorted(Path("hw/sheets").iterdir())]
    assert len(sheets) == len({task.answer.X.tobytes() for task in homework.exercises}) == 60
    for sheet, task in zip(sheets, homework.exercises, strict=True):
        assert not any(word in sheet for word in (str(task.seed), f"{task.seed:x}", "Solution"))
    assert Path("hw/keys.tex").read_text().count("Solution") == 60
    assert "our secret" not in Path("hw/homework.json").read_text()


def test_the_secret_and_the_id_alone_choose_the_exercise():
    def seeds(*arguments, **options):
        return [task.seed for task in set_homework(*arguments, "--kind", "lp", **options).exercises]

    first = seeds(3)
    assert seeds(4, folder="more")[:3] == first
    assert not set(seeds(3, folder="other", secret="another")) & set(first)


def test_nothing_is_overwritten():
    set_homework(2, "--kind", "gap")
    before = Path("hw/answers.csv").read_bytes()
    assert main(["homework", "roster.csv", "-o", "hw"]) == 2
    assert main(["mark", "hw", "hw/answers.csv", "-o", "hw/answers.csv"]) == 2
    assert main(["mark", "hw", "hw/answers.csv", "-o", "hw/homework.json"]) == 2
    assert Path("hw/answers.csv").read_bytes() == before
    assert json.loads(Path("hw/homework.json").read_text())["version"] == 1
    assert main(["mark", ".", "hw/answers.csv"]) == 2


def test_own_points_split_columns_and_doubtful_lines(capsys):
    Path("points.csv").write_text("u,v,label\n3,3,1\n4,3,1\n1,1,-1\n")
    set_homework(8, "--points", "points.csv", "-C", "4/3", "--first-row", "1", "--format", "text")
    lines = ["Homework 1", "Student ID,Name,w1,w2,b", "6,,1,0,-3.5", "7,,0,0,0", "7,,.5,.5,-2"]
    lines += ["7,,,,", "80,Student 8,1/2,1/2", "1,student 6,.5,.5,-2", "2,,1,2,3,4", "3,,,.5,-2"]
    Path("answers.csv").write_text("\n".join(lines))
    assert main(["mark", "hw", "answers.csv", "-o", "marks.csv"]) == 0
    marks = read("marks.csv")
    assert [mark["mark"] for mark in marks] == ["0", "0", "1", "0", "0", "0", "2", "1", ""]
    assert [mark["status"] for mark in marks[:3]] == ["absent", "unreadable", "unreadable"]
    assert "slack at rows 1 and 2" in marks[5]["feedback"]
    assert "last of 2" in marks[6]["feedback"]
    assert "no column for alpha and dual" in capsys.readouterr().out


@pytest.mark.parametrize(
    "text",
    [
        "id,name\n007,student 1\n8,student 2",
        "\ufeffClass list;;\n\nStudent ID;Mail;Full name\r\n007;a;student 1\r\n;;\r\n8;b;student 2",
        "Last name\tFirst name\tID number\n1\tstudent\t007\n2\tstudent\t8\n",
    ],
)
def test_a_roster_is_read_as_it_is_saved(text):
    Path("roster.csv").write_text(text, encoding="utf-8", newline="")
    assert read_roster("roster.csv") == [Student("007", "student 1"), Student("8", "student 2")]


def test_a_roster_may_be_a_workbook_or_names_alone():
    book = openpyxl.Workbook()
    for row in (["Class list"], ["id", "name"], ["007", "student 1"], [8, "student 2"]):
        book.active.append(row)
    book.save("roster.xlsx")
    assert read_roster("roster.xlsx") == [Student("007", "student 1"), Student("8", "student 2")]
    Path("names.txt").write_text("Name\n1, student\nstudent 2\n")
    assert [student.name for student in read_roster("names.txt")] == ["1, student", "student 2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("student 1\nstudent 2", "Put a header"),
        ("", "Put a header|no rows|empty"),
        ("id,name", "no students"),
        ("id,name\n7,a\n007,b", "line 3 repeats the id '7' of line 2"),
        ("id,name\n7,a\n,b", "line 3 has no id"),
        ("id,name\n7,a,b", "more cells"),
        ('id,name\n7,"a\n8,b\n', "line 2 opens a quote"),
    ],
)
def test_a_doubtful_roster_is_refused(text, message):
    Path("roster.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        read_roster("roster.csv")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_name_compiles():
    set_homework(5, "--kind", "qp", "--title", "Sheet #1 & 50%")
    for name in ("all-sheets.tex", "keys.tex"):
        command = ["pdflatex", "-interaction=nonstopmode", name]
        run = subprocess.run(command, cwd="hw", capture_output=True, text=True, check=True)
        assert "Overfull" not in run.stdout
