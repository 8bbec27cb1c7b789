"""The words around a derivation. Every formula in them is one that was computed."""

from collections.abc import Sequence

import sympy as sp

from svmqp.display import Formula, Prose, Step, separated
from svmqp.symbolic.answer import Solved
from svmqp.symbolic.elimination import Dual, Elimination, root, substituted
from svmqp.symbolic.facts import ZERO, Fact, Point
from svmqp.symbolic.ordering import Partial, Written, ordered_terms, starred
from svmqp.symbolic.sums import Dot, Feature, Kernel, Row, Vector, i, j, n
from svmqp.symbolic.svm import Example, Primal, b, w, y
from svmqp.symbolic.typesetting import Part, say, show

Items = list[Prose | Formula]
L, NOTHING, x = sp.Symbol("L"), sp.S.Zero, Vector("x")
ALPHA, XI, DUAL = sp.Symbol("alpha"), sp.Symbol("xi"), sp.Symbol("g")


def common_steps(primal: Primal, dual: Dual) -> list[Step]:
    """Return the steps from the primal to the KKT conditions."""
    return [
        Step("Primal", _primal(primal)),
        Step("Lagrangian", _lagrangian(primal)),
        Step("Stationarity", _stationarity(dual)),
        Step("Substitution", _substitution(primal, dual)),
        Step("Dual", _dual(primal, dual)),
        Step("KKT conditions", _conditions(primal, dual)),
    ]


def intercept(primal: Primal, dual: Dual, example: Example) -> sp.Expr:
    """Return b from a row whose margin constraint is active, and whose μᵢ is positive."""
    slack = {example.xi: dual.solved.get(example.xi, NOTHING)} if example.xi != 0 else {}
    value = root(example.constraint().expr.xreplace(slack), b)
    value = primal.evaluated(substituted(value, {v: dual.solved[v] for v in primal.w}))
    return value.xreplace({1 / y[i]: y[i]})


def general_recovery(primal: Primal, dual: Dual) -> Step:
    """Return how w, b and the score follow from α."""
    (example,) = primal.examples
    items: Items = [say("Stationarity gives {}.", w), show(w, "=", dual.solved[w])]
    reason = say("A row with {} meets its margin constraint exactly.", sp.Gt(example.alpha, 0))
    items.append(reason)
    if primal.loss == "hinge":
        facts = sp.Lt(example.alpha, example.cost), sp.Gt(example.mu, 0), sp.Eq(example.xi, 0)
        items.append(say("If also {}, then {} and so {}.", *facts))
    items.append(say("Solve that equation for {}, using {}.", b, sp.Eq(y[i] ** 2, 1)))
    items.append(show(b, "=", intercept(primal, dual, example)))
    if primal.loss == "hinge":
        items.append(say("With no such row, any {} that meets the KKT conditions is optimal.", b))
    return Step("Recovering w and b", [*items, *_score(primal, dual.solved[w], b)])


def numeric_ending(primal: Primal, dual: Dual, solved: Solved) -> list[Step]:
    """Return the steps that solve the KKT conditions and check the answer."""
    return [
        Step("Solving the dual", _solving(primal, dual, solved.values)),
        Step("Recovering w and b", _recovery(primal, dual, solved)),
        Step("Check", _check(primal, solved)),
    ]


def unbounded_ending(dual: Dual, ray: Point) -> Step:
    """Return the step that shows why no hard margin exists."""
    t = sp.Symbol("t")
    along = {alpha: t * value for alpha, value in ray.items()}
    items: Items = [
        say("These multipliers are feasible for every {}.", sp.Ge(t, 0)),
        show(*_values(along)),
        show(DUAL, "=", sp.expand(dual.objective.xreplace(along))),
        say(
            "The dual is unbounded, so by weak duality the primal is infeasible: the classes "
            "cannot be separated. Give a value of C for a soft margin."
        ),
    ]
    return Step("No hard margin exists", items)


def _values(values: Point) -> list[Part]:
    return separated([[key, "=", value] for key, value in values.items()])


def _column(lead: str, lines: Sequence[Sequence[Part]]) -> list[Formula]:
    return [show(*line, lead="" if k else lead) for k, line in enumerate(lines) if line]


def _side_by_side(relations: Sequence[sp.Rel]) -> list[Part]:
    return separated([[relation] for relation in relations])


def _feasibility(primal: Primal) -> list[list[Part]]:
    floors = [sp.Ge(e.xi, 0, evaluate=False) for e in primal.examples if primal.loss == "hinge"]
    return [*([example.margin()] for example in primal.examples), _side_by_side(floors)]


def _primal(primal: Primal) -> Items:
    items: Items = [show(primal.statement().objective, lead="minimise")]
    items += _column("subject to", _feasibility(primal))
    if primal.general:
        words = "A line with a free {} holds for each row from 1 to {}, and each {} is 1 or {}."
        items.append(say(words, i, n, y[i], sp.S.NegativeOne))
    else:
        items.append(say("Rows count from 0, and the later label in sorted order is +1."))
    if primal.examples[0].product.has(Feature):
        inner = Dot(Feature(Row(i)), Feature(Row(j)))
        words = "The rows are mapped to features, of which only {} is needed."
        items.append(say(words, sp.Eq(Kernel(Row(i), Row(j)), inner, evaluate=False)))
    if primal.loss == "squared_hinge":
        words = "A negative {} costs more than zero does and helps nothing, so it needs no bound."
        items.append(say(words, XI))
    return items


def _lagrangian(primal: Primal) -> Items:
    statement = primal.statement()
    terms = (constraint.term() for constraint in statement.constraints)
    return [
        say(
            "Write each constraint as {}, and add it times a nonnegative multiplier.",
            sp.Le(sp.Symbol("c"), 0),
        ),
        show(L, "=", Written(*ordered_terms(statement.objective), *terms)),
    ]


def _implication(step: Elimination) -> list[Part]:
    return ["⇒", *_values(step.solved)] if step.solved else []


def _stationarity(dual: Dual) -> Items:
    words = (
        "The dual function {} is the infimum of {} over the primal variables. Where {} is "
        "quadratic, a zero derivative locates it. Where {} is linear, the infimum is {} unless "
        "the derivative is zero."
    )
    lines = [
        show(Partial(L, step.variable), "=", step.slope, "=", NOTHING, *_implication(step))
        for step in dual.eliminations
    ]
    return [say(words, DUAL, L, L, L, -sp.oo), *lines]


def _substitution(primal: Primal, dual: Dual) -> Items:
    items: Items = [say("Group the terms of {} by variable, and put those equations in.", L)]
    items += [show(step.terms, "=", step.value) for step in dual.eliminations]
    items += [say("The other terms hold no primal variable."), show(dual.rest)]
    if primal.gram:
        upper = {
            key: value
            for key, value in primal.gram.items()
            if key.args[0].args[0] <= key.args[1].args[0]
        }
        items += [say("The kernel's values were used."), show(*_values(upper))]
    return items


def _dual(primal: Primal, dual: Dual) -> Items:
    groups = [
        [c for c in dual.constraints if isinstance(c, kind)] for kind in (sp.Ge, sp.Le, sp.Eq)
    ]
    objective = Written(*ordered_terms(dual.rest), *ordered_terms(dual.objective - dual.rest))
    items: Items = [
        show(DUAL, "=", objective if dual.objective != dual.rest else dual.rest, lead="maximise")
    ]
    items += _column("subject to", [_side_by_side(group) for group in groups])
    if groups[1]:
        mu = primal.examples[0].mu
        items.append(say("An upper bound is what remains of {}.", sp.Ge(mu, 0, evaluate=False)))
    return items


def _conditions(primal: Primal, dual: Dual) -> Items:
    statement = primal.statement()
    words = (
        "The primal is convex with affine constraints, so if it is feasible then {}, and a point "
        "is optimal exactly when these hold."
    )
    stationary = [_values(s.solved) or [s.slope, "=", NOTHING] for s in dual.eliminations]
    signs = [sp.Ge(multiplier, 0, evaluate=False) for multiplier in statement.multipliers()]
    products = [
        [c.multiplier * (-c.expr if c.expr.is_Mul else c.expr), "=", NOTHING]
        for c in statement.constraints
    ]
    return [
        say(words, sp.Eq(starred("p"), starred("d"))),
        *_column("stationarity", stationary),
        *_column("primal feasibility", _feasibility(primal)),
        *_column("dual feasibility", [_side_by_side(signs)]),
        *_column("complementary slackness", products),
    ]


def _score(primal: Primal, weights: sp.Expr, offset: sp.Expr) -> Items:
    point = Feature(x) if weights.has(Feature) else x
    score = primal.evaluated(Dot(weights, point)) + offset if weights != 0 else offset
    return [say("A new point {} gets the sign of its score.", x), show(score)]


def _free_rows(primal: Primal, values: Point) -> list[Example]:
    """Return the rows whose α is strictly within its bounds."""
    return [e for e in primal.examples if values[e.alpha] > 0 and values.get(e.mu, 1) > 0]


def _solving(primal: Primal, dual: Dual, values: Point) -> Items:
    free = _free_rows(primal, values)
    fixed = {e.alpha: values[e.alpha] for e in primal.examples if e not in free}
    items: Items = []
    if fixed:
        items += [say("Exact pivoting finds these multipliers at a bound."), show(*_values(fixed))]
    if free:
        words = "Each row with {} off its bounds meets its margin exactly, so"
        balance = [c.lhs for c in dual.constraints if isinstance(c, sp.Eq)]
        sides = [e.label * (b - intercept(primal, dual, e)) for e in free]
        equations = [Fact(side.xreplace(fixed), ZERO).relation() for side in (*sides, *balance)]
        items += [say(words, ALPHA), *(show(equation) for equation in equations)]
        items += [
            say("These linear equations are solved by"),
            show(*_values({e.alpha: values[e.alpha] for e in free})),
        ]
    return items


def _recovery(primal: Primal, dual: Dual, solved: Solved) -> Items:
    values, (low, high) = solved.values, solved.b_interval
    items: Items = [show(v, "=", dual.solved[v], "=", values[v]) for v in primal.w]
    if free := _free_rows(primal, values):
        items.append(say(f"Row {free[0].index} meets its margin exactly, which fixes {{}}.", b))
        items.append(show(b, "=", intercept(primal, dual, free[0]), "=", values[b]))
    else:
        items.append(
            say("No multiplier is off its bounds, so the KKT conditions only confine {}.", b)
        )
        items.append(show(low, "≤", b, "≤", high, "with midpoint", b, "=", values[b]))
    if primal.loss != "hard":
        items.append(show(*_values({e.xi: values[e.xi] for e in primal.examples})))
    return items + (_score(primal, values[w], values[b]) if primal.gram else [])


def _check(primal: Primal, solved: Solved) -> Items:
    items: Items = [
        say("Every KKT condition above holds exactly at these values, and the objectives agree."),
        show(starred("p"), "=", starred("d"), "=", solved.objective),
    ]
    if primal.rounded:
        words = (
            "That is exact for a rational matrix within rounding of the kernel's, "
            "which is irrational or only convex to within rounding."
        )
        items.append(say(words))
    return items
