"""The pages of a derivation. Every formula on them is one that the engine computed."""

from collections.abc import Sequence

from svmqp.render import Block, Formula, Maths, Step, as_text, maths, say, separated
from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, added, grouped, in_order, inside
from svmqp.textbook.arranging import arranged
from svmqp.textbook.functions import Proviso, replaced
from svmqp.textbook.legend import legend, multipliers
from svmqp.textbook.linear import diagonal, dot, matmul, row_sums, transpose
from svmqp.textbook.minimising import Least
from svmqp.textbook.naming import written
from svmqp.textbook.primal import Minimisation
from svmqp.textbook.printing import parts, shown
from svmqp.textbook.relations import (
    ZERO,
    Line,
    column,
    condition_lines,
    constraint_line,
    inline,
    line,
    slackness_line,
)
from svmqp.textbook.table import TABLE
from svmqp.textbook.working import Working

_CONJUGATE = say(
    "The conjugate of a function is {}, so {}.",
    Maths("f*(u) = sup (uᵀz − f(z))", r"f^{\ast}(u) = \sup_z (u^\top z - f(z))"),
    Maths("inf (f(z) + cᵀz) = −f*(−c)", r"\inf_z (f(z) + c^\top z) = -f^{\ast}(-c)"),
)
_SPACE = Maths(" ", "")
NO_GAP = Maths("p* = d*", r"p^{\ast} = d^{\ast}")


def steps(working: Working) -> list[Step]:
    """Return the steps from the primal to its dual, and back."""
    L, g = (written(working.names.fresh(letters)) for letters in ("L Lambda Phi", "g theta phi"))
    found = [
        Step("Restating", _restating(working)),
        Step("Lagrangian", _lagrangian(working, L)),
        Step("Minimising the Lagrangian", _minimising(working, L)),
        Step("Dual function", _dual_function(working, g, L)),
        Step("Simplifying", _simplifying(working)),
        Step("Dual", [*dual_problem(working), *_kernel_form(working)]),
        Step("KKT conditions", _conditions(working)),
        Step("Recovering the primal", _recovery(working)),
        Step("Strong duality", _slater(working.given)),
    ]
    given = _problem(working.given, working.given.sense)
    first = Step("Primal", [*given, *legend(working, as_text([*given, *found]))])
    return [first, *(step for step in found if step.items)]


def dual_problem(working: Working) -> list[Formula]:
    """Return the dual's objective and constraints."""
    sense, dual = working.given.sense, working.dual
    goal = Formula(tuple(parts(sense * dual.objective)), "maximise" if sense > 0 else "minimise")
    return [goal, *column("subject to", condition_lines(dual.conditions))]


def _problem(primal: Minimisation, sense: int) -> list[Formula]:
    goal = Formula(tuple(parts(sense * primal.objective)), "minimise" if sense > 0 else "maximise")
    return [goal, *column("subject to", [constraint_line(c) for c in primal.constraints])]


def _restating(working: Working) -> list[Block]:
    given, primal = working.given, working.primal
    new, items = primal.variables[len(given.variables) :], list[Block]()
    if given.sense < 0:
        items.append("To maximise a function, minimise its negative.")
    if new:
        words = "Each nonlinear term needs a variable of its own, so bring in {}."
        items.append(say(words, _listed([z.expr for z in new])))
    if any(c.kind == "≤" and not c.sources for c in primal.constraints):
        items.append("An inequality can define one, since nothing gains from leaving it slack.")
    if any(atom.op == "root" for weighed in primal.terms.weights for atom in inside(weighed.expr)):
        items.append("A quadratic form is the squared norm of its matrix's square root.")
    for constraint in working.implied:
        words = "The domain of a function already asks for {}, so that needs no multiplier."
        items.append(say(words, inline(constraint_line(constraint))))
    return [*items, *_problem(primal, 1)] if items else []


def _lagrangian(working: Working, L: Maths) -> list[Block]:
    primal = working.primal
    terms = parts(primal.objective) if primal.objective or not primal.constraints else []
    for weight, expr in (pair for c in primal.constraints for pair in c.products()):
        negative = all(k < 0 for k in expr.terms.values())
        term = dot(weight, -grouped(-expr) if negative else grouped(expr))
        signed = ["+", *parts(term)] if term.coefficient >= 0 else ["−", *parts(-term)]
        terms += signed if terms else parts(term)
    return [*multipliers(primal.constraints), Formula((L, "=", *terms))]


def _minimising(working: Working, L: Maths) -> list[Block]:
    items: list[Block] = []
    if len(working.minima) > 1:
        items.append(say("{} separates by variable, so minimise over each in turn.", L))
    if any("conjugate" in least.rule for least in working.minima):
        items.append(_CONJUGATE)
    for least in working.minima:
        x = shown(least.variable.expr)
        items.append(say(f"Over {{}}. Rule: {least.rule}.", x))
        inner = added([least.curved, dot(grouped(least.slope), least.variable.expr)])
        infimum = Maths(f"inf over {x.text} of", rf"\inf_{{{x.latex}}}\ ")
        where = _where("if", least.conditions)
        terms = parts(inner)
        terms = ["(", *terms, ")"] if terms[1:] or inner.coefficient < 0 else [_SPACE, *terms]
        items.append(Formula((infimum, *terms, "=", *parts(least.value), *where)))
        items += _minimiser(least, L)
    return items


def _where(word: str, conditions: Sequence[Proviso]) -> Line:
    return [word, *separated(condition_lines(conditions))] if conditions else []


def _minimiser(least: Least, L: Maths) -> list[Formula]:
    x, point = shown(least.variable.expr), least.minimiser
    if point is None or least.gradient is None:
        return [] if point is None else [Formula(tuple(line("at", x, "=", point)))]
    partial = Maths(f"∂{L.text}/∂{x.text}", rf"\partial {L.latex} / \partial {x.latex}")
    return [Formula((partial, "=", *parts(least.gradient), "=", *line(ZERO, "⇒", x, "=", point)))]


def _dual_function(working: Working, g: Maths, L: Maths) -> list[Block]:
    conditions = [c for least in working.minima for c in least.conditions]
    return [
        say("Add those infima to the terms of {} that hold no primal variable.", L),
        Formula((g, "=", *parts(working.raw.objective), *_where("if", conditions))),
        *([say("Otherwise {} is {}.", g, maths("−∞"))] if conditions else []),
    ]


def _simplifying(working: Working) -> list[Block]:
    items: list[Block] = []
    for move in working.dual.moves:
        items.append(say(move.reason, shown(move.atom.expr)))
        signs = _where("⇒", move.leaves)
        items.append(Formula((*line(move.atom.expr, "=", move.value), *signs)))
    return items


def _kernel_form(working: Working) -> list[Block]:
    """Write the objective with K = XXᵀ, for a matrix X that the dual holds in no other way."""
    dual = working.dual
    elsewhere = frozenset().union(*(c.symbols for c in dual.conditions))
    for X in in_order(dual.objective.symbols - elsewhere):
        if X.role == Role.DATA and len(X.shape) == 2 and X.picks is None and not X.note:
            K = Symbol(Role.DATA, X.shape[:1] * 2, symmetric=True)
            swaps = {a: form for a in inside(dual.objective) if (form := _with_kernel(a, X, K))}
            if X not in (objective := replaced(dual.objective, swaps)).symbols:
                K.name = working.names.fresh("K Q Gamma")
                gram = inline(line(K.expr, "=", matmul(X.expr, transpose(X.expr))))
                words = (
                    "{} enters only by the inner products of its rows. With {}, the objective is"
                )
                return [
                    say(words, shown(X.expr), gram),
                    Formula(tuple(parts(working.given.sense * objective))),
                ]
    return []


def _with_kernel(atom: Atom, X: Symbol, K: Symbol) -> Expr | None:
    if (
        atom.op not in {"total", "matmul"}
        or (square := atom.args[0].atom) is None
        or square.op != "square"
    ):
        return None
    if square.args[0] == X.expr and atom.expr == row_sums(square.expr):
        return diagonal(K.expr)
    (term, *more) = arranged(square.args[0])
    inner = None if more or not term else (term / term.coefficient).atom
    if atom.op != "total" or inner is None or inner.op != "matmul" or len(inner.shape) != 1:
        return None
    form = Atom("quad", (inner.args[1], K.expr), ()).expr * term.coefficient**2
    return form if inner.args[0] == transpose(X.expr) else None


def _conditions(working: Working) -> list[Block]:
    constraints = working.primal.constraints
    signs = condition_lines([sign for c in constraints for sign in c.signs()])
    return [
        say(
            "A point and multipliers are optimal, with {}, exactly when these hold.",
            NO_GAP,
        ),
        *column("stationarity", [_stationary(least) for least in working.minima]),
        *column("primal feasibility", [constraint_line(c) for c in constraints]),
        *column("dual feasibility", [separated(signs)] if signs else []),
        *column(
            "complementary slackness", [slackness_line(c) for c in constraints if c.kind != "="]
        ),
    ]


def _stationary(least: Least) -> Line:
    if least.gradient is not None:
        return line(least.gradient, "=", ZERO)
    if least.minimiser is not None and not any(a.op == "scaled_exp" for a in inside(least.value)):
        return line(least.variable.expr, "=", least.minimiser)
    x, curved = shown(least.variable.expr), shown(least.curved)
    set_ = Maths(f"∂({curved.text})", rf"\partial_{{{x.latex}}} \bigl({curved.latex}\bigr)")
    return [*parts(-least.slope), "∈", set_]


def _recovery(working: Working) -> list[Block]:
    points, own = working.dual.known_points(), working.given.variables
    needed = {*own, *(s for x in own if x in points for s in points[x].symbols)}
    points = {x: point for x, point in points.items() if x in needed}
    priced = [
        c for c in working.dual.conditions if any(c.price in p.symbols for p in points.values())
    ]
    items: list[Block] = []
    if priced:
        for c in priced:
            c.price.letters = "pi omega psi"
        working.names.share([c.price for c in priced])
        items.append("The dual's constraints have multipliers too, which its solver returns.")
        rows = [[shown(c.price.expr), "for", *condition_lines([c])[0]] for c in priced]
        items += column("", rows)
        if any(c.kind == "ball" for c in priced):
            items.append("That of a norm ball is a vector, which points straight out of the ball.")
    if points:
        items.append("Then at the optimum" if priced else "At the optimal multipliers,")
        items += column("", [line(x.expr, "=", point) for x, point in points.items()])
    below = (
        atom for p in points.values() for t in p.summands() for atom, k in t.factors() if k < 0
    )
    if any(atom.role for atom in below):
        items.append("Where that divides by zero, solve the KKT conditions in its place.")
    if unknown := [x.expr for x in own if x not in points]:
        words = "The multipliers give no formula for {}. Solve the KKT conditions for what is left."
        items.append(say(words, _listed(unknown)))
    return items


def _slater(given: Minimisation) -> list[Block]:
    curved = [c for c in given.constraints if c.kind in {"⪯", "cone"} or _is_round(c.expr)]
    sides = [given.objective, *(side for c in given.constraints for side in (c.left, c.right))]
    edges = dict.fromkeys(
        (atom.args[0], ">" if TABLE[atom.op].domain == "positive" else "≻")
        for side in sides
        for atom in inside(side)
        if atom.op in TABLE and atom.role == Role.VARIABLE and TABLE[atom.op].domain
    )
    strictly = [constraint_line(c, strict=True) for c in curved]
    strictly += [line(arg, sign, ZERO) for arg, sign in edges]
    if curved:
        words = "Slater's condition is needed, as some constraints are curved. "
        words += "Then {} if some feasible point has"
    elif edges:
        words = "No constraint is curved, so Slater's condition asks only for a "
        words += "point inside the objective's domain. Then {} if some feasible point has"
    else:
        words = "Slater's condition is not needed, as no constraint is curved: "
        words += "{} whenever the primal is feasible."
    return [say(words, NO_GAP), *column("", strictly)]


def _is_round(expr: Expr) -> bool:
    return any(
        not TABLE[atom.op].polyhedral and (atom.op, atom.data) != ("norm", (float("inf"),))
        for atom in inside(expr)
        if atom.op in TABLE and atom.role == Role.VARIABLE
    )


def _listed(exprs: Sequence[Expr]) -> Maths:
    pieces = [shown(expr) for expr in exprs]
    return Maths(", ".join(p.text for p in pieces), ", ".join(p.latex for p in pieces))
