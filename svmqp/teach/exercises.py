"""`exercise`: a problem to solve by hand, with its worked solution and a grader."""

from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, fields, replace
from numbers import Integral
from random import Random
from typing import Any

from svmqp.errors import InputError
from svmqp.render import Block, Document, Title, as_latex, as_markdown, as_text, typeset
from svmqp.teach.exercise_data import RECIPES, draw
from svmqp.teach.exercise_gap import GapTask, draw_gap
from svmqp.teach.exercise_grading import DUAL, ExerciseTask, Grade, grade
from svmqp.teach.exercise_programs import ProgramTask, draw_program
from svmqp.teach.exercise_svm import SVMTask, key_of

SVM_KINDS = tuple(RECIPES)
KINDS = (*SVM_KINDS, "qp", "lp", "gap")


@dataclass(frozen=True, eq=False, repr=False)
class Sheet(Document):
    """Pages to print, or to show typeset in Jupyter."""

    content: Sequence[Block]

    def blocks(self) -> Sequence[Block]:
        return self.content


@dataclass(frozen=True, eq=False, repr=False)
class Exercise(Document):
    """A problem for pencil and paper. Showing it gives the statement, and never the answer."""

    seed: int | None
    kind: str
    _task: ExerciseTask

    @property
    def answer(self) -> Any:
        """A copy of the key, in `Fraction`s, with an attribute for each of the `parts` in numbers.

        An SVM's also has `objective`, and all its optima as `b_interval` and `alpha_ends`.
        """
        key = self._task.key
        return replace(
            key, **{each.name: deepcopy(getattr(key, each.name)) for each in fields(key)}
        )

    @property
    def parts(self) -> tuple[str, ...]:
        """The names of what is asked for and can be graded."""
        return self._task.asked + (DUAL,) * (self._task.dual is not None)

    @property
    def problem(self) -> Any:
        """The `SVMProblem`, for `solve`, `plot` or `derive`. The other kinds are cvxpy problems."""
        return self._task.key.problem

    @property
    def solution(self) -> Sheet:
        """The worked solution, which Jupyter typesets."""
        return Sheet([Title("Solution"), *map(typeset, self._task.solution())])

    def grade(self, **answer: Any) -> Grade:
        """Judge any of the `parts`, such as w=, b=, alpha= and dual=, and give hints.

        Give numbers, `Fraction`s or text such as "1/3, 0.667". Decimals may be rounded to three
        places. Under the kernel w is not asked for; if given, it is the coefficients αᵢyᵢ. A dual
        is text, such as "maximise 2a1 - a1^2 subject to a1 >= 0".
        """
        return grade(self._task, answer)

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
        """Return the title, the statement, and the worked solution if asked."""
        title = "Exercise" if self.seed is None else f"Exercise {self.seed} ({self.kind})"
        worked = self.solution.blocks() if solution else []
        return [Title(title), *map(typeset, self._task.statement()), *worked]


def exercise(
    seed: int = 0,
    kind: str = "hard",
    *,
    first_row: int = 0,
    X: Any = None,
    y: Any = None,
    C: Any = None,
) -> Exercise:
    """Make an exercise on small integers, whose answer has denominators of at most 20.

    Parameters
    ----------
    seed
        Any integer. The same seed gives the same exercise.
    kind
        "hard" or "soft" for a linear SVM, or "kernel" for a hard margin under (x·z + 1)². "qp" and
        "lp" ask for a small program's dual and KKT point, and "gap" for a duality gap.
    first_row
        The number of an SVM's first row, 0 or 1, in the sheet, the hints and a written dual.
    X, y, C
        Your own points and labels in place of drawn ones, and C for a soft margin.

    Examples
    --------
    >>> task = exercise(seed=7, kind="hard")
    >>> answer = task.answer
    >>> task.grade(w=answer.w, b=answer.b, alpha=answer.alpha).ok
    True
    >>> task.grade(w=answer.w, b=answer.b + 1).wrong
    ('b',)
    >>> own = exercise(X=[[3, 3], [4, 3], [1, 1]], y=[1, 1, -1], first_row=1)
    >>> own.grade(w=[1, 0], b=-3.5).hints
    ('Row 1 is on the wrong side of your plane, but every row needs yᵢ·scoreᵢ ≥ 1.',)
    """
    if not isinstance(seed, Integral):
        raise InputError(f"seed must be an integer, not {seed!r}.")
    if kind not in KINDS:
        raise InputError(f"kind must be one of {', '.join(KINDS)}, not {kind!r}.")
    if first_row not in (0, 1):
        raise InputError(f"first_row must be 0 or 1, not {first_row!r}.")
    if any(each is not None for each in (X, y, C)):
        return _own(kind, int(first_row), X, y, C)
    seed, random = int(seed), Random(f"{kind} {seed}")
    if kind in SVM_KINDS:
        return Exercise(seed, kind, SVMTask(replace(draw(random, kind), first_row=int(first_row))))
    if kind == "gap":
        return Exercise(seed, kind, GapTask(draw_gap(random)))
    return Exercise(seed, kind, ProgramTask(draw_program(random, linear=kind == "lp")))


def _own(kind: str, first_row: int, X: Any, y: Any, C: Any) -> Exercise:
    if X is None or y is None or kind not in SVM_KINDS:
        raise InputError("C and your own points go together: give X and y, and a kind of SVM.")
    if kind == "soft" and C is None:
        raise InputError("A soft margin on your own points needs a C. Pass C=1.0 for example.")
    key = replace(key_of(X, y, C, quadratic=kind == "kernel"), first_row=first_row)
    return Exercise(None, "soft" if key.C else kind, SVMTask(key))
