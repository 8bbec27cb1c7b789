import os

import pytest

from svmqp.errors import InputError
from svmqp.io.writing import write_atomically


def test_a_file_is_replaced_through_its_link_and_keeps_its_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.write_text("old")
    real.chmod(0o640)
    link.symlink_to(real)
    write_atomically(link, "α\r\n")
    assert real.read_bytes() == "α\r\n".encode()
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_an_input_is_not_overwritten_under_another_name(tmp_path, link):
    data = tmp_path / "data.csv"
    data.write_text("rows")
    link(data, tmp_path / "alias")
    with pytest.raises(InputError, match="is an input"):
        write_atomically(tmp_path / "alias", "model", inputs=[None, "-", tmp_path / "gone", data])
    assert data.read_text() == "rows"


def test_a_failed_write_leaves_the_old_file_and_no_draft(tmp_path, monkeypatch):
    def full(_):
        raise OSError(28, "No space left on device")

    (tmp_path / "out").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(InputError, match="No space left"):
        write_atomically(tmp_path / "out", "new")
    assert [(each.name, each.read_text()) for each in tmp_path.iterdir()] == [("out", "old")]


@pytest.mark.parametrize(
    ("name", "message"), [("", "is a folder"), ("new/", "is a folder"), ("a/b", "does not exist")]
)
def test_a_path_that_cannot_be_a_file_is_refused(tmp_path, name, message):
    with pytest.raises(InputError, match=message):
        write_atomically(f"{tmp_path}/{name}", "text")
