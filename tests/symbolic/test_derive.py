import json
from fractions import Fraction
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import sympy as sp

import svmqp
from svmqp.builders.dual import build_dual
from svmqp.builders.primal import build_primal
from svmqp.core.machines import SVMProblem
from svmqp.errors import InputError, NotCertifiedError, NotConvexError, TooLargeError
from svmqp.lagrange import dualize
from svmqp.symbolic.derivation import derive
from svmqp.symbolic.program import Program
from svmqp.symbolic.sums import Dot, KernelValue, Row, i, j, n, normal

CASES = json.loads((Path(__file__).parents[1] / "cases" / "textbook.json").read_text())
SVMS = [case for case in CASES if case["kind"].startswith("svm")]
LOSSES = ["hard", "hinge", "squared_hinge"]
X3, Y3 = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
alpha, y, C = sp.IndexedBase("alpha"), sp.IndexedBase("y"), sp.Symbol("C", positive=True)


def random_problem(loss, kernel="linear", seed=0, rows=6, **options):
    rng = np.random.default_rng(seed)
    labels = np.resize([1, -1], rows)
    X = rng.integers(-3, 4, (rows, 2)) + (4 * labels[:, None] if loss == "hard" else 0)
    margin = {} if loss == "hard" else {"C": 0.75, "loss": loss}
    return SVMProblem(X, labels, kernel=kernel, gamma=0.25, degree=2, coef0=1, **margin, **options)


@pytest.mark.parametrize("case", SVMS, ids=lambda case: case["name"])
def test_textbook_svms_get_their_exact_answers(case):
    data, expected = case["data"], case["expected"]
    options = dict(data["kernel"])
    loss = "squared_hinge" if case["kind"] == "svm_squared_hinge" else "hinge"
    price = data["C"] and Fraction(data["C"])
    X = data.get("X", data.get("gram"))
    found = derive(SVMProblem(X, data["y"], price, loss, options.pop("type"), **options))
    if expected["status"] == "infeasible":
        assert found.answer is None
        assert [2 * value for value in found.ray] == [int(v) for v in expected["dual_ray"]]
        return
    assert found.answer.exact
    assert (str(found.answer.objective), str(found.answer.b)) == (
        expected["objective"],
        expected["b"],
    )
    for name in ("w", "b_interval", "alpha", "xi"):
        if name in expected:
            assert [str(value) for value in getattr(found.answer, name)] == expected[name]
    if expected.get("alpha_unique"):
        assert [str(value) for value in found.answer.alpha] == expected["alpha_vertices"][0]


@pytest.mark.parametrize("loss", LOSSES)
def test_general_dual_is_the_textbook_one(loss):
    pairs = alpha[i] * alpha[j] * y[i] * y[j] * KernelValue(Row(i), Row(j))
    objective = sp.Sum(alpha[i], (i, 1, n)) - sp.Sum(pairs, (j, 1, n), (i, 1, n)) / 2
    constraints = {alpha[i] >= 0, sp.Eq(sp.Sum(alpha[i] * y[i], (i, 1, n)), 0)}
    if loss == "hinge":
        constraints.add(alpha[i] <= C)
    if loss == "squared_hinge":
        objective -= sp.Sum(alpha[i] ** 2, (i, 1, n)) / (4 * C)
    found = derive(loss=loss, kernel="rbf")
    assert normal(found.dual_objective - objective) == 0
    assert set(found.dual_constraints) == constraints


@pytest.mark.parametrize("kernel", ["linear", "poly", "rbf"])
@pytest.mark.parametrize("loss", LOSSES)
def test_derived_dual_agrees_with_build_dual_and_dualize(loss, kernel):
    problem = random_problem(loss, kernel, sample_weight=[1, 2, 0.5, 1, 3, 1])
    found, built = derive(problem), build_dual(problem).problem
    for other in (built, dualize(build_primal(problem).problem).problem):
        assert other.solve(solver="CLARABEL") == pytest.approx(
            float(found.answer.objective), rel=1e-6
        )
    (variable,) = built.variables()
    rng = np.random.default_rng(1)
    for scale in (0.1, 1, 4):
        point = scale * rng.random(problem.n)
        point[problem.y > 0] *= point[problem.y < 0].sum() / point[problem.y > 0].sum()
        variable.value, values = point, dict(zip(found.alpha, map(sp.Float, point), strict=True))
        assert float(found.dual_objective.xreplace(values)) == pytest.approx(built.objective.value)
        bounds = [c.xreplace(values) for c in found.dual_constraints if not isinstance(c, sp.Eq)]
        assert all(bounds) == all(constraint.value() for constraint in built.constraints)


@pytest.mark.parametrize("loss", LOSSES)
def test_general_notation_with_the_numbers_put_in_is_the_numeric_dual(loss):
    problem = random_problem(loss, rows=4, sample_weight=[1, 2, 3, 4])
    general, numeric = derive(problem, numbers=False), derive(problem)
    X, s = sp.Matrix(np.asarray(problem.X, dtype=int)), sp.IndexedBase("s")
    written = general.dual_objective.xreplace({n: 4}).doit()
    written = written.replace(Dot, lambda u, v: X.row(u.args[0] - 1).dot(X.row(v.args[0] - 1)))
    values = {C: sp.Rational(3, 4)}
    for k, symbol in enumerate(numeric.alpha, start=1):
        values |= {alpha[k]: symbol, y[k]: sp.Integer(int(problem.y[k - 1])), s[k]: sp.Integer(k)}
    assert sp.expand(written.xreplace(values) - numeric.dual_objective) == 0


def test_program_finds_the_same_dual_function():
    margins = ["3*w1 + 3*w2 + b >= 1", "4*w1 + 3*w2 + b >= 1", "-w1 - w2 - b >= 1"]
    g, found = Program("(w1^2 + w2^2)/2", margins).dual_function(), derive(SVMProblem(X3, Y3))
    assert g(1, 2, 3) == found.dual_objective.subs(zip(found.alpha, (1, 2, 3), strict=True))
    assert g(1, 2, 4) == -sp.oo


def test_a_row_of_zero_weight_keeps_its_place():
    found = derive(SVMProblem([[9, 9], *X3], [-1, *Y3], sample_weight=[0, 1, 1, 1]))
    assert found.answer.alpha == (0, sp.Rational(1, 4), 0, sp.Rational(1, 4))
    assert "α₀" not in found.text()


def test_rows_are_numbered_as_in_a_solution():
    problem = SVMProblem([[4, 3], [3, 3], [1, 1]], [1, 1, -1])
    found = derive(problem)
    assert svmqp.solve(problem).support.tolist() == [1, 2]
    for words in ("Rows count from 0", "α₀ = 0", "α₁ = 1/4,  α₂ = 1/4", "Row 1 meets its margin"):
        assert words in found.text()


def test_an_irrational_kernel_is_not_called_exact():
    found = derive(SVMProblem(X3, Y3, kernel="rbf"))
    assert not found.answer.exact
    assert "irrational" in found.text()


@pytest.mark.parametrize("wrong", [(1, 1, 1), (1, 1, 2), (1, 0, 1), (0, 0, 0), (3, -1, 2)])
def test_a_wrong_proposal_is_not_reported(monkeypatch, wrong):
    proposal = SimpleNamespace(alpha=np.array([Fraction(value, 8) for value in wrong]))
    monkeypatch.setattr(svmqp, "solve", lambda problem, exact: proposal)
    with pytest.raises(NotCertifiedError):
        derive(SVMProblem(X3, Y3))


def test_an_indefinite_kernel_is_refused():
    with pytest.raises(NotConvexError):
        derive(SVMProblem([[0, 1], [1, 0]], [1, -1], C=1, kernel="precomputed"))


def test_a_large_problem_is_derived_in_general_notation():
    problem = random_problem("hinge", rows=21)
    assert derive(problem).answer is None
    assert "general notation" in derive(problem).text()
    with pytest.raises(TooLargeError, match="20 rows"):
        derive(problem, numbers=True)


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "logistic"},
        {"kernel": "cubic"},
        {"numbers": True},
        {"problem": "hinge"},
        {"problem": SVMProblem(X3, Y3), "loss": "hinge"},
    ],
)
def test_bad_options_are_refused(options):
    with pytest.raises(InputError):
        derive(**options)


def test_text_reads_like_the_textbook():
    text = derive().text()
    assert "∂L/∂w = w − Σᵢ αᵢ yᵢ xᵢ = 0  ⇒  w = Σᵢ αᵢ yᵢ xᵢ" in text
    assert "g = Σᵢ αᵢ − ½ ΣᵢΣⱼ αᵢ αⱼ yᵢ yⱼ xᵢ·xⱼ" in text
    assert "b = yᵢ − Σⱼ αⱼ yⱼ xᵢ·xⱼ" in text
    assert r"\frac{\partial L}{\partial b}" in derive()._repr_markdown_()


def test_latex_compiles_and_fits_the_page(pdflatex):
    found = [derive(loss=loss, kernel=kernel) for loss in LOSSES for kernel in ("linear", "rbf")]
    found += [derive(random_problem("hinge")), derive(random_problem("squared_hinge", "rbf"))]
    found.append(derive(SVMProblem([[0], [1], [2]], [1, -1, 1])))
    bodies = "\n\n".join(derivation.latex(standalone=False) for derivation in found)
    source = found[0].latex().replace(found[0].latex(standalone=False), bodies)
    assert "Overfull \\hbox" not in pdflatex(source)
