"""The symbols for a problem's variables, parameters and constants. Equal data gets one symbol."""

import re
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from svmqp.textbook.algebra import Expr, Role, Shape, Symbol, UnreachedError, constant
from svmqp.textbook.linear import eye, transpose

# Solvers and QP files write "no bound" as 1e20, which arithmetic on it may leave a little smaller.
HUGE = 0.99e20
# A float that is exactly the nearest to a fraction with such a denominator is read as it.
DENOMINATOR = 10_000
# Data is recognised as a multiple of other data up to this numerator and denominator.
SIMPLEST = 100
# Candidate names, by the number of axes.
VARIABLE_LETTERS = ("x t s r", "x u v w", "X Y U V")
DATA_LETTERS = ("k r t", "b d h a f q r", "A B G H F M N")
_UNREAD = ("complex", "imag", "hermitian", "diag", "sparsity")


def squeezed(shape: Shape) -> Shape:
    """Return a shape without its axes of length 1."""
    if len(shape) > 2 or 0 in shape:
        raise UnreachedError("an empty array" if 0 in shape else "arrays with more than two axes")
    return tuple(int(n) for n in shape if n != 1)


def fraction(value: float) -> Fraction:
    """Return the fraction that a float was most likely typed as.

    >>> fraction(0.1), fraction(1 / 3)
    (Fraction(1, 10), Fraction(1, 3))
    """
    short = Fraction(value).limit_denominator(DENOMINATOR)
    return short if float(short) == value else Fraction(repr(float(value)))


class Leaves:
    """Makes the symbols of one problem, and remembers them."""

    def __init__(self) -> None:
        self.known: dict[int, Symbol] = {}
        self._data: dict[Any, list[Symbol]] = {}
        self._selectors: dict[Any, Symbol] = {}

    def leaf(self, leaf: Any) -> Expr:
        """Return a variable or a parameter."""
        if leaf.id not in self.known:
            for attribute in _UNREAD:
                if leaf.attributes[attribute]:
                    raise UnreachedError(f"the attribute {attribute} of {leaf.name()}")
            self.known[leaf.id] = self._symbol(leaf)
        return self.known[leaf.id].expr

    def array(self, value: Any, letters: str = "", name: str = "", note: str = "") -> Expr:
        """Return a constant. One that has no name and only one value is that number."""
        shape = squeezed(np.shape(value))
        if len(shape) < 2:
            value = np.reshape(value.toarray() if sp.issparse(value) else value, shape)
        low, high = _range(value)
        if not name and low == high:
            return constant(fraction(low), shape)
        if not name and low * high == 0 and _is_scaled_identity(value):
            return eye(shape[0]) * fraction(low + high)
        size = max(-low, high)
        outline = name, round(min(abs(low), abs(high)) / (size or 1), 9), tuple(sorted(shape))
        alike = self._data.setdefault(outline, [])
        for symbol in alike:
            if (multiple := _as_multiple(value, size, symbol)) is not None:
                return multiple
        if len(shape) == 1 and (low, high) == (-1, 1) and np.all(value * value == 1):
            letters = "y " + letters
        symbol = Symbol(Role.DATA, shape, f"{letters} {DATA_LETTERS[len(shape)]}")
        symbol.sign, symbol.positive = (1 if low >= 0 else -1 if high <= 0 else 0), low > 0
        symbol.symmetric = len(shape) == 2 and _equal(value, value.T)
        symbol.name, symbol.note, symbol.leaf = name, note, value
        alike.append(symbol)
        return symbol.expr

    def opaque(self, node: Any) -> Expr:
        """Return one symbol for an expression that holds parameters and no variable."""
        symbol = self._symbol(node)
        symbol.note = f"is cvxpy's {type(node).__name__} of some parameters"
        return symbol.expr

    def selector(self, length: int, places: Any) -> Symbol | None:
        """Return the unit vector or the matrix that takes `places`, or None if that is all."""
        places = np.ravel(places).astype(int)
        if np.array_equal(places, np.arange(length)):
            return None
        key = length, places.tobytes()
        if key not in self._selectors:
            matrix = sp.eye_array(length, format="csr")[places]
            symbol = Symbol(Role.DATA, squeezed(matrix.shape), sign=1)
            symbol.leaf = matrix if len(symbol.shape) == 2 else matrix.toarray().ravel()
            symbol.picks = places
            self._selectors[key] = symbol
        return self._selectors[key]

    def _symbol(self, node: Any) -> Symbol:
        shape = squeezed(node.shape)
        if isinstance(node, cp.Variable):
            symbol = Symbol(Role.VARIABLE, shape, VARIABLE_LETTERS[len(shape)])
        else:
            symbol = Symbol(Role.DATA, shape, DATA_LETTERS[len(shape)])
            symbol.sign = 1 if node.is_nonneg() else -1 if node.is_nonpos() else 0
            least = 1 if node.value is None else _range(node.value)[0]
            symbol.positive = symbol.sign == 1 and least > 0
        symbol.symmetric = len(shape) == 2 and node.is_symmetric()
        symbol.leaf = node
        if not node.args and not re.fullmatch(rf"(var|param){node.id}", node.name()):
            symbol.name = node.name()
        return symbol


def _range(value: Any) -> tuple[float, float]:
    if np.iscomplexobj(value):
        raise UnreachedError("complex numbers")
    value = value if sp.issparse(value) else np.asarray(value)
    low, high = float(value.min()), float(value.max())
    if not -HUGE < low <= high < HUGE:
        raise UnreachedError("infinite bounds")
    return low, high


def _as_multiple(value: Any, size: float, symbol: Symbol) -> Expr | None:
    """Return data as a simple multiple of a symbol or of its transpose, as in −X or 2 * X.T."""
    other = symbol.leaf
    ratio = fraction(size / abs(other).max()) if size else Fraction(1)
    for k in (ratio, -ratio) if max(ratio.numerator, ratio.denominator) <= SIMPLEST else ():
        if _equal(value, scaled := other if k == 1 else float(k) * other):
            return symbol.expr * k
        if _equal(value.T, scaled):
            return transpose(symbol.expr) * k
    return None


def _equal(left: Any, right: Any) -> bool:
    if left.shape != right.shape or sp.issparse(left) != sp.issparse(right):
        return False
    return not (left != right).nnz if sp.issparse(left) else np.array_equal(left, right)


def _is_scaled_identity(value: Any) -> bool:
    if value.ndim != 2 or value.shape[0] != value.shape[1]:
        return False
    diagonal = value.diagonal()
    return bool(diagonal.min() == diagonal.max() != 0 and (value != 0).sum() == len(diagonal))
