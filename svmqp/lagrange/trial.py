"""Test a dual that was derived by hand, by solving it beside its primal on many instances."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.check.conic.comparison import Standard, consistency, standard_of
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.clock import require_time_limit
from svmqp.errors import InputError, NotConvexError, require_tolerance
from svmqp.lagrange.instances import TrialInput, generated, given, parameter_values, simpler
from svmqp.lagrange.model import UserModel
from svmqp.lagrange.prover import estimate
from svmqp.lagrange.running import Clock, solvers_named
from svmqp.lagrange.standard import quietly
from svmqp.lagrange.verdict import DualCheck, DualTrial
from svmqp.lagrange.verification import requirements

Builder = Callable[..., cp.Problem]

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
    time_limit: float | None = None,
    parameters: Mapping[str, Any] | None = None,
    real_targets: bool = True,
) -> DualCheck:
    """Check that two functions build a primal and its dual.

    Both optima are enclosed as by `verify`. A difference counts only once it is proved, so a
    solver's failure leaves an instance undecided and is never reported as a wrong dual.

    Parameters
    ----------
    primal, dual
        Functions from (X, y, C), and any further parameters such as ε or ν, to a `cvxpy.Problem`.
        A dual with the primal's sense, such as "minimise ½αᵀQα − Σα", is understood to be negated.
    instances
        Your own (X, y, C, …) tuples. By default they are generated: ten kinds of data with labels
        ±1 and two with real targets, at seven values of C.
    tol
        The relative difference up to which two optima agree.
    solver
        The one solver to use, or "auto" to try the installed ones in turn.
    seed
        Seeds the generated instances.
    time_limit
        Seconds for each instance.
    parameters
        Values to try, by name, such as `{"epsilon": [0.1, 0.5]}`.
    real_targets
        Whether to try real targets too, if the primal takes them.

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
    >>> check_dual(ridge, ridge_dual, [([[1.0], [3.0]], [1.0, -1.0], 2.0)]).ok
    True
    """
    require_tolerance(tol)
    require_time_limit(time_limit)
    if not (callable(primal) and callable(dual)):
        raise InputError("primal and dual must be functions from (X, y, C) to a cvxpy.Problem.")
    if parameters and instances is not None:
        raise InputError("Pass parameters or instances, not both: an instance has its own values.")
    pair = _Pair(primal, dual, () if solver == "auto" else solvers_named(solver), tol, time_limit)
    if instances is None:
        cases = generated(seed, parameter_values(primal, parameters or {}))
        real = real_targets and pair.takes(cases[-1])
        cases = [case for case in cases if real or not case.real_targets]
    else:
        cases = given(instances, primal)
    trials = []
    for instance in cases:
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
    time_limit: float | None

    def takes(self, instance: TrialInput) -> bool:
        """Tell whether both accept real targets, and the primal reads more than their signs."""
        clock, y = Clock(), instance.y - instance.y.mean()
        try:
            self._build("dual", instance, clock)
            first, second = (
                self._build("primal", replace(instance, y=k * y), clock).form for k in (1, 2)
            )
            self._build("primal", instance, clock)
        except InputError:
            return False
        parts = ([f.P.data, f.q, f.A.data, f.b] for f in (first, second))
        return not all(map(np.array_equal, *parts))

    def compare(self, instance: TrialInput) -> DualTrial:
        """Enclose both optima on one instance."""
        clock = Clock(self.time_limit)
        primal = self._build("primal", instance, clock)
        try:
            dual = self._build("dual", instance, clock)
        except NotConvexError as error:
            return DualTrial(instance, "not convex", reason=str(error))
        with quietly():
            first, second = self._standard(primal), self._standard(dual)
            conditions, differs = requirements(primal, dual)
        sign, outcome = primal.form.sign, consistency(first, second, differs, self.tol)
        trial = DualTrial(instance, outcome, sign * first.value, -sign * second.value, sign)
        trial = replace(trial, negated=dual.form.sign == sign, proved=differs or all(conditions))
        if outcome != "undecided":
            return trial
        failed = next(each for each in conditions if not each.ok)
        values = f"{trial.primal:.9g} and {trial.dual:.9g}, not confirmed"
        return replace(trial, reason=f"{values}: {failed.note or failed.failure()}")

    def shrink(self, trial: DualTrial) -> DualTrial:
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

    def _standard(self, model: UserModel) -> Standard:
        program, clock = model.form.program, model.prover.clock
        guess = partial(estimate, program, self.tol, clock, self.solvers)
        return standard_of(program, model.enclosure, guess, self.tol)

    def _build(self, form: str, instance: TrialInput, clock: Clock) -> UserModel:
        try:
            problem = instance.passed_to(self.primal if form == "primal" else self.dual)
        except Exception as error:
            raise InputError(
                f"The {form} function raised {type(error).__name__} on the case {instance}: "
                f"{error}. If it needs data of a special kind, pass instances=[(X, y, C), ...]."
            ) from error
        try:
            return UserModel(problem, self.tol, clock, solvers=self.solvers)
        except InputError as error:
            raise type(error)(f"The {form}, on the case {instance}: {error}") from error


def _kind(trial: DualTrial) -> tuple[bool, ...]:
    return trial.overshoots, bool(np.isfinite(trial.primal)), bool(np.isfinite(trial.dual))
