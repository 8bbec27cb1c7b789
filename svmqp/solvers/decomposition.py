"""SMO on blocks of rows.

Each round picks the rows that most violate the KKT conditions, optimises them pair by pair on
their own small Gram matrix, and brings the other rows' gradients up to date in one tiled product.
Rows that sit firmly at a bound are set aside until the end. With no group, a block gets one more
row that has no kernel and no bounds, so that a pair with it moves a single multiplier.
"""

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.balance import balanced
from svmqp.core.instance import Instance
from svmqp.solvers.native import estimated_gap, signed_box
from svmqp.solvers.pairs import optimise_block
from svmqp.solvers.protocol import Settings

BLOCK = 512
# A violation is weighed by a uniform draw to this power, which leaves its size only a small say.
SPREAD = 40.0
# Once this few rows are in play, they form one block (8 MB).
LAST_BLOCK = 1000
# So do this many of a stored Gram matrix, where gathering blocks costs more than longer steps.
STORED_BLOCK = 4000
# A block is left when its violation has fallen to this share of the overall one.
BLOCK_GAIN = 0.1
# float32 serves a rough pass while the scores' error should stay under this share of their unit.
ROUGH_ERROR = 1e-3
# A row at a bound is set aside when it is this share of the violation clear of the violating rows.
SET_ASIDE = 0.2
# A block's steps visit at most so many rows before the clock and Ctrl-C get their turn.
BLOCK_VISITS = 10**8


class Decomposition:
    """The signed multipliers β, the gradient r, and the rows that are still in play."""

    def __init__(self, svm: Instance, alpha: Vector | None = None, *, rough: bool = False) -> None:
        self.svm, self.steps, self.violation = svm, 0, 2.0
        self.low, self.high, self.ridge = signed_box(svm)
        self.group = np.zeros(svm.n, dtype=np.uint8) if svm.group is None else svm.group
        self.beta = balanced(svm, np.zeros(svm.n) if alpha is None else alpha) * svm.y
        error = 1e-7 * np.linalg.norm(svm.costs) / (svm.target_size or 1)
        self._rough = rough and not svm.loss.hard and error < ROUGH_ERROR
        self.active, self._random = np.arange(0), np.random.default_rng(0)
        self.recall()

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return abs(self.beta)

    def unit(self) -> float:
        """Return the unit of a score. Without targets, −β·r is ‖w‖²."""
        return self.svm.target_size or self.svm.score_unit(-self.beta @ self.r)

    def recall(self) -> bool:
        """Bring back the rows that were set aside, with fresh gradients. Tell if there were any."""
        svm, beta = self.svm, self.beta
        if len(self.active) == svm.n:
            return False
        self.active = np.arange(svm.n)
        self.r = svm.y * svm.targets - svm.give * beta.sum() - self.ridge * beta
        self._panel, w = svm.space.panel(self.active, rough=self._rough), svm.space.combine(beta)
        if w.any():
            used = np.flatnonzero(beta)
            self.r -= self._panel.product(used, beta[used]) if self._rough else svm.space.scores(w)
        return True

    def _sides(self) -> tuple[Vector, Vector, Vector, Vector]:
        """Return r where β can rise and where it can fall, and each group's extremes of those."""
        rows = self.active
        beta, r = self.beta[rows], self.r[rows]
        rising = np.where(beta < self.high[rows], r, -np.inf)
        falling = np.where(beta > self.low[rows], r, np.inf)
        members = [each[rows] for each in self.svm.groups] if self.svm.group is not None else [...]
        none = np.inf if self.svm.groups else 0.0
        top = np.array([rising[each].max(initial=-none) for each in members])
        return rising, falling, top, np.array([falling[each].min(initial=none) for each in members])

    def offsets(self) -> Vector:
        """Return the middle of the offsets that the KKT conditions suggest."""
        if not self.svm.groups:
            return np.array([self.svm.give * self.beta.sum()])
        ends = np.array(self._sides()[2:])
        known = np.isfinite(ends)
        return np.asarray(np.where(known, ends, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1))

    def shortfalls(self) -> Vector:
        """Return z. It is stale for rows that were set aside."""
        offsets = self.svm.spread(self.offsets()) if self.svm.groups else 0
        return np.asarray(self.svm.y * (self.r + self.ridge * self.beta - offsets))

    def block_matrix(self, places: Rows) -> Vector:
        """Return the dual's curvature among the rows at these places among the active."""
        svm, K = self.svm, self._panel.matrix(places)
        if svm.ridge is not None:
            K = K + np.diag(svm.ridge[self.active[places]])
        return np.ascontiguousarray(K if svm.groups else np.pad(K + svm.give, (0, 1)))

    def block_state(self, places: Rows) -> list[Vector]:
        """Return β, r, the bounds and the groups of those rows, as `move_pairs` takes them."""
        rows = self.active[places]
        state = [each[rows] for each in (self.beta, self.r, self.low, self.high, self.group)]
        if self.svm.groups:
            return state
        spare = (0, 0, -np.inf, np.inf, 0)
        return [np.insert(each, len(rows), last) for each, last in zip(state, spare, strict=True)]

    def optimise(self, tol: float, most: int, settings: Settings) -> str:
        """Work on the rows in play until their violation is `tol`, and return a status."""
        places, K, moved = np.arange(0), np.empty(0), np.arange(0)
        while True:
            (rising, falling, top, bottom), unit = self._sides(), self.unit()
            worst = max((top - bottom).max(), 0.0)
            self.violation = worst / unit
            if settings.progress:
                settings.progress(estimated_gap(self.svm, self.alpha, self.shortfalls()))
            if not self.violation > tol:
                return "optimal"
            if self.steps >= most or settings.expired:
                return "user_limit"
            # From here on, each row is measured from the middle of its own group.
            own = 0 if self.svm.group is None else self.group[self.active]
            middle, reach = (
                self.offsets() if self.svm.groups else [0.0],
                np.maximum(top - bottom, 0),
            )
            rising, falling = rising - np.take(middle, own), falling - np.take(middle, own)
            reach = np.take(reach / 2 + worst * SET_ASIDE, own)
            keep = (rising > -reach) | (falling < reach)
            if np.count_nonzero(keep) < 0.8 * len(keep) and len(keep) > BLOCK:
                self.active, self._panel = self.active[keep], self._panel.kept(np.flatnonzero(keep))
                places = np.arange(0)
                continue
            if len(places) != len(self.active):
                places = self._choose(rising, falling, moved)
                K = self.block_matrix(places)
            state = self.block_state(places)
            budget = min(most - self.steps, 50 * len(places), BLOCK_VISITS // len(places))
            target = max(tol * unit / 2, BLOCK_GAIN * worst)
            steps, *_, left = optimise_block(K, *state, tol=target, most=budget)
            if left < 0:
                return "unbounded"
            self.steps += max(steps, 1)
            moved = self._update(places, state[0][: len(places)], state[1][: len(places)])

    def _choose(self, rising: Vector, falling: Vector, moved: Rows) -> Rows:
        """Take violating rows on each side, and the free rows that the last round moved."""
        whole = STORED_BLOCK if self._panel.is_stored else LAST_BLOCK
        if len(rising) <= (whole if self.steps or self.beta.any() else BLOCK):
            return np.arange(len(rising))
        # The very worst rows are much alike and few would move, so chance spreads the choice.
        half, chance = BLOCK // 2, self._random.random(len(rising)) ** SPREAD
        chosen, group = np.zeros(len(rising), dtype=bool), self.group[self.active]
        for side in (np.minimum(-rising, 1e200), np.minimum(falling, 1e200)):
            chosen[np.argpartition(np.where(side < 0, side * chance, side), half)[:half]] = True
            for g in range(len(self.svm.no_offsets)):
                chosen[np.where(group == g, side, np.inf).argmin()] = True
        chosen[np.searchsorted(self.active, moved[:half]).clip(max=len(chosen) - 1)] = True
        return np.flatnonzero(chosen)

    def _update(self, places: Rows, beta: Vector, r: Vector) -> Rows:
        """Store a block's result, and return the rows that moved and are free."""
        rows = self.active[places]
        changed = np.flatnonzero(beta != self.beta[rows])
        change = (beta - self.beta[rows])[changed]
        if len(rows) < len(self.active) and len(changed):
            drop = self._panel.product(places[changed], change)
            self.r[self.active] -= drop + self.svm.give * change.sum()
        self.beta[rows], self.r[rows] = beta, r
        rows, beta = rows[changed], beta[changed]
        return rows[(beta > self.low[rows]) & (beta < self.high[rows])]
