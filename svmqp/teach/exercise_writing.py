"""Numbers, sums and formulas as a sheet writes them."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from typing import Any

from svmqp.render import Formula, listed, maths, subscript

PRECISION = "Give fractions, or decimals rounded to three places."


def shown(*lines: str) -> list[Formula]:
    """Return displayed lines of mathematics."""
    return [Formula((maths(line),)) for line in lines]


def signed(value: Any) -> str:
    """Return a number with a true minus sign."""
    return str(value).replace("-", "−")


def in_brackets(values: Iterable[Any]) -> str:
    """Return a vector."""
    return f"({', '.join(map(signed, values))})"


def indexed(letter: str, places: Iterable[Any], first: int = 1) -> list[str]:
    """Return names such as α₁, where place 0 has the number `first`."""
    return [f"{letter}{subscript(place + first)}" for place in places]


def numbered(noun: str, places: Iterable[Any], first: int = 1) -> str:
    """Return words such as "rows 1 and 3", where place 0 has the number `first`."""
    names = [str(place + first) for place in places]
    return (
        f"{noun}{'s' * (len(names) > 1)} {listed(names, most=len(names))}"
        if names
        else f"no {noun}"
    )


def combination(coefficients: Iterable[Any], names: Sequence[str]) -> str:
    """Write a linear combination as one would by hand. The name "" marks the constant.

    >>> combination([-1, 0, 2, -3], ["x", "y", "z", ""])
    '−x + 2z − 3'
    """
    terms = []
    for coefficient, name in zip(coefficients, names, strict=True):
        size = Fraction(abs(coefficient))
        factor = "" if size == 1 and name else f"{size} " if size.denominator > 1 else str(size)
        if size:
            terms.append(f"{'−' if coefficient < 0 else '+'} {factor}{name}".rstrip())
    whole = " ".join(terms) or "+ 0"
    return whole[2:] if whole[0] == "+" else f"−{whole[2:]}"
