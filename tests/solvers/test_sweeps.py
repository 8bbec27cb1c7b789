"""SMO's start on wide sparse rows, and finishing without polish."""

import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import SVMProblem
from svmqp.errors import NotSeparableError
from svmqp.solvers import sweeps
from svmqp.solvers.compiling import allowance
from svmqp.solvers.protocol import Settings
from tests.samples import PENALTIES, blobs


def words(n=900, d=4000):
    """Rows of unit length, in which a few columns are common and most are rare."""
    rng = np.random.default_rng(0)
    columns = rng.zipf(1.15, (n, 20)) % d
    X = sparse.csr_array((np.log(columns.ravel() + 2.0), columns.ravel(), 20 * np.arange(n + 1)))
    X.sum_duplicates()
    X = sparse.csr_array(X / np.sqrt((X**2).sum(axis=1))[:, None])
    scores = X @ rng.normal(size=X.shape[1])
    return X, scores > np.quantile(scores, 0.7)


@pytest.fixture
def compiling(monkeypatch):
    monkeypatch.setattr(allowance, "left", 0)


@pytest.mark.parametrize("columns", [[0, 0], []], ids=["sparse", "dense"])
def test_one_move_follows_the_formula_and_a_blocked_row_is_set_aside(columns):
    # Row 0 is x = 2 with y = 1. Row 1 is x = −10 with y = −1, and is far outside its margin.
    table = np.array([[0, 1, 1, 0, 9, 0, 1 / 5, 0], [0, -1, -1, -9, 0, 0, 1 / 101, 0]])
    rows, w = np.array([0, 1]), np.array([0.25])
    matrix = np.array([0, 1, 2]), np.array(columns, dtype=int), np.array([2.0, -10.0])
    found = sweeps.sweep(*matrix, table, rows, w, 0.0, 1.0, 0.5, 1.4, 0.0, 1)
    step = 1.4 * 0.5 / 5
    assert found == pytest.approx((1, 0.5, step, True))
    assert [rows[0], *table[:, 0], *w] == pytest.approx([0, step, 0, 0.25 + 2 * step])


@pytest.mark.parametrize("intercept", ["free", "none", "penalised"])
@pytest.mark.parametrize("kind", ["dense", "tube", "line"])
def test_sweeps_solve_dense_rows_and_regressions_with_any_intercept(kind, intercept):
    X, y = words(650, 3000)
    targets, rest = np.sin(np.arange(650)) + y, {"intercept": intercept, "intercept_scaling": 3}
    if kind == "dense":
        problem = SVMProblem(X[:350].toarray(), y[:350], 10, **rest)
    else:
        problem = svmqp.SVRProblem(X, targets, 3, 0.2 * (kind == "tube"), **rest)
    alpha, _, crawled = sweeps.by_sweeps(problem.instance, 1e-11, 10**9, Settings())
    assert not crawled
    assert svmqp.check_kkt(problem, alpha=problem.shown_alpha(alpha)).ok
    assert svmqp.solve(problem).solver == "smo"


@pytest.mark.parametrize("settings", [*PENALTIES.values(), {"C": 1e-3}])
def test_sweeps_alone_reach_the_optimum_of_newtons_method(settings):
    problem = SVMProblem(*words(), sample_weight=np.arange(900) % 9 / 4, **settings)
    alpha, *_ = sweeps.by_sweeps(problem.instance, 1e-10, 10**9, Settings())
    proof = svmqp.check_kkt(problem, alpha=problem.spread(alpha))
    assert proof.ok
    assert proof.lower == pytest.approx(svmqp.solve(problem, solver="newton").objective, rel=1e-8)


@pytest.mark.usefixtures("compiling")
def test_a_large_face_is_finished_by_the_solver_and_the_steps_say_so():
    problem = SVMProblem(*words(), 10)
    solution, polished = svmqp.solve(problem, tol=1e-9), svmqp.solve(problem, solver="clarabel")
    assert solution.solver == "smo"
    assert solution.steps[-1] == "smo went on to a violation of 1e-11, in place of polish"
    assert solution.support.tolist() == polished.support.tolist()
    assert solution.w == pytest.approx(polished.w, abs=1e-8)


@pytest.mark.parametrize("raw", [False, True])
def test_work_done_by_sweeps_is_not_passed_off_as_pairs(raw):
    X, y = words()
    result = svmqp.verify(SVMProblem(X, y, 1), ("newton", "smo"), raw=raw)
    assert "Dual: started with sweeps" in repr(result)
    assert "Primal: started" not in repr(result)
    assert "sweeps" not in str(svmqp.solve(SVMProblem(X[:99], y[:99], 1), solver="smo").steps)


def test_a_large_kernel_face_is_finished_without_factoring_it():
    problem = SVMProblem(*blobs(1500, 40), 10, kernel="rbf", gamma=0.1)
    solution = svmqp.solve(problem, tol=1e-9)
    assert solution.steps[-1].endswith("in place of polish")
    assert solution.b == pytest.approx(svmqp.solve(problem, solver="newton").b, abs=1e-8)


@pytest.mark.usefixtures("compiling")
def test_auto_moves_on_from_sweeps_that_crawl(monkeypatch):
    monkeypatch.setattr(sweeps, "MOST_VISITS", 2)
    solution = svmqp.solve(SVMProblem(*words(), 10))
    assert solution.solver == "newton"
    assert solution.steps[0].startswith("moved on, because smo")


def test_a_point_with_both_labels_is_found_before_any_solver_runs():
    X, y = words()
    with pytest.raises(NotSeparableError, match="Rows 5 and 900"):
        svmqp.solve(SVMProblem(sparse.vstack([X, X[[5]]]), np.append(y, ~y[5])), time_limit=1e-9)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_empty_columns_change_nothing_for_newtons_method(loss):
    X, y = words(1300)
    hashed = sparse.csr_array((X.data, 50 * X.indices, X.indptr))
    plain, wide = (svmqp.solve(SVMProblem(A, y, 1, loss), solver="newton") for A in (X, hashed))
    assert wide.w[::50] == pytest.approx(plain.w, abs=1e-8)
    assert np.count_nonzero(wide.w) == np.count_nonzero(wide.w[::50])


@pytest.mark.parametrize("kernel", ["rbf", "poly"])
def test_wide_sparse_rows_give_the_dense_rows_answer_under_a_kernel(kernel):
    X, y = words(700, 1500)
    first, second = (
        svmqp.solve(SVMProblem(rows, y, 1, kernel=kernel)) for rows in (X, X.toarray())
    )
    assert first.decision_function(X[:9]) == pytest.approx(
        second.decision_function(X[:9].toarray()), abs=1e-7
    )
