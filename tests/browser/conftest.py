"""A real browser, and a JupyterLab of the tests' own on the loopback address."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import nbformat
import pytest
from jupyter_client import BlockingKernelClient
from playwright.sync_api import sync_playwright

LAPTOP = {"width": 1366, "height": 650}  # What a browser leaves of a 1366 × 768 screen.
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
PATIENCE = 120


def eventually(probe):
    """Return the first true value of `probe`."""
    deadline = time.monotonic() + PATIENCE
    while not (found := probe()):
        assert time.monotonic() < deadline, "It never happened."
        time.sleep(0.2)
    return found


@pytest.fixture(scope="session")
def browser():
    names = (os.environ.get("BROWSER_PATH", ""), "chromium", "chromium-browser", "google-chrome")
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Install Chromium, or set BROWSER_PATH to a Chrome."
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=OFFLINE)


class Lab:
    """An open notebook that shows `explorer`, and a second client of its kernel."""

    def __init__(self, page, kernel):
        self.page, self.kernel = page, kernel
        self.canvas = page.locator(".jupyter-matplotlib-canvas-div canvas").last

    def ask(self, expression):
        """Evaluate in the kernel, once it has handled the mouse events that were sent."""
        self.page.wait_for_timeout(500)
        request = {"it": f"__import__('json').dumps({expression})"}
        reply = self.kernel.execute_interactive("", user_expressions=request, timeout=PATIENCE)
        result = reply["content"]["user_expressions"]["it"]
        assert result["status"] == "ok", result
        return json.loads(result["data"]["text/plain"][1:-1])

    def pixel(self, expression):
        """Turn a position on the figure into one on the page."""
        (x, y), box = self.ask(f"list({expression})"), self.canvas.bounding_box()
        return box["x"] + x, box["y"] + box["height"] - y


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("lab"), secrets.token_hex()
    cell = nbformat.v4.new_code_cell("import svmqp; explorer = svmqp.explore(C=1)")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), folder / "try.ipynb")
    private = {f"JUPYTER_{kind}_DIR": str(folder / ".own") for kind in ("RUNTIME", "CONFIG")}
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--LabApp.news_url=None"]
    options += ["--LabApp.extension_manager=readonly"]
    options += ["--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"]
    environment = {**os.environ, **private, "JUPYTER_TOKEN": token}
    environment.pop("MPLBACKEND", None)
    command = [sys.executable, "-m", "jupyterlab", *options]
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            eventually(lambda: list(folder.glob(".own/jpserver-*-open.html")))
            url = json.loads(next(folder.glob(".own/jpserver-*.json")).read_text())["url"]
            yield f"{url}lab/tree/try.ipynb?token={token}", folder / ".own"
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def lab(browser, server):
    url, runtime = server
    page = browser.new_page(viewport=LAPTOP)
    page.set_default_timeout(1000 * PATIENCE)
    page.goto(url)
    page.get_by_text("| Idle").wait_for()
    page.get_by_role("button", name="No", exact=True).click()  # JupyterLab offers its news.
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    kernel = BlockingKernelClient()
    kernel.load_connection_file(str(next(runtime.glob("kernel-*.json"))))
    kernel.start_channels()
    opened = Lab(page, kernel)
    opened.canvas.wait_for()
    eventually(lambda: opened.ask("explorer.panels.headline.get_text()"))
    opened.canvas.evaluate("canvas => canvas.scrollIntoView({block: 'center'})")
    yield opened
    kernel.stop_channels()
    page.close()
