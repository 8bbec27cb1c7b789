"""How users' text is compared, and how it is quoted in messages."""

import re
import unicodedata
from collections.abc import Sequence

from svmqp.display import printable

LONGEST_QUOTE = 40


def tidy(text: str) -> str:
    """Return `text` without outer spaces, and with accents in their composed form."""
    return unicodedata.normalize("NFC", text.strip())


def fold(text: str) -> str:
    """Return what is left of `text` when case, spacing and a final period are ignored.

    >>> fold("Body  Mass.") == fold("body_mass")
    True
    """
    plain = unicodedata.normalize("NFKC", text).casefold()
    return re.sub(r"[\s_]+", " ", re.sub("[\0\u200b\ufeff]", "", plain)).strip().removesuffix(".")


class Names:
    """Finds a name as it is written, or else the only one that folds to the same text.

    >>> Names(["Age", "sex"]).find("AGE"), Names(["aa", "AA"]).find("Aa")
    (0, None)
    """

    def __init__(self, names: Sequence[str]) -> None:
        self._exact = {name: position for position, name in enumerate(names)}
        self._folded: dict[str, int | None] = {}
        for position, key in enumerate(map(fold, names)):
            self._folded[key] = None if key in self._folded else position

    def find(self, name: str) -> int | None:
        """Return the position of `name`, or None."""
        return self._exact.get(tidy(name), self._folded.get(fold(name)))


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
