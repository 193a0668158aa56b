"""Types, layouts, filters and links change nothing in the result."""

import bz2
import resource
import struct
import subprocess
from pathlib import Path

import h5py
import launch
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from reading import INDICES, SOURCE, WEIGHTS, clean, reads, refuses
from savers import create, float_type, save, virtual

INTEGERS = ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"]
NUMBERS = [*INTEGERS, "f2", "bf16", "f4", "f8"]
LAYOUTS = ["contiguous", "compact", "chunked", "gzip", "shuffle", "checksum", "virtual", "external"]


def store(file, name, values, kind, random):
    """Saves the values as `kind`, in a random byte order and layout."""
    order = random.choice(["<", ">"])
    stored = (
        float_type(8, 7, order == ">")
        if kind == "bf16"
        else h5py.h5t.py_create(np.dtype(order + kind))
    )
    layout = random.choice(LAYOUTS) if values.size else "contiguous"
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    if layout == "compact" and values.size < 4000:
        creation.set_layout(h5py.h5d.COMPACT)
    if layout in ("chunked", "gzip", "shuffle", "checksum", "virtual"):
        creation.set_chunk(tuple(int(random.integers(1 + n // 50, n + 1)) for n in values.shape))
    if layout == "shuffle":
        creation.set_shuffle()
    if layout in ("gzip", "shuffle"):
        creation.set_deflate(1)
    if layout == "checksum":
        creation.set_fletcher32()
    if layout == "external":
        creation.set_external(f"{name}.raw".encode(), 16, h5py.h5f.UNLIMITED)
    if layout == "virtual":
        create(file, f"{name}-part", values, stored, creation)
        creation, space = (
            h5py.h5p.create(h5py.h5p.DATASET_CREATE),
            h5py.h5s.create_simple(values.shape),
        )
        creation.set_virtual(space, b".", f"{name}-part".encode(), space)
        h5py.h5d.create(file.id, name.encode(), stored, space, dcpl=creation)
    else:
        create(file, name, values, stored, creation)


def as_any_vector(values, random):
    return values.reshape([(-1,), (1, -1), (-1, 1)][random.integers(3)]) if values.size else values


@pytest.mark.parametrize("seed", range(2 * len(NUMBERS)))
def test_any_type_layout_and_shape(seed):
    random = np.random.default_rng(seed)
    source_kind, index_kind = NUMBERS[seed % 12], NUMBERS[(5 * seed + seed // 12) % 12]
    vectors, dim, spare = random.integers(1, 100), random.integers(1, 6), random.integers(3)
    batches, length = random.choice([1, 2, 40, 1000]), random.choice([1, 3, 33])
    base, ragged = random.integers(2), random.integers(2)
    pad = 120 if index_kind[0] == "u" else random.choice([-1, 120])

    source = random.integers(0 if source_kind[0] == "u" else -8, 9, (vectors, dim + spare))
    offsets = np.append(0, random.integers(length + 1, size=batches).cumsum()) if ragged else None
    indices = random.integers(-1, vectors, offsets[-1] if ragged else (batches, length))
    weights = random.integers(0, 4, indices.shape)
    centers, ridges = random.integers(0, 4, (batches, dim + spare)), random.integers(0, 9, batches)

    listed = (lambda values: as_any_vector(values, random)) if ragged else np.asarray
    with h5py.File(
        "in.h5", "w", libver=random.choice(["earliest", "v110"]), userblock_size=512 * (seed % 3)
    ) as file:
        store(file, "source", source, source_kind, random)
        store(
            file, "indices", listed(np.where(indices < 0, pad, indices + base)), index_kind, random
        )
        store(file, "w", listed(weights), random.choice(NUMBERS), random)
        store(file, "c", centers, random.choice(NUMBERS), random)
        store(file, "r", as_any_vector(ridges, random), random.choice(NUMBERS), random)
        if ragged:
            store(
                file,
                "offsets",
                listed(offsets),
                random.choice(["i4", "u4", "i8", "u8", "f4", "f8"]),
                random,
            )

    options = f"--dim {dim} --index-base {base} --pad {pad} --weights w --center c --ridge r"
    result = reads(
        f"in.h5 {options}" + ragged * " --offsets offsets", ranks=3 if seed % 6 == 0 else 1
    )
    assert result.gram.dtype == ("f8" if source_kind in ("i4", "u4", "i8", "u8", "f8") else "f4")
    expected = clean(
        source[:, :dim],
        indices,
        offsets=offsets,
        weights=weights,
        center=centers[:, :dim],
        ridge=ridges,
    )
    assert_array_equal(result.gram, expected)


@pytest.mark.parametrize("kind", ["i1", "u1", "i2", "u2", "f2", "bf16"])
def test_every_value_of_the_narrow_types(kind):
    """As a source, and widened as a right-hand side."""
    bits = np.arange(256 if kind[1] == "1" else 65536).astype("u1" if kind[1] == "1" else "u2")
    with np.errstate(invalid="ignore"):
        values = (bits.astype("u4") << 16).view("f4") if kind == "bf16" else bits.view(kind)
        squares = values.astype("f8") ** 2
    stored = float_type(8, 7) if kind == "bf16" else h5py.h5t.py_create(np.dtype(kind))
    with h5py.File("in.h5", "w") as file:
        dataset = h5py.h5d.create(file.id, b"all", stored, h5py.h5s.create_simple((len(bits), 1)))
        dataset.write(h5py.h5s.ALL, h5py.h5s.ALL, bits, mtype=stored)
        file["indices"] = np.arange(len(bits))[:, None]
    result = reads("in.h5 --source all --rhs all --out-type f64")
    assert_array_equal(result.gram.ravel(), squares)
    assert_array_equal(result.rhs.ravel(), squares)


def test_unusual_types():
    three_bytes = h5py.h5t.STD_I32BE.copy()
    three_bytes.set_size(3)
    with h5py.File("in.h5", "w") as file:
        create(file, "source", SOURCE, float_type(7, 16))
        create(file, "indices", INDICES, three_bytes)
        file["mask"], file["ridge"] = WEIGHTS > 0, np.longdouble(2)
    result = reads("in.h5 --weights mask --ridge ridge")
    assert_array_equal(result.gram, clean(weights=1.0 * (WEIGHTS > 0), ridge=2))


@pytest.mark.parametrize(
    ("kind", "stored", "pad"),
    [("u4", 2**32 - 1, 2**32 - 1), ("u8", 2**64 - 1, -1), ("i8", 2**63 - 1, 2**63 - 1)],
)
def test_padding_with_a_type_s_largest_value(kind, stored, pad):
    indices = INDICES.astype(kind)
    indices[INDICES == 2] = stored
    save("in.h5", source=SOURCE, indices=indices)
    assert_array_equal(
        reads(f"in.h5 --pad {pad}").gram, clean(indices=np.where(INDICES == 2, -1, INDICES))
    )


@pytest.mark.parametrize(("shape", "ranks"), [((5, 0), 3), ((0, 4), 3), ((0,), 1)])
def test_no_entries_or_no_batches(shape, ranks):
    save("in.h5", source=SOURCE, indices=np.zeros(shape))
    gram = reads("in.h5", ranks).gram
    assert gram.shape == (shape[0], 3, 3)
    assert not gram.any()


@pytest.mark.parametrize(
    ("compression", "shuffle"), [("szip", False), ("lzf", False), ("lzf", True)]
)
def test_other_filters(compression, shuffle):
    if compression not in h5py.filters.encode:
        pytest.skip(f"this h5py cannot write {compression}")
    indices = np.vstack(
        [np.tile(INDICES, (100, 1)), np.random.default_rng(0).integers(7, size=(500, 4))]
    )
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        stored = file.create_dataset(
            "indices", data=indices, compression=compression, shuffle=shuffle
        )
        assert stored.id.get_storage_size() < indices.nbytes
    assert_array_equal(reads("in.h5").gram, clean(indices=indices))


def lz4_chunk(raw):
    """The plug-in's header, and one block that is stored as it is."""
    return struct.pack(">QII", len(raw), len(raw), len(raw)) + raw


def blosc_chunk(raw):
    """The same in blosc's format."""
    return struct.pack("<4B3I", 2, 1, 2, 4, len(raw), len(raw), len(raw) + 16) + raw


def zstd_chunk(raw):
    command = ["zstd", f"--stream-size={len(raw)}"]
    return subprocess.run(command, input=raw, stdout=subprocess.PIPE, check=True).stdout


@pytest.mark.parametrize(
    ("number", "plug_in", "encode"),
    [
        (307, "libh5bz2.so", bz2.compress),
        (32004, "libh5lz4.so", lz4_chunk),
        (32001, "libH5Zblosc.so", blosc_chunk),
        (32015, None, zstd_chunk),
    ],
)
def test_filters_need_no_plug_in_path(number, plug_in, encode, monkeypatch):
    if plug_in and not any(Path("/usr/lib").glob(f"*/hdf5/serial/plugins/{plug_in}")):
        pytest.skip(f"{plug_in} is not installed")
    if plug_in and launch.hdf5_library().startswith("libhdf5.so"):
        pytest.skip("only Debian's HDF5 leads to Debian's plug-ins")
    monkeypatch.delenv("HDF5_PLUGIN_PATH", raising=False)
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        for name, values in ("indices", INDICES), ("short", INDICES[:4]):
            stored = file.create_dataset(
                name, (5, 4), "i4", chunks=(5, 4), compression=number, allow_unknown_filter=True
            )
            stored.id.write_direct_chunk((0, 0), encode(values.tobytes()))
    refuses("in.h5 --indices short", "in.h5:/short: ", "cannot be read")
    if plug_in:
        hint = "unset HDF5_PLUGIN_PATH to use Debian's hdf5-filter-plugin"
        refuses("in.h5", hint, env={"HDF5_PLUGIN_PATH": "."})
    assert_array_equal(reads("in.h5").gram, clean())


def test_lists_longer_than_one_read():
    indices = np.random.default_rng(0).integers(-1, 7, (2, 70_001))
    save("in.h5", source=SOURCE.astype("f8"), indices=indices, w=(indices % 3).astype("i8"))
    assert_array_equal(reads("in.h5 --weights w").gram, clean(indices=indices, weights=indices % 3))


def test_chunks_too_tall_to_cache():
    """Chunks may reach past the array, which keeps this file small."""
    with h5py.File("in.h5", "w") as file:
        for name, values in (("source", SOURCE), ("indices", INDICES)):
            file.create_dataset(
                name, data=values, maxshape=(None, None), chunks=(9 << 20, 2), compression=1
            )
    result = reads("in.h5")
    assert_array_equal(result.gram, clean())
    assert "too tall" in result.summary


@pytest.mark.parametrize("ranks", [1, 3])
def test_links_and_virtual_datasets_in_a_read_only_folder(ranks):
    folder = Path("data")
    folder.mkdir()
    save(folder / "top 100%.h5", part=SOURCE[:4])
    save(folder / "bottom.h5", part=SOURCE[4:])
    save(folder / "lists.h5", knn=INDICES)
    with h5py.File(folder / "in.h5", "w") as file:
        parts = [(4, "top 100%%.h5", "part"), (3, "/moved/away/bottom.h5", "part")]
        virtual(file, "stack", SOURCE.shape, "f4", parts)
        virtual(file, "source", SOURCE.shape, "f4", [(7, ".", "stack")])
        file["far"] = h5py.ExternalLink("lists.h5", "/")
        file["indices"] = h5py.SoftLink("/far/knn")
    before = {path: path.read_bytes() for path in folder.iterdir()}
    for path in before:
        path.chmod(0o444)
    folder.chmod(0o555)
    assert_array_equal(reads("data/in.h5", ranks).gram, clean())
    assert {path: path.read_bytes() for path in folder.iterdir()} == before
    folder.chmod(0o755)


@pytest.mark.parametrize("prefix", ["nowhere:parts", "${ORIGIN}/parts"])
def test_virtual_sources_under_a_prefix(prefix, monkeypatch):
    Path("parts").mkdir()
    save("parts/part.h5", part=SOURCE)
    with h5py.File(save("in.h5", indices=INDICES), "a") as file:
        virtual(file, "source", SOURCE.shape, "f4", [(7, "part.h5", "part")])
    monkeypatch.setenv("HDF5_VDS_PREFIX", prefix)
    assert_array_equal(reads("in.h5").gram, clean())


def test_virtual_dataset_over_a_numbered_series_of_files():
    for number, row in enumerate(INDICES):
        save(f"part-{number}.h5", row=row[None])
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        space = h5py.h5s.create_simple((0, 4), (h5py.h5s.UNLIMITED, 4))
        space.select_hyperslab((0, 0), (h5py.h5s.UNLIMITED, 1), (1, 1), (1, 4))
        creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
        creation.set_virtual(space, b"part-%b.h5", b"row", h5py.h5s.create_simple((1, 4)))
        h5py.h5d.create(file.id, b"indices", h5py.h5t.STD_I32LE, space, dcpl=creation)
    assert_array_equal(reads("in.h5").gram, clean())


def test_unmapped_part_of_a_virtual_dataset_is_noted():
    with h5py.File(save("in.h5", indices=INDICES, part=SOURCE[:4]), "a") as file:
        virtual(file, "source", SOURCE.shape, "f4", [(4, ".", "part")])
    assert "unmapped" in reads("in.h5").summary


def test_more_virtual_sources_than_open_files():
    """HDF5 would read those that it cannot open as zeros."""
    indices = np.tile(INDICES, (30, 1))
    parts = [(1, save(f"{at}.h5", row=row[None]), "row") for at, row in enumerate(indices)]
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        virtual(file, "indices", indices.shape, "i4", parts)

    def allow(soft, hard):
        return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))

    refuses("in.h5", "in.h5:/indices: ", "ulimit -n", preexec_fn=allow(100, 100))
    assert_array_equal(reads("in.h5", preexec_fn=allow(100, 500)).gram, clean(indices=indices))


def test_gzip_chunks_that_are_unwritten_unfiltered_or_deeper_than_the_array():
    indices = np.vstack([INDICES[:4], [[-1] * 4]]).astype("i4")
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        stored = file.create_dataset(
            "indices", (5, 4), "i4", chunks=(2, 4), compression=1, fillvalue=-1
        )
        stored[:2] = indices[:2]
        stored.id.write_direct_chunk((2, 0), indices[2:4].tobytes(), filter_mask=1)
        file.create_dataset(
            "ridge", data=np.arange(5.0)[:, None], maxshape=(5, None), chunks=(2, 3), compression=1
        )
    assert_array_equal(
        reads("in.h5 --ridge ridge").gram, clean(indices=indices, ridge=np.arange(5))
    )


@pytest.mark.parametrize(("chunks", "ranks"), [((1001, 3), 3), ((50_000, 9), 1), ((700, 1), 1)])
def test_gzip_chunks_that_straddle_blocks(chunks, ranks):
    repeats = 10_000
    indices = np.tile(np.hstack([INDICES, INDICES[::-1], INDICES[:, :1]]), (repeats, 1))
    source = np.tile(SOURCE, 5)
    with h5py.File(save("in.h5", source=source), "a") as file:
        file.create_dataset("indices", data=indices, chunks=chunks, compression=1, shuffle=True)
    gram = reads("in.h5", ranks).gram
    assert (gram.reshape(repeats, 5, 15, 15) == clean(source, indices[:5])).all()


@pytest.mark.parametrize(
    ("kind", "fill", "unsigned"),
    [
        ("i2", 1 - 2**15, False),
        ("i2", 1 - 2**15, True),
        ("u2", 2**16 - 1, False),
        (">i4", 1 - 2**31, False),
        ("u4", 2**32 - 1, False),
        ("i8", 2 - 2**63, False),
        ("u8", 2**64 - 2, False),
    ],
)
def test_netcdf_default_fill_of_integers(kind, fill, unsigned):
    with h5py.File("in.h5", "w") as file:
        for name, values in [("source", SOURCE), ("indices", INDICES)]:
            stored = file.create_dataset(name, values.shape, kind, fillvalue=np.array(fill, kind))
            stored[:-1] = values[:-1]
            stored.attrs["_Unsigned"] = str(unsigned)
    source, indices = SOURCE.copy(), INDICES.copy()
    source[-1], indices[-1] = np.nan, -1
    assert_array_equal(reads("in.h5").gram, clean(source, indices))


@pytest.mark.parametrize("name", ["compressed", "marked"])
def test_a_file_that_needs_hdf5_2(name):
    """In `marked`, only an attribute does, which hides the scale_factor from earlier releases."""
    job = f"{launch.ROOT}/tests/fixtures/libver-latest.h5 --source {name}"
    if int(launch.hdf5_library().rpartition(".")[2]) < 320:
        refuses(job, "needs HDF5 2", 'libver="latest"')
    else:
        assert_array_equal(reads(job).gram, [[[10, 14], [14, 20]]])
