"""Between Arrow and NumPy. Arrow's own conversions import pandas, which would slow each start."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

# An Arrow array, in one piece or in chunks.
Cells: TypeAlias = Any
Mask: TypeAlias = NDArray[np.bool_]


def whole(cells: Cells) -> Cells:
    """Return the cells in one piece."""
    return cells.combine_chunks() if isinstance(cells, pa.ChunkedArray) else cells


def to_numpy(cells: Cells, dtype: type[np.generic]) -> NDArray[Any]:
    """Return the values as `dtype`, sharing memory if they can. A null's value is arbitrary."""
    if not len(cells):
        return np.empty(0, dtype)
    array = whole(cells.cast(pa.from_numpy_dtype(dtype)))
    return np.frombuffer(array.buffers()[1], dtype, len(array), array.offset * dtype().itemsize)


def to_mask(flags: Cells) -> Mask:
    """Return booleans for NumPy, with null as false."""
    return to_numpy(pc.and_kleene(flags, flags.is_valid()), np.uint8).astype(bool)


def from_numpy(values: NDArray[Any]) -> Cells:
    """Return a vector of numbers or booleans as an Arrow array."""
    if values.dtype == bool:
        return from_numpy(values.view(np.uint8)).cast(pa.bool_())
    buffers = [None, pa.py_buffer(np.ascontiguousarray(values))]
    return pa.Array.from_buffers(pa.from_numpy_dtype(values.dtype), len(values), buffers)


def from_texts(texts: Sequence[str]) -> Cells:
    """Return strings as an Arrow array."""
    encoded = [text.encode(errors="backslashreplace") for text in texts]
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.Array.from_buffers(pa.large_string(), len(encoded), buffers)


def is_text(cells: Cells) -> bool:
    """Return whether the cells hold strings."""
    return cells.type in (pa.string(), pa.large_string())


def matches(cells: Cells, pattern: str) -> Mask:
    """Return which of the strings match the whole of `pattern`."""
    return to_mask(pc.match_substring_regex(cells, f"^(?:{pattern})$"))


def is_blank(cells: Cells) -> Mask:
    """Return which cells hold nothing, or only spaces."""
    null = to_mask(cells.is_null())
    if not is_text(cells):
        return null
    lengths = to_numpy(pc.binary_length(pc.utf8_trim_whitespace(cells)), np.int64)
    null |= lengths == 0
    return null


def first(mask: Mask) -> int:
    """Return the position of the first true entry."""
    return int(np.argmax(mask))
