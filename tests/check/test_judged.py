import inspect
import pkgutil
from importlib import import_module
from types import SimpleNamespace

import cvxpy as cp

import svmqp


def classes_with_ok():
    for found in pkgutil.walk_packages(svmqp.__path__, "svmqp."):
        if found.name.endswith("__main__"):
            continue
        for kind in vars(import_module(found.name)).values():
            own = inspect.isclass(kind) and kind.__module__ == found.name
            if own and (hasattr(kind, "ok") or "ok" in inspect.get_annotations(kind)):
                yield kind


def follows_ok(kind):
    truth = getattr(kind, "__bool__", lambda result: True)
    return all(truth(SimpleNamespace(ok=ok)) is ok for ok in (True, False))


def test_every_result_with_ok_is_true_only_when_it_is_ok():
    kinds = list(classes_with_ok())
    assert {"Audit", "Certificate", "Diagnosis", "Recheck"} <= {kind.__name__ for kind in kinds}
    assert [kind for kind in kinds if not follows_ok(kind)] == []


def test_a_failed_check_is_false_and_a_right_answer_is_true():
    x = cp.Variable()
    x.value = 5.0
    assert not svmqp.lagrange.check_kkt(cp.Problem(cp.Minimize((x - 1) ** 2)))
    problem = svmqp.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert svmqp.diagnose(problem, w=[0.5, 0.5], b=-2)
    assert not svmqp.diagnose(problem, w=[0.5, 0.5], b=2)
