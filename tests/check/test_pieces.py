"""Formulas that go over the rows in pieces give what they give on all rows at once."""

import numpy as np
import pytest

import svmqp
from svmqp.core import arithmetic, problem, statement
from svmqp.pipeline import policy

FIGURES = ("lower", "upper", "gap", "w_error", "score_error", "primal_objective")


def machines():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3500, 3))
    targets = X @ [1, 2, -1] + rng.normal(size=3500)
    return {
        "hinge": lambda: svmqp.SVMProblem(X, targets > 0, 2),
        "squared": lambda: svmqp.SVMProblem(X, targets > 0, 2, "squared_hinge"),
        "hard": lambda: svmqp.SVMProblem(X, X[:, 0] > 0),
        "svr": lambda: svmqp.SVRProblem(X, targets),
        "nu_svr": lambda: svmqp.NuSVRProblem(X, targets),
    }


def cut_small(monkeypatch):
    for module in (arithmetic, problem, statement):
        monkeypatch.setattr(module, "PIECE_ROWS", 300)
    monkeypatch.setattr(policy, "LEAN_ROWS", 0)


@pytest.mark.parametrize("name", machines())
def test_a_spoilt_answer_gets_the_same_certificate_in_pieces(name, monkeypatch):
    make = machines()[name]
    best = svmqp.solve(make())
    alpha = best.alpha.copy()
    alpha.reshape(-1)[-5] += 0.3 * alpha.max()
    candidate = {"w": 1.01 * best.w, "b": best.b, "alpha": alpha}
    whole = svmqp.check_kkt(make(), **candidate)
    cut_small(monkeypatch)
    cut = svmqp.check_kkt(make(), **candidate)
    assert not cut.ok
    for figure in FIGURES:
        assert getattr(cut, figure) == pytest.approx(getattr(whole, figure), rel=1e-9)
    assert [(each.ok, each.row) for each in cut.conditions] == [
        (each.ok, each.row) for each in whole.conditions
    ]
    assert svmqp.solve(make()).w == pytest.approx(best.w)


def test_a_lean_guess_still_gives_bounds_when_time_runs_out(monkeypatch):
    def bounds():
        with pytest.raises(svmqp.errors.NotCertifiedError) as caught:
            svmqp.solve(machines()["svr"](), time_limit=1e-9)
        proof = caught.value.solution.certificate
        return proof.lower, proof.upper

    whole = bounds()
    cut_small(monkeypatch)
    assert bounds() == pytest.approx(whole)
