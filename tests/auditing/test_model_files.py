import pickle
import random
import sys
from contextlib import suppress

import numpy as np
import pytest
from sklearn.svm import SVC

from svmqp import SVMProblem, audit, solve
from svmqp.auditing.model_files import read_model_file
from svmqp.errors import InputError

LIBLINEAR = "solver_type {}\nnr_class 2\nlabel {}\nnr_feature 3\nbias {}\nw\n{}\n"


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "model").write_text(text, encoding="utf-8", newline="")
        return tmp_path / "model"

    return save


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf", "precomputed"])
def test_a_libsvm_file_is_ok_and_shows_its_c(data, libsvm_text, saved, kernel, monkeypatch):
    X, y = data
    X = X @ X.T if kernel == "precomputed" else X
    path = saved("\ufeff" + libsvm_text(X, y, kernel=kernel, C=3).replace("\n", " \r\n"))
    monkeypatch.setitem(sys.modules, "sklearn", None)
    result = audit(path, X, y)
    assert result.ok
    assert result.problem.C == 3
    assert not audit(str(path), X, y, C=1).ok
    if kernel == "precomputed":
        assert audit(path, np.column_stack([np.arange(1, 61), X]), y).ok


@pytest.mark.parametrize("labels", [(0, 1), (2, 4)])
@pytest.mark.parametrize("first", [0, 1])
def test_one_convention_holds_whatever_the_labels_and_their_order(
    data, libsvm_text, saved, labels, first
):
    X, y = data[0] + 1, np.where(data[1] > 0, *labels[::-1])
    result = audit(saved(libsvm_text(X, y, first=first, kernel="linear")), X[::-1], y[::-1])
    best = solve(SVMProblem(X, data[1], C=1))
    assert result.ok
    assert [*result.w, result.b] == pytest.approx([*best.w, best.b], abs=1e-4)


def test_class_weights_are_read_off_alpha(data, libsvm_text, saved):
    path = saved(libsvm_text(*data, class_weight={1: 4}))
    assert audit(path, *data).ok
    assert audit(path, *data, C=1, class_weight={1: 4}).ok
    assert not audit(path, *data, C=1).ok


def test_equal_rows_each_get_their_own_alpha(data, libsvm_text, saved):
    X, y, weights = np.tile(data[0], (2, 1)), np.tile(data[1], 2), np.repeat([1, 3], 60)
    assert audit(saved(libsvm_text(X, y, weights=weights)), X, y, sample_weight=weights).ok


def test_nine_digit_data_is_found_behind_eight_digit_vectors(data, libsvm_text, saved):
    X = np.array([[float(f"{value:.7f}5") for value in row] for row in data[0]])
    assert audit(saved(libsvm_text(X, data[1])), X, data[1]).ok


def test_a_liblinear_file_is_read_with_its_bias_and_label_order(data, saved):
    best = solve(SVMProblem(*data, C=1, intercept="penalised", intercept_scaling=10))
    numbers = "\n".join(str(-value) for value in [*best.w, best.b / 10])
    result = audit(saved(LIBLINEAR.format("L2R_L1LOSS_SVC_DUAL", "-1 1", 10, numbers)), *data)
    assert result.ok
    assert "penalised" in result.differences[0]
    result = audit(saved(LIBLINEAR.format("MCSVM_CS", "1 -1", -1, "1 -1\n2 -2\n0 0")), *data)
    assert (result.ok, result.w.tolist(), result.b) == (False, [2, 4, 0], 0)
    best = solve(SVMProblem(*data, C=2, intercept="none"))
    assert result.distance == pytest.approx(np.linalg.norm(best.w - [2, 4, 0]))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("c_svc", "svdd", "svdd"),
        ("nr_class 2", "nr_class 3", "2 values for label, not 3"),
        ("label 1 -1", "label 1 1", "different labels"),
        ("rho ", "rho nan ", "line 8 has 2 values"),
        ("rho", "ro", "no line for rho"),
        ("total_sv ", "total_sv 1", "header promises"),
        ("\nSV\n", "\n", "line 10"),
        (" 3:", " 1:", "index 1 twice"),
        (" 3:", " 999999999999:", "past the limit"),
        (" 3:", " 999999:", "999,999 features"),
        (" 2:", " 2:x", "line 11"),
        ("label 1", "label 7", "labels are -1 and 7"),
    ],
)
def test_a_file_that_cannot_be_judged_is_refused(data, libsvm_text, saved, old, new, words):
    with pytest.raises(InputError, match=words):
        audit(saved(libsvm_text(*data).replace(old, new)), *data)


def test_other_files_are_refused_and_a_pickle_is_not_loaded(data, saved, tmp_path):
    with pytest.raises(InputError, match="L2R_LR"):
        audit(saved(LIBLINEAR.format("L2R_LR", "1 -1", -1, "1\n2\n3")), *data)
    with pytest.raises(InputError, match="‖w‖₁"):
        audit(saved(LIBLINEAR.format("L1R_L2LOSS_SVC", "1 -1", -1, "1\n2\n3")), *data)
    with pytest.raises(InputError, match="Cannot open"):
        audit(tmp_path / "missing", *data)
    (tmp_path / "pickled").write_bytes(pickle.dumps(SVC().fit(*data)))
    with pytest.raises(InputError, match="pickle is never loaded"):
        audit(tmp_path / "pickled", *data)


def test_a_damaged_file_is_read_as_finite_numbers_or_refused(data, libsvm_text, saved):
    rng = random.Random(0)
    texts = [
        libsvm_text(data[0][:8], data[1][:8]),
        LIBLINEAR.format("MCSVM_CS", "1 -1", 1, "1 2\n" * 4),
    ]
    junk = ["", " ", "\n", ":", "-", "0", "e999", "nan", "9" * 30, "\0", "²", "SV\n", "1_0"]
    for _ in range(400):
        text = rng.choice(texts)
        at = rng.randrange(len(text))
        with suppress(InputError):
            model = read_model_file(
                saved(text[:at] + rng.choice(junk) + text[at + rng.choice([0, 1, 9]) :])
            ).planes[0]
            assert np.isfinite(
                [model.b, *(model.coefficients if model.w is None else model.w)]
            ).all()
