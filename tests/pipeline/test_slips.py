"""A slip in a form, or in a solver, is never repaired and then called agreement."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest

import svmqp
from svmqp import SVMProblem
from svmqp.solvers import cvxpy_solver
from tests.machines import VARIANTS, data, stated


def primal(X, y, C, *, half=0.5, price=1.0, margin=1.0, sign=1, power=1, b_cost=0.0, extra=None):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y))
    cost = half * cp.sum_squares(w) + price * C @ cp.power(xi, power) + b_cost * cp.square(b)
    rules = [cp.multiply(y, X @ w + sign * b) >= margin - xi, xi >= 0]
    rules = extra(rules, w, b, xi) if extra else rules
    cp.Problem(cp.Minimize(cost), rules).solve("CLARABEL")
    return svmqp.Claim(w=w.value, b=b.value)


def dual(X, y, C, *, half=0.5, price=1.0, gain=1.0, signs=True, ridge=0.0, extra=None):
    a = cp.Variable(len(y))
    value = gain * cp.sum(a) - half * cp.sum_squares(X.T @ (cp.multiply(y, a) if signs else a))
    rules = [y @ a == 0, a >= 0, a <= price * C]
    rules = extra(rules, a, y, C) if extra else rules
    cp.Problem(cp.Maximize(value - ridge * cp.sum_squares(a)), rules).solve("CLARABEL")
    return svmqp.Claim(alpha=a.value)


SLIPS = {
    "primal without its half": (primal, {"half": 1.0}),
    "primal with C 10% high": (primal, {"price": 1.1}),
    "primal with C 10% low": (primal, {"price": 0.9}),
    "primal with a margin of 2": (primal, {"margin": 2.0}),
    "primal with a margin of 0.95": (primal, {"margin": 0.95}),
    "primal with minus b": (primal, {"sign": -1}),
    "primal with squared slack": (primal, {"power": 2}),
    "primal with a penalised b": (primal, {"b_cost": 0.5}),
    "primal with b = 0": (primal, {"extra": lambda rules, w, b, xi: [*rules, b == 0]}),
    "primal with w ≤ 0.3": (primal, {"extra": lambda rules, w, b, xi: [*rules, w <= 0.3]}),
    "primal with ξ ≤ 1.5": (primal, {"extra": lambda rules, w, b, xi: [*rules, xi <= 1.5]}),
    "primal with ξ ≥ −0.2": (primal, {"extra": lambda rules, w, b, xi: [rules[0], xi >= -0.2]}),
    "dual without its half": (dual, {"half": 1.0}),
    "dual with a quarter": (dual, {"half": 0.25}),
    "dual with C 10% high": (dual, {"price": 1.1}),
    "dual with C 10% low": (dual, {"price": 0.9}),
    "dual with twice the gain": (dual, {"gain": 2.0}),
    "dual without the labels": (dual, {"signs": False}),
    "dual with a ridge": (dual, {"ridge": 0.25}),
    "dual without its equality": (dual, {"extra": lambda rules, a, y, C: rules[1:]}),
    "dual with Σαy ≥ 0": (dual, {"extra": lambda rules, a, y, C: [y @ a <= 0, *rules[1:]]}),
    "dual with α ≥ −C": (dual, {"extra": lambda rules, a, y, C: [*rules[::2], a >= -C]}),
    "dual with Σα ≤ ΣC/4": (
        dual,
        {"extra": lambda rules, a, y, C: [*rules, cp.sum(a) <= C.sum() / 4]},
    ),
}


class Slipped:
    def __init__(self, form, changes):
        self.name, self.forms, self.form, self.changes = "slipped", (form.__name__,), form, changes

    def solve(self, svm, form, settings):
        return self.form(svm.X, svm.y, svm.costs, **self.changes)


def sample(units):
    X, labels, _ = data(50, 6, seed=1)
    return SVMProblem(X * units, labels, C=0.3)


def with_clarabel(solver):
    return (solver, "clarabel") if solver.forms == ("primal",) else ("clarabel", solver)


@pytest.mark.parametrize("form", [primal, dual])
def test_the_forms_without_a_slip_are_verified(form):
    result = svmqp.verify(sample(1), with_clarabel(Slipped(form, {})))
    assert result.ok
    assert "plugged in" in result.verdict()
    assert result.own_distance < 1e-3


@pytest.mark.parametrize("units", [1, np.logspace(-1, 2, 6)], ids=["scaled", "unscaled"])
@pytest.mark.parametrize("name", SLIPS)
def test_a_slip_in_a_solver_that_moves_the_plane_is_not_verified(name, units):
    problem, solver = sample(units), Slipped(*SLIPS[name])
    best, own = svmqp.solve(problem), svmqp.verify(problem, with_clarabel(solver), raw=True)
    side = getattr(own, solver.forms[0])
    moved = np.linalg.norm(side.w - best.w) / np.linalg.norm(best.w)
    assert moved > 0.01 or name in ("primal with minus b",)
    result = svmqp.verify(problem, with_clarabel(solver))
    assert not result
    assert "same hyperplane" not in repr(result)
    if side.has_answer and moved > 0.01:
        shown = getattr(result, solver.forms[0])
        assert shown.certificate.condition("own w").residual > 1e-3
        assert np.linalg.norm(shown.w - best.w) > 1e-3 * np.linalg.norm(best.w)


def rebuilt(model, objective=lambda value: value, constraints=lambda given: given):
    problem = model.problem
    changed = type(problem.objective)(objective(problem.objective.expr))
    return replace(model, problem=cp.Problem(changed, constraints(problem.constraints)))


def with_higher_costs(build, svm):
    return build(replace(svm.statement, costs=1.1 * svm.statement.costs).rows())


BUILDER_SLIPS = {
    "primal without its half": lambda build, svm: rebuilt(
        model := build(svm), lambda value: value + cp.sum_squares(model.w) / 2
    ),
    "primal with C 10% high": with_higher_costs,
    "primal with a stray constraint": lambda build, svm: rebuilt(
        model := build(svm), constraints=lambda given: [*given, model.w[1] == model.w[0]]
    ),
    "dual without its half": lambda build, svm: rebuilt(
        model := build(svm), lambda value: value - cp.sum_squares(model.w) / 2
    ),
    "dual with C 10% high": with_higher_costs,
    "dual with a stray constraint": lambda build, svm: rebuilt(
        model := build(svm), constraints=lambda given: [*given, model.w[1] == model.w[0]]
    ),
}
# The ν-SVM's and one class's duals are ‖w‖² alone, so its factor cannot move their w.
UNMOVED = {("dual without its half", "nu_svm"), ("dual without its half", "one_class")}


@pytest.mark.parametrize(
    "machine", ["svm", "svm-penalised", "svr", "nu_svm", "nu_svr", "one_class"]
)
@pytest.mark.parametrize("name", BUILDER_SLIPS)
def test_a_slip_in_a_builder_is_never_called_agreement(name, machine, monkeypatch):
    X, labels, targets = data(30, 6, seed=1)
    settings = (
        {"C": 0.1} if "C" in VARIANTS.get(machine, (0, {"C": 0}))[1] or "svr" in machine else {}
    )
    problem = (
        SVMProblem(X, labels, C=0.1)
        if machine == "svm"
        else stated(machine, X, labels, targets, **settings)
    )
    best, form = svmqp.solve(problem), name.split()[0]
    build = getattr(cvxpy_solver, f"build_{form}")
    monkeypatch.setattr(cvxpy_solver, f"build_{form}", lambda svm: BUILDER_SLIPS[name](build, svm))
    own = svmqp.solve(problem, form, "clarabel", raw=True)
    moved = np.linalg.norm(own.w - best.w) / np.linalg.norm(best.w)
    assert (moved > 0.003) != ((name, machine) in UNMOVED)
    assert not svmqp.verify(problem, "clarabel")
    automatic = svmqp.verify(problem)
    assert automatic.ok
    assert "not compared" in automatic.verdict()
    assert f"{form.title()}: moved on, because clarabel" in repr(automatic)


def test_a_solver_that_returns_c_is_not_verified():
    class Constant:
        name, forms = "constant", ("dual",)

        def solve(self, svm, form, settings):
            return svmqp.Claim(alpha=svm.costs.copy())

    X, labels, _ = data(60, 10)
    assert not svmqp.verify(SVMProblem(X / 3, labels, C=0.1), ("clarabel", Constant()))


def test_a_loose_solver_is_asked_again_more_tightly():
    asked = []

    class Loose:
        name, forms = "loose", ("primal",)

        def solve(self, svm, form, settings):
            asked.append(settings.tol)
            claim = primal(svm.X, svm.y, svm.costs)
            return claim if settings.tol else replace(claim, w=1.02 * claim.w)

    result = svmqp.verify(sample(1), (Loose(), "clarabel"))
    assert result.ok
    assert asked == [None, 1e-11]
    assert "asked loose again" in repr(result)


@pytest.mark.parametrize("solver", ["clarabel", "highs", "osqp"])
def test_scaling_does_not_hide_a_penalised_b(solver, monkeypatch):
    """In the solvers' own units b² weighs nothing, and OSQP converges only in those."""
    X, labels, _ = data(200, 6, seed=1)
    problem, build = SVMProblem((X + 2) * np.logspace(0, 2, 6), labels, C=1), svmqp.build_primal
    options = {"max_iter": 3000} if solver == "osqp" else None
    assert svmqp.solve(problem, "primal", solver, options=options).ok
    monkeypatch.setattr(
        cvxpy_solver,
        "build_primal",
        lambda svm: rebuilt(model := build(svm), lambda value: value + cp.square(model.b) / 2),
    )
    with pytest.raises(svmqp.errors.NotCertifiedError, match="own w"):
        svmqp.solve(problem, "primal", solver, options=options)
