import json

import pytest

from svmqp.cli.main import main


@pytest.fixture
def files(data, libsvm_text, tmp_path):
    rows = [f"{'yes' if k > 0 else 'no'},{x[0]},{x[1]},{x[2]}" for x, k in zip(*data, strict=True)]
    (tmp_path / "data.csv").write_text("\n".join(["ill,a,b,c", *rows]))
    (tmp_path / "model").write_text(libsvm_text(*data, kernel="linear", class_weight={1: 2}))
    return [str(tmp_path / "model"), str(tmp_path / "data.csv")]


def test_the_exit_code_and_the_json_follow_the_verdict(files, capsys):
    command = ["audit", *files, "--label", "ill", "-C", "1"]
    assert main([*command, "--class-weight", "1=2", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["ok"], record["predictions_differ"]) == (True, 0)
    assert record["w"] == pytest.approx(record["optimum"]["w"], abs=1e-4)
    assert main(command) == 1
    assert "NOT VERIFIED" in capsys.readouterr().out


def test_swapped_files_are_bad_input(files, capsys):
    assert main(["audit", *files[::-1]]) == 2
    assert "model comes first" in capsys.readouterr().err
