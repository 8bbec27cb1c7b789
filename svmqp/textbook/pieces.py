"""Pieces of a formula, in Unicode and in LaTeX, that know when they need brackets."""

from dataclasses import dataclass, replace
from enum import IntEnum
from fractions import Fraction

from svmqp.render import Maths, subscript

# A fraction with a larger denominator is shown as a decimal.
LARGEST_DENOMINATOR = 1000

_VULGAR = {Fraction(1, 2): "½", Fraction(1, 4): "¼"}
RAISED = str.maketrans("0123456789-", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻")


class Binding(IntEnum):
    """How firmly a piece holds together."""

    SUM = 0
    OPEN = 1  # It takes in what follows, as Σ and log do.
    ENTRYWISE = 2
    PRODUCT = 3
    SCRIPTED = 4
    TIGHT = 5


@dataclass(frozen=True)
class Typeset(Maths):
    """Mathematics that knows when it needs brackets, and whether it needs space around it."""

    binding: Binding = Binding.TIGHT
    wordy: bool = False


ONES = Typeset("𝟏", r"\mathbf{1}")


def fill(text: str, latex: str, *args: Typeset, binding: Binding = Binding.TIGHT) -> Typeset:
    """Put pieces into a template for text and one for LaTeX."""
    texts, latexes = (arg.text for arg in args), (arg.latex for arg in args)
    wordy = any(arg.wordy for arg in args) or text[:2].isalpha()
    return Typeset(text.format(*texts), latex.format(*latexes), binding, wordy)


def held(piece: Typeset, binding: Binding) -> Typeset:
    """Put brackets around a piece that binds less firmly than this."""
    if piece.binding >= binding:
        return piece
    tall = r"\sum" in piece.latex or r"\frac" in piece.latex
    return Typeset(
        f"({piece.text})", rf"\left({piece.latex}\right)" if tall else f"({piece.latex})"
    )


def side_by_side(*pieces: Typeset) -> Typeset:
    """Return a product without signs."""
    *heads, last = pieces
    if not heads:
        return last
    pieces = (*(held(p, Binding.PRODUCT) for p in heads), held(last, Binding.OPEN))
    if last.binding == Binding.ENTRYWISE:
        pieces = (*pieces[:-1], held(last, Binding.PRODUCT))
    spaced = any(p.wordy for p in pieces) or last.binding == Binding.OPEN
    text = (" " if spaced else "").join(p.text for p in pieces)
    latex = (r"\, " if any(p.wordy for p in pieces) else " ").join(p.latex for p in pieces)
    return Typeset(text, latex, min(Binding.PRODUCT, pieces[-1].binding), spaced)


def numeral(value: Fraction, *, alone: bool) -> Typeset:
    """Return a positive number, to stand `alone` or before other factors."""
    p, q = value.numerator, value.denominator
    if q == 1 and p < 10**7:
        return Typeset(str(p), str(p))
    if q <= LARGEST_DENOMINATOR and p < 100 and (q in (2, 4, 8) or 1000 % q):
        text = _VULGAR.get(value) or (f"{p}/{q}" if alone else f"({p}/{q})")
        return Typeset(text, rf"\tfrac{{{p}}}{{{q}}}", Binding.PRODUCT)
    digits, _, power = f"{float(value):.6g}".partition("e")
    if not power:
        return Typeset(digits, digits)
    power = str(int(power))
    text, latex = f"{digits}·10{power.translate(RAISED)}", rf"{digits} \cdot 10^{{{power}}}"
    return Typeset(text, latex, Binding.PRODUCT, wordy=True)


def base(piece: Typeset) -> Typeset:
    """Return a piece that can take a superscript."""
    return held(piece, Binding.TIGHT)


def transposed(piece: Typeset) -> Typeset:
    """Return a piece with the mark of a transpose."""
    return fill("{0}ᵀ", r"{0}^\top", base(piece), binding=Binding.SCRIPTED)


def indexed(piece: Typeset, index: str) -> Typeset:
    """Return a piece with a subscript: letters, numbers, or a range."""
    if "_{" in piece.latex and not piece.text.endswith(")"):
        piece = replace(piece, binding=Binding.SUM)
    piece = held(piece, Binding.TIGHT)
    plain = index.isdigit() or index in {"i", "j", "ij"}
    text = piece.text + (subscript(index) if plain else f"[{index}]")
    return Typeset(text, f"{piece.latex}_{{{index.replace('…', ':')}}}", wordy=piece.wordy)
