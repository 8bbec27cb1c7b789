"""Find the command, run it, and turn its outcome into an exit code."""

import argparse
import io
import os
import re
import shlex
import signal
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

import svmqp
from svmqp.cli.output import BAD_INPUT, NOT_SEPARABLE, NOT_VERIFIED, only_json, print_json
from svmqp.errors import NotCertifiedError, NotSeparableError, SVMQPError
from svmqp.io.refusals import Refusal
from svmqp.render import as_text, printable

# Each command is the module of its name, with `configure(parser)` and `run(args)`.
COMMANDS = {
    "verify": "solve the primal and the dual, and prove that they agree",
    "compare": "time every solver on both forms, and prove each answer",
    "export": "write the primal or the dual as MPS or .mat, for a solver outside Python",
    "judge": "check and diagnose a plain file of α, or of w and b",
    "derive": "derive the dual from the primal, step by step",
    "exercise": "print a problem to solve by hand, or grade an answer to it",
    "homework": "write a sheet for each student of a class, and the keys",
    "mark": "turn a class's table of answers into marks and feedback",
    "explore": "move points by hand, and watch the primal and the dual follow",
    "lab": "copy the notebooks to a folder, and open them in JupyterLab",
    "solve": "solve one form, prove the answer, and save it with -o",
    "predict": "label new rows, or predict their values, with a saved answer",
    "check": "prove a saved answer again from its data",
    "audit": "measure how far a LIBSVM or LIBLINEAR model is from the optimum",
    "solvers": "list the solvers that are installed",
}
EXIT_CODES = "exit codes: 0 verified, 1 not verified, 2 bad input, 3 not separable"
INTERRUPTED = 130


def script() -> int:
    """Run as a program. Ctrl-C ends it at once, even inside a solver that does not listen."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    return main()


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return its exit code."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    args, argv = argparse.Namespace(), list(sys.argv[1:] if argv is None else argv)
    try:
        args = _parse(argv)
        with only_json() if getattr(args, "json", False) else nullcontext():
            return int(args.run(args))
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NOT_VERIFIED
    except (SVMQPError, OSError) as error:
        return _report(error, argv, as_json=getattr(args, "json", False))


def _parse(argv: list[str]) -> argparse.Namespace:
    """Only the chosen command is imported, so that the others' libraries cost nothing."""
    parser = argparse.ArgumentParser(
        "svmqp", description=(svmqp.__doc__ or "").partition("\n")[0], epilog=EXIT_CODES
    )
    if "--version" in argv:
        parser.add_argument("--version", action="version", version=f"svmqp {svmqp.__version__}")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary, epilog=EXIT_CODES)
        if argv[:1] == [name]:
            module = import_module(f"svmqp.cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser.parse_args(_with_values_attached(argv) or ["--help"])


def _with_values_attached(argv: list[str]) -> list[str]:
    """Write --b -1/2 as --b=-1/2, or argparse would take the value for an option.

    >>> _with_values_attached(["--b", "-1/2", "-C", "1"])
    ['--b=-1/2', '-C', '1']
    """
    words: list[str] = []
    for word in argv:
        if words and re.fullmatch(r"--?[A-Za-z][\w-]*", words[-1]) and re.match(r"-\.?\d", word):
            words[-1] += f"={word}"
        else:
            words.append(word)
    return words


def _report(error: Exception, argv: list[str], *, as_json: bool) -> int:
    message = str(error).replace("Pass C=1.0 for", "Pass -C 1 for")
    if isinstance(error, Refusal) and error.works:
        command = shlex.join(["svmqp", *argv, *error.words])
        message = f"{error.account()}\nThis command reads the file:\n{command}"
    witness = error.witness if isinstance(error, NotSeparableError) else None
    if as_json:
        record = {"ok": False, "error": type(error).__name__, "message": message}
        if witness is not None:
            record["witness"] = {
                "rows": witness.rows,
                "y": witness.y,
                "weights": witness.weights,
                "point": witness.point,
            }
        print_json(record)
    elif witness is not None:
        print(as_text([*witness.blocks()[1:], "NOT SEPARABLE"]))
    print("svmqp:", "\n".join(map(printable, message.split("\n"))), file=sys.stderr)
    if witness is not None:
        return NOT_SEPARABLE
    return NOT_VERIFIED if isinstance(error, NotCertifiedError) else BAD_INPUT
