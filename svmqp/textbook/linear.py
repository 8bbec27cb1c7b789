"""Linear operations in normal form, and their adjoints.

Each operation is multiplied out over sums and has its scalars in front, so equal expressions
mostly look alike and cancel.
"""

from collections.abc import Callable
from math import prod

from svmqp.textbook.algebra import Atom, Expr, Role, Shape, Symbol, added, constant, product

_SYMMETRIC = {"eye", "Diag", "sym", "inverse", "root"}


def eye(n: int) -> Expr:
    """Return the identity matrix."""
    return Atom("eye", (), (n, n), 1).expr


def total(expr: Expr) -> Expr:
    """Return the sum of all entries."""
    return _termwise(_total, expr, ()) if expr.shape else expr


def dot(left: Expr, right: Expr) -> Expr:
    """Return uᵀv, or tr(UᵀV)."""
    return total(left * right)


def trace(matrix: Expr) -> Expr:
    """Return the sum of the diagonal."""
    return dot(eye(matrix.shape[0]), matrix) if matrix.shape else matrix


def row_sums(matrix: Expr) -> Expr:
    """Return M1."""
    return matmul(matrix, constant(1, matrix.shape[1:]))


def transpose(expr: Expr) -> Expr:
    """Return the transpose. A vector is its own."""
    return _termwise(_transpose, expr, expr.shape[::-1]) if len(expr.shape) == 2 else expr


def is_symmetric(expr: Expr) -> bool:
    """Whether this is a matrix that is known to be symmetric."""
    return len(expr.shape) == 2 and transpose(expr) == expr


def sym(matrix: Expr) -> Expr:
    """Return (M + Mᵀ)/2."""
    if not matrix.shape or is_symmetric(matrix):
        return matrix
    return _termwise(_sym, matrix, matrix.shape)


def matmul(left: Expr, right: Expr) -> Expr:
    """Return a matrix times a vector or a matrix."""
    shape = left.shape[:1] + right.shape[1:]
    pairs = ((k * c, _matmul(a, b)) for k, a in left.split() for c, b in right.split())
    return added((k * array for k, array in pairs), shape)


def outer(left: Expr, right: Expr) -> Expr:
    """Return uvᵀ, where either may be a scalar."""
    if not left.shape or not right.shape:
        return left * right
    shape = left.shape + right.shape
    pairs = ((k * c, _outer(a, b)) for k, a in left.split() for c, b in right.split())
    return added((k * array for k, array in pairs), shape)


def diagonal_matrix(vector: Expr) -> Expr:
    """Return the matrix with `vector` on its diagonal."""
    shape = vector.shape * 2
    if not shape:
        return vector
    return _termwise(
        lambda v: eye(shape[0]) if v.uniform else _atom("Diag", shape, v), vector, shape
    )


def diagonal(matrix: Expr) -> Expr:
    """Return the diagonal as a vector."""
    shape = matrix.shape[:1]
    return _termwise(lambda m: _atom("diag", shape, m), matrix, shape) if shape else matrix


def reshape(expr: Expr, shape: Shape) -> Expr:
    """Return the same entries, column by column, in another shape."""

    def one(array: Expr) -> Expr:
        if array.uniform:
            return array.shaped(shape)
        inner = _operands(array, "reshape")
        return reshape(inner[0], shape) if inner else _atom("reshape", shape, array)

    return expr if shape == expr.shape else _termwise(one, expr, shape)


def picked(expr: Expr, selectors: tuple[Symbol | None, ...]) -> Expr:
    """Return a block: along each axis all of it, or what a unit vector or a matrix selects."""
    if not expr.shape:
        return expr
    if len(expr.shape) == 2 and selectors[1] is not None:
        expr = matmul(expr, transpose(selectors[1].expr))
    if (first := selectors[0]) is None:
        return expr
    if len(first.shape) == 2:
        return matmul(first.expr, expr)
    return matmul(transpose(expr), first.expr) if expr.shape[1:] else dot(first.expr, expr)


def adjoint(atom: Atom, weight: Expr) -> list[tuple[Expr, Expr]]:
    """Return arguments and their weights, whose inner products add up to ⟨weight, atom⟩."""
    if atom.op == "stack":
        return [(a, picked(weight, place)) for a, place in zip(atom.args, atom.data, strict=True)]
    first, last = atom.args[0], atom.args[-1]
    if atom.op in {"matmul", "outer"} and first.role < Role.VARIABLE:
        if atom.op == "outer":
            return [(last, matmul(transpose(weight), first))]
        return [(last, matmul(transpose(first), weight))]
    return [(first, _ADJOINTS[atom.op](weight, last))]


def rebuilt(atom: Atom, args: list[Expr]) -> Expr:
    """Return a linear atom with other arguments."""
    if atom.op == "stack":
        return stack(args, atom.data, atom.shape)
    return reshape(args[0], atom.shape) if atom.op == "reshape" else _BUILDERS[atom.op](*args)


def stack(blocks: list[Expr], places: tuple[tuple[Symbol | None, ...], ...], shape: Shape) -> Expr:
    """Return the array from which `picked` takes each block at its place."""
    signs = {block.sign for block in blocks}
    return Atom("stack", tuple(blocks), shape, 0 if len(signs) > 1 else min(signs), places).expr


def _termwise(operation: Callable[[Expr], Expr], expr: Expr, shape: Shape) -> Expr:
    return added((k * operation(array) for k, array in expr.split()), shape)


def _atom(op: str, shape: Shape, *args: Expr) -> Expr:
    return Atom(op, args, shape, prod(arg.sign for arg in args)).expr


def _operands(array: Expr, op: str) -> tuple[Expr, ...]:
    atom = array.atom
    return atom.args if atom is not None and atom.op == op else ()


def _peeled(matrix: Expr) -> tuple[Expr, Expr, Expr] | None:
    """Return u, M and v if the matrix is M∘uvᵀ in a way that says something."""
    pairs = matrix.factors()
    if pairs and not any(atom.op == "outer" for atom, _ in pairs):
        return None
    u, v = constant(1, matrix.shape[:1]), constant(1, matrix.shape[1:])
    for atom, power in pairs:
        if atom.op == "outer":
            u, v = u * atom.args[0] ** power, v * atom.args[1] ** power
    return u, product((pair for pair in pairs if pair[0].op != "outer"), matrix.shape), v


def _total(array: Expr) -> Expr:
    pairs = array.factors()
    if not pairs:
        return constant(prod(array.shape))
    if array.shape[1:] and (peeled := _peeled(array)):
        u, middle, v = peeled
        return total(u) * total(v) if middle.uniform else dot(u, matmul(middle, v))
    if all(a.op == "reshape" and a.args[0].shape == pairs[0][0].args[0].shape for a, _ in pairs):
        return total(prod((a.args[0] ** power for a, power in pairs), start=constant(1)))
    if all(a.op == "eye" for a, _ in pairs):
        return constant(array.shape[0])
    if (inner := _operands(array, "matmul")) and inner[1].uniform:
        return total(inner[0]) * prod(inner[1].shape[1:])
    return _atom("total", (), array)


def _transpose(array: Expr) -> Expr:
    start = constant(1, array.shape[::-1])
    return prod((_transposed(atom) ** power for atom, power in array.factors()), start=start)


def _transposed(atom: Atom) -> Expr:
    if atom.op in _SYMMETRIC or (isinstance(atom, Symbol) and atom.symmetric):
        return atom.expr
    if atom.op == "transpose":
        return atom.args[0]
    if atom.op == "matmul":
        return matmul(transpose(atom.args[1]), transpose(atom.args[0]))
    if atom.op == "outer":
        return outer(atom.args[1], atom.args[0])
    return _atom("transpose", atom.shape[::-1], atom.expr)


def _sym(array: Expr) -> Expr:
    if is_symmetric(array):
        return array
    if array.atom is not None and array.atom.op in {"matmul", "outer"}:
        return (array + transpose(array)) / 2
    return _atom("sym", array.shape, *(_operands(array, "transpose") or (array,)))


def _outer(u: Expr, v: Expr) -> Expr:
    shape = u.shape + v.shape
    return constant(1, shape) if u.uniform and v.uniform else _atom("outer", shape, u, v)


def _matmul(left: Expr, right: Expr) -> Expr:
    for one, other in ((left, right), (right, left)):
        if one.atom is not None and one.atom.op == "eye":
            return other
    if inner := _operands(left, "matmul"):
        return matmul(inner[0], matmul(inner[1], right))
    if not right.shape[1:]:
        if peeled := _peeled(left):
            u, middle, v = peeled
            return u * (dot(v, right) if middle.uniform else matmul(middle, v * right))
        if inner := _operands(left, "Diag"):
            return inner[0] * right
    elif (peeled := _peeled(right)) and peeled[1].uniform:
        return outer(matmul(left, peeled[0]), peeled[2])
    elif (peeled := _peeled(left)) and peeled[1].uniform:
        return outer(peeled[0], matmul(transpose(right), peeled[2]))
    return _atom("matmul", left.shape[:1] + right.shape[1:], left, right)


# The weight of the first argument, given the atom's own weight and its last argument.
_ADJOINTS: dict[str, Callable[[Expr, Expr], Expr]] = {
    "total": lambda w, x: w.shaped(x.shape),
    "transpose": lambda w, _: transpose(w),
    "sym": lambda w, _: sym(w),
    "Diag": lambda w, _: diagonal(w),
    "diag": lambda w, _: diagonal_matrix(w),
    "reshape": lambda w, x: reshape(w, x.shape),
    "outer": matmul,
    "matmul": lambda w, b: matmul(w, transpose(b)) if b.shape[1:] else outer(w, b),
}
_BUILDERS: dict[str, Callable[..., Expr]] = {
    "total": total,
    "transpose": transpose,
    "sym": sym,
    "Diag": diagonal_matrix,
    "diag": diagonal,
    "outer": outer,
    "matmul": matmul,
    "group": lambda inner: inner,
}
LINEAR = {*_ADJOINTS, "stack"}
