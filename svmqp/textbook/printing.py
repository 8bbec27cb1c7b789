"""The algebra as Unicode and as LaTeX, in a textbook's notation."""

from fractions import Fraction
from math import inf
from typing import Any

from svmqp.render import Maths, subscript
from svmqp.textbook.algebra import Atom, Expr, Role, Symbol, product
from svmqp.textbook.arranging import arranged, by_rows, entry
from svmqp.textbook.linear import transpose
from svmqp.textbook.naming import is_letter, written
from svmqp.textbook.pieces import (
    ONES,
    RAISED,
    Binding,
    Typeset,
    base,
    fill,
    held,
    indexed,
    numeral,
    side_by_side,
    transposed,
)
from svmqp.textbook.table import TABLE


def parts(expr: Expr) -> list[str | Maths]:
    """Return the terms and the signs between them, for a formula that may break across lines."""
    found: list[str | Maths] = []
    for term in arranged(expr):
        piece, negative = _term(term), term.coefficient < 0
        if found:
            found += ["−" if negative else "+", piece]
        else:
            found.append(
                fill("−{0}", "{{-}}{0}", piece, binding=Binding.SUM) if negative else piece
            )
    return found or [Typeset("0", "0")]


def shown(expr: Expr) -> Typeset:
    """Return the expression on one line."""
    pieces = parts(expr)
    if len(pieces) == 1 and isinstance(pieces[0], Typeset):
        return pieces[0]
    text = " ".join(p if isinstance(p, str) else p.text for p in pieces)
    latex = " ".join(p.replace("−", "-") if isinstance(p, str) else p.latex for p in pieces)
    return Typeset(text, latex, Binding.SUM)


def _term(term: Expr) -> Typeset:
    """Return a term without its sign."""
    k, pairs = abs(term.coefficient), term.factors()
    above = [(a, p) for a, p in pairs if p > 0]
    below = [(a, -p) for a, p in pairs if p < 0]
    ones = bool(term.shape) and term.uniform
    if not below:
        return _product(k, above, ones=ones)
    top, bottom = (Fraction(k.numerator), k.denominator) if k.denominator < 100 else (k, 1)
    under = _product(Fraction(bottom), below, ones=False)
    over = _product(top, above, ones=ones)
    numerator = over if over.text.startswith("Σ") else held(over, Binding.PRODUCT)
    text = f"{numerator.text}/{held(under, Binding.SCRIPTED).text}"
    if any(a.shape for a, _ in below):
        return Typeset(text, rf"\frac{{{over.latex}}}{{{under.latex}}}", Binding.ENTRYWISE)
    if (above and all(a.role == Role.DATA and a.op != "entry" for a, _ in below)) or term.shape:
        body = held(_product(Fraction(1), above, ones=ones), Binding.OPEN)
        latex = rf"\frac{{{numeral(top, alone=True).latex}}}{{{under.latex}}} {body.latex}"
        return Typeset(text, latex, min(body.binding, Binding.ENTRYWISE))
    lone = _unbracketed(top, above) or over, _unbracketed(Fraction(bottom), below) or under
    return Typeset(text, rf"\frac{{{lone[0].latex}}}{{{lone[1].latex}}}", Binding.ENTRYWISE)


def _unbracketed(k: Fraction, pairs: list[tuple[Atom, int]]) -> Typeset | None:
    alone = k == 1 and len(pairs) == 1 and pairs[0][1] == 1 and pairs[0][0].op == "group"
    return shown(pairs[0][0].args[0]) if alone else None


def _product(k: Fraction, pairs: list[tuple[Atom, int]], *, ones: bool) -> Typeset:
    pairs = sorted(
        pairs, key=lambda pair: pair[0].op not in {"symbol", "entry"} and not pair[0].shape
    )
    scalars = [_power(a, p) for a, p in pairs if not a.shape]
    scalars.sort(key=lambda piece: piece.binding < Binding.SCRIPTED)
    arrays = [_power(a, p) for a, p in pairs if a.shape]
    if len(arrays) > 1:
        tight = [held(piece, Binding.SCRIPTED) for piece in arrays]
        text, latex = "∘".join(p.text for p in tight), r" \circ ".join(p.latex for p in tight)
        arrays = [Typeset(text, latex, Binding.ENTRYWISE)]
    pieces = scalars + arrays + [ONES] * ones
    if arrays or ones:
        pieces = [*(held(piece, Binding.SCRIPTED) for piece in pieces[:-1]), pieces[-1]]
    if k == 1 and pieces:
        return side_by_side(*pieces)
    number = numeral(k, alone=not pieces)
    if pieces and pieces[0].text.startswith(ONES.text):
        return fill(
            "{0}·{1}", r"{0} \cdot {1}", number, side_by_side(*pieces), binding=Binding.PRODUCT
        )
    return side_by_side(number, *pieces)


def _power(atom: Atom, power: int) -> Typeset:
    piece = _atom(atom)
    if power == 1:
        return piece
    raised = "{0}" + str(power).translate(RAISED), f"{{0}}^{{{{{power}}}}}"
    return fill(*raised, base(piece), binding=Binding.SCRIPTED)


def _selector(expr: Expr) -> Symbol | None:
    atom = expr.atom
    picks = isinstance(atom, Symbol) and atom.role == Role.DATA and atom.picks is not None
    return atom if picks and isinstance(atom, Symbol) else None


def _atom(atom: Atom) -> Typeset:
    if isinstance(atom, Symbol):
        if _selector(atom.expr):
            return indexed(Typeset(atom.name[0], atom.name[0]), atom.note)
        name = written(atom.name)
        return Typeset(name.text, name.latex, wordy=not is_letter(atom.name))
    if atom.op in TABLE:
        return _function(atom)
    if atom.op == "total":
        return _total(atom.args[0])
    if atom.op == "matmul":
        return _matmul(*atom.args)
    args = [shown(arg) for arg in atom.args]
    if atom.op == "entry":
        return indexed(args[0], atom.data)
    if atom.op == "outer":
        return side_by_side(held(args[0], Binding.PRODUCT), transposed(args[1]))
    if atom.op == "stack":
        return _stack(atom)
    if atom.op in {"group", "transpose"}:
        return held(args[0], Binding.OPEN) if atom.op == "group" else transposed(args[0])
    if atom.op in {"inverse", "root"}:
        marks = ("{0}⁻¹", "{0}^{{-1}}") if atom.op == "inverse" else ("{0}^½", "{0}^{{1/2}}")
        return fill(*marks, base(args[0]), binding=Binding.SCRIPTED)
    if atom.op == "eye":
        return Typeset("I", "I")
    word = ("mat" if atom.shape[1:] else "vec") if atom.op == "reshape" else atom.op
    return fill(word + "({0})", rf"\operatorname{{{{{word}}}}}({{0}})", *args)


def _stack(atom: Atom) -> Typeset:
    rows = _rows(atom)
    text = "; ".join("  ".join(cell.text for cell in row) for row in rows)
    latex = r" \\ ".join(" & ".join(cell.latex for cell in row) for row in rows)
    return Typeset(f"[{text}]", rf"\begin{{bmatrix}} {latex} \end{{bmatrix}}")


def _rows(atom: Atom) -> list[list[Typeset]]:
    """Return the blocks of a stack by row, with those that `bmat` nests taken apart."""
    if atom.data[0][0] is None:
        return [[shown(block) for block in atom.args]]
    rows = []
    for block in atom.args:
        inner, lies = block.atom, len(atom.shape) > len(block.shape) == 1
        if inner is not None and inner.op == "stack" and lies:
            rows.append([transposed(shown(e)) if e.shape else shown(e) for e in inner.args])
        elif inner is not None and inner.op == "stack":
            rows += _rows(inner)
        else:
            rows.append([transposed(shown(block)) if lies else shown(block)])
    return rows


def _matmul(left: Expr, right: Expr) -> Typeset:
    if picker := _selector(left):
        return _picked(right, picker.note)
    if picker := _selector(transpose(right)):
        flipped = left.atom is not None and left.atom.op == "transpose" and not right.shape[1:]
        index = f"{picker.note},:" if flipped else f":,{picker.note}"
        return indexed(shown(transpose(left) if flipped else left), index)
    return side_by_side(held(shown(left), Binding.PRODUCT), held(shown(right), Binding.PRODUCT))


def _total(array: Expr) -> Typeset:
    pairs, matrix = array.factors(), len(array.shape) == 2
    (first, power), others = pairs[0], product(pairs[1:], array.shape)
    if not pairs[1:] and (power == 2 or (power == 1 and first.op in {"square", "abs"})):
        inner = shown(first.expr if power == 2 else first.args[0])
        if power == 1 and first.op == "abs":
            return fill("‖{0}‖₁", r"\lVert {0} \rVert_1", inner, binding=Binding.SCRIPTED)
        marks = (
            ("‖{0}‖_F²", r"\lVert {0} \rVert_F^2") if matrix else ("‖{0}‖²", r"\lVert {0} \rVert^2")
        )
        return fill(*marks, inner, binding=Binding.SCRIPTED)
    for atom, _ in pairs:
        if pairs[1:] and not matrix and (picker := _selector(atom.expr)):
            return _picked(array / atom.expr, picker.note)
    if by_rows(array) or any(a.op in TABLE or p != 1 for a, p in pairs):
        index = "ij" if matrix else "i"
        signs = "Σ" + subscript(index) + " {0}", rf"\sum_{{{{{','.join(index)}}}}} {{0}}"
        return fill(*signs, held(shown(entry(array, index)), Binding.OPEN), binding=Binding.OPEN)
    if matrix:
        return _matrix_total(array)
    if not pairs[1:]:
        return side_by_side(transposed(ONES), held(_atom(first), Binding.PRODUCT))
    left, right = _atom(first), shown(others)
    if first.op == "matmul" and isinstance(others.atom, Symbol) and others.role <= first.role:
        left, right = right, left
    return side_by_side(transposed(left), held(right, Binding.PRODUCT))


def _picked(array: Expr, index: str) -> Typeset:
    """Return some entries of a vector, or some rows of a matrix or of some of its columns."""
    atom = array.atom
    if atom is not None and atom.op == "matmul" and (columns := _selector(transpose(atom.args[1]))):
        return indexed(shown(atom.args[0]), f"{index},{columns.note}")
    return indexed(shown(array), index + ",:" * (len(array.shape) == 2))


def _matrix_total(array: Expr) -> Typeset:
    atoms = sorted((atom for atom, _ in array.factors()), key=lambda atom: atom.op != "eye")
    rest = array / atoms[0].expr
    if not atoms[1:]:
        return side_by_side(transposed(ONES), held(shown(array), Binding.PRODUCT), ONES)
    if atoms[0].op == "eye":
        inner = _unbracketed(Fraction(1), rest.factors()) or shown(rest)
    elif rest.atom is not None and rest.atom.op == "transpose":
        inner = side_by_side(_atom(atoms[0]), held(shown(transpose(rest)), Binding.PRODUCT))
    else:
        same = isinstance(rest.atom, Symbol) and rest.atom.symmetric
        left = atoms[0].expr if same else transpose(atoms[0].expr)
        inner = side_by_side(shown(left), held(shown(rest), Binding.PRODUCT))
    return fill("tr({0})", r"\operatorname{{tr}}({0})", inner)


def _function(atom: Atom) -> Typeset:
    function, first = TABLE[atom.op], atom.args[0]
    if by_rows(atom.expr) and function.acts_on == "entries":
        return fill("({0})ᵢ", r"\bigl({0}\bigr)_i", shown(entry(atom.expr, "i")))
    args = [shown(first), *(shown(a.shaped(()) if a.uniform else a) for a in atom.args[1:])]
    index = "ij" if first.shape[1:] else "j" if any(a.op == "entry" for a in first.atoms) else "i"
    fields: dict[str, Any] = {f"b{k}": base(arg) for k, arg in enumerate(args)}
    fields |= {f"d{k}": held(arg, Binding.SCRIPTED) for k, arg in enumerate(args)}
    fields["all"] = Maths(", ".join(a.text for a in args), ", ".join(a.latex for a in args))
    fields["i"], fields["_i"] = Maths(index, index), Maths(subscript(index), "")
    if "{entry}" in function.text:
        inner = shown(entry(first, index))
        fields["entry"] = inner if "({entry})" in function.text else held(inner, Binding.OPEN)
    fields |= _orders(*atom.data, matrix=len(first.shape) == 2) if atom.data else {}
    text = function.text.format(*(a.text for a in args), **{k: v.text for k, v in fields.items()})
    latex = function.latex.format(
        *(a.latex for a in args), **{k: v.latex for k, v in fields.items()}
    )
    text = text.replace("log (", "log(").replace("det (", "det(")
    opens = any(sign in function.text for sign in ("log {", "{d0} log", " exp({d", "{_i}", "det"))
    binding = Binding.PRODUCT if atom.op == "quad" else Binding.OPEN if opens else Binding.SCRIPTED
    return Typeset(text, latex, binding, function.text[:2].isalpha())


def _orders(p: Any, *, matrix: bool) -> dict[str, Maths]:
    """Return an exponent or a norm's order: plain, raised and lowered."""
    text, latex = ("∞", r"\infty") if p == inf else (str(p), str(p))
    whole = p != inf and p.denominator == 1 if isinstance(p, Fraction) else p != inf
    low = (
        "_F"
        if p == 2 and matrix
        else subscript(text)
        if whole
        else text
        if p == inf
        else f"_({text})"
    )
    high = text.translate(RAISED) if whole else f"^({text.replace('-', '−')})"
    return {
        "p": Maths(text, latex),
        "^p": Maths(high, latex),
        "_p": Maths(low, "F" if low == "_F" else latex),
    }
