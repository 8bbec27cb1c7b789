"""`svmqp verify`."""

import argparse

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, solution_record
from svmqp.display import as_text
from svmqp.workflow.verification import verify


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    help_text = "one name, or PRIMAL,DUAL (default: auto)"
    arguments.add_solver_options(parser, solver=help_text, exact=True)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Verify, and print the report."""
    problem, data = arguments.problem_from(args)
    result = verify(problem, args.solver or "auto", **arguments.solver_settings(args))
    read = arguments.what_was_read(data)
    if not args.json:
        print(as_text([read, *result.blocks()]))
        return exit_code(result.ok)
    print_json(
        {
            **certificate_record(result.certificate),
            "ok": result.ok,
            "reason": result.reason,
            "w": result.w,
            "b": result.b,
            "compared": result.compared,
            "distance": result.distance,
            "read": read,
            "feature_names": problem.feature_names,
            "primal": solution_record(result.primal),
            "dual": solution_record(result.dual),
        }
    )
    return exit_code(result.ok)
