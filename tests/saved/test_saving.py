import json
import sys
from dataclasses import replace
from fractions import Fraction
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import svmqp
from svmqp.errors import InputError, NotCertifiedError
from svmqp.saved.digests import fingerprint
from tests.hard_cases import NAMES, load_case

X, Y = np.array([[3, 3], [4, 3], [1, 1.0]]), [1, 1, -1]
SOLVABLE = [name for name in NAMES if load_case(name).expected["status"] == "optimal"]


def reopened(solution, **options):
    svmqp.save_answer(solution, "model.json", **options)
    return svmqp.load_answer("model.json")


@pytest.mark.parametrize("name", SOLVABLE)
def test_a_hard_case_keeps_its_scores_and_its_proof(folder, name):
    case = load_case(name)
    solution = svmqp.solve(case.problem())
    saved = reopened(solution)
    assert np.array_equal(saved.decision_function(case.X), solution.decision_function(case.X))
    result = saved.check(case.X, case.y, sample_weight=case.settings["sample_weight"])
    assert result.ok, result.reason


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize(
    "rows", [X / 10, (X / 10).astype(np.float32), [["1/3", 3], [4, 0.1], [1, 10**16 + 1]]]
)
def test_exact_answers_stay_exact(folder, kernel, rows):
    problem = svmqp.SVMProblem(rows, Y, C=0.7, kernel=kernel, gamma="1/7", class_weight="balanced")
    solution = svmqp.solve(problem, exact=True)
    saved = reopened(solution)
    result = saved.check(rows, Y)
    assert result.ok, result.reason
    assert isinstance(saved.b, Fraction)
    assert saved.b == solution.b
    assert np.array_equal(saved.w, solution.w)
    assert result.certificate.lower == solution.certificate.lower


def test_numbers_too_long_for_python_to_print_are_kept_whole(folder):
    long = 10**sys.int_info.default_max_str_digits
    rows = [[3 + Fraction(1, long), 3], [4, 3], [1, 1]]
    solution = svmqp.solve(svmqp.SVMProblem(rows, Y, C=1 + Fraction(1, long)), exact=True)
    saved = reopened(solution)
    assert saved.b == solution.b
    assert saved.b.denominator > long
    assert saved.check(rows, Y).certificate.gap == 0
    assert "not the data" in saved.check(X, Y).reason


@pytest.mark.parametrize("labels", [["b", "b", "a"], [True, True, False], [2.5, 2.5, 1], [7, 7, 2]])
def test_labels_keep_their_type(folder, labels):
    solution = svmqp.solve(svmqp.SVMProblem(X, labels))
    saved = reopened(solution)
    np.testing.assert_array_equal(saved.predict(X), solution.predict(X), strict=True)
    assert saved.check(X, labels).ok
    assert "saved labels" in saved.check(X, ["y", "y", "x"]).reason


def test_a_data_frame_or_a_file_is_matched_by_name(folder):
    frame = pd.DataFrame(X * [1, 5], columns=["a", "b"])
    saved = reopened(svmqp.solve(svmqp.SVMProblem(frame, Y)))
    frame[["b", "a"]].assign(label=Y).to_csv("new.csv", index=False)
    expected = saved.decision_function(frame.to_numpy())
    assert np.array_equal(saved.decision_function(frame[["b", "a"]]), expected)
    assert np.array_equal(saved.decision_function("new.csv"), expected)
    assert saved.check(frame[["b", "a"]], Y).ok
    assert saved.check("new.csv").ok
    with pytest.raises(InputError, match="lacks the column 'b'"):
        saved.predict(frame[["a"]])


def test_the_coding_of_loaded_data_is_saved_only_with_its_own_problem(folder):
    data = svmqp.load("loans.csv", drop="id", standardize=True, positive="no")
    saved = reopened(svmqp.solve(svmqp.SVMProblem(*data)), data=data)
    frame = pd.read_csv("loans.csv")
    assert saved.predict(frame.iloc[:, ::-1]).tolist() == frame["repaid"].tolist()
    assert saved.check(frame).ok
    assert saved.check(*data).ok
    with pytest.raises(InputError, match="not those of `data`"):
        reopened(svmqp.solve(svmqp.SVMProblem(2 * data.X, data.y)), data=data)


def test_the_fingerprint_follows_the_values_and_not_their_storage():
    rows = sparse.random_array((30, 4000), density=0.01, rng=np.random.default_rng(0)).toarray()
    y = np.arange(30) % 2

    def digest(rows, y=y, **options):
        return fingerprint(svmqp.SVMProblem(rows, y, **options))

    same = [sparse.csc_array(rows), np.asfortranarray(rows), np.where(rows == 0, -0.0, rows)]
    assert {*map(digest, same), digest(rows, sample_weight=np.ones(30))} == {digest(rows)}
    others = [rows, rows[::-1], np.roll(rows, 1, axis=1), np.nextafter(rows, 0)]
    assert len({*map(digest, others), digest(rows, 1 - y), digest(rows, sample_weight=2)}) == 6


def test_what_cannot_be_proved_again_is_not_saved(folder):
    problem = svmqp.SVMProblem(X, Y)
    wrong = svmqp.check_kkt(problem, w=[1, 0], b=-2)
    with pytest.raises(NotCertifiedError):
        reopened(replace(svmqp.solve(problem), certificate=wrong))
    with pytest.raises(InputError, match="precomputed"):
        reopened(svmqp.solve(svmqp.SVMProblem(X, Y, kernel=lambda A, B: A @ B.T)))
    assert not Path("model.json").exists()


def test_a_file_may_be_laid_out_again(folder):
    text = json.dumps(json.loads(Path("rbf.json").read_text()), indent=4, sort_keys=True)
    Path("rbf.json").write_text(text.replace(".0,", ","), "utf-8-sig", newline="\r\n")
    assert svmqp.load_answer("rbf.json").check("loans.csv").ok
