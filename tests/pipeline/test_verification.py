import io
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer, load_diabetes
from sklearn.svm import SVC

import svmqp
from svmqp import SVMProblem
from svmqp.errors import NotSeparableError
from svmqp.pipeline import progress
from tests.samples import SIX, THREE, XOR, blobs, installed, separable


def test_the_report_shows_both_sides_and_the_verdict():
    result = svmqp.verify(SVMProblem(*THREE), solver=("clarabel", "osqp"))
    assert result.alpha.tolist() == pytest.approx([0.25, 0, 0.25])
    assert result.alpha[1] == 0
    for text in (repr(result), result._repr_html_()):
        for words in ("clarabel", "osqp", "(0.5, 0.5)", "2.82843", "balance", "same hyperplane"):
            assert words in text
    assert pickle.loads(pickle.dumps(result)).ok


def test_the_report_stays_short_and_names_stay_text():
    names = ["<script>\x1b[2J", *map(str, range(499))]
    X, y = blobs(10, 500)
    X[:, 0] = 9 * y
    result = svmqp.verify(SVMProblem(X, y, feature_names=names))
    assert len(repr(result).splitlines()) < 50
    assert "\x1b" not in repr(result)
    assert "&lt;script&gt;" in result._repr_html_()


def test_neither_side_is_given_a_starting_point():
    seen = []

    class Spy:
        name, forms = "spy", ("primal", "dual")

        def solve(self, svm, form, settings):
            seen.append((form, settings.start))
            return svmqp.solvers.registry.find_solver("clarabel").solve(svm, form, settings)

    result = svmqp.verify(SVMProblem(*blobs(2000), 1), Spy())
    assert result.ok
    assert set(seen) == {("primal", None), ("dual", None)}
    assert "Both sides began from one guess" in repr(result)


def test_xor_needs_a_kernel():
    with pytest.raises(NotSeparableError, match="for a soft margin") as caught:
        svmqp.verify(SVMProblem(*XOR))
    assert caught.value.witness.point.tolist() == [0, 0]
    result = svmqp.verify(SVMProblem(*XOR, kernel="poly", degree=2, gamma=1, coef0=1))
    assert result.ok
    assert result.alpha == pytest.approx([1 / 8] * 4)


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
def test_one_point_with_both_labels_is_named(kernel):
    with pytest.raises(NotSeparableError, match="Rows 1 and 3 are the same point"):
        svmqp.solve(SVMProblem([[0], [1], [2], [1]], [0, 0, 1, 1], kernel=kernel))


@pytest.mark.parametrize("n", [17, 5000])
def test_a_witness_is_a_point_in_both_hulls(n):
    X, y = blobs(n, 2, apart=0.3)
    with pytest.raises(NotSeparableError) as caught:
        svmqp.verify(SVMProblem(X, y))
    witness = caught.value.witness
    for sign in (-1, 1):
        own = y[witness.rows] == sign
        assert witness.weights[own].sum() == 1
        assert witness.weights[own].astype(float) @ X[witness.rows[own]] == pytest.approx(
            witness.point
        )


def test_a_separating_plane_separates():
    X, y = separable(3000, 5)
    found = svmqp.separability(X, y)
    assert (y * (X @ found.w + found.b) > 0).all()


def test_b_is_an_interval_when_no_support_vector_is_free():
    result = svmqp.verify(SVMProblem([[0], [1]], [-1, 1], C=0.1))
    assert result.certificate.b_interval == pytest.approx((-1, 0.9))
    assert (result.primal.b, result.dual.b) == pytest.approx((-0.05, -0.05))
    assert "Any b in [-1, 0.9]" in repr(result)


@pytest.mark.parametrize("solver", installed(SIX))
def test_support_and_b_need_no_cut_off(solver):
    X, y = load_breast_cancer(return_X_y=True)
    X = ((X - X.mean(axis=0)) / X.std(axis=0))[:270, :13]
    peer = SVC(kernel="linear", tol=1e-9).fit(X, y[:270])
    result = svmqp.verify(SVMProblem(X, y[:270], 1), solver)
    assert result.ok
    assert result.dual.support.tolist() == result.primal.support.tolist() == sorted(peer.support_)
    assert result.b == pytest.approx(peer.intercept_[0], abs=1e-4)


@pytest.mark.parametrize("C", [1, 100])
def test_unscaled_clinical_data_is_verified(C):
    X, target = load_diabetes(return_X_y=True, scaled=False)
    problem = SVMProblem(X[:150], target[:150] > 140, C)
    assert svmqp.verify(problem).compared
    assert svmqp.verify(problem).ok
    assert svmqp.verify(problem, "osqp").ok
    starved = svmqp.verify(problem, "osqp", options={"max_iter": 50})
    assert not starved.ok
    assert "osqp said" in starved.reason


def test_support_indexes_input_rows_when_weights_are_zero():
    X, y = blobs()
    weighted = svmqp.solve(SVMProblem(X, y, 1, sample_weight=np.arange(40) >= 10))
    shorter = svmqp.solve(SVMProblem(X[10:], y[10:], 1))
    assert len(weighted.alpha) == 40
    assert weighted.support.tolist() == (shorter.support + 10).tolist()


def test_progress_shows_only_in_a_terminal(monkeypatch):
    class Terminal(io.StringIO):
        def isatty(self):
            return True

    monkeypatch.setattr(progress, "DELAY", 0)
    for stream in (io.StringIO(), Terminal()):
        monkeypatch.setattr("sys.stderr", stream)
        svmqp.solve(SVMProblem(*blobs(), 1))
        assert ("gap" in stream.getvalue()) == stream.isatty()


def test_a_rounded_gram_matrix_gives_a_witness_only_if_it_really_has_one():
    X, y = blobs(150, apart=0.3)
    K = X @ X.T
    result = svmqp.verify(SVMProblem(K, y, kernel="precomputed"))
    assert not result.ok
    assert "look inseparable" in repr(result)
    twice = np.append(np.arange(150), 7)
    with pytest.raises(NotSeparableError, match="Rows 7 and 150"):
        svmqp.verify(SVMProblem(K[np.ix_(twice, twice)], np.append(y, -y[7]), kernel="precomputed"))


@pytest.mark.parametrize("solver", ["auto", "clarabel"])
def test_an_optimum_at_w_zero_is_polished_too(solver):
    X = [[3, 1], [2, 2], [1, 0], [3, 0], [1, 2], [0, 1]]
    problem = SVMProblem(X, [1, -1, 1, 1, 1, -1], 4, sample_weight=[1, 1, 1, 2, 2, 1])
    solution = svmqp.solve(problem, "primal", solver)
    assert solution.support.tolist() == [1, 2, 4, 5]
    assert abs(solution.w).max() < 1e-14
