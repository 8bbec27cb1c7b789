"""The examples in the README and the manual run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest

from svmqp.cli.main import main
from svmqp.solvers import registry

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def pages_with(language):
    return pytest.mark.parametrize(
        "page", [page for page in PAGES if blocks(page, language)], ids=lambda page: page.name
    )


@pages_with("python")
def test_the_python_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "_registered", {})
    names = {"__name__": "example"}
    for code in blocks(page, "python"):
        exec(compile(code, page.name, "exec"), names)


@pytest.mark.parametrize("line", blocks(ROOT / "docs" / "commands.md", "console")[0].splitlines())
def test_the_commands_succeed(line):
    assert main(shlex.split(line)[2:]) == 0


def test_the_report_that_is_shown_is_the_real_one(capsys):
    command, *shown = blocks(ROOT / "docs" / "commands.md", "console")[1].splitlines()
    main(shlex.split(command)[2:])
    printed = capsys.readouterr().out.splitlines()
    # Only the solver's own gap depends on the machine.
    assert [line.split() for line in shown if "before polish" not in line] == [
        line.split() for line in printed if "before polish" not in line
    ]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text("utf-8"), flags=re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
