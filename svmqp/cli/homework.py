"""`svmqp homework`."""

import argparse
import secrets

from svmqp.cli.exercise import add_exercise_options, exercise_settings
from svmqp.cli.output import VERIFIED
from svmqp.render import counted, printable
from svmqp.teach.homework import SUFFIXES, Homework, require_new
from svmqp.teach.roster import read_roster


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("roster", metavar="ROSTER", help="a table with a column id or name")
    parser.add_argument("-o", "--output", required=True, metavar="FOLDER", help="a new folder")
    parser.add_argument("--secret", help="fixes who gets what (default: a new one, which is shown)")
    parser.add_argument("--title", default="Homework", help="the heading of each sheet")
    parser.add_argument("--format", choices=SUFFIXES, default="latex", help="(default: latex)")
    add_exercise_options(parser)
    add_table_options(parser)


def add_table_options(parser: argparse.ArgumentParser) -> None:
    """Add the options for reading a table of students."""
    add = parser.add_argument_group("the table of students").add_argument
    add("--id", metavar="COLUMN", help="the column that tells students apart")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, by name or number")
    add("--encoding", metavar="NAME", help="of text that is not UTF-8, such as cp1252")


def run(args: argparse.Namespace) -> int:
    """Write the sheets, the keys and an empty table of answers."""
    require_new(args.output)
    students = read_roster(args.roster, id_column=args.id, sheet=args.sheet, encoding=args.encoding)
    secret = secrets.token_hex(12) if args.secret is None else args.secret
    homework = Homework.draw(students, secret, args.title, **exercise_settings(args))
    homework.write(args.output, args.format)
    folder, suffix = printable(args.output), SUFFIXES[args.format]
    print(f"Wrote {counted(len(students), 'sheet')} and the keys to {folder}.")
    print(f"Hand out sheets/ or all-sheets.{suffix}, and keep the rest to yourself.")
    print(f"Fill in answers.csv, then run: svmqp mark {folder} {folder}/answers.csv -o marks.csv")
    if args.secret is None and args.points is None:
        print(f"To make the same sheets again, pass --secret {secret}")
    return VERIFIED
