"""An answer in words, in its machine's own language. Nothing here does heavy work."""

import math
from typing import TYPE_CHECKING

import numpy as np

from svmqp.check.accuracy import W_ERROR, W_IS_ZERO
from svmqp.core.arithmetic import Vector, floats, to_float
from svmqp.core.problem import Problem
from svmqp.render import Block, Heading, number, vector

if TYPE_CHECKING:
    from svmqp.pipeline.solution import Solution

# Up to this many entries of w get a line each in a report, when they have names.
NAMED_WEIGHTS = 13
# The gap before polish takes a check of its own, so it is shown up to this many values of X or K.
QUICK_ENTRIES = 10**7
SYMBOLS = {"b": "b", "rho": "ρ", "epsilon": "ε"}
# A score this close to the margin or the tube, in its own unit, is counted as on it.
ON_THE_EDGE = 1e-9


def refusal(reason: str) -> Heading:
    """Return the verdict on what is not verified."""
    return Heading(f"NOT VERIFIED: {reason}.")


def facts(solution: "Solution") -> dict[str, str]:
    """Return the lines of an answer's column. A side that gave none has no hyperplane."""
    lines = {"solver": solution.solver, "claimed status": solution.status[:40]}
    if not solution.has_answer:
        return lines
    problem, support = solution.problem, solution.support
    lines |= {"objective": number(solution.objective, 10), **_weights(solution)}
    lines |= {SYMBOLS[name]: number(value) for name, value in solution.unknowns.items()}
    if problem.classes is not None:
        lines[f"margin {'2ρ' if problem.nu else '2'}/‖w‖"] = number(solution.margin)
    rows = f": rows {vector(support)}" if 0 < len(support) <= 4 else ""
    lines["support vectors"] = f"{len(support):,}{rows}"
    if problem.nu or problem.kind.tube:
        lines |= _shares(solution)
    if problem.instance.space.entries <= QUICK_ENTRIES:
        before = solution.before_polish
        lines["gap before polish"] = number(None if before is None else before.relative_gap, 2)
    return lines | {"gap after": number(solution.certificate.relative_gap, 2)}


def _weights(solution: "Solution") -> dict[str, str]:
    w, names = solution.w, solution.problem.feature_names
    if w is None:
        return {"‖w‖": number(solution.certificate.w_norm)}
    if names is None:
        return {"w": vector(w, 3)}
    largest = np.sort(np.argsort(-abs(floats(w)).round(9), kind="stable")[:NAMED_WEIGHTS])
    weights = {f"w[{names[j][:40]}]": number(w[j]) for j in largest}
    if len(names) > NAMED_WEIGHTS:
        weights["smaller entries of w"] = f"{len(names) - NAMED_WEIGHTS:,} more"
    return weights


def paying(solution: "Solution") -> Vector:
    """Tell which rows of positive weight are inside the margin, outside the tube, or outliers."""
    proof = solution.certificate
    edge = max(ON_THE_EDGE * proof.score_unit, 2 * proof.score_rounding)
    if solution.problem.machine == "one_class":
        edge = max(edge, solution.hyperplane.blur)
    return np.asarray((solution.shortfalls() > edge).reshape(-1, len(solution.problem.rows)).any(0))


def payers(problem: Problem) -> str:
    """Return the machine's name for the rows that are `paying`."""
    if problem.kind.tube:
        return "rows outside the tube"
    return "outliers" if problem.classes is None else "margin errors"


def nu_shares(solution: "Solution") -> dict[str, float]:
    """Return the two shares of the weight that ν lies between, by their names."""
    problem = solution.problem
    shares = problem.statement.costs / problem.statement.costs.sum()
    return {
        f"share of {payers(problem)} (≤ ν)": shares @ paying(solution),
        "share of support vectors (≥ ν)": shares @ np.isin(problem.rows, solution.support),
    }


def _shares(solution: "Solution") -> dict[str, str]:
    name = payers(solution.problem).removeprefix("rows ")
    shares = nu_shares(solution) if solution.problem.nu else {}
    lines = {name: f"{np.count_nonzero(paying(solution)):,}"}
    return lines | {name: number(share, 4) for name, share in shares.items()}


def remarks(solution: "Solution") -> list[Block]:
    """Say what is not unique about a verified answer, and what w = 0 means for it."""
    problem, proof, lines = solution.problem, solution.certificate, list[Block]()
    for name, signs in problem.kind.unknowns:
        ends = [
            sorted(sign * end for end in each)
            for sign, each in zip(signs, proof.offset_intervals, strict=True)
        ]
        low, high = (sum(each) / len(signs) for each in zip(*ends, strict=True))
        if number(low) != number(high) and high - low > ON_THE_EDGE * proof.score_unit:
            shown = "midpoint" if math.isfinite(to_float(high - low)) else "finite end"
            matching = ", with the other unknown to match" * (len(signs) > 1)
            lines.append(
                f"Any {SYMBOLS[name]} in [{number(low)}, {number(high)}] is optimal{matching}. "
                f"The {shown} is shown."
            )
    if problem.kind.tube and not len(solution.support):
        lines.append("The tube holds every row, so w = 0 and there are no support vectors.")
    elif decides_nothing(solution):
        lines.append(
            "At this ν the optimum is w = 0 and ρ = 0, so every score is 0 and decides nothing. "
            "A larger ν, or another kernel, may give a margin."
        )
    if solution.all_optima.is_visibly_many():
        lines.append(
            "α is not unique: other multipliers give the same w, so another solver may "
            "list other support vectors."
        )
    return lines


def decides_nothing(solution: "Solution") -> bool:
    """Tell whether a machine that finds ρ has w = 0, and so ρ = 0 and every score 0."""
    return solution.rho is not None and is_flat(solution)


def is_flat(solution: "Solution") -> bool:
    """Tell whether the proved optimum has w = 0."""
    return solution.certificate.condition(W_ERROR).note == W_IS_ZERO
