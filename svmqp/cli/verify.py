"""`svmqp verify`."""

import argparse
import os

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, origin_record, plane_record, solution_record
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotSeparableError, require
from svmqp.io.writing import require_writable
from svmqp.pipeline.verification import Verification, verify
from svmqp.render import as_text


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    help_text = "one name, or PRIMAL,DUAL (default: auto)"
    arguments.add_solver_options(parser, solver=help_text, exact=True)
    add_json_option(parser)
    parser.add_argument(
        "-o", "--output", metavar="PROOF.json", help="save the proof (linear kernel only)"
    )
    parser.add_argument(
        "--report", metavar="OUT.html", help="also write one page with the proof and the plots"
    )


def run(args: argparse.Namespace) -> int:
    """Verify, and print the report."""
    _require_outputs(args)
    problem, data = arguments.problem_from(args)
    if args.output is not None:
        from svmqp.saved.svm_proof import require_provable, save_svm_proof

        require_provable(problem)
    read = arguments.what_was_read(data, problem)
    try:
        result = verify(problem, args.solver or "auto", **arguments.solver_settings(args))
    except NotSeparableError as error:
        _write_page(args, error, problem, read)
        raise
    _write_page(args, result, problem, read)
    saved = args.output if result.ok else None
    if saved is not None:
        save_svm_proof(result, saved, inputs=[args.file, args.report])
    if not args.json:
        *report, verdict = result.blocks()
        outcome = f"Saved the proof to {saved}." if saved else "No proof was saved."
        print(as_text([read, *report, *[outcome] * (args.output is not None), verdict]))
        return exit_code(result.ok)
    print_json(
        {
            **certificate_record(result.certificate),
            "ok": result.ok,
            "reason": result.reason,
            **plane_record(result.primal),
            "compared": result.compared,
            "distance": result.distance,
            "read": read,
            "saved": saved,
            **origin_record(problem),
            "feature_names": problem.feature_names,
            "primal": solution_record(result.primal),
            "dual": solution_record(result.dual),
        }
    )
    return exit_code(result.ok)


def _require_outputs(args: argparse.Namespace) -> None:
    if args.report is not None:
        require("matplotlib", extra="plot", purpose="--report")
    paths = [path for path in (args.report, args.output) if path is not None]
    if len({os.path.realpath(path) for path in paths}) < len(paths):
        raise InputError("-o and --report name the same file. Give each its own.")
    for path in paths:
        require_writable(path, inputs=[args.file])


def _write_page(
    args: argparse.Namespace,
    result: Verification | NotSeparableError,
    problem: Problem,
    read: str,
) -> None:
    if args.report is not None:
        from svmqp.report import write_report

        origin = origin_record(problem)
        versions = ", ".join(f"{name} {version}" for name, version in origin["versions"].items())
        read += f" The data's fingerprint is {origin['fingerprint']}. Versions: {versions}."
        write_report(result, args.report, read=read, inputs=[args.file])
