"""Ordinary input never stalls, limits hold, and nothing but the call decides its route."""

import subprocess
import sys
import traceback

import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem
from svmqp.core import clock
from svmqp.errors import NotCertifiedError, NotConvexError, TooLargeError
from svmqp.optima import polytope
from svmqp.transforms import precision
from tests.samples import THREE, blobs


@pytest.fixture
def no_rationals(monkeypatch):
    """The slow route, with a rational for every kernel value, is not to be needed."""
    monkeypatch.setattr(precision, "in_rationals", lambda *_, **__: pytest.fail("too slow"))


@pytest.mark.parametrize("n", [150, 201, 1200])
def test_the_bound_on_the_scores_is_never_waived(n):
    """The candidate scores row 2 at −0.3, and the optimum at +0.3."""
    S, rest = 1e6, [[2 + i / 100, 0] for i in range(n - 6)]
    X = [[1, 0], [-1, 0], [0.3, S], [0.3, S], [0.3, -S], [0.3, -S], *rest]
    y = np.array([1, -1, 1, -1, 1, -1] + [1] * (n - 6))
    alpha = np.r_[0.5, 0.5, 1, 1, 1, 1, np.zeros(n - 6)]
    beta = alpha * y
    beta[[2, 4]] += -0.3 / S**2, 0.3 / S**2
    problem = SVMProblem(X, y, C=1, kernel="poly", degree=1, gamma=1.0)
    assert not svmqp.check_kkt(problem, w=beta, b=0, alpha=alpha)


@pytest.mark.parametrize(
    "settings",
    [
        {"kernel": "rbf", "gamma": 2.0**-11, "C": 1e5},
        {"kernel": "rbf", "gamma": 2.0**-15, "C": 2.0**15},
        {"kernel": "laplacian", "gamma": 2.0**-11, "C": 1e6},
        {"kernel": "poly", "degree": 3, "C": 2.0**15},
        {"kernel": "linear", "C": 2.0**15},
    ],
    ids=str,
)
def test_a_large_c_on_unscaled_data_is_proved_in_long_numbers(settings, no_rationals):
    X, y = blobs(600, 6, apart=0.6)
    solution = svmqp.solve(SVMProblem(X * np.logspace(0, 2, 6) + 50, y, **settings))
    assert solution.certificate.arithmetic == "higher precision"
    assert solution.certificate.condition("scores").residual < 1e-4


def test_repeated_rows_with_both_labels_are_proved_at_a_large_c(no_rationals):
    rng = np.random.default_rng(0)
    X = (rng.random((700, 10)) < 0.3).astype(float)
    assert svmqp.solve(SVMProblem(X, rng.random(700) < 0.3, 32768, kernel="rbf", gamma=2)).ok


def gram_matrices():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 5))
    y, K = np.sign(X[:, 0] + rng.normal(size=100)), X @ X.T
    single, wide = X.astype("f4"), X * np.logspace(0, 2.5, 5) + 50
    rbf = np.exp(-((single[:, None] - single) ** 2).sum(axis=2) / np.float32(500))
    return y, {
        "six decimals": (K.round(6), 1),
        "six digits": (np.char.mod("%.6g", K).astype(float), 1),
        "asymmetric": (K + 1e-7 * rng.normal(size=K.shape), 1),
        "float32": (single @ single.T, 10),
        "float32 rbf, widened": (rbf.astype(float), 10),
        "unscaled": (wide @ wide.T, 100),
    }


@pytest.mark.parametrize("name", gram_matrices()[1])
def test_a_gram_matrix_spoilt_only_by_its_rounding_is_mended_and_says_so(name):
    y, (K, C) = gram_matrices()[0], gram_matrices()[1][name]
    result = svmqp.verify(SVMProblem(K, y, C=C, kernel="precomputed"))
    assert result.ok
    assert "plus a shift of" in repr(result)
    shift = result.problem.convexity.shift
    assert result.certificate.score_error >= shift * result.alpha.max()


def test_a_shift_that_moves_the_scores_is_not_verified():
    y, matrices = gram_matrices()
    K = matrices["six decimals"][0].round(3)
    result = svmqp.verify(SVMProblem(K, y, C=100, kernel="precomputed"))
    assert not result
    assert "scores" in result.reason


def test_real_indefiniteness_is_refused_however_it_was_printed():
    y, matrices = gram_matrices()
    K = (matrices["six decimals"][0] - 0.01 * np.eye(100)).round(6)
    with pytest.raises(NotConvexError):
        svmqp.verify(SVMProblem(K, y, C=1, kernel="precomputed"))


def test_printing_a_result_with_hundreds_of_ties_makes_no_exact_search(monkeypatch):
    rng = np.random.default_rng(0)
    result = svmqp.verify(
        SVMProblem(rng.normal(size=(300, 12)).round(2), rng.random(300) < 0.25, C=1)
    )
    monkeypatch.setattr(polytope.RationalPolytope, "__init__", lambda *_: pytest.fail("too slow"))
    assert "VERIFIED" in str(result)
    assert "α is not unique" in str(result)


@pytest.mark.parametrize("exact", [False, True])
def test_higher_precision_stops_when_the_time_is_up(exact, monkeypatch):
    """The clock runs out just as the first long step begins."""
    for name in ("condensed", "in_long_numbers", "in_rationals"):

        def late(*given, step=getattr(precision, name), **named):  # noqa: B008
            monkeypatch.setattr(clock, "seconds_left", lambda: -1.0)
            return step(*given, **named)

        monkeypatch.setattr(precision, name, late)
    X, y = blobs(300, 6, apart=0.6)
    problem = SVMProblem(X * 30, y, 1e6, kernel="rbf", gamma=2.0**-13)
    with pytest.raises(NotCertifiedError, match="time limit"):
        svmqp.solve(problem, time_limit=1e6, exact=exact)


class Raising:
    name, forms = "raising", ("dual",)

    def __init__(self, error):
        self.error = error

    def solve(self, svm, form, settings):
        raise self.error


def test_running_short_of_memory_is_a_too_large_error():
    with pytest.raises(TooLargeError, match="memory ran out"):
        svmqp.solve(SVMProblem(*THREE), solver=Raising(MemoryError("Unable to allocate 9 GiB")))


def test_a_plugged_in_solvers_exception_keeps_its_traceback():
    with pytest.raises(NotCertifiedError) as caught:
        svmqp.solve(SVMProblem(*THREE), solver=Raising(KeyError("step")))
    assert "raise self.error" in "".join(traceback.format_exception(caught.value))
    result = svmqp.verify(SVMProblem(*THREE), ("clarabel", Raising(KeyError("step"))))
    assert isinstance(result.dual.error, KeyError)


def test_a_side_that_gave_no_answer_shows_no_hyperplane():
    result = svmqp.verify(SVMProblem(*THREE), ("clarabel", Raising(KeyError())))
    assert not result.dual.has_answer
    assert set(result.dual.facts()) == {"solver", "claimed status"}
    assert "differ by" not in repr(result)


def test_the_report_shows_the_figures_that_the_verdict_cites():
    X, y = blobs(200, 5, apart=0.5)
    problem = SVMProblem(X * np.logspace(0, 2, 5), y, 100)
    result = svmqp.verify(problem, "osqp", raw=True, options={"max_iter": 300})
    *table, verdict = repr(result).splitlines()
    cited = (result.primal if not result.primal else result.dual).certificate.failures[0]
    assert f"{cited.residual:.2g} against" in verdict
    assert any(line.startswith(cited.name) and f"{cited.residual:.2g}" in line for line in table)


ROUTE = """
import sys, numpy as np, svmqp
from svmqp.solvers.compiling import allowance
allowance.left, allowance.extended = int(sys.argv[1]), True
X = np.random.default_rng(0).normal(size=(120, 4))
solution = svmqp.solve(svmqp.SVMProblem(X, X[:, 0] * X[:, 1] > 0, 3, kernel="rbf"))
print(solution.steps, solution.iterations, solution.unpolished.alpha.tobytes())
"""


def test_the_route_does_not_depend_on_when_numba_is_loaded():
    outputs = {
        subprocess.check_output([sys.executable, "-c", ROUTE, str(left)])
        for left in (15_000, 10**9)
    }
    assert len(outputs) == 1


def test_the_verdict_names_what_was_compared():
    problem = SVMProblem(*blobs(), 1)
    assert "two cvxpy problems" in svmqp.verify(problem).verdict()
    assert "two native solvers" in svmqp.verify(problem, "newton,smo").verdict()
    assert "smo on the dual (native)" in svmqp.verify(problem, "clarabel,smo").verdict()
