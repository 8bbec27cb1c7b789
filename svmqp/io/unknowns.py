"""A solver's answer as a plain file: numbers in a column or a row, with or without their names."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from svmqp.display import quoted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.formats.source import Source, as_utf8, open_source
from svmqp.io.numerals import Notation
from svmqp.io.writing import FilePath

# The key of the numbers that have no name.
UNNAMED = "x"
SPELLINGS = {"α": "alpha", "β": "beta", "ρ": "rho", "ε": "epsilon", "ξ": "xi", "*": "_star"}
NAME = re.compile(r"((?:alpha|xi)(?:_star)?|beta|w|b|rho|epsilon|x)(?:_?([0-9]{1,9}))?")
# An index in brackets, as in alpha[3] = 0.5.
INDEX = re.compile(r"(?<=[^\W\d])[\[(]([0-9]+)[\])](?=\W*[-+−.]*[0-9])")
SEPARATORS = r"""\s;|=:"'()\[\]{}"""
NOT_FINITE = re.compile(r"[-+−]?(nan|na|inf|infinity)")
# No answer has more numbers than this: ten million rows of a regression.
MOST_NUMBERS = 20_000_000

Unknowns = dict[str, list[float]]


@dataclass
class _Line:
    """A line's names, each with any index, and its numbers. The first may be a row's number."""

    place: str
    names: list[tuple[str, int | None]] = field(default_factory=list)
    numbers: list[float] = field(default_factory=list)
    count: int | None = None


def readings(path: FilePath) -> list[Unknowns]:
    """Return each way to read the file: with commas between numbers, or as the decimal mark.

    The caller knows how many numbers there should be, which tells the two apart.
    """
    source, found, errors = as_utf8(open_source(path), None), [], []
    for decimal in ".,":
        try:
            found.append(_gathered(_unnumbered(list(_lines(source, Notation(decimal))))))
        except InputError as error:
            errors.append(error)
    if not found:
        raise errors[0]
    if not any(found[0].values()):
        raise InputError(f"There are no numbers in {source.name}. Write α, or w and then b.")
    return [each for k, each in enumerate(found) if each not in found[:k]]


def _lines(source: Source, notation: Notation) -> Iterator[_Line]:
    """Yield the lines of names and numbers. Other words are a title, until the numbers begin."""
    between, total = re.compile(f"[^{SEPARATORS}{',' * (notation.decimal == '.')}]+"), 0
    for number, text in _texts(source):
        for letter, spelled in SPELLINGS.items():
            text = text.replace(letter, spelled)
        line, words = _Line(f"In {source.name}, line {number:,}"), list[str]()
        for k, word in enumerate(between.findall(INDEX.sub(r"_\1 ", text.removeprefix("#")))):
            if NOT_FINITE.fullmatch(word):
                raise InputError(f"{line.place} has {quoted(word)}. The solver found no answer.")
            if (value := notation.value(word)) is not None:
                line.numbers.append(value)
                line.count = int(value) if k == 0 and word.isdigit() and value < 1e9 else line.count
            elif name := NAME.fullmatch(word):
                if line.numbers and not words and not text.startswith("#"):
                    yield line
                    line, total = _Line(line.place), total + len(line.numbers)
                line.names.append((name[1], None if name[2] is None else int(name[2])))
            else:
                words.append(word)
        if text.startswith("#") and (words or line.numbers):
            continue
        if words and (total or any(re.match(r"[-+−]?\.?[0-9]", word) for word in words[:1])):
            raise InputError(
                f"{line.place} has {quoted(words[0])}, which is neither a number nor one of alpha, "
                "w, b, rho and epsilon. Correct or delete it."
            )
        # A data frame's header numbers its columns, after an empty cell for the rows' numbers.
        if not words and (total or line.names or not re.fullmatch(r'("")?[,;]"?0"?', text)):
            total += len(line.numbers)
            limits.check_limit(total, MOST_NUMBERS, f"numbers in {source.name}", "Check the file.")
            yield from [line] if line.names or line.numbers else []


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


def _unnumbered(lines: list[_Line]) -> list[_Line]:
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


def _gathered(lines: list[_Line]) -> Unknowns:
    """Give each number to the last name, or to its column's if a line had several."""
    parts: dict[tuple[str, int | None], list[float]] = {}
    names: list[tuple[str, int | None]] = [(UNNAMED, None)]
    for line in lines:
        names = line.names or names
        if any(parts.get(name) for name in line.names if name[1] is not None):
            raise InputError(f"{line.place} names an entry for the second time. Keep one answer.")
        if len(names) == 1:
            parts.setdefault(names[0], []).extend(line.numbers)
        elif len(line.numbers) == len(names):
            for name, value in zip(names, line.numbers, strict=True):
                parts.setdefault(name, []).append(value)
        elif line.numbers:
            raise InputError(f"{line.place} needs one number for each of {len(names)} names.")
    found: Unknowns = {}
    for name in sorted(parts, key=lambda each: each[1] or 0):
        found.setdefault(name[0], []).extend(parts[name])
    return {name: values for name, values in found.items() if values}
