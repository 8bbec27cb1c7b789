"""Where a table starts in a text file or a sheet: titles, then a header or none, then data."""

from collections.abc import Sequence

from svmqp.io.dialect import Dialect
from svmqp.io.formats.layout import FileRow, Layout, typical
from svmqp.io.names import unquoted
from svmqp.io.numerals import is_gap, is_number
from svmqp.io.refusals import Refusal
from svmqp.io.table import header_in_doubt, no_rows
from svmqp.render import counted, listed, quoted

# A first row that counts 1, 2, 3, … this far is a header. A shorter one could well be data.
SURE_COUNT = 5


def find_layout(rows: list[FileRow], dialect: Dialect, source: str, unit: str) -> Layout:
    """Tell titles, header and data apart in a sample of rows, or say why that cannot be done."""
    if not rows:
        raise no_rows(source)
    usual = typical(rows)
    columns = list(zip(*(row.cells for row in usual), strict=True))
    numeric = [_mostly_numbers(column) for column in columns]
    start = _count_titles(rows, usual) if dialect.skip is None else 0
    titles, top, below = rows[:start], rows[start], rows[start + 1 :]
    where = f"In {source}, {unit} {top.line:,}"
    named = _is_header(top, below, numeric, where) if dialect.header is None else dialect.header
    numbered = named and any(map(is_number, top.cells))
    if not named or numbered:
        _refuse_lost_rows(titles, rows[start:], source, unit)
    if named and dialect.skip is None and (rival := _second_header(below, numeric)):
        raise Refusal(
            f"{where} could be the header, but so could {unit} {rival.line}, which starts with "
            f"{quoted(rival.filled[0])}. If the table starts there, pass --skip {rival.line - 1}. "
            f"If it holds units, delete it. If it is data, pass --skip {top.line - 1}.",
            skip=rival.line - 1,
        )
    if not (body := below if named else rows[start:]):
        raise no_rows(source)
    width = max(row.reach for row in [top, *body] if row is top or len(row.cells) == len(columns))
    header = [top.cells[0].removeprefix("# "), *top.cells[1:], *[""] * width][:width]
    header = list(map(unquoted, header))
    numeric = (numeric + [False] * width)[:width]
    notes = _notes(titles, top, unit, numbered=numbered and dialect.header is None)
    return Layout(source, unit, width, header if named else None, body, numeric, notes)


def _is_word(cell: str) -> bool:
    return not is_number(cell) and not is_gap(cell)


def _mostly_numbers(column: Sequence[str]) -> bool:
    return sum(map(is_number, column)) > sum(map(_is_word, column))


def _over_numbers(row: FileRow, numeric: list[bool]) -> list[str]:
    return [cell for cell, flag in zip(row.cells, numeric, strict=False) if flag]


def _recurring(row: FileRow, below: list[FileRow]) -> list[str]:
    """Return the cells that come again in their own columns, as data do and names do not."""
    return [
        cell
        for j, cell in enumerate(row.cells)
        if cell and any(other.cells[j : j + 1] == [cell] for other in below)
    ]


def _count_titles(rows: list[FileRow], usual: list[FileRow]) -> int:
    """A title has another length than the table, or starts with a word and is mostly empty."""
    length = len(usual[0].cells)
    used = [j for j in range(length) if any(row.cells[j] for row in usual)]

    def is_title(row: FileRow) -> bool:
        sparse = _is_word(row.filled[0]) and 2 * len(row.filled) <= len(used)
        return row is not usual[0] and (sparse or len(row.cells) <= used[-1] or row.reach > length)

    return next(k for k, row in enumerate(rows) if not is_title(row))


def _is_header(top: FileRow, below: list[FileRow], numeric: list[bool], where: str) -> bool:
    numbers = [cell for cell in top.cells if is_number(cell)]
    again = _recurring(top, below)
    if any(numbers == [str(j + base) for j in range(len(numbers))] for base in (0, 1)):
        like_data = top.filled[-1] in again or any(map(_is_word, again))
        if len(numbers) >= SURE_COUNT and not like_data:
            return True
        if len(numbers) == len(top.filled) > 1:
            raise header_in_doubt(where, "it counts the columns")
    if not any(numeric):
        if 0 < 2 * len(again) <= len(top.filled):
            raise header_in_doubt(where, "only some of its words come again below")
        return not again
    words = [cell for cell in _over_numbers(top, numeric) if _is_word(cell)]
    if words and any(map(is_number, _over_numbers(top, numeric))):
        raise header_in_doubt(where, f"it has both numbers and {quoted(words[0])} above numbers")
    if words and again:
        raise header_in_doubt(where, f"it has words above numbers, but {quoted(again[0])} recurs")
    return bool(words)


def _second_header(below: list[FileRow], numeric: list[bool]) -> FileRow | None:
    """Return a row of names above the first row of data, if there is one."""
    if not any(numeric):
        alone = [row for row in below if not _recurring(row, [r for r in below if r is not row])]
        return below[0] if len(below) > 3 and alone == below[:1] else None
    for k, row in enumerate(below):
        cells = _over_numbers(row, numeric)
        if not any(map(_is_word, cells)):
            break
        if (
            len(row.filled) > 1
            and all(map(_is_word, cells))
            and not _recurring(row, below[k + 1 :])
        ):
            return row
    return None


def _refuse_lost_rows(titles: list[FileRow], body: list[FileRow], source: str, unit: str) -> None:
    """With no header below it, a supposed title could be a broken header or a row with gaps."""
    for row in titles:
        plain = len(row.filled) == 1 and _is_word(row.filled[0]) and not _recurring(row, body)
        if not plain and not row.cells[0].startswith("#"):
            raise Refusal(
                f"In {source}, {unit} {row.line:,} has {counted(len(row.filled), 'value')}, but "
                f"{unit} {body[0].line:,} has {len(body[0].filled):,}. If it is a title, pass "
                f"--skip {body[0].line - 1}. If it is a header or data, give it a cell for each "
                "column, and check that no number has an unquoted comma.",
                skip=body[0].line - 1,
            )


def _notes(titles: list[FileRow], top: FileRow, unit: str, *, numbered: bool) -> tuple[str, ...]:
    notes = []
    if titles:
        lines = listed([f"{unit} {row.line} ({quoted(row.filled[0])})" for row in titles], most=3)
        notes.append(f"Skipped {lines} above the table.")
    if numbered:
        notes.append(f"Took the numbers of {unit} {top.line} as the header.")
    return tuple(notes)
