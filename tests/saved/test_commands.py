import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.svm import SVC

import svmqp
from tests.saved.editing import DATA, VERSION_1, read, write_edited

LOANS = "loans.csv --drop id --weight count -C 1"
PREDICTED = {
    "linear.json": "yes no yes no yes no no yes no yes",
    "rbf.json": "yes no yes no yes no no yes no yes",
    "exact.json": "yes no yes no yes no no yes no no",
    "sparse.json": "1 -1 1 -1 1 -1",
    "precomputed.json": "right right left left",
}


def column(text, name):
    return [row[name] for row in csv.DictReader(io.StringIO(text))]


@pytest.mark.parametrize("name", VERSION_1)
def test_a_version_1_file_opens_predicts_and_checks(run, name):
    assert read(name)["version"] == 1
    code, out, _ = run(f"predict {name} {DATA[name]}")
    assert (code, column(out, "prediction")) == (0, PREDICTED[name].split())
    code, out, _ = run(f"check {name} {DATA[name]}")
    assert (code, out.splitlines()[-1][:8]) == (0, "VERIFIED")


def test_saved_scores_are_those_of_svc_whatever_the_order_of_columns(run):
    assert run(f"solve {LOANS} --kernel rbf --gamma 0.3 --standardize -o model.json")[0] == 0
    data = svmqp.load("loans.csv", drop="id", weight="count", standardize=True)
    expected = SVC(gamma=0.3, tol=1e-10).fit(*data, data.sample_weight).decision_function(data.X)
    frame = pd.read_csv("loans.csv")[["home", "age", "income"]].assign(note="new")
    frame.rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",", index=False)
    code, out, err = run("predict model.json new.csv")
    np.testing.assert_allclose(np.array(column(out, "score"), float), expected, atol=1e-5)
    assert (code, err) == (0, "Predicted 10 rows.\n")


def test_solve_takes_a_form_a_solver_and_exact(run):
    code, out, _ = run("solve --form primal --solver clarabel --exact --json -o model.json")
    result = json.loads(out)
    assert (code, result["form"], result["solver"]) == (0, "primal", "clarabel")
    assert result["w"] == read("model.json")["answer"]["w"] == ["1/2", "1/2"]
    Path("points.csv").write_text("3,3,1\n4,3,1\n1,1,-1\n")
    assert run("check model.json points.csv")[0] == 0


def test_a_failed_solve_leaves_the_old_model(run):
    before = Path("linear.json").read_bytes()
    Path("clash.csv").write_text("x,kind\n1,a\n1,b\n")
    assert run("solve clash.csv -o linear.json")[0] == 3
    code, out, _ = run(f"solve {LOANS} --raw --solver scs --tol 1e-15 -o linear.json")
    assert (code, "Nothing was saved" in out) == (1, True)
    assert Path("linear.json").read_bytes() == before


@pytest.mark.parametrize(
    "command",
    [
        f"solve {LOANS} -o ./loans.csv",
        "predict linear.json loans.csv -o loans.csv",
        "predict linear.json loans.csv -o linear.json",
    ],
)
def test_no_command_overwrites_its_input(run, command):
    before = Path(command.split()[-1]).read_bytes()
    code, _, err = run(command)
    assert (code, "is an input" in err) == (2, True)
    assert Path(command.split()[-1]).read_bytes() == before


def test_accuracy_counts_known_labels_and_gaps_keep_their_line(run):
    rows = ["90,30,own,yes", "10,30,rent,yes", ",30,own,no", "90,30,own,", "90,30,own,maybe"]
    Path("new.csv").write_text("\n".join(["income,age,home,repaid", *rows]))
    assert run("predict linear.json new.csv")[0] == 2
    code, out, err = run("predict linear.json new.csv --drop-missing --json -o out.csv")
    assert (code, json.loads(out)["accuracy"]) == (0, 0.5)
    assert json.loads(out)["predictions"] == ["yes", "no", None, "yes", "yes"]
    assert column(Path("out.csv").read_text(), "prediction") == ["yes", "no", "", "yes", "yes"]
    assert "Accuracy 50.00% (1 of 2). Not scored: 2 rows" in err


def test_a_feature_is_not_taken_for_the_label_of_an_unnamed_file(run):
    Path("train.csv").write_text("7,0,0,0\n8,1,1,1\n9,0,1,1\n")
    Path("new.csv").write_text("7,0,0.5\n8,1,1.5\n")
    Path("either.csv").write_text("7,0,0\n8,1,1\n")
    run("solve train.csv --drop 1 -o model.json")
    assert json.loads(run("predict model.json new.csv --json")[1])["accuracy"] is None
    assert json.loads(run("predict model.json train.csv --json")[1])["accuracy"] == 1
    code, out, err = run("predict model.json either.csv")
    assert (code, out) == (2, "")
    assert "or the features and the label" in err


@pytest.mark.parametrize(
    ("label", "cell"),
    [
        ("=SUM(1,2)", "'=SUM(1,2)"),
        ("-1+A1", "'-1+A1"),
        ("@a", "'@a"),
        ("a\x1b[2J\n=b", r"a\x1b[2J\n=b"),
        ('a;"b"', 'a;"b"'),
        ("می\u200cشود", "می\u200cشود"),
    ],
)
def test_labels_stay_text_in_a_spreadsheet_and_a_terminal(run, label, cell):
    pd.DataFrame({"x": [0, 1], "kind": [label, "z"]}).to_csv("odd.csv", index=False)
    run("solve odd.csv --separator comma -o model.json")
    command = "predict model.json odd.csv --separator comma"
    assert column(run(command)[1], "prediction") == [cell, "z"]
    assert json.loads(run(f"{command} --json")[1])["predictions"] == [label, "z"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("52.5", "52.6"), ("1,yes", "1,no"), ("rent,0", "rent,1"), ("10,35.6,31,own,1,no\n", "")],
)
def test_check_notices_other_data(run, old, new):
    Path("other.csv").write_text(Path("loans.csv").read_text().replace(old, new, 1))
    code, out, _ = run("check linear.json other.csv --json")
    assert (code, json.loads(out)["comparisons"]) == (1, {"checksum": True, "data": False})


def test_check_reads_standard_input_and_imports_no_solver_library(folder):
    script = (
        "import sys; from svmqp.cli.main import main; code = main(sys.argv[1:]);"
        "assert not {'cvxpy', 'numba', 'osqp', 'sklearn'} & set(sys.modules); sys.exit(code)"
    )
    done = subprocess.run(
        [sys.executable, "-c", script, "check", str(folder / "rbf.json"), "-"],
        input=Path("loans.csv").read_bytes(),
        capture_output=True,
        cwd=Path(svmqp.__file__).parents[1],
    )
    assert (done.returncode, done.stderr) == (0, b"")


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        (("version",), 3, "format version 3, but this svmqp reads up to version 2"),
        (("format",), "other", "not a saved answer"),
        (("answer",), {}, "missing required field `alpha` - at `$.answer`"),
        (("answer", "w"), [1.0], "'answer.w' must be a list of 5 entries"),
        (("answer", "w", 2), float("nan"), "at `$.answer.w[2]`"),
        (("answer", "b"), "1/0", "at `$.answer.b`"),
        (("problem", "C"), -1, "'problem.C' must be positive"),
    ],
)
def test_a_wrong_field_is_named(run, path, value, message):
    write_edited(read("linear.json"), path, lambda _: value, forge=True)
    code, _, err = run("check edited.json loans.csv")
    assert code == 2
    assert message in err


def test_a_repeated_field_and_swapped_arguments_are_refused(run):
    Path("twice.json").write_text(Path("linear.json").read_text().replace('"b":', '"b": 0, "b":'))
    assert "'b' appears twice" in run("check twice.json loans.csv")[2]
    assert "comes before the data file" in run("predict loans.csv linear.json")[2]


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("last", [3, 30000], ids=["dense", "sparse"])
def test_an_index_that_training_never_had_counts_as_in_libsvm(run, kernel, last):
    Path("train").write_text(f"1 1:1 2:2\n-1 1:-1 {last}:1\n1 2:1 {last}:-1\n-1 1:-2\n")
    Path("new").write_text("1 1:1 40000:1.5\n-1 2:-1\n")
    assert run(f"solve train -C 1 --kernel {kernel} --gamma 0.5 -o model.json")[0] == 0
    train, new = (svmqp.load(name, n_features=40000) for name in ("train", "new"))
    expected = SVC(kernel=kernel, gamma=0.5, tol=1e-10).fit(*train).decision_function(new.X)
    scores = np.array(column(run("predict model.json new")[1], "score"), float)
    np.testing.assert_allclose(scores, expected, atol=1e-5)
    assert svmqp.load_answer("model.json").decision_function("new").tolist() == scores.tolist()


@pytest.mark.parametrize("order", [[0, 1, 2], [2, 0, 1]])
def test_libsvm_kernel_values_are_solved_predicted_and_checked(run, order):
    lines = ["+1 0:1 1:18 2:21 3:6\n", "+1 0:2 1:21 2:25 3:7\n", "-1 0:3 1:6 2:7 3:2\n"]
    Path("train").write_text("".join(lines[k] for k in order))
    Path("new").write_text("1 0:? 1:30 2:35 3:10\n-1 0:9 1:0 2:0 3:0\n")
    out = run("solve train --kernel precomputed --json -o model.json")[1]
    assert json.loads(out)["objective"] == pytest.approx(0.25)
    assert json.loads(run("predict model.json new --json")[1])["scores"] == pytest.approx([3, -2])
    assert run("check model.json train")[0] == 0


def test_a_kernel_matrix_with_indices_from_0_has_no_serial_numbers(run):
    Path("train").write_text("1 0:1 1:2\n-1 0:2 1:5\n")
    assert json.loads(run("solve train --kernel precomputed --json")[1])["objective"] == 1


def test_labels_are_written_as_utf8_whatever_the_locale(run, monkeypatch):
    Path("train.csv").write_text("x,kind\n0,否\n1,是\n", "utf-8")
    run("solve train.csv -o model.json")
    monkeypatch.setattr(sys, "stdout", stream := io.TextIOWrapper(io.BytesIO(), "cp1252"))
    run("predict model.json train.csv")
    stream.flush()
    assert column(stream.buffer.getvalue().decode(), "prediction") == ["否", "是"]
