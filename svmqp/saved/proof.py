"""Write the proof of an LP or a QP in the format that `svmqp/check_proof.py` reads."""

import json
import math
from collections.abc import Iterable, Mapping
from hashlib import sha256
from typing import Any

import numpy as np
import scipy.sparse as sp

from svmqp.check.conic.curvature import Curvature
from svmqp.check.conic.verdict import ProposedProof
from svmqp.errors import InputError
from svmqp.io.writing import FilePath, write_atomically
from svmqp.lagrange.model import UserModel
from svmqp.lagrange.standard import StandardForm
from svmqp.saved.digests import versions

FORMAT, VERSION = "svmqp-proof", 1


def save_proof(
    model: UserModel,
    path: FilePath,
    *,
    about: Mapping[str, Any] | None = None,
    inputs: Iterable[FilePath | None] = (),
) -> None:
    """Write the model's standard form and its proof, atomically and never over an input."""
    if not model.form.program.linear.all():
        raise InputError(
            "A proof can be saved only for an LP or a QP, and this problem has curved cones. "
            "Its bounds are in .certificate."
        )
    claim = _claim(model.enclosure, model.status)
    problem = _problem(model.form)
    digest = sha256(json.dumps(problem).encode()).hexdigest()
    record = {
        "format": FORMAT,
        "version": VERSION,
        "about": {"versions": versions(), "fingerprint": digest, **(about or {})},
        **claim,
        "variables": _variables(model.form),
        "problem": problem,
    }
    lines = (
        f"{json.dumps(key)}: {json.dumps(value, allow_nan=False)}" for key, value in record.items()
    )
    write_atomically(path, "{\n" + ",\n".join(lines) + "\n}\n", inputs=inputs)


def _claim(enclosure: ProposedProof, status: str) -> dict[str, Any]:
    proof, bounds = enclosure.proof, enclosure.stated
    if status == "infeasible":
        return {"claim": status, "z": _texts(proof.contradiction)}
    if status == "unbounded":
        return {"claim": status, "u": _texts(proof.primal), "d": _texts(proof.descent)}
    if proof.dual is None or not math.isfinite(bounds.upper - bounds.lower):
        raise InputError("There is no proof to save: the optimum was not enclosed. See .reason.")
    return {
        "claim": "bounds",
        "lower": bounds.lower,
        "upper": bounds.upper,
        "u": _texts(proof.primal),
        "w": _texts(proof.dual[0]),
        "z": _texts(proof.dual[1]),
        "convexity": _convexity(enclosure.curvature),
    }


def _problem(form: StandardForm) -> dict[str, Any]:
    return {
        "sense": "minimise" if form.sign == 1 else "maximise the negative",
        "P": _entries(form.P),
        "q": form.q.tolist(),
        "r": form.r,
        "A": _entries(form.A),
        "b": form.b.tolist(),
        "equalities": np.flatnonzero(form.program.equalities).tolist(),
    }


def _variables(form: StandardForm) -> list[dict[str, Any]]:
    """Say where in u each entry of each variable lies. An entry that is always 0 lies nowhere."""
    E = form.E
    places = [
        int(E.indices[a]) if a < b else None for a, b in zip(E.indptr, E.indptr[1:], strict=False)
    ]
    stops = np.cumsum(form.entry_counts)
    return [
        {"name": variable.name(), "shape": variable.shape, "columns": places[stop - count : stop]}
        for variable, stop, count in zip(form.variables, stops, form.entry_counts, strict=True)
    ]


def _convexity(curvature: Curvature) -> dict[str, Any]:
    scales, squares = np.full(len(curvature.shift), 1, dtype=object), []
    for columns, found in curvature.squares:
        scales[columns] = found.scales
        factor = [_texts(row) for row in zip(*found.vectors, strict=True)]
        squares.append(
            {"columns": columns.tolist(), "weights": _texts(found.weights), "factor": factor}
        )
    return {"shift": curvature.shift.tolist(), "scales": _texts(scales), "squares": squares}


def _entries(matrix: Any) -> list[tuple[int, int, float]]:
    entries = sp.coo_array(matrix)
    return sorted(
        zip(entries.row.tolist(), entries.col.tolist(), entries.data.tolist(), strict=True)
    )


def _texts(values: Any) -> list[str]:
    return [str(value) for value in values]
