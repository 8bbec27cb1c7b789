"""`svmqp exercise`."""

import argparse
from dataclasses import asdict

from svmqp.cli.output import VERIFIED, add_json_option, exit_code, print_json
from svmqp.errors import InputError
from svmqp.teach.exercises import KINDS, Exercise, exercise


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("--seed", type=int, default=0, help="any integer (default: 0)")
    parser.add_argument("--kind", choices=KINDS, default="hard", help="(default: hard)")
    formats = ("text", "markdown", "latex")
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")
    parser.add_argument("--solution", action="store_true", help="add the worked solution")
    add_json_option(parser)
    answer = parser.add_argument_group("grading", "Give fractions, or decimals to three places.")
    answer.add_argument("--w", help="such as 1/2,-1")
    answer.add_argument("--b", help="such as -0.333")
    answer.add_argument("--alpha", help="one multiplier a row, such as 1/4,0,1/4,0,0")


def run(args: argparse.Namespace) -> int:
    """Print the exercise, or grade an answer to it."""
    task = exercise(args.seed, args.kind)
    if (args.w, args.b, args.alpha) == (None, None, None):
        _show(task, args)
        return VERIFIED
    if args.solution:
        raise InputError("Give either an answer to grade or --solution, not both.")
    grade = task.grade(w=args.w, b=args.b, alpha=args.alpha)
    if args.json:
        print_json({"ok": grade.ok, **asdict(grade)})
    else:
        print(grade)
    return exit_code(grade.ok)


def _show(task: Exercise, args: argparse.Namespace) -> None:
    sheet, key = getattr(task, args.format)(solution=args.solution), task.answer
    if not args.json:
        print(sheet.rstrip())
        return
    record = {"seed": task.seed, "kind": task.kind, "X": key.X, "y": key.y, "C": key.C}
    names = ("w", "b", "alpha", "objective", "b_interval", "alpha_ends") if args.solution else ()
    print_json({**record, **{name: getattr(key, name) for name in names}, "sheet": sheet})
