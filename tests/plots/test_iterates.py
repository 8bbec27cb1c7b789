"""Any solver's convergence is drawn on the user's problem, whatever the solver was given."""

import numpy as np
import pytest

import svmqp
from svmqp import Claim, SVMProblem
from svmqp.errors import InputError
from svmqp.plots import plot_convergence, plot_gap
from svmqp.solvers.protocol import Settings
from svmqp.solvers.registry import find_solver
from tests.machines import data, stated

SHARES = (0.5, 0.9, 0.999, 1)
NAMES = ["svm-penalised", "svr", "nu_svm", "nu_svr", "one_class"]


class Approaching:
    """Reports points on the line from zero to the optimum of whatever it is given."""

    name, forms, traits = "approaching", ("primal", "dual"), svmqp.Traits(needs_scaling=True)

    def solve(self, svm, form, settings):
        best = find_solver("clarabel").solve(svm, form, Settings(tol=1e-11))
        if form == "dual":
            return Claim(alpha=best.alpha, iterates=(share * best.alpha for share in SHARES))
        return Claim(w=best.w, b=best.b, iterates=[(s * best.w, s * best.b) for s in SHARES])


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("name", NAMES)
def test_iterates_come_back_through_scaling_and_screening(name, form, kernel):
    X, labels, targets = data(80)
    problem = stated(name, 7 * X + 50, labels, targets, kernel=kernel)
    solution = svmqp.solve(problem, form, Approaching(), screening=True)
    assert all(run.scaled for run in solution.runs)
    upper, lower = (line.get_ydata() for line in plot_convergence(solution).lines)
    assert len(upper) == len(SHARES) * len(solution.runs)
    assert [upper[-1], lower[-1]] == pytest.approx([solution.objective] * 2, rel=1e-5, abs=1e-9)
    assert not upper[0] - lower[0] < upper[-1] - lower[-1]


@pytest.mark.parametrize("name", NAMES)
def test_plain_multipliers_and_planes_are_drawn(name):
    problem = stated(name, *data(20), sample_weight=np.arange(20) % 4)
    best = svmqp.solve(problem)
    rough = np.roll(problem.counted(best.alpha), 1)
    for steps in ([rough, best.alpha], [(best.w / 2, best.b), (best.w, best.b)]):
        first, last = plot_gap(problem, steps).lines[0].get_ydata()
        assert last < 1e-9 < 1e-3 < first


def test_a_generator_may_reuse_its_array_and_diverge():
    def steps(alpha):
        for share in (0.5, np.inf, 1):
            alpha[[0, 2]] = share / 4
            yield alpha

    problem = SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1], C=1)
    lower = plot_convergence(problem, steps(np.zeros(3))).lines[1].get_ydata()
    assert np.isnan(lower[1])
    assert lower[2] == pytest.approx(0.25)


def test_smo_is_not_drawn_in_place_of_a_solver_that_reported_nothing():
    X, labels, _ = data(10)
    with pytest.raises(InputError, match="clarabel reported no iterates"):
        plot_gap(svmqp.solve(SVMProblem(X, labels, C=1), solver="clarabel"))
