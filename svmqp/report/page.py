"""Put the report's sections and figures on one page."""

import html
from collections.abc import Iterable

from svmqp.check.witness import Witness
from svmqp.errors import InputError, NotSeparableError
from svmqp.io.writing import FilePath, write_atomically
from svmqp.pipeline.verification import Verification
from svmqp.render import Block, Heading, as_html
from svmqp.report import sections
from svmqp.report.figures import verification_figures, witness_figure

TITLE = "SVM primal and dual: a verification"
# The page runs nothing and fetches nothing, and tells the browser so.
POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #222; background: #fff;
       max-width: 62rem; margin: 2rem auto; padding: 0 1rem; }
h1 { font-size: 1.6rem; }
h2 { font-size: 1.15rem; margin-top: 2rem; border-bottom: 1px solid #ccc; break-after: avoid; }
p { overflow-wrap: anywhere; }
.svmqp { overflow-x: auto; }
.verdict { padding: 0.1rem 1rem; border-left: 6px solid #D55E00; background: #fcefe5; }
.verdict.ok { border-color: #0072B2; background: #e8f2f8; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { padding: 0.15rem 1.2em 0.15rem 0; border-bottom: 1px solid #e4e4e4; }
td:nth-child(n+3):not(:last-child) { white-space: nowrap; }
th { border-color: #222; }
tr, figure { break-inside: avoid; }
.fails { color: #fff; background: #a83c00; padding: 0 0.35em; border-radius: 3px; }
tr:has(.fails) { background: #fcefe5; }
.fails, tr { print-color-adjust: exact; }
@media screen and (max-width: 46rem) {
  body { margin-top: 1rem; }
  table { width: 100%; font-size: 0.9em; }
  th, td { padding-right: 0.5em; }
  td:first-child { overflow-wrap: anywhere; min-width: 3.5em; }
  /* Each condition is a card: its name and verdict, then its formula, then its numbers. */
  .proof tr { display: grid; grid-template-columns: repeat(3, 1fr); padding: 0.2rem 0;
              border-bottom: 1px solid #ccc; }
  .proof tr > * { border: 0; padding-block: 0; }
  .proof tr > :nth-child(1) { grid-area: 1 / 1 / 2 / 3; font-weight: 600; }
  .proof tr > :nth-child(2) { grid-area: 2 / 1 / 3 / 4; color: #555; }
  .proof tr > :last-child { grid-area: 1 / 3; }
}
.figures { display: grid; gap: 1.5rem; }
@media (min-width: 38rem) { .figures { grid-template-columns: 1fr 1fr; } }
figure { margin: 0; }
img { width: 100%; }
figcaption { font-size: 0.9em; color: #555; }
@page { margin: 18mm; }
@media print { body { font-size: 8.5pt; margin: 0; padding: 0; } .svmqp { overflow: visible; } }
"""


def report_html(result: Verification | NotSeparableError, *, read: str = "") -> str:
    """Return one page with the verdict, both sides, the KKT table and the plots.

    Parameters
    ----------
    result
        What `verify` returned, or the `NotSeparableError` that it raised.
    read
        A sentence on where the data came from, such as a data set's `summary()`.

    Examples
    --------
    >>> from svmqp import SVMProblem, verify
    >>> page = report_html(verify(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])))
    >>> "<strong>VERIFIED" in page, page.count("<img")
    (True, 4)
    """
    if isinstance(result, Verification):
        problem, ok, verdict = result.problem, result.ok, result.verdict()
        before, after = sections.verification_sections(result), sections.answer_sections(result)
        figures = verification_figures(result)
    else:
        witness = getattr(result, "witness", None)
        if not isinstance(witness, Witness):
            raise InputError("Give the result of verify, or the NotSeparableError that it raised.")
        problem, ok, verdict = witness.problem, False, "NOT SEPARABLE: no hard margin exists."
        before, after = sections.witness_sections(witness), {}
        figures = [witness_figure(witness)]
    return _page(
        f'<div class="verdict{" ok" * ok}">{as_html([Heading(verdict)])}</div>',
        *_headed({"The problem": sections.problem_section(problem, read), **before}),
        f'<h2>Plots</h2><div class="figures">{"".join(figures)}</div>',
        *_headed(after),
    )


def write_report(
    result: Verification | NotSeparableError,
    path: FilePath,
    *,
    read: str = "",
    inputs: Iterable[FilePath | None] = (),
) -> None:
    """Write `report_html` to `path`, atomically, and never over one of the files `inputs`.

    >>> from svmqp import SVMProblem, verify
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     write_report(verify(SVMProblem([[0], [1]], [-1, 1])), f"{folder}/out.html")
    """
    write_atomically(path, report_html(result, read=read), inputs=inputs)


def _headed(parts: sections.Sections) -> list[str]:
    return [_section(name, blocks) for name, blocks in parts.items() if blocks]


def _section(name: str, blocks: list[Block]) -> str:
    body = as_html(blocks)
    if name == sections.PROOF:
        marked = body.replace(">FAILS", '><strong class="fails">FAILS</strong>')
        body = f'<div class="proof">{marked}</div>'
    return f"<h2>{html.escape(name)}</h2>{body}"


def _page(*body: str) -> str:
    lines = [
        "<!DOCTYPE html>",
        '<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{TITLE}</title><style>{STYLE}</style></head>",
        f"<body><h1>{TITLE}</h1>",
        *body,
        "</body></html>\n",
    ]
    return "\n".join(lines)
