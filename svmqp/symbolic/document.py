"""Steps of words and formulas, rendered as text, as LaTeX and for Jupyter."""

import textwrap
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import sympy as sp

from svmqp.symbolic.ordering import Written, ordered_terms, unsigned
from svmqp.symbolic.printing import as_latex, as_text, latex_words

# Characters of a formula's text form that fit on one line of a terminal, and of an A4 page.
TEXT_WIDTH = 92
PAGE_WIDTH = 72

_OPERATORS = {"=": "=", "≈": r"\approx", "≤": r"\le", "≥": r"\ge", "+": "+", "−": "-"}
_OPERATORS |= {"⇒": r"\quad\Longrightarrow\quad", ",": r",\quad"}
_OPERATORS |= {"(": r"\bigl(", ")": r"\bigr)"}
_PUNCTUATION = {",": ",  ", "(": " (", ")": ")"}
_TIGHTNESS = {",": 1, "=": 2, "≈": 2, "≤": 2, "≥": 2, "+": 3, "−": 3}
_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\begin{document}
"""

Part: TypeAlias = str | sp.Basic


@dataclass(frozen=True)
class Prose:
    """A paragraph in which each {} stands for the next of `maths`."""

    words: str
    maths: tuple[sp.Basic, ...] = ()

    def render(self, words: Callable[[str], str], maths: Callable[[sp.Basic], str]) -> str:
        """Return the paragraph, with words and maths each in their own rendering."""
        first, *rest = map(words, self.words.split("{}"))
        return first + "".join(maths(m) + after for m, after in zip(self.maths, rest, strict=True))


@dataclass(frozen=True)
class Formula:
    """A displayed line of expressions, operators and short words, after an optional `lead`."""

    parts: tuple[Part, ...]
    lead: str = ""

    def lines(self, width: int) -> list[list[Part]]:
        """Return the parts in lines of about `width` characters, broken before operators."""
        return _broken(list(self._pieces()), width, 0)

    def _pieces(self) -> Iterator[Part]:
        for part in self.parts:
            if isinstance(part, sp.Le | sp.Ge | sp.Eq):
                operator = {"<=": "≤", ">=": "≥", "==": "="}[part.rel_op]
                yield from Formula((part.lhs, operator, part.rhs))._pieces()
            elif isinstance(part, sp.Add | Written):
                head, *others = ordered_terms(part)
                yield from _opened(head)
                for negative, size in map(unsigned, others):
                    yield "−" if negative else "+"
                    yield from _opened(sp.Tuple(size) if negative and size.is_Add else size)
            else:
                yield from _opened(part)


@dataclass(frozen=True)
class Step:
    """A titled step of a derivation."""

    title: str
    items: Sequence[Prose | Formula]


def say(words: str, *maths: sp.Basic) -> Prose:
    """Return a paragraph with inline maths."""
    return Prose(words, maths)


def show(*parts: Part, lead: str = "") -> Formula:
    """Return a displayed formula."""
    return Formula(parts, lead)


def listed(entries: Sequence[Sequence[Part]]) -> list[Part]:
    """Return the parts of `entries` with commas between the entries."""
    return [part for entry in entries for part in (",", *entry)][1:]


class Document:
    """Gives a result its text, LaTeX and Jupyter forms. Dataclasses need `repr=False`."""

    def sections(self) -> Sequence[Step]:
        """Return the steps to show."""
        raise NotImplementedError

    def text(self) -> str:
        """Return plain Unicode text."""
        return "\n\n".join(_text_step(step) for step in self.sections())

    def latex(self, *, standalone: bool = True) -> str:
        """Return a file for pdflatex, or only its body, which needs the amsmath package."""
        body = self._marked_up(
            r"\subsection*{{{}}}", "\\begin{{alignat*}}{{2}}\n{}\n\\end{{alignat*}}"
        )
        body = body.replace("\n\n\\begin{alignat*}", "\n\\begin{alignat*}")
        return f"{_PREAMBLE}{body}\n\\end{{document}}\n" if standalone else body

    def markdown(self) -> str:
        """Return Markdown with the maths between dollar signs, as Jupyter shows it."""
        return self._marked_up("#### {}", "$$\\begin{{alignedat}}{{2}}\n{}\n\\end{{alignedat}}$$")

    def _marked_up(self, heading: str, display: str) -> str:
        blocks = []
        for step in self.sections():
            blocks.append(heading.format(latex_words(step.title)))
            for run in _runs(step):
                if isinstance(run, Prose):
                    blocks.append(run.render(_prose_words, lambda m: f"${as_latex(m)}$"))
                else:
                    rows = (_latex_formula(formula, _margin(run)) for formula in run)
                    blocks.append(display.format(" \\\\\n".join(rows)))
        return "\n\n".join(blocks)

    def __repr__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _repr_latex_(self) -> str:
        return self.latex(standalone=False)


def _opened(part: Part) -> Iterator[Part]:
    """Yield a long α·(…) with its bracket as parts of their own, so that it can be broken."""
    if isinstance(part, sp.Mul) and len(part.args) == 2:
        weight, inner = part.args
        if weight.is_Symbol and inner.is_Add and len(as_text(part)) > PAGE_WIDTH / 2:
            yield from (weight, "(", *Formula((inner,))._pieces(), ")")
            return
    yield part


def _broken(parts: list[Part], width: int, level: int) -> list[list[Part]]:
    """Break at the loosest joints first: words and ⇒, then commas, relations and terms."""
    if level > max(_TIGHTNESS.values()) or len(_text_line(parts)) <= width:
        return [parts]
    groups: list[list[Part]] = [[]]
    for part in parts:
        joint = isinstance(part, str) and part not in "()" and _TIGHTNESS.get(part, 0) == level
        if joint and part != "," and len(groups[-1]) > 1:
            groups.append([])
        groups[-1].append(part)
        if joint and part == ",":
            groups.append([])
    lines: list[list[Part]] = [[]]
    for line in (line for group in groups for line in _broken(group, width, level + 1)):
        if lines[-1] and len(_text_line([*lines[-1], *line])) > width:
            lines.append([])
        lines[-1] += line
    return lines


def _prose_words(words: str) -> str:
    return r"\_".join(map(latex_words, words.split("_")))


def _runs(step: Step) -> list[Prose | list[Formula]]:
    """Group neighbouring formulas, which are aligned together."""
    runs: list[Prose | list[Formula]] = []
    for item in step.items:
        if isinstance(item, Formula) and runs and isinstance(runs[-1], list):
            runs[-1].append(item)
        else:
            runs.append([item] if isinstance(item, Formula) else item)
    return runs


def _margin(run: list[Formula]) -> int:
    return max(len(formula.lead) + 2 if formula.lead else 0 for formula in run)


def _text_step(step: Step) -> str:
    lines = [step.title]
    for run in _runs(step):
        if isinstance(run, Prose):
            paragraph = run.render(str, lambda maths: as_text(maths).replace(" ", "\0"))
            lines += [
                f"  {line}".replace("\0", " ") for line in textwrap.wrap(paragraph, TEXT_WIDTH)
            ]
            continue
        margin = _margin(run)
        for formula in run:
            head, *rest = map(_text_line, formula.lines(TEXT_WIDTH - margin - 6))
            lines.append(f"    {formula.lead:{margin}}{head}")
            lines += [f"    {'':{margin}}    {line}" for line in rest]
    return "\n".join(lines)


def _text_line(parts: Sequence[Part]) -> str:
    text = ""
    for part in parts:
        if not isinstance(part, str):
            text += as_text(part)
        elif part in _PUNCTUATION:
            text += _PUNCTUATION[part]
        else:
            text += f" {part} " if part in _OPERATORS and part != "⇒" else f"  {part}  "
    return text.strip()


def _latex_formula(formula: Formula, margin: int) -> str:
    lines = (" ".join(map(_latex_part, line)) for line in formula.lines(PAGE_WIDTH - margin))
    lead = rf"\text{{{latex_words(formula.lead)}}}\quad " if formula.lead else ""
    return f"&{lead}&&" + " \\\\\n&&&\\qquad {} ".join(lines)


def _latex_part(part: Part) -> str:
    if not isinstance(part, str):
        return as_latex(part)
    return _OPERATORS.get(part, rf"\quad\text{{{latex_words(part)}}}\ ")
