"""A function given by cases, as a list of pieces with disjoint conditions."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import permutations

import sympy as sp

from svmqp.symbolic.errors import NoClosedFormError
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import (
    ANY,
    NONNEGATIVE,
    NONPOSITIVE,
    POSITIVE,
    Fact,
    Facts,
    natural_domain,
    simplified,
    substituted,
    symbols_of,
)
from svmqp.symbolic.linear import essential, implies, impossible
from svmqp.symbolic.search import witness
from svmqp.symbolic.systems import branches


@dataclass(frozen=True)
class Piece:
    """The function is `value` where `facts` hold. It is −∞ where no piece applies."""

    facts: Facts
    value: sp.Expr


def possible(pieces: Iterable[Piece], known: Facts) -> list[Piece]:
    """Return the pieces without those that are −∞ or provably never apply."""
    return [
        Piece(simplified(piece.facts) or (), piece.value)
        for piece in pieces
        if piece.value != -sp.oo and not _is_empty((*known, *piece.facts))
    ]


def lesser(left: Sequence[Piece], right: Sequence[Piece], known: Facts) -> list[Piece]:
    """Return the pointwise minimum of two functions."""
    found = []
    for one in left:
        for other in right:
            facts, excess = (*one.facts, *other.facts), one.value - other.value
            if sp.oo in (one.value, other.value):
                found.append(Piece(facts, other.value if one.value == sp.oo else one.value))
            elif implies((*known, *facts), Fact(excess, NONNEGATIVE)):
                found.append(Piece(facts, other.value))
            else:
                found.append(Piece((*facts, Fact(excess, NONPOSITIVE)), one.value))
                found.append(Piece((*facts, Fact(excess, POSITIVE)), other.value))
    return possible(found, known)


def merged(pieces: Sequence[Piece], known: Facts) -> list[Piece]:
    """Join pieces that one formula covers, and drop the conditions that say nothing new."""
    pieces = [Piece(essential(piece.facts, known), piece.value) for piece in pieces]
    for (i, one), (j, other) in permutations(enumerate(pieces), 2):
        if (union := _union(one, other, known)) is not None:
            rest = [piece for k, piece in enumerate(pieces) if k not in (i, j)]
            return merged([union, *rest], known)
    return pieces


def _is_empty(facts: Facts) -> bool:
    if impossible(facts):
        return True
    try:
        return len(symbols_of(facts)) == 1 and witness(facts) is None
    except NoClosedFormError:
        return False


def _union(one: Piece, other: Piece, known: Facts) -> Piece | None:
    """Widen one condition of `one` so that it covers exactly `other` as well."""
    for fact in one.facts:
        rest = tuple(f for f in one.facts if f is not fact)
        outside = fact.negated().allowed
        for extra in dict.fromkeys((outside, outside & {0})):
            added = (*rest, Fact(fact.expr, extra))
            if extra and _same_set(added, other.facts, known) and agree(one.value, other, known):
                wider = Fact(fact.expr, fact.allowed | extra)
                return Piece(rest if wider.allowed == ANY else (*rest, wider), one.value)
    return None


def _same_set(left: Facts, right: Facts, known: Facts) -> bool:
    return all(
        fact in source or implies((*known, *source), fact)
        for source, target in ((right, left), (left, right))
        for fact in target
    )


def agree(formula: sp.Expr, piece: Piece, known: Facts = ()) -> bool:
    """Return whether `formula` is defined on `piece` and equals its value there."""
    if formula == piece.value:
        return True
    facts = (*known, *piece.facts)
    return all(
        tidy(branch.value(formula) - branch.value(piece.value)) == 0
        and all(
            implies(branch.facts, fact)
            for fact in substituted(natural_domain(formula), branch.values)
        )
        for branch in branches(facts, symbols_of(facts))
    )
