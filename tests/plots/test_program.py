import numpy as np
import pytest
from matplotlib.figure import Figure

import svmqp
from svmqp.errors import InputError
from svmqp.lagrange import Program


def drawn(*arguments, **options):
    return svmqp.plot(Program(*arguments, **options), ax=Figure().add_subplot())


def test_f_lies_above_g_and_they_meet_at_the_optimum():
    ax = drawn("x^2 + 1", "(x - 2)(x - 4) <= 0")
    x, f = ax.lines[1].get_data()
    alpha, g = ax.figure.axes[1].lines[0].get_data()
    assert np.array_equal(np.isfinite(f), (x >= 2) & (x <= 4))
    assert g[alpha >= 0] == pytest.approx((10 - alpha - 9 / (alpha + 1 + (alpha < 0)))[alpha >= 0])
    assert np.nanmin(f) == pytest.approx(5) == np.nanmax(g)
    assert not ax.patches


def test_a_gap_is_shaded():
    ax = drawn("exp(-x)", "x^2/y <= 0", domain="y > 0")
    (band,) = ax.patches
    assert (band.get_y(), band.get_height()) == (0, 1)
    assert ax.get_title() == "p* = 1,  d* = 0,  gap = 1"


def test_the_line_keeps_the_equations():
    x, f = drawn("x^2 + y^2", "x + y = 2").lines[1].get_data()
    assert f == pytest.approx(x**2 + (2 - x) ** 2)


def test_what_cannot_be_drawn_is_said():
    assert drawn("x^3", "x >= 1").get_legend().get_title().get_text() == "g is nowhere finite"
    with pytest.raises(InputError, match="Give a a value"):
        drawn("x^2", "x >= a", variables="x")
