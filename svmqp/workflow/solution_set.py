"""All the optimal α of a problem, found from one certified answer.

Every optimal α is complementary to every optimal plane, so it is 0 outside the margin and C inside
it. On the margin it may be anything in its box that leaves Σαᵢyᵢxᵢ and Σαᵢyᵢ as they are. Which
rows are on the margin is a question of ties, so it is settled in rationals where that is cheap.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.check.condensed import condense
from svmqp.core.arithmetic import Rows, Vector, floats, rationals, zeros_like
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import SVMProblem
from svmqp.core.rational import rational_instance
from svmqp.core.space import Space
from svmqp.display import Block, Displayable, Table, vector
from svmqp.solvers.active_set import finish
from svmqp.workflow import precision
from svmqp.workflow.margin import TIE, Margin, are_independent
from svmqp.workflow.polish import MOST_CORRECTIONS, snapped
from svmqp.workflow.reduction import reduce

# Ties are settled in rationals up to these sizes: the rows near the margin, their rank, the entries
# of X, those entries if each must become a rational, and the rows under a kernel.
EXACT_NEAR_ROWS = 300
EXACT_RANK = 64
EXACT_ENTRIES = 1_000_000
EXACT_WHOLE_ENTRIES = 60_000
EXACT_KERNEL_ROWS = 300
EXACT_SECONDS = 5.0
# A report looks further than repeated rows only up to this many distinct rows on the margin.
QUICK_ROWS = 1000


@dataclass(frozen=True, eq=False, repr=False)
class SupportRoles(Displayable):
    """The input rows that are support vectors in `every` optimum, in only `some`, and in `none`.

    `exact` tells whether ties were settled in rationals, and not to a tolerance.

    >>> from svmqp import SVMProblem, solve
    >>> roles = solve(SVMProblem([[0], [2], [2], [5]], [-1, 1, 1, 1])).support_roles()
    >>> print(roles.every, roles.some, roles.none)
    [0] [1 2] [3]
    """

    every: Rows
    some: Rows
    none: Rows
    exact: bool

    def blocks(self) -> list[Block]:
        roles = {"every optimum": self.every, "some optima": self.some, "no optimum": self.none}
        lines = [(name, f"{len(rows):,}", vector(rows, 12)) for name, rows in roles.items()]
        return [Table(("support vectors in", "count", "rows"), lines)]


class SolutionSet:
    """Answers questions about all the optima, each at no more cost than it needs."""

    def __init__(
        self, problem: SVMProblem, answer: Answer, proof: Certificate, *, exact: bool, raw: bool
    ) -> None:
        self.problem, self.answer, self.proof = problem, answer, proof
        self.decimal, self.raw = exact, raw
        self.svm = problem.instance.with_space(problem.instance.space.centred())

    @cached_property
    def is_unique(self) -> bool:
        """Whether there is only one optimal α."""
        if self._is_plainly_unique:
            return True
        return not self._margin.has_free_repeats and self._margin.polytope.is_point()

    def is_visibly_many(self) -> bool:
        """Tell whether α is not unique, as far as that can be seen quickly."""
        if self._is_plainly_unique:
            return False
        margin = self._margin
        return not self.is_unique if len(margin.start) <= QUICK_ROWS else margin.has_free_repeats

    @cached_property
    def roles(self) -> SupportRoles:
        """Which rows are support vectors, in every optimum or in some."""
        margin, problem = self._margin, self.problem
        every, ever = margin.roles()
        none = np.setdiff1d(np.arange(problem.n), problem.rows[ever])
        return SupportRoles(problem.rows[every], problem.rows[ever & ~every], none, margin.exact)

    @cached_property
    def _z(self) -> Vector:
        answer = self.answer.seen_from(self.svm.space.origin)
        return self.svm.shortfalls(answer.w, answer.b)

    @cached_property
    def _near(self) -> Vector:
        """The rows that the certificate cannot place off the margin."""
        # Coefficients that are longer than float64 were rounded for `_z`.
        rounded = self.answer.seen_from(self.svm.space.origin).w
        lost = self.svm.space.bounded_scores(rounded)[1] if self.answer.w.dtype == object else 0
        return np.asarray(abs(self._z) <= self.proof.score_error + 4 * lost + TIE)

    @cached_property
    def _is_plainly_unique(self) -> bool:
        """The dual is strictly concave, everywhere or on the rows near the margin."""
        if self.svm.penalty == "squared_hinge":
            return True
        if self.problem.kernel.by_distance:
            return not self._repeats_of_support.any()
        near = np.flatnonzero(self._near)
        if len(near) > min(QUICK_ROWS, self.svm.space.width + 1):
            return False
        return not len(near) or are_independent(self.svm.space.take(near))

    @cached_property
    def _points(self) -> Space:
        """The rows as they were given, in which equal ones can be recognised."""
        problem = self.problem
        return problem.points if self.svm.n == problem.n else problem.points.take(problem.rows)

    @cached_property
    def _repeats_of_support(self) -> Vector:
        """The rows that may equal a support vector other than themselves."""
        _, which, counts = np.unique(
            np.asarray(self._points.fingerprints()), return_inverse=True, return_counts=True
        )
        used = np.bincount(which, np.asarray(self.answer.alpha > 0)) > 0
        return np.asarray((used & (counts > 1))[which])

    @cached_property
    def _margin(self) -> Margin:
        return self._in_rationals() or self._in_floats()

    def _in_rationals(self) -> Margin | None:
        if (stated := self._rational_problem()) is None:
            return None
        small, rows = stated
        alpha = snapped(self.svm, floats(self.answer.alpha), self._z)[rows]
        start = small.costs.copy()
        start[: len(rows)] = rationals(alpha)
        if small.penalty == "hinge":
            full = np.append(alpha >= self.svm.costs[rows], np.ones(small.n - len(rows), bool))
            start = np.where(full, small.costs, np.minimum(start, small.costs))
        if (best := _exact_optimum(small, start)) is None:
            return None
        support = (self._z > 0) & (small.penalty == "hinge")
        support[rows] = best.alpha[: len(rows)] > 0
        on = np.flatnonzero(small.shortfalls(best.w, best.b)[: len(rows)] == 0)
        on = on[:0] if small.penalty == "squared_hinge" else on
        caps = small.costs[on] if small.penalty == "hinge" else None
        svm = small.take(on) if len(on) else None
        return Margin(support, rows[on], np.arange(len(on)), caps, best.alpha[on], caps, svm, True)

    def _rational_problem(self) -> tuple[Instance, Rows] | None:
        """Return a small problem with the same optima, and the rows that it begins with."""
        problem, svm = self.problem, self.svm
        if problem.kernel.transcendental or (not precision.fits(problem) and not svm.space.linear):
            return None
        near = self._near | ((self._z > 0) & (svm.penalty == "squared_hinge"))
        rows, entries = np.flatnonzero(near), svm.n * problem.d
        if len(rows) > EXACT_NEAR_ROWS or min(len(rows), svm.space.width) > EXACT_RANK:
            return None
        if svm.space.linear and not (self.decimal or problem.is_rounded) and len(rows):
            if entries > EXACT_ENTRIES or len(rows) * problem.d > EXACT_WHOLE_ENTRIES:
                return None
            return condense(problem, rows, ~near & (self._z > 0)).svm, rows
        if entries > EXACT_WHOLE_ENTRIES if svm.space.linear else svm.n > EXACT_KERNEL_ROWS:
            return None
        whole = rational_instance(problem, decimal=self.decimal)
        # A shift would break the very ties that are in question.
        return None if getattr(whole.space, "shift", None) else (whole, np.arange(svm.n))

    def _in_floats(self) -> Margin:
        svm, fixed = self.svm, self.svm.penalty == "squared_hinge"
        alpha, z = floats(self.answer.alpha), None
        if self.raw:
            done = finish(svm, snapped(svm, alpha, self._z), corrections=MOST_CORRECTIONS).answer
            alpha, z = done.alpha, svm.shortfalls(done.w, done.b)
        if fixed:
            on = np.zeros(svm.n, dtype=bool)
        elif self.problem.kernel.by_distance:
            # Distinct points are independent under these kernels.
            on, fixed = self._repeats_of_support, True
        else:
            z = self._z if z is None else z
            free = (alpha > 0) & ((alpha < svm.costs) | (svm.penalty == "hard"))
            on = abs(z) <= max(TIE, 4 * abs(z[free]).max(initial=0))
        rows = groups = np.flatnonzero(on)
        if len(rows):
            groups = reduce(svm.with_space(self._points), on, np.zeros_like(on)).groups
        start, totals = (np.bincount(groups, each[rows]) for each in (alpha, svm.costs))
        caps, group_caps = (svm.costs[rows], totals) if svm.penalty == "hinge" else (None, None)
        if group_caps is not None:
            start = np.where(start >= group_caps * (1 - TIE), group_caps, start)
        first = rows[np.unique(groups, return_index=True)[1]]
        distinct = None if fixed or not len(rows) else svm.take(first)
        return Margin(alpha > 0, rows, groups, caps, start, group_caps, distinct, False)


def _exact_optimum(svm: Instance, alpha: Vector) -> Answer | None:
    deadline = time.monotonic() + EXACT_SECONDS
    for start in (alpha, zeros_like(alpha)):
        with suppress(ZeroDivisionError):
            done = finish(svm, start, corrections=100 * svm.n, deadline=deadline)
            return done.answer if done.status == "optimal" else None
    return None
