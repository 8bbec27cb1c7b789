"""`exercise`: an SVM to solve by hand, with its worked solution and a grader."""

from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

from svmqp.core.problem import SVMProblem
from svmqp.display import Block, Document, as_latex, as_markdown, as_text
from svmqp.errors import InputError, NotCertifiedError
from svmqp.teach import exercise_sheet as sheet
from svmqp.teach.exercise_data import RECIPES, draw
from svmqp.teach.exercise_grading import Grade, grade
from svmqp.teach.exercise_key import Key
from svmqp.workflow.checking import check_kkt

KINDS = tuple(RECIPES)


@dataclass(frozen=True, eq=False, repr=False)
class Exercise(Document):
    """A problem for pencil and paper. Showing it gives the statement, and never the answer."""

    seed: int
    kind: str
    _key: Key

    @property
    def answer(self) -> Key:
        """A copy of the key, in `Fraction`s: `w`, `b`, `alpha` and `objective`.

        All the optima are given by its `b_interval` and `alpha_ends`.
        """
        key = self._key
        return replace(key, X=key.X.copy(), y=key.y.copy(), alpha=key.alpha.copy())

    @property
    def problem(self) -> SVMProblem:
        """The SVM, for `solve`, `plot` or `derive`."""
        return self._key.problem

    def grade(self, *, w: Any = None, b: Any = None, alpha: Any = None) -> Grade:
        """Judge any of w, b and α by optimality, and give hints if one is wrong.

        Give numbers, `Fraction`s or text such as "1/3, 0.667". Decimals may be rounded to three
        places. Under the kernel w is not asked for; if given, it is the coefficients αᵢyᵢ.
        """
        return grade(self._key, {"w": w, "b": b, "alpha": alpha})

    def text(self, *, solution: bool = False) -> str:
        """Return the statement as plain text, followed by the worked solution if asked."""
        return as_text(self.blocks(solution), spaced=True)

    def markdown(self, *, solution: bool = False) -> str:
        """Return the same as Markdown."""
        return as_markdown(self.blocks(solution))

    def latex(self, *, solution: bool = False, standalone: bool = True) -> str:
        """Return the same as a file for pdflatex, or as only its body, which needs amsmath."""
        return as_latex(self.blocks(solution), standalone=standalone)

    def blocks(self, solution: bool = False) -> list[Block]:
        """Return the statement, followed by the worked solution if asked."""
        parts = sheet.statement(self._key, f"Exercise {self.seed} ({self.kind})")
        return parts + sheet.solution(self._key) if solution else parts


def exercise(seed: int = 0, kind: str = "hard") -> Exercise:
    """Make an exercise on small integer points, whose answer has denominators of at most 20.

    Parameters
    ----------
    seed
        Any integer, such as a student's number. The same seed gives the same exercise.
    kind
        "hard" or "soft" for a linear SVM, or "kernel" for a hard margin under (x·z + 1)².

    Examples
    --------
    >>> task = exercise(seed=7, kind="hard")
    >>> answer = task.answer
    >>> task.grade(w=answer.w, b=answer.b, alpha=answer.alpha).ok
    True
    >>> task.grade(w=answer.w, b=answer.b + 1).wrong
    ('b',)
    """
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be an integer, not {seed!r}.")
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    key = draw(int(seed), kind)
    proof = check_kkt(key.problem, w=key.w, b=key.b, alpha=key.alpha, exact=True)
    if not proof.ok or proof.gap:
        raise NotCertifiedError(f"The key of seed {seed} is not proved optimal. Use another seed.")
    return Exercise(int(seed), kind, key)
