"""Decide whether a hard margin exists, with a proof either way."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.check.witness import Witness, checked_witness, unseparated_rows
from svmqp.core.arithmetic import Rows, Vector, fraction, fractions, rationals
from svmqp.core.clock import OutOfTime, seconds_left
from svmqp.core.instance import Answer, Instance
from svmqp.core.machines import SVMProblem
from svmqp.core.matrix_space import MatrixSpace
from svmqp.core.problem import Problem
from svmqp.core.unrounded import rational_instance
from svmqp.errors import NotCertifiedError, NotSeparableError
from svmqp.pipeline import policy
from svmqp.render import Block, Displayable, Heading, number, vector
from svmqp.solvers.active_set import finish
from svmqp.transforms import precision

# A linear program's margin, on columns scaled to 1, below which its verdict is left to rationals.
SMALLEST_MARGIN = 1e-7
# It gets this many pivots for each of its rows and columns.
MOST_PIVOTS = 20


@dataclass(frozen=True, eq=False, repr=False)
class Separability(Displayable):
    """Either a plane with yᵢ(w·xᵢ + b) > 0 on every row, or a `witness` that there is none.

    w and b are `Fraction`s if the classes are too close for float64 to fit a plane between them.
    """

    problem: SVMProblem
    w: Vector | None = None
    b: Any = None
    witness: Witness | None = None

    @property
    def separable(self) -> bool:
        """Whether a plane separates the classes."""
        return self.witness is None

    def __bool__(self) -> bool:
        return self.separable

    def blocks(self) -> list[Block]:
        if self.witness is not None:
            return [Heading("NOT SEPARABLE"), *self.witness.blocks()]
        return [Heading("SEPARABLE"), f"By the plane w = {vector(self.w)}, b = {number(self.b)}."]


def separability(X: Any, y: Any, *, exact: bool = False) -> Separability:
    """Find a plane between the two classes, or a point in both of their convex hulls.

    Both are checked rigorously. With `exact`, floats are read as the decimals that they print as.

    >>> separability([[0], [1]], [-1, 1]).separable
    True
    >>> separability([[-1, -1], [-1, 1], [1, -1], [1, 1]], [-1, 1, 1, -1]).witness.point
    array([0., 0.])
    """
    problem = SVMProblem(X, y)
    if exact:
        precision.require_exact_size(problem)
    found = _decide(problem, exact)
    if found is None:
        raise NotCertifiedError("The classes are too close, and too many, to decide either way.")
    if isinstance(found, Witness):
        return Separability(problem, witness=found)
    if found.w.dtype == object or not isinstance(found.b, float):
        return Separability(problem, fractions(found.w), fraction(found.b))
    return Separability(problem, found.w, found.b)


def require_separable(problem: Problem, *, exact: bool) -> bool:
    """Raise `NotSeparableError` if a witness can be found.

    Returns False if the kernel matrix's own rounding hides whether there is one.
    """
    try:
        found = _decide(problem, exact)
    except OutOfTime:
        return True
    _refuse(found)
    return found is not None or not problem.convexity.shift


def require_no_contradiction(problem: Problem, *, exact: bool) -> None:
    """Raise `NotSeparableError` if one point has both labels, which is quick to find."""
    _refuse(_contradiction(problem, exact))


def _refuse(found: Witness | Answer | None) -> None:
    if isinstance(found, Witness):
        raise NotSeparableError(
            f"No hard margin exists. {found.sentence()} Pass C=1.0 for a soft margin.", found
        )


def _decide(problem: Problem, exact: bool) -> Witness | Answer | None:
    svm = problem.centred()
    witness = _contradiction(problem, exact)
    if witness or problem.kernel.transcendental:
        return witness
    rows, weights, plane = _by_linear_programs(svm)
    if plane is not None and not (exact or problem.is_rounded):
        return plane.moved_back(svm)
    return _in_rationals(problem, svm, rows, weights, exact)


def _contradiction(problem: Problem, exact: bool) -> Witness | None:
    """Return two equal rows with opposite labels, if there are any."""
    svm = problem.centred()
    space = MatrixSpace(problem.given_matrix) if problem.kernel.is_stored else svm.space
    marks = space.fingerprints()
    if marks is None:
        return None
    order = np.argsort(marks)
    ties = np.flatnonzero((np.diff(marks[order]) == 0) & (np.diff(svm.y[order]) != 0))[:100]
    ties = ties[space.same_rows(order[ties], order[ties + 1])]
    if not len(ties):
        return None
    pair = np.sort(order[[ties[0], ties[0] + 1]])
    return checked_witness(problem, pair, rationals([1, 1]), decimal=exact)


def _by_linear_programs(svm: Instance) -> tuple[Rows, Vector, Answer | None]:
    """Separate a few rows, add those that the plane gets most wrong, and repeat.

    Returns the rows that hold the last plane in place, their weights, and the plane if it is
    proved to separate every row.
    """
    batch = 100 + 2 * min(svm.space.width, 200)
    rows = np.union1d(np.arange(0, svm.n, max(1, svm.n // batch)), [svm.y.argmax(), svm.y.argmin()])
    while True:
        part = svm.take(rows)
        margin, u, b, weights = _widest_slab(part)
        support = rows[weights > 0], weights[weights > 0]
        if margin <= SMALLEST_MARGIN:
            return *support, None
        w, moved = part.space.from_factor(u / margin)
        b = b / margin + moved
        plane = Answer(w if svm.space.linear else svm.space.combine_rows(rows, w), b, np.empty(0))
        wrong = unseparated_rows(svm, plane)
        if not len(wrong):
            return *support, plane
        new = np.setdiff1d(wrong, rows)
        if not len(new):
            return *support, None
        worst = np.argsort(-svm.shortfalls(plane.w, plane.b)[new])
        rows = np.union1d(rows, new[worst[: max(batch, len(rows) // 2)]])


def _widest_slab(svm: Instance) -> tuple[float, Vector, float, Vector]:
    """Maximise t subject to yᵢ(u·xᵢ + b) ≥ t and |uⱼ| ≤ 1. Returns t, u, b and the multipliers."""
    from scipy.optimize import linprog

    X = sparse.csr_array(svm.X)
    sizes = abs(X).max(axis=0).toarray().ravel()
    used = np.flatnonzero(sizes)
    signed = sparse.hstack([X[:, used] / sizes[used], np.ones((svm.n, 1))]) * svm.y[:, None]
    result = linprog(
        np.append(np.zeros(len(used) + 1), -1.0),
        A_ub=sparse.hstack([-signed, np.ones((svm.n, 1))]),
        b_ub=np.zeros(svm.n),
        bounds=[(-1, 1)] * len(used)
        + [(None, None) if svm.groups or svm.give else (0, 0), (None, None)],
        options={
            "time_limit": max(seconds_left(), 1e-3),
            "maxiter": MOST_PIVOTS * sum(signed.shape),
        },
    )
    u = np.zeros(X.shape[1])
    if not result.success:
        return 0.0, u, 0.0, np.zeros(svm.n)
    u[used] = result.x[:-2] / sizes[used]
    return result.x[-1], u, result.x[-2], -result.ineqlin.marginals


def _in_rationals(
    problem: Problem, svm: Instance, rows: Rows, weights: Vector, exact: bool
) -> Witness | Answer | None:
    """Solve the hard margin exactly on a growing set of rows. A ray of the dual is a witness."""
    ends = np.setdiff1d([svm.y.argmax(), svm.y.argmin()], rows)
    rows = np.append(rows, ends)
    # Far out along the weights, the method sees at once that they are nearly a ray.
    alpha = rationals(np.append(weights, 0.0 * ends) * 2.0**40 / (svm.space.radius**2 or 1))
    whole = rational_instance(problem, decimal=exact) if policy.fits_in_rationals(problem) else None
    if problem.convexity.shift and (whole is None or whole.space.shift):
        return None  # Rounding has broken the very ties that would make a witness.
    while True:
        part = rational_instance(problem, rows=rows, decimal=exact)
        done = finish(part, alpha, corrections=50 * len(rows) + 1000, work=policy.RATIONAL_WORK)
        if done.ray is not None:
            order = np.argsort(rows)
            return checked_witness(problem, rows[order], done.ray[order], decimal=exact)
        if done.status != "optimal":
            return None
        w = done.answer.w if svm.space.linear else svm.space.combine_rows(rows, done.answer.w)
        plane = replace(done.answer, w=w)
        rounded = plane.seen_from(svm)
        if not rounded.is_finite and whole is None:
            return None
        wrong = unseparated_rows(whole, plane) if whole else unseparated_rows(svm, rounded)
        new = np.setdiff1d(wrong, rows)[: 10 + min(svm.space.width, 100)]
        if not len(new):
            return None if len(wrong) else plane if whole else rounded.moved_back(svm)
        rows, alpha = np.append(rows, new), np.append(done.answer.alpha, rationals(0 * new))
