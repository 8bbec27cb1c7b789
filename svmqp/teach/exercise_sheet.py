"""The words and formulas of an exercise and of its worked solution."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from svmqp.display import Block, Formula, Table, Title, listed, maths, subscript, typeset
from svmqp.teach.exercise_key import Key


def statement(key: Key, title: str) -> list[Block]:
    """Return the data, the primal and the questions."""
    rows = [
        (str(i), f"${_tuple(x)}$", f"${_number(y)}$")
        for i, (x, y) in enumerate(zip(key.X, key.y, strict=True))
    ]
    x = "φ(xᵢ)" if key.quadratic else "xᵢ"
    primal = f"minimise  ½‖w‖²  subject to  yᵢ(w·{x} + b) ≥ 1"
    setting = "Train a hard-margin SVM on these points."
    wanted = "$w$ and an optimal $b$"
    hint = "Sketch the points to see which rows lie on the margin."
    if key.C:
        primal = "minimise  ½‖w‖² + C Σᵢ ξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ,  ξᵢ ≥ 0"
        setting = f"Train a soft-margin SVM on these points, with $C = {key.C}$."
        hint = f"The bound $αᵢ = C$ is reached at {_rows(key.bounded)}, and nowhere else."
    if key.quadratic:
        setting = (
            "No line separates these points. Train a hard-margin SVM on them with the kernel "
            "$K(x, z) = φ(x)·φ(z) = (x·z + 1)²$."
        )
        wanted = "$b$ and the score $f(x) = w·φ(x) + b$"
        hint = f"The multiplier is zero at {_rows(np.flatnonzero(key.alpha == 0))}."
    blocks: list[Block] = [
        Title(title),
        setting,
        Table(("$i$", "$xᵢ$", "$yᵢ$"), rows),
        *_shown([primal]),
        "(a) Write down the dual problem.",
        "(b) Find optimal multipliers $α$.",
        f"(c) Recover {wanted}.",
        "(d) Prove that your answer is optimal.",
        f"Hint: {hint} Give fractions, or decimals rounded to three places.",
    ]
    return [*map(typeset, blocks)]


def solution(key: Key) -> list[Block]:
    """Return the worked answer to each question."""
    blocks = [*_dual(key), *_multipliers(key), *_plane(key), *_proof(key)]
    return [Title("Solution"), *map(typeset, blocks)]


def _dual(key: Key) -> list[Block]:
    x, inner = ("φ(xᵢ)", "K(xᵢ, xⱼ)") if key.quadratic else ("xᵢ", "(xᵢ·xⱼ)")
    slack = " The terms in $ξᵢ$ give $αᵢ ≤ C$." if key.C else ""
    box = f"0 ≤ αᵢ ≤ {key.C}" if key.C else "αᵢ ≥ 0"
    names = [_alpha(i) for i in range(len(key.y))]
    rows = [(f"$i = {i}$", *(f"${_number(q)}$" for q in row)) for i, row in enumerate(key.Q)]
    return [
        f"(a) The Lagrangian is stationary where $w = Σᵢ αᵢyᵢ{x}$ and $Σᵢ αᵢyᵢ = 0$.{slack} "
        "Substituting leaves the dual",
        *_shown(
            [
                "maximise  Σᵢ αᵢ − ½ Σᵢ Σⱼ αᵢαⱼQᵢⱼ",
                f"subject to  {_sum(key.y, names)} = 0,  {box}",
            ]
        ),
        f"with these values of $Qᵢⱼ = yᵢyⱼ{inner}$:",
        Table(("", *(f"$j = {j}$" for j in range(len(rows)))), rows),
    ]


def _multipliers(key: Key) -> list[Block]:
    free, bounded = key.free, key.bounded
    guess = f"(b) Guess that $αᵢ = 0$ at {_rows(np.flatnonzero(key.alpha == 0))}"
    guess += f", and take $αᵢ = C$ at {_rows(bounded)}." if key.C else "."
    answer = _shown([f"α = {_tuple(key.alpha)}"])
    if not len(free):
        return [f"{guess} Then $Σᵢ αᵢyᵢ = 0$ holds, and part (d) confirms the guess.", *answer]
    names = [*map(_alpha, free), "b", ""]
    equations = [
        f"{_sum([*row[free], y, row[bounded].sum() * (key.C or 0)], names)} = {right}"
        for row, y, right in (*((key.Q[i], key.y[i], 1) for i in free), (key.y, 0, 0))
    ]
    return [
        f"{guess} The other multipliers are strictly inside their bounds, so complementary "
        f"slackness puts {_rows(free)} on the margin: $Σⱼ Qᵢⱼαⱼ + yᵢb = 1$. With $Σᵢ αᵢyᵢ = 0$,",
        *_shown(equations),
        f"These linear equations give $b = {_number(key.b)}$ and",
        *answer,
    ]


def _plane(key: Key) -> list[Block]:
    support = np.flatnonzero(key.alpha)
    beta = (key.alpha * key.y)[support]
    low, high = key.b_interval
    if key.quadratic:
        terms = [f"({_sum([*x, 1], ['u', 'v', ''])})²" for x in key.X[support]]
        return [
            "(c) The score is $f(x) = Σᵢ αᵢyᵢK(xᵢ, x) + b$. At $x = (u, v)$ that is",
            *_shown([f"f(x) = {_sum([*beta, key.b], [*terms, ''])}"]),
        ]
    intercept = f"Part (b) gave $b = {_number(key.b)}$."
    if low != high:
        intercept = (
            "No row has $0 < αᵢ < C$, so no equation fixes $b$. Rows with $αᵢ = C$ need "
            "$yᵢ(w·xᵢ + b) ≤ 1$, and rows with $αᵢ = 0$ need $yᵢ(w·xᵢ + b) ≥ 1$. So every $b$ with "
            f"${_number(low)} ≤ b ≤ {_number(high)}$ is optimal. Take $b = {_number(key.b)}$."
        )
    return [
        "(c) Stationarity gives",
        *_shown([f"w = {_sum(beta, [_tuple(x) for x in key.X[support]])} = {_tuple(key.w)}"]),
        intercept,
    ]


def _proof(key: Key) -> list[Block]:
    columns = {"$αᵢ$": key.alpha, "$yᵢ·scoreᵢ$": key.margins}
    columns |= {"$ξᵢ$": key.slacks} if key.C else {}
    rows = [
        (str(i), *(f"${_number(value)}$" for value in values))
        for i, values in enumerate(zip(*columns.values(), strict=True))
    ]
    half, total = key.norm_sq / 2, key.alpha.sum()
    cost = f" + C Σᵢ ξᵢ = {half} + {key.C} × {key.slacks.sum()}" if key.C else ""
    parts: list[Block] = [
        "(d) Both answers are feasible, as each row shows:",
        Table(("$i$", *columns), rows),
        f"With $‖w‖² = Σᵢ Σⱼ αᵢαⱼQᵢⱼ = {key.norm_sq}$, the primal and dual values are",
        *_shown(
            [
                f"P = ½‖w‖²{cost} = {key.objective}",
                f"D = Σᵢ αᵢ − ½‖w‖² = {total} − {half} = {total - half}",
            ]
        ),
        "No feasible $D$ exceeds a feasible $P$. These two are equal, so both are optimal.",
    ]
    first, last = key.alpha_ends
    if (first != last).any():
        ends = f"${_tuple(first)}$ to ${_tuple(last)}$"
        parts.append(f"The multipliers are not unique: every $α$ from {ends} is optimal.")
    return parts


def _shown(lines: Iterable[str]) -> list[Formula]:
    return [Formula((maths(line),)) for line in lines]


def _number(value: Any) -> str:
    return str(value).replace("-", "−")


def _tuple(values: Iterable[Any]) -> str:
    return f"({', '.join(map(_number, values))})"


def _alpha(row: int) -> str:
    return f"α{subscript(row)}"


def _rows(rows: Iterable[Any]) -> str:
    names = list(map(str, rows))
    return f"{'rows' if names[1:] else 'row'} {listed(names)}"


def _sum(coefficients: Iterable[Any], names: Sequence[str]) -> str:
    """Write a linear combination as one would by hand. The name "" marks the constant."""
    terms = []
    for coefficient, name in zip(coefficients, names, strict=True):
        size = Fraction(abs(coefficient))
        shown = "" if size == 1 and name else f"{size} " if size.denominator > 1 else str(size)
        if size:
            terms.append(f"{'−' if coefficient < 0 else '+'} {shown}{name}".rstrip())
    whole = " ".join(terms)
    return whole[2:] if whole[0] == "+" else f"−{whole[2:]}"
