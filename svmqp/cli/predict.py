"""`svmqp predict`."""

import argparse
import sys
from typing import Any

import numpy as np

from svmqp.cli.output import VERIFIED, add_json_option, print_json
from svmqp.core.arithmetic import Vector
from svmqp.io.options import add_dialect_options, dialect_from
from svmqp.io.reading import NewRows, rows_with
from svmqp.io.writing import require_writable, write_atomically
from svmqp.render import counted, csv_cell, number, printable
from svmqp.saved.answer import SavedAnswer, load_answer


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add = parser.add_argument
    add("model", metavar="MODEL", help="a file written by solve -o")
    add("file", metavar="FILE", help="the new rows, or - for standard input")
    add("-o", "--output", metavar="CSV", help="write the predictions here, and not to the screen")
    add("--drop-missing", action="store_true", help="leave a row with a missing value blank")
    add_dialect_options(parser)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Write a prediction for each row, and report the accuracy or the error if it is known."""
    output, inputs = None if args.output == "-" else args.output, [args.model, args.file]
    if output is not None:
        require_writable(output, inputs=inputs)
    saved = load_answer(args.model)
    rows = rows_with(
        args.file, saved.coding(), drop_missing=args.drop_missing, **dialect_from(args)
    )
    scores = saved.scores(rows)
    columns = {"prediction": saved.labels(scores), "score": scores}
    if saved.record.machine.tube:
        del columns["score"]
    tally, sentence = _outcome(saved, rows, scores)
    if output is not None:
        write_atomically(output, _as_csv(columns, rows.kept), inputs=inputs)
    if args.json:
        print_json(tally | {f"{k}s": _with_gaps(each, rows.kept) for k, each in columns.items()})
    elif output is None:
        sys.stdout.write(_as_csv(columns, rows.kept))
    print(printable(_summary(rows, sentence, tally.get("labelled", 0))), file=sys.stderr)
    return VERIFIED


def _as_csv(columns: dict[str, Vector], kept: Vector) -> str:
    """A row that was left out is blank, but never an empty line, which readers skip."""
    *labels, numbers = columns.values()
    cells = [map(repr, numbers.tolist())]
    for column in labels:
        texts = {label: csv_cell(label) for label in np.unique(column).tolist()}
        cells.insert(0, map(texts.__getitem__, column.tolist()))
    lines = np.full(len(kept), "," if labels else '""', object)
    lines[kept] = list(map(",".join, zip(*cells, strict=True)))
    return "\n".join([",".join(columns), *lines, ""])


def _with_gaps(values: Vector, kept: Vector) -> Vector:
    result = np.full(len(kept), None)
    result[kept] = values.tolist()
    return result


def _outcome(saved: SavedAnswer, rows: NewRows, scores: Vector) -> tuple[dict[str, Any], str]:
    """Return how the predictions fared, as figures and as a sentence."""
    if saved.record.machine.tube:
        return _errors(np.empty(0) if rows.targets is None else rows.targets - scores)
    if saved.classes is None:
        outliers = int((saved.labels(scores) < 0).sum())
        return {"outliers": outliers}, f"Found {counted(outliers, 'outlier')}."
    signs = np.zeros(len(scores)) if rows.signs is None else rows.signs
    labelled, correct = int((signs != 0).sum()), int((signs == 2 * (scores > 0) - 1).sum())
    tally: dict[str, Any] = {"labelled": labelled, "correct": correct, "accuracy": None}
    if not labelled:
        return tally, ""
    accuracy = correct / labelled
    return tally | {"accuracy": accuracy}, f"Accuracy {accuracy:.2%} ({correct:,} of {labelled:,})."


def _errors(residuals: Vector) -> tuple[dict[str, Any], str]:
    known = abs(residuals[~np.isnan(residuals)])
    if not len(known):
        return {"labelled": 0, "mae": None, "rmse": None}, ""
    mae, rmse = (known / len(known)).sum(), np.hypot.reduce(known / np.sqrt(len(known)))
    sentence = f"Mean absolute error {number(mae, 4)}, root mean square error {number(rmse, 4)}."
    return {"labelled": len(known), "mae": mae, "rmse": rmse}, sentence


def _summary(rows: NewRows, outcome: str, labelled: int) -> str:
    n = rows.X.shape[0]
    sentences = [f"Predicted {counted(n, 'row')}."]
    if n < len(rows.kept):
        sentences.append(f"Left {counted(len(rows.kept) - n, 'row')} with gaps blank.")
    sentences.append(outcome)
    if (rows.signs is not None or rows.targets is not None) and labelled < n:
        sentences.append(f"Not scored: {counted(n - labelled, 'row')} with no known label.")
    return " ".join(filter(None, [*sentences, rows.note]))
