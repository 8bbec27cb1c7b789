"""Which rows are kept, and their weights."""

from collections.abc import Mapping, Set
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io.arrays import Mask, first, is_text, to_numpy
from svmqp.io.columns import Categories, Numbers
from svmqp.io.names import fold
from svmqp.io.refusals import Refusal
from svmqp.io.table import RawTable, header_in_doubt
from svmqp.render import counted, listed, quoted

TOTALS = {"total", "totals", "grand total", "sum", "average", "mean"}
# Among fewer rows, the last could be the sum of the others by chance.
FEWEST_SUMMED_ROWS = 6
# Relative to a column's sum: spreadsheets save about 15 digits, and people round.
SUM_TOLERANCE = 1e-6
# Stands for the sparse features among the positions of columns.
SPARSE = -1


def complete_rows(
    table: RawTable,
    read: Mapping[int, Numbers | Categories],
    rows: Mask,
    *,
    drop_missing: bool,
    features: Set[int] = frozenset(),
) -> Mask:
    """Return those of `rows` that have no gap. Unless `drop_missing`, a gap is an error.

    Its advice is to drop those of `features` whose gaps would cost most of the rows.
    """
    gaps = {j: rows & v.missing for j, v in read.items() if v.missing is not None}
    if table.sparse is not None and np.isnan(table.sparse.data).any():
        gaps[SPARSE] = rows & np.isnan(table.sparse @ np.zeros(table.sparse.shape[1]))
    for j in gaps.keys() - features:
        if gaps[j].all():
            raise InputError(f"In {table.source}, {_title(table, j)} has no values. Fill it in.")
    kept = reduce(lambda kept, gap: kept & ~gap, gaps.values(), rows)
    total, left = int(rows.sum()), int(kept.sum())
    if left == total or (drop_missing and left):
        return kept
    costly = _costly(gaps, rows, features)
    if 0 < len(costly) < len(features):
        titles = listed([table.title(j) for j in costly])
        raise Refusal(
            f"In {table.source}, the gaps in {titles} would leave {left:,} of {total:,} rows. "
            f"Fill them in, or leave the column{'s' * (len(costly) > 1)} out with --drop.",
            drop=[table.key(j) for j in costly],
        )
    if not left:
        raise InputError(f"Every row of {table.source} has a gap. Fill them in.")
    row = first(rows & ~kept)
    raise Refusal(
        f"In {table.source}, {table.place(row)}, "
        f"{_title(table, next(j for j in gaps if gaps[j][row]))} is missing. Fill it in, or pass "
        f"--drop-missing to leave out the {counted(total - left, 'row')} with gaps.",
        drop_missing=True,
    )


def _costly(gaps: Mapping[int, Mask], rows: Mask, features: Set[int]) -> list[int]:
    """Admit the fullest features while half of the usable rows remain, and return the others."""
    kept = reduce(lambda kept, j: kept & ~gaps[j], gaps.keys() - features, rows)
    costly, usable = [], np.count_nonzero(kept)
    for j in sorted(gaps.keys() & features, key=lambda j: np.count_nonzero(gaps[j])):
        if 2 * np.count_nonzero(rest := kept & ~gaps[j]) < usable:
            costly.append(j)
        else:
            kept = rest
    return sorted(costly)


def _title(table: RawTable, j: int) -> str:
    return "a feature" if j == SPARSE else table.title(j)


def read_weights(table: RawTable, j: int, values: Numbers, rows: Mask) -> NDArray[np.float64]:
    """Return the weights of the chosen rows, and refuse a negative one."""
    weights = to_numpy(values.values, np.float64)
    if (negative := rows & (weights < 0)).any():
        row = first(negative)
        raise InputError(f"{table.cell(row, j)} is {weights[row]:g}. A weight must be 0 or more.")
    if not weights[rows].any():
        raise InputError(f"In {table.source}, {table.title(j)} is all 0. Give some row a weight.")
    return weights[rows]


def refuse_header_as_data(table: RawTable, labels: Categories) -> None:
    """Refuse a first row like 400, 410, class: its numbers fit, but its label is a third class."""
    counts = labels.counts()
    if labels.codes[0] == 0 and len(counts) > 2 and counts[0] == 1 and counts[1:].min() > 1:
        where = f"In {table.source}, {table.place(0)}"
        raise header_in_doubt(where, f"no other row has the label {quoted(labels.levels[0])}")


def refuse_named_total(table: RawTable) -> None:
    """Refuse a last row that says "Total" where no other row does."""
    for cells in filter(is_text, table.columns):
        word = cells[-1].as_py()
        if (
            word
            and fold(word).rstrip(":") in TOTALS
            and cells.to_pylist().count(word) == 1 < table.n
        ):
            raise _total(table, f"it says {quoted(word)}")


def refuse_summed_total(table: RawTable, read: Mapping[int, Numbers | Categories]) -> None:
    """Refuse a last row that is the sum of the others in every column of numbers."""
    evidence = False
    for values in read.values():
        if isinstance(values, Numbers) and table.n >= FEWEST_SUMMED_ROWS:
            x = to_numpy(values.values, np.float64)
            x = x if values.missing is None else np.where(values.missing, 0, x)
            with np.errstate(all="ignore"):
                if not abs(x[:-1].sum() - x[-1]) <= SUM_TOLERANCE * abs(x[-1]):
                    return
            evidence |= bool(x[-1] > x[:-1].max() and np.count_nonzero(x) >= FEWEST_SUMMED_ROWS)
    if evidence:
        raise _total(table, "its numbers are the sums of those above")


def _total(table: RawTable, reason: str) -> InputError:
    return InputError(
        f"In {table.source}, {table.place(table.n - 1)} looks like a row of totals: {reason}. "
        "Delete it, or move it up if it is data."
    )
