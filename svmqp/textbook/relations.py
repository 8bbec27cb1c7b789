"""Constraints and conditions as a textbook writes them."""

from collections.abc import Sequence
from math import inf

from svmqp.render import Formula, Maths, maths
from svmqp.textbook.algebra import Expr, Role, added, constant, grouped
from svmqp.textbook.arranging import arranged, by_rows, entry
from svmqp.textbook.functions import Proviso, norm
from svmqp.textbook.linear import dot, matmul
from svmqp.textbook.primal import Restriction
from svmqp.textbook.printing import parts

Line = list[str | Maths]
ZERO = constant(0)

_MIRRORED = {"≤": "≥", "≥": "≤", "⪯": "⪰", "⪰": "⪯", "=": "=", "<": ">", "≺": "≻"}
_EACH = Maths("  for all i", r"\quad\text{for all } i")
_DEFINITE = {"≺": Maths(" ≺ ", r"\prec"), "≻": Maths(" ≻ ", r"\succ")}


def line(*items: Expr | str | Maths) -> Line:
    """Return expressions with signs between them. A uniform side is written as its scalar."""
    indexed = any(isinstance(item, Expr) and by_rows(item) for item in items)
    found: Line = []
    for item in items:
        if not isinstance(item, Expr):
            found.append(_DEFINITE.get(item, item) if isinstance(item, str) else item)
        elif indexed and item.shape:
            found += parts(entry(item, "i"))
        else:
            keeps = len(item.shape) == 2 and "=" not in items and {"≤", "≥"}.isdisjoint(items)
            found += parts(item.shaped(()) if item.uniform and not keeps else item)
    return [*found, _EACH] if indexed else found


def inline(items: Line) -> Maths:
    """Return a line as one piece, for a sentence or a table."""
    pieces = [maths(item) if isinstance(item, str) else item for item in items]
    return Maths(" ".join(p.text for p in pieces), " ".join(p.latex for p in pieces))


def column(lead: str, lines: Sequence[Line]) -> list[Formula]:
    """Return lines one under another, with words before the first."""
    return [Formula(tuple(one), "" if k else lead) for k, one in enumerate(lines)]


def constraint_line(constraint: Restriction, *, strict: bool = False) -> Line:
    """Return a primal constraint, with the side that holds more of the variables first."""
    left, right = constraint.left, constraint.right
    sign = "≤" if constraint.kind == "cone" else str(constraint.kind)
    sign = {"≤": "<", "⪯": "≺"}[sign] if strict else sign
    if constraint.kind == "cone":
        return line(norm(left, 2, rows=bool(right.shape)), sign, right)
    keeps_data = bool(left.only(Role.DATA)) and not right.only(Role.DATA)
    simple = all(atom.op == "symbol" for atom in left.atoms)
    if left.role < right.role or (
        keeps_data and simple and sign != "=" and right.role == left.role
    ):
        return line(right, _MIRRORED[sign], left)
    return line(left, sign, right)


def condition_lines(conditions: Sequence[Proviso]) -> list[Line]:
    """Return the conditions, with a lower and an upper bound on one thing joined."""
    rows = [_sides(c) for c in conditions]
    floors = {left: right for left, sign, right in rows if sign == "≥"}
    capped = {left for left, sign, _ in rows if sign == "≤"}
    lines = []
    for left, sign, right in rows:
        if sign == "≤" and left in floors:
            lines.append(line(floors[left], "≤", left, "≤", right))
        elif sign != "≥" or left not in capped or floors[left] != right:
            lines.append(line(left, sign, right))
    return lines


def _sides(c: Proviso) -> tuple[Expr, str, Expr]:
    """Put the terms with a plus sign on one side, and the multipliers on the left."""
    if c.kind == "ball":
        return c.size(), "≤", c.radius
    sign = {"zero": "=", "nonneg": "≥", "psd": "⪰"}[c.kind]
    if c.kind == "zero" and len(c.expr.terms) > 1 and len(whole := arranged(c.expr)) == 1:
        return c.expr / whole[0].coefficient, sign, ZERO
    minus = added((-term for term in c.expr.summands() if term.coefficient < 0), c.expr.shape)
    plus = c.expr + minus
    heavier = (minus.role, bool(minus), not minus.uniform) > (
        plus.role,
        bool(plus),
        not plus.uniform,
    )
    left, sign, right = (minus, _MIRRORED[sign], plus) if heavier else (plus, sign, minus)
    if left.atom is not None and left.atom.op == "abs" and right.uniform and sign == "≤":
        return norm(left.atom.args[0], inf), sign, right.shaped(())
    return left, sign, right


def slackness_line(constraint: Restriction) -> Line:
    """Return that a multiplier is zero wherever its constraint is slack."""
    if constraint.partner is not None:
        return line(added(dot(weight, -expr) for weight, expr in constraint.products()), "=", ZERO)
    multiplier, slack = constraint.multiplier.expr, constraint.expr
    slack = -slack if all(k < 0 for k in slack.terms.values()) else slack
    if constraint.kind == "⪯":
        return line(matmul(multiplier, grouped(slack)), "=", ZERO)
    return line(multiplier * grouped(slack), "=", ZERO)
