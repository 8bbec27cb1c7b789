"""One problem solved by svmqp and by its peers, as rows of a Markdown table."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

import svmqp
from benchmarks.measure import measure

HEADER = "| data | svmqp s | MB | off by | peer | s | MB | off by | ratio |\n" + "|---" * 9 + "|"
# The seconds for which each side of a race is repeated.
BUDGET = 0.3
Peer = Callable[[], tuple[Any, float]]


@dataclass(frozen=True)
class Outcome:
    """Our speed over the fastest peer's, and the memory that each took."""

    name: str
    ratio: float
    megabytes: float
    peer_megabytes: float


def race(name: str, ours: Callable[[], Any], rivals: dict[str, Peer]) -> Outcome:
    """Print a row for each peer, and return the outcome against the fastest."""
    own, outcomes = measure(ours, BUDGET), []
    proof, problem = own.result.certificate, own.result.problem
    if not own.result.ok:
        raise SystemExit(f"{name}: {own.result.reason}")
    left = f"| {name} | {own.seconds:.3g} | {own.megabytes:.0f} | {proof.relative_gap:.0e}"
    for rival, call in rivals.items():
        other = measure(call, BUDGET)
        w, b = other.result
        b = None if problem.nu else b  # The best offsets for the peer's w are then filled in.
        value = svmqp.check_kkt(problem, w=w, b=b, alpha=np.zeros(problem.n)).primal_objective
        off, ratio = (
            max(value - proof.lower, 0) / abs(proof.lower or 1),
            other.seconds / own.seconds,
        )
        outcomes.append(Outcome(name, ratio, own.megabytes, other.megabytes))
        right = f"{other.seconds:.3g} | {other.megabytes:.0f} | {off:.0e} | {ratio:.3g}×"
        print(f"{left} | {rival} | {right} |", flush=True)
    return min(outcomes, key=lambda each: each.ratio)


def summary(job: str, outcomes: list[Outcome]) -> str:
    """Sum up a job's races in one line."""
    mean = statistics.geometric_mean(each.ratio for each in outcomes)
    worst = min(outcomes, key=lambda each: each.ratio)
    own = max(each.megabytes for each in outcomes)
    theirs = max(each.peer_megabytes for each in outcomes)
    return (
        f"{job}, against the fastest peer: geometric mean {mean:.3g}×, worst {worst.ratio:.3g}× "
        f"({worst.name}), at most {own:.0f} MB beside {theirs:.0f} MB"
    )
