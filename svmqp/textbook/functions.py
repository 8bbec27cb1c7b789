"""What the engine knows about a nonlinear function, and the conditions that a dual is made of."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property
from math import inf, prod
from typing import Any, Literal

from svmqp.textbook import linear
from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, added, constant


@dataclass(frozen=True)
class Proviso:
    """`expr` = 0, `expr` ≥ 0, `expr` ⪰ 0, or the ball norm(`expr`) ≤ `radius`.

    `price` stands for the condition's own multiplier, from which primal variables are read.
    `is_sign` marks the condition that a multiplier has from its constraint, such as α ≥ 0.
    """

    kind: Literal["zero", "nonneg", "psd", "ball"]
    expr: Expr
    price: Symbol = field(compare=False)
    radius: Expr = field(default_factory=lambda: constant(0))
    norm: Callable[[Expr], Expr] | None = None
    is_sign: bool = field(default=False, compare=False)

    @cached_property
    def symbols(self) -> frozenset[Symbol]:
        """Every symbol in the condition."""
        return self.expr.symbols | self.radius.symbols

    def size(self) -> Expr:
        """Return the left side of a ball."""
        return self.norm(self.expr) if self.norm else self.expr

    def replaced(self, values: Mapping[Atom, Expr]) -> "Proviso":
        """Return the condition with `values` put in."""
        expr, radius = replaced(self.expr, values), replaced(self.radius, values)
        if expr is self.expr and radius is self.radius:
            return self
        return replace(self, expr=expr, radius=radius, is_sign=False)

    @cached_property
    def gist(self) -> tuple[Any, ...]:
        """What two conditions share if they differ only by a positive factor."""
        scale = abs(self.expr.coefficient) if self.expr and not self.norm else 1
        return self.kind, self.expr / scale, self.radius, self.norm


@dataclass(frozen=True)
class Conjugate:
    """The supremum of ⟨u, z⟩ − W·φ(z) over z: its `value`, where it is finite, and its z."""

    value: Expr
    conditions: tuple[Proviso, ...] = ()
    point: Expr | None = None


@dataclass(frozen=True)
class Function:
    """An entry of the table.

    Attributes
    ----------
    text, latex
        Templates, in which {0} is an argument, {b0} the same in brackets if it needs them, and {p}
        the atom's data.
    lower
        Makes the cvxpy expression from the arguments, the data, and `axis` if it acts on rows.
    source, data
        The cvxpy atom that is read as this function, and how to get its data.
    conjugate, rule
        The conjugate at u for a weight W ≥ 0, and its name in the steps. A concave function gives
        that of its negative.
    acts_on
        Each entry; all entries at once, or each row; or a matrix as such.
    degree
        k if φ(tz) = |t|ᵏφ(z).
    even
        Whether φ depends only on the entries' sizes, and grows with them.
    domain
        "positive" or "definite" if the argument must be so.
    """

    text: str
    latex: str
    lower: Callable[..., Any]
    source: Any = None
    data: Callable[[Any], tuple[Any, ...]] = lambda _: ()
    conjugate: Callable[[Expr, Expr, Atom], Conjugate] | None = None
    rule: str = ""
    acts_on: Literal["entry", "entries", "matrix", "symmetric"] = "entry"
    curvature: int = 1
    sign: int = 0
    degree: int = 0
    even: bool = False
    polyhedral: bool = False
    domain: str = ""


TABLE: dict[str, Function] = {}
# Values that need no symbol.
_KNOWN: dict[tuple[str, Any], int] = {
    ("log", 1): 0,
    ("exp", 0): 1,
    ("xlogx", 1): 0,
    ("xlogx", 0): 0,
    ("power", 1): 1,
}


def condition(kind: Literal["zero", "nonneg", "psd", "ball"], expr: Expr) -> Proviso:
    """Return a condition with a price of its own."""
    return Proviso(kind, expr, Symbol(Role.MULTIPLIER, expr.shape))


def ball(expr: Expr, norm: Callable[[Expr], Expr], radius: Expr) -> Proviso:
    """Return the condition norm(expr) ≤ radius."""
    return replace(condition("ball", expr), radius=radius, norm=norm)


def apply(name: str, *args: Expr, data: tuple[Any, ...] = (), rows: bool = False) -> Expr:
    """Return a function of the table at `args`, with numbers and signs taken out where they can."""
    function, first = TABLE[name], args[0]
    if function.acts_on == "entry":
        shape = next((arg.shape for arg in args if arg.shape), ())
        if shape and all(arg.uniform for arg in args):
            return apply(name, *(arg.shaped(()) for arg in args), data=data).shaped(shape)
        first = first.shaped(shape)
    else:
        shape = first.shape[:1] if rows else ()
    if (known := _known(name, first)) is not None:
        return known.shaped(shape)
    scale = _common_factor(first) if function.degree else Fraction(1)
    inner = (first / scale if scale != 1 else first, *args[1:])
    atom = Atom(name, inner, shape, function.sign, data)
    return atom.expr * abs(scale) ** function.degree if scale != 1 else atom.expr


def norm(expr: Expr, p: Any, *, rows: bool = False) -> Expr:
    """Return the p-norm of all entries, or of each row."""
    if p == 1 or not expr.shape:
        return summed(apply("abs", expr), rows=rows)
    return apply("norm", expr, data=(p,), rows=rows)


def dual_order(p: Any) -> Any:
    """Return q with 1/p + 1/q = 1."""
    return 1 if p == inf else inf if p == 1 else Fraction(p) / (Fraction(p) - 1)


def summed(expr: Expr, *, rows: bool) -> Expr:
    """Return the sum of each row, or of all entries."""
    return linear.row_sums(expr) if rows else linear.total(expr)


def of_matrix(op: Literal["inverse", "root"], matrix: Expr) -> Expr:
    """Return the inverse or the square root of a semidefinite matrix."""
    return Atom(op, (matrix,), matrix.shape).expr


def replaced(expr: Expr, values: Mapping[Atom, Expr]) -> Expr:
    """Return `expr` with atoms replaced at any depth, in normal form again."""
    if len(values) == 1 and not all(atom.symbols <= expr.symbols for atom in values):
        return expr
    new = {atom: _replaced(atom, values) for atom in expr.atoms}
    if all(value is atom.expr for atom, value in new.items()):
        return expr
    terms = (
        prod(
            (new[a] if power == 1 else new[a] ** power for a, power in term.factors()),
            start=constant(term.coefficient, expr.shape),
        )
        for term in expr.summands()
    )
    return added(terms, expr.shape)


def _replaced(atom: Atom, values: Mapping[Atom, Expr]) -> Expr:
    if atom in values:
        return values[atom]
    args = [replaced(arg, values) for arg in atom.args]
    if all(new is old for new, old in zip(args, atom.args, strict=True)):
        return atom.expr
    if atom.op in TABLE:
        return apply(atom.op, *args, data=atom.data, rows=bool(atom.shape))
    if atom.op in {"inverse", "root"}:
        return Atom(atom.op, tuple(args), atom.shape).expr
    return linear.rebuilt(atom, args)


def _known(name: str, arg: Expr) -> Expr | None:
    if name in {"abs", "pos"} and arg.sign and arg.role < Role.VARIABLE:
        return arg if arg.sign > 0 else -arg * int(name == "abs")
    if not arg and TABLE[name].degree:
        return constant(0)
    if name == "square" and (atom := arg.atom) is not None and atom.op == "abs":
        return apply(name, *atom.args)
    if name == "square" and arg.number is not None:
        return arg * arg
    return constant(_KNOWN[name, arg.number]) if (name, arg.number) in _KNOWN else None


def _common_factor(expr: Expr) -> Fraction:
    """Return the size that all coefficients share, negated if all the leading terms are."""
    sizes = {abs(k) for k in expr.terms.values()}
    leading = expr if expr.role == Role.VARIABLE else expr.only(expr.role)
    negative = sum(1 if k < 0 else -1 for k in leading.terms.values())
    flipped = negative == len(expr.terms) if expr.role == Role.VARIABLE else negative > 0
    return (sizes.pop() if len(sizes) == 1 else Fraction(1)) * (-1 if flipped else 1)
