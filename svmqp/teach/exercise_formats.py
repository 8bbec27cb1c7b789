"""Render a sheet as text, Markdown or LaTeX.

A sheet is written once, with its mathematics in plain Unicode between dollar signs.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from svmqp.display import SUBSCRIPTS, Block, Heading, Table, as_text

RAISED = {low: plain for plain, low in SUBSCRIPTS.items()}
_COMMANDS = {
    "α": r"\alpha ",
    "β": r"\beta ",
    "ξ": r"\xi ",
    "φ": r"\varphi ",
    "Σ": r"\sum",
    "‖": r"\|",
    "½": r"\tfrac{1}{2}",
    "²": "^2",
    "·": r"\cdot ",
    "×": r"\times ",
    "−": "-",
    "≥": r"\ge ",
    "≤": r"\le ",
}
_PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=25mm]{geometry}
\usepackage{amsmath}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\renewcommand{\arraystretch}{1.25}
\begin{document}
"""


@dataclass(frozen=True)
class Formulas:
    """Displayed lines of mathematics."""

    lines: Sequence[str]


Part = Block | Formulas


def tex(formula: str) -> str:
    r"""Translate Unicode mathematics.

    >>> print(tex("α₁ ≥ −1/2"))
    \alpha _{1} \ge -\tfrac{1}{2}
    """
    formula = re.sub(r"[a-z]{2,}(?: [a-z]{2,})*", r"\\text{\g<0>}", formula)
    formula = re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", formula).replace("  ", r"\quad ")
    formula = re.sub(
        f"[{''.join(RAISED)}]+",
        lambda run: "_{" + "".join(RAISED[letter] for letter in run[0]) + "}",
        formula,
    )
    return " ".join(formula.translate(str.maketrans(_COMMANDS)).split())


def text(parts: Sequence[Part]) -> str:
    """Render for a terminal."""

    def render(part: Part) -> str:
        if isinstance(part, Formulas):
            return "\n".join(f"    {line}" for line in part.lines)
        if isinstance(part, Heading):
            return f"{part.text}\n{'=' * len(part.text)}"
        if isinstance(part, Table):
            head, *rows = ([render(cell) for cell in row] for row in (part.header, *part.rows))
            return as_text([Table(head, rows)])
        return part.replace("$", "")

    return "\n\n".join(map(render, parts))


def markdown(parts: Sequence[Part]) -> str:
    """Render with the mathematics between dollar signs, as Jupyter and GitHub read it."""

    def render(part: Part) -> str:
        if isinstance(part, Formulas):
            return f"$$\n{_gathered(part)}\n$$"
        if isinstance(part, Table):
            head, *rows = _cells(part, " | ".join)
            rule = " | ".join(["--:"] * len(part.header))
            return "\n".join(f"| {line} |" for line in (head, rule, *rows))
        return f"## {part.text}" if isinstance(part, Heading) else _inline(part)

    # Markdown would take the backslash off \| before the mathematics is read.
    return "\n\n".join(map(render, parts)).replace(r"\|", r"\Vert{}") + "\n"


def latex(parts: Sequence[Part], *, standalone: bool) -> str:
    """Render a file for pdflatex, or only its body, which needs amsmath."""

    def render(part: Part) -> str:
        if isinstance(part, Formulas):
            return f"\\[\n{_gathered(part)}\n\\]"
        if isinstance(part, Table):
            head, *rows = _cells(part, " & ".join)
            body = f"{head} \\\\ \\hline\n" + " \\\\\n".join(rows)
            table = f"\\begin{{tabular}}{{{'r' * len(part.header)}}}\n{body}\n\\end{{tabular}}"
            return f"\\begin{{center}}\n{table}\n\\end{{center}}"
        return f"\\section*{{{part.text}}}" if isinstance(part, Heading) else _inline(part)

    body = "\n\n".join(map(render, parts)).replace("\n\n\\[", "\n\\[") + "\n"
    body = body.replace("\n\\section", "\n\\newpage\n\\section")
    return f"{_PREAMBLE}{body}\\end{{document}}\n" if standalone else body


def _inline(prose: str) -> str:
    return re.sub(r"\$(.+?)\$", lambda found: f"${tex(found[1])}$", prose)


def _gathered(part: Formulas) -> str:
    return "\\begin{gathered}\n" + " \\\\\n".join(map(tex, part.lines)) + "\n\\end{gathered}"


def _cells(table: Table, join: Callable[[list[str]], str]) -> list[str]:
    return [join([_inline(cell) for cell in row]) for row in (table.header, *table.rows)]
