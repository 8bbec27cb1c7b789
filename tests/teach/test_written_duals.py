"""A dual passes however it is written, and fails with any slip planted in it."""

import re
from contextlib import suppress
from functools import cache

import pytest
from hypothesis import given
from hypothesis import strategies as st

import svmqp
from svmqp.errors import InputError

exercise = cache(svmqp.exercise)
SUMS = "Σᵢ αᵢ − ½ Σᵢ Σⱼ αᵢαⱼyᵢyⱼ xᵢ·xⱼ"
HARD = f"maximise {SUMS} subject to Σᵢ αᵢyᵢ = 0, αᵢ ≥ 0"
SOFT = HARD.replace("αᵢ ≥ 0", "0 ≤ αᵢ ≤ C")
THREE = svmqp.exercise(X=[[3, 3], [4, 3], [1, 1]], y=[1, 1, -1], first_row=1)
SQUARES = "9a1^2 + 12.5 a2^2 + a3^2 + 21 a1 a2 - 6a1a3 - 7*a2*a3"


@pytest.mark.parametrize(
    "dual",
    [
        HARD,
        f"max a1 + a2 + a3 - ({SQUARES}) s.t. a1 + a2 = a3; a1, a2, a3 >= 0",
        f"min {SQUARES} - a1 - a2 - a3 st 2a3 - 2a1 - 2a2 = 0 and a1 >= 0 and 0 <= a2",
        f"Maximize: 2 a3 - ({SQUARES})\nsuch that a1 + a2 - a3 = 0\nalpha >= 0.",
        "min 4a1^2 + 13/2 a2^2 + 10 a1 a2 - 2a1 - 2a2 subject to a1 >= 0, a2 >= 0",
        "max sum(a_i) - 0.5*sum(a_i*a_j*y_i*y_j*K_ij), sum(a_i y_i) = 0, a_i >= 0 for all i",
        "max_a W(a) = Σα − ½‖Σαyx‖² s.t. Σαy = 0, α ≥ 0",
        "maximise 1ᵀα − ½ αᵀQα subject to yᵀα = 0, α ≥ 0",
        r"\max_{\alpha} \sum_{i=1}^n \alpha_i - \frac{1}{2} \sum_{i,j} \alpha_i \alpha_j y_i y_j "
        r"x_i^T x_j \text{ s.t. } \sum_i \alpha_i y_i = 0, \alpha_i \geq 0",
        "max 2λ₀ + 2λ₁ - 4λ₀² - 6.5λ₁² - 10λ₀λ₁ s.t. λ₀ + λ₁ = λ₂, λ ≥ 0",
    ],
)
def test_any_spelling_passes(dual):
    assert THREE.grade(dual=dual).credit == {"dual": 1}


@pytest.mark.parametrize(
    ("right", "slip", "hint"),
    [
        ("½ ", "", "quadratic terms"),
        ("yᵢyⱼ ", "", "quadratic terms"),
        ("Σᵢ αᵢ −", "2 Σᵢ αᵢ −", "linear terms"),
        ("Σᵢ αᵢ −", "1 + Σᵢ αᵢ −", "constant term"),
        ("maximise", "minimise", "wrong way"),
        ("Σᵢ αᵢyᵢ = 0, ", "", "no minimum"),
        ("αᵢyᵢ = 0", "αᵢyᵢ ≥ 0", "no minimum"),
        ("αᵢyᵢ = 0", "αᵢ = 0", "rule out"),
        (" ≤ C", "", "no minimum"),
        ("≤ C", "≤ 2C", "no minimum"),
        ("≤ C", "≤ C/2", "rule out"),
        ("0 ≤ αᵢ", "αᵢ", "negative"),
        ("0 ≤ αᵢ", "0 < αᵢ", "strict"),
        ("≤ C", "≤ C, 1 = 0", "rule out"),
    ],
)
def test_a_planted_slip_costs_half(right, slip, hint):
    task = exercise(0, "soft")
    assert task.grade(dual=SOFT).ok
    grade = task.grade(dual=SOFT.replace(right, slip))
    assert (grade.ok, grade.credit) == (False, {"dual": 0.5})
    assert hint in grade.hints[0]


def test_a_kernel_needs_its_kernel():
    task = exercise(0, "kernel")
    assert not task.grade(dual=HARD)
    for kernel in ("K(xᵢ, xⱼ)", "(xᵢ·xⱼ + 1)²"):
        assert task.grade(dual=HARD.replace("xᵢ·xⱼ", kernel))


@pytest.mark.parametrize("kind", ["qp", "lp"])
def test_the_printed_dual_passes_on_its_own_sheet_alone(kind):
    for seed in range(6):
        task = exercise(seed, kind)
        dual = re.search(r"maximise.*?(?=\n\n)", task.solution.text(), re.DOTALL)[0]
        assert task.grade(dual=dual)
        assert not exercise(seed + 1, kind).grade(dual=dual)


@pytest.mark.parametrize(
    ("dual", "message"),
    [
        ("a1 + a2", "Begin the dual"),
        ("max", "needs an objective"),
        (SOFT, "has no C"),
        ("max a9", "α₁ to α₃"),
        ("max ½‖w‖²", "Cannot read 'w'"),
        ("max print(1)", "Cannot read 'p'"),
        ("max a_i", "under no sum"),
        ("max (Σ a_i)^2", "its own index"),
        ("max a1/a2", "polynomial"),
        ("max 1/0", "polynomial"),
        ("max (a1 + a2 + a3)^999", "polynomial"),
        ("max (((a1 + a2 + a3)^4 + 1)^4 + 1)^4", "too many terms"),
        ("max 9^9^9", "too large"),
        ("max a1, a1 a2 >= 0", "linear"),
        ("max a1, a1 + a2", "needs =, <= or >="),
        ("max a1 +", "Cannot read"),
        (7, "as text"),
    ],
)
def test_what_cannot_be_read_is_explained(dual, message):
    with pytest.raises(InputError, match=message):
        THREE.grade(dual=dual)


KEYS = [*"0129.,;/*^()[]=<>-+ aijxyQKCΣ½²‖ᵀ\\{}e", "a1", "a_i", "sum", "max ", ">= 0"]
typing = st.lists(st.sampled_from(KEYS), max_size=6).map("".join)


@given(st.sampled_from([HARD, f"min {SQUARES}, a1 + a2 = a3, a >= 0"]), st.integers(0, 90), typing)
def test_no_mistyping_is_a_crash(dual, place, typed):
    answers = [{"dual": dual[:place] + typed + dual[place + 1 :]}, {"dual": f"max {typed}"}]
    for answer in (*answers, {"b": typed}, {"w": f"1, {typed}"}, {"alpha": f"{typed} 0 1"}):
        with suppress(InputError):
            grade = THREE.grade(**answer)
            assert grade.ok != bool(grade.hints)
