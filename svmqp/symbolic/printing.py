"""SymPy expressions as one line of Unicode, or as LaTeX. A user's names stay text in both."""

import re
import unicodedata
from decimal import ROUND_DOWN, Context, Decimal
from typing import Any

import sympy as sp
from sympy.printing.latex import LatexPrinter, greek_letters_set
from sympy.printing.precedence import PRECEDENCE, precedence
from sympy.printing.str import StrPrinter

from svmqp.render import printable, subscript, upright
from svmqp.symbolic.ordering import Partial, Written, factor_key, ordered_terms, unsigned
from svmqp.symbolic.sums import Dot, Feature, KernelValue, Row, Vector

LONGEST_INTEGER = 10**12
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_RELATIONS = {"<=": "≤", ">=": "≥", "==": "=", "!=": "≠"}
_GREEK = {
    name: unicodedata.lookup(f"GREEK SMALL LETTER {name.replace('lambda', 'lamda').upper()}")
    for name in greek_letters_set
}
_GREEK_NAMES = {letter: name for name, letter in _GREEK.items()}
_NAME = re.compile(r"([A-Za-z]+|[α-ω])_?([0-9]*)(\*?)")


def as_text(expr: sp.Basic) -> str:
    """Return `expr` on one line.

    >>> as_text(sp.Symbol("alpha_1") ** 2 / 2 - 1)
    '½ α₁² − 1'
    """
    return printable(_Text().doprint(expr))


def as_latex(expr: sp.Basic) -> str:
    r"""Return `expr` for LaTeX's maths mode.

    >>> print(as_latex(sp.Symbol("alpha_1") ** 2 / 2 - 1))
    \frac{1}{2} \alpha_{1}^{2} - 1
    """
    return str(_Latex().doprint(expr))


def is_long(number: sp.Expr) -> bool:
    """Return whether a fraction is too long to read, and is shown as a decimal ending in …"""
    return bool(number.is_Rational and max(abs(number.p), number.q) > LONGEST_INTEGER)


def _decimal(number: sp.Rational) -> tuple[str, str]:
    """Return the leading digits, and the power of ten if one is needed."""
    value = Context(prec=6, rounding=ROUND_DOWN).divide(Decimal(number.p), number.q)
    digits, _, power = f"{value:g}".partition("e")
    return digits, power.lstrip("+")


class _Layout:
    """What both printers share: the order of terms and factors, and where brackets go."""

    minus: str
    _print: Any

    def bracketed(self, text: str) -> str:
        raise NotImplementedError

    def fraction(self, top: str, bottom: str, compound: bool) -> str:
        raise NotImplementedError

    def _print_Add(self, expr: sp.Expr, order: object = None) -> str:
        text = "".join(
            f" {self.minus if negative else '+'} {self._wrapped(term, negative)}"
            for negative, term in map(unsigned, ordered_terms(expr))
        )
        return text[3:] if text.startswith(" +") else self.minus + text[3:]

    _print_Written = _print_Add

    def _print_Mul(self, expr: sp.Expr) -> str:
        weight, rest = expr.as_coeff_mul()
        if weight.is_negative:
            return self.minus + self._wrapped(unsigned(expr)[1], True)
        below = [f.base**-f.exp for f in rest if f.is_Pow and f.exp.is_negative]
        above = [f for f in rest if not (f.is_Pow and f.exp.is_negative)]
        if not below:
            return self._product([weight, *above])
        if any(isinstance(factor, sp.Sum) for factor in above):
            sums = [factor for factor in above if isinstance(factor, sp.Sum)]
            return f"{self._print(expr / sp.Mul(*sums))} {self._product(sums)}"
        top, bottom = [sp.S(weight.p), *above], [sp.S(weight.q), *below]
        compound = len(below) > 1 or weight.q != 1 or below[0].is_Add
        return self.fraction(self._product(top), self._product(bottom, alone=True), compound)

    def _product(self, factors: list[sp.Expr], alone: bool = False) -> str:
        factors = sorted((f for f in factors if f != 1), key=factor_key) or [sp.S.One]
        if alone and len(factors) == 1:
            return str(self._print(factors[0]))
        factors.sort(key=lambda factor: not factor.is_Rational)
        return " ".join(self.factor(factor) for factor in factors)

    def factor(self, expr: sp.Expr) -> str:
        return self._wrapped(expr, True)

    def _wrapped(self, expr: sp.Expr, if_sum: bool) -> str:
        text = str(self._print(expr))
        return self.bracketed(text) if if_sum and isinstance(expr, sp.Add | Written) else text

    def _summand(self, expr: sp.Sum) -> str:
        return self._wrapped(expr.function, True)


class _Text(_Layout, StrPrinter):  # type: ignore[misc]
    minus = "−"
    printmethod = None

    def bracketed(self, text: str) -> str:
        return f"({text})"

    def fraction(self, top: str, bottom: str, compound: bool) -> str:
        return f"{top}/({bottom})" if compound else f"{top}/{bottom}"

    def factor(self, expr: sp.Expr) -> str:
        if expr.is_Rational and not expr.is_Integer and not is_long(expr):
            return "½" if expr == sp.S.Half else f"({expr})"
        return super().factor(expr)

    def _print_Symbol(self, expr: sp.Symbol) -> str:
        match = _NAME.fullmatch(expr.name)
        if not match:
            return str(expr.name)
        return _GREEK.get(match[1], match[1]) + subscript(match[2]) + match[3]

    _print_Dummy = _print_Vector = _print_Symbol

    def _print_Rational(self, expr: sp.Expr) -> str:
        if not is_long(expr):
            return str(expr).replace("-", "−")
        digits, power = _decimal(expr)
        return f"{digits}…{power and 'e'}{power}".replace("-", "−")

    _print_Integer = _print_Rational

    def _print_Float(self, expr: sp.Expr) -> str:
        return f"{float(expr):.9g}".replace("-", "−")

    def _print_Infinity(self, expr: sp.Expr) -> str:
        return "∞" if expr > 0 else "−∞"

    _print_NegativeInfinity = _print_Infinity

    def _print_Exp1(self, expr: sp.Expr) -> str:
        return "e"

    def _print_Pow(self, expr: sp.Expr, rational: bool = False) -> str:
        if expr.exp.is_negative:
            return self._print_Mul(expr)
        base = self._print(expr.base)
        plain = (
            not base.endswith("*")
            and precedence(expr.base) > PRECEDENCE["Pow"]
            and not isinstance(expr.base, Dot)
        )
        base = base if plain else f"({base})"
        if expr.exp.is_Integer:
            return f"{base}{str(expr.exp).translate(_SUPERSCRIPTS)}"
        return f"√{base}" if expr.exp == sp.S.Half else f"{base}^({self._print(expr.exp)})"

    def _print_Abs(self, expr: sp.Expr) -> str:
        return f"|{self._print(expr.args[0])}|"

    def _print_Relational(self, expr: sp.Rel) -> str:
        operator = _RELATIONS.get(expr.rel_op, expr.rel_op)
        return f"{self._print(expr.lhs)} {operator} {self._print(expr.rhs)}"

    def _print_Tuple(self, expr: sp.Tuple) -> str:
        return f"({', '.join(map(self._print, expr))})"

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        stem, star, _ = self._print(expr.base.label).partition("*")
        return str(stem + subscript(expr.indices[0]) + star)

    def _print_Sum(self, expr: sp.Sum) -> str:
        signs = "".join(f"Σ{subscript(index)}" for index in reversed(expr.variables))
        return f"{signs} {self._summand(expr)}"

    def _print_Function(self, expr: sp.Function) -> str:
        parts = [self._print(part) for part in expr.args]
        if isinstance(expr, Partial):
            return f"∂{parts[0]}/∂{parts[1]}"
        if isinstance(expr, Row):
            return f"x{subscript(parts[0])}"
        if isinstance(expr, Dot):
            return f"‖{parts[0]}‖²" if parts[0] == parts[1] else "·".join(parts)
        name = {Feature: "φ", KernelValue: "K"}.get(expr.func, expr.func.__name__)
        return f"{name}({', '.join(parts)})"


class _Latex(_Layout, LatexPrinter):  # type: ignore[misc]
    minus = "-"

    def bracketed(self, text: str) -> str:
        return rf"\left({text}\right)"

    def fraction(self, top: str, bottom: str, compound: bool) -> str:
        return rf"\frac{{{top}}}{{{bottom}}}"

    def _print_Symbol(self, expr: sp.Symbol, style: str = "plain") -> str:
        match = _NAME.fullmatch(expr.name)
        stem = match and _GREEK_NAMES.get(match[1], match[1])
        if not match or not stem or not stem.isascii():
            return f"{{{upright(expr.name)}}}"
        if stem in _GREEK:
            stem = "o" if stem == "omicron" else f"\\{stem}"
        elif len(stem) > 1 or isinstance(expr, Vector):
            stem = rf"\{'mathbf' if isinstance(expr, Vector) else 'mathit'}{{{stem}}}"
        stem += r"^{\ast}" * len(match[3])
        return f"{stem}_{{{match[2]}}}" if match[2] else stem

    _print_Dummy = _print_Vector = _print_Symbol

    def _print_Indexed(self, expr: sp.Indexed) -> str:
        return f"{self._print(expr.base.label)}_{{{expr.indices[0]}}}"

    def parenthesize_super(self, base: str) -> str:
        return f"({base})" if "^" in base else base

    def _print_Pow(self, expr: sp.Pow) -> str:
        if isinstance(expr.base, sp.Indexed) and expr.exp > 0:
            return f"{self.parenthesize_super(self._print(expr.base))}^{{{expr.exp}}}"
        return str(super()._print_Pow(expr))

    def _print_Tuple(self, expr: sp.Tuple) -> str:
        return self.bracketed(r",\ ".join(map(self._print, expr)))

    def _print_Sum(self, expr: sp.Sum) -> str:
        signs = "".join(rf"\sum_{{{index}=1}}^{{n}}" for index in reversed(expr.variables))
        return f"{signs} {self._summand(expr)}"

    def _print_Rational(self, expr: sp.Rational) -> str:
        if not is_long(expr):
            return str(super()._print_Rational(expr)).replace("- ", "-")
        digits, power = _decimal(expr)
        return rf"{digits}{{\ldots}}" + (rf" \times 10^{{{power}}}" if power else "")

    def _print_Function(self, expr: sp.Function, exp: str | None = None) -> str:
        if isinstance(expr, Partial):
            top, bottom = (rf"\partial {self._print(part)}" for part in expr.args)
            return self.fraction(top, bottom, True)
        if not isinstance(expr, Row | Dot | Feature | KernelValue):
            return str(super()._print_Function(expr, exp))
        parts = [self._print(part) for part in expr.args]
        if isinstance(expr, Row):
            text = rf"\mathbf{{x}}_{{{parts[0]}}}"
        elif isinstance(expr, Dot):
            text = (
                rf"\lVert {parts[0]} \rVert^2" if parts[0] == parts[1] else r" \cdot ".join(parts)
            )
        else:
            text = (r"\varphi" if isinstance(expr, Feature) else "K") + f"({', '.join(parts)})"
        return f"{self.bracketed(text)}^{{{exp}}}" if exp else text

    _print_Dot = _print_Function
