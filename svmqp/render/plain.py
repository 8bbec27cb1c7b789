"""Documents as text for a terminal, and tables as CSV."""

import re
import textwrap
from collections.abc import Iterable

from svmqp.render.blocks import (
    Block,
    Heading,
    Inline,
    Maths,
    Run,
    Step,
    Table,
    Title,
    pieces,
    runs,
)
from svmqp.render.formulas import TEXT_WIDTH, text_lines
from svmqp.render.words import printable

# A spreadsheet runs a cell that starts with one of these, unless it is a plain number.
FORMULA = re.compile(r"(?![-+][0-9.]+(?:e[-+]?[0-9]+)?\Z)\s*[-+=@－＋＝＠]")
# Persian, Indic scripts and emoji need the two joiners, which move nothing in a terminal.
NOT_JOINERS = re.compile("[^\u200c\u200d]+")


def as_text(blocks: Iterable[Block], *, spaced: bool = False) -> str:
    """Render for a terminal, with a blank line around each table and step, or around all."""
    parts = [
        f"\n{_rendered(run)}\n" if spaced or isinstance(run, Table | Step) else _rendered(run)
        for run in runs(blocks)
    ]
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def as_csv(table: Table) -> str:
    """Render a table as CSV in which a spreadsheet finds no formula.

    >>> print(as_csv(Table(["name", "mark"], [["=1+1", "-2.5"]])), end="")
    name,mark
    '=1+1,-2.5
    """
    rows = (table.header, *table.rows)
    return "".join(",".join(csv_cell(_joined(cell)) for cell in row) + "\n" for row in rows)


def csv_cell(label: object) -> str:
    """Return a label as a CSV cell that a spreadsheet and a terminal both show as text.

    >>> print(csv_cell("=1+1"), csv_cell(-1), csv_cell('a;"b"'))
    '=1+1 -1 "a;""b""\"
    """
    text = NOT_JOINERS.sub(lambda found: printable(found[0]), str(label))
    text = f"'{text}" if FORMULA.match(text) else text
    return '"{}"'.format(text.replace('"', '""')) if re.search('[",;]', text) else text


def _rendered(run: Run) -> str:
    match run:
        case list():
            return "\n".join(f"    {line}" for line in text_lines(run))
        case Table():
            return _table(run)
        case Step():
            return "\n".join([printable(run.title), *map(_in_step, runs(run.items))])
        case Title():
            return f"{printable(run.text)}\n{'=' * len(printable(run.text))}"
        case Heading():
            return printable(run.text)
    return printable(_joined(run))


def _in_step(run: Run) -> str:
    """Indent under the step's title, and wrap a paragraph between its pieces of mathematics."""
    if not isinstance(run, Inline):
        return textwrap.indent(_rendered(run), {list: "", Table: "    "}.get(type(run), "  "))
    paragraph = "".join(
        printable(part.text).replace(" ", "\0") if isinstance(part, Maths) else printable(part)
        for part in pieces(run)
    )
    lines = textwrap.wrap(paragraph, TEXT_WIDTH, break_long_words=False)
    return "\n".join(f"  {line}" for line in lines).replace("\0", " ")


def _joined(inline: Inline) -> str:
    return "".join(part.text if isinstance(part, Maths) else str(part) for part in pieces(inline))


def _table(table: Table) -> str:
    lines = [[printable(_joined(cell)) for cell in row] for row in (table.header, *table.rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, ["-" * width for width in widths])
    return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
