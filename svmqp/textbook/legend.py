"""What the letters of a derivation stand for."""

from collections import defaultdict
from collections.abc import Sequence

from svmqp.render import Block, Maths, Prose, prose, quoted, say, separated
from svmqp.textbook.algebra import Role, Symbol, in_order, inside
from svmqp.textbook.primal import Restriction
from svmqp.textbook.printing import shown
from svmqp.textbook.relations import Line, column, condition_lines, constraint_line
from svmqp.textbook.working import Working

_NOTATION = {
    "𝟏": say("{} is all ones. ", Maths("𝟏", r"\mathbf{1}")),
    "∘": say("{} multiplies entry by entry. ", Maths("∘", r"\circ")),
    "₊": say("{} is {}. ", Maths("(t)₊", "(t)_+"), Maths("max(t, 0)", r"\max(t, 0)")),
    "sym(": say(
        "{} is {}. ",
        Maths("sym(M)", r"\operatorname{sym}(M)"),
        Maths("½(M + Mᵀ)", r"\tfrac{1}{2}(M + M^\top)"),
    ),
    "vec(": say("{} lists a matrix column by column. ", Maths("vec", r"\operatorname{vec}")),
    "mat(": say("{} fills a matrix column by column. ", Maths("mat", r"\operatorname{mat}")),
}
_RAISED = str.maketrans("0123456789×", "⁰¹²³⁴⁵⁶⁷⁸⁹ˣ")


def legend(working: Working, pages: str) -> list[Block]:
    """Return the sizes of the variables and the data, and what notation `pages` uses."""
    given = working.given
    sides = [given.objective, *(side for c in given.constraints for side in (c.left, c.right))]
    data = [
        s for s in in_order(frozenset().union(*(e.symbols for e in sides))) if s.role == Role.DATA
    ]
    plain = [symbol for symbol in data if symbol.picks is None]
    items: list[Block] = [
        *column("variables", _spaces(given.variables)),
        *column("data", _spaces(plain)),
    ]
    words: list[str | Maths] = []
    for symbol in (symbol for symbol in plain if symbol.note):
        words += [shown(symbol.expr), f" {symbol.note}. "]
    if blocks := [symbol for symbol in data if symbol.picks is not None and symbol.shape[1:]]:
        text = "{} is those rows of the identity, and a range includes both ends. "
        words += say(text, shown(blocks[0].expr)).parts
    if len(plain) < len(data) or any(x.picks is not None for x in given.variables):
        words.append(f"Entries count from {working.names.first}. ")
    if any(atom.op == "huber" for side in sides for atom in inside(side)):
        huber = Maths("huber(t; M)", r"\operatorname{huber}(t; M)")
        cases = (
            Maths("t²", "t^2"),
            Maths("|t| ≤ M", r"|t| \le M"),
            Maths("2M|t| − M²", "2M|t| - M^2"),
        )
        words += say("{} is {} for {}, and otherwise {}. ", huber, *cases).parts
    if any(len(x.shape) == 2 for x in working.primal.variables) and (
        "‖∞" in pages or "‖₁" in pages
    ):
        words.append("A matrix's 1-norm and ∞-norm are those of its entries. ")
    if any(atom.op in {"nuclear", "spectral"} for side in sides for atom in inside(side)):
        norms = Maths("‖M‖₂", r"\lVert M \rVert_2"), Maths("‖M‖*", r"\lVert M \rVert_*")
        words += say("{} is the largest singular value, and {} the sum of them. ", *norms).parts
    words += [
        part for mark, sentence in _NOTATION.items() if mark in pages for part in sentence.parts
    ]
    return [*items, Prose(tuple(words))] if words else items


def multipliers(constraints: Sequence[Restriction]) -> list[Block]:
    """Return each constraint's multiplier, with its sign."""
    rows: list[Line] = []
    for c in constraints:
        signs = condition_lines(c.signs()) or _spaces([c.multiplier])
        label = c.sources[0].label if c.place is not None else None
        named = [f"({quoted(label)[1:-1]})"] if label and label != c.multiplier.name else []
        rows.append([*signs[0], "for", *constraint_line(c), *named])
    if not rows:
        return ["There are no constraints, so the Lagrangian is the objective."]
    words = prose("Rule: write each as $… ≤ 0$ or $… = 0$, and add it times its multiplier.")
    return ["Give each constraint a multiplier.", *column("", rows), words]


def _spaces(symbols: Sequence[Symbol]) -> list[Line]:
    alike = defaultdict(list)
    for symbol in symbols:
        alike[symbol.shape, symbol.symmetric, symbol.sign * (not symbol.shape)].append(symbol)
    entries = []
    for (shape, symmetric, sign), members in alike.items():
        names = separated([shown(symbol.expr)] for symbol in members)
        relation: Line = ["≥" if sign > 0 else "≤", Maths("0", "0")]
        entries.append([*names, *(relation if sign else ["∈", _space(shape, symmetric)])])
    return [separated(entries)] if entries else []


def _space(shape: tuple[int, ...], symmetric: bool) -> Maths:
    size = "×".join(map(str, shape[:1] if symmetric else shape))
    latex = rf"\mathbf{{{'S' if symmetric else 'R'}}}" + (f"^{{{size}}}" if size else "")
    return Maths(
        ("𝕊" if symmetric else "ℝ") + size.translate(_RAISED), latex.replace("×", r" \times ")
    )
