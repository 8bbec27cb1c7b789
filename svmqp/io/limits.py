"""The sizes past which a file is refused. Each is checked before the memory is spent."""

from svmqp.errors import TooLargeError

# Of a file, after unpacking. A million rows of 200 full-precision numbers fit.
MAX_BYTES = 4 * 2**30
# Of a dense X, after one-hot coding: 4 GB of float64.
MAX_CELLS = 500_000_000
# Of a table. The widest in common use, gene expression, has about 60,000.
MAX_COLUMNS = 100_000
# Characters on a line: room for a million LIBSVM pairs at full precision.
MAX_LINE = 32 * 2**20
# One after another. A spreadsheet can save all of its 1,048,576 rows.
MAX_BLANK_LINES = 2_000_000
# Distinct values in a text column or in the label. More than this is an id or free text.
MAX_LEVELS = 1_000
# Of a LIBSVM feature. w is dense, so it takes eight bytes for each index up to the largest.
MAX_INDEX = 50_000_000
# Of a workbook, whose cells pass through Python objects one at a time.
MAX_WORKBOOK_BYTES = 2**30
MAX_SHEET_CELLS = 25_000_000


def check_limit(count: int, limit: int, what: str, remedy: str) -> None:
    """Raise `TooLargeError` if `count` is past `limit`. `what` names the things counted."""
    if count > limit:
        raise TooLargeError(f"There are more than {limit:,} {what}, which is the limit. {remedy}")


def check_shape(n: int, d: int, where: str) -> None:
    """Refuse a table of `n` rows and `d` columns that is too wide or too large."""
    remedy = "Keep fewer, or save sparse data as LIBSVM text."
    check_limit(d, MAX_COLUMNS, f"columns in {where}", remedy)
    check_limit(n * d, MAX_CELLS, f"cells in {where}", remedy)
