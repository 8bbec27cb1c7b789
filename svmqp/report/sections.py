"""What the report says, as paragraphs and tables under headings."""

import numpy as np

from svmqp.check.witness import Witness
from svmqp.check.wording import wording_of
from svmqp.core.arithmetic import Rows, Vector, floats
from svmqp.core.problem import Problem
from svmqp.pipeline.verification import Verification
from svmqp.plots.fit import NOISE, Drawn, is_answered
from svmqp.plots.style import feature_name
from svmqp.render import Block, Table, counted, number

Sections = dict[str, list[Block]]

# The most lines in the table of weights, and in that of support vectors.
MOST_LINES = 40
# What each machine adds to the primal's objective, and what its dual gains.
TERMS = {
    "svm": ("", "Σ αᵢ "),
    "svr": ("", "Σ yᵢ(αᵢ − αᵢ*) − ε Σ (αᵢ + αᵢ*) "),
    "nu_svm": (" − νSρ", ""),
    "nu_svr": (" + CνSε", "Σ yᵢ(αᵢ − αᵢ*) "),
    "one_class": (" − νSρ", ""),
}
PROOF = "The KKT conditions and the gap"
METHOD = (
    "The primal's answer and the dual's α were checked against the data. No solver's status or "
    "objective was read. Residuals are relative, and rows are counted from 0."
)


def problem_section(problem: Problem, read: str) -> list[Block]:
    """State the data and the two forms."""
    words, (primal, dual) = wording_of(problem), _objectives(problem)
    balance = f"{words.balance}, " * (problem.intercept == "free")
    forms = [
        ("primal", f"minimise {primal}", words.primal_feasibility),
        ("dual", f"maximise {dual}", balance + words.dual_feasibility),
    ]
    b = " + b" * (problem.intercept != "none")
    notes = [f"scoreᵢ is w·xᵢ{b}."] * (problem.machine != "one_class")
    notes += ["Cᵢ is C times the weight of row i."] * (problem.C is not None)
    notes += ["sᵢ is the weight of row i, and S is their sum."] * bool(problem.nu)
    notes += [f"The scaling is {number(problem.intercept_scaling)}."] * ("scaling" in primal)
    notes += ["xᵢ is row i in the kernel's feature space."] * (problem.kernel.name != "linear")
    table = Table(("form", "objective", "subject to"), forms)
    return [each for each in (read, f"{problem.summary()}.", table, " ".join(notes)) if each]


def _objectives(problem: Problem) -> tuple[str, str]:
    loss, tube, (own, gain) = problem.row_loss, problem.kind.tube, TERMS[problem.machine]
    beta = "(αᵢ − αᵢ*)" if tube else "αᵢ" if problem.classes is None else "αᵢyᵢ"
    paid = "" if loss.hard else f" + Σ {'Cᵢ' if problem.C else 'sᵢ'}ξᵢ{'²' * loss.ridged}"
    primal, dual = f"½‖w‖²{paid}{own}", f"{gain}− ½‖Σ {beta}xᵢ‖²"
    if loss.ridged:
        dual += f" − Σ {'(αᵢ² + αᵢ*²)' if tube else 'αᵢ²'}/(4Cᵢ)"
    if problem.intercept == "penalised":
        scaled = problem.intercept_scaling != 1
        primal += " + ½(b/scaling)²" if scaled else " + ½b²"
        dual += f" − ½({'scaling·' * scaled}Σ {beta})²"
    return primal, dual


def verification_sections(result: Verification) -> Sections:
    """Return both sides and the proof, as the terminal shows them."""
    blocks = result.blocks()[1:-1]
    return {"Both sides": blocks[:1], PROOF: [METHOD, *blocks[1:]]}


def answer_sections(result: Verification) -> Sections:
    """Return the tables of w and of α."""
    return {"The weights": _weights(result), "The support vectors": _support(result)}


def witness_sections(witness: Witness) -> Sections:
    """Return the proof that there is no hard margin."""
    found = "within each class, and the two weighted means were found equal"
    if witness.is_about_origin:
        found = "in all, and the weighted mean of yᵢxᵢ was found to be 0"
    check = (
        f"The weights add up to 1 {found} "
        "without rounding. Rows are counted from 0. A soft margin, with any C, has an answer."
    )
    return {"The witness": [*witness.blocks(), check]}


def _weights(result: Verification) -> list[Block]:
    left, right, problem = result.primal.w, result.dual.w, result.problem
    if left is None or right is None or not is_answered(result):
        return []
    columns = np.sort(np.argsort(-abs(floats(left)), kind="stable")[:MOST_LINES])
    names = problem.feature_names
    lines = [
        (names[j] if names else feature_name(problem, j), number(left[j], 9), number(right[j], 9))
        for j in columns
    ]
    return [*_cut(problem.d, "weights"), Table(("feature", "w, primal", "w, dual"), lines)]


def _support(result: Verification) -> list[Block]:
    problem, fit = result.problem, Drawn.of(result)
    support = np.flatnonzero(fit.support)
    if not len(support) or not is_answered(result):
        return []
    places = np.sort(support[np.argsort(-fit.support[support], kind="stable")[:MOST_LINES]])
    columns = _columns(result, problem.rows[places], fit.margins[places])
    table = Table(tuple(columns), list(zip(*columns.values(), strict=True)))
    rest = f"No other row has α > 0{' or α* > 0' * problem.kind.tube}."
    if noisy := len(result.dual.support) - len(support):
        place = "inside the tube" if problem.kind.tube else "beyond the margin"
        rest = (
            f"Left out as the solver's noise: {counted(noisy, 'row')} {place}, with α "
            f"positive but under {NOISE:g} of the largest."
        )
    cut = _cut(len(support), "multipliers")
    return [*cut, *([rest] if noisy or not cut else []), table]


def _columns(result: Verification, rows: Rows, margins: Vector) -> dict[str, list[str]]:
    """Return the columns of the table of support vectors, by their headings."""
    problem, alpha = result.problem, result.alpha[..., rows]
    columns, y = {"row": list(map(str, rows))}, problem.y[rows]
    if problem.kind.tube:
        numbers = {"target": y, "α": alpha[0], "α*": alpha[1], "target − score": margins}
    elif problem.classes is None:
        numbers = {"α": alpha, "w·x − ρ": margins}
    else:
        columns["class"], numbers = [f"{sign:+.0f}" for sign in y], {"α": alpha, "y·score": margins}
    return columns | {name: list(map(number, values)) for name, values in numbers.items()}


def _cut(count: int, things: str) -> list[Block]:
    return [f"The {MOST_LINES} largest of {count:,} {things}."] if count > MOST_LINES else []
