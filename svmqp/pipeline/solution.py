"""`Solution`: an answer with its certificate and the record of how it was reached."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.check.verdict import certify
from svmqp.core.arithmetic import (
    Rows,
    Vector,
    floats,
    fraction,
    fractions,
    rational,
    rationals,
    to_float,
)
from svmqp.core.hyperplane import Hyperplane, in_named_order
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.problem import Problem
from svmqp.errors import NotCertifiedError
from svmqp.optima.solution_set import SolutionSet, SupportRoles
from svmqp.pipeline import describing
from svmqp.pipeline.events import OUT_OF_TIME, Event, Ran
from svmqp.render import Block, Displayable, Table
from svmqp.solvers.protocol import Claim, Traits


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Judged, Displayable):
    """One form's answer. In exact mode its numbers are `Fraction`s.

    Attributes
    ----------
    answer
        The numbers that were certified, over the rows of positive weight. They are longer than
        float64 where they need to be, and predictions use them.
    status
        What the solver claimed. Without an answer from it, `answer` is all zeros.
    traits
        What kind of solver it was, or None for the last resort.
    events, runs
        What was done, in order, and every call of any solver. `steps` gives the events in words.
    unpolished, claim
        The solver's own answer with only scaling and screening undone, and what it returned.
    error
        The exception that a plugged-in solver raised, with its traceback.
    """

    problem: Problem
    answer: Answer
    certificate: Certificate
    solver: str
    form: Form
    status: str
    traits: Traits | None
    events: tuple[Event, ...]
    runs: tuple[Ran, ...]
    exact: bool
    unpolished: Answer | None
    claim: Claim | None
    error: Exception | None
    _svm: Instance = field(repr=False)

    def _shown(self, values: Vector) -> Vector:
        """Give out a copy, so that the certified numbers cannot be changed."""
        return fractions(values.ravel()).reshape(values.shape) if self.exact else floats(values) + 0

    def _number(self, value: Any) -> Any:
        return fraction(value) if self.exact else to_float(value) + 0.0

    @property
    def ok(self) -> bool:
        """Whether the answer is proved optimal."""
        return self.certificate.ok

    @property
    def has_answer(self) -> bool:
        """Whether there is a hyperplane to show."""
        return self.unpolished is not None or self.traits is None or self.ok

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        if self.ok:
            return ""
        late = "time ran out, and " if OUT_OF_TIME in self.events else ""
        proof = self.certificate if self.has_answer else None
        return late + failure_of(self.solver, self.form, self.status, proof)

    @property
    def steps(self) -> tuple[str, ...]:
        """What was done, in order."""
        return tuple(map(str, self.events))

    @property
    def iterations(self) -> int | None:
        """The iterations that the solver claimed, over all its runs."""
        counts = [run.iterations for run in self.runs if run.solver == self.solver]
        known = [count for count in counts if count is not None]
        return sum(known) if known else None

    @property
    def w(self) -> Vector | None:
        """The normal of the plane. None under a kernel, where `beta` stands for it."""
        return self._shown(self.answer.w) if self.problem.kernel.name == "linear" else None

    @property
    def beta(self) -> Vector:
        """The coefficients of w = Σ βᵢxᵢ, one per input row: αᵢyᵢ, or αᵢ − αᵢ* in a regression."""
        if self.w is None:
            return self._shown(self.problem.spread(self.answer.w))
        alpha = self.alpha
        if self.problem.kind.tube:
            return np.asarray(alpha[0] - alpha[1])
        return np.where(self.problem.y > 0, alpha, 0 - alpha)

    @property
    def b(self) -> Any:
        """The intercept, or −ρ for one class. If several are optimal, it is their middle."""
        return self._number(self.answer.b)

    @property
    def unknowns(self) -> dict[str, Any]:
        """The machine's own unknowns beside w, by name: b, rho and epsilon, as it has them."""
        named = self.problem.kind.named(rationals(self.answer.offsets))
        return {name: self._number(value) for name, value in named.items()}

    @property
    def rho(self) -> Any:
        """ρ of a ν-SVM or of one class, and otherwise None."""
        return self.unknowns.get("rho")

    @property
    def epsilon(self) -> Any:
        """The half-width of a regression's tube, and otherwise None."""
        given = self._number(rational(self.problem.epsilon, decimal=self.exact))
        return self.unknowns.get("epsilon", given) if self.problem.kind.tube else None

    @property
    def alpha(self) -> Vector:
        """The multipliers, one per input row. A regression has two such rows: α and then α*."""
        return self._shown(self.problem.shown_alpha(self.answer.alpha))

    @property
    def support(self) -> Rows:
        """The input rows that have a positive multiplier."""
        return self.problem.support_of(self.answer)

    @property
    def b_interval(self) -> tuple[Any, Any]:
        """All the optimal values of b."""
        return self.certificate.b_interval

    @cached_property
    def all_optima(self) -> SolutionSet:
        """What `alpha_unique` and `support_roles` are read from."""
        if not self.ok:
            raise NotCertifiedError(
                f"The set of optima is found from a verified answer, but {self.reason}. "
                "Solve again with the default settings.",
                self,
            )
        raw = self.answer is self.unpolished
        return SolutionSet(
            self.problem, self._svm, self.answer, self.certificate, exact=self.exact, raw=raw
        )

    @property
    def alpha_unique(self) -> bool:
        """Whether `alpha` is the only optimal α. It is worked out on first use.

        >>> from svmqp import SVMProblem, solve
        >>> solve(SVMProblem([[0, 0], [0, 1], [3, 0], [3, 1]], [0, 0, 1, 1])).alpha_unique
        False
        """
        return self.all_optima.is_unique

    def support_roles(self) -> SupportRoles:
        """Return the input rows that are support vectors in every optimum, in some, and in none.

        >>> from svmqp import SVMProblem, solve
        >>> solve(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).support_roles().every
        array([0, 2])
        """
        return self.all_optima.roles

    @property
    def objective(self) -> Any:
        """The value of this form's objective."""
        proof = self.certificate
        value = proof.primal_objective if self.form == "primal" else proof.dual_objective
        return min(max(value, proof.lower), proof.upper) if self.ok else value

    @property
    def margin(self) -> float:
        """The width 2/‖w‖ of the margin, or 2ρ/‖w‖ where ρ takes the place of 1."""
        half = 1.0 if self.rho is None else to_float(self.rho)
        return 2 * half / self.certificate.w_norm if self.certificate.w_norm else math.inf

    @cached_property
    def before_polish(self) -> Certificate | None:
        """The float64 certificate of the solver's own answer, if it gave one."""
        if self.unpolished is None or self.unpolished is self.answer:
            return None if self.unpolished is None else self.certificate
        with np.errstate(all="ignore"):
            tol = self.certificate.conditions[0].tolerance
            return certify(self.problem, self._svm, self.unpolished, tol)

    @cached_property
    def hyperplane(self) -> Hyperplane:
        """The model on its own, without the training data."""
        return Hyperplane.of(self.problem, self.answer, decimal=self.exact)

    def decision_function(self, X: Any) -> Vector:
        """Return the score w·x + b of each row, in float64."""
        return self.hyperplane.scores(
            in_named_order(X, self.problem.feature_names, self.problem.kernel)
        )

    def predict(self, X: Any) -> Vector:
        """Return each row's label or value. One class gives +1, or −1 for an outlier."""
        problem = self.problem
        return self.hyperplane.predictions(problem.kind, problem.classes, self.decision_function(X))

    def shortfalls(self) -> Vector:
        """Return z for each row of the record. It is positive where a row pays."""
        answer = self.answer.seen_from(self._svm)
        return self._svm.shortfalls(answer.w, answer.offsets)

    def facts(self) -> dict[str, str]:
        """Return the lines of this answer's column in a report."""
        return describing.facts(self)

    def remarks(self) -> list[Block]:
        """Say what is not unique, or is degenerate."""
        return describing.remarks(self) if self.ok else []

    def blocks(self) -> list[Block]:
        *evidence, verdict = self.certificate.blocks()
        table = Table(("", self.form), list(self.facts().items()))
        evidence = evidence if self.has_answer else [self.certificate.bounds()]
        verdict = verdict if self.ok else describing.refusal(self.reason)
        return [self.problem.summary(), table, *evidence, *self.remarks(), verdict]


def failure_of(solver: str, form: Form, status: str, proof: Certificate | None) -> str:
    """Say why a solver's run is not verified. There is no `proof` if it gave no answer."""
    if proof is None:
        return f"{solver} gave no answer to the {form}, and said: {status}"
    return f"{solver} said {status!r} on the {form}, but {proof.reason}"
