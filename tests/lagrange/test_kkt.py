import cvxpy as cp
import numpy as np
import pytest

from svmqp.errors import InputError
from svmqp.lagrange import check_kkt, limits, search
from svmqp.solvers.backend import run_cvxpy
from tests.lagrange.planted import planted
from tests.lagrange.variants import hinge
from tests.lagrange.zoo import CONSTRAINTS, ZOO, solved, value_of


def failed(problem):
    return {c.name: c for c in check_kkt(problem).conditions if not c.ok}


def at(objective, constraints, x, value, multipliers=()):
    """Return the problem, with values set past cvxpy's own validation."""
    x.save_value(np.array(value, dtype=float))
    for constraint, multiplier in zip(constraints, multipliers, strict=True):
        constraint.save_dual_value(np.array(multiplier, dtype=float))
    return cp.Problem(cp.Minimize(objective), constraints)


@pytest.mark.parametrize("name", ZOO)
def test_a_solution_passes_until_it_is_moved(name):
    problem = solved(ZOO[name]())
    report = check_kkt(problem)
    assert report.ok, report
    assert report.dual_objective == pytest.approx(problem.solution.opt_val, abs=1e-5)
    variable = problem.variables()[0]
    variable.save_value(1.01 * value_of(variable) + 0.01)
    assert not check_kkt(problem).ok


@pytest.mark.parametrize("name", sorted(set(CONSTRAINTS) - {"inactive"}))
def test_a_solution_fails_with_the_wrong_multipliers(name):
    problem = solved(ZOO[name]())
    for multiplier in (v for constraint in problem.constraints for v in constraint.dual_variables):
        multiplier.save_value(1.001 * multiplier.value)
    # Under a curved atom a relative error δ shows only as δ², here about 1e-7.
    stationarity = check_kkt(problem, tol=1e-8 if name == "quadratic" else 1e-6).conditions[0]
    assert not stationarity.ok


@pytest.mark.parametrize("quadratic", [False, True])
@pytest.mark.parametrize("style", ["constraints", "attribute", "kink"])
@pytest.mark.parametrize("seed", range(3))
def test_the_verdict_does_not_depend_on_units(seed, style, quadratic):
    problem, x, unit = planted(seed, decades=6, style=style, quadratic=quadratic)
    assert check_kkt(problem).ok
    best = x.value
    for entry in (0, 3):
        x.save_value(best + 1e-3 * (-1) ** seed * unit * np.eye(6)[entry])
        assert not check_kkt(problem).ok
    x.value = best
    problem.constraints[0].dual_value[1] *= 1.001
    assert not check_kkt(problem).ok


def test_each_condition_fails_by_name_and_place():
    x = cp.Variable(2, name="x")
    floor = [(x >= 1).set_label("floor")]
    objective = cp.sum_squares(x - [0, 2])
    assert not failed(at(objective, floor, x, [1, 2], [[2, 0]]))
    for value, multiplier, name, note, row in (
        ([1, 2], [3, 0], "stationarity", "variable x", 0),
        ([0, 2], [0, 0], "primal feasibility", "constraint 0 (floor)", 0),
        ([1, 1], [2, -2], "dual feasibility", "constraint 0 (floor)", 1),
        ([1, 3], [2, 2], "complementary slackness", "constraint 0 (floor)", 1),
    ):
        condition = failed(at(objective, floor, x, value, [multiplier]))[name]
        assert (condition.note, condition.row) == (note, row)


@pytest.mark.parametrize(("sense", "sign"), [(cp.Minimize, 1), (cp.Maximize, -1)])
def test_the_gap_is_the_textbook_one(sense, sign):
    """min x with x ≥ 1 has θ(1) = 1, so the gap at x = 4 is 3."""
    x = cp.Variable()
    problem = at(x, [x >= 1], x, 4, [1])
    report = check_kkt(cp.Problem(sense(sign * x), problem.constraints))
    assert (report.primal_objective, report.dual_objective, report.gap) == (4 * sign, sign, 3)
    assert "Not a KKT point: complementary slackness, duality gap." in repr(report)


@pytest.mark.parametrize(
    ("kink", "slopes"),
    [(cp.abs, (-1, 1)), (cp.norm1, (-1, 1)), (cp.pos, (0, 1)), (cp.norm2, (-1, 1))],
)
def test_a_kink_takes_any_slope_between_its_sides_and_no_other(kink, slopes):
    x, (low, high) = cp.Variable(1), slopes
    for slope in (low - 1e-3, low, 0.3, high, high + 1e-3):
        problem = at(cp.sum(kink(x - 2)) - slope * x[0], [], x, [2])
        assert check_kkt(problem).ok == (low <= slope <= high)


def test_a_large_term_does_not_hide_a_small_fault():
    x = cp.Variable(2)
    for problem in (
        at(1e9 * x[0] + x[1], [x >= 1], x, [1, 5], [[1e9, 1]]),
        at(cp.sum(x), [x >= [1e6, 1e-3]], x, [1e6, 5e-4], [[1, 1]]),
        at(cp.sum(x), [x >= 0, x <= 1e9], x, [0, -1], [[1, 1], [0, 0]]),
        at(cp.sum_squares(x) + 1e12, [], x, [0, 0.1]),
        at(cp.norm1(x - 1e9), [], x, [1, 1]),
        at(1e9 * cp.abs(x[0] - 1) + cp.abs(x[1] - 1), [], x, [1, 5]),
    ):
        assert not check_kkt(problem).ok


@pytest.mark.parametrize("epigraph", [False, True])
@pytest.mark.parametrize("power", [2, 3, 4])
def test_a_tiny_atom_is_measured_against_its_own_size(power, epigraph):
    x, t = cp.Variable(), cp.Variable()
    cost = cp.sum(cp.abs(x - [1e-4, 3e-4]) ** power)
    for wrong in (0, 1e-4, 2.5e-4):
        problem = at(t, [cost <= t], x, wrong, [1]) if epigraph else at(cost, [], x, wrong)
        t.value = cost.value
        assert not check_kkt(problem).ok


def test_a_tiny_gap_at_huge_c_does_not_pass_the_wrong_w():
    C = 1e9
    problem = hinge(np.array([[0, 1], [0, 1], [1, 0], [-1, 0]]), np.array([1, -1, 1, -1]), C)
    w, xi, b = problem.variables()
    xi.value, b.value = np.array([1.0, 1, 0, 0]), 0.0
    for first, alpha, right in ((5, [C, C, 0, 0], False), (1, [C, C, 0.5, 0.5], True)):
        at(0, problem.constraints, w, [first, 0], [alpha, C - np.array(alpha)])
        report = check_kkt(problem)
        assert report.relative_gap < 1e-7
        assert report.ok == right


@pytest.mark.parametrize(("first", "right"), [(5, False), (1.5, False), (0.9, False), (1, True)])
def test_a_huge_hinge_term_does_not_pass_the_wrong_w(first, right):
    w, signed_rows = cp.Variable(2), np.array([[0, 1], [0, -1], [1, 0], [1, 0]])
    objective = cp.sum_squares(w) / 2 + 1e9 * cp.sum(cp.pos(1 - signed_rows @ w))
    assert check_kkt(at(objective, [], w, [first, 0])).ok == right


def test_a_right_hand_side_that_is_only_rounding_sets_no_scale():
    x = cp.Variable(2)
    constraints = [x[0] >= 0.1 + 0.2 - 0.3, cp.sum(x) >= 1]
    assert check_kkt(at(2 * x[0] + x[1], constraints, x, [-1e-12, 1], [1, 1])).ok


def test_points_outside_a_domain_or_an_attribute_are_infeasible():
    t, x, X = cp.Variable(), cp.Variable(nonneg=True), cp.Variable((2, 2), symmetric=True)
    Y = cp.Variable((2, 2), PSD=True)
    for problem, note in (
        (at(cp.inv_pos(t) + t, [], t, -1), "domain"),
        (at(t**3, [], t, -1), "domain"),
        (at((x + 1) ** 2, [], x, -1), "attribute"),
        (at(cp.trace(Y), [], Y, [[0, 1], [1, 0]]), "attribute"),
        (at(cp.sum_squares(X + X.T), [], X, [[0, 1], [-1, 0]]), "structure"),
    ):
        assert note in failed(problem)["primal feasibility"].note


def test_rounding_just_outside_a_domain_is_tolerated():
    x = cp.Variable(2)
    assert check_kkt(at(cp.sum(x**3) + x[0] - 3 * x[1], [], x, [-1e-14, 1])).ok


@pytest.mark.parametrize("name", ["soc", "rsoc", "exp_cone", "power_cone", "lmi"])
def test_leaving_a_cone_or_its_dual_is_named(name):
    problem = solved(ZOO[name]())
    for multiplier in problem.constraints[0].dual_variables:
        multiplier.save_value(-multiplier.value)
    assert "dual feasibility" in failed(problem)
    solved(cp.Problem(problem.objective))
    assert "primal feasibility" in failed(problem)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("name", ["lp", "lmi", "exp_cone", "norm1_bounded"])
def test_values_that_are_not_finite_never_pass(name, bad):
    problem = solved(ZOO[name]())
    for leaf in (problem.variables()[0], problem.constraints[0].dual_variables[0]):
        good = leaf.value
        leaf.save_value(np.full(leaf.shape, bad))
        assert not check_kkt(problem).ok
        leaf.save_value(good)


def test_the_status_is_ignored_and_nothing_is_changed():
    problem = ZOO["norm1_bounded"]()
    assert run_cvxpy(problem, "clarabel", tol=0.1).status == "optimal"
    leaves = [*problem.variables(), *problem.constraints[0].dual_variables]
    before = [np.copy(leaf.value) for leaf in leaves]
    assert not check_kkt(problem).ok
    for leaf, value in zip(leaves, before, strict=True):
        np.testing.assert_array_equal(leaf.value, value)


def test_a_failed_search_fails_the_check_and_a_qp_needs_none(monkeypatch):
    def stopped(problem, solver, **_):
        return run_cvxpy(problem, solver, options={"max_iter": 1})

    monkeypatch.setattr(search, "run_cvxpy", stopped)
    assert not check_kkt(solved(ZOO["norm1"]())).ok
    assert check_kkt(solved(ZOO["bounds"]())).ok


def test_offsets_and_large_multipliers_hide_nothing():
    x, hours = cp.Variable(2), np.linspace(0, 3600, 21)
    apart, heights = x[1] - x[0], 3 + 5 * hours / 3600
    for arguments in (
        (cp.sum_squares(x - 1e6), [apart >= 1, apart <= -1], x, [1e6, 1e6], [0, 0]),
        (apart, [x[0] >= 1.7e9, apart >= 600], x, [1.7e9, 1.7e9 + 1500], [0, 1]),
        (x[0], [cp.sum(x) >= 1, cp.sum(x) <= 1, x >= -5], x, [0, 1], [1e7, 1e7, [0, 0]]),
        (cp.sum_squares((1.7e9 + hours) * x[0] + x[1] - heights), [], x, [0, heights.mean()]),
        (x[0], [x[0] >= 1e9, apart >= 1], x, [1e9, 1e9], [1, 0]),
        (x[0], [x[0] >= 1e9, cp.norm(x - 1e9) <= 1], x, [1e9, 1e9 + 2], [1, 0]),
        (x[0], [x[0] >= 1e9, cp.sqrt(apart) >= -1], x, [1e9, 1e9 - 1], [1, 0]),
        (0, [apart >= 1], x, [1e17, 1e17], [0]),
        (1e-9 * x[0] + x[1], [x[1] >= 1, x[1] - 1e-9 * x[0] >= 1], x, [0, 1], [1, 0]),
    ):
        assert not check_kkt(at(*arguments))


def test_without_a_proof_the_report_says_so(monkeypatch):
    x = cp.Variable(2)
    rules = [x[0] >= 1.7e9, x[1] - x[0] >= 600]
    right = at(x[1] - x[0], rules, x, [1.7e9, 1.7e9 + 600], [0, 1])
    report = check_kkt(right)
    assert (report.ok, report.proved, report.lower <= 600 <= report.upper) == (True, True, True)
    monkeypatch.setitem(limits.LIMITS, "rows", 1)
    report = check_kkt(right)
    assert (report.ok, report.proved) == (True, False)
    assert "not proved" in repr(report).splitlines()[0]
    assert not check_kkt(at(x[1] - x[0], rules, x, [1.7e9, 1.7e9 + 1500], [0, 1]))


def test_a_problem_that_only_rounding_makes_infeasible_is_not_proved():
    x = cp.Variable(2)
    rules = [x == [0.1, 0.2], cp.sum(x) == 0.3]
    report = check_kkt(at(cp.sum(x), rules, x, [0.1, 0.2], [[0, 0], -1]))
    assert (report.ok, report.proved) == (True, False)
    assert "infeasible as stored" in repr(report)


@pytest.mark.parametrize("name", [*CONSTRAINTS, "lp", "hermitian", "complex_vector", "feasibility"])
def test_missing_multipliers_are_found(name):
    problem = solved(ZOO[name]())
    for multiplier in (v for constraint in problem.constraints for v in constraint.dual_variables):
        multiplier.save_value(None)
    report = check_kkt(problem)
    assert report.ok, report
    for constraint, found in report.multipliers.items():
        assert constraint.dual_variables[0].value is None
        values = found if isinstance(found, list) else [found]
        for multiplier, value in zip(constraint.dual_variables, values, strict=True):
            multiplier.save_value(value)
    assert check_kkt(problem, tol=1e-5).ok


def test_no_multipliers_make_a_wrong_point_right():
    x = cp.Variable(2)
    for value in ([1, 1.01], [0.99, 1.01]):
        x.value = np.array(value)
        assert not check_kkt(cp.Problem(cp.Minimize(cp.sum(x)), [x >= 1]))


def test_missing_values_and_bad_tolerances_are_explained():
    x = cp.Variable(2, name="x")
    problem = cp.Problem(cp.Minimize(cp.sum(x)), [(x >= 1).set_label("floor")])
    with pytest.raises(InputError, match="x has no value"):
        check_kkt(problem)
    x.value = np.ones(2)
    problem.constraints[0].save_dual_value(np.ones(3))
    with pytest.raises(InputError, match="3 entries, and needs 2"):
        check_kkt(problem)
    for tol in (0, 1, np.nan, "tight"):
        with pytest.raises(InputError, match="tol"):
            check_kkt(problem, tol=tol)
