"""The two base classes by which a result shows itself. Dataclasses need `repr=False`."""

from collections.abc import Sequence

from svmqp.render.blocks import Block
from svmqp.render.markup import as_html, as_latex, as_markdown
from svmqp.render.plain import as_text


class Displayable:
    """Gives a result its terminal and Jupyter forms."""

    def blocks(self) -> Sequence[Block]:
        """Return the paragraphs, formulas and tables that describe this result."""
        raise NotImplementedError

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str | None:
        return as_html(self.blocks())


class Document(Displayable):
    """A result to hand out, such as a derivation or a sheet."""

    def text(self) -> str:
        """Return plain Unicode text."""
        return as_text(self.blocks(), spaced=True)

    def markdown(self) -> str:
        """Return Markdown with the maths between dollar signs, as Jupyter shows it."""
        return as_markdown(self.blocks())

    def latex(self, *, standalone: bool = True) -> str:
        """Return a file for pdflatex, or only its body, which needs the amsmath package."""
        return as_latex(self.blocks(), standalone=standalone)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> None:
        """Give way to Markdown, whose maths every notebook viewer typesets."""

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _repr_latex_(self) -> str:
        return self.latex(standalone=False)
