"""What `audit` returns."""

from dataclasses import dataclass

from svmqp.check.accuracy import GAP, SCORES, W_ERROR
from svmqp.check.condition import condition_table
from svmqp.check.gentle import GentleVerdict
from svmqp.core.arithmetic import Vector
from svmqp.core.machines import SVMProblem
from svmqp.display import Block, Displayable, Heading, Table, number, vector
from svmqp.pipeline.solution import Solution


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Displayable, GentleVerdict):
    """How far a model is from the optimum of its SVM.

    Attributes
    ----------
    model
        What kind of model it is.
    w, b, alpha
        The model's, with α lined up with the input rows. `w` is None under a kernel, and `alpha`
        if the model has none.
    certificate
        The model's KKT conditions and bounds. Its own `ok` is stricter than the audit's.
    requirements
        What `ok` rests on: the gap, w, the scores, and that the model predicts as its numbers say.
    optimum
        The certified optimum.
    distance
        ‖w − w*‖.
    score_distance
        The largest difference in a training score, for the optimal b that suits the model best.
    differing_rows
        The input rows that the model and that optimum put in different classes.
    differences
        How the problem that the model's tool solves differs from the SVM.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from svmqp import audit
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> audit(SVC(kernel="linear").fit(X, y), X, y).alpha.round(3).tolist()
    [0.25, 0.0, 0.25]
    """

    model: str
    problem: SVMProblem
    w: Vector | None
    b: float
    alpha: Vector | None
    optimum: Solution
    differences: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def relative_gap(self) -> float:
        """A bound on how far the model's objective is above the optimum, relative to itself."""
        return float(self.certificate.relative_gap)

    @property
    def predictions_differ(self) -> int:
        """How many training predictions differ from the optimum's."""
        return len(self.differing_rows)

    def blocks(self) -> list[Block]:
        rows = f": rows {vector(self.differing_rows, 8)}" if self.predictions_differ else ""
        return [
            f"{self.model} on {self.problem.summary()}",
            *self.differences,
            *self.notes,
            self._comparison(),
            f"‖w − w*‖ = {number(self.distance, 3)}. The training scores differ by up to "
            f"{number(self.score_distance, 3)}.",
            f"{self.predictions_differ:,} of {len(self.problem.rows):,} training predictions "
            f"differ{rows}.",
            *self.optimum.remarks(),
            condition_table(self.certificate.conditions),
            "The verdict rests on these:",
            condition_table(self.requirements),
            Heading(self._sentence()),
        ]

    def _sentence(self) -> str:
        if not self.ok:
            return f"NOT VERIFIED: {self.reason}."
        limit = {each.name: number(each.tolerance, 2) for each in self.requirements}
        return (
            f"VERIFIED: the model is optimal to {limit[GAP]} in its objective, {limit[W_ERROR]} "
            f"in w and {limit[SCORES]} in its scores."
        )

    def _comparison(self) -> Table:
        best, proof = self.optimum, self.certificate
        count = "-" if self.alpha is None else f"{(self.alpha > 0).sum():,}"
        lines = [
            ("objective", number(proof.primal_objective, 10), number(best.objective, 10)),
            *([] if self.w is None else [("w", vector(self.w, 3), vector(best.w, 3))]),
            ("‖w‖", number(proof.w_norm), number(best.certificate.w_norm)),
            ("b", number(self.b), number(best.b)),
            ("support vectors", count, f"{len(best.support):,}"),
        ]
        return Table(("", "model", "optimum"), lines)
