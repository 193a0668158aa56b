"""Inputs that are not HDF5, and the ways to name their arrays. MAT-files are in test_input_mat."""

import os
import signal
import struct
import zipfile
from pathlib import Path

import launch
import numpy as np
import pytest
import scipy.io
import scipy.sparse
from numpy.testing import assert_array_equal
from raw_savers import (
    npy_bytes,
    npy_with_header,
    safetensors_bytes,
    save_bin,
    save_safetensors,
    save_vecs,
    save_zip,
)
from reading import INDICES, SOURCE, WEIGHTS, cap_memory, clean, is_same_job, reads, refuses, run
from reference import load
from savers import save, save_matlab

RANDOM = np.random.default_rng(19)
JOB = {"source": SOURCE, "indices": INDICES, "weights": WEIGHTS}


def save_job(kind, arrays):
    """Saves the source, indices and weights, and returns the command line that names them."""
    if kind in ("npy", "vecs", "bin"):
        for name, values in arrays.items():
            extension = {"npy": ""}.get(kind, values.dtype.kind) + kind
            {"npy": np.save, "vecs": save_vecs, "bin": save_bin}[kind](
                f"{name}.{extension}", values
            )
        source, indices, weights = (next(Path().glob(f"{name}.*")) for name in arrays)
        return f"{source} --indices {indices} --weights {weights}"
    with Path("in.dat").open("wb") as file:  # these formats are known by their contents
        if kind == "safetensors":
            save_safetensors("in.dat", **arrays)
        elif kind.startswith("savez"):
            getattr(np, kind)(file, **arrays)
        else:
            by_columns = {name: values.T + (name == "indices") for name, values in arrays.items()}
            scipy.io.savemat(file, by_columns, do_compression=kind == "v7")
    return "in.dat --weights weights"


@pytest.mark.parametrize(
    "kind", ["npy", "vecs", "bin", "safetensors", "savez", "savez_compressed", "v6", "v7"]
)
def test_a_job_on_three_ranks_is_planned_continued_and_verified(kind):
    """The arrays span several deflated chunks, and the ranks begin inside them."""
    source = RANDOM.integers(0, 9, (30_000, 5)).astype("f4")
    indices = RANDOM.integers(0, len(source), (700, 201), "i4")
    weights = RANDOM.integers(-3, 4, indices.shape).astype("f4")
    command = save_job(kind, {"source": source, "indices": indices, "weights": weights})
    assert run(f"{command} --dry-run --json").report["batches"] == 700
    run(f"{command} --dim 3 -o out.h5 --time-limit 0", code=75)
    x = source[indices, :3]
    assert_array_equal(
        reads(f"{command} --dim 3", 3).gram, x.transpose(0, 2, 1) * weights[:, None] @ x
    )
    assert "9 were recomputed and agree" in launch.gsyrk("verify", "out.h5", "--sample", 9).stderr


@pytest.mark.parametrize(
    "dtype", ["?", "i1", "u1", ">i2", "<u2", ">u4", "<i4", ">i8", "<u8", ">f2", "<f4", ">f4", ">f8"]
)
def test_npy_types_are_read_as_in_hdf5(dtype):
    source = (SOURCE - 4 * ("i" in dtype)).astype(dtype)
    reads(save("in.h5", source=source, indices=INDICES))
    np.save("x.npy", source)
    is_same_job("in.h5 --source x.npy")


def test_npy_versions_orders_and_headers_of_other_writers():
    reads(save("in.h5", **JOB))
    files = {
        "x.npy": [
            npy_bytes(SOURCE, (2, 0)),
            npy_bytes(np.asfortranarray(SOURCE), (3, 0)),
            npy_with_header(
                '{"shape":(7L,3L),"descr":"<f4","fortran_order":False}', SOURCE.tobytes()
            ),
        ],
        "x.npy.T": [npy_bytes(SOURCE.T), npy_bytes(SOURCE.T.copy())],
    }
    for name, contents in files.items():
        for data in contents:
            Path("x.npy").write_bytes(data)
            is_same_job(f"in.h5 --source {name}")


@pytest.mark.parametrize("saver", [np.savez, np.savez_compressed])
def test_gemm_on_pages_in_fortran_order(saver):
    a = RANDOM.integers(0, 9, (1500, 7, 11)).astype("f4")
    b = RANDOM.integers(0, 9, (1500, 2, 11)).astype("f4")
    saver("in.npz", a=np.asfortranarray(a), b=np.asfortranarray(b))
    assert_array_equal(reads("in.npz --b b.T", 2, verb="gemm").c, a @ b.transpose(0, 2, 1))


@pytest.mark.parametrize("shape", [(70_000, 6), (5, 70_000), (300, 1100)])
def test_a_deflated_source_is_read_along_and_across_its_stream(shape):
    source = RANDOM.integers(0, 9, shape).astype("f4")
    indices = RANDOM.integers(0, len(source), (9, 3))
    np.savez_compressed(
        "in.npz", source=source, by_columns=np.asfortranarray(source), indices=indices
    )
    assert_array_equal(reads("in.npz --form inner").gram, clean(source, indices, form="inner"))
    is_same_job("in.npz --form inner --source by_columns")


def test_zip64_archives(monkeypatch):
    """Past this limit, Python writes every size and offset in the 64-bit form."""
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 0)
    for saver in np.savez, np.savez_compressed:
        saver("in.npz", **JOB)
        assert b"PK\6\6" in Path("in.npz").read_bytes()
        assert_array_equal(reads("in.npz").gram, clean())


@pytest.mark.parametrize("layout", ["csr", "csc", "coo"])
def test_sparse_matrices_of_scipy(layout):
    dense = RANDOM.integers(-3, 4, (40, 7)) * (RANDOM.random((40, 7)) < 0.5)
    matrix = scipy.sparse.csr_matrix(dense)
    scipy.sparse.save_npz("m.npz", matrix.asformat(layout), compressed=layout != "coo")
    scipy.sparse.save_npz("t.npz", matrix.T.asformat(layout))
    np.save("x.npy", SOURCE)
    gram = reads("x.npy --indices m.npz --weights m.npz:/data", 2).gram
    assert_array_equal(gram, np.einsum("lk,ki,kj->lij", dense, SOURCE, SOURCE))
    is_same_job("m.npz --source x.npy --weights data")
    is_same_job("x.npy --indices t.npz.T --weights t.npz:/data")
    Path("out.h5").unlink()
    assert "another sparse matrix" in reads("x.npy --indices m.npz --weights t.npz:/data").summary
    refuses("x.npy --indices m.npz --weights m.npz", "is a sparse matrix", "m.npz:/data")


def test_safetensors_types_and_names():
    bf16 = (SOURCE.view("u4") >> 16).astype("u2")
    arrays = {"model.embed.weight": bf16, "knn": INDICES.astype("i8"), "mask": WEIGHTS > 0}
    save_safetensors("m.safetensors", {"model.embed.weight": "BF16"}, **arrays)
    result = reads("m.safetensors --source model.embed.weight --indices knn --weights mask")
    assert_array_equal(result.gram, clean(weights=WEIGHTS > 0))
    refuses(
        "m.safetensors",
        "m.safetensors:/source: no such array",
        "weight [7, 3] bf16, knn [5, 4] i64",
    )


@pytest.mark.parametrize(
    ("extension", "dtype"), [("bvecs", "u1"), ("u8bin", "u1"), ("i8bin", "i1")]
)
def test_tables_of_bytes_and_true_neighbours_with_their_distances(extension, dtype):
    source = (SOURCE * 30).astype("u1").view(dtype)
    (save_vecs if extension == "bvecs" else save_bin)(f"base.{extension}", source)
    save_bin("truth.ibin", INDICES)
    with Path("truth.ibin").open("ab") as file:
        file.write(WEIGHTS.tobytes())
    assert_array_equal(reads(f"base.{extension} --indices truth.ibin").gram, clean(source))


def test_a_file_of_one_array_is_that_array_in_any_format():
    reads(save("in.h5", **JOB))
    np.savez("x.npz", SOURCE)
    np.savez("knn.npz", indices=INDICES)
    np.save("a:b.npy", SOURCE.T.copy())
    save("x.h5", vectors=SOURCE)
    save_matlab("x.mat", X=SOURCE)
    for source in "x.npz", "x.h5", "x.mat", "a:b.npy --source source.T", "in.h5 --source a:b.npy.T":
        is_same_job(f"{source} --indices knn.npz")
    is_same_job("x.npz --source arr_0 --indices knn.npz:/indices")
    refuses("knn.npz", "knn.npz:/source: no such array", "only indices")
    refuses("x.npz --indices in.h5", "in.h5: ", "indices [5, 4]")
    refuses("a:b.npy", "a:b.npy:/indices: no such array", "one array")
    refuses("in.h5 --source absent.fbin", "absent.fbin: No such file")
    refuses("in.h5 --source x.npz", "an input is never replaced", output="x.npz")


def test_gemm_takes_a_single_array_as_a():
    np.save("a.npy", SOURCE[:3])
    assert_array_equal(reads("a.npy --b a.npy.T", verb="gemm").c[0], SOURCE[:3] @ SOURCE[:3].T)


def test_a_dataset_comes_before_a_file_and_hdf5_before_an_extension():
    np.save("x.npy", SOURCE + 1)
    save("in.fbin", **{"x.npy": SOURCE, "indices": INDICES})
    assert_array_equal(reads("in.fbin --source x.npy").gram, clean())


@pytest.mark.parametrize("kind", ["npy", "savez_compressed"])
@pytest.mark.parametrize("change", ["touch", "write"])
def test_a_change_while_the_job_runs(kind, change):
    indices = RANDOM.integers(0, 7, (600, 4), "i4")
    command = save_job(kind, {"source": SOURCE, "indices": indices, "weights": np.ones((600, 4))})
    stop = launch.faults("write", f"signal{signal.SIGSTOP:d}", 9, count=1)
    process = launch.start("gram", *command.split(), "-o", "out.h5", "--device=cpu", env=stop)
    launch.wait_until(lambda: launch.state_of(process.pid) == "T")
    path = Path("indices.npy" if kind == "npy" else "in.dat")
    os.utime(path) if change == "touch" else path.write_bytes(path.read_bytes()[:-1])
    process.send_signal(signal.SIGCONT)
    if change == "write":
        assert "the input changed while the job ran" in launch.finish(process, 1).error
    else:
        assert "an input file was touched" in launch.finish(process).stderr
        assert_array_equal(load("out.h5"), clean(indices=indices))


@pytest.mark.parametrize("kind", ["npy", "vecs", "bin", "safetensors", "savez", "v6", "v7"])
def test_truncated_files_are_refused_by_name(kind):
    command = save_job(kind, JOB)
    path = Path(command.split()[0])
    whole = path.read_bytes()
    for kept in 20, len(whole) - 9:
        path.write_bytes(whole[: kept + 1])
        refuses(f"{command} --dry-run", f"{path}: ", "truncated")


HUGE = npy_with_header("{'descr': '<f4', 'fortran_order': False, 'shape': (4000000000, 8), }")
TENSOR = {"dtype": "F32", "shape": [1 << 32, 8], "data_offsets": [0, 8]}


@pytest.mark.parametrize(
    ("name", "contents", "words"),
    [
        ("x.npy", HUGE, "claims [4000000000, 8] f32, or 128000000000 bytes, but it holds 0"),
        ("x.npy", HUGE.replace(b"8), }", b"9" * 5), "damaged .npy header"),
        ("x.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff{", "damaged .npy header"),
        ("x.npy", npy_bytes(np.zeros((1, 1, 1, 1))), "has 4 dimensions"),
        ("x.npy", npy_bytes(np.array([[1], [2, 3]], object)), "never unpickled"),
        ("x.npy", npy_bytes(np.zeros((2, 2), "c8")), "complex numbers"),
        ("x.npy", npy_bytes(np.zeros(2, "f4,i4")), "records"),
        ("x.npy", npy_bytes(np.zeros((2, 2), "V2")), "bfloat16"),
        ("x.npz", {"x.npy": HUGE}, "but it holds at most"),
        ("x.pt", {"model/data.pkl": b"\x80\2"}, "PyTorch file, which is never unpickled"),
        ("x.safetensors", struct.pack("<Q", 1 << 62) + b"{}", "is truncated"),
        ("x.safetensors", safetensors_bytes([{}] * (2 << 20)), "limit of 4 MiB"),
        ("x.safetensors", safetensors_bytes({"x": TENSOR}, bytes(8)), "does not match its 8 bytes"),
        (
            "x.safetensors",
            safetensors_bytes({"x": {**TENSOR, "dtype": "F8_E5M2"}}, bytes(8)),
            "F8_E5M2",
        ),
        ("x.fbin", struct.pack("<II", 2**32 - 1, 2**32 - 1), "past the limit of 2^53"),
        ("x.fbin", struct.pack("<II", 10**9, 96) + bytes(384), "claims [1000000000, 96] f32"),
        (
            "x.u8bin",
            struct.pack("<II", 7, 3) + SOURCE.tobytes(),
            "correct the header or the extension",
        ),
        ("x.fvecs", struct.pack("<i", -1) + bytes(8), "truncated"),
        (
            "x.fvecs",
            struct.pack("<ifi", 1, 0, 3) + bytes(12) + struct.pack("<if", 1, 0) * 4,
            "vector 1 has the length 3",
        ),
        ("x.fvecs", b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_headers_that_lie_and_values_that_are_no_numbers(name, contents, words):
    if isinstance(contents, dict):
        save_zip(name, contents, zipfile.ZIP_DEFLATED)
    else:
        Path(name).write_bytes(contents)
    np.save("knn.npy", INDICES)
    assert refuses(f"{name} --indices knn.npy", words, preexec_fn=cap_memory).startswith(f"{name}:")


def test_other_compression_methods_are_refused():
    save_zip("in.npz", {"source.npy": npy_bytes(SOURCE)}, zipfile.ZIP_BZIP2)
    refuses("in.npz", "in.npz:/source: ", "another method than deflate")


@pytest.mark.parametrize("damaged", ["source", "weights"])
def test_a_deflated_checksum_counts_though_the_job_uses_only_the_first_values(damaged):
    """Level 0 stores the values as they are, so a changed one still inflates."""
    arrays = {"source": np.ones((4, 90_000), "f4"), "indices": np.zeros((9000, 30), "i1")}
    arrays["weights"] = np.ones((9000, 30), "f4")
    arrays[damaged][0, 0] = 77
    with zipfile.ZipFile("in.npz", "w", zipfile.ZIP_DEFLATED, compresslevel=0) as archive:
        for name, values in arrays.items():
            archive.writestr(f"{name}.npy", npy_bytes(values))
    data = Path("in.npz").read_bytes()
    Path("in.npz").write_bytes(data.replace(struct.pack("<f", 77), struct.pack("<f", 78)))
    command = "in.npz --weights weights --dim 2 --batches :5"
    refuses(command, f"in.npz:/{damaged}: ", "incorrect CRC", ranks=2)
