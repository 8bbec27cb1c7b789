"""The order in which terms and factors are shown, and the symbols that exist only for show."""

import re
from typing import Any

import sympy as sp
from sympy.printing.precedence import PRECEDENCE

from svmqp.symbolic.sums import Dot, KernelValue

# Factors are written in the textbook's order: α before y before x, and sums last.
_LETTER_ORDER = {"alpha": 1, "lambda": 1, "beta": 1, "nu": 1, "mu": 1, "s": 2, "y": 4, "xi": 5}


class Written(sp.Expr):  # type: ignore[misc]
    """A sum that is shown with its terms in the order given."""

    is_commutative = True
    precedence = PRECEDENCE["Add"]


class Partial(sp.Function):  # type: ignore[misc]
    """∂L/∂x, only to be shown."""


def starred(letter: str) -> sp.Symbol:
    """Return the symbol of an optimal value, such as p*."""
    return sp.Symbol(f"{letter}*")


def unsigned(term: sp.Expr) -> tuple[bool, sp.Expr]:
    """Return whether `term` is written with a minus sign, and the rest of it."""
    weight, factors = term.as_coeff_mul()
    if not weight.is_negative or term.is_Number:
        return bool(term.is_Number and term < 0), abs(term) if term.is_Number else term
    return True, sp.Mul(*([] if weight == -1 else [-weight]), *factors, evaluate=False)


def ordered_terms(expr: sp.Expr) -> list[sp.Expr]:
    """Return the terms of a sum in reading order."""
    if isinstance(expr, Written):
        return list(expr.args)
    if not expr.is_Add:
        return [expr]
    parts = sorted(expr.args, key=_term_key)
    if parts[0].as_coeff_Mul()[0].is_negative:
        lead = [t for t in parts if not t.as_coeff_Mul()[0].is_negative][:1]
        if lead and (lead[0].is_number or len(parts) <= 3):
            parts = [*lead, *(t for t in parts if t is not lead[0])]
    return parts


def _term_key(term: sp.Expr) -> tuple[Any, ...]:
    """Put higher degrees first, then go by name, with w first and b and ξ last."""
    shape = term.as_coeff_Mul()[1]
    powers = shape.as_powers_dict()
    degree = sum(p for base, p in powers.items() if not base.is_number and p.is_Rational)
    names = re.sub(r"\d+", lambda m: m[0].zfill(4), " ".join(sorted(map(str, powers))))
    names = names.replace("*", "~")  # α comes before α*.
    letters = {symbol.name.split("_")[0] for symbol in shape.atoms(sp.Symbol)}
    rank = -1 if "w" in letters else {"b": 1, "xi": 2}.get("".join(letters), 0)
    return term.is_number, not shape.has(Dot, KernelValue), -degree, shape.has(sp.Sum), rank, names


def factor_key(factor: sp.Expr) -> tuple[Any, ...]:
    base = factor.base if factor.is_Pow else factor
    name = str(base.base if isinstance(base, sp.Indexed) else base)
    rank = (
        _LETTER_ORDER.get(name.split("_")[0].rstrip("*"), 3)
        if base.is_Atom or base.is_Indexed
        else 6
    )
    rank = -1 if base.is_number else 0 if name == "C" else 7 if base.is_Add else rank
    rank = 5 if isinstance(base, Written) else rank
    return 8 if isinstance(base, sp.Sum) else rank, len(name), str(base)
