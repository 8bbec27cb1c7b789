"""`svmqp derive`: print the steps from a machine's primal to its dual."""

import argparse

from svmqp.cli.arguments import add_problem_options, machine_settings, problem_from
from svmqp.cli.output import NOT_SEPARABLE
from svmqp.symbolic.derivation import Derivation, derive

FORMATS = {"text": Derivation.text, "latex": Derivation.latex, "markdown": Derivation.markdown}


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_problem_options(parser)
    group = parser.add_argument_group("the derivation")
    group.add_argument(
        "--numbers",
        action=argparse.BooleanOptionalAction,
        help="work with the data, or the built-in example (default: for a small FILE)",
    )
    group.add_argument(
        "--first-row",
        type=int,
        choices=(0, 1),
        default=0,
        help="the first row's number (default: 0)",
    )
    group.add_argument("--format", default="text", type=str.lower, choices=FORMATS)


def run(args: argparse.Namespace) -> int:
    """Print the derivation, and return the exit code."""
    plain = machine_settings(args).keys() <= {"loss", "intercept"}
    if args.file is None and not args.numbers and plain:
        loss = args.loss or ("hard" if args.machine == "svm" else None)
        name = args.machine.replace("-", "_")
        derivation = derive(machine=name, loss=loss, kernel=args.kernel, intercept=args.intercept)
    else:
        numbers = bool(args.numbers) if args.file is None else args.numbers
        derivation = derive(problem_from(args)[0], numbers=numbers, first_row=args.first_row)
    print(FORMATS[args.format](derivation))
    return 0 if derivation.ray is None else NOT_SEPARABLE
