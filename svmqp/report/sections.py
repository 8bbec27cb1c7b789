"""What the report says, as paragraphs and tables under headings."""

import numpy as np

from svmqp.check.witness import Witness
from svmqp.core.arithmetic import floats
from svmqp.core.problem import Problem
from svmqp.display import Block, Table, counted, number
from svmqp.pipeline.verification import Verification
from svmqp.plots.fit import NOISE, Fit, is_answered
from svmqp.plots.style import feature_name

Sections = dict[str, list[Block]]

# The most lines in the table of weights, and in that of support vectors.
MOST_LINES = 40
SOFT = "yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ"
# For each penalty: the primal's loss and constraints, then the dual's extra term and constraints.
FORMS = {
    "hard": ("", "yᵢ(w·xᵢ + b) ≥ 1", "", "αᵢ ≥ 0"),
    "hinge": (" + Σ Cᵢξᵢ", f"{SOFT}, ξᵢ ≥ 0", "", "0 ≤ αᵢ ≤ Cᵢ"),
    "squared_hinge": (" + Σ Cᵢξᵢ²", SOFT, " − Σ αᵢ²/(4Cᵢ)", "αᵢ ≥ 0"),
}
PROOF = "The KKT conditions and the gap"
METHOD = (
    "The primal's (w, b) and the dual's α were checked against the data. No solver's status or "
    "objective was read. Residuals are relative, and rows are counted from 0."
)


def problem_section(problem: Problem, read: str) -> list[Block]:
    """State the data and the two forms."""
    loss, constraints, term, box = FORMS[problem.penalty]
    forms = [
        ("primal", f"minimise ½‖w‖²{loss}", constraints),
        ("dual", f"maximise Σ αᵢ − ½‖Σ αᵢyᵢxᵢ‖²{term}", f"Σ αᵢyᵢ = 0, {box}"),
    ]
    notes = ["Cᵢ is C times the weight of row i."] * (problem.C is not None)
    notes += ["xᵢ is row i in the kernel's feature space."] * (problem.kernel.name != "linear")
    table = Table(("form", "objective", "subject to"), forms)
    return [each for each in (read, f"{problem.summary()}.", table, " ".join(notes)) if each]


def verification_sections(result: Verification) -> Sections:
    """Return both sides and the proof, as the terminal shows them."""
    blocks = result.blocks()[1:-1]
    return {"Both sides": blocks[:1], PROOF: [METHOD, *blocks[1:]]}


def answer_sections(result: Verification) -> Sections:
    """Return the tables of w and of α."""
    return {"The weights": _weights(result), "The support vectors": _support(result)}


def witness_sections(witness: Witness) -> Sections:
    """Return the proof that there is no hard margin."""
    check = (
        "The weights add up to 1 within each class, and the two weighted means were found equal "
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
    problem, alpha, fit = result.problem, result.alpha, Fit.of(result)
    support = problem.rows[fit.support > 0]
    if not len(support) or not is_answered(result):
        return []
    rows = np.sort(support[np.argsort(-floats(alpha[support]), kind="stable")[:MOST_LINES]])
    margins = problem.y[rows] * fit.scores[np.searchsorted(problem.rows, rows)]
    lines = [
        (str(row), f"{problem.y[row]:+.0f}", number(alpha[row]), number(margin))
        for row, margin in zip(rows, margins, strict=True)
    ]
    table = Table(("row", "class", "α", "y·score"), lines)
    rest = "No other row has α > 0."
    if noisy := len(result.dual.support) - len(support):
        rest = (
            f"Left out as the solver's noise: {counted(noisy, 'row')} beyond the margin, with α "
            f"positive but under {NOISE:g} of the largest."
        )
    cut = _cut(len(support), "multipliers")
    return [*cut, *([rest] if noisy or not cut else []), table]


def _cut(count: int, things: str) -> list[Block]:
    return [f"The {MOST_LINES} largest of {count:,} {things}."] if count > MOST_LINES else []
