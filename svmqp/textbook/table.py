"""The table of functions. A new atom is one entry, with its conjugate."""

from dataclasses import replace
from fractions import Fraction
from functools import partial
from math import inf
from typing import Any

import cvxpy as cp
from cvxpy.atoms.elementwise.huber import HuberAtom

from svmqp.textbook import conjugates
from svmqp.textbook.functions import (
    TABLE as TABLE,
)
from svmqp.textbook.functions import (
    Function,
)

# cvxpy writes a power with a denominator up to this as a few second-order cones, exactly.
SIMPLE_DENOMINATOR = 4


def _simple(p: Any) -> bool:
    return max(abs(Fraction(p).numerator), Fraction(p).denominator) <= SIMPLE_DENOMINATOR


def _lower_norm(x: Any, p: Any, axis: int | None = None) -> Any:
    return cp.norm_inf(x, axis) if p == inf else cp.pnorm(x, p, axis, approx=_simple(p))


_POWER = Function(
    "{b0}{^p}",
    "{b0}^{{{p}}}",
    lambda x, p: cp.power(x, p, approx=_simple(p)),
    conjugate=conjugates.of_power,
    rule="the conjugate of a power, which is the power q with 1/p + 1/q = 1",
    sign=1,
    domain="positive",
)
_ENTROPY = Function(
    "{d0} log {d0}",
    r"{d0} \log {d0}",
    lambda x: -cp.entr(x),
    conjugate=conjugates.of_entropy,
    rule="the conjugate of negative entropy, which is an exponential",
    domain="positive",
)
_NORM = Function(
    "‖{0}‖{_p}",
    r"\lVert {0} \rVert_{{{_p}}}",
    _lower_norm,
    conjugate=conjugates.of_norm,
    rule="the conjugate of a norm, which is zero on a ball of the dual norm",
    acts_on="entries",
    sign=1,
    degree=1,
    even=True,
)

TABLE["square"] = Function(
    "{b0}²",
    "{b0}^2",
    cp.square,
    conjugate=conjugates.of_square,
    rule="a convex quadratic is least where its gradient is zero",
    sign=1,
    degree=2,
    even=True,
)
TABLE["quad"] = Function(
    "{b0}ᵀ{d1}{b0}", r"{b0}^\top {d1} {b0}", cp.quad_form, acts_on="matrix", sign=1, degree=2
)
TABLE["abs"] = Function(
    "|{0}|",
    r"\lvert {0} \rvert",
    cp.abs,
    cp.abs,
    conjugate=conjugates.of_abs,
    rule="the conjugate of an absolute value or 1-norm, which is zero on a box",
    sign=1,
    degree=1,
    even=True,
    polyhedral=True,
)
TABLE["pos"] = Function(
    "({0})₊",
    "({0})_+",
    cp.pos,
    conjugate=conjugates.of_pos,
    rule="the conjugate of the positive part, which is zero between 0 and its weight",
    sign=1,
    polyhedral=True,
)
TABLE["maximum"] = Function("max({all})", r"\max({all})", cp.maximum, polyhedral=True)
TABLE["huber"] = Function(
    "huber({0}; {1})",
    r"\operatorname{{huber}}({0}; {1})",
    cp.huber,
    HuberAtom,
    conjugate=conjugates.of_huber,
    rule="the conjugate of Huber's function, which is a square on a box",
    sign=1,
    even=True,
)
TABLE["exp"] = Function(
    "exp({0})",
    r"\exp\left({0}\right)",
    cp.exp,
    cp.exp,
    conjugate=conjugates.of_exp,
    rule="the conjugate of the exponential, which is a negative entropy",
    sign=1,
)
TABLE["scaled_exp"] = Function("{b1} exp({d0}/{d1})", r"{b1} \exp({d0}/{d1})", cp.exp, sign=1)
TABLE["log"] = Function(
    "log {b0}",
    r"\log {b0}",
    cp.log,
    cp.log,
    conjugate=conjugates.of_log,
    rule="the conjugate of the negative logarithm, which is one again",
    curvature=-1,
    domain="positive",
)
TABLE["xlogx"] = _ENTROPY
TABLE["rel_entr"] = replace(
    _ENTROPY, text="{b0} log({d0}/{d1})", latex=r"{b0} \log({d0}/{d1})", lower=cp.rel_entr
)
TABLE["logistic"] = Function(
    "log(1 + exp({0}))",
    r"\log(1 + \exp({0}))",
    cp.logistic,
    cp.logistic,
    conjugate=conjugates.of_logistic,
    rule="the conjugate of the logistic loss, which is a negative binary entropy",
    sign=1,
)
TABLE["power"] = _POWER
TABLE["even_power"] = replace(_POWER, domain="", even=True)
TABLE["concave_power"] = replace(_POWER, curvature=-1)
TABLE["norm"] = _NORM
TABLE["max"] = Function(
    "max{_i} {entry}",
    r"\max_{{{i}}} {entry}",
    cp.max,
    cp.max,
    conjugate=conjugates.of_max,
    rule="the conjugate of the largest entry, which is zero on a simplex",
    acts_on="entries",
    polyhedral=True,
)
TABLE["log_sum_exp"] = Function(
    "log Σ{_i} exp({entry})",
    r"\log \sum_{{{i}}} \exp({entry})",
    cp.log_sum_exp,
    cp.log_sum_exp,
    conjugate=conjugates.of_log_sum_exp,
    rule="the conjugate of log-sum-exp, which is negative entropy on a simplex",
    acts_on="entries",
)
TABLE["sum_largest"] = Function(
    "sum_largest({0}, {p})",
    r"\operatorname{{sum\_largest}}({0}, {p})",
    cp.sum_largest,
    cp.sum_largest,
    data=lambda atom: (Fraction(str(atom.k)),),
    conjugate=conjugates.of_sum_largest,
    rule="the conjugate of a sum of the largest entries, which is zero on a slice of a box",
    acts_on="entries",
    polyhedral=True,
)
for _name, _dual, _atom, _order, _latex in (
    ("nuclear", "spectral", cp.normNuc, "*", "*"),
    ("spectral", "nuclear", cp.sigma_max, "₂", "2"),
):
    TABLE[_name] = replace(
        _NORM,
        text="‖{0}‖" + _order,
        latex=r"\lVert {0} \rVert_" + _latex,
        lower=_atom,
        source=_atom,
        conjugate=partial(conjugates.of_spectral, _dual),
        acts_on="matrix",
        even=False,
    )
TABLE["lambda_max"] = Function(
    "λmax({0})",
    r"\lambda_{{\max}}({0})",
    cp.lambda_max,
    cp.lambda_max,
    conjugate=conjugates.of_lambda_max,
    rule="the conjugate of the largest eigenvalue, zero on semidefinite matrices of fixed trace",
    acts_on="symmetric",
)
TABLE["log_det"] = Function(
    "log det {b0}",
    r"\log\det {b0}",
    cp.log_det,
    cp.log_det,
    conjugate=conjugates.of_log_det,
    rule="the conjugate of the negative log-determinant, which is one again",
    acts_on="symmetric",
    curvature=-1,
    domain="definite",
)
