import csv
import html
import io
import re
import shutil
import subprocess

import pytest
from markdown_it import MarkdownIt

from svmqp.render import (
    Formula,
    Heading,
    Maths,
    Step,
    Table,
    Title,
    as_csv,
    as_html,
    as_latex,
    as_markdown,
    as_text,
    maths,
    prose,
    say,
    upright,
)

NAMES = [
    r"\input{x} $a$ \(b\) 50% #1 & a_b ^~",
    "<script>*a*</script> [b](c) `d` | &amp; @",
    "- 1. item",
    "1. item",
    "    [3pt] {}",
    "Müller Wałęsa Nguyễn 李 α₁ ≥ ½",
]


def everywhere(name):
    table = Table([name, "x"], [[name, maths("|x| < 1")], [name, "1"]])
    return [
        Title(name),
        Heading(name),
        name,
        table,
        Step(name, [say("{} is {}", name, maths("α"))]),
    ]


@pytest.mark.parametrize("name", NAMES)
def test_a_users_text_reads_the_same_in_text_html_and_markdown(name):
    blocks = everywhere(name)
    page = MarkdownIt().enable("table").render(as_markdown(blocks))
    for markup in (as_html(blocks), page):
        assert not re.search("<(script|em|a|code|li)\\b", markup)
        assert html.unescape(re.sub("<[^>]*>", "", markup)).count(name.strip()) == 8
    assert page.count("<td") == 4
    assert as_text(blocks).count(name.strip()) == 8


def test_only_mathematics_is_left_for_mathjax():
    blocks = [say("{} or {}", "$1 and $2", maths("α < 1"))]
    assert as_markdown(blocks) == (
        "<span>&#36;</span>1 and <span>&#36;</span>2 or $\\alpha \\lt  1$\n"
    )
    assert re.search(
        r'mathjax_ignore.*\$2 or <span.*mathjax_process">\\\(\\alpha &lt;', as_html(blocks)
    )


def test_control_characters_never_reach_a_terminal():
    name = "a\x1b[2J\u202e"
    blocks = [*everywhere(name), Formula((Maths(name, "a"), name), lead=name)]
    for render in (as_text, as_html, as_markdown, as_latex):
        assert not set(render(blocks)) & {"\x1b", "\u202e"}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_any_text_compiles(tmp_path):
    blocks = [block for name in NAMES for block in everywhere(name)]
    blocks += [Formula((Maths(name, upright(name)), name), lead=name) for name in NAMES]
    (tmp_path / "page.tex").write_text(as_latex(blocks), encoding="ascii")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "page.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_latex_keeps_accents_and_escapes_commands():
    assert as_latex([r"Müller \x 5%"], standalone=False) == 'M\\"{u}ller \\textbackslash{}x 5\\%\n'


def test_a_long_formula_is_broken_before_its_operators():
    terms = [part for k in range(40) for part in ("+", maths(f"{k} α₁²"))]
    formula = Formula((maths("g"), "=", *terms[1:]), lead="maximise")
    first, *rest = as_text([formula]).splitlines()
    assert rest
    assert max(map(len, [first, *rest])) <= 92
    assert all(line.lstrip().startswith("+") for line in rest)
    assert as_latex([formula]).count(r"\qquad") >= len(rest)


def test_unicode_mathematics_becomes_latex():
    assert prose("So $‖Aᵀν‖² ≤ λ₁₂$.").parts[1].latex == (
        r"\Vert A^{\top}\nu \Vert ^{2} \le \lambda _{12}"
    )


def test_csv_holds_no_formula_and_loses_no_cell():
    cells = ["=1+1", " @x", "-2.5", 'a,"b";c', "+A1", "Müller"]
    rows = list(csv.reader(io.StringIO(as_csv(Table(cells, [cells])))))
    assert rows == [["'=1+1", "' @x", "-2.5", 'a,"b";c', "'+A1", "Müller"]] * 2
