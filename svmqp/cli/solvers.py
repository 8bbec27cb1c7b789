"""`svmqp solvers`."""

import argparse

from svmqp.cli.output import VERIFIED, add_json_option, print_json
from svmqp.render import Table, as_text
from svmqp.solvers.registry import EXTRAS, NATIVE, available_solvers, find_solver


def configure(parser: argparse.ArgumentParser) -> None:
    """Add this command's options."""
    add_json_option(parser)


def run(args: argparse.Namespace) -> int:
    """List the solvers, and say how to get those that are missing."""
    names = available_solvers()
    forms = {name: find_solver(name).forms for name in names}
    if args.json:
        print_json([{"name": name, "forms": forms[name]} for name in names])
        return VERIFIED
    rows = [
        (name, ", ".join(forms[name]), "svmqp" if name in NATIVE else "cvxpy") for name in names
    ]
    missing = [f"The extra '{name}' adds {name}." for name in EXTRAS if name not in names]
    print(as_text([Table(("solver", "forms", "through"), rows), *missing]))
    return VERIFIED
