"""What `verify` returns for a cvxpy problem."""

import os
from dataclasses import dataclass

import cvxpy as cp

from svmqp.check.condition import Judged
from svmqp.check.conic.comparison import least_difference
from svmqp.check.conic.verdict import ConicCertificate
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.model import UserModel
from svmqp.render import Block, Displayable, Heading, Table, counted, listed, number

# A longer table of variables would bury the verdict below it.
MOST_LISTED = 12


@dataclass(frozen=True)
class OwnAnswer:
    """What a solver returned for one form: its `objective` there, after this many `solves`."""

    solver: str
    status: str
    objective: float
    solves: int


@dataclass(frozen=True, eq=False, repr=False)
class ModelVerification(Judged, Displayable):
    """The solvers' answers to the `primal` and the `dual`, and the `certificate` of the optimum."""

    primal: OwnAnswer
    dual: OwnAnswer
    certificate: ConicCertificate
    _model: UserModel
    _written: UserModel | None

    @property
    def problem(self) -> cp.Problem:
        """The problem that was verified. It is as it was."""
        return self._model.problem

    @property
    def ok(self) -> bool:
        """Whether the optimum is enclosed to `tol`, and both solvers found it."""
        return self.certificate.ok

    @property
    def reason(self) -> str:
        """Why the result is not verified. Empty if it is."""
        return self.certificate.reason

    @property
    def status(self) -> str:
        """What is proved of the problem: "optimal", "infeasible", "unbounded" or "unknown"."""
        return self._model.status

    @property
    def values(self) -> dict[cp.Variable, Array]:
        """Each variable's value at the proof's feasible point, rounded to float64."""
        return self._model.values

    @property
    def errors(self) -> dict[cp.Variable, float]:
        """Bounds on ‖value − optimum‖, for variables in which the objective is strongly convex."""
        return self._model.errors

    @property
    def conflict(self) -> list[cp.Constraint]:
        """The constraints that contradict each other, if the problem is proved infeasible."""
        return self._model.involved

    @property
    def dual_bounds(self) -> tuple[float, float] | None:
        """Bounds on the optimum of the dual that you gave, in its own sense."""
        if self._written is None:
            return None
        return self._written.enclosure.stated.lower, self._written.enclosure.stated.upper

    @property
    def difference(self) -> float:
        """How far the optimum of the dual that you gave is proved to be from the primal's."""
        if self._written is None:
            return 0.0
        return least_difference(
            self._model.enclosure.bounds, self._written.enclosure.bounds.times(-1)
        )

    def save_proof(self, path: str | os.PathLike[str]) -> None:
        """Write the proof of an LP or a QP, for `svmqp/check_proof.py` to check."""
        from svmqp.saved.proof import save_proof

        save_proof(self._model, path)

    def verdict(self) -> str:
        """Return the outcome in one sentence."""
        if self.status in ("infeasible", "unbounded"):
            return f"{self.status.upper()}: {self.reason}."
        if not self.ok:
            return f"NOT VERIFIED: {self.reason}."
        dual = "its conic dual" if self._written is None else "your dual"
        same = "an optimum next to 0" if self._model.enclosure.is_zero else "the same optimum"
        return f"VERIFIED: the primal and {dual} have {same}, and both solvers found it."

    def blocks(self) -> list[Block]:
        form, sides = self._model.form, (self.primal, self.dual)
        table = [
            ("solver", *(side.solver for side in sides)),
            ("status", *(side.status for side in sides)),
            ("objective", *(number(side.objective, 12) for side in sides)),
            ("solves", *(str(side.solves) for side in sides)),
        ]
        return [
            f"A cvxpy problem with {counted(len(form.q), 'unknown')} and "
            f"{counted(len(form.b), 'row')} in standard form",
            Table(("", "primal", "dual"), table),
            *self.certificate.evidence(),
            *self._remarks(),
            Heading(self.verdict()),
        ]

    def _remarks(self) -> list[Block]:
        model, lines = self._model, []
        if self._written is not None and self.dual_bounds is not None:
            low, high = (number(end, 12) for end in self.dual_bounds)
            negated = self._written.form.sign == model.form.sign
            sense = " It has the primal's sense, so it is compared negated." * negated
            lines.append(f"Your dual's optimum lies in [{low}, {high}].{sense}")
        if self.status == "optimal" and model.enclosure.is_zero:
            lines.append(f"So near 0, errors are relative to {number(model.enclosure.scale, 2)}.")
        if errors := [f"{v.name()} within {number(error, 2)}" for v, error in self.errors.items()]:
            lines.append(
                f"In .values, these are near the optimum's: {listed(errors, MOST_LISTED)}."
            )
        if self.status == "optimal":
            sources = listed(sorted(set(model.prover.sources.values())))
            lines.append(f"The proof's points were made exact from answers by {sources}.")
        return [*lines, "The proof is about the float64 numbers of the standard form."]
