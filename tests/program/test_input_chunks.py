"""Chunks that their writer stored itself, sound or of the wrong size."""

import zlib

import h5py
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import INDICES, SOURCE, clean, reads, refuses
from savers import save, virtual

FILTERS = {
    "gzip": {"compression": 1},
    "shuffled": {"compression": 1, "shuffle": True},
    "big-endian": {"compression": 1, "dtype": ">i4"},
    "checksummed": {"compression": 1, "fletcher32": True},
    "lzf": {"compression": "lzf"},
    "szip": {"compression": "szip"},
    "none": {},
}
LISTS = np.tile(INDICES, (24, 2))


def store(name, filters, rows, first):
    """LISTS in chunks of 40 rows. The one at `first` is encoded as if chunks had `rows` rows."""
    if filters == "szip" and filters not in h5py.filters.encode:
        pytest.skip("this h5py cannot write szip")
    options = {"dtype": "i4", **FILTERS[filters]}
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        stored = file.create_dataset(name, LISTS.shape, chunks=(40, 8), **options)
        other = file.create_dataset("other", data=LISTS, chunks=(rows, 8), **options)
        for sound in {0, 40, 80} - {first}:
            stored[sound : sound + 40] = LISTS[:40]
        file.flush()
        stored.id.write_direct_chunk((first, 0), other.id.read_direct_chunk((0, 0))[1])


@pytest.mark.parametrize(
    ("filters", "rows"), [*((name, 30) for name in FILTERS), ("gzip", 50), ("szip", 50)]
)
def test_chunk_of_the_wrong_size(filters, rows):
    store("indices", filters, rows, 40)
    refuses("in.h5", "in.h5:/indices: ", "damaged", "" if filters == "lzf" else "wrong size")


@pytest.mark.parametrize(("filters", "first"), [("gzip", 80), ("lzf", 40), ("none", 40)])
def test_short_chunk_behind_a_virtual_dataset(filters, first):
    store("part", filters, 30, first)
    with h5py.File("in.h5", "a") as file:
        virtual(file, "indices", LISTS.shape, "i4", [(len(LISTS), ".", "part")])
    refuses("in.h5", "in.h5:/indices: ", "damaged")


def test_short_chunk_after_an_unwritten_one():
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        stored = file.create_dataset("indices", (4, 4), "i4", chunks=(2, 4), compression=1)
        stored.id.write_direct_chunk((2, 0), zlib.compress(bytes(16)))
    refuses("in.h5", "in.h5:/indices: ", "wrong size")


def test_lzf_after_a_filter_that_shrinks_chunks():
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        file.create_dataset("indices", data=LISTS, chunks=(50, 4), compression="lzf", scaleoffset=0)
    assert_array_equal(reads("in.h5").gram, clean(indices=LISTS))


def test_chunks_of_one_size_that_skip_different_filters():
    shuffled = INDICES.view("u1").reshape(-1, 4).T.tobytes()
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        stored = file.create_dataset("indices", (15, 4), "i4", chunks=(5, 4), shuffle=True)
        for first, skipped in (0, 0), (5, 1), (10, 0):
            stored.id.write_direct_chunk(
                (first, 0), INDICES.tobytes() if skipped else shuffled, skipped
            )
    assert_array_equal(reads("in.h5").gram, clean(indices=LISTS[:15, :4]))
