"""What came of one plan."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

from svmqp.check.accuracy import W_ERROR
from svmqp.check.agreement import OWN_W, distance_between
from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.core.arithmetic import Vector
from svmqp.core.instance import Answer, Instance
from svmqp.errors import TooLargeError
from svmqp.pipeline.events import Event
from svmqp.pipeline.policy import Plan
from svmqp.pipeline.prover import Prover, is_sharp_optimum
from svmqp.solvers.protocol import Claim


@dataclass(frozen=True, eq=False)
class Attempt(Judged):
    """A plan's outcome. Answers are on all rows, and measured from the middle of `svm`.

    Attributes
    ----------
    own, answer
        What the solver returned, with only scaling and screening undone, and the best that was
        made of it. Once `answer` has a `certificate`, it is measured as the problem is.
    goes_on, misplaced
        Why there is no certificate yet: the solver is to sharpen its own answer, or screening
        put some rows on the wrong side, which are given with every row's shortfall.
    error
        What the solver raised.
    """

    plan: Plan
    svm: Instance
    events: tuple[Event, ...] = ()
    claim: Claim = field(default_factory=Claim)
    own: Answer | None = None
    answer: Answer | None = None
    certificate: Certificate | None = None
    is_polished: bool = False
    goes_on: bool = False
    misplaced: tuple[Vector, Vector] | None = None
    error: Exception | None = None

    def after(self, step: Event, *, polished: Answer | None = None) -> "Attempt":
        """Return the attempt one step further, with that step's `polished` answer if it has one."""
        further = replace(self, events=(*self.events, step))
        return replace(further, answer=polished, is_polished=True) if polished else further

    def proved(self, prover: Prover, answer: Answer, *, compare: bool) -> "Attempt":
        """Return the attempt with this answer certified, and the own one compared if asked."""
        own = self.own.moved_back(self.svm) if compare and self.own else None
        answer, certificate = prover.at_midpoint(answer, own)
        return replace(self, answer=answer, certificate=certificate)

    @property
    def ok(self) -> bool:
        """Whether the answer is verified."""
        return bool(self.certificate)

    def is_final(self, *, crossed: bool) -> bool:
        """Tell whether it is verified, and not so narrowly that higher precision should sharpen it.

        A w that is to be `crossed` with another side's α must be well within `tol` itself.
        """
        proof = self.certificate
        if not (proof and is_sharp_optimum(proof)):
            return False
        within = 4 * proof.condition(W_ERROR).residual <= proof.conditions[0].tolerance
        return within or not crossed or proof.arithmetic == "float64"

    @property
    def is_refused(self) -> bool:
        """Whether the problem was too large for this solver."""
        return isinstance(self.error, TooLargeError)

    @property
    def could_do_better(self) -> bool:
        """Whether the solver stopped because it had met its tolerance."""
        return self.own is not None and "limit" not in self.claim.status

    @property
    def solved_but_for_rounding(self) -> bool:
        """Whether the KKT conditions hold, and only the proof is lacking."""
        proof = self.certificate
        return proof is not None and all(proof.conditions) and not all(proof.proofs)

    def rank(self) -> tuple[Any, ...]:
        """Order attempts: a proof first, then the nearest own answer, then the smallest gap."""
        proof = self.certificate
        if proof is None:
            return (3, self.own is None, not self.plan.solver)
        miss = max((each.residual for each in proof.own), default=math.inf)
        return (0,) if proof.ok else (1, miss) if proof.is_optimal else (2, proof.relative_gap)

    def repeats(self, earlier: "Attempt", share: float) -> bool:
        """Tell whether the own answers miss the optimum, and are within a share of that miss."""
        proof, first, second = self.certificate, earlier.own, self.own
        if proof is None or first is None or second is None or self.answer is None:
            return False
        if proof.ok:
            return False
        if not proof.is_optimal:  # They are too far off for polish, so the miss is not known.
            moved = distance_between(self.svm.space, second, first)
            return proof.worst_residual > share**2 and moved <= share**3 * proof.w_norm
        if proof.condition(OWN_W):
            moved, miss = (
                abs(second.offsets - a.offsets).max()
                for a in (first, self.answer.seen_from(self.svm))
            )
        else:
            moved, miss = (
                distance_between(self.svm.space, second, a) for a in (first, self.answer)
            )
        return bool(moved <= share * miss)
