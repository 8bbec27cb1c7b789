import gzip

import pytest

from svmqp.errors import InputError
from svmqp.io.formats import libsvm
from svmqp.io.reading import features_with, load

CLEAN = "+1 1:0.1 3:-2e1\n-1\n-1 2:7\n"
X = [[0.1, 0, -20], [0, 0, 0], [0, 7, 0]]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", " \r\n\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(" ", "\t"),
        "\ufeff# about\n" + CLEAN.replace("\n", " # a:b\n"),
        "1.0 3:-20 1:.1\n-1.0\n-1 2:7",
        "1 0:0.1 2:-20\n-1\n-1 1:7\n",
        gzip.compress(CLEAN.encode(), mtime=0),
    ],
)
def test_every_spelling_gives_one_matrix(save, text):
    data = load(save(text))
    assert (data.X.toarray().tolist(), data.y.tolist()) == (X, [1, -1, -1])
    assert (data.X.format, data.X.has_canonical_format, data.feature_names) == ("csr", True, None)


def test_batches_join_up(save, monkeypatch):
    monkeypatch.setattr(libsvm, "BATCH_CHARACTERS", 1)
    assert load(save(CLEAN)).X.toarray().tolist() == X


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("1 1:2 1:3", "line 4 gives index 1 twice"),
        ("1 1:x", "line 4 has '1:x'"),
        ("1 1:", "line 4 has '1:'"),
        ("1 1:2 5", "line 4 has '5'"),
        ("1 1:0,5", "line 4 has '1:0,5'"),
        ("1 -1:5", "line 4 has '-1:5'"),
        ("1 1.5:5", "line 4 has '1.5:5'"),
        ("1 qid:3 1:5", "line 4 has 'qid:3'"),
        ("1 1:1e999", "line 4 has '1:1e999'"),
        ("1 1:nan", "line 4, a feature is missing"),
        ("1,2 1:5", "line 4 starts with '1,2'"),
        ("1:5 2:3", "line 4 starts with '1:5'"),
    ],
)
def test_a_bad_line_is_named(save, line, message):
    with pytest.raises(InputError, match=message):
        load(save(CLEAN + line))


def test_a_title_needs_skip(save):
    path = save("My data\n" + CLEAN)
    with pytest.raises(InputError, match=r"line 1 .*--skip"):
        load(path)
    assert load(path, skip=1).X.toarray().tolist() == X


def test_rows_can_be_left_out(save):
    data = load(save(CLEAN + "1 1:nan\n3 1:1\n"), classes=[1, -1], drop_missing=True)
    assert data.X.toarray().tolist() == X


def test_column_options_are_refused(save):
    with pytest.raises(InputError, match="--drop names a column"):
        load(save(CLEAN), drop=1)


def test_new_rows_keep_the_training_indices(save):
    coding = load(save("1 0:1 2:1\n-1 1:1\n")).coding
    assert features_with(save("0 1:5\n"), coding).toarray().tolist() == [[0, 5, 0]]


def test_an_index_past_the_training_file_names_the_remedy(save):
    train, new = save(CLEAN), save("0 1:1\n0 5:2\n")
    with pytest.raises(InputError, match=r"line 2 has index 5.*--n-features 5"):
        features_with(new, load(train).coding)
    assert features_with(new, load(train, n_features=5).coding)[1, 4] == 2


def test_standardising_scales_and_keeps_zeros(save):
    path = save("1 1:3 2:5 4:1\n-1 2:5\n-1 1:9 2:5 4:2\n")
    plain, scaled = load(path).X, load(path, standardize=True).X
    assert scaled.nnz == plain.nnz
    assert scaled.toarray().std(axis=0) == pytest.approx([1, 0, 0, 1])
