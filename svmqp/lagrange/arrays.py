"""The array types of this package, and the one order in which it flattens them."""

from collections.abc import Iterable
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from svmqp.core.matrix_space import dense

Array = NDArray[Any]


def flat(values: Iterable[Any]) -> Array:
    """Join values into one vector, each column by column, as cvxpy does."""
    return np.concatenate([np.zeros(0), *(dense(value).ravel(order="F") for value in values)])


def stacked(expressions: Iterable[cp.Expression]) -> cp.Expression:
    """Join expressions into one vector, in the order of `flat`."""
    parts = [part if part.ndim == 1 else cp.vec(part, order="F") for part in expressions]
    return parts[0] if len(parts) == 1 else cp.hstack(parts)


def ratio(residual: Any, size: Any) -> Array:
    """Return |residual| / size, where 0 / 0 is 0 and anything undefined is ∞."""
    with np.errstate(all="ignore"):
        quotient = np.where(residual == 0, 0.0, np.abs(residual) / size)
    return np.where(np.isnan(quotient), np.inf, quotient)
