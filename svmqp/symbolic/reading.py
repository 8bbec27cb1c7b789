"""Check what a user passes to `Program`, and put it in standard form."""

import math
import re
from collections.abc import Iterable, Mapping
from numbers import Rational, Real
from typing import Any

import sympy as sp

from svmqp.errors import InputError, TooLargeError
from svmqp.render import printable
from svmqp.symbolic.exact import UNDEFINED
from svmqp.symbolic.facts import (
    ANY,
    NEGATIVE,
    POSITIVE,
    RELATIONS,
    ZERO,
    Fact,
    Facts,
    is_affine,
    natural_domain,
    simplified,
)
from svmqp.symbolic.linear import implies
from svmqp.symbolic.parsing import parse
from svmqp.symbolic.statement import Constraint, ProgramStatement, with_abs

MOST_VARIABLES = 20
MOST_CONSTRAINTS = 40
# Every proof here assumes functions whose domains and kinks are known.
UNDERSTOOD = (sp.Add, sp.Mul, sp.Pow, sp.exp, sp.log, sp.sin, sp.cos, sp.Abs, sp.Max, sp.Min)
_SIGNS = {relation: allowed for allowed, relation in RELATIONS.items()}

Names = dict[sp.Symbol, sp.Symbol]


def read(
    objective: Any, inequalities: Any, equalities: Any, variables: Any, domain: Any
) -> tuple[ProgramStatement, Names]:
    """Return the statement in real symbols, and the user's symbol for each of them."""
    inputs = [_items(part) for part in (objective, inequalities, equalities, domain)]
    declared = None if variables is None else _declared(variables)
    known = _by_name([*(declared or ()), *(item for part in inputs for item in part)])
    declared = declared and [known[x] if x in known else _symbol(x) for x in declared]
    known |= {x.name: x for x in declared or ()}
    parts = [[f for item in part for f in _formulas(item, known)] for part in inputs]
    meant, known = set(known), _by_name([*known.values(), *(f for part in parts for f in part)])
    _check_names(set(known), meant)
    real = {x: sp.Symbol(name, real=True) for name, x in known.items()}
    chosen = tuple(real[x] for x in declared or sorted(real, key=_natural_order))
    if len(parts[0]) != 1 or not isinstance(parts[0][0], sp.Expr):
        raise InputError("The objective must be one expression, such as x**2 + 1.")
    goal = _standard(parts[0][0], real)
    constraints = _constraints(parts[1], parts[2], real)
    _check_size(chosen, constraints)
    stated = _domain(parts[3], real)
    formulas = (goal, *(c.expr for c in constraints), *(fact.expr for fact in stated))
    stated = (*_assumed(real), *stated)
    facts = (*natural_domain(*map(with_abs, formulas)), *stated)
    inside = tuple(dict.fromkeys(f for f in facts if f.expr.has(*chosen) or f.expr.is_number))
    given = tuple(fact for fact in facts if fact not in inside)
    names = {inner: outer for outer, inner in real.items()}
    names |= {c.multiplier: sp.Symbol(c.multiplier.name) for c in constraints}
    return ProgramStatement(
        goal, chosen, constraints, inside, given, _edges(formulas, stated)
    ), names


def _edges(formulas: tuple[sp.Expr, ...], stated: Facts) -> tuple[sp.log, ...]:
    """Return the logarithms that occur only times their argument u, where u = 0 is allowed."""
    t, found = sp.Dummy(real=True), []
    for log in sp.ordered(sp.Tuple(*formulas).atoms(sp.log)):
        (u,), rest = log.args, [with_abs(formula.xreplace({log: t})) for formula in formulas]
        others = simplified((*stated, *natural_domain(*rest))) or ()
        flat = all(is_affine(fact.expr) for fact in others) and is_affine(u) and not u.is_number
        if flat and not implies(others, Fact(u, POSITIVE)):
            weights = [sp.cancel(formula.diff(t) / u) for formula in rest]
            if all(weight.is_polynomial() and not weight.has(t) for weight in weights):
                found.append(log)
    return tuple(found)


def _check_names(names: set[str], meant: set[str]) -> None:
    """Refuse xy in text beside x and y, which would otherwise become a third variable."""
    for name in sorted(names - meant):
        parts = re.findall(r"[^\W\d_]_?\d*", name)
        if parts[1:] and "".join(parts) == name and set(parts) <= names:
            raise InputError(
                f"'{name}' could be a product or a name of its own. "
                f"Write {'*'.join(parts)}, or list it in variables=."
            )


def exact_number(value: Any) -> sp.Expr:
    """Return a number exactly, with a float read as the decimal that it prints as.

    What SymPy holds exactly, such as a root of a polynomial or a parameter, stays as it is.
    """
    if isinstance(value, sp.Expr) and not value.has(sp.Float, sp.oo, -sp.oo, *UNDEFINED):
        return value
    (number, *others) = _formulas(value, {})
    if others or not isinstance(number, sp.Expr) or not number.is_number:
        raise InputError(f"Expected a number, not '{printable(value)}'.")
    return _standard(number, {})


def _items(value: Any) -> list[Any]:
    if isinstance(value, sp.And):
        return list(value.args)
    if isinstance(value, sp.MatrixBase):
        return list(value)
    if isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping):
        return [item for part in value for item in _items(part)]
    return [] if value is None else [value]


def _declared(variables: Any) -> list[Any]:
    declared = variables.replace(",", " ").split() if isinstance(variables, str) else variables
    declared = _items(declared)
    if not declared or not all(isinstance(x, str | sp.Symbol) for x in declared):
        raise InputError('Give variables as SymPy symbols or as names, such as "x y".')
    if len({str(x) for x in declared}) < len(declared):
        raise InputError("A variable is listed twice.")
    return declared


def _symbol(name: Any) -> sp.Symbol:
    return sp.Symbol(name) if isinstance(name, str) else name


def _by_name(items: Iterable[Any]) -> dict[str, sp.Symbol]:
    found: dict[str, sp.Symbol] = {}
    for symbol in {x for item in items if isinstance(item, sp.Basic) for x in item.free_symbols}:
        if not isinstance(symbol, sp.Symbol):
            raise InputError(f"'{printable(symbol)}' is not a plain symbol. Use sympy.symbols.")
        if found.setdefault(symbol.name, symbol) != symbol:
            raise InputError(f"Two different symbols are named '{printable(symbol.name)}'.")
        if symbol.is_rational or symbol.is_real is False or not symbol.is_commutative:
            raise InputError(f"'{printable(symbol.name)}' must range over real numbers.")
    return found


def _natural_order(symbol: sp.Symbol) -> list[str]:
    return [part.zfill(9) if part.isdigit() else part for part in re.split(r"(\d+)", symbol.name)]


def _formulas(item: Any, known: Mapping[str, sp.Symbol]) -> list[sp.Basic]:
    if isinstance(item, str):
        return parse(item, known)
    if isinstance(item, bool | sp.logic.boolalg.BooleanAtom):
        raise InputError(
            f"A condition was already {item} when it arrived. Write sympy.Eq(a, b) for a == b. "
            "If a symbol's assumptions settled it, use a plain symbol or pass the text."
        )
    if isinstance(item, sp.Expr | sp.Rel):
        return [item]
    if isinstance(item, Rational):
        return [sp.Rational(int(item.numerator), int(item.denominator))]
    if isinstance(item, Real) and math.isfinite(item):
        return [sp.Rational(str(item))]
    raise InputError(
        f"Expected a SymPy expression, a finite number or text, not this {type(item).__name__}."
    )


def _standard(expr: sp.Expr, real: Names) -> sp.Expr:
    """Return `expr` in real symbols and exact numbers, using only the understood functions."""
    if expr.has(*UNDEFINED, sp.oo, -sp.oo):
        raise InputError(f"'{printable(expr)}' is not finite and real.")
    expr = expr.xreplace(real | {f: sp.Rational(str(f)) for f in expr.atoms(sp.Float)})
    expr = expr.replace(lambda e: isinstance(e, sp.sinh | sp.cosh), lambda e: e.rewrite(sp.exp))
    expr = expr.replace(
        lambda node: node.is_Pow and not node.exp.is_number,
        lambda node: sp.exp(node.exp * sp.log(node.base), evaluate=False),
    )
    for node in sp.preorder_traversal(expr):
        if not (node.is_Atom or isinstance(node, UNDERSTOOD)):
            raise InputError(
                f"Program cannot reason about {printable(node.func.__name__)}. It understands "
                "arithmetic, powers, exp, log, sin, cos, sinh, cosh, Abs, Max and Min."
            )
        if node.is_number and node.is_real is False:
            raise InputError(f"'{printable(node)}' is not finite and real.")
    return expr


def _constraints(
    inequalities: list[sp.Basic], equalities: list[sp.Basic], real: Names
) -> tuple[Constraint, ...]:
    sides: dict[bool, list[sp.Expr]] = {False: [], True: []}
    for equality, formulas in ((False, inequalities), (True, equalities)):
        for formula in formulas:
            if isinstance(formula, sp.Lt | sp.Gt | sp.Ne):
                raise InputError(
                    f"'{printable(formula)}' is strict, so it has no multiplier. "
                    "Write <= or >=, or pass it as domain=."
                )
            if equality and isinstance(formula, sp.Le | sp.Ge):
                raise InputError(f"'{printable(formula)}' is listed among the equalities.")
            expr = formula
            if isinstance(formula, sp.Rel):
                expr = (formula.lhs - formula.rhs) * (-1 if isinstance(formula, sp.Ge) else 1)
            sides[equality or isinstance(formula, sp.Eq)].append(_standard(expr, real))
    taken = {x.name.replace("_", "") for x in real}
    return tuple(
        Constraint(expr, _multiplier(stem, k, taken), equality)
        for equality, stem in ((False, "alpha"), (True, "beta"))
        for k, expr in enumerate(sides[equality], start=1)
    )


def _multiplier(stem: str, number: int, taken: set[str]) -> sp.Symbol:
    """Use α and β, or λ and ν if the problem has its own α or β."""
    while any(re.fullmatch(rf"{stem}\d+", name) for name in taken):
        stem = {"alpha": "lambda", "beta": "nu"}.get(stem, stem + stem[-1])
    return sp.Symbol(f"{stem}_{number}", real=True)


def _check_size(variables: tuple[sp.Symbol, ...], constraints: tuple[Constraint, ...]) -> None:
    if not variables:
        raise InputError("The problem has no variables.")
    if len(variables) > MOST_VARIABLES or len(constraints) > MOST_CONSTRAINTS:
        raise TooLargeError(
            f"Program takes up to {MOST_VARIABLES} variables and {MOST_CONSTRAINTS} constraints, "
            f"not {len(variables)} and {len(constraints)}. Use svmqp.dualize for larger problems."
        )


def _domain(formulas: list[sp.Basic], real: Names) -> Facts:
    if not all(isinstance(f, sp.Rel) and not isinstance(f, sp.Eq) for f in formulas):
        raise InputError('The domain must be inequalities, such as "y > 0".')
    return tuple(Fact(with_abs(_standard(f.lhs - f.rhs, real)), _SIGNS[type(f)]) for f in formulas)


def _assumed(real: Names) -> Facts:
    """Return what the symbols' own assumptions, such as positive=True, say."""
    facts = []
    for x in sorted(real, key=_natural_order):
        tests = ((NEGATIVE, x.is_negative), (ZERO, x.is_zero), (POSITIVE, x.is_positive))
        facts.append(Fact(real[x], ANY.difference(*(s for s, test in tests if test is False))))
    return tuple(fact for fact in facts if fact.allowed != ANY)
