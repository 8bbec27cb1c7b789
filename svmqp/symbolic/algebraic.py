"""Every real solution of polynomial equations that have finitely many.

SymPy's `solve` may drop roots that have no radical form, so it cannot show that a list is
complete. Here a Gröbner basis writes each unknown as a polynomial in one number t, whose real
values are isolated exactly.
"""

from collections.abc import Sequence

import sympy as sp

from svmqp.symbolic.exact import sign, tidy
from svmqp.symbolic.facts import Assignment

# All but finitely many weightings of the unknowns tell the solutions apart.
WEIGHTINGS = (0, 1, 2, 3, 7)


def real_solutions(
    equations: Sequence[sp.Expr], nonzero: Sequence[sp.Expr]
) -> list[Assignment] | None:
    """Return the real solutions, or None if they are not a finite algebraic set.

    Solutions at which one of `nonzero` vanishes may be left out.
    """
    originals = list(sp.ordered(sp.Tuple(*equations).free_symbols))
    system, roots = _without_radicals(equations)
    unknowns = [*roots, *originals]
    if not all(_is_rational_polynomial(equation, unknowns) for equation in system):
        return None
    basis = sp.groebner(system, *unknowns, order="grevlex", domain=sp.QQ)
    if basis.exprs != [1] and not basis.is_zero_dimensional:
        inverse = sp.Dummy()
        factors = [e for e in (*nonzero, *roots) if _is_rational_polynomial(e, unknowns)]
        system = [*basis.exprs, inverse * sp.Mul(*factors) - 1]
        basis = sp.groebner(system, inverse, *unknowns, order="grevlex", domain=sp.QQ)
    if basis.exprs == [1]:
        return []
    points = _points(basis) if basis.is_zero_dimensional else None
    if points is None:
        return None
    principal = [point for point in points if all(sign(point[root]) >= 0 for root in roots)]
    return [{x: point[x] for x in originals} for point in principal]


def _is_rational_polynomial(expr: sp.Expr, unknowns: Sequence[sp.Symbol]) -> bool:
    polynomial = expr.as_poly(*unknowns)
    return polynomial is not None and (polynomial.domain.is_ZZ or polynomial.domain.is_QQ)


def _without_radicals(equations: Sequence[sp.Expr]) -> tuple[list[sp.Expr], list[sp.Symbol]]:
    """Name each q-th root of u as an unknown r, and add the equation r^q = u."""
    names: dict[tuple[sp.Expr, int], sp.Symbol] = {}

    def named(power: sp.Pow) -> sp.Expr:
        return names.setdefault((power.base, power.exp.q), sp.Dummy()) ** power.exp.p

    def is_radical(node: sp.Expr) -> bool:
        return bool(node.is_Pow and node.exp.is_Rational and not node.exp.is_Integer)

    system = [equation.replace(is_radical, named) for equation in equations]
    system += [root**degree - base for (base, degree), root in names.items()]
    return [sp.numer(sp.together(equation)) for equation in system], list(names.values())


def _points(basis: sp.GroebnerBasis) -> list[Assignment] | None:
    unknowns, system, t = basis.gens, list(basis.exprs), sp.Dummy()
    for attempt, weight in enumerate(WEIGHTINGS):
        if attempt == 2:
            # Repeated solutions can hide the shape, and square-free eliminants remove them.
            system += [sp.sqf_part(_lexical(system, unknowns, x)[-1]) for x in unknowns]
        mixture = sum(weight**power * x for power, x in enumerate(reversed(unknowns)))
        *rows, last = _lexical([*system, t - mixture], unknowns, t)
        formulas = {x: sp.expand(x - row) for x, row in zip(unknowns, rows, strict=False)}
        if len(rows) == len(unknowns) and all(f.free_symbols <= {t} for f in formulas.values()):
            return [
                {x: tidy(formula.xreplace({t: root})) for x, formula in formulas.items()}
                for root in sp.Poly(last.xreplace({t: _T}), _T).sqf_part().real_roots()
            ]
    return None


_T = sp.Symbol("t")


def _lexical(system: list[sp.Expr], unknowns: Sequence[sp.Symbol], last: sp.Symbol) -> sp.Tuple:
    """Return the basis whose final member holds only `last`."""
    order = [*(x for x in unknowns if x != last), last]
    return sp.Tuple(*sp.groebner(system, *order, order="grevlex", domain=sp.QQ).fglm("lex").exprs)
