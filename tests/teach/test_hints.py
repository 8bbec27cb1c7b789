"""Each claim of a hint is checked from the data, and no hint holds a number but a row's."""

import os
import re
from fractions import Fraction
from functools import cache

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import svmqp
from svmqp.teach.exercises import SVM_KINDS

SEEDS = range(int(os.environ.get("EXERCISE_SEEDS", 8)))
ROWS = r"(?:no row|[Rr]ows? \d+(?:(?:, | and )\d+)*)"
CONSTANTS = r"yᵢ·scoreᵢ ≥ 1|Σαᵢyᵢ = 0"
exercise = cache(svmqp.exercise)


def rows_in(text):
    return [int(row) for row in re.findall(r"\d+", text)]


def wrong_planes(key, random):
    """Scaled, flipped, shifted, tilted and nudged, and the bisector of a wrong pair of rows."""
    w, b = key.w, key.b
    yield from [(2 * w, 2 * b), (w / 2, b / 2), (-w, -b), (w, b + 3), (w, b - Fraction(1, 3))]
    yield w + Fraction(1, 7) * random.integers(-7, 8, len(w)), b
    yield w + Fraction(1, 499) * (np.arange(len(w)) == 0), b
    if not key.quadratic:
        p, q = (key.X[random.choice(np.flatnonzero(key.y == sign))] for sign in (1, -1))
        across = (p - q) * Fraction(2, int((p - q) @ (p - q)))
        yield across, 1 - across @ p


def check_plane_hint(key, w, b, hint):
    features = key.K if key.quadratic else key.X
    margins = key.y * (features @ w + b)
    if found := re.search(rf"({ROWS}) is (on the wrong side|inside your margin)", hint):
        (row,) = rows_in(found[1])
        assert key.C is None
        assert margins[row] < (0 if "wrong" in found[2] else 1)
        return
    found = re.search(rf"touches ({ROWS})(?:, and leaves slack at ({ROWS}))?\.", hint)
    on, inside = rows_in(found[1]), rows_in(found[2] or "")
    beyond = np.setdiff1d(range(len(margins)), on + inside)
    assert all(abs(margins[on] - 1) < 0.0005 * (abs(features[on]).sum(axis=1) + 1.01))
    assert all(margins[inside] < 1)
    assert all(margins[beyond] > 1)
    pulls = key.y[None, :].astype(float)
    target = np.zeros(1)
    if "Stationarity fails" in hint:
        pulls = np.vstack([pulls, (features.T * key.y).astype(float)])
        target = np.append(0, features @ w if key.quadratic else w).astype(float)
    else:
        assert "do not balance" in hint
    target -= float(key.C or 0) * pulls[:, inside].sum(axis=1)
    if on:
        target = lsq_linear(pulls[:, on], target, (0, float(key.C or np.inf)), "bvls").fun
    assert np.linalg.norm(target) > 1e-7


def check_kept_back(key, hints, given):
    words = " ".join(hints)
    assert not re.search(r"\d|half|twice|times", re.sub(f"{ROWS}|{CONSTANTS}", "", words))
    assert "LIBSVM" not in words
    assert key.C or not re.search(r"\bC\b", words)
    assert "alpha" in given or "α" not in words
    assert "b" in given or not re.search(r"\bb\b", words)


@pytest.mark.parametrize("kind", SVM_KINDS)
def test_a_wrong_plane_is_told_what_really_fails(kind):
    checked = 0
    for task in (exercise(seed, kind) for seed in SEEDS):
        key = task.answer
        for w, b in wrong_planes(key, np.random.default_rng(task.seed)):
            if not (grade := task.grade(w=w, b=b)):
                check_plane_hint(key, w, b, grade.hints[0])
                check_kept_back(key, grade.hints, "b")
                checked += 1
    assert checked > 5 * len(SEEDS)


@pytest.mark.parametrize("kind", SVM_KINDS)
def test_a_lone_part_is_told_only_of_itself(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        key, turn = task.answer, task.seed % 4
        alpha = (2 * key.alpha, key.alpha / 2, np.roll(key.alpha, 1), key.alpha * key.y)[turn]
        for name, value in {"w": key.w * (turn - 2), "b": key.b + 9, "alpha": alpha}.items():
            grade = task.grade(**{name: value})
            check_kept_back(key, grade.hints, [name])
            assert grade or re.search(f"{ROWS}|balance", grade.hints[0])
        if found := re.search(rf"fail at one of ({ROWS})", " ".join(grade.hints)):
            step = np.zeros(len(alpha), object)
            step[rows_in(found[1])] = key.y[rows_in(found[1])] * [1, -1] * Fraction(1, 10**6)
            moves = [alpha + sign * step for sign in (1, -1)]
            moves = [move for move in moves if 0 <= min(move) <= max(move) <= (key.C or np.inf)]
            values = [each.sum() - each @ key.Q @ each / 2 for each in (alpha, *moves)]
            assert max(values[1:]) > values[0]


def test_the_wrong_support_vectors_are_shown_a_row_on_the_wrong_side():
    task = exercise(2, "hard")
    (hint,) = task.grade(w=[-2, 0], b=3).hints
    assert "on the wrong side" in hint
    check_plane_hint(task.answer, np.array([-2, 0]), 3, hint)
    later = svmqp.exercise(2, "hard", first_row=1).grade(w=[-2, 0], b=3).hints[0]
    assert rows_in(later)[0] == rows_in(hint)[0] + 1


def test_a_sheet_never_gives_the_whole_of_alpha():
    tasks = [exercise(seed, "soft") for seed in range(max(len(SEEDS), 20))]
    all_at_bounds = [task for task in tasks if not len(task.answer.free)]
    assert all_at_bounds
    assert not any(re.search(ROWS, task.text().partition("Hint:")[2]) for task in all_at_bounds)


@pytest.mark.parametrize("kind", ["qp", "lp"])
def test_a_wrong_point_is_told_what_really_fails(kind):
    for task in (exercise(seed, kind) for seed in SEEDS):
        key = task.answer
        for x in key.x + np.array([[1, 0], [0, -1], [-2, 1], [1, 1]]):
            (hint,) = task.grade(x=x).hints
            slack = key.h - key.G @ x
            if "feasible" in hint:
                assert (slack.min() >= 0, key.value(x) > key.objective) == (True, True)
                assert rows_in(hint) == list(np.flatnonzero(slack == 0) + 1)
            else:
                assert (
                    min(x) < 0
                    if "≥" in hint
                    else rows_in(hint) == list(np.flatnonzero(slack < 0) + 1)
                )
