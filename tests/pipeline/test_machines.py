"""Every machine works with every solver, kernel and storage, and gives the textbook's optimum."""

from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

import svmqp
from svmqp import NuSVMProblem, NuSVRProblem, OneClassProblem, SVMProblem, SVRProblem
from svmqp.errors import InputError, NotSeparableError
from tests.machines import VARIANTS, data, plain_optimum, stated
from tests.samples import SIX, installed

WEIGHTS = np.resize([1, 0.3, 0, 2], 40)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", VARIANTS)
def test_the_proved_optimum_is_plain_cvxpys(name, kernel, weights):
    problem = stated(name, *data(), kernel=kernel, sample_weight=weights)
    objective, scores = plain_optimum(problem)
    result = svmqp.verify(problem)
    assert "two cvxpy problems" in result.verdict()
    for side in (result.primal, result.dual, svmqp.solve(problem)):
        assert side.objective == pytest.approx(objective, rel=1e-6)
        assert side.decision_function(problem.X) == pytest.approx(scores, abs=2e-3)
        assert svmqp.check_kkt(problem, side).ok
    assert "VERIFIED" in repr(result)


@pytest.mark.parametrize("solver", [*installed(SIX), "newton,smo"])
@pytest.mark.parametrize("name", VARIANTS)
def test_every_solver_is_verified_on_both_forms(name, solver):
    problem = stated(name, *data(24))
    result = svmqp.verify(problem, solver)
    assert result.ok
    assert result.compared
    raw = svmqp.verify(problem, solver, raw=True, tol=1e-7)
    for side in (raw.primal, raw.dual):
        assert side.unknowns == pytest.approx(result.primal.unknowns, abs=1e-2)


@pytest.mark.parametrize(("kernel", "n"), [("linear", 12_000), ("rbf", 1200)])
@pytest.mark.parametrize("name", VARIANTS)
def test_screening_changes_nothing_but_the_work(name, kernel, n):
    problem = stated(name, *data(n), kernel=kernel)
    screened = svmqp.solve(problem, screening=True)
    plain = svmqp.solve(problem, screening=False)
    assert screened.steps[0].startswith("screened")
    assert screened.objective == pytest.approx(plain.objective, rel=1e-9)


@pytest.mark.parametrize("name", VARIANTS)
def test_both_forms_of_a_screened_machine_go_to_cvxpy(name):
    result = svmqp.verify(stated(name, *data(900)))
    assert "two cvxpy problems" in result.verdict()


@pytest.mark.parametrize("name", VARIANTS)
def test_wide_sparse_rows_are_proved(name):
    X = sparse.random_array((1100, 3000), density=0.005, rng=0, format="csr")
    signal = X @ np.random.default_rng(0).normal(size=3000)
    assert svmqp.solve(stated(name, X, signal > 0, signal)).ok


@pytest.mark.parametrize("kernel", ["linear", "poly"])
@pytest.mark.parametrize("name", VARIANTS)
def test_exact_mode_has_no_gap(name, kernel):
    X, labels, targets = data(14)
    problem = stated(name, X.round(1), labels, targets.round(1), kernel=kernel, gamma=0.5)
    result = svmqp.verify(problem, exact=True)
    assert result.ok
    assert result.certificate.gap == 0
    assert result.primal.objective == result.dual.objective
    assert type(result.primal.b) is Fraction


@pytest.mark.parametrize("name", VARIANTS)
def test_a_partial_answer_is_completed_and_a_spoiled_one_fails(name):
    problem = stated(name, *data())
    good = svmqp.solve(problem)
    signed = good.beta if problem.kind.tube else good.alpha
    for given in ({"w": good.w}, {"alpha": good.alpha}, {"alpha": signed}):
        assert svmqp.check_kkt(problem, **given).ok
        assert svmqp.check_kkt(problem, **given, **good.unknowns).ok
        assert not svmqp.check_kkt(problem, **{k: 1.02 * v for k, v in given.items()}).ok
    for unknown, value in good.unknowns.items():
        moved = good.unknowns | {unknown: value + 0.05 * max(1, abs(value))}
        assert not svmqp.check_kkt(problem, w=good.w, alpha=good.alpha, **moved).ok


@pytest.mark.parametrize("name", ["nu_svm", "nu_svr", "one_class"])
def test_nu_lies_between_the_shares_of_errors_and_of_support_vectors(name):
    problem = stated(name, *data(200), kernel="rbf")
    facts = svmqp.solve(problem).facts()
    low, high = (float(value) for key, value in facts.items() if key.startswith("share"))
    assert 0 < low <= problem.nu <= high < 1


def test_too_large_a_nu_is_refused_with_the_largest_feasible_one():
    X, y = data(30)[0], np.arange(30) < 7
    with pytest.raises(InputError, match=r"largest feasible ν is 0\.4666") as caught:
        NuSVMProblem(X, y, nu=0.5)
    largest = float(str(caught.value).split()[-1].rstrip("."))
    result = svmqp.verify(NuSVMProblem(X, y, nu=largest))
    assert result.ok
    assert "Any ρ in" in repr(result)


@pytest.mark.parametrize("n", [60, 5000])
def test_a_nu_so_small_that_w_is_zero_is_said_to_be(n):
    X, _, _ = data(n)
    result = svmqp.verify(NuSVMProblem(X, np.arange(n) % 2, nu=0.1))
    assert result.ok
    assert abs(result.w).max() < 1e-9
    assert "w = 0 and ρ = 0" in repr(result)


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    "make",
    [
        lambda X, **rest: SVRProblem(X, np.full(len(X), 7.0), epsilon=0, **rest),
        lambda X, **rest: SVRProblem(X, np.full(len(X), 7.0), **rest),
        lambda X, **rest: NuSVRProblem(X, np.full(len(X), 7.0), **rest),
        lambda X, **rest: SVRProblem(X, 7 + np.resize([-1, 1], len(X)), epsilon=3, **rest),
    ],
    ids=["constant", "constant in a tube", "constant with ν", "a wide tube"],
)
def test_a_flat_regression_is_its_middle(make, kernel):
    X = data(80)[0]
    result = svmqp.verify(make(X, kernel=kernel))
    assert result.ok
    assert result.primal.predict(X + 1) == pytest.approx(7)
    assert result.primal.objective == pytest.approx(0, abs=1e-8)
    assert "VERIFIED" in repr(result)


def test_one_class_worked_by_hand_has_an_interval_of_rho():
    solution = svmqp.solve(OneClassProblem([[1], [2], [3], [4]], nu=0.5), exact=True)
    assert (*solution.w, solution.rho, solution.objective) == (3, Fraction(15, 2), Fraction(-9, 2))
    assert "Any ρ in [6, 9]" in repr(solution)
    assert solution.predict([[0], [5]]).tolist() == [-1, 1]


def test_a_hard_margin_through_the_origin_has_its_own_witness():
    X, y = [[1.0], [2.0]], [-1, 1]
    assert svmqp.solve(SVMProblem(X, y, intercept="penalised")).b == pytest.approx(-3)
    with pytest.raises(NotSeparableError, match="origin"):
        svmqp.solve(SVMProblem(X, y, intercept="none"))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda X: SVRProblem(X, [1, np.nan]), r"y\[1\]"),
        (lambda X: SVRProblem(X, ["a", "b"]), r"y\[0\]"),
        (lambda X: SVRProblem(X, [1, 2], epsilon=-1), "half-width"),
        (lambda X: SVRProblem(X, [1, 2], loss="huber"), "loss must be"),
        (lambda X: SVRProblem(X, [1, 2], intercept="fixed"), "intercept must be"),
        (lambda X: OneClassProblem(X, nu=0), "nu must be"),
        (lambda X: NuSVRProblem(X, [1, 2], nu=1.5), "largest feasible ν is 1"),
        (lambda X: OneClassProblem(X, sample_weight=[0, 0]), "weight of zero"),
    ],
)
def test_bad_settings_are_refused(make, words):
    with pytest.raises(InputError, match=words):
        make([[0], [1]])
