"""What a column's name and values say of its role: empty, an id, or the label."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from svmqp.io.arrays import Cells, from_numpy, is_text, matches, to_numpy
from svmqp.io.coding import AS_REGRESSION
from svmqp.io.names import fold
from svmqp.io.numerals import GAP, are_quantities, is_gap
from svmqp.io.refusals import Refusal
from svmqp.io.table import RawTable
from svmqp.render import listed

_THING = (
    "row|record|sample|case|obs|observation|instance|item|entry|serial|subject|patient|person|user"
    "|customer|client|member|student|employee|passenger|participant|respondent"
)
_NUMBERED = f"{_THING}|s|sr|sl|roll|order|account|loan|policy|invoice|transaction|product|phone"
ID_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|[pu]id|row ?names?|unnamed 0|[编序学]号"
    rf"|({_NUMBERED}) ?(id|no|nr|num|number|#|code|key|index|code number)"
)
# These name an id only in a file of some length, as a few counts are all distinct by chance.
LOOSE_ID_NAME = re.compile(f"{_THING}|index|idx|no|nr|num|number|#")
FEWEST_LOOSE_ROWS = 8
# From this many rows on, the values alone can point to an id.
FEWEST_TELLING_ROWS = 20
# The share of distinct values that counts as nearly all. Real ids repeat now and then.
NEARLY_ALL = 0.9
# The first rows rule most columns out, which spares a pass over a large file.
SAMPLE_ROWS = 2000

LABEL_NAMES = {"label", "labels", "class", "target", "y"}
# These are asked about in the first column, or with two values.
OUTCOME_NAMES = {"outcome", "diagnosis", "survived", "species", "churn", "response", "result"}
# More values than this are not taken for classes, unless the user names the column.
MOST_CLASSES = 100
FEW_CLASSES = 30


def is_empty(table: RawTable, j: int) -> bool:
    """Return whether a column holds nothing but gaps."""
    cells = table.columns[j]
    spelled = is_text(cells) or cells.type == pa.float64()
    starts_empty = not cells[0].is_valid or (spelled and is_gap(str(cells[0]).strip()))
    return j not in table.flaws and starts_empty and not len(_values(cells))


def is_id(table: RawTable, j: int) -> bool:
    """Return whether a column only tells rows apart, by its name and values, or as words."""
    name = _words(table, j)
    loose = table.n >= FEWEST_LOOSE_ROWS and LOOSE_ID_NAME.fullmatch(name)
    words = name and j != table.used[-1] and _holds_words(table, j)
    return bool(ID_NAME.fullmatch(name) or loose or words) and _variety(table, j) >= NEARLY_ALL


def ask_if_id(table: RawTable, j: int) -> None:
    """Refuse a feature that may well be an id."""
    if table.n < FEWEST_TELLING_ROWS or table.labels:
        return
    if ID_NAME.fullmatch(_words(table, j)) or _holds_words(table, j):
        share = _variety(table, j)
        likely = share >= NEARLY_ALL or (share > 1 / 2 and share * table.n > MOST_CLASSES)
    else:
        # Whole numbers that lead a file without names, unless its next column is of their kind.
        leads = j == table.used[0] and len(table.used) > 2 and not _words(table, j)
        likely = leads and _variety(table, j) >= NEARLY_ALL > _variety(table, table.used[1])
    if likely:
        raise Refusal(
            f"In {table.source}, {table.title(j)} looks like an id: it has "
            f"{_distinct(table.columns[j]):,} different values in {table.n:,} rows. "
            "Leave it out with --drop, or make it a feature with --keep.",
            drop=[table.key(j)],
        )


def counts_rows(table: RawTable, j: int) -> bool:
    """Return whether a column starts 0, 1, 2, … or 1, 2, 3, … and never repeats."""
    cells = table.columns[j]
    if table.n < FEWEST_LOOSE_ROWS or (base := str(cells[0]).removesuffix(".0")) not in ("0", "1"):
        return False
    start = [str(cell).removesuffix(".0") for cell in cells[:FEWEST_LOOSE_ROWS]]
    counts = start == [str(k + int(base)) for k in range(FEWEST_LOOSE_ROWS)]
    return counts and _distinct(cells) == table.n


def is_label_name(table: RawTable, j: int) -> bool:
    """Return whether a column is named as labels are."""
    return fold(table.names[j]) in LABEL_NAMES | OUTCOME_NAMES


def named_labels(table: RawTable, free: Sequence[int]) -> list[int]:
    """Return the columns whose names claim the label's role."""

    def claims(j: int) -> bool:
        name = fold(table.names[j])
        if name == "y":  # It is as often a coordinate, which then follows x.
            beside_x = j > 0 and fold(table.names[j - 1]) == "x"
            return not beside_x and _distinct(table.columns[j]) == 2
        if name in OUTCOME_NAMES and fold(table.names[free[-1]]) not in OUTCOME_NAMES:
            return j == free[0] or _distinct(table.columns[j]) == 2
        return name in LABEL_NAMES

    return list(filter(claims, free))


def ask_if_measurement(table: RawTable, label: int, others: Sequence[int]) -> None:
    """Refuse a last column that has too many values to be the classes."""
    count = _distinct(table.columns[label][:SAMPLE_ROWS])
    if count <= MOST_CLASSES and (count <= FEW_CLASSES // 3 or 2 * count <= table.n):
        return
    few = [j for j in others if 1 < _distinct(table.columns[j]) <= FEW_CLASSES]
    words = [j for j in few if _holds_words(table, j)]
    pairs = sorted(_pairs(table, few), key=lambda j: j not in words)
    likely = pairs or [j for j in few if j == others[0]] or words
    raise Refusal(
        f"The last column of {table.source}, {table.title(label)}, has "
        f"{_distinct(table.columns[label]):,} different values, too many for classes. "
        f"Name the label with --label.{with_two_values(table, few)}"
        + AS_REGRESSION
        * (not _holds_words(table, label)),
        **({"label": table.key(likely[0])} if likely else {}),
    )


def ask_if_remarks(table: RawTable, label: int) -> None:
    """Refuse a last column that is mostly gaps, as one of remarks is."""
    cells = table.columns[label]
    sample = cells[:SAMPLE_ROWS]
    if 2 * len(_values(sample)) < len(sample) and 0 < 2 * (count := len(_values(cells))) < table.n:
        raise Refusal(
            f"The last column of {table.source}, {table.title(label)}, has a value in only "
            f"{count:,} of {table.n:,} rows. Leave it out with --drop, or confirm it as the "
            "label with --label.",
            drop=[table.key(label)],
        )


def with_two_values(table: RawTable, columns: Sequence[int]) -> str:
    """Return a sentence that names those of `columns` that have two values, if there are any."""
    titles = [table.title(j) for j in _pairs(table, columns)]
    return f" There are two values in {listed(titles)}." if titles else ""


def leads_as_label(table: RawTable, j: int) -> bool:
    """Return whether a column has two words, as a label in the first column often has."""
    return _holds_words(table, j) and _distinct(table.columns[j]) == 2


def _pairs(table: RawTable, columns: Sequence[int]) -> list[int]:
    return [j for j in columns if _distinct(table.columns[j]) == 2]


def _words(table: RawTable, j: int) -> str:
    """Return a column's name as plain words. pandas and R leave only their index unnamed."""
    if not table.header or not table.header[j]:
        saved_index = table.header and j == 0 and len(table.header) > 2 and all(table.header[1:])
        return "row names" if saved_index else ""
    spaced = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=Id\b)|[-.:/()]", " ", table.header[j])
    return "" if spaced.isdigit() else fold(spaced)


def _values(cells: Cells) -> Cells:
    """Return the cells that are not gaps."""
    if is_text(cells):
        cells = pc.utf8_trim_whitespace(cells)
        return cells.filter(from_numpy(~matches(cells, GAP))).drop_null()
    if cells.type == pa.float64():
        return cells.filter(pc.invert(pc.is_nan(cells)))
    return cells.drop_null() if cells.null_count else cells


def _distinct(cells: Cells) -> int:
    """Count the values. Those of a type that Arrow cannot compare count as none."""
    try:
        return len(_values(pc.unique(cells)))
    except pa.ArrowNotImplementedError:
        return 0


def _holds_words(table: RawTable, j: int) -> bool:
    if table.n < FEWEST_TELLING_ROWS or not is_text(table.columns[j]):
        return False
    sample = _values(table.columns[j][:SAMPLE_ROWS])
    return bool(2 * are_quantities(sample).sum() < len(sample))


def _variety(table: RawTable, j: int) -> float:
    """Return the distinct values per row, or 0 for fractions. A low share is of the first rows."""
    cells, sample = table.columns[j], table.columns[j][:SAMPLE_ROWS]
    if (share := _distinct(sample) / len(sample)) <= 1 / 2:
        return share
    if pa.types.is_floating(cells.type):
        numbers = to_numpy(_values(sample.cast(pa.float64())), np.float64)
        fractions = (numbers != np.floor(numbers)).any()
    else:
        fraction = r"\s*[-+−]?[0-9]*[.,]0*[1-9][0-9]*(?:[eE].*)?\s*"
        fractions = is_text(cells) and matches(sample, fraction).any()
    return 0 if fractions else _distinct(cells) / table.n
