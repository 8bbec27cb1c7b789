"""The command-line options for reading a file. Importing this loads no numerical library."""

import argparse
from typing import TYPE_CHECKING, Any

from svmqp.io.dialect import Dialect

if TYPE_CHECKING:
    from svmqp.io.dataset import Dataset


def add_file_options(parser: argparse.ArgumentParser) -> None:
    """Add every option of `load`. The caller adds the argument `file`.

    >>> parser = argparse.ArgumentParser()
    >>> add_file_options(parser)
    >>> parser.parse_args(["--drop", "id", "--no-header"]).drop
    ['id']
    """
    group = parser.add_argument_group("columns and classes (a COLUMN is a name or a number from 1)")
    add = group.add_argument
    add("--label", metavar="COLUMN", help="the column of classes or targets (default: the last)")
    add("--positive", metavar="CLASS", help="the +1 class, against all the others")
    add("--classes", metavar="A,B", action="append", help="keep only the rows of these classes")
    add("--drop", metavar="COLUMN,...", action="append", help="columns to leave out")
    add("--keep", metavar="COLUMN,...", action="append", help="features that look like an id")
    add("--weight", metavar="COLUMN", help="the column of sample weights")
    add("--categorical", metavar="COLUMN,...", action="append", help="one-hot code these as well")
    add("--standardize", action="store_true", help="give number columns mean 0 and variance 1")
    add("--drop-missing", action="store_true", help="leave out rows with a missing value")
    add("--n-features", metavar="N", type=int, help="the number of features in LIBSVM text")
    add_dialect_options(parser)


def add_dialect_options(parser: argparse.ArgumentParser) -> None:
    """Add only the options on how a file is written, for a command that has a saved coding."""
    add = parser.add_argument_group(
        "how the file is written (asked for when in doubt)"
    ).add_argument
    add("--header", action=argparse.BooleanOptionalAction, help="the first row names the columns")
    add("--separator", metavar="MARK", help="comma, semicolon, tab, space, pipe or a character")
    add("--decimal", metavar="MARK", help="point or comma; the other may then group thousands")
    add("--skip", metavar="N", type=int, help="the number of lines above the table")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, by name or number")
    add("--encoding", metavar="NAME", help="of text that is not UTF-8, such as cp1252")


def dialect_from(args: argparse.Namespace) -> dict[str, Any]:
    """Return the dialect options that were given, as keywords for `load_with` or `rows_with`.

    >>> parser = argparse.ArgumentParser()
    >>> add_dialect_options(parser)
    >>> dialect_from(parser.parse_args(["--no-header"]))
    {'header': False}
    """
    given = {name: getattr(args, name) for name in Dialect.__struct_fields__}
    return {name: value for name, value in given.items() if value is not None}


def load_from(args: argparse.Namespace, **options: Any) -> "Dataset":
    """Read `args.file` with the options that `add_file_options` added, and others of `load`."""
    from svmqp.io.reading import load

    columns = ("label", "drop", "keep", "weight", "categorical", "n_features")
    names = (*columns, "positive", "classes", "standardize", "drop_missing")
    given = {name: getattr(args, name) for name in names}
    return load(args.file, **given, **dialect_from(args), **options)
