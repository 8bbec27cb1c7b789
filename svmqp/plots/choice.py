"""`plot`: the picture that fits a result."""

from typing import TYPE_CHECKING, cast

from matplotlib.axes import Axes

from svmqp.check.certificate import Certificate
from svmqp.check.witness import Witness
from svmqp.comparing.comparison import Comparison
from svmqp.core.problem import Problem
from svmqp.errors import InputError, NotCertifiedError, NotSeparableError
from svmqp.optima.separation import Separability
from svmqp.pipeline.solution import Solution
from svmqp.pipeline.verification import Verification
from svmqp.plots.boundary import plot_boundary, plot_data
from svmqp.plots.hulls import has_hulls, plot_hulls
from svmqp.plots.profile import plot_profile
from svmqp.plots.residuals import plot_comparison, plot_conditions

if TYPE_CHECKING:
    from svmqp.symbolic.program import Program


def plot(result: object, *, ax: Axes | None = None) -> Axes:
    """Draw the picture that fits a result, and return its axes. The rest are in `svmqp.plots`.

    Parameters
    ----------
    result
        A `Solution` or `Verification` gives the boundary, a `Comparison` each solver's gap or,
        on several problems, the performance profile, a
        `Separability`, `Witness` or `NotSeparableError` the hulls, a `NotCertifiedError` its best
        attempt, a `Certificate` its residuals, an `SVMProblem` the data, and a `Program` its
        f, g and gap.
    ax
        The axes to draw on. By default a new figure is made.

    Examples
    --------
    >>> from svmqp import SVMProblem, verify
    >>> plot(verify(SVMProblem([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))).get_xlabel()
    'x₁'
    """
    match result:
        case Solution() | Verification():
            return plot_boundary(result, ax=ax)
        case Comparison(problem=None):
            return plot_profile(result, ax=ax)
        case Comparison():
            return plot_comparison(result, ax=ax)
        case Problem():
            return plot_data(result, ax=ax)
        case Certificate():
            return plot_conditions(result, ax=ax)
        case NotCertifiedError(solution=Solution() as best):
            return plot_boundary(best, ax=ax)
        case NotSeparableError(witness=Witness() as found) | (Witness() as found):
            return plot_hulls(found, ax=ax)
        case Separability() if result.witness is None and not has_hulls(result.problem):
            return plot_boundary(result.problem, ax=ax)
        case Separability():
            return plot_hulls(result.witness or result.problem, ax=ax)
    if hasattr(result, "dual_function"):  # A Program, whose module needs SymPy.
        from svmqp.plots.program import plot_program

        return plot_program(cast("Program", result), ax=ax)
    raise InputError(
        f"There is no plot of a {type(result).__name__}. Give the result of solve, verify, "
        "check_kkt, compare_solvers or separability, an SVMProblem or a Program."
    )
