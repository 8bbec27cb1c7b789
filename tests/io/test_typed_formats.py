import io
import re
import zipfile
from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from svmqp import errors
from svmqp.errors import InputError, MissingExtraError
from svmqp.io.reading import features_with, load

FRAME = pd.DataFrame({"a": [0.1, 2.5, 1.234], "b": ["u", "v", "u"], "kind": ["no", "yes", "no"]})
ROWS = [list(FRAME.columns), *FRAME.to_numpy().tolist()]
X = [[0.1, 1, 0], [2.5, 0, 1], [1.234, 1, 0]]


def workbook(**sheets):
    book = pytest.importorskip("openpyxl").Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(file := io.BytesIO())
    return file.getvalue()


def npz(**arrays):
    np.savez(file := io.BytesIO(), **arrays)
    return file.getvalue()


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": ROWS},
        {"data": [["Title"], [], *ROWS[:2], [], *ROWS[2:]]},
        {"data": [[None, *row] for row in ROWS]},
        {"data": [ROWS[0], ["0,1", "u", "no"], *ROWS[2:]]},
        {"notes": [["Read me"], ["Then the data"]], "data": ROWS, "empty": []},
    ],
)
def test_a_sheet_gives_the_clean_result(save, sheets):
    data = load(save(workbook(**sheets)))
    assert (data.X.tolist(), data.feature_names) == (X, ("a", "b=u", "b=v"))


def test_two_tables_need_a_choice_of_sheet(save):
    path = save(workbook(Train=ROWS, Test=ROWS[:3]))
    with pytest.raises(InputError, match=r"'Train' and 'Test'.*--sheet"):
        load(path)
    with pytest.raises(InputError, match="no sheet 'other'"):
        load(path, sheet="other")
    assert [len(load(path, sheet=sheet).y) for sheet in ("train", 2)] == [3, 2]


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("#DIV/0!", "row 6, column 'a' is '#DIV/0!'"),
        ("=1+1", "column 'a' has a formula in row 6 that was never calculated"),
        ("3.750", "could have a decimal point"),
    ],
)
def test_a_bad_cell_in_a_sheet_is_named(save, cell, message):
    with pytest.raises(InputError, match=message):
        load(save(workbook(data=[*ROWS, [], [cell, "u", "no"]])))


def test_xlsx_names_its_extra(save, monkeypatch):
    path = save(workbook(data=ROWS))
    monkeypatch.setattr(errors, "find_spec", lambda module: None)
    with pytest.raises(MissingExtraError, match="extra 'files'"):
        load(path)


def test_frames_and_parquet_give_the_clean_result_without_the_index(save):
    frame = FRAME.set_axis([7, 3, 5])
    for source in (frame, frame.astype(object), pa.table(FRAME), save(frame.to_parquet())):
        data = load(source)
        assert (data.X.tolist(), data.y.tolist()) == (X, ["no", "yes", "no"])


@pytest.mark.parametrize(
    ("column", "expected"),
    [
        (pd.array([1, 2], "Int64"), [[1], [2]]),
        ([True, False], [[1], [0]]),
        (np.array([0.1, 2], np.float32), [[float(np.float32(0.1))], [2]]),
        ([Decimal("0.1"), Decimal("0.3")], [[0.1], [0.3]]),
        ([2**53 + 1, 10**30], [[2.0**53], [1e30]]),
        ([1, "2.5"], [[1], [2.5]]),
        (["1,5", "2"], [[1.5], [2]]),
        (pd.Categorical([10, 9]), [[0, 1], [1, 0]]),
        (pd.arrays.SparseArray([0.0, 3.0]), [[0], [3]]),
    ],
)
def test_each_column_type_is_read_by_value(column, expected):
    assert load(pd.DataFrame({"a": column, "kind": [0, 1]})).X.tolist() == expected


@pytest.mark.parametrize(
    ("column", "message"),
    [
        ([1.0, np.nan], "row 2, column 'a' is missing"),
        (["u", None], "row 2, column 'a' is missing"),
        (pd.to_datetime(["2024-01-01", "2024-01-02"]), "not a number"),
        (pd.to_timedelta([1, 2], unit="D"), "neither numbers nor text"),
        ([[1], [2]], "neither numbers nor text"),
        ([1j, 2j], "not a number"),
    ],
)
def test_a_column_that_is_no_feature_is_named_and_can_be_dropped(column, message):
    frame = pd.DataFrame({"a": column, "b": [3, 4], "kind": [0, 1]})
    with pytest.raises(InputError, match=message):
        load(frame)
    assert load(frame, drop="a").X.tolist() == [[3], [4]]


def test_an_array_is_sent_to_the_problem():
    with pytest.raises(InputError, match="SVMProblem"):
        load(np.eye(2))


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": X, "y": [0, 1, 0]},
        {"Y": [[0], [1], [0]], "x": np.array(X, ">f8"), "fold": [1, 2, 3]},
        {"data": np.asfortranarray(X), "target": np.array([0, 1, 0], ">i2")},
        {"table": np.column_stack([X, [0, 1, 0]])},
    ],
)
def test_npz_gives_the_matrix_and_the_labels(save, arrays):
    data = load(save(npz(**arrays)))
    assert (data.X.tolist(), data.y.tolist()) == (X, [0, 1, 0])
    assert features_with(save(npz(X=X)), data.coding).tolist() == X


def test_npz_may_carry_weights_and_names(save):
    extras = {"sample_weight": [1, 2, 3], "feature_names": ["p", "q", "r"]}
    data = load(save(npz(X=X, y=["a", "b", "a"], **extras)))
    assert (data.sample_weight.tolist(), data.feature_names) == ([1, 2, 3], ("p", "q", "r"))


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"X_train": X, "X_test": X}, "Cannot tell which array"),
        ({"X": X, "y": [0, 1]}, "'y' does not have one entry"),
        ({"X": X, "labels": [0, 1]}, "'labels' does not have one entry"),
        ({"X": X, "p": [0, 1, 0], "q": [1, 1, 0]}, "Name it with --label"),
        ({"X": X, "p": [0, 1, 0], "q": [1, 1, 0], "feature_names": list("abc")}, "with --label"),
    ],
)
def test_an_unclear_npz_gets_its_cause(save, arrays, message):
    with pytest.raises(InputError, match=message):
        load(save(npz(**arrays)))


class Marker:
    """Creates a file if it is ever unpickled."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return self.path.touch, ()


def test_npz_never_unpickles(save, tmp_path):
    with pytest.raises(InputError, match="pickled"):
        load(save(npz(X=X, y=np.array([Marker(tmp_path / "ran")] * 3))))
    assert not (tmp_path / "ran").exists()


def test_another_zip_archive_is_named(save):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("data.csv", "1,2\n")
    with pytest.raises(InputError, match="Unzip it"):
        load(save(file.getvalue()))


def test_categories_as_polars_exports_them_are_read():
    words = pa.array(["v", "u"], pa.string_view())
    column = pa.DictionaryArray.from_arrays(pa.array([1, 0, 1], pa.uint32()), words)
    kinds = pa.array(["no", "yes", "no"], pa.string_view())
    assert load(pa.table({"a": FRAME["a"], "b": column, "kind": kinds})).X.tolist() == X


def test_bins_are_categories():
    data = load(pd.DataFrame({"age": pd.cut([5, 15, 7], [0, 10, 20]), "kind": [0, 1, 0]}))
    assert data.feature_names == ("age=(0, 10]", "age=(10, 20]")
    assert data.X.tolist() == [[1, 0], [0, 1], [1, 0]]


def test_a_period_is_no_count(save):
    months = pd.period_range("2020-01", periods=2, freq="M")
    frame = pd.DataFrame({"when": months, "b": [3, 4], "kind": [0, 1]})
    for source in (frame, pa.table(frame), save(frame.to_parquet())):
        with pytest.raises(InputError, match="column 'when'"):
            load(source)
        assert load(source, drop="when").X.tolist() == [[3], [4]]


def test_numbered_categories_survive_parquet(save):
    frame = pd.DataFrame({"zip": pd.Categorical([10, 9]), "kind": [0, 1]})
    assert load(save(frame.to_parquet())).feature_names == ("zip=9", "zip=10")


def with_saved_values(content, value, *, stale):
    """Give every formula a saved value, and keep or remove the request to recalculate."""
    with (
        zipfile.ZipFile(io.BytesIO(content)) as old,
        zipfile.ZipFile(file := io.BytesIO(), "w") as new,
    ):
        for name in old.namelist():
            part = re.sub(rb"<v ?/>|<v></v>", b"<v>%d</v>" % value, old.read(name))
            new.writestr(name, part if stale else part.replace(b'fullCalcOnLoad="1"', b""))
    return file.getvalue()


def test_formulas_that_were_never_calculated_are_not_zeros(save):
    book = workbook(data=[["a", "twice", "kind"], [1, "=2*A2", "no"], [2, "=2*A3", "yes"]])
    for content in (book, with_saved_values(book, 0, stale=True)):
        with pytest.raises(InputError, match=r"'twice' has a formula in row 2 .* never calculated"):
            load(save(content))
        assert load(save(content), drop="twice").X.tolist() == [[1], [2]]
    assert load(save(with_saved_values(book, 0, stale=False))).X.tolist() == [[1, 0], [2, 0]]
    assert load(save(with_saved_values(book, 7, stale=True))).X.tolist() == [[1, 7], [2, 7]]
