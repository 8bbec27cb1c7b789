"""`svmqp solve`."""

import argparse

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, solution_record
from svmqp.core.instance import FORMS
from svmqp.io.writing import require_writable
from svmqp.pipeline.solving import solve
from svmqp.render import as_text
from svmqp.saved.saving import save_answer


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    arguments.add_solver_options(parser, solver="a name (default: auto)", exact=True)
    parser.add_argument("--form", choices=FORMS, type=str.lower, help="(default: the faster)")
    parser.add_argument("-o", "--output", metavar="MODEL", help="save the answer as JSON")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Solve, save the answer if it is verified, and print the report."""
    if args.output is not None:
        require_writable(args.output, inputs=[args.file])
    problem, data = arguments.problem_from(args)
    solution = solve(problem, args.form, args.solver or "auto", **arguments.solver_settings(args))
    read, saved = arguments.what_was_read(data, problem), args.output if solution.ok else None
    if saved is not None:
        save_answer(solution, saved, data=data, inputs=[args.file])
    if args.json:
        about = {"read": read, "feature_names": problem.feature_names, "saved": saved}
        print_json(certificate_record(solution.certificate) | solution_record(solution) | about)
    else:
        *report, verdict = solution.blocks()
        outcome = f"Saved to {saved}." if saved else "Nothing was saved."
        print(as_text([read, *report, *[outcome] * (args.output is not None), verdict]))
    return exit_code(solution.ok)
