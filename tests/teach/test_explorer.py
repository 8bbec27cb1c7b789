"""The explorer is driven by mouse events, as a window or a browser would send them."""

import re
from pathlib import Path

import nbclient
import nbformat
import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.backend_bases import LocationEvent, MouseEvent

import svmqp
from svmqp.cli.main import main
from svmqp.errors import InputError
from svmqp.solvers.registry import is_installed
from svmqp.teach import explorer as explorer_module
from svmqp.teach import explorer_board
from svmqp.teach.explorer_figure import hidden_figure

THREE = ([[3, 3], [4, 3], [1, 1]], [1, 1, -1])


@pytest.fixture
def explorer():
    explorer = svmqp.explore(*THREE, show=False)
    explorer.figure.canvas.draw()
    return explorer


def send(explorer, name, pixel, button=None):
    canvas = explorer.figure.canvas
    canvas.callbacks.process(name, MouseEvent(name, canvas, *pixel, button))


def click(explorer, pixel, button=1):
    send(explorer, "button_press_event", pixel, button)
    send(explorer, "button_release_event", pixel, button)


def at(explorer, *point):
    return explorer.panels.plane.transData.transform(point)


def choose(explorer, widget, text):
    (label,) = [each for each in widget.labels if each.get_text().startswith(text)]
    click(explorer, label.get_window_extent().get_points().mean(axis=0))


def press(explorer, name):
    click(explorer, explorer.controls.buttons[name].ax.transAxes.transform((0.5, 0.5)))


def shown(explorer, name):
    return [cell.get_text() for cell in explorer.panels.cells[name]]


def drawn(explorer):
    return {artist.get_gid() for artist in explorer.panels.plane.get_children()}


def headline(explorer):
    return explorer.panels.headline.get_text()


def test_dragging_a_point_moves_the_optimum(explorer):
    assert shown(explorer, "dual value (lower bound)")[0] == "0.25"
    send(explorer, "button_press_event", at(explorer, 1, 1), 1)
    send(explorer, "motion_notify_event", at(explorer, 2, 2))
    send(explorer, "button_release_event", at(explorer, 2, 2), 1)
    send(explorer, "motion_notify_event", at(explorer, 3, 1))
    assert np.allclose(explorer.board.X, [[3, 3], [4, 3], [2, 2]], atol=0.02)
    assert float(shown(explorer, "dual value (lower bound)")[0]) == pytest.approx(1, abs=0.05)
    assert headline(explorer) == "VERIFIED"


def test_a_point_cannot_be_dragged_out_of_sight(explorer):
    send(explorer, "button_press_event", at(explorer, 1, 1), 1)
    send(explorer, "motion_notify_event", (0, 0))
    assert np.allclose(explorer.board.X[2], explorer.panels.plane.viewLim.min)


def test_the_witness_comes_and_goes(explorer):
    click(explorer, at(explorer, 3.5, 1))
    choose(explorer, explorer.controls.tool, "add −1")
    click(explorer, at(explorer, 3.5, 2.5))
    assert explorer.board.y.tolist() == [1, 1, -1, 1, -1]
    assert (headline(explorer), "common" in drawn(explorer)) == ("NOT SEPARABLE", True)
    click(explorer, at(explorer, 3.5, 2.5), button=3)
    assert (headline(explorer), "common" in drawn(explorer)) == ("VERIFIED", False)


def test_the_controls_change_the_problem(explorer):
    controls = explorer.controls
    click(explorer, controls.C.ax.transData.transform((-1, 0.5)))
    choose(explorer, controls.kernel, "rbf")
    choose(explorer, controls.solver, "smo")
    problem = explorer.board.outcome.fit.problem
    assert (problem.C, problem.kernel.name) == (pytest.approx(0.1, rel=0.1), "rbf")
    assert "smo solved the dual." in explorer.board.outcome.detail
    choose(explorer, controls.switches, "hard")
    choose(explorer, controls.switches, "no polish")
    assert explorer.board.problem.C is None
    assert "unpolished" in explorer.board.outcome.detail


def test_smo_steps_raise_the_dual_until_it_is_verified():
    explorer = svmqp.explore(C=1, show=False)
    values = []
    for _ in range(2):
        press(explorer, "SMO step")
        values.append(explorer.board.outcome.certificate.lower)
    assert values[0] < values[1]
    assert (headline(explorer), "pair" in drawn(explorer)) == ("SMO step 2: not verified yet", True)
    assert shown(explorer, "complementary slackness")[1] == "FAILS"
    explorer.board.step(1000)
    press(explorer, "10 steps")
    assert headline(explorer).endswith(": VERIFIED")
    press(explorer, "Solve")
    assert headline(explorer) == "VERIFIED"


def test_an_empty_board_asks_for_points(explorer):
    choose(explorer, explorer.controls.tool, "remove")
    click(explorer, at(explorer, 1, 1))
    assert explorer.board.y.tolist() == [1, 1]
    press(explorer, "Clear")
    press(explorer, "SMO step")
    click(explorer, at(explorer, 2, 2))
    assert not len(explorer.board.y)
    assert "add at least one point" in explorer.panels.detail.get_text()


def test_a_quick_frame_equals_a_fresh_one_and_the_callers_data_is_kept():
    X = np.array(THREE[0], dtype=float)
    used = svmqp.explore(X, THREE[1], show=False)
    used.figure.canvas.draw()
    first = np.array(used.figure.canvas.buffer_rgba())
    fresh = svmqp.explore(*THREE, show=False)
    for each in (used, fresh):
        each.board.move(2, [2, 1])
        each.controls.C.set_val(-1)
    frames = [np.asarray(each.figure.canvas.buffer_rgba()) for each in (used, fresh)]
    assert np.array_equal(*frames)
    assert not np.array_equal(first, frames[0])
    assert X.tolist() == THREE[0]


def test_the_legend_clears_the_controls(explorer):
    legend = explorer.panels.plane.get_legend().get_window_extent()
    assert not legend.count_overlaps([text.get_window_extent() for text in explorer.figure.texts])
    assert not legend.overlaps(explorer.controls.C.ax.bbox)


def artist(explorer, name):
    (found,) = [each for each in explorer.panels.plane.get_children() if each.get_gid() == name]
    return found


def test_the_verdict_is_that_of_verify(explorer):
    outcome, verdict = explorer.board.outcome, svmqp.verify(explorer.board.problem).verdict()
    assert f"{outcome.headline}: {outcome.detail}".lower().startswith(verdict.lower())
    assert outcome


class Silent:
    name, forms = "silent", ("dual",)

    def solve(self, svm, form, settings):
        return svmqp.Claim("gave up")


def test_a_side_with_no_answer_is_not_verified_and_has_no_plane(monkeypatch):
    monkeypatch.setattr(explorer_board, "_pair", lambda _: ["clarabel", Silent()])
    explorer = svmqp.explore(*THREE, C=1, show=False)
    explorer.figure.canvas.draw()
    assert (headline(explorer), "boundary" in drawn(explorer)) == ("NOT VERIFIED", False)
    assert not explorer.board.outcome


@pytest.mark.parametrize("solver", ["auto", "clarabel", "ecos", "osqp", "scs"])
def test_without_polish_only_the_support_vectors_are_ringed(solver):
    if solver != "auto" and not is_installed(solver):
        pytest.skip(f"{solver} is not installed")
    explorer = svmqp.explore(solver=solver, show=False)
    explorer.board.set(raw=True)
    explorer.figure.canvas.draw()
    assert np.array_equal(artist(explorer, "support").get_offsets(), explorer.board.X[[0, 6, 7]])


def test_every_row_that_is_cited_carries_its_number(explorer):
    assert np.array_equal(artist(explorer, "numbers").get_offsets(), THREE[0])
    X = np.random.default_rng(0).normal(size=(80, 2))
    crowded = svmqp.explore(X, np.resize([1, -1], 80), C=1, show=False)
    press(crowded, "SMO step")
    cited = {int(row) for row in re.findall(r"(?:rows?|and) (\d+)", crowded.board.outcome.detail)}
    numbered = artist(crowded, "numbers").get_offsets().tolist()
    assert 2 <= len(cited) <= len(numbered) < 10
    assert all(X[row].tolist() in numbered for row in cited)


def test_a_click_flips_a_label(explorer):
    choose(explorer, explorer.controls.tool, "flip")
    click(explorer, at(explorer, 3, 3))
    click(explorer, at(explorer, 2, 1))
    assert explorer.board.y.tolist() == [-1, 1, -1]


def test_leaving_the_figure_lets_go_of_the_slider(explorer):
    slider, canvas = explorer.controls.C.ax.transData, explorer.figure.canvas
    send(explorer, "button_press_event", slider.transform((-1, 0.5)), 1)
    canvas.callbacks.process(
        "figure_leave_event", LocationEvent("figure_leave_event", canvas, 0, 0)
    )
    send(explorer, "motion_notify_event", slider.transform((2, 0.5)), 1)
    assert explorer.board.settings["C"] == pytest.approx(0.1, rel=0.1)
    assert canvas.mouse_grabber is None


@pytest.mark.parametrize("inches", [(8.6, 5.2), (6, 5.2), (15, 6)])
def test_a_long_verdict_fits_at_any_size(inches):
    explorer = svmqp.explore(C=1, show=False)
    explorer.figure.set_size_inches(inches)
    explorer.figure.zoom_to_fit()
    press(explorer, "SMO step")
    assert explorer.panels.detail.get_text().split() == explorer.board.outcome.detail.split()
    for text in explorer.figure.texts:
        assert explorer.figure.bbox.contains(*text.get_window_extent().max)


def test_with_no_display_the_command_says_what_to_do(capsys):
    assert main(["explore"]) == 2
    assert "Jupyter" in capsys.readouterr().err
    assert not pyplot.get_fignums()


def test_a_notebook_gets_a_widget_and_keeps_its_backend():
    code = "import matplotlib, svmqp\n%matplotlib inline\nsvmqp.explore()\nmatplotlib.get_backend()"
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(code)])
    nbclient.execute(notebook, cwd=str(Path(svmqp.__file__).parents[1]), timeout=120)
    widget, backend = [output.data for output in notebook.cells[0].outputs if "data" in output]
    assert "application/vnd.jupyter.widget-view+json" in widget
    assert "inline" in backend["text/plain"]


def test_the_command_opens_a_file(tmp_path, monkeypatch):
    figure = hidden_figure()
    monkeypatch.setattr(explorer_module, "shown_figure", lambda: (figure, figure.canvas.draw))
    (tmp_path / "data.csv").write_text("$a{$,b,y\n3,3,p\n4,3,p\n1,1,n\n")
    assert main(["explore", str(tmp_path / "data.csv"), "-C", "1", "--solver", "newton"]) == 0
    assert figure.axes[0].get_xlabel() == "$a{$"
    assert any("newton solved the primal" in " ".join(t.get_text().split()) for t in figure.texts)


@pytest.mark.parametrize(
    ("arguments", "settings", "message"),
    [
        ((np.eye(3), [1, 1, -1]), {}, "needs 2 features"),
        ((np.zeros((1002, 2)), [1, -1] * 501), {}, "up to 1,000 rows"),
        (THREE, {"sample_weight": [1, 2, 1]}, "same weight"),
        (THREE, {"solver": "nonesuch"}, "no solver"),
        (THREE[:1], {}, "both X and y"),
    ],
)
def test_what_cannot_be_explored_is_refused(arguments, settings, message):
    with pytest.raises(InputError, match=message):
        svmqp.explore(*arguments, show=False, **settings)
