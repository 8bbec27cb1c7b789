"""The pictures of the other machines, against numbers worked out apart from the plot."""

import numpy as np
import pytest

import svmqp
from svmqp import plots
from svmqp.errors import InputError, NotSeparableError
from svmqp.report import report_html
from tests.hard_cases import load_case
from tests.machines import VARIANTS, data, stated
from tests.plots.test_pictures import curve, marks, points


def test_the_tube_is_epsilon_from_the_prediction_and_holds_the_right_rows():
    X, _, y = data(30, 1)
    solution = svmqp.solve(svmqp.NuSVRProblem(X, y, kernel="rbf"))
    ax = svmqp.plot(solution)
    x, upper = marks(ax, "edge+1").get_data()
    assert upper == pytest.approx(solution.predict(x[:, None]) + solution.epsilon)
    outside = abs(y - solution.predict(X)) > solution.epsilon + 1e-7
    assert points(ax, "class-1").tolist() == np.column_stack([X, y])[outside].tolist()
    assert f"rows outside the tube: {outside.sum()} of 30" in ax.get_title()


@pytest.mark.parametrize("unit", [1, 1e-8])
def test_the_margins_of_the_nu_svm_lie_at_rho(unit):
    X, y, _ = data(30, 2)
    result = svmqp.verify(svmqp.NuSVMProblem(X * unit, y, 0.6))
    for ax in (svmqp.plot(result), plots.plot_hulls(result)):
        scores = result.primal.decision_function(curve(ax, "margins"))
        assert abs(scores) / result.primal.rho == pytest.approx(1)


def test_one_class_has_a_boundary_with_its_outliers_beyond_it():
    X = data(30, 2)[0]
    solution = svmqp.solve(svmqp.OneClassProblem(X, 0.3, kernel="rbf"))
    ax = svmqp.plot(solution)
    assert abs(solution.decision_function(curve(ax, "boundary"))).max() < 0.01
    assert points(ax, "class-1").tolist() == X[solution.decision_function(X) < -1e-7].tolist()
    assert not marks(ax, "margins").get_segments()


@pytest.mark.parametrize("name", VARIANTS)
def test_every_row_lies_on_the_curve_that_kkt_allows(name):
    ax = plots.plot_slackness(stated(name, *data(20), sample_weight=np.arange(20) % 3))
    corners = marks(ax, "allowed").get_xydata()
    start, step = corners[:-1], np.diff(corners, axis=0)
    rows = np.vstack([np.asarray(each.get_offsets()) for each in ax.collections])[:, None]
    along = ((rows - start) * step).sum(axis=2) / np.maximum((step**2).sum(axis=1), 1e-300)
    apart = np.linalg.norm(rows - start - along.clip(0, 1)[..., None] * step, axis=2)
    assert len(rows) == 13
    assert apart.min(axis=1).max() < 1e-6


@pytest.mark.parametrize("name", ["nu_svm", "nu_svr", "one_class"])
def test_nu_lies_between_the_two_shares_along_its_path(name):
    ax = plots.plot_path(stated(name, *data(15)))
    errors, support, nu = (np.array(line.get_ydata()) for line in ax.lines)
    assert len(nu) == 20
    assert (errors <= nu + 1e-12).all()
    assert (nu <= support + 1e-12).all()


@pytest.mark.parametrize("show", ["alpha", "support", "w"])
@pytest.mark.parametrize("name", ["svr", "nu_svr", "one_class"])
def test_a_path_names_the_parameter_that_it_varies(name, show):
    varied, symbol = ("nus", "ν") if name == "one_class" else ("Cs", "C")
    ax = plots.plot_path(stated(name, *data(12)), show=show, **{varied: [0.5, 1]})
    assert (ax.get_xlabel(), list(ax.lines[0].get_xdata())) == (symbol, [0.5, 1])
    assert f"as {symbol} grows" in ax.get_title()


@pytest.mark.parametrize(
    ("name", "draw", "message"),
    [
        ("svr", plots.plot_hulls, "no such picture"),
        ("one_class", plots.plot_hulls, "no such picture"),
        ("svm-penalised", plots.plot_hulls, "free intercept"),
        ("svr", lambda problem: plots.plot_path(problem, show="margin"), "Only two classes"),
        ("svr", lambda problem: plots.plot_path(problem, show="shares"), "has no ν"),
        ("nu_svm", lambda problem: plots.plot_path(problem, [1]), "give nus"),
        ("svr", svmqp.explore, "two-class SVMProblem"),
        ("svm-none", svmqp.explore, "free intercept"),
    ],
)
def test_a_picture_that_has_no_meaning_says_so(name, draw, message):
    with pytest.raises(InputError, match=message):
        draw(stated(name, *data(30, 2)))


def test_rounding_is_not_drawn_as_a_boundary():
    ax = plots.plot_boundary(load_case("nu_svm_flat").problem())
    assert "there is no boundary" in ax.get_title()
    assert not points(ax, "class+1")[:, 0].any()


@pytest.mark.parametrize(
    ("name", "pictures", "phrases"),
    [
        ("svr-squared", 3, ["Σ (αᵢ² + αᵢ*²)/(4Cᵢ)", "target − score", "prediction and tube"]),
        ("svm-squared-penalised", 3, ["½(b/scaling)²", "− ½(scaling·Σ αᵢyᵢ)²"]),
        ("nu_svm", 4, ["Σ sᵢξᵢ − νSρ", "Σαᵢ = νS", "share of margin errors"]),
        ("one_class", 3, ["maximise − ½‖Σ αᵢxᵢ‖²", "w·x − ρ", "share of outliers"]),
    ],
)
def test_the_report_speaks_the_machines_language(name, pictures, phrases):
    page = report_html(svmqp.verify(stated(name, *data(12))))
    assert page.count("<img") == pictures
    assert [phrase for phrase in phrases if phrase not in page] == []


def test_the_report_claims_no_common_point_if_only_the_origin_is_in_the_way():
    with pytest.raises(NotSeparableError) as caught:
        svmqp.verify(load_case("svm_no_intercept_not_separable").problem())
    page = report_html(caught.value)
    assert "through the origin" in page
    assert "both hulls" not in page
    assert "within each class" not in page
