import json

import pandas as pd
import pytest

from svmqp.errors import InputError
from svmqp.io.coding import Coding
from svmqp.io.reading import features_with, load, load_with, rows_with

TRAIN = "id;mass;site;w;kind\n1;1;north;1;a\n2;5;south;1;b\n3;;east;1;b\n4;9;west;1;c\n"
OPTIONS = {"drop": "id", "weight": "w", "classes": "a,b", "positive": "a", "drop_missing": True}


@pytest.fixture
def coding(save):
    return load(save(TRAIN), standardize=True, **OPTIONS).coding


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (TRAIN, OPTIONS | {"standardize": True}),
        ("2024\n1.234;7;a\n5;8;b\n", {"skip": 1, "decimal": ",", "categorical": 2}),
        ("1 0:0.3 2:7\n-1 1:0.1\n1 2:3\n", {"standardize": True, "n_features": 5}),
    ],
)
def test_a_saved_coding_reads_the_file_identically(save, text, options):
    data = load(path := save(text), **options)
    coding = Coding.from_json(json.loads(json.dumps(data.coding.to_json())))
    again = load_with(path, coding)
    assert coding == data.coding
    assert abs(again.X - data.X).max() == 0
    assert (again.y.tolist(), again.summary()) == (data.y.tolist(), data.summary())


@pytest.mark.parametrize(
    "text",
    [
        "mass,site\n7,south\n",
        "SITE\tMass\tnote\nSOUTH\t7\tnew\n",
        "Title\nid;mass;site;w;kind\n9;7,0;south;;\n",
    ],
)
def test_new_rows_are_matched_by_name_and_scaled_as_in_training(save, coding, text):
    assert features_with(save(text), coding).tolist() == [[2, 0, 1]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mass,place\n7,south\n", "needs a column 'site'"),
        ("7,south\n8,north\n", "--no-header"),
        ("mass,site\n7,east\n", "line 2, column 'site' is 'east'"),
        ("mass,site\nheavy,south\n", "'heavy', which is not a number"),
        ("mass,site\n,south\n7,south\n", "line 2, column 'mass' is missing"),
        ("1 1:7\n", "trained on a table"),
    ],
)
def test_unfit_new_rows_get_their_cause(save, coding, text, message):
    with pytest.raises(InputError, match=message):
        features_with(save(text), coding)


def test_dropped_new_rows_are_reported(save, coding):
    rows = rows_with(save("mass,site\n,south\n7,south\n"), coding, drop_missing=True)
    assert (rows.X.tolist(), rows.kept.tolist()) == ([[2, 0, 1]], [False, True])


def test_rows_without_a_header_are_matched_by_position(save):
    coding = load(save("5,u,a\n6,v,b\n")).coding
    for source in (save("7,v,a\n"), save("7,v\n"), pd.DataFrame([[7, "v"]])):
        assert features_with(source, coding).tolist() == [[7, 0, 1]]
    with pytest.raises(InputError, match="training file had 3"):
        features_with(save("7,v,a,1\n"), coding)


WORDS = "1,5,50,a\n2,6,60,b\n"
NUMBERS = "1,5,50,3\n2,6,60,4\n"


@pytest.mark.parametrize(
    ("training", "new", "signs"),
    [
        (WORDS, "7,70.5,b\n", [1]),  # A word is no feature.
        (WORDS, "9,7,70.5\n", None),  # A number is none of these classes.
        (NUMBERS, "9,7,70.5\n", None),  # Nor is a fraction one of those.
        (NUMBERS, "row9,7,70.5\n", None),
        (NUMBERS, "9,7,70.5,3\n", [-1]),
        (NUMBERS, "7,70.5\n", None),
    ],
)
def test_the_cells_tell_a_dropped_column_from_a_label(save, training, new, signs):
    rows = rows_with(save(new), load(save(training), drop=1).coding)
    assert rows.X.tolist() == [[7, 70.5]]
    assert (rows.signs if rows.signs is None else rows.signs.tolist()) == signs


@pytest.mark.parametrize(
    ("training", "new"),
    [
        (NUMBERS, "7,70,3\n8,80,4\n"),
        (NUMBERS, "7,70,5\n"),  # It may be a class that training did not have,
        (WORDS, "7,70,0\n"),  # or stand in for one that is not known.
        (NUMBERS, "7,70,3\noops,80,4\n"),
    ],
)
def test_two_layouts_that_both_fit_are_not_guessed_between(save, training, new):
    cause = "the dropped columns and the features, or the features and the label"
    with pytest.raises(InputError, match=cause):
        features_with(save(new), load(save(training), drop=1).coding)


def test_a_weight_is_not_taken_for_a_feature(save):
    coding = load(save(NUMBERS), weight=1).coding
    with pytest.raises(InputError, match="the weight and the features, or"):
        features_with(save("7,70,3\n"), coding)


def test_layouts_that_place_the_features_alike_need_no_choice(save):
    coding = load(save(NUMBERS), drop=3).coding
    assert features_with(save("7,70,3\n"), coding).tolist() == [[7, 70]]


def test_one_feature_needs_no_separator(save):
    coding = load(save("body mass,kind\n5,a\n6,b\n")).coding
    assert features_with(save("body mass\n7\n8\n"), coding).tolist() == [[7], [8]]


def test_an_unknown_class_is_refused(save):
    with pytest.raises(InputError, match="line 3, column 'k' is 'c'"):
        load_with(save("x,k\n1,a\n2,c\n"), load(save("x,k\n1,a\n2,b\n")).coding)


@pytest.mark.parametrize(
    "change",
    [
        {"extra": 1},
        {"columns": []},
        {"columns": [{"name": "kind"}]},
        {"classes": ["a"]},
        {"classes": ["a", "a"]},
        {"classes": ["b", "a"]},
        {"positive": "z"},
        {"named": 1},
        {"scale": [1.0]},
        {"scale": [0.0, 1.0, 1.0]},
        {"center": [float("nan"), 0.0, 0.0]},
        {"center": None},
        {"indices": [1, 3]},
        {"dialect": None},
    ],
)
def test_an_edited_coding_is_refused(coding, change):
    with pytest.raises(InputError, match="not valid"):
        Coding.from_json(coding.to_json() | change)
