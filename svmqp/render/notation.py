"""From Unicode to LaTeX: our own mathematics, and a user's text that must stay text."""

import re
import unicodedata

from svmqp.render.blocks import Block, Inline, Maths, Prose, Table
from svmqp.render.words import SUBSCRIPTS, printable

RAISED = {low: plain for plain, low in SUBSCRIPTS.items()}
_POWERS = dict(zip("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ᵀ", [*"0123456789-+", r"\top"], strict=True))
GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΦΨΩ",
        "alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma "  # noqa: SIM905
        "tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Phi Psi Omega".split(),
        strict=True,
    )
)
_SIGNS = {"Σ": "sum", "‖": "Vert", "·": "cdot", "×": "times", "≥": "ge", "≤": "le", "≠": "ne"}
_SIGNS |= {"≈": "approx", "∞": "infty", "∂": "partial", "∇": "nabla", "∈": "in", "±": "pm"}
_SIGNS |= {"⪯": "preceq", "⪰": "succeq", "→": "to", "⇒": "Rightarrow", "…": "ldots", "√": "surd"}
# A control word and its space, because Markdown would take the backslash off \| or \{.
SYMBOLS = {sign: f"\\{name} " for sign, name in (GREEK | _SIGNS).items()}
SYMBOLS |= {"−": "-", "½": r"\tfrac{1}{2}"}
_SCRIPTS = {low: f"{{}}_{{{plain}}}" for low, plain in RAISED.items()}
_SCRIPTS |= {high: f"{{}}^{{{plain}}}" for high, plain in _POWERS.items()}
_PLAIN = "[A-Za-z0-9 .,:;()'/=+?-]"

_ESCAPES = {sign: f"\\{sign}" for sign in "#$%&_{}"} | {"[": "{[}", "]": "{]}", "*": "{*}"}
_ESCAPES |= {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}", "|": r"\textbar{}"}
_ESCAPES |= {"<": r"\textless{}", ">": r"\textgreater{}", '"': "''", "`": r"\`{}", "\xa0": "~"}
_ESCAPES |= {"‘": "{`}", "’": "'", "“": "{``}", "”": "''", "–": "--", "—": "---", "đ": "d"}
_ESCAPES |= {"ß": r"\ss{}", "ø": r"\o{}", "Ø": r"\O{}", "ł": r"\l{}", "Ł": r"\L{}", "Đ": "D"}
_ESCAPES |= {"æ": r"\ae{}", "Æ": r"\AE{}", "œ": r"\oe{}", "Œ": r"\OE{}", "ı": r"\i{}"}
# The accents that LaTeX's default fonts have. Any other is left off its letter.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0323\u0327",
        "`'^~=u.\"rHvdc",
        strict=True,
    )
)


def maths(formula: str) -> Maths:
    r"""Return our own mathematics, written in plain Unicode, with its LaTeX.

    Runs of small letters are words, and two spaces are a wide one.

    >>> print(maths("α₁ ≥ −1/2").latex)
    \alpha _{1} \ge -\tfrac{1}{2}
    """
    latex = re.sub(r"[a-z]{2,}(?: [a-z]{2,})*", r"\\text{\g<0>}", formula)
    latex = re.sub(r"(\d+)/(\d+)", r"\\tfrac{\1}{\2}", latex).replace("  ", r"\quad ")
    for mark, letters in (("_", RAISED), ("^", _POWERS)):
        latex = re.sub(f"[{''.join(letters)}]+", mark + r"{\g<0>}", latex)
    latex = latex.translate(str.maketrans(RAISED | _POWERS | SYMBOLS))
    return Maths(formula, " ".join(latex.split()))


def prose(sentence: str) -> Prose:
    """Return our own sentence, whose `maths` stands between dollar signs. Never pass a user's text.

    >>> prose("So $α₁ = 0$.").parts[1].text
    'α₁ = 0'
    """
    parts = enumerate(sentence.split("$"))
    return Prose(tuple(maths(part) if k % 2 else part for k, part in parts if part))


def typeset(block: Block) -> Block:
    """Return a paragraph or a table of our own with `prose` applied to its text."""

    def cell(inline: Inline) -> Inline:
        return prose(inline) if isinstance(inline, str) else inline

    if isinstance(block, Table):
        return Table([*map(cell, block.header)], [[*map(cell, row)] for row in block.rows])
    return cell(block) if isinstance(block, str) else block


def upright(text: str) -> str:
    r"""Return any text for maths mode, where neither LaTeX, MathJax nor Markdown can act on it.

    >>> print(upright("cost_$"))
    \text{cost}\_\text{(U+0024)}
    """
    known = SYMBOLS | _SCRIPTS | {"_": r"\_", "*": r"{\ast}"}
    parts = re.findall(f"{_PLAIN}+|.", text, re.DOTALL)
    return "".join(
        known.get(part) or rf"\text{{{part if re.match(_PLAIN, part) else _code_point(part)}}}"
        for part in parts
    )


def latex_words(text: str) -> str:
    r"""Return any text for LaTeX's text mode, in ASCII. Other scripts become code points.

    >>> print(latex_words("Café & 50%"))
    Caf\'{e} \& 50\%
    """
    return "".join(map(_latex_letter, unicodedata.normalize("NFC", printable(text))))


def _latex_letter(letter: str) -> str:
    if letter in _ESCAPES or letter.isascii():
        return _ESCAPES.get(letter, letter)
    if symbol := SYMBOLS.get(letter) or _SCRIPTS.get(letter):
        return rf"\ensuremath{{{symbol}}}"
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if not (base.isascii() and base.isalpha()):
        return _code_point(letter)
    for mark in filter(_ACCENTS.__contains__, marks):
        base = f"\\{_ACCENTS[mark]}{{{base}}}"
    return base


def _code_point(letter: str) -> str:
    return f"(U+{ord(letter):04X})"
