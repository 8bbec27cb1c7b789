"""What a `Program` shows between the problem and its answer, and how it reads text."""

import inspect
import random
import sys

import pytest
import sympy as sp
from sympy import Rational, log, oo

from svmqp.errors import InputError
from svmqp.symbolic import duality, worker
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.parsing import parse
from svmqp.symbolic.program import Program

x, y, a1, a2, a3 = sp.symbols("x y alpha_1 alpha_2 alpha_3")
THREE_POINTS = "(u^2 + v^2)/2", "3u + 3v + b >= 1, 4u + 3v + b >= 1, u + v + b <= -1"
ENTROPY = "p log(p) + q log(q) + r log(r)"


def test_the_minimiser_is_the_textbooks():
    assert Program("x^2 + 1", "(x - 2)(x - 4) <= 0").minimiser().point == {x: 3 * a1 / (a1 + 1)}
    b, u, v = sp.symbols("b u v")
    found = Program(*THREE_POINTS).minimiser()
    assert found.point == {b: b, u: 3 * a1 + 4 * a2 - a3, v: 3 * a1 + 3 * a2 - a3}
    assert found.gradient[b] == a3 - a1 - a2


def test_the_minimiser_is_found_past_kinks_and_logarithms():
    assert Program("|x - 1| + x^2", "x <= 0").minimiser().point == {x: (1 - a1) / 2}
    water = Program("maximise log(1 + x) + log(2 + y)", "x + y = 1, x >= 0, y >= 0")
    assert sp.simplify(water.minimiser().point[x] - 1 / (water.beta[0] - a1) + 1) == 0


def test_a_stationary_point_that_is_not_the_least_is_no_minimiser():
    assert [case[0] for case in Program("x^3 - 3x", domain="x >= -3").minimiser().cases] == [
        {x: -3}
    ]
    assert Program("exp(x)").minimiser().point is None


def test_the_dual_is_stated_with_its_squares():
    dual = Program(*THREE_POINTS).dual_problem()
    squares = (3 * a1 + 4 * a2 - a3) ** 2 / 2 + (3 * a1 + 3 * a2 - a3) ** 2 / 2
    assert dual.objective == a1 + a2 + a3 - squares
    assert set(dual.constraints) == {a1 >= 0, a2 >= 0, a3 >= 0, sp.Eq(a1 + a2 - a3, 0)}
    assert "infeasible" in Program("x^3", "x >= 1").dual_problem().text()


def test_each_active_set_is_solved_and_a_rejection_names_its_cause():
    sets = {each.active: each for each in Program(*THREE_POINTS).active_sets()}
    assert len(sets) == 8
    assert [active for active, each in sets.items() if each.points] == [(1, 3)]
    ((values, (broken,)),) = sets[1, 2, 3].rejected
    assert (values[a2], broken.relation()) == (-1, a2 >= 0)


@pytest.mark.parametrize("seed", range(5))
def test_the_working_of_a_random_qp_agrees_with_its_answers(seed):
    draw = random.Random(seed).randint
    f = (draw(1, 3) * x + draw(-2, 2) * y) ** 2 + (y - draw(-3, 3)) ** 2
    rows = [draw(1, 3) * x + draw(-3, 3) * y + draw(-3, 3) for _ in range((1, 2, 3, 2, 5)[seed])]
    program = Program(-f if seed % 2 else f, rows, maximise=seed % 2 == 1)
    dual, at = program.dual_problem().objective, program.minimiser().point
    assert sp.expand(program.lagrangian.xreplace(at) - dual) == 0
    found = {point.x for each in program.active_sets() for point in each.points}
    assert found == {tuple(program.primal_optimum().point.values())}
    assert dual.xreplace(program.dual_optimum().point) == program.primal_optimum().value


def test_a_maximum_has_a_dual_that_bounds_it_from_above():
    program = Program("maximize 3x + 5y", "0 <= x <= 4, 0 <= y <= 6, 3x + 2y <= 18")
    assert program.primal_optimum().value == program.dual_optimum().value == 36
    g = program.dual_function()
    assert (g(0, 3, 0, 5, 0), g(0, 0, 0, 0, 0)) == (42, oo)
    assert "minimise    4 α₂ + 6 α₄ + 18 α₅" in program.dual_problem().text()
    bent = Program("x^2", "-1 <= x <= 2", maximise=True)
    assert (bent.primal_optimum().value, bent.dual_optimum().value, bent.gap()) == (4, oo, oo)
    assert "The dual is infeasible" in bent.dual_optimum().text()
    assert "unbounded" in Program("max x").primal_optimum().text()
    assert Program("max(x, -x)").primal_optimum().value == 0


@pytest.mark.parametrize(
    ("objective", "constraints", "domain", "value", "point"),
    [
        (ENTROPY, "p + q + r = 1, p + 2q + 3r = 3", (), 0, [0, 0, 1]),
        (ENTROPY, "p + q + r = 1, p <= 0", (), -log(2), [0, sp.S.Half, sp.S.Half]),
        (ENTROPY, "p + q + r = 1, p + 2q + 3r = 3", "p > 0", oo, None),
        (ENTROPY, "p + q + r = 1, p + 2q + 3r = 4", (), oo, None),
        ("maximise -p log(p) - (1 - p) log(1 - p)", "p >= 1", (), 0, [1]),
        ("p log(2p) + q log(q/3)", "p + q = 1, q >= 1", (), -log(3), [0, 1]),
        ("-p log(p)", "p <= 1/2", (), 0, [0]),
        ("p", "p log(p) <= 0", (), 0, [0]),
        ("p log(p) - log(p)", "p <= 0", (), oo, None),
    ],
)
def test_zero_log_zero_is_zero(objective, constraints, domain, value, point):
    optimum = Program(objective, constraints, domain=domain).primal_optimum()
    assert (optimum.value, optimum.point and list(optimum.point.values())) == (value, point)


def test_maximum_entropy_at_the_largest_mean_has_no_gap():
    program = Program(ENTROPY, "p + q + r = 1, p + 2q + 3r = 3")
    assert (program.dual_optimum().value, program.gap(), program.kkt_points()) == (0, 0, [])
    assert "p ≥ 0" in program.text()


def test_g_accepts_its_own_optimum():
    a = sp.Symbol("a", positive=True)
    for program in (
        Program("-3x₁² + x₂² + 2x₃² + 2(x₁ + x₂ + x₃)", "x₁² + x₂² + x₃² = 1"),
        Program(x**2, [x >= a], variables=[x]),
        Program("maximise x + y", "x^2 + y^2 <= 1"),
    ):
        g, best = program.dual_function(), program.dual_optimum()
        assert g(best.point) == g(*best.point.values()) == best.value


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("2x^2y - 1/2 x + ½y", 2 * x**2 * y - x / 2 + y / 2),
        ("2(x + 1)(y - 1) + x(1 - y)", 2 * (x + 1) * (y - 1) + x * (1 - y)),
        ("2|x| + |x||y| + ||x| - 1|", 2 * abs(x) + abs(x) * abs(y) + abs(abs(x) - 1)),
        ("2e^x + 1e-1y + (1/x)y", 2 * sp.exp(x) + Rational(1, 10) * y + y / x),
    ],
)
def test_text_is_read_as_a_textbook_writes_it(text, meaning):
    assert parse(text, {}) == [meaning]


@pytest.mark.parametrize(
    "text",
    [
        "1/2x <= 1",
        "1/(x+1)(x+2) <= 1",
        "e^2x <= 1",
        "|2|x|-1| <= 1",
        "|x <= 1",
        "2xy <= 1",
        "x >= 0 y >= 0",
        "x >= 0\ny",
        "tan x <= 1",
        "f(x) <= 1",
    ],
)
def test_text_with_two_readings_is_refused(text):
    with pytest.raises(InputError):
        Program("x + y", text)


def test_by_default_work_is_counted_and_earlier_questions_do_not_change_the_count():
    statement = Program("x y + x^2", "x^2 + y^2 <= 1")._statement

    def calls():
        # `eval` stands in for a function of our own, which the worker could not import.
        code = "(ask(statement), next(cells(trace()).nonlocals['calls']))[1]"
        names = {"ask": duality.primal_optimum, "statement": statement, "trace": sys.gettrace}
        names["cells"] = inspect.getclosurevars
        return worker.within(None, eval, code, names)

    first = calls()
    Program("x y + x^2", "x^2 + y^2 <= 1").report()
    assert calls() == pytest.approx(first, rel=2e-3)


def test_a_search_that_is_too_long_stops_with_no_clock():
    with pytest.raises(NoClosedFormError, match="too long"):
        worker.within(None, eval, f"[(lambda: 0)() for _ in range({worker.MOST_CALLS + 1})]")
