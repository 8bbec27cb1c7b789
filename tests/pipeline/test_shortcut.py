from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_iris

from svmqp import SVMProblem, check_kkt, solve, svm
from svmqp.pipeline import shortcut as module
from svmqp.pipeline.shortcut import shortcut
from svmqp.solvers.whole import solve_whole
from tests import machines


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", machines.VARIANTS)
def test_the_shortcut_proves_what_the_loop_does(name, kernel):
    problem = machines.stated(name, *machines.data(70 if "svr" in name else 140), kernel=kernel)
    found, best = shortcut(problem, None), solve(problem)
    assert found.answer.w == pytest.approx(best.answer.w, abs=1e-7)
    assert found.answer.offsets == pytest.approx(best.answer.offsets, abs=1e-9)
    ours, theirs = (each.certificate.requirements for each in (found, best))
    assert [(each.name, each.tolerance, each.ok) for each in ours] == [
        (each.name, each.tolerance, True) for each in theirs
    ]
    assert check_kkt(problem, alpha=problem.shown_alpha(found.answer.alpha))


def test_a_wrong_answer_is_left_to_the_loop(monkeypatch):
    X, y = load_iris(return_X_y=True)
    expected = svm.SVC().fit(X, y).decision_function(X)

    def spoilt(*arguments):
        answer, steps = solve_whole(*arguments)
        return replace(answer, offsets=answer.offsets + 0.01), steps

    monkeypatch.setattr(module, "solve_whole", spoilt)
    assert shortcut(SVMProblem(X, y > 0, 1, kernel="rbf"), None) is None
    np.testing.assert_allclose(svm.SVC().fit(X, y).decision_function(X), expected, atol=1e-9)


def test_smo_gives_up_when_its_work_is_spent():
    X, y, _ = machines.data(140)
    assert solve_whole(SVMProblem(X, y, 1).instance, 1e-12, 1000) is None


def test_a_b_that_is_not_unique_is_the_middle_one():
    assert shortcut(SVMProblem([[0], [1]], [-1, 1], C=0.1), None).answer.b == pytest.approx(-0.05)
