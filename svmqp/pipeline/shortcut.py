"""One run of SMO and one pass of the checker, for callers who solve many small problems.

The loop's fixed cost is several times that. Whatever this does not prove sharply is left to it.
"""

from dataclasses import dataclass

import numpy as np

from svmqp.check.accuracy import W_ERROR, W_IS_ZERO
from svmqp.check.certificate import Certificate
from svmqp.core.instance import Answer
from svmqp.core.problem import Problem
from svmqp.core.threads import single_blas_thread
from svmqp.pipeline import policy
from svmqp.pipeline.prover import Prover, is_sharp
from svmqp.solvers.whole import solve_whole


@dataclass(frozen=True, eq=False)
class Shortcut:
    """A verified answer, without the record that a `Solution` keeps."""

    answer: Answer
    certificate: Certificate
    iterations: int


def shortcut(problem: Problem, tol: float | None) -> Shortcut | None:
    """Return the optimum of a small problem, if SMO reaches it quickly and its w is not 0."""
    if not (visits := policy.shortcut_visits(problem)):
        return None
    with single_blas_thread, np.errstate(all="ignore"):
        prover = Prover(problem, tol)
        problem.convexity.require()
        if (found := solve_whole(prover.svm, policy.SHORTCUT_TOLERANCE, visits)) is None:
            return None
        answer, proof = prover.at_midpoint(found[0].moved_back(prover.svm), None)
    plain = proof.ok and is_sharp(proof) and proof.condition(W_ERROR).note != W_IS_ZERO
    return Shortcut(answer, proof, found[1]) if plain else None
