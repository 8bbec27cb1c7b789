"""`svmqp judge`."""

import argparse
from dataclasses import asdict
from typing import Any

from svmqp.auditing.diagnosis import diagnose
from svmqp.auditing.finding import Finding
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.cli import arguments
from svmqp.cli.output import add_json_option, exit_code, print_json
from svmqp.cli.records import certificate_record
from svmqp.comparing.returned import read_returned
from svmqp.core.instance import FORMS
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.pipeline.checking import check_kkt
from svmqp.render import Heading, as_text, listed

# An answer that is right to this accuracy has no mistake in it for `diagnose` to name.
ROUGH = 1e-4


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    parser.add_argument("answer", metavar="ANSWER", help="a plain file of α, or of w and b")
    arguments.add_problem_options(parser)
    help_text = "whose unknowns the numbers are, if neither names nor their count tell"
    parser.add_argument("--form", type=str.lower, choices=FORMS, help=help_text)
    parser.add_argument("--tol", type=float, default=DEFAULT_TOLERANCE, help="(default: 1e-6)")
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """Check the answer as it stands, and if it fails, look for the mistake."""
    if args.answer == args.file == "-":
        raise InputError("Only one of ANSWER and FILE can be standard input. Name the other.")
    problem, data = arguments.problem_from(args)
    problem.convexity.require()
    given = read_returned(args.answer, problem, args.form)
    proof = check_kkt(problem, **given, tol=args.tol)
    findings = [] if proof.ok else _findings(problem, given, max(args.tol, ROUGH))
    read = arguments.what_was_read(data, problem)
    if args.json:
        more = {"read": read, "given": list(given), "findings": list(map(asdict, findings))}
        print_json(certificate_record(proof) | more)
    else:
        *evidence, verdict = proof.blocks()
        names = listed(list(given))
        if proof.ok and "w" in given:
            verdict = Heading(f"VERIFIED: the answer is optimal in {names}.")
        taken = f"Took {names} from {args.answer}."
        taken += " Slacks follow from the plane, so none are read." * ("w" in given)
        print(as_text([read, problem.summary(), taken, *evidence, *map(str, findings), verdict]))
    return exit_code(proof.ok)


def _findings(problem: Problem, given: dict[str, Any], tol: float) -> list[Finding]:
    try:
        found = list(diagnose(problem, **given, tol=tol))
    except NotCertifiedError:  # There is no optimum to hold the answer against.
        return []
    remedy = "Ask the solver for a tighter tolerance, and have it write 17 digits."
    return found or [Finding("inaccurate", f"No mistake shows at a tolerance of {tol:g}. {remedy}")]
