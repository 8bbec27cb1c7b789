r"""One description of a result, rendered as text, HTML, Markdown or LaTeX.

A result lists its `Block`s. Every renderer escapes every `str`, so that a column name or a label
stays text wherever it is shown. Mathematics is a `Maths`, which carries its text and its LaTeX.

>>> bound = Formula((maths("αᵢ"), "≤", maths("C")), lead="subject to")
>>> step = Step("Dual", [say("{} costs {}.", "$5", maths("ξᵢ")), bound])
>>> print(as_text([step]))
Dual
  $5 costs ξᵢ.
    subject to  αᵢ ≤ C
>>> print(as_latex(step.items[:1], standalone=False), end="")
\$5 costs $\xi _{i}$.
"""

from svmqp.render.blocks import (
    Block,
    Formula,
    Heading,
    Inline,
    Maths,
    Prose,
    Step,
    Table,
    Title,
    say,
    separated,
)
from svmqp.render.document import Displayable, Document
from svmqp.render.markup import as_html, as_latex, as_markdown
from svmqp.render.notation import maths, prose, typeset, upright
from svmqp.render.plain import as_csv, as_text, csv_cell
from svmqp.render.words import (
    SUBSCRIPTS,
    counted,
    listed,
    number,
    printable,
    quoted,
    subscript,
    vector,
)

__all__ = [
    "SUBSCRIPTS",
    "Block",
    "Displayable",
    "Document",
    "Formula",
    "Heading",
    "Inline",
    "Maths",
    "Prose",
    "Step",
    "Table",
    "Title",
    "as_csv",
    "as_html",
    "as_latex",
    "as_markdown",
    "as_text",
    "counted",
    "csv_cell",
    "listed",
    "maths",
    "number",
    "printable",
    "prose",
    "quoted",
    "say",
    "separated",
    "subscript",
    "typeset",
    "upright",
    "vector",
]
