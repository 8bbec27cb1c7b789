"""Steps that solve one equation. Each returns disjoint cases that lose no real solution."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from math import lcm

import sympy as sp

from svmqp.symbolic.facts import (
    NEGATIVE,
    NONNEGATIVE,
    NONZERO,
    POSITIVE,
    ZERO,
    Assignment,
    Fact,
    Facts,
    signs,
    terms,
)


@dataclass(frozen=True)
class Rewrite:
    """What replaces an equation: facts, values for some unknowns, and any new unknowns."""

    facts: Facts = ()
    values: Assignment = field(default_factory=dict)
    fresh: tuple[sp.Symbol, ...] = ()


Unknowns = Sequence[sp.Symbol]
Rule = Callable[[sp.Expr, Unknowns], list[Rewrite] | None]


def pivot(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Solve a·x + rest = 0 for the first unknown whose a is a number."""
    for x, parts in _by_unknown(equation, unknowns):
        if set(parts) <= {x, 1} and x in parts and parts[x].is_number and 0 not in signs(parts[x]):
            return [Rewrite(values={x: -parts.get(1, sp.S.Zero) / parts[x]})]
    return None


def factors(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """A product is zero where its first factor is, or else its second, and so on."""
    parts = [part for part in sp.Mul.make_args(sp.factor(equation)) if not part.is_Rational]
    bases = [part.base if part.is_Pow and part.exp.is_positive else part for part in parts]
    if len(bases) == 1 and bases == parts:
        return None
    return [
        Rewrite((*(Fact(earlier, NONZERO) for earlier in bases[:k]), Fact(base, ZERO)))
        for k, base in enumerate(bases)
    ]


def extremum(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """A quadratic that never changes sign is zero only where its gradient is."""
    if signs(equation) >= NONZERO or not equation.is_polynomial():
        return None
    for x, parts in _by_unknown(equation, unknowns):
        if set(parts) <= {x**2, x, 1} and parts.get(x**2, x).is_Rational:
            return [Rewrite((Fact(equation, ZERO),), {x: -parts.get(x, 0) / (2 * parts[x**2])})]
    return None


def logarithms(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Turn Σ nₖ log uₖ + c = 0 into Π uₖ^nₖ = exp(−c)."""
    parts = terms(equation, unknowns)
    constant = parts.pop(1, sp.S.Zero)
    if not all(isinstance(shape, sp.log) and n.is_Rational for shape, n in parts.items()):
        return None
    scale = lcm(*(n.q for n in parts.values()))
    product = sp.Mul(*(shape.args[0] ** (n * scale) for shape, n in parts.items()))
    return [Rewrite((Fact(product - sp.exp(-constant * scale), ZERO),))]


def isolate(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Solve a·φ(x) + b = 0 by undoing φ, with a case apart for a = 0."""
    options = []
    for _, parts in _by_unknown(equation, unknowns):
        b = parts.pop(1, sp.S.Zero)
        if len(parts) == 1:
            ((shape, a),) = parts.items()
            if (cases := _undo(shape, -b / a)) is not None:
                options.append((shape.is_Pow, sp.count_ops(a), _divided(cases, a, b)))
    return min(options, key=lambda option: option[:2])[2] if options else None


def quadratic(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Apply the quadratic formula, with a case apart for a = 0."""
    for x, parts in _by_unknown(equation, unknowns):
        if set(parts) <= {x**2, x, 1} and x**2 in parts:
            a, b, c = (parts.get(shape, sp.S.Zero) for shape in (x**2, x, 1))
            square = sp.expand(b**2 - 4 * a * c)
            cases = [
                Rewrite((Fact(square, allowed),), {x: (side * sp.sqrt(square) - b) / (2 * a)})
                for side, allowed in ((1, NONNEGATIVE), (-1, POSITIVE))
            ]
            return _divided(cases, a, b * x + c)
    return None


def shifted_power(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Recognise a·(x + s)ⁿ + c = 0 after it has been multiplied out."""
    for x, _ in _by_unknown(equation, unknowns):
        polynomial = equation.as_poly(x)
        if polynomial is not None and polynomial.degree() > 2 and polynomial.LC().is_number:
            a, second, *_ = polynomial.all_coeffs()
            power = (x + second / (a * polynomial.degree())) ** polynomial.degree()
            c = sp.expand(equation - a * power)
            if not c.has(x) and (cases := _undo(power, -c / a)) is not None:
                return _divided(cases, a, c)
    return None


def exponentials(equation: sp.Expr, unknowns: Unknowns) -> list[Rewrite] | None:
    """Put x = q·log t where x appears only in powers of exp(x/q)."""
    for x, parts in _by_unknown(equation, unknowns):
        rates = [s.args[0] / x if isinstance(s, sp.exp) else x for s in parts if s != 1]
        if all(rate.is_Rational for rate in rates):
            t = sp.Dummy("t", real=True)
            value = lcm(*(rate.q for rate in rates)) * sp.log(t)
            return [Rewrite((Fact(t, POSITIVE), Fact(equation, ZERO)), {x: value}, (t,))]
    return None


def _by_unknown(
    equation: sp.Expr, unknowns: Unknowns
) -> Iterator[tuple[sp.Symbol, dict[sp.Expr, sp.Expr]]]:
    present = equation.free_symbols
    return ((x, terms(equation, [x])) for x in unknowns if x in present)


def _divided(cases: list[Rewrite], a: sp.Expr, rest: sp.Expr) -> list[Rewrite]:
    divided = [Rewrite((Fact(a, NONZERO), *case.facts), case.values) for case in cases]
    return [*divided, Rewrite((Fact(a, ZERO), Fact(rest, ZERO)))]


def _undo(shape: sp.Expr, value: sp.Expr) -> list[Rewrite] | None:
    """Return the cases of `shape` = `value`, with the outermost function undone."""
    if shape.is_Symbol:
        return [_equal(shape, value)]
    if isinstance(shape, sp.log):
        return [_equal(shape.args[0], sp.exp(value))]
    if isinstance(shape, sp.exp):
        return [_equal(shape.args[0], sp.log(value), Fact(value, POSITIVE))]
    if not (shape.is_Pow and shape.exp.is_Rational and shape.exp > 0):
        return None
    base, power = shape.args
    cases = [_equal(base, value ** (1 / power), Fact(value, NONNEGATIVE))]
    if power.is_even:
        cases.append(_equal(base, -(value ** (1 / power)), Fact(value, POSITIVE)))
    elif power.is_odd:
        cases.append(_equal(base, -((-value) ** (1 / power)), Fact(value, NEGATIVE)))
    return cases


def _equal(left: sp.Expr, right: sp.Expr, *facts: Fact) -> Rewrite:
    if left.is_Symbol:
        return Rewrite(facts, {left: right})
    return Rewrite((*facts, Fact(left - right, ZERO)))
