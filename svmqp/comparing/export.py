"""A form's matrices as a file for a solver outside Python: MPS, or MATLAB's."""

import io
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from scipy import sparse

from svmqp.builders.matrices import Matrices
from svmqp.errors import InputError

# HiGHS keeps no entry of a matrix under the first size, and refuses any over the second.
SMALLEST, LARGEST = 1e-12, 1e15
# An entry may be lost if it is this small beside the others of its row and column.
NEGLIGIBLE = 1e-11
# MATLAB's format counts a variable's bytes in 32 bits.
MOST_MAT_BYTES = 2**31


def as_mat(qp: Matrices) -> bytes:
    """Return a MATLAB file with the variables P, q, G, h, A and b. Vectors are columns."""
    from scipy.io import savemat

    if any(each.data.nbytes >= MOST_MAT_BYTES for each in qp):
        raise InputError("A matrix is over the 2 GiB that a .mat file holds. Export the primal.")
    named = {name: x.reshape(-1, 1) if x.ndim == 1 else x for name, x in qp._asdict().items()}
    savemat(stream := io.BytesIO(), named, do_compression=True)
    return stream.getvalue()


def as_mps(qp: Matrices, layout: dict[str, slice]) -> bytes:
    """Return sparse matrices as free MPS. A row of G with one unknown becomes its bound."""
    import highspy

    G = sparse.csr_array(qp.G)
    is_bound = np.diff(G.indptr) == 1
    rows = sparse.csc_array(sparse.vstack([G[~is_bound], qp.A]))
    _require_held(qp, rows)
    model, triangle = highspy.HighsModel(), sparse.tril(qp.P, format="csc")
    lp, hessian = model.lp_, model.hessian_
    lp.num_row_, lp.num_col_ = rows.shape
    lp.col_cost_, (lp.col_lower_, lp.col_upper_) = qp.q, _bounds(G[is_bound], qp.h[is_bound])
    lp.row_lower_ = np.append(np.full(np.count_nonzero(~is_bound), -np.inf), qp.b)
    lp.row_upper_ = np.append(qp.h[~is_bound], qp.b)
    lp.model_name_, hessian.dim_ = "svmqp", len(qp.q)
    lp.col_names_ = [
        f"{name}_{k}" if name not in ("b", "rho", "epsilon") else name
        for name, part in layout.items()
        for k in range(part.stop - part.start)
    ]
    for target, matrix in ((lp.a_matrix_, rows), (hessian, triangle)):
        target.start_, target.index_, target.value_ = matrix.indptr, matrix.indices, matrix.data
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    highs.setOptionValue("small_matrix_value", SMALLEST)
    with TemporaryDirectory() as folder:
        path, failed = Path(folder, "problem.mps"), highspy.HighsStatus.kError
        if highs.passModel(model) == failed or highs.writeModel(str(path)) == failed:
            raise InputError("HiGHS could not write this problem as MPS. Export it as .mat.")
        return path.read_bytes()


def _bounds(G: Any, h: Any) -> tuple[Any, Any]:
    lower, upper = np.full(G.shape[1], -np.inf), np.full(G.shape[1], np.inf)
    limits, above = h / G.data + 0.0, G.data > 0
    np.minimum.at(upper, G.indices[above], limits[above])
    np.maximum.at(lower, G.indices[~above], limits[~above])
    return lower, upper


def _require_held(qp: Matrices, rows: Any) -> None:
    """HiGHS would drop tiny entries and make huge ones infinite, and so write another problem."""
    P, M = sparse.coo_array(qp.P), sparse.coo_array(rows)
    beside = np.sqrt(P.diagonal()[P.row] * P.diagonal()[P.col]), np.zeros(rows.shape[1])
    np.maximum.at(beside[1], M.col, abs(M.data))
    lost = [
        each.data[(abs(each.data) <= SMALLEST) & (abs(each.data) > NEGLIGIBLE * size)]
        for each, size in ((P, beside[0]), (M, beside[1][M.col]))
    ]
    huge = [each[abs(each) >= LARGEST] for each in (P.data, M.data, qp.q, qp.h, qp.b)]
    for entry in np.concatenate([*lost, *huge])[:1]:
        raise InputError(
            f"The problem has an entry of {entry:.3g}, and MPS is written with sizes from "
            f"{SMALLEST:g} to {LARGEST:g}. Export it as .mat, or rescale the data."
        )
