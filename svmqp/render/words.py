"""Numbers, lists and a user's text, as short pieces of a sentence."""

import unicodedata
from collections.abc import Sequence
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

# A longer fraction tells a reader less than its decimal does.
LONGEST_FRACTION_BITS = 100
LONGEST_QUOTE = 40
SUBSCRIPTS = dict(zip("0123456789ijk", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ", strict=True))


def printable(text: object) -> str:
    r"""Return `text` with control and direction characters spelled out.

    >>> print(printable("a\x1b[2Jb"))
    a\x1b[2Jb
    """
    return "".join(
        ascii(letter)[1:-1] if unicodedata.category(letter) in {"Cc", "Cf", "Cs"} else letter
        for letter in str(text)
    )


def number(value: Any, digits: int = 6) -> str:
    """Return a short fraction as it is, and any other number to `digits` digits.

    >>> number(Fraction(1, 2)), number(2 / 3), number(None)
    ('1/2', '0.666667', '-')
    """
    if value is None:
        return "-"
    if not isinstance(value, Fraction):
        return f"{value + 0.0:.{digits}g}"
    if value.numerator.bit_length() + value.denominator.bit_length() <= LONGEST_FRACTION_BITS:
        return str(value)
    return f"≈{Context(prec=digits).divide(Decimal(value.numerator), value.denominator):g}"


def vector(values: Any, most: int = 4) -> str:
    """Return the first `most` entries in brackets.

    >>> vector([0.5, 2.0]), vector(range(9), most=2)
    ('(0.5, 2)', '(0, 1, … 9 in all)')
    """
    shown = [number(value) for value in values[:most]]
    rest = [f"… {len(values):,} in all"] if len(values) > most else []
    return f"({', '.join(shown + rest)})"


def quoted(text: object) -> str:
    """Return the start of a user's text in quotes, safe for a terminal."""
    whole = str(text)
    return f"'{printable(whole[:LONGEST_QUOTE])}{'…' * (len(whole) > LONGEST_QUOTE)}'"


def listed(items: Sequence[str], most: int = 8) -> str:
    """Join the first `most` items as a sentence would.

    >>> listed(["a", "b", "c"]), listed(["a", "b", "c"], most=1)
    ('a, b and c', 'a and 2 more')
    """
    shown = [*items[:most], f"{len(items) - most:,} more"] if len(items) > most else list(items)
    return " and ".join(filter(None, [", ".join(shown[:-1]), *shown[-1:]]))


def counted(count: int, noun: str) -> str:
    """Return a count with its noun.

    >>> counted(1, "row"), counted(1200, "row")
    ('1 row', '1,200 rows')
    """
    return f"{count:,} {noun}{'s' * (count != 1)}"


def subscript(index: object) -> str:
    """Return digits, or the letters i, j and k, as subscripts.

    >>> "α" + subscript(12)
    'α₁₂'
    """
    return str(index).translate(str.maketrans(SUBSCRIPTS))
