"""All the optimal α of a problem, found from one certified answer.

Every optimal α is complementary to every optimal plane, so it is 0 outside the margin and C inside
it. On the margin it may be anything in its box that leaves Σαᵢyᵢxᵢ and Σαᵢyᵢ as they are. Which
rows are on the margin is a question of ties, so it is settled in rationals where that is cheap.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from svmqp.check.certificate import Certificate
from svmqp.check.condensed import condense
from svmqp.core.arithmetic import Rows, Vector, floats
from svmqp.core.instance import Answer, Instance
from svmqp.core.problem import Problem
from svmqp.core.statement import Statement
from svmqp.core.unrounded import rational_instance
from svmqp.optima.ties import TIE, Margin, are_independent
from svmqp.pipeline import policy
from svmqp.render import Block, Displayable, Table, vector
from svmqp.solvers.active_set import finish
from svmqp.transforms.polish import snapped
from svmqp.transforms.precision import at_exact_caps, finish_from
from svmqp.transforms.reduction import equal_points

# Ties are settled in rationals up to these sizes: the rows near the margin, their rank, the entries
# of X, those entries if each must become a rational, and the rows under a kernel.
EXACT_NEAR_ROWS = 300
EXACT_RANK = 64
EXACT_ENTRIES = 1_000_000
EXACT_WHOLE_ENTRIES = 60_000
EXACT_KERNEL_ROWS = 300
# That search gets this much of the active-set method's work, which is a few seconds.
EXACT_WORK = 2e8
# A report looks further than repeated rows only up to this many rows on the margin, and settles
# ties in rationals only up to the second number of them, on a small problem.
QUICK_ROWS = 300
QUICK_EXACT_ROWS = 12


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
        self,
        problem: Problem,
        svm: Instance,
        answer: Answer,
        proof: Certificate,
        *,
        exact: bool,
        raw: bool,
    ) -> None:
        self.problem, self.svm, self.proof = problem, svm, proof
        self.answer, self.long = answer.seen_from(svm), answer.w.dtype == object
        self.decimal, self.raw = exact, raw

    @cached_property
    def is_unique(self) -> bool:
        """Whether there is only one optimal α."""
        if self._is_plainly_unique:
            return True
        return not self._margin.has_free_repeats and self._margin.polytope.is_point()

    def is_visibly_many(self) -> bool:
        """Tell whether α is not unique, as far as that can be seen in a moment."""
        near = int(np.count_nonzero(self._near))
        if near <= QUICK_EXACT_ROWS and policy.is_small(self.svm):
            return not self.is_unique
        if self._is_plainly_unique or self.raw:
            return False
        margin = self._in_floats()
        quick = len(margin.start) <= QUICK_ROWS
        return margin.has_free_repeats or (quick and not margin.polytope.is_point())

    @cached_property
    def roles(self) -> SupportRoles:
        """Which rows are support vectors, in every optimum or in some."""
        margin, problem = self._margin, self.problem
        every, ever = (each.reshape(-1, len(problem.rows)).any(axis=0) for each in margin.roles())
        none = np.setdiff1d(np.arange(problem.n), problem.rows[ever])
        return SupportRoles(problem.rows[every], problem.rows[ever & ~every], none, margin.exact)

    @cached_property
    def _z(self) -> Vector:
        return self.svm.shortfalls(self.answer.w, self.answer.offsets)

    @cached_property
    def _near(self) -> Vector:
        """The rows that the certificate cannot place off the margin."""
        # Coefficients that are longer than float64 were rounded for `_z`.
        lost = self.svm.space.bounded_scores(self.answer.w)[1] if self.long else 0
        reach = self.proof.score_error + 4 * lost + TIE * self.proof.score_unit
        return np.asarray(abs(self._z) <= reach)

    @cached_property
    def _is_plainly_unique(self) -> bool:
        """The dual is strictly concave, everywhere or on the rows near the margin."""
        if self.svm.loss.ridged:
            return True
        if self.problem.kernel.by_distance:
            return not self._repeats.any()
        near = np.flatnonzero(self._near)
        return not len(near) or (len(near) <= QUICK_ROWS and are_independent(self.svm.take(near)))

    @cached_property
    def _given(self) -> Statement:
        """The rows as they were given, each as a point with its sign, to recognise equal ones."""
        svm, problem = self.svm, self.problem
        rows = np.tile(problem.rows, svm.stated().copies)
        points = (
            problem.points if svm.n == problem.n == len(problem.rows) else problem.points.take(rows)
        )
        return Statement(problem.kind, points, svm.y, svm.costs, svm.loss)

    @cached_property
    def _repeats(self) -> Vector:
        """The rows on the margin that may equal another there."""
        repeats, near = np.zeros(self.svm.n, dtype=bool), np.flatnonzero(self._near)
        if len(near):
            marks = np.asarray(self._given.points.take(near).fingerprints())
            _, which, counts = np.unique(marks, return_inverse=True, return_counts=True)
            repeats[near] = counts[which] > 1
        return repeats

    @cached_property
    def _margin(self) -> Margin:
        return self._in_rationals() or self._in_floats()

    def _in_rationals(self) -> Margin | None:
        if (stated := self._rational_problem()) is None:
            return None
        small, rows = stated
        alpha = snapped(self.svm, self.answer, self._z)[rows]
        done = finish_from(
            small, at_exact_caps(small, alpha, self.svm.costs[rows]), None, EXACT_WORK
        )
        if done is None or done.status != "optimal":
            return None
        best, support = done.answer, (self._z > 0) & small.loss.capped
        support[rows] = best.alpha > 0
        on = np.flatnonzero(small.shortfalls(best.w, best.offsets) == 0)
        on = on[:0] if small.loss.ridged else on
        caps = None if small.caps is None else small.caps[on]
        svm = small.take(on) if len(on) else None
        return Margin(support, rows[on], np.arange(len(on)), caps, best.alpha[on], caps, svm, True)

    def _rational_problem(self) -> tuple[Instance, Rows] | None:
        """Return a small problem with the same optima, and its rows."""
        problem, svm, count = self.problem, self.svm, len(self.problem.rows)
        near = self._near | ((self._z > 0) & svm.loss.ridged)
        for rows in svm.groups or [slice(None)]:  # Each offset needs a row to hold it.
            near[np.arange(svm.n)[rows][abs(self._z[rows]).argmin()]] = True
        near = np.asarray(near.reshape(-1, count).any(axis=0))
        points, entries = np.flatnonzero(near), count * problem.d
        if len(points) > EXACT_NEAR_ROWS or min(len(points), svm.space.width) > EXACT_RANK:
            return None
        if svm.space.linear and not (self.decimal or problem.is_rounded):
            if entries > EXACT_ENTRIES or len(points) * problem.d > EXACT_WHOLE_ENTRIES:
                return None
            small = condense(problem, svm, points, ~np.resize(near, svm.n) & (self._z > 0))
            return small.svm, small.rows
        large = entries > EXACT_WHOLE_ENTRIES if svm.space.linear else count > EXACT_KERNEL_ROWS
        if large or problem.kernel.transcendental or not policy.fits_in_rationals(problem):
            return None
        whole = rational_instance(problem, decimal=self.decimal)
        # A shift would break the very ties that are in question.
        return None if whole.space.shift else (whole, np.arange(svm.n))

    def _in_floats(self) -> Margin:
        svm, answer, z = self.svm, self.answer, self._z
        if self.raw:
            answer = finish(
                svm, snapped(svm, answer, z), corrections=policy.MOST_CORRECTIONS
            ).answer
            z = svm.shortfalls(answer.w, answer.offsets)
        alpha = floats(answer.alpha)
        on = abs(z) <= max(
            TIE * self.proof.score_unit, 4 * abs(z[svm.is_free(alpha)]).max(initial=0)
        )
        on &= not svm.loss.ridged
        if self.problem.kernel.by_distance:  # Distinct points are independent under these kernels.
            on &= self._repeats
        rows = groups = np.flatnonzero(on)
        if len(rows):
            groups = equal_points(self._given, rows)[1]
        start, totals = (np.bincount(groups, each[rows]) for each in (alpha, svm.costs))
        caps, group_caps = (None, None) if svm.caps is None else (svm.caps[rows], totals)
        if group_caps is not None:
            start = np.where(start >= group_caps * (1 - TIE), group_caps, start)
        first = rows[np.unique(groups, return_index=True)[1]]
        distinct = svm.take(first) if len(rows) else None
        return Margin(alpha > 0, rows, groups, caps, start, group_caps, distinct, False)
