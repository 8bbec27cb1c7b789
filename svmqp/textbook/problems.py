"""A derived dual as a cvxpy problem, and the way from its solution back to the primal's."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from svmqp.textbook.algebra import Atom, Role, Symbol, in_order
from svmqp.textbook.lowering import Lowering
from svmqp.textbook.primal import Restriction
from svmqp.textbook.working import Working


class LiveProblem(cp.Problem):  # type: ignore[misc]
    """A cvxpy problem whose parameters may enter in any way, as a dual's do.

    Its value is the solver's: evaluated afresh, an entropy is infinite at a multiplier of −1e-12.
    While a parameter that it divides by is zero or singular, `stand_in` gives a form in cones.
    """

    stand_in: Callable[[], "LiveProblem | None"] = staticmethod(lambda: None)
    _solved_as: "LiveProblem | None" = None

    @property
    def value(self) -> Any:
        """The optimal value, once the problem is solved."""
        return None if self.solution is None else self.solution.opt_val

    @property
    def solution(self) -> Any:
        """The last solve's result."""
        return super().solution if self._solved_as is None else self._solved_as.solution

    @property
    def status(self) -> Any:
        """The last solve's status."""
        return super().status if self._solved_as is None else self._solved_as.status

    @property
    def solver_stats(self) -> Any:
        """What the solver reported."""
        return super().solver_stats if self._solved_as is None else self._solved_as.solver_stats

    def solve(self, *args: Any, **options: Any) -> Any:
        """Solve as `cvxpy.Problem` does, without its warning if the parameters break DPP."""
        self._solved_as = self.stand_in()
        if self._solved_as is not None:
            return self._solved_as.solve(*args, **options)
        if not options.get("enforce_dpp") and self.parameters() and not self.is_dpp():
            options.setdefault("ignore_dpp", True)
        with np.errstate(all="ignore"):
            return super().solve(*args, **options)


class Lowered:
    """The dual of a `Working` in cvxpy: its `problem`, and the `equations` that remain in it."""

    def __init__(self, working: Working, unknowns: dict[Symbol, cp.Variable] | None = None) -> None:
        self.working, dual = working, working.dual
        names = {c.multiplier: _name(c) for c in working.primal.constraints if c.place is not None}
        self._unknowns = unknowns or {
            s: cp.Variable(s.shape, name=names.get(s, s.name), symmetric=s.symmetric)
            for s in in_order(dual.unknowns)
        }
        self._lower = Lowering(dict(self._unknowns.items()))
        value = self._objective()
        if not self._unknowns:  # With no variable, cvxpy would call no solver.
            value += 0 * cp.Variable(name="unused")
        constraints: list[cp.Constraint] = []
        self.equations: list[cp.Constraint] = []
        self._prices: dict[Symbol, Callable[[], Any] | None] = {}
        for condition in dual.conditions:
            own, self._prices[condition.price] = self._lower.condition(condition)
            constraints += own
            self.equations += own if condition.kind == "zero" else []
        objective = cp.Maximize(value) if working.given.sense > 0 else cp.Minimize(value)
        self.problem = LiveProblem(objective, constraints + self._lower.extra)
        self.problem.stand_in = self._stand_in

    def _objective(self) -> Any:
        """Return the objective. A solver never sees a constant, so one that may cancel is moved."""
        objective, sense = self.working.dual.objective, self.working.given.sense
        kept = [symbol for symbol in self._unknowns if symbol.leaf is not None]
        for symbol in kept:
            self._lower.rescale(symbol, symbol.leaf)
        offset = self._lower(objective.only(Role.DATA))
        self._lower.offset = 0.0 if offset.parameters() else float(offset.value)
        if not kept or self._lower.offset <= 0:
            return self._lower(sense * objective)
        one = cp.Variable(name="one")
        self._lower.extra.append(one == 1)
        return self._lower(sense * objective.only(Role.MULTIPLIER)) + sense * offset * one

    def _stand_in(self) -> LiveProblem | None:
        if all(guard() for guard in self._lower.guards):
            return None
        return Lowered(self.working, self._unknowns).problem

    def multipliers(self) -> dict[Any, Any]:
        """Return the multiplier of each constraint, and of each variable that has attributes."""
        found: dict[Any, list[Any]] = {}
        for c in self.working.given.constraints:
            symbols = [c.multiplier, *([c.partner] if c.partner else [])]
            values = [self._lower(self.working.multiplier(symbol)) for symbol in symbols]
            for row, source in enumerate(c.sources):
                own = [value[row] for value in values] if c.sources[1:] else values
                found.setdefault(source, []).extend(own)
        return {source: _laid_out(source, own) for source, own in found.items()}

    def points(self) -> tuple[dict[cp.Variable, Any], set[cp.Variable]]:
        """Return the primal variables that have a formula, and those whose formula has no price."""
        bound: dict[Atom, Any] = {
            s: _constant(self._lower(s.expr).value, s) for s in self._unknowns
        }
        direct = set(bound)
        for x, point in self.working.dual.known_points().items():
            try:
                for price in point.symbols & self._prices.keys():
                    read = self._prices[price]
                    bound[price] = _constant(read and read(), price)
                with np.errstate(all="ignore"):
                    bound[x] = _constant(Lowering(bound)(point).value, x)
            except (TypeError, ValueError, KeyError, ZeroDivisionError):  # No price, or 0/0.
                continue
            direct |= {x} if all(s in direct or not s.role for s in point.symbols) else set()
        entries: dict[cp.Variable, list[Symbol]] = {}
        for x in self.working.given.variables:
            entries.setdefault(x.leaf, []).append(x)
        whole = {leaf: own for leaf, own in entries.items() if all(x in bound for x in own)}
        values = {
            leaf: np.reshape([bound[x].value for x in own], leaf.shape)
            for leaf, own in whole.items()
        }
        return values, {leaf for leaf, own in whole.items() if direct.issuperset(own)}


def _constant(value: Any, symbol: Symbol) -> cp.Constant:
    array = np.asarray(value.toarray() if hasattr(value, "toarray") else value, dtype=float)
    if not np.isfinite(array).all():
        raise ValueError
    return cp.Constant(array.reshape(symbol.shape))


def _name(constraint: Restriction) -> str:
    letter = "beta" if constraint.kind == "=" else "alpha"
    return str(constraint.sources[0].label or f"{letter}_{constraint.place}")


def _laid_out(source: Any, values: list[Any]) -> Any:
    """Shape multipliers like the constraint's `dual_value`, or like the variable."""
    if isinstance(source, cp.SOC):
        across = source.axis == 0 and values[1].ndim == 2
        values = [values[0], values[1].T if across else values[1]]
        shapes = [arg.shape for arg in source.args]
    else:
        if source.size > 1 and not values[0].shape:  # A vector that was written as scalars.
            step = len(values) // source.size
            values = [cp.hstack(values[k::step]) for k in range(step)]
        shapes = [source.shape] * len(values)
    values = [
        value if value.shape == shape else cp.reshape(value, shape, order="F")
        for value, shape in zip(values, shapes, strict=True)
    ]
    return values if values[1:] else values[0]
