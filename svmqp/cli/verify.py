"""`svmqp verify`."""

import argparse

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, solution_record
from svmqp.display import as_text
from svmqp.errors import NotSeparableError, require
from svmqp.io.writing import require_writable
from svmqp.pipeline.verification import Verification, verify


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    help_text = "one name, or PRIMAL,DUAL (default: auto)"
    arguments.add_solver_options(parser, solver=help_text, exact=True)
    add_json_option(parser)
    parser.add_argument(
        "--report", metavar="OUT.html", help="also write one page with the proof and the plots"
    )


def run(args: argparse.Namespace) -> int:
    """Verify, and print the report."""
    if args.report is not None:
        require("matplotlib", extra="plot", purpose="--report")
        require_writable(args.report, inputs=[args.file])
    problem, data = arguments.problem_from(args)
    read = arguments.what_was_read(data)
    try:
        result = verify(problem, args.solver or "auto", **arguments.solver_settings(args))
    except NotSeparableError as error:
        _write_page(args, error, read)
        raise
    _write_page(args, result, read)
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


def _write_page(
    args: argparse.Namespace, result: Verification | NotSeparableError, read: str
) -> None:
    if args.report is not None:
        from svmqp.report import write_report

        write_report(result, args.report, read=read, inputs=[args.file])
