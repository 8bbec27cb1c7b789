"""Gather what the checker needs to prove a saved answer again from its data."""

from typing import Any

import numpy as np
from scipy import sparse

from svmqp.check.certificate import Certificate
from svmqp.check.rechecked import Match, Recheck, rechecked
from svmqp.core.arithmetic import Matrix, Rows, Vector, is_rational, rationals, zeros_like
from svmqp.core.machines import MACHINES, OneClassProblem, SVMProblem, SVRProblem
from svmqp.core.matrix_space import dense
from svmqp.core.problem import Problem
from svmqp.pipeline.checking import check_kkt
from svmqp.render import vector
from svmqp.restating import kernel_settings
from svmqp.saved.digests import fingerprint
from svmqp.saved.record import Record, as_stored


def as_problem(record: Record, X: Any, y: Any, weights: Any) -> Problem:
    """Read data for the record's machine, as a problem whose settings no data can contradict."""
    if record.machine.name == "one_class":
        return OneClassProblem(X, sample_weight=weights)
    return (SVRProblem if record.machine.tube else SVMProblem)(X, y, sample_weight=weights)


def recheck(record: Record, given: Problem, classes: Vector | None, tol: float | None) -> Recheck:
    """Judge `record` on the data of `given`, whose −1 and +1 labels are `classes`."""
    matches = [same_checksum(record), _same_data(record, given)]
    if not matches[-1]:
        return Recheck(f"{given.n:,} rows × {given.d:,} features", tuple(matches), None)
    problem = _restated(record, given)
    if classes is not None and record.classes is not None:
        saved = record.classes.tolist()
        matches.append(Match("labels", classes.tolist() == saved, f"the saved labels are {saved}"))
    matches += _same_vectors(record, problem)
    proof = _certificate(record, problem, record.claims.held_to(tol))
    weights = f", class weights {vector(record.class_weight)}" * (record.class_weight != (1, 1))
    return rechecked(problem.summary() + weights, matches, proof, record.claims, problem.kernel)


def same_checksum(record: Record) -> Match:
    """Compare the file with its own checksum."""
    return Match("checksum", record.unchanged, "the file was edited after it was saved")


def _same_data(record: Record, given: Problem) -> Match:
    n, d, other = record.training.rows, record.hyperplane.d, "this is not the data that was solved"
    if (given.n, given.d) != (n, d):
        return Match("data", False, f"{other}, which had {n:,} rows × {d:,} features")
    same = fingerprint(given) == record.training.fingerprint
    return Match("data", same, f"{other}: a value, a label, a weight or the order differs")


def _restated(record: Record, given: Problem) -> Problem:
    """State the problem with the very kernel that predictions use."""
    settings = record.settings | kernel_settings(record.hyperplane.kernel)
    if record.machine.name != "one_class":
        settings["y"] = given.given_y
    if record.classes is not None:
        settings["class_weight"] = dict(zip((-1, 1), record.class_weight, strict=True))
    kind: Any = MACHINES[record.machine.name]
    problem: Problem = kind(given.source, sample_weight=given.sample_weight, **settings)
    return problem


def _certificate(record: Record, problem: Problem, tol: float) -> Certificate:
    plane, n = record.hyperplane, problem.n
    w = plane.coefficients if plane.support is None else _all(plane.support, plane.coefficients, n)
    alpha = np.concatenate([_all(rows, values, n) for rows, values in record.multipliers])
    unknowns = {"b": plane.b, **record.unknowns}
    if record.exact:  # Predictions take a coefficient as it is stored, and never as a decimal.
        w, unknowns = rationals(w), {name: rationals(value) for name, value in unknowns.items()}
    return check_kkt(problem, w=w, alpha=alpha, tol=tol, exact=record.exact, **unknowns)


def _all(rows: Rows, values: Vector, n: int) -> Vector:
    result = zeros_like(values, n)
    result[rows] = values
    return result


def _same_vectors(record: Record, problem: Problem) -> list[Match]:
    plane = record.hyperplane
    if plane.support is None or plane.support_vectors is None:
        return []
    own = as_stored(problem.source[plane.support], exact=record.exact)
    differing = plane.support[_rows_differ(plane.support_vectors, own, decimal=record.exact)]
    failure = "".join(
        f"the support vector stored for row {k} is not that row" for k in differing[:1]
    )
    return [Match("support vectors", not len(differing), failure)]


def _rows_differ(first: Matrix, second: Matrix, *, decimal: bool) -> Any:
    if is_rational(first) or is_rational(second):
        first, second = (rationals(dense(each), decimal=decimal) for each in (first, second))
    elif sparse.issparse(first) or sparse.issparse(second):
        first, second = sparse.csr_array(first), sparse.csr_array(second)
    return np.asarray((first != second).sum(axis=1)) > 0
