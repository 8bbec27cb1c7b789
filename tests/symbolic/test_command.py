import pytest

import svmqp
from svmqp.cli.main import main


@pytest.mark.parametrize(
    ("options", "keywords"),
    [
        ([], {"loss": "hard"}),
        (["-C", "1"], {"loss": "hinge"}),
        (["--machine", "nu-svr"], {"machine": "nu_svr"}),
        (["--loss", "hinge", "--intercept", "none"], {"intercept": "none"}),
        (
            ["--loss", "squared_hinge", "--kernel", "rbf"],
            {"loss": "squared_hinge", "kernel": "rbf"},
        ),
    ],
)
def test_without_a_file_the_notation_is_general(capsys, options, keywords):
    assert main(["derive", *options]) == 0
    assert capsys.readouterr().out == svmqp.derive(**keywords).text() + "\n"


def test_the_built_in_example_is_worked_to_its_answer(capsys):
    assert main(["derive", "--numbers", "--format", "latex"]) == 0
    out = capsys.readouterr().out
    assert out.startswith(r"\documentclass")
    assert r"p^{\ast} = d^{\ast} = \frac{1}{4}" in out


def test_a_file_with_no_hard_margin_exits_with_3(tmp_path, capsys):
    path = tmp_path / "line.csv"
    path.write_text("x,label\n0,a\n1,b\n2,a\n")
    assert main(["derive", str(path)]) == 3
    assert "No hard margin exists" in capsys.readouterr().out
    assert main(["derive", str(path), "-C", "1/2"]) == 0


def test_an_unknown_loss_is_bad_input(capsys):
    assert main(["derive", "--loss", "logistic"]) == 2
    assert "squared_hinge" in capsys.readouterr().err


def test_rows_can_count_from_one(capsys):
    assert main(["derive", "--numbers", "--first-row", "1"]) == 0
    assert "α₁ = 1/4,  α₃ = 1/4" in capsys.readouterr().out
