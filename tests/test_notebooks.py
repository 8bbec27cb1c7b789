import re

import nbformat
import pytest

from notebooks.refresh import NOTEBOOKS, executed
from svmqp.teach.quiz import KEYS

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def complaints(notebook):
    return [each.text for each in outputs(notebook) if each.get("name") == "stderr"]


def prose(notebook):
    return "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")


def solutions(notebook):
    return re.findall(r"```python\n(.*?)```", prose(notebook).split("## Solutions")[1], re.DOTALL)


def test_the_index_lists_all_twelve(pytestconfig):
    index = (pytestconfig.rootpath / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert len(NOTEBOOKS) == 12
    assert all(f"(../notebooks/{path.name})" in index for path in NOTEBOOKS)


@each_notebook
def test_it_and_its_solutions_run_from_top_to_bottom_without_warnings(
    path, monkeypatch, pytestconfig
):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    stored = nbformat.read(path, as_version=4)
    fresh = executed(path, *solutions(stored))
    assert not complaints(fresh)
    assert pictures(fresh) == pictures(stored) > 0


@each_notebook
def test_it_is_stored_as_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert not complaints(notebook)
    assert not any(cell.metadata for cell in notebook.cells)
    links = re.findall(r"\((\w+\.ipynb)\)", prose(notebook))
    assert all((path.parent / name).exists() for name in links)


@each_notebook
def test_each_exercise_has_a_solution_and_each_key_is_asked_for_and_solved(path):
    notebook = nbformat.read(path, as_version=4)
    questions, answers = prose(notebook).split("## Exercises")[1].split("## Solutions")
    assert re.findall(r"(?m)^(\d)\. ", questions) == re.findall(r"Solution (\d)<", answers) != []
    keys = [name for name in KEYS if name.startswith(f"{int(path.name[:2])}.")]
    code = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "code")
    assert re.findall(r'"([\d.]+)": None', code) == keys
    assert re.findall(r'assert mark\(\{"([\d.]+)"', answers) == keys
