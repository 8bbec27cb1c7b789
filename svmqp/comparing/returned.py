"""Match the numbers that an outside solver returned to a problem's unknowns."""

from typing import Any

import numpy as np

from svmqp.core.instance import Form
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.io.unknowns import UNNAMED, Unknowns, readings
from svmqp.io.writing import FilePath
from svmqp.pipeline.claims import by_input_row
from svmqp.render import counted, listed, printable

SLACKS = ("xi", "xi_star")


def read_returned(path: FilePath, problem: Problem, form: Form | None = None) -> dict[str, Any]:
    """Return a file's α, or its w and b, as keywords for `check_kkt`. Slacks are left out.

    Numbers without names are the x of a form's `matrices()`, and their count tells which form's.
    """
    fitting, errors = [], []
    for reading in readings(path):
        try:
            fitting.append(_keywords(problem, _named(reading, problem, form)))
        except InputError as error:
            errors.append(error)
    if len(fitting) == 1:
        return fitting[0]
    cause = "its commas could be decimal marks or separators. Write decimal points."
    raise InputError(f"In {printable(path)}, {cause if fitting else errors[0]}")


def _named(reading: Unknowns, problem: Problem, form: Form | None) -> Unknowns:
    if UNNAMED not in reading:
        return reading
    x, rest = reading[UNNAMED], {name: each for name, each in reading.items() if name != UNNAMED}
    if rest.keys() & {"alpha", "alpha_star", "w", "beta"}:
        raise InputError("some numbers come before any name. Name them, or delete them.")
    primal = form == "primal" or (form is None and problem.kernel.name == "linear")
    layouts = _primal_layouts(problem, without=set(rest)) if primal else {}
    sizes = {} if form == "primal" else _alpha_sizes(problem)
    if len(x) in sizes and len(x) in layouts:
        raise InputError(
            f"the {len(x):,} numbers could be α, or {listed(list(layouts[len(x)]))}. Pass "
            "--form dual or --form primal."
        )
    if len(x) in sizes:
        return {"alpha": x} | rest
    if len(x) not in layouts:
        needs = [f"{size:,} for {words}" for size, words in sizes.items()]
        needs += [f"{size:,} for {listed(list(names))}" for size, names in layouts.items()]
        hint = "" if form or primal else " For the primal's, pass --form primal."
        raise InputError(
            f"there {'is' if len(x) == 1 else 'are'} {counted(len(x), 'number')}, but this problem "
            f"needs {', or '.join(needs)}. Check that the data and options are the export's.{hint}"
        )
    ends = np.cumsum(list(layouts[len(x)].values()))
    return dict(zip(layouts[len(x)], map(list, np.split(x, ends)), strict=False)) | rest


def _alpha_sizes(problem: Problem) -> dict[int, str]:
    counts = (len(problem.rows), problem.n)
    if not problem.kind.tube:
        return dict.fromkeys(counts, "α")
    return {2 * n: "α and then α*" for n in counts} | dict.fromkeys(counts, "α − α*")


def _primal_layouts(problem: Problem, without: set[str]) -> dict[int, dict[str, int]]:
    """Return the unknowns' sizes by their total: with the slacks, and without."""
    from svmqp.builders.primal import build_primal

    layout = build_primal(problem).layout
    whole = {name: part.stop - part.start for name, part in layout.items() if name not in without}
    plane = {name: size for name, size in whole.items() if name not in SLACKS}
    return {sum(sizes.values()): sizes for sizes in (plane, whole)}


def _keywords(problem: Problem, named: Unknowns) -> dict[str, Any]:
    given = {name: np.array(values) for name, values in named.items() if name not in SLACKS}
    if not given.keys() & {"alpha", "w", "beta"}:
        raise InputError("there is neither α nor w. Write one of them.")
    for name in given.keys() & {"b", "rho", "epsilon"}:
        _require_size(name, given[name], 1)
    if "alpha_star" in given:
        if "alpha" not in given or not problem.kind.tube:
            raise InputError("alpha_star goes with the alpha of a regression. Check --machine.")
        _require_size("alpha_star", given["alpha_star"], len(given["alpha"]))
        given["alpha"] = np.append(given["alpha"], given.pop("alpha_star"))
    if "alpha" in given:
        _require_size("alpha", given["alpha"], *_alpha_sizes(problem))
        given["alpha"] = by_input_row(problem, given["alpha"])
    if given.keys() & {"w", "beta"}:
        given |= _plane(problem, given)
    return {name: x.item() if name in ("b", "rho", "epsilon") else x for name, x in given.items()}


def _plane(problem: Problem, given: dict[str, Any]) -> dict[str, Any]:
    """Return w as `check_kkt` takes it. Under a kernel, a file's w is over the exported factor."""
    space, linear = problem.statement.points, problem.kernel.name == "linear"
    if "beta" in given:
        if linear or "w" in given:
            raise InputError("beta stands in place of w, and only under a kernel. Leave it out.")
        _require_size("beta", given["beta"], len(problem.rows), problem.n)
        return {"w": by_input_row(problem, given.pop("beta"))}
    _require_size("w", given["w"], problem.d if linear else space.factor().features.shape[1])
    if linear:
        return {}
    beta, moved = space.from_factor(given["w"], None)
    return {"w": problem.spread(beta)} | ({"b": given["b"] + moved} if "b" in given else {})


def _require_size(name: str, values: Any, *sizes: int) -> None:
    if len(values) not in sizes:
        raise InputError(
            f"{name} has {counted(len(values), 'number')}, but this problem needs {sizes[0]:,}. "
            "Check that the data and options are the export's."
        )
