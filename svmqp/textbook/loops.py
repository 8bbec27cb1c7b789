"""Constraints and terms that a loop made, put back into one vector or matrix expression."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.atoms.elementwise.elementwise import Elementwise

from svmqp.textbook.algebra import UnreachedError

# Fewer look-alikes than this read better one by one.
SHORTEST_LOOP = 6

_INDEXING = {"index", "special_index"}
_ENTRYWISE = {"AddExpression", "NegExpression", "multiply", "DivExpression"}
_ENTRYWISE |= {"Inequality", "Equality", "NonNeg", "Zero"}
_BY_ROW = {"Sum", "norm1", "norm_inf", "max", "min", "log_sum_exp"}


def places(nodes: Sequence[Any]) -> list[Any]:
    """Return which entries of one array some indexing nodes take, counted column by column."""
    base = nodes[0].args[0]
    numbered = np.arange(base.size).reshape(base.shape, order="F")
    return [np.asarray(node.numeric([numbered]), dtype=int) for node in nodes]


def gathered(nodes: Sequence[Any]) -> list[tuple[Any, list[int]]]:
    """Return each node with its place, or for a loop one node with a row for each of its places."""
    if len(nodes) < SHORTEST_LOOP:
        return [(node, [place]) for place, node in enumerate(nodes)]
    alike = defaultdict(list)
    for place, node in enumerate(nodes):
        alike[_outline(node), getattr(node, "label", None)].append(place)
    found = []
    for members in alike.values():
        joined = _joined([nodes[place] for place in members])
        found += [(nodes[k], [k]) for k in members] if joined is None else [(joined, members)]
    return sorted(found, key=lambda pair: pair[1][0])


def with_sums(node: Any) -> Any:
    """Return the tree with each long sum of look-alike terms as the sum of one array."""
    args = [with_sums(arg) if isinstance(arg, cp.atoms.atom.Atom) else arg for arg in node.args]
    if type(node).__name__ == "AddExpression" and len(parts := gathered(args)) < len(args):
        return sum(cp.sum(part, axis=0) if rows[1:] else part for part, rows in parts)
    same = all(new is old for new, old in zip(args, node.args, strict=True))
    return node if same else node.copy(args)


def _outline(node: Any) -> Any:
    """Return all of a tree but its constants' values and its indices."""
    kind = type(node).__name__
    if isinstance(node, cp.Constant):
        return kind, node.shape
    if not isinstance(node, cp.atoms.atom.Atom | cp.Constraint):
        return id(node)
    plain = kind in _INDEXING or isinstance(node, cp.Constraint) or not node.get_data()
    data = "" if plain else repr([getattr(item, "value", item) for item in node.get_data()])
    return kind, node.shape, data, *map(_outline, node.args)


def _joined(nodes: list[Any]) -> Any:
    try:
        return _rows(nodes) if len(nodes) >= SHORTEST_LOOP else None
    except UnreachedError:
        return None


def _rows(nodes: list[Any]) -> Any:
    """Return the nodes as the rows of one, or None if they are all the same."""
    first = nodes[0]
    kind = type(first).__name__
    if all(node is first for node in nodes):
        return None
    if isinstance(first, cp.Constant):
        return _constants(nodes)
    if kind == "Sum" and len(first.args[0].shape) == 2 and not first.shape:
        return _inner_products([node.args[0] for node in nodes])
    args = [_rows(list(column)) for column in zip(*(node.args for node in nodes), strict=True)]
    varies = any(arg is not None for arg in args)
    if kind in _INDEXING and not varies:
        taken = np.array(places(nodes))
        if np.all(taken == taken[0]):
            return None
        if taken.ndim <= 2:
            return first.args[0][np.unravel_index(taken, first.args[0].shape, order="F")]
    elif not varies:
        return None
    if len(first.shape) > 1:
        raise UnreachedError
    return _applied(first, args, (len(nodes), *first.shape))


def _constants(nodes: list[Any]) -> Any:
    if any(sp.issparse(node.value) for node in nodes):
        raise UnreachedError
    values = np.array([node.value for node in nodes])
    if np.all(values == values[0]):
        return None
    if values.ndim > 2:
        raise UnreachedError
    return cp.Constant(values)


def _inner_products(products: list[Any]) -> Any:
    """Return the traces tr(AₖX) as a matrix times vec X."""
    first = products[0]
    if type(first).__name__ == "multiply" and isinstance(first.args[0], cp.Constant):
        matrices, others = zip(*(product.args for product in products), strict=True)
        if matrices[0].shape == first.shape == others[0].shape and _rows(list(others)) is None:
            rows = [sp.coo_array(A.value).reshape((1, A.size), order="F") for A in matrices]
            return sp.vstack(rows, format="csr") @ cp.vec(others[0], order="F")
    if _rows(products) is not None:
        raise UnreachedError
    return None


def _applied(node: Any, args: list[Any], shape: tuple[int, ...]) -> Any:
    """Apply a node's operation to each row of those arguments that have rows."""
    kind, rows = type(node).__name__, args[0]
    if kind in _ENTRYWISE or isinstance(node, Elementwise):
        pairs = zip(args, node.args, strict=True)
        full = [old if new is None else _filled(new, shape) for new, old in pairs]
        return node.copy([cp.broadcast_to(arg, shape) for arg in full])
    if kind == "MulExpression":
        if args[0] is not None and args[1] is not None:
            return cp.sum(cp.multiply(*args), axis=1)
        return args[1] @ node.args[0].T if rows is None else rows @ node.args[1]
    if kind == "Promote":
        return cp.broadcast_to(_filled(rows, shape), shape)
    if kind == "reshape":
        return cp.reshape(rows, shape, order="C")
    if rows is not None and len(shape) == 1 and all(arg is None for arg in args[1:]):
        rows = _filled(rows, (*shape, 1))
        if kind in _BY_ROW:
            return type(node)(rows, axis=1)
        if kind == "quad_over_lin":
            return cp.sum(cp.square(rows), axis=1) / node.args[1]
        if kind.startswith("Pnorm") and node.original_p == 2:
            return cp.norm(rows, 2, axis=1)
    raise UnreachedError


def _filled(rows: Any, shape: tuple[int, ...]) -> Any:
    """Return a scalar for each row as a column, if the rows of `shape` are vectors."""
    return cp.reshape(rows, (shape[0], 1), order="F") if rows.ndim < len(shape) else rows
