from fractions import Fraction

import numpy as np
import pytest

import svmqp
from svmqp.errors import NotConvexError, NotSeparableError
from tests.hard_cases import MACHINE_NAMES, NAMES, NOT_WRONG, RIGHT, load_case, stored
from tests.rational_proof import proved
from tests.samples import SIX, installed

REFUSALS = {"not_separable": NotSeparableError, "not_convex": NotConvexError}
# Here ρ is 7.2e12, so one step of float64 in it is 2.5e-5 of the largest score.
AT_FLOAT64S_LIMIT = {"one_class_constant_column_1e6": (*RIGHT[:2], 2.5e-5)}


def outcome(case, call, **settings):
    """Return the result, or None if the case must be refused and was."""
    refusal = REFUSALS.get(case.expected["status"])
    if refusal is None:
        return call(case.problem(), **settings)
    with pytest.raises(refusal):
        call(case.problem(), **settings)
    return None


@pytest.mark.parametrize("screening", [None, True])
@pytest.mark.parametrize("name", NAMES + MACHINE_NAMES)
def test_the_default_is_right(name, screening):
    case = load_case(name)
    result = outcome(case, svmqp.verify, screening=screening)
    solution = outcome(case, svmqp.solve, screening=screening)
    if result is not None:
        assert result.ok
        assert screening or result.compared == (name not in BEYOND_ALL)
        assert "VERIFIED" in repr(result)
        for side in (result.primal, result.dual, solution):
            assert (case.misses_of(side) <= AT_FLOAT64S_LIMIT.get(name, RIGHT)).all()
        assert svmqp.check_kkt(case.problem(), solution).ok


# What each solver's own answers miss. OSQP and SCS are held to 4,000 iterations, for speed.
BEYOND_ALL = {"mixed_scales_hard", "poly_large", "rbf_small_gamma_hard"}
BEYOND_ALL |= {"svr_poly_large", "svr_tube_short_by_1e-9"}
BEYOND_ALL |= {"svm_penalised_scaling_1e8", "svr_penalised_targets_1e9_off"}
THIN, HUGE_C = {"margin_1e-5", "margin_1e-8"}, {"C_1e9", "scale_1e6_soft"}
NOT_VERIFIED = {
    "clarabel": set(),
    "piqp": set(),
    "ecos": {*THIN, *HUGE_C, "C_1e9_separable", "squared_C_1e9"},
    "highs": {*HUGE_C, "margin_1e-8", "mixed_scales_soft", "scale_1e3_hard"},
    "scs": {"margin_1e-8", "weights_wide_range"},
    "osqp": {*THIN, *HUGE_C, "C_1e6", "C_1e9_separable", "margin_1e-3"}
    | {"both_labels_soft", "weights_wide_range"},
}


@pytest.mark.parametrize("solver", installed(SIX))
@pytest.mark.parametrize("name", [name for name in NAMES if "cancer" not in name])
def test_a_named_solver_is_never_wrong_and_never_swapped(name, solver):
    case = load_case(name)
    options = {"osqp": {"max_iter": 4000}, "scs": {"max_iters": 4000}}.get(solver)
    result = outcome(case, svmqp.verify, solver=solver, options=options)
    for side in () if result is None else (result.primal, result.dual):
        assert result.ok == (name not in BEYOND_ALL | NOT_VERIFIED[solver])
        assert side.solver == solver
        assert (case.misses_of(side) <= NOT_WRONG).all() if side.ok else solver in side.reason


def test_the_last_resort_is_disclosed_and_keeps_long_coefficients():
    result = svmqp.verify(load_case("poly_large").problem())
    assert not result.compared
    assert "not compared" in result.verdict()
    assert "longer than float64" in repr(result)


@pytest.mark.parametrize("name", MACHINE_NAMES)
def test_named_solvers_are_never_wrong_about_another_machine(name):
    case = load_case(name)
    result = outcome(case, svmqp.verify, solver="clarabel,smo")
    for side in () if result is None else (result.primal, result.dual):
        assert (case.misses_of(side) <= NOT_WRONG).all() if side.ok else side.solver in side.reason


@pytest.mark.parametrize("name", MACHINE_NAMES)
def test_the_proof_of_a_case_fails_for_other_multipliers(name):
    case = stored(name)
    case["alpha"][0][0] = Fraction(case["alpha"][0][0]) + Fraction(1, 10**40)
    with pytest.raises(AssertionError):
        proved(case)


@pytest.mark.parametrize("name", ["points_1e6_off", "points_1e9_off", "constant_column_1e6"])
def test_a_huge_rho_hides_no_error_in_the_scores_of_one_class(name):
    case = load_case(f"one_class_{name}")
    best = svmqp.solve(case.problem())
    rho = best.rho + max(case.expected["decision"]) / 100
    assert not svmqp.check_kkt(case.problem(), w=best.w, rho=rho, alpha=best.alpha)


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize("solver", ["clarabel", "osqp", "newton,smo"])
@pytest.mark.parametrize("name", ["constant_column_1e6", "almost_constant_kernel"])
def test_one_class_is_not_verified_on_rho_alone(name, solver, raw):
    case = load_case(f"one_class_{name}")
    result = svmqp.verify(case.problem(), solver, raw=raw, time_limit=1)
    for side in (result.primal, result.dual):
        assert not side.ok or (case.misses_of(side) <= NOT_WRONG).all()


@pytest.mark.parametrize("seed", range(4))
def test_two_answers_that_are_both_0_under_a_kernel_agree(seed):
    X = np.random.default_rng(seed).normal(size=(20, 1))
    kernel = {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1}
    result = svmqp.verify(svmqp.NuSVMProblem(X, np.resize([1, -1], 20), 0.2, **kernel))
    assert result.ok
    assert "w = 0 and ρ = 0" in repr(result)


@pytest.mark.parametrize("machine", [svmqp.SVRProblem, svmqp.NuSVRProblem])
def test_constant_targets_are_verified_under_a_kernel(machine):
    X, tube = np.random.default_rng(0).normal(size=(300, 2)), machine is svmqp.SVRProblem
    result = svmqp.verify(machine(X, np.ones(300), kernel="rbf", **{"epsilon": 0} if tube else {}))
    assert result.ok
    assert result.primal.predict(X) == pytest.approx(1)
