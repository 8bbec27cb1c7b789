"""`dualize`: the textbook's dual of a continuous convex problem, or else its conic dual."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp

from svmqp.errors import InputError
from svmqp.lagrange.arrays import Array, stacked
from svmqp.lagrange.conic import ConicDual
from svmqp.lagrange.convexity import admitted, describe
from svmqp.lagrange.recovery import completed
from svmqp.render import Block, Displayable, Heading, Table, counted, quoted, say
from svmqp.textbook.algebra import UnreachedError
from svmqp.textbook.printing import shown
from svmqp.textbook.problems import Lowered
from svmqp.textbook.relations import constraint_line, inline
from svmqp.textbook.steps import dual_problem
from svmqp.textbook.working import Working, work

# A longer table of multipliers would bury the summary above it.
MOST_LISTED = 20


@dataclass(frozen=True, repr=False, eq=False)
class Dualization(Displayable):
    """A dual problem, and the way between it and its primal.

    Attributes
    ----------
    problem
        The dual. It maximises if the primal minimises, and minimises if the primal maximises.
    fallback
        None for a textbook's dual. For a conic dual, what the textbook's rules did not reach.

    Examples
    --------
    >>> x = cp.Variable(name="x")
    >>> floor = x >= 1
    >>> dual = dualize(cp.Problem(cp.Minimize(x**2), [floor]))
    >>> _ = dual.problem.solve(solver="CLARABEL")
    >>> print(f"{dual.multiplier(floor).value:.3f} {dual.recover()[x]:.3f}")
    2.000 1.000
    """

    problem: cp.Problem
    fallback: str | None
    _primal: cp.Problem = field(repr=False)
    _made: Lowered | ConicDual = field(repr=False)

    @cached_property
    def multipliers(self) -> dict[cp.Constraint, Any]:
        """For each constraint, its multiplier, laid out and signed like its `dual_value`.

        That is a variable of `problem`, or an expression in them if it was eliminated. A cone with
        several arguments has a list.
        """
        return {key: value for key, value in self._all.items() if isinstance(key, cp.Constraint)}

    @cached_property
    def stationarity(self) -> cp.Constraint | None:
        """The equations that ∂L/∂x = 0 leaves in the dual, as one constraint, if there are any."""
        equations = self._made.equations
        if len(equations) < 2:
            return equations[0] if equations else None
        return cp.constraints.Zero(stacked(equation.expr for equation in equations))

    @cached_property
    def _all(self) -> dict[Any, Any]:
        return self._made.multipliers()

    def multiplier(self, constraint: cp.Constraint | cp.Variable) -> Any:
        """Return the multiplier of a constraint, or of a variable's attribute such as `nonneg`.

        A variable with a lower and an upper bound has a list of two.
        """
        if isinstance(constraint, cp.Constraint | cp.Variable) and constraint in self._all:
            return self._all[constraint]
        if isinstance(constraint, cp.Variable):
            raise InputError(
                f"The variable {constraint.name()} has no multiplier here. It has one only for a "
                "sign, bounds or semidefiniteness, and not in a conic dual. Use a constraint."
            )
        raise InputError(
            "That constraint has no multiplier here. Pass the very object that is in the "
            "primal's .constraints; it must be neither empty nor a quadrature approximation."
        )

    def recover(self) -> dict[cp.Variable, Array]:
        """Return each primal variable's optimal value, once `problem` is solved.

        The variables themselves are left alone. Those that the multipliers do not determine cost
        one more solve.
        """
        if self.problem.status not in cp.settings.SOLUTION_PRESENT:
            raise InputError(
                f"The dual has no solution to read (its status is {self.problem.status}). "
                "Call .problem.solve() first; an infeasible or unbounded dual has none."
            )
        if isinstance(self._made, ConicDual):
            return self._made.point()
        return completed(self._primal, *self._made.points(), self.problem.value)

    def blocks(self) -> list[Block]:
        """Return the dual, its size, and the names of the multipliers."""
        size = counted(sum(variable.size for variable in self.problem.variables()), "unknown")
        if isinstance(self._made, ConicDual):
            head: list[Block] = [
                f"The rules do not reach {self.fallback}, so this is the conic dual."
            ]
            rows = self._conic_rows()
        else:
            head, rows = [*dual_problem(self._made.working)], self._rows(self._made.working)
        rest = len(rows) - MOST_LISTED
        return [
            Heading(f"Lagrange dual, in {size}"),
            *head,
            *([Table(("primal", "multiplier", "in cvxpy"), rows[:MOST_LISTED])] if rows else []),
            *([f"… and {rest:,} more in .multipliers."] if rest > 0 else []),
        ]

    def _conic_rows(self) -> list[tuple[Any, ...]]:
        listed = enumerate(self._primal.constraints)
        return [(describe(c, k), "z", _names(self._all[c])) for k, c in listed if c in self._all]

    def _rows(self, working: Working) -> list[tuple[Any, ...]]:
        rows = []
        for c in working.given.constraints:
            source, more = c.sources[0], len(c.sources) - 1
            label = f" ({quoted(source.label)[1:-1]})" if source.label else ""
            place = "attribute" if c.place is None else f"constraint {c.place}{label}"
            place += f" and {more:,} like it" if more else ""
            title = say("{}: {}", place, inline(constraint_line(c)))
            value = shown(working.multiplier(c.multiplier))
            rows.append((title, value, _names(self._all[source])))
        return rows


def dualize(problem: cp.Problem) -> Dualization:
    """Return the Lagrange dual of a continuous convex problem, as `derive` shows it.

    Parameters
    ----------
    problem
        Any DCP problem without integer variables. Its parameters are the dual's too. It is left as
        it was, and need not have been solved.

    Returns
    -------
    Dual
        Its `problem` has the primal's optimal value whenever strong duality holds.

    Raises
    ------
    NotConvexError
        For integer variables, a breach of the DCP rules, or an indefinite `quad_form`.
    InputError
        For NaN in the data, or a conic dual's parameter without a value.

    Examples
    --------
    >>> x = cp.Variable(2, nonneg=True)
    >>> primal = cp.Problem(cp.Maximize(3 * x[0] + 2 * x[1]), [cp.sum(x) <= 4, x[0] <= 1])
    >>> print(f"{dualize(primal).problem.solve(solver='CLARABEL'):.4f}")
    9.0000
    """
    try:
        lowered = worked(problem)
    except UnreachedError as cause:
        conic = ConicDual(problem)
        return Dualization(conic.problem, str(cause), problem, conic)
    return Dualization(lowered.problem, None, problem, lowered)


def worked(problem: cp.Problem, *, first: int = 0) -> Lowered:
    """Return the textbook's dual with its derivation, after refusing a problem that is not convex.

    Raises `UnreachedError` where only the conic dual applies.
    """
    parameters = problem.parameters() if isinstance(problem, cp.Problem) else []
    unset = any(p.sparse_idx is None and p.value is None for p in parameters)
    if not unset or problem.is_mixed_integer():
        admitted(problem)
    if parameters and not problem.is_dcp():
        if unset:
            raise InputError(
                "A parameter has no value, and cvxpy's DCP rules do not show the problem convex "
                "for all values. Declare signs, as in Parameter(nonneg=True), or set the values."
            )
        raise UnreachedError("parameters for some values of which the problem may not be convex")
    for form in _fixed_quad_forms(problem) if unset else ():
        admitted(cp.Problem(cp.Minimize(form) if form.is_convex() else cp.Maximize(form)))
    lowered = Lowered(work(problem, first=first))
    if not lowered.problem.is_dcp():
        raise UnreachedError("a form of this dual that cvxpy accepts as convex")
    return lowered


def _fixed_quad_forms(problem: cp.Problem) -> list[cp.Expression]:
    """Return a form for each constant matrix whose curvature cvxpy may have taken on trust."""
    found, stack = [], [problem.objective, *problem.constraints]
    while stack:
        node = stack.pop()
        stack += [arg for arg in node.args if isinstance(arg, cp.atoms.atom.Atom)]
        if type(node).__name__ == "QuadForm" and not (P := node.args[1]).parameters():
            found += [] if P.variables() else [node.copy([cp.Variable(P.shape[0]), P])]
    return found


def _names(multiplier: Any) -> str:
    expressions = multiplier if isinstance(multiplier, list) else [multiplier]
    return ", ".join(v.name() for expression in expressions for v in expression.variables())
