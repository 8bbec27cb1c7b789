"""`Solution`: an answer with its certificate and the record of how it was reached."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.core.arithmetic import Rows, Vector, floats, fraction, fractions, to_float
from svmqp.core.hyperplane import Hyperplane, in_named_order
from svmqp.core.instance import Answer, Form
from svmqp.core.problem import SVMProblem
from svmqp.display import Block, Displayable, Table, number, vector
from svmqp.errors import NotCertifiedError, SVMQPError
from svmqp.workflow.judge import Judge
from svmqp.workflow.solution_set import SolutionSet, SupportRoles

# The name in place of a solver's when the answer came from the last resort.
HIGHER_PRECISION = "higher precision"
OUT_OF_TIME = "ran out of time"
# Up to this many entries of w get a line each in a report, when they have names.
NAMED_WEIGHTS = 13


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Displayable):
    """One form's answer. In exact mode its numbers are `Fraction`s.

    Attributes
    ----------
    answer
        The numbers that were certified, over the rows of positive weight. They are longer than
        float64 where they need to be, and predictions use them.
    status, iterations
        What the solver claimed. Without an answer from it, `answer` is all zeros.
    steps
        What was done, in order.
    unpolished
        The solver's own answer, if it gave one.
    """

    problem: SVMProblem
    answer: Answer
    certificate: Certificate
    solver: str
    form: Form
    status: str
    iterations: int | None = None
    steps: tuple[str, ...] = ()
    exact: bool = False
    unpolished: Answer | None = None

    def _shown(self, values: Vector) -> Vector:
        """Give out a copy, so that the certified numbers cannot be changed."""
        return fractions(values) if self.exact else floats(values).copy()

    @property
    def ok(self) -> bool:
        """Whether the answer is proved optimal."""
        return self.certificate.ok

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        if self.ok:
            return ""
        late = "time ran out, and " if OUT_OF_TIME in self.steps else ""
        if self.unpolished is None and self.solver != HIGHER_PRECISION:
            return f"{late}{self.solver} gave no answer to the {self.form}, and said: {self.status}"
        claim = f"{self.solver} said {self.status!r} on the {self.form}"
        return f"{late}{claim}, but {self.certificate.reason}"

    @property
    def w(self) -> Vector | None:
        """The normal of the plane. None under a kernel, where `beta` stands for it."""
        return self._shown(self.answer.w) if self.problem.kernel.name == "linear" else None

    @property
    def beta(self) -> Vector:
        """The coefficients of w = Σ βᵢxᵢ, one per input row. At an optimum βᵢ = αᵢyᵢ."""
        if self.w is None:
            return self._shown(self.problem.spread(self.answer.w))
        return np.where(self.problem.y > 0, self.alpha, 0 - self.alpha)

    @property
    def b(self) -> Any:
        """The intercept. If several are optimal, it is the middle of `b_interval`."""
        return fraction(self.answer.b) if self.exact else to_float(self.answer.b) + 0.0

    @property
    def alpha(self) -> Vector:
        """The multipliers, one per input row."""
        return self._shown(self.problem.spread(self.answer.alpha))

    @property
    def support(self) -> Rows:
        """The input rows whose α is positive."""
        return self.problem.rows[self.answer.alpha > 0]

    @property
    def b_interval(self) -> tuple[Any, Any]:
        """All the optimal values of b."""
        return self.certificate.b_interval

    @cached_property
    def _all_optima(self) -> SolutionSet:
        if not self.ok:
            raise NotCertifiedError(
                f"The set of optima is found from a verified answer, but {self.reason}. "
                "Solve again with the default settings.",
                self,
            )
        raw = self.unpolished is not None and self.answer.alpha is self.unpolished.alpha
        return SolutionSet(self.problem, self.answer, self.certificate, exact=self.exact, raw=raw)

    @property
    def alpha_unique(self) -> bool:
        """Whether `alpha` is the only optimal α. It is worked out on first use.

        >>> from svmqp import solve
        >>> solve(SVMProblem([[0, 0], [0, 1], [3, 0], [3, 1]], [0, 0, 1, 1])).alpha_unique
        False
        """
        return self._all_optima.is_unique

    def support_roles(self) -> SupportRoles:
        """Return the input rows that are support vectors in every optimum, in some, and in none.

        >>> from svmqp import solve
        >>> solve(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])).support_roles().every
        array([0, 2])
        """
        return self._all_optima.roles

    @property
    def objective(self) -> Any:
        """The value of this form's objective."""
        proof = self.certificate
        value = proof.primal_objective if self.form == "primal" else proof.dual_objective
        return min(max(value, proof.lower), proof.upper) if self.ok else value

    @property
    def margin(self) -> float:
        """The width 2/‖w‖ of the margin."""
        return 2 / self.certificate.w_norm if self.certificate.w_norm else math.inf

    @cached_property
    def before_polish(self) -> Certificate | None:
        """The float64 certificate of the solver's own answer, if it gave one."""
        if self.unpolished is None:
            return None
        return Judge(self.problem, self.certificate.conditions[0].tolerance).in_float64(
            self.unpolished
        )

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
        """Return the label of each row."""
        return np.asarray(self.problem.classes[(self.decision_function(X) > 0).astype(int)])

    def facts(self) -> dict[str, str]:
        """Return the lines of this answer's column in a report."""
        before, names = self.before_polish, self.problem.feature_names
        if self.w is None:
            weights = {"‖w‖": number(self.certificate.w_norm)}
        elif names is None:
            weights = {"w": vector(self.w, 3)}
        else:
            largest = np.sort(
                np.argsort(-abs(floats(self.w)).round(9), kind="stable")[:NAMED_WEIGHTS]
            )
            weights = {f"w[{names[j][:40]}]": number(self.w[j]) for j in largest}
            if len(names) > NAMED_WEIGHTS:
                weights["smaller entries of w"] = f"{len(names) - NAMED_WEIGHTS:,} more"
        rows = f": rows {vector(self.support)}" if 0 < len(self.support) <= 4 else ""
        return {
            "solver": self.solver,
            "claimed status": self.status[:40],
            "objective": number(self.objective, 10),
            **weights,
            "b": number(self.b),
            "margin 2/‖w‖": number(self.margin),
            "support vectors": f"{len(self.support):,}{rows}",
            "gap before polish": number(None if before is None else before.relative_gap, 2),
            "gap after": number(self.certificate.relative_gap, 2),
        }

    def remarks(self) -> list[Block]:
        """Say what is not unique."""
        if not self.ok:
            return []
        (low, high), remarks = self.b_interval, list[Block]()
        if number(low) != number(high) and high - low > 1e-9:
            remarks.append(
                f"Any b in [{number(low)}, {number(high)}] is optimal. The midpoint is shown."
            )
        with suppress(SVMQPError):
            if self._all_optima.is_visibly_many():
                remarks.append(
                    "α is not unique: other multipliers give the same w, so another solver may "
                    "list other support vectors."
                )
        return remarks

    def blocks(self) -> list[Block]:
        *evidence, verdict = self.certificate.blocks()
        table = Table(("", self.form), list(self.facts().items()))
        return [self.problem.summary(), table, *evidence, *self.remarks(), verdict]
