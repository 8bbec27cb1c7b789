"""SMO on a whole Gram matrix, where managing blocks would be most of the work."""

import numpy as np

from svmqp.core.arithmetic import Vector
from svmqp.core.balance import balanced
from svmqp.core.instance import Answer, Instance
from svmqp.solvers.compiling import allowance
from svmqp.solvers.native import signed_box
from svmqp.solvers.pairs import optimise_block

# Up to this many rows, a step is so cheap that none is worth setting aside.
FEW_ROWS = 128
# A round on more rows ends when their violation has fallen to this share, or to its square once
# that is less, since by then few rows change sides.
ROUND_GAIN = 0.05
# A round takes the rows that are within this many violations of the middle of their group.
REACH = 1.0
# What a round costs beside its steps, counted in rows visited.
ROUND_VISITS = 20_000


def solve_whole(svm: Instance, tol: float, visits: int) -> tuple[Answer, int] | None:
    """Return an answer whose KKT violation is `tol`, and its steps, if so many `visits` will do."""
    allowance.extend()
    K, beta, r, low, high, group = _start(svm)
    steps, groups = 0, max(len(svm.groups), 1)
    while visits > 0:
        rising, falling = np.where(beta < high, r, -np.inf), np.where(beta > low, r, np.inf)
        members = [...] if groups == 1 else svm.groups
        ends = np.array([(falling[each].min(), rising[each].max()) for each in members])
        if not np.isfinite(ends).all():  # A group with every row at one bound has no middle.
            return None
        worst, middle = (ends[:, 1] - ends[:, 0]).max(), ends.sum(axis=1) / 2
        target = tol * (svm.target_size or svm.score_unit(float(-beta @ r)))
        if worst <= target:
            signed = beta[: svm.n]
            offsets = middle if svm.groups else svm.give * svm.sums(signed)
            return Answer(svm.space.combine(signed), offsets, abs(signed)), steps
        own = middle[0] if groups == 1 else middle[group]
        reach = REACH * worst if len(r) > FEW_ROWS else np.inf
        (rows,) = ((rising > own - reach) | (falling < own + reach)).nonzero()
        aim, most = target / 2, visits // len(rows) + 1
        if len(rows) > FEW_ROWS:
            aim = max(aim, min(ROUND_GAIN, worst / target * tol) * worst)
        taken = _round(K, [beta, r, low, high, group], rows, aim, most)
        steps, visits = steps + taken, visits - taken * len(rows) - ROUND_VISITS
    return None


def _start(svm: Instance) -> tuple[Vector, ...]:
    """Return the arguments of `move_pairs`. With no group, a spare row lets one move alone."""
    K, (low, high, ridge), beta = svm.space.shared_gram(), signed_box(svm), np.zeros(svm.n)
    r = svm.y * svm.targets
    if svm.ridge is not None:
        K = K + np.diag(ridge)
    if not svm.groups:
        K, beta, r = (np.pad(each, (0, 1)) for each in (K + svm.give, beta, r))
        low, high = np.append(low, -np.inf), np.append(high, np.inf)
    elif svm.totals.any():
        beta = balanced(svm, beta) * svm.y
        r -= K @ beta
    group = np.zeros(len(r), np.uint8) if svm.group is None else svm.group
    return np.ascontiguousarray(K), beta, r, low, high, group


def _round(K: Vector, state: list[Vector], rows: Vector, tol: float, most: int) -> int:
    """Optimise some rows, bring every gradient up to date, and return the number of steps."""
    if 4 * len(rows) > 3 * len(K):
        return optimise_block(K, *state, tol=tol, most=most)[0]
    beta, r = state[:2]
    own, band = [each[rows] for each in state], K[rows]
    steps = optimise_block(band.take(rows, axis=1), *own, tol=tol, most=most)[0]
    r -= (own[0] - beta[rows]) @ band
    beta[rows] = own[0]
    return steps
