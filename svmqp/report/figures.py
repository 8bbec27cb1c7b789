"""The report's plots, as images that are part of the page."""

import base64
import html
import io
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from svmqp.check.witness import Witness
from svmqp.pipeline.verification import Verification
from svmqp.plots import plot_boundary, plot_conditions, plot_hulls, plot_slackness
from svmqp.plots.fit import is_answered
from svmqp.plots.hulls import has_hulls
from svmqp.plots.style import SIZE

# The browser sets the text, so names in any script are legible. The salt makes the ids repeatable.
SVG: Any = {"svg.fonttype": "none", "svg.hashsalt": "svmqp", "text.usetex": False}
NO_METADATA = dict.fromkeys(("Creator", "Date", "Format", "Type"))
DUAL_VIEW = (
    "The dual's view: an optimal α weights one point in each class's hull, and w is parallel to "
    "the line between them."
)


def verification_figures(result: Verification) -> list[str]:
    """Return the figures of a verification. Without both answers there is no plane to draw."""
    problem = result.problem
    drawn, idle = "boundary and margins", "rows beyond the margin"
    if problem.kind.tube:
        drawn, idle = "prediction and tube", "rows inside the tube"
    elif problem.classes is None:
        drawn, idle = "boundary", "rows inside the boundary"
    captions: dict[Callable[..., Axes], str] = {
        plot_boundary: f"The primal's {drawn}, with the dual's support vectors.",
        plot_slackness: f"At an optimum every row lies on the grey line, so {idle} have α = 0.",
        **({plot_hulls: DUAL_VIEW} if has_hulls(problem) else {}),
        plot_conditions: "Each requirement of the proof, for the primal's answer and the dual's α.",
    }
    plots = captions if is_answered(result) else [plot_conditions]
    return [_figure(partial(plot, result), captions[plot]) for plot in plots]


def witness_figure(witness: Witness) -> str:
    """Return the figure of the two hulls with their common point."""
    caption = "No plane can have this point on both of its sides."
    if witness.is_about_origin:
        caption = "A mean of yᵢ·w·xᵢ over these rows is 0 for every w, so not all can be positive."
    return _figure(partial(plot_hulls, witness), caption)


def _figure(plot: Callable[..., Axes], caption: str) -> str:
    stream = io.BytesIO()
    with rc_context(SVG), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure = Figure(SIZE, layout="compressed")
        title = plot(ax=figure.add_subplot()).get_title()
        figure.savefig(stream, format="svg", metadata=NO_METADATA)
    source = f"data:image/svg+xml;base64,{base64.b64encode(stream.getvalue()).decode()}"
    return (
        f'<figure><img alt="{html.escape(title)}" src="{source}">'
        f"<figcaption>{html.escape(caption)}</figcaption></figure>"
    )
