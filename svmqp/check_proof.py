"""Check a proof that svmqp saved, in exact fractions, with the standard library alone.

    python check_proof.py PROOF.json

It exits with 0 if the file's claim is true of the problem in the file, and otherwise with 1:

    minimise ½uᵀPu + qᵀu + r   subject to   Au + b = 0 on the rows `equalities`, ≥ 0 on the others

For a feasible u, and any w and z with Pw + q = Aᵀz and z ≥ 0 on the inequalities, the objective is

    r − ½wᵀPw − bᵀz  +  zᵀ(Au + b)  +  ½(u − w)ᵀP(u − w)

The middle term is not negative. If P + diag(shift) ⪰ 0, the last is at least −½Σ shiftⱼ(uⱼ − wⱼ)².
"""

import json
import sys
from collections import defaultdict
from fractions import Fraction
from math import lcm
from operator import mul
from typing import Any

Vector = list[Fraction]
Matrix = list[dict[int, Fraction]]


def need(holds: bool, what: str) -> None:
    if not holds:
        raise ValueError(f"it is not so that {what}")


def vector(values: list[Any], size: int) -> Vector:
    need(len(values) == size, "every vector has its proper length")
    return [Fraction(value) for value in values]


def matrix(entries: list[Any], height: int, width: int) -> Matrix:
    rows: Matrix = [defaultdict(Fraction) for _ in range(height)]
    for i, j, value in entries:
        need(i in range(height) and j in range(width), "every entry lies in its matrix")
        rows[i][j] += Fraction(value)
    return rows


def dot(left: Vector, right: Vector) -> Fraction:
    return sum(map(mul, left, right), Fraction(0))


def times(rows: Matrix, x: Vector) -> Vector:
    return [dot(list(row.values()), [x[j] for j in row]) for row in rows]


def need_semidefinite(P: Matrix, shift: Vector, reason: dict[str, Any]) -> None:
    """Scaled, and less some squares, the matrix must have a diagonal that dominates its rows."""
    d = vector(reason["scales"], len(P))
    rest = [
        defaultdict(Fraction, {j: d[i] * x * d[j] for j, x in P[i].items()}) for i in range(len(P))
    ]
    for block in reason["squares"]:
        weights = [Fraction(weight) for weight in block["weights"]]
        need(all(weight >= 0 for weight in weights), "the squares have positive weights")
        below = lcm(*(weight.denominator for weight in weights))
        whole = [int(weight * below) for weight in weights]
        V = [[int(entry) for entry in row] for row in block["factor"]]
        need(all(j in range(len(P)) for j in block["columns"]), "the squares lie in P")
        for i, left in zip(block["columns"], V, strict=True):
            weighted = [weight * entry for weight, entry in zip(whole, left, strict=True)]
            for j, right in zip(block["columns"], V, strict=True):
                rest[i][j] -= Fraction(sum(map(mul, weighted, right)), below)
    for i, row in enumerate(rest):
        row[i] += shift[i] * d[i] ** 2
        need(d[i] > 0 and 2 * row[i] >= sum(map(abs, row.values())), "P + shift is semidefinite")


def box(A: Matrix, b: Vector, equalities: set[int]) -> dict[tuple[int, bool], Fraction]:
    """Return the bounds that the rows imply: (j, True) is uⱼ's upper one, (j, False) its lower."""
    rows = list(zip(A, b, strict=True))
    rows += [({j: -a for j, a in A[i].items()}, -b[i]) for i in equalities]
    ends: dict[tuple[int, bool], Fraction] = {}
    for _ in range(4):
        old = dict(ends)
        for row, constant in rows:
            most = {j: a * old[j, a > 0] for j, a in row.items() if (j, a > 0) in old}
            total, endless = constant + sum(most.values()), [j for j in row if j not in most]
            for j in row if not endless else endless if len(endless) == 1 else []:
                if row[j]:
                    end, upper = (most.get(j, 0) - total) / row[j], row[j] < 0
                    ends[j, upper] = (min if upper else max)(end, ends.get((j, upper), end))
    return ends


def check(proof: dict[str, Any]) -> str:
    """Return the claim in words, or raise if the proof does not bear it out."""
    need((proof["format"], proof["version"]) == ("svmqp-proof", 1), "this is a proof of version 1")
    data, claim = proof["problem"], proof["claim"]
    n, m, r, equal = len(data["q"]), len(data["b"]), Fraction(data["r"]), set(data["equalities"])
    P, q, A, b = (
        matrix(data["P"], n, n),
        vector(data["q"], n),
        matrix(data["A"], m, n),
        vector(data["b"], m),
    )
    At = matrix([(j, i, value) for i, j, value in data["A"]], n, m)
    need(equal <= set(range(m)), "the equalities are rows")
    need(all(P[j].get(i, 0) == x for i in range(n) for j, x in P[i].items()), "P is symmetric")

    def in_cone(s: Vector) -> bool:
        return all(x == 0 if i in equal else x >= 0 for i, x in enumerate(s))

    if claim != "unbounded":
        z = vector(proof["z"], m)
        need(all(x >= 0 or i in equal for i, x in enumerate(z)), "z ≥ 0")
    if claim == "infeasible":
        need(not any(times(At, z)) and dot(b, z) < 0, "Aᵀz = 0 and bᵀz < 0")
        return "the problem is infeasible"
    u = vector(proof["u"], n)
    need(in_cone([x + c for x, c in zip(times(A, u), b, strict=True)]), "u is feasible")
    if claim == "unbounded":
        d = vector(proof["d"], n)
        need(
            in_cone(times(A, d)) and not any(times(P, d)) and dot(q, d) < 0, "d is a ray of descent"
        )
        return "the problem is unbounded"
    need(claim == "bounds", "the claim is of a known kind")
    w, shift = vector(proof["w"], n), vector(proof["convexity"]["shift"], n)
    need([x + c for x, c in zip(times(P, w), q, strict=True)] == times(At, z), "Pw + q = Aᵀz")
    need_semidefinite(P, shift, proof["convexity"])
    low, high = r - dot(w, times(P, w)) / 2 - dot(b, z), r + dot(u, times(P, u)) / 2 + dot(q, u)
    ends = box(A, b, equal) if any(x > 0 for x in shift) else {}
    for j in (j for j in range(n) if shift[j] > 0):
        need((j, False) in ends and (j, True) in ends, "the shifted unknowns are bounded")
        low -= shift[j] * max((ends[j, upper] - w[j]) ** 2 for upper in (False, True)) / 2
    low, high = {"minimise": (low, high), "maximise the negative": (-high, -low)}[data["sense"]]
    need(Fraction(proof["lower"]) <= low and high <= Fraction(proof["upper"]), "the bounds hold")
    return f"the optimum lies in [{proof['lower']}, {proof['upper']}]"


if __name__ == "__main__":
    sys.set_int_max_str_digits(0)
    if len(sys.argv) != 2:
        sys.exit("usage: python check_proof.py PROOF.json")
    try:
        with open(sys.argv[1], encoding="utf-8") as file:
            sys.stdout.write(f"PROVED: {check(json.load(file))}.\n")
    except (ArithmeticError, LookupError, OSError, TypeError, ValueError) as error:
        sys.exit(f"REJECTED: {type(error).__name__}: {error}.")
