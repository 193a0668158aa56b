"""Sorting a log's rows into a CSR matrix, with only the ids in memory.

The rows go to a scratch file as they come. They are then distributed to a second file, in buckets
of consecutive users, and each bucket is sorted in memory. Every step keeps the order of a pair's
repeats. The scratch files have no names, so they vanish however the process ends.
"""

import itertools
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from .messages import Refusal, quoted
from .numbers import first_outside_f32
from .rows import Rows

ROW = np.dtype([("user", "i4"), ("item", "i4"), ("rating", "f8")])
BLOCK = 1 << 20  # rows that are read at a time, and about those of a bucket

Array = NDArray[Any]


class Ids:
    """Numbers the ids as they first appear. `sort` then gives them their final order."""

    def __init__(self) -> None:
        self.numbers: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        self.names = pa.array([], pa.large_string())

    def number(self, ids: pa.Array) -> Array:
        coded = ids.dictionary_encode()
        distinct = coded.dictionary.to_numpy(zero_copy_only=False)
        known = np.fromiter(map(self.numbers.__getitem__, distinct), np.int64, len(distinct))
        if len(self.numbers) >= 2**31:
            raise Refusal(f"it has more than {2**31 - 1} users or items")
        return np.asarray(known[coded.indices.to_numpy()])

    def sort(self) -> Array:
        """Sets `names`, and returns each number's place among them. Shorter ids come first, which
        puts numerals in the order of their values."""
        names = pa.array(list(self.numbers), pa.large_string())
        self.numbers.clear()
        table = pa.table({"length": pc.utf8_length(names), "name": names})
        order = pc.sort_indices(table, [("length", "ascending"), ("name", "ascending")])
        self.names = names.take(order)
        return np.argsort(order.to_numpy()).astype(np.int32)


class Matrix:
    """Takes rows by `add`. After `sort` it has `offsets`, and `blocks` yields its entries."""

    def __init__(self, scratch: Path) -> None:
        self.scratch, self.users, self.items = scratch, Ids(), Ids()
        self.rows = self.entries = 0
        self.offsets: Array = np.zeros(1, np.int64)

    def __enter__(self) -> "Matrix":
        self.file = tempfile.TemporaryFile(dir=self.scratch)
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.users.names), len(self.items.names)

    def add(self, rows: Rows) -> None:
        block = np.empty(len(rows.ratings), ROW)
        block["user"], block["item"] = self.users.number(rows.users), self.items.number(rows.items)
        block["rating"] = rows.ratings
        self.file.write(block.data)
        self.rows += len(block)

    def blocks(self) -> Iterator[Array]:
        return _read(self.file, 0, self.entries)

    def sort(self, repeats: str) -> None:
        if not self.rows:
            raise Refusal("it holds no ratings")
        with tempfile.TemporaryFile(dir=self.scratch) as buckets:
            starts = self._distribute(buckets)
            self.offsets = np.zeros(self.shape[0] + 1, np.int64)
            self.file.seek(0)
            for begin, end in itertools.pairwise(starts):
                entries = _merged(_read(buckets, begin, end), repeats)
                self._check_sums(entries)
                users, lengths = np.unique(entries["user"], return_counts=True)
                self.offsets[users + 1] = lengths
                self.file.write(entries.data)
        self.offsets = self.offsets.cumsum()
        self.entries = int(self.offsets[-1])

    def _distribute(self, buckets: IO[bytes]) -> list[int]:
        """Writes the rows with their final numbers. Returns where the buckets begin and end."""
        users, items = self.users.sort(), self.items.sort()
        counts = np.zeros(len(users), np.int64)
        for block in _read(self.file, 0, self.rows):
            present, rows = np.unique(block["user"], return_counts=True)
            counts[users[present]] += rows
        firsts = counts.cumsum() - counts
        _, leaders, bucket_of = np.unique(firsts // BLOCK, return_index=True, return_inverse=True)
        starts = firsts[leaders].tolist()
        # NumPy sorts 16-bit keys by radix.
        bucket_of, ends = bucket_of.astype(np.min_scalar_type(len(starts))), list(starts)
        for block in _read(self.file, 0, self.rows):
            block["user"], block["item"] = users[block["user"]], items[block["item"]]
            keys = bucket_of[block["user"]]
            parts = np.split(block[keys.argsort(kind="stable")], np.bincount(keys).cumsum()[:-1])
            for bucket, part in enumerate(parts):
                buckets.seek(ends[bucket] * ROW.itemsize)
                buckets.write(part.data)
                ends[bucket] += len(part)
        return [*starts, self.rows]

    def _check_sums(self, entries: Array) -> None:
        if (at := first_outside_f32(entries["rating"])) is not None:
            user, item, total = entries[at].item()
            names = self.users.names[user].as_py(), self.items.names[item].as_py()
            pair = f"user {quoted(names[0])} and item {quoted(names[1])}"
            raise Refusal(f"the ratings of {pair} sum to {total:g}, which is too large for f32")


def _read(file: IO[bytes], begin: int, end: int) -> Iterator[Array]:
    for first in range(begin, end, BLOCK):
        file.seek(first * ROW.itemsize)
        yield np.frombuffer(bytearray(file.read(min(BLOCK, end - first) * ROW.itemsize)), ROW)


def _merged(blocks: Iterator[Array], repeats: str) -> Array:
    """One entry for each pair, in order. Repeats are merged after every block, so that a user with
    any number of rows takes no more memory than one entry for each item."""
    entries: Array = np.empty(0, ROW)
    counts: Array = np.empty(0, np.int64)
    for block in blocks:
        rows = np.concatenate([entries, block])
        keys = rows["user"].astype(np.int64) << 32 | rows["item"]
        order = keys.argsort(kind="stable")
        rows, firsts = rows[order], np.flatnonzero(np.diff(keys[order], prepend=-1))
        counts = np.add.reduceat(np.append(counts, np.ones(len(block), np.int64))[order], firsts)
        entries = rows[np.append(firsts[1:], len(rows)) - 1]
        if repeats != "last":
            entries["rating"] = np.add.reduceat(rows["rating"], firsts)
    if repeats == "mean":
        entries["rating"] /= counts
    return entries
