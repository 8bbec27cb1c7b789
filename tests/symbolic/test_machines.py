"""Each machine's derived dual is the textbook's, and has the written dual's optimum."""

import numpy as np
import pytest
import sympy as sp

import svmqp
from svmqp.errors import InputError
from svmqp.lagrange import dualize
from svmqp.symbolic.sums import KernelValue, Row, i, j, n, normal
from svmqp.textbook.machines import Variant, machine_primal
from tests.lagrange.zoo import solved
from tests.machines import VARIANTS, data, stated

a, star, y = (sp.IndexedBase(name) for name in ("alpha", "alpha*", "y"))
C, nu = sp.symbols("C nu", positive=True)
epsilon = sp.Symbol("epsilon", real=True)


def over(term):
    return sp.Sum(term, (i, 1, n))


def half_form(beta):
    return sp.Sum(beta(i) * beta(j) * KernelValue(Row(i), Row(j)), (j, 1, n), (i, 1, n)) / 2


LABELLED, TUBE = half_form(lambda k: a[k] * y[k]), half_form(lambda k: a[k] - star[k])
BALANCE, LEVEL = sp.Eq(over(a[i] * y[i]), 0), sp.Eq(over(a[i]) - over(star[i]), 0)
BOXES = {a[i] >= 0, a[i] <= C, star[i] >= 0, star[i] <= C}
SHARES = {a[i] >= 0, a[i] <= 1, sp.Eq(over(a[i]), nu * n)}
FIT = over(y[i] * (a[i] - star[i]))
EXPECTED = {
    "svm": (over(a[i]) - LABELLED, {a[i] >= 0, a[i] <= C, BALANCE}),
    "svr": (FIT - epsilon * over(a[i] + star[i]) - TUBE, {*BOXES, LEVEL}),
    "nu_svm": (-LABELLED, {*SHARES, BALANCE}),
    "nu_svr": (FIT - TUBE, {*BOXES, LEVEL, sp.Eq(over(a[i]) + over(star[i]), C * nu * n)}),
    "one_class": (-half_form(lambda k: a[k]), SHARES),
}


@pytest.mark.parametrize("machine", EXPECTED)
def test_the_general_dual_is_the_textbook_one(machine):
    found, (objective, constraints) = svmqp.derive(machine=machine, kernel="rbf"), EXPECTED[machine]
    assert normal(found.dual_objective - objective) == 0
    assert set(found.dual_constraints) == constraints


def test_a_regression_keeps_its_pairs_together():
    text = svmqp.derive(machine="svr", kernel="rbf").text()
    assert "½ ΣᵢΣⱼ (αᵢ − αᵢ*) (αⱼ − αⱼ*) K(xᵢ, xⱼ)" in text


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("name", VARIANTS)
def test_the_exact_answer_has_the_written_duals_optimum(name, kernel):
    X, labels, targets = data(n=5, d=2, seed=3)
    weights = [1, 2, 0, 1, 1.5]
    problem = stated(
        name, X.round(1), labels, targets.round(1), kernel=kernel, sample_weight=weights
    )
    answer, solution = svmqp.derive(problem).answer, svmqp.solve(problem)
    written = solved(svmqp.build_dual(problem).problem).value
    assert float(answer.objective) == pytest.approx(written, rel=1e-6, abs=1e-8)
    assert float(answer.b_interval[0]) - 1e-6 <= solution.b <= float(answer.b_interval[1]) + 1e-6
    assert answer.alpha[2] == 0


@pytest.mark.parametrize("name", VARIANTS)
def test_the_dual_in_general_notation_has_the_written_duals_optimum(name):
    weights = np.random.default_rng(0).uniform(0.5, 2, 40)
    problem = stated(name, *data(), sample_weight=weights)
    assert "general notation" in svmqp.derive(problem).text()
    power = 2 if "squared" in problem.loss else 1
    primal = machine_primal(Variant(problem.machine, power, problem.intercept, True, True), 40, 3)
    values = {"X": problem.X, "y": problem.y, "s": weights, "kappa": problem.intercept_scaling}
    values |= {"C": problem.C, "nu": problem.nu, "epsilon": problem.epsilon}
    for key, parameter in primal.param_dict.items():
        parameter.value = np.asarray(values[key], dtype=float)
    written = solved(svmqp.build_dual(problem).problem).value
    assert solved(dualize(primal).problem).value == pytest.approx(written, rel=1e-6)


def test_rows_can_count_from_one():
    problem = svmqp.SVMProblem([[4, 3], [3, 3], [1, 1]], [1, 1, -1])
    found = svmqp.derive(problem, first_row=1)
    for words in ("Rows count from 1", "α₁ = 0", "α₂ = 1/4,  α₃ = 1/4", "Row 2 meets its margin"):
        assert words in found.text()
    assert found.answer == svmqp.derive(problem).answer


@pytest.mark.parametrize(
    "options",
    [
        {"first_row": 2},
        {"machine": "ranking"},
        {"machine": "one_class", "loss": "squared_hinge"},
        {"machine": "nu_svm", "intercept": "none"},
        {"machine": "svr", "loss": "hard"},
    ],
)
def test_what_a_machine_does_not_have_is_refused(options):
    with pytest.raises(InputError):
        svmqp.derive(**options)


def test_latex_compiles_and_fits_the_page(pdflatex):
    X, labels, targets = data(n=4, d=2, seed=3)
    problems = [
        stated(name, X.round(), labels, targets.round(), kernel="poly")
        for name in ("nu_svr", "svr-squared")
    ]
    found = [
        svmqp.derive(problem, numbers=numbers) for problem in problems for numbers in (True, False)
    ]
    found += [svmqp.derive(machine=machine) for machine in EXPECTED]
    bodies = "\n\n".join(derivation.latex(standalone=False) for derivation in found)
    source = found[0].latex().replace(found[0].latex(standalone=False), bodies)
    assert "Overfull \\hbox" not in pdflatex(source)
