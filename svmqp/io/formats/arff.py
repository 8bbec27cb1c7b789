"""Weka's ARFF, through SciPy's reader.

That reader takes only ASCII, and expects every row to be quoted and spaced as the first is. So it
is given bare words, in which each awkward character is spelled as ~code~.
"""

import csv
import io
import re
from itertools import islice
from typing import Any

import numpy as np

from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, from_numpy, from_texts
from svmqp.io.formats.source import Source, damage
from svmqp.io.table import RawTable, no_rows
from svmqp.render import counted

AWKWARD = re.compile(r"""(?<![^\s,{])(['"])((?:\\.|(?!\1)[^\\])*+)\1|%.*|[^\0-}]|['"]""")
REMEDY = "Save it from Weka as CSV."
# A file's opening comments are searched this far for its first declaration.
MOST_COMMENT_LINES = 5000


def is_arff(source: Source) -> bool:
    """Return whether the first line that is no comment declares a relation."""
    lines = (line.strip() for line in islice(source.lines(), MOST_COMMENT_LINES))
    opening = next((line for line in lines if line and not line.startswith("%")), "")
    return opening.lower().startswith("@relation")


def read_arff(source: Source) -> RawTable:
    """Read the attributes as columns. A nominal one is categorical."""
    from scipy.io.arff import loadarff

    lines = {k: bare for k, line in enumerate(source.lines(), start=1) if (bare := _bare(line))}
    numbers = _rows_of_data(lines, source.name)
    words = _take_strings(lines, numbers)
    limit = csv.field_size_limit()
    try:
        with damage(source, "ARFF"):
            rows, about = loadarff(io.StringIO("\n".join([*lines.values(), ""])))
            columns = [_cells(words.get(j, rows[name])) for j, name in enumerate(about.names())]
    finally:
        csv.field_size_limit(limit)  # SciPy lifts it for the whole process.
    return RawTable(
        source.name,
        columns,
        list(map(_spelled_out, about.names())),
        lambda row: f"line {numbers[row]:,}",
        categorical=frozenset(j for j, kind in enumerate(about.types()) if kind == "nominal"),
    )


def _rows_of_data(lines: dict[int, str], name: str) -> list[int]:
    """Return the lines that hold data, and refuse what SciPy cannot read or would cut short."""
    width, numbers = 0, list[int]()
    for number, line in lines.items():
        where = f"In {name}, line {number:,}"
        if re.fullmatch(r"(?i)@attribute \S+ relational", line):
            raise InputError(f"{where} declares a relational attribute. {REMEDY}")
        if line.startswith("@") and not numbers:
            width += line.lower().startswith("@attribute")
        elif "{" in line:
            raise InputError(f"{where} is a sparse or a weighted row. {REMEDY}")
        elif (count := line.count(",") + 1) != width:
            raise InputError(
                f"{where} has {counted(count, 'value')} between commas, but there are "
                f"{counted(width, 'attribute')}. Correct it."
            )
        else:
            numbers.append(number)
    if not numbers:
        raise no_rows(name)
    limits.check_shape(len(numbers), width, name)
    return numbers


def _take_strings(lines: dict[int, str], numbers: list[int]) -> dict[int, Any]:
    """Return the string attributes, which SciPy does not read, and leave zeros in their place."""
    declared = [k for k, line in lines.items() if line.lower().startswith("@attribute")]
    words: dict[int, Any] = {}
    for j, k in enumerate(declared):
        if lines[k].lower().endswith(" string"):
            lines[k], words[j] = lines[k][: -len("string")] + "numeric", []
    for number in numbers if words else ():
        cells = lines[number].split(",")
        for j, column in words.items():
            column.append(cells[j])
            cells[j] = "0"
        lines[number] = ",".join(cells)
    return {j: np.array(column, object) for j, column in words.items()}


def _bare(line: str) -> str:
    """Return a line without its comment, its quotes and its needless spaces."""

    def spelled(found: re.Match[str]) -> str:
        text = found[0] if found[2] is None else re.sub(r"\\(.)", r"\1", found[2])
        coded = re.sub(r"[^\w.+?-]", lambda letter: f"~{ord(letter[0])}~", text, flags=re.ASCII)
        return "" if found[0].startswith("%") else coded or "?"

    spaced = " ".join(AWKWARD.sub(spelled, line.strip()).replace("{", " {").split())
    return re.sub(r"(?<=[,{]) | (?=[,}])", "", spaced)


def _spelled_out(text: str) -> str:
    return re.sub("~([0-9]+)~", lambda found: chr(int(found[1])), text)


def _cells(values: Any) -> Cells:
    if values.dtype.kind == "f":
        return from_numpy(values)
    words = values if values.dtype == object else values.astype(str)
    return from_texts(["" if word in ("?", "NaT") else _spelled_out(word) for word in words])
