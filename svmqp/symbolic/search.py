"""Find a point that satisfies some facts, or prove that there is none."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice, product
from typing import TypeVar

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import (
    NEGATIVE,
    NONZERO,
    POSITIVE,
    Assignment,
    Fact,
    Facts,
    is_affine,
    substituted,
    symbols_of,
)
from svmqp.symbolic.line import cells, holds
from svmqp.symbolic.linear import impossible, linear_point
from svmqp.symbolic.systems import Branch, branches

# Where the facts are curved in several unknowns, this many lines are searched for a point.
MOST_LINES = 25
TRIAL_VALUES = tuple(map(sp.Rational, ("0", "1", "-1", "1/2", "3")))

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def first(items: Iterable[Item], attempt: Callable[[Item], Answer | None]) -> Answer | None:
    """Return the first answer. None means that every attempt proved that it has none."""
    failure = None
    for item in items:
        try:
            if (answer := attempt(item)) is not None:
                return answer
        except NoClosedFormError as error:
            failure = error
    if failure is not None:
        raise failure
    return None


def witness(facts: Facts, unknowns: Sequence[sp.Symbol] = ()) -> Assignment | None:
    """Return a point that satisfies `facts`, or None if there is provably none."""
    symbols = list(dict.fromkeys([*unknowns, *symbols_of(facts)]))
    return first(branches(facts, symbols), member)


def member(branch: Branch) -> Assignment | None:
    """Return a value for every symbol of `branch`, or None if it is provably empty."""
    if impossible(branch.facts):
        return None
    chosen = _satisfy(branch.solved().facts)
    if chosen is None:
        return None
    chosen = dict.fromkeys(branch.free, sp.S.Zero) | chosen
    return chosen | {x: tidy(value.xreplace(chosen)) for x, value in branch.values.items()}


def trial_points(symbols: Sequence[sp.Symbol], most: int) -> Iterator[Assignment]:
    """Yield up to `most` simple points, those with equal coordinates first."""
    diagonal = [(value,) * len(symbols) for value in TRIAL_VALUES]
    grid = islice(product(TRIAL_VALUES, repeat=len(symbols)), most)
    for values in islice(dict.fromkeys([*diagonal, *grid]), most):
        yield dict(zip(symbols, values, strict=True))


def _satisfy(facts: Facts) -> Assignment | None:
    symbols = symbols_of(facts)
    if not symbols:
        return {} if holds(facts, {}) else None
    if all(is_affine(fact.expr) for fact in facts):
        sides = [
            [Fact(f.expr, POSITIVE), Fact(f.expr, NEGATIVE)] if f.allowed == NONZERO else [f]
            for f in facts
        ]
        return first(product(*sides), linear_point)
    if len(symbols) == 1:
        return _on_line(facts, symbols[0], {})
    fixings = trial_points(symbols[1:], MOST_LINES)
    point = first(fixings, lambda fixed: _on_line(facts, symbols[0], fixed))
    if point is None:
        raise NoClosedFormError("some inequalities could be neither satisfied nor refuted")
    return point


def _on_line(facts: Facts, x: sp.Symbol, fixed: Assignment) -> Assignment | None:
    facts = substituted(facts, fixed)
    found = [] if impossible(facts) else cells(facts, x)
    return fixed | {x: found[-1].sample} if found else None
