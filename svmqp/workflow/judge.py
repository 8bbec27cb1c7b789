"""Certify candidates for one problem, in float64 where that is enough and beyond it where not."""

import math
from functools import cached_property

import numpy as np

from svmqp.check.accuracy import SCORES, W_ERROR, W_IS_ZERO
from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY
from svmqp.check.verdict import certify
from svmqp.core.arithmetic import is_rational
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem, require_problem
from svmqp.core.rational import rational_instance
from svmqp.errors import require_tolerance
from svmqp.workflow import precision
from svmqp.workflow.precision import Refined

DEFAULT_TOLERANCE = 1e-6
# Up to this many entries, holding all of X in rationals is quicker than condensing it.
SMALL_ENTRIES = 3000
# When only the bound on the scores is in doubt, higher precision is used up to these sizes.
CHEAP_KERNEL_ROWS = 200
CHEAP_ENTRIES = 100_000
# The relative error in w and the scores that svmqp aims for, where it is cheap to do so.
SHARP = 1e-5


class Judge:
    """Holds the views of one problem, and the refined optimum once one has been needed."""

    def __init__(
        self,
        problem: SVMProblem,
        tol: float | None = None,
        *,
        exact: bool = False,
        deadline: float | None = None,
    ) -> None:
        require_problem(problem)
        if tol is not None:
            require_tolerance(tol)
        if exact:
            precision.require_exact_size(problem)
        self.problem, self.exact, self.deadline = problem, exact, deadline
        self.tol = DEFAULT_TOLERANCE if tol is None else float(tol)
        self.svm = problem.instance.with_space(problem.instance.space.remembering())
        self._refined: dict[bool, Refined | None] = {}

    @cached_property
    def rational(self) -> Instance:
        """The whole problem in rationals."""
        return rational_instance(self.problem, decimal=self.exact)

    @property
    def is_small(self) -> bool:
        """Whether higher precision would take only milliseconds."""
        return self.svm.n * self.svm.space.width <= SMALL_ENTRIES

    def in_float64(self, answer: Answer) -> Certificate:
        """Certify without going on to higher precision."""
        return certify(self.problem, self.svm, answer, self.tol)

    def __call__(self, answer: Answer) -> Certificate:
        """Return the best certificate that can be had for `answer`."""
        long = self._needs_long_numbers(answer)
        if long and not self.problem.convexity.refuted:
            known = self._refined.get(True)
            svm = known.svm if known else self.rational
            first = certify(self.problem, svm, answer, self.tol, exact=self.exact)
        else:
            first = self.in_float64(answer)
        doubtful = first.arithmetic != "exact" and self.is_small and not is_sharp(first)
        if (first.ok and not doubtful) or not self._is_promising(first):
            return first
        only_scores = [each.name for each in first.failures] == [SCORES]
        cheaply = (only_scores or first.ok) and not long
        second = self._beside_optimum(answer, self._routes(answer, cheaply=cheaply, long=long))
        if second is not None:
            return second
        return first.without_score_bound() if only_scores else first

    def optimum(self, guess: Answer | None) -> Refined | None:
        """Solve in higher precision, from a guess if there is one."""
        refined = None
        for whole in self._routes(guess, cheaply=False, long=self.problem.is_rounded):
            refined = self._refine(guess, whole) or refined
            if refined is not None and (whole or self(refined.answer).ok):
                break
        return refined

    def _needs_long_numbers(self, answer: Answer) -> bool:
        """Whether float64 would round the data or the answer, and so judge something else."""
        longer = self.problem.is_rounded or is_rational(answer.w)
        return self.exact or (longer and precision.fits(self.problem))

    def _beside_optimum(self, answer: Answer, routes: list[bool]) -> Certificate | None:
        """Certify with the bounds of a refined optimum. None if no route leads to one."""
        certificate = None
        for whole in routes:
            refined = self._refine(answer, whole)
            if refined is None:
                continue
            svm, reference = refined.svm, refined.reference
            certificate = certify(
                self.problem, svm, answer, self.tol, reference=reference, exact=self.exact
            )
            if certificate.ok:
                break
        return certificate

    def _is_promising(self, certificate: Certificate) -> bool:
        """Whether the failures could be the arithmetic's fault and not the candidate's."""
        convexity = self.problem.convexity
        noise = 100 * math.sqrt(certificate.score_rounding)
        return (
            convexity.tested
            and not convexity.refuted
            and certificate.condition(DUAL_FEASIBILITY).ok
            and certificate.worst_residual <= self.tol + noise
        )

    def _routes(self, guess: Answer | None, *, cheaply: bool, long: bool) -> list[bool]:
        """List the ways to higher precision: False for condensed, True for the whole problem."""
        problem, n = self.problem, self.svm.n
        whole = [True] if precision.fits(problem) else []
        if not self.svm.space.linear:
            return [] if cheaply and n > CHEAP_KERNEL_ROWS else whole
        if whole and (long or guess is None or n * problem.d <= SMALL_ENTRIES):
            return whole
        if guess is None or problem.is_rounded:
            return []
        if not cheaply:
            return [False, *whole]
        free = self.svm.is_free(guess.alpha)
        return [False] if np.count_nonzero(free) * problem.d <= CHEAP_ENTRIES else []

    def _refine(self, guess: Answer | None, whole: bool) -> Refined | None:
        if whole not in self._refined:
            if whole or guess is None:
                found = precision.refine_whole(self.problem, guess, self.deadline, exact=self.exact)
            else:
                found = precision.refine_condensed(self.problem, self.svm, guess, self.deadline)
            self._refined[whole] = found
        return self._refined[whole]


def is_sharp(certificate: Certificate) -> bool:
    """Tell whether an answer is proved far closer to the optimum than a verdict needs."""
    w, scores = certificate.condition(W_ERROR), certificate.condition(SCORES)
    if certificate.arithmetic != "float64":
        return max(w.residual, scores.residual) <= SHARP
    # A float64 bound is a square root of rounding errors, and far above the true error.
    return w.residual <= SHARP and scores.residual <= 10 * SHARP and w.note != W_IS_ZERO
