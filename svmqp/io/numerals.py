"""How numbers and gaps are written. The patterns serve both Python's `re` and Arrow's."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import pyarrow as pa
import pyarrow.compute as pc

from svmqp.io.arrays import Cells, Mask, first, is_text, matches
from svmqp.io.names import unquoted
from svmqp.io.refusals import Refusal
from svmqp.render import quoted

GAPS = ("", "NA", "N/A", "NaN", "-NaN", "+NaN", "NULL", "?", "#N/A", "<NA>")
GAP = f"(?i:{'|'.join(map(re.escape, GAPS))})"
TRUE, FALSE = "(?i:true)", "(?i:false)"
# The start of a price, a date or a measurement with its unit, which are no categories. Arrow only.
NUMBER_LIKE = r"(?s:(?:[A-Z]{3} |[A-Z]{1,2}\$)?[^\pL\pN]{0,3}\pN.*)"
# These start alike, but are categories: < 0 DM, 40-49, 65+, (0, 10], 2nd and 1. Single.
_BAND = (
    r".*[<>≤≥].*|\D?[0-9][0-9.,]*\pL?(?: ?(?:-|–|to) ?\D?[0-9][0-9.,]*| ?\+)\D*"
    r"|[(\[][^,]+,[^,]+[)\]]|[0-9]+(?:st|nd|rd|th|[.):] )\D*"
)
_MONTH = r"[0-9]{4}-[0-9]{2}|[0-9]{2}-[0-9]{4}"

_SIGN = "[-+−]?"
_SPACES = " \u00a0\u202f'’"


@dataclass(frozen=True)
class Notation:
    """A decimal mark, and whether digits may be grouped in thousands.

    >>> Notation(",", grouped=True).value("1.234,5"), Notation().value("1,5")
    (1234.5, None)
    """

    decimal: str = "."
    grouped: bool = False

    @property
    def _groupers(self) -> str:
        return f"[{_SPACES}{'.' if self.decimal == ',' else ','}]"

    @cached_property
    def pattern(self) -> str:
        """The regular expression of a number."""
        whole, mark = "[0-9]+", f"[{self.decimal}]"
        if self.grouped:
            whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{self._groupers}[0-9]{{3}})+)"
        fraction = rf"(?:{mark}[0-9]{'*' if self.decimal == '.' else '+'})?"
        digits = f"(?:{whole}{fraction}|{mark}[0-9]+)(?:[eE][-+]?[0-9]+)?"
        return f"{_SIGN}(?:{digits}|[iI][nN][fF](?:inity|INITY)?)"

    @cached_property
    def proof_of_groups(self) -> str:
        """The regular expression of a number that can only be in thousands, as 52,000.5 is."""
        group, fraction = f"{self._groupers}[0-9]{{3}}", f"[{self.decimal}][0-9]+"
        return f"{_SIGN}[1-9][0-9]{{0,2}}(?:(?:{group})+{fraction}|(?:{group}){{2,}})"

    def value(self, text: str) -> float | None:
        """Return the nearest float to one cell, or None if it is not a number."""
        if not re.fullmatch(self.pattern, text):
            return None
        return float(re.sub(self._groupers, "", text).replace(",", ".").replace("−", "-"))

    def values(self, cells: Cells) -> Cells:
        """Return the nearest floats to cells that match `pattern` or `GAP`. A gap gives NaN."""
        cells = pc.replace_substring_regex(cells, f"^{GAP}$", "nan")
        if self.grouped:
            cells = pc.replace_substring_regex(cells, self._groupers, "")
        cells = pc.replace_substring(pc.replace_substring(cells, ",", "."), "−", "-")
        return cells.cast(pa.float64())


_ANY_NUMBER = re.compile("|".join(Notation(mark, grouped=True).pattern for mark in ".,"))


def is_number(text: str) -> bool:
    """Return whether `text` is a number in any notation."""
    return _ANY_NUMBER.fullmatch(unquoted(text)) is not None


def is_gap(text: str) -> bool:
    """Return whether `text` stands for a missing value."""
    return re.fullmatch(GAP, text) is not None


def are_quantities(cells: Cells) -> Mask:
    """Return which cells are numbers, prices, dates or measurements, and so no categories."""
    return matches(cells, NUMBER_LIKE) & (~matches(cells, _BAND) | matches(cells, _MONTH))


def evident_decimal(columns: Iterable[Cells]) -> str | None:
    """Return the decimal mark that some cell proves, as 0,5 and 1.234,5 do and 1,234 does not."""
    texts = [pc.utf8_trim_whitespace(cells) for cells in columns if is_text(cells)]
    for mark in ".,":
        for cells in texts:
            marked = cells.filter(pc.match_substring_regex(cells, "[.,]"))
            plain = matches(marked, Notation(mark).pattern) & ~matches(marked, _either(mark))
            if (plain | matches(marked, Notation(mark).proof_of_groups)).any():
                return mark
    return None


def find_notation(columns: list[Cells], decimal: str | None, *, point_is_usual: bool) -> Notation:
    """Return the stated notation, or else the one that the cells prove.

    Where nothing proves it, 1.234 is a decimal only if `point_is_usual` in this kind of file.
    """
    if decimal:
        return Notation(decimal, grouped=True)
    if evident := evident_decimal(columns):
        return Notation(evident)
    for cells in filter(is_text, [] if point_is_usual else columns):
        if (doubtful := matches(cells, rf"\s*{_either('.')}\s*")).any():
            raise Refusal(
                f"{quoted(cells[first(doubtful)].as_py().strip())} could have a decimal point or a "
                "point between thousands, and no other cell settles which. Pass --decimal point "
                "for the first, or --decimal comma for the second.",
                decimal="point",
            )
    return Notation()


def _either(mark: str) -> str:
    """Return the pattern of a number whose `mark` could be a decimal mark or group thousands."""
    return f"{_SIGN}[1-9][0-9]{{0,2}}[{mark}][0-9]{{3}}"
