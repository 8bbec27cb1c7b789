"""Export a problem, solve it without svmqp, and judge what comes back."""

import json

import highspy
import numpy as np
import pytest
from scipy.io import loadmat

import svmqp
from svmqp import verify
from svmqp.cli.main import main
from svmqp.comparing.returned import read_returned
from svmqp.errors import InputError
from tests.machines import data

FOUR = svmqp.SVMProblem([[3, 3], [4, 3], [1, 1], [0, 0]], [1, 1, -1, -1])
ALPHA, PLANE = {"alpha": [0.25, 0, 0.25, 0]}, {"w": [0.5, 0.5], "b": -2}
MACHINES = [
    "-C 1",
    "-C 1 --kernel rbf",
    "-C 1 --loss squared_hinge --intercept none",
    "--machine svr",
    "--machine nu-svm --nu 0.7",
    "--machine nu-svr",
    "--machine one-class --kernel rbf --drop y",
]


@pytest.fixture(autouse=True)
def _in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write_data(options=""):
    X, labels, targets = data(16)
    columns = np.column_stack([X, targets if "svr" in options else labels])
    np.savetxt("data.csv", columns, delimiter=",", header="a,b,c,y", comments="")
    return ["data.csv", *options.split()]


def solved_by_highs(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("qp_regularization_value", 1e-12)
    highs.setOptionValue("qp_iteration_limit", 10_000)
    highs.readModel(path)
    highs.run()
    return highs


@pytest.mark.parametrize("form", ["dual", "primal"])
@pytest.mark.parametrize("options", MACHINES)
def test_highs_alone_solves_an_export_and_its_answer_is_verified(options, form, capsys):
    words = [*write_data(options), "--form", form]
    assert main(["export", *words, "-o", "qp.mps"]) == 0
    highs = solved_by_highs("qp.mps")
    x = np.array(highs.getSolution().col_value)
    highs.writeSolution("named.txt", 0)
    np.savetxt("x.txt", x)
    np.savetxt("off.txt", x * 1.01)
    assert main(["judge", "x.txt", *words]) == main(["judge", "named.txt", *words[:-2]]) == 0
    assert main(["judge", "off.txt", *words]) == 1
    *_, finding, verdict = capsys.readouterr().out.splitlines()
    assert verdict.startswith("NOT VERIFIED")
    assert ": " in finding
    assert not finding.startswith("inaccurate")


def test_a_mat_file_holds_the_matrices():
    assert main(["export", "-C", "2", "-o", "qp.MAT"]) == 0
    qp = svmqp.build_dual(svmqp.SVMProblem(FOUR.X[:3], [1, 1, -1], C=2)).matrices()
    held = loadmat("qp.MAT")
    assert all(
        np.array_equal(held[name], x.reshape(len(x), -1)) for name, x in qp._asdict().items()
    )


@pytest.mark.parametrize("scale", [1e-7, 1e9])
def test_entries_that_mps_would_lose_are_refused(scale, tmp_path, capsys):
    (tmp_path / "data.csv").write_text(f"x,label\n{scale},a\n{3 * scale},b\n{4 * scale},b\n")
    assert main(["export", "data.csv", "-o", "qp.mps"]) == 2
    assert "Export it as .mat" in capsys.readouterr().err
    assert not (tmp_path / "qp.mps").exists()


@pytest.mark.parametrize(
    ("text", "finding"),
    [
        ("w 0.5 0.5\nb 2", "flipped sign"),
        ("alpha 0.25 0 -0.25", "signed alpha"),
        ("w 0.500004 0.5\nb -2", "inaccurate"),
    ],
)
def test_a_wrong_answer_is_diagnosed(text, finding, tmp_path, capsys):
    (tmp_path / "x.txt").write_text(text)
    assert main(["judge", "x.txt", "--json"]) == 1
    assert [each["name"] for each in json.loads(capsys.readouterr().out)["findings"]] == [finding]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("0.25\n0\n0.25\n0\n", ALPHA),
        ("\ufeffResults of run 3\r\n\r\nAlpha\r\n0,25\r\n0\r\n0,25\r\n0\r\n", ALPHA),
        ("0,25\n0,0\n0,25\n0,0\n", ALPHA),
        ("0.25,0,0.25,0", ALPHA),
        ("0,25;0;0,25;0", ALPHA),
        ("[ 2.50e-01]\n[ 0]\n[ 2.50e-01]\n[ 0]", ALPHA),
        (",0\n0,0.25\n1,0.0\n2,0.25\n3,0.0\n", ALPHA),
        ('"","x"\n"1",0.25\n"2",0\n"3",0.25\n"4",0\n', ALPHA),
        ("# name: x\n# rows: 4\n 0.25\n 0\n 0.25\n 0\n", ALPHA),
        ("alpha[1] = 0\nalpha[0] = 0.25\nalpha[3] = 0\nalpha[2] = 0.25", ALPHA),
        ('{"α": [0.25, 0, 0.25, 0]}', ALPHA),
        ("0.5 0.5\n−2\n", PLANE),
        ("b = -2\nw = [0.5, 0.5]", PLANE),
        ('{"w": [0.5, 0.5], "b": -2}', PLANE),
        ("```\n0.5,w_0\n0.5,w_1\n-2,b\n```", PLANE),
        ("W1,W2,B\n0.5,0.5,-2\n", PLANE),
        ("name;value\nw_0;0,5\nw_1;0,5\nb;-2\n", PLANE),
        ("w\n0.5\n0.5\nb\n-2\nalpha\n0.25\n0\n0.25\n0", ALPHA | PLANE),
    ],
)
def test_answers_are_read_as_they_are_saved(text, expected, tmp_path):
    (tmp_path / "x.txt").write_bytes(text.encode())
    found = read_returned("x.txt", FOUR)
    assert {name: np.asarray(x).tolist() for name, x in found.items()} == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no numbers"),
        ("1\n2\n", "2 numbers, but this problem needs 4 for α, or 3 for w and b"),
        ("0.25\nO\n0.25\n0\n", "line 2 has 'o'"),
        ("0.2s\n0\n0.25\n0\n", "line 1 has '0.2s'"),
        ("0.25\nNaN\n0.25\n0\n", "line 2 has 'nan'"),
        ("w 0.5\nb -2", "w has 1 number"),
        ("w 0.5 0.5\nb -2 3", "b has 2 numbers"),
        ("b -2", "neither α nor w"),
        ("w_0 1\nw_0 1\nb 1", "second number"),
        ("w_0,1,200.5\nw_1,1\nb,1", "line 1 gives an entry a second"),
        ("w 0.5 0.5\nb (2.5)", "write a minus"),
        ("w 0.5 0.5\nb,", "line 2 has a name with no number"),
        ("0.25,kept\n0,kept", "line 1 has 'kept'"),
    ],
)
def test_a_bad_answer_file_is_explained(text, message, tmp_path):
    (tmp_path / "x.txt").write_text(text)
    with pytest.raises(InputError, match=message):
        read_returned("x.txt", FOUR)


def test_a_count_that_fits_both_forms_is_asked_about(tmp_path, capsys):
    (tmp_path / "x.txt").write_text("0.5 0.5 -2")
    assert [main(["judge", "x.txt", *more]) for more in ([], ["--form", "primal"])] == [2, 0]
    assert "--form dual or --form primal" in capsys.readouterr().err


def test_the_verdict_does_not_vouch_for_slacks_that_were_not_read(tmp_path, capsys):
    (tmp_path / "x.txt").write_text("0.5 0.5 -2 -1 -1 -1")
    assert main(["judge", "x.txt", "-C", "1"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "VERIFIED: the answer is optimal in w and b."


@pytest.mark.parametrize("words", ["solve -o -", "verify -o -", "verify --report -"])
def test_a_dash_is_not_taken_as_the_name_of_an_output(words, tmp_path, capsys):
    assert main(words.split()) == 2
    assert "needs the name of a file" in capsys.readouterr().err
    assert not (tmp_path / "-").exists()


def test_a_solver_that_returns_bare_numbers_is_told_what_to_return():
    class Bare:
        name, forms = "bare", ("dual",)

        def solve(self, svm, form, settings):
            return np.zeros(svm.n)

    assert "must return an svmqp.Claim" in verify(FOUR, solver=("clarabel", Bare())).reason
