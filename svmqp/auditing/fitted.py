"""A model from another tool, in this project's conventions, whatever it was read from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.display import number

SQUARED_LOSS = (
    "The loss is the squared hinge, where SVC and LIBSVM use the hinge. The SVM that it is "
    "compared with has the squared hinge too."
)
L1_PENALTY = "The penalty is ‖w‖₁, where the SVM has ½‖w‖²."
CRAMMER_SINGER = (
    "This is Crammer and Singer's formulation, with one w for each class. For two classes it is "
    "the hinge loss with C doubled."
)


@dataclass(frozen=True, eq=False)
class Fitted:
    """Scores are w·x + b, or Σⱼ coefficientⱼ·k(x, vectorⱼ) + b, and positive for `labels[1]`.

    Attributes
    ----------
    settings
        The keywords of `SVMProblem` that the model records, other than C.
    C
        None if the model does not record it.
    vectors, support
        The support vectors, and their numbers among the training rows, as far as they are stored.
    differences
        How the problem that was solved differs from the SVM.
    decide
        The model's own decision function, if it has one.
    spare_column
        Whether a file's columns were read as counted from 1, and would also fit one further right.
    balanced_by_rows
        Whether the classes were balanced by their numbers of rows, whatever the sample weights.
    """

    name: str
    labels: tuple[Any, Any]
    b: float
    settings: Mapping[str, Any] = field(default_factory=dict)
    C: float | None = None
    w: Vector | None = None
    coefficients: Vector | None = None
    vectors: Matrix = None
    support: Rows | None = None
    differences: tuple[str, ...] = ()
    decide: Callable[[Matrix], Any] | None = None
    spare_column: bool = False
    balanced_by_rows: bool = False


def intercept_difference(bias: float) -> str:
    """Say what LIBLINEAR does about b, given the value of its extra constant feature."""
    if bias <= 0:
        return "There is no intercept: the plane is forced through the origin."
    term = "½b²" if bias == 1 else f"½(b/{number(bias)})²"
    return (
        f"The intercept was penalised: the objective has an extra {term}, which pulls b towards 0. "
        "Centring the data makes that matter less."
    )
