import sys
from types import SimpleNamespace

from svmqp.cli import lab
from svmqp.cli.main import main


def test_it_copies_what_is_missing_and_never_touches_a_students_copy(tmp_path, capsys):
    folder = tmp_path / "course" / "svm"
    assert main(["lab", str(folder), "--no-open"]) == 0
    edited, deleted, *_ = copies = sorted(folder.iterdir())
    assert [path.read_bytes() for path in copies] == [path.read_bytes() for path in lab.NOTEBOOKS]
    edited.write_text("my work")
    deleted.unlink()
    assert main(["lab", str(folder), "--no-open"]) == 0
    assert edited.read_text() == "my work"
    assert deleted.read_bytes() == lab.NOTEBOOKS[1].read_bytes()
    assert "Copied 1 notebook to" in capsys.readouterr().out


def test_it_opens_the_folder_in_jupyterlab(tmp_path, monkeypatch):
    opened = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(lab, "require", lambda *_, **__: None)
    monkeypatch.setitem(sys.modules, "jupyterlab.labapp", SimpleNamespace(main=opened.append))
    assert main(["lab"]) == 0
    assert opened == [[str(tmp_path / "svmqp-lab")]]


def test_without_jupyterlab_it_copies_and_says_what_to_install(tmp_path, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "jupyterlab", None)
    assert main(["lab", str(tmp_path)]) == 2
    assert "extra 'lab'" in capsys.readouterr().err
    assert list(tmp_path.glob("*.ipynb"))


def test_a_file_is_no_folder(tmp_path, capsys):
    (tmp_path / "notes").write_text("mine")
    assert main(["lab", str(tmp_path / "notes")]) == 2
    assert "is a file" in capsys.readouterr().err
