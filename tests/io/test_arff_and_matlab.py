import csv
import io

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat

from svmqp.errors import InputError
from svmqp.io.reading import features_with, load

ARFF = """% A comment
@relation 'a test'

@attribute size numeric
@attribute 'home town' {Köln,'New York, NY','100%'}
@attribute class {no,yes}
@data
1.5,Köln,yes
-2,'New York, NY',no
3e1,'100%',yes
"""
X = np.array([[1.5, 0], [0, -2], [3, 4]])


def mat(**variables):
    savemat(file := io.BytesIO(), variables, do_compression=True)
    return file.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        ARFF,
        "\ufeff" + ARFF.replace("\n", "\r\n\r\n"),
        ARFF.replace("'", '"').replace("@attribute ", "@ATTRIBUTE\t"),
        ARFF.replace("{no,yes}", "{ 'no', 'yes' }").replace(",yes\n", " , yes % why\n"),
        ARFF.replace("{Köln,'New York, NY','100%'}", "STRING"),
        ARFF.replace("class {", "class{").rstrip(),
    ],
)
def test_every_spelling_of_arff_gives_one_table(save, text):
    limit = csv.field_size_limit()
    data = load(save(text))
    assert data.X.tolist() == [[1.5, 0, 1, 0], [-2, 0, 0, 1], [30, 1, 0, 0]]
    assert data.y.tolist() == ["yes", "no", "yes"]
    assert data.feature_names[2:] == ("home town=Köln", "home town=New York, NY")
    assert csv.field_size_limit() == limit


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARFF + "?,Köln,no", "line 11, column 'size' is missing"),
        (ARFF + "1,?,no", "line 11, column 'home town' is missing"),
        (ARFF + "1,Köln,no,7", "line 11 has 4 values"),
        (ARFF + "1,Köln,no,{2}", "line 11 is a sparse or a weighted row"),
        (ARFF + "1,Bonn,no", "Bonn"),
        (ARFF.replace("numeric", "relational"), "line 4 declares a relational"),
        (ARFF[: ARFF.index("1.5")], "no rows of data"),
    ],
)
def test_wrong_arff_gets_its_cause(save, text, message):
    with pytest.raises(InputError, match=message):
        load(save(text))


@pytest.mark.parametrize(
    "variables",
    [
        {"X": X, "y": [0, 1, 0]},
        {"Xval": X[:2], "yval": [1, 1], "X": X, "y": [[0], [1], [0]], "about": {"n": 3}},
        {"fea": X, "gnd": np.array([0, 1, 0], np.uint8), "k": 2},
        {"X": sparse.csc_array(X), "Y": [0, 1, 0]},
        {"data": np.column_stack([X, [0, 1, 0]])},
    ],
)
def test_a_matlab_file_gives_the_matrix_and_the_labels(save, variables):
    data = load(path := save(mat(**variables)))
    assert (abs(data.X - X).max(), data.y.tolist()) == (0, [0, 1, 0])
    assert abs(features_with(path, data.coding) - X).max() == 0


@pytest.mark.parametrize("words", [np.array(["no", "yes", "no"], kind) for kind in (object, str)])
def test_matlab_labels_may_be_words(save, words):
    assert load(save(mat(meas=X, species=words))).y.tolist() == ["no", "yes", "no"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: mat(A=X, B=X, y=[0, 1, 0]), "Cannot tell which array"),
        (lambda: mat(X=X.T, y=[0, 1, 0]), "a row for each point"),
        (lambda: mat(X=X, y=[0, 1, 0])[:-9], "as a MATLAB file"),
        (lambda: b"MATLAB 7.3 MAT-file" + bytes(600), "-v7"),
    ],
)
def test_an_unclear_matlab_file_gets_its_cause(save, content, message):
    with pytest.raises(InputError, match=message):
        load(save(content()))
