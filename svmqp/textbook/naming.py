"""Names for the symbols that the user did not name, and how any name is written."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain, count

import numpy as np

from svmqp.render import Maths, printable, subscript, upright
from svmqp.render.notation import GREEK
from svmqp.textbook.algebra import Role, Symbol
from svmqp.textbook.primal import Restriction

# More unnamed data of one kind than this share a letter and are numbered.
MOST_LETTERS = 4

_LETTERS = {name.removeprefix("var"): letter for letter, name in GREEK.items()} | {"Sigma": "Σ"}
_COMMANDS = GREEK | {"Σ": "Sigma"}
_NAME = re.compile(r"([A-Za-z]+|[α-ωΑ-Ω])_?([0-9]*)(\*?)('*)")


def written(name: str) -> Maths:
    r"""Return a name as mathematics. Whatever it holds, it stays text.

    >>> written("alpha_1"), written("cost").latex
    (Maths(text='α₁', latex='\\alpha_{1}'), '\\mathit{cost}')
    """
    match = _NAME.fullmatch(name)
    stem = _LETTERS.get(match[1], match[1]) if match else ""
    if not match or not (stem.isascii() or stem in _COMMANDS):
        return Maths(printable(name), f"{{{upright(name)}}}")
    latex = f"\\{_COMMANDS[stem]}" if stem in _COMMANDS else stem
    latex = rf"\mathit{{{stem}}}" if len(stem) > 1 else latex
    latex += f"_{{{match[2]}}}" if match[2] else ""
    marks = r"\ast" * len(match[3]) + r"\prime" * len(match[4])
    text = stem + subscript(match[2]) + match[3] + match[4]
    return Maths(text, f"{{{latex}^{{{marks}}}}}" if marks else latex)


def is_letter(name: str) -> bool:
    """Whether a name is one letter, perhaps with a number or a star."""
    match = _NAME.fullmatch(name)
    return match is not None and len(_LETTERS.get(match[1], match[1])) == 1


class Names:
    """Hands out names that differ from each other, and from the user's, as they are written."""

    def __init__(self, first: int) -> None:
        self.first = first
        self._taken: set[str] = set()

    def fresh(self, letters: str) -> str:
        """Return the first of some letters that is free, or else the first with primes."""
        options = letters.split()
        primed = (options[0] + "'" * k for k in count(1))
        name = next(name for name in chain(options, primed) if _stem(name) not in self._taken)
        self._taken.add(_stem(name))
        return name

    def share(self, symbols: Sequence[Symbol], places: dict[Symbol, int] | None = None) -> None:
        """Name like symbols with one letter, numbered by their places or else in order."""
        letter, places = self.fresh(symbols[0].letters), places or {}
        numbers = count(
            max((places[s] + self.first for s in symbols if s in places), default=0) + 1
        )
        for symbol in symbols:
            number = places[symbol] + self.first if symbol in places else next(numbers)
            stem = letter.rstrip("'")
            symbol.name = f"{stem}_{number}{letter[len(stem) :]}" if symbols[1:] else letter

    def give(self, symbols: Iterable[Symbol], constraints: Sequence[Restriction]) -> None:
        """Name every symbol: the user's own first, then variables, multipliers and data."""
        symbols = list(dict.fromkeys([*symbols, *(c.multiplier for c in constraints)]))
        for constraint in (c for c in constraints if c.place is not None):
            label = constraint.sources[0].label or ""
            constraint.multiplier.name = label if is_letter(label) else ""
        self._keep([s for s in symbols if s.name])
        places = {c.multiplier: c.place for c in constraints if c.place is not None}
        alike = defaultdict(list)
        for symbol in sorted(symbols, key=lambda s: (s.leaf is None, -s.role)):
            if symbol.role == Role.DATA and symbol.picks is not None:
                self._selector(symbol)
            elif not symbol.name:
                own = symbol.leaf.id if symbol.picks is not None else None
                alike[symbol.role, symbol.letters, own].append(symbol)
        for (role, _, own), group in alike.items():
            if (
                own is None
                and role != Role.MULTIPLIER
                and len(group) <= MOST_LETTERS
                and group[0].leaf is not None
            ):
                for symbol in group:
                    symbol.name = self.fresh(symbol.letters)
            else:
                self.share(group, places if own is None else {s: s.picks for s in group})

    def _keep(self, symbols: list[Symbol]) -> None:
        seen = set()
        for symbol in symbols:
            self._taken.add(_stem(symbol.name))
            symbol.name += "" if symbol.picks is None else f"_{symbol.picks + self.first}"
            while written(symbol.name).text in seen:
                symbol.name += "'"
            seen.add(written(symbol.name).text)
        if self._taken & {"lam", "lamb", "lambd", "lmbda", "lamda"}:
            self._taken.add("λ")

    def _selector(self, symbol: Symbol) -> None:
        """Its `note` is what it selects: an entry, a range with both ends, or a set's name."""
        picks = symbol.picks + self.first
        if len(picks) == 1 or np.all(np.diff(picks) == 1):
            symbol.note = "…".join(dict.fromkeys(map(str, picks[[0, -1]])))
        else:
            symbol.note = self.fresh("J S T R")
        symbol.name = f"{'I' if symbol.shape[1:] else 'e'}[{symbol.note}]"


def _stem(name: str) -> str:
    match = _NAME.fullmatch(name)
    return _LETTERS.get(match[1], match[1]) + match[4] if match else name
