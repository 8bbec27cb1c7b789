"""The dual that is derived from the written primal is the written dual."""

import numpy as np
import pytest

from svmqp.builders.dual import build_dual
from svmqp.builders.primal import build_primal
from svmqp.core.machines import SVMProblem
from svmqp.lagrange import check_dual, check_kkt, dualize
from tests.lagrange.zoo import solved

LOSSES = [("hinge", None), ("hinge", 0.7), ("squared_hinge", 0.7)]


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(("loss", "C"), LOSSES)
def test_the_derived_dual_has_the_written_duals_value_and_solution(loss, C, kernel):
    rng = np.random.default_rng(1)
    X, weights = rng.normal(size=(14, 3)), rng.uniform(0.5, 2, 14)
    y = np.sign(X[:, 0] + (0 if C is None else rng.normal(size=14)))
    problem = SVMProblem(X, y, C=C, loss=loss, kernel=kernel, sample_weight=weights)
    primal, written = build_primal(problem), build_dual(problem)
    derived = dualize(primal.problem)
    assert solved(derived.problem).value == pytest.approx(solved(written.problem).value, rel=1e-7)
    alpha = derived.multiplier(primal.constraints["margin"]).value
    np.testing.assert_allclose(alpha, written.alpha.value, atol=1e-5 * alpha.max())
    np.testing.assert_allclose(derived.recover()[primal.w], written.w.value, atol=1e-5)
    assert check_kkt(written.problem).ok
    twice = dualize(written.problem).problem
    assert solved(twice).value == pytest.approx(solved(primal.problem).value, rel=1e-7)


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_the_written_dual_passes_check_dual(loss):
    def form(build):
        return lambda X, y, C: build(SVMProblem(X, y, C=C, loss=loss)).problem

    assert check_dual(form(build_primal), form(build_dual)).ok
