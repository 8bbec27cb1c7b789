"""Read a data file as X and y, or code another file as the first one was."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

import numpy as np
from msgspec.structs import asdict
from numpy.typing import NDArray

from svmqp.errors import InputError
from svmqp.io.coding import Coding
from svmqp.io.dataset import Dataset
from svmqp.io.dialect import Dialect
from svmqp.io.encode import encode_again, encode_features, encode_new, encode_signs, encode_targets
from svmqp.io.formats.detect import opened, read_table
from svmqp.io.refusals import Refusal, read_or_refuse
from svmqp.io.roles import Choices, Key
from svmqp.io.table import RawTable


@dataclass(frozen=True, eq=False)
class NewRows:
    """Coded features, and for each row of the file whether X holds it.

    Sparse X has further columns if the file has indices past those of training.
    `signs` has an entry for each row of X: ±1, or 0 if its label is missing or not a known class.
    It is None if the file has no labels that can be read, and `note` may then say why.
    `targets` is the same for a regression, with NaN for what is missing.
    """

    X: Any
    kept: NDArray[np.bool_]
    signs: NDArray[Any] | None
    note: str = ""
    targets: NDArray[Any] | None = field(default=None, repr=False)


def load(
    source: Any,
    *,
    task: str = "classification",
    label: Key | None = None,
    positive: object = None,
    classes: Iterable[object] | None = None,
    drop: Key | Iterable[Key] = (),
    keep: Key | Iterable[Key] = (),
    weight: Key | None = None,
    categorical: Key | Iterable[Key] = (),
    standardize: bool = False,
    drop_missing: bool = False,
    n_features: int | None = None,
    precomputed: bool = False,
    **dialect: Any,
) -> Dataset:
    """Read CSV, TSV, LIBSVM text, ARFF, xlsx, Parquet, npz, a MATLAB file or a DataFrame.

    A column is given by its name, or by its number from 1 (from the end if negative).

    Parameters
    ----------
    source : path, "-" or DataFrame
        The format is told from the content. A file may be packed with gzip, bzip2 or xz.
    task : {"classification", "binary", "regression", "one_class"}
        What y is: two or more classes, exactly two, the label's numbers as float64, or None, in
        which case no column is the label.
    label : str or int, optional
        The column that gives y. By default the last.
    positive : optional
        The +1 class. By default the later in sorted order. Of three or more classes, it is set
        against the rest.
    classes : iterable, optional
        The classes to keep. Rows of others are left out.
    drop : str, int or iterable of them
        Columns to leave out. Ids and empty columns need not be listed.
    keep : str, int or iterable of them
        Columns that are features although they look like an id.
    weight : str or int, optional
        The column of sample weights.
    categorical : str, int or iterable of them
        Columns to one-hot code whatever they hold. Columns of words need not be listed.
    standardize : bool
        Give each column of numbers mean 0 and variance 1. Sparse features are only scaled.
    drop_missing : bool
        Leave out rows with a missing value, which is otherwise an error.
    n_features : int, optional
        The number of features in LIBSVM text, if the last ones are zero in every row.
    precomputed : bool
        The features are a kernel matrix. LIBSVM text may then have serial numbers at index 0.
    **dialect
        `header`, `separator`, `decimal`, `skip`, `sheet` and `encoding`, for a file that leaves
        them in doubt. See `Dialect`.

    Returns
    -------
    Dataset
        It unpacks to `X, y`.

    Raises
    ------
    InputError
        If the file is wrong or ambiguous. The message lists every problem, and options that
        read the file.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"ill": ["no", "yes"], "age": [31, 58], "sex": ["f", "m"]})
    >>> X, y = load(frame, label="ill")
    >>> X.tolist(), y.tolist()
    ([[31.0, 1.0, 0.0], [58.0, 0.0, 1.0]], ['no', 'yes'])
    """
    several = {"classes": classes, "drop": drop, "keep": keep, "categorical": categorical}
    options = {name: _several(values) for name, values in several.items()}
    chosen = {"task": task, "label": label, "positive": positive, "weight": weight}
    coded = {"standardize": standardize, "drop_missing": drop_missing, "n_features": n_features}
    with _python_spelling():
        written, content = asdict(Dialect(**dialect)), opened(source)
        table = cache(lambda stated: read_table(content, stated))

        def read(**given: Any) -> Dataset:
            stated = Dialect(**{name: given.pop(name) for name in written})
            choices = Choices(**given, precomputed=precomputed)
            return encode_new(table(stated), choices, stated)

        return read_or_refuse(read, options | chosen | coded | written)


def load_with(source: Any, coding: Coding, **dialect: Any) -> Dataset:
    """Read the training file again, exactly as `coding` records. `dialect` overrides the record's.

    Examples
    --------
    >>> import pandas as pd
    >>> frame = pd.DataFrame({"age": [30, 50], "ill": ["no", "yes"]})
    >>> load_with(frame, load(frame, standardize=True).coding).X.tolist()
    [[-1.0], [1.0]]
    """
    with _python_spelling():
        stated = Dialect(**asdict(coding.dialect) | dialect)
        return encode_again(read_table(opened(source), stated), coding)


def rows_with(
    source: Any, coding: Coding, *, drop_missing: bool = False, **dialect: Any
) -> NewRows:
    """Code new rows as `features_with` does, with their labels, which never cause an error.

    Examples
    --------
    >>> import pandas as pd
    >>> coding = load(pd.DataFrame({"age": [30, 50], "ill": ["no", "yes"]})).coding
    >>> new = pd.DataFrame({"age": [None, 45], "ill": ["no", "yes"]})
    >>> rows_with(new, coding, drop_missing=True)
    NewRows(X=array([[45.]]), kept=array([False,  True]), signs=array([1]), note='')
    """
    with _python_spelling():
        table = _new_table(source, coding, dialect)
        X, kept = encode_features(table, coding, drop_missing=drop_missing, unseen=True)
    try:
        signs, targets = encode_signs(table, coding), encode_targets(table, coding)
    except InputError as error:
        return NewRows(X, kept, None, f"The accuracy is not known. {error}")
    signs, targets = (None if each is None else each[kept] for each in (signs, targets))
    return NewRows(X, kept, signs, targets=targets)


def features_with(source: Any, coding: Coding, **dialect: Any) -> Any:
    """Return X for every row of a new file, which need not have a label.

    Columns are matched by name, or by position if the training file had no header. The new file
    may be written differently from the training file, so that file's dialect is not applied.

    Examples
    --------
    >>> import pandas as pd
    >>> coding = load(pd.DataFrame({"a": [0, 1], "b": [2, 5], "ill": ["no", "yes"]})).coding
    >>> features_with(pd.DataFrame({"B": [7], "A": [3]}), coding).tolist()
    [[3.0, 7.0]]
    """
    with _python_spelling():
        table = _new_table(source, coding, dialect)
        return encode_features(table, coding, drop_missing=False, unseen=False)[0]


def _new_table(source: Any, coding: Coding, dialect: dict[str, Any]) -> RawTable:
    """Read a file that, unless the user says otherwise, has a header if the training file had."""
    header = coding.named if dialect.get("header") is None else dialect["header"]
    dialect = dialect | {"header": header}
    table = read_table(opened(source), Dialect(**dialect))
    return table if header else replace(table, header=None)


def _several(values: Any) -> list[Any]:
    if isinstance(values, Iterable) and not isinstance(values, str):
        return list(values)
    return [] if values is None else [values]


@contextmanager
def _python_spelling() -> Iterator[None]:
    """Add to a traceback how the options in a message are written in Python."""
    try:
        yield
    except InputError as error:
        if isinstance(error, Refusal) and error.works:
            keywords = ", ".join(f"{name}={value!r}" for name, value in error.fix.items())
            error.add_note(f"In Python: {keywords}")
        elif " --" in f" {error}":
            error.add_note(
                "In Python the options are keywords, as in label='kind', drop_missing=True "
                "or header=False."
            )
        raise
