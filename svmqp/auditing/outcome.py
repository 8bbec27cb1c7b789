"""What `audit` returns."""

from dataclasses import dataclass

import numpy as np

from svmqp.check.accuracy import GAP, SCORES, W_ERROR
from svmqp.check.condition import Judged, condition_table
from svmqp.check.gentle import GentleVerdict
from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.problem import Problem
from svmqp.pipeline.solution import Solution
from svmqp.render import Block, Displayable, Heading, Table, listed, number, vector


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Displayable, GentleVerdict):
    """How far a model is from the optimum of the problem that its tool solves.

    Attributes
    ----------
    model
        What kind of model it is, or which classes this part of it lies between.
    problem, rows
        The problem, and the rows of the data that it is on. They are all, except for a pair of
        classes. `alpha` and `optimum` count the problem's rows, and the rest the data's.
    w, b, alpha
        The model's, in the problem's scale. `w` is None under a kernel, and `alpha` if the model
        has none. A regression's `alpha` is two rows, α and α*.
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
    b_shift
        That b, less the optimum's own.
    differing_rows
        The input rows that the model and that optimum put in different classes, or in a
        regression score further apart than is allowed.
    differences
        How the problem that the model's tool solves differs from LIBSVM's.
    assumed
        The settings that the model does not store, and that were not given.

    Examples
    --------
    >>> from sklearn.svm import SVC
    >>> from svmqp import audit
    >>> X, y = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    >>> audit(SVC(kernel="linear").fit(X, y), X, y).alpha.round(3).tolist()
    [0.25, 0.0, 0.25]
    """

    model: str
    problem: Problem
    rows: Rows
    w: Vector | None
    b: float
    alpha: Vector | None
    optimum: Solution
    differences: tuple[str, ...]
    notes: tuple[str, ...]
    assumed: tuple[str, ...]

    @property
    def relative_gap(self) -> float:
        """A bound on how far the model's objective is above the optimum, relative to itself."""
        return float(self.certificate.relative_gap)

    @property
    def predictions_differ(self) -> int:
        """How many training predictions differ from the optimum's."""
        return len(self.differing_rows)

    def blocks(self) -> list[Block]:
        return [
            f"{self.model} on {self.problem.summary()}",
            *self.differences,
            *self.notes,
            self._comparison(),
            f"‖w − w*‖ = {number(self.distance, 3)}. The training scores differ by up to "
            f"{number(self.score_distance, 3)}.",
            _differing(self.differing_rows, len(self.problem.rows)),
            *self.optimum.remarks(),
            condition_table(self.certificate.conditions),
            "The verdict rests on these:",
            condition_table(self.requirements),
            _verdict(self.reason, "the model", self),
        ]

    def _comparison(self) -> Table:
        best, proof = self.optimum, self.certificate
        count = "-" if self.alpha is None else f"{np.atleast_2d(self.alpha).any(axis=0).sum():,}"
        lines = [
            ("objective", number(proof.primal_objective, 10), number(best.objective, 10)),
            *([] if self.w is None else [("w", vector(self.w, 3), vector(best.w, 3))]),
            ("‖w‖", number(proof.w_norm), number(best.certificate.w_norm)),
            ("b", number(self.b), number(best.b)),
            ("support vectors", count, f"{len(best.support):,}"),
        ]
        return Table(("", "model", "optimum"), lines)


@dataclass(frozen=True, eq=False, repr=False)
class MulticlassAudit(Displayable, Judged):
    """An `Audit` of each of a model's planes, in its own order. It is `ok` if all `parts` are.

    `relative_gap`, `distance` and `score_distance` are the largest of any part. `differing_rows`
    are those of the `n` rows of positive weight that the optimal planes give another class.
    """

    model: str
    parts: tuple[Audit, ...]
    differing_rows: Rows
    n: int
    differences: tuple[str, ...]
    notes: tuple[str, ...]

    @property
    def ok(self) -> bool:
        """Whether every part meets every requirement."""
        return all(self.parts)

    @property
    def reason(self) -> str:
        """The first part that fails, and why. Empty if `ok`."""
        return next((f"{each.model}: {each.reason}" for each in self.parts if not each), "")

    @property
    def relative_gap(self) -> float:
        """The largest of any part."""
        return max(each.relative_gap for each in self.parts)

    @property
    def distance(self) -> float:
        """The largest of any part."""
        return max(each.distance for each in self.parts)

    @property
    def score_distance(self) -> float:
        """The largest of any part."""
        return max(each.score_distance for each in self.parts)

    @property
    def predictions_differ(self) -> int:
        """How many training predictions differ from the optimum's."""
        return len(self.differing_rows)

    def blocks(self) -> list[Block]:
        first = self.parts[0]
        failing = next((each for each in self.parts if not each), None)
        lines = [
            (part.model, *(number(each.residual, 2) for each in part.requirements), mark)
            for part in self.parts
            for mark in ["ok" if part else "FAILS"]
        ]
        limits = ("limit", *(number(each.tolerance, 2) for each in first.requirements), "")
        return [
            f"{self.model} with {len(self.parts):,} planes. The first is on "
            f"{first.problem.summary()}",
            *self.differences,
            *self.notes,
            Table(("", *(each.name for each in first.requirements), ""), [*lines, limits]),
            _differing(self.differing_rows, self.n),
            *([] if failing is None else _failure(failing)),
            _verdict(self.reason, "each of the model's planes", first),
        ]


def _failure(part: Audit) -> list[Block]:
    return [f"{part.model} has these conditions:", condition_table(part.certificate.conditions)]


def _differing(rows: Rows, n: int) -> str:
    listing = f": rows {vector(rows, 8)}" if len(rows) else ""
    return f"{len(rows):,} of {n:,} training predictions differ{listing}."


def _verdict(reason: str, subject: str, part: Audit) -> Heading:
    settings = f"for the {listed(list(part.assumed))} taken above" if part.assumed else ""
    if reason:
        return Heading(f"NOT VERIFIED: {reason}{settings and f', {settings}'}.")
    limit = {each.name: number(each.tolerance, 2) for each in part.requirements}
    return Heading(
        f"VERIFIED: {subject} is optimal to {limit[GAP]} in its objective, {limit[W_ERROR]} "
        f"in w and {limit[SCORES]} in its scores{settings and f', {settings}'}."
    )
