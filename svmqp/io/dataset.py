"""What `load` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svmqp.io.coding import Coding
from svmqp.io.labels import labels_for
from svmqp.render import Block, Displayable, counted, listed, quoted


@dataclass(frozen=True, repr=False, eq=False)
class Dataset(Displayable):
    """The rows of a file, ready for an SVM. It unpacks to `X, y`.

    Attributes
    ----------
    X : ndarray or CSR array of float64
    y : ndarray or None
        The file's own labels, of which the later in sorted order is the +1 class. Where `positive`
        contradicts that order, or sets one class against the rest, y is ±1 instead. It is
        float64 for regression, and None for one class.
    sample_weight : ndarray or None
    coding : Coding
        How the columns were coded.
    rows : ndarray of int
        For each row of X, its position among the file's rows of data, from 0.
    source, label_title : str
        The file and its label column, as the summary names them.
    notes : tuple of str
        Sentences on what was skipped, left out or coded.

    Examples
    --------
    >>> import pandas as pd
    >>> from svmqp.io.reading import load
    >>> data = load(pd.DataFrame({"age": [31, 58], "ill": ["no", "yes"]}))
    >>> data.classes, data.signs, data.feature_names
    (('no', 'yes'), array([-1.,  1.]), ('age',))
    """

    X: Any
    y: Any
    sample_weight: NDArray[np.float64] | None
    coding: Coding
    rows: NDArray[np.intp]
    source: str
    label_title: str
    notes: tuple[str, ...]

    def __iter__(self) -> Iterator[Any]:
        return iter((self.X, self.y))

    @property
    def classes(self) -> tuple[str, str]:
        """The names of the −1 class and of the +1 class."""
        return self.coding.sign_names

    @property
    def signs(self) -> NDArray[np.float64]:
        """The labels as −1 and +1."""
        positive = self.coding.classes.index(self.classes[1])
        return np.where(
            self.y == labels_for(np.array([positive], np.int32), self.coding), 1.0, -1.0
        )

    @property
    def arrays(self) -> tuple[Any, ...]:
        """X, and then the signs or the targets if there are any."""
        if self.y is None:
            return (self.X,)
        return self.X, self.signs if self.coding.classes else self.y

    @property
    def feature_names(self) -> tuple[str, ...] | None:
        """The names of the columns of X, if the file gives any."""
        return self.coding.feature_names

    def summary(self) -> str:
        """Say what was read: rows, features, the label, the +1 class, and what was changed."""
        n, d = self.X.shape
        read = f"Read {counted(n, 'row')} and {counted(d, 'feature')} from {self.source}."
        label = [] if self.y is None else [f"The label is {self.label_title}: {self._balance()}."]
        return " ".join([read, *label, *self.notes])

    def blocks(self) -> list[Block]:
        """Return the summary, as the one paragraph that describes this result."""
        return [self.summary()]

    def _balance(self) -> str:
        if not self.coding.classes:
            return f"numbers from {self.y.min():g} to {self.y.max():g}"
        if not self.coding.is_binary:
            names = listed([quoted(name) for name in self.coding.classes])
            return f"{len(self.coding.classes):,} classes, {names}"
        positives = int((self.signs > 0).sum())
        negative = quoted(self.classes[0]) if len(self.coding.classes) == 2 else "every other class"
        return (
            f"+1 is {quoted(self.classes[1])} ({counted(positives, 'row')}), "
            f"−1 is {negative} ({counted(len(self.y) - positives, 'row')})"
        )
