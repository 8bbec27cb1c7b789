import json

import numpy as np
import pytest
from sklearn.datasets import dump_svmlight_file
from sklearn.svm import SVC, SVR, OneClassSVM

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


@pytest.mark.parametrize(
    ("model", "right", "wrong"),
    [
        (SVC(class_weight={2: 3}), "-C 1 --class-weight 2=3", "-C 1 --class-weight 1=3"),
        (SVR(epsilon=0.3), "--epsilon 0.3", "--epsilon 0.1"),
        (OneClassSVM(nu=0.2), "--nu 1/5", "--nu 0.3"),
    ],
)
def test_the_model_says_how_its_data_is_read(data, as_file, tmp_path, capsys, model, right, wrong):
    X, y = data[0], np.arange(60) % 3 + data[0][:, 0] * isinstance(model, SVR)
    dump_svmlight_file(X, y, str(tmp_path / "data"), zero_based=False)
    path = as_file(model.set_params(tol=1e-6).fit(X, y))
    command = ["audit", str(path), str(tmp_path / "data")]
    assert main([*command, "--json"]) == 0
    assert len(json.loads(capsys.readouterr().out).get("parts", [])) == 3 * isinstance(model, SVC)
    assert main(command + right.split()) == 0
    assert main(command + wrong.split()) == 1
