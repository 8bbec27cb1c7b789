"""Scalars, vectors and matrices as sums of entrywise products, with exact coefficients.

A scalar factor stands for itself in every entry, so 1 − y∘(Xw + b) has the three terms 1, y∘Xw and
y∘b. No axis has length 1: rows and columns are both vectors.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from fractions import Fraction
from functools import cached_property
from itertools import count
from math import prod
from typing import Any, TypeAlias

Shape: TypeAlias = tuple[int, ...]
Monomial: TypeAlias = "frozenset[tuple[Atom, int]]"
Operand: TypeAlias = "Expr | Fraction | int"

_SERIALS = count()


class UnreachedError(Exception):
    """The rules do not cover something. The message names it, as the object of "do not reach"."""


class Role(IntEnum):
    """What a symbol stands for. An expression has the highest role among its symbols."""

    DATA = 0
    MULTIPLIER = 1
    VARIABLE = 2


class Atom:
    """A factor that is not itself a sum or an entrywise product. `sign` is 0 if unknown."""

    def __init__(
        self, op: str, args: "tuple[Expr, ...]", shape: Shape, sign: int = 0, data: Any = ()
    ) -> None:
        self.op, self.args, self.shape, self.sign, self.data = op, args, shape, sign, data
        self.role: Role = max((arg.role for arg in args), default=Role.DATA)
        self._key: Any = (op, args, shape, data)
        self._hash = hash(self._key)

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Atom) and self._hash == other._hash and self._key == other._key

    @cached_property
    def symbols(self) -> "frozenset[Symbol]":
        """Every symbol inside."""
        return frozenset().union(*(arg.symbols for arg in self.args))

    @cached_property
    def positive(self) -> bool:
        """Whether this is data with every entry above zero."""
        return self.op not in {"eye", "Diag"} and all(arg.positive for arg in self.args)

    @cached_property
    def order(self) -> tuple[Any, ...]:
        """A key that puts data first, and is the same in every run."""
        inner = [[[a.order for a, _ in factors(m)] for m in arg.terms] for arg in self.args]
        return self.role, 1, self.op, inner, str(self.data)

    @cached_property
    def expr(self) -> "Expr":
        """The atom as an expression."""
        return Expr({frozenset({(self, 1)}): Fraction(1)}, self.shape)


class Symbol(Atom):
    """A variable, a multiplier or a piece of data.

    `name` is empty until one is chosen from `letters`. `leaf` is what it stands for in cvxpy,
    `note` says what it is if its name does not, and `picks` lists the entries that it selects.
    """

    def __init__(
        self, role: Role, shape: Shape, letters: str = "", *, sign: int = 0, symmetric: bool = False
    ) -> None:
        self.serial = next(_SERIALS)
        super().__init__("symbol", (), shape, sign, self.serial)
        self.role, self.letters, self.symmetric = role, letters, symmetric
        self.name = self.note = ""
        self.leaf: Any = None
        self.positive = False
        self.picks: Any = None
        self.symbols = frozenset({self})
        self.order = (role, 0, self.serial)


class Expr:
    """A sum of monomials, each a set of atoms with whole powers. Terms keep their order."""

    def __init__(self, terms: "dict[Monomial, Fraction]", shape: Shape) -> None:
        self.terms, self.shape = terms, shape

    @cached_property
    def _hash(self) -> int:
        return hash(frozenset(self.terms))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Expr) and (self.shape, self.terms) == (other.shape, other.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Operand) -> "Expr":
        return added([self, lifted(other)])

    __radd__ = __add__

    def __neg__(self) -> "Expr":
        return Expr({m: -k for m, k in self.terms.items()}, self.shape)

    def __sub__(self, other: Operand) -> "Expr":
        return self + -other

    def __rsub__(self, other: Operand) -> "Expr":
        return other + -self

    def __mul__(self, other: Operand) -> "Expr":
        right = lifted(other)
        pairs = (
            (_joined(m, n), k * c) for m, k in self.terms.items() for n, c in right.terms.items()
        )
        return _collected(pairs, self.shape or right.shape)

    __rmul__ = __mul__

    def __truediv__(self, other: Operand) -> "Expr":
        return self * lifted(other) ** -1

    def __pow__(self, power: int) -> "Expr":
        if not self:
            raise UnreachedError("a division by zero")
        ((monomial, k),) = grouped(self).terms.items()
        return Expr({frozenset((a, p * power) for a, p in monomial): k**power}, self.shape)

    @cached_property
    def atoms(self) -> tuple[Atom, ...]:
        """The factors of all terms, each once."""
        return tuple(dict.fromkeys(a for m in self.terms for a, _ in factors(m)))

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Every symbol inside."""
        return frozenset().union(*(a.symbols for m in self.terms for a, _ in m))

    @cached_property
    def role(self) -> Role:
        """The highest role among the symbols."""
        return max((a.role for m in self.terms for a, _ in m), default=Role.DATA)

    @cached_property
    def sign(self) -> int:
        """1 if no entry can be negative, −1 if none can be positive, and otherwise 0."""
        signs = {
            (1 if k > 0 else -1) * prod(a.sign if p % 2 else 1 for a, p in m)
            for m, k in self.terms.items()
        }
        return 0 if len(signs) > 1 else next(iter(signs), 1)

    @property
    def positive(self) -> bool:
        """Whether this is data with every entry above zero."""
        return bool(self) and self.sign == 1 and all(atom.positive for atom in self.atoms)

    @property
    def number(self) -> Fraction | None:
        """The number in every entry, if there is one."""
        return None if any(self.terms) else self.terms.get(frozenset(), Fraction(0))

    @property
    def atom(self) -> Atom | None:
        """The atom that this is, if it is one."""
        single = len(self.terms) == 1 and len(self.atoms) == 1
        return self.atoms[0] if single and self.atoms[0].expr == self else None

    @property
    def uniform(self) -> bool:
        """Whether all entries are one scalar."""
        return not any(a.shape for m in self.terms for a, _ in m)

    def shaped(self, shape: Shape) -> "Expr":
        """Return a scalar in every entry of `shape`, or a uniform array's scalar."""
        return self if shape == self.shape else Expr(self.terms, shape)

    def summands(self) -> "list[Expr]":
        """Return the terms."""
        return [Expr({m: k}, self.shape) for m, k in self.terms.items()]

    def only(self, role: Role) -> "Expr":
        """Return the terms that have exactly this role."""
        return added([term for term in self.summands() if term.role == role], self.shape)

    def split(self) -> "Iterator[tuple[Expr, Expr]]":
        """Yield each term as a scalar times an array that holds no scalar factor."""
        for monomial, k in self.terms.items():
            arrays = frozenset(pair for pair in monomial if pair[0].shape)
            yield Expr({monomial - arrays: k}, ()), Expr({arrays: Fraction(1)}, self.shape)

    def factors(self) -> list[tuple[Atom, int]]:
        """Return the atoms and powers of an expression of one term."""
        (monomial,) = self.terms
        return factors(monomial)

    @property
    def coefficient(self) -> Fraction:
        """The number in front of the first term."""
        return next(iter(self.terms.values()), Fraction(0))


def factors(monomial: Monomial) -> list[tuple[Atom, int]]:
    """Return a monomial's atoms and powers: scalars first, and among like shapes data first."""
    if len(monomial) < 2:
        return list(monomial)
    return sorted(monomial, key=lambda pair: (len(pair[0].shape), pair[0].order))


def constant(value: Fraction | int, shape: Shape = ()) -> Expr:
    """Return an array with `value` in every entry."""
    return Expr({frozenset(): Fraction(value)} if value else {}, shape)


def lifted(value: Operand) -> Expr:
    """Return a number as an expression."""
    return value if isinstance(value, Expr) else constant(value)


def added(parts: Iterable[Expr], shape: Shape = ()) -> Expr:
    """Return the sum, which has `shape` if no part has one."""
    parts = list(parts)
    shape = next((part.shape for part in parts if part.shape), shape)
    return _collected((pair for part in parts for pair in part.terms.items()), shape)


def product(pairs: Iterable[tuple[Atom, int]], shape: Shape) -> Expr:
    """Return the entrywise product of distinct atoms, each to its power."""
    return Expr({frozenset(pairs): Fraction(1)}, shape)


def grouped(expr: Expr) -> Expr:
    """Return a sum in brackets, which products do not open."""
    if len(expr.terms) < 2:
        return expr
    inner = expr.shaped(()) if expr.uniform else expr
    return Atom("group", (inner,), inner.shape, inner.sign).expr.shaped(expr.shape)


def inside(expr: Expr) -> Iterator[Atom]:
    """Yield every atom at any depth, outer ones first."""
    for atom in expr.atoms:
        yield atom
        for arg in atom.args:
            yield from inside(arg)


def linear_in(expr: Expr, symbol: Symbol) -> tuple[Fraction, Expr] | None:
    """Return k and r if `expr` is k·symbol + r for a number k ≠ 0 and an r without the symbol."""
    k = expr.terms.get(next(iter(symbol.expr.terms)))
    if k is None:
        return None
    rest = expr - symbol.expr * k
    return None if symbol in rest.symbols else (k, rest)


def in_order(symbols: Iterable[Symbol]) -> list[Symbol]:
    """Return symbols in the order in which they were made."""
    return sorted(symbols, key=lambda symbol: symbol.serial)


def _joined(left: Monomial, right: Monomial) -> Monomial:
    if not left or not right:
        return left or right
    powers = dict(left)
    for atom, power in right:
        powers[atom] = powers.get(atom, 0) + power
    return frozenset(pair for pair in powers.items() if pair[1])


def _collected(pairs: Iterable[tuple[Monomial, Fraction]], shape: Shape) -> Expr:
    terms: dict[Monomial, Fraction] = {}
    for monomial, k in pairs:
        terms[monomial] = terms[monomial] + k if monomial in terms else k
    return Expr({m: k for m, k in terms.items() if k}, shape)
