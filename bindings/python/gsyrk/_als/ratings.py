"""Ratings as the library takes them, and from a sparse matrix."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .. import _native
from .ids import Ids, Numbers

LIMIT = 2**31 - 1


def address(array: NDArray[Any] | None) -> int:
    return 0 if array is None else int(array.ctypes.data)


@dataclass(frozen=True)
class Ratings:
    """CSR on the host, with contiguous arrays. A row's indices ascend, and none repeats."""

    columns: int
    offsets: Numbers
    indices: NDArray[np.int32]
    values: NDArray[np.float32]
    repeats: int = 0  # the entries that were added to an earlier one

    @property
    def rows(self) -> int:
        return len(self.offsets) - 1

    def native(self, values: bool = True) -> tuple[int, int, int, int]:
        given = address(self.values) if values else 0
        return self.rows, address(self.offsets), address(self.indices), given

    def row_of_each(self) -> Numbers:
        return np.repeat(np.arange(self.rows), np.diff(self.offsets))

    def transposed(self, threads: int) -> "Ratings":
        offsets = np.empty(self.columns + 1, np.int64)
        out = Ratings(self.rows, offsets, np.empty_like(self.indices), np.empty_like(self.values))
        _native.transpose(self.native(), out.native(), threads)
        return out

    def take(self, rows: Numbers | slice) -> "Ratings":
        if isinstance(rows, slice):
            ends = self.offsets[rows.start : rows.stop + 1]
            entries: Numbers | slice = slice(ends[0], ends[-1])
            offsets = ends - ends[0]
        else:
            lengths = self.offsets[rows + 1] - self.offsets[rows]
            offsets = np.concatenate([[0], np.cumsum(lengths)])
            entries = np.repeat(self.offsets[rows] - offsets[:-1], lengths) + np.arange(offsets[-1])
        return Ratings(self.columns, offsets, self.indices[entries], self.values[entries])

    def require_finite(self, name: str, ids: tuple[Ids | None, Ids | None] = (None, None)) -> None:
        if np.isfinite(self.values).all():
            return
        entry = int(np.argmin(np.isfinite(self.values)))
        row, column = int(np.searchsorted(self.offsets, entry, "right")) - 1, self.indices[entry]
        place = f"in row {row}, column {column}"
        if ids[0] and ids[1]:
            place = f"of user '{ids[0].values[row]}' for item '{ids[1].values[column]}'"
        value = "NaN" if np.isnan(self.values[entry]) else "infinite"
        raise ValueError(f"{name}: the rating {place} is {value}; it must be finite in f32")


def slices(count: int, step: int) -> Iterator[slice]:
    return (slice(first, min(first + step, count)) for first in range(0, count, max(step, 1)))


def _f32(values: Any) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return np.ascontiguousarray(values, np.float32)


def of_entries(shape: tuple[int, int], rows: Any, columns: Any, values: Any) -> Ratings:
    """Sorts the entries, and sums those that repeat, in f64."""
    keys = rows.astype(np.int64) * shape[1] + columns
    order = np.argsort(keys, kind="stable")
    keys, values = keys[order], values[order]
    firsts = np.flatnonzero(np.diff(keys, prepend=-1))
    repeats = len(keys) - len(firsts)
    if repeats:
        keys, values = keys[firsts], np.add.reduceat(values.astype(np.float64), firsts)
    offsets = np.searchsorted(keys, np.arange(shape[0] + 1) * shape[1]).astype(np.int64)
    indices = (keys % max(shape[1], 1)).astype(np.int32)
    return Ratings(shape[1], offsets, indices, _f32(values), repeats)


def is_sparse(value: Any) -> bool:
    layout = getattr(value, "layout", None) if hasattr(value, "crow_indices") else None
    return hasattr(value, "tocsr") or str(layout).startswith("torch.sparse")


def _host(array: Any) -> NDArray[Any]:
    if hasattr(array, "detach"):
        array = (array.float() if "bfloat16" in str(array.dtype) else array).numpy(force=True)
    return np.asarray(array.get() if hasattr(array, "get") else array)


def _sparse_arrays(matrix: Any) -> tuple[bool, Any, Any, Any]:
    """Whether it is CSR; its offsets, or else its rows; its columns; and its values."""
    if hasattr(matrix, "tocsr"):
        if matrix.format == "coo":  # its own conversion sums repeats in the values' narrow type
            return False, matrix.row, matrix.col, matrix.data
        matrix = matrix.tocsr()
        return True, matrix.indptr, matrix.indices, matrix.data
    if str(matrix.layout) == "torch.sparse_csr":
        return True, matrix.crow_indices(), matrix.col_indices(), matrix.values()
    matrix = matrix.to_sparse_coo().detach()
    return False, matrix._indices()[0], matrix._indices()[1], matrix._values()


def _require_within(name: str, what: str, indices: NDArray[Any], limit: int) -> None:
    if len(indices) and not 0 <= indices.min() <= indices.max() < limit:
        bad = indices[(indices < 0) | (indices >= limit)][0]
        raise IndexError(f"{name} has an entry in {what} {bad}, but only {limit} {what}s")


def of_sparse(name: str, matrix: Any) -> Ratings:
    """Converts a matrix of SciPy, CuPy or PyTorch. It shares the arrays that already suit."""
    if not is_sparse(matrix):
        kinds = "a sparse matrix of SciPy, CuPy or PyTorch, or a DataFrame"
        raise TypeError(f"{name} must be {kinds}, not a {type(matrix).__name__}")
    if len(matrix.shape) != 2 or max(matrix.shape) > LIMIT:
        rule = f"it must be users by items, with at most {LIMIT} of each"
        raise ValueError(f"{name} has shape {list(matrix.shape)}, but {rule}")
    shape = int(matrix.shape[0]), int(matrix.shape[1])
    is_csr, *arrays = _sparse_arrays(matrix)
    rows, columns, values = map(_host, arrays)
    if values.dtype.kind not in "biuf" or values.ndim != 1:
        raise TypeError(f"{name} must hold real numbers, not {values.dtype}")
    if not is_csr:
        _require_within(name, "row", rows, shape[0])
        _require_within(name, "column", columns, shape[1])
        return of_entries(shape, rows, columns, values)
    offsets = np.ascontiguousarray(rows, np.int64)
    entries = min(len(columns), len(values))
    if len(offsets) != shape[0] + 1 or offsets[0] or np.diff(offsets, append=entries).min() < 0:
        raise IndexError(f"{name} has offsets that fall, or leave its {entries} entries")
    columns, values = columns[: offsets[-1]], values[: offsets[-1]]
    _require_within(name, "column", columns, shape[1])
    in_order = np.ones(len(columns) + 1, bool)
    np.greater(columns[1:], columns[:-1], out=in_order[1:-1])
    in_order[offsets] = True
    found = Ratings(shape[1], offsets, np.ascontiguousarray(columns, np.int32), _f32(values))
    return found if in_order.all() else of_entries(shape, found.row_of_each(), columns, values)
