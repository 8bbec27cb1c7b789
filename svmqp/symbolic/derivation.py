"""`derive`: the dual of a machine or of any convex cvxpy problem, worked out step by step."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import cvxpy as cp
import sympy as sp

import svmqp
from svmqp.core.kernels import NAMES
from svmqp.core.problem import Problem, choose
from svmqp.errors import InputError, NotSeparableError, TooLargeError
from svmqp.lagrange.pages import numbered, pages
from svmqp.render import Document, Step
from svmqp.symbolic import narration
from svmqp.symbolic.answer import ExactValues, checked, checked_ray
from svmqp.symbolic.machine import SymbolicMachine
from svmqp.symbolic.svm import RowNotation, opened, rational, with_numbers
from svmqp.symbolic.typesetting import say
from svmqp.textbook.machines import MACHINES, Variant

# A dual with numbers has a term for each pair of rows, and more than this is not readable.
MOST_ROWS = 20
MOST_FEATURES = 10
# The power of the slacks under each loss, and the losses and intercepts that each machine has.
POWERS: dict[str, Literal[0, 1, 2]] = {"hard": 0, "hinge": 1, "squared_hinge": 2}
POWERS |= {"epsilon_insensitive": 1, "squared_epsilon_insensitive": 2}
LOSSES = {"svm": tuple(POWERS)[:3], "svr": tuple(POWERS)[1:]}
INTERCEPTS = ("free", "none", "penalised")


@dataclass(frozen=True)
class ExactAnswer:
    """The optimum of a derivation with numbers, in SymPy rationals.

    `alpha` and `xi` have an entry for each input row, and `w` is None under a kernel. `b` is
    the midpoint of `b_interval`. `exact` is false if the kernel's values had to be rounded.
    A regression has `alpha_star` and `xi_star` too, and a ν-machine has `rho` or `epsilon`.

    Examples
    --------
    >>> derive(svmqp.SVMProblem([[1], [-1]], [1, -1], C=0.25)).answer.b_interval
    (-1/2, 1/2)
    """

    w: tuple[sp.Rational, ...] | None
    b: sp.Rational
    b_interval: tuple[sp.Rational, sp.Rational]
    alpha: tuple[sp.Rational, ...]
    xi: tuple[sp.Rational, ...]
    objective: sp.Rational
    exact: bool
    alpha_star: tuple[sp.Rational, ...] | None = None
    xi_star: tuple[sp.Rational, ...] | None = None
    rho: sp.Rational | None = None
    epsilon: sp.Rational | None = None


@dataclass(frozen=True, repr=False)
class Derivation(Document):
    """The steps from a machine's primal to its dual. See `text`, `latex` and `markdown`.

    Attributes
    ----------
    steps
        The numbered steps, each with a `title`.
    lagrangian, stationarity
        L, and its derivative in each primal variable.
    alpha
        The dual's variables: a symbol for each row of positive weight, or the one αᵢ. In
        regression the α* follow the α.
    dual_objective, dual_constraints
        The dual, which is maximised.
    answer
        The optimum. It is None in general notation, and if no hard margin exists.
    ray
        If no hard margin exists, multipliers along whose multiples the dual is unbounded.

    Examples
    --------
    >>> derive(loss="hinge").dual_constraints
    (alpha[i] >= 0, alpha[i] <= C, Eq(Sum(alpha[i]*y[i], (i, 1, n)), 0))
    """

    steps: tuple[Step, ...]
    lagrangian: sp.Expr
    stationarity: dict[sp.Expr, sp.Expr]
    alpha: tuple[sp.Expr, ...]
    dual_objective: sp.Expr
    dual_constraints: tuple[sp.Rel, ...]
    answer: ExactAnswer | None = None
    ray: tuple[sp.Rational, ...] | None = None

    def blocks(self) -> Sequence[Step]:
        """Return the steps."""
        return self.steps


def derive(
    problem: Problem | cp.Problem | None = None,
    *,
    machine: str | None = None,
    loss: str | None = None,
    kernel: str | None = None,
    intercept: str | None = None,
    numbers: bool | None = None,
    first_row: int = 0,
) -> Any:
    """Derive a dual from its primal, step by step.

    Parameters
    ----------
    problem
        A machine's problem, or any convex cvxpy problem. Without one, the derivation is a
        machine's in general notation.
    machine, loss, kernel, intercept
        Only without a problem, and named as a problem has them. The defaults are "svm", "hinge",
        "linear" and "free". The loss "hard" asks for a hard margin, and any other kernel's name for
        the form with K(xᵢ, xⱼ).
    numbers
        Whether to work with a machine's numbers, down to the exact answer. By default that is
        done for up to 20 rows, with up to 10 features if the kernel is linear. A float is read
        as the decimal that it prints as.
    first_row
        0 or 1: the number of the first row, or of a cvxpy problem's first entry and constraint.

    Returns
    -------
    Derivation or Pages
        The latter for a cvxpy problem. Both have `steps`, `text`, `latex` and `markdown`.

    Examples
    --------
    >>> derivation = derive(svmqp.SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> derivation.answer.w, derivation.answer.b, derivation.answer.alpha
    ((1/2, 1/2), -2, (1/4, 0, 1/4))
    """
    if first_row not in (0, 1):
        raise InputError(f"Rows count from 0 or from 1, so first_row cannot be {first_row!r}.")
    if numbers and not isinstance(problem, Problem):
        raise InputError("A derivation with numbers needs a problem such as an SVMProblem.")
    if problem is None:
        linear = choose("linear" if kernel is None else kernel, "kernel", NAMES) == "linear"
        return _in_general(_named(machine, loss, intercept), linear)
    if not isinstance(problem, Problem | cp.Problem):
        raise InputError(
            "Pass a problem such as an SVMProblem, a cvxpy.Problem, or only keywords, as in "
            'derive(loss="hinge"). For a result of build_primal or build_dual, pass its .problem.'
        )
    if any(option is not None for option in (machine, loss, kernel, intercept)):
        raise InputError(
            "The problem has its own machine, loss, kernel and intercept. Set them there."
        )
    if isinstance(problem, cp.Problem):
        return pages(problem, int(first_row))
    return _of_problem(problem, numbers, int(first_row))


def _named(machine: str | None, loss: str | None, intercept: str | None) -> Variant:
    machine = choose("svm" if machine is None else machine, "machine", MACHINES)
    loss = choose("hinge" if loss is None else loss, "loss", LOSSES.get(machine, ("hinge",)))
    intercepts = INTERCEPTS if machine in LOSSES else INTERCEPTS[:1]
    spelled = "free" if intercept is None else str(intercept).lower().replace("ized", "ised")
    return Variant(machine, POWERS[loss], choose(spelled, "intercept", intercepts))


def _of_problem(problem: Problem, numbers: bool | None, first_row: int) -> Derivation:
    problem.convexity.require()
    linear = problem.kernel.name == "linear"
    weighted = problem.sample_weight is not None or any(v != 1 for v in problem.class_weight)
    scaled = problem.intercept_scaling != 1
    variant = Variant(problem.machine, POWERS[problem.penalty], problem.intercept, weighted, scaled)
    small = len(problem.rows) <= MOST_ROWS and not (linear and problem.d > MOST_FEATURES)
    if small and numbers in (None, True):
        machine = SymbolicMachine(replace(variant, weighted=True), with_numbers(problem, first_row))
        return _with_numbers(problem, machine, first_row)
    limit = f"Numbers are shown for up to {MOST_ROWS} rows and {MOST_FEATURES} features"
    if numbers:
        raise TooLargeError(
            f"{limit}, not {len(problem.rows):,} × {problem.d:,}. Take fewer rows or columns."
        )
    note = f"{limit}, so this is in general notation." if numbers is None else ""
    return _in_general(variant, linear, note)


def _in_general(variant: Variant, linear: bool, note: str = "") -> Derivation:
    machine = SymbolicMachine(variant, RowNotation(kernel=not linear))
    first, *steps = narration.common_steps(machine, 1)
    if note:
        first = replace(first, items=[say(note), *first.items])
    return _derivation(machine, [first, *steps, narration.general_recovery(machine)])


def _with_numbers(problem: Problem, machine: SymbolicMachine, first_row: int) -> Derivation:
    steps = narration.common_steps(machine, first_row)
    try:
        alpha = svmqp.solve(problem, exact=True).alpha[..., problem.rows].ravel()
    except NotSeparableError as error:
        weights = dict(zip(error.witness.rows.tolist(), error.witness.weights, strict=True))
        ray = checked_ray(machine, [rational(weights.get(row, 0)) for row in problem.rows.tolist()])
        derivation = _derivation(machine, [*steps, narration.unbounded_ending(machine, ray)])
        return replace(derivation, ray=_by_row(problem, list(ray.values())))
    solved = checked(machine, [rational(value) for value in alpha])
    steps += narration.numeric_ending(machine, solved)
    return replace(_derivation(machine, steps), answer=_answer(problem, machine, solved))


def _derivation(machine: SymbolicMachine, steps: list[Step]) -> Derivation:
    return Derivation(
        steps=numbered(steps),
        lagrangian=opened(sp.Add(*machine.objective_terms(), *machine.constraint_terms())),
        stationarity={step.variable: opened(step.slope) for step in machine.stationary},
        alpha=tuple(machine.alpha),
        dual_objective=opened(machine.dual_objective),
        dual_constraints=tuple(machine.dual_constraints),
    )


def _answer(problem: Problem, machine: SymbolicMachine, solved: ExactValues) -> ExactAnswer:
    def of(name: str) -> list[sp.Rational]:
        return [solved.values[symbol] for symbol in machine.variable(name)]

    alpha, tube = [solved.values[symbol] for symbol in machine.alpha], machine.variant.tube
    b = machine.intercept.xreplace(solved.values)
    ends = [{offset: end} for offset, pair in solved.intervals.items() for end in pair][:2]
    low, high = sorted(machine.intercept.xreplace(end) for end in ends) or (b, b)
    return ExactAnswer(
        w=None if machine.notation.kernel else tuple(of("w")),
        b=b,
        b_interval=(low, high),
        alpha=_by_row(problem, alpha),
        xi=_by_row(problem, of("xi")),
        objective=solved.objective,
        exact=not machine.notation.rounded,
        alpha_star=_by_row(problem, alpha[len(problem.rows) :]) if tube else None,
        xi_star=_by_row(problem, of("xi*")) if tube else None,
        rho=next(iter(of("rho")), None),
        epsilon=next(iter(of("epsilon")), None),
    )


def _by_row(problem: Problem, values: list[sp.Rational]) -> tuple[sp.Rational, ...]:
    counted = dict(zip(problem.rows.tolist(), values, strict=False))
    return tuple(counted.get(row, sp.S.Zero) for row in range(problem.n))
