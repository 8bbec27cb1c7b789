"""SymPy expressions as the paragraphs and formulas of a document."""

from collections.abc import Iterator
from typing import TypeAlias

import sympy as sp

from svmqp import render
from svmqp.render import Formula, Maths, Prose
from svmqp.symbolic.ordering import Written, ordered_terms, unsigned
from svmqp.symbolic.printing import as_latex, as_text

# A product α·(…) with more characters than this may be broken inside its bracket.
LONGEST_UNBROKEN = 36

Part: TypeAlias = str | sp.Basic


def as_maths(expr: sp.Basic) -> Maths:
    """Return `expr` with its text and its LaTeX."""
    return Maths(as_text(expr), as_latex(expr))


def say(words: str, *maths: sp.Basic) -> Prose:
    """Return a paragraph in which each {} stands for the next of `maths`."""
    return render.say(words, *map(as_maths, maths))


def show(*parts: Part, lead: str = "") -> Formula:
    """Return a displayed formula, which can be broken between the terms of its sums."""
    split = (piece for part in parts for piece in _split(part))
    return Formula(tuple(p if isinstance(p, str) else as_maths(p) for p in split), lead)


def _split(part: Part) -> Iterator[Part]:
    if isinstance(part, sp.Le | sp.Ge | sp.Eq):
        yield from _split(part.lhs)
        yield {"<=": "≤", ">=": "≥", "==": "="}[part.rel_op]
        yield from _split(part.rhs)
    elif isinstance(part, sp.Add | Written):
        head, *others = ordered_terms(part)
        yield from _opened(head)
        for negative, size in map(unsigned, others):
            yield "−" if negative else "+"
            yield from _opened(sp.Tuple(size) if negative and size.is_Add else size)
    else:
        yield from _opened(part)


def _opened(part: Part) -> Iterator[Part]:
    """Yield a long α·(…) with its bracket as parts of their own."""
    if isinstance(part, sp.Mul) and len(part.args) == 2:
        weight, inner = part.args
        if weight.is_Symbol and inner.is_Add and len(as_text(part)) > LONGEST_UNBROKEN:
            yield from (weight, "(", *_split(inner), ")")
            return
    yield part
