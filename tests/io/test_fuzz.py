"""Seeded fuzzing. For a longer run, set SVMQP_FUZZ_ROUNDS and SVMQP_FUZZ_SEED."""

import contextlib
import csv
import gzip
import io
import json
import os
import random
import re

import numpy as np
import pandas as pd
import pytest
from scipy.io import savemat

from svmqp.errors import InputError
from svmqp.io.coding import Coding
from svmqp.io.formats import delimited
from svmqp.io.reading import features_with, load, load_with

ROUNDS = int(os.environ.get("SVMQP_FUZZ_ROUNDS", "150"))
TABLE = 'a,b c,d,kind\n1.5,-2,u,yes\n0.25,3e2,"v w",no\n4,10,u,yes\n-0.1,7,u,no\n'
PIECES = [
    *"\n\r\t ,;|\"'.:#-+e019\0é−\u00a0\ufeff",
    *['""', "\r\n", "NA", "nan", "inf", "1e999", "true", "1,234", "9" * 20, "Total", "sep=;\n"],
]
OPTIONS = [
    *[{}] * 6,
    *[{"header": flag} for flag in (True, False)],
    *[{key: 2} for key in ("label", "weight", "drop", "categorical", "skip")],
    *[{key: True} for key in ("standardize", "drop_missing")],
    *[{"decimal": ","}, {"separator": " "}, {"positive": "no"}, {"classes": "no,yes"}],
]


@pytest.fixture
def rng():
    return random.Random(os.environ.get("SVMQP_FUZZ_SEED", "0"))


def spoil(text, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(text) + 1)
        piece = rng.choice([*PIECES, "", "", text[rng.randrange(len(text) + 1) :][:12]])
        text = text[:at] + piece + text[at + rng.choice([0, 0, 1, 2, 9]) :]
    return text


def outcome(path, options):
    """Return the data, or None for a refusal. Any other exception fails the test."""
    try:
        data = load(path, **options)
    except InputError as error:
        if getattr(error, "works", False) and not options:
            load(path, **error.fix)
        return None
    again = load_with(path, Coding.from_json(data.coding.to_json()))
    assert again.summary() == data.summary()
    assert np.isfinite(abs(data.X).max())
    assert abs(again.X - data.X).max() == 0
    return data.X.tolist() if isinstance(data.X, np.ndarray) else data.X, data.y.tolist()


def test_spoiled_text_reads_the_same_once_it_is_rewritten(tmp_path, monkeypatch, rng):
    path = tmp_path / "data"
    for _ in range(ROUNDS):
        text = TABLE[rng.choice([0, TABLE.index("\n") + 1]) :].replace(",", rng.choice(",,;\t "))
        text = rng.choice([text, re.sub('yes|u|"v w"', "1", text).replace("no", "0")])
        path.write_bytes((text := spoil(text, rng)).encode())
        options = rng.choice(OPTIONS) | rng.choice(OPTIONS)
        fast = outcome(path, options)
        with monkeypatch.context() as patch:
            patch.setattr(delimited, "_read_regular", lambda *arguments: None)
            assert outcome(path, options) == fast, (text, options)


def test_a_random_table_is_read_as_written_or_refused(tmp_path, rng):
    read = 0
    for _ in range(ROUNDS):
        n, d, digits = rng.randint(2, 9), rng.randint(1, 6), rng.choice([0, 1, 3, 17])
        X = [[round(rng.gauss(0, 9), digits) for _ in range(d)] for _ in range(n)]
        y = (rng.choice([["no", "yes"], ["a b", "c, d"], [0, 1], [1, -1]]) * n)[:n]
        mark = rng.choice("..,")
        cells = [[repr(x).removesuffix(".0").replace(".", mark) for x in row] for row in X]
        rows = [[*row, label] for row, label in zip(cells, y, strict=True)]
        rows[:0] = rng.choice([[], [[*(f"size {j}" for j in range(d)), "kind"]]])
        rows[:0] = rng.choice([[], [], [["Results"]], [["Trial 2, final"], []]])
        rows.insert(rng.randrange(len(rows)), rng.choice([[], [""] * (d + 1)]))
        with (path := tmp_path / "data").open("w", newline="") as file:
            style = {"delimiter": rng.choice(",;\t| "), "quoting": rng.choice([0, 0, 1])}
            csv.writer(file, lineterminator=rng.choice(["\n", "\r\n"]), **style).writerows(rows)
        result = outcome(path, {})
        assert result in (None, (X, y)), path.read_text()
        read += result is not None
    assert read > ROUNDS / 2


def test_spoiled_libsvm_text_is_refused_or_read_as_plain_python_reads_it(tmp_path, rng):
    for _ in range(ROUNDS):
        text = spoil("+1 1:0.5 3:-2e1\n-1 2:7 # note\n1 1:1 2:2 4:3\n-1\n", rng)
        (path := tmp_path / "data").write_bytes(text.encode())
        if (result := outcome(path, {})) and not isinstance(X := result[0], list):
            lines = [line.split("#")[0].split() for line in text.lstrip("\ufeff").splitlines()]
            rows = [[pair.split(":") for pair in line[1:]] for line in lines if line]
            pairs = {(i, int(j)): float(x) for i, row in enumerate(rows) for j, x in row}
            low = min([1, *(j for _, j in pairs)])
            assert {(i, j + low): x for (i, j), x in X.todok().items()} == pairs, text
            assert result[1] == [float(line[0]) for line in lines if line], text


@pytest.mark.parametrize("kind", ["gzip", "npz", "parquet", "xlsx", "mat"])
def test_damaged_binary_files_never_crash(tmp_path, rng, kind):
    frame, file = pd.read_csv(io.StringIO(TABLE)), io.BytesIO()
    {
        "gzip": lambda: file.write(gzip.compress(TABLE.encode(), mtime=0)),
        "npz": lambda: np.savez(file, X=frame.iloc[:, :2], y=[0, 1, 0, 1]),
        "mat": lambda: savemat(file, {"X": np.eye(4), "y": [0, 1, 0, 1]}, do_compression=True),
        "parquet": lambda: frame.to_parquet(file),
        "xlsx": lambda: frame.to_excel(file),
    }[kind]()
    for _ in range(ROUNDS // 5):
        content = bytearray(file.getvalue())
        content[rng.randrange(len(content))] = rng.randrange(256)
        (path := tmp_path / "data").write_bytes(content[: rng.choice([None, None, None, -9])])
        outcome(path, {})


def test_spoiled_arff_never_crashes(tmp_path, rng):
    head = "@relation r\n@attribute a real\n@attribute s string\n@attribute k {no,'y s'}\n@data\n"
    for _ in range(ROUNDS):
        (path := tmp_path / "data").write_bytes(
            spoil(head + "1,u,no\n2,v,'y s'\n" * 2, rng).encode()
        )
        outcome(path, rng.choice(OPTIONS))


def test_a_spoiled_coding_is_refused_or_usable(save, rng):
    path = save(TABLE)
    saved = json.dumps(load(path, standardize=True, positive="no").coding.to_json())
    values = [
        None,
        True,
        -1,
        0,
        10**400,
        1e308,
        float("nan"),
        "",
        "a",
        "text",
        "label",
        [],
        [[]],
        {},
    ]
    for _ in range(ROUNDS):
        record = json.loads(saved)
        part = rng.choice([record, record["dialect"], rng.choice(record["columns"])])
        part[rng.choice(list(part))] = rng.choice([*values, [rng.choice(values)] * 4])
        with contextlib.suppress(InputError):
            coding = Coding.from_json(record)
            assert features_with(path, coding).shape == (4, coding.n_features)
            load_with(path, coding).summary()
