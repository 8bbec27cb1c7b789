"""One description of a result, rendered for a terminal or for a page.

A result lists its paragraphs and tables in `blocks`. Both renderers escape every string, so a
column name or a label stays text wherever it is shown.
"""

import html
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Context, Decimal
from fractions import Fraction
from typing import Any

# A longer fraction tells a reader less than its decimal does.
LONGEST_FRACTION_BITS = 100
LONGEST_QUOTE = 40
SUBSCRIPTS = dict(zip("0123456789ijk", "₀₁₂₃₄₅₆₇₈₉ᵢⱼₖ", strict=True))


@dataclass(frozen=True)
class Table:
    """Rows of text under a header."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


@dataclass(frozen=True)
class Heading:
    """A line that stands out, such as a verdict."""

    text: str


Block = str | Heading | Table


class Displayable:
    """Gives a result its terminal and Jupyter forms. Dataclasses need `repr=False`."""

    def blocks(self) -> list[Block]:
        """Return the paragraphs and tables that describe this result."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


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


def as_text(blocks: Iterable[Block]) -> str:
    """Render for a terminal, with a blank line around each table."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            parts.append(f"\n{_text_table(block)}\n")
        else:
            parts.append(printable(block.text if isinstance(block, Heading) else block))
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def as_html(blocks: Iterable[Block]) -> str:
    """Render as an HTML fragment that MathJax leaves alone."""
    parts = []
    for block in blocks:
        if isinstance(block, Table):
            body = "".join(_html_row("td", row) for row in block.rows)
            head = _html_row("th", block.header)
            parts.append(f"<table><thead>{head}</thead><tbody>{body}</tbody></table>")
        elif isinstance(block, Heading):
            parts.append(f"<p><strong>{_escape(block.text)}</strong></p>")
        else:
            parts.append(f"<p>{_escape(block)}</p>")
    return f'<div class="svmqp tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _text_table(table: Table) -> str:
    lines = [[printable(cell) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)


def _html_row(tag: str, cells: Sequence[str]) -> str:
    inner = "".join(f'<{tag} style="text-align:left">{_escape(cell)}</{tag}>' for cell in cells)
    return f"<tr>{inner}</tr>"


def _escape(text: str) -> str:
    return html.escape(printable(text))
