"""Reading the affine atoms that add, select and rearrange entries."""

from collections.abc import Callable
from itertools import accumulate
from typing import TYPE_CHECKING, Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.textbook import linear
from svmqp.textbook.algebra import Expr, UnreachedError, added, constant
from svmqp.textbook.leaves import squeezed
from svmqp.textbook.loops import places

if TYPE_CHECKING:
    from svmqp.textbook.reading import Reader

# An affine atom without a rule becomes a matrix, which may be dense, of up to this many entries.
LARGEST_MATRIX = 10**6


def read_add(read: "Reader", node: Any) -> Expr:
    """Read a sum, and x[1:] − x[:-1] as a matrix times x."""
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


def read_index(read: "Reader", node: Any) -> Expr:
    """Read any indexing, as a block if it takes whole rows and columns of one."""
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


def read_stack(read: "Reader", node: Any, axis: int) -> Expr:
    """Read `hstack` (axis 1) or `vstack` (axis 0)."""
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


def read_reshape(read: "Reader", node: Any) -> Expr:
    """Read a reshaping in either order."""
    expr, shape = read(node.args[0]), squeezed(node.shape)
    if node.order == "F":
        return linear.reshape(expr, shape)
    return linear.transpose(linear.reshape(linear.transpose(expr), shape[::-1]))


def read_transpose(read: "Reader", node: Any) -> Expr:
    """Read a transpose."""
    kept = node.axes is not None and [axis % 2 for axis in node.axes] == [0, 1]
    return read(node.args[0]) if kept else linear.transpose(read(node.args[0]))


def read_diagonal(operation: Callable[[Expr], Expr]) -> Callable[["Reader", Any], Expr]:
    """Return the rule for a main diagonal. Any other becomes a matrix."""
    return lambda read, node: (
        read_as_matrix(read, node) if node.k else operation(read(node.args[0]))
    )


def read_as_matrix(read: "Reader", node: Any) -> Expr:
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
