import random
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

import svmqp
from svmqp.errors import InputError
from tests.saved.editing import DATA, leaves, read, write_edited

ODD_VALUES = [
    *(None, True, 0, -1, 1, 2, 3, 10**9, 10**400, 0.5, -0.5, 1e-320, 1e49, 1e139, 1e308),
    *(float("nan"), float("inf"), "", "1/0", "1/3", "-7", "1e5", "9" * 5000, "1/" + "9" * 5000),
    *("\ud800", "\x1b[2J", "linear", "poly", "sigmoid", "precomputed", "label", "text"),
    *([], {}, [[]], [None], [0], [1, 0], ["a", "b"], {"at": [], "values": []}),
]


def nudged(value):
    if isinstance(value, bool):
        return not value
    if isinstance(value, (int, float)):
        return value + 1 if isinstance(value, int) else float(np.nextafter(value, np.inf))
    return f"{value}1"


@pytest.mark.parametrize("name", ["rbf.json", "sparse.json"])
def test_the_smallest_edit_of_any_field_is_noticed(folder, name):
    record = read(name)
    for path in leaves(record):
        try:
            saved = svmqp.load_answer(write_edited(record, path, nudged, forge=False))
        except InputError:
            continue
        with pytest.raises(InputError, match="was edited"):
            saved.predict(DATA[name])
        assert "was edited" in saved.check(DATA[name]).reason, path


def shifted(value):
    return str(Fraction(value) + Fraction(1, 10**30))


@pytest.mark.parametrize(
    ("name", "path", "change", "reason"),
    [
        ("linear.json", ("answer", "b"), lambda b: b + 0.5, "fails"),
        ("linear.json", ("answer", "w"), lambda w: w[::-1], "fails"),
        ("linear.json", ("answer", "alpha", "values", 0), lambda a: a / 2, "fails"),
        ("linear.json", ("problem", "C"), lambda C: 2 * C, "fails"),
        ("linear.json", ("problem", "loss"), lambda _: "squared_hinge", "fails"),
        ("linear.json", ("data", "classes"), lambda names: names[::-1], "saved labels"),
        ("linear.json", ("data", "coding", "positive"), lambda _: "yes", "not the data"),
        ("linear.json", ("data", "coding", "center", 0), nudged, "not the data"),
        ("linear.json", ("data", "coding", "columns", 3, "levels"), lambda v: v[::-1], "not the"),
        ("linear.json", ("solved", "objective"), lambda value: value / 2, "saved objective"),
        ("rbf.json", ("problem", "kernel", "gamma"), lambda gamma: gamma * 1.01, "fails"),
        ("rbf.json", ("problem", "kernel", "name"), lambda _: "laplacian", "fails"),
        ("rbf.json", ("answer", "beta", "values", 0), lambda beta: -beta, "fails"),
        ("rbf.json", ("answer", "support_vectors", 1, 0), nudged, "support vector"),
        ("sparse.json", ("answer", "support_vectors", 0, "at", 1), nudged, "support vector"),
        ("exact.json", ("answer", "support_vectors", 0, 0), shifted, "support vector"),
        ("exact.json", ("answer", "b"), shifted, "not exact"),
        ("precomputed.json", ("answer", "beta", "at", 1), nudged, "fails"),
    ],
)
def test_an_edit_is_noticed_even_with_a_checksum_to_match(folder, name, path, change, reason):
    result = svmqp.load_answer(write_edited(read(name), path, change, forge=True)).check(DATA[name])
    assert not result.ok
    assert reason in result.reason


def test_the_report_states_every_setting_that_was_proved(folder):
    summary = svmqp.load_answer("rbf.json").check("loans.csv").summary
    assert summary.endswith("C = 10, rbf kernel (gamma 0.357143), class weights (13/12, 13/14)")


def test_a_file_cannot_loosen_its_own_tolerance(folder):
    record = read("linear.json")
    record["solved"]["tolerance"] = 0.5
    saved = svmqp.load_answer(write_edited(record, ("answer", "b"), lambda b: b + 1e-3, forge=True))
    assert not saved.check("loans.csv").ok
    assert "tolerance of 0.5" in repr(saved.check("loans.csv"))
    assert saved.check("loans.csv", tol=0.5).ok


def use(path, data, original):
    """Open, predict and check. Each may refuse, but what is verified must score as before."""
    try:
        saved = svmqp.load_answer(path)
        repr(saved)
        result = saved.check(data)
        repr(result)
    except InputError:
        result = None
    if result:
        np.testing.assert_allclose(saved.decision_function(data), original, atol=1e-3)
    try:
        svmqp.load_answer(path).predict(data)
    except InputError:
        return False
    return True


def fuzz(name, seed, count):
    rng, record, text = random.Random(seed), read(name), Path(name).read_bytes()
    original, paths = svmqp.load_answer(name).decision_function(DATA[name]), list(leaves(record))
    used = 0
    for _ in range(count):
        path, value = rng.choice(paths), rng.choice(ODD_VALUES)
        path = path[: rng.randint(1, len(path))] if rng.random() < 0.3 else path
        try:
            write_edited(record, path, lambda _, value=value: value, forge=True)
            used += use("edited.json", DATA[name], original)
            at, size = rng.randrange(len(text)), rng.choice([0, 1, 1, 20, len(text)])
            filler = rng.choice([b"", rng.randbytes(1), b"-", b"9" * 400, b"[" * 5000, b"e999"])
            Path("edited.json").write_bytes(text[:at] + filler + text[at + size :])
            use("edited.json", DATA[name], original)
        except Exception as error:
            error.add_note(f"{path} = {str(value)[:40]!r}")
            raise
    return used


@pytest.mark.parametrize("name", DATA)
def test_a_damaged_file_is_refused_or_harmless(folder, name):
    assert 0 < fuzz(name, seed=0, count=80) < 80
