"""`svmqp predict`."""

import argparse
import sys
from typing import Any

import numpy as np

from svmqp.cli.output import VERIFIED, add_json_option, print_json
from svmqp.core.arithmetic import Vector
from svmqp.display import counted, csv_cell, printable
from svmqp.io.options import add_dialect_options, dialect_from
from svmqp.io.reading import NewRows, rows_with
from svmqp.io.writing import require_writable, write_atomically
from svmqp.saved.answer import load_answer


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
    """Write a prediction and a score for each row, and report the accuracy if there are labels."""
    output, inputs = None if args.output == "-" else args.output, [args.model, args.file]
    if output is not None:
        require_writable(output, inputs=inputs)
    saved = load_answer(args.model)
    rows = rows_with(
        args.file, saved.coding(), drop_missing=args.drop_missing, **dialect_from(args)
    )
    scores = saved.scores(rows)
    labels, tally = saved.labels(scores), _tally(rows, scores)
    if output is not None:
        write_atomically(output, _as_csv(labels, scores, rows.kept), inputs=inputs)
    if args.json:
        columns = {"predictions": labels, "scores": scores}
        print_json(tally | {name: _with_gaps(each, rows.kept) for name, each in columns.items()})
    elif output is None:
        sys.stdout.write(_as_csv(labels, scores, rows.kept))
    print(printable(_summary(rows, tally)), file=sys.stderr)
    return VERIFIED


def _as_csv(labels: Vector, scores: Vector, kept: Vector) -> str:
    cells = {label: csv_cell(label) for label in np.unique(labels).tolist()}
    lines = np.full(len(kept), ",", object)
    lines[kept] = [
        f"{cells[label]},{score!r}"
        for label, score in zip(labels.tolist(), scores.tolist(), strict=True)
    ]
    return "\n".join(["prediction,score", *lines, ""])


def _with_gaps(values: Vector, kept: Vector) -> Vector:
    result = np.full(len(kept), None)
    result[kept] = values.tolist()
    return result


def _tally(rows: NewRows, scores: Vector) -> dict[str, Any]:
    signs = np.zeros(len(scores)) if rows.signs is None else rows.signs
    labelled, correct = int((signs != 0).sum()), int((signs == 2 * (scores > 0) - 1).sum())
    accuracy = correct / labelled if labelled else None
    return {"labelled": labelled, "correct": correct, "accuracy": accuracy}


def _summary(rows: NewRows, tally: dict[str, Any]) -> str:
    n, labelled = rows.X.shape[0], tally["labelled"]
    sentences = [f"Predicted {counted(n, 'row')}."]
    if n < len(rows.kept):
        sentences.append(f"Left {counted(len(rows.kept) - n, 'row')} with gaps blank.")
    if labelled:
        sentences.append(
            f"Accuracy {tally['accuracy']:.2%} ({tally['correct']:,} of {labelled:,})."
        )
    if rows.signs is not None and labelled < n:
        sentences.append(f"Not scored: {counted(n - labelled, 'row')} with no known label.")
    return " ".join([*sentences, rows.note]).strip()
