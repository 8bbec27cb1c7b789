"""Write a proved answer to a JSON file."""

import json
from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Vector
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError
from svmqp.io.dataset import Dataset
from svmqp.io.levels import values_of
from svmqp.io.writing import FilePath, write_atomically
from svmqp.pipeline.solution import Solution
from svmqp.saved.digests import checksum, fingerprint
from svmqp.saved.record import as_stored, further_unknowns, is_coded_for
from svmqp.saved.schema import FORMAT, MULTIPLIERS, VERSION, written, written_setting


def save_answer(
    solution: Solution,
    path: FilePath,
    *,
    data: Dataset | None = None,
    inputs: Iterable[FilePath | None] = (),
) -> None:
    """Write a solution, so that `load_answer` can predict with it and prove it again.

    Parameters
    ----------
    data
        What `load` returned, if the problem was made from it. The file then records how the
        columns were coded, and can be used on other files.
    inputs
        Paths that must not be overwritten.

    Raises
    ------
    NotCertifiedError
        If the solution is not verified.
    InputError
        If the kernel is a function, or the file cannot be written.

    Examples
    --------
    >>> from svmqp import SVMProblem
    >>> import svmqp, tempfile
    >>> solution = svmqp.solve(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]), exact=True)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_answer(solution, f"{folder}/model.json")
    ...     svmqp.load_answer(f"{folder}/model.json").b
    Fraction(-2, 1)
    """
    if not isinstance(solution, Solution):
        raise InputError(
            f"Expected a Solution, not {type(solution).__name__}. Pass what solve returns, or the "
            "primal or dual of what verify returns."
        )
    if not solution.ok:
        raise NotCertifiedError(f"Not verified, so not saved: {solution.reason}.", solution)
    record = {
        "format": FORMAT,
        "version": VERSION,
        "problem": _settings(solution.problem),
        "data": _training(solution.problem, data),
        "answer": _answer(solution),
        "solved": {
            "solver": solution.solver,
            "tolerance": solution.certificate.conditions[0].tolerance,
            "objective": written(solution.objective),
        },
    }
    record["checksum"] = checksum(record)
    write_atomically(path, _laid_out(record) + "\n", inputs=inputs)


def _settings(problem: Problem) -> dict[str, Any]:
    kernel = problem.kernel
    if kernel.function is not None:
        raise InputError(
            'A kernel function cannot be saved. Solve with kernel="precomputed" on its values.'
        )
    parameters = {
        "gamma": written_setting(kernel.gamma),
        "degree": kernel.degree,
        "coef0": written_setting(kernel.coef0),
    }
    plain = kernel.name in ("linear", "precomputed")
    settings = {name: _setting(getattr(problem, name)) for name in problem.parameters}
    if problem.classes is not None:
        settings["class_weight"] = list(map(written_setting, problem.class_weight))
    return {
        "machine": problem.machine,
        **settings,
        "kernel": {"name": kernel.name, **({} if plain else parameters)},
    }


def _setting(value: Any) -> Any:
    return value if value is None or isinstance(value, str) else written_setting(value)


def _training(problem: Problem, data: Dataset | None) -> dict[str, Any]:
    digest, names = fingerprint(problem), problem.feature_names
    if data is not None and not _is_made_from(problem, data):
        raise InputError(
            "The problem's X and y are not those of `data`, whose coding would then give wrong "
            "predictions. Pass what load returned for this problem, with the machine's own task, "
            "or leave data out."
        )
    return {
        "rows": problem.n,
        "features": problem.d,
        "classes": None if problem.classes is None else _classes(problem, data),
        "feature_names": names if data is None else data.feature_names,
        "fingerprint": digest,
        "coding": None if data is None else data.coding.to_json(),
    }


def _is_made_from(problem: Problem, data: Dataset) -> bool:
    if not isinstance(data, Dataset) or data.X.shape != problem.X.shape:
        return False
    same_rows = data.X is problem.X or not (data.X != problem.X).sum()
    if not (same_rows and is_coded_for(data.coding, problem.kind)):
        return False
    return all(np.array_equal(problem.y, y) for y in data.arrays[1:])


def _classes(problem: Problem, data: Dataset | None) -> Any:
    classes = (problem.classes if data is None else values_of(data.classes)).tolist()
    if not all(isinstance(label, (str, int, float)) for label in classes):
        raise InputError(f"The labels {classes} cannot be saved. Use text, numbers or booleans.")
    return classes


def _answer(solution: Solution) -> dict[str, Any]:
    problem, plane = solution.problem, solution.hyperplane
    record = {"exact": solution.exact, "b": written(plane.b)}
    unknowns = problem.kind.named(solution.answer.offsets)
    record |= {name: written(unknowns[name]) for name in further_unknowns(problem.kind)}
    if plane.support is None:
        record["w"] = written(plane.coefficients)
    else:
        record["beta"] = _entries(plane.support, plane.coefficients)
    rows = np.atleast_2d(problem.shown_alpha(solution.answer.alpha))
    for name, alpha in zip(MULTIPLIERS, rows, strict=False):
        record[name] = _entries(support := np.flatnonzero(alpha), alpha[support])
    if plane.support_vectors is not None:
        record["support_vectors"] = _vectors(as_stored(plane.support_vectors, exact=solution.exact))
    return record


def _entries(positions: Vector, values: Vector) -> dict[str, Any]:
    return {"at": positions.tolist(), "values": written(values)}


def _vectors(vectors: Matrix) -> Any:
    if not sparse.issparse(vectors):
        return written(vectors)
    cuts = vectors.indptr[1:-1]
    return list(map(_entries, np.split(vectors.indices, cuts), np.split(vectors.data, cuts)))


def _laid_out(value: Any, indent: str = "") -> str:
    """Give each field and each support vector a line, and keep a list of numbers on one."""
    inner = indent + "  "
    if isinstance(value, dict):
        lines = [f"{inner}{json.dumps(key)}: {_laid_out(v, inner)}" for key, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if isinstance(value, list) and value and isinstance(value[0], (list, dict)):
        return "[\n" + ",\n".join(inner + json.dumps(each) for each in value) + f"\n{indent}]"
    return json.dumps(value)
