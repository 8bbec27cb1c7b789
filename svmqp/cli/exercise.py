"""`svmqp exercise`."""

import argparse
from dataclasses import asdict
from typing import Any

from svmqp.cli.arguments import number
from svmqp.cli.output import VERIFIED, add_json_option, exit_code, print_json
from svmqp.core.matrix_space import dense
from svmqp.errors import InputError
from svmqp.io.reading import load
from svmqp.teach.exercises import KINDS, Exercise, exercise

PARTS = {
    "w": "such as 1/2,-1",
    "b": "such as -0.333",
    "alpha": "the multipliers, such as 1/4,0,1/4,0,0",
    "dual": "such as 'maximise 2a1 - a1^2 subject to a1 >= 0'",
    "x": "the optimal point of a qp, lp or gap",
    "objective": "its value",
    "gap": "the duality gap",
}
DATA = ("X", "y", "C", "p", "q", "G", "h", "c", "a", "need")
KEY = ("w", "b", "x", "alpha", "objective", "gap", "b_interval", "alpha_ends")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("--seed", type=int, default=0, help="any integer (default: 0)")
    add_exercise_options(parser)
    formats = ("text", "markdown", "latex")
    parser.add_argument("--format", choices=formats, default="text", help="(default: text)")
    parser.add_argument("--solution", action="store_true", help="add the worked solution")
    add_json_option(parser)
    answer = parser.add_argument_group("grading", "Give fractions, or decimals to three places.")
    for part, example in PARTS.items():
        answer.add_argument(f"--{part}", help=example)


def add_exercise_options(parser: argparse.ArgumentParser) -> None:
    """Add the options that choose an exercise."""
    add = parser.add_argument
    add("--kind", choices=KINDS, type=str.lower, default="hard", help="(default: hard)")
    add("--first-row", type=int, choices=(0, 1), default=0, help="its number (default: 0)")
    add("--points", metavar="FILE", help="your own points, with the label last")
    add("-C", type=number, help="a soft margin on your own points")


def exercise_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `exercise` that those options give."""
    settings = {"kind": args.kind, "first_row": args.first_row, "C": args.C}
    if args.points is not None:
        data = load(args.points)
        settings |= {"X": dense(data.X).tolist(), "y": data.signs.tolist()}
    return settings


def run(args: argparse.Namespace) -> int:
    """Print the exercise, or grade an answer to it."""
    task = exercise(args.seed, **exercise_settings(args))
    answer = {part: getattr(args, part) for part in PARTS if getattr(args, part) is not None}
    if not answer:
        _show(task, args)
        return VERIFIED
    if args.solution:
        raise InputError("Give either an answer to grade or --solution, not both.")
    grade = task.grade(**answer)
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
    names = [name for name in DATA + KEY * args.solution if hasattr(key, name)]
    record = {name: getattr(key, name) for name in names}
    print_json({"seed": task.seed, "kind": task.kind, **record, "sheet": sheet})
