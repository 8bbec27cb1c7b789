"""`svmqp compare`."""

import argparse
import io
from pathlib import Path
from typing import Any

from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, only_json, print_json
from svmqp.comparing.comparison import Comparison
from svmqp.comparing.running import compare_solvers
from svmqp.comparing.suite import PARTS, solver_suite
from svmqp.errors import InputError, require_tolerance
from svmqp.extras import require_extra
from svmqp.io.writing import require_writable, write_atomically
from svmqp.render import as_text, quoted

TABLES = {".csv": Comparison.csv, ".md": Comparison.markdown, ".tex": Comparison.latex}
PICTURES = (".png", ".svg", ".pdf")


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    arguments.add_problem_options(parser)
    add = parser.add_argument
    add("more", nargs="*", default=[], metavar="FILE", help="more files, with the same options")
    help_text = "names separated by commas (default: all)"
    arguments.add_solver_options(parser, solver=help_text, exact=False)
    help_text = f"built-in problems: all (default), or some of {','.join(PARTS)}"
    add("--suite", nargs="?", const="all", type=str.lower, metavar="PARTS", help=help_text)
    add("--repeats", type=int, default=3, help="timed solves after one to warm up (default: 3)")
    help_text = "also write the table (.csv, .md, .tex) or the profile (.png, .svg, .pdf)"
    add("-o", "--output", action="append", default=[], metavar="OUT", help=help_text)
    help_text = "the proved gap at which the profile counts an answer (default: verified)"
    add("--accuracy", type=float, help=help_text)
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Print the table. The code is 0 only if every row is verified."""
    files = [args.file, *args.more]
    _require_outputs(args, files)
    problems, read = _problems(args, files)
    settings = arguments.solver_settings(args) | {"repeats": args.repeats}
    with only_json():  # A solver in trouble prints, and that is no part of the table.
        table = compare_solvers(problems, args.solver, **settings)
    if args.json:
        records = [row.record() for row in table]
        print_json({"ok": table.ok, "read": "\n".join(read), "rows": records})
    else:
        print(as_text([*read, *table.blocks()]))
    for path in args.output:
        kind = Path(path).suffix.lower()
        content = TABLES[kind](table) if kind in TABLES else _picture(table, args.accuracy, kind)
        write_atomically(path, content, inputs=files)
    return exit_code(table.ok)


def _require_outputs(args: argparse.Namespace, files: list[str | None]) -> None:
    for path in args.output:
        kind, kinds = Path(path).suffix.lower(), [*TABLES, *PICTURES]
        if kind not in kinds:
            raise InputError(f"{quoted(path)} names no format. End it in one of {' '.join(kinds)}.")
        if kind in PICTURES:
            require_extra("svmqp.plots")
        require_writable(path, inputs=files)
    if args.accuracy is not None:
        require_tolerance(args.accuracy)
        if not any(Path(path).suffix.lower() in PICTURES for path in args.output):
            raise InputError("--accuracy is the profile's, so add -o profile.png.")


def _problems(args: argparse.Namespace, files: list[str | None]) -> tuple[Any, list[str]]:
    """Return one problem or several by name, and what was read."""
    problems, read = {}, []
    if args.suite:
        problems = solver_suite(*([] if args.suite == "all" else args.suite.split(",")))
    for file in files if args.file or not args.suite else []:
        problem, data = arguments.problem_from(argparse.Namespace(**vars(args) | {"file": file}))
        problems[str(file)] = problem
        read.append(arguments.what_was_read(data, problem))
    return (problem if len(problems) == 1 else problems), read


def _picture(table: Comparison, accuracy: float | None, kind: str) -> bytes:
    from matplotlib.figure import Figure

    from svmqp.plots import plot_profile

    figure, stream = Figure(figsize=(7, 5.5), layout="compressed"), io.BytesIO()
    plot_profile(table, accuracy, ax=figure.add_subplot())
    figure.savefig(stream, format=kind[1:], dpi=150)
    return stream.getvalue()
