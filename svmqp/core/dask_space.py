"""Rows of a Dask array. Passes run where the chunks are, and only their results travel."""

from collections.abc import Iterable
from typing import Any

import dask
import numpy as np
from scipy import sparse

from svmqp.core.arithmetic import Matrix, Rows, Vector
from svmqp.core.matrix_space import MatrixSpace, Task, dense, prepare_block
from svmqp.errors import InputError

# The most entries (8 MB), and the largest share of X, that are brought to the client for speed.
FETCHED_ENTRIES = 2**20
FETCHED_SHARE = 1 / 8


class DaskSpace(MatrixSpace):
    """A `MatrixSpace` whose blocks live on a Dask cluster."""

    @classmethod
    def of(cls, X: Matrix) -> "DaskSpace":
        """Return the space of a Dask array, with each chunk holding whole rows."""
        if np.isnan(X.shape).any():
            raise InputError("X has chunks of unknown size. Call X.compute_chunk_sizes() first.")
        if X.dtype.kind not in "fiub" or X.dtype.itemsize > 8:
            raise InputError(f"X must hold real numbers of at most 64 bits, not {X.dtype}.")
        return cls(X.rechunk({1: -1}))

    def _by_chunk(self, rows: Rows | None) -> Iterable[tuple[Any, Rows | None, slice]]:
        """Yield each chunk that has any of the sorted rows, their places in it, and in `rows`."""
        edges = np.cumsum([0, *self.X.chunks[0]])
        cuts = edges if rows is None else np.searchsorted(rows, edges)
        for k, chunk in enumerate(self.X.to_delayed(optimize_graph=False).ravel()):
            part = slice(cuts[k], cuts[k + 1])
            if part.start < part.stop:
                yield chunk, None if rows is None else rows[part] - edges[k], part

    def _read(self, index: Rows | slice) -> Matrix:
        wanted = np.arange(self.X.shape[0])[index] if isinstance(index, slice) else index
        rows, order = np.unique(wanted, return_inverse=True)
        pieces = [dask.delayed(_select)(chunk, local) for chunk, local, _ in self._by_chunk(rows)]
        return np.concatenate([np.empty((0, self.width)), *dask.compute(*pieces)])[order]

    def map_blocks(self, task: Task, *per_row: Vector, shared: Any = None) -> Iterable[Any]:
        jobs = [
            dask.delayed(_run)(task, chunk, local, self._pending, shared, [v[at] for v in per_row])
            for chunk, local, at in self._by_chunk(self._rows)
        ]
        return [result for results in dask.compute(*jobs) for result in results]

    def combine_error(self, a: Vector) -> float:
        return super().combine_error(a) * (
            1 + int(self.X.npartitions) / min(self.n, self._block_rows)
        )

    def take(self, rows: Rows) -> MatrixSpace:
        in_order = bool((np.diff(rows) > 0).all())
        return super().take(rows) if in_order else MatrixSpace(self.fetch(rows))

    def _worth_copying(self, count: int) -> bool:
        return bool(count * self.width <= min(FETCHED_ENTRIES, FETCHED_SHARE * self.X.size))


def readable(X: Matrix) -> Matrix:
    """Return a Dask array of plain chunks, or gather sparse chunks into one CSR array."""
    if X.ndim != 2:
        return X
    # What a Dask array declares about its chunks is often only a default.
    if not dask.delayed(hasattr)(X.blocks[0, 0].to_delayed()[0, 0], "tocsr").compute():
        return X.map_blocks(_plain, meta=np.empty((0, 0), X.dtype))
    (chunks,) = dask.compute(X.to_delayed().tolist())
    return sparse.block_array([list(map(_csr, row)) for row in chunks], format="csr")


def _csr(chunk: Matrix) -> Matrix:
    return sparse.csr_array(chunk.tocsr() if hasattr(chunk, "tocsr") else _plain(chunk))


def _plain(chunk: Matrix) -> Matrix:
    if np.ma.is_masked(chunk):
        raise InputError("X has masked values. Drop those rows, or fill them with da.ma.filled.")
    return dense(chunk)


def _select(chunk: Matrix, rows: Rows | None) -> Matrix:
    return chunk if rows is None else chunk[rows]


def _run(
    task: Task, chunk: Matrix, rows: Rows | None, origin: Any, shared: Any, per_row: list[Vector]
) -> list[Any]:
    local = MatrixSpace(prepare_block(np.asarray(_select(chunk, rows)), origin))
    return list(local.map_blocks(task, *per_row, shared=shared))
