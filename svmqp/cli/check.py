"""`svmqp check`."""

import argparse

from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record
from svmqp.io.options import add_dialect_options, dialect_from
from svmqp.render import as_text
from svmqp.saved.answer import load_answer


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("model", metavar="MODEL", help="a file written by solve -o")
    parser.add_argument("file", metavar="FILE", help="the training data, or - for standard input")
    parser.add_argument("--tol", type=float, help="(default: 1e-6, or the saved one if tighter)")
    add_dialect_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Prove the answer again, and print the report."""
    result = load_answer(args.model).check(args.file, tol=args.tol, **dialect_from(args))
    if args.json:
        proof = {} if result.certificate is None else certificate_record(result.certificate)
        comparisons = {each.name: each.ok for each in result.comparisons}
        print_json(proof | {"ok": result.ok, "reason": result.reason, "comparisons": comparisons})
    else:
        print(as_text(result.blocks()))
    return exit_code(result.ok)
