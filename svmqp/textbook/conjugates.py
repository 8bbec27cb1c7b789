"""The conjugates: each is the supremum of ⟨u, z⟩ − W·φ(z) over z, with −φ for a concave φ.

The weight W is data in an objective and a multiplier in a constraint, and then it may be zero.
"""

from fractions import Fraction
from functools import partial
from math import inf

from svmqp.textbook.algebra import Atom, Expr, UnreachedError, constant
from svmqp.textbook.functions import (
    TABLE,
    Conjugate,
    Proviso,
    apply,
    ball,
    condition,
    dual_order,
    norm,
    of_matrix,
    summed,
)
from svmqp.textbook.linear import dot, outer, total, trace

ZERO = constant(0)


def absolute(u: Expr) -> Expr:
    """Return |u|, entry by entry."""
    return apply("abs", u)


def largest(u: Expr) -> Expr:
    """Return ‖u‖∞."""
    return norm(u, inf)


def _box(u: Expr, radius: Expr) -> Proviso:
    return ball(u, largest, radius.shaped(())) if radius.uniform else ball(u, absolute, radius)


def _x_log_ratio(u: Expr, W: Expr) -> Expr:
    return apply("xlogx", u) if W.number == 1 else apply("rel_entr", u, W)


def _require_data(W: Expr, name: str) -> None:
    if not W.positive:
        raise UnreachedError(f"{name} in a constraint, inside another atom or with a zero weight")


def of_square(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return ‖u‖²/4W."""
    return Conjugate(total(apply("square", u) / W) / 4, point=u / W / 2)


def of_abs(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return 0 for |u| ≤ W."""
    box = _box(u, W)
    return Conjugate(ZERO, (box,), box.price.expr)


def of_pos(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return 0 for 0 ≤ u ≤ W."""
    low, high = condition("nonneg", u), condition("nonneg", W - u)
    return Conjugate(ZERO, (low, high), high.price.expr - low.price.expr)


def of_huber(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return ‖u‖²/4W for |u| ≤ 2MW."""
    box = _box(u, 2 * atom.args[1] * W)
    return Conjugate(of_square(u, W, atom).value, (box,), u / W / 2 + box.price.expr)


def of_exp(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return Σ u log(u/W) − u."""
    value = total(_x_log_ratio(u, W) - u)
    return Conjugate(value, (condition("nonneg", u),), apply("log", u / W))


def of_log(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return Σ W log(W/−u) − W."""
    ratio = -W * apply("log", -u / W) if W.number else apply("rel_entr", W, -u)
    return Conjugate(total(ratio - W), (condition("nonneg", -u),), -W / u)


def of_entropy(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return Σ qW exp(u/W − 1), for z log(z/q)."""
    prior = atom.args[1] if atom.args[1:] else constant(1)
    point = apply("exp", u / W - 1)
    scaled = W * point if W.positive and len(W.terms) == 1 else apply("scaled_exp", u - W, W)
    return Conjugate(dot(prior, scaled), point=prior * point)


def of_logistic(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return Σ u log(u/W) + (W − u) log(1 − u/W)."""
    value = total(_x_log_ratio(u, W) + _x_log_ratio(W - u, W))
    within = condition("nonneg", u), condition("nonneg", W - u)
    return Conjugate(value, within, apply("log", u) - apply("log", W - u))


def of_power(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return |p − 1| Σ W |u/pW|^q, on the side where that is finite."""
    (p,) = atom.data
    _require_data(W, f"the power {p}")
    side = TABLE[atom.op].curvature
    ratio = side * u / (p * W)
    base = ratio if p < 1 else apply("abs" if atom.op == "even_power" else "pos", ratio)
    value = side * (p - 1) * dot(W, power(base, dual_order(p)))
    point = power(base, 1 / (p - 1))
    if atom.op == "even_power":
        point = power(apply("pos", ratio), 1 / (p - 1)) - power(apply("pos", -ratio), 1 / (p - 1))
    return Conjugate(value, (condition("nonneg", -u),) if p < 1 else (), point)


def power(base: Expr, p: Fraction) -> Expr:
    """Return the entries of `base`, which are not negative, to the power p."""
    if p in (0, 1, 2):
        return apply("square", base) if p == 2 else base if p else constant(1, base.shape)
    return apply("concave_power" if 0 < p < 1 else "power", base, data=(p,))


def of_norm(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return 0 where the dual norm of u is at most W."""
    q = dual_order(*atom.data)
    within = ball(u, partial(norm, p=q, rows=bool(atom.shape)), W)
    return Conjugate(ZERO, (within,), within.price.expr if q == 2 else None)


def _along_rows(values: Expr, like: Expr) -> Expr:
    return outer(values, constant(1, like.shape[1:])) if values.shape else values


def of_max(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return 0 for u ≥ 0 with the sum W."""
    signs, mass = condition("nonneg", u), condition("zero", W - summed(u, rows=bool(atom.shape)))
    return Conjugate(ZERO, (signs, mass), _along_rows(mass.price.expr, u) - signs.price.expr)


def of_log_sum_exp(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return Σ u log(u/W) for u ≥ 0 with the sum W."""
    simplex, weight = of_max(u, W, atom).conditions, _along_rows(W, u)
    point = apply("log", u / weight) + _along_rows(simplex[1].price.expr, u) + 1
    return Conjugate(total(_x_log_ratio(u, weight)), simplex, point)


def of_sum_largest(u: Expr, W: Expr, atom: Atom) -> Conjugate:
    """Return 0 for 0 ≤ u ≤ W with the sum kW."""
    mass = condition("zero", W * atom.data[0] - summed(u, rows=bool(atom.shape)))
    box = of_pos(u, _along_rows(W, u), atom)
    point = box.point and box.point + _along_rows(mass.price.expr, u)
    return Conjugate(ZERO, (*box.conditions, mass), point)


def of_spectral(dual: str, u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return 0 where the `dual` norm of U is at most W."""
    return Conjugate(ZERO, (ball(u, partial(apply, dual), W),))


def of_lambda_max(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return 0 for U ⪰ 0 with the trace W."""
    return Conjugate(ZERO, (condition("psd", u), condition("zero", W - trace(u))))


def of_log_det(u: Expr, W: Expr, _: Atom) -> Conjugate:
    """Return −W log det(−U/W) − nW."""
    _require_data(W, "log_det")
    value = -W * (apply("log_det", -u / W) + u.shape[0])
    return Conjugate(value, (condition("psd", -u),), W * of_matrix("inverse", -u))
