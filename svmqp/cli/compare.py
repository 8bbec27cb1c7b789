"""`svmqp compare`."""

import argparse

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.display import as_text
from svmqp.pipeline.comparison import compare_solvers


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    help_text = "names separated by commas (default: all)"
    arguments.add_solver_options(parser, solver=help_text, exact=False)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Print the table. The code is 0 only if every row is verified."""
    problem, data = arguments.problem_from(args)
    table = compare_solvers(problem, args.solver, **arguments.solver_settings(args))
    read = arguments.what_was_read(data, problem)
    if args.json:
        print_json({"ok": table.ok, "read": read, "rows": [row.record() for row in table]})
    else:
        print(as_text([read, *table.blocks()]))
    return exit_code(table.ok)
