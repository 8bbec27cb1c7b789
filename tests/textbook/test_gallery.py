"""The derived dual is the one that the books have."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.special import entr, logsumexp

from svmqp.lagrange import dualize
from svmqp.lagrange.dual import worked
from svmqp.lagrange.pages import pages
from svmqp.render import as_text
from tests.lagrange.zoo import solved
from tests.textbook.gallery import GALLERY, M, N
from tests.textbook.points import assert_optimal

# The number of unknowns, the objective and the constraints.
EXPECTED = {
    "lp_standard": (N, "maximise −bᵀβ", "c + Aᵀβ ≥ 0"),
    "lp_inequality": (M, "maximise −bᵀα", "α ≥ 0", "c + Aᵀα = 0"),
    "least_norm": (N, "maximise −bᵀβ − ¼‖Aᵀβ‖²"),
    "qp": (N + 2, "maximise −hᵀα − bᵀβ − ½(q + Gᵀα + Aᵀβ)ᵀP⁻¹(q + Gᵀα + Aᵀβ)", "α ≥ 0"),
    "norm_approximation": (M, "maximise −bᵀν", "Aᵀν = 0", "‖ν‖₂ ≤ 1"),
    "maximum_entropy": (N, "maximise −bᵀα − log Σᵢ exp(−(Aᵀα)ᵢ)", "α ≥ 0"),
    "water_filling": (M + 1, "maximise Σᵢ log(β − μᵢ) − β + 7 + aᵀμ − β𝟏ᵀa", "0 ≤ μ ≤ β"),
    "simplex_projection": (1, "maximise ½‖v‖² − β − ½‖(v − β𝟏)₊‖²"),
    "ridge": (M, "maximise −bᵀν − ‖Aᵀν‖²/(2λ) − ½‖ν‖²"),
    "lasso": (M, "maximise −bᵀν − ½‖ν‖²", "‖Aᵀν‖∞ ≤ λ"),
    "logistic_regression": (
        M,
        "maximise −‖Xᵀ(y∘ν)‖²/(2λ) − Σᵢ νᵢ log νᵢ − Σᵢ (1 − νᵢ) log(1 − νᵢ)",
        "yᵀν = 0",
        "0 ≤ ν ≤ 1",
    ),
    "svdd": (M, "maximise Σᵢ αᵢ‖Xᵢ‖² − ‖Xᵀα‖²", "0 ≤ α ≤ C", "𝟏ᵀα = 1"),
    "robust_svm": (M + N, "maximise 𝟏ᵀα − ½‖ν − Xᵀ(y∘α)‖²", "0 ≤ α ≤ C", "yᵀα = 0", "‖ν‖₂ ≤ ρ𝟏ᵀα"),
    "sdp": (2, "maximise −β₀b₀ − β₁b₁", "C + β₀A₀ + β₁A₁ ⪰ 0"),
    "elastic_net": (M + N, "maximise −bᵀν₁ − ‖Aᵀν₁ + ν₂‖²/(4γ) − ¼‖ν₁‖²", "‖ν₂‖∞ ≤ λ"),
    "total_variation": (M - 1, "maximise yᵀDᵀν − ½‖Dᵀν‖²", "‖ν‖∞ ≤ λ"),
    "basis_pursuit_denoising": (N, "maximise −ε‖ν‖₂ − bᵀν", "‖Aᵀν‖∞ ≤ 1"),
    "chebyshev_approximation": (M, "maximise −bᵀν", "Aᵀν = 0", "‖ν‖₁ ≤ 1"),
    "huber_regression": (M, "maximise −bᵀν − ¼‖ν‖²", "Aᵀν = 0", "‖ν‖∞ ≤ 2M"),
    "svr_without_slacks": (M, "maximise yᵀν₂ − ε‖ν₂‖₁ − ½‖Xᵀν₂‖²", "𝟏ᵀν₂ = 0", "‖ν₂‖∞ ≤ C"),
    "portfolio": (N + 2, "minimise sα + β + (β𝟏 − μ − η)ᵀΣ⁻¹(β𝟏 − μ − η)/(4α)", "α ≥ 0", "η ≥ 0"),
    "qcqp": (1, "maximise −0.01α − ½(q₀ + αq₁)ᵀ(P₀ + αP₁)⁻¹(q₀ + αq₁)", "α ≥ 0"),
    "covariance_selection": (N * N, "maximise log det(S + U) + 4", "S + U ⪰ 0", "‖U‖∞ ≤ λ"),
    "max_cut": (N, "maximise −𝟏ᵀβ", "W + Diag(β) ⪰ 0"),
    "optimal_transport": (M + N, "maximise −aᵀβ₀ − bᵀβ₁ − ε Σᵢⱼ exp(−(Cᵢⱼ + (β₀)ᵢ + (β₁)ⱼ)/ε − 1)"),
    "softmax_regression": (3 * M, "maximise −½‖Xᵀ(V − Y)‖_F² − Σᵢⱼ Vᵢⱼ log Vᵢⱼ", "V ≥ 0", "V𝟏 = 1"),
    "matrix_game": (M + 1, "maximise −β", "β𝟏 + Aᵀν ≥ 0", "ν ≥ 0", "𝟏ᵀν = 1"),
    "in_scalars": (2, "maximise α₀ − ¼α₁ − ¼(α₁ − α₀)² − (1/8)(α₀ + α₁)²", "α₀ ≥ 0", "α₁ ≥ 0"),
    "svdd_in_a_loop": (M, "maximise Σᵢ αᵢ‖Aᵢ‖² − ‖Aᵀα‖²", "0 ≤ α ≤ 0.3", "𝟏ᵀα = 1"),
}


def square(v):
    return np.sum(v**2)


def qp_value(p, alpha, beta):
    c = p["q"] + p["G"].T @ alpha + p["A"].T @ beta
    return -p["h"] @ alpha - p["b"] @ beta - c @ np.linalg.solve(p["P"], c) / 2


# The same objectives in NumPy, of the parameters and the unknowns in the order they were made.
VALUES = {
    "lp_standard": lambda p, beta: -p["b"] @ beta,
    "least_norm": lambda p, beta: -p["b"] @ beta - square(p["A"].T @ beta) / 4,
    "qp": qp_value,
    "maximum_entropy": lambda p, alpha: -p["b"] @ alpha - logsumexp(-p["A"].T @ alpha),
    "water_filling": lambda p, mu, beta: (
        np.sum(np.log(beta - mu) + 1 - p["a"] * (beta - mu)) - beta
    ),
    "simplex_projection": lambda p, b: square(p["v"]) / 2 - b - square((p["v"] - b).clip(0)) / 2,
    "ridge": lambda p, nu: -p["b"] @ nu - square(p["A"].T @ nu) / 2 / p["lambda"] - square(nu) / 2,
    "lasso": lambda p, nu: -p["b"] @ nu - square(nu) / 2,
    "logistic_regression": lambda p, nu: (
        np.sum(entr(nu) + entr(1 - nu)) - square(p["X"].T @ (p["y"] * nu)) / 2 / p["lambda"]
    ),
    "svdd": lambda p, alpha: alpha @ np.sum(p["X"] ** 2, axis=1) - square(p["X"].T @ alpha),
    "robust_svm": lambda p, alpha, nu: alpha.sum() - square(nu - p["X"].T @ (p["y"] * alpha)) / 2,
}


def step(derivation, title):
    return next(step for step in derivation.steps if step.title.endswith(f". {title}"))


@pytest.mark.parametrize("name", GALLERY)
def test_the_dual_is_written_as_expected_and_solves_the_primal(name):
    (size, *expected), primal = EXPECTED[name], GALLERY[name]()
    formulas = step(pages(primal, 0), "Dual").items[: len(expected) + 1]
    lines = [" ".join(as_text([item]).replace("subject to", "").split()) for item in formulas]
    assert [line for line in lines if "inner products" not in line] == expected
    dual = dualize(primal)
    assert sum(variable.size for variable in dual.problem.variables()) == size
    optimum = solved(primal).solution.opt_val
    assert solved(dual.problem).value == pytest.approx(optimum, rel=1e-6, abs=1e-7)
    assert_optimal(primal, dual.recover(), optimum)


@pytest.mark.parametrize("name", VALUES)
def test_dualize_has_that_very_objective(name):
    primal, rng = GALLERY[name](), np.random.default_rng(0)
    dual = dualize(primal).problem
    unknowns = sorted(dual.variables(), key=lambda variable: variable.id)
    for variable in unknowns:
        variable.value = rng.uniform(0.1, 0.9, variable.shape) if variable.shape else 1.1
    data = {parameter.name(): parameter.value for parameter in primal.parameters()}
    expected = VALUES[name](data, *(variable.value for variable in unknowns))
    assert dual.objective.value == pytest.approx(expected)


@pytest.mark.parametrize("name", GALLERY)
def test_parameters_stay_live(name):
    primal = GALLERY[name]()
    dual = dualize(primal)
    solved(dual.problem)
    for parameter in primal.parameters():
        parameter.value = parameter.value * 1.05
    assert solved(dual.problem).value == pytest.approx(solved(primal).value, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "vanishing"), [("ridge", "lambda"), ("qp", "P"), ("lasso", "lambda")]
)
@pytest.mark.parametrize("when", ["before", "after"])
def test_a_parameter_may_vanish_or_become_singular(name, vanishing, when):
    primal = GALLERY[name]()
    parameter, dual = primal.param_dict[vanishing], dualize(primal)
    parameter.value = np.diag([0.0, *np.ones(M - 1)]) if parameter.shape else 0.0
    dual = dualize(primal) if when == "before" else dual
    optimum = solved(primal).value
    assert dual.problem.solve(solver="CLARABEL") == pytest.approx(optimum, rel=1e-4)
    assert_optimal(primal, dual.recover(), optimum)


def test_the_pages_hold_every_step_and_name_their_rules():
    text = pages(GALLERY["svdd"](), 0).text()
    for words in (
        "L = R + C𝟏ᵀξ + Σᵢ αᵢ(‖Xᵢ − a‖² − R − ξᵢ) − μᵀξ",
        "Over a. Rule: a convex quadratic is least where its gradient is zero.",
        "∂L/∂a = 2(𝟏ᵀα)a − 2Xᵀα = 0  ⇒  a = Xᵀα/(𝟏ᵀα)",
        "μ = C𝟏 − α  ⇒  α ≤ C",
        "With K = XXᵀ",
        "αᵢ(‖Xᵢ − a‖² − R − ξᵢ) = 0",
        "a = Xᵀα\n",
        "Slater's condition is needed",
    ):
        assert words in text
    assert "Slater's condition is not needed" in pages(GALLERY["lasso"](), 0).text()
    assert "x > 0" in pages(GALLERY["maximum_entropy"](), 0).text()


def test_the_pages_do_not_grow_with_the_data():
    def svm(n):
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(n, 3)), np.resize([1, -1], n)
        w, b, xi = cp.Variable(3, name="w"), cp.Variable(name="b"), cp.Variable(n, name="xi")
        rows = [row for i in range(n) for row in (y[i] * (X[i] @ w + b) >= 1 - xi[i], xi[i] >= 0)]
        return pages(cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + sum(xi)), rows), 0).text()

    assert "𝟏ᵀα − ½‖Aᵀ(y∘α)‖²" in svm(10)
    assert len(svm(90)) == len(svm(10))


def test_an_atom_beyond_the_rules_is_named():
    x = cp.Variable(2)
    found = pages(cp.Problem(cp.Maximize(cp.geo_mean(x)), [cp.sum(x) <= 1]), 0)
    assert found.fallback == "the atom geo_mean"
    assert "do not reach the atom geo_mean, so this is the conic dual" in found.text()


def awkward_names():
    names = [r"\input{x}", "50%_$", "<b>x</b>", "L", "alpha", "x", "x", "x_1", "名", "\x1b[2J"]
    xs = [cp.Variable(2, name=name) for name in names]
    rows = [(cp.sum(x) >= 1).set_label(name) for x, name in zip(xs, names, strict=True)]
    return cp.Problem(cp.Minimize(sum((k + 1) * cp.sum_squares(x) for k, x in enumerate(xs))), rows)


def test_names_stay_text_and_stay_apart():
    found = pages(awkward_names(), 0)
    assert "\x1b" not in found.text()
    assert r"\input" not in found.latex()
    assert "<b>" not in found.markdown()
    for words in ("Over x.", "Over x'.", "Λ = "):
        assert words in found.text()


def test_latex_compiles_and_fits_the_page(pdflatex):
    x = cp.Variable(2)
    conic = cp.Problem(cp.Maximize(cp.geo_mean(x)), [cp.sum(x) <= 1])
    found = [pages(problem, 1) for problem in (*(make() for make in GALLERY.values()), conic)]
    first = found[0].latex(standalone=False)
    bodies = "\n\n".join(one.latex(standalone=False) for one in found)
    assert "Overfull \\hbox" not in pdflatex(found[0].latex().replace(first, bodies))
    pdflatex(pages(awkward_names(), 0).latex())


@pytest.mark.parametrize("name", sorted(GALLERY.keys() - {"svdd", "svdd_in_a_loop"}))
def test_the_formulas_on_the_pages_give_the_primal_by_themselves(name):
    primal = GALLERY[name]()
    lowered = worked(primal)
    solved(lowered.problem), solved(primal)
    point, _ = lowered.points()
    for variable in primal.variables():
        np.testing.assert_allclose(point[variable], variable.value, atol=2e-3)


def test_a_matrix_that_is_not_inverted_keeps_the_minimiser_in_the_dual():
    x, P = cp.Variable(3, name="x"), np.diag([400.0, 0.01, 0])
    primal = cp.Problem(cp.Minimize(cp.quad_form(x[::-1] - 1, P) + cp.sum_squares(x)))
    lowered = worked(primal)
    assert "is not inverted" in pages(primal, 0).text()
    assert solved(lowered.problem).value == pytest.approx(solved(primal).value)
    np.testing.assert_allclose(lowered.points()[0][x], x.value, atol=1e-5)


def test_data_is_recognised_when_scaled_transposed_or_repeated():
    A, a, R = GALLERY["svdd"]().param_dict["X"].value, cp.Variable(N, name="a"), cp.Variable()
    rows = [cp.sum_squares(A - cp.vstack([a] * M), axis=1) <= R, -2 * A @ a <= 1, a @ A.T <= 2]
    text = pages(cp.Problem(cp.Minimize(R), rows), 0).text()
    for words in ("‖Aᵢ − a‖² ≤ x", "−2Aa ≤ 1", "Aa ≤ 2"):
        assert words in text
