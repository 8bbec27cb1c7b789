"""The words and formulas of an exercise and of its worked solution."""

import numpy as np

from svmqp.render import Block, Table, counted
from svmqp.teach.exercise_key import Key
from svmqp.teach.exercise_writing import PRECISION, combination, in_brackets, indexed, shown, signed


def statement(key: Key) -> list[Block]:
    """Return the data, the primal and the questions."""
    rows = [
        (str(i), f"${in_brackets(x)}$", f"${signed(y)}$")
        for i, (x, y) in enumerate(zip(key.X, key.y, strict=True), key.first_row)
    ]
    x = "φ(xᵢ)" if key.quadratic else "xᵢ"
    primal = f"minimise  ½‖w‖²  subject to  yᵢ(w·{x} + b) ≥ 1"
    setting = "Train a hard-margin SVM on these points."
    wanted = "$w$ and an optimal $b$"
    hint = "Sketch the points to see which rows lie on the margin."
    if key.C:
        primal = "minimise  ½‖w‖² + C Σᵢ ξᵢ  subject to  yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ,  ξᵢ ≥ 0"
        setting = f"Train a soft-margin SVM on these points, with $C = {key.C}$."
        hint = f"The bound $αᵢ = C$ is reached at {key.rows(key.bounded)}, and nowhere else."
        if not (len(key.free) and len(key.bounded)):
            # With no free row, the bounded rows would be the whole of α.
            hint = f"The bound $αᵢ = C$ is reached at exactly {counted(len(key.bounded), 'row')}."
    if key.quadratic:
        setting = (
            "Train a hard-margin SVM on these points, with the kernel "
            "$K(x, z) = φ(x)·φ(z) = (x·z + 1)²$."
        )
        wanted = "$b$ and the score $f(x) = w·φ(x) + b$"
        hint = f"The multiplier is zero at {key.rows(np.flatnonzero(key.alpha == 0))}."
    return [
        setting,
        Table(("$i$", "$xᵢ$", "$yᵢ$"), rows),
        *shown(primal),
        "(a) Write down the dual problem.",
        "(b) Find optimal multipliers $α$.",
        f"(c) Recover {wanted}.",
        "(d) Prove that your answer is optimal.",
        f"Hint: {hint} {PRECISION}",
    ]


def solution(key: Key) -> list[Block]:
    """Return the worked answer to each question."""
    return [*_dual(key), *_multipliers(key), *_plane(key), *_proof(key)]


def _dual(key: Key) -> list[Block]:
    x, inner = ("φ(xᵢ)", "K(xᵢ, xⱼ)") if key.quadratic else ("xᵢ", "(xᵢ·xⱼ)")
    slack = " The terms in $ξᵢ$ give $αᵢ ≤ C$." if key.C else ""
    box = f"0 ≤ αᵢ ≤ {key.C}" if key.C else "αᵢ ≥ 0"
    names, numbers = (
        indexed("α", range(len(key.y)), key.first_row),
        np.arange(len(key.y)) + key.first_row,
    )
    rows = [
        (f"$i = {i}$", *(f"${signed(q)}$" for q in row))
        for i, row in zip(numbers, key.Q, strict=True)
    ]
    return [
        f"(a) The Lagrangian is stationary where $w = Σᵢ αᵢyᵢ{x}$ and $Σᵢ αᵢyᵢ = 0$.{slack} "
        "Substituting leaves the dual",
        *shown(
            "maximise  Σᵢ αᵢ − ½ Σᵢ Σⱼ αᵢαⱼQᵢⱼ",
            f"subject to  {combination(key.y, names)} = 0,  {box}",
        ),
        f"with these values of $Qᵢⱼ = yᵢyⱼ{inner}$:",
        Table(("", *(f"$j = {j}$" for j in numbers)), rows),
    ]


def _multipliers(key: Key) -> list[Block]:
    free, bounded = key.free, key.bounded
    guess = f"(b) Guess that $αᵢ = 0$ at {key.rows(np.flatnonzero(key.alpha == 0))}"
    guess += f", and take $αᵢ = C$ at {key.rows(bounded)}." if key.C else "."
    answer = shown(f"α = {in_brackets(key.alpha)}")
    if not len(free):
        return [f"{guess} Then $Σᵢ αᵢyᵢ = 0$ holds, and part (d) confirms the guess.", *answer]
    names = [*indexed("α", free, key.first_row), "b", ""]
    equations = [
        f"{combination([*row[free], y, row[bounded].sum() * (key.C or 0)], names)} = {right}"
        for row, y, right in (*((key.Q[i], key.y[i], 1) for i in free), (key.y, 0, 0))
    ]
    return [
        f"{guess} The other multipliers are strictly inside their bounds, so complementary "
        f"slackness puts {key.rows(free)} on the margin: $Σⱼ Qᵢⱼαⱼ + yᵢb = 1$. With $Σᵢ αᵢyᵢ = 0$,",
        *shown(*equations),
        f"These linear equations are solved by $b = {signed(key.b)}$ and",
        *answer,
    ]


def _plane(key: Key) -> list[Block]:
    support = np.flatnonzero(key.alpha)
    beta = (key.alpha * key.y)[support]
    low, high = key.b_interval
    if key.quadratic:
        terms = [f"({combination([*x, 1], ['u', 'v', ''])})²" for x in key.X[support]]
        return [
            "(c) The score is $f(x) = Σᵢ αᵢyᵢK(xᵢ, x) + b$. At $x = (u, v)$ that is",
            *shown(f"f(x) = {combination([*beta, key.b], [*terms, ''])}"),
        ]
    intercept = f"Part (b) gave $b = {signed(key.b)}$."
    if low != high:
        intercept = (
            "No row has $0 < αᵢ < C$, so no equation fixes $b$. Rows with $αᵢ = C$ need "
            "$yᵢ(w·xᵢ + b) ≤ 1$, and rows with $αᵢ = 0$ need $yᵢ(w·xᵢ + b) ≥ 1$. So every $b$ with "
            f"${signed(low)} ≤ b ≤ {signed(high)}$ is optimal. Take $b = {signed(key.b)}$."
        )
    points = [in_brackets(x) for x in key.X[support]]
    return [
        "(c) Stationarity gives",
        *shown(f"w = {combination(beta, points)} = {in_brackets(key.w)}"),
        intercept,
    ]


def _proof(key: Key) -> list[Block]:
    columns = {"$αᵢ$": key.alpha, "$yᵢ·scoreᵢ$": key.margins}
    columns |= {"$ξᵢ$": key.slacks} if key.C else {}
    rows = [
        (str(i), *(f"${signed(value)}$" for value in values))
        for i, values in enumerate(zip(*columns.values(), strict=True), key.first_row)
    ]
    half, total = key.norm_sq / 2, key.alpha.sum()
    cost = f" + C Σᵢ ξᵢ = {half} + {key.C} × {key.slacks.sum()}" if key.C else ""
    parts: list[Block] = [
        "(d) Both answers are feasible, as each row shows:",
        Table(("$i$", *columns), rows),
        f"With $‖w‖² = Σᵢ Σⱼ αᵢαⱼQᵢⱼ = {key.norm_sq}$, the primal and dual values are",
        *shown(
            f"P = ½‖w‖²{cost} = {key.objective}",
            f"D = Σᵢ αᵢ − ½‖w‖² = {total} − {half} = {total - half}",
        ),
        "No feasible $D$ exceeds a feasible $P$. These two are equal, so both are optimal.",
    ]
    first, last = key.alpha_ends
    if (first != last).any():
        ends = f"${in_brackets(first)}$ to ${in_brackets(last)}$"
        parts.append(f"The multipliers are not unique: every $α$ from {ends} is optimal.")
    elif len(key.directions) > 1:
        parts.append("Any other feasible $α$ with the same $D$ is optimal too.")
    return parts
