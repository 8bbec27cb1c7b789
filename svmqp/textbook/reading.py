"""From a cvxpy expression to the algebra."""

import re
from collections.abc import Callable
from math import inf
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom

from svmqp.textbook import affine, linear
from svmqp.textbook.algebra import Expr, Role, UnreachedError, constant, inside
from svmqp.textbook.conjugates import power
from svmqp.textbook.functions import apply, norm, summed
from svmqp.textbook.leaves import Leaves, fraction, squeezed
from svmqp.textbook.table import TABLE


class Reader:
    """Reads the expressions of one problem. `entries` replaces nodes, by their `id`."""

    def __init__(self, entries: dict[int, Expr] | None = None) -> None:
        self.leaves = Leaves()
        self._read = {key: (None, value) for key, value in (entries or {}).items()}

    def __call__(self, node: Any, letters: str = "") -> Expr:
        """Return the node. If it is a constant without a name, `letters` suggests some."""
        if isinstance(node, cp.Constant):
            name = node.name()  # Its value, unless the user gave it one.
            return self.leaves.array(node.value, letters, name if name.isidentifier() else "")
        if id(node) not in self._read:  # Keeping the node keeps its id its own.
            self._read[id(node)] = node, self._new(node)
        return self._read[id(node)][1]

    def spread(self, node: Any, shape: tuple[int, ...]) -> Expr:
        """Return the node, broadcast to `shape` as NumPy would."""
        expr, target = self(node), squeezed(shape)
        if not expr.shape or expr.shape == target:
            return expr.shaped(target)
        if node.shape[-1] == 1:
            return linear.outer(expr, constant(1, target[1:]))
        return linear.outer(constant(1, target[:1]), expr)

    def operands(self, node: Any) -> list[Expr]:
        """Return the arguments of an entrywise atom, each in the atom's shape."""
        return [self.spread(arg, node.shape) for arg in node.args]

    def _new(self, node: Any) -> Expr:
        if isinstance(node, cp.Variable | cp.Parameter):
            return self.leaves.leaf(node)
        squeezed(node.shape)
        try:
            return _rule(node)(self, node)
        except UnreachedError:
            if node.variables() or node.is_complex():
                raise
            return self.leaves.opaque(node) if node.parameters() else self.leaves.array(node.value)


def _rule(node: Any) -> Callable[[Reader, Any], Expr]:
    kind = type(node).__name__.removesuffix("Approx")
    if kind in _RULES:
        return _RULES[kind]
    for name, function in TABLE.items():
        if type(node) is function.source:
            return lambda read, node: _from_table(read, node, name)
    if isinstance(node, AffAtom) and node.is_atom_affine():
        return affine.read_as_matrix
    spelled = re.sub("(?<=.)(?=[A-Z])", "_", kind.removesuffix("Atom")).lower()
    raise UnreachedError(f"the atom {spelled}")


def _from_table(read: Reader, node: Any, name: str) -> Expr:
    function = TABLE[name]
    data = function.data(node)
    if function.acts_on == "entry":
        return apply(name, *read.operands(node), *map(read, node.get_data() or ()), data=data)
    if function.acts_on == "entries":
        return _reduced(read, node, lambda x, rows: apply(name, x, data=data, rows=rows))
    matrix = read(node.args[0])
    if len(matrix.shape) < 2 or (
        function.acts_on == "symmetric" and not linear.is_symmetric(matrix)
    ):
        raise UnreachedError(f"{name} of what is not known to be a symmetric matrix")
    return apply(name, matrix, data=data)


def _reduced(
    read: Reader,
    node: Any,
    reduce: Callable[[Expr, bool], Expr],
    single: Callable[[Expr], Expr] = lambda x: x,
) -> Expr:
    """Apply `reduce` to all entries or to each row, or `single` if each has one entry."""
    arg = node.args[0]
    if node.size == arg.size:
        return single(read(arg))
    if node.size == 1:
        while type(arg).__name__ == "reshape":
            arg = arg.args[0]
        return reduce(read(arg), False)
    by_columns = int(np.ravel(node.axis)[0]) % 2 == 0
    return reduce(linear.transpose(read(arg)) if by_columns else read(arg), True)


def _scaled(left: Expr, right: Expr, result: Expr) -> Expr:
    """Refuse a product that loses a function's domain, or is not linear in the variables."""
    if left.role == right.role == Role.VARIABLE:
        raise UnreachedError("a product of variables")
    lost = () if result else (*inside(left), *inside(right))
    if any(atom.op in TABLE and TABLE[atom.op].domain for atom in lost):
        raise UnreachedError("an atom with a domain and a weight of zero")
    return result


def _multiply(read: Reader, node: Any) -> Expr:
    left, right = read.operands(node)
    return _scaled(left, right, left * right)


def _matmul(read: Reader, node: Any) -> Expr:
    first, second = node.args
    right, left = (read(arg, "c a" if node.size == 1 else "") for arg in (second, first))
    if not first.shape or not second.shape or first.shape[-1] == 1:
        result = linear.outer(left, right)
    elif len(left.shape) == 2:
        result = linear.matmul(left, right)
    elif len(right.shape) == 2:
        result = linear.matmul(linear.transpose(right), left)
    else:
        result = linear.dot(left, right)
    return _scaled(left, right, result)


def _power(read: Reader, node: Any) -> Expr:
    if node.p.parameters():
        raise UnreachedError("a power whose exponent is a parameter")
    p, base = fraction(float(node.p.value)), read(node.args[0])
    if p == 2 and (atom := base.atom) is not None and (atom.op, atom.data) == ("norm", (2,)):
        return summed(apply("square", atom.args[0]), rows=bool(atom.shape)).shaped(base.shape)
    if base.role == Role.DATA and p.denominator == 1 and base and p:
        return base ** int(p)
    return (
        apply("even_power", base, data=(p,)) if p > 2 and not _has_domain(node) else power(base, p)
    )


def _has_domain(node: Any) -> bool:
    return bool(node.copy([cp.Variable()]).domain)


def _sum_squares(read: Reader, node: Any) -> Expr:
    if not node.args[1].is_constant():
        raise UnreachedError("quad_over_lin with a variable below the line")
    squares = _reduced(
        read,
        node,
        lambda x, rows: summed(apply("square", x), rows=rows),
        lambda x: apply("square", x),
    )
    below: Expr = read(node.args[1])
    return squares / below


def _quad_form(read: Reader, node: Any) -> Expr:
    x, given = read(node.args[0]), node.args[1]
    if given.variables():
        return linear.dot(linear.outer(x, x), read(given))
    bare = given.args[0] if type(given).__name__.endswith("_wrap") else given
    matrix = linear.sym(read(bare, "P Q"))
    if not x.shape or (matrix.atoms and matrix.atoms[-1].op == "eye" and len(matrix.terms) == 1):
        return linear.trace(matrix) / int(node.args[0].size) * linear.total(apply("square", x))
    negative = given.is_nsd() if given.parameters() else given.value.diagonal().sum() < 0
    side = -1 if negative else 1
    return side * apply("quad", x, side * matrix) if matrix else constant(0)


def _norm(read: Reader, node: Any, p: Any) -> Expr:
    if p < 1:
        raise UnreachedError("pnorm with p below 1")
    return _reduced(read, node, lambda x, rows: norm(x, p, rows=rows), lambda x: apply("abs", x))


def _maximum(parts: list[Expr]) -> Expr:
    floor, other = sorted(parts, key=lambda part: part.role)[:2]
    if len(parts) == 2 and floor.role == Role.DATA:
        return floor + apply("pos", other - floor)
    return apply("maximum", *parts)


def _relative_entropy(read: Reader, node: Any) -> Expr:
    x, y = read.operands(node)
    if y.role == Role.DATA:
        return apply("rel_entr", x, y)
    if x.role == Role.DATA and x.positive:
        return apply("xlogx", x) - x * apply("log", y)
    raise UnreachedError(f"{type(node).__name__} of two variables")


def _same(read: Reader, node: Any) -> Expr:
    return read.spread(node.args[0], node.shape)


_RULES: dict[str, Callable[[Reader, Any], Expr]] = {
    **dict.fromkeys(("Promote", "broadcast_to", "conj", "real"), _same),
    **dict.fromkeys(("psd_wrap", "nsd_wrap", "nonneg_wrap", "nonpos_wrap"), _same),
    "AddExpression": affine.read_add,
    "NegExpression": lambda read, node: -read(node.args[0]),
    "multiply": _multiply,
    "MulExpression": _matmul,
    "DivExpression": lambda read, node: read.operands(node)[0] / read.operands(node)[1],
    "Sum": lambda read, node: _reduced(read, node, lambda x, rows: summed(x, rows=rows)),
    "Trace": lambda read, node: linear.trace(read(node.args[0])),
    "transpose": affine.read_transpose,
    "reshape": affine.read_reshape,
    "index": affine.read_index,
    "special_index": affine.read_index,
    "Hstack": lambda read, node: affine.read_stack(read, node, 1),
    "Vstack": lambda read, node: affine.read_stack(read, node, 0),
    "diag_vec": affine.read_diagonal(linear.diagonal_matrix),
    "diag_mat": affine.read_diagonal(linear.diagonal),
    "Power": _power,
    "quad_over_lin": _sum_squares,
    "QuadForm": _quad_form,
    "norm1": lambda read, node: _norm(read, node, 1),
    "norm_inf": lambda read, node: _norm(read, node, inf),
    "Pnorm": lambda read, node: _norm(read, node, fraction(float(node.original_p))),
    "maximum": lambda read, node: _maximum(read.operands(node)),
    "minimum": lambda read, node: -_maximum([-part for part in read.operands(node)]),
    "min": lambda read, node: _reduced(read, node, lambda x, rows: -apply("max", -x, rows=rows)),
    "log1p": lambda read, node: apply("log", 1 + read(node.args[0])),
    "entr": lambda read, node: -apply("xlogx", read(node.args[0])),
    "rel_entr": _relative_entropy,
    "kl_div": lambda read, node: (
        _relative_entropy(read, node) - read.operands(node)[0] + read.operands(node)[1]
    ),
}
