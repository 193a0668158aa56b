"""Virtual datasets that HDF5 would misread without a word, each beside a sound one."""

from pathlib import Path

import h5py
import numpy as np
import pytest
from h5py.h5s import UNLIMITED
from numpy.testing import assert_array_equal
from reading import INDICES, SOURCE, clean, reads, refuses
from savers import save, virtual

VIRTUAL = "in.h5:/indices: is virtual"


def save_anew(path, **arrays):
    Path(path).unlink(missing_ok=True)
    return save(path, **arrays)


def unlimited(first, step, rows):
    space = h5py.h5s.create_simple((0, 4), (UNLIMITED, 4))
    count = 1 if rows == UNLIMITED else UNLIMITED
    space.select_hyperslab((first, 0), (count, 1), (step, 1), (rows, 4))
    return space


def map_indices(*mappings):
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    for mapping in mappings:
        creation.set_virtual(*mapping)
    with h5py.File(save_anew("in.h5", source=SOURCE), "a") as file:
        h5py.h5d.create(file.id, b"indices", h5py.h5t.STD_I32LE, unlimited(0, 1, 1), dcpl=creation)


def map_series():
    for number, row in enumerate(INDICES):
        save_anew(f"{number}.h5", part=[row, row])
    map_indices((unlimited(0, 2, 2), b"%b.h5", b"part", h5py.h5s.create_simple((2, 4))))


@pytest.mark.parametrize("number", [1, 4])
def test_short_source_in_a_series(number):
    map_series()
    save_anew(f"{number}.h5", part=INDICES[:1], trailing=np.full(50, 5, "i4"))
    refuses("in.h5", VIRTUAL, f"{number}.h5:/part", "shape")


@pytest.mark.parametrize("missing", [[1], [1, 2, 3]])
def test_gap_in_a_series(missing):
    map_series()
    assert_array_equal(reads("in.h5").gram, clean(indices=INDICES.repeat(2, axis=0)))
    for number in missing:
        Path(f"{number}.h5").unlink()
    refuses("in.h5 --force", VIRTUAL, f"{missing[-1] + 1}.h5:/part", "number 1 of its series")


@pytest.mark.parametrize("rows", [1, 2])
@pytest.mark.parametrize("taken", [1, UNLIMITED], ids=["count", "block"])
def test_interleaved_sources(rows, taken):
    turn = np.arange(len(INDICES)) // rows % 2
    save_anew("parts.h5", even=INDICES[turn == 0], odd=INDICES[turn == 1])
    map_indices(
        (unlimited(0, 2 * rows, rows), b"parts.h5", b"even", unlimited(0, 1, taken)),
        (unlimited(rows, 2 * rows, rows), b"parts.h5", b"odd", unlimited(0, 1, taken)),
    )
    result = reads("in.h5")
    assert_array_equal(result.gram, clean())
    assert "unmapped" not in result.summary
    save_anew("parts.h5", even=INDICES[turn == 0], odd=INDICES[:1])
    refuses("in.h5 --force", VIRTUAL, "parts.h5:/odd", "shape")


def test_rows_that_an_unlimited_mapping_skips_are_noted():
    save_anew("parts.h5", even=INDICES[::2])
    map_indices((unlimited(0, 2, 1), b"parts.h5", b"even", unlimited(0, 1, 1)))
    assert "unmapped" in reads("in.h5").summary


def map_rows(*slices):
    layout = h5py.VirtualLayout(INDICES.shape, "i4")
    for rows in slices:
        layout[rows] = h5py.VirtualSource(".", "part", INDICES.shape)[rows]
    with h5py.File(save_anew("in.h5", source=SOURCE, part=INDICES), "a") as file:
        file.create_virtual_dataset("indices", layout)


def test_overlapping_mappings():
    map_rows(np.s_[:3], np.s_[1:4])
    refuses("in.h5", VIRTUAL, "overlap")
    map_rows(np.s_[::2], np.s_[:2], np.s_[2:])
    result = reads("in.h5")
    assert_array_equal(result.gram, clean())
    assert "unmapped" not in result.summary


@pytest.mark.parametrize(
    ("name", "value", "other", "meant"),
    [
        ("scale_factor", 0.5, 2.0, -SOURCE / 2),
        ("add_offset", 1.0, 2.0, 1 - SOURCE),
        ("_Unsigned", "true", "false", -SOURCE % 256),
        ("_FillValue", np.int8(-8), np.int8(-7), np.where(SOURCE == 8, np.nan, -SOURCE)),
    ],
)
def test_packed_source(name, value, other, meant):
    def mark(dataset, value):
        with h5py.File("in.h5", "a") as file:
            file[dataset].attrs[name] = value

    with h5py.File(save_anew("in.h5", indices=INDICES, part=-SOURCE.astype("i1")), "a") as file:
        virtual(file, "source", SOURCE.shape, "i1", [(7, ".", "part")])
    mark("part", value)
    refuses("in.h5", "in.h5:/source: is virtual", "in.h5:/part", name)
    mark("source", other)
    refuses("in.h5", "in.h5:/source: is virtual", "in.h5:/part", name)
    mark("source", value)
    assert_array_equal(reads("in.h5").gram, clean(source=meant))


@pytest.mark.parametrize(("narrow", "wide"), [("f4", "f8"), ("f2", "f4"), ("f4", "i4")])
def test_virtual_type_narrower_than_its_source(narrow, wide):
    def write(stored, shown):
        with h5py.File(save_anew("in.h5", source=SOURCE, part=INDICES.astype(stored)), "a") as file:
            virtual(file, "indices", INDICES.shape, shown, [(5, ".", "part")])

    write(wide, narrow)
    refuses("in.h5", VIRTUAL, "in.h5:/part", "cannot hold")
    write(narrow, "f8")
    assert_array_equal(reads("in.h5").gram, clean())
