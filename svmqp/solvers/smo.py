"""A native solver for the dual: sequential minimal optimisation on blocks of rows.

Each round picks the rows that most violate the KKT conditions, optimises them pair by pair on
their own small Gram matrix, and brings the other rows' gradients up to date in one tiled product.
Rows that sit firmly at a bound are set aside until the end.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from svmqp.core.arithmetic import Rows, Vector
from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.kernel_space import GramSpace, KernelSpace
from svmqp.core.problem import SVMProblem
from svmqp.core.tiles import Tiles
from svmqp.solvers import sweeps
from svmqp.solvers.compiling import allowance
from svmqp.solvers.native import DEFAULT_TOLERANCE, estimated_gap, most_iterations, signed_box
from svmqp.solvers.pairs import move_pairs, optimise_block
from svmqp.solvers.protocol import Claim, Settings

BLOCK = 512
# A violation is weighed by a uniform draw to this power, which leaves its size only a small say.
SPREAD = 40.0
# Once this few rows are in play, they form one block (8 MB).
LAST_BLOCK = 1000
# So do this many of a stored Gram matrix, where gathering blocks costs more than longer steps.
STORED_BLOCK = 4000
# A block is left when its violation has fallen to this share of the overall one.
BLOCK_GAIN = 0.1
# The most entries of X that are prepared once for the tiles: 256 MB.
PREPARED_ENTRIES = 2**25
# float32 serves a rough pass while the scores' error should stay under this.
ROUGH_ERROR = 1e-3
STEPS_PER_ROW = 2000
# A row at a bound is set aside when it is this share of the violation clear of the violating rows.
SET_ASIDE = 0.2


@dataclass(frozen=True, eq=False)
class Step:
    """SMO's state after moving the pair of input rows `i` and `j`.

    `w` is Σ αᵢyᵢxᵢ, or the coefficients αᵢyᵢ under a kernel. `violation` is 0 at the optimum.
    """

    i: int
    j: int
    alpha: Vector
    w: Vector
    b: float
    violation: float


@dataclass(frozen=True)
class SmoSolver:
    """Solves the dual, for any kernel. Its one option is `max_iter`."""

    name: str = "smo"
    forms: tuple[Form, ...] = ("dual",)

    def solve(self, svm: Instance, form: Form, settings: Settings) -> Claim:
        """Solve the dual of `svm`."""
        most = most_iterations(settings, self.name, STEPS_PER_ROW * (svm.n + 100))
        tol = settings.tol or DEFAULT_TOLERANCE
        alpha, visits = None if settings.start is None else settings.start.alpha, 0
        if svm.n <= BLOCK:
            allowance.extend()
        if sweeps.suits(svm):
            alpha, visits = sweeps.by_sweeps(svm, tol / 4, most, settings)
        run = Decomposition(svm, alpha)
        run.steps = visits
        status = run.optimise(tol, most, settings)
        while status == "optimal" and run.recall():
            status = run.optimise(tol, most, settings)
        if status == "unbounded":
            return Claim(status, iterations=run.steps)
        return Claim(status, b=run.intercept(), alpha=run.alpha, iterations=run.steps)


def smo_steps(problem: SVMProblem, *, tol: float = 1e-9) -> Iterator[Step]:
    """Yield SMO's state after each pair, from α = 0. It never ends if there is no optimum.

    >>> for step in smo_steps(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])):
    ...     print(step.i, step.j, step.alpha, step.b)
    0 2 [0.25 0.   0.25] -2.0
    """
    problem.convexity.require()
    svm = problem.instance.with_space(problem.instance.space.centred())
    run = Decomposition(svm)
    K = run.block_matrix(run.active)
    while True:
        steps, i, j, violation = move_pairs(K, run.beta, run.r, run.low, run.high, tol, 1)
        if not steps:
            return
        w = svm.space.combine(run.beta.copy())
        b = Answer(w, run.intercept(), run.alpha).moved_back(svm.space.origin).b
        w = w if svm.space.linear else problem.spread(w)
        i, j = problem.rows[[i, j]].tolist()
        yield Step(i, j, problem.spread(run.alpha), w, float(b), float(violation))


class Decomposition:
    """The signed multipliers β, the gradient r, and the rows that are still in play."""

    def __init__(self, svm: Instance, alpha: Vector | None = None, *, rough: bool = False) -> None:
        self.svm, self.steps, self.violation = svm, 0, 2.0
        self.low, self.high, self.ridge = signed_box(svm)
        self.beta = np.zeros(svm.n) if alpha is None else self._feasible(alpha)
        self._tiles = _tiles(svm, rough)
        self.active, self._random = np.arange(0), np.random.default_rng(0)
        self.recall()

    @property
    def alpha(self) -> Vector:
        """The multipliers."""
        return abs(self.beta)

    def _feasible(self, alpha: Vector) -> Vector:
        beta = np.clip(alpha * self.svm.y, self.low, self.high)
        total = beta.sum()
        heavier = beta * total > 0
        if abs(total) > 1e-9 * abs(beta).sum():
            beta[heavier] *= 1 - total / beta[heavier].sum()
        return np.asarray(beta)

    def recall(self) -> bool:
        """Bring back the rows that were set aside, with fresh gradients. Tell if there were any."""
        svm, space = self.svm, self.svm.space
        if len(self.active) == svm.n:
            return False
        self.active = np.arange(svm.n)
        self.r = svm.y - space.scores(space.combine(self.beta)) - self.ridge * self.beta
        if self._tiles is not None:
            assert isinstance(space, KernelSpace)
            self._left = self._tiles.left(space.points.fetch(slice(None)))
        return True

    def _sides(self) -> tuple[Vector, Vector]:
        """Return r where β can rise, and r where it can fall, for the rows in play."""
        rows = self.active
        beta, r = self.beta[rows], self.r[rows]
        rising = np.where(beta < self.high[rows], r, -np.inf)
        return rising, np.where(beta > self.low[rows], r, np.inf)

    def intercept(self) -> float:
        """Return the middle of the values of b that the KKT conditions suggest."""
        rising, falling = self._sides()
        ends = np.array([rising.max(), falling.min()])
        return float(ends[np.isfinite(ends)].mean())

    def shortfalls(self) -> Vector:
        """Return z. It is stale for rows that were set aside."""
        return np.asarray(self.svm.y * (self.r + self.ridge * self.beta - self.intercept()))

    def block_matrix(self, places: Rows) -> Vector:
        """Return the Gram matrix, with the ridge, of the rows at these places among the active."""
        rows, space = self.active[places], self.svm.space
        if isinstance(space, GramSpace) and len(rows) == space.n and not self.ridge[0]:
            return np.ascontiguousarray(space.K)
        if self._tiles is None:
            K = space.gram(rows, rows)
        else:
            K = self._tiles.matrix(self._left[places], self._tiles.right(self._left[places]))
        K.flat[:: len(K) + 1] += self.ridge[rows]
        return np.ascontiguousarray(K)

    def optimise(self, tol: float, most: int, settings: Settings) -> str:
        """Work on the rows in play until their violation is `tol`, and return a status."""
        places, K, moved = np.arange(0), np.empty(0), np.arange(0)
        while True:
            rising, falling = self._sides()
            top, bottom = rising.max(), falling.min()
            self.violation = max(top - bottom, 0.0)
            if settings.progress:
                settings.progress(estimated_gap(self.svm, self.alpha, self.shortfalls()))
            if not top - bottom > tol:
                return "optimal"
            if self.steps >= most or settings.expired:
                return "user_limit"
            keep = (rising > bottom - (top - bottom) * SET_ASIDE) | (
                falling < top + (top - bottom) * SET_ASIDE
            )
            if np.count_nonzero(keep) < 0.8 * len(keep) and len(keep) > BLOCK:
                self._set_aside(keep)
                places = np.arange(0)
                continue
            if len(places) != len(self.active):
                places = self._choose(rising, falling, moved)
                K = self.block_matrix(places)
            rows = self.active[places]
            beta, r = self.beta[rows], self.r[rows]
            budget = min(most - self.steps, 50 * len(rows))
            target = max(tol / 2, BLOCK_GAIN * (top - bottom))
            steps, *_, left = optimise_block(
                K, beta, r, self.low[rows], self.high[rows], target, budget
            )
            if left < 0:
                return "unbounded"
            self.steps += max(steps, 1)
            moved = self._update(places, beta, r)

    def _set_aside(self, keep: Vector) -> None:
        self.active = self.active[keep]
        if self._tiles is not None:
            self._left = self._left[np.flatnonzero(keep)]

    def _choose(self, rising: Vector, falling: Vector, moved: Rows) -> Rows:
        """Take violating rows on each side, and the free rows that the last round moved."""
        whole = STORED_BLOCK if isinstance(self.svm.space, GramSpace) else LAST_BLOCK
        if len(rising) <= (whole if self.steps or self.beta.any() else BLOCK):
            return np.arange(len(rising))
        # The very worst rows are much alike and few would move, so chance spreads the choice.
        half, middle = BLOCK // 2, (rising.max() + falling.min()) / 2
        chance = self._random.random(len(rising)) ** SPREAD
        sides = (np.minimum(middle - rising, 1e9), np.minimum(falling - middle, 1e9))
        chosen = np.zeros(len(rising), dtype=bool)
        for side in sides:
            chosen[np.argpartition(np.where(side < 0, side * chance, side), half)[:half]] = True
            chosen[side.argmin()] = True
        chosen[np.searchsorted(self.active, moved[:half]).clip(max=len(chosen) - 1)] = True
        return np.flatnonzero(chosen)

    def _update(self, places: Rows, beta: Vector, r: Vector) -> Rows:
        """Store a block's result, and return the rows that moved and are free."""
        rows, space = self.active[places], self.svm.space
        changed = np.flatnonzero(beta != self.beta[rows])
        change = (beta - self.beta[rows])[changed]
        if len(rows) < len(self.active):
            if self._tiles is not None:
                right = self._tiles.right(self._left[places[changed]])
                drop = self._tiles.product(self._left.__getitem__, len(self.active), right, change)
            elif isinstance(space, GramSpace):
                drop = (change @ space.K[rows[changed]])[self.active]
            else:
                drop = space.scores(space.combine_rows(rows[changed], change))[self.active]
            self.r[self.active] -= drop
        self.beta[rows], self.r[rows] = beta, r
        rows, beta = rows[changed], beta[changed]
        return rows[(beta > self.low[rows]) & (beta < self.high[rows])]


def _tiles(svm: Instance, rough: bool) -> Tiles | None:
    """Return how to evaluate the kernel on rows that are prepared once, if they fit the budget."""
    space = svm.space
    if not isinstance(space, KernelSpace) or space.n <= BLOCK:
        return None
    if space.points.entries > PREPARED_ENTRIES:
        return None
    single = rough and svm.penalty != "hard" and 1e-7 * np.linalg.norm(svm.costs) < ROUGH_ERROR
    expanded = space.tiles.origin is not None
    return Tiles(space.kernel, space.tiles.origin, np.float32 if single and expanded else float)
