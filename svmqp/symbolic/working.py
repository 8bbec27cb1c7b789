"""The working that a textbook shows: where L is least, g in squares, and each active set."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations

import sympy as sp

from svmqp.symbolic.convexity import proved_convex
from svmqp.symbolic.duality import kkt_points, solution
from svmqp.symbolic.exact import tidy
from svmqp.symbolic.facts import POSITIVE, Assignment, Fact, Facts, is_affine, substituted, terms
from svmqp.symbolic.kkt import gradient, kkt_branches
from svmqp.symbolic.linear import essential, implies, impossible
from svmqp.symbolic.pieces import Piece, agree
from svmqp.symbolic.readable import neat
from svmqp.symbolic.results import ActiveSet
from svmqp.symbolic.search import member
from svmqp.symbolic.statement import ProgramStatement, with_abs
from svmqp.symbolic.systems import Branch

# With more inequalities than this, only the active sets that hold a KKT point are worked.
MOST_WORKED = 4


def factored(statement: ProgramStatement, pieces: Sequence[Piece]) -> list[Piece]:
    """Return g with the terms that come from completing squares in x left as squares."""
    found = []
    for piece in pieces:
        squares = sp.Add(*_squares(statement, (*statement.given, *piece.facts)))
        rest = neat(tidy(piece.value - squares)) if squares else piece.value
        shorter = sp.count_ops(rest) <= sp.count_ops(piece.value)
        found.append(Piece(piece.facts, rest + squares) if shorter else piece)
    return found


def _squares(statement: ProgramStatement, known: Facts) -> Iterator[sp.Expr]:
    """Yield −b²/(4a) for each variable in turn in which L is a·x² + b·x + c with a > 0."""
    rest, variables = statement.lagrangian(), statement.variables
    for x in variables:
        parts = terms(sp.expand(rest), [x])
        a, b, c = (parts.pop(shape, sp.S.Zero) for shape in (x**2, x, 1))
        quadratic = not parts and not a.has(*variables) and is_affine(b, variables)
        if quadratic and implies(known, Fact(a, POSITIVE)):
            rest = c - b**2 / (4 * a)
            yield sp.factor(-(b.xreplace(dict.fromkeys(variables, sp.S.Zero)) ** 2) / (4 * a))


def minimisers(
    statement: ProgramStatement, pieces: Sequence[Piece]
) -> list[tuple[Assignment, Facts]]:
    """Return stationary points x(α) that are shown to minimise L, each with its conditions."""
    lagrangian, variables = statement.lagrangian(), statement.variables
    found = []
    for piece in pieces:
        known, cases = (*statement.given, *piece.facts), []
        inner = ProgramStatement(lagrangian, variables, (), statement.domain, known)
        convex = proved_convex(inner)
        for branch in kkt_branches(inner):
            facts = essential(branch.facts, known)
            there = Piece((*known, *facts), branch.value(with_abs(lagrangian)))
            solved = not branch.equations() and not impossible(there.facts)
            if solved and (convex or agree(piece.value, there)):
                cases.append(({x: neat(branch.value(x)) for x in variables}, facts))
        everywhere = [case for case in cases if not case[1]]
        shown = piece.facts if pieces[1:] else ()
        found += [(point, (*shown, *facts)) for point, facts in everywhere or cases]
    return found


def active_sets(statement: ProgramStatement, sign: int) -> list[ActiveSet]:
    """Return the KKT equations under each guess of the active inequalities, with what follows.

    `sign` is −1 if the user's L is the negative of this one.
    """
    alpha = statement.multipliers(False)
    rows = range(len(alpha))
    if len(alpha) <= MOST_WORKED:
        guesses = [each for size in range(len(alpha) + 1) for each in combinations(rows, size)]
    else:
        points = kkt_points(statement)
        guesses = sorted({tuple(k for k in rows if p.values[alpha[k]] != 0) for p in points})
    return [_worked(statement, guess, sign) for guess in guesses]


def _worked(statement: ProgramStatement, active: tuple[int, ...], sign: int) -> ActiveSet:
    """Solve with the active inequalities as equations and without the others, then test those."""
    kept = [c for k, c in enumerate(statement.constraints) if c.equality or k in active]
    guess = replace(statement, constraints=tuple(replace(c, equality=True) for c in kept))
    zeros = dict.fromkeys(set(statement.multipliers()) - set(guess.multipliers()), sp.S.Zero)
    tests = [c.fact() for c in statement.constraints if c not in kept]
    tests += [fact for fact in statement.dual_feasible() if fact.expr not in zeros]

    def solutions(*facts: Fact) -> Iterator[Branch]:
        found = filter(lambda branch: member(branch) is not None, kkt_branches(guess, *facts))
        return (replace(branch, values=branch.values | zeros) for branch in found)

    accepted, rejected = [solution(statement, branch) for branch in solutions(*tests)], []
    for branch in solutions():
        if (
            member(replace(branch, facts=(*branch.facts, *substituted(tests, branch.values))))
            is None
        ):
            broken = [t for t in tests if impossible((*branch.facts, t.at(branch.values)))]
            rejected.append((solution(statement, branch).values, tuple(broken or tests)))
    slopes = gradient(sign * guess.lagrangian(), guess.variables).values()
    equations = (*(slope for slope in slopes if slope != 0), *(c.expr for c in kept))
    return ActiveSet(tuple(k + 1 for k in active), equations, tuple(accepted), tuple(rejected))
