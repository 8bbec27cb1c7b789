"""What a document is made of. A `str` is always plain text, and only `Maths` holds LaTeX."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import TypeVar

Entry = TypeVar("Entry")


@dataclass(frozen=True)
class Maths:
    """An expression as one line of Unicode, and for LaTeX's maths mode.

    The LaTeX is trusted: pass a user's name through `upright` before it goes in.
    """

    text: str
    latex: str


@dataclass(frozen=True)
class Prose:
    """Plain text with mathematics in it."""

    parts: tuple[str | Maths, ...]


Inline = str | Maths | Prose


@dataclass(frozen=True)
class Formula:
    """A displayed line after an optional `lead`, such as "subject to".

    A `str` among the parts is an operator (= ≈ ≤ ≥ < > ⪯ ⪰ ∈ + − ⇒), a comma, a round bracket or a
    few words. A long line is broken at those. Neighbouring formulas are aligned.
    """

    parts: tuple[str | Maths, ...]
    lead: str = ""


@dataclass(frozen=True)
class Table:
    """Rows of cells under a header."""

    header: Sequence[Inline]
    rows: Sequence[Sequence[Inline]]


@dataclass(frozen=True)
class Heading:
    """A line that stands out, such as a verdict."""

    text: str


@dataclass(frozen=True)
class Title:
    """The head of a sheet. In LaTeX each but the first starts a new page."""

    text: str


@dataclass(frozen=True)
class Step:
    """A titled part of a derivation."""

    title: str
    items: Sequence["Block"]


Block = Inline | Formula | Table | Heading | Title | Step


def say(words: str, *inserts: str | Maths) -> Prose:
    """Return a paragraph in which each {} of `words` stands for the next insert.

    >>> say("So {}.", Maths("x²", "x^2")).parts[0]
    'So '
    """
    first, *rest = words.split("{}")
    return Prose((first, *(part for pair in zip(inserts, rest, strict=True) for part in pair)))


def separated(entries: Iterable[Sequence[Entry]]) -> list[Entry | str]:
    """Return the parts of `entries` with commas between the entries, for a `Formula`.

    >>> separated([["a", "b"], ["c"]])
    ['a', 'b', ',', 'c']
    """
    parts: list[Entry | str] = []
    for entry in entries:
        parts += [",", *entry]
    return parts[1:]


def pieces(inline: Inline) -> tuple[str | Maths, ...]:
    """Return the text and the mathematics of a paragraph or a cell, in order."""
    return inline.parts if isinstance(inline, Prose) else (inline,)


Run = Inline | list[Formula] | Table | Heading | Title | Step


def runs(blocks: Iterable[Block]) -> Iterator[Run]:
    """Yield the blocks, with neighbouring formulas gathered in a list."""
    for _, group in groupby(blocks, lambda block: isinstance(block, Formula)):
        members = list(group)
        if formulas := [block for block in members if isinstance(block, Formula)]:
            yield formulas
        yield from (block for block in members if not isinstance(block, Formula))
