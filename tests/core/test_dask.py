import dask.array as da
import numpy as np
import pytest
from dask.distributed import Client, LocalCluster
from scipy import sparse

import svmqp
from svmqp.core.dask_space import DaskSpace
from tests.samples import PENALTIES, data_for


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("n", [30, 5000])
def test_a_dask_array_gives_the_in_memory_answer(penalty, n):
    X, y = data_for(penalty, n)
    X += 100
    problem = svmqp.SVMProblem(
        da.from_array(X, (n // 3, 2)), da.from_array(y), **PENALTIES[penalty]
    )
    expected = svmqp.solve(svmqp.SVMProblem(X, y, **PENALTIES[penalty]))
    solution = svmqp.solve(problem)
    assert solution.w == pytest.approx(expected.w)
    assert solution.decision_function(problem.X) == pytest.approx(expected.decision_function(X))
    assert not svmqp.check_kkt(problem, w=1.01 * expected.w, b=expected.b, alpha=expected.alpha).ok


def test_two_worker_processes_do_the_passes(monkeypatch):
    fetched, read = [], DaskSpace._read

    def counting(self, index):
        block = read(self, index)
        fetched.append(len(block))
        return block

    monkeypatch.setattr(DaskSpace, "_read", counting)
    settings = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **settings) as cluster, Client(cluster):
        X = da.random.default_rng(0).normal(size=(60_000, 8), chunks=(30_000, 8)).persist()
        y = (X[:, 0] + X[:, 1] * X[:, 2] > 0).compute()
        result = svmqp.verify(svmqp.SVMProblem(X, y, 1))
        local = np.asarray(X)
    assert result.ok
    assert sum(fetched) < 60_000 / 2
    assert result.w == pytest.approx(svmqp.solve(svmqp.SVMProblem(local, y, 1)).w)


@pytest.mark.parametrize("kind", [sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize("declared", [True, False])
def test_sparse_chunks_give_the_in_memory_answer(kind, declared):
    X, y = np.array([[3.0, 3], [4, 3], [1, 1], [0, 0]]), [1, 1, -1, -1]
    meta = kind((0, 0)) if declared else np.empty((0, 0))
    chunks = da.from_array(X, (3, 1)).map_blocks(kind, meta=meta)
    solution = svmqp.solve(svmqp.SVMProblem(chunks, y))
    assert solution.decision_function(chunks) == pytest.approx([1, 1.5, -1, -2])


def test_masked_values_are_refused():
    X, y = np.ma.masked_equal([[1.0], [-999], [-1]], -999), [1, 1, -1]
    with pytest.raises(svmqp.errors.InputError, match="masked"):
        svmqp.SVMProblem(da.from_array(X, 1), y, C=1)
    assert svmqp.solve(svmqp.SVMProblem(da.from_array(X[::2]), y[::2])).w == pytest.approx([1])
