"""Bad files, datasets and storage are refused by name, before any output exists."""

import os
import shutil
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from launch import PROGRAM
from reading import INDICES, SOURCE, cap_memory, clean, reads, refuses, run
from savers import matlab_array, save, virtual


def save_classic_netcdf(file):
    with scipy.io.netcdf_file(file, "w") as classic:
        classic.createDimension("x", 3)


@pytest.mark.parametrize(
    ("write", "advice"),
    [
        (lambda file: scipy.io.savemat(file, {"source": SOURCE}, format="4"), "without -v4"),
        (lambda file: file.write(np.array([1000, 0, 0, 0, 2], ">i4").tobytes() + b"a\0"), "-v4"),
        (save_classic_netcdf, "nccopy"),
        (lambda file: SOURCE.dump(file), "is a pickle"),
        (lambda file: file.write(b"# Created by Octave 7.3.0"), "save -v7"),
        (lambda file: file.write(b"1,2,3\n"), "not an HDF5 file"),
        (lambda _: None, "is empty"),
    ],
)
def test_files_of_other_kinds(write, advice):
    with Path("in.dat").open("wb") as file:
        write(file)
    refuses("in.dat", "in.dat: ", advice)


def test_paths_that_are_no_file():
    os.mkfifo("pipe")
    refuses("pipe", "pipe: is a pipe")
    refuses(".", "is a folder")
    refuses("absent.h5", "absent.h5: No such file", ranks=3)
    refuses(f"{save('in.h5', source=SOURCE)} --indices absent.h5:/knn", "absent.h5: No such file")


@pytest.mark.parametrize(("user_block", "kept"), [(0, 20), (0, -1), (512, -1)])
def test_truncated_file(user_block, kept):
    with h5py.File("in.h5", "w", userblock_size=user_block) as file:
        file["source"], file["indices"] = SOURCE, INDICES
    Path("in.h5").write_bytes(Path("in.h5").read_bytes()[:kept])
    refuses("in.h5", "in.h5: ", "truncated")


@pytest.mark.parametrize(
    ("name", "compression", "stream"),
    [
        ("source", "gzip", b"not a gzip stream"),
        ("indices", "gzip", zlib.compress(INDICES.tobytes())[:-1] + b"?"),
        ("indices", "lzf", b"\x1fends early"),
        ("indices", "lzf", b"\x00a\x20\x01"),
        ("indices", "lzf", b"\x00a\xe0\xff\x00"),
    ],
    ids=["no stream", "checksum", "literals past the end", "repeat before the start", "too long"],
)
def test_damaged_chunk(name, compression, stream):
    with h5py.File("in.h5", "w") as file:
        file.create_dataset("source", data=SOURCE, chunks=SOURCE.shape, compression=compression)
        file.create_dataset("indices", data=INDICES, chunks=INDICES.shape, compression=compression)
    with h5py.File("in.h5", "a") as file:
        file[name].id.write_direct_chunk((0, 0), stream)
    refuses("in.h5", f"in.h5:/{name}: ", "cannot be read")


@pytest.mark.parametrize("ranks", [1, 3])
def test_missing_dataset_lists_the_likely_ones_first(ranks):
    clutter = {f"a{number}": np.arange(3) for number in range(30)}
    save("in.h5", **{"obsm/X_pca": SOURCE, "knn": INDICES, "label": "text"}, **clutter)
    message = refuses(
        "in.h5",
        "in.h5:/source: ",
        "--source",
        "holds obsm/X_pca [7, 3] f32, knn [5, 4] i32",
        ranks=ranks,
    )
    assert "label" not in message


@pytest.mark.parametrize(
    ("link", "target"),
    [(h5py.SoftLink("/gone"), "/gone"), (h5py.ExternalLink("gone.h5", "/knn"), "gone.h5:/knn")],
)
def test_broken_link(link, target):
    save("in.h5", source=SOURCE, lists=link)
    refuses("in.h5 --indices lists/knn", "in.h5:/lists/knn: ", f"link to {target} is broken")


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (SOURCE.astype("c8"), "complex"),
        (SOURCE.astype("S4"), "strings"),
        (np.zeros((7, 3), [("x", "f4"), ("y", "f4")]), "compound"),
        (SOURCE[0], "must be [K, M]"),
        (np.zeros((2, 2, 2, 2)), "4 dimensions"),
    ],
)
def test_source_of_the_wrong_kind(values, cause):
    save("in.h5", source=values, indices=INDICES)
    refuses("in.h5", "in.h5:/source: ", cause)


def test_matlab_text_is_not_taken_for_integers():
    with h5py.File(save("in.mat", indices=INDICES), "a") as file:
        matlab_array(file, "source", SOURCE.astype("u2"), "char")
    refuses("in.mat", "in.mat:/source: ", "strings")


@pytest.mark.parametrize(("number", "words"), [(32026, "blosc2 (32026)"), (399, "(399)")])
def test_missing_filter(number, words, monkeypatch):
    monkeypatch.setenv("HDF5_PLUGIN_PATH", ".")
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        dataset = file.create_dataset(
            "indices", (5, 4), "i4", chunks=(5, 4), compression=number, allow_unknown_filter=True
        )
        dataset.id.write_direct_chunk((0, 0), INDICES.tobytes())
    refuses("in.h5", "in.h5:/indices: ", words, "hdf5plugin")


@pytest.mark.parametrize("chunks", [None, (2, 2)])
def test_never_written(chunks):
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        file.create_dataset("indices", (5, 4), "i4", chunks=chunks)
    refuses("in.h5", "in.h5:/indices: ", "never written")


@pytest.mark.parametrize("name", ["first.h5", "first.mat"])
def test_output_of_an_unfinished_job(name):
    save("in.h5", source=SOURCE, indices=INDICES)
    run(f"in.h5 -o {name} --time-limit 0", code=75)
    shutil.copy(f"{name}.partial", "copy.h5")
    refuses("copy.h5 --a gram --b gram", "copy.h5:/gram: ", "not finished", verb="gemm")
    run(f"in.h5 -o {name}")
    np.testing.assert_array_equal(
        reads(f"{name} --a gram --b gram", verb="gemm").c, clean() @ clean()
    )


def test_arrays_that_hold_only_their_fill_value_are_noted():
    early = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    early.set_alloc_time(h5py.h5d.ALLOC_TIME_EARLY)
    with h5py.File(save("in.h5", source=0 * SOURCE, ridge=np.zeros(5)), "a") as file:
        file.create_dataset("indices", INDICES.shape, "i4", dcpl=early, fillvalue=-1)
        file.create_dataset("w", INDICES.shape, "f4", dcpl=early)[-1, -1] = 1
    notes = run("in.h5 -o out.h5 --weights w --ridge ridge").messages("note")
    assert [note.split(" holds nothing but its fill value")[0] for note in notes] == [
        "in.h5:/source",
        "in.h5:/indices",
    ]


def never_write(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("part", (2, 4), "i4")


@pytest.mark.parametrize(
    ("write", "cause", "ranks"),
    [
        (lambda _: None, "part.h5: is missing", 3),
        (lambda path: save(path, other=INDICES[3:]), "part.h5:/part: is missing", 1),
        (lambda path: Path(path).write_text("text"), "not an HDF5 file", 1),
        (lambda path: save(path, part=INDICES[4:]), "shape", 1),
        (lambda path: save(path, part=INDICES[3:].T), "shape", 1),
        (lambda path: save(path, part=INDICES[3:] + 0.7), "cannot hold", 1),
        (never_write, "never written", 1),
    ],
)
def test_virtual_source_that_hdf5_would_misread(write, cause, ranks):
    write("part.h5")
    with h5py.File(save("in.h5", source=SOURCE, top=INDICES[:3]), "a") as file:
        virtual(file, "inner", (5, 4), "i4", [(3, ".", "top"), (2, "part.h5", "part")])
        virtual(file, "indices", (5, 4), "i4", [(5, ".", "inner")])
    refuses("in.h5", "in.h5:/indices: is virtual", cause, ranks=ranks)


def test_virtual_dataset_that_is_its_own_source():
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        virtual(file, "indices", (5, 4), "i4", [(5, ".", "indices")])
    refuses("in.h5", "in.h5:/indices: ", "its own source")


def test_raw_data_file_cut_short():
    with h5py.File(save("in.h5", indices=INDICES), "a") as file:
        file.create_dataset("source", data=SOURCE, external="source.raw")
    os.truncate("source.raw", SOURCE.nbytes - 1)
    refuses("in.h5", "in.h5:/source: ", "source.raw is missing or truncated")


@pytest.mark.parametrize(
    "output", ["./in.h5", "soft.h5", "hard.h5", "hop.h5", "end.h5", "part.h5", "w.raw", "w.h5"]
)
def test_output_that_is_an_input(output):
    save("end.h5", knn=INDICES)
    save("hop.h5", knn=h5py.ExternalLink("end.h5", "knn"))
    save("part.h5", part=SOURCE)
    with h5py.File("w.h5.partial", "w") as file:
        file.create_dataset("w", data=np.ones((5, 4)), external="w.raw")
    with h5py.File(save("in.h5", indices=h5py.ExternalLink("hop.h5", "knn")), "a") as file:
        virtual(file, "source", SOURCE.shape, "f4", [(7, "part.h5", "part")])
    os.symlink("in.h5", "soft.h5")
    os.link("in.h5", "hard.h5")
    refuses("in.h5 --weights w.h5.partial:/w --force", "an input is never replaced", output=output)


HOSTILE = b'\x1b[2J\x07\xc2\x9b\xe2\x80\xae\xff\xed\xa0\x80\n"\\ \xc3\xa9'
SHOWN = r"\x1b[2J\x07\xc2\x9b\xe2\x80\xae\xff\xed\xa0\x80\x0a" + '"\\ é'


def test_names_cannot_act_on_a_terminal():
    with h5py.File("in.h5", "w") as file:
        file[HOSTILE] = SOURCE
        file["long" + "é" * 3000 + "end"] = SOURCE
    refuses("in.h5", SHOWN, "éé...éé", "éend [7, 3]")


def test_names_stay_valid_in_the_report():
    name = os.fsdecode(HOSTILE)
    with h5py.File(save("in.h5", indices=INDICES), "a") as file:
        file.create_dataset(HOSTILE, (7, 3), "f4", chunks=(1, 3))[0] = 1
    result = run(f"in.h5 -o out.h5 --source '{name}' --json")
    assert SHOWN in result.report["messages"]["notes"][0]
    assert SHOWN in result.messages("note")[0]
    assert "\x1b" not in result.stderr


def claim(shape, name):
    with h5py.File("in.h5", "w") as file:
        file["source"], file["indices"] = SOURCE, INDICES
        del file[name]
        file.create_dataset(name, shape, "f4", chunks=(1, 1))[0, 0] = 0


@pytest.mark.parametrize(
    ("name", "shape", "options", "limit"),
    [
        ("source", (3, 8193), "", "limit of 8192"),
        ("indices", (2, 8193), "--form inner", "limit of 8192"),
        ("source", (2**40, 64), "", "memory"),
        ("source", (2, 2**45), "--form inner", "memory"),
        ("indices", (1, 2**45), "", "memory"),
        ("source", (2**31, 2**31), "", "limit of 2^53"),
        ("indices", (2**61, 2), "", "limit of 2^53"),
        ("indices", (2**40, 8192), "--form inner", "limit of 2^62"),
        ("indices", (2**40, 2), "", "were never written"),
    ],
)
def test_sizes_that_a_tiny_file_claims(name, shape, options, limit):
    claim(shape, name)
    refuses(f"in.h5 {options}", f"in.h5:/{name}: ", limit, preexec_fn=cap_memory, timeout=20)


def test_source_that_leaves_no_room_for_the_program():
    if b"__asan_init" in PROGRAM.read_bytes():
        pytest.skip("addresses cannot be capped under ASan")
    claim((60 * 10**6, 4), "source")
    refuses("in.h5", "in.h5:/source: ", "memory", preexec_fn=cap_memory, timeout=20)


@pytest.mark.parametrize(
    ("verb", "name", "shape", "options"),
    [("gram", "indices", (2**50, 0), "--form inner"), ("gemm", "a", (2**50, 0, 3), "")],
)
def test_countless_empty_results(verb, name, shape, options):
    with h5py.File(save("in.h5", source=SOURCE, b=SOURCE.T), "a") as file:
        file.create_dataset(name, shape, "f4")
    refuses(f"in.h5 {options}", f"in.h5:/{name}: ", "limit of 2^32", verb=verb, timeout=20)


def test_chunk_that_a_tiny_file_claims():
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        dataset = file.create_dataset(
            "indices", (5, 4), "i4", chunks=(2**27, 4), maxshape=(None, 4), compression=1
        )
        dataset.id.write_direct_chunk((0, 0), zlib.compress(bytes(48)))
    refuses("in.h5", "in.h5:/indices: ", "chunk", preexec_fn=cap_memory)


def test_gaps_are_refused_when_filling_is_off():
    creation = h5py.h5p.create(h5py.h5p.DATASET_CREATE)
    creation.set_chunk((2, 3))
    creation.set_fill_time(h5py.h5d.FILL_TIME_NEVER)
    with h5py.File(save("in.h5", indices=INDICES), "a") as file:
        space = h5py.h5s.create_simple(SOURCE.shape)
        h5py.h5d.create(file.id, b"source", h5py.h5t.IEEE_F32LE, space, creation)
        file["source"][:4] = SOURCE[:4]
    refuses("in.h5", "in.h5:/source: ", "no fill value")
    with h5py.File("in.h5", "a") as file:
        file["source"][4:] = SOURCE[4:]
    np.testing.assert_array_equal(reads("in.h5").gram, clean())


@pytest.mark.parametrize("name", ["a", "c"])
def test_netcdf_default_fill_in_a_product_of_integers(name):
    pages = {"a": np.array([INDICES] * 2), "c": np.zeros((2, 5, 5), "i4")}
    values = pages.pop(name)
    with h5py.File(save("in.h5", b=INDICES.T, **pages), "a") as file:
        file.create_dataset(name, values.shape, "i4", fillvalue=1 - 2**31)[0] = values[0]
    refuses("in.h5 --c c --beta 1", f"in.h5:/{name}: ", "page 1 holds -2147483647", verb="gemm")
    with h5py.File("in.h5", "a") as file:
        file[name][1] = values[1]
    product = reads("in.h5 --c c --beta 1", verb="gemm").c
    assert product.dtype == "i8"
    np.testing.assert_array_equal(product, [INDICES @ INDICES.T] * 2)


def test_offsets_that_a_tiny_file_claims():
    with h5py.File(save("in.h5", source=SOURCE, indices=[0]), "a") as file:
        file.create_dataset("offsets", (2**40,), "i8", chunks=(8,))[0] = 0
    refuses("in.h5 --offsets offsets", "in.h5:/offsets: ", "never written", timeout=20)


def test_ragged_list_past_the_side_limit():
    save("in.h5", source=SOURCE, indices=np.zeros(8200, "i1"), offsets=[0, 7, 8200])
    refuses("in.h5 --offsets offsets --form inner", "8193 entries", "limit of 8192")


def test_dry_run_takes_shapes_without_values():
    with h5py.File(save("in.h5", source=SOURCE), "a") as file:
        file.create_dataset("indices", (10**6, 32), "i4")
    assert run("in.h5 -o out.h5 --dry-run --json").report["batches"] == 10**6
