"""Read a dual as students write it: with sums and indices, or term by term.

The text is respelled for `symbolic.parsing`, which runs nothing. A Σ becomes a factor, so that
after expanding, each term carries the sums that it stands under.
"""

import math
import re
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import sympy as sp

from svmqp.errors import InputError, TooLargeError
from svmqp.render import quoted, subscript
from svmqp.render.notation import RAISED
from svmqp.symbolic.parsing import LONGEST_TEXT, parse
from svmqp.teach.exercise_answers import DASHES, LARGEST
from svmqp.teach.exercise_grading import DualForm

# A dual of twelve rows has under a hundred terms. Expanding more than this could take long.
MOST_TERMS = 1000
_T = r"\s*(?:ᵀ|\^\s*T|\^\s*top|')\s*\*?\s*"
_RESPELLINGS = (
    (r"\\t?frac\s*\{([^{}]*)\}\s*\{([^{}]*)\}", r"((\1)/(\2))"),
    (r"\\\||\|\||\\[lr]?Vert", "‖"),
    (r"\\left|\\right|\\quad|\\[,;! ]|\$", " "),
    (r"\\(?:text|mathrm)\{([^{}]*)\}", r" \1 "),
    (r"\\cdot|\\times|[·⋅×]", "*"),
    (r"\\leq?|≤|=<", "<="),
    (r"\\geq?|≥|=>", ">="),
    (r"\\|_", ""),
    (r"(?i:alpha|lambda)|[αλ]", "a"),
    (r"(?i:sum)|[Σ∑]", "Σ"),
    (r"Σ\{?([ij])\s*=\s*\d\}?\^(?:\{\w+\}|\w)", r"Σ\1 "),
    (r"([aΣyxKQ]|\^)\{([\w,]*)\}", lambda found: found[1] + found[2].replace(",", "") + " "),
    (r"(?:for|∀)\s*(?:all|each|every)?\s*i\b(?:\s*=[\d\s,.…n]*)?", ""),
    (r"K\(\s*xi\s*,\s*xj\s*\)", "Kij"),
    (r"[<⟨]\s*xi\s*,\s*xj\s*[>⟩]", "xi xj"),
    (rf"a{_T}Q\s*\*?\s*a", "(Σ ai aj Qij)"),
    (rf"(?:[1e]{_T}a|a{_T}[1e])", "(Σ ai)"),
    (rf"(?:y{_T}a|a{_T}y)", "(Σ yi ai)"),
    (rf"(xi){_T}", r"\1 "),
    (r"[{\[]", "("),
    (r"[}\]]", ")"),
    ("²", "^2 "),
    ("½", "(1/2)"),
    ("¼", "(1/4)"),
    (r"‖([^‖]*)‖\s*(?:\^|\*\*)\s*2", lambda found: f"(({found[1]})({_in_j(found[1])}))"),
)
_SENSE = re.compile(
    r"\W*(max|min)(?:imi[sz]e)?(?:a\b|\s*\(a\)|\s+over\s+a\b)?[\s:]*", re.IGNORECASE
)
_JOINTS = re.compile(
    r"subject\s+to|such\s+that|\bs\.?\s?t\b\.?|\b(?:and|with|where)\b|[;:\n]", re.I
)
_TOKEN = re.compile(
    r"(\d+\.?\d*|\.\d+)|(a\d+|[ayx][ij]?|[KQ](?:ij|ji)|C|Σ[ij]{0,2})|(\*\*|[-+*/^()<>=,])|(\S)"
)


@dataclass(frozen=True)
class WrittenDual:
    """The `objective` to maximise, and constraints that are each `<= 0`, in `multipliers`.

    `strict` says that one of them was written with < or >.
    """

    objective: Any
    constraints: list[Any]
    multipliers: list[Any]
    strict: bool


def read_dual(text: Any, form: DualForm) -> WrittenDual:
    """Read "maximise … subject to …". To minimise is to maximise the negative."""
    if not isinstance(text, str) or len(text) > LONGEST_TEXT:
        raise InputError(f"Give the dual as text of up to {LONGEST_TEXT:,} characters.")
    text = text.translate(DASHES).translate(str.maketrans(RAISED)).strip().removesuffix(".")
    for pattern, spelling in _RESPELLINGS:
        text = re.sub(pattern, spelling, text)
    if not (sense := _SENSE.match(text)):
        raise InputError("Begin the dual with maximise or minimise.")
    body = re.sub(r"^[A-Za-z]+\(a\)\s*=", "", text[sense.end() :])
    pieces = [piece for piece in _JOINTS.sub(",", body).split(",") if piece.strip(" ()")]
    formulas = [formula for piece in pieces for formula in _parsed(piece)]
    if not formulas or not isinstance(formulas[0], sp.Expr):
        raise InputError("The dual needs an objective, before its constraints.")
    names = _Names(form, formulas)
    objective, *others = names.written_out(formulas[0])
    if others:
        raise InputError("The dual's objective has an index that stands under no sum.")
    relations = _relations(formulas[1:])
    constraints = [
        each for one in relations for side in _sides(one) for each in names.written_out(side)
    ]
    sign, strict = 1 if sense[1].lower() == "max" else -1, (sp.Lt, sp.Gt)
    is_strict = any(isinstance(relation, strict) for relation in relations)
    return WrittenDual(sign * objective, constraints, names.multipliers, is_strict)


def _parsed(piece: str) -> list[Any]:
    source = _arithmetic(piece)
    try:
        return parse(source, {})
    except TooLargeError:
        raise
    except InputError:
        raise InputError(
            f"Cannot read {quoted(piece.strip())} in the dual. Check its brackets and signs."
        ) from None


def _in_j(text: str) -> str:
    """Give a sum the other index, since a square multiplies two separate sums."""
    return re.sub(r"([ayx])(?![ij\d])", r"\1i", text).translate(str.maketrans("ij", "ji"))


def _arithmetic(text: str) -> str:
    """Write out the products, and name each sum as a symbol. A name with no index has i."""
    source, after_operand = [], False
    for number, name, operator, stray in _TOKEN.findall(text):
        if stray:
            raise InputError(
                f"Cannot read {quoted(stray)} in the dual. Write the multipliers as a1, a2 or a_i, "
                "and leave no variable of the primal in it."
            )
        if name.startswith("Σ"):
            name = "*".join(f"S{index}" for index in name[1:] or [""])
        source.append("*" * (after_operand and operator in ("", "(")))
        source.append(number or operator or name + "i" * (name in ("a", "y", "x")))
        after_operand = operator in ("", ")")
    return "".join(source)


def _relations(formulas: list[Any]) -> list[Any]:
    """In "a1, a2 >= 0" the comparison holds for each name before it."""
    relations: list[Any] = []
    for formula in reversed(formulas):
        if isinstance(formula, sp.Symbol) and relations:
            formula = relations[-1].func(formula, relations[-1].rhs, evaluate=False)
        if not isinstance(formula, sp.Eq | sp.Le | sp.Ge | sp.Lt | sp.Gt):
            raise InputError("Each constraint of the dual needs =, <= or >=.")
        relations.append(formula)
    return relations


def _sides(relation: Any) -> list[Any]:
    if isinstance(relation, sp.Eq):
        return [relation.lhs - relation.rhs, relation.rhs - relation.lhs]
    return [relation.lts - relation.gts]


class _Names:
    """What each name stands for in one exercise."""

    def __init__(self, form: DualForm, formulas: list[Any]) -> None:
        self.data, n = form.data, len(form.linear)
        used = {str(name) for formula in formulas for name in formula.free_symbols}
        numbers = {int(name[1:]) for name in used if re.fullmatch(r"a\d+", name)}
        # Someone who numbers all the multipliers from 1, on a sheet that counts from 0, is clear.
        first = min(numbers) if len(numbers) == n and min(numbers) < 2 else form.first
        self.multipliers = [sp.Symbol(f"a{first + k}") for k in range(n)]
        known = {*map(str, self.multipliers), "ai", "aj", "S", "Si", "Sj"}
        if unknown := sorted(name for name in used - known if name[0] not in self.data):
            last = subscript(form.first + n - 1)
            raise InputError(
                f"This problem has no {unknown[0]}. Its multipliers are "
                f"α{subscript(form.first)} to α{last}."
            )

    def written_out(self, formula: Any) -> list[Any]:
        """Return the polynomial with its sums worked out: one for each row, if an index is free."""
        if _terms(formula) > MOST_TERMS:
            raise InputError("The dual has too many terms. Multiply it out.")
        terms = sp.Add.make_args(sp.expand(formula))
        rows = range(len(self.multipliers))
        loose = {index for term in terms for index in _indices(term)[1]}
        places = [dict(zip(loose, at, strict=True)) for at in product(rows, repeat=len(loose))]
        results = [sp.Add(*(self._summed(term, place) for term in terms)) for place in places]
        if any(abs(number) >= LARGEST for each in results for number in each.atoms(sp.Number)):
            raise InputError(f"The dual's numbers must be smaller than {LARGEST:,}.")
        return results

    def _summed(self, term: Any, place: dict[str, int]) -> Any:
        bound, rows = _indices(term)[0], range(len(self.multipliers))
        places = (
            place | dict(zip(bound, at, strict=True)) for at in product(rows, repeat=len(bound))
        )
        return sp.Add(*(self._value(term, each) for each in places))

    def _value(self, term: Any, place: dict[str, int]) -> Any:
        powers = {str(name): power for name, power in term.as_powers_dict().items()}
        i, j = (int(powers.get(f"x{index}", 0)) for index in "ij")
        if (i + j) % 2 or (i and j and i != j):
            raise InputError("In the dual the points enter only in pairs, as x_i·x_j.")
        inner = 1
        if i or j:
            inner = self.data["x"][place["i" if i else "j"], place["j" if j else "i"]] ** (
                (i + j) // 2
            )
        values = {name: self._one(str(name), place) for name in term.free_symbols}
        return sp.Rational(inner) * term.xreplace(values)

    def _one(self, name: str, place: dict[str, int]) -> Any:
        if name[0] in "Sx":
            return sp.S.One
        if name[0] == "a":
            return self.multipliers[place[name[1]]] if name[1] in place else sp.Symbol(name)
        return sp.Rational(np.asarray(self.data[name[0]])[(*(place[index] for index in name[1:]),)])


def _indices(term: Any) -> tuple[list[str], list[str]]:
    """Return the indices of a term that are summed over, and those that are not."""
    powers = {str(name): power for name, power in term.as_powers_dict().items() if name.is_Symbol}
    sums = {name[1:]: power for name, power in powers.items() if name[0] == "S"}
    present = [k for k in "ij" if any(k in name and name[0] != "S" for name in powers)]
    if sum(sums.values()) > len(present) or any(sums[k] > 1 or k not in present for k in sums if k):
        raise InputError("Give each sum of the dual its own index, i or j, and use that index.")
    bound = [k for k in present if k in sums or "" in sums]
    return bound, [k for k in present if k not in bound]


def _terms(formula: Any) -> float:
    """Bound the number of terms after expanding, and refuse what is no polynomial."""
    if formula.is_Symbol or formula.is_Rational:
        return 1
    if formula.is_Add or formula.is_Mul:
        return (sum if formula.is_Add else math.prod)(map(_terms, formula.args))
    if formula.is_Pow and formula.exp in (2, 3, 4):
        return min(_terms(formula.base), MOST_TERMS + 1) ** int(formula.exp)
    raise InputError("Write the dual as a polynomial: divide only by numbers, and only square.")
