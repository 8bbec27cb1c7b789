import shutil
from pathlib import Path

import pytest

from svmqp.cli.main import main


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Work in a copy of the files of each version."""
    for version in ("version1", "version2"):
        shutil.copytree(Path(__file__).parent / version, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def run(folder, capsys):
    """Run a command there, and return its exit code, its output and its messages."""
    return lambda command: (main(command.split()), *capsys.readouterr())
