from fractions import Fraction

import numpy as np
import pytest

from svmqp.errors import InputError
from svmqp.teach.quiz import KEYS, mark


@pytest.mark.parametrize(
    ("name", "answer"),
    [
        ("2.1", "(6/13, 4/13, −23/13)"),
        ("2.1", [np.array([0.462, 0.308]), Fraction(-23, 13)]),
        ("2.2", np.array(2.0)),
        ("1.4", [False, " Yes"]),
        ("5.2", "eps^(-1/2)/2"),
        ("10.4", "s(ln(s) - 1)"),
    ],
)
def test_an_answer_is_right_in_any_equal_form(name, answer):
    assert mark({name: answer})


@pytest.mark.parametrize(
    ("name", "answer", "remark"),
    [
        ("2.1", None, "not answered yet"),
        ("2.1", [0.46, 0.308, 0], "wrong in parts 1 and 3"),
        ("2.1", 1, "in 1 part, where the question has 3"),
        ("2.2", float("nan"), "not readable"),
        ("2.2", "1/0", "wrong"),
        ("2.2", "s = 2", "not readable"),
        ("4.2", "a - a^2/2", "wrong"),
        ("4.2", "α - α^2/4", "not readable. The question has no 'α'"),
        ("1.3", "perhaps", "wrong"),
    ],
)
def test_any_other_answer_gets_a_remark_without_the_key(name, answer, remark):
    marks = mark({name: answer})
    assert not marks
    assert marks.remarks[name].startswith(remark)
    assert KEYS[name] not in marks.remarks[name].split()


def test_an_unknown_exercise_is_refused():
    with pytest.raises(InputError, match="as text"):
        mark({2.1: 0})
