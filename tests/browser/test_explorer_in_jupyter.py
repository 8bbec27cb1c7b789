"""The explorer in JupyterLab on a laptop's screen, under a real mouse."""

import numpy as np
import pytest

C = "explorer.board.settings['C']"
POINTS = "explorer.board.X.tolist()"


def point(lab, row):
    return lab.pixel(f"explorer.panels.plane.transData.transform(explorer.board.X[{row}])")


def slider(lab, power):
    return lab.pixel(f"explorer.controls.C.ax.transData.transform(({power}, 0.5))")


def middle(lab, artist):
    return lab.pixel(f"{artist}.get_window_extent().get_points().mean(axis=0)")


def drag(lab, start, end):
    mouse = lab.page.mouse
    mouse.move(*start)
    mouse.down()
    mouse.move(*end, steps=4)
    lab.page.wait_for_timeout(300)
    mouse.up()


def outside(lab, place):
    return lab.canvas.bounding_box()["x"] - 30, place[1]


def test_the_whole_figure_is_in_sight(lab, tmp_path):
    lab.page.screenshot(path=tmp_path / "explorer.png")
    box = lab.canvas.bounding_box()
    for across in (3, box["width"] - 3):
        for down in (3, box["height"] - 3):
            place = [box["x"] + across, box["y"] + down]
            seen = lab.page.evaluate("([x, y]) => document.elementFromPoint(x, y)?.tagName", place)
            assert seen == "CANVAS"
    assert lab.ask("explorer.panels.headline.get_text()") == "VERIFIED"


def test_a_dragged_point_stays_where_it_is_released(lab):
    x, y = point(lab, 0)
    drag(lab, (x, y), (x + 30, y + 20))
    lab.page.mouse.move(x - 40, y, steps=3)
    assert point(lab, 0) == pytest.approx((x + 30, y + 20), abs=2)


def test_the_slider_released_outside_does_not_follow_the_pointer(lab):
    start, far = slider(lab, -1), slider(lab, 2)
    drag(lab, start, outside(lab, start))
    left = lab.ask(C)
    lab.page.mouse.move(*far, steps=6)
    assert lab.ask(C) == left < 1
    lab.page.mouse.click(*far)
    assert lab.ask(C) == pytest.approx(100, rel=0.15)


def test_a_button_released_outside_leaves_the_plane_working(lab):
    start, before = middle(lab, "explorer.controls.buttons['Clear'].ax"), lab.ask(POINTS)
    drag(lab, start, outside(lab, start))
    lab.page.mouse.click(*point(lab, 5), button="right")
    lab.page.keyboard.press("Escape")
    assert lab.ask(POINTS) == before[:5] + before[6:]


def test_a_double_click_holds_nothing(lab):
    (x, y), before = point(lab, 1), lab.ask(POINTS)
    lab.page.mouse.dblclick(x, y, delay=80)
    lab.page.mouse.move(x - 50, y + 30, steps=4)
    assert np.allclose(lab.ask(POINTS), before, atol=0.05)


def test_a_click_flips_a_label(lab):
    lab.page.mouse.click(*middle(lab, "explorer.controls.tool.labels[2]"))
    lab.page.mouse.click(*point(lab, 2))
    assert lab.ask("explorer.board.y[:4].tolist()") == [1, 1, -1, 1]


def test_a_smaller_figure_keeps_its_text_and_its_mouse(lab, tmp_path):
    box = lab.canvas.bounding_box()
    corner = (box["x"] + box["width"] - 5, box["y"] + box["height"] - 5)
    drag(lab, corner, (box["x"] + 645, box["y"] + 390))
    assert lab.ask("explorer.figure.dpi") == pytest.approx(75, abs=1)
    lab.page.mouse.click(*slider(lab, -2))
    assert lab.ask(C) == pytest.approx(0.01, rel=0.2)
    lab.page.screenshot(path=tmp_path / "explorer.png")
