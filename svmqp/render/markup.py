"""Documents as HTML, Markdown and LaTeX. Each format says how it writes each kind of block."""

import html
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

from svmqp.render.blocks import Block, Heading, Inline, Maths, Step, Table, Title, pieces, runs
from svmqp.render.formulas import aligned
from svmqp.render.notation import latex_words
from svmqp.render.words import printable

_PREAMBLE = r"""\documentclass[a4paper]{article}
\usepackage[margin=2cm]{geometry}
\usepackage{amsmath}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\renewcommand{\arraystretch}{1.25}
\begin{document}
"""
# A table with this many columns is set smaller, to fit the page.
_MANY_COLUMNS = 8
# MathJax skips the whole fragment, and so a user's dollar signs, but for elements of this class.
_TYPESET = 'class="tex2jax_process mathjax_process"'

Cells = list[list[str]]


@dataclass(frozen=True)
class _Format:
    """How to escape words and LaTeX, and templates in which @ stands for the content."""

    words: Callable[[str], str]
    latex: Callable[[str], str]
    table: Callable[[Cells, list[bool]], str]
    inline_maths: str
    formulas: str
    title: str
    step: str
    heading: str
    paragraph: str = "@"
    environment: str = "alignedat"

    def render(self, blocks: Iterable[Block]) -> Iterator[str]:
        for run in runs(blocks):
            match run:
                case list():
                    yield self.formulas.replace("@", self.latex(aligned(run, self.environment)))
                case Table():
                    cells = [[*map(self.inline, row)] for row in (run.header, *run.rows)]
                    yield self.table(cells, _flush_right(run))
                case Step():
                    yield self.step.replace("@", self.words(run.title))
                    yield from self.render(run.items)
                case Title():
                    yield self.title.replace("@", self.words(run.text))
                case Heading():
                    yield self.heading.replace("@", self.words(run.text))
                case _:
                    yield self.paragraph.replace("@", self.inline(run))

    def inline(self, inline: Inline) -> str:
        return "".join(
            self.inline_maths.replace("@", self.latex(part.latex.strip()))
            if isinstance(part, Maths)
            else self.words(part)
            for part in pieces(inline)
        )


def as_html(blocks: Iterable[Block]) -> str:
    """Render as an HTML fragment, in which MathJax typesets the mathematics and nothing else."""
    body = "".join(_HTML.render(blocks))
    return f'<div class="svmqp tex2jax_ignore mathjax_ignore">{body}</div>'


def as_markdown(blocks: Iterable[Block]) -> str:
    """Render with the mathematics between dollar signs, as Jupyter and GitHub read it."""
    return "\n\n".join(map(_as_paragraph, _MARKDOWN.render(blocks))) + "\n"


def as_latex(blocks: Iterable[Block], *, standalone: bool = True) -> str:
    """Render a file for pdflatex, or only its body, which needs the amsmath package."""
    body = "\n\n".join(_LATEX.render(blocks)).replace(
        "\n\n\\begin{alignat*}", "\n\\begin{alignat*}"
    )
    body = body.removeprefix("\\newpage\n") + "\n"
    return f"{_PREAMBLE}{body}\\end{{document}}\n" if standalone else body


def _flush_right(table: Table) -> list[bool]:
    """Return, for each column, whether it holds only mathematics and whole numbers."""
    return [
        all(isinstance(p, Maths) or str(p).isdigit() for row in table.rows for p in pieces(row[k]))
        for k in range(len(table.header))
    ]


def _html_table(cells: Cells, right: list[bool]) -> str:
    def row(tag: str, texts: list[str]) -> str:
        inner = "".join(f'<{tag} style="text-align:left">{text}</{tag}>' for text in texts)
        return f"<tr>{inner}</tr>"

    body = "".join(row("td", texts) for texts in cells[1:])
    return f"<table><thead>{row('th', cells[0])}</thead><tbody>{body}</tbody></table>"


def _markdown_table(cells: Cells, right: list[bool]) -> str:
    rows = [cells[0], ["--:" if flush else ":--" for flush in right], *cells[1:]]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _latex_table(cells: Cells, right: list[bool]) -> str:
    head, *rows = map(" & ".join, cells)
    columns = "".join("r" if flush else "l" for flush in right)
    body = f"{head} \\\\ \\hline\n" + " \\\\\n".join(rows)
    table = f"\\begin{{tabular}}{{{columns}}}\n{body}\n\\end{{tabular}}"
    tight = "\\footnotesize\\setlength{\\tabcolsep}{3pt}\n" * (len(right) >= _MANY_COLUMNS)
    return f"\\begin{{center}}\n{tight}{table}\n\\end{{center}}"


def _markdown_words(text: str) -> str:
    """Write markup as character references. MathJax reads those, but not across an element."""
    text = re.sub(r"[\\$&<>`*_\[\]|~#]", lambda sign: f"&#{ord(sign[0])};", printable(text))
    return re.sub("&#(36|92);", r"<span>\g<0></span>", text)


def _markdown_latex(latex: str) -> str:
    """Spell out what Markdown would take for a table's rule, or for a tag."""
    for sign, name in ((r"\|", "Vert"), ("|", "vert"), ("<", "lt"), (">", "gt")):
        latex = latex.replace(sign, f"\\{name}{{}}" if name.endswith("ert") else f"\\{name} ")
    return latex


def _as_paragraph(block: str) -> str:
    """Keep text that starts like a list, a rule or code from becoming one."""
    return re.sub(r"^(\d*)([-+.)])", r"\1\\\2", block.lstrip())


_HTML = _Format(
    words=lambda text: html.escape(printable(text)),
    latex=html.escape,
    table=_html_table,
    inline_maths=rf"<span {_TYPESET}>\(@\)</span>",
    formulas=rf"<div {_TYPESET}>\[@\]</div>",
    title="<h2>@</h2>",
    step="<h4>@</h4>",
    heading="<p><strong>@</strong></p>",
    paragraph="<p>@</p>",
)
_MARKDOWN = _Format(
    words=_markdown_words,
    latex=_markdown_latex,
    table=_markdown_table,
    inline_maths="$@$",
    formulas="$$\n@\n$$",
    title="## @",
    step="#### @",
    heading="**@**",
)
_LATEX = _Format(
    words=latex_words,
    latex=str,
    table=_latex_table,
    inline_maths="$@$",
    formulas="@",
    title="\\newpage\n\\section*{@}",
    step=r"\subsection*{@}",
    heading=r"\textbf{@}",
    environment="alignat*",
)
