"""Writing the HDF5 file, which appears under its name only when it is whole and on the disk."""

import contextlib
import os
import secrets
import signal
from collections.abc import Iterator
from pathlib import Path

import h5py
import pyarrow as pa

from .matrix import Matrix
from .messages import Refusal

IDS_AT_A_TIME = 1 << 16


def checked(output: Path, log: Path, force: bool) -> Path:
    """Refuses a name that will not do, before any work. Returns the path behind any links."""
    target = output.resolve()
    if not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise Refusal(f"cannot write {output}: its folder is missing or read-only")
    if target.exists():
        if not target.is_file():
            raise Refusal(f"{output} exists, and is not a plain file")
        if log.exists() and target.samefile(log):
            raise Refusal(f"{output} is the log itself")
        _check_force(output, force)
    return target


def _check_force(output: Path, force: bool) -> None:
    if output.exists() and not force:
        raise Refusal(f"{output} exists; --force replaces it")


def write(target: Path, matrix: Matrix, repeats: str, force: bool) -> None:
    partial = target.with_name(f"{target.name[:60]}.{secrets.token_hex(4)}.partial")
    with _removed_at_any_end(partial), partial.open("xb+") as stream:
        with h5py.File(stream, "w") as file:
            # HDF5 may crash after a failed write, so a full disk must show before it starts.
            os.posix_fallocate(stream.fileno(), 0, _most_bytes(matrix))
            _write_ratings(file.create_group("ratings"), matrix, repeats)
            _write_ids(file, "user_ids", matrix.users.names)
            _write_ids(file, "item_ids", matrix.items.names)
        stream.flush()
        os.fsync(stream.fileno())
        _check_force(target, force)
        partial.replace(target)
    folder = os.open(target.parent, os.O_RDONLY)
    os.fsync(folder)
    os.close(folder)


@contextlib.contextmanager
def _removed_at_any_end(path: Path) -> Iterator[None]:
    """A signal's handler ends the process itself: HDF5's callbacks could lose an exception."""

    def end(number: int, _: object) -> None:
        path.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    before = {number: signal.signal(number, end) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        path.unlink(missing_ok=True)
        for number, handler in before.items():
            signal.signal(number, handler)


def _most_bytes(matrix: Matrix) -> int:
    """HDF5 cuts the file to its true size when it closes it."""
    text = int(matrix.users.names.nbytes + matrix.items.names.nbytes)
    return 8 * matrix.entries + 64 * sum(matrix.shape) + 2 * text + (1 << 20)


def _write_ratings(group: h5py.Group, matrix: Matrix, repeats: str) -> None:
    group.attrs["encoding-type"], group.attrs["shape"] = "csr_matrix", matrix.shape
    group.attrs["summed_repeats"] = matrix.rows - matrix.entries if repeats == "sum" else 0
    group["indptr"] = matrix.offsets
    indices = group.create_dataset("indices", matrix.entries, "i4")
    data, first = group.create_dataset("data", matrix.entries, "f4"), 0
    for block in matrix.blocks():
        span, first = slice(first, first + len(block)), first + len(block)
        indices[span], data[span] = block["item"], block["rating"].astype("f4")


def _write_ids(file: h5py.File, name: str, ids: pa.Array) -> None:
    dataset = file.create_dataset(name, len(ids), h5py.string_dtype())
    for first in range(0, len(ids), IDS_AT_A_TIME):
        span = slice(first, first + IDS_AT_A_TIME)
        dataset[span] = ids[span].to_numpy(zero_copy_only=False)
