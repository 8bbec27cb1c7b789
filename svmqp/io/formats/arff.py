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

from svmqp.display import counted
from svmqp.errors import InputError
from svmqp.io import limits
from svmqp.io.arrays import Cells, from_numpy, from_texts
from svmqp.io.formats.source import Source, damage
from svmqp.io.table import Table, no_rows

AWKWARD = re.compile(r"""(?<![^\s,{])(['"])((?:\\.|(?!\1)[^\\])*+)\1|%.*|[^\0-}]|['"]""")
REMEDY = "Save it from Weka as CSV."
# A file's opening comments are searched this far for its first declaration.
MOST_COMMENT_LINES = 5000


def is_arff(source: Source) -> bool:
    """Return whether the first line that is no comment declares a relation."""
    lines = (line.strip() for line in islice(source.lines(), MOST_COMMENT_LINES))
    opening = next((line for line in lines if line and not line.startswith("%")), "")
    return opening.lower().startswith("@relation")


def read_arff(source: Source) -> Table:
    """Read numeric, nominal and date attributes. A nominal one is categorical."""
    from scipy.io.arff import loadarff

    lines = {k: bare for k, line in enumerate(source.lines(), start=1) if (bare := _bare(line))}
    numbers = _rows_of_data(lines, source.name)
    limit = csv.field_size_limit()
    try:
        with damage(source, "ARFF"):
            rows, about = loadarff(io.StringIO("\n".join([*lines.values(), ""])))
            columns = [_cells(rows[name]) for name in about.names()]
    finally:
        csv.field_size_limit(limit)  # SciPy lifts it for the whole process.
    return Table(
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
        if re.fullmatch(r"(?i)@attribute \S+ (string|relational)", line):
            raise InputError(f"{where} declares a {line.split()[-1]} attribute. {REMEDY}")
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
    words, codes = np.unique(values.astype(str), return_inverse=True)
    texts = ["" if word in ("?", "NaT") else _spelled_out(word) for word in words]
    return from_texts(texts).take(from_numpy(codes))
