"""Ids, the label, and cells that leave no doubt."""

import numpy as np
import pandas as pd
import pytest

from svmqp.errors import InputError
from svmqp.io.coding import Coding, Column
from svmqp.io.reading import features_with, load, load_with

N = 40
RNG = np.random.default_rng(0)
WHOLE = (RNG.permutation(9000)[:N] + 1000).tolist()
WORDS = [f"user{k}" for k in WHOLE]
BASE = {"a": RNG.normal(size=N).round(3), "kind": ["no", "yes"] * (N // 2)}


def text(header=True, **columns):
    return pd.DataFrame(columns).to_csv(index=False, header=header)


def with_first(name, values):
    return text(**{name: values}, **BASE)


@pytest.mark.parametrize(
    "name",
    [
        *("id", "ID", "User ID", "PassengerId", "customerID", "USERID", "Loan_ID", "id_client"),
        *("row.names", "Unnamed: 0", "RowNumber", "Serial No.", "S.No", "Sample code number"),
        *("index", "No.", "patient", "编号"),
    ],
)
@pytest.mark.parametrize("values", [WHOLE, WORDS, [*WHOLE[:-2], WHOLE[0], ""]], ids="nwg")
def test_an_id_is_left_out_and_the_summary_says_so(save, name, values):
    data = load(path := save(with_first(name, values)))
    assert data.feature_names == ("a",)
    assert f"Left out '{name}' as an id" in data.summary()
    assert load_with(path, Coding.from_json(data.coding.to_json())).summary() == data.summary()


@pytest.mark.parametrize(
    ("name", "values"),
    [
        *((name, WHOLE) for name in ("income", "paid", "uric_acid", "GRID", "body mass index")),
        ("number of visits", WHOLE),
        ("id", [k + 0.5 for k in WHOLE]),
        ("store_id", [k % 4 for k in WHOLE]),
    ],
)
def test_a_measurement_is_no_id(save, name, values):
    assert load(save(with_first(name, values))).X[:, 0].tolist() == values


def test_words_that_never_repeat_are_an_id_under_any_name(save):
    assert load(save(with_first("town", WORDS))).feature_names == ("a",)


def test_an_id_in_the_last_column_is_not_the_label(save):
    assert load(save(text(**BASE, id=WHOLE))).classes == ("no", "yes")


def test_an_option_keeps_an_id(save):
    path = save(with_first("id", WHOLE))
    assert load(path, keep="id").X[:, 0].tolist() == WHOLE
    assert load(path, categorical="id").X.shape[1] == N + 1


@pytest.mark.parametrize("values", [WHOLE, WORDS], ids="nw")
def test_an_unnamed_id_is_asked_about(save, values):
    path = save(text(False, first=values, **BASE))
    with pytest.raises(InputError, match=r"column 1 looks like an id.*--drop.*--keep"):
        load(path)
    assert load(path, drop=1).X.shape[1] == 1 < load(path, keep=1).X.shape[1]


def test_unnamed_columns_of_one_kind_are_all_features(save):
    assert load(save(text(False, p=WHOLE, q=WHOLE[::-1], **BASE))).X.shape[1] == 3


def test_an_earlier_coding_reads_its_file_as_it_did(save):
    columns = Column("id", "number"), Column("'c'", "text", ("'u'", "u")), Column("k", "label")
    data = load_with(save("id,'c',k\n7,u,'+1'\n9,'u','-1'\n"), Coding(columns, ("'+1'", "'-1'")))
    assert (data.X.tolist(), data.y.tolist()) == ([[7, 0, 1], [9, 1, 0]], ["'+1'", "'-1'"])


def test_a_last_column_of_measurements_names_those_with_two_values(save):
    path = save(text(flag=[0, 0, 1, 1] * 10, state=BASE["kind"], a=BASE["a"]))
    with pytest.raises(InputError, match="two values in column 'flag' and column 'state'") as error:
        load(path)
    assert error.value.fix == {"label": "state"}
    assert len(load(path, label="a").coding.classes) == len(set(BASE["a"]))


@pytest.mark.parametrize("name", ["Outcome", "diagnosis"])
def test_a_first_column_named_as_an_outcome_is_asked_about(save, name):
    with pytest.raises(InputError, match=f"could be column '{name}' or the last"):
        load(save(text(id=WHOLE, **{name: list("pqrs") * 10}, **BASE)))
    assert load(save(text(**{name: BASE["a"]}, label=BASE["kind"]))).classes == ("no", "yes")


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["52,000.5", "1,234", "950"], [52000.5, 1234, 950]),
        (["52.000,5", "1.234", "-950"], [52000.5, 1234, -950]),
        (["1,234,567", "2,000", "0.5"], [1234567, 2000, 0.5]),
        (["1.234.567", "2.000", "7"], [1234567, 2000, 7]),
        (["52 000,5", "1 234", "0,5"], [52000.5, 1234, 0.5]),
        (["52'000.5", "7", "0.5"], [52000.5, 7, 0.5]),
        (["'1.5'", "'-2'", "'3'"], [1.5, -2, 3]),
    ],
)
@pytest.mark.parametrize("separator", ",;\t")
def test_numbers_that_leave_no_doubt_are_read(save, cells, numbers, separator):
    frame = pd.DataFrame({"a": cells, "kind": [0, 1, 0]})
    for source in (frame, save(frame.to_csv(sep=separator, index=False))):
        assert load(source).X[:, 0].tolist() == numbers


@pytest.mark.parametrize("cells", [["52,000.5", "52.000,5"], ["52,000.5", "1,5"], ["1,234", "7"]])
def test_numbers_that_leave_a_doubt_are_not(save, cells):
    with pytest.raises(InputError, match="--decimal"):
        load(save(text(a=cells, kind=[0, 1])))


def test_the_spellings_of_a_word_are_one_value(save):
    data = load(save("c,k\nnorth,yes\nNORTH,No\nnorth,'no'\nSouth,Yes\nNorth,no\nSouth,yes\n"))
    assert (data.feature_names, data.classes) == (("c=South", "c=north"), ("no", "yes"))
    assert (data.X[:, 1].tolist(), data.signs.tolist()) == (
        [1, 1, 1, 0, 1, 0],
        [1, -1, -1, 1, -1, 1],
    )
    assert "'NORTH' as 'north'" in data.summary()
    assert features_with(save("c\nsouth\nSOUTH\n"), data.coding).tolist() == [[1, 0]] * 2


@pytest.mark.parametrize("pair", [["1 - 4 yrs", "1 – 4 yrs"], ["Ayr, ON", "Ayr,  ON"]])
def test_typeset_marks_and_spacing_make_no_new_value(save, pair):
    assert load(save(text(c=pair, x=1.5, kind=[0, 1]))).X.shape[1] == 2


@pytest.mark.parametrize("pair", ["Aa AA", "m M", "AABB aabb", "AaBb AABB", "mPa MPa"])
def test_codes_that_differ_in_case_stay_a_question(save, pair):
    with pytest.raises(InputError, match="--categorical"):
        load(save(text(c=pair.split(), kind=[0, 1])))


@pytest.mark.parametrize("gap", ["", "NA"])
def test_an_empty_column_is_left_out(save, gap):
    data = load(save(text(first=gap, **BASE, notes=gap)))
    assert (data.feature_names, data.classes) == (("a",), ("no", "yes"))
    assert "Left out 'first' and 'notes' as empty" in data.summary()


@pytest.mark.parametrize(
    "bands",
    [
        ["< 0 DM", "1 - 200 DM", "> 200 DM", "unknown"],
        ["40-49", "5-9", "65+"],
        ["'0<=X<200'", "'>=200'"],
        ["(0, 10]", "(10, 20]"],
        ["$10-$20", "$20-$50"],
        ["1st", "2nd", "Crew"],
        ["1. Single", "2. Married"],
    ],
)
def test_bands_are_categories(save, bands):
    data = load(save(text(c=bands * 2, x=1.5, kind=[0, 1] * len(bands))))
    assert data.feature_names == (*sorted(f"c={band.strip(chr(39))}" for band in bands), "x")


@pytest.mark.parametrize("cells", [["<5", "7", "9"], ["2024-11", "2024-12"], ["5 kg", ">9 kg"]])
def test_a_band_among_measurements_is_not(save, cells):
    with pytest.raises(InputError, match="which is not a number"):
        load(save(text(c=cells * 2, x=1.5, kind=[0, 1] * len(cells))))


def test_a_last_column_of_remarks_is_asked_about(save):
    with pytest.raises(InputError, match="'notes', has a value in only 2 of 40 rows") as error:
        load(save(text(**BASE, notes=["late", "ill", *[""] * (N - 2)])))
    assert error.value.fix == {"drop": ["notes"]}


def test_a_numeric_target_is_read_as_it_is(save):
    path = save(text(id=WHOLE, kind=BASE["kind"], a=BASE["a"]))
    data = load(path, task="regression", standardize=True)
    assert (data.y.tolist(), data.X.shape) == (BASE["a"].tolist(), (N, 2))
    assert load_with(path, Coding.from_json(data.coding.to_json())).y.tolist() == data.y.tolist()
    assert features_with(save("kind\nyes\n"), data.coding).tolist() == [[0, 1]]
    assert load(save("0.5 1:2\n-7 2:1\n"), task="regression").y.tolist() == [0.5, -7]
    with pytest.raises(InputError, match="'no', which is not a number"):
        load(path, task="regression", label="kind")


def test_one_class_has_no_label(save):
    X, y = load(save("a,b\n1,2\n3,4\n"), task="one_class")
    assert (X.tolist(), y) == ([[1, 2], [3, 4]], None)
    data = load(path := save("1 1:2\n1 2:1\n"), task="one_class")
    assert (load_with(path, data.coding).X.toarray().tolist(), data.y) == ([[2, 0], [0, 1]], None)
    with pytest.raises(InputError, match="'label' is named like a label"):
        load(save("a,label\n1,0\n3,1\n"), task="one_class")


@pytest.mark.parametrize(
    "options",
    [{"task": "svr"}, {"task": "one_class", "label": 1}, {"task": "regression", "positive": 0}],
)
def test_an_option_that_the_task_cannot_use_is_refused(save, options):
    with pytest.raises(InputError, match="task"):
        load(save("a,b\n1,0\n3,1\n"), **options)
