"""The proof of a linear SVM: that of its textbook primal, starting from the verified answer."""

from collections.abc import Iterable

import numpy as np

from svmqp.builders.primal import build_primal
from svmqp.core.arithmetic import floats
from svmqp.core.problem import Problem
from svmqp.errors import InputError
from svmqp.io.writing import FilePath, require_writable
from svmqp.lagrange.arrays import flat
from svmqp.lagrange.limits import require_within
from svmqp.lagrange.model import Model
from svmqp.lagrange.running import Clock, Iterate
from svmqp.lagrange.standard import quietly
from svmqp.lagrange.verification import DEFAULT_TOLERANCE
from svmqp.pipeline.verification import Verification
from svmqp.saved.digests import fingerprint
from svmqp.saved.proof import save_proof


def require_provable(problem: Problem) -> None:
    """Raise unless a proof of this SVM can be saved."""
    if problem.kernel.name != "linear":
        raise InputError(
            "A proof can be saved only for the linear kernel. For another, save the answer with "
            "`svmqp solve -o` or save_answer, and prove it again from the data with `svmqp check`."
        )
    require_within("unknowns", problem.n + problem.d + 1)


def save_svm_proof(
    result: Verification, path: FilePath, *, inputs: Iterable[FilePath | None] = ()
) -> None:
    """Write the primal as a QP, with exact points next to the result's (w, b) and α."""
    problem, inputs = result.problem, list(inputs)
    require_provable(problem)
    require_writable(path, inputs=inputs)
    if not result.ok:
        raise InputError(f"There is no proof to save: {result.reason}.")
    model = Model(build_primal(problem).problem, DEFAULT_TOLERANCE, Clock())
    with quietly():
        model.prover.offer(_as_iterate(result, model), "the verified answer")
    about = {"problem": problem.summary(), "data": fingerprint(problem)}
    save_proof(model, path, about=about, inputs=inputs)


def _as_iterate(result: Verification, model: Model) -> Iterate:
    """The slacks and their multipliers start at 0, and the projection fills them in."""
    form, known = model.form, {"w": result.w, "b": result.b}
    values = (known.get(variable.name(), np.zeros(variable.size)) for variable in form.variables)
    z = np.zeros(len(form.b))
    for block in form.blocks:
        if (
            block.position is not None
            and model.problem.constraints[block.position].label == "margin"
        ):
            z[block.rows] = floats(result.alpha)[result.problem.rows]
    return Iterate("optimal", form.E.T @ flat(floats(np.asarray(each)) for each in values), z)
