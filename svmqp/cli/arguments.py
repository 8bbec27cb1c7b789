"""The options that state a problem and how to solve it, shared by several commands."""

import argparse
import re
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from svmqp.core.kernels import NAMES
from svmqp.core.machines import LABELLED, MACHINES
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.io.dataset import Dataset
from svmqp.io.labels import find_class
from svmqp.io.numerals import is_number
from svmqp.io.options import add_file_options, load_from
from svmqp.render import listed, quoted

# What each machine reads from a file.
TASKS = {
    "svm": "binary",
    "svr": "regression",
    "nu_svm": "binary",
    "nu_svr": "regression",
    "one_class": "one_class",
}
POINTS = [[3, 3], [4, 3], [1, 1]]
EXAMPLES: dict[str, tuple[tuple[Any, ...], str]] = {
    "binary": ((POINTS, [1, 1, -1]), "positives (3, 3) and (4, 3), negative (1, 1)"),
    "regression": (([[0], [1], [2], [3]], [0, 2, 2, 3]), "targets 0, 2, 2, 3 at x = 0, 1, 2, 3"),
    "one_class": ((POINTS,), "the points (3, 3), (4, 3) and (1, 1)"),
}
# The options that only some machines have. One that is not given takes the machine's default.
OWN_OPTIONS = ("C", "loss", "epsilon", "nu", "intercept", "intercept_scaling", "class_weight")
# A class, which may itself hold = or a comma as <=50K does, and its weight.
WEIGHTED = r"(?a:(?>(.+?)= *(\d+/[1-9]\d*|(?:\d+\.?|\d*\.\d+)(?:[eE][-+]?\d+)?) *(?:,|$)))"


def number(text: str) -> float | Fraction:
    """Read 0.5, 1e-3 or 1/3."""
    try:
        return Fraction(text) if "/" in text else float(text)
    except ZeroDivisionError:
        raise ValueError(text) from None


def gamma(text: str) -> str | float | Fraction:
    """Read scale, auto or a number."""
    return text if text.lower() in ("scale", "auto") else number(text)


def machine(text: str) -> str:
    """Read a machine's name, as the command line spells it."""
    return text.lower().replace("_", "-")


def add_problem_options(
    parser: argparse.ArgumentParser, *, file_required: bool = False, machines: bool = True
) -> None:
    """Add FILE, the options for reading it, and the settings: of any machine, or of the SVM."""
    default = "" if file_required else " (default: a built-in example)"
    parser.add_argument(
        "file",
        nargs=None if file_required else "?",
        metavar="FILE",
        help=f"the data, or - for standard input{default}",
    )
    group = parser.add_argument_group("the problem")
    parser.set_defaults(machine="svm", **dict.fromkeys(OWN_OPTIONS))
    help_text = "the price of slack (default: a hard margin, or 1 in a regression)"
    group.add_argument("-C", type=number, help=help_text)
    group.add_argument("--loss", help="hinge (default) or squared_hinge")
    if machines:
        _add_machine_options(group)
    group.add_argument("--kernel", default="linear", type=str.lower, choices=NAMES)
    group.add_argument("--gamma", default="scale", type=gamma, help="scale, auto or a number")
    group.add_argument("--degree", default=3, type=int, help="of the poly kernel (default: 3)")
    group.add_argument("--coef0", default=0.0, type=number, help="of poly and sigmoid (default: 0)")
    add_class_weight_option(group)
    add_file_options(parser)


def _add_machine_options(group: Any) -> None:
    add, names = group.add_argument, list(map(machine, MACHINES))
    add("--machine", default="svm", type=machine, choices=names, help="(default: svm)")
    add("--epsilon", type=number, help="the half-width of svr's tube (default: 0.1)")
    add("--nu", type=number, help="of nu-svm, nu-svr and one-class (default: 0.5)")
    add("--intercept", metavar="KIND", help="of svm and svr: free (default), none or penalised")
    add("--intercept-scaling", type=number, metavar="S", help="a penalised b costs ½(b/S)²")


def add_class_weight_option(group: Any) -> None:
    """Add --class-weight."""
    help_text = "multiplies C for a class, as in 1=5; or balanced"
    group.add_argument(
        "--class-weight", action="append", metavar="CLASS=WEIGHT,...", help=help_text
    )


def class_weight(args: argparse.Namespace, classes: Sequence[str] = ("-1", "1")) -> Any:
    """Return None, "balanced", or weights by sign. `classes` names the −1 and the +1 class.

    Classes that are words may also be called −1 and 1. Three or more give weights by their place.

    >>> class_weight(argparse.Namespace(class_weight=["Yes=5,-1=0.5"]), ["no", "yes"])
    {1: 5.0, -1: 0.5}
    """
    text = ",".join(args.class_weight or ())
    if text.lower() in ("", "balanced"):
        return text.lower() or None
    if not re.fullmatch(f"(?:{WEIGHTED})+", text):
        raise InputError(f"--class-weight is {quoted(text)}. Write balanced, or pairs like 1=5.")
    numbered = all(map(is_number, classes)) or {"-1", "1"} & set(classes)
    names = [*classes, *(() if numbered or classes[2:] else ("-1", "1"))]
    weights = {}
    for name, weight in re.findall(WEIGHTED, text):
        place = names.index(find_class(names, name, "--class-weight"))
        key = place if classes[2:] else 1 if place % 2 else -1
        if key in weights:
            raise InputError(f"--class-weight names the class {quoted(name)} twice. Keep one.")
        weights[key] = number(weight)
    return weights


def add_solver_options(parser: argparse.ArgumentParser, *, solver: str, exact: bool) -> None:
    """Add --solver, whose help is `solver`, and the options that go with it."""
    group = parser.add_argument_group("solving")
    group.add_argument("--solver", help=solver)
    group.add_argument("--tol", type=float, help="the tolerance (default: 1e-6)")
    group.add_argument("--time-limit", type=float, metavar="SECONDS")
    group.add_argument("--raw", action="store_true", help="no conditioning, screening or polish")
    group.add_argument(
        "--screening", action=argparse.BooleanOptionalAction, help="(default: when it pays)"
    )
    if exact:
        group.add_argument("--exact", action="store_true", help="work in rationals")


def machine_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return those of the machine's own options that were given, and refuse any that it lacks."""
    given = {name: getattr(args, name) for name in OWN_OPTIONS if getattr(args, name) is not None}
    for name in given:
        owners = [machine(each) for each in MACHINES if name in _options_of(each)]
        if args.machine not in owners:
            option = "-C" if name == "C" else f"--{name.replace('_', '-')}"
            raise InputError(
                f"The machine {args.machine} has no {option}, which belongs to {listed(owners)}. "
                "Leave it out, or choose another with --machine."
            )
    if "intercept_scaling" in given and (args.intercept or "free").lower() in ("none", "free"):
        raise InputError("--intercept-scaling needs --intercept penalised. Give both, or neither.")
    return given


def _options_of(name: str) -> tuple[str, ...]:
    return MACHINES[name].parameters + ("class_weight",) * (name in LABELLED)


def problem_settings(args: argparse.Namespace, data: Dataset | None = None) -> dict[str, Any]:
    """Return the keywords for the machine's class that the options and the data give."""
    settings = machine_settings(args)
    settings |= {name: getattr(args, name) for name in ("kernel", "gamma", "degree", "coef0")}
    if "class_weight" in settings:
        settings["class_weight"] = class_weight(args, *([] if data is None else [data.classes]))
    if data is None:
        return settings
    return settings | {"sample_weight": data.sample_weight, "feature_names": data.feature_names}


def problem_from(args: argparse.Namespace) -> tuple[Problem, Dataset | None]:
    """Return the problem, and the data if it came from a file."""
    name = args.machine.replace("-", "_")
    kind: Any = MACHINES[name]
    if args.file is None:
        return kind(*EXAMPLES[TASKS[name]][0], **problem_settings(args)), None
    machine_settings(args)  # A wrong option is refused before a large file is read.
    data = load_from(args, task=TASKS[name], precomputed=args.kernel == "precomputed")
    return kind(*data.arrays, **problem_settings(args, data)), data


def solver_settings(args: argparse.Namespace) -> dict[str, Any]:
    """Return the keywords for `solve`, `verify` or `compare_solvers` that were given."""
    names = ("tol", "time_limit", "raw", "screening", "exact")
    return {name: getattr(args, name) for name in names if getattr(args, name, None) is not None}


def what_was_read(data: Dataset | None, problem: Problem) -> str:
    """Describe the input: a file, or the built-in example of the problem's machine."""
    if data is not None:
        return data.summary()
    return f"The built-in example: {EXAMPLES[TASKS[problem.machine]][1]}."
