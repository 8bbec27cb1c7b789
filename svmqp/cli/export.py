"""`svmqp export`."""

import argparse
from pathlib import Path

from svmqp.builders.dual import build_dual
from svmqp.builders.primal import build_primal
from svmqp.cli import arguments
from svmqp.cli.output import VERIFIED
from svmqp.comparing.export import as_mat, as_mps
from svmqp.core.instance import FORMS
from svmqp.core.memory import within_memory
from svmqp.errors import InputError
from svmqp.io.writing import require_writable, write_atomically
from svmqp.render import as_text, listed, quoted


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    add = parser.add_argument
    add("-o", "--output", required=True, metavar="OUT", help="a name that ends in .mps or .mat")
    add("--form", default="dual", type=str.lower, choices=FORMS, help="(default: dual)")
    add("--sparse", action="store_true", help="store the matrices of a .mat file as sparse")


def run(args: argparse.Namespace) -> int:
    """Write the file, and say what its unknowns are."""
    kind = Path(args.output).suffix.lower()
    if kind not in (".mps", ".mat"):
        raise InputError(f"{quoted(args.output)} names no format. End it in .mps or .mat.")
    require_writable(args.output, inputs=[args.file])
    problem, data = arguments.problem_from(args)
    with within_memory():
        model = (build_primal if args.form == "primal" else build_dual)(problem)
        qp = model.matrices(sparse=args.sparse or kind == ".mps")
        content = as_mps(qp, model.layout) if kind == ".mps" else as_mat(qp)
    write_atomically(args.output, content, inputs=[args.file])
    parts = [f"{name} ({part.stop - part.start:,})" for name, part in model.layout.items()]
    lines = [
        arguments.what_was_read(data, problem),
        problem.summary(),
        f"Wrote the {args.form} to {args.output}: minimise ½xᵀPx + qᵀx subject to Gx ≤ h and "
        f"Ax = b, where x is {listed(parts)}."
        + " Its optimum is minus the dual's."
        * (args.form == "dual"),
        "To check a solver's x, give its file and the same data and options to svmqp judge.",
    ]
    print(as_text(lines))
    return VERIFIED
