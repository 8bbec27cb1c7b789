import argparse

import numpy as np
import pytest

from svmqp.errors import InputError
from svmqp.io.options import add_file_options, load_from
from svmqp.io.reading import load

BIRDS = """id,kind,mass,site,count
7,gull,2,north,1
3,tern,4,south,2
9,auk,,east,1
4,gull,6,south,3
8,tern,8,north,0
"""
PAIR = {"label": "kind", "drop": "id", "weight": "count", "classes": ["tern", "gull"]}


def test_options_give_each_column_its_role(save):
    data = load(path := save(BIRDS), **PAIR)
    X, y = data
    assert X.tolist() == [[2, 1, 0], [4, 0, 1], [6, 0, 1], [8, 1, 0]]
    assert y.tolist() == ["gull", "tern", "gull", "tern"]
    assert data.feature_names == ("mass", "site=north", "site=south")
    assert (data.sample_weight.tolist(), data.rows.tolist()) == ([1, 2, 3, 0], [0, 1, 3, 4])
    assert data.summary() == (
        f"Read 4 rows and 3 features from {path}. The label is column 'kind': +1 is 'tern' "
        "(2 rows), −1 is 'gull' (2 rows). Left out 1 row of other classes. Weighted by 'count'. "
        "Dropped 'id'. One-hot coded 'site' (2)."
    )


@pytest.mark.parametrize(
    "words",
    [
        "--label kind --drop id --weight count --classes tern,gull",
        "--label 2 --drop 1 --weight -1 --classes TERN --classes Gull",
        "--label KIND --drop Id --weight Count --drop-missing --header --separator comma",
    ],
)
def test_the_command_line_reads_as_python_does(save, words):
    parser = argparse.ArgumentParser()
    parser.add_argument("file")
    add_file_options(parser)
    path = save(BIRDS)
    data, expected = load_from(parser.parse_args([str(path), *words.split()])), load(path, **PAIR)
    assert data.X.tolist() == expected.X.tolist()
    assert data.sample_weight.tolist() == expected.sample_weight.tolist()


@pytest.mark.parametrize(
    ("labels", "positive", "y", "classes"),
    [
        ("10 9 10", None, [10, 9, 10], ("9", "10")),
        ("+1 -1 1.0", None, [1, -1, 1], ("-1", "1")),
        ("1.5 0.5 1.5", None, [1.5, 0.5, 1.5], ("0.5", "1.5")),
        ("TRUE false True", None, [True, False, True], ("False", "True")),
        ("b a b", "B", ["b", "a", "b"], ("a", "b")),
        ("a b a", "a", [1, -1, 1], ("b", "a")),
        ("-1 1 -1", -1, [1, -1, 1], ("1", "-1")),
        ("é a e\u0301", None, ["é", "a", "é"], ("a", "é")),
    ],
)
def test_the_later_y_is_always_the_positive_class(save, labels, positive, y, classes):
    text = "x,kind\n" + "".join(f"5,{label}\n" for label in labels.split())
    data = load(save(text), positive=positive)
    assert (data.y.tolist(), data.classes, data.signs.tolist()) == (y, classes, [1, -1, 1])
    assert np.array_equal(data.y == np.unique(data.y)[1], data.signs > 0)


def test_many_classes_are_returned_but_have_no_signs(save):
    data = load(save(BIRDS), label="kind", drop="mass")
    assert "3 classes" in data.summary()
    with pytest.raises(InputError, match=r"--classes .*--positive"):
        _ = data.signs


def test_a_positive_class_stands_against_the_rest(save):
    data = load(save(BIRDS), label="kind", drop="mass", positive="tern")
    assert (data.y.tolist(), data.classes) == ([-1, 1, -1, -1, 1], ("not tern", "tern"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"label": "sort"}, "no column .* 'id', 'kind'"),
        ({"label": 0}, "number from 1 to 5"),
        ({"label": "kind", "drop": "kind"}, "Both --label and --drop"),
        ({"label": "kind", "weight": "id", "drop": "id"}, "Both --weight and --drop"),
        ({"label": "kind", "drop": "id,mass,site,count"}, "left as a feature"),
        ({"label": "kind", "weight": "site"}, "'north', which is not a number"),
        (PAIR | {"positive": "auk"}, "--positive names 'auk'"),
        (PAIR | {"classes": ["gull", "owl"]}, "--classes names 'owl'"),
        (PAIR | {"classes": ["gull"]}, "two different classes"),
        (PAIR | {"classes": "gull,auk", "drop_missing": True}, "'gull' in every row"),
        (PAIR | {"n_features": 3}, "for LIBSVM text"),
    ],
)
def test_a_wrong_choice_gets_its_cause(save, options, message):
    with pytest.raises(InputError, match=message):
        load(save(BIRDS), **options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("x,k\n1,aa\n2,b\n3,Aa\n", "line 4, column 'k' is 'Aa', but line 2 has 'aa'"),
        ("x,k\n1,0\n2,1\n3,l\n", "line 4, column 'k' is 'l', but most labels are numbers"),
        ("x,k\n1,9007199254740993\n2,9007199254740992\n3,1\n", "too large a number"),
        ("c,k\nred,0\nblue,1\n7,0\ngreen,1\n", "line 4, column 'c' is the number '7'"),
        ("x,e,label\n1,0,\n2,1,\n", "column 'label' has no values"),
        ("class,x,flag\na,1,0\nb,2,1\n", "could be column 'class' or the last"),
        ("y,x1,x2\n1,1,0\n-1,2,1\n", "could be column 'y' or the last"),
        ("x,z,k\n" + "1,2,0\n3,4,1\n" * 3 + "12,18,3\n", "line 8 looks like a row of totals"),
    ],
)
def test_doubtful_content_gets_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        load(save(text))


def test_y_after_x_is_a_coordinate(save):
    assert load(save("x,y,colour\n0,0,red\n1,1,blue\n")).feature_names == ("x", "y")


@pytest.mark.parametrize(("weights", "message"), [("1 -2", "line 3.* is -2"), ("0 0", "all 0")])
def test_bad_weights_are_refused(save, weights, message):
    with pytest.raises(InputError, match=message):
        load(save("x,w,k\n1,{},a\n2,{},b\n".format(*weights.split())), weight="w")


@pytest.mark.parametrize("gap", ["", " ", "NA", "n/a", "NaN", "null", "?", "#N/A"])
def test_rows_with_gaps_are_dropped_on_request(save, gap):
    text = f"x,c,k\n1,u,a\n{gap},w,a\n2,{gap},b\n3,u,{gap}\n4,v,b\n"
    data = load(save(text), drop_missing=True)
    assert data.X.tolist() == [[1, 1, 0], [4, 0, 1]]
    assert "Left out 3 rows with gaps" in data.summary()


def test_categorical_takes_values_as_written(save):
    data = load(save("n,c,k\n10,NA,0\n9,a,1\n9.0,A,0\n"), categorical=["n", "c"])
    assert data.feature_names == ("n=9", "n=10", "c=A", "c=NA", "c=a")


def test_classes_that_differ_only_in_case_stay_apart(save):
    data = load(save("x,k\n1,a\n2,A\n3,b\n"), categorical="k", classes=["a", "b"])
    assert data.X.tolist() == [[1], [3]]


def test_a_saved_index_is_dropped_and_an_id_is_pointed_out(save):
    rows = "".join(f"{k},{k % 3},{k % 2}\n" for k in range(9))
    assert load(save(",x1,k\n" + rows)).feature_names == ("x1",)
    assert "'day' is a feature but looks like an id" in load(save("day,a,k\n" + rows)).summary()


def test_an_empty_unnamed_column_is_reported(save):
    assert "empty column 2" in load(save("5,,1,a\n6,,2,b\n")).summary()


def test_repeated_names_are_told_apart(save):
    assert load(save("a,a,k\n1,2,u\n3,4,v\n")).feature_names == ("a (1)", "a (2)")


def test_standardising_treats_a_weight_as_repeated_rows(save):
    weighted = save("x,same,c,w,k\n1,0.1,u,1,a\n5,0.1,v,3,b\n")
    repeated = save("x,same,c,k\n1,0.1,u,a\n" + "5,0.1,v,b\n" * 3)
    X = load(weighted, weight="w", standardize=True).X
    assert pytest.approx(np.array([[-(3**0.5), 0, 1, 0], [3**-0.5, 0, 0, 1]])) == X
    assert pytest.approx(load(repeated, standardize=True).X[:2]) == X


@pytest.mark.parametrize("size", ["1e-300", "1e300"])
def test_standardising_does_not_depend_on_units(save, size):
    assert load(save(f"x,k\n-{size},a\n{size},b\n"), standardize=True).X.tolist() == [[-1], [1]]


def test_users_text_is_escaped_in_messages_and_pages(save):
    with pytest.raises(InputError, match=r"\\x1b") as caught:
        load(save("x,k\n1,a\n2,b\n\x1b[2J,a\n3,b\n"))
    assert "\x1b" not in str(caught.value)
    assert "<script>" not in load(save("x,<script>\n1,a\n2,b\n"))._repr_html_()


def test_a_gap_among_numbered_categories_is_still_a_gap(save):
    data = load(save("zip,k\n10,a\nNA,a\n20,b\n"), categorical="zip", drop_missing=True)
    assert data.feature_names == ("zip=10", "zip=20")


def test_a_row_of_gaps_is_not_taken_for_a_blank_row(save):
    with pytest.raises(InputError, match="line 4, column 'x' is missing"):
        load(save("x,k\n1,0\n,\nNA,NA\n2,1\n"))
