"""`derive`: the SVM's dual, worked out step by step by SymPy."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy as sp

from svmqp.core.kernels import NAMES
from svmqp.core.machines import SVMProblem
from svmqp.core.problem import choose
from svmqp.display import Document, Step
from svmqp.errors import InputError, TooLargeError
from svmqp.symbolic import narration
from svmqp.symbolic.answer import Solved, rising_ray, solve
from svmqp.symbolic.elimination import Dual, dual_of
from svmqp.symbolic.svm import Primal, b, general_primal, numeric_primal
from svmqp.symbolic.typesetting import say

# A dual with numbers has a term for each pair of rows, and more than this is not readable.
MOST_ROWS = 20
MOST_FEATURES = 10
LOSSES = ("hard", "hinge", "squared_hinge")


@dataclass(frozen=True)
class ExactAnswer:
    """The optimum of a derivation with numbers, in SymPy rationals.

    `alpha` and `xi` have an entry for each input row, and `w` is None under a kernel. `b` is
    the midpoint of `b_interval`. `exact` is false if the kernel's values had to be rounded.

    Examples
    --------
    >>> derive(SVMProblem([[1], [-1]], [1, -1], C=0.25)).answer.b_interval
    (-1/2, 1/2)
    """

    w: tuple[sp.Rational, ...] | None
    b: sp.Rational
    b_interval: tuple[sp.Rational, sp.Rational]
    alpha: tuple[sp.Rational, ...]
    xi: tuple[sp.Rational, ...]
    objective: sp.Rational
    exact: bool


@dataclass(frozen=True, repr=False)
class Derivation(Document):
    """The steps from an SVM's primal to its dual. See `text`, `latex` and `markdown`.

    Attributes
    ----------
    steps
        The numbered steps, each with a `title`.
    lagrangian, stationarity
        L, and its derivative in each primal variable.
    alpha
        The dual's variables: a symbol for each row of positive weight, or the one αᵢ.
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
    problem: SVMProblem | None = None,
    *,
    loss: str | None = None,
    kernel: str | None = None,
    numbers: bool | None = None,
) -> Derivation:
    """Derive an SVM's dual from its primal, in general notation or with its numbers.

    Parameters
    ----------
    problem
        The SVM. Without one, the derivation is in general notation.
    loss, kernel
        Only without a problem: "hard", "hinge" (the default) or "squared_hinge", and "linear"
        (the default) or any other kernel's name for the form with K(xᵢ, xⱼ).
    numbers
        Whether to work with the problem's numbers, down to the exact answer. By default that is
        done for up to 20 rows, with up to 10 features if the kernel is linear. A float is read
        as the decimal that it prints as.

    Examples
    --------
    >>> derivation = derive(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    >>> derivation.answer.w, derivation.answer.b, derivation.answer.alpha
    ((1/2, 1/2), -2, (1/4, 0, 1/4))
    """
    if problem is None:
        if numbers:
            raise InputError("A derivation with numbers needs a problem.")
        return _in_general(_named_primal(loss, kernel))
    if not isinstance(problem, SVMProblem):
        raise InputError('Pass an SVMProblem, or only keywords, as in derive(loss="hinge").')
    if loss is not None or kernel is not None:
        raise InputError("The problem has its own loss and kernel. Set them in SVMProblem.")
    problem.convexity.require()
    linear = problem.kernel.name == "linear"
    small = len(problem.rows) <= MOST_ROWS and not (linear and problem.d > MOST_FEATURES)
    if small and numbers in (None, True):
        return _with_numbers(problem)
    limit = f"Numbers are shown for up to {MOST_ROWS} rows and {MOST_FEATURES} features"
    if numbers:
        raise TooLargeError(
            f"{limit}, not {len(problem.rows):,} × {problem.d:,}. Take fewer rows or columns."
        )
    weighted = problem.sample_weight is not None or any(v != 1 for v in problem.class_weight)
    primal = general_primal(problem.penalty, kernel=not linear, weighted=weighted)
    return _in_general(
        primal, f"{limit}, so this is in general notation." if numbers is None else ""
    )


def _named_primal(loss: str | None, kernel: str | None) -> Primal:
    loss, kernel = "hinge" if loss is None else loss, "linear" if kernel is None else kernel
    loss, kernel = choose(loss, "loss", LOSSES), choose(kernel, "kernel", NAMES)
    return general_primal(loss, kernel=kernel != "linear", weighted=False)


def _in_general(primal: Primal, note: str = "") -> Derivation:
    dual = dual_of(primal)
    first, *steps = narration.common_steps(primal, dual)
    if note:
        first = replace(first, items=[say(note), *first.items])
    return _derivation(primal, dual, [first, *steps, narration.general_recovery(primal, dual)])


def _with_numbers(problem: SVMProblem) -> Derivation:
    primal = numeric_primal(problem)
    dual = dual_of(primal)
    steps = narration.common_steps(primal, dual)
    if (solved := solve(primal, dual)) is None:
        ray = rising_ray(primal, dual)
        derivation = _derivation(primal, dual, [*steps, narration.unbounded_ending(dual, ray)])
        return replace(derivation, ray=_by_row(problem, list(ray.values())))
    steps += narration.numeric_ending(primal, dual, solved)
    return replace(_derivation(primal, dual, steps), answer=_answer(problem, primal, solved))


def _derivation(primal: Primal, dual: Dual, steps: list[Step]) -> Derivation:
    return Derivation(
        steps=tuple(replace(s, title=f"{k}. {s.title}") for k, s in enumerate(steps, start=1)),
        lagrangian=primal.statement().lagrangian(),
        stationarity={step.variable: step.slope for step in dual.eliminations},
        alpha=tuple(example.alpha for example in primal.examples),
        dual_objective=dual.objective,
        dual_constraints=dual.constraints,
    )


def _answer(problem: SVMProblem, primal: Primal, solved: Solved) -> ExactAnswer:
    values = solved.values
    return ExactAnswer(
        w=None if primal.gram else tuple(values[v] for v in primal.w),
        b=values[b],
        b_interval=solved.b_interval,
        alpha=_by_row(problem, [values[example.alpha] for example in primal.examples]),
        xi=_by_row(problem, [example.xi.xreplace(values) for example in primal.examples]),
        objective=solved.objective,
        exact=not primal.rounded,
    )


def _by_row(problem: SVMProblem, values: list[sp.Rational]) -> tuple[sp.Rational, ...]:
    counted = dict(zip(problem.rows.tolist(), values, strict=True))
    return tuple(counted.get(row, sp.S.Zero) for row in range(problem.n))
