"""`svmqp audit`."""

import argparse
from typing import Any

from svmqp.auditing.inspection import audit
from svmqp.auditing.model_files import require_model_file
from svmqp.auditing.outcome import Audit
from svmqp.cli.arguments import add_class_weight_option, class_weight, number
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, condition_records, solution_record
from svmqp.display import as_text
from svmqp.io.options import add_file_options, load_from


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("model", metavar="MODEL", help="a LIBSVM or LIBLINEAR model file")
    parser.add_argument("file", metavar="FILE", help="its training data, or - for standard input")
    group = parser.add_argument_group("what a model file does not store")
    group.add_argument(
        "-C", type=number, help="(default: read off LIBSVM's α, and 1 for LIBLINEAR)"
    )
    add_class_weight_option(group)
    parser.add_argument("--tol", type=float, default=1e-3, help="on the gap (default: 1e-3)")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS")
    add_file_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Audit, and print the report."""
    require_model_file(args.model)
    data = load_from(args, task="binary")
    # A model file's labels are numbers, so classes that are words stand for −1 and +1.
    y = data.signs if data.y.dtype.kind == "U" else data.y
    if isinstance(weights := class_weight(args, data.classes), dict):
        weights = {y[data.signs == sign][0].item(): weight for sign, weight in weights.items()}
    result = audit(
        args.model,
        data.X,
        y,
        data.sample_weight,
        C=args.C,
        class_weight=weights,
        tol=args.tol,
        time_limit=args.time_limit,
    )
    if args.json:
        print_json({**_record(result), "read": data.summary()})
    else:
        print(as_text([data.summary(), *result.blocks()]))
    return exit_code(result.ok)


def _record(result: Audit) -> dict[str, Any]:
    verdict = ("ok", "reason", "model", "w", "b", "relative_gap", "distance", "score_distance")
    detail = ("predictions_differ", "differing_rows", "differences", "notes")
    return {
        **{name: getattr(result, name) for name in verdict + detail},
        "C": float(result.problem.C or "inf"),
        "lower": result.certificate.lower,
        "upper": result.certificate.upper,
        "requirements": condition_records(result.requirements),
        "certificate": certificate_record(result.certificate),
        "optimum": solution_record(result.optimum),
    }
