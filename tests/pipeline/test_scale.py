import tracemalloc

import numpy as np
import psutil
import pytest
from scipy import sparse
from sklearn.svm import SVC

import svmqp
from svmqp import SVMProblem
from svmqp.core.doubled_space import DoubledSpace
from svmqp.core.matrix_space import MatrixSpace
from svmqp.errors import NotCertifiedError, TooLargeError
from svmqp.solvers.moments import moments
from tests.samples import PENALTIES, blobs, data_for


def peak_bytes(call):
    tracemalloc.start()
    try:
        return call(), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("kernel", "n"), [("linear", 6000), ("rbf", 1200)])
def test_screening_changes_nothing_but_the_work(penalty, kernel, n):
    weights = np.arange(n) % 4 / 2
    problem = SVMProblem(
        *data_for(penalty, n), kernel=kernel, sample_weight=weights, **PENALTIES[penalty]
    )
    result = svmqp.verify(problem, screening=True)
    plain = svmqp.solve(problem, screening=False)
    assert result.ok
    assert result.compared
    assert result.dual.steps[0].startswith("screened")
    assert result.dual.support.tolist() == plain.support.tolist()
    assert result.b == pytest.approx(plain.b, abs=1e-8)


@pytest.mark.parametrize("solver", ["auto", "smo"])
def test_a_large_kernel_problem_matches_a_converged_svc_without_its_gram_matrix(solver):
    X, y = blobs(5000, 4)
    svmqp.solve(SVMProblem(X[:1500], y[:1500], 1, kernel="rbf"))
    problem = SVMProblem(X, y, 1, kernel="rbf")
    solution, peak = peak_bytes(lambda: svmqp.solve(problem, solver=solver))
    assert peak < 8 * 5000**2 / 3
    peer = SVC(tol=1e-7).fit(X, y)
    assert solution.decision_function(X[:99] + 0.1) == pytest.approx(
        peer.decision_function(X[:99] + 0.1), abs=1e-3
    )


@pytest.mark.parametrize("penalty", PENALTIES)
def test_wide_sparse_data_is_verified(penalty):
    X = sparse.random_array((1500, 20_000), density=5e-4, rng=0, format="csr")
    y = X @ np.random.default_rng(0).normal(size=20_000) > 0
    result = svmqp.verify(SVMProblem(X, y, **PENALTIES[penalty]))
    assert result.ok
    assert result.compared


@pytest.mark.parametrize("offset", [0, 1e6])
@pytest.mark.parametrize("penalty", PENALTIES)
def test_a_read_only_memory_map_is_not_copied(tmp_path, penalty, offset):
    X, y = data_for(penalty, 120_000, 80)
    np.save(tmp_path / "X.npy", X + offset)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    svmqp.verify(SVMProblem(X[:50], y[:50], 1))
    result, peak = peak_bytes(lambda: svmqp.verify(SVMProblem(mapped, y, **PENALTIES[penalty])))
    assert result.ok
    assert result.compared
    assert peak < 0.75 * X.nbytes


@pytest.mark.parametrize(
    ("scales", "C"), [([1e-3, 1, 1e7], 1), ([1, 1, 1], 1e12), ([1, 1, 1], 1e-9)]
)
def test_many_rows_in_wild_units_are_verified(scales, C):
    X, y = blobs(30_000)
    result = svmqp.verify(SVMProblem(X * scales + 1e9, y, C))
    assert result.ok
    assert result.certificate.condition("scores").ok


def test_many_rows_on_the_margin_are_verified():
    rng = np.random.default_rng(0)
    result = svmqp.verify(SVMProblem(rng.normal(size=(8000, 4)), rng.random(8000) < 0.1, 1))
    assert result.ok
    assert result.b == pytest.approx(-1)


@pytest.mark.parametrize("unused_columns", [0, 200])
def test_sparse_rows_that_all_tie_never_get_their_gram_matrix(unused_columns):
    n, rng = 24_000, np.random.default_rng(0)
    X = sparse.random_array((n, 100), density=0.05, rng=rng, format="csr")
    X.resize((n, 100 + unused_columns))
    problem = SVMProblem(X, rng.random(n) < 0.1, 1)
    solution, peak = peak_bytes(lambda: svmqp.solve(problem))
    assert solution.b == pytest.approx(-1)
    assert peak < 8 * n**2 / 20


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_time_limit_ends_with_true_bounds(kernel):
    problem = SVMProblem(*blobs(4000), 1, kernel=kernel)
    with pytest.raises(NotCertifiedError, match="time limit") as caught:
        svmqp.solve(problem, time_limit=1e-9)
    proof = caught.value.solution.certificate
    assert proof.lower <= svmqp.solve(problem).objective <= proof.upper < np.inf


def test_a_job_that_cannot_fit_is_refused_with_its_size():
    n = 10 * int(psutil.virtual_memory().total ** 0.5 / 8)
    with pytest.raises(TooLargeError, match=r"GiB.*screening"):
        svmqp.build_dual(SVMProblem(*blobs(n, 2), 1, kernel="rbf"))


def test_newtons_matrix_on_sparse_rows_takes_no_more_memory_for_more_rows():
    X = sparse.random_array((60_000, 1000), density=0.05, rng=0, format="csr")
    matrix, peak = peak_bytes(lambda: MatrixSpace(X).moments(np.full(60_000, 2.0)))
    assert matrix[7, :-1] == pytest.approx(2 * (X.T @ X[:, [7]]).toarray().ravel())
    assert matrix[-1, -1] == pytest.approx(120_000)
    few = MatrixSpace(X[:12_000])
    assert peak < 2 * peak_bytes(lambda: few.moments(np.ones(few.n)))[1]


@pytest.mark.parametrize("doubled", [False, True])
def test_the_compiled_matrix_of_sparse_rows_is_the_dense_one(doubled):
    X = sparse.random_array((2000, 100), density=0.05, rng=0, format="csr")
    space = DoubledSpace(MatrixSpace(X)) if doubled else MatrixSpace(X)
    weights = np.random.default_rng(0).random(space.n)
    assert moments(space, weights) == pytest.approx(space.moments(weights), rel=1e-12)


def test_polish_does_not_chase_the_noise_of_a_w_that_is_zero():
    X = np.random.default_rng(0).normal(size=(4000, 5))
    solution = svmqp.solve(svmqp.OneClassProblem(X))
    assert solution.steps[-1] == "polished with 0 corrections"
    assert not solution.w.any()
