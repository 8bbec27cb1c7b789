"""From the algebra back to cvxpy, in forms that its rules accept as convex."""

from collections.abc import Callable
from functools import reduce
from math import inf, prod
from operator import add
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.textbook import matrices
from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, added, constant, product
from svmqp.textbook.functions import Proviso
from svmqp.textbook.linear import outer
from svmqp.textbook.table import TABLE


class Lowering:
    """Makes cvxpy expressions. `bound` gives each symbol that is not data.

    `extra` collects the constraints of functions that cvxpy has only as cones. `guards` say
    whether the parameters that were divided by or inverted still allow it. `offset` is the
    objective's constant, against which squares that cancel it are multiplied out.
    """

    def __init__(self, bound: dict[Atom, Any]) -> None:
        self.bound = bound
        self.extra: list[cp.Constraint] = []
        self.guards: list[Callable[[], bool]] = []
        self.offset = 0.0
        self._units: dict[Atom | None, tuple[cp.Variable, Any]] = {}

    def rescale(self, symbol: Symbol, matrix: Expr) -> None:
        """Measure a variable in the units that give a fixed matrix a unit diagonal.

        Solvers' own scaling does not always reach that.
        """
        if not (lowered := self(matrix)).parameters():
            diagonal, variable = lowered.value.diagonal(), self.bound[symbol]
            units = sp.diags_array(np.where(diagonal > 0, diagonal, 1.0) ** -0.5)
            self._units[symbol], self.bound[symbol] = (variable, units), units @ variable

    def __call__(self, expr: Expr, *, full: bool = True) -> Any:
        """Return the expression. Unless `full`, a uniform array may come as its scalar."""
        if (matrix := _sparse(expr)) is not None:
            return cp.Constant(matrix, name=_name(expr))
        terms = [self._term(term) for term in expr.summands()]
        result = reduce(add, terms) if terms else cp.Constant(0)
        return result * np.ones(expr.shape) if full and result.shape != expr.shape else result

    def condition(self, c: Proviso) -> tuple[list[cp.Constraint], Callable[[], Any] | None]:
        """Return a condition's constraints, and how to read its price once they are solved."""
        if c.kind == "ball":
            return self._ball(c)
        right = added((-term for term in c.expr.summands() if term.coefficient < 0), c.expr.shape)
        left = c.expr + right
        if c.kind == "psd":
            one = self(c.expr) >> 0
        else:
            low, high = (
                self(right, full=left.uniform and bool(right)),
                self(left, full=right.uniform and not right),
            )
            affine = c.kind == "zero"
            one = (
                cp.constraints.Equality(low, high)
                if affine
                else cp.constraints.Inequality(low, high)
            )
        return [one], lambda: one.dual_value

    def _ball(self, c: Proviso) -> tuple[list[cp.Constraint], Callable[[], Any] | None]:
        """A box is two bounds and a round ball a cone, since their multipliers give the primal."""
        u, radius, size = self(c.expr), self(c.radius), c.size()
        shape = size.atoms[0] if len(size.atoms) == 1 else None
        if shape and (shape.op == "abs" or (shape.data == (inf,) and not shape.shape)):
            high, low = u <= radius, u >= -radius
            return [high, low], lambda: high.dual_value - low.dual_value
        if shape and shape.op == "norm" and shape.data == (2,):
            cone = (
                cp.SOC(radius, u, axis=1) if shape.shape else cp.SOC(radius, cp.vec(u, order="F"))
            )
            return [cone], lambda: -np.reshape(cone.dual_value[1], u.shape, order="F")
        return [self(size) <= radius], None

    def _term(self, term: Expr) -> Any:
        varying = term.role == Role.MULTIPLIER and not term.shape
        if varying and (fraction := self._fraction(term)) is not None:
            return fraction
        above = [self._atom(a) for a, p in term.factors() for _ in range(p)]
        below = [self._atom(a) for a, p in term.factors() for _ in range(-p)]
        above.sort(key=lambda factor: not factor.is_constant())
        k = float(term.coefficient)
        if abs(k) != 1 or not above:
            above.insert(0, cp.Constant(abs(k)))
        result = reduce(cp.multiply, above)
        result = result / reduce(cp.multiply, below) if below else result
        return result if k > 0 else -result

    def _fraction(self, term: Expr) -> Any:
        """Return squares over what may vary or vanish, or None if the term is not that."""
        term = _summand(term)
        above = [a for a, p in term.factors() if a.role and p > 0]
        if above[1:] or any(a.op != "square" and not _inverts_data(a) for a in above):
            return None
        squares = above[0].expr if above else constant(1, term.shape)
        base = above[0].args[0] if above else squares
        below = _nonnegative(product(((a, -p) for a, p in term.factors() if p < 0), term.shape))
        weight, root = term / squares * below, None
        if above and above[0].op == "quad":
            matrix = above[0].args[1].atoms[0].args[0]
            if not self._allows(matrix, lambda value: matrices.factor(value) is not None):
                return self(weight) * self._over_matrix(self(base), self(below * matrix))
            root = self._of_matrix(matrices.inverse_factor, matrix)
        return self._squares(
            lambda e: self(e) if root is None else root @ self(e), base, weight, below
        )

    def _squares(self, mapped: Callable[[Expr], Any], base: Expr, weight: Expr, below: Expr) -> Any:
        """Return the sum of weight·mapped(base)²/below."""
        data = _nonnegative(
            product(((a, p) for a, p in below.factors() if not a.role), below.shape)
        )
        divides = self._allows(data, lambda value: bool(np.all(value != 0)))
        if not divides or any(a.shape and a.role for a in below.atoms):
            bound = self._over(mapped(base), self(below), below.shape)
            return cp.sum(cp.multiply(self(weight), bound))
        ((scale, array),) = _nonnegative(weight / data).split()
        u, centre = (
            mapped(e) if array.uniform else cp.multiply(cp.sqrt(self(array)), mapped(e))
            for e in (base, base.only(Role.DATA) if self.offset > 0 else base)
        )
        squares = cp.quad_over_lin(u, self((below / data).shaped(())))
        if centre.is_constant() and not below.role and not (self(scale) * centre).parameters():
            size, moved = np.sum(centre.value**2), u - centre
            if 0 < size * self(scale).value <= 2 * self.offset:
                squares = cp.sum_squares(moved) + 2 * cp.sum(cp.multiply(centre, moved)) + size
                squares = squares if moved.is_affine() else cp.sum_squares(u)
        squares = squares if scale.number == 1 else self(scale) * squares
        return -squares if (weight / data).sign < 0 else squares

    def _allows(self, data: Expr, test: Callable[[Any], bool]) -> bool:
        """Whether data passes a test now. If it holds parameters, the test becomes a guard."""
        lowered = self(data, full=False)

        def guard() -> bool:
            return (value := lowered.value) is None or test(value)

        if lowered.parameters() and guard():
            self.guards.append(guard)
            return True
        return not lowered.parameters() and guard()

    def _over(self, u: Any, below: Any, shape: tuple[int, ...]) -> Any:
        """Return a variable that is at least u²/below: in each entry, or for all together."""
        bound = cp.Variable(shape, name="quotient")
        t, below = cp.vec(bound, order="F"), cp.vec(below, order="F")
        rows = cp.reshape(2 * u, (-1, t.size), order="F")
        self.extra.append(cp.SOC(t + below, cp.vstack([rows, t - below])))
        return bound

    def _over_matrix(self, u: Any, matrix: Any) -> Any:
        """Return a variable that is at least uᵀM⁻¹u, where M may be singular."""
        bound, column = cp.Variable((1, 1), name="quotient"), cp.reshape(u, (-1, 1), order="F")
        self.extra.append(cp.bmat([[matrix, column], [column.T, bound]]) >> 0)
        return bound[0, 0]

    def _of_matrix(self, function: Any, matrix: Expr) -> Any:
        result = matrices.OfMatrix(self(matrix), function)
        return result if result.parameters() else cp.Constant(result.value, name=result.name())

    def _atom(self, atom: Atom) -> Any:
        if atom not in self.bound:
            self.bound[atom] = _data(atom) if isinstance(atom, Symbol) else self._compound(atom)
        return self.bound[atom]

    def _compound(self, atom: Atom) -> Any:
        if atom.op == "eye":
            return cp.Constant(sp.eye_array(atom.shape[0], format="csc"), name="I")
        if atom.op in {"inverse", "root"}:
            return self._of_matrix(getattr(matrices, atom.op), atom.args[0])
        if atom.op == "total":
            return self._total(atom.args[0])
        if atom.op == "quad":
            x, matrix = atom.args
            if matrix.atom is not None and matrix.atom.op == "inverse" and matrix.role > Role.DATA:
                return cp.matrix_frac(self(x), self(matrix.atom.args[0]))
            if x.atom in self._units and not self(matrix).parameters():
                variable, units = self._units[x.atom]
                scaled = units @ self(matrix).value @ units
                return cp.quad_form(variable, (scaled + scaled.T) / 2, assume_PSD=True)
            return cp.quad_form(self(x), _folded(self(matrix)), assume_PSD=True)
        if atom.op == "stack":
            return self._stack(atom)
        if atom.op not in TABLE:
            return _LINEAR[atom.op](*map(self, atom.args), atom.shape)
        return self._function(atom)

    def _function(self, atom: Atom) -> Any:
        function = TABLE[atom.op]
        first, *others = self(atom.args[0]), *(self(arg, full=False) for arg in atom.args[1:])
        if atom.op == "scaled_exp":
            bound = cp.Variable(atom.shape, name="exponential")
            self.extra.append(cp.ExpCone(first, self(atom.args[1].shaped(atom.shape)), bound))
            return bound
        if function.acts_on != "entries":
            return function.lower(first, *others, *atom.data)
        if atom.shape:
            return function.lower(first, *atom.data, axis=1)
        return function.lower(cp.vec(first, order="F") if first.ndim > 1 else first, *atom.data)

    def _total(self, array: Expr) -> Any:
        *others, (last, power) = array.factors()
        if others and power == 1 and len(array.shape) == 1:
            return self(product(others, array.shape)) @ self._atom(last)
        return cp.sum(self(array))

    def _stack(self, atom: Atom) -> Any:
        axis, blocks = int(atom.data[0][0] is None), []
        for block in atom.args:
            shape = list(atom.shape)
            shape[axis] = prod(block.shape) * shape[axis] // prod(atom.shape)
            blocks.append(cp.reshape(self(block), tuple(shape), order="F"))
        return (cp.hstack if axis or len(atom.shape) == 1 else cp.vstack)(blocks)


def is_definite(matrix: Expr) -> bool:
    """Whether data is dense and safely positive definite. Parameters without values are trusted."""
    if any(sp.issparse(symbol.leaf) for symbol in matrix.symbols):
        return False
    value = Lowering({})(matrix).value
    return value is None or matrices.factor(value) is not None


def _inverts_data(atom: Atom) -> bool:
    matrix = atom.args[1].atom if atom.op == "quad" else None
    return matrix is not None and matrix.op == "inverse" and matrix.role == Role.DATA


def _summand(term: Expr) -> Expr:
    """Return the array whose sum is the term, if that shows a square or a denominator."""

    def curved(array: Expr) -> bool:
        return any((a.op == "square" or p < 0) and a.role for a, p in array.factors())

    for whole in (a for a, p in term.factors() if a.op == "total" and a.role and p == 1):
        (array,) = whole.args
        for inner in (a for a in array.atoms if a.op == "matmul" and any(map(curved, a.args))):
            if len(array.shape) == 1:
                matrix, v = inner.args
                down, across = (constant(1, (n,)) for n in matrix.shape)
                spread = [outer(a.expr, across) ** p for a, p in (array / inner.expr).factors()]
                spread += [outer(down, a.expr) ** p for a, p in v.factors()]
                array = prod(spread, start=matrix)
        if curved(array) or any(p < 0 for _, p in array.factors()):
            return term / whole.expr * array
    return term


def _nonnegative(term: Expr) -> Expr:
    return -term if term.sign < 0 else term


def _folded(expr: Any) -> Any:
    return expr if expr.parameters() or not expr.args else cp.Constant(expr.value)


def _sparse(expr: Expr) -> Any:
    """Return a multiple of sparse data or of its transpose, which cvxpy would make dense."""
    atom = (
        (expr / expr.coefficient).atom if len(expr.shape) == 2 and expr and not expr.role else None
    )
    if isinstance(atom, Symbol):
        return float(expr.coefficient) * atom.leaf if sp.issparse(atom.leaf) else None
    if atom is None or atom.op not in {"transpose", "sym"}:
        return None
    inner = _sparse(atom.args[0] * expr.coefficient)
    return None if inner is None else _LINEAR[atom.op](inner, atom.shape)


def _name(matrix: Expr) -> str:
    (symbol,) = matrix.symbols
    transposed = ".T" * (matrix.atoms[0].op == "transpose")
    return f"{matrix.coefficient} * " * (matrix.coefficient != 1) + symbol.name + transposed


def _data(symbol: Symbol) -> Any:
    leaf = symbol.leaf
    if not isinstance(leaf, cp.Expression):
        return cp.Constant(leaf, name=symbol.name or None)
    return leaf if leaf.shape == symbol.shape else cp.reshape(leaf, symbol.shape, order="F")


_LINEAR: dict[str, Callable[..., Any]] = {
    "group": lambda x, _: x,
    "matmul": lambda a, b, _: a @ b,
    "outer": lambda u, v, _: cp.outer(u, v),
    "transpose": lambda x, _: x.T,
    "sym": lambda x, _: (x + x.T) / 2,
    "Diag": lambda x, _: cp.diag(x),
    "diag": lambda x, _: cp.diag(x),
    "reshape": lambda x, shape: cp.reshape(x, shape, order="F"),
}
