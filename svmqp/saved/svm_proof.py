"""The proof of a linear machine: that of its textbook primal, starting from the verified answer."""

from collections.abc import Iterable

import numpy as np

from svmqp.builders.primal import build_primal
from svmqp.check.verdict import DEFAULT_TOLERANCE
from svmqp.core.arithmetic import floats
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.io.writing import FilePath, require_writable
from svmqp.lagrange.arrays import flat
from svmqp.lagrange.limits import require_within
from svmqp.lagrange.model import UserModel
from svmqp.lagrange.running import Clock, Returned
from svmqp.lagrange.standard import quietly
from svmqp.pipeline.verification import Verification
from svmqp.saved.digests import fingerprint
from svmqp.saved.proof import save_proof

INSTEAD = (
    "Save the answer with `svmqp solve -o` or save_answer instead, and prove it again from the "
    "data with `svmqp check`."
)


def require_provable(problem: Problem) -> None:
    """Raise unless a proof of this machine can be saved."""
    if problem.kernel.name != "linear":
        raise InputError(f"A proof can be saved only for the linear kernel. {INSTEAD}")
    slacks = problem.n * (1 + problem.kind.tube)
    require_within("unknowns", slacks + problem.d + len(problem.kind.unknowns))


def save_svm_proof(
    result: Verification, path: FilePath, *, inputs: Iterable[FilePath | None] = ()
) -> None:
    """Write the primal as a QP, with exact points next to the result's (w, b) and α."""
    problem, inputs = result.problem, list(inputs)
    require_provable(problem)
    require_writable(path, inputs=inputs)
    if not result.ok:
        raise InputError(f"There is no proof to save: {result.reason}.")
    model = UserModel(build_primal(problem).problem, DEFAULT_TOLERANCE, Clock())
    with quietly():
        model.prover.offer(_as_iterate(result, model), "the verified answer")
    _require_same_optimum(result, model)
    about = {"problem": problem.summary(), "data": fingerprint(problem)}
    save_proof(model, path, about=about, inputs=inputs)


def _require_same_optimum(result: Verification, model: UserModel) -> None:
    """The file holds the QP in float64, and rounding it can make another problem of it."""
    proof, bounds = result.certificate, model.enclosure.stated
    tol = max(proof.conditions[0].tolerance, DEFAULT_TOLERANCE)
    if not (proof.admits(bounds.lower, tol) and proof.admits(bounds.upper, tol)):
        raise InputError(
            "No proof was saved. The answer is verified, but a proof file holds the QP rounded to "
            f"float64, whose bounds are [{bounds.lower:.9g}, {bounds.upper:.9g}]. {INSTEAD}"
        )


def _as_iterate(result: Verification, model: UserModel) -> Returned:
    """The slacks and their multipliers start at 0, and the projection fills them in."""
    form, known = model.form, {"w": result.w, **result.primal.unknowns}
    values = (known.get(variable.name(), np.zeros(variable.size)) for variable in form.variables)
    alpha = np.atleast_2d(result.problem.counted(result.alpha))
    multipliers = {"margin": alpha[0], "above": alpha[0], "below": alpha[-1]}
    z = np.zeros(len(form.b))
    for block in form.blocks:
        label = None if block.position is None else model.problem.constraints[block.position].label
        if label in multipliers:
            z[block.rows] = floats(multipliers[label])
    return Returned("optimal", form.E.T @ flat(floats(np.asarray(each)) for each in values), z)
