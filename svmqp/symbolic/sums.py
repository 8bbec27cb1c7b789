"""Sums over a symbolic number of rows, and inner products of vectors of any dimension.

A vector is a single SymPy symbol here. `normal` uses only the linearity of Σ and the symmetry
and bilinearity of the inner product, so its results hold for every n, d and feature map.
"""

from collections.abc import Iterator
from itertools import permutations, product

import sympy as sp

n = sp.Symbol("n", integer=True, positive=True)
i, j, k = INDICES = sp.symbols("i j k", integer=True, positive=True)


class Vector(sp.Symbol):  # type: ignore[misc]
    """A vector with a name, such as w."""


class _Abstract(sp.Function):  # type: ignore[misc]
    """SymPy would take a function of numbers, such as x₁, for a number itself."""

    is_number = False


class Row(_Abstract):
    """xᵢ, the vector in row i."""


class Feature(_Abstract):
    """φ(xᵢ), a row in the kernel's feature space."""


class KernelValue(_Abstract):
    """K(xᵢ, xⱼ) = φ(xᵢ)·φ(xⱼ)."""


class Dot(_Abstract):
    """The inner product of two vectors."""


Term = tuple[tuple[sp.Symbol, ...], sp.Expr]


def normal(expr: sp.Expr) -> sp.Expr:
    """Expand sums and inner products, name the indices alike, and collect like terms."""
    unused = [index for index in INDICES if index not in expr.free_symbols]
    found = []
    for bound, summand in _terms(expr):
        names = unused[: len(bound)]
        spellings = (
            summand.xreplace(dict(zip(bound, order, strict=True))).replace(Dot, _symmetric)
            for order in permutations(names)
        )
        summand = min(spellings, key=sp.default_sort_key)
        constant, varying = summand.as_independent(*names) if names else (summand, sp.S.One)
        limits = [(name, 1, n) for name in reversed(names)]
        found.append(constant * sp.Sum(varying, *limits) if names else summand)
    return sp.Add(*found)


def with_kernel(expr: sp.Expr) -> sp.Expr:
    """Write each φ(u)·φ(v) as K(u, v)."""
    return expr.replace(
        lambda node: isinstance(node, Dot) and all(isinstance(a, Feature) for a in node.args),
        lambda node: KernelValue(*(feature.args[0] for feature in node.args)),
    )


def _symmetric(*vectors: sp.Expr) -> sp.Expr:
    """Order an inner product as w first, then the rows, then any other point."""
    return Dot(
        *sorted(vectors, key=lambda v: (v.args != () and not v.has(Row), v.has(Row), str(v)))
    )


def _terms(expr: sp.Expr) -> Iterator[Term]:
    """Yield products with the indices that each is summed over, all of them fresh."""
    if expr.is_Add:
        for part in expr.args:
            yield from _terms(part)
    elif isinstance(expr, sp.Sum):
        fresh = {index: sp.Dummy(integer=True, positive=True) for index in expr.variables}
        for bound, summand in _terms(expr.function.xreplace(fresh)):
            yield (*fresh.values(), *bound), summand
    elif expr.is_Mul or isinstance(expr, Dot) or (expr.is_Pow and expr.exp == 2):
        factors = (expr.base, expr.base) if expr.is_Pow else expr.args
        for choice in product(*(list(_terms(factor)) for factor in factors)):
            parts = [part for _, part in choice]
            joined = _inner(*parts) if isinstance(expr, Dot) else sp.Mul(*parts)
            yield tuple(index for bound, _ in choice for index in bound), joined
    elif expr != 0:
        yield (), expr


def _inner(left: sp.Expr, right: sp.Expr) -> sp.Expr:
    """Take the scalars out of an inner product of two scaled vectors."""
    (a, u), (b, v) = (side.as_independent(Vector, Row, Feature) for side in (left, right))
    return a * b * Dot(u, v)
