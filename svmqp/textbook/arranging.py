"""Expressions rearranged for a reader: common factors taken out, and entries with an index.

The results are only for showing. They hold brackets, and atoms called "entry".
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from math import prod
from typing import Any

from svmqp.textbook.algebra import (
    Atom,
    Expr,
    Role,
    Symbol,
    added,
    constant,
    grouped,
    inside,
    product,
)
from svmqp.textbook.linear import dot, matmul
from svmqp.textbook.table import TABLE

Way = tuple[Any, Expr, Callable[[Expr], Expr]]


def arranged(expr: Expr) -> list[Expr]:
    """Return the terms with common factors taken out, and one with a plus sign first."""
    terms = expr.summands()
    ways: dict[Any, list[tuple[int, Way]]] = defaultdict(list)
    for place, term in enumerate(terms):
        for way in _ways(term):
            ways[way[0]].append((place, way))
    left = dict(enumerate(terms))
    for members in ways.values():
        if len(members) > 1 and all(left.get(place) is terms[place] for place, _ in members):
            inner = added(way[1] for _, way in members)
            left = {k: term for k, term in left.items() if k not in dict(members[1:])}
            left[members[0][0]] = members[0][1][2](_bracketed(inner))
    found = list(left.values())
    lead = next((k for k, term in enumerate(found) if term.coefficient > 0), 0)
    return [*found[lead : lead + 1], *found[:lead], *found[lead + 1 :]]


def _bracketed(expr: Expr) -> Expr:
    """Return a sum in brackets, behind the scalars that all its terms share."""
    sizes = {abs(k) for k in expr.terms.values()}
    number = (min(sizes) if len(sizes) == 1 else 1) * (-1 if max(expr.terms.values()) < 0 else 1)
    shared = frozenset.intersection(*expr.terms)
    scale = product((pair for pair in shared if not pair[0].shape), ()) * number
    return grouped(expr / scale) * scale


def _ways(term: Expr) -> Iterator[Way]:
    """Yield the ways in which a term is a denominator or some data applied to the rest of it."""
    below = product((pair for pair in term.factors() if pair[1] < 0), ())
    if below.atoms and below.uniform:
        yield below, term / below, below.__mul__
    ((scalar, array),) = term.split()
    number = scalar.coefficient
    if (atom := array.atom) is not None and atom.op == "matmul" and _is_data(atom.args[0].atoms):
        yield ("matmul", atom.args[0]), atom.args[1] * scalar, partial(matmul, atom.args[0])
    if term.role == Role.DATA:
        return
    for factor, power in array.factors():
        if power == 1 and _is_data((factor,)) and len(term.shape) == 1:
            yield factor, term / factor.expr, factor.expr.__mul__
    if not term.shape and (whole := term.atoms[-1]).op == "total":
        *data, (last, power) = whole.args[0].factors()
        outside = term / whole.expr / number
        plain = isinstance(last, Symbol) and power == 1 and outside.role == Role.DATA
        if plain and _is_data(tuple(a for a, _ in data)) and (data or outside.atoms):
            weight = product(data, last.shape) * outside
            yield ("dot", weight, last.role), last.expr * number, partial(dot, weight)


def _is_data(atoms: tuple[Atom, ...]) -> bool:
    picks = (symbol.picks is not None for atom in atoms for symbol in atom.symbols)
    return all(atom.role == Role.DATA and atom.op != "eye" for atom in atoms) and not any(picks)


def by_rows(expr: Expr) -> bool:
    """Whether a vector holds a function of each row of a matrix, which only an index can show."""
    return len(expr.shape) == 1 and any(_row_function(a) for a in inside(expr) if a.shape)


def _row_function(atom: Atom) -> tuple[str, Expr, Any] | None:
    if atom.op in TABLE and TABLE[atom.op].acts_on == "entries":
        return atom.op, atom.args[0], atom.data
    sums_rows = atom.op == "matmul" and len(atom.shape) == 1 and atom.args[1].number == 1
    if sums_rows and any(a.op in TABLE for a in atom.args[0].atoms):
        return "total", atom.args[0], ()
    return None


def entry(expr: Expr, index: str) -> Expr:
    """Return the entry at "i" or "ij", or a matrix's row at "i"."""
    shape = expr.shape[len(index) :]
    terms = (
        prod(
            (grouped(_entry(atom, index)) ** power for atom, power in term.factors()),
            start=constant(term.coefficient, shape),
        )
        for term in arranged(expr)
    )
    return added(terms, shape)


def _entry(atom: Atom, index: str) -> Expr:
    shape = atom.shape[len(index) :]
    if not atom.shape:
        return atom.expr
    if atom.op == "group":
        return entry(atom.args[0], index)
    if atom.op == "entry":
        return _entry(atom.args[0].atoms[0], atom.data + index)
    if atom.op == "outer":
        right = entry(atom.args[1], index[1]) if index[1:] else atom.args[1]
        return entry(atom.args[0], index[0]) * right
    if found := _row_function(atom):
        return Atom(found[0], (entry(found[1], index),), (), data=found[2]).expr
    if atom.op in TABLE:
        args = tuple(entry(arg, index) if arg.shape else arg for arg in atom.args)
        return Atom(atom.op, args, shape, data=atom.data).expr
    shown = Atom("entry", (atom.expr,), shape, data=index)
    shown.order = atom.order
    return shown.expr
