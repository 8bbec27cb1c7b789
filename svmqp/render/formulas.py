"""Displayed formulas, broken into lines and aligned, as text and as LaTeX."""

import re
from collections.abc import Sequence

from svmqp.render.blocks import Formula, Maths
from svmqp.render.notation import SYMBOLS, upright
from svmqp.render.words import printable

# Characters of a formula's text form that fit on one line of a terminal, and of an A4 page.
TEXT_WIDTH = 92
PAGE_WIDTH = 72

_RELATIONS = "=≈≤≥<>⪯⪰∈"
_TIGHTNESS = {",": 1, **dict.fromkeys(_RELATIONS, 2), "+": 3, "−": 3}
_TEXT = {sign: f" {sign} " for sign in _TIGHTNESS} | {",": ",  ", "(": " (", ")": ")"}
_LATEX = {sign: SYMBOLS.get(sign, sign).strip() for sign in _TIGHTNESS}
_LATEX |= {"⇒": r"\quad\Longrightarrow\quad", ",": r",\quad", "(": r"\bigl(", ")": r"\bigr)"}

Line = list[str | Maths]


def text_lines(run: Sequence[Formula]) -> list[str]:
    """Return neighbouring formulas as lines for a terminal."""
    lines, margin = [], _margin(run)
    for formula in run:
        head, *rest = map(_text_line, _broken([*formula.parts], TEXT_WIDTH - margin - 6))
        lines.append(f"{printable(formula.lead):{margin}}{head}")
        lines += [f"{'':{margin}}    {line}" for line in rest]
    return lines


def aligned(run: Sequence[Formula], environment: str = "alignedat") -> str:
    """Return neighbouring formulas in an environment of amsmath."""
    rows = []
    for formula in run:
        lines = _broken([*formula.parts], PAGE_WIDTH - _margin(run))
        lead = rf"{upright(formula.lead)}\quad " if formula.lead else ""
        rows.append(f"&{lead}&&" + " \\\\\n&&&\\qquad {} ".join(map(_latex_line, lines)))
    body = " \\\\\n".join(rows)
    return f"\\begin{{{environment}}}{{2}}\n{body}\n\\end{{{environment}}}"


def _margin(run: Sequence[Formula]) -> int:
    return max(len(formula.lead) + 2 if formula.lead else 0 for formula in run)


def _broken(parts: Line, width: int, level: int = 0) -> list[Line]:
    """Break at the loosest joints first: words and ⇒, then commas, relations and terms."""
    if level > max(_TIGHTNESS.values()) or len(_text_line(parts)) <= width:
        return [parts]
    groups: list[Line] = [[]]
    for part in parts:
        joint = isinstance(part, str) and part not in "()" and _TIGHTNESS.get(part, 0) == level
        if joint and part != "," and len(groups[-1]) > 1:
            groups.append([])
        groups[-1].append(part)
        if joint and part == ",":
            groups.append([])
    lines: list[Line] = [[]]
    for line in (line for group in groups for line in _broken(group, width, level + 1)):
        if lines[-1] and len(_text_line([*lines[-1], *line])) > width:
            lines.append([])
        lines[-1] += line
    return lines


def _text_line(parts: Line) -> str:
    texts = (p.text if isinstance(p, Maths) else _TEXT.get(p, f"  {p}  ") for p in parts)
    return printable(re.sub(" {3,}", "  ", "".join(texts)).strip())


def _latex_line(parts: Line) -> str:
    return " ".join(
        p.latex if isinstance(p, Maths) else _LATEX.get(p) or rf"\quad{upright(p)}\ " for p in parts
    )
