"""Minimise the Lagrangian over one variable at a time."""

from collections import defaultdict
from dataclasses import dataclass

from svmqp.textbook.algebra import Expr, Role, Symbol, UnreachedError, added, constant
from svmqp.textbook.functions import Proviso, apply, condition, of_matrix
from svmqp.textbook.linear import diagonal_matrix, dot, matmul, sym
from svmqp.textbook.lowering import is_definite
from svmqp.textbook.primal import Minimisation, sorted_terms
from svmqp.textbook.restating import QUADRATICS, Use, use_of
from svmqp.textbook.table import TABLE

LINEAR_RULE = "a linear function is bounded below only if it is zero"
DEFINITE_RULE = "a quadratic with a positive definite matrix is least where its gradient is zero"
PENCIL_RULE = (
    "a convex quadratic is least where its gradient is zero. Where its matrix is singular, the "
    "inverse is the pseudo-inverse, and the value is finite only if the gradient can vanish"
)
IMPLICIT_RULE = (
    "a convex quadratic is least where its gradient is zero. Its matrix is sparse, singular or "
    "nearly so, and is not inverted: the minimiser stays in the dual, with that equation"
)


@dataclass(frozen=True)
class Least:
    """The infimum over `variable` of `curved` + ⟨`slope`, variable⟩, and the `rule` that gives it.

    It is `value` under the `conditions`, and otherwise −∞. `gradient` is known for linear and
    quadratic terms. `point` is the variable's optimal value, in terms of the multipliers and,
    unless the minimiser is unique, of the conditions' prices.
    """

    variable: Symbol
    curved: Expr
    slope: Expr
    rule: str
    value: Expr
    conditions: tuple[Proviso, ...] = ()
    point: Expr | None = None
    gradient: Expr | None = None

    @property
    def minimiser(self) -> Expr | None:
        """The point, if the multipliers alone give it."""
        prices = {c.price for c in self.conditions}
        return None if self.point is None or prices & self.point.symbols else self.point


def minima(primal: Minimisation) -> list[Least]:
    """Return the infimum over each variable of a restated problem."""
    uses = defaultdict(list)
    for atom, weight in primal.terms.weights.items():
        if (use := use_of(atom)) is not None:
            uses[use.variable].append((use, weight))
    return [
        _least(x, primal.terms.slopes.get(x, constant(0, x.shape)), uses[x])
        for x in primal.variables
    ]


def _least(x: Symbol, slope: Expr, uses: list[tuple[Use, Expr]]) -> Least:
    slope = sym(slope) if x.symmetric else slope
    curved = added(dot(weight, use.atom.expr) for use, weight in uses)
    if not uses:
        flat = condition("zero", slope)
        return Least(x, curved, slope, LINEAR_RULE, constant(0), (flat,), flat.price.expr, slope)
    if uses[0][0].atom.op in QUADRATICS:
        return _quadratic(x, curved, slope, uses)
    ((use, weight),) = uses
    function = TABLE[use.atom.op]
    if function.conjugate is None:
        raise UnreachedError(f"the atom {use.atom.op}")
    found = function.conjugate(-slope / use.scale, weight * function.curvature, use.atom)
    value = -found.value - dot(slope, use.shift) / use.scale
    point = None if found.point is None else (found.point - use.shift) / use.scale
    return Least(x, curved, slope, function.rule, value, found.conditions, point)


@dataclass(frozen=True)
class _Quadratic:
    """⟨diagonal, x²⟩ + Σ weight·xᵀPx over the `forms` + ⟨slope, x⟩ + rest."""

    diagonal: Expr
    forms: list[tuple[Expr, Expr]]
    slope: Expr
    rest: Expr

    def gradient(self, x: Expr) -> Expr:
        bent = [2 * self.diagonal * x, *(2 * W * matmul(P, x) for W, P in self.forms)]
        return added([*bent, self.slope], x.shape)


def _multiplied_out(x: Symbol, slope: Expr, uses: list[tuple[Use, Expr]]) -> _Quadratic:
    diagonal: list[Expr] = []
    forms, slopes, rest = [], [slope], []
    for use, weight in uses:
        k, shift = use.scale, use.shift
        if use.atom.op == "quad":
            forms.append((weight * k**2, use.atom.args[1]))
            slopes.append(2 * k * weight * matmul(use.atom.args[1], shift))
        else:
            for parts, factor in ((diagonal, weight * k**2), (slopes, 2 * k * weight * shift)):
                moved = sorted_terms([(factor.shaped(use.carrier.shape), use.carrier)]).slopes
                parts.append(moved[x])
        rest.append(dot(weight, apply(use.atom.op, shift, *use.atom.args[1:])))
    slope = added(slopes, x.shape)
    slope = sym(slope) if x.symmetric else slope
    return _Quadratic(added(diagonal, x.shape), forms, slope, added(rest))


def _quadratic(x: Symbol, curved: Expr, slope: Expr, uses: list[tuple[Use, Expr]]) -> Least:
    whole, (use, _) = _multiplied_out(x, slope, uses), uses[0]
    gradient = whole.gradient(x.expr)
    matrix = (
        added([*(W * P for W, P in whole.forms), diagonal_matrix(whole.diagonal)])
        if whole.forms
        else None
    )
    if matrix is not None and matrix.role == Role.DATA and not is_definite(matrix):
        return _implicit(x, curved, slope, whole)
    # One term is least at a step from its own centre, which needs no large squares to cancel.
    centred = len(uses) == 1 and use.carrier == x.expr and use.shift.shape == x.shape
    centred = centred and (not x.symmetric or sym(use.shift) == use.shift)
    centre = -use.shift / use.scale if centred else constant(0, x.shape)
    c, rest = (slope, dot(slope, centre)) if centred else (whole.slope, whole.rest)
    if matrix is None:
        rule, step = TABLE["square"].rule, c / whole.diagonal
        fall = dot(apply("square", c), whole.diagonal**-1)
    else:
        scale, matrix = next(matrix.split()) if len(matrix.terms) == 1 else _common(matrix)
        rule = DEFINITE_RULE if matrix.role == Role.DATA else PENCIL_RULE
        inverse = of_matrix("inverse", matrix)
        step, fall = matmul(inverse, c) / scale, apply("quad", c, inverse) / scale
    return Least(x, curved, slope, rule, rest - fall / 4, (), centre - step / 2, gradient)


def _common(matrix: Expr) -> tuple[Expr, Expr]:
    """Take the first term's size out of a sum."""
    size = abs(matrix.coefficient)
    return constant(size), matrix / size


def _implicit(x: Symbol, curved: Expr, slope: Expr, whole: _Quadratic) -> Least:
    """Return Dorn's form of the infimum, in which a copy of x stands for the minimiser.

    The copy's `leaf` is the matrix that sets its units.
    """
    kept = Symbol(Role.MULTIPLIER, x.shape, "w v u")
    kept.leaf = whole.forms[0][1]
    squares = [W * apply("quad", kept.expr, P) for W, P in whole.forms]
    value = whole.rest - added(squares) - dot(whole.diagonal, apply("square", kept.expr))
    flat = condition("zero", whole.gradient(kept.expr))
    gradient = whole.gradient(x.expr)
    return Least(x, curved, slope, IMPLICIT_RULE, value, (flat,), flat.price.expr, gradient)
