import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import sympy as sp
from sympy import Rational, oo, sqrt

from svmqp.errors import InputError, TooLargeError
from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.program import Program

CASES = json.loads((Path(__file__).parents[1] / "cases" / "textbook.json").read_text())
CASES = {case["name"]: case for case in CASES if not case["kind"].startswith("svm")}
x, y = sp.symbols("x y")


def textbook(name):
    data = CASES[name]["data"]
    if "q" not in data:
        parts = data["objective"], data.get("inequalities"), data.get("equalities")
        return Program(*parts, variables=data["variables"], domain=data.get("domain"))
    v = sp.Matrix(sp.symbols(f"x1:{len(data['q']) + 1}"))
    m = {
        key: sp.Matrix(rows).applyfunc(Rational)
        for key, rows in data.items()
        if isinstance(rows, list) and rows
    }
    f = m["q"].dot(v) + (v.dot(m["P"] * v) / 2 + Rational(data["r"]) if "P" in m else 0)
    return Program(f, *(m[a] * v - m[b] if a in m else () for a, b in ("Gh", "Ab")))


def number(text):
    return {"inf": oo, "-inf": -oo}.get(text) or Rational(text)


@pytest.mark.parametrize("name", [name for name in CASES if name != "boyd_5_29"])
def test_textbook_cases_get_their_exact_answers(name):
    program, expected = textbook(name), CASES[name]["expected"]
    primal, dual = program.primal_optimum(), program.dual_optimum()
    assert primal.value == number(expected["objective"])
    assert dual.value == number(expected.get("dual_objective", expected["objective"]))
    assert program.gap() == number(expected.get("gap", "inf"))
    assert program.slater().holds == expected.get("slater", expected["status"] == "optimal")
    if "x" in expected:
        assert [str(value) for value in primal.point.values()] == expected["x"]
    if "lam" in expected:
        (point,) = program.kkt_points()
        found = [[str(value) for value in part] for part in (point.x, point.alpha, point.beta)]
        assert found == [expected["x"], expected["lam"], expected.get("nu", [])]
        assert program.dual_function()(*point.alpha, *point.beta) == primal.value
    else:
        assert program.kkt_points() == []
    if "dual_function" in expected:
        names = dict(zip(("lam1", "lam2"), program.alpha, strict=False), lam=program.alpha[0])
        g = program.dual_function()
        assert sp.simplify(g.formula - sp.parse_expr(expected["dual_function"], names)) == 0
        assert g.domain == sp.And(*(alpha >= 0 for alpha in program.alpha))
    if "dual_attained" in expected:
        assert dual.attained is expected["dual_attained"]


def test_the_trust_region_problem_has_four_kkt_points_and_no_gap():
    program, expected = textbook("boyd_5_29"), CASES["boyd_5_29"]["expected"]
    (nu,), g = program.beta, program.dual_function()
    assert sp.simplify(g.formula - sp.parse_expr(expected["dual_function"], {"nu": nu})) == 0
    assert g.domain == (nu > 3)
    found = sorted(float(point.beta[0]) for point in program.kkt_points())
    assert found == pytest.approx([float(value) for value in expected["kkt_nu_values"]], abs=1e-7)
    optimum = program.primal_optimum()
    found = [float(value) for value in (optimum.value, *optimum.point.values())]
    assert found == pytest.approx(
        [float(v) for v in (expected["objective"], *expected["x"])], abs=1e-13
    )
    assert program.gap() == 0
    assert not program.slater()


@pytest.mark.parametrize(
    ("objective", "constraints", "domain", "primal", "dual"),
    [
        ("x + y", "x^2 + y^2 <= 1", (), -sqrt(2), -sqrt(2)),
        ("x*log(x) + y*log(y)", "x + y = 1", (), -sp.log(2), -sp.log(2)),
        ("exp(x) + exp(y)", "x + y = 0", (), 2, 2),
        ("1/x + 4/y", "x + y <= 1", "x > 0, y > 0", 9, 9),
        ("-sqrt(x) - sqrt(y)", "x + y <= 2", (), -2, -2),
        ("abs(x) + abs(y)", "x + 2*y = 2", (), 1, 1),
        ("sqrt(x^2 + y^2)", "3*x + 4*y >= 5", (), 1, 1),
        ("log(exp(x) + exp(y))", "x + y = 0", (), sp.log(2), sp.log(2)),
        ("-3*x - 5*y", "0 <= x <= 4, 0 <= y <= 6, 3*x + 2*y <= 18", (), -36, -36),
        ("x*y", "x^2 = 1, y^2 = 1", (), -1, -1),
        ("x^3", "x >= 1", (), 1, -oo),
        ("-x^2", "-1 <= x <= 2", (), -4, -oo),
        ("x + y", "x*y >= 1, x >= 0, y >= 0", (), 2, 0),
        ("-x", "0 <= y <= (1 - x)^3", (), -1, -oo),
        ("x*y", "x + y = 2", (), -oo, -oo),
        ("x", "y >= x^2", (), -oo, -oo),
        ("x^2", "x >= 1, x <= 0", (), oo, oo),
    ],
)
def test_optimal_values(objective, constraints, domain, primal, dual):
    program = Program(objective, constraints, domain=domain)
    assert (program.primal_optimum().value, program.dual_optimum().value) == (primal, dual)


@pytest.mark.parametrize(
    ("objective", "constraints", "values"),
    [
        ("exp(x)", "x = 0", {-1: 1, 0: 0, 1: -oo}),
        ("abs(x)", "x = 1", {-1: 1, 0.5: Rational(-1, 2), 2: -oo}),
        ("x", "x^2 <= 0", {-1: -oo, 0: -oo, 1: Rational(-1, 4)}),
        ("x^2 + y^2", "x*y = 1", {-2: 2, 2: -2, 3: -oo}),
        ("abs(x - y) + x^2 + y^2", "x + 2*y >= 3", {2: Rational(3, 2), 4: Rational(-13, 2)}),
        ("x^4", "x = 0", {4: -3, -4: -3}),
    ],
)
def test_dual_functions_are_right_on_the_edges_of_their_domains(objective, constraints, values):
    g = Program(objective, constraints).dual_function()
    assert {at: g(at) for at in values} == values


def test_an_infimum_that_is_not_attained_says_so():
    optimum = Program("y", "x*y >= 1, x >= 0").primal_optimum()
    assert (optimum.value, optimum.attained, optimum.point) == (0, False, None)


def test_a_segment_of_optima_is_one_family():
    (family,) = Program(-x - y, [x + y <= 1, x >= 0, y >= 0]).kkt_points()
    assert (family.x, family.alpha, family.value) == ((1 - y, y), (1, 0, 0), -1)
    assert family.condition.as_set() == sp.Interval(0, 1)


def test_roots_with_no_radical_form_are_not_lost():
    points = Program(x**6 / 6 - 2 * x**2 + 2 * x + (y - x) ** 2).kkt_points()
    assert len(points) == len(sp.real_roots(x**5 - 4 * x + 2)) == 3


def test_assumptions_are_the_domain():
    p, q, r = sp.symbols("p q r", positive=True)
    optimum = Program(-p * q * r, [], [p + q + r - 3]).primal_optimum()
    assert (optimum.value, optimum.point) == (-1, {p: 1, q: 1, r: 1})
    edge = sp.Symbol("edge", nonnegative=True)
    assert [point.x for point in Program((edge + 1) ** 2).kkt_points()] == [(0,)]


def test_parameters_are_kept_and_never_assumed():
    a = sp.Symbol("a", positive=True)
    assert Program(x**2, [x >= a], variables=[x]).primal_optimum().value == a**2
    with pytest.raises(NoClosedFormError, match="parameters"):
        Program("x^2", "x >= a", variables="x").primal_optimum()


def test_slater_asks_strictness_only_of_curved_constraints():
    assert Program("x^2", "x <= 0, x >= 0").slater()
    assert Program("-sqrt(x)*sqrt(y)", "x + 2*y <= 4").slater()
    assert Program("x", "(x - 10)^2 + (y - 20)^2 <= 0.01").slater()
    assert not Program("x", "(x - 10)^2 + (y - 20)^2 <= 0").slater()


def test_no_closed_form_is_said_and_the_rest_is_still_reported():
    report = Program("exp(x) + x^2", "x <= 5").report()
    assert "Primal optimum" in report.unanswered
    assert "Slater's condition" not in report.unanswered
    assert "no closed form found" in report.text()


def test_the_time_limit_works_off_the_main_thread():
    hard = Program("(x + y + z + u + 1)^90 + x*y", "x^3 + y^5 + z*u = 1", time_limit=0.2)
    with ThreadPoolExecutor(1) as pool, pytest.raises(NoClosedFormError, match="time_limit"):
        pool.submit(hard.kkt_points).result()
    assert Program("x^2").primal_optimum().value == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("x.real",), "Cannot read"),
        (("print(x)",), "Cannot read"),
        (("x 2",), "Cannot read"),
        (("x <= 1",), "one expression"),
        (("3",), "no variables"),
        (("x + 1/0",), "finite and real"),
        (("x + sqrt(-1)",), "finite and real"),
        ((x, [x < 1]), "strict"),
        ((x, [], [x == 1]), "sympy.Eq"),
        ((x, [], [x <= 1]), "among the equalities"),
        ((x, [float("nan")]), "finite number"),
        ((sp.floor(x),), "floor"),
        ((sp.Symbol("k", integer=True),), "real numbers"),
        ((x + sp.Symbol("x", positive=True),), "Two different symbols"),
    ],
)
def test_bad_input_is_refused(arguments, message):
    with pytest.raises(InputError, match=message):
        Program(*arguments)


@pytest.mark.parametrize(
    "text", ["x + 9^9^9", "x+" * 1000 + "x", "+".join(f"x{k}" for k in range(21))], ids=len
)
def test_oversized_input_is_refused(text):
    with pytest.raises(TooLargeError):
        Program(text)


def test_text_is_never_run(tmp_path):
    with pytest.raises(InputError):
        Program(f"open({str(tmp_path / 'made')!r}, 'w')")
    assert not list(tmp_path.iterdir())


def test_multipliers_avoid_the_problems_own_names():
    assert Program("alpha1^2", "alpha1 >= 1").alpha == (sp.Symbol("lambda_1"),)


def test_names_stay_text_and_reports_compile(pdflatex):
    odd = sp.Symbol("\\undefined{a}_$%<b>é\x1b[2J")
    report = Program(odd**2 + sp.Abs(x) + sp.exp(y), [odd >= sqrt(2), y >= 1]).report()
    assert report.unanswered == ()
    assert "\x1b" not in report.text()
    assert "<b>" not in report.markdown()
    pdflatex(report.latex())
    pdflatex(textbook("boyd_5_29").report().latex())


def test_a_domain_is_shown_without_what_it_implies():
    assert "on the domain  y > 0\n" in Program("exp(-x)", "x^2/y <= 0", domain="y > 0").text()
    assert "on the domain  y ≠ 0\n" in Program("exp(-x)", "x^2/y <= 0").text()
