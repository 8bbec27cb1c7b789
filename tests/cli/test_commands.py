import json

import cvxpy
import pytest

import svmqp
from svmqp.cli.main import main
from svmqp.solvers import registry


@pytest.fixture
def xor(tmp_path):
    path = tmp_path / "xor.csv"
    path.write_text("left,right,class\n-1,-1,a\n-1,1,b\n1,-1,b\n1,1,a\n")
    return str(path)


def as_json(capsys, *argv, code=0):
    assert main([*argv, "--json"]) == code
    return json.loads(capsys.readouterr().out)


def test_the_example_is_verified(capsys):
    record = as_json(capsys, "verify", "--solver", "Clarabel,OSQP")
    assert record["ok"] is True
    assert [*record["w"], record["b"]] == pytest.approx([0.5, 0.5, -2])
    assert record["lower"] <= 0.25 <= record["upper"]
    assert record["relative_gap"] < 1e-12
    assert record["dual"]["solver"] == "osqp"


def test_exact_numbers_are_strings(capsys):
    record = as_json(capsys, "verify", "--exact", "-C", "1/5")
    assert (record["w"], record["relative_gap"]) == (["2/5", "2/5"], "0")


def test_a_libsvm_file_is_read(tmp_path, capsys):
    (tmp_path / "three").write_text("+1 1:3 2:3\n+1 1:4 2:3\n-1 1:1 2:1\n")
    assert as_json(capsys, "verify", str(tmp_path / "three"))["b"] == pytest.approx(-2)


def test_not_separable_exits_with_3_and_a_witness(xor, capsys):
    assert as_json(capsys, "verify", xor, code=3)["witness"]["point"] == [0, 0]
    assert main(["verify", xor]) == 3
    assert "-C 1" in capsys.readouterr().err


def test_a_kernel_separates_xor(xor, capsys):
    argv = ["verify", xor, "--kernel", "poly", "--degree", "2", "--gamma", "1", "--coef0", "1"]
    assert as_json(capsys, *argv)["dual"]["support_alpha"] == pytest.approx([1 / 8] * 4)


def test_not_verified_exits_with_1(capsys):
    assert (
        main(["verify", "--raw", "--solver", "scs", "--tol", "1e-17", "--time-limit", "0.2"]) == 1
    )
    assert "NOT VERIFIED" in capsys.readouterr().out


@pytest.mark.parametrize(
    "argv", [["nowhere.csv"], ["-C", "-1"], ["--solver", "nothing"], ["--tol", "5"]]
)
def test_bad_input_exits_with_2_and_one_line(argv, capsys):
    assert main(["verify", *argv]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1


def test_compare_has_a_row_for_each_listed_solver_and_form(capsys):
    pairs = [(each["name"], form) for each in as_json(capsys, "solvers") for form in each["forms"]]
    assert [(row["solver"], row["form"]) for row in as_json(capsys, "compare")["rows"]] == pairs


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ("1 -1", "1=5,-1=2"),
        ("1 -1", "-1=2 --class-weight +1=10/2"),
        ("1 0", "0=2,1=5"),
        ("2 7", "7=2,2=5 --positive 2"),
        ("yes no", "YES=5,no=2"),
        ("yes no", "1=5,-1=2"),
        (">50K <=50K", "<=50K=2,>50K=5"),
    ],
)
def test_class_weights_go_by_the_files_own_labels(tmp_path, capsys, labels, words):
    (path := tmp_path / "data").write_text(
        "x,kind\n1,{0}\n2,{0}\n3,{1}\n0,{1}\n".format(*labels.split())
    )
    problem = svmqp.SVMProblem([[1], [2], [3], [0]], [1, 1, -1, -1], 1, class_weight={1: 5, -1: 2})
    record = as_json(capsys, "solve", str(path), "-C", "1", "--class-weight", *words.split())
    assert record["objective"] == pytest.approx(svmqp.solve(problem).objective)


@pytest.mark.parametrize("weights", ["7=2", "1", "1=x", "1=2,+1=3", "1=1/0", "1=-2"])
def test_wrong_class_weights_are_refused(capsys, weights):
    assert main(["verify", "-C", "1", "--class-weight", weights]) == 2
    assert "--class-weight" in capsys.readouterr().err


def test_a_solver_that_takes_no_qp_is_not_listed(monkeypatch):
    monkeypatch.setattr(
        cvxpy, "installed_solvers", lambda: ["UNO", "IPOPT", "SCIPY", "OSQP", "SCS"]
    )
    assert registry._installed.__wrapped__() == ("osqp", "scs")
