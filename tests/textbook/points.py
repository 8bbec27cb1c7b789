"""Judge a recovered point by the primal alone."""

import numpy as np
import pytest


def assert_optimal(primal, point, optimum):
    assert set(point) == set(primal.variables())
    for variable, value in point.items():
        variable.value = value
    assert primal.objective.value == pytest.approx(optimum, rel=2e-5, abs=2e-5)
    with np.errstate(invalid="ignore", divide="ignore"):
        assert all(np.max(constraint.violation()) <= 2e-5 for constraint in primal.constraints)
