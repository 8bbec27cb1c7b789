"""`svmqp explore`."""

import argparse

from svmqp.cli import arguments
from svmqp.cli.output import VERIFIED
from svmqp.render import printable


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser, machines=False)
    parser.add_argument("--solver", default="auto", help="the solver to start with")


def run(args: argparse.Namespace) -> int:
    """Open the window, and wait until it is closed."""
    from svmqp.teach.explorer import explore

    if args.file is None:
        explore(solver=args.solver, **arguments.problem_settings(args))
    else:
        problem, data = arguments.problem_from(args)
        print(printable(arguments.what_was_read(data, problem)), flush=True)
        explore(problem, solver=args.solver)
    return VERIFIED
