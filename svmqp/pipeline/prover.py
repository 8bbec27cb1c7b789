"""Get certificates for one problem, in float64 where that is enough and beyond it where not."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from svmqp.check.accuracy import SCORES, W_ERROR, W_IS_ZERO
from svmqp.check.agreement import unfinished
from svmqp.check.certificate import Certificate
from svmqp.check.condition import DUAL_FEASIBILITY, STATIONARITY
from svmqp.check.verdict import DEFAULT_TOLERANCE, certify
from svmqp.core.arithmetic import Vector, is_rational, rationals
from svmqp.core.clock import OutOfTime
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import Problem, require_problem
from svmqp.core.unrounded import long_instance, rational_instance
from svmqp.errors import require_tolerance
from svmqp.pipeline import policy
from svmqp.pipeline.policy import Route
from svmqp.transforms import precision
from svmqp.transforms.precision import Refined


class Prover:
    """Chooses the arithmetic in which the checker sees a candidate, and lends it a refined optimum.

    It decides nothing: every certificate is the checker's.
    """

    def __init__(self, problem: Problem, tol: float | None = None, *, exact: bool = False) -> None:
        require_problem(problem)
        if tol is not None:
            require_tolerance(tol)
        if exact:
            precision.require_exact_size(problem)
        self.problem, self.exact = problem, exact
        self.tol = DEFAULT_TOLERANCE if tol is None else float(tol)
        self.svm = problem.centred()
        self._refined: dict[Route, Refined | None] = {}

    @cached_property
    def long(self) -> Instance | None:
        """The whole problem for rational vectors, unless it is too large or not convex."""
        problem = self.problem
        routes = (
            [] if problem.convexity.refuted else policy.routes(problem, exact=self.exact, long=True)
        )
        if Route.LONG in routes:
            return long_instance(problem, self.svm)
        return rational_instance(problem, decimal=self.exact, like=self.svm) if routes else None

    def in_float64(self, answer: Answer) -> Certificate:
        """Certify without going on to higher precision."""
        return certify(self.problem, self.svm, answer, self.tol, exact=self.exact)

    def __call__(
        self, answer: Answer, own: Answer | None = None, per_row: Sequence[Vector] = ()
    ) -> Certificate:
        """Return the best certificate that can be had for `answer`. See `certify` for the rest."""

        def on(svm: Instance, refined: Refined | None = None) -> Certificate:
            return certify(
                self.problem,
                svm,
                answer,
                self.tol,
                reference=refined.reference if refined else None,
                exact=self.exact,
                own=own,
                per_row=per_row,
            )

        long = is_rational(answer.w) or (self.problem.is_rounded and not self.exact)
        best = None
        try:
            finest = [
                each.svm for each in self._refined.values() if each and not each.svm.space.rounding
            ]
            best = on((finest[-1] if finest else self.long or self.svm) if long else self.svm)
            if self._wants_more(best, long):
                for refined in self.optima(answer, long=long):
                    other = on(refined.svm, refined)
                    best = other if other.is_optimal or not best.is_optimal else best
                    if other.is_optimal or self._is_refuted(other, refined):
                        break
        except OutOfTime:
            if best is None:
                return on(self.svm).requiring(unfinished(answered=True))
        return best

    def at_midpoint(self, answer: Answer, own: Answer | None) -> tuple[Answer, Certificate]:
        """Certify, and move each optimal offset to the middle of those that are optimal."""
        proof = self(answer, own)
        narrow = 0 if proof.arithmetic == "exact" else policy.WIDE_INTERVAL * proof.score_unit
        if not proof.ok or all(high - low <= narrow for low, high in proof.offset_intervals):
            return answer, proof
        ends = [[end for end in each if abs(end) != math.inf] for each in proof.offset_intervals]
        middles = np.array([sum(each) / len(each) for each in ends])
        moved = replace(answer, offsets=rationals(middles) if is_rational(answer.w) else middles)
        again = self(moved, own)
        return (moved, again) if again.ok else (answer, proof)

    def optima(
        self, guess: Answer | None, *, long: bool = False, fresh: bool = False
    ) -> Iterator[Refined]:
        """Yield the optimum by each route to higher precision that reaches it, cheapest first."""
        for route in policy.routes(self.problem, exact=self.exact, long=long or guess is None):
            if fresh or route not in self._refined:
                known = [each.answer for each in self._refined.values() if each and not fresh]
                try:
                    found = self._refine(route, known[-1] if known else guess)
                except OutOfTime:
                    return
                if found is not None or route is Route.RATIONAL:
                    self._refined[route] = found
            if refined := self._refined.get(route):
                yield refined

    def _refine(self, route: Route, guess: Answer | None) -> Refined | None:
        if route is Route.RATIONAL:
            return precision.in_rationals(self.problem, self.svm, guess, exact=self.exact)
        if guess is None:
            return None
        if route is Route.CONDENSED:
            return precision.condensed(self.problem, self.svm, guess)
        return precision.in_long_numbers(self.long, self.svm, guess) if self.long else None

    def _wants_more(self, proof: Certificate, long: bool) -> bool:
        """Whether any failure could be the arithmetic's fault and not the candidate's."""
        if proof.is_optimal:
            cheap = policy.is_small(self.svm) and proof.arithmetic != "exact"
            return (cheap or (not proof.ok and not self._own_is_far(proof))) and not is_sharp(proof)
        convexity = self.problem.convexity
        noise = 100 * math.sqrt(proof.score_rounding / proof.score_unit)
        # While w may be 0, only the conditions on the rows say anything.
        maybe_zero = proof.w_error >= proof.w_norm and all(proof.conditions[2:])
        return (
            convexity.tested
            and not convexity.refuted
            and (long or not self.exact)
            and proof.condition(DUAL_FEASIBILITY).ok
            and (maybe_zero or _telling_residual(proof) <= self.tol + noise)
        )

    @staticmethod
    def _own_is_far(proof: Certificate) -> bool:
        doubt = proof.condition(W_ERROR).residual
        return any(each.residual - 2 * doubt > each.tolerance for each in proof.own)

    def _is_refuted(self, proof: Certificate, refined: Refined) -> bool:
        """Whether the failure is the candidate's own, so that more digits would only confirm it."""
        rounding = proof.score_rounding / proof.score_unit
        if _telling_residual(proof) > self.tol + 2 * rounding:
            return True
        sharp = max(rounding, refined.score_error / proof.score_unit) <= policy.SHARP
        return sharp and not refined.svm.space.shift and not proof.condition(SCORES)


def _telling_residual(proof: Certificate) -> float:
    """Return the worst KKT residual. Stationarity's is over ‖w‖, so mute while w may be 0."""
    mute = [STATIONARITY] * (proof.w_norm <= proof.w_error)
    return max(each.residual for each in proof.conditions if each.name not in mute)


def is_sharp(certificate: Certificate) -> bool:
    """Tell whether an answer is proved far closer to the optimum than a verdict needs."""
    w, scores = certificate.condition(W_ERROR), certificate.condition(SCORES)
    if certificate.arithmetic != "float64":
        return max(w.residual, scores.residual) <= policy.SHARP
    # A float64 bound is a square root of rounding errors, and far above the true error.
    sharp = w.residual <= policy.SHARP and scores.residual <= 10 * policy.SHARP
    return sharp and w.note != W_IS_ZERO


def is_sharp_optimum(certificate: Certificate) -> bool:
    """Tell whether an answer is optimal, and not so narrowly that more digits should replace it."""
    return certificate.is_optimal and (certificate.arithmetic == "float64" or is_sharp(certificate))
