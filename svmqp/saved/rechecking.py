"""Prove a saved answer again. Nothing that the file says about itself is believed."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.check.certificate import Certificate
from svmqp.check.condition import Judged
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import Matrix, Rows, Vector, is_rational, rationals, to_float, zeros_like
from svmqp.core.machines import SVMProblem
from svmqp.core.matrix_space import dense
from svmqp.display import Block, Displayable, Heading, Table, number, vector
from svmqp.pipeline.checking import check_kkt
from svmqp.restating import class_weights, kernel_settings, restated
from svmqp.saved.digests import fingerprint
from svmqp.saved.record import Record, as_stored


@dataclass(frozen=True)
class Comparison(Judged):
    """One thing in which the file and the data must agree, and what it means if they do not."""

    name: str
    ok: bool
    failure: str


@dataclass(frozen=True, repr=False)
class Recheck(Displayable, Judged):
    """The verdict on a saved answer.

    Attributes
    ----------
    comparisons
        Of the file with the data and with its own checksum.
    certificate
        The new proof. It is None if the data is not what was solved.
    """

    summary: str
    comparisons: tuple[Comparison, ...]
    certificate: Certificate | None

    @property
    def reason(self) -> str:
        """Why the answer is not verified. Empty if it is."""
        reasons = [each.failure for each in self.comparisons if not each.ok]
        if self.certificate is not None and not self.certificate.ok:
            reasons.append(self.certificate.reason)
        return "; ".join(reasons)

    @property
    def ok(self) -> bool:
        """Whether the file is unchanged, belongs to this data, and holds its optimum."""
        return self.certificate is not None and not self.reason

    def blocks(self) -> list[Block]:
        rows = [(each.name, "ok" if each.ok else "FAILS") for each in self.comparisons]
        evidence = [] if self.certificate is None else self.certificate.evidence()
        verified = "VERIFIED: the saved answer is optimal for this data."
        verdict = Heading(verified if self.ok else f"NOT VERIFIED: {self.reason}.")
        return [self.summary, Table(("saved file", ""), rows), *evidence, verdict]


def recheck(record: Record, given: SVMProblem, classes: Vector, tol: float | None) -> Recheck:
    """Judge `record` on the data of `given`, whose −1 and +1 labels are `classes`."""
    unchanged, same_data = same_checksum(record), _same_data(record, given)
    if not same_data.ok:
        summary = f"{given.n:,} rows × {given.d:,} features"
        return Recheck(summary, (unchanged, same_data), None)
    problem = _restated(record, given)
    # A file cannot loosen the tolerance that it is held to.
    tol = min(record.tol, DEFAULT_TOLERANCE) if tol is None else tol
    certificate = _certificate(record, problem, tol)
    saved = record.classes.tolist()
    labels = Comparison("labels", classes.tolist() == saved, f"the saved labels are {saved}")
    comparisons = [unchanged, same_data, labels, *_same_vectors(record, problem)]
    if certificate.ok:
        comparisons += _claims(record, certificate, max(tol, record.tol))
    weights = (
        "" if record.class_weight == (1, 1) else f", class weights {vector(record.class_weight)}"
    )
    return Recheck(problem.summary() + weights, tuple(comparisons), certificate)


def same_checksum(record: Record) -> Comparison:
    """Compare the file with its own checksum."""
    return Comparison("checksum", record.unchanged, "the file was edited after it was saved")


def _same_data(record: Record, given: SVMProblem) -> Comparison:
    n, d, other = record.training.rows, record.hyperplane.d, "this is not the data that was solved"
    if (given.n, given.d) != (n, d):
        return Comparison("data", False, f"{other}, which had {n:,} rows × {d:,} features")
    same = fingerprint(given) == record.training.fingerprint
    return Comparison("data", same, f"{other}: a value, a label, a weight or the order differs")


def _restated(record: Record, given: SVMProblem) -> SVMProblem:
    """State the problem with the very kernel that predictions use."""
    kernel = kernel_settings(record.hyperplane.kernel)
    weights = class_weights(given, record.class_weight)
    return restated(given, C=record.C, loss=record.loss, class_weight=weights, **kernel)


def _certificate(record: Record, problem: SVMProblem, tol: float) -> Certificate:
    plane, n = record.hyperplane, problem.n
    w = plane.coefficients if plane.support is None else _all(plane.support, plane.coefficients, n)
    alpha, b = _all(record.support, record.alpha, n), plane.b
    if record.exact:  # Predictions take a coefficient as it is stored, and never as a decimal.
        w, b = rationals(w), rationals(b)
    certificate = check_kkt(problem, w=w, b=b, alpha=alpha, tol=tol, exact=record.exact)
    if certificate.ok or record.tol <= tol:
        return certificate
    note = (
        f"It was solved to a tolerance of {record.tol:g}. Pass that as --tol to check as loosely."
    )
    return certificate.noted(note)


def _all(rows: Rows, values: Vector, n: int) -> Vector:
    result = zeros_like(values, n)
    result[rows] = values
    return result


def _same_vectors(record: Record, problem: SVMProblem) -> list[Comparison]:
    plane = record.hyperplane
    if plane.support is None or plane.support_vectors is None:
        return []
    own = as_stored(problem.source[plane.support], exact=record.exact)
    differing = plane.support[_rows_differ(plane.support_vectors, own, decimal=record.exact)]
    failure = "".join(
        f"the support vector stored for row {k} is not that row" for k in differing[:1]
    )
    return [Comparison("support vectors", not len(differing), failure)]


def _rows_differ(first: Matrix, second: Matrix, *, decimal: bool) -> Any:
    if is_rational(first) or is_rational(second):
        first, second = (rationals(dense(each), decimal=decimal) for each in (first, second))
    elif sparse.issparse(first) or sparse.issparse(second):
        first, second = sparse.csr_array(first), sparse.csr_array(second)
    return np.asarray((first != second).sum(axis=1)) > 0


def _claims(record: Record, certificate: Certificate, tol: float) -> list[Comparison]:
    """Hold the file's account of its answer against the new proof."""
    claimed, kernel = to_float(record.objective), record.hyperplane.kernel
    near = float(certificate.lower) * (1 - tol) <= claimed <= float(certificate.upper) * (1 + tol)
    claims = [
        Comparison("objective", near, f"the saved objective {number(claimed)} is not optimal")
    ]
    if record.exact and kernel.convex_by_formula and not kernel.transcendental:
        exact = certificate.gap == 0 and certificate.worst_residual == 0
        claims.append(Comparison("exactness", exact, "the answer is close, but not exact"))
    return claims
