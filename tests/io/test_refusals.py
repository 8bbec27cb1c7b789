import io
import pickle
import shlex
import sys

import numpy as np
import pandas as pd
import pytest

from svmqp.cli.main import main
from svmqp.errors import InputError
from svmqp.io.reading import load

N = 60
K = np.arange(N)
TROUBLED = pd.DataFrame(
    {
        "outcome": np.array(["low", "mid", "high"])[K % 3],
        "when, exactly": [f"2024-01-{k % 28 + 1:02} {k}h" for k in K],
        "doors": np.array(["2", "4", "5more"])[K // 7 % 3],
        "cabin": np.where(K % 5, None, "deck"),
        "age": np.where(K % 10 == 3, np.nan, K / 2),
        "flag": K % 2,
    }
)


def refusal(source, **options):
    with pytest.raises(InputError) as caught:
        load(source, **options)
    return caught.value


def test_one_refusal_lists_every_problem_with_options_that_work(save):
    error = refusal(path := save(TROUBLED.to_csv(index=False)), task="binary")
    expected = ["'outcome'", "'when, exactly'", "'5more'", "'cabin'", "6 rows", "3 classes"]
    assert all(word in problem for word, problem in zip(expected, error.problems, strict=True))
    data = load(path, task="binary", **error.fix)
    assert data.feature_names == ("doors=2", "doors=4", "doors=5more", "age", "flag")
    assert len(data.y) == (N - 6) * 2 // 3
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_the_command_in_a_refusal_runs(save, capsys):
    path = save(TROUBLED.to_csv(index=False))
    assert main(["solve", str(path), "-C", "1", "--drop", "flag"]) == 2
    program, *words = shlex.split(capsys.readouterr().err.splitlines()[-1])
    assert (program, main(words)) == ("svmqp", 0)


def test_standard_input_is_read_only_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"0,1,2\n5,,1\n7,8,2\n3,4,1\n")))
    assert refusal("-").fix == {"header": True, "drop_missing": True}


def test_a_column_of_mostly_gaps_goes_before_its_rows():
    frame = TROUBLED[["cabin", "age", "flag"]]
    assert refusal(frame).fix == {"drop": ["cabin"], "drop_missing": True}
    assert len(load(frame, drop_missing=True).y) == N // 5
    assert refusal(frame[["cabin", "flag"]]).fix == {"drop_missing": True}


def test_no_options_are_promised_where_none_work(save):
    error = refusal(save("x,z,w,k\n1,,1,a\n2,1,-1,b\n3,2,1,a\n"), weight="w")
    assert "is missing" in error.problems[0]
    assert "0 or more" in error.problems[1]
    assert "read it" not in str(error)


def test_advice_on_encodings_names_more_than_western_ones(save):
    path = save("a,kind\n1,是\n2,否\n".encode("gbk"))
    assert all(name in str(refusal(path)) for name in ("cp1252", "gbk", "shift_jis"))
    assert set(load(path, encoding="gbk").y) == {"是", "否"}
