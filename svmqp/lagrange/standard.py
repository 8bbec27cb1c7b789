"""Any convex cvxpy problem in one standard form.

    minimise ½uᵀPu + qᵀu + r   subject to   s = Au + b ∈ K

with the Lagrangian L = ½uᵀPu + qᵀu + r − zᵀs, for z in the dual cone. In this form z is exactly
cvxpy's `dual_value`. The vector u holds the user's variables and those that cvxpy adds to express
atoms. Rows that come from atoms or from variable attributes are called *hidden*.

This is the only module that calls cvxpy's reductions.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy import constraints as kinds
from cvxpy.atoms.quad_form import QuadForm, decomp_quad
from cvxpy.constraints.psd import SvecPSD
from cvxpy.reductions.complex2real import complex2real
from cvxpy.reductions.cone2cone.approx import ApproxCone2Cone
from cvxpy.reductions.cvx_attr2constr import CvxAttr2Constr
from cvxpy.reductions.dcp2cone.canonicalizers.quad_over_lin_canon import quad_over_lin_canon
from cvxpy.reductions.dcp2cone.cone_matrix_stuffing import ConeMatrixStuffing
from cvxpy.reductions.dcp2cone.dcp2cone import Dcp2Cone
from cvxpy.reductions.eliminate_zero_sized import EliminateZeroSized
from cvxpy.reductions.eval_params import EvalParams
from cvxpy.utilities.psd_utils import TriangleKind, psd_format_mat
from cvxpy.utilities.solver_context import SolverInfo

from svmqp.check.conic.cones import Batch
from svmqp.check.conic.program import ConicProgram
from svmqp.errors import InputError
from svmqp.lagrange import cones
from svmqp.lagrange.arrays import Array
from svmqp.lagrange.complex_parts import joined, parts, real_constraint
from svmqp.lagrange.convexity import admitted

# Solvers and QP files write "no bound" as 1e20, which arithmetic on it may leave a little smaller.
NO_BOUND = 0.99e20
# At a unit diagonal, a pivot under this much for each row of its matrix is rounding.
NO_PIVOT = 1e-15

APPROXIMATED = {kinds.RelEntrConeQuad, kinds.OpRelEntrConeQuad}
# `perspective` and `suppfunc` compile an inner problem for a named solver.
_CONTEXT = SolverInfo(
    solver=cp.CLARABEL,
    supported_constraints=frozenset(
        {kinds.Zero, kinds.NonNeg, kinds.SOC, kinds.ExpCone, kinds.PowCone3D, SvecPSD}
    ),
    psd_triangle_kind=TriangleKind.UPPER,
    psd_sqrt2_scaling=True,
)


@dataclass(frozen=True, eq=False)
class Block:
    """The rows of one constraint. `position` is its place in the user's problem, if it has one."""

    rows: slice
    shapes: list[tuple[int, ...]]
    cone: cones.Cone
    position: int | None

    @property
    def local_cone(self) -> cones.Cone:
        """The cone, with rows counted from the start of this block."""
        return replace(self.cone, rows=self.cone.rows - self.rows.start)


@dataclass(frozen=True, eq=False)
class StandardForm:
    """The data of the standard form, and the way back to the user's problem.

    Attributes
    ----------
    source
        The user's problem as `admitted` returns it, with every constraint made real.
    sign
        −1 if the user maximises, so that the user's objective is `sign` times this one.
    E
        E @ u lists the `parts` of `variables`, in order.
    vacuous
        Marks the rows of infinite bounds. Each is stored as 1 ≥ 0, which makes its multiplier 0.
    starts
        The first column of each variable in u, the user's and cvxpy's alike.
    """

    P: Any
    q: Array
    r: float
    A: Any
    b: Array
    blocks: list[Block]
    source: cp.Problem
    sign: int
    variables: list[cp.Variable]
    E: Any
    vacuous: Array
    starts: Array

    @cached_property
    def hidden(self) -> Array:
        """Marks the rows that belong to none of the user's constraints."""
        mask = np.zeros(len(self.b), dtype=bool)
        for block in self.blocks:
            mask[block.rows] = block.position is None
        return mask

    @cached_property
    def entry_counts(self) -> Array:
        """How many rows of E belong to each variable."""
        return np.array([v.size * (2 if v.is_complex() else 1) for v in self.variables], dtype=int)

    @cached_property
    def batches(self) -> list[cones.Cone]:
        """All the cones, in as few batches as possible."""
        return cones.merged(block.cone for block in self.blocks)

    @cached_property
    def program(self) -> ConicProgram:
        """The numbers alone, for the checker."""
        batches = [Batch(cone.kind, cone.rows, cone.alpha) for cone in self.batches]
        return ConicProgram(self.P, self.q, self.r, self.A, self.b, batches)

    @cached_property
    def own(self) -> Array:
        """Marks the columns that belong to the user's variables."""
        return np.bincount(self.E.indices, minlength=len(self.q)) > 0

    def gradient(self, w: Array, z: Array) -> Array:
        """Return ∂L/∂u = Pw + q − Aᵀz."""
        return np.asarray(self.P @ w + self.q - self.A.T @ z)

    def variable_values(self, u: Array) -> dict[cp.Variable, Array]:
        """Return the value that `u` gives each of the user's variables."""
        entries = np.split(self.E @ u, np.cumsum(self.entry_counts))
        return {v: joined(own, v) for v, own in zip(self.variables, entries, strict=False)}


@contextmanager
def quietly() -> Iterator[None]:
    """Silence what cvxpy says about work that the user did not ask it for."""
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        yield


def standard_form(problem: cp.Problem) -> StandardForm:
    """Compile `problem`, or raise if it is not continuous and convex. It is not changed."""
    with quietly():
        checked = admitted(problem)
        source = cp.Problem(checked.objective, [real_constraint(c) for c in checked.constraints])
        sign = -1 if isinstance(source.objective, cp.Maximize) else 1
        variables = [variable for variable in source.variables() if variable.size]
        # A probe is a constraint only so that cvxpy reports where it puts the variable.
        probes = [kinds.Zero(parts(variable)) for variable in variables or [cp.Variable()]]
        positions = {c.id: place for place, c in reversed(list(enumerate(source.constraints)))}
        unique = [source.constraints[place] for place in sorted(positions.values())]
        objective = source.objective.expr if sign == 1 else -source.objective.expr
        conic, quadratic = _to_cones(cp.Problem(cp.Minimize(objective), unique + probes))
        found = {constraint.id: constraint for constraint in conic.constraints}
        probed = [found.pop(probe.id).expr for probe in probes]
        blocks, slacks = _lay_out(list(found.values()), positions)
        P, q, r, M, c, starts = _coefficients(conic.objective, slacks + probed, quadratic)
    m = blocks[-1].rows.stop if blocks else 0
    A, b, vacuous = _without_infinite_bounds(M[:m], c[:m], blocks)
    if not all(np.isfinite(values).all() for values in (P.data, q, r, A.data, b)):
        raise InputError("The problem's data holds NaN or infinity. Check its constants.")
    E = M[m:] if variables else M[:0]
    return StandardForm(P, q, r, A, b, blocks, source, sign, variables, E, vacuous, starts)


def slack_parts(constraint: cp.Constraint) -> list[cp.Expression]:
    """Return the expressions s that the constraint puts in a cone, signed so that L has −zᵀs."""
    if isinstance(constraint, kinds.Equality | kinds.Zero | kinds.Inequality | kinds.NonPos):
        return [-constraint.expr]
    if isinstance(constraint, SvecPSD):
        n, count = constraint.cone_sizes()[0], constraint.num_cones()
        shape = (n, n) if count == 1 else (count, n, n)
        pack = psd_format_mat(kinds.PSD(cp.Variable(shape)), TriangleKind.UPPER, True)
        return [cp.reshape(pack.T @ cp.vec(constraint.expr, order="F"), shape, order="F")]
    return list(constraint.args)


def _to_cones(problem: cp.Problem) -> tuple[cp.Problem, bool]:
    """Replace atoms and attributes by cones. Also say whether the objective stays quadratic."""
    if complex2real.accepts(problem):
        problem = complex2real.Complex2Real().apply(problem)[0]
    quadratic = problem.objective.expr.has_quadratic_term()
    reduction = Dcp2Cone(quad_obj=quadratic, solver_context=_CONTEXT)
    reduction.cone_canon_methods = reduction.cone_canon_methods | {QuadForm: _factored}
    problem = reduction.apply(problem)[0]
    if any(type(constraint) in APPROXIMATED for constraint in problem.constraints):
        problem = ApproxCone2Cone(target_cones=APPROXIMATED).apply(problem)[0]
    problem = CvxAttr2Constr(reduce_bounds=True).apply(problem)[0]
    if problem.parameters():  # Those in bounds, or inside an atom's own data.
        problem = EvalParams().apply(problem)[0]
    return EliminateZeroSized().apply(problem)[0], quadratic


def _factored(form: QuadForm, args: list[Any], solver_context: Any = None) -> Any:
    """Factor xᵀMx, dropping only pivots that are rounding, whatever the units. cvxpy drops more."""
    x, matrix = cp.vec(args[0], order="F"), args[1].value
    halves = np.frexp(matrix.diagonal())[1] // 2
    up, down = (sp.diags_array(np.exp2(sign * halves)) for sign in (1.0, -1.0))
    scale, convex, concave = decomp_quad(down @ matrix @ down, cond=NO_PIVOT * x.size)
    sign, factor = (1, convex) if form.is_atom_convex() else (-1, concave)
    squares = cp.sum_squares((up @ factor).T @ x)
    bound, constraints = quad_over_lin_canon(squares, squares.args, solver_context)
    return sign * scale * bound, constraints


def _lay_out(
    constraints: list[cp.Constraint], positions: dict[int, int]
) -> tuple[list[Block], list[cp.Expression]]:
    """Give each constraint its rows, and list the expressions that fill them."""
    blocks, slacks, stop = [], [], 0
    for constraint in constraints:
        start, places, own = stop, [], slack_parts(constraint)
        for part in own:
            places.append(stop + np.arange(part.size).reshape(part.shape, order="F"))
            stop += part.size
        shapes = [part.shape for part in own]
        cone = _cone(constraint, places)
        blocks.append(Block(slice(start, stop), shapes, cone, positions.get(constraint.id)))
        slacks += own
    return blocks, slacks


def _cone(constraint: cp.Constraint, places: list[Array]) -> cones.Cone:
    """Return the constraint's cone, given the row of each entry of each argument."""
    shortest = min(places, key=np.size)
    count = shortest.size

    def lines(array: Array) -> Array:
        if array.size > count and getattr(constraint, "axis", 0) == 0:
            return array.reshape(-1, count, order="F").T
        return array.reshape(count, -1, order="F")

    if isinstance(constraint, kinds.PSD | SvecPSD):
        rows = shortest.reshape(-1, shortest.shape[-1] ** 2)
        return cones.Semidefinite(rows, np.zeros((len(rows), 0)))
    rows = np.hstack([lines(array) for array in places])
    if isinstance(constraint, kinds.PowCone3D):
        alpha = lines(np.asarray(constraint.alpha.value))
        return cones.Power(rows, np.hstack([alpha, 1 - alpha]))
    if isinstance(constraint, kinds.PowConeND):
        return cones.Power(rows, lines(np.asarray(constraint.alpha.value)))
    for kind, cone in (
        (kinds.Equality | kinds.Zero, cones.Origin),
        (kinds.Inequality | kinds.NonNeg | kinds.NonPos, cones.HalfLine),
        (kinds.SOC, cones.SecondOrder),
        (kinds.RSOC, cones.Rotated),
        (kinds.ExpCone, cones.Exponential),
    ):
        if isinstance(constraint, kind):
            return cone(rows, np.zeros((count, 0)))
    raise InputError(f"The dual cone of a {type(constraint).__name__} constraint is not known.")


def _coefficients(
    objective: cp.Minimize, expressions: list[cp.Expression], quadratic: bool
) -> tuple[Any, Array, float, Any, Array, Array]:
    """Return P, q and r of the objective, M and c with Mu + c the expressions, and `starts`."""
    problem = cp.Problem(objective, [kinds.Zero(expression) for expression in expressions])
    program = ConeMatrixStuffing(quad_obj=quadratic).apply(problem)[0]
    *square, q, r, M, c = program.apply_parameters(quad_obj=quadratic)
    P = sp.csr_array(square[0] if square else (len(q), len(q)))
    P, M = (P + P.T) / 2, sp.csr_array(M)
    P.eliminate_zeros()
    M.eliminate_zeros()
    return P, q, float(np.asarray(r).item()), M, c, np.sort(list(program.var_id_to_col.values()))


def _without_infinite_bounds(A: Any, b: Array, blocks: list[Block]) -> tuple[Any, Array, Array]:
    vacuous = np.zeros(len(b), dtype=bool)
    for block in blocks:
        if isinstance(block.cone, cones.HalfLine):
            vacuous[block.rows] = b[block.rows] >= NO_BOUND
    # A row whose coefficients are as huge as its bound is only in strange units.
    rows = np.repeat(np.arange(len(b)), np.diff(A.indptr))
    vacuous[rows[abs(A.data) > b[rows] / np.sqrt(NO_BOUND)]] = False
    A.data[np.repeat(vacuous, np.diff(A.indptr))] = 0
    A.eliminate_zeros()
    return A, np.where(vacuous, 1.0, b), vacuous
