"""`svmqp mark`."""

import argparse
import sys
from pathlib import Path

from svmqp.cli.homework import add_table_options
from svmqp.cli.output import VERIFIED
from svmqp.io.writing import require_writable, write_atomically
from svmqp.render import as_csv
from svmqp.teach.homework import BOM, RECORD, Homework
from svmqp.teach.marking import mark_class
from svmqp.teach.roster import read_lines


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("folder", metavar="FOLDER", help="what svmqp homework wrote")
    parser.add_argument("answers", metavar="ANSWERS", help="a table with a line for each student")
    parser.add_argument("-o", "--output", metavar="FILE", help="the marks (default: print them)")
    add_table_options(parser)


def run(args: argparse.Namespace) -> int:
    """Write the marks as CSV."""
    if args.output:
        kept = (Path(args.folder, name) for name in (RECORD, "answers.csv"))
        require_writable(args.output, inputs=[args.answers, *kept])
    lines = read_lines(args.answers, id_column=args.id, sheet=args.sheet, encoding=args.encoding)
    marks = mark_class(Homework.read(args.folder), lines)
    if args.output:
        write_atomically(args.output, BOM + as_csv(marks.table()))
    else:
        print(as_csv(marks.table()), end="")
    print(marks.summary(), file=sys.stdout if args.output else sys.stderr)
    return VERIFIED
