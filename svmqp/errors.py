"""The errors that svmqp raises. All of them are an `SVMQPError`."""

from importlib.util import find_spec
from numbers import Real
from typing import Any


class SVMQPError(Exception):
    """The base of every error that svmqp raises."""


class InputError(SVMQPError, ValueError):
    """The data, a file or an option cannot be used as given."""


class TooLargeError(InputError):
    """The job is past a stated limit, or would not fit in memory."""


class MissingExtraError(SVMQPError, ImportError):
    """An optional dependency is not installed."""


class NotConvexError(InputError):
    """The problem is not convex. `curvature` is the negative curvature found, if any."""

    def __init__(self, message: str, curvature: float | None = None) -> None:
        super().__init__(message)
        self.curvature = curvature


class NotSeparableError(SVMQPError):
    """No hard margin exists. `witness` is a checked point in both classes' convex hulls."""

    def __init__(self, message: str, witness: Any = None) -> None:
        super().__init__(message)
        self.witness = witness


class NotCertifiedError(SVMQPError):
    """No answer could be proved optimal. `solution` is the best attempt, if there was one."""

    def __init__(self, message: str, solution: Any = None) -> None:
        super().__init__(message)
        self.solution = solution


def require(module: str, *, extra: str, purpose: str) -> None:
    """Raise `MissingExtraError`, naming the extra, unless `module` is installed."""
    if find_spec(module) is None:
        raise MissingExtraError(
            f"{purpose} needs {module}, which comes with the extra '{extra}'. "
            f'In the svmqp checkout, run: pip install ".[{extra}]"'
        )


def require_tolerance(tol: object) -> None:
    """Raise unless `tol` can serve as a relative tolerance."""
    if not (isinstance(tol, Real) and 0 < float(tol) < 1):
        raise InputError(f"tol is relative and must lie between 0 and 1, not {tol!r}. Try 1e-6.")
