"""`svmqp audit`."""

import argparse
from typing import Any

from svmqp.auditing.inspection import audit
from svmqp.auditing.model_files import read_model_file
from svmqp.auditing.outcome import Audit, MulticlassAudit
from svmqp.cli.arguments import TASKS, add_class_weight_option, class_weight, number
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record, condition_records, solution_record
from svmqp.io.dataset import Dataset
from svmqp.io.levels import values_of
from svmqp.io.options import add_file_options, load_from
from svmqp.render import as_text


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("model", metavar="MODEL", help="a LIBSVM or LIBLINEAR model file")
    parser.add_argument("file", metavar="FILE", help="its training data, or - for standard input")
    group = parser.add_argument_group("what a model file does not store")
    add = group.add_argument
    add("-C", type=number, help="(default: read off LIBSVM's α, and 1 for LIBLINEAR)")
    add("--nu", type=number, help="(default: read off LIBSVM's α, and 0.5 for LIBLINEAR)")
    add("--epsilon", type=number, help="(default: read off LIBSVM's tube, and 0.1 for LIBLINEAR)")
    add("--intercept", metavar="KIND", help="free, for LIBLINEAR's -R or to compare with LIBSVM")
    add_class_weight_option(group)
    parser.add_argument("--tol", type=float, default=1e-3, help="on the gap (default: 1e-3)")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS")
    add_file_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Audit, and print the report."""
    model = read_model_file(args.model)
    data = load_from(args, task="classification" if model.labels[2:] else TASKS[model.machine])
    y, weights = _labels(args, data) if model.labels else (data.y, class_weight(args))
    names = ("C", "nu", "epsilon", "intercept", "tol", "time_limit")
    settings = {name: getattr(args, name) for name in names}
    result = audit(model, data.X, y, data.sample_weight, class_weight=weights, **settings)
    if args.json:
        print_json({**_record(result), "read": data.summary()})
    else:
        print(as_text([data.summary(), *result.blocks()]))
    return exit_code(result.ok)


def _labels(args: argparse.Namespace, data: Dataset) -> tuple[Any, Any]:
    """Return y, and the class weights by its values."""
    if not data.coding.is_binary:
        weights, labels = class_weight(args, data.coding.classes), values_of(data.coding.classes)
        named = isinstance(weights, dict)
        return data.y, {labels[k].item(): weights[k] for k in weights} if named else weights
    # A model file's labels are numbers, so two classes that are words stand for −1 and +1.
    y = data.signs if data.y.dtype.kind == "U" else data.y
    if isinstance(weights := class_weight(args, data.classes), dict):
        weights = {y[data.signs == sign][0].item(): weight for sign, weight in weights.items()}
    return y, weights


def _record(result: Audit | MulticlassAudit) -> dict[str, Any]:
    verdict = ("ok", "reason", "model", "relative_gap", "distance", "score_distance")
    detail = ("predictions_differ", "differing_rows", "differences", "notes")
    record = {name: getattr(result, name) for name in verdict + detail}
    if isinstance(result, MulticlassAudit):
        return record | {"parts": list(map(_record, result.parts))}
    problem = result.problem
    own = [name for name in ("C", "nu", "epsilon") if name in problem.parameters]
    values = {name: getattr(problem, name) for name in own}
    return {
        **record,
        "machine": problem.machine,
        **{name: float("inf" if value is None else value) for name, value in values.items()},
        "w": result.w,
        "b": result.b,
        "lower": result.certificate.lower,
        "upper": result.certificate.upper,
        "requirements": condition_records(result.requirements),
        "certificate": certificate_record(result.certificate),
        "optimum": solution_record(result.optimum),
    }
