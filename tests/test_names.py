import subprocess
import sys

import svmqp

WITHOUT_EXTRAS = """
import inspect, pydoc, rlcompleter, sys

for module in ("matplotlib", "sympy", "sklearn", "openpyxl", "dask", "piqp"):
    sys.modules[module] = None
import svmqp
from svmqp import *

assert verify(SVMProblem([[0], [1]], [0, 1])).ok
from svmqp.lagrange import *

for module in (svmqp, svmqp.lagrange):
    inspect.getmembers(module)
    pydoc.render_doc(module)
assert rlcompleter.Completer({"svmqp": svmqp}).attr_matches("svmqp.")
for name in ("SVMClassifier", "derive", "explore", "plot", "lagrange.Program"):
    try:
        eval(f"svmqp.{name}")
    except svmqp.errors.MissingExtraError as error:
        print(str(error).split("'")[1])
"""


def test_every_public_name_is_listed_and_loads():
    assert {"SVMClassifier", "derive", "explore", "plot", "verify"} <= set(svmqp.__all__)
    assert dir(svmqp) == svmqp.__all__
    assert all(getattr(svmqp, name) is not None for name in svmqp.__all__)


def test_the_package_can_be_inspected_without_its_extras():
    output = subprocess.check_output([sys.executable, "-c", WITHOUT_EXTRAS], text=True)
    assert output.split() == ["sklearn", "symbolic", "plot", "plot", "symbolic"]
