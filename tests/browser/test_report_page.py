"""The report on a laptop and on a phone."""

import numpy as np
import pytest

import svmqp
from svmqp.report import report_html

CELLS = """() => [...document.querySelectorAll('td, th, img')].map(
    cell => cell.getBoundingClientRect().right)"""


@pytest.fixture(scope="module")
def failed():
    y = np.resize([1, -1], 900)
    X = np.random.default_rng(0).normal(size=(900, 2)) + 0.5 * y[:, None]
    problem = svmqp.SVMProblem(X, y, C=1, feature_names=["a_rather_long_column_name" * 2, "b"])
    return report_html(svmqp.verify(problem, "osqp", raw=True, options={"max_iter": 100}))


@pytest.mark.parametrize("width", [390, 1366])
def test_nothing_is_off_screen_and_a_failure_stands_out(browser, failed, width, tmp_path):
    page = browser.new_page(viewport={"width": width, "height": 700})
    page.set_content(failed)
    page.screenshot(path=tmp_path / "report.png", full_page=True)
    assert max(page.evaluate(CELLS)) <= width
    mark = page.get_by_text("FAILS", exact=True).first
    assert mark.evaluate("mark => getComputedStyle(mark).backgroundColor") == "rgb(168, 60, 0)"
    page.close()
