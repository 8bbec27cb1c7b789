"""Restate a problem so that each nonlinear term has a variable to itself.

The Lagrangian then splits by variable, and each part is a conjugate from the table. Quadratics in
one variable may share it, since their sum is a quadratic.
"""

from collections import defaultdict
from dataclasses import dataclass, replace
from fractions import Fraction

from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, UnreachedError, constant, inside
from svmqp.textbook.functions import apply, of_matrix
from svmqp.textbook.linear import is_symmetric, matmul, total
from svmqp.textbook.lowering import is_definite
from svmqp.textbook.primal import MOST_PARTS, Minimisation, Restriction, constrained, sorted_terms
from svmqp.textbook.table import TABLE

# The inverse of a matrix that holds multipliers costs a semidefinite constraint of its order.
LARGEST_PENCIL = 30
QUADRATICS = {"square", "quad"}
NEW_LETTERS = ("t s z", "z u v", "Y U V")


@dataclass(frozen=True)
class Use:
    """An atom whose argument is `scale`·`carrier` + `shift`.

    The carrier is the variable, or under a square the variable repeated to fill an array.
    """

    atom: Atom
    variable: Symbol
    carrier: Expr
    scale: Fraction
    shift: Expr


def use_of(atom: Atom) -> Use | None:
    """Return how the atom holds one variable, if it does so plainly."""
    arg = atom.args[0]
    varying = arg.only(Role.VARIABLE)
    if len(varying.terms) != 1 or len(varying.atoms) != 1:
        return None
    variable = inner = varying.atoms[0]
    if atom.op == "square" and inner.op == "outer" and any(a.number for a in inner.args):
        variable = next(a for a in inner.args if a.number is None).atom or inner
    if not isinstance(variable, Symbol) or (atom.op != "square" and variable.shape != arg.shape):
        return None
    return Use(atom, variable, varying / varying.coefficient, varying.coefficient, arg - varying)


def restated(primal: Minimisation) -> tuple[Minimisation, list[Restriction]]:
    """Return the problem with its new variables, and the constraints that it does not need."""
    while True:
        weights = primal.terms.weights
        if len(weights) > MOST_PARTS:
            raise UnreachedError(f"more than {MOST_PARTS} nonlinear terms of different forms")
        if nested := [a for a in weights if a.op == "maximum" or _is_curved(a.args[0])]:
            primal = _with_new_variables(primal, nested)
        elif roots := {a: _by_root(a) for a in weights if _needs_root(a, weights)}:
            primal = primal.replaced(roots)
        elif homeless := _homeless(weights):
            primal = _with_new_variables(primal, homeless)
        else:
            break
    implied = [c for c in primal.constraints if _in_domain(c, weights)]
    kept = tuple(c for c in primal.constraints if c not in implied)
    return (replace(primal, constraints=kept) if implied else primal), implied


def _is_curved(expr: Expr) -> bool:
    return any(atom.op in TABLE and atom.role == Role.VARIABLE for atom in inside(expr))


def _curvature(expr: Expr) -> int:
    """Return 1 for a convex expression, −1 for a concave one and 0 for an affine one."""
    weights = sorted_terms([(constant(1, expr.shape), expr)]).weights
    sides = {weight.sign * TABLE[atom.op].curvature for atom, weight in weights.items()}
    if 0 in sides or len(sides) > 1 or (not sides and _is_curved(expr)):
        raise UnreachedError("a nested expression whose curvature they cannot tell")
    return min(sides, default=0)


def _with_new_variables(primal: Minimisation, atoms: list[Atom]) -> Minimisation:
    values, variables, constraints = {}, [], []
    for atom in atoms:
        arg = atom.expr if atom.op == "maximum" else atom.args[0]
        z = Symbol(Role.VARIABLE, arg.shape, NEW_LETTERS[len(arg.shape)])
        variables.append(z)
        if atom.op == "maximum":
            values[atom] = z.expr
            constraints += [constrained("≤", part, z.expr, "nu eta") for part in atom.args]
            continue
        values[atom] = apply(atom.op, z.expr, *atom.args[1:], data=atom.data, rows=bool(atom.shape))
        constraints.append(_definition(atom, z, primal.terms.weights[atom]))
    grown = (*primal.constraints, *constraints), (*primal.variables, *variables)
    return replace(primal, constraints=grown[0], variables=grown[1]).replaced(values)


def _definition(atom: Atom, z: Symbol, weight: Expr) -> Restriction:
    """Tie z to the atom's argument. By cvxpy's rules the atom is monotone in a curved one."""
    arg, letters = atom.args[0], "nu eta theta" if len(z.shape) < 2 else "U V Lambda"
    if TABLE[atom.op].even and arg.atom is not None and arg.atom.op == "pos":
        return constrained("≤", arg.atom.args[0], z.expr, letters)  # The atom is least at z = 0.
    if side := _curvature(arg):
        if TABLE[atom.op].acts_on in {"matrix", "symmetric"}:
            raise UnreachedError(f"{atom.op} of an expression that is not affine")
        low, high = (arg, z.expr) if side > 0 else (z.expr, arg)
        return constrained("≤", low, high, letters)
    left, right = (arg, z.expr) if TABLE[atom.op].curvature > 0 else (z.expr, arg)
    constraint = constrained("=", left, right, letters)  # Under a logarithm, it is then positive.
    z.symmetric = constraint.multiplier.symmetric = _keeps_symmetry(atom, weight)
    return constraint


def _keeps_symmetry(atom: Atom, weight: Expr) -> bool:
    """Whether the argument is symmetric, and transposing it leaves the term as it is."""
    by_rows = TABLE[atom.op].acts_on == "entries" and bool(atom.shape)
    plain = all(part.uniform for part in (weight, *atom.args[1:]))
    return plain and not by_rows and is_symmetric(atom.args[0])


def _needs_root(atom: Atom, weights: dict[Atom, Expr]) -> bool:
    """Whether a multiplier weighs a quadratic form whose matrix has no inverse to go by."""
    if atom.op != "quad" or weights[atom].role == Role.DATA or is_definite(atom.args[1]):
        return False
    if atom.args[1].shape[0] > LARGEST_PENCIL**2:
        raise UnreachedError("a large quad_form, sparse or singular, outside the objective")
    return True


def _by_root(atom: Atom) -> Expr:
    return total(apply("square", matmul(of_matrix("root", atom.args[1]), atom.args[0])))


def _homeless(weights: dict[Atom, Expr]) -> list[Atom]:
    """Return the atoms that need a new variable. The objective's come first, then quadratics."""
    claims: dict[Symbol, list[Atom]] = defaultdict(list)
    for atom, weight in weights.items():
        use = use_of(atom)
        if use and use.variable.symmetric and not _keeps_symmetry(atom, weight):
            plain = atom.op == "square" and weight.uniform and use.carrier == use.variable.expr
            use = use if plain else None
        if use:
            claims[use.variable].append(atom)
    housed = set()
    for atoms in claims.values():
        first = min(atoms, key=lambda a: (weights[a].role, a.op not in QUADRATICS))
        housed |= {first, *(_sharers(atoms, weights) if first.op in QUADRATICS else ())}
    return [atom for atom in weights if atom not in housed]


def _sharers(atoms: list[Atom], weights: dict[Atom, Expr]) -> list[Atom]:
    """Return the quadratics in one variable that can be minimised together."""
    quadratics = [atom for atom in atoms if atom.op in QUADRATICS]
    forms = [atom.args[1] for atom in quadratics if atom.op == "quad"]
    if all(form.shape[0] <= LARGEST_PENCIL for form in forms):
        return quadratics
    return [atom for atom in quadratics if weights[atom].role == Role.DATA]


def _in_domain(constraint: Restriction, weights: dict[Atom, Expr]) -> bool:
    """Whether the constraint is x ≥ 0 or X ⪰ 0, and some atom's domain already says so."""
    variable, wanted = constraint.floors, "definite" if constraint.kind == "⪯" else "positive"
    return variable is not None and any(
        TABLE[atom.op].domain == wanted and atom.args[0] == variable.expr for atom in weights
    )
