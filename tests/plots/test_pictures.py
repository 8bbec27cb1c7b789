"""What each plot draws is compared with numbers worked out apart from the plot."""

import numpy as np
import pytest
from matplotlib import pyplot
from scipy import sparse
from scipy.spatial.distance import cdist

import svmqp
from svmqp import SVMProblem, plots
from svmqp.errors import InputError, NotSeparableError
from svmqp.plots.hulls import shrunken_hull
from svmqp.solvers.smo import smo_steps
from tests.hard_cases import load_case

THREE = ([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
XOR = ([[0, 0], [2, 2], [0, 2], [2, 0]], [1, 1, -1, -1])


def blobs(n=40, d=2):
    y = np.resize([1, -1], n)
    return np.random.default_rng(0).normal(size=(n, d)) + 0.6 * y[:, None], y


def marks(ax, name):
    (artist,) = [each for each in ax.get_children() if each.get_gid() == name]
    return artist


def points(ax, name):
    return np.asarray(marks(ax, name).get_offsets())


def curve(ax, name):
    return np.concatenate(marks(ax, name).get_segments())


def test_the_plane_and_margins_of_the_textbook_example():
    ax = svmqp.plot(svmqp.verify(SVMProblem(*THREE)))
    assert np.allclose(curve(ax, "boundary").sum(axis=1), 4)
    assert set(curve(ax, "margins").sum(axis=1).round(6)) == {2, 6}
    assert points(ax, "support").tolist() == [[3, 3], [1, 1]]


def test_a_kernel_boundary_has_score_zero_and_rings_grow_with_alpha():
    solution = svmqp.solve(SVMProblem(*blobs(), C=10, kernel="rbf"))
    ax = plots.plot_boundary(solution)
    assert abs(solution.decision_function(curve(ax, "boundary"))).max() < 0.01
    sizes = marks(ax, "support").get_sizes()
    assert np.corrcoef(sizes, solution.alpha[solution.support])[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("storage", ["dense", "sparse", "precomputed"])
def test_many_features_keep_their_scores_and_no_distance_grows(storage):
    X, y = blobs(d=6)
    given = {"dense": X, "sparse": sparse.csr_array(X), "precomputed": X @ X.T}[storage]
    kernel = "precomputed" if storage == "precomputed" else "linear"
    solution = svmqp.solve(SVMProblem(given, y, C=1, kernel=kernel))
    drawn = points(plots.plot_boundary(solution), "class+1")
    assert np.allclose(drawn[:, 0], solution.decision_function(given)[y > 0])
    drawn = drawn / [solution.certificate.w_norm, 1]
    assert (cdist(drawn, drawn) <= cdist(X[y > 0], X[y > 0]) + 1e-6).all()
    assert np.ptp(drawn[:, 1]) > 1


def test_a_large_set_is_sampled_and_says_so_and_keeps_a_rare_class():
    X, _ = blobs(30_000)
    ax = plots.plot_data(SVMProblem(X, np.arange(len(X)) < 3))
    assert len(points(ax, "class+1")) == 3
    assert len(points(ax, "class-1")) < 3000
    assert "of the 30,000 rows" in ax.get_legend().get_title().get_text()


def test_the_closest_points_of_the_hulls_are_a_margin_apart():
    ax = svmqp.plot(svmqp.separability([[0, 2], [4, 2], [2, 5], [1, 0]], [1, 1, 1, -1]))
    assert np.allclose(marks(ax, "closest").get_xydata(), [[1, 2], [1, 0]])


def test_shrunken_hulls_reach_no_nearer_than_the_closest_points():
    solution = svmqp.solve(SVMProblem(*blobs(), C=0.3))
    ax = plots.plot_hulls(solution)
    for sign, end in zip((1, -1), marks(ax, "closest").get_xydata(), strict=True):
        reach = sign * marks(ax, f"shrunken{sign:+d}").get_xy() @ solution.w
        assert reach.min() == pytest.approx(sign * end @ solution.w, abs=1e-3)


def test_a_cap_of_a_half_shrinks_a_triangle_to_its_midpoints():
    outline = shrunken_hull(np.array([[0.0, 0], [2, 0], [0, 2]]), np.full(3, 0.5))
    assert {tuple(point) for point in outline.round(9)} == {(1, 0), (0, 1), (1, 1)}


def test_every_result_about_xor_shows_the_common_point():
    problem = SVMProblem(*XOR)
    with pytest.raises(NotSeparableError) as caught:
        svmqp.solve(problem)
    for result in (caught.value, caught.value.witness, svmqp.separability(*XOR)):
        star = marks(svmqp.plot(result), "common")
        assert star.get_xydata().tolist() == [[1, 1]]


@pytest.mark.parametrize("loss", ["hinge", "squared_hinge"])
def test_optimal_multipliers_lie_on_the_allowed_curve_whatever_the_weights(loss):
    weights = np.random.default_rng(1).integers(0, 4, 40)
    ax = plots.plot_slackness(SVMProblem(*blobs(d=3), C=0.5, loss=loss, sample_weight=weights))
    margin, height = np.concatenate([points(ax, "class+1"), points(ax, "class-1")]).T
    allowed = marks(ax, "allowed").get_xydata().T
    off = abs(margin - 1) > 1e-6
    assert len(margin) == np.count_nonzero(weights)
    assert np.allclose(height[off], np.interp(margin[off], *allowed), atol=1e-6)


def test_the_bounds_enclose_the_optimum_and_close():
    problem = SVMProblem(*blobs(), C=1)
    optimum = svmqp.solve(problem).objective
    upper, lower = (line.get_ydata() for line in plots.plot_convergence(problem).lines)
    assert (lower <= optimum + 1e-9).all()
    assert (upper >= optimum - 1e-9).all()
    assert upper[0] - lower[0] > 1
    assert plots.plot_gap(problem, smo_steps(problem)).lines[0].get_ydata()[-1] < 1e-7


def test_rounding_is_not_magnified_into_a_gap():
    assert plots.plot_convergence(SVMProblem(*THREE)).get_ylim()[0] == 0


def test_an_unbounded_dual_is_cut_off_and_thinned_and_says_so():
    ax = plots.plot_convergence(SVMProblem(*blobs()), max_steps=450)
    steps, upper = ax.lines[0].get_data()
    assert (steps[0], steps[-1], len(steps) <= 201) == (1, 450, True)
    assert np.isnan(upper).all()
    assert "Stopped after 450" in ax.get_legend().get_title().get_text()


def test_the_path_follows_the_answer_by_hand():
    problem, Cs = SVMProblem(*THREE), [1, 0.125]
    drawn = {
        show: [line.get_ydata() for line in plots.plot_path(problem, Cs, show=show).lines]
        for show in ("alpha", "support", "margin")
    }
    assert np.allclose(drawn["alpha"][0], [0.125, 0.25])
    assert np.array_equal(drawn["support"], [[1, 1], [0, 2], [2, 0]])
    assert np.allclose(drawn["margin"], [np.sqrt([32, 8])])


class Zeros:
    name, forms = "$zeros$", ("dual",)

    def solve(self, svm, form, settings):
        return svmqp.Claim("optimal", alpha=0 * svm.y)


def test_a_false_claim_is_marked_in_every_plot():
    comparison = svmqp.compare_solvers(SVMProblem(*THREE, C=1), ["smo", Zeros()], raw=True)
    lines = {line.get_label(): line for line in svmqp.plot(comparison).lines}
    assert lines["verified"].get_ydata().tolist() == [0]
    assert lines["not verified"].get_ydata().tolist() == [1]
    for plot in (svmqp.plot, plots.plot_hulls, plots.plot_slackness, plots.plot_conditions):
        assert plot(comparison.rows[1].solution).get_title().startswith("NOT VERIFIED")


class Nearly:
    name, forms = "nearly", ("dual",)

    def solve(self, svm, form, settings):
        return svmqp.Claim("optimal", alpha=np.array([0.2501, -0.0001, 0.25]))


def test_the_hulls_promise_only_the_points_that_they_draw():
    solvers = [Nearly(), Zeros()]
    nearly, zeros = svmqp.compare_solvers(SVMProblem(*THREE, C=1), solvers, raw=True).rows
    ax = plots.plot_hulls(nearly.solution)
    assert np.allclose(marks(ax, "closest").get_xydata(), [[3, 3], [1, 1]])
    for drawn in (ax, plots.plot_hulls(zeros.solution)):
        words = [drawn.get_title(), *(text.get_text() for text in drawn.get_legend().get_texts())]
        assert "closest" not in " ".join(words).lower()


def test_hundreds_of_support_vectors_get_no_rings_and_lie_under_the_boundary():
    solution = svmqp.solve(SVMProblem(*blobs(600), C=1))
    ax = plots.plot_boundary(solution)
    assert "support" not in {each.get_gid() for each in ax.get_children()}
    strong = marks(ax, "class+1").get_facecolor()[:, 3] > 0.5
    assert np.array_equal(strong, solution.alpha[::2] > 0)
    assert marks(ax, "boundary").get_zorder() > marks(ax, "class+1").get_zorder()


def test_names_stay_text_and_nothing_is_clipped():
    X, y = blobs()
    names, labels = [r"$\broken{$", "<script>" * 20], np.where(y > 0, r"$\no$", "_hidden")
    problem = SVMProblem(X, labels, C=1, feature_names=names)
    ax = plots.plot_boundary(problem)
    assert ax.get_xlabel() == names[0]
    assert ax.get_legend().get_texts()[0].get_text() == "_hidden (+1)"
    for figure in (ax.figure, plots.plot_path(problem, [1, 2], show="w").figure):
        figure.canvas.draw()
        box = figure.get_tightbbox()
        assert (box.min >= 0).all()
        assert (box.max <= figure.get_size_inches()).all()


@pytest.mark.parametrize("name", ["offset_1e9_hard", "zero_weights", "all_at_bound", "w_zero_xor"])
def test_hard_cases_are_drawn_on_the_given_axes(name):
    solution = svmqp.solve(load_case(name).problem())
    figure, axes = pyplot.subplots(1, 3)
    for plot, ax in zip((svmqp.plot, plots.plot_hulls, plots.plot_slackness), axes, strict=True):
        assert plot(solution, ax=ax) is ax
        assert len(points(ax, "class+1")) + len(points(ax, "class-1")) == len(solution.problem.rows)
    assert pyplot.get_fignums() == [figure.number]


def test_a_constant_score_has_no_margin_line():
    ax = svmqp.plot(svmqp.solve(load_case("w_zero_majority").problem()))
    assert marks(ax, "margins").get_segments() == []


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda problem: svmqp.plot([1, 2]), "no plot of a list"),
        (lambda problem: svmqp.plot(problem, ax="left"), "one matplotlib Axes"),
        (lambda problem: plots.plot_path(problem, show="b"), "show must be"),
        (lambda problem: plots.plot_path(problem, [1, -1]), "C must"),
        (lambda problem: plots.plot_path(problem, []), "Cs is empty"),
        (lambda problem: plots.plot_gap(problem, []), "no steps"),
    ],
)
def test_bad_input_is_explained_and_leaves_no_figure(call, message):
    with pytest.raises(InputError, match=message):
        call(SVMProblem(*THREE))
    assert not pyplot.get_fignums()
