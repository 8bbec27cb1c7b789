import numpy as np
import pytest

from svmqp.core.arithmetic import rational, rationals
from svmqp.core.semidefinite import as_squares, is_semidefinite


def gram(seed, rank, n=7):
    """An exact Gram matrix, in units from 2⁻³⁰⁰ to 2³⁰⁰."""
    rng = np.random.default_rng(seed)
    factor = rationals(rng.normal(size=(n, rank)) * 2.0 ** rng.integers(-300, 300, (n, 1)))
    return factor @ factor.T


@pytest.mark.parametrize("rank", [1, 4, 7, 20])
@pytest.mark.parametrize("seed", range(3))
def test_the_squares_leave_a_dominant_remainder(seed, rank):
    matrix = gram(seed, rank)
    found = as_squares(matrix)
    rest = matrix * np.outer(found.scales, found.scales)
    for weight, vector in zip(found.weights, found.vectors, strict=True):
        assert weight > 0
        rest -= np.outer(rationals(vector), rationals(vector)) * weight
    assert np.all(2 * rest.diagonal() >= abs(rest).sum(axis=1))


@pytest.mark.parametrize("rank", [1, 4, 6])
@pytest.mark.parametrize("seed", range(3))
def test_the_least_negative_curvature_is_found(seed, rank):
    matrix = gram(seed, rank)
    matrix[seed, seed] *= 1 - rational(1e-80)
    assert not is_semidefinite(matrix)


def test_a_zero_diagonal_needs_a_zero_row():
    assert is_semidefinite(rationals([[0, 0], [0, 3]]))
    assert is_semidefinite(rationals(np.zeros((2, 2))))
    assert not is_semidefinite(rationals([[0, 1e-300], [1e-300, 3]]))
    assert not is_semidefinite(rationals([[0, 1], [1, 0]]))


def test_too_little_work_proves_nothing():
    assert not is_semidefinite(gram(0, 4), work=10)
