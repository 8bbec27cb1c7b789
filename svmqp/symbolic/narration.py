"""The words around a machine's derivation. Every formula in them is one that was computed."""

from collections.abc import Sequence

import sympy as sp

from svmqp.render import Formula, Prose, Step, separated
from svmqp.symbolic.answer import ExactValues
from svmqp.symbolic.facts import ZERO, Assignment, Fact
from svmqp.symbolic.machine import SymbolicMachine
from svmqp.symbolic.ordering import Partial, Written, ordered_terms, starred
from svmqp.symbolic.sums import Dot, Feature, KernelValue, Row, Vector, i, j, n, normal
from svmqp.symbolic.typesetting import Part, say, show
from svmqp.textbook.linear import dot

Items = list[Prose | Formula]
L, NOTHING, x, y = sp.Symbol("L"), sp.S.Zero, Vector("x"), sp.IndexedBase("y")
ALPHA, XI, DUAL = sp.Symbol("alpha"), sp.Symbol("xi"), sp.Symbol("g")


def common_steps(machine: SymbolicMachine, first_row: int) -> list[Step]:
    """Return the steps from the primal to the KKT conditions."""
    return [
        Step("Primal", _primal(machine, first_row)),
        Step("Lagrangian", _lagrangian(machine)),
        Step("Stationarity", _stationarity(machine)),
        Step("Substitution", _substitution(machine)),
        Step("Dual", _dual(machine)),
        Step("KKT conditions", _conditions(machine)),
    ]


def general_recovery(machine: SymbolicMachine) -> Step:
    """Return how w, the offsets and the score follow from α."""
    direct = [*machine.variable("w"), *(b for b in machine.variable("b") if b in machine.solved)]
    items: Items = [say("Stationarity gives " + _and(direct), *direct)]
    items += [show(v, "=", machine.solved[v]) for v in direct]
    if machine.offsets:
        alpha, tight = machine.alpha[0], [machine.tight(c)[0] for c in machine.margins]
        items.append(say("A row with {} meets its constraint exactly.", sp.Gt(alpha, 0)))
        if capped := machine.variant.power == 1:
            (mu,), (xi,) = (
                machine.each(machine.constraints[len(tight)].multiplier.expr),
                machine.variable("xi"),
            )
            facts = sp.Lt(alpha, alpha + machine.solved[mu]), sp.Gt(mu, 0), sp.Eq(xi, 0)
            items.append(say("If also {}, then {} and so {}.", *facts))
        if tight[1:]:
            items.append(
                say("The same goes for {}, which gives the second line.", machine.alpha[1])
            )
        items += _solving_for(machine, tight)
        if capped:
            items.append(say("Without such rows, whatever meets the KKT conditions is optimal."))
    return Step(_recovery_title(machine), [*items, *_score(machine, {})])


def numeric_ending(machine: SymbolicMachine, solved: ExactValues) -> list[Step]:
    """Return the steps that solve the KKT conditions and check the answer."""
    return [
        Step("Solving the dual", _solving(machine, solved.values)),
        Step(_recovery_title(machine), _recovery(machine, solved)),
        Step("Check", _check(machine, solved)),
    ]


def unbounded_ending(machine: SymbolicMachine, ray: Assignment) -> Step:
    """Return the step that shows why no hard margin exists."""
    t = sp.Symbol("t")
    along = {alpha: t * value for alpha, value in ray.items()}
    items: Items = [
        say("These multipliers are feasible for every {}.", sp.Ge(t, 0)),
        show(*_values(along)),
        show(DUAL, "=", sp.expand(machine.dual_objective.xreplace(along))),
        say(
            "The dual is unbounded, so by weak duality the primal is infeasible: the classes "
            "cannot be separated. Give a value of C for a soft margin."
        ),
    ]
    return Step("No hard margin exists", items)


def _and(symbols: Sequence[sp.Expr]) -> str:
    return " and ".join("{}" for _ in symbols) + "."


def _values(values: Assignment) -> list[Part]:
    return separated([[key, "=", value] for key, value in values.items()])


def _column(lead: str, lines: Sequence[Sequence[Part]]) -> list[Formula]:
    return [show(*line, lead="" if k else lead) for k, line in enumerate(lines) if line]


def _side_by_side(relations: Sequence[sp.Rel]) -> list[Part]:
    return separated([[relation] for relation in relations])


def _written(terms: Sequence[sp.Expr]) -> sp.Expr:
    flat = [part for term in terms for part in ordered_terms(term) if part != 0]
    return Written(*flat) if flat[1:] else sp.Add(*flat)


def _feasibility(machine: SymbolicMachine) -> list[list[Part]]:
    floors = [row for c in machine.constraints if c.floors for row in machine.relations(c)]
    return [
        *([row] for c in machine.margins for row in machine.relations(c)),
        _side_by_side(floors),
    ]


def _primal(machine: SymbolicMachine, first_row: int) -> Items:
    items: Items = [show(_written(machine.objective_terms()), lead="minimise")]
    items += _column("subject to", _feasibility(machine))
    labelled = machine.variant.labelled
    if machine.notation.rows:
        labels = ", and the later label in sorted order is +1" * labelled
        items.append(say(f"Rows count from {first_row}{labels}."))
    else:
        words = "A line with a free {} holds for each row from 1 to {}"
        signs = (y[i], sp.S.NegativeOne) if labelled else ()
        items.append(say(words + ", and each {} is 1 or {}" * labelled + ".", i, n, *signs))
    if free := [*machine.variable("rho"), *machine.variable("epsilon")]:
        items.append(say("Here {} is a variable too.", *free))
    if (
        machine.variant.scaled
        and machine.variant.intercept == "penalised"
        and not machine.notation.rows
    ):
        items.append(say("The intercept's scaling is {}.", sp.Symbol("kappa")))
    if machine.notation.kernel:
        inner = Dot(Feature(Row(i)), Feature(Row(j)))
        words = "The rows are mapped to features, of which only {} is needed."
        items.append(say(words, sp.Eq(KernelValue(Row(i), Row(j)), inner, evaluate=False)))
    if machine.variant.power == 2:
        words = "A negative {} costs more than zero does and helps nothing, so it needs no bound."
        items.append(say(words, XI))
    return items


def _lagrangian(machine: SymbolicMachine) -> Items:
    words = "Write each constraint as {}, and add it times a nonnegative multiplier."
    terms = _written([*machine.objective_terms(), *machine.constraint_terms()])
    return [say(words, sp.Le(sp.Symbol("c"), 0)), show(L, "=", terms)]


def _stationarity(machine: SymbolicMachine) -> Items:
    words = (
        "The dual function {} is the infimum of {} over the primal variables. Where {} is "
        "quadratic, a zero derivative locates it. Where {} is linear, the infimum is {} unless "
        "the derivative is zero."
    )
    items: Items = [say(words, DUAL, L, L, L, -sp.oo)]
    for step in machine.stationary:
        implied = ["⇒", *_values(step.solved)] if step.solved else []
        items.append(show(Partial(L, step.variable), "=", step.slope, "=", NOTHING, *implied))
    return items


def _substitution(machine: SymbolicMachine) -> Items:
    one = machine.notation.one
    items: Items = [say("Group the terms of {} by variable, and put those equations in.", L)]
    for least in machine.working.minima:
        terms = _written([one(least.curved), one(dot(least.slope, least.variable.expr))])
        items.append(show(terms, "=", one(least.value)))
    if rest := one(machine.working.primal.terms.rest):
        items += [say("The other terms hold no primal variable."), show(rest)]
    if gram := machine.notation.gram:
        upper = {key: K for key, K in gram.items() if key.args[0].args[0] <= key.args[1].args[0]}
        items += [say("The kernel's values were used."), show(*_values(upper))]
    return items


def _dual(machine: SymbolicMachine) -> Items:
    constraints, rest = (
        machine.dual_constraints,
        machine.notation.one(machine.working.primal.terms.rest),
    )
    low, high, equations = (
        [c for c in constraints if isinstance(c, kind)] for kind in (sp.Ge, sp.Le, sp.Eq)
    )
    objective = _written([rest, machine.dual_objective - rest])
    items: Items = [show(DUAL, "=", objective, lead="maximise")]
    items += _column(
        "subject to", [_side_by_side(low), _side_by_side(high), *([c] for c in equations)]
    )
    if high:
        mu = machine.each(machine.constraints[len(machine.margins)].multiplier.expr)[0]
        items.append(say("An upper bound is what remains of {}.", sp.Ge(mu, 0, evaluate=False)))
    return items


def _conditions(machine: SymbolicMachine) -> Items:
    words = (
        "The primal is convex with affine constraints, so Slater's condition is not needed: if it "
        "is feasible then {}, and a point is optimal exactly when these hold."
    )
    stationary = [_values(s.solved) or [s.slope, "=", NOTHING] for s in machine.stationary]
    pairs = [(a, -e if c.floors else e) for c in machine.constraints for a, e in machine.pairs(c)]
    signs = [sp.Ge(multiplier, 0, evaluate=False) for multiplier, _ in pairs]
    return [
        say(words, sp.Eq(starred("p"), starred("d"))),
        *_column("stationarity", stationary),
        *_column("primal feasibility", _feasibility(machine)),
        *_column("dual feasibility", [_side_by_side(signs)]),
        *_column("complementary slackness", [[a * c, "=", NOTHING] for a, c in pairs]),
    ]


def _recovery_title(machine: SymbolicMachine) -> str:
    names = [x.name for x in machine.working.primal.variables if not x.name.startswith("xi")]
    *others, last = ({"rho": "ρ", "epsilon": "ε"}.get(name, name) for name in names)
    return "Recovering " + " and ".join(filter(None, [", ".join(others), last]))


def _root(expr: sp.Expr, offset: sp.Expr) -> sp.Expr:
    """Return the offset at which `expr`, which is affine in it, is zero."""
    return normal(-expr.xreplace({offset: NOTHING}) / expr.diff(offset)).xreplace({1 / y[i]: y[i]})


def _solving_for(machine: SymbolicMachine, tight: list[sp.Expr]) -> Items:
    first, *others = machine.offsets
    using = (sp.Eq(y[i] ** 2, 1),) if machine.variant.labelled else ()
    items: Items = [
        say("Solve that equation for {}" + ", using {}" * len(using) + ".", first, *using)
    ]
    items += [show(first, "=", _root(equation, first)) for equation in tight]
    if others:
        where = "class" if machine.variant.labelled else "edge of the tube"
        items.append(
            say(f"One such row from each {where} gives both {{}} and {{}}.", first, *others)
        )
    return items


def _score(machine: SymbolicMachine, values: Assignment) -> Items:
    (w,) = machine.variable("w")
    weights = machine.solved[w].xreplace(values)
    point = Feature(x) if machine.notation.kernel else x
    score = machine.notation.evaluated(Dot(weights, point)) if weights != 0 else NOTHING
    words = (
        "gets its score as its prediction" if machine.variant.tube else "gets the sign of its score"
    )
    return [say(f"A new point {{}} {words}.", x), show(score + machine.intercept.xreplace(values))]


def _solving(machine: SymbolicMachine, values: Assignment) -> Items:
    free = machine.free(values)
    fixed = {alpha: values[alpha] for alpha in machine.alpha if alpha not in free}
    items: Items = []
    if fixed:
        items += [say("The exact solver puts these multipliers at a bound."), show(*_values(fixed))]
    if free:
        items.append(say("Each row with {} off its bounds meets its constraint exactly, so", ALPHA))
        items += [show(Fact(side, ZERO).relation()) for side in machine.equations(values)]
        items.append(say("These linear equations are solved by"))
        items.append(show(*_values({alpha: values[alpha] for alpha in free})))
    return items


def _recovery(machine: SymbolicMachine, solved: ExactValues) -> Items:
    values, free = solved.values, machine.free(solved.values)
    direct = [*machine.variable("w"), *(b for b in machine.variable("b") if b in machine.solved)]
    items: Items = [show(v, "=", machine.solved[v], "=", values[v]) for v in direct]
    if free and len(machine.offsets) == 1:
        (offset,), (alpha, zero) = machine.offsets, next(iter(free.items()))
        row = alpha.name.rstrip("*").rpartition("_")[2]
        edge = "margin" if not machine.variant.tube else "edge of the tube"
        items.append(say(f"Row {row} meets its {edge} exactly, which fixes {{}}.", offset))
        items.append(show(offset, "=", _root(zero, offset), "=", values[offset]))
    else:
        items += [item for pair in solved.intervals.items() for item in _confined(*pair, values)]
    if slacks := [*machine.variable("xi"), *machine.variable("xi*")]:
        items.append(show(*_values({xi: values[xi] for xi in slacks})))
    return items + (_score(machine, values) if machine.notation.kernel else [])


def _confined(offset: sp.Expr, ends: tuple[sp.Expr, sp.Expr], values: Assignment) -> Items:
    if ends[0] == ends[1]:
        return [say("The KKT conditions then fix {}.", offset), show(offset, "=", values[offset])]
    choice = "with midpoint" if all(end.is_finite for end in ends) else "so take"
    return [
        say("The KKT conditions then only confine {}.", offset),
        show(ends[0], "≤", offset, "≤", ends[1], choice, offset, "=", values[offset]),
    ]


def _check(machine: SymbolicMachine, solved: ExactValues) -> Items:
    items: Items = [
        say("Every KKT condition above holds exactly at these values, and the objectives agree."),
        show(starred("p"), "=", starred("d"), "=", solved.objective),
    ]
    if machine.notation.rounded:
        words = (
            "That is exact for a rational matrix within rounding of the kernel's, "
            "which is irrational or only convex to within rounding."
        )
        items.append(say(words))
    return items
