"""`verify` for a cvxpy problem: solve it and its dual apart, and prove bounds on the optimum."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import cvxpy as cp

from svmqp.check.condition import Condition
from svmqp.check.conic.comparison import compared
from svmqp.check.conic.verdict import ConicCertificate, answered, renamed, timed_out
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import rationals, to_float
from svmqp.errors import InputError, NotConvexError, require_tolerance
from svmqp.lagrange.model import UserModel
from svmqp.lagrange.result import ModelVerification, OwnAnswer
from svmqp.lagrange.running import Clock, Returned, attempts, first_accuracy, solvers_named
from svmqp.lagrange.standard import quietly
from svmqp.solvers.backend import Run


def verify_model(
    problem: cp.Problem,
    solver: str | Sequence[str] = "auto",
    *,
    dual: cp.Problem | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    options: Mapping[str, Any] | None = None,
) -> ModelVerification:
    """Do the work of `svmqp.verify` for a cvxpy problem.

    >>> x = cp.Variable(name="x")
    >>> result = verify_model(cp.Problem(cp.Minimize(x**2), [x >= 3]), ("clarabel", "osqp"))
    >>> result.ok, result.certificate.lower <= 9 <= result.certificate.upper
    (True, True)
    """
    tol, clock = DEFAULT_TOLERANCE if tol is None else tol, Clock(time_limit)
    require_tolerance(tol)
    names = _pair(solver, options)
    with quietly():
        primal = UserModel(problem, tol, clock)
        written = None if dual is None else _written_dual(dual, tol, clock)
        sides = (
            Side("primal", primal, False, names[0], dict(options or {}), clock),
            Side("dual", written or primal, written is None, names[1], dict(options or {}), clock),
        )
        for side in sides:
            side.model.prover.offer(side.found, side.solver, of_dual=side.derived)
        conditions, differs = requirements(primal, written)
        if all(conditions):
            conditions += [each for side in sides for each in side.settle()]
        if clock.is_out and not (
            all(conditions) or differs or primal.enclosure.bounds.has_no_optimum
        ):
            conditions.insert(0, timed_out(time_limit))
    bounds, enclosure = primal.enclosure.stated, primal.enclosure
    certificate = ConicCertificate(
        tuple(conditions), bounds.lower, bounds.upper, bounds.gap, enclosure.relative_gap
    )
    return ModelVerification(sides[0].answer, sides[1].answer, certificate, primal, written)


def requirements(primal: UserModel, dual: UserModel | None) -> tuple[list[Condition], bool]:
    """Return the requirements on the proofs, and whether two optima are proved to differ.

    A dual with the primal's sense, such as "minimise ½αᵀQα − Σα", is understood to be negated.
    """
    if dual is None:
        return primal.conditions("the problem"), False
    own, other = primal.conditions("the primal"), dual.conditions("your dual")
    return compared(primal.enclosure, dual.enclosure, own, other, primal.tol)


class Side:
    """One form with its solvers. It is solved at once, and again if its answer is not near.

    `runs` lists every call of a solver.
    """

    def __init__(
        self,
        form: str,
        model: UserModel,
        derived: bool,
        solvers: list[str],
        options: dict[str, Any],
        clock: Clock,
    ) -> None:
        self.form, self.model, self.derived, self.clock = form, model, derived, clock
        self.runs: list[Run] = []
        self.program = model.prover.dual_program if derived else model.form.program
        self._answers = self._ask(solvers, options)
        self.solver, self.found = next(self._answers)
        self.solves = 1

    @property
    def answer(self) -> OwnAnswer:
        """The answer that was kept."""
        value, sign = math.nan, self.model.form.sign * (-1 if self.derived else 1)
        if self.found.u is not None:
            value = sign * to_float(self.program.objective(rationals(self.found.u)))
        return OwnAnswer(self.solver, self.found.status, value, self.solves)

    def settle(self) -> list[Condition]:
        """Keep the first answer that is near the proved optimum, or else the nearest."""
        conditions = self._judged(self.solver, self.found)
        while not all(conditions) and (answer := next(self._answers, None)) is not None:
            self.solves += 1
            if _worst(again := self._judged(*answer)) < _worst(conditions):
                conditions, (self.solver, self.found) = again, answer
        return conditions

    def _ask(self, solvers: list[str], options: dict[str, Any]) -> Iterator[tuple[str, Returned]]:
        accuracy = first_accuracy(self.model.tol)
        for solver in solvers:
            for found in attempts(
                self.program, solver, accuracy, self.clock, options=options, log=self.runs
            ):
                yield solver, found

    def _judged(self, solver: str, found: Returned) -> list[Condition]:
        model, prefix = self.model, f"{solver}'s {self.form}"
        if found.u is None:
            return [answered(solver, self.form, found.status)]
        return renamed(
            model.enclosure.nearness(self.program, found.u, model.groups, model.tol), prefix
        )


def _worst(conditions: list[Condition]) -> float:
    return max(each.residual for each in conditions)


def _written_dual(dual: cp.Problem, tol: float, clock: Clock) -> UserModel:
    try:
        return UserModel(dual, tol, clock)
    except NotConvexError as error:
        raise NotConvexError(f"In dual=: {error} A Lagrange dual is always convex.") from error
    except InputError as error:
        raise type(error)(f"In dual=: {error}") from error


def _pair(solver: str | Sequence[str], options: Mapping[str, Any] | None) -> list[list[str]]:
    given = solver.split(",") if isinstance(solver, str) else solver
    if not (isinstance(given, Sequence) and len(given) in (1, 2)):
        raise InputError(
            f"Name one cvxpy solver, or one for each of the two forms, not {solver!r}."
        )
    pair = [solvers_named(given[0]), solvers_named(given[-1])]
    if options and any(len(names) > 1 for names in pair):
        raise InputError("options are a solver's own settings, so name the solver.")
    return pair
