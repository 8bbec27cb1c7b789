"""Read a formula from text. Only arithmetic is understood, and nothing is run as Python."""

import ast
import math
import operator
import re
from collections.abc import Callable, Mapping
from itertools import pairwise
from keyword import iskeyword
from typing import Any

import sympy as sp

from svmqp.errors import InputError, TooLargeError
from svmqp.render import printable
from svmqp.render.notation import RAISED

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
    "×": "*",
    "½": "(1/2)",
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
_NUMBER = r"(?:\d[\d_]*+\.?+\d*+|\.\d++)(?:[eE][-+]?\d++)?+"
# 1/2x may be x/2 or 1/(2x), and e^2x may be e²·x or exp(2x).
_UNCLEAR = rf"(/\s*|(\b[eE]|(?<![\w.]){_NUMBER})\s*\*\*\s*-?){_NUMBER}[\w(]"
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
        if not re.fullmatch(r"[\w\s.,+\-*/()<>=!|]*", source):
            raise SyntaxError
        source = _with_products(_without_bars(source.translate(str.maketrans(RAISED))), symbols)
        body = ast.parse(" ".join(source.split()), mode="eval").body
        parts = body.elts if isinstance(body, ast.Tuple) else [body]
        return [formula for part in parts for formula in _formulas(part, symbols)]
    except InputError:
        raise
    except (SyntaxError, TypeError, ValueError, RecursionError, MemoryError):
        raise InputError(
            f"Cannot read '{printable(text[:80])}'. Use numbers, names, + - * / ^, |x|, "
            f"comparisons and {', '.join(_FUNCTIONS)}, with commas between formulas."
        ) from None


def _without_bars(source: str) -> str:
    """Write |u| as abs(u). A bar closes if one is open and an operand has just ended."""
    written, *parts = source.split("|")
    depth = 0
    for part in parts:
        closes = depth > 0 and re.search(r"[\w.)]\s*$", written) is not None
        depth += -1 if closes else 1
        if closes and re.match(r"\s*[\w(]", part) and depth == 0 and parts[2:]:
            raise InputError("It is not clear which bars belong together. Write abs(x) for |x|.")
        written += (") " if closes else " abs(") + part
    return written


def _with_products(source: str, symbols: Mapping[str, sp.Symbol]) -> str:
    """Write @ for the * that a textbook leaves out, as in 2x, 3(x + y), x y and (x − 1)(x − 2)."""
    if unclear := re.search(_UNCLEAR, source):
        raise InputError(f"'{unclear[0]}' can be read in two ways. Add brackets, or write *.")
    tokens = re.findall(rf"(\s*)({_NUMBER}|\w+|\S)", source)
    values = set(symbols) | set(re.findall(r"[^\W\d]\w*+(?!\s*\()", source))
    # In "x >= 0 y >= 0" the space stands for a forgotten comma.
    chained = re.search(r"[<>=][^,<>=]+[<>=]", source)
    written = tokens[0][1] if tokens else ""
    for (_, left), (space, right) in pairwise(tokens):
        short = left in symbols or re.fullmatch(r"[^\W\d]_?\d*|pi", left)
        ends = left == ")" or re.fullmatch(_NUMBER, left) or (short and left in values)
        starts = right == "(" or (right.isidentifier() and not iskeyword(right))
        apart = space and (chained or "\n" in space) and right != "abs"
        written += f"@{right}" if ends and starts and not apart else space + right
    return written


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
        case ast.BinOp(op=ast.MatMult(), left=ast.BinOp(op=ast.Div()) as quotient) if (
            quotient.col_offset == node.col_offset and not _expression(quotient, symbols).is_number
        ):
            raise InputError("A product after / can be read in two ways. Add brackets, or write *.")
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
    ast.MatMult: operator.mul,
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
