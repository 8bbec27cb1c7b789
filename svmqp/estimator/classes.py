"""The classes of a training set, and the weight of each class and row."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from svmqp.core import inputs
from svmqp.core.arithmetic import Rows, Vector
from svmqp.errors import InputError


@dataclass(frozen=True, eq=False)
class Classes:
    """The sorted `labels` that have any weight, the `weights` of each, and the rows of each.

    `members` leaves out rows of weight zero, so that such a row equals one that is absent.
    """

    labels: Vector
    weights: Vector
    members: list[Rows]
    sample_weight: Vector | None
    n: int

    def weights_of(self, chosen: Iterable[int]) -> Vector | None:
        """Return sample weights for all n rows that leave out every class but the `chosen`."""
        rows = np.concatenate([self.members[k] for k in chosen])
        if len(rows) == self.n:
            return self.sample_weight
        weights = np.zeros(self.n)
        weights[rows] = 1 if self.sample_weight is None else self.sample_weight[rows]
        return weights


def read_classes(y: Vector, sample_weight: Any, class_weight: Any) -> Classes:
    """Group the rows by label, or raise `InputError` if fewer than two classes have weight."""
    if sample_weight is not None:
        sample_weight = inputs.as_float(inputs.read_weights(sample_weight, len(y)))
    labels = np.unique(y)
    codes = np.searchsorted(labels, y)  # Several times faster than return_inverse.
    totals = np.bincount(codes, sample_weight)
    weights = _class_weights(class_weight, labels.tolist(), totals)
    kept = np.flatnonzero((totals > 0) & (weights > 0))
    if len(labels) == 1:
        raise InputError(f"y has one class, {labels.tolist()[0]!r}, but an SVM needs two or more.")
    if len(kept) < 2:
        raise InputError(
            f"Every row has a weight of zero{', except in one class' * len(kept)}. "
            "Give weight to rows of two or more classes."
        )
    counted = True if sample_weight is None else sample_weight > 0
    members = [np.flatnonzero((codes == code) & counted) for code in kept]
    return Classes(labels[kept], weights[kept], members, sample_weight, len(y))


def _class_weights(given: Any, labels: list[Any], totals: Vector) -> Vector:
    if given is None:
        return np.ones(len(labels))
    if isinstance(given, str) and given == "balanced":
        shares = np.count_nonzero(totals) * totals
        return np.asarray(np.divide(totals.sum(), shares, np.zeros(len(labels)), where=totals > 0))
    # A fold of cross-validation may lack a class, so spare keys pass if no class is left out.
    if not isinstance(given, Mapping) or not (
        set(given) <= set(labels) or set(given) >= set(labels)
    ):
        raise InputError(
            f'class_weight must be "balanced", or a dict whose keys are among {labels}, '
            f"not {given!r}."
        )
    named = [(given.get(label, 1), f"class_weight[{label!r}]") for label in labels]
    return np.array([0 if w == 0 else inputs.read_scalar(w, name) for w, name in named], float)
