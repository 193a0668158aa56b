"""The three ways to give the batches: an array of lists, indices with offsets, a CSR matrix."""

import math
from typing import Any

from ._array import Array
from ._call import Call
from ._options import whole
from ._types import CODES
from ._warnings import warn


class Lists:
    """Sets a call's fields for the indices."""

    def __init__(
        self, call: Call, indices: Any, offsets: Any, index_base: object, pad: object, inner: bool
    ) -> None:
        self.call, fields = call, call.fields
        fields["index_base"] = whole("index_base", index_base, 0, 1)
        if pad is not None:
            fields["pad"], fields["custom_pad"] = whole("pad", pad, -(2**63), 2**63 - 1), 1
        indices, offsets = split_sparse(indices, offsets, index_base, call.first.shape[0])

        array = index_array(indices)
        self.shape = tuple(array.shape)
        if offsets is None:
            if len(self.shape) < 2 and self.shape != (0,):
                raise array.refusal(
                    "they must be [..., n] with a list in each row, or else 1-D with offsets"
                )
            call.leading, self.length = self.shape[:-1] or (0,), self.shape[-1]
        else:
            if len(self.shape) != 1:
                raise array.refusal("with offsets they must be 1-D")
            self._set_offsets(Array("offsets", offsets), inner)
        fields["batches"], fields["length"] = math.prod(call.leading), self.length

        # u64 indices are passed as i64, so that pad=-1 matches 2**64 - 1.
        wraps = array.type == "u64" and pad is not None
        array, element = (array, "i64") if wraps else call.indices(array)
        call.set_array("indices", array, element)
        fields["index_type"] = CODES[element]

    def _set_offsets(self, offsets: Array, inner: bool) -> None:
        call = self.call
        if len(offsets.shape) != 1 or offsets.shape == (0,):
            raise offsets.refusal("they must be [L + 1]: 0, then the end of each list")
        offsets, _ = call.indices(offsets)
        call.leading, self.length = (offsets.shape[0] - 1,), 0
        call.set_array("offsets", offsets, "i64")
        call.fields["entries"] = entries = self.shape[0]
        if call.check:
            call.read_values = True
            _check_ends(offsets, entries)
        if inner and offsets.shape[0] > 1:
            with call.reading(offsets, "the longest list is looked for; pad to [L, n]") as data:
                self.length = offsets.place.longest_list(data, entries)


def index_array(indices: Any) -> Array:
    """Wraps the indices. If they are a list of lists, the error says how to pass those."""
    try:
        return Array("indices", indices)
    except (TypeError, ValueError) as error:
        if isinstance(indices, list) or str(getattr(indices, "dtype", None)) == "object":
            advice = "Join lists of different lengths into one, and give offsets"
            error.args = (f"{str(error).rstrip('.')}. {advice}",)
        raise


def _check_ends(offsets: Array, entries: int) -> None:
    """Checks the first and last offsets, which the library lets lie anywhere in the indices."""
    ends = offsets.place.to_numpy(offsets.data[:: max(offsets.shape[0] - 1, 1)])
    if ends[0] != 0:
        raise IndexError(f"offsets begin at {ends[0]}; they must be 0, then the end of each list")
    if ends[-1] < entries:
        warn(unused_entries(entries, ends[-1]))


def unused_entries(entries: int, last_offset: int) -> str:
    return f"indices has {entries} entries, but offsets end at {last_offset}; the rest are unused"


def _csr_arrays(matrix: Any) -> tuple[Any, Any] | None:
    """The indices and offsets of a sparse matrix of SciPy, CuPy or PyTorch. None for others."""
    if hasattr(matrix, "tocsr"):
        if matrix.format == "csr":
            return matrix.indices, matrix.indptr
        raise _not_csr(matrix.format.upper(), "tocsr")
    if hasattr(matrix, "crow_indices") and (layout := str(matrix.layout)) != "torch.strided":
        if layout == "torch.sparse_csr":
            return matrix.col_indices(), matrix.crow_indices()
        raise _not_csr(layout, "to_sparse_csr")
    return None


def _not_csr(layout: str, remedy: str) -> TypeError:
    # Converting here would reorder the entries, but not the weights that go with them.
    return TypeError(f"indices is a {layout} matrix, but a batch is a row of CSR; use .{remedy}()")


def split_sparse(matrix: Any, offsets: Any, index_base: object, vectors: int) -> tuple[Any, Any]:
    """The indices and offsets: those of a sparse matrix, or else the two as they are given."""
    if not (arrays := _csr_arrays(matrix)):
        return matrix, offsets
    if offsets is not None:
        raise ValueError("offsets must be left out: a sparse matrix has its own")
    if index_base:
        raise ValueError("index_base must be left out: a sparse matrix counts from 0")
    if matrix.shape[1:] != (vectors,):
        rule = f"needs a row for each batch and a column for each of the source's {vectors} vectors"
        raise ValueError(f"indices has shape {list(matrix.shape)}, but a sparse matrix {rule}")
    return arrays
