import os
import shutil
import subprocess

import pytest
from hypothesis import HealthCheck, settings

# EXAMPLES=20000 gives the long run.
settings.register_profile(
    "seeded",
    max_examples=int(os.environ.get("EXAMPLES", "60")),
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def pdflatex(tmp_path):
    """Return a function that compiles a LaTeX file and returns its log."""
    if shutil.which("pdflatex") is None:
        pytest.skip("pdflatex is not installed")

    def run(source):
        (tmp_path / "page.tex").write_text(source, encoding="ascii")
        command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
        log = (tmp_path / "page.log").read_text(errors="replace")
        assert done.returncode == 0, log
        return log

    return run
