"""What to try and in what order, and every tuned number with its reason.

Nothing here can make a verdict wrong: it only chooses which answers get proposed to the checker.
Each choice depends on the problem and on what earlier tries returned, and never on the clock or on
what the process did before.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from svmqp.core.instance import Answer, Form, Instance
from svmqp.core.problem import Problem
from svmqp.core.unrounded import reaches_long
from svmqp.solvers import sweeps
from svmqp.solvers.newton import LARGEST_KERNEL_FACTOR
from svmqp.solvers.protocol import Claim, Solver, traits_of
from svmqp.solvers.registry import find_solver, is_installed

if TYPE_CHECKING:
    from svmqp.pipeline.attempt import Attempt
    from svmqp.pipeline.job import Job, Task
    from svmqp.transforms.reduction import Reduction

# ---- Which solver

# Default `verify` gives both forms to cvxpy up to this many rows, counted after screening.
ALWAYS_CVXPY_ROWS = 1000
# Otherwise cvxpy's solvers go first while rows × rank², about the cost of an iteration, is under
# this, and are not tried at all past the second figure, or past that many entries.
QUICK_FOR_CVXPY = 6.4e7
TOO_SLOW_FOR_CVXPY = 1e10
MOST_CVXPY_ENTRIES = 3e6
# Under a kernel SMO beats Newton's method from this many rows, unless it crawls. So it gets this
# many steps a row, where Newton can take over.
SMO_ROWS = 100
SMO_STEPS_PER_ROW = 100
# Where only the polished answer is wanted, SMO on a screened kernel problem stops at this.
SHOWS_ITS_FACE = 1e-5
# A solver whose answer would not do is asked again for this accuracy.
TIGHTER = 1e-11
# In place of polish, it goes on until float64 should prove the scores, but not into its rounding.
GOING_ON_GAP = 2e-8
TIGHTEST = 1e-13
# Sweeps go to this violation, or under a squared loss until the gap times ‖x‖² is about this.
SWEPT = 1e-10
SWEPT_GAP = 1e-7
# Newton's method gets a kernel's features in place of its matrix if they are this much fewer.
LOW_RANK = 2
# A cvxpy solver first gets rows as they are if their length, and C, are within this factor of 1.
TAME = 2**15
# Two answers of one solver are the same if they are closer than this share of their error.
SAME_ANSWER = 0.1
# Up to this many points, the Gram matrix is stored for the solver and polish (128 MB).
STORED_ROWS = 4000
# BLAS starts no threads under the first size, and profits from them over the second.
FEWEST_THREADED_ENTRIES = 5000
LONG_PASS_ENTRIES = 10**7
# A second choice of scale brings a typical C down to this, and leaves the rest to the features.
MODERATE_COST = 10.0

# ---- The shortcut

# It takes up to this many rows of the record, and runs SMO to this violation in place of polish.
SHORTCUT_ROWS = 1000
SHORTCUT_TOLERANCE = 1e-12
# It gives up after visiting so many rows: about the time of Newton's method, if that is cheap.
LINEAR_VISITS = 2_000_000
KERNEL_VISITS = 20_000_000
# Newton's method is quicker on linear rows past this C·radius², or this many without an equality.
STIFFEST = 1e4
MOST_SINGLE_ROWS = 300

# ---- Screening

# It pays from this many rows: for cvxpy's solvers, for the native ones, and under a kernel.
SCREEN_FOR_CVXPY = 600
SCREEN_FOR_NATIVE = 3000
SCREEN_KERNEL = 1000
# Past this many columns, it is no cheaper than Newton's method itself.
NARROW = 600
# Its rounds end here, or at the second number if the answers are too poor to polish.
MOST_ROUNDS = 30
MOST_ROUGH_ROUNDS = 3
# The first small problem has at least this many rows of each sign, if there are so many.
FEWEST_ROWS = 3
# A plane that ran off gets a band of this many times the rows.
WIDENING = 3
# Stand-ins are two for each column, and pay once they replace this many.
STAND_IN_ROWS = 10
# So many rows cost a solver next to nothing, and are added to every count that goes by columns.
SPARE_ROWS = 100
# From this many rows, the guess keeps only its plane, and earlier rounds keep no answers.
LEAN_ROWS = 200_000
# Under a kernel, more points than this near the margin are not given a Gram matrix (200 MB).
MOST_STORED_ROWS = 5000

# ---- Screening's first guess. Scores and widths are in the unit of a score.

# Each sample has this many times fewer rows than the next, down to so many rows for each column.
SAMPLE_RATIO = 8
SAMPLE_ROWS_PER_COLUMN = 12
FEWEST_SAMPLE_ROWS = 500
# A class with under half this share of the rows gets this share of a sample.
RARE_SHARE = 0.25
# The hinge is rounded off over |z| < h. Each round cuts h by this, from the first to the last.
CUT = 4.0
WIDEST, NARROWEST = 1.5, 1e-4
# Rows within this many h of the margin take part in a round.
BAND = 4.0
# That is halved if it would copy more than a sample's share of the rows, and so many entries.
LARGEST_BAND = 2**21
# But h must be this narrow, or cutting it would move the plane out of such a band.
HALVED_WIDTH = 0.1
# Rows within this many h go to the solver, and the rounds end when 1 h holds so many per column.
KEPT = 2.0
ROWS_PER_COLUMN = 8
# A round ends when a step moves a typical score by less than this many h.
SETTLED = 0.5
# With more rows than this, later rounds keep to the first round's band, and make no full passes.
MANY_ROWS = 10_000
# Wider than this, most rows enter Newton's matrix, which only a sample can afford.
WIDEST_FOR_ALL_ROWS = 0.5
# A band with a larger share of the rows is not worth copying.
BAND_SHARE = 1 / 3
# It will do if the rows that left their side are, in all, this share of h for each row within h.
STRAYING = 0.02
# A sample stops when h holds this many times the rows that its own statistical error moves.
NOISES = 4
# Rows are tied on the margin if a cut keeps this share of them, once h is so narrow. A tube's
# rows crowd its edges for longer without being tied.
TIED_SHARE = 0.6
TIED_WIDTH, TIED_IN_A_TUBE = 0.05, 1e-3
# By Newton's method: its KKT violation, and the band that is kept with and without a cap on α.
NEWTON_TOLERANCE = 1e-3
CAPPED_BAND, UNCAPPED_BAND = 1e-2, 3e-3
# If SMO stopped early, the band is this many times its violation.
VIOLATIONS_IN_BAND = 3
# Under a kernel: SMO's KKT violation, and the band that is kept.
KERNEL_TOLERANCE = 4e-3
KERNEL_BAND = 1e-2

# ---- Polish

# It may correct the side of this many rows, plus a tenth of the rows, up to the cap.
BASE_CORRECTIONS = 50
MOST_CORRECTIONS = 300
# Relative to its own scale, α is at a bound if within the first of these, or within the second
# when the row's score agrees.
CERTAINLY_BOUND = 1e-8
POSSIBLY_BOUND = 1e-2
# With no multipliers to go by, a row whose |z| is under this is taken to lie on the margin.
ON_MARGIN = 1e-4
# More free rows than this are too many to factor.
MOST_FREE_ROWS = 5000
# Polish costs the cube of the number of free rows. In that unit, this is a step of SMO.
STEP_COST = 5e5
# On wide sparse rows, more free rows than this take longer to factor than to iterate on.
FEWEST_DEAR_ROWS = 300
# An interval of b that is narrower than this is rounding noise, and has no midpoint worth taking.
WIDE_INTERVAL = 1e-9

# ---- Higher precision

# Up to this many entries, holding everything in rationals takes only milliseconds.
SMALL_ENTRIES = 3000
# The relative error in w and the scores that svmqp aims for, where it is cheap to do so.
SHARP = 1e-5
# A refined point will do when it is this close to the optimum, relative to ‖w‖ and in scores.
CLOSE = 1e-7
# Rows this close to the margin are held one by one when condensing, for so many rounds.
NEAR = 1e-4
MOST_CONDENSINGS = 6
# Refinement gains ten digits or more a round, so one that needs more rounds is going nowhere.
MOST_REFINEMENTS = 10
# The most rows that get rational vectors, and the most kernel values of 30 digits (half a minute).
MOST_LONG_ROWS = 200_000
MOST_LONG_VALUES = 2e8
# The largest problems held wholly in rationals: entries of X, rows under a kernel, and rows of a
# given Gram matrix that float64 does hold.
MOST_ENTRIES = 500_000
MOST_KERNEL_ROWS = 2000
MOST_GRAM_ROWS = 500
# Exact answers also have numbers whose length grows with the rank.
MOST_EXACT_RANK = 200
MOST_EXACT_KERNEL_ROWS = 1000
# Outside exact mode, the active-set method gets this much of its work in rationals: some minutes.
RATIONAL_WORK = 5e9


class Units(Enum):
    """The units in which a solver gets its problem."""

    GIVEN = "as they are"
    SCALED = "rows about 1 long"
    MODERATE = "a moderate C"


class Route(Enum):
    """A way to higher precision."""

    CONDENSED = "the rows near the margin in long numbers"
    LONG = "all rows in long numbers"
    RATIONAL = "everything in rationals"


@dataclass(frozen=True, eq=False)
class Plan:
    """One run of one solver. With no `solver`, it is the last resort of higher precision.

    `reduction` is the screened problem, in its `round`, and `start` is an answer to the whole.
    """

    solver: Solver | None
    form: Form
    reduction: "Reduction | None" = None
    round: int = 1
    units: Units = Units.GIVEN
    tol: float | None = None
    options: dict[str, Any] = field(default_factory=dict)
    start: Answer | None = None
    in_place_of_polish: bool = False
    only_to_test_the_form: bool = False

    @property
    def name(self) -> str:
        """The solver's name in reports."""
        return self.solver.name if self.solver else "last resort"


def plans(job: "Job", task: "Task", tried: Sequence["Attempt"]) -> Iterator[Plan]:
    """Yield what to try next. The loop appends each outcome to `tried` before it asks again."""
    if task.solver is not None:
        form = task.form or task.solver.forms[-1]
        first = Plan(task.solver, form, tol=job.asked_tol, options=dict(job.options))
        by_passes = traits_of(task.solver).native and (form == "primal" or sweeps.suits(job.svm))
        if job.raw:
            yield first
        elif job.screens(screening_pays(job.svm, native=by_passes)):
            yield from _with_one_solver(job, replace(first, reduction=job.screen.reduction), tried)
        else:
            yield from _with_one_solver(job, first, tried)
        return
    for first in _first_plans(job, task):
        assert first.solver is not None
        if task.compare and traits_of(first.solver).native and _has_settled(tried):
            break  # The built problem has another optimum, which no native agreement may hide.
        yield from _with_one_solver(job, first, tried)
        last = tried[-1]
        if last.ok or job.expired or not job.problem.convexity.tested:
            break
        if not last.claim.method and job.separability_is_hidden():
            return
        if last.solved_but_for_rounding and not is_small(job.svm):
            break  # Another solver would meet the same rounding.
    final = bool(tried) and tried[-1].is_final(crossed=task.compare)
    if not (final or (tried and job.expired) or not job.problem.convexity.tested):
        yield Plan(None, task.form or "dual")


def _with_one_solver(job: "Job", plan: Plan, tried: Sequence["Attempt"]) -> Iterator[Plan]:
    """Widen the screen while rows are misplaced. Ask again while the answer will not do."""
    assert plan.solver is not None
    traits, start, svm = traits_of(plan.solver), len(tried), job.given(plan)
    tighter = min(TIGHTER, job.tol / 100, (plan.tol or 1) / 100)
    variants = [(plan.units, plan.tol), (plan.units, tighter)]
    if not (traits.native or traits.gram or plan.only_to_test_the_form):
        scaled = [(Units.SCALED, plan.tol), (Units.SCALED, tighter)]
        scaled += [(Units.MODERATE, plan.tol), (Units.MODERATE, tighter)]
        variants = scaled if traits.needs_scaling or not _is_tame(svm) else variants + scaled
    for units, tol in variants:
        last = tried[-1] if len(tried) > start else None
        if last is not None and tol == tighter and not last.could_do_better:
            continue
        if last is not None and (plan.units, units) == (Units.GIVEN, Units.SCALED) and traits.cvxpy:
            yield from _testing_the_form(job, plan, tried)
            if _has_settled(tried[start:]):
                return
        own = last.own if last is not None and traits.native else plan.start
        plan = replace(plan, units=units, tol=tol, start=own)
        yield plan
        while not job.expired and (following := _unfinished(job, tried[-1], tighter)):
            yield following
            plan = replace(plan, reduction=following.reduction, round=following.round)
        last = tried[-1]
        if last.ok or job.expired or last.is_refused or last.solved_but_for_rounding:
            return
        if traits.native and (last.own is None or last.claim.stopped_short):
            return
        if units is Units.GIVEN and _has_settled(tried[start:]):
            return  # Other units could only hide that the built problem has another optimum.


def _testing_the_form(job: "Job", plan: Plan, tried: Sequence["Attempt"]) -> Iterator[Plan]:
    """Before scaling can hide a slip, see whether Clarabel finds one. It gets no credit."""
    if not any(each.plan.name == "clarabel" for each in tried):
        test = Plan(find_solver("clarabel"), plan.form, plan.reduction, only_to_test_the_form=True)
        yield from _with_one_solver(job, test, tried)


def _unfinished(job: "Job", last: "Attempt", tighter: float) -> Plan | None:
    """Return the run that carries on from an answer that was not yet worth certifying."""
    plan = last.plan
    if last.goes_on:
        assert last.own is not None
        # The bound on the scores is about the root of the violation times this.
        weight = last.own.alpha.sum() * job.svm.space.radius**2 / (job.svm.target_size or math.inf)
        tol = min(tighter, max(GOING_ON_GAP / (weight or 1), TIGHTEST))
        return replace(plan, tol=tol, start=last.own, in_place_of_polish=True)
    if last.misplaced is None:
        return None
    wider = job.screen.widened(plan.reduction, *last.misplaced)
    return replace(plan, reduction=wider, round=plan.round + 1)


def has_another_round(plan: Plan, *, polished: bool) -> bool:
    """Tell whether misplaced rows are to be added, and the small problem solved again."""
    return plan.round < MOST_ROUNDS if polished else plan.round <= MOST_ROUGH_ROUNDS


def _has_settled(tried: Sequence["Attempt"]) -> bool:
    """Tell whether a solver, asked twice, converged both times on the same wrong answer."""
    return any(
        (first.plan.solver, first.plan.units) == (second.plan.solver, second.plan.units)
        and all(each.claim.status.startswith("optimal") for each in (first, second))
        and second.repeats(first, SAME_ANSWER)
        for first, second in pairwise(each for each in tried if each.certificate is not None)
    )


def _first_plans(job: "Job", task: "Task") -> Iterator[Plan]:
    """Yield each solver's first run. The screen is made only when its turn comes."""
    svm, form = job.svm, task.form
    swept = form != "primal" and not job.screening and sweeps.suits(svm)
    if swept and not task.textbook:
        yield _by_sweeps(job)
    pays = screening_pays(svm, native=not task.compare and form != "dual")
    reduction = job.screen.reduction if job.screens(pays) else None
    target = reduction.small if reduction else svm
    if swept and task.textbook and target.stated().n > ALWAYS_CVXPY_ROWS:
        yield _by_sweeps(job)
    start = job.screen.guess.answer if reduction and not task.compare else None
    solvers = _solvers(target, task, screened=reduction is not None)
    factorable = not svm.space.linear and target.stated().n <= LARGEST_KERNEL_FACTOR
    crawled = factorable and reduction is not None and job.screen.guess.crawled
    if crawled and not task.compare:
        solvers.sort(key=lambda each: each[1] != (form or "primal"))
    for name, own_form in solvers:
        options, units = {}, Units.GIVEN
        if name == "newton" and factorable and target.n >= SMO_ROWS:
            rank = job.given(Plan(None, own_form, reduction)).stated().X.shape[1]
            units = Units.SCALED if LOW_RANK * rank <= target.n else units
        if name == "smo" and target.n <= LARGEST_KERNEL_FACTOR:
            steps = SMO_STEPS_PER_ROW + sweeps.MOST_VISITS * sweeps.suits(target)
            options = {"max_iter": steps * target.n}
        yield Plan(
            find_solver(name),
            own_form,
            reduction,
            units=units,
            tol=SHOWS_ITS_FACE if name == "smo" and start and not svm.space.linear else None,
            options=options,
            start=None if crawled else start,
        )


def _by_sweeps(job: "Job") -> Plan:
    """Wide rows leave too many free rows to factor, so one run goes all the way."""
    svm, tol = job.svm, min(SWEPT, job.tol / 100)
    if svm.loss.ridged:  # The gap is then the square of the violation.
        tol = min(job.tol, math.sqrt(SWEPT_GAP / svm.costs.sum()) / (svm.space.radius or 1))
    options = {"max_iter": sweeps.MOST_VISITS * svm.n}
    return Plan(find_solver("smo"), "dual", tol=tol, options=options, in_place_of_polish=True)


def _solvers(svm: Instance, task: "Task", *, screened: bool) -> list[tuple[str, Form]]:
    """List the solvers to try on `svm`. A solver of the other form comes last."""
    form, rows = task.form, svm.stated().n
    work = rows * min(rows, svm.space.width) ** 2
    general = ["clarabel", *(["piqp"] if is_installed("piqp") else [])]
    always = task.textbook and rows <= ALWAYS_CVXPY_ROWS
    if (work > TOO_SLOW_FOR_CVXPY or svm.space.entries > MOST_CVXPY_ENTRIES) and not always:
        general = []
    cvxpy: list[tuple[str, Form]] = [(name, form or "primal") for name in general]
    native: list[tuple[str, Form]] = [("newton", "primal"), ("smo", "dual")]
    if not svm.space.linear and (screened or rows >= SMO_ROWS):
        native.reverse()
    elif not task.compare and (work <= QUICK_FOR_CVXPY or rows > 10 * svm.space.width):
        native.pop()
    own = [pair for pair in native if form in (None, pair[1])]
    others = [pair for pair in native if pair not in own]
    if task.compare and not task.textbook:
        return own
    quick = always or (
        work <= QUICK_FOR_CVXPY and svm.space.linear and (task.textbook or form == "dual")
    )
    if not svm.space.linear and not task.compare and rows >= SMO_ROWS:
        cvxpy = []  # They would solve the same equations as Newton's method, only more slowly.
    return (cvxpy + own if quick else own + cvxpy) + others[-1:]


def _is_tame(svm: Instance) -> bool:
    """Scaling can hide a slip in a form, such as a penalised b, so it waits until it is needed."""
    space = svm.space
    compact = space.width <= 2 * svm.n or (space.is_sparse and space.width <= 20 * svm.n)
    sizes = space.radius, svm.target_size or 1, float(svm.costs.min())
    return compact and all(1 / TAME <= size <= TAME for size in sizes)


def screening_pays(svm: Instance, *, native: bool) -> bool:
    """Tell whether to screen before handing `svm` to a solver."""
    rows = svm.stated().n
    if not svm.space.linear:
        return svm.n > SCREEN_KERNEL
    if not native:
        return rows > SCREEN_FOR_CVXPY
    return not svm.loss.ridged and svm.space.width <= NARROW and svm.n > SCREEN_FOR_NATIVE


def guessing_steps(svm: Instance) -> int:
    """Return SMO's steps for a first guess: many more, if Newton's method could not take over."""
    return SMO_STEPS_PER_ROW * svm.n * (1 if svm.n <= LARGEST_KERNEL_FACTOR else 20)


def shortcut_visits(problem: Problem) -> int:
    """Return the work that the shortcut may do, which is none if it is not to be tried."""
    rows = len(problem.rows) * (1 + problem.kind.tube)
    in_memory = not hasattr(problem.X, "dask") and not problem.is_rounded
    if rows > SHORTCUT_ROWS or problem.row_loss.hard or not in_memory:
        return 0
    if problem.kernel.name != "linear":
        return KERNEL_VISITS
    stated = problem.statement
    stiff = stated.costs.max() * stated.points.centred().radius ** 2 > STIFFEST
    return 0 if stiff or (stated.give is not None and rows > MOST_SINGLE_ROWS) else LINEAR_VISITS


def prefers_one_thread(svm: Instance) -> bool:
    """Threads cost BLAS more than they give, except on long passes and large factors."""
    most = LONG_PASS_ENTRIES if svm.space.linear else math.inf
    return FEWEST_THREADED_ENTRIES < svm.space.entries < most


def going_on_pays(svm: Instance, plan: Plan, claim: Claim, own: Answer) -> bool:
    """Tell whether a native solver would finish sooner than polish could factor the free rows."""
    assert plan.solver is not None
    traits = traits_of(plan.solver)
    inside = own.alpha.all() and not traits.on_bounds  # An interior point leaves no α at zero.
    if not traits.native or inside or claim.status != "optimal" or plan.in_place_of_polish:
        return False
    size = min(int(np.count_nonzero(svm.is_free(own.alpha))), svm.space.width)
    if sweeps.suits(svm):
        return size > FEWEST_DEAR_ROWS
    return traits.on_bounds and STEP_COST * (claim.iterations or 0) < size**3


def is_small(svm: Instance) -> bool:
    """Tell whether higher precision would take only milliseconds."""
    return svm.stated().n * svm.space.width <= SMALL_ENTRIES


def fits_in_rationals(problem: Problem) -> bool:
    """Tell whether the whole problem can be held in rationals."""
    n = len(problem.rows)
    if problem.kernel.is_stored:
        return n <= MOST_KERNEL_ROWS
    small = n * problem.d <= MOST_ENTRIES and not hasattr(problem.X, "dask")
    return small and (problem.kernel.name == "linear" or n <= MOST_KERNEL_ROWS)


def routes(problem: Problem, *, exact: bool, long: bool) -> list[Route]:
    """List the ways to higher precision, cheapest first. A `long` answer needs all rows in it."""
    svm, rational = problem.instance, [Route.RATIONAL] * fits_in_rationals(problem)
    if exact or not reaches_long(problem) or (rational and is_small(svm)):
        return rational
    if problem.kernel.is_stored and len(problem.rows) > MOST_GRAM_ROWS:
        rational = []
    values = svm.space.entries if svm.space.linear else svm.space.width**2
    whole = svm.n <= MOST_LONG_ROWS and values <= MOST_LONG_VALUES / (10 if svm.space.linear else 1)
    condensed = not (long or problem.convexity.conditional)
    return [Route.CONDENSED] * condensed + [Route.LONG] * whole + rational
