"""Test a dual that was derived by hand, by solving it beside its primal on many instances."""

from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.errors import InputError, NotConvexError, require_tolerance
from svmqp.lagrange.convexity import admitted
from svmqp.lagrange.instances import Instance, generated, given, simpler
from svmqp.lagrange.kkt import DEFAULT_TOLERANCE
from svmqp.lagrange.optimum import claimed, confirmed
from svmqp.lagrange.standard import quietly
from svmqp.lagrange.verdict import DualCheck, Trial

Builder = Callable[[Any, Any, Any], cp.Problem]

# Tried in this order, where installed, until one gives an answer that can be confirmed.
SOLVERS = ("clarabel", "piqp", "ecos", "osqp", "scs")
# Each optimum is confirmed to a tolerance this many times finer than the one they are compared
# to, so that the solvers' errors together cannot pass for a difference.
MARGIN = 10
# Simpler instances tried for one counterexample. Each costs two solves and their checks.
MOST_SHRINKS = 60


def check_dual(
    primal: Builder,
    dual: Builder,
    instances: Iterable[Sequence[Any]] | None = None,
    *,
    tol: float = DEFAULT_TOLERANCE,
    solver: str = "auto",
    seed: int = 0,
    time_limit: float = 10.0,
) -> DualCheck:
    """Check that two functions build a primal and its dual.

    A difference counts only once both optima are confirmed by the KKT conditions or by a ray, so
    a solver's failure leaves an instance undecided and is never reported as a wrong dual.

    Parameters
    ----------
    primal, dual
        Functions from (X, y, C) to a `cvxpy.Problem`. A dual with the primal's sense, such as
        "minimise ½αᵀQα − Σα", is understood to be negated.
    instances
        Your own (X, y, C) triples. By default 60 are generated, with labels ±1: ten kinds of data
        at six values of C.
    tol
        The relative difference up to which two optima agree.
    solver
        The one solver to use, or "auto" to try the installed ones in turn.
    seed
        Seeds the generated instances.
    time_limit
        Seconds for each solve, where the solver has such a limit.

    Raises
    ------
    NotConvexError
        If the primal is not convex. A dual that is not convex is a failed check.
    InputError
        If either function raises, or returns something other than a problem.

    Examples
    --------
    >>> def ridge(X, y, C):
    ...     w = cp.Variable(X.shape[1])
    ...     return cp.Problem(cp.Minimize(cp.sum_squares(w) + C * cp.sum_squares(X @ w - y)))
    >>> def ridge_dual(X, y, C):
    ...     a = cp.Variable(len(y))
    ...     value = 2 * y @ a - cp.sum_squares(X.T @ a) - cp.sum_squares(a) / C
    ...     return cp.Problem(cp.Maximize(value))
    >>> check_dual(ridge, ridge_dual, [([[1.0], [3.0]], [1.0, -1.0], 2.0)])
    The dual agrees on 1 instance.
    That is evidence, not a proof.
    """
    require_tolerance(tol)
    if not time_limit > 0:
        raise InputError(f"time_limit is in seconds and must be positive, not {time_limit!r}.")
    if not (callable(primal) and callable(dual)):
        raise InputError("primal and dual must be functions from (X, y, C) to a cvxpy.Problem.")
    pair = _Pair(primal, dual, _solvers(solver), tol, time_limit)
    trials = []
    for instance in generated(seed) if instances is None else given(instances):
        trials.append(pair.compare(instance))
        if trials[-1].outcome == "not convex":
            return DualCheck(tuple(trials), trials[-1])
        if trials[-1].outcome == "differs":
            return DualCheck(tuple(trials), pair.shrink(trials[-1]))
    return DualCheck(tuple(trials), None)


@dataclass(frozen=True)
class _Pair:
    primal: Builder
    dual: Builder
    solvers: Sequence[str]
    tol: float
    time_limit: float

    def compare(self, instance: Instance) -> Trial:
        """Solve both on one instance. Two solves that agree need no confirming."""
        primal = _build(self.primal, "primal", instance)
        try:
            dual = _build(self.dual, "dual", instance)
        except NotConvexError as error:
            return Trial(instance, "not convex", reason=str(error))
        sign = 1 if isinstance(primal.objective, cp.Minimize) else -1
        negated = isinstance(dual.objective, cp.Minimize) == (sign == 1)
        trial, flip = Trial(instance, "agrees", sign=sign, negated=negated), -1 if negated else 1
        p, d = (claimed(problem, self.solvers[0], self.time_limit) for problem in (primal, dual))
        if np.isinf(p) and p == flip * d:
            return replace(trial, outcome="uninformative", primal=p, dual=p)
        if abs(p - flip * d) < self.tol * abs(p) and abs(p) > self.tol:
            return replace(trial, primal=p, dual=flip * d)
        optima = []
        for form, problem in (("primal", primal), ("dual", dual)):
            found = confirmed(problem, self.solvers, self.tol / MARGIN, self.time_limit)
            if isinstance(found, str):
                return replace(trial, outcome="undecided", reason=f"the {form}: {found}")
            optima.append(found)
        trial = replace(trial, primal=optima[0].value, dual=flip * optima[1].value)
        return _judged(trial, max(optimum.scale for optimum in optima), self.tol)

    def shrink(self, trial: Trial) -> Trial:
        """Simplify a counterexample for as long as it differs in the same way."""
        candidates = simpler(trial.instance)
        for _ in range(MOST_SHRINKS):
            candidate = next(candidates, None)
            if candidate is None:
                break
            try:
                attempt = self.compare(candidate)
            except InputError:  # The functions need not accept data that was never promised them.
                continue
            if attempt.outcome == "differs" and _kind(attempt) == _kind(trial):
                trial, candidates = attempt, simpler(candidate)
        return trial


def _judged(trial: Trial, scale: float, tol: float) -> Trial:
    """Compare two confirmed optima, whose objectives have terms of size `scale`."""
    p, d = trial.primal, trial.dual
    if np.isinf(p) and np.isinf(d):
        if not trial.overshoots:
            return replace(trial, outcome="uninformative")
        return replace(trial, outcome="undecided", reason="each is unbounded or infeasible")
    larger, difference = max(abs(p), abs(d)), abs(p - d)
    if np.isinf(larger) or difference > tol * max(larger, scale):
        return replace(trial, outcome="differs")
    if larger <= tol * scale:
        return replace(trial, outcome="uninformative")
    if difference <= np.sqrt(tol) * larger:  # The terms nearly cancel, but half the digits remain.
        return trial
    reason = f"{p:.9g} and {d:.9g} differ by less than their terms of size {scale:.2g} can resolve"
    return replace(trial, outcome="undecided", reason=reason)


def _kind(trial: Trial) -> tuple[bool, ...]:
    return trial.overshoots, bool(np.isfinite(trial.primal)), bool(np.isfinite(trial.dual))


def _build(builder: Builder, form: str, instance: Instance) -> cp.Problem:
    """Call the user's function on its own copy of the data, which it is free to change."""
    try:
        problem = builder(*deepcopy(tuple(instance)))
    except Exception as error:
        raise InputError(
            f"The {form} function raised {type(error).__name__} on the case {instance}: {error}. "
            "If it needs data of a special kind, pass instances=[(X, y, C), ...]."
        ) from error
    try:
        with quietly():
            return admitted(problem)
    except InputError as error:
        raise type(error)(f"The {form}, on the case {instance}: {error}") from error


def _solvers(solver: str) -> list[str]:
    installed = [name.lower() for name in cp.installed_solvers()]
    if solver == "auto":
        return [name for name in SOLVERS if name in installed]
    if not isinstance(solver, str) or solver.lower() not in installed:
        raise InputError(f"No solver {solver!r} is installed. Use auto, {', '.join(installed)}.")
    return [solver.lower()]
