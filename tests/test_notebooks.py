import re

import nbformat
import pytest

from notebooks.refresh import NOTEBOOKS, executed

each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


def outputs(notebook):
    return [output for cell in notebook.cells for output in cell.get("outputs", [])]


def pictures(notebook):
    return sum("image/png" in output.get("data", {}) for output in outputs(notebook))


def complaints(notebook):
    return [each.text for each in outputs(notebook) if each.get("name") == "stderr"]


def test_the_index_lists_all_eight(pytestconfig):
    index = (pytestconfig.rootpath / "docs" / "teaching.md").read_text(encoding="utf-8")
    assert len(NOTEBOOKS) == 8
    assert all(f"(../notebooks/{path.name})" in index for path in NOTEBOOKS)


@each_notebook
def test_it_runs_from_top_to_bottom_without_warnings(path, monkeypatch, pytestconfig):
    monkeypatch.setenv("PYTHONPATH", str(pytestconfig.rootpath))
    monkeypatch.delenv("MPLBACKEND", raising=False)
    fresh = executed(path)
    assert not complaints(fresh)
    assert pictures(fresh) == pictures(nbformat.read(path, as_version=4)) > 0


@each_notebook
def test_it_is_stored_as_one_clean_run(path):
    notebook = nbformat.read(path, as_version=4)
    counts = [cell.execution_count for cell in notebook.cells if cell.cell_type == "code"]
    assert counts == list(range(1, len(counts) + 1))
    assert not complaints(notebook)
    assert not any(cell.metadata for cell in notebook.cells)
    prose = "\n".join(cell.source for cell in notebook.cells if cell.cell_type == "markdown")
    assert "## Exercises" in prose
    assert all((path.parent / name).exists() for name in re.findall(r"\((\w+\.ipynb)\)", prose))
