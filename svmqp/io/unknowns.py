"""A solver's answer as a plain file: numbers in a column or a row, with or without their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.formats.source import Source, as_utf8, open_source
from svmqp.io.numerals import Notation
from svmqp.io.writing import FilePath
from svmqp.render import quoted

# The key of the numbers that have no name.
UNNAMED = "x"
SPELLINGS = str.maketrans(
    {"α": "alpha", "β": "beta", "ρ": "rho", "ε": "epsilon", "ξ": "xi", "*": "_star"}
)
NAME = re.compile(r"((?:alpha|xi)(?:_star)?|beta|w|b|rho|epsilon|x)(?:_?([0-9]{1,9}))?")
# An index in brackets, as in alpha[3] = 0.5.
INDEX = re.compile(r"(?<=[^\W\d])[\[(]([0-9]+)[\])](?=\W*[-+−.]*[0-9])")
SEPARATORS = r"""\s;|=:"'()\[\]{}`"""
LIKE_A_NUMBER = re.compile(r"[-+−]?(\.?\d|nan?$)")
COUNT = re.compile("[0-9]{1,9}")
# A data frame's header numbers its one column, after an empty cell for the rows' numbers.
FRAME_HEADER = re.compile(r'("")?[,;]"?0"?')
# A spreadsheet may write −2.5 so.
ACCOUNTING = re.compile(r"(?<!\w)\([0-9]+([.,][0-9]+)?\)")
# No answer has more numbers than this: ten million rows of a regression.
MOST_NUMBERS = 20_000_000

Unknowns = dict[str, list[float]]


@dataclass
class _Entry:
    """A line's names, each with any index, and its numbers. The first may be a row's number."""

    place: str
    names: list[tuple[str, int | None]] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    count: int | None = None


def readings(path: FilePath) -> list[Unknowns]:
    """Return each way to read the file: with commas between numbers, or as the decimal mark.

    The caller knows how many numbers there should be, which tells the two apart.
    """
    source, errors = as_utf8(open_source(path), None), []
    found: list[Unknowns] = []
    for decimal in ".,":
        try:
            reading = _gathered(_unnumbered(list(_lines(source, Notation(decimal)))))
        except InputError as error:
            errors.append(error)
        else:
            found += [reading] if reading and reading not in found else []
    if found:
        return found
    raise [*errors, InputError(f"There are no numbers in {source.name}. Write α, or w and b.")][0]


def _lines(source: Source, notation: Notation) -> Iterator[_Entry]:
    """Yield the lines of names and numbers. Other words are a title, until the numbers begin."""
    total = 0
    for number, text in _texts(source):
        place = f"In {source.name}, line {number:,}"
        words = _words(text, notation)
        others = [
            word for word in words if notation.value(word) is None and not NAME.fullmatch(word)
        ]
        if text.startswith("#") and not all(map(NAME.fullmatch, words)):
            continue
        if not total and (FRAME_HEADER.fullmatch(text) or (others and _is_title(text))):
            continue
        if others:
            raise InputError(
                f"{place} has {quoted(others[0])}, which is neither a finite number nor one of "
                "alpha, w, b, rho and epsilon. Correct or delete it."
            )
        if bracketed := ACCOUNTING.search(text):
            raise InputError(
                f"{place} has {quoted(bracketed[0])}. If it is negative, write a minus."
            )
        for line in _parsed(place, words, notation):
            total += len(line.numbers)
            limits.check_limit(total, MOST_NUMBERS, f"numbers in {source.name}", "Check the file.")
            yield line


def _words(text: str, notation: Notation) -> list[str]:
    text = INDEX.sub(r"_\1 ", text.removeprefix("#").translate(SPELLINGS))
    return re.findall(f"[^{SEPARATORS}{',' * (notation.decimal == '.')}]+", text)


def _is_title(text: str) -> bool:
    """Data starts with something like a number, with a name and then that, or with w_0."""
    first, second, *_ = [*_words(text, Notation()), "", ""]
    if name := NAME.fullmatch(first):
        return name[2] is None and not LIKE_A_NUMBER.match(second)
    return not LIKE_A_NUMBER.match(first)


def _parsed(place: str, words: list[str], notation: Notation) -> Iterator[_Entry]:
    """Start a new line at each name that follows a number, as in "w 1 2 b 3"."""
    if len(words) == 2 and NAME.fullmatch(words[1]) and not NAME.fullmatch(words[0]):
        words = words[::-1]
    line = _Entry(place, count=int(words[0]) if words and COUNT.fullmatch(words[0]) else None)
    for word in words:
        if name := NAME.fullmatch(word):
            if line.numbers:
                yield line
                line = _Entry(place)
            line.names.append((name[1], None if name[2] is None else int(name[2])))
        else:
            line.numbers.append(notation.value(word) or 0.0)
    if words:
        yield line


def _texts(source: Source) -> Iterator[tuple[int, str]]:
    """Yield each line by number. Of HiGHS's solution file, only the primal values count."""
    lines = ((k, line.strip().lower()) for k, line in enumerate(source.lines(), 1))
    if source.start(12) != b"Model status":
        yield from lines
        return
    next((text for _, text in lines if text.startswith("# columns")), None)
    for number, text in lines:
        if text.startswith("#"):
            return
        yield number, text


def _unnumbered(lines: list[_Entry]) -> list[_Entry]:
    """Drop a first column that only counts the rows, as R and pandas write it."""
    rows = [line for line in lines if line.numbers]
    counts = [line.count for line in rows]
    counting = any(counts == list(range(first, first + len(rows))) for first in (0, 1))
    if counting and len(rows) > 1 and min(len(line.numbers) for line in rows) > 1:
        for line in rows:
            del line.numbers[0]
        return lines
    paired = len(rows) > 2 and all(len(line.numbers) == 2 and not line.names for line in rows)
    if paired and len(lines[0].names) != 2:
        raise InputError(
            f"{rows[0].place} starts two columns. Keep one, or name them as alpha,alpha_star."
        )
    return lines


def _gathered(lines: list[_Entry]) -> Unknowns:
    """Give each number to the last name, or to its column's if a line had several."""
    parts: dict[tuple[str, int | None], list[float]] = {}
    names: list[tuple[str, int | None]] = [(UNNAMED, None)]
    for line in lines:
        names = line.names or names
        if len(names) == 1:
            parts.setdefault(names[0], []).extend(line.numbers)
        elif len(line.numbers) == len(names):
            for name, value in zip(names, line.numbers, strict=True):
                parts.setdefault(name, []).append(value)
        elif line.numbers:
            raise InputError(f"{line.place} needs one number for each of {len(names)} names.")
        if any(len(parts.get(name, ())) > 1 for name in names if name[1] is not None):
            raise InputError(f"{line.place} gives an entry a second number. Keep one for each.")
    for line in lines:
        is_title = line is lines[0] and line.names in ([("alpha", None)], [(UNNAMED, None)])
        if not (is_title or all(parts.get(name) for name in line.names)):
            raise InputError(f"{line.place} has a name with no number. Add it, or delete the line.")
    found: Unknowns = {}
    for name in sorted(parts, key=lambda each: each[1] or 0):
        found.setdefault(name[0], []).extend(parts[name])
    return {name: values for name, values in found.items() if values}
