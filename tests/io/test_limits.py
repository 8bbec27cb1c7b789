import gzip
import io
import sys

import numpy as np
import pandas as pd
import pytest

from svmqp.errors import TooLargeError
from svmqp.io import limits
from svmqp.io.formats import source
from svmqp.io.reading import load

TEXT = "a,b,k\n" + "1,2,0\n3,4,1\n" * 300
FRAME = pd.read_csv(io.StringIO(TEXT))


def saved(write):
    write(file := io.BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("index", [limits.MAX_INDEX + 1, 10**12, 10**400], ids=["1", "12", "400"])
def test_a_huge_index_is_refused(save, index):
    with pytest.raises(TooLargeError, match=r"line 2 .* past the limit"):
        load(save(f"1 1:1\n-1 {index}:1\n"))


def test_a_column_of_too_many_words_is_refused_unless_dropped(save):
    rows = [f"user{k},5,{k % 2}\n" for k in range(limits.MAX_LEVELS + 1)]
    assert load(save("id,x,k\n" + "".join(rows[1:])), keep="id").X.shape[1] == limits.MAX_LEVELS + 1
    with pytest.raises(TooLargeError, match=r"column 'id'.*--drop"):
        load(path := save("id,x,k\n" + "".join(rows)), keep="id")
    assert load(path, drop="id").X.shape[1] == 1


@pytest.mark.parametrize(
    ("limit", "value", "content"),
    [
        ("MAX_BYTES", 1000, lambda: TEXT),
        ("MAX_BYTES", 1000, lambda: gzip.compress(TEXT.encode())),
        ("MAX_BYTES", 1000, lambda: saved(lambda file: np.savez_compressed(file, X=FRAME))),
        ("MAX_CELLS", 1799, lambda: TEXT),
        ("MAX_CELLS", 1799, FRAME.to_parquet),
        ("MAX_CELLS", 8, lambda: "c,k\nu,0\nv,1\nw,0\n"),
        ("MAX_COLUMNS", 2, lambda: TEXT),
        ("MAX_LINE", 4, lambda: TEXT),
        ("MAX_BLANK_LINES", 4, lambda: "\n" * 5 + TEXT),
        ("MAX_SHEET_CELLS", 20, lambda: saved(FRAME[:9].to_excel)),
        ("MAX_WORKBOOK_BYTES", 1000, lambda: saved(FRAME[:9].to_excel)),
    ],
)
def test_each_limit_is_enforced(save, monkeypatch, limit, value, content):
    load(path := save(content()))
    monkeypatch.setattr(limits, limit, value)
    with pytest.raises(TooLargeError, match=f"more than {value:,}"):
        load(path)


def test_a_long_packed_pipe_is_read_in_full_after_it_is_measured(monkeypatch):
    monkeypatch.setattr(source, "CHUNK_BYTES", 7)
    monkeypatch.setattr(source, "UNMEASURED_BYTES", 20)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(TEXT.encode()))))
    assert load("-").X.tolist() == [[1, 2], [3, 4]] * 300
