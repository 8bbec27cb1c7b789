import shutil
import subprocess
import sys
from pathlib import Path

import svmqp
from svmqp.solvers.compiling import INTERPRETED_WORK

SMALL_RUN = """
import sys, numpy as np, svmqp
rng = np.random.default_rng(0)
X = rng.normal(size=(300, 12))
solution = svmqp.solve(svmqp.SVMProblem(X, X[:, 0] > rng.normal(size=300), 0.3), solver="smo")
print(svmqp.__file__, 300 * solution.iterations, "numba" in sys.modules, sep="\\n")
"""


def test_a_small_problem_does_not_wait_for_compilation_after_a_fresh_install(tmp_path):
    package = Path(svmqp.__file__).parent
    shutil.copytree(package, tmp_path / "svmqp", ignore=shutil.ignore_patterns("__pycache__"))
    output = subprocess.check_output([sys.executable, "-c", SMALL_RUN], cwd=tmp_path, text=True)
    path, work, loaded = output.splitlines()
    assert Path(path).parent.samefile(tmp_path / "svmqp")
    assert int(work) > INTERPRETED_WORK
    assert loaded == "False"
