"""Admit a cvxpy problem only if it is continuous and convex, with its parameters filled in.

cvxpy tests the matrix of a `quad_form` against an absolute tolerance, and not at all under
`psd_wrap`. Each matrix is tested again here, in a way that does not depend on units.
"""

from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.wraps import nsd_wrap, psd_wrap
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.transforms.partial_optimize import PartialProblem
from scipy.sparse.linalg import splu

from svmqp.errors import InputError, NotConvexError
from svmqp.lagrange.complex_parts import parts

# Negative curvature allowed, relative to the matrix's own diagonal. It covers the rounding in a
# Gram matrix of a few thousand rows, and is far below what a solver's tolerance would notice.
CURVATURE_TOLERANCE = 1e-10
# An exponent that is this near to cvxpy's fraction for it is that fraction, as a float.
SAME_EXPONENT = 1e-14
# Names are cut here: a constraint prints with all of its constants.
LONGEST_NAME = 60


def describe(constraint: cp.Constraint, position: int) -> str:
    """Name a constraint by its place in the problem, and its label or formula."""
    text = " ".join((constraint.label or str(constraint)).split())
    if len(text) > LONGEST_NAME:
        text = f"{text[: LONGEST_NAME // 2]} … {text[-LONGEST_NAME // 2 :]}"
    return f"constraint {position} ({text})"


def admitted(problem: cp.Problem) -> cp.Problem:
    """Return an equal DCP problem on the same variables, or raise with the reason.

    Constraints keep their order and their ids. `problem` is not changed.
    """
    require_usable(problem)
    seen: dict[int, Any] = {}
    objective = _settled(problem.objective, seen)
    constraints = [_settled(constraint, seen) for constraint in problem.constraints]
    if not all(part.is_dcp() for part in (objective, *constraints)) and problem.is_dgp():
        raise NotConvexError(
            "This is a geometric program: it is convex in the logarithms of its variables, and not "
            "in the variables. Put u = log x. A monomial c·x₁ᵃ·x₂ᵇ becomes log c + a·u₁ + b·u₂, a "
            "sum of monomials becomes cp.log_sum_exp of those, and the optimum its logarithm."
        )
    if not objective.is_dcp():
        needed = "concave" if isinstance(objective, cp.Maximize) else "convex"
        raise NotConvexError(
            f"The objective is not {needed} by cvxpy's DCP rules, so this is not known to be a "
            "convex problem. Check its signs, or restate it with atoms such as sum_squares."
        )
    for position, constraint in enumerate(constraints):
        if not constraint.is_dcp():
            raise NotConvexError(
                f"By cvxpy's DCP rules {describe(problem.constraints[position], position)} is not "
                "convex. State it as convex <= concave, or as affine == affine."
            )
    return cp.Problem(objective, constraints)


def is_semidefinite(matrix: Any) -> bool:
    """Whether a symmetric matrix has no negative curvature beyond rounding.

    >>> is_semidefinite(1e12 * np.ones((2, 2))), is_semidefinite(1e-12 * np.diag([1, -1]))
    (True, False)
    """
    diagonal = matrix.diagonal().astype(float)
    row_sums = np.asarray(abs(matrix).sum(axis=1)).ravel()
    if np.all(2 * diagonal >= row_sums):  # Gershgorin's discs lie in the right half-plane.
        return True
    shift = CURVATURE_TOLERANCE * np.abs(diagonal) + np.finfo(float).eps * row_sums.max()
    try:
        if not sp.issparse(matrix):
            np.linalg.cholesky(matrix + np.diag(shift))
            return True
        factors = splu(
            sp.csc_array(matrix + sp.diags_array(shift)),
            permc_spec="MMD_AT_PLUS_A",
            diag_pivot_thresh=0,
            options={"SymmetricMode": True},
        )
    except (np.linalg.LinAlgError, RuntimeError):
        return False
    # With every pivot taken from the diagonal this is LDLᵀ, and D has the eigenvalues' signs.
    symmetric = np.array_equal(factors.perm_r, factors.perm_c)
    return bool(symmetric and np.all(factors.U.diagonal() > 0))


def require_usable(problem: cp.Problem) -> None:
    """Raise unless this is a continuous cvxpy problem whose parameters have values."""
    if not isinstance(problem, cp.Problem):
        raise InputError(
            f"Expected a cvxpy.Problem, not {type(problem).__name__}. "
            "For a result of build_primal or build_dual, pass its .problem."
        )
    finite_set = any(isinstance(c, cp.constraints.FiniteSet) for c in problem.constraints)
    if finite_set or problem.is_mixed_integer():
        raise NotConvexError(
            "The problem has integer, boolean or finite-set variables, so it is not convex and "
            "its dual may leave a gap. Pass its continuous relaxation instead."
        )
    for parameter in problem.parameters():
        if _parameter_value(parameter) is None:
            raise InputError(f"The parameter {parameter.name()} has no value. Set its .value.")


def _parameter_value(parameter: cp.Parameter) -> Any:
    return parameter.value if parameter.sparse_idx is None else parameter.value_sparse


def _settled(node: Any, seen: dict[int, Any]) -> Any:
    """Copy a tree, with constants for parameters, true exponents and tested quadratic forms."""
    if id(node) in seen:
        return seen[id(node)]
    result = node
    if isinstance(node, cp.Parameter):
        result = cp.Constant(_parameter_value(node))
    elif not isinstance(node, PartialProblem):
        args = [_settled(arg, seen) for arg in node.args]
        if isinstance(node, QuadForm):
            result = _tested_quad_form(args[0], args[1].value)
        elif any(new is not old for new, old in zip(args, node.args, strict=True)):
            result = node.copy(args)
    seen[id(node)] = result = _with_true_exponents(result)
    return result


def _with_true_exponents(node: Any) -> Any:
    """Undo cvxpy's rounding of an exponent to a short fraction, which makes another problem."""
    if getattr(node, "approx_error", 0) <= SAME_EXPONENT:
        return node
    if isinstance(node, cp.Power):
        return cp.Power(node.args[0], node.p.value)
    along = {"axis": node.axis, "keepdims": node.keepdims}
    if isinstance(node, cp.Pnorm):
        return cp.Pnorm(node.args[0], node.original_p, **along)
    return cp.GeoMean(node.args[0], node._p_orig, **along)


def _tested_quad_form(x: cp.Expression, matrix: Any) -> cp.Expression:
    """Return xᴴMx as a real quadratic form whose curvature cvxpy will take on trust."""
    if not np.isfinite(abs(matrix).max()):
        raise InputError("The matrix of a quad_form holds NaN or infinity. Check its data.")
    order, real = matrix.shape[0], matrix.real.astype(float)
    if x.is_complex():
        x, real = (
            parts(x),
            sp.block_array([[real, -matrix.imag], [matrix.imag, sp.csr_array(real)]]),
        )
    symmetric = (real + real.T) / 2
    if abs(symmetric).max() == 0:
        return 0 * cp.sum(x)
    for sign in (1, -1):
        if is_semidefinite(sign * symmetric):
            wrap = psd_wrap if sign == 1 else nsd_wrap
            return QuadForm(x, wrap(cp.Constant(symmetric)))
    raise NotConvexError(
        f"The {order}×{order} matrix of a quad_form is indefinite, so the problem is not convex. "
        "If only rounding made it so, use sum_squares of a factor."
    )
