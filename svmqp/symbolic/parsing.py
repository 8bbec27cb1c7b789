"""Read a formula from text. Only arithmetic is understood, and nothing is run as Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import sympy as sp

from svmqp.display import printable
from svmqp.errors import InputError, TooLargeError

LONGEST_TEXT = 2000
# SymPy works powers out at once, so 9**9**9 has to be refused before it is built.
LARGEST_POWER_BITS = 10_000

_SPELLINGS = {
    "^": "**",
    "≤": "<=",
    "≥": ">=",
    "≠": "!=",
    "−": "-",
    "·": "*",
    "²": "**2",
    "³": "**3",
}
# x^T, x**(T), x^{T}, x^\top, x.T, xᵀ and x'. A lower-case t is a transpose only before another
# name, as in c^t*x. The power is then written c^(t)*x.
_TRANSPOSE = re.compile(
    r"(\^|\*\*)\s*([({]\s*T\s*[)}]|T(?![\d_])|\{?\s*\\?(top|intercal|mathsf|mathrm)\b"
    r"|t(\s*[*·@]\s*|\s+)[^\W\d])|[^\W\d]\w*\.T\b|\)\.T\b|[ᵀᵗ⊤]|[\w)]['′’]|\btranspose\b"
)
_CONSTANTS = {"pi": sp.pi, "e": sp.E, "E": sp.E}
_COMPARISONS = {
    ast.LtE: sp.Le,
    ast.GtE: sp.Ge,
    ast.Lt: sp.Lt,
    ast.Gt: sp.Gt,
    ast.Eq: sp.Eq,
    ast.NotEq: sp.Ne,
}


def parse(text: str, symbols: Mapping[str, sp.Symbol]) -> list[sp.Basic]:
    """Return the formulas in `text`: one, or more for "0 <= x <= 1" or "x > 0, y > 0".

    >>> parse("0 <= x^2 <= 0.1", {})
    [0 <= x**2, x**2 <= 1/10]
    """
    if len(text) > LONGEST_TEXT:
        raise TooLargeError(f"A formula may have {LONGEST_TEXT} characters, not {len(text):,}.")
    if _TRANSPOSE.search(text):
        raise InputError(
            f"'{printable(text[:80])}' has a transpose, but every name here is one number. Write "
            "the sum out, as in c1*x1 + c2*x2, or state vectors in cvxpy. For a power, write "
            "c^(t), with any letter but T."
        )
    source = re.sub(r"(?<![<>=!])=(?!=)", "==", text.translate(str.maketrans(_SPELLINGS)))
    try:
        if not re.fullmatch(r"[\w\s.,+\-*/()<>=!]*", source):
            raise SyntaxError
        body = ast.parse(" ".join(source.split()), mode="eval").body
        parts = body.elts if isinstance(body, ast.Tuple) else [body]
        return [formula for part in parts for formula in _formulas(part, symbols)]
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read '{printable(text[:80])}'. Use numbers, names, + - * / ^, comparisons "
            f"and {', '.join(_FUNCTIONS)}, and write products out, as in 2*x."
        ) from None


def _formulas(node: ast.expr, symbols: Mapping[str, sp.Symbol]) -> list[sp.Basic]:
    if not isinstance(node, ast.Compare):
        return [_expression(node, symbols)]
    if not all(type(op) in _COMPARISONS for op in node.ops):
        raise SyntaxError
    sides = [_expression(side, symbols) for side in (node.left, *node.comparators)]
    return [
        _COMPARISONS[type(op)](sides[k], sides[k + 1], evaluate=False)
        for k, op in enumerate(node.ops)
    ]


def _expression(node: ast.expr, symbols: Mapping[str, sp.Symbol]) -> sp.Expr:
    match node:
        case ast.Constant(value=int() as value) if not isinstance(value, bool):
            return sp.Integer(value)
        case ast.Constant(value=float() as value) if math.isfinite(value):
            return sp.Rational(repr(value))
        case ast.Name(id=name) if name not in _FUNCTIONS:
            return symbols.get(name, _CONSTANTS.get(name, sp.Symbol(name)))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as op, operand=operand):
            return _expression(operand, symbols) * (-1 if isinstance(op, ast.USub) else 1)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            return _OPERATORS[type(op)](_expression(left, symbols), _expression(right, symbols))
        case ast.Call(func=ast.Name(id=name), args=[_, *_] as parts) if name in _FUNCTIONS:
            return _FUNCTIONS[name](*(_expression(part, symbols) for part in parts))
    raise SyntaxError


def _power(base: sp.Expr, exponent: sp.Expr) -> sp.Expr:
    numbers = sp.Tuple(base, *exponent.atoms(sp.log)).atoms(sp.Rational)
    bits = max((max(abs(n.p), n.q).bit_length() for n in numbers), default=1)
    size = max((max(abs(n.p), n.q) for n in exponent.atoms(sp.Rational)), default=1)
    if bits * size > LARGEST_POWER_BITS and (base != sp.E or exponent.has(sp.log)):
        raise TooLargeError("A power in the formula is too large to work with exactly.")
    return base**exponent


_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.Pow: _power,
}
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "exp": lambda exponent: _power(sp.E, exponent),
    "log": sp.log,
    "ln": sp.log,
    "sqrt": lambda base: sp.sqrt(base),
    "sin": sp.sin,
    "cos": sp.cos,
    "abs": sp.Abs,
    "max": sp.Max,
    "min": sp.Min,
    "Abs": sp.Abs,
    "Max": sp.Max,
    "Min": sp.Min,
}
