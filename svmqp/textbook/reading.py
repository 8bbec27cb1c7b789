"""From a cvxpy expression to the algebra."""

import re
from collections.abc import Callable
from fractions import Fraction
from itertools import accumulate
from math import inf
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.affine.affine_atom import AffAtom

from svmqp.textbook import linear
from svmqp.textbook.algebra import Expr, Role, UnreachedError, added, constant, inside
from svmqp.textbook.conjugates import power
from svmqp.textbook.functions import apply, norm, summed
from svmqp.textbook.leaves import Leaves, fraction, squeezed
from svmqp.textbook.loops import places
from svmqp.textbook.table import TABLE

# An affine atom without a rule becomes a matrix, which may be dense, of up to this many entries.
LARGEST_MATRIX = 10**6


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
        return _as_matrix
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


def _add(read: Reader, node: Any) -> Expr:
    if (base := _differenced(node)) is None:
        return added(read.operands(node))
    n = base.size
    matrix = sp.eye_array(n - 1, n, k=1, format="csr") - sp.eye_array(n - 1, n, format="csr")
    note = "takes the differences of neighbouring entries"
    return linear.matmul(read.leaves.array(matrix, "D E", note=note), read(base))


def _differenced(node: Any) -> Any:
    """Return x if the node is x[1:] − x[:-1], as `diff` and `tv` write it."""
    if [type(arg).__name__ for arg in node.args] != ["index", "NegExpression"] or node.size < 2:
        return None
    later, earlier = node.args[0], node.args[1].args[0]
    base = later.args[0]
    if type(earlier) is not type(later) or earlier.args[0] is not base or base.ndim != 1:
        return None
    found = places([later, earlier])
    wanted = [np.arange(1, base.size), np.arange(base.size - 1)]
    return base if all(map(np.array_equal, found, wanted)) else None


def _index(read: Reader, node: Any) -> Expr:
    base, shape = read(node.args[0]), squeezed(node.shape)
    taken, select = places([node])[0].reshape(shape), read.leaves.selector
    if not base.shape:
        return base.shaped(shape)
    if len(base.shape) == 2:
        columns, rows = np.divmod(taken.reshape(len(taken) if shape else 1, -1), base.shape[0])
        for matrix, down, across in (
            (base, rows, columns),
            (linear.transpose(base), columns, rows),
        ):
            if np.all(down == down[:, :1]) and np.all(across == across[:1]):
                pair = select(matrix.shape[0], down[:, 0]), select(matrix.shape[1], across[0])
                return linear.picked(matrix, pair)
    flat = linear.reshape(base, (node.args[0].size,))
    return linear.reshape(linear.picked(flat, (select(flat.shape[0], taken.ravel("F")),)), shape)


def _stack(read: Reader, node: Any, axis: int) -> Expr:
    shape, blocks = squeezed(node.shape), [read(arg) for arg in node.args]
    if len(blocks) == 1:
        return blocks[0]
    if len(shape) == 2 and len(set(blocks)) == 1 and len(blocks) == shape[axis]:
        repeated = linear.outer(constant(1, (len(blocks),)), blocks[0])
        return linear.transpose(repeated) if axis else repeated
    axis = axis if len(shape) == 2 else 0
    lengths = [arg.size * shape[axis] // node.size for arg in node.args]
    selectors = [
        read.leaves.selector(shape[axis], np.arange(stop - length, stop))
        for length, stop in zip(lengths, accumulate(lengths), strict=True)
    ]
    return linear.stack(blocks, tuple((None, s) if axis else (s, None) for s in selectors), shape)


def _reshape(read: Reader, node: Any) -> Expr:
    expr, shape = read(node.args[0]), squeezed(node.shape)
    if node.order == "F":
        return linear.reshape(expr, shape)
    return linear.transpose(linear.reshape(linear.transpose(expr), shape[::-1]))


def _transpose(read: Reader, node: Any) -> Expr:
    kept = node.axes is not None and [axis % 2 for axis in node.axes] == [0, 1]
    return read(node.args[0]) if kept else linear.transpose(read(node.args[0]))


def _diagonal(operation: Callable[[Expr], Expr]) -> Callable[[Reader, Any], Expr]:
    return lambda read, node: _as_matrix(read, node) if node.k else operation(read(node.args[0]))


def _as_matrix(read: Reader, node: Any) -> Expr:
    """Write any other affine atom as a matrix, which cvxpy's own gradient supplies."""
    kind = type(node).__name__
    if not node.variables() or any(arg.parameters() and arg.is_constant() for arg in node.args):
        raise UnreachedError(f"the atom {kind} with a parameter")
    if node.size * max(arg.size for arg in node.args) > LARGEST_MATRIX:
        raise UnreachedError(f"the atom {kind} at this size")
    stand_ins = [
        arg if arg.is_constant() else cp.Variable(arg.shape, value=np.zeros(arg.shape))
        for arg in node.args
    ]
    copy, flat = node.copy(stand_ins), squeezed((node.size,))
    gradients, parts = copy.grad, [read.leaves.array(np.ravel(copy.value, order="F"))]
    for arg, stand_in in zip(node.args, stand_ins, strict=True):
        if stand_in is not arg:
            matrix = sp.csr_array(gradients[stand_in].reshape(arg.size, node.size)).T
            left = read.leaves.array(matrix, "T", note=f"is the matrix of cvxpy's {kind}")
            right = linear.reshape(read(arg), squeezed((arg.size,)))
            both = linear.matmul if flat else linear.dot
            parts.append(both(left, right) if right.shape else left * right)
    return linear.reshape(added(parts, flat), squeezed(node.shape))


def _power(read: Reader, node: Any) -> Expr:
    if node.p.parameters():
        raise UnreachedError("a power whose exponent is a parameter")
    p, base = fraction(float(node.p_used)), read(node.args[0])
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
    "AddExpression": _add,
    "NegExpression": lambda read, node: -read(node.args[0]),
    "multiply": _multiply,
    "MulExpression": _matmul,
    "DivExpression": lambda read, node: read.operands(node)[0] / read.operands(node)[1],
    "Sum": lambda read, node: _reduced(read, node, lambda x, rows: summed(x, rows=rows)),
    "Trace": lambda read, node: linear.trace(read(node.args[0])),
    "transpose": _transpose,
    "reshape": _reshape,
    "index": _index,
    "special_index": _index,
    "Hstack": lambda read, node: _stack(read, node, 1),
    "Vstack": lambda read, node: _stack(read, node, 0),
    "diag_vec": _diagonal(linear.diagonal_matrix),
    "diag_mat": _diagonal(linear.diagonal),
    "Power": _power,
    "quad_over_lin": _sum_squares,
    "QuadForm": _quad_form,
    "norm1": lambda read, node: _norm(read, node, 1),
    "norm_inf": lambda read, node: _norm(read, node, inf),
    "Pnorm": lambda read, node: _norm(read, node, Fraction(fraction(float(node.p)))),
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
