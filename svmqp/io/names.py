"""How the names of columns, classes and sheets are compared."""

import re
import unicodedata
from collections.abc import Sequence

# What word processors make of a hyphen and of quotes as they are typed.
TYPESET = str.maketrans("–—−‘’“”", "---''\"\"")


def tidy(text: str) -> str:
    """Return `text` without outer spaces, and with accents in their composed form."""
    return unicodedata.normalize("NFC", text.strip())


def unquoted(text: str) -> str:
    """Return `text` without the single quotes that Weka and others put around it."""
    return text[1:-1].strip() if len(text) > 1 and text[0] == text[-1] == "'" else text


def fold(text: str) -> str:
    """Return what is left of `text` when case, spacing, quotes and a final period are ignored.

    >>> fold("Body  Mass.") == fold("body_mass")
    True
    """
    plain = unicodedata.normalize("NFKC", unquoted(text)).casefold().translate(TYPESET)
    return re.sub(r"[\s_]+", " ", re.sub("[\0\u200b\ufeff]", "", plain)).strip().removesuffix(".")


class NameFinder:
    """Finds a name as it is written, or else the only one that folds to the same text.

    >>> NameFinder(["Age", "sex"]).find("AGE"), NameFinder(["aa", "AA"]).find("Aa")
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
